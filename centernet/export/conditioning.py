"""Preparing a float graph to lose little in int8, by changes that leave its own outputs nearly as they were."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from centernet.boxes import Array

WEIGHT_LEVELS = 64  # seven bits: full 8-bit weights can saturate on x86 without VNNI
_FAINTEST_CHANNEL = 1 / 30  # of the strongest; a channel that seemed dead must not be blown up
# The operators that a channel's scale passes through unchanged, and how many of their inputs it enters by.
_CARRIERS = {"Relu": 1, "Resize": 1, "MaxPool": 1, "Add": 2}

type Node = onnx.NodeProto


def condition(model: onnx.ModelProto, convs: Sequence[Node], images: Sequence[Array]) -> None:
    """Even out the channels between `convs`, then round their weights and take the mean error out of the biases."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    readers = Counter(name for node in model.graph.node for name in node.input)
    convs = [c for c in convs if len(c.input) == 3 and all(n in tensors and readers[n] == 1 for n in c.input[1:])]
    values = {name: numpy_helper.to_array(tensors[name]).copy() for conv in convs for name in conv.input[1:]}
    peaks, means = _channel_statistics(model, sorted({conv.input[0] for conv in convs}), images)
    for makers, users in _streams(model.graph, convs):
        # A tensor has one scale, so its weak channels get few levels.
        if (peak := np.max([peaks[user.input[0]] for user in users], 0)).any():
            gain = 1 / (peak / peak.max()).clip(_FAINTEST_CHANNEL)
            # A depthwise filter has a scale for each channel; any other must share the burden with its input.
            gain = gain if all(values[user.input[1]].shape[1] == 1 for user in users) else np.sqrt(gain)
            for maker in makers:
                values[maker.input[1]] *= gain[:, None, None, None]
                values[maker.input[2]] *= gain
            for user in users:
                values[user.input[1]] /= _for_each_weight(gain, values[user.input[1]])
            means |= {user.input[0]: means[user.input[0]] * gain for user in users}
    for conv in convs[1:]:  # the first is rounded after the normalisation has joined it
        weight = values[conv.input[1]]
        step = abs(weight).max((1, 2, 3), keepdims=True).clip(1e-12) / WEIGHT_LEVELS
        error = np.round(weight / step) * step - weight
        weight += error
        values[conv.input[2]] -= (error * _for_each_weight(means[conv.input[0]], weight)).sum((1, 2, 3))
    for name, value in values.items():
        tensors[name].CopyFrom(numpy_helper.from_array(value, name))


def _streams(graph: onnx.GraphProto, convs: Sequence[Node]) -> Iterator[tuple[list[Node], list[Node]]]:
    """The convolutions that write and that read each group of tensors whose channels can be scaled only together."""
    streams: defaultdict[str, set[str]] = defaultdict(set)
    carriers = [node for node in graph.node if node.op_type in _CARRIERS]
    for node in carriers:
        linked = [*node.input[: _CARRIERS[node.op_type]], node.output[0]]
        joined = set(linked).union(*(streams[name] for name in linked))
        streams.update(dict.fromkeys(joined, joined))
    known = {node.output[0] for node in (*convs, *carriers)}
    needed = {name for node in graph.node if node.output[0] not in known for name in node.input}
    needed |= {output.name for output in graph.output}
    for stream in dict.fromkeys(frozenset(streams[conv.input[0]] or conv.input[:1]) for conv in convs):
        if stream <= known and not stream & needed:
            yield [c for c in convs if c.output[0] in stream], [c for c in convs if c.input[0] in stream]


def _for_each_weight(by_input_channel: Array, weight: Array) -> Array:
    groups = by_input_channel.reshape(-1, weight.shape[1], 1, 1)
    return groups.repeat(len(weight) // len(groups), 0)


def _channel_statistics(
    model: onnx.ModelProto, names: list[str], images: Sequence[Array]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """For each named tensor, its channels' usual peaks and their means."""
    probe = onnx.load_from_string(model.SerializeToString())
    probe.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    totals: list[Array] = [np.zeros((), np.float32)] * len(names)
    for image in images:
        for index, output in enumerate(session.run(names, {"images": image[None]})):
            totals[index] = totals[index] + np.stack([abs(output).max((0, 2, 3)), output.mean((0, 2, 3))])
    peaks, means = ({n: t[row] / len(images) for n, t in zip(names, totals, strict=True)} for row in (0, 1))
    return peaks, means
