import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from centernet.datasets.load import load_dataset
from centernet.errors import UserError
from tests.support import CAT_AND_DOG, coco, kinds, names, objects_of, photo, voc, write


def labelme(*shapes, **more):
    drawn = [{"label": "cat", "shape_type": kind, "points": points} for kind, points in shapes]
    return {"imagePath": "..\\images\\a.jpg", "imageWidth": 100, "imageHeight": 80, "shapes": drawn, **more}


def cvat(body):
    return f'<annotations><image id="0" name="a.jpg" width="100" height="80">{body}</image></annotations>'


def save_mask(path, mask):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask).save(path)


def test_voc_oddities(tmp_path):
    photo(tmp_path / "JPEGImages/a.jpg")
    objects = [("cat", 10.5, 20, 40, 60), ("dog", 50, 8, 90, 40, "difficult")]
    write(tmp_path / "Annotations/a.xml", "\ufeff" + voc(objects, (0, 0), "old.jpg", "<path>C:\\x\\old.jpg</path>"))
    (found,) = load_dataset(tmp_path).split("all")
    assert (found.width, found.height, found.boxes[0, 0], found.crowd.tolist()) == (100, 80, 10.5, [False, True])


def test_voc_image_sets(tmp_path):
    for name in "abc":
        photo(tmp_path / f"JPEGImages/{name}.jpg")
        write(tmp_path / f"Annotations/{name}.xml", voc(CAT_AND_DOG))
    lists = {"Main/train": "a", "Main/val": "b", "Main/test": "c", "Main/trainval": "a\nb", "Main/cat_val": "a -1"}
    for name, text in (lists | {"Segmentation/val": "a"}).items():
        write(tmp_path / f"ImageSets/{name}.txt", text)
    dataset = load_dataset(tmp_path)
    assert [names(dataset, split) for split in dataset.splits] == [[f"JPEGImages/{name}.jpg"] for name in "abc"]


