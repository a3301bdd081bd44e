import zipfile

import numpy as np
import pytest

from centernet.datasets.load import load_dataset
from tests.support import objects_of


@pytest.mark.parametrize(
    ("archive", "form", "counts"),
    [
        ("PennFudanPed.zip", "masks", [(136, 346), (34, 77)]),
        ("supertux.tar.gz", "supertux", [(10000, 80386), (5000, 37305)]),
        ("bccd.zip", "voc", [(205, 2805 - 1), (87, 1138 - 1), (72, 945)]),  # two boxes have no size
        ("raccoon.zip", "csv", [(160, 173), (40, 44)]),
        ("vehicles.zip", "yolo", [(134, 1417), (45, 491)]),
        ("coco-people.zip", "yolo", [(1953, 18539), (488, 22976 - 18539)]),
        ("formats.zip", "coco", [(80, 211), (20, 273 - 211)]),
    ],
)
def test_counts(real, archive, form, counts):
    dataset = load_dataset(real / archive)
    assert dataset.format == form
    assert [(len(split), sum(len(s.boxes) for s in split)) for split in dataset.splits.values()] == counts


def test_six_labellings_agree(real, tmp_path):
    zipfile.ZipFile(real / "formats.zip").extractall(tmp_path)
    first, *others = (
        objects_of(load_dataset(tmp_path / name, images=tmp_path / "images"))
        for name in ("voc", "coco-1", "coco-2", "cvat", "labelme", "yolo")
    )
    assert sum(map(len, first.values())) == 273
    for other in others:
        assert other.keys() == first.keys()
        for name, objects in first.items():
            assert len(other[name]) == len(objects)
            for label, *box in objects:
                assert any(label == found[0] and np.allclose(box, found[1:], atol=1) for found in other[name])
