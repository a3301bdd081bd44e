import pytest
import torch
from torch import nn

from centernet.training.gradients import MatrixGradients


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize(
    ("options", "replaced"),
    [
        ({"kernel_size": 1}, True),
        ({"kernel_size": 1, "stride": 2, "bias": False}, True),
        ({"kernel_size": 3, "padding": 1}, True),
        ({"kernel_size": 3, "padding": (0, 1), "stride": (2, 1)}, True),
        ({"kernel_size": (13, 1), "padding": (6, 0)}, True),
        ({"kernel_size": 3, "padding": 1, "padding_mode": "reflect"}, True),
        ({"kernel_size": 3, "padding": "same"}, False),
        ({"kernel_size": 3, "dilation": 2}, False),
        ({"kernel_size": 3, "groups": 2}, False),
        ({"kernel_size": 7}, False),
    ],
)
def test_matrix_gradients_equal_those_of_torch(options, replaced, layout):
    torch.manual_seed(0)
    conv = nn.Conv2d(4, 6, **options).to(torch.float64, memory_format=layout)
    images = torch.randn(3, 4, 21, 26, dtype=torch.float64).contiguous(memory_format=layout).requires_grad_()
    with MatrixGradients():
        ours = conv(images)
    theirs = conv(images)
    assert (ours.grad_fn.name() != theirs.grad_fn.name()) == replaced
    gradients = (torch.autograd.grad(each.sin().sum(), [images, *conv.parameters()]) for each in (ours, theirs))
    torch.testing.assert_close(*gradients)
