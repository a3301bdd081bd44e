"""The centre-point detector: network, loss and decoder behind the `Detector` interface."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from centernet.letterbox import ALIGNMENT
from centernet.models.base import Detector
from centernet.models.decode import decode, score_map
from centernet.models.losses import detection_losses
from centernet.models.network import Maps, Network
from centernet.models.targets import Objects, Targets, make_targets
from centernet.spec import ModelSpec


class CenterDetector(Detector):
    output_names = ("boxes", "scores", "labels", "heatmap")
    gain: Tensor
    offset: Tensor

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        self.network = Network(spec, pretrained)
        mean, std = (torch.tensor(self.network.backbone.pretrained_cfg[name]) for name in ("mean", "std"))
        # Repeated along a run of pixels, because arithmetic on three channels at a time does not vectorise.
        self.register_buffer("gain", (1 / (255 * std)).repeat(ALIGNMENT))
        self.register_buffer("offset", (-mean / std).repeat(ALIGNMENT))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = self._two_way_maps(images) if self.spec.flip else self._maps(images)
        scores = score_map(maps, self.spec)
        return *decode(scores, maps.edges, maps.votes, self.spec), scores

    def targets(self, images: Tensor, objects: Objects) -> tuple[Tensor, ...]:
        count, height, width, _ = images.shape
        return make_targets(objects, count, (height // self.spec.stride, width // self.spec.stride), self.spec)

    def losses(self, images: Tensor, *targets: Tensor) -> dict[str, Tensor]:
        return detection_losses(self._maps(images), Targets(*targets), self.spec)

    def pretrained_part(self) -> nn.Module:
        return self.network.backbone

    def output_layers(self) -> list[nn.Module]:
        return [layer for layer in (self.network.heat, self.network.box, self.network.hint) if layer]

    def class_rows(self) -> dict[str, dict[str, Tensor]]:
        rows = {name: torch.tensor([index]) for index, name in enumerate(self.spec.classes)}
        return dict.fromkeys(("network.heat.weight", "network.heat.bias", "network.hint.read.weight"), rows)

    def heatmap(self, images: Tensor) -> Tensor:
        """(B, C, H, W) in 0..1 for (B, 3, H, W) images in 0..1."""
        inputs, letterbox = self._letterboxed(images)
        scores = score_map(self._maps(inputs), self.spec)
        scores = F.interpolate(scores, scale_factor=self.spec.stride, mode="bilinear")
        width, height = letterbox.scaled_wh
        return F.interpolate(scores[..., :height, :width], images.shape[2:], mode="bilinear").to(images.device)

    def normalised(self, images: Tensor) -> Tensor:
        """The network's (B, 3, H, W) input, from (B, H, W, 3) pixels."""
        runs = torch.addcmul(self.offset, images.reshape(-1, 3 * ALIGNMENT).float(), self.gain)
        return runs.view_as(images).permute(0, 3, 1, 2)

    def _maps(self, images: Tensor) -> Maps:
        return self.network(self.normalised(images))

    def _two_way_maps(self, images: Tensor) -> Maps:
        """The mean over each image and its mirror image. One batch holds both, so a graph has the network once."""
        both, count = self._maps(torch.cat([images, images.flip(2)])), images.shape[0]
        mirrored = Maps(*(each[count:] for each in both)).mirrored()
        return Maps(*((ours[:count] + theirs) / 2 for ours, theirs in zip(both, mirrored, strict=True)))
