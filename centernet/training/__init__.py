"""Training. Importing this file needs no torch, so that a base install can say what it lacks."""

import os
from typing import Unpack

from centernet.errors import require_train_extra
from centernet.runs import Run
from centernet.training.config import TrainOptions


def train(*, out: str | os.PathLike[str] | None = None, resume: bool = False, **options: Unpack[TrainOptions]) -> Run:
    """Train a detector, export it and grade it. The keywords are the options of `train.py`."""
    require_train_extra("training")
    from centernet.training.run import run_training

    return run_training(out, resume, **options)
