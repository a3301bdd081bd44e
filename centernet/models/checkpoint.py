"""Building models, and keeping them in `.pt` files that hold only tensors and text."""

import io
import os
import warnings
from pathlib import Path
from typing import IO, Any

import torch

from centernet.atomic import write_atomically
from centernet.class_names import indices_among
from centernet.errors import UserError
from centernet.model_files import ModelFile, locate_model
from centernet.models.base import Detector
from centernet.spec import BASELINES, METADATA_KEY, ModelSpec


def build_model(spec: ModelSpec, pretrained: bool = False) -> Detector:
    """A new model. `pretrained` loads the timm backbone's weights."""
    if spec.architecture in BASELINES:
        from centernet.models.baselines import Baseline

        return Baseline(spec, pretrained)
    from centernet.models.center import CenterDetector

    return CenterDetector(spec, pretrained)


def load_model(path: str | os.PathLike[str] | None = None) -> Detector:
    """The torch module of a run folder, a `.pt` file or a bundle, on the CPU and ready to detect."""
    return read_model(locate_model(path, ".pt"))


def read_model(file: ModelFile) -> Detector:
    if file.coco_baseline:
        from centernet.models.baselines import coco_model

        return coco_model(file.name)
    if file.suffix != ".pt":
        raise UserError(f"{file.path} has no torch weights; name the run folder or its best_detector.pt")
    content = load_tensors(io.BytesIO(file.read()), file.path)
    model = build_model(ModelSpec.from_json(content.get(METADATA_KEY), file.path))
    try:
        model.load_state_dict(content["weights"])
    except (KeyError, RuntimeError, TypeError) as error:
        raise UserError(f"{file.path} is damaged: its weights do not fit the model that it describes") from error
    return model.eval()


def save_model(model: Detector, path: Path) -> None:
    weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
    save_tensors({METADATA_KEY: model.spec.to_json(), "weights": weights}, path)


def save_tensors(content: dict[str, Any], path: Path) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_atomically(path, buffer.getvalue())


def load_tensors(source: Path | IO[bytes], name: object) -> dict[str, Any]:
    """What `save_tensors` wrote. Nothing in the file is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(source, map_location="cpu", weights_only=True)
    except Exception as error:  # a foreign file can fail anywhere in the unpickler
        raise UserError(f"{name} is not a centernet model, or is cut short; nothing in it was run") from error
    return content if isinstance(content, dict) else {}


def transfer_weights(source: Detector, target: Detector) -> list[str]:
    """Copy every layer that fits, and the heads of the classes that both know. Returns those classes."""
    ours, theirs = target.state_dict(), source.state_dict()
    our_rows, their_rows = target.class_rows(), source.class_rows()
    for key in ours.keys() & theirs.keys():
        if key not in our_rows:
            if ours[key].shape == theirs[key].shape:
                ours[key].copy_(theirs[key])
        elif ours[key].shape[1:] == theirs[key].shape[1:]:
            known = list(their_rows[key].values())
            matches = indices_among(list(our_rows[key]), list(their_rows[key]))
            for rows, index in zip(our_rows[key].values(), matches, strict=True):
                if index >= 0:
                    ours[key][rows] = theirs[key][known[index]]
    names = target.spec.classes
    return [name for name, index in zip(names, indices_among(names, source.spec.classes), strict=True) if index >= 0]
