"""One self-describing ONNX file, with normalisation and decoding inside."""

import copy
import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from centernet.letterbox import aligned
from centernet.models.base import Detector
from centernet.spec import METADATA_KEY, ModelSpec

OPSET = 18


def to_onnx(model: Detector) -> bytes:
    """The graph takes `images` (B, H, W, 3) uint8 RGB: of the spec's size if that is fixed, else of any."""
    model = copy.deepcopy(model).to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    spec = model.spec
    width, height = map(aligned, spec.size_wh)
    batch = {0: "batch"} if model.takes_batches else {}
    axes = {name: batch if model.takes_batches else {1: "found"} for name in model.output_names}
    axes["images"] = batch if spec.fixed_size else batch | {1: "height", 2: "width"}
    if "heatmap" in axes and not spec.fixed_size:
        axes["heatmap"] = batch | {2: "rows", 3: "columns"}
    example = torch.randint(256, (1, height, width, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    return with_spec(traced(model, example, model.output_names, axes), spec)


def traced(module: nn.Module, images: Tensor, outputs: Sequence[str], axes: dict[str, dict[int, str]]) -> bytes:
    """`axes` are those whose lengths may differ from the example's."""
    buffer = io.BytesIO()
    # The tracing exporter takes a second, and is the only one that torchvision's detectors support.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            (images,),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return buffer.getvalue()


def with_spec(content: bytes, spec: ModelSpec) -> bytes:
    graph = onnx.load_from_string(content)
    onnx.helper.set_model_props(graph, {METADATA_KEY: spec.to_json()})
    return graph.SerializeToString()
