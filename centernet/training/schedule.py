"""How far a run has come, by steps or by the clock, and what follows from that."""

import math
from dataclasses import dataclass

from centernet.training.config import TrainConfig
from centernet.training.scarcity import scarcity

_WARM_UP, _FINAL_RATE, _MIX_UNTIL = 0.05, 0.02, 0.75
_MOST_DEFAULT_EPOCHS = 300


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first."""

    epochs: int | None
    minutes: float | None

    @classmethod
    def choose(cls, config: TrainConfig, images: int, is_demo: bool) -> "Budget":
        if config.epochs or config.minutes:
            return cls(config.epochs, config.minutes)
        minutes = 1 if is_demo else min(max(3, round(math.sqrt(images) / 10)), 30)
        # A GPU, or a handful of images, gets through more epochs in that time than are of any use.
        return cls(_MOST_DEFAULT_EPOCHS, minutes * config.recipe.slowness)

    def progress(self, epochs_done: float, seconds: float) -> float:
        by_steps = epochs_done / self.epochs if self.epochs else 0.0
        return max(by_steps, seconds / (60 * self.minutes) if self.minutes else 0.0)

    def __str__(self) -> str:
        if not self.minutes:
            return f"{self.epochs} epoch{'s' * (self.epochs != 1)}"
        time = f"{self.minutes:g} minute{'s' * (self.minutes != 1)}"
        return f"{time} or {self.epochs} epochs, whichever ends first" if self.epochs else time


def haste_for(config: TrainConfig, images: int) -> float:
    """From 0 to 1. With many images a run is short of time rather than of data, and gains from bolder steps."""
    usual = config.model == "nano" and not config.backbone and config.learning_rate is None
    return 1 - scarcity(images) if usual else 0.0


def rate_share(progress: float, haste: float) -> float:
    """A linear warm-up into a cosine decay. Full `haste` doubles the peak and straightens the decay."""
    progress = min(progress, 1)
    left = haste * (1 - progress) + (1 - haste) * (1 + math.cos(math.pi * progress)) / 2
    return (1 + haste) * min(1.0, (progress + 1e-3) / _WARM_UP) * (_FINAL_RATE + (1 - _FINAL_RATE) * left)


def may_mix(progress: float) -> bool:
    """The last stretch sees only plain images, like those it will meet."""
    return progress < _MIX_UNTIL
