"""The training loop."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from centernet.models.checkpoint import save_model
from centernet.runs import CHECKPOINT
from centernet.training.config import TrainConfig
from centernet.training.loader import Batch, Batches
from centernet.training.schedule import Budget, haste_for, may_mix, rate_share
from centernet.training.state import RunState
from centernet.training.stepper import Stepper
from centernet.training.team import Team
from centernet.training.validation import Validator

_MOST_VALIDATIONS = 20
_VALIDATION_SHARE = 0.06
_SAVE_EVERY_SECONDS, _SAVING_SHARE = 15, 0.02
_BAR = "{percentage:3.0f}%|{bar:20}| {desc}"


class Loop:
    def __init__(
        self,
        state: RunState,
        stepper: Stepper,
        batches: Batches,
        validate: Validator,
        budget: Budget,
        folder: Path,
        team: Team,
    ) -> None:
        self.state, self.stepper, self.batches, self.validate = state, stepper, batches, validate
        self.budget, self.folder, self.progress = budget, folder, state.progress
        self.team = team

    def run(self) -> None:
        """Train until the budget is spent or Ctrl-C is pressed. `state.best` then holds the weights to keep."""
        progress, per_epoch = self.progress, self.batches.steps_per_epoch
        stream = self.batches.stream(progress.step, lambda n: may_mix(self.done(n)))
        # Loader processes take seconds to start, which would use up a short run's warm-up.
        self._started = time.monotonic() - progress.seconds
        learn = _learner(self.stepper, self.batches, self.state.config)
        self._save()
        skipped: set[str] = set()
        quiet = not sys.stderr.isatty()
        with (
            _patient_interrupt() as interrupted,
            tqdm(total=1, bar_format=_BAR, mininterval=10 if quiet else 0.2) as bar,
        ):
            while not progress.finished and not interrupted.is_set():
                batch = next(stream)
                for message in set(batch.skipped) - skipped:
                    bar.write(f"Skipped: {message}", sys.stderr)
                    skipped.add(message)
                done = self.team.agree(self.done(progress.step))
                losses = learn(batch, progress.step, done)
                progress.loss_sums = {name: progress.loss_sums.get(name, 0) + loss for name, loss in losses.items()}
                progress.step, progress.loss_steps = progress.step + 1, progress.loss_steps + 1
                progress.seconds = time.monotonic() - self._started
                progress.finished = self.done(progress.step) >= 1
                if progress.finished or progress.step % per_epoch == 0:
                    self._end_epoch(progress.finished or self._validation_is_due())
                if time.monotonic() > self._next_save:
                    self._save()
                bar.set_description_str(self._status(sum(losses.values())), refresh=False)
                bar.update(min(self.done(progress.step), 1) - bar.n)
        self.team.agree(None)
        self._save()
        if not progress.finished and progress.step:
            # After the save, so that a resumed run does not know of this extra validation.
            self._end_epoch(True)

    def done(self, step: int) -> float:
        """The share of the budget that is spent."""
        return self.budget.progress(step / self.batches.steps_per_epoch, self.progress.spent)

    def _validation_is_due(self) -> bool:
        progress = self.progress
        # The clock has a say only when it is the budget; otherwise runs would not repeat.
        affordable = not self.budget.minutes or progress.validation_seconds <= _VALIDATION_SHARE * progress.seconds
        return affordable and self.done(progress.step) - progress.last_validated > 1 / _MOST_VALIDATIONS - 1e-9

    def _end_epoch(self, validate: bool) -> None:
        progress = self.progress
        epochs = (progress.step - 1) // self.batches.steps_per_epoch
        if not progress.loss_steps:  # stopped just as an epoch ended
            row = progress.history[-1]
        else:
            losses = {f"{name}_loss": total / progress.loss_steps for name, total in progress.loss_sums.items()}
            row = {"epoch": epochs + 1, "seconds": progress.seconds, "loss": sum(losses.values()), **losses}
            row |= dict.fromkeys(("map", "map_50", "map_75"))
            progress.history = [*(old for old in progress.history if old["epoch"] <= epochs), row]
            progress.loss_sums, progress.loss_steps = {}, 0
        if validate:
            self._validate_into(row)

    def _validate_into(self, row: dict[str, Any]) -> None:
        progress, started = self.progress, time.monotonic()
        scores = self.validate()
        row |= scores.means
        if scores.headline >= progress.best_score:
            progress.best_score, progress.best_epoch = scores.headline, row["epoch"]
            self.state.best = {name: t.detach().cpu().clone() for name, t in self.stepper.average.state_dict().items()}
            save_model(self.stepper.average, self.folder / CHECKPOINT)
        progress.last_validated = self.done(progress.step)
        progress.validations += 1
        progress.validation_seconds += time.monotonic() - started
        progress.seconds = time.monotonic() - self._started

    def _save(self) -> None:
        started = time.monotonic()
        self.state.save(self.folder, self.stepper)
        self._next_save = started + max(_SAVE_EVERY_SECONDS, (time.monotonic() - started) / _SAVING_SHARE)

    def _status(self, loss: float) -> str:
        progress = self.progress
        left = progress.seconds * max(1 / self.done(progress.step) - 1, 0)
        metric = "AP" if self.state.spec.points else "mAP"
        best = f", best {metric} {progress.best_score:.3f}" if progress.validations else ""
        epoch = (progress.step - 1) // self.batches.steps_per_epoch + 1
        rate = progress.step * self.batches.batch_size * self.team.size / progress.seconds
        return f"epoch {epoch}, loss {loss:.2f}{best}, {rate:.0f} images/s, {tqdm.format_interval(left)} left"


def follow(state: RunState, stepper: Stepper, batches: Batches, team: Team) -> None:
    """The loop of every rank but the leader, which says before each step how far the run is, or that it is over."""
    done: float | None = 0.0
    stream = batches.stream(state.progress.step, lambda _: may_mix(done or 0))
    learn = _learner(stepper, batches, state.config)
    with _patient_interrupt():
        for step, batch in enumerate(stream, state.progress.step):
            if (done := team.agree(done)) is None:
                return
            learn(batch, step, done)


def _learner(
    stepper: Stepper, batches: Batches, config: TrainConfig
) -> Callable[[Batch, int, float], dict[str, float]]:
    """What every rank does with a batch, given its step and the share of the run that is done."""
    frozen_steps, haste = config.freeze_epochs * batches.steps_per_epoch, haste_for(config, len(batches.samples))

    def learn(batch: Batch, step: int, done: float) -> dict[str, float]:
        stepper.freeze_backbone(step < frozen_steps)
        torch.manual_seed(config.seed * 1_000_003 + step)
        return stepper.step(batch, step, rate_share(done, haste))

    return learn


@contextmanager
def _patient_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, so that the step under way can finish; a second one interrupts."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def on_interrupt(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)
