"""Train the shipped model: `python -m scripts.make_person coco-people.zip`. docs/person.md is its model card."""

import argparse
import shutil
from pathlib import Path

from centernet.datasets.load import load_dataset
from centernet.datasets.sizing import choose_sizing
from centernet.datasets.storage import cache_folder
from centernet.model_files import PERSON, PERSON_FOLDER
from centernet.models.center import CenterDetector
from centernet.models.devices import pick_device
from centernet.parallel import core_count
from centernet.runs import CHECKPOINT, ONNX, OUTPUTS, new_folder
from centernet.training.config import RECIPES, TrainConfig
from centernet.training.finish import finish
from centernet.training.loader import Batches
from centernet.training.loop import Loop
from centernet.training.schedule import Budget
from centernet.training.setup import data_digest, new_model
from centernet.training.state import RunState
from centernet.training.stepper import Stepper
from centernet.training.team import Team
from centernet.training.validation import Validator
from scripts.person_data import only_people, write_training_set
from scripts.student import Student

CONFIG = TrainConfig(
    backbone=RECIPES["nano"].backbone,  # left out, nano would start from the model that this replaces
    size=320,
    batch_size=64,
    learning_rate=3e-3,
    backbone_rate=0.3,
    mirror=True,
    turn=False,
    workers=max(core_count() - 2, 0),
)


def pretrain(data: Path, config: TrainConfig, budget: Budget, folder: Path) -> None:
    everything, device, team = load_dataset(data), pick_device(), Team()
    people = only_people(everything)
    sizing = choose_sizing(people, config.size, False)
    model = new_model(config, people, sizing, None)
    assert isinstance(model, CenterDetector)
    stepper = Stepper(Student(model, everything.classes), config, device)
    state = RunState(config, model.spec, data_digest(people), people.format)
    batches = Batches(everything, sizing, config, device, team)
    Loop(state, stepper, batches, Validator(stepper.average, people, stepper.bfloat16), budget, folder, team).run()
    state.best = {name: state.best[name] for name in model.state_dict()}
    finish(state, model, people, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="images of COCO that show people, with their labels")
    parser.add_argument("--minutes", type=float, default=8, help="the default suits a fast GPU")
    arguments = parser.parse_args()
    data, folder = write_training_set(arguments.coco, cache_folder() / "COCO people"), new_folder(OUTPUTS / PERSON)
    pretrain(data, CONFIG, Budget(None, arguments.minutes), folder)
    for name in (CHECKPOINT, ONNX):
        shutil.copyfile(folder / name, PERSON_FOLDER / name)


if __name__ == "__main__":
    main()
