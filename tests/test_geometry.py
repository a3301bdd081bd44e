import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from centernet.boxes import iou
from centernet.letterbox import PAD_GREY, Letterbox

boxes = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2).map(
    lambda b: (*b[:2], b[0] + b[2], b[1] + b[3])
)


@given(boxes, boxes)
def test_iou_equals_counting_pixels(first, second):
    masks = np.zeros((2, 40, 40), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, (first, second), strict=True):
        mask[y0:y1, x0:x1] = True
    assert iou(np.array(first), np.array(second)) == pytest.approx(masks.all(0).sum() / masks.any(0).sum())


@given(st.integers(1, 6000), st.integers(1, 6000), st.sampled_from([(320, 320), (640, 384), (100, 200)]), st.booleans())
def test_letterbox_then_undo(width, height, limit, fill):
    letterbox = Letterbox.fit((width, height), limit, fill)
    original = np.array([[0, 0, width, height], [width / 3, height / 2, width, height * 0.75]], np.float32)
    assert np.allclose(letterbox.undo(original * letterbox.factors), original, atol=0.01)
    assert all(side % 32 == 0 for side in letterbox.padded_wh)
    assert fill or all(0 <= pad < 32 for pad in np.subtract(letterbox.padded_wh, letterbox.scaled_wh))


@pytest.mark.parametrize("size", [(1001, 403), (130, 777), (60, 40)])
def test_pixels_land_where_boxes_do(size):
    width, height = size
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[height // 2 :, width // 4 :] = 255
    letterbox = Letterbox.fit(size, (320, 320))
    boxed = letterbox.apply(pixels)
    ys, xs = np.nonzero(boxed[..., 0] > 127)
    expected = np.array([width // 4, height // 2, width, height]) * letterbox.factors
    assert np.allclose([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], expected, atol=0.75)
    assert (boxed[letterbox.scaled_wh[1] :] == PAD_GREY).all()
