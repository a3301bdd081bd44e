"""What every trainable model offers, so that the loop, the predictor and the exporter never ask which one they hold."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from centernet.letterbox import CUBIC_FROM, PAD_GREY, Letterbox
from centernet.models.targets import Objects
from centernet.spec import ModelSpec

_DETECTIONS_PER_CLASS = 30


class Detector(nn.Module):
    """Images go in as (B, H, W, 3) uint8 RGB, with sides that are multiples of 32."""

    output_names: tuple[str, ...] = ("boxes", "scores", "labels")
    takes_batches = True

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """The `output_names`: boxes (B, K, 4) in input pixels, scores (B, K), labels (B, K), and any more."""
        raise NotImplementedError

    def targets(self, images: Tensor, objects: Objects) -> tuple[Tensor, ...]:
        """What `losses` needs to know of a batch's objects."""
        return objects

    def losses(self, images: Tensor, *targets: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def pretrained_part(self) -> nn.Module:
        """The backbone, which learns more slowly than the rest and can be held still."""
        raise NotImplementedError

    def output_layers(self) -> list[nn.Module]:
        """Layers whose rows are unrelated predictions, which the optimiser must not treat as one matrix."""
        return []

    def class_rows(self) -> dict[str, dict[str, Tensor]]:
        """For each state entry whose first axis depends on the classes, the rows of each class ("" for background)."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def detect(self, image: Tensor) -> list[list[tuple[float, int, int, float, float]]]:
        """For a (3, H, W) image in 0..1, a list for each class of at most 30 `(score, cx, cy, w/2, h/2)`."""
        inputs, letterbox = self._letterboxed(image[None])
        boxes, scores, labels = (output[0].cpu().numpy() for output in self(inputs)[:3])
        found: list[list[tuple[float, int, int, float, float]]] = [[] for _ in self.spec.classes]
        width, height = letterbox.image_wh
        rows = zip(scores.tolist(), letterbox.undo(boxes).tolist(), labels, strict=True)
        for score, (x0, y0, x1, y1), label in sorted(rows, reverse=True):
            if score > 0 and len(found[label]) < _DETECTIONS_PER_CLASS:
                x, y = min(round((x0 + x1) / 2), width - 1), min(round((y0 + y1) / 2), height - 1)
                found[label].append((score, x, y, (x1 - x0) / 2, (y1 - y0) / 2))
        return found

    def _letterboxed(self, images: Tensor) -> tuple[Tensor, Letterbox]:
        """Float (B, 3, H, W) images to inputs in 0..255, without leaving the device."""
        height, width = images.shape[2:]
        scale = self.spec.scale
        limit = (round(width * scale), round(height * scale)) if self.spec.tiled else self.spec.size_wh
        letterbox = Letterbox.fit((width, height), limit)
        (scaled_w, scaled_h), (padded_w, padded_h) = letterbox.scaled_wh, letterbox.padded_wh
        pixels = images.to(self.device, torch.float32) * 255
        mode = "bicubic" if scaled_w >= CUBIC_FROM * width else "bilinear"
        scaled = F.interpolate(pixels, (scaled_h, scaled_w), mode=mode, antialias=scaled_w * 2 <= width).clamp(0, 255)
        padded = F.pad(scaled, (0, padded_w - scaled_w, 0, padded_h - scaled_h), value=PAD_GREY)
        return padded.permute(0, 2, 3, 1), letterbox
