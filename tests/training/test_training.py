import json
import math
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import centernet
from centernet.errors import UserError
from centernet.spec import ModelSpec
from centernet.training.config import TrainConfig
from centernet.training.setup import following
from tests.support import ROOT, photo, write

QUICK = {"epochs": 2, "size": 64, "tile": False}


def same_weights(first, second):
    ours, theirs = (centernet.load_model(run).state_dict() for run in (first, second))
    return all(torch.equal(ours[key], theirs[key]) for key in ours)


def test_a_short_run_learns_and_leaves_its_files(run):
    metrics = run.metrics
    assert metrics["best_map_50"] > 0.85
    assert [row["epoch"] for row in metrics["history"]] == list(range(1, 21))
    assert metrics["history"][-1]["heatmap_loss"] < metrics["history"][0]["heatmap_loss"] / 2
    assert metrics["best_epoch"] == max(metrics["history"], key=lambda row: row["map"])["epoch"]
    for name in ("loss_curves", "detections_val", "pr_threshold_sweep", "failure_gallery"):
        assert Image.open(run.folder / f"{name}.png").width > 800
    assert (
        centernet.load(run).threshold
        == centernet.load_model(run).spec.threshold
        == metrics["validation"]["best_threshold"]
    )


def test_same_seed_same_weights_and_no_run_is_overwritten(few_scenes):
    first, second, other = (centernet.train(data=few_scenes, seed=seed, **QUICK) for seed in (1, 1, 2))
    assert [run.folder.name for run in (first, second, other)] == ["few-nano", "few-nano-2", "few-nano-3"]
    assert same_weights(first, second)
    assert not same_weights(first, other)
    with pytest.raises(UserError, match="already holds a run"):
        centernet.train(data=few_scenes, out=first, **QUICK)


def test_minutes_end_the_run_with_a_model(few_scenes):
    run = centernet.train(data=few_scenes, minutes=0.02, size=64)
    assert run.metrics["history"][-1]["map"] is not None
    assert centernet.load(run).classes == ["ball", "crate", "cone", "star"]


@pytest.mark.parametrize(("rate", "moves"), [(0, False), (None, True)])
def test_a_backbone_rate_of_zero_freezes_it(few_scenes, rate, moves):
    tuned = centernet.load_model(centernet.train(data=few_scenes, backbone_rate=rate, **QUICK))
    pairs = zip(*(m.pretrained_part().parameters() for m in (tuned, centernet.load_model("person"))), strict=True)
    assert any(not torch.equal(*pair) for pair in pairs) == moves


def test_non_finite_loss_stops_with_its_cause(few_scenes):
    with pytest.raises(UserError, match=r"diverged at step \d+: the \w+ loss is (nan|inf).*--learning-rate"):
        centernet.train(data=few_scenes, learning_rate=1e9, epochs=9, size=64)


def test_unwritable_out_is_found_before_training(few_scenes, tmp_path):
    with pytest.raises(UserError, match="cannot write to"):
        centernet.train(data=few_scenes, out=write(tmp_path / "file", "") / "run", **QUICK)


def test_backgrounds_odd_sizes_and_a_broken_image(tmp_path, capsys):
    for index, size in enumerate([(1, 1), (20, 4000), (3000, 2000), *[(100, 80)] * 5]):
        photo(tmp_path / f"train/{index}.jpg", size)
    photo(tmp_path / "val/0.jpg")
    for name in ("train/1", "train/2", "train/3", "train/4", "val/0"):
        write(tmp_path / f"{name}.txt", f"{int(name == 'val/0')} .5 .5 .4 .4")
    write(tmp_path / "train/4.jpg", (tmp_path / "train/4.jpg").read_bytes()[:2000])
    run = centernet.train(data=tmp_path, **QUICK)
    assert all(math.isfinite(row["loss"]) for row in run.metrics["history"])
    assert "NaN" not in (run.folder / "metrics.json").read_text()
    assert capsys.readouterr().err.count("4.jpg: the file is cut short") == 1


def dotted(folder, images, side, columns, as_points):
    """Images of discs on a jittered grid."""
    rng, rows = np.random.default_rng(0), ["image,x,y" if as_points else "image,xmin,ymin,xmax,ymax"]
    folder.mkdir()
    for index in range(images):
        pixels = rng.integers(0, 60, (side, side, 3), np.uint8)
        grid = (
            (np.argwhere(np.ones((columns, columns))) + 0.5 + rng.uniform(-0.15, 0.15, (columns**2, 2)))
            * side
            / columns
        )
        for x, y in grid.astype(int).tolist():
            cv2.circle(pixels, (x, y), 4, (255, 220, 120), -1)
            rows.append(f"{index}.png," + (f"{x + 0.5},{y + 0.5}" if as_points else f"{x - 4},{y - 4},{x + 5},{y + 5}"))
        Image.fromarray(pixels).save(folder / f"{index}.png")
    return write(folder / "labels.csv", "\n".join(rows))


