"""AdamW for biases and output layers, and orthogonalised momentum (Muon) for the convolutions between."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from centernet.models.base import Detector
from centernet.training.config import Recipe

_WEIGHT_DECAY = 0.05
_MOMENTUM = 0.9
_MAX_GRADIENT_NORM = 10.0
# The quintic Newton-Schulz coefficients published with Muon; each round pushes all singular values towards 1.
_COEFFICIENTS = 3.4445, -4.775, 2.0315
_ROUNDS = 4
_MOST_ORTHOGONAL_RANK = 200  # larger matrices would cost a CPU more to orthogonalise than to train
_ADAM_UPDATE_RMS = 0.2  # so that both halves can share one learning rate


class Optimizer:
    def __init__(self, model: Detector, recipe: Recipe, bfloat16: bool) -> None:
        backbone = set(model.pretrained_part().parameters())
        outputs = {parameter for layer in model.output_layers() for parameter in layer.parameters()}
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        groups, stacks = defaultdict(list), defaultdict(list)
        for parameter in self.parameters:
            is_matrix = parameter.ndim > 1 and parameter not in outputs
            share = recipe.backbone_rate if parameter in backbone else 1 if is_matrix else recipe.head_rate
            own_rate, orthogonal = recipe.learning_rate * share, recipe.orthogonal_updates and is_matrix
            if orthogonal and min(len(parameter), parameter[0].numel()) <= _MOST_ORTHOGONAL_RANK:
                stacks[own_rate, parameter.shape].append(parameter)
            else:
                groups[own_rate, is_matrix].append(parameter)
        self._adam = torch.optim.AdamW(
            [
                {"params": members, "peak_rate": own_rate, "weight_decay": _WEIGHT_DECAY * is_matrix}
                for (own_rate, is_matrix), members in groups.items()
            ],
            betas=(0.9, 0.99),
            fused=True,
        )
        # Matrices of one shape are orthogonalised together.
        self._stacks = [(own_rate, members) for (own_rate, _), members in stacks.items()]
        self._momenta = [torch.zeros_like(_stacked(members)) for _, members in self._stacks]

    @torch.no_grad()
    def step(self, rate_share: float) -> None:
        """Update from the gradients at `rate_share` of the peak rates, and clear them."""
        torch.nn.utils.clip_grad_norm_(self.parameters, _MAX_GRADIENT_NORM, foreach=True)
        for group in self._adam.param_groups:
            group["lr"] = group["peak_rate"] * rate_share
        self._adam.step()
        for (peak_rate, members), momentum in zip(self._stacks, self._momenta, strict=True):
            if all(member.grad is None for member in members):  # a frozen backbone
                continue
            # Some backbones have layers that no map of ours depends on.
            gradients = [torch.zeros_like(member) if member.grad is None else member.grad for member in members]
            gradient, rate = _stacked(gradients), peak_rate * rate_share
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            updates = _orthogonalised(gradient.lerp_(momentum, _MOMENTUM).to(self._dtype))
            for member, update in zip(members, updates, strict=True):
                rows = member.movedim(1, -1)
                rows.mul_(1 - rate * _WEIGHT_DECAY)
                rows.add_(update.reshape(rows.shape), alpha=-rate * _ADAM_UPDATE_RMS * max(update.shape) ** 0.5)
        for parameter in self.parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for ours, theirs in zip(self._momenta, state["momenta"], strict=True):
            ours.copy_(theirs)


def _stacked(tensors: list[Any]) -> Tensor:
    """(N, outputs, inputs); channels go last, which is how the weights lie in memory."""
    return torch.stack([tensor.detach().movedim(1, -1).flatten(1) for tensor in tensors])


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _COEFFICIENTS
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
