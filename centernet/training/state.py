"""What a run must remember to carry on after being stopped."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from centernet.atomic import write_atomically
from centernet.errors import UserError
from centernet.models.checkpoint import load_tensors, save_tensors
from centernet.runs import METRICS, STATE
from centernet.spec import ModelSpec
from centernet.training.config import TrainConfig, flag
from centernet.training.stepper import Stepper

_FREE_ON_RESUME = ("epochs", "minutes", "device", "workers", "data", "images")


@dataclass
class Progress:
    """`history` has a row for each finished epoch; `loss_sums` gathers the current one."""

    step: int = 0
    seconds: float = 0.0
    validations: int = 0
    validation_seconds: float = 0.0
    last_validated: float = 0.0
    best_score: float = -1.0
    best_epoch: int = 0
    finished: bool = False
    loss_steps: int = 0
    loss_sums: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def spent(self) -> float:
        """Seconds, counting the closing validation as spent already."""
        return self.seconds + self.validation_seconds / max(self.validations, 1)


@dataclass
class RunState:
    """Random state is absent because every step seeds itself from the seed and its number."""

    config: TrainConfig
    spec: ModelSpec
    data_digest: str
    data_format: str
    progress: Progress = field(default_factory=Progress)
    best: dict[str, Tensor] = field(default_factory=dict)
    tensors: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path, stepper: Stepper) -> None:
        average = stepper.average.state_dict()
        tensors: dict[str, Any] = {"model": average, "average": average}
        if not self.progress.finished:
            tensors |= {"model": stepper.model.state_dict(), "optimizer": stepper.optimizer.state_dict()}
        facts = {
            "config": asdict(self.config),
            "progress": asdict(self.progress),
            "data": [self.data_digest, self.data_format],
        }
        save_tensors({**facts, "spec": self.spec.to_json(), "best": self.best, "tensors": tensors}, folder / STATE)
        self.write_metrics(folder)

    def write_metrics(self, folder: Path, final: dict[str, Any] | None = None) -> None:
        progress = self.progress
        kept = next((row for row in progress.history if row["epoch"] == progress.best_epoch), {})
        metrics = {
            "model": self.config.model,
            "started_from": self.spec.provenance.started_from,
            "options": asdict(self.config),
            "data_format": self.data_format,
            "best_epoch": progress.best_epoch,
            "best_map": (final or kept).get("map"),
            "best_map_50": (final or kept).get("map_50"),
            "training_seconds": progress.seconds,
            "validation_seconds": progress.validation_seconds,
            "validation": final,
            "history": progress.history,
        }
        write_atomically(folder / METRICS, json.dumps(metrics, indent=1))

    @classmethod
    def load(cls, folder: Path, options: dict[str, Any]) -> "RunState":
        path = folder / STATE
        if not path.is_file():
            raise UserError(f"there is nothing to resume in {folder}: it has no {STATE}")
        content = load_tensors(path, path)
        spec = ModelSpec.from_json(content.get("spec"), path)
        config, progress = TrainConfig(**content["config"]), Progress(**content["progress"])
        digest, data_format = content["data"]
        return cls(
            _continued(config, options), spec, digest, data_format, progress, content["best"], content["tensors"]
        )

    def restore(self, stepper: Stepper) -> None:
        while self.tensors:
            part, saved = self.tensors.popitem()
            getattr(stepper, part).load_state_dict(saved)


def _continued(config: TrainConfig, options: dict[str, Any]) -> TrainConfig:
    """Take the options given with `--resume`. Only the budget, the hardware and the data's place may change."""
    for name, value in options.items():
        if name not in _FREE_ON_RESUME and value != (was := getattr(config, name)):
            earlier = f"with {flag(name)} {was}" if was is not None else f"without {flag(name)}"
            raise UserError(f"cannot resume with {flag(name)} {value}: the run was started {earlier}")
    if "epochs" in options or "minutes" in options:
        options = {"epochs": None, "minutes": None} | options
    return replace(config, **options)
