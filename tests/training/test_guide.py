"""`small` and `large`, which are `person` with a frozen second backbone."""

from dataclasses import replace
from functools import cache

import pytest
import torch

import centernet
from centernet.models.checkpoint import build_model, transfer_weights
from centernet.models.guide import Guide
from centernet.training.config import RECIPES

pytestmark = pytest.mark.xdist_group("guide")


@pytest.fixture(scope="module")
def trained(few_scenes, tmp_path_factory):
    # Any smaller, and the objects would count as tiny and get no class hint.
    options = {"data": few_scenes, "epochs": 3, "size": 128, "tile": False, "batch_size": 4}
    return cache(lambda model: centernet.train(model=model, out=tmp_path_factory.mktemp(model), **options))


def unchanged(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.mark.parametrize("model", ["small", "large"])
def test_they_learn_beside_their_guide_and_export(trained, model):
    run = trained(model)
    assert run.metrics["history"][-1]["loss"] < 0.8 * run.metrics["history"][0]["loss"]
    assert run.metrics["best_map_50"] > 0
    assert run.metrics["started_from"].startswith("COCO (detr") and run.metrics["started_from"].endswith("COCO people")
    assert centernet.load(run).spec.flip == (model == "large")
    tuned, person = centernet.load_model(run), centernet.load_model("person")
    assert unchanged(tuned.network.guide.body, Guide(RECIPES[model].guide, tuned.network.widths, True).body)
    assert not unchanged(tuned.pretrained_part(), person.pretrained_part())
    assert set(person.spec.provenance.seen) < set(tuned.spec.provenance.seen)


def test_fine_tuning_keeps_the_guide_and_downloads_nothing(trained, few_scenes, monkeypatch):
    options = {"data": few_scenes, "epochs": 1, "size": 64, "tile": False}
    first = trained("small")
    monkeypatch.delattr("centernet.models.backbone._source_of_weights")
    before, after = map(centernet.load_model, (first, centernet.train(weights=first, **options)))
    assert (after.spec.architecture, after.spec.guide) == ("small", before.spec.guide)
    assert unchanged(before.network.guide.body, after.network.guide.body)


def test_the_class_hint_learns_and_follows_its_classes_by_name(trained):
    source = centernet.load_model(trained("small"))
    target = build_model(replace(source.spec, classes=["new", "star"]))
    transfer_weights(source, target)
    ours, theirs = (model.network.hint.read.weight for model in (target, source))
    assert theirs[3].any() and torch.equal(ours[1], theirs[3]) and not ours[0].any()


def test_a_named_backbone_stands_alone(few_scenes):
    run = centernet.train(data=few_scenes, model="large", backbone="resnet18", epochs=1, size=64)
    assert run.metrics["started_from"] == "ImageNet (resnet18)"
    assert centernet.load_model(run).network.guide is None
