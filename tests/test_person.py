import shutil
from pathlib import Path

import numpy as np
import pytest

import centernet
from centernet.datasets.load import load_dataset
from centernet.model_files import PERSON_FOLDER, locate_model
from tests.support import photo


def shipped_files():
    return {path.name: path.stat().st_size for path in PERSON_FOLDER.iterdir()}


def test_it_is_small_and_its_two_files_agree(few_scenes):
    assert sum(shipped_files().values()) < 15e6
    graph, module = centernet.load(), centernet.load(PERSON_FOLDER / "best_detector.pt", device="cpu")
    assert graph.spec == module.spec and graph.classes == ["person"]
    ours, theirs = (each(few_scenes / "scene0000.jpg", 0.001)[:3] for each in (graph, module))
    assert len(ours) == 3 and np.allclose(ours.boxes, theirs.boxes, atol=0.5)


def test_detect_takes_it_until_there_is_a_run(cli, run, tmp_path):
    image = photo(tmp_path / "a.jpg")
    first = cli("detect", image)
    assert first.status == 0 and "shipped model, person" in first.err
    shutil.copytree(run.folder, "outputs/mine")
    assert "newest run" in cli("detect", image).err


def test_only_a_run_of_that_name_goes_before_it(run):
    photo(Path("person/a.jpg"))
    assert locate_model("person").shipped
    shutil.copytree(run.folder, "person", dirs_exist_ok=True)
    assert centernet.load("person").classes[0] == "ball"


def test_export_writes_nothing_into_the_package(cli):
    before = shipped_files()
    assert cli("export", "person", "--size", 128).status == 0
    assert centernet.load("person-128.onnx").spec.size_wh == (128, 128)
    assert shipped_files() == before


@pytest.mark.parametrize(("backbone", "origin"), [(None, "then COCO people"), ("resnet18", "ImageNet (resnet18)")])
def test_nano_starts_from_it_unless_given_a_backbone(few_scenes, backbone, origin):
    run = centernet.train(data=few_scenes, backbone=backbone, epochs=1, size=64)
    assert run.metrics["started_from"].endswith(origin)


def test_it_finds_pedestrians_that_it_never_saw(real):
    data, provenance = real / "PennFudanPed.zip", centernet.load().spec.provenance
    fingerprints = {sample.fingerprint for sample in load_dataset(data).split("all")}
    assert len(fingerprints) == 170 and fingerprints.isdisjoint(provenance.seen + provenance.chosen_on)
    assert centernet.grade("person", data=data, split="all").models[0]["map"] > 0.6
