"""Run folders: their files, their names, and finding earlier ones."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from centernet.errors import UserError
from centernet.folders import OUTPUT_MARKER

OUTPUTS = Path("outputs")
CHECKPOINT, ONNX, METRICS, STATE, REPORT = (
    "best_detector.pt",
    "detector.onnx",
    "metrics.json",
    "resume.pt",
    "report.html",
)


@dataclass(frozen=True)
class Run:
    """A training run on disk. It can be passed wherever a path can."""

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`, or nothing if there is none to read."""
        try:
            content = json.loads((self.folder / METRICS).read_bytes())
        except (OSError, ValueError):
            return {}
        return content if isinstance(content, dict) else {}


def all_runs() -> list[Run]:
    """The runs under `outputs/` that have a model, newest first."""
    written = {}
    for name in (ONNX, CHECKPOINT):
        written.update({path.parent: path.stat().st_mtime for path in OUTPUTS.glob(f"*/{name}")})
    return [Run(folder) for folder in sorted(written, key=written.__getitem__, reverse=True)]


def new_folder(wanted: Path) -> Path:
    """Make `wanted`, else `wanted-2` and so on. Two processes never get the same folder."""
    folder, number = wanted, 1
    with writing_to(wanted):
        wanted.parent.mkdir(parents=True, exist_ok=True)
        while True:
            try:
                folder.mkdir()
                break
            except FileExistsError:
                number += 1
                folder = wanted.with_name(f"{wanted.name}-{number}")
        (folder / OUTPUT_MARKER).touch()
    return folder


def output_folder(folder: Path) -> Path:
    """Make sure that the folder which the user named exists. If it is empty, it is marked as ours."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            (folder / OUTPUT_MARKER).touch()
    return folder


def claim_for_run(folder: Path) -> Path:
    """Take the folder that the user named for a new run, unless another has it."""
    taken = UserError(f"{folder} already holds a run; choose another --out, or carry it on with --resume")
    if any((folder / name).exists() for name in (CHECKPOINT, ONNX, STATE, REPORT)):
        raise taken
    with writing_to(output_folder(folder)):
        try:
            (folder / METRICS).touch(exist_ok=False)
        except FileExistsError:
            raise taken from None
    return folder


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}; choose another --out") from error
