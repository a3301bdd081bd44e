"""Images in, boxes in image pixels out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from centernet.boxes import Array, sizes
from centernet.detections import Detections
from centernet.errors import UserError
from centernet.images import ImageSource, Picture, UnreadableImage, read_image
from centernet.inference.backend import Backend
from centernet.letterbox import Letterbox
from centernet.parallel import map_ahead
from centernet.spec import HEATMAP_MODELS

FAINTEST_SCORE = 0.001  # for grading: fainter detections do not move an AP


class View(NamedTuple):
    """One network input: `pixels` show the part of an image that starts at `origin_xy`, through `letterbox`."""

    pixels: Array
    letterbox: Letterbox
    origin_xy: tuple[int, int] = (0, 0)


class Predictor:
    """Call it on a path, a PIL image or an RGB array. It keeps no state, so threads may share it."""

    def __init__(self, backend: Backend, threshold: float | None = None) -> None:
        self.backend, self.spec = backend, backend.spec
        self.classes = list(backend.spec.classes)
        self.threshold = backend.spec.threshold if threshold is None else threshold

    def __call__(self, image: ImageSource, threshold: float | None = None) -> Detections:
        """Detections at or above the threshold, best first."""
        return self.detect([self.views(self.read(image))], threshold)[0]

    def map(self, images: Iterable[ImageSource], threshold: float | None = None) -> Iterator[Detections]:
        """Detections for each image in order, reading ahead and keeping every core busy."""
        return self.stream(images, self.read, lambda _image, _picture, found: found, threshold)

    def stream[Item, Source, Result](
        self,
        items: Iterable[Item],
        read: Callable[[Item], Source],
        finish: Callable[[Item, Source, Detections], Result],
        threshold: float | None = None,
        ahead: bool = True,
    ) -> Iterator[Result]:
        """`map` for any items. `read` and `finish` run in worker threads; what is no `Picture` has no detections."""

        def work(chunk: Sequence[Item]) -> list[Result]:
            sources = [read(item) for item in chunk]
            found = self.detect([self.views(s) if isinstance(s, Picture) else [] for s in sources], threshold)
            return list(map(finish, chunk, sources, found))

        if not ahead:  # a live source: whatever waits in a queue is stale by its turn
            return (work([item])[0] for item in items)
        return chain.from_iterable(map_ahead(work, batched(items, self.backend.batch_size), self.backend.workers))

    def try_read(self, image: ImageSource) -> Picture | UnreadableImage:
        try:
            return self.read(image)
        except UnreadableImage as error:
            return error

    def read(self, image: ImageSource) -> Picture:
        """The image, with no more detail than the network will see."""
        return read_image(image, self.scale_for)

    def scale_for(self, width: int, height: int) -> float:
        return min(self.spec.size_wh[0] / width, self.spec.size_wh[1] / height)

    def views(self, picture: Picture) -> list[View]:
        letterbox = Letterbox.fit((picture.width, picture.height), self.spec.size_wh, self.spec.fixed_size)
        return [View(letterbox.apply(picture.pixels), letterbox)]

    def detect(self, images: Sequence[list[View]], threshold: float | None = None) -> list[Detections]:
        """Detections for images that are already `views`."""
        threshold = self.threshold if threshold is None else threshold
        flat = [view for views in images for view in views]
        outputs = self._run(flat, ("boxes", "scores", "labels"))
        parts = (self._in_image(view, output, threshold) for view, output in zip(flat, outputs, strict=True))
        return [self.merge(views, [next(parts) for _ in views]) for views in images]

    def merge(self, views: list[View], parts: list[Detections]) -> Detections:
        """One image's detections from those of its views."""
        return parts[0] if parts else Detections.empty()

    def heatmap(self, image: ImageSource | Picture) -> Array:
        """(h, w) in 0..1, the highest score of any class, on a coarse grid that spans the image."""
        if self.spec.architecture not in HEATMAP_MODELS:
            raise UserError(f"{self.spec.architecture} has no heatmap; only {', '.join(HEATMAP_MODELS)} have")
        picture = image if isinstance(image, Picture) else self.read(image)
        views = self.views(picture)
        cells_per_pixel = views[0].letterbox.factors[:2] / self.spec.stride
        width, height = np.maximum(1, (cells_per_pixel * (picture.width, picture.height)).round().astype(int))
        heat = np.zeros((height, width), np.float32)
        for view, (maps,) in zip(views, self._run(views, ("heatmap",)), strict=True):
            x, y = (cells_per_pixel * view.origin_xy).round().astype(int)
            part = maps.max(0)[: height - y, : width - x]
            target = heat[y : y + part.shape[0], x : x + part.shape[1]]
            np.maximum(target, part, out=target)
        return heat

    def _run(self, views: list[View], names: tuple[str, ...]) -> list[list[Array]]:
        """Views of one shape share a batch, so that no image is padded for another's sake."""
        by_shape = defaultdict(list)
        for index, view in enumerate(views):
            by_shape[view.pixels.shape].append(index)
        results = {}
        for indices in by_shape.values():
            for batch in batched(indices, self.backend.batch_size):
                outputs = self.backend.run(np.stack([views[index].pixels for index in batch]), names)
                results.update({index: [output[row] for output in outputs] for row, index in enumerate(batch)})
        return [results[index] for index in range(len(views))]

    def _in_image(self, view: View, outputs: list[Array], threshold: float) -> Detections:
        boxes, scores, labels = outputs
        kept = np.flatnonzero(scores >= max(threshold, 1e-9))
        kept = kept[np.argsort(-scores[kept], kind="stable")]
        found = Detections(view.letterbox.undo(boxes[kept]), scores[kept], labels[kept])
        # What lay wholly in the padding has no size left, or for points lies past the image's edge.
        inside = (boxes[kept, :2] <= view.letterbox.scaled_wh).all(1)
        found = found[np.flatnonzero(inside if self.spec.points else (sizes(found.boxes) > 0).all(1))]
        found.boxes[:] += np.array(view.origin_xy * 2, np.float32)
        return found
