"""Text on pictures, in any script that this machine has a font for."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from centernet.boxes import Array

Colour = tuple[int, int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# What Linux, macOS and Windows ship, narrowest coverage first. Pillow finds them by file name.
_SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "segoeui.ttf",
    "Arial Unicode.ttf",
    "NotoSansCJK-Regular.ttc",
    "NotoSansCJK-VF.ttc",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "DroidSansFallbackFull.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Hiragino Sans GB.ttc",
)


def write(pixels: Array, text: str, x: int, y: int, size: int, colour: Colour) -> None:
    """Draw one line with its top left corner at (x, y), cut off where the picture ends."""
    for word in text.split(" "):
        mask = _word(word + " ", size)
        target = pixels[max(y, 0) : y + mask.shape[0], max(x, 0) : max(x + mask.shape[1], 0)]
        ink = mask[max(-y, 0) :, max(-x, 0) :][: target.shape[0], : target.shape[1]]
        target[:] = target + ink * (np.array(colour, np.float32) - target)
        x += mask.shape[1]


def text_size(text: str, size: int) -> tuple[int, int]:
    return sum(_word(word + " ", size).shape[1] for word in text.split(" ")) - size // 5, round(size * 1.3)


@lru_cache(maxsize=1024)
def _word(text: str, size: int) -> Array:
    """(h, w, 1) coverage in 0..1. Words are cached because a video repeats the same few on every frame."""
    fonts = [_font(None, size)] if text.isascii() else (_font(name, size) for name in _SYSTEM_FONTS)
    font = next((font for font in fonts if font and (text.isascii() or _covers(font, text))), None)
    if font is None:
        # Code points tell names apart, where a row of empty boxes would not.
        return _word(text.encode("ascii", "backslashreplace").decode(), size)
    image = Image.new("L", (max(1, round(font.getlength(text))), round(size * 1.3)))
    ImageDraw.Draw(image).text((0, size), text, 255, font, anchor="ls")
    return np.asarray(image, np.float32)[..., None] / 255


@cache
def _font(name: str | None, size: int) -> Font | None:
    try:
        return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)
    except OSError:
        return None


def _covers(font: Font, text: str) -> bool:
    missing = bytes(font.getmask("\U0010ffff"))
    return all(bytes(font.getmask(character)) != missing for character in set(text) if not character.isascii())
