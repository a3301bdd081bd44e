import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch

import centernet
from centernet.datasets.load import load_dataset
from centernet.datasets.sizing import choose_sizing
from centernet.models.checkpoint import build_model
from centernet.training.config import TrainConfig
from centernet.training.loader import Batches
from centernet.training.stepper import Stepper
from centernet.training.team import Team

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CUDA = torch.device("cuda")


@pytest.mark.parametrize("changes", [{}, {"guide": "detr-resnet-50-short"}, {"points": True}])
def test_replayed_steps_learn_as_plain_ones_do(few_scenes, changes):
    dataset, config, curves = load_dataset(few_scenes), TrainConfig(batch_size=4, workers=0), []
    batches, person = (
        Batches(dataset, choose_sizing(dataset, 192), config, CUDA, Team()),
        centernet.load_model("person"),
    )
    for replayable in (False, True):
        torch.manual_seed(0)
        model = build_model(replace(person.spec, classes=dataset.classes, **changes))
        model.pretrained_part().load_state_dict(person.pretrained_part().state_dict())
        model.replayable = replayable
        stepper, curve = Stepper(model, config, CUDA), []
        for step in range(16):
            stepper.freeze_backbone(step < 4)
            torch.manual_seed(step)
            curve.append(sum(stepper.step(batches[step, True], step, step / 16).values()))
        curves.append(curve)
    assert curves[0][-1] < 0.8 * curves[0][0]
    assert np.allclose(*curves, rtol=0.05)


def test_the_gpu_finds_what_the_onnx_file_does(run, scenes):
    paths = sorted(scenes.glob("*.jpg"))[:36]
    gpu, graph = centernet.load(run, device="cuda"), centernet.load(run)
    assert gpu.backend.runtime == "torch, CUDA"
    for path, batched in zip(paths, gpu.map(paths, 0.2), strict=True):
        for found in (batched, gpu(path, 0.2)):
            for box in graph(path, 0.3).boxes:
                assert np.abs(found.boxes - box).max(1).min() < 1


@pytest.mark.parametrize("changes", [{}, {"flip": True}, {"tiny": True}, {"points": True}, {"max_detections": 900}])
def test_decoding_never_waits_for_the_gpu(changes):
    model = build_model(replace(centernet.load("person").spec, **changes)).to(CUDA).eval()
    images = torch.zeros(3, 128, 160, 3, dtype=torch.uint8, device=CUDA)
    with torch.no_grad(), warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        model(images)
        torch.cuda.set_sync_debug_mode("default")
    assert [each for each in caught if "called a synchronizing" in str(each.message)] == []


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_carries_on_on_another_device(few_scenes, devices):
    run = centernet.train(data=few_scenes, epochs=3, size=96, device=devices[0], workers=0)
    history = centernet.train(out=run, resume=True, epochs=8, device=devices[1], workers=0).metrics["history"]
    assert len(history) == 8 and history[-1]["loss"] < history[0]["loss"]
