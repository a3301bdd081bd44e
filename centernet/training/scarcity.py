"""How short of images a dataset is. Augmentation, sampling and the learning rate all follow from it."""

import numpy as np

_FEW_IMAGES, _MANY_IMAGES = 500, 5000


def scarcity(images: int) -> float:
    """From 1, for so few images that they are soon learned by heart, to 0."""
    return float(np.interp(np.log(images), np.log([_FEW_IMAGES, _MANY_IMAGES]), (1, 0)))
