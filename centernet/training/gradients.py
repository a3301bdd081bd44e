"""Convolutions whose weight gradients are matrix products. On AVX2, torch's own take up to twice as long."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

Pair = tuple[int, int]
_WIDEST_KERNEL = 3  # each pixel is copied once for each of the kernel's columns
_FEWEST_CELLS = 1000  # with fewer, the extra calls cost more than they save


def quick_gradients(device: torch.device) -> AbstractContextManager[object]:
    """Surrounds a forward pass, and changes how its backward pass is computed where that pays."""
    pays = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX2"
    return MatrixGradients() if pays else nullcontext()


class MatrixGradients(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        match args if func is torch.conv2d else None:
            case features, weight, bias, (_, _) as stride, (_, _) as padding, (1, 1), 1:
                cells = features.numel() // weight.shape[1]
                if weight.requires_grad and weight.shape[3] <= _WIDEST_KERNEL and cells >= _FEWEST_CELLS:
                    return _Convolution.apply(features, weight, bias, stride, padding)
        return func(*args, **kwargs or {})


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.geometry = stride, padding
        return F.conv2d(features, weight, bias, stride, padding)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (features, weight), (stride, padding) = ctx.saved_tensors, ctx.geometry
        wanted = ctx.needs_input_grad[0], False, False
        of_features, *_ = torch.ops.aten.convolution_backward(
            gradient, features, weight, None, stride, padding, (1, 1), False, (0, 0), 1, wanted
        )
        rows = gradient.movedim(1, -1).flatten(0, 2)
        of_weight = _weight_gradient(rows, features.movedim(1, -1), weight.shape[2:], stride, padding)
        return of_features, of_weight, rows.sum(0) if ctx.needs_input_grad[2] else None, None, None


def _weight_gradient(rows: Tensor, pixels: Tensor, kernel: Pair, stride: Pair, padding: Pair) -> Tensor:
    """From a row of gradients for each output cell, and the (B, H, W, C) input."""
    if any(padding):
        pixels = F.pad(pixels, (0, 0, padding[1], padding[1], padding[0], padding[0]))
    windows = pixels.unfold(1, kernel[0], stride[0]).unfold(2, kernel[1], stride[1]).permute(4, 0, 1, 2, 5, 3)
    # The product is small and its sum is long, so each thread takes a part of the sum.
    parts = rows.unflatten(0, (math.gcd(len(rows), torch.get_num_threads()), -1))
    lines = [(parts.mT @ line.reshape(*parts.shape[:2], -1)).sum(0) for line in windows]
    return torch.stack(lines, 1).unflatten(2, (kernel[1], -1)).movedim(-1, 1)
