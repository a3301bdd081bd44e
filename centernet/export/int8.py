"""Quantising the backbone and neck to 8 bits. The last convolutions and the decoder stay in float, because a
quantised heatmap has plateaus and quantised edges are coarse."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import onnx
from onnxruntime import quantization

from centernet.boxes import Array
from centernet.export.conditioning import condition
from centernet.export.stem import with_packed_stem

_FLOAT_LAYERS = ("/network/heat/", "/network/box/", "/network/hint/")


class _Inputs(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[Array]) -> None:
        self._feeds = ({"images": image[None]} for image in images)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantized(content: bytes, images: Sequence[Array]) -> bytes:
    """`images` are letterboxed training images, from which the activations' ranges are taken."""
    graph = onnx.load_from_string(content)
    body = [n for n in graph.graph.node if n.name.startswith("/network/") and not n.name.startswith(_FLOAT_LAYERS)]
    condition(graph, [node for node in body if node.op_type == "Conv"], images)
    conditioned = graph.SerializeToString()
    logging.disable(logging.WARNING)  # the quantiser gives advice through the root logger
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "int8.onnx")
            quantization.quantize_static(
                graph,
                path,
                _Inputs(images),
                op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
                nodes_to_quantize=[node.name for node in body],
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05},
            )
            result = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    with_packed_stem(result, onnx.load_from_string(conditioned))
    return result.SerializeToString()
