import pytest

import centernet
from centernet.datasets.load import load_dataset
from centernet.errors import UserError
from tests.support import CAT_AND_DOG, coco, kinds, names, objects_of, photo, write

FILES = [f"{i}.jpg" for i in range(5)]


@pytest.mark.parametrize("category_ids", [(0, 1), (1, 2), (3, 90), (7, 2, 5)])
@pytest.mark.parametrize("image_ids", [None, list("abcde"), [2**31 + i for i in range(5)], range(5)])
def test_any_ids_and_perfect_predictions_score_one(tmp_path, category_ids, image_ids):
    document = coco(FILES, category_ids, image_ids)
    labels = write(tmp_path / "labels.json", document)
    dataset = load_dataset(labels, need_images=False)
    assert objects_of(dataset) == dict.fromkeys(FILES, CAT_AND_DOG)
    assert dataset.category_ids[dataset.classes.index("dog")] == category_ids[1]
    perfect = write(tmp_path / "perfect.json", [each | {"score": 0.9} for each in document["annotations"]])
    figures = centernet.grade(perfect, data=labels).models[0]
    assert figures["map"] == pytest.approx(1)
    assert figures["classes"]["cat"] == {"inside_box": 1, "center_distance": 1, "iou_50": 1}


@pytest.mark.parametrize("prefix", ["..\\..\\media\\upload\\", "/home/someone/", "", "C:\\data\\images\\"])
def test_dead_paths(tmp_path, prefix):
    for name in FILES:
        photo(tmp_path / "images" / name)
    write(tmp_path / "result.json", coco([prefix + name for name in FILES]))
    assert sorted(objects_of(load_dataset(tmp_path))) == [f"images/{name}" for name in FILES]


@pytest.mark.parametrize("labels", ["annotations/instances_{}.json", "{}/_annotations.coco.json"])
def test_same_file_names_in_each_split(tmp_path, labels):
    for split in ("train2017", "val2017"):
        photo(tmp_path / split / "1.jpg")
        write(tmp_path / labels.format(split), coco(["1.jpg"]))
    dataset = load_dataset(tmp_path)
    assert (names(dataset, "train"), names(dataset, "val")) == (["train2017/1.jpg"], ["val2017/1.jpg"])


def test_crowd_polygon_and_string_numbers(tmp_path):
    document = coco(["a.jpg"])
    document["annotations"][0] |= {"iscrowd": 1, "bbox": ["10", "20", "30", "40"], "image_id": "1"}
    document["annotations"][1] |= {"bbox": [], "segmentation": [[50, 8, 90, 20, 60, 40]]}
    photo(tmp_path / "a.jpg")
    dataset = load_dataset(write(tmp_path / "a.json", document))
    assert objects_of(dataset) == {"a.jpg": CAT_AND_DOG}
    assert dataset.split("all")[0].crowd.tolist() == [True, False]


def test_missing_images(tmp_path):
    write(tmp_path / "set/labels.json", coco(FILES))
    for name in FILES[1:]:
        photo(tmp_path / "elsewhere" / name)
    with pytest.raises(UserError, match=r"5 of the 5 .* looked in .*set.*--images"):
        load_dataset(tmp_path / "set")
    dataset = load_dataset(tmp_path / "set", images=tmp_path / "elsewhere")
    assert len(dataset.split("all")) == 4
    assert kinds(dataset).count("label whose image is missing left out") == 1


def test_a_name_that_fits_two_images_is_not_guessed(tmp_path):
    photo(tmp_path / "a/1.jpg"), photo(tmp_path / "b/1.jpg")
    write(tmp_path / "labels.json", coco(["1.jpg"]))
    with pytest.raises(UserError, match="a/1.jpg or b/1.jpg"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    photo(tmp_path / "a.jpg")
    path = write(tmp_path / "a.json", coco(["a.jpg"]))
    write(path, path.read_text().encode(encoding))
    assert objects_of(load_dataset(tmp_path)) == {"a.jpg": CAT_AND_DOG}


def test_a_broken_split_file_stops_the_reading(tmp_path):
    for name in FILES:
        photo(tmp_path / name)
    write(tmp_path / "train.json", coco(FILES[:4]))
    write(tmp_path / "val.json", '{"images": [')
    with pytest.raises(UserError, match="val.json, line 1: not valid JSON"):
        load_dataset(tmp_path)


def test_category_without_a_name(tmp_path):
    document = coco(["a.jpg"])
    document["categories"].pop()
    photo(tmp_path / "a.jpg")
    with pytest.raises(UserError, match="a.json.*category_id 2, which has no name"):
        load_dataset(write(tmp_path / "a.json", document))
