"""Making a backbone cheap to fine-tune and to run."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from timm.models.mobilenetv3 import MobileNetV3Features
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


def drop_last_widening(backbone: Any) -> None:
    """MobileNets end by widening their features for the classifier. The neck would only narrow them again."""
    if isinstance(backbone, MobileNetV3Features):
        convs = [module for module in backbone.blocks[-1].modules() if isinstance(module, nn.Conv2d)]
        if len(convs) == 1:
            backbone.feature_info.info[-1]["num_chs"] = convs[0].in_channels
            backbone.blocks[-1] = nn.Identity()


class FoldedConv(nn.Module):
    """A convolution and the batch norm after it as one layer, with the norm's statistics fixed.

    That spares two passes over every activation, forward and backward. The scale stays apart from the weight so that
    one learning rate suits all channels.
    """

    scale: Tensor

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        assert norm.running_var is not None and norm.running_mean is not None
        scale = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach()
        shift = norm.running_mean if conv.bias is None else norm.running_mean - conv.bias
        conv.bias = nn.Parameter((norm.bias - shift * scale).detach())
        self.conv = conv
        self.register_buffer("scale", scale.view(-1, 1, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        conv = self.conv
        weight = conv.weight * self.scale
        # On CPUs the bfloat16 backward pass of a strided depthwise convolution is ten times slower than float32's.
        if conv.groups > 1 and conv.stride[0] > 1 and features.requires_grad and features.device.type == "cpu":
            with torch.autocast("cpu", enabled=False):
                return conv._conv_forward(features.float(), weight, conv.bias).to(features.dtype)
        return conv._conv_forward(features, weight, conv.bias)


def fold_norms(backbone: nn.Module) -> None:
    """Replace each convolution that feeds only a batch norm, and that norm, by a `FoldedConv`."""
    for conv_name, norm_name in _conv_norm_pairs(backbone):
        conv, norm = backbone.get_submodule(conv_name), backbone.get_submodule(norm_name)
        assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        backbone.set_submodule(conv_name, FoldedConv(conv, norm))
        backbone.set_submodule(norm_name, getattr(norm, "act", nn.Identity()))


class _Uses(TorchFunctionMode):
    """Counts how often each tensor goes into another."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[Tensor] = Counter()

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if _tensors_in([result]):
            self.counts.update(_tensors_in(args))
        return result


def _tensors_in(values: Any) -> list[Tensor]:
    flat = (each for value in values for each in (value if isinstance(value, list | tuple) else [value]))
    return [each for each in flat if isinstance(each, Tensor)]


def _conv_norm_pairs(backbone: nn.Module) -> list[tuple[str, str]]:
    """Found by watching a forward pass, because the order of attributes says nothing certain."""
    names = {module: name for name, module in backbone.named_modules()}
    made_by: dict[Tensor, nn.Module] = {}
    pairs = []

    def after_conv(conv: nn.Module, _: Any, output: Tensor) -> None:
        made_by[output] = conv

    def before_norm(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        if conv := made_by.pop(inputs[0], None):
            pairs.append((inputs[0], names[conv], names[norm]))

    hooks = [m.register_forward_hook(after_conv) for m in names if type(m) is nn.Conv2d]
    hooks += [m.register_forward_pre_hook(before_norm) for m in names if isinstance(m, nn.BatchNorm2d)]
    with torch.no_grad(), _Uses() as uses:
        backbone.eval()(torch.zeros(1, 3, 64, 64))
    for hook in hooks:
        hook.remove()
    return [(conv, norm) for between, conv, norm in pairs if uses.counts[between] == 1]


def freeze_costly_layers(backbone: Any) -> None:
    """Freeze what costs most to train and changes least: the layers down to stride 4, and the depthwise filters."""
    early = [info["module"] for info in backbone.feature_info.info if info["reduction"] <= 4]
    last_early = early[-1].replace(".", "_") + "_" if early else None
    named = [(name.replace(".", "_"), parameter) for name, parameter in backbone.named_parameters()]
    end = max((i for i, (name, _) in enumerate(named) if last_early and name.startswith(last_early)), default=-1)
    for _, parameter in named[: end + 1]:
        parameter.requires_grad_(False)
    for module in backbone.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.requires_grad_(False)
