"""Whether mirroring or turning the training images would change what their objects look like.

If a class has no way up, turning one of its objects changes a backbone's features in a direction of its own, and
turning the next in an unrelated one. If it has, they all move the same way: from "upright" to "upside down".
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from centernet.boxes import Array, centers
from centernet.console import note
from centernet.datasets.dataset import Dataset, Sample
from centernet.datasets.sizing import Sizing
from centernet.images import UnreadableImage, read_image
from centernet.model_files import PERSON_FOLDER
from centernet.models.center import CenterDetector
from centernet.models.checkpoint import load_model
from centernet.parallel import core_count, map_ahead
from centernet.training.config import TrainConfig
from centernet.training.scarcity import scarcity

_CROP_SIDE, _CONTEXT = 64, 1.25
_FEWEST_OF_A_CLASS, _MOST_OF_A_CLASS, _USUAL_TOTAL = 8, 48, 384
_LEVEL = -2  # stride 16: parts of objects, and where in the crop they lie
# Agreement is about 0.01 for cells and 0.2 for arrows or digits; a raccoon's face, turned, has 0.06.
_CHANGES_A_CLASS, _NO_WAY_UP = 0.12, 0.03


def oriented(config: TrainConfig, dataset: Dataset, sizing: Sizing) -> TrainConfig:
    """`config` with `mirror` and `turn` decided, where the user left them open."""
    if config.mirror is not None and config.turn is not None:
        return config
    samples, model = dataset.splits["train"], load_model(PERSON_FOLDER)
    assert isinstance(model, CenterDetector)
    counts = np.bincount(np.concatenate([sample.labels[~sample.crowd] for sample in samples]))
    crops = _crops(samples, sizing.object_size / sizing.scale)
    mirrored, turned = np.array([_agreements(model, each) for each in crops.values()]).reshape(-1, 2).T
    if config.mirror is None:
        handed = [dataset.classes[label] for label, own in zip(crops, mirrored, strict=True) if own > _CHANGES_A_CLASS]
        config = replace(config, mirror=not handed)
        if handed:
            note(f"  images are not mirrored, as that would change {handed[0]}; --mirror overrules this")
    if config.turn is None:
        # Turning slows learning, and pays only where there are few images.
        free = bool(crops) and scarcity(len(samples)) > 0 and turned.max() < _CHANGES_A_CLASS
        config = replace(config, turn=bool(free and np.average(turned, weights=counts[list(crops)]) < _NO_WAY_UP))
        if config.turn:
            note("  images are also turned, as the objects have no way up; --no-turn overrules this")
    return config


@torch.no_grad()
def _agreements(model: CenterDetector, crops: Tensor) -> tuple[float, float]:
    """The mean cosine between different objects' changes: when mirrored, and when turned."""
    views = crops, crops.flip(2), crops.rot90(1, (1, 2)), crops.rot90(2, (1, 2))
    plain, *changed = (model.network.backbone(model.normalised(v.contiguous()))[_LEVEL].flatten(1) for v in views)
    directions = F.normalize(torch.stack(changed) - plain, dim=2)
    first, second = torch.triu_indices(len(crops), len(crops), 1)
    cosines = (directions @ directions.mT)[:, first, second]
    mirrored, *turned = cosines.mean(1).tolist()
    # Less its standard error, or a rare class's few objects could agree by chance and end all mirroring.
    return mirrored - cosines[0].std().item() / len(first) ** 0.5, max(turned)


def _crops(samples: list[Sample], point_side: float) -> dict[int, Tensor]:
    """(N, side, side, 3) pictures of a random few of the objects of each class that has enough to judge."""
    labels = np.concatenate([np.where(sample.crowd, -1, sample.labels) for sample in samples])
    boxes = np.concatenate([sample.boxes for sample in samples])
    owner = np.repeat(np.arange(len(samples)), [len(sample.labels) for sample in samples])
    classes, rng = np.unique(labels[labels >= 0]), np.random.default_rng(0)
    quota = np.clip(_USUAL_TOTAL // len(classes), _FEWEST_OF_A_CLASS, _MOST_OF_A_CLASS)
    chosen = np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:quota] for label in classes])
    by_image = [chosen[owner[chosen] == index] for index in np.unique(owner[chosen])]
    cut = map_ahead(lambda own: _cut(samples[owner[own[0]]], boxes[own], point_side), by_image, core_count())
    crops = defaultdict(list)
    for own, pictures in zip(by_image, cut, strict=True):
        for label, picture in zip(labels[own].tolist(), pictures, strict=False):
            crops[label].append(picture)
    return {label: torch.from_numpy(np.stack(own)) for label, own in crops.items() if len(own) >= _FEWEST_OF_A_CLASS}


def _cut(sample: Sample, boxes: Array, point_side: float) -> list[Array]:
    sides = (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True)
    sides = np.where(sides > 0, sides, point_side) * _CONTEXT
    try:
        image = Image.fromarray(read_image(sample.path, lambda *_: min(1.0, _CROP_SIDE / sides.min())).pixels)
    except UnreadableImage:  # the loader reports it
        return []
    windows = np.hstack([centers(boxes) - sides / 2, centers(boxes) + sides / 2]) * image.width / sample.width
    # Whole pixels, outwards, so that no window is empty.
    windows = np.hstack([np.floor(windows[:, :2]), np.ceil(windows[:, 2:])])
    return [np.asarray(image.crop(tuple(w)).resize((_CROP_SIDE,) * 2, Image.Resampling.BILINEAR)) for w in windows]
