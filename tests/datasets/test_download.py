import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from centernet.datasets import pennfudan
from centernet.datasets.load import load_dataset
from tests.support import noise, write


def archive_bytes(count):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index in range(count):
            mask = np.zeros((16, 16), np.uint8)
            mask[2:12, 3:8] = 1
            for name, pixels in (
                ("PNGImages/FudanPed{}.png", noise(16, 16, index)),
                ("PedMasks/FudanPed{}_mask.png", mask),
            ):
                with archive.open(f"PennFudanPed/{name.format(index)}", "w") as file:
                    Image.fromarray(pixels).save(file, "PNG")
    return buffer.getvalue()


@pytest.fixture
def data(tmp_path, monkeypatch, server):
    monkeypatch.setenv("CENTERNET_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("CENTERNET_PENNFUDAN_URL", f"{server.url}/p.zip")
    return tmp_path / "data"


def test_downloads_once(server, data):
    write(server.folder / "p.zip", archive_bytes(170))
    for _ in range(2):
        dataset = load_dataset("pennfudan")
    assert [len(samples) for samples in dataset.splits.values()] == [136, 34]
    assert (dataset.classes, dataset.split("val")[0].boxes.tolist()) == (["person"], [[3, 2, 8, 12]])
    assert server.requests == ["/p.zip"]


@pytest.mark.parametrize(
    "content", [None, b"<html>Moved</html>", archive_bytes(170)[:50_000], archive_bytes(9)], ids=range(4)
)
def test_broken_download_leaves_nothing(server, data, content):
    if content:
        write(server.folder / "p.zip", content)
    with pytest.raises(pennfudan.DownloadError):
        load_dataset("pennfudan")
    assert list(data.iterdir()) == []


def test_only_the_bare_command_falls_back_to_demo(cli, data, monkeypatch):
    monkeypatch.setattr("centernet.datasets.demo._SCENES", 20)
    explicit = cli("train", "--data", "pennfudan")
    assert explicit.status == 1
    assert explicit.err.startswith("error: cannot get Penn-Fudan")
    bare = cli("train", "--epochs", 1, "--size", 64, "--no-tile")
    assert bare.status == 0
    assert "Training on `demo`" in bare.err
    assert "outputs/demo-nano" in bare.out
