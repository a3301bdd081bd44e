"""Object detection by centre heatmaps. Names are imported on first use, so that detecting never loads torch."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from centernet.detections import Detections
    from centernet.errors import UserError
    from centernet.grading.grade import grade
    from centernet.inference.loading import load
    from centernet.inference.predictor import Predictor
    from centernet.models.checkpoint import load_model
    from centernet.models.peaks import extract_peak
    from centernet.training import train

__all__ = ["Detections", "Predictor", "UserError", "extract_peak", "grade", "load", "load_model", "train"]
_HOMES = {
    "Detections": "detections",
    "Predictor": "inference.predictor",
    "UserError": "errors",
    "extract_peak": "models.peaks",
    "grade": "grading.grade",
    "load": "inference.loading",
    "load_model": "models.checkpoint",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'centernet' has no attribute {name!r}")
    if _HOMES[name].startswith("models."):
        importlib.import_module("centernet.errors").require_train_extra(f"centernet.{name}")
    return getattr(importlib.import_module(f"centernet.{_HOMES[name]}"), name)
