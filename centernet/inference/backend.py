"""What a predictor needs of whatever runs the graph."""

from typing import Protocol

from centernet.boxes import Array
from centernet.model_files import ModelFile
from centernet.spec import ModelSpec


class Backend(Protocol):
    """`batch_size` images at once, from `workers` threads at once, keep the hardware busy."""

    spec: ModelSpec
    runtime: str
    file: ModelFile | None
    batch_size: int
    workers: int

    def run(self, images: Array, outputs: tuple[str, ...]) -> list[Array]:
        """The named outputs for (B, H, W, 3) uint8 images."""
        ...
