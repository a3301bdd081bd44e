"""From a model's name to a predictor with the right back end."""

import importlib.util
import os

from centernet.errors import require_train_extra
from centernet.inference.backend import Backend
from centernet.inference.predictor import Predictor
from centernet.model_files import PERSON_FOLDER, ModelFile, locate_model


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    threshold: float | None = None,
    tile: bool = False,
    tile_size: int | None = None,
    device: str | None = None,
    bulk: bool = False,
) -> Predictor:
    """A predictor for a run folder, a `.pt`, an `.onnx` or a bundle; with none, for the shipped `person` model.

    `threshold` replaces the model's own. `tile` detects in overlapping tiles, as a model trained on crops always does.
    `bulk` tunes for `Predictor.map` over many images, at the cost of each single call's speed.
    """
    file = locate_for(PERSON_FOLDER if model is None else model, device)
    return predictor_for(open_backend(file, device, bulk), threshold, tile, tile_size)


def locate_for(model: str | os.PathLike[str] | None, device: str | None) -> ModelFile:
    """A run's ONNX file, unless a GPU is asked for and torch is there to drive it."""
    by_torch = device not in (None, "cpu") and importlib.util.find_spec("torch") is not None
    return locate_model(model, ".pt" if by_torch else ".onnx")


def open_backend(file: ModelFile, device: str | None = None, bulk: bool = False) -> Backend:
    if file.suffix == ".onnx":
        from centernet.inference.onnx_backend import OnnxBackend

        return OnnxBackend(file, bulk, device)
    require_train_extra(f"{file.name} is a torch model, which")
    from centernet.inference.torch_backend import TorchBackend
    from centernet.models.checkpoint import read_model
    from centernet.models.devices import pick_device

    return TorchBackend(read_model(file).to(pick_device(device)), file)


def predictor_for(
    backend: Backend, threshold: float | None = None, tile: bool = False, tile_size: int | None = None
) -> Predictor:
    if tile or tile_size or backend.spec.tiled:
        from centernet.inference.tiling import TiledPredictor

        return TiledPredictor(backend, threshold, tile_size)
    return Predictor(backend, threshold)
