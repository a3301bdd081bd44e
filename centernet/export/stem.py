"""A faster first convolution for int8 graphs.

ONNX Runtime's fast int8 kernels need input channels in fours, so on three-channel pixels the first convolution costs
a quarter of the whole network. Read as runs of four pixels, the same bytes have twelve channels, and a convolution
over those gives two output pixels at a time. It takes the uint8 image as it is, with the normalisation in its weights.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from centernet.boxes import Array
from centernet.export.conditioning import WEIGHT_LEVELS

_RUN = 4


def with_packed_stem(quantized: onnx.ModelProto, original: onnx.ModelProto) -> None:
    """Rewrite `quantized` in place, if its first convolution is the usual 3x3 of stride 2."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in original.graph.initializer}
    stem = next(node for node in original.graph.node if node.op_type == "Conv")
    settings = {attribute.name: helper.get_attribute_value(attribute) for attribute in stem.attribute}
    if [settings[name] for name in ("kernel_shape", "strides", "pads")] != [[3, 3], [2, 2], [1, 1, 1, 1]]:
        return
    graph = quantized.graph
    output = next(node.output[0] for node in graph.node if node.name == stem.name)
    quantize = next(node for node in graph.node if output in node.input)
    if quantize.op_type != "QuantizeLinear" or not {"gain", "offset", *stem.input[1:3]} <= values.keys():
        return
    gain, offset, kernel = values["gain"][:3], values["offset"][:3], values[stem.input[1]]
    grey = np.round(-offset / gain).mean().astype(np.uint8)  # what the padding now stands for
    bias = values[stem.input[2]] + np.einsum("ocyx,c->o", kernel, offset + grey * gain)
    weights = _packed(kernel * gain[:, None, None])
    scales = np.maximum(abs(weights).max((1, 2, 3)), abs(np.tile(bias, 2)) / 2**24).clip(1e-12) / WEIGHT_LEVELS
    constants = {
        "runs": np.array([0, 0, -1, 3 * _RUN]),
        "pixels": np.array([0, 0, -1, len(kernel)]),
        "one": np.float32(1),
        "grey": grey,
        "weights": np.round(weights / scales[:, None, None, None]).astype(np.int8),
        "scales": scales.astype(np.float32),
        "zeros": np.zeros(len(scales), np.int8),
        "bias": np.round(np.tile(bias, 2) / scales).astype(np.int32),
    }
    graph.initializer.extend(numpy_helper.from_array(np.asarray(v), f"stem/{name}") for name, v in constants.items())
    operands = [f"stem/{name}" for name in ("one", "grey", "weights", "scales", "zeros")]
    steps: list[tuple[str, list[str], dict[str, list[int]]]] = [
        ("Reshape", ["stem/runs"], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("QLinearConv", [*operands, *quantize.input[1:], "stem/bias"], {"strides": [2, 1], "pads": [1, 1, 1, 0]}),
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        ("Reshape", ["stem/pixels"], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
    ]
    pixels = next(node.input[0] for node in original.graph.node if node.op_type == "Reshape")  # before normalising
    tensors = [pixels, *(f"stem/{index}" for index in range(len(steps) - 1)), quantize.output[0]]
    nodes = [
        helper.make_node(kind, [tensors[i], *inputs], [tensors[i + 1]], f"stem/{kind}{i}", None, None, None, **options)
        for i, (kind, inputs, options) in enumerate(steps)
    ]
    _keep_needed(graph, [new for node in graph.node for new in (nodes if node == quantize else [node])])


def _packed(kernel: Array) -> Array:
    """(O, 3, 3, 3) to (2 * O, 12, 3, 2): two neighbouring outputs, over the run before theirs and their own."""
    wide = np.zeros((2, *kernel.shape[:3], 2 * _RUN), np.float32)
    for parity in (0, 1):
        start = _RUN - 1 + 2 * parity
        wide[parity, ..., start : start + 3] = kernel
    return wide.reshape(-1, 3, 3, 2, _RUN).transpose(0, 4, 1, 2, 3).reshape(-1, 3 * _RUN, 3, 2)


def _keep_needed(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    initializers = [tensor for tensor in graph.initializer if tensor.name in needed]
    for field, entries in (("node", kept[::-1]), ("initializer", initializers), ("value_info", [])):
        graph.ClearField(field)
        getattr(graph, field).extend(entries)
