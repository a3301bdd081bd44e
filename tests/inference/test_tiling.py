import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from centernet.inference.tiling import TiledPredictor
from centernet.spec import ModelSpec


class BlobBackend:
    """Finds white regions exactly, cut ones too, so that only the tiling can go wrong."""

    batch_size = workers = 1

    def __init__(self, points=False):
        self.spec = ModelSpec("nano", ["blob"], (128, 128), object_size=12, points=points)

    def run(self, images, outputs):
        stats = cv2.connectedComponentsWithStats((images[0, ..., 0] > 200).astype(np.uint8))[2][1:].astype(np.float32)
        boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
        boxes = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2) if self.spec.points else boxes
        return [boxes[None], np.full((1, len(boxes)), 0.9, np.float32), np.zeros((1, len(boxes)), int)]


def scattered(seed, largest):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(100, 600, 2)
    pixels, boxes = np.zeros((height, width, 3), np.uint8), []
    for _ in range(40):
        x0, y0 = rng.integers(0, (width - 8, height - 8))
        x1, y1 = np.minimum((x0, y0) + rng.integers(8, largest, 2), (width, height))
        if not pixels[max(y0 - 4, 0) : y1 + 4, max(x0 - 4, 0) : x1 + 4].any():
            pixels[y0:y1, x0:x1] = 255
            boxes.append([x0, y0, x1, y1])
    return pixels, np.array(boxes)


@pytest.mark.parametrize("largest", [25, 200])
@given(seed=st.integers(0, 10**6))
def test_each_object_once_and_whole(seed, largest):
    pixels, boxes = scattered(seed, largest)
    assert sorted(TiledPredictor(BlobBackend())(pixels).boxes.tolist()) == sorted(boxes.tolist())


@given(st.integers(0, 10**6))
def test_each_point_once(seed):
    pixels, boxes = scattered(seed, 9)
    assert len(TiledPredictor(BlobBackend(points=True))(pixels)) == len(boxes)
