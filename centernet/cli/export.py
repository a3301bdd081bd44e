"""Write a model as one ONNX file, at any size, in float or int8."""

import argparse
from pathlib import Path

from centernet.cli.options import TORCH_MODEL_HELP
from centernet.errors import UserError, require_train_extra
from centernet.spec import MAX_SIZE, MIN_SIZE


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help=f"{TORCH_MODEL_HELP} (default: the newest run)")
    add("--int8", action="store_true", help="quantise, calibrating on training images")
    add("--flip", action=argparse.BooleanOptionalAction, help="average with the mirror image (default: for large)")
    add("--size", type=_size, metavar="PIXELS", help="the long side, such as 416, or a fixed shape, such as 640x384")
    add("--out", type=Path, metavar="FILE", help="default: beside the model; for person, in this folder")
    add("--data", help="for --int8: the training data (default: the run's)")
    add("--images", metavar="DIR", help="the images' folder, if it lies apart from the labels")


def run(arguments: argparse.Namespace) -> None:
    require_train_extra("exporting")
    from centernet.console import table
    from centernet.export.job import export
    from centernet.model_files import locate_model
    from centernet.reporting.tables import difference_sentences, summary_rows

    file = locate_model(arguments.model, ".pt")
    flip = {None: "", True: "flip", False: "noflip"}[arguments.flip]
    tags = ["x".join(map(str, arguments.size or ())), "int8" * arguments.int8, flip]
    stem = file.name if file.shipped else "detector" if file.run else file.path.stem
    folder = Path() if file.shipped else file.path.parent
    out = arguments.out or folder / ("-".join(filter(None, [stem, *tags])) + ".onnx")
    if out.suffix.lower() != ".onnx":
        raise UserError(f"--out must end in .onnx, which {out} does not")
    if result := export(file, out, arguments.size, arguments.int8, arguments.flip, arguments.data, arguments.images):
        print(table([row for row in summary_rows(result) if row[0] != "started from"]))
        print(*difference_sentences(result), sep="\n")
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


def _size(text: str) -> tuple[int, ...]:
    sides = text.lower().split("x")
    if len(sides) > 2 or not all(side.isdecimal() and MIN_SIZE <= int(side) <= MAX_SIZE for side in sides):
        raise argparse.ArgumentTypeError(f"must be like 416 or 640x384, with sides from {MIN_SIZE} to {MAX_SIZE}")
    return tuple(map(int, sides))
