"""A second backbone, large and frozen, whose features join the neck's inputs.

It knows many objects, and costs no backward pass. The small backbone beside it learns what is new in the data.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from centernet.models.backbone import create_backbone
from centernet.models.layers import lateral
from centernet.models.lightening import fold_norms

_STRIDES = 32, 16, 8
_FIRST_GAIN = 0.5  # so that the new layers do not drown what the neck already knows
_HINT_GAIN = 4.0


class Guide(nn.Module):
    """`widths` are those of the neck's inputs, coarsest first."""

    def __init__(self, name: str, widths: list[int], pretrained: bool) -> None:
        super().__init__()
        self.body = create_backbone(name, pretrained)
        fold_norms(self.body)
        self.body.requires_grad_(False)
        reductions, channels = self.body.feature_info.reduction(), self.body.feature_info.channels()
        self.levels = [reductions.index(stride) for stride in _STRIDES]
        self.laterals = nn.ModuleList(map(lateral, [channels[level] for level in self.levels], widths))
        for module in self.laterals.modules():
            if isinstance(module, nn.BatchNorm2d):
                nn.init.constant_(module.weight, _FIRST_GAIN)

    def forward(self, images: Tensor, inputs: list[Tensor]) -> tuple[list[Tensor], Tensor]:
        """The neck's `inputs`, with what the guide sees in `images` added; and its own coarsest map."""
        pyramid, joined = self.body(images), list(inputs)
        for index, (level, narrow) in enumerate(zip(self.levels, self.laterals, strict=True)):
            joined[index] = joined[index] + narrow(pyramid[level])
        return joined, pyramid[-1]


class ClassHint(nn.Module):
    """Reads classes straight from the guide's coarsest map. Much of what tells them apart is lost in a narrow neck."""

    def __init__(self, guide: Guide, classes: int, stride: int) -> None:
        super().__init__()
        channels = guide.body.feature_info.channels()[-1]
        self.norm, self.read = nn.BatchNorm2d(channels, affine=False), nn.Conv2d(channels, classes, 1, bias=False)
        nn.init.zeros_(self.read.weight)
        self._gain, self._growth = _HINT_GAIN / channels**0.5, _STRIDES[0] / stride

    def forward(self, coarsest: Tensor, heat: Tensor) -> Tensor:
        logits = F.avg_pool2d(self.read(self.norm(coarsest)).float() * self._gain, 3, 1, 1)
        return heat + F.interpolate(logits, scale_factor=self._growth, mode="bilinear")
