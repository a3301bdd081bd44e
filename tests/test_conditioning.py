import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from centernet.export.conditioning import condition

LOUDNESS = np.float32([100, 1, 1, 1])


def residual_graph(extra_nodes, outputs):
    """Two convolutions write into one sum, whose first channel is far louder than the rest."""
    rng, nodes, weights = np.random.default_rng(0), [], []

    def conv(source, name, out_gain, in_gain):
        kernel = rng.normal(size=(4, 4, 1, 1)) * np.reshape(out_gain, (-1, 1, 1, 1)) / np.reshape(in_gain, (-1, 1, 1))
        for suffix, value in (("w", kernel), ("b", rng.normal(size=4) * out_gain)):
            weights.append(numpy_helper.from_array(value.astype(np.float32), name + suffix))
        nodes.append(helper.make_node("Conv", [source, name + "w", name + "b"], [name]))

    conv("images", "skip", LOUDNESS, 1)
    conv("skip", "branch", LOUDNESS, LOUDNESS)
    nodes.append(helper.make_node("Add", ["skip", "branch"], ["sum"]))
    conv("sum", "out", 1, LOUDNESS)
    inputs, outputs = (
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in names] for names in (["images"], outputs)
    )
    graph = helper.make_graph([*nodes, *extra_nodes], "residual", inputs, outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def outputs_of(model, image, name):
    probe = type(model).FromString(model.SerializeToString())
    probe.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    return onnxruntime.InferenceSession(probe.SerializeToString()).run([name], {"images": image[None]})[0]


def before_and_after(model, names):
    images = list(np.random.default_rng(1).normal(size=(4, 4, 8, 8)).astype(np.float32))
    before = [outputs_of(model, images[0], name) for name in names]
    condition(model, [node for node in model.graph.node if node.op_type == "Conv"], images)
    return zip(before, [outputs_of(model, images[0], name) for name in names], strict=True)


def error(before, after):
    return np.linalg.norm(after - before) / np.linalg.norm(before)


def test_a_loud_channel_of_a_residual_sum_is_evened_out_and_the_output_stays():
    sums, outputs = before_and_after(residual_graph([], ["out"]), ["sum", "out"])
    before, after = (abs(each).max((0, 2, 3)) for each in sums)
    assert after.max() / after.min() < 0.25 * before.max() / before.min()
    assert error(*outputs) < 0.1


@pytest.mark.parametrize("reader", [None, "Neg"])
def test_a_sum_that_anything_else_reads_keeps_its_scale(reader):
    nodes = [helper.make_node(reader, ["sum"], ["other"])] if reader else []
    ((before, after),) = before_and_after(residual_graph(nodes, ["out", "other" if reader else "sum"]), ["sum"])
    assert np.allclose(abs(after).mean((0, 2, 3)), abs(before).mean((0, 2, 3)), rtol=0.5)