def test_xml_entities_are_refused(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", '<!DOCTYPE a [<!ENTITY b "cat">]>' + voc([("&b;", 1, 2, 30, 40)]))
    with pytest.raises(UserError, match="a.xml: refused.*entities"):
        load_dataset(tmp_path)


def test_image_of_a_broken_label_file_is_no_background(tmp_path):
    for name in "abc":
        photo(tmp_path / f"{name}.jpg")
        write(tmp_path / f"{name}.xml", voc(CAT_AND_DOG)[: 50 if name == "c" else None])
    dataset = load_dataset(tmp_path)
    assert sorted(objects_of(dataset)) == ["a.jpg", "b.jpg"]
    assert "unreadable label file left out" in kinds(dataset)


def test_labelme_shapes(tmp_path):
    photo(tmp_path / "images/a.jpg")
    shapes = (
        ("rectangle", [[40, 60], [10, 20]]),
        ("polygon", [[1, 5], [9, 2], [4, 8]]),
        ("circle", [[50, 40], [53, 44]]),
    )
    write(tmp_path / "labels/a.json", labelme(*shapes, ("line", [[0, 0], [9, 9]])))
    dataset = load_dataset(tmp_path)
    assert objects_of(dataset) == {
        "images/a.jpg": [("cat", 1, 2, 9, 8), ("cat", 10, 20, 40, 60), ("cat", 45, 35, 55, 45)]
    }
    assert "shape that gives no box left out" in kinds(dataset)


def test_labelme_points_and_embedded_image(tmp_path):
    encoded = base64.b64encode(photo(tmp_path / "gone/x.jpg").read_bytes()).decode()
    dataset = load_dataset(write(tmp_path / "set/a.json", labelme(("point", [[7, 9]]), imageData=encoded)))
    assert dataset.points
    assert objects_of(dataset) == {"a.jpg": [("cat", 7, 9, 7, 9)]}


@pytest.mark.parametrize(
    ("body", "boxes"),
    [
        ('<box label="cat" xtl="10" ytl="20" xbr="40" ybr="60"/><tag label="day"/>', [(10, 20, 40, 60)]),
        ('<box label="cat" xtl="10" ytl="20" xbr="40" ybr="60" rotation="90"/>', [(5, 25, 45, 55)]),
        ('<polygon label="cat" points="1,5;9,2;4,8"/>', [(1, 2, 9, 8)]),
        ('<ellipse label="cat" cx="50" cy="40" rx="10" ry="5"/>', [(40, 35, 60, 45)]),
        ('<mask label="cat" rle="0, 6" left="4" top="5" width="3" height="2"/>', [(4, 5, 7, 7)]),
        ('<points label="cat" points="1,5;9,2"/>', [(1, 5, 1, 5), (9, 2, 9, 2)]),
    ],
)
def test_cvat_shapes(tmp_path, body, boxes):
    photo(tmp_path / "images/a.jpg")
    dataset = load_dataset(write(tmp_path / "annotations.xml", cvat(body)))
    assert objects_of(dataset) == {"images/a.jpg": [("cat", *box) for box in boxes]}
    assert dataset.points == ("<points" in body)


@pytest.mark.parametrize("kind", ["ids", "16-bit", "colours", "binary", "a file each"])
def test_masks(tmp_path, kind):
    ids = np.zeros((80, 100), np.uint8)
    ids[2:5, 3:8], ids[70:, 90:] = 1, 2
    photo(tmp_path / "a/images/a.png")
    if kind == "a file each":
        for value in (1, 2):
            save_mask(tmp_path / f"a/masks/{value}f.png", (ids == value).astype(np.uint8) * 255)
    else:
        palette = np.array([(0, 0, 0), (255, 0, 0), (0, 255, 0)], np.uint8)
        masks = {"ids": ids, "16-bit": ids * np.uint16(256), "colours": palette[ids], "binary": ids > 0}
        save_mask(tmp_path / "a/masks/a_mask.png", masks[kind])
    assert objects_of(load_dataset(tmp_path)) == {
        "a/images/a.png": [("object", 3, 2, 8, 5), ("object", 90, 70, 100, 80)]
    }


def test_supertux(tmp_path):
    photo(tmp_path / "0_im.jpg"), photo(tmp_path / "0_seg.png")
    karts = np.array([[40, 60, 10, 20]], np.uint16)
    np.savez(tmp_path / "0_boxes.npz", karts=karts, bombs=np.zeros(0, np.uint16), pickup=karts[:, [2, 3, 0, 1]])
    dataset = load_dataset(tmp_path)
    assert dataset.classes == ["kart", "bomb", "pickup"]
    assert objects_of(dataset) == {"0_im.jpg": [("kart", 10, 20, 40, 60), ("pickup", 10, 20, 40, 60)]}


corner = st.tuples(st.integers(0, 49), st.integers(0, 39), st.integers(50, 100), st.integers(40, 80))


@given(st.lists(corner, min_size=1, max_size=4, unique=True), st.sampled_from(["cat", "Zebra 2", "猫", "é=1"]))
def test_every_format_gives_back_what_was_written(tmp_path_factory, boxes, name):
    document = coco(["a.jpg"]) | {"categories": [{"id": 1, "name": name}]}
    document["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": [a, b, c - a, d - b]} for a, b, c, d in boxes]
    rectangles = [{"label": name, "shape_type": "rectangle", "points": [box[:2], box[2:]]} for box in boxes]
    yolo = "".join(f"0 {(a + c) / 200} {(b + d) / 160} {(c - a) / 100} {(d - b) / 80}\n" for a, b, c, d in boxes)
    labellings = [
        {"coco.json": document},
        {"a.json": labelme() | {"shapes": rectangles}},
        {"a.xml": voc([(name, *box) for box in boxes])},
        {
            "cvat.xml": cvat(
                "".join(f'<box label="{name}" xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}"/>' for a, b, c, d in boxes)
            )
        },
        {"a.txt": yolo, "classes.txt": name},
        {"a.csv": "file,class,x1,y1,x2,y2\n" + "".join(f"a.jpg,{name},{a},{b},{c},{d}\n" for a, b, c, d in boxes)},
    ]
    for files in labellings:
        root = photo(tmp_path_factory.mktemp("set") / "a.jpg").parent
        for file, content in files.items():
            write(root / file, content)
        assert objects_of(load_dataset(root)) == {"a.jpg": sorted((name, *box) for box in boxes)}
