"""Any timm backbone as a feature pyramid, also one that takes only one input size or has other strides."""

import math
from typing import Any

from timm.models import FeatureInfo
from torch import Tensor, nn
from torch.nn import functional as F

STRIDES = 4, 8, 16, 32


class Windowed(nn.Module):
    """`body` only ever sees squares of `side` pixels. A smaller image is padded to one, and a larger one cut up."""

    def __init__(self, body: Any, side: int) -> None:
        super().__init__()
        self.body, self.side, self.pretrained_cfg = body, side, body.pretrained_cfg
        reductions, channels = body.feature_info.reduction(), body.feature_info.channels()
        self.levels = [_nearest_level(reductions, stride) for stride in STRIDES]
        self.covered = side - side % reductions[0]  # what whole patches cover
        pairs = zip(self.levels, STRIDES, strict=True)
        rows = [{"num_chs": channels[level], "reduction": stride, "module": "window"} for level, stride in pairs]
        self.feature_info = FeatureInfo(rows, tuple(range(len(rows))))

    def forward(self, images: Tensor) -> list[Tensor]:
        side, (height, width) = self.side, images.shape[2:]
        rows, columns = (height + side - 1) // side, (width + side - 1) // side
        padded = F.pad(images, (0, columns * side - width, 0, rows * side - height))
        squares = padded.reshape(-1, 3, rows, side, columns, side).permute(0, 2, 4, 1, 3, 5).reshape(-1, 3, side, side)
        if spare := side - self.covered:
            squares = F.pad(F.interpolate(squares, self.covered, mode="bilinear"), (0, spare, 0, spare))
        found, pyramid = self.body(squares), []
        if getattr(self.body, "output_fmt", "NCHW") == "NHWC":
            found = [maps.permute(0, 3, 1, 2) for maps in found]
        for level, stride, channels in zip(self.levels, STRIDES, self.feature_info.channels(), strict=True):
            cells = side // stride
            maps = F.interpolate(found[level], cells, mode="bilinear")
            maps = maps.reshape(-1, rows, columns, channels, cells, cells).permute(0, 1, 4, 2, 5, 3)
            maps = maps.reshape(-1, rows * cells, columns * cells, channels)
            pyramid.append(maps[:, : height // stride, : width // stride].permute(0, 3, 1, 2))
        return pyramid


def _nearest_level(reductions: list[int], stride: int) -> int:
    """A plain transformer's levels all have one stride; its last then goes to our coarsest."""
    gaps = [abs(math.log2(reduction / stride)) for reduction in reductions]
    nearest = [level for level, gap in enumerate(gaps) if gap == min(gaps)]
    return nearest[max(len(nearest) - len(STRIDES) + STRIDES.index(stride), 0)]
