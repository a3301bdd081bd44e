"""From whatever names a model to the file that holds it."""

import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from centernet.console import note
from centernet.errors import UserError
from centernet.runs import CHECKPOINT, METRICS, ONNX, OUTPUTS, Run, all_runs
from centernet.spec import BASELINES

PERSON = "person"
PERSON_FOLDER = Path(__file__).with_name(PERSON)
_MAX_MEMBER_BYTES = 2 * 10**9


@dataclass(frozen=True)
class ModelFile:
    """A `.pt` or `.onnx` file at `path`, or the `member` of the bundle there, or one of torchvision's COCO models."""

    name: str
    path: Path
    member: str | None = None
    coco_baseline: bool = False

    @property
    def suffix(self) -> str:
        return ".pt" if self.coco_baseline else Path(self.member or self.path).suffix.lower()

    @property
    def run(self) -> Run | None:
        """The run that the file still lies in."""
        is_ours = self.path.name == CHECKPOINT or self.path.match("detector*.onnx")
        return Run(self.path.parent) if is_ours and (self.path.parent / METRICS).is_file() else None

    @property
    def shipped(self) -> bool:
        return self.path.parent == PERSON_FOLDER

    @property
    def size_bytes(self) -> int | None:
        return None if self.coco_baseline else len(self.read()) if self.member else self.path.stat().st_size

    def read(self) -> bytes:
        if self.member is None:
            return self.path.read_bytes()
        try:
            with zipfile.ZipFile(self.path) as bundle:
                if bundle.getinfo(self.member).file_size > _MAX_MEMBER_BYTES:
                    raise UserError(f"{self.path} is refused: its {self.member} is over 2 GB")
                return bundle.read(self.member)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise UserError(f"{self.path} is damaged; make the bundle again") from error


def locate_model(model: str | os.PathLike[str] | None, prefer: str = ".onnx") -> ModelFile:
    """Where a run or a bundle has both kinds of file, `prefer` picks the suffix. None is the newest run."""
    model = newest_run() if model is None else model
    if isinstance(model, str) and model in BASELINES and not os.path.exists(model):
        return ModelFile(model, Path(model), coco_baseline=True)
    path = Path(model).expanduser()
    choices = (ONNX, CHECKPOINT) if prefer == ".onnx" else (CHECKPOINT, ONNX)
    # A folder of that name may well hold photos of people; only a run goes before the shipped model.
    if model == PERSON and not any((path / name).is_file() for name in choices):
        path = PERSON_FOLDER
    if not path.exists():
        raise UserError(f"there is no model at {path}; name a run folder, a .pt, an .onnx, a bundle .zip or {PERSON}")
    if path.is_dir():
        if name := next((name for name in choices if (path / name).is_file()), None):
            return ModelFile(path.absolute().name, path / name)
        raise UserError(f"{path} is not a run folder: it holds neither {ONNX} nor {CHECKPOINT}")
    if path.suffix.lower() in (".pt", ".onnx"):
        in_run = path.name in choices
        return ModelFile(f"{path.absolute().parent.name}/{path.name}" if in_run else path.name, path)
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as bundle:
            if name := next((name for name in choices if name in bundle.namelist()), None):
                return ModelFile(path.name, path, name)
    raise UserError(f"{path} is not a model; name a run folder, a .pt, an .onnx or a zip from `centernet bundle`")


def newest_run_or_person() -> Run | Path:
    if all_runs():
        return newest_run()
    note(f"Using the shipped model, {PERSON}, as there is no run under {OUTPUTS}/")
    return PERSON_FOLDER


def newest_run() -> Run:
    if runs := all_runs():
        note(f"Using the newest run, {runs[0].folder}")
        return runs[0]
    raise UserError(f"there is no trained model under {OUTPUTS}/; run `python train.py` first, or name a model")
