"""Options that several commands share."""

import argparse
import math
import os
import sys

MODEL_HELP = "a run folder, a .pt, an .onnx, a bundle .zip or person"
TORCH_MODEL_HELP = "a run folder, a .pt, a bundle .zip or person"
DATA_HELP = "pennfudan, demo, or a folder, label file or archive of labelled images"


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--images", metavar="DIR", help="the images' folder or archive, if it lies apart from the labels"
    )
    parser.add_argument("--split-seed", type=int, metavar="N", help="for the 80/20 cut of data without a split (42)")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="D", help="cpu, cuda, cuda:N or mps (default: a GPU when there is one)")


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return value


def spelled(command: str, arguments: argparse.Namespace) -> str:
    """A command in the manner that this one was typed in."""
    if not arguments.as_script:
        return f"centernet {command}"
    python = "python" if "VIRTUAL_ENV" in os.environ or sys.prefix == sys.base_prefix else sys.executable
    python = os.path.relpath(python) if python.startswith(os.getcwd()) else python
    return f"{python} -m grader" if command == "grade" else f"{python} {command}.py"
