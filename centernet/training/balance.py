"""Showing the images of rare classes more often, where there are enough images to leave some out."""

import numpy as np

from centernet.boxes import Array
from centernet.datasets.dataset import Sample
from centernet.training.scarcity import scarcity

_BALANCED_SHARE = 0.8  # the rest of an epoch is spread evenly, so that backgrounds are still shown
_MOST_SHOWINGS = 4.0  # or a stray class of a few images would be learned by heart


def showings(samples: list[Sample]) -> Array:
    """How often an epoch shows each image on average. They sum to the number of images."""
    labels = [sample.labels[~sample.crowd] for sample in samples]
    every, owner = np.concatenate(labels), np.repeat(np.arange(len(samples)), [len(each) for each in labels])
    if len(np.unique(every)) < 2:
        return np.ones(len(samples))
    rarity = np.bincount(owner, 1 / np.bincount(every)[every], len(samples))
    share = _BALANCED_SHARE * (1 - scarcity(len(samples)))
    extra = np.minimum(share * rarity / rarity.mean(), _MOST_SHOWINGS - 1)
    return extra + 1 - extra.mean()


def drawn(showings: Array, rng: np.random.Generator) -> Array:
    """An epoch's images in random order, each as often as its `showings`, rounded up or down."""
    order = rng.permutation(len(showings))
    picks = np.searchsorted(showings[order].cumsum()[:-1], np.arange(len(order)) + 0.5)
    return rng.permutation(order[picks])