def test_points_are_learned_graded_and_counted(tmp_path, cli):
    run = centernet.train(data=dotted(tmp_path / "dots", 10, 128, 4, as_points=True), epochs=10, batch_size=4)
    assert [key for key in run.metrics["history"][0] if key.endswith("_loss")] == ["heatmap_loss"]
    figures = centernet.grade(run).models[0]
    assert figures["classes"]["object"]["center_distance"] > 0.9
    assert figures["map"] is None
    assert "Found 16 object" in cli("detect", tmp_path / "dots/0.png", "--weights", run.folder).out
    found = centernet.load(run)(tmp_path / "dots/0.png")
    assert np.array_equal(found.boxes[:, :2], found.boxes[:, 2:])


def test_a_thousand_objects_in_one_image(tmp_path):
    run = centernet.train(
        data=dotted(tmp_path / "dots", 3, 512, 32, as_points=False), epochs=24, batch_size=1, size=512
    )
    assert run.metrics["validation"]["recall"] > 0.97
    assert abs(len(centernet.load(run)(tmp_path / "dots/0.png")) - 1024) < 30


def test_small_objects_in_large_images_train_on_crops(tmp_path):
    run = centernet.train(data=dotted(tmp_path / "dots", 4, 768, 9, as_points=False), epochs=3, batch_size=8, size=128)
    assert centernet.load(run).spec.tiled
    assert centernet.grade(run).models[0]["classes"]["object"]["center_distance"] > 0.9


def test_fine_tuning_starts_from_what_is_known(run, few_scenes):
    tuned = centernet.train(data=few_scenes, weights=run, epochs=1, size=192, learning_rate=1e-4)
    assert tuned.metrics["best_map_50"] > 0.7
    assert tuned.metrics["started_from"].endswith(", then shapes")


def test_fine_tuning_takes_the_recipe_of_the_starting_model():
    start = ModelSpec("large", ["a"], (64, 64), "resnet18.a1_in1k")
    config = following(TrainConfig(weights="run"), start, None)
    assert (config.model, config.backbone, config.recipe.size) == ("large", "resnet18.a1_in1k", 448)
    assert following(TrainConfig(), replace(start, backbone=config.recipe.backbone), "large").backbone is None
    with pytest.raises(UserError, match="run is a large model"):
        following(TrainConfig(weights="run"), start, "nano")


def started(out, data, *more):
    """A training process that saves after every step, once it has trained an epoch."""
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
        "from centernet.training import loop; from centernet.cli import main\n"
        "loop._SAVE_EVERY_SECONDS, loop._SAVING_SHARE = 0, 1e9; sys.exit(main())"
    )
    arguments = ["train", "--data", data, "--out", out, "--epochs", 12, "--size", 64, "--no-tile", *more]
    process = subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], stderr=subprocess.DEVNULL)
    while process.poll() is None and not (out / "best_detector.pt").exists():
        time.sleep(0.01)
    return process


@pytest.fixture(scope="module")
def undisturbed(few_scenes, tmp_path_factory):
    return centernet.train(data=few_scenes, epochs=12, size=64, tile=False, out=tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("moment", ["seeded", "during a save", "ctrl-c"])
def test_a_killed_run_resumes_to_the_same_weights(few_scenes, undisturbed, tmp_path, moment):
    process = started(out := tmp_path / "run", few_scenes)
    time.sleep(random.Random(moment).uniform(0, 0.4))
    while moment == "during a save" and process.poll() is None and not (out / ".resume.pt.partial").exists():
        pass
    process.send_signal(signal.SIGINT if moment == "ctrl-c" else signal.SIGKILL)
    assert process.wait() == (0 if moment == "ctrl-c" else -signal.SIGKILL)
    assert len(json.loads((out / "metrics.json").read_text())["history"]) < 12
    assert centernet.load(out).classes
    resumed = centernet.train(out=out, resume=True)
    assert same_weights(resumed, undisturbed)
    assert [row["loss"] for row in resumed.metrics["history"]] == [
        row["loss"] for row in undisturbed.metrics["history"]
    ]


def test_resuming_refuses_changes_by_name_and_trains_further(undisturbed, scenes, tmp_path):
    out = shutil.copytree(undisturbed.folder, tmp_path / "run")
    with pytest.raises(UserError, match="--size 96.*--size 64"):
        centernet.train(out=out, resume=True, size=96)
    with pytest.raises(UserError, match="other data"):
        centernet.train(out=out, resume=True, data=scenes)
    with pytest.raises(UserError, match="has finished"):
        centernet.train(out=out, resume=True)
    assert len(centernet.train(out=out, resume=True, epochs=14).metrics["history"]) == 14
