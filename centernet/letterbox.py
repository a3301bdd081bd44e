"""The one way from an image to a network input, and back."""

from dataclasses import dataclass

import cv2
import numpy as np

from centernet.boxes import Array, clip

ALIGNMENT = 32  # the backbones' largest stride
PAD_GREY = 114
CUBIC_FROM = 2  # enlarged this many times, a bilinear image is blurred enough to lose tiny objects


def aligned(length: float) -> int:
    """The smallest input side that holds `length` pixels."""
    return max(1, -(-round(length) // ALIGNMENT)) * ALIGNMENT


def resize(pixels: Array, width: int, height: int) -> Array:
    # Halving by area and finishing bilinearly avoids aliasing at a fraction of a general area filter's cost.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        if pixels.shape[0] % 2 or pixels.shape[1] % 2:
            pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
        else:
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if pixels.shape[:2] == (height, width):
        return pixels
    cubic = width >= CUBIC_FROM * pixels.shape[1]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Letterbox:
    """An image scaled to `scaled_wh`, in the top left corner of a grey input of `padded_wh`."""

    image_wh: tuple[int, int]
    scaled_wh: tuple[int, int]
    padded_wh: tuple[int, int]

    @classmethod
    def fit(cls, image_wh: tuple[int, int], limit_wh: tuple[int, int], fill: bool = False) -> "Letterbox":
        """Fit inside `limit_wh`. Pad to all of it if `fill`, else only as far as the network needs."""
        scale = min(limit_wh[0] / image_wh[0], limit_wh[1] / image_wh[1])
        width, height = (max(1, round(side * scale)) for side in image_wh)
        padded_width, padded_height = limit_wh if fill else (width, height)
        return cls(image_wh, (width, height), (aligned(padded_width), aligned(padded_height)))

    def apply(self, pixels: Array) -> Array:
        """The image, at any resolution, to the (H, W, 3) uint8 input."""
        right, bottom = self.padded_wh[0] - self.scaled_wh[0], self.padded_wh[1] - self.scaled_wh[1]
        scaled = resize(pixels, *self.scaled_wh)
        return cv2.copyMakeBorder(scaled, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3)

    @property
    def factors(self) -> Array:
        """(4,) multipliers that take a box from image pixels to input pixels."""
        return np.array([self.scaled_wh[0] / self.image_wh[0], self.scaled_wh[1] / self.image_wh[1]] * 2, np.float32)

    def undo(self, boxes: Array) -> Array:
        """(N, 4) boxes from input pixels to image pixels, inside the image."""
        return clip(boxes / self.factors, *self.image_wh)
