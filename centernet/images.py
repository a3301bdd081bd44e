"""The one image reader: upright RGB, as a viewer shows it."""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from centernet.boxes import Array
from centernet.errors import UserError

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm")
)
ImageSource = str | os.PathLike[str] | Image.Image | Array

# Naming the formats keeps Pillow from handing a disguised EPS file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class UnreadableImage(UserError):
    def __init__(self, path: object, reason: str) -> None:
        super().__init__(path, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"cannot read {self.args[0]}: {self.reason}"


class Header(NamedTuple):
    """Upright size, and the EXIF orientation (1..8) that leads to it."""

    width: int
    height: int
    orientation: int


class Picture(NamedTuple):
    """`pixels` (h, w, 3) uint8 RGB, which may be a reduced copy of an image of `width` by `height`."""

    pixels: Array
    width: int
    height: int


def read_header(path: str | os.PathLike[str]) -> Header:
    """Size and orientation, without decoding pixels."""
    with reading(path), Image.open(path, formats=_FORMATS) as image:
        return _header(image)


def read_image(source: ImageSource, scale_for: Callable[[int, int], float] | None = None) -> Picture:
    """Read a path, a PIL image or an RGB array.

    `scale_for(width, height)` says how far the caller will shrink the image, so that a JPEG can skip that detail.
    """
    if isinstance(source, np.ndarray):
        if source.dtype == np.uint8 and source.ndim == 3 and source.shape[2] == 3 and source.size:
            return Picture(source, source.shape[1], source.shape[0])
        source = _from_array(source)
    if isinstance(source, Image.Image):
        return _decode(source, None)
    with reading(source):
        with open(source, "rb") as file:
            content = file.read()
        if not content.startswith(_JPEG_START) or content.endswith(_JPEG_END):
            return _decode_bytes(content, scale_for)
        picture = _decode_bytes(content + _JPEG_END, scale_for)
        # The decoder paints what a JPEG lacks in mid grey. Only a cut-off one changes when more data follows.
        if (picture.pixels[[0, -1]][:, [0, -1]] == 128).all(2).any():
            extended = _decode_bytes(content + b"\x55" * 256 + _JPEG_END, scale_for)
            if not np.array_equal(picture.pixels, extended.pixels):
                raise EOFError("the file is cut short")
        return picture


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn Pillow's many failures into one that names the file."""
    try:
        yield
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise UnreadableImage(path, f"it is over the limit of {limit} megapixels; cut it into parts") from error
    except UnidentifiedImageError as error:
        raise UnreadableImage(path, "it is not a JPEG, PNG, WebP, AVIF, TIFF, BMP or GIF image") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadableImage(path, getattr(error, "strerror", None) or str(error)) from error


def _from_array(array: Array) -> Image.Image:
    layout_fits = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 4))
    if array.dtype != np.uint8 or not layout_fits or not array.size:
        raise UserError(f"an image array must be uint8 RGB of shape (H, W, 3), not {array.dtype} {array.shape}")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _header(image: Image.Image) -> Header:
    # Pillow turns TIFFs itself. The base class's getexif is used because PNG's decodes the whole image.
    tag = 1 if image.format == "TIFF" else Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    orientation = tag if tag in _TURNS else 1
    width, height = image.size[::-1] if orientation >= 5 else image.size
    return Header(width, height, orientation)


def _decode_bytes(content: bytes, scale_for: Callable[[int, int], float] | None) -> Picture:
    with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
        return _decode(image, scale_for)


def _decode(image: Image.Image, scale_for: Callable[[int, int], float] | None) -> Picture:
    width, height, orientation = _header(image)
    if scale_for is not None:
        scale = scale_for(width, height)
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    image = _to_rgb(image)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    return Picture(np.asarray(image), width, height)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = max(1.0 if image.mode == "F" else 65535.0, float(values.max()))
        image = Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
