"""Matching a detector's classes to a dataset's, by name."""

from collections.abc import Sequence

import numpy as np

from centernet.boxes import Array
from centernet.class_names import indices_among
from centernet.datasets.dataset import Dataset
from centernet.errors import UserError

_NAMES_SHOWN = 20


def class_mapping(name: str, classes: Sequence[str], dataset: Dataset) -> Array:
    """For each of `classes`, its index in the dataset or -1."""
    mapping = np.array(indices_among(classes, dataset.classes), np.int64)
    if len(mapping) and (mapping < 0).all():
        raise UserError(
            f"{name} and {dataset.name} share no class: the one has {listed(classes)}, the other "
            f"{listed(dataset.classes)}; name the right --data"
        )
    return mapping


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
