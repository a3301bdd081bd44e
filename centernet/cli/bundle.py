"""Pack a run into one zip that the grader and detect accept."""

import argparse
from pathlib import Path

from centernet.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="RUN", help="a run folder (default: the newest)")
    parser.add_argument("--out", type=Path, metavar="FILE.zip", help="default: the run's name with .zip, beside it")


def run(arguments: argparse.Namespace) -> None:
    from centernet.bundle import TASK_LIMIT_BYTES, write_bundle
    from centernet.model_files import locate_model
    from centernet.runs import Run

    folder = arguments.folder or locate_model(None).path.parent
    out = arguments.out or Path(f"{folder if folder.name else folder.absolute()}.zip")
    if out.suffix.lower() != ".zip":
        raise UserError(f"--out must end in .zip, which {out} does not")
    write_bundle(Run(folder), out)
    size = out.stat().st_size
    print(f"{out}: {size / 1e6:.1f} MB" + ", over the SuperTuxKart task's 20 MB" * (size >= TASK_LIMIT_BYTES))
