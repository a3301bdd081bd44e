"""Ultralytics, as a peer to time. It is AGPL, so it is installed by hand and is never a dependency."""

import contextlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from benchmarks.measure import quiet_ultralytics
from centernet.boxes import Array


def untrained_yolo(name: str, classes: int) -> Any:
    """The network of `name`.yaml, ready to compute its own loss. Speed does not depend on the weights."""
    quiet_ultralytics()
    try:
        from ultralytics.cfg import get_cfg
        from ultralytics.nn.tasks import DetectionModel
    except ImportError:
        raise SystemExit("this benchmark needs its peer: pip install ultralytics") from None
    model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
    model.args = get_cfg()
    return model


def yolo_onnx(folder: Path, size: int, classes: int, calibration: Sequence[Array] = ()) -> list[Path]:
    """YOLO26n as Ultralytics exports it; with `calibration` images, also its int8 file."""
    network = untrained_yolo("yolo26n", classes)
    from ultralytics import YOLO

    # Untrained, the activations fade to nothing; settled norms give the quantiser real ranges to work with.
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.rand(2, 3, size, size))
    wrapper = YOLO("yolo26n.yaml")
    wrapper.model = network.eval()
    with contextlib.chdir(folder):
        wrapper.save("peer.pt")
        paths = [folder / YOLO("peer.pt").export(format="onnx", imgsz=size)]
        if calibration:
            Path("images").mkdir()
            for index, pixels in enumerate(calibration):
                Image.fromarray(pixels).save(f"images/{index}.jpg")
            config = {"path": str(folder), "train": "images", "val": "images", "nc": classes}
            Path("data.yaml").write_text(json.dumps(config))
            shutil.copy("peer.pt", "again.pt")
            paths.append(folder / YOLO("again.pt").export(format="onnx", imgsz=size, int8=True, data="data.yaml"))
    return paths
