"""A training run from start to finish."""

import os
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from filelock import FileLock, Timeout

from centernet.console import note
from centernet.datasets.dataset import Dataset
from centernet.datasets.sizing import Sizing, choose_sizing
from centernet.datasets.summary import short_summary
from centernet.errors import UserError
from centernet.models.base import Detector
from centernet.models.checkpoint import build_model, load_model
from centernet.models.devices import pick_device
from centernet.runs import OUTPUTS, STATE, Run, claim_for_run, new_folder, writing_to
from centernet.training import setup
from centernet.training.config import TrainConfig, TrainOptions
from centernet.training.finish import finish
from centernet.training.loader import Batches
from centernet.training.loop import Loop, follow
from centernet.training.memory import explaining_memory
from centernet.training.orientation import oriented
from centernet.training.relearning import open_to_new_classes
from centernet.training.schedule import Budget
from centernet.training.state import RunState
from centernet.training.stepper import Stepper
from centernet.training.team import Team, joined_team
from centernet.training.validation import Validator


def run_training(out: str | os.PathLike[str] | None, resume: bool, **options: Unpack[TrainOptions]) -> Run:
    given: dict[str, Any] = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in options.items()
        if value is not None
    }
    with joined_team() as team:
        return _train(Path(out) if out else None, resume, given, team)


def _train(folder: Path | None, resume: bool, given: dict[str, Any], team: Team) -> Run:
    folder = folder or (_newest_resumable() if resume else None)
    earlier = RunState.load(folder, given) if folder and resume else None
    config = earlier.config if earlier else TrainConfig(**given)
    source = load_model(config.weights) if config.weights and not earlier else None
    if source:
        config = setup.following(config, source.spec, given.get("model"))
    device = team.own_device(pick_device(config.device))
    dataset = setup.training_data(config)
    note(short_summary(dataset))
    sizing = choose_sizing(dataset, config.size, config.tile, config.recipe.size)
    state, model = _resumed(earlier, dataset) if earlier else _new(config, source, dataset, sizing)
    config = state.config = replace(state.config, data=dataset.source, images=dataset.image_folder)
    setup.keep_validation_unseen(dataset, state.spec.provenance)
    stepper = Stepper(model, config, device, team.size > 1)
    state.restore(stepper)
    batches = Batches(dataset, sizing, config, device, team)
    budget = Budget.choose(config, len(dataset.splits["train"]), dataset.source == "demo")
    progress = state.progress
    # A run that was killed after its last step still has its files to write.
    complete = progress.finished and budget.progress(progress.step / batches.steps_per_epoch, progress.spent) >= 1
    if complete and folder and Run(folder).metrics.get("validation"):
        raise UserError(f"{folder} has finished; to train it further, give more than {budget} as --epochs or --minutes")
    if not team.leads:
        follow(state, stepper, batches, team)
        return Run(team.agree(Path()))

    validator = Validator(stepper.average, dataset, stepper.bfloat16)
    if folder is None:
        folder = new_folder(OUTPUTS / f"{dataset.name}-{config.model}")
    elif not earlier:
        claim_for_run(folder)
    where = f"{device}{' in bfloat16' * stepper.bfloat16}{f', in {team.size} processes' * (team.size > 1)}"
    note(f"Training {config.model} from {state.spec.provenance.started_from}: {sizing}, on {where}")
    note(
        f"{'Resuming' if earlier else 'Writing to'} {folder}. It takes {budget}; Ctrl-C stops early and keeps the model"
    )
    progress.finished = complete
    with _sole_use_of(folder):
        with explaining_memory(device, batches.batch_size, sizing.size):
            Loop(state, stepper, batches, validator, budget, folder, team).run()
        finish(state, stepper.average, dataset, folder)
    return Run(team.agree(folder))


def _new(config: TrainConfig, source: Detector | None, dataset: Dataset, sizing: Sizing) -> tuple[RunState, Detector]:
    source = source or setup.usual_start(config)  # after the data, whose errors should not wait for a download
    config = oriented(config, dataset, sizing)
    model = setup.new_model(config, dataset, sizing, source)
    config = open_to_new_classes(setup.gentle_with(config, model), model, source)
    return RunState(config, model.spec, setup.data_digest(dataset), dataset.format), model


def _resumed(state: RunState, dataset: Dataset) -> tuple[RunState, Detector]:
    if setup.data_digest(dataset) != state.data_digest:
        raise UserError(f"cannot resume with other data: {dataset.source} is not what the run had as --data")
    return state, build_model(state.spec)


def _sole_use_of(folder: Path) -> AbstractContextManager[object]:
    with writing_to(folder):
        try:
            return FileLock(folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"another process is training in {folder}; stop it before resuming") from None


def _newest_resumable() -> Path:
    states = sorted(OUTPUTS.glob(f"*/{STATE}"), key=lambda path: path.stat().st_mtime)
    if not states:
        raise UserError(f"there is no run to resume under {OUTPUTS}/; name its folder with --out")
    return states[-1].parent
