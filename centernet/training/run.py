"""A training run from start to finish."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import torch

from centernet.console import note
from centernet.datasets.dataset import Dataset
from centernet.datasets.sizing import Sizing, choose_sizing
from centernet.datasets.summary import short_summary
from centernet.errors import UserError
from centernet.models.checkpoint import build_model
from centernet.models.devices import pick_device
from centernet.runs import OUTPUTS, STATE, Run, claim_for_run, new_folder
from centernet.training import setup
from centernet.training.augment import Augmenter
from centernet.training.config import TrainConfig, TrainOptions
from centernet.training.finish import finish
from centernet.training.loader import Batches, default_workers
from centernet.training.loop import Loop
from centernet.training.schedule import Budget
from centernet.training.state import RunState
from centernet.training.stepper import Stepper
from centernet.training.validation import Validator

# Augmentation is at full strength up to the first number of images, and at its mildest from the second.
_FEW_IMAGES, _MANY_IMAGES = 500, 5000


def run_training(out: str | os.PathLike[str] | None, resume: bool, **options: Unpack[TrainOptions]) -> Run:
    given: dict[str, Any] = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in options.items()
        if value is not None
    }
    if resume:
        folder = Path(out) if out else _newest_resumable()
        state = RunState.load(folder)
        state.accept(given)
        config, source = state.config, None
        note(f"Resuming {folder}")
    else:
        config = TrainConfig(**given)
    device = pick_device(config.device)
    dataset = setup.training_data(config)
    note(short_summary(dataset))
    config = replace(config, data=dataset.source, images=dataset.image_folder)
    sizing, digest = choose_sizing(dataset, config.size, config.tile), setup.data_digest(dataset)
    if resume:
        if digest != state.data_digest:
            raise UserError(f"cannot resume with other data: {dataset.source} is not what --data was for {folder}")
        model, state.config = build_model(state.spec), config
    else:
        source = setup.starting_weights(config)
        config = replace(config, model=source.spec.architecture) if source and "model" not in given else config
        model = setup.new_model(config, dataset, sizing, source)
        state = RunState(config, model.spec, digest, dataset.format)
    setup.keep_validation_unseen(dataset, state.spec.provenance)
    stepper = Stepper(model, config, device)
    if resume:
        state.restore(stepper)
    batches = make_batches(dataset, sizing, config, device)
    validator = Validator(stepper.average, dataset, stepper.bfloat16)
    budget = Budget.choose(config, len(dataset.splits["train"]), dataset.source == "demo")
    spent = budget.progress(state.progress.step / batches.steps_per_epoch, state.progress.seconds * 1.01)
    if state.progress.finished and spent >= 1 and Run(folder).metrics.get("validation"):
        raise UserError(
            f"{folder} has finished; to train it further, give more than its {budget} as --epochs or --minutes"
        )
    if not resume:
        folder = claim_for_run(Path(out)) if out else new_folder(OUTPUTS / f"{dataset.name}-{config.model}")
    precision = " in bfloat16" if stepper.bfloat16 else ""
    note(f"Training {config.model} from {state.spec.provenance.started_from}: {sizing}, on {device}{precision}")
    note(f"It will take {budget}. Ctrl-C stops early and keeps the model. Writing to {folder}")
    try:
        if not (state.progress.finished and spent >= 1):
            Loop(state, stepper, batches, validator, budget, folder).run()
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate" not in str(error):
            raise
        raise UserError(
            f"out of memory; lower --batch-size ({batches.batch_size}) or --size ({sizing.size})"
        ) from error
    finish(state, stepper.average, dataset, folder)
    return Run(folder)


def make_batches(dataset: Dataset, sizing: Sizing, config: TrainConfig, device: torch.device) -> Batches:
    samples = dataset.splits["train"]
    strength = float(np.interp(np.log(len(samples)), np.log([_FEW_IMAGES, _MANY_IMAGES]), (1, 0)))
    augmenter = Augmenter(sizing.canvas_wh, strength * config.recipe.augmentation, config.mirror, sizing.tiled)
    workers = default_workers(device) if config.workers is None else config.workers
    usual = config.recipe.batch_size
    batch_size = config.batch_size or min(usual, max(4, round(usual * 320**2 / math.prod(sizing.canvas_wh))))
    return Batches(samples, sizing, augmenter, batch_size, config.seed, dataset.points, workers)


def _newest_resumable() -> Path:
    states = sorted(OUTPUTS.glob(f"*/{STATE}"), key=lambda path: path.stat().st_mtime)
    if not states:
        raise UserError(f"there is no run to resume under {OUTPUTS}/; name its folder with --out")
    return states[-1].parent
