"""Running a torch model."""

import threading

import torch

from centernet.boxes import Array
from centernet.model_files import ModelFile
from centernet.models.base import Detector

_BATCH = 8


class TorchBackend:
    workers = 2  # one reads images while the other runs the model

    def __init__(self, model: Detector, file: ModelFile | None = None, bfloat16: bool = False) -> None:
        self.model, self.spec, self._bfloat16 = model.eval(), model.spec, bfloat16
        self.file, self.runtime = file, f"torch, {model.device.type.upper()}"
        self.batch_size = _BATCH if model.takes_batches else 1
        self._lock = threading.Lock()

    def run(self, images: Array, outputs: tuple[str, ...]) -> list[Array]:
        device = self.model.device
        with self._lock, torch.no_grad(), torch.autocast(device.type, torch.bfloat16, self._bfloat16):
            results = dict(zip(self.model.output_names, self.model(torch.from_numpy(images).to(device)), strict=True))
            chosen = (results[name] for name in outputs)
            return [(result.float() if result.is_floating_point() else result).cpu().numpy() for result in chosen]
