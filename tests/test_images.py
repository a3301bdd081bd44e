import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from centernet.errors import UserError
from centernet.images import UnreadableImage, read_header, read_image
from tests.support import noise, photo, write

ORANGE = (250, 120, 20)


@pytest.mark.parametrize("name", ["a.jpg", "a.JPG", "a.png", "a.webp", "a.avif", "a.tiff", "a.bmp", "ü [1] 猫.png"])
def test_formats(tmp_path, name):
    Image.new("RGB", (40, 30), ORANGE).save(tmp_path / name)
    picture = read_image(tmp_path / name)
    assert picture.pixels.shape == (30, 40, 3)
    assert abs(picture.pixels.astype(int) - ORANGE).max() < 5


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, orientation, suffix):
    path = photo(tmp_path / f"a{suffix}", (40, 24), orientation)
    upright = ImageOps.exif_transpose(Image.open(path))
    assert np.array_equal(read_image(path).pixels, upright)
    assert read_header(path)[:2] == upright.size == read_image(path)[1:]


@pytest.mark.parametrize(
    ("image", "name", "colour"),
    [
        (Image.new("L", (8, 8), 90), "a.png", (90, 90, 90)),
        (Image.new("RGB", (8, 8), ORANGE).quantize(), "a.png", ORANGE),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "a.png", (255, 255, 255)),
        (Image.new("RGBA", (8, 8), (*ORANGE, 255)), "a.png", ORANGE),
        (Image.new("RGB", (8, 8), ORANGE).convert("CMYK"), "a.jpg", ORANGE),
        (Image.new("I;16", (8, 8), 25700), "a.png", (100, 100, 100)),
        (Image.new("I;16", (8, 8), 25700), "a.tif", (100, 100, 100)),
        (Image.new("F", (8, 8), 0.4), "a.tif", (102, 102, 102)),
    ],
)
def test_colour_modes(tmp_path, image, name, colour):
    image.save(tmp_path / name)
    assert abs(read_image(tmp_path / name).pixels.astype(int) - colour).max() <= 2


def test_png_named_jpg(tmp_path):
    Image.fromarray(noise(9, 7)).save(tmp_path / "a.jpg", "PNG")
    assert np.array_equal(read_image(tmp_path / "a.jpg").pixels, noise(9, 7))


@pytest.mark.parametrize("pixels", [noise(64, 64), np.full((64, 64, 3), 128, np.uint8)])
def test_jpeg_without_its_end_marker(tmp_path, pixels):
    Image.fromarray(pixels).save(whole := tmp_path / "a.jpg")
    assert np.array_equal(
        read_image(write(tmp_path / "b.jpg", whole.read_bytes()[:-2])).pixels, read_image(whole).pixels
    )


def test_half_a_jpeg_is_unreadable(tmp_path):
    content = photo(tmp_path / "a.jpg").read_bytes()
    with pytest.raises(UnreadableImage, match="b.jpg.*cut short"):
        read_image(write(tmp_path / "b.jpg", content[: len(content) // 2]))


def test_gigapixel_is_refused_from_its_header(tmp_path):
    content = bytearray(photo(tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 40000, 40000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UnreadableImage, match="huge.png.*megapixels"):
        read_image(write(tmp_path / "huge.png", bytes(content)))


def test_large_jpeg_is_decoded_reduced_and_keeps_its_size(tmp_path):
    picture = read_image(photo(tmp_path / "a.jpg", (800, 400), 6), lambda *_: 0.2)
    assert (picture.pixels.shape, picture.width, picture.height) == ((200, 100, 3), 400, 800)


def test_float_array_is_refused():
    with pytest.raises(UserError, match="uint8"):
        read_image(np.zeros((3, 8, 8), np.float32))
