"""The work of `centernet export`."""

import tempfile
from dataclasses import replace
from pathlib import Path

from centernet.atomic import write_atomically
from centernet.console import note
from centernet.datasets.dataset import Dataset
from centernet.errors import UserError
from centernet.evaluation.verdict import Grade
from centernet.export.graph import to_onnx, with_spec
from centernet.export.int8 import quantized
from centernet.export.verify import verify
from centernet.grading.from_model import ModelContestant
from centernet.grading.grade import dataset_for, grade_on
from centernet.images import Picture
from centernet.inference.loading import load, predictor_for
from centernet.inference.predictor import Predictor
from centernet.inference.torch_backend import TorchBackend
from centernet.model_files import ModelFile
from centernet.models.checkpoint import read_model
from centernet.sequences import spread
from centernet.spec import HEATMAP_MODELS, ModelSpec

_CALIBRATION_IMAGES = 64


def export(
    file: ModelFile,
    out: Path,
    size: tuple[int, ...] | None,
    int8: bool,
    flip: bool | None,
    data: str | None,
    images: str | None,
) -> Grade | None:
    """`size` is a long side, or a fixed width and height. A `flip` of None keeps the model's own.

    With `int8`, returns the grade before and after.
    """
    model = read_model(file)
    if (int8 or flip) and model.spec.architecture not in HEATMAP_MODELS:
        raise UserError(
            f"--int8 and --flip are for {', '.join(HEATMAP_MODELS)}; {file.name} is a {model.spec.architecture}"
        )
    if flip and model.spec.one_way:
        raise UserError(f"{file.name} was trained without mirror images, so --flip would mix up its left and right")
    spec = _resized(model.spec, size) if size else model.spec
    model.spec = spec if flip is None else replace(spec, flip=flip)
    original = TorchBackend(model, file)
    dataset = dataset_for([ModelContestant(file.name, predictor_for(original))], data, images) if int8 else None
    graph, result = to_onnx(model), None
    with tempfile.TemporaryDirectory() as scratch:

        def opened(name: str, content: bytes) -> Predictor:
            Path(scratch, f"{name}.onnx").write_bytes(content)
            return load(Path(scratch, f"{name}.onnx"), device="cpu")

        before = opened("float", graph)
        verify(before.backend, original)
        note("The ONNX graph gives the torch model's boxes")
        if dataset:
            graph = with_spec(_calibrated(graph, before, dataset), model.spec)
            result = grade_on(
                dataset, "val", [ModelContestant("float", before), ModelContestant("int8", opened("int8", graph))]
            )
    write_atomically(out, graph)
    return result


def _resized(spec: ModelSpec, size: tuple[int, ...]) -> ModelSpec:
    # For a tiled model the size is the tile's, and objects stay as large as they were.
    growth = 1 if spec.tiled else max(size) / max(spec.size_wh)
    changes = {"scale": spec.scale * growth, "object_size": spec.object_size * growth}
    return replace(spec, size_wh=(size[0], size[-1]), fixed_size=len(size) == 2, **changes)  # type: ignore[arg-type]


def _calibrated(graph: bytes, predictor: Predictor, dataset: Dataset) -> bytes:
    pictures = (predictor.try_read(sample.path) for sample in spread(dataset.split("train"), _CALIBRATION_IMAGES))
    views = (view for p in pictures if isinstance(p, Picture) for view in spread(predictor.views(p), 2))
    return quantized(graph, [view.pixels for view in views])
