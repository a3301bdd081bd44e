import pytest

from centernet.datasets.load import load_dataset
from centernet.errors import UserError
from tests.support import CAT_AND_DOG, kinds, names, objects_of, photo, write

ROWS = "0 0.25 0.5 0.3 0.5\n1 0.7 0.3 0.4 0.4\n"


def one_image(root, rows=ROWS, config=("data.yaml", "names: [cat, dog]")):
    photo(root / "images/a.jpg")
    write(root / "labels/a.txt", rows)
    if config:
        write(root / config[0], config[1])
    return root


@pytest.mark.parametrize(
    ("config", "rows"),
    [
        (("data.yaml", "names: [cat, dog]"), ROWS),
        (("any name.yml", "\ufeffnames:\r\n  0: cat\r\n  1: dog"), ROWS),
        (("data.yaml", "names: {1: cat, 5: dog}"), "1 0.25 0.5 0.3 0.5\n5 0.7 0.3 0.4 0.4"),
        (("classes.txt", "\ufeffcat\r\n\r\ndog"), ROWS),
        (("labels/classes.txt", "cat\ndog\n"), ROWS),
        (("obj.names", "cat\ndog\n"), "\ufeff0\t0.25\t0.5\t0.3\t0.5\r\n\r\n1.0  0,7 0,3 0,4 0,4"),
        (("obj.names", "cat\ndog\n"), "0 0.1 0.25 0.4 0.3 0.2 0.75\n1 0.7 0.3 0.4 0.4 0.93\n"),
        (("data.yaml", "names: [cat, dog]\nkpt_shape: [1, 3]"), ROWS.replace("\n", " 0.1 0.1 2\n")),
    ],
)
def test_names_and_rows(tmp_path, config, rows):
    assert objects_of(load_dataset(one_image(tmp_path, rows, config))) == {"images/a.jpg": CAT_AND_DOG}


def test_names_stay_text(tmp_path):
    assert load_dataset(one_image(tmp_path, config=("data.yaml", "names: [no, 007]"))).classes == ["no", "007"]


def test_without_names_classes_are_numbers(tmp_path):
    dataset = load_dataset(one_image(tmp_path, config=None))
    assert dataset.classes == ["0", "1"]
    assert any("no class names" in kind for kind in kinds(dataset))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("0 25 40 30 40", "pixels"), ("2 0.5 0.5 0.1 0.1", "class id 2 has no name"), ("0 .5 .5 .1", "expected")],
)
def test_errors_name_file_line_and_cause(tmp_path, row, cause):
    with pytest.raises(UserError, match=f"a.txt, line 3: .*{cause}"):
        load_dataset(one_image(tmp_path, ROWS + row))


@pytest.mark.parametrize(
    ("layout", "config"),
    [
        ("{kind}/{split}", "path: /gone\ntrain: images/train\nval: images/valid"),
        ("{split}/{kind}", "train: ../train/images\nval: ../valid/images\ntest: ../test/images"),
        ("{split}/{kind}", "train: /content/x/train/images\nval: C:\\x\\valid\\images"),
        ("{split}", ""),
    ],
)
@pytest.mark.parametrize("target", ["", "data.yaml"])
def test_layouts(tmp_path, layout, config, target):
    for split in ("train", "valid"):
        photo(tmp_path / layout.format(kind="images", split=split) / "1.jpg")
        write(tmp_path / layout.format(kind="labels", split=split) / "1.txt", ROWS if split == "train" else ROWS[:19])
    write(tmp_path / "data.yaml", f"names: [cat, dog]\n{config}")
    write(tmp_path / "README.roboflow.txt", "Exported on a Monday")
    photo(tmp_path / "cover.jpg")
    dataset = load_dataset(tmp_path / target)
    assert {split: [len(s.boxes) for s in samples] for split, samples in dataset.splits.items()} == {
        "train": [2],
        "val": [1],
    }


def test_config_names_the_split_of_oddly_named_folders(tmp_path):
    for folder in ("monday", "friday"):
        one_image(tmp_path / folder, config=None)
    write(tmp_path / "data.yaml", "names: [cat, dog]\ntrain: /x/monday/images\nval: /x/friday/images")
    assert names(load_dataset(tmp_path), "val") == ["friday/images/a.jpg"]


@pytest.mark.parametrize("lists", ["", "obj_train_data/"])
def test_darknet_lists(tmp_path, lists):
    for name in "abc":
        photo(tmp_path / f"obj_train_data/{name}.jpg")
        write(tmp_path / f"obj_train_data/{name}.txt", ROWS)
    write(tmp_path / "obj.names", "cat\ndog")
    write(tmp_path / f"{lists}train.txt", "data/obj_train_data/a.jpg\r\ndata/obj_train_data/c.jpg")
    write(tmp_path / f"{lists}test.txt", "data/obj_train_data/b.jpg")
    dataset = load_dataset(tmp_path)
    assert (names(dataset, "val"), len(dataset.split("train"))) == (["obj_train_data/b.jpg"], 2)


def test_empty_and_missing_label_files_are_backgrounds(tmp_path):
    one_image(tmp_path)
    photo(tmp_path / "images/empty.jpg"), photo(tmp_path / "images/missing.jpg")
    write(tmp_path / "labels/empty.txt", "")
    found = objects_of(load_dataset(tmp_path))
    assert found == {"images/a.jpg": CAT_AND_DOG, "images/empty.jpg": [], "images/missing.jpg": []}


def test_images_symlink_and_junk(tmp_path):
    root = one_image(tmp_path / "set")
    (root / "images").rename(tmp_path / "pool")
    (root / "images").symlink_to(tmp_path / "pool")
    (root / "loop").symlink_to(root)
    for junk in (".DS_Store", "__MACOSX/images/a.jpg", "images/._a.jpg", "labels/._a.txt", "images/Thumbs.db"):
        write(root / junk, b"\0\5\26\7")
    dataset = load_dataset(root)
    assert objects_of(dataset) == {"images/a.jpg": CAT_AND_DOG}
    assert all(kind.startswith("class") for kind in kinds(dataset))


def test_a_label_never_lands_on_another_folders_image(tmp_path):
    one_image(tmp_path / "day1", config=None), one_image(tmp_path / "day2", ROWS[:19], None)
    photo(tmp_path / "day1/images/b.jpg"), write(tmp_path / "day1/labels/b.txt", ROWS)
    (tmp_path / "day1/images/a.jpg").unlink()
    assert {name: len(found) for name, found in objects_of(load_dataset(tmp_path)).items()} == {
        "day1/images/b.jpg": 2,
        "day2/images/a.jpg": 1,
    }
