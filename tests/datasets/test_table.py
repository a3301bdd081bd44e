import shutil

import pytest

from centernet.datasets.load import load_dataset
from centernet.errors import UserError
from tests.support import CAT_AND_DOG, names, objects_of, photo, voc, write

CLEAN = "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,10,20,40,60\na.jpg,dog,50,8,90,40\n"


def read(root, text):
    photo(root / "a.jpg")
    write(root / "labels.csv", text)
    return load_dataset(root)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "a.jpg,CAT,10,20,40,60",
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(";10;", ";10,0;"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My labels, 2nd try\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("a.jpg,dog", "filename,class,xmin,ymin,xmax,ymax\na.jpg,dog"),
        "Y Max,X_MIN,Label,Image Name,Y-Min (px),XMax\n60,10,cat,a.jpg,20,40\n40,50,dog,a.jpg,8,90",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,100,80,cat,10,20,40,60\na.jpg,100,80,dog,50,8,90,40",
        "image,label,x1,y1,x2,y2\na.jpg,cat,10,20,40,60\na.jpg,dog,50,8,90,40",
        "image,label,x0,y0,x1,y1\na.jpg,cat,10,20,40,60\na.jpg,dog,50,8,90,40",
        "image,label,x,y,width,height\na.jpg,cat,10,20,30,40\na.jpg,dog,50,8,40,32",
        "image,label,x_center,y_center,w,h\na.jpg,cat,.25,.5,.3,.5\na.jpg,dog,.7,.3,.4,.4",
        'image_id,label,xywh\na,cat,"[10, 20, 30, 40]"\na,dog,"[50, 8, 40, 32]"',
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
        "cat,10,20,30,40,a.jpg,100,80\ndog,50,8,40,32,a.jpg,100,80",
    ],
)
def test_every_way_of_saving_gives_the_same_boxes(tmp_path, text):
    assert objects_of(read(tmp_path, text)) == {"a.jpg": CAT_AND_DOG}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,10,20,40,60,cat\n", "line 1: .*xywh or xyxy"),
        ("file,class,a,b,c,d\na.jpg,cat,10,20,40,60\n", "line 2: .*xywh or xyxy"),
        ("file,class,x,y,a,b\na.jpg,cat,10,20,40,60\n", "line 1: .*xywh or xyxy"),
        ('image,bbox\na.jpg,"[10,20,40,60]"', "line 1: .*xywh or xyxy"),
        (CLEAN + "a.jpg,cat,ten,20,40,60", "line 4: 'ten' is not a number"),
        (CLEAN + "a.jpg,cat,10,5,20,40,60", "line 4: 7 cells under 6 headings"),
        (CLEAN + 'a.jpg,cat,10,20,"1,040",60', "line 4: .*thousands"),
        (CLEAN.replace(",", ";") + "a.jpg;cat;10,5;20;1.040;60", "line 4: .*thousands"),
        (CLEAN + "a.jpg,,10,20,40,60", "line 4: .*no class name"),
        (CLEAN.replace("cat", "café").encode("cp1252"), "not UTF-8"),
    ],
)
def test_ambiguity_is_an_error(tmp_path, text, message):
    with pytest.raises(UserError, match=f"labels.csv.*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text", ["image,x,y\na.jpg,10,20\na.jpg,0,5.5", "filename,width,height,x,y\na.jpg,100,80,10,20\na.jpg,100,80,0,5.5"]
)
def test_points(tmp_path, text):
    dataset = read(tmp_path, text)
    assert dataset.points
    assert objects_of(dataset) == {"a.jpg": [("object", 0, 5.5, 0, 5.5), ("object", 10, 20, 10, 20)]}


def test_all_rows_beside_their_halves_and_another_format(tmp_path):
    header, rows = CLEAN.split("\n", 1)
    for name in "ab":
        photo(tmp_path / f"images/{name}.jpg")
        write(tmp_path / f"xml/{name}.xml", voc(CAT_AND_DOG))
    write(tmp_path / "all.csv", f"{CLEAN}{rows.replace('a.jpg', 'b.jpg')}")
    write(tmp_path / "train_labels.csv", CLEAN)
    write(tmp_path / "test_labels.csv", f"{header}\n{rows.replace('a.jpg', 'b.jpg')}")
    dataset = load_dataset(tmp_path)
    assert objects_of(dataset) == {"images/a.jpg": CAT_AND_DOG, "images/b.jpg": CAT_AND_DOG}
    assert names(dataset, "val") == ["images/b.jpg"]


def test_split_column_and_background_row(tmp_path):
    photo(tmp_path / "b.jpg")
    dataset = read(tmp_path, "image,split,label,xmin,ymin,xmax,ymax\na.jpg,TRAIN,cat,1,2,30,40\nb.jpg,Validation,,,,,")
    assert [(s.name, len(s.boxes)) for s in dataset.split("val")] == [("b.jpg", 0)]


def test_results_left_among_the_labels_are_not_labels(tmp_path):
    write(tmp_path / "found.csv", "source,label,score,x0,y0,x1,y1\na.jpg,cat,0.9,1,2,30,40")
    photo(tmp_path / "a.jpg")
    with pytest.raises(UserError, match="found.csv.*name it as --data"):
        load_dataset(tmp_path)
    write(tmp_path / "a.xml", voc(CAT_AND_DOG))
    for dataset in (load_dataset(tmp_path), read(tmp_path, CLEAN)):
        assert objects_of(dataset) == {"a.jpg": CAT_AND_DOG}
        assert [problem.file for problem in dataset.problems if "results" in problem.kind] == ["found.csv"]


def test_paths_that_lead_out_of_the_folder(tmp_path):
    photo(tmp_path / "holiday/a.jpg")
    labels = write(tmp_path / "labels/all.csv", CLEAN.replace("a.jpg", "../holiday/a.jpg"))
    assert objects_of(load_dataset(labels)) == {"holiday/a.jpg": CAT_AND_DOG}


def test_archive_in_an_archive(tmp_path):
    read(tmp_path / "set", CLEAN)
    shutil.make_archive(tmp_path / "outer/inner", "gztar", tmp_path / "set")
    assert objects_of(load_dataset(shutil.make_archive(tmp_path / "outer", "zip", tmp_path / "outer"))) == {
        "a.jpg": CAT_AND_DOG
    }
