"""Training images, decoded once and shrunk to what augmentation can use, within a memory budget."""

from collections import OrderedDict
from collections.abc import Sequence

import cv2
import numpy as np

from centernet.boxes import Array
from centernet.datasets.dataset import Sample
from centernet.images import UnreadableImage, read_image
from centernet.letterbox import resize
from centernet.parallel import map_ahead

BUDGET_BYTES = 2**30
_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 95)


class ImageCache:
    """Holds raw pixels if all images fit so. Otherwise shrunk photos are held as JPEG, and the oldest go first."""

    def __init__(self, samples: Sequence[Sample], scales: Array, budget_bytes: int = BUDGET_BYTES) -> None:
        self._samples, self._scales, self._room = samples, np.minimum(scales, 1.0), budget_bytes
        pixels = np.array([sample.width * sample.height for sample in samples]) * self._scales**2
        self._compress = 3 * pixels.sum() > budget_bytes
        self._held: OrderedDict[int, Array | UnreadableImage] = OrderedDict()

    def fetch(self, indices: Sequence[int], threads: int) -> list[Array | UnreadableImage]:
        """(h, w, 3) pixels of each whole image."""
        fresh = [index for index in dict.fromkeys(indices) if index not in self._held]
        loaded = dict(zip(fresh, map_ahead(self._load, fresh, threads), strict=True)) if fresh else {}
        self._held.update(loaded)
        self._room -= sum(getattr(stored, "nbytes", 0) for stored in loaded.values())
        images = {index: _pixels(self._held[index]) for index in set(indices)}
        while self._room < 0:
            self._room += getattr(self._held.popitem(last=False)[1], "nbytes", 0)
        return [images[index] for index in indices]

    def _load(self, index: int) -> Array | UnreadableImage:
        """The same whether or not there is room to keep it, so that a resumed run sees the same pixels."""
        sample, scale = self._samples[index], float(self._scales[index])
        try:
            pixels = read_image(sample.path, lambda *_: scale).pixels
        except UnreadableImage as error:
            return UnreadableImage(*error.args)  # without the traceback, which holds the file's bytes
        pixels = resize(pixels, max(1, round(sample.width * scale)), max(1, round(sample.height * scale)))
        return cv2.imencode(".jpg", pixels, _JPEG_OPTIONS)[1].ravel() if self._compress and scale <= 0.5 else pixels


def _pixels(stored: Array | UnreadableImage) -> Array | UnreadableImage:
    encoded = isinstance(stored, np.ndarray) and stored.ndim == 1
    return np.asarray(cv2.imdecode(np.asarray(stored), cv2.IMREAD_COLOR)) if encoded else stored
