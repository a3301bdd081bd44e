"""Matching a detector's classes to a dataset's, by name."""

from collections.abc import Sequence

import numpy as np

from centernet.boxes import Array
from centernet.datasets.dataset import Dataset
from centernet.errors import UserError

_NAMES_SHOWN = 20


def class_mapping(name: str, classes: Sequence[str], dataset: Dataset) -> Array:
    """For each of `classes`, its index in the dataset or -1. Case counts only where it tells two apart."""
    index_of = {own.casefold(): i for i, own in enumerate(dataset.classes)} | {
        own: i for i, own in enumerate(dataset.classes)
    }
    mapping = np.array([index_of.get(each, index_of.get(each.casefold(), -1)) for each in classes], np.int64)
    if len(mapping) and (mapping < 0).all():
        raise UserError(
            f"{name} and {dataset.name} share no class: the one has {listed(classes)}, the other "
            f"{listed(dataset.classes)}; name the right --data"
        )
    return mapping


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
