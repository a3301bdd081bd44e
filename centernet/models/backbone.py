"""timm backbones, arranged for quick fine-tuning."""

import logging
import warnings
from typing import Any

import timm
import torch
from huggingface_hub import try_to_load_from_cache
from torch import Tensor, nn

from centernet.errors import UserError


def create_backbone(name: str, pretrained: bool) -> Any:
    """A timm feature extractor. Only timm's own names are taken, so a model file cannot name a hub or a path."""
    if ":" in name or not timm.is_model(name):
        raise UserError(f"timm has no backbone called {name!r}; try one such as resnet18.a1_in1k")
    # timm warns of the classifier weights that a feature extractor has no use for.
    for logger in ("timm", "huggingface_hub"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            overlay = _downloaded(name) if pretrained else None
            return timm.create_model(name, pretrained, pretrained_cfg_overlay=overlay, features_only=True)
    except Exception as error:  # the hub client's failures have no common class
        cause = str(error).partition("\n")[0]
        raise UserError(f"cannot load the backbone {name} from huggingface.co ({cause})") from error


def _downloaded(name: str) -> dict[str, str] | None:
    """Points timm at the copy from an earlier run, which it would otherwise check online."""
    repository = getattr(timm.models.get_pretrained_cfg(name), "hf_hub_id", None)
    file = repository and try_to_load_from_cache(repository, "model.safetensors")
    return {"file": file} if isinstance(file, str) else None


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


def _conv_norm_pairs(backbone: nn.Module) -> list[tuple[str, str]]:
    """Found by watching a forward pass, because the order of attributes says nothing certain."""
    names = {module: name for name, module in backbone.named_modules()}
    made_by: dict[Tensor, nn.Module] = {}
    pairs = []

    def after_conv(conv: nn.Module, _: Any, output: Tensor) -> None:
        made_by[output] = conv

    def before_norm(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        if conv := made_by.pop(inputs[0], None):
            pairs.append((names[conv], names[norm]))

    hooks = [m.register_forward_hook(after_conv) for m in names if type(m) is nn.Conv2d]
    hooks += [m.register_forward_pre_hook(before_norm) for m in names if isinstance(m, nn.BatchNorm2d)]
    with torch.no_grad():
        backbone.eval()(torch.zeros(1, 3, 64, 64))
    for hook in hooks:
        hook.remove()
    return pairs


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
