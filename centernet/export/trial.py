"""Finding out before training, not after it, how a timm backbone can be exported."""

from typing import Any

import numpy as np
import onnxruntime
import torch

from centernet.errors import UserError
from centernet.export.graph import traced
from centernet.models.backbone import create_backbone
from centernet.models.windows import STRIDES

_TRACED_AT, _RUN_AT = (1, 3, 64, 64), (2, 3, 96, 160)
_TOLERANCE = 0.01
_FATAL_ONLY = 4


def window_for(name: str, size: int) -> int:
    """The `window` that a model of that input size needs for this backbone; 0 if it needs none."""
    for window in (0, size):
        if not (fault := _fault(create_backbone(name, False, window))):
            return window
    raise UserError(f"the backbone {name} cannot be exported to ONNX at {size} px ({fault}); choose another")


@torch.no_grad()
def _fault(backbone: Any) -> str:
    """Why a graph traced at one size fails to give maps at all of our strides for another; empty if it does not."""
    reductions, images = backbone.feature_info.reduction(), torch.randn(_RUN_AT, generator=torch.Generator())
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    try:
        expected = backbone.eval()(images)
        shapes = {reduction: maps.shape[2:] for reduction, maps in zip(reductions, expected, strict=True)}
        if any(shapes.get(stride) != (_RUN_AT[2] // stride, _RUN_AT[3] // stride) for stride in STRIDES):
            return "its maps have other strides"
        graph = traced(backbone, torch.zeros(_TRACED_AT), (), {"images": {0: "batch", 2: "height", 3: "width"}})
        found = onnxruntime.InferenceSession(graph, options).run(None, {"images": images.numpy()})
        for ours, theirs in zip(found, map(np.asarray, expected), strict=True):
            if abs(ours - theirs).max() > _TOLERANCE * abs(theirs).max():
                return "the graph gives other features"
    except Exception as error:  # timm, the exporter and the runtime have no common class
        return str(error).partition("\n")[0] or type(error).__name__
    return ""
