"""Grade models and results files side by side."""

import argparse
import json
from pathlib import Path

from centernet.cli.options import DATA_HELP, MODEL_HELP, add_data_options, add_device_option, positive
from centernet.console import note


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL_OR_RESULTS", help=f"{MODEL_HELP}, or a .jsonl, .csv or .json of results")
    add("--data", help=f"{DATA_HELP} (default: what the first model was trained with)")
    add_data_options(parser)
    add("--split", choices=("val", "test", "train", "all"), help="default: val")
    add("--distance", type=positive, default=5.0, metavar="PIXELS", help="the centre-distance limit (default: 5)")
    add("--tile", action="store_true", help="detect in overlapping tiles")
    add("--json", type=Path, metavar="FILE", help="write the figures here")
    add("--report", type=Path, metavar="FILE.html", help="write a self-contained report here")
    add("-v", "--verbose", action="store_true", help="on SuperTuxKart, add the task's scorecard")
    add_device_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from centernet.atomic import write_atomically
    from centernet.grading.grade import grade
    from centernet.reporting.tables import as_text

    options = ("data", "images", "split", "split_seed", "distance", "tile", "device")
    result = grade(*arguments.models, **{name: getattr(arguments, name) for name in options})
    print(as_text(result))
    if arguments.verbose and result.dataset.format == "supertux":
        from centernet.grading.scorecard import scorecard_lines, scorecard_text

        for verdict in result.verdicts:
            lines = scorecard_lines(result, verdict)
            verdict.figures["scorecard"] = [line._asdict() for line in lines]
            print("\n" + scorecard_text(verdict.name, lines))
    elif arguments.verbose:
        note("The scorecard is for SuperTuxKart data only.")
    if arguments.json:
        write_atomically(arguments.json, json.dumps(result.to_json(), indent=1))
    if arguments.report:
        from centernet.reporting.report import render_report

        write_atomically(arguments.report, render_report(result))
        note(f"Report: {arguments.report}")
