"""Train a detector, export it to ONNX and grade it."""

import argparse
import os

from centernet.cli.options import DATA_HELP, TORCH_MODEL_HELP, add_data_options, add_device_option, spelled
from centernet.console import quoted
from centernet.spec import BASELINES, HEATMAP_MODELS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", help=f"{DATA_HELP} (default: pennfudan, else demo)")
    add_data_options(parser)
    add("--model", choices=HEATMAP_MODELS + BASELINES, help="default: nano")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--epochs", type=int, metavar="N", help="train this many epochs")
    budget.add_argument("--minutes", type=float, metavar="M", help="fit the whole schedule into this time")
    add("--size", type=int, metavar="PIXELS", help="the input's long side (default: from the data)")
    add("--tile", action=argparse.BooleanOptionalAction, help="train on crops of large images (default: from the data)")
    add("--out", metavar="DIR", help="the run folder (default: outputs/<dataset>-<model>)")
    add("--weights", metavar="MODEL", help=f"fine-tune this model: {TORCH_MODEL_HELP}")
    add("--backbone", metavar="TIMM_NAME", help="start from this timm backbone")
    add("--freeze-epochs", type=int, metavar="N", help="hold the backbone still for the first N epochs")
    add("--batch-size", type=int, metavar="N", help="default: the model's own")
    add("--learning-rate", type=float, metavar="RATE", help="the peak rate (default: the model's own)")
    add("--backbone-rate", type=float, metavar="SHARE", help="the backbone's share of that rate; 0 freezes it")
    add("--head-rate", type=float, metavar="TIMES", help="the output layers' multiple of it (default: from the data)")
    add("--mirror", action=argparse.BooleanOptionalAction, help="learn from mirror images too (default: from the data)")
    add("--turn", action=argparse.BooleanOptionalAction, help="learn from turned images too (default: from the data)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_device_option(parser)
    add("--workers", type=int, metavar="N", help="loader processes (default: none on a CPU)")
    add("--resume", action="store_true", help="carry on the run in --out, or the newest")


def run(arguments: argparse.Namespace) -> None:
    from centernet.runs import REPORT
    from centernet.training import train

    result = train(**{name: value for name, value in vars(arguments).items() if name not in ("run", "as_script")})
    if os.environ.get("RANK", "0") != "0":
        return
    figures, folder = result.metrics["validation"], quoted(result.folder)
    names = {"map": "mAP", "map_50": "AP50", "point_ap": "AP of points"}
    scores = ", ".join(f"{name} {figures[key]:.3f}" for key, name in names.items() if figures.get(key) is not None)
    print(f"{scores or 'No AP'} on {figures['images']:,} validation images, which chose the checkpoint and threshold")
    print(f"Report: {result.folder / REPORT}")
    print(f"Next:   {spelled('grade', arguments)} {folder}")
    print(f"        {spelled('detect', arguments)} YOUR_IMAGES --weights {folder}")
