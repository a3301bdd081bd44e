"""One training step: forward, backward, update, and the running average of the weights."""

import copy
import math

import torch
from torch import Tensor, nn

from centernet.errors import UserError
from centernet.models.base import Detector
from centernet.models.devices import gains_from_bfloat16, keep_freed_memory
from centernet.training.config import TrainConfig
from centernet.training.gradients import quick_gradients
from centernet.training.loader import Batch
from centernet.training.optimizer import Optimizer

_AVERAGE_EVERY = 4
_AVERAGED_SHARE = 0.1  # the average looks back over about this share of the steps so far


class _Losses(nn.Module):
    """DistributedDataParallel watches only `forward`."""

    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor, *targets: Tensor) -> dict[str, Tensor]:
        return self.model.losses(images, *targets)


class Stepper:
    """`average` is the model that is validated and kept. If `shared`, gradients are averaged over all processes."""

    def __init__(self, model: Detector, config: TrainConfig, device: torch.device, shared: bool = False) -> None:
        keep_freed_memory()
        self.model = model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average: Detector = copy.deepcopy(self.model).eval()
        self.device, self.bfloat16, recipe = device, gains_from_bfloat16(device), config.recipe
        if not recipe.backbone_rate:
            model.pretrained_part().requires_grad_(False)
        self.optimizer = Optimizer(model, recipe, self.bfloat16)
        self._losses: nn.Module = _Losses(self.model)
        if shared:
            unused = model.spec.points or config.freeze_epochs > 0 or bool(config.backbone)
            self._losses = nn.parallel.DistributedDataParallel(self._losses, find_unused_parameters=unused)
        self._freezable = [parameter for parameter in model.pretrained_part().parameters() if parameter.requires_grad]
        self._averaged, self._trained = (
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point()]
            for each in (self.average, self.model)
        )

    def freeze_backbone(self, frozen: bool) -> None:
        for parameter in self._freezable:
            parameter.requires_grad_(not frozen)
        self.model.pretrained_part().train(bool(self._freezable) and not frozen)

    def step(self, batch: Batch, number: int, rate_share: float) -> dict[str, float]:
        """Learn from one batch, and return its named losses."""
        targets = self.model.targets(batch.images, batch.objects)
        inputs = [tensor.to(self.device, non_blocking=True) for tensor in (batch.images, *targets)]
        with torch.autocast(self.device.type, torch.bfloat16) if self.bfloat16 else quick_gradients(self.device):
            losses = self._losses(*inputs)
        stacked = torch.stack([loss.float() for loss in losses.values()])
        stacked.sum().backward()
        values = dict(zip(losses, stacked.tolist(), strict=True))
        if broken := [f"the {name} loss is {value}" for name, value in values.items() if not math.isfinite(value)]:
            raise UserError(f"training diverged at step {number + 1}: {', '.join(broken)}; lower --learning-rate")
        self.optimizer.step(rate_share)
        if number % _AVERAGE_EVERY == 0 or number * _AVERAGED_SHARE < _AVERAGE_EVERY:
            torch._foreach_lerp_(self._averaged, self._trained, min(1, _AVERAGE_EVERY / (1 + number * _AVERAGED_SHARE)))
        return values
