"""Say what a dataset holds, what had to be repaired, and how it would be trained."""

import argparse
import json
from pathlib import Path

from centernet.cli.options import DATA_HELP, add_data_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_data_options(parser)
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the findings here")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where the contact sheet goes (default: outputs/check)")


def run(arguments: argparse.Namespace) -> None:
    from centernet.atomic import write_atomically
    from centernet.datasets.load import load_dataset
    from centernet.datasets.lookalikes import screen_lookalikes
    from centernet.datasets.split import DEFAULT_SPLIT_SEED
    from centernet.datasets.summary import long_summary, summary_json
    from centernet.reporting.galleries import contact_sheet, png
    from centernet.runs import OUTPUTS, output_folder

    seed = DEFAULT_SPLIT_SEED if arguments.split_seed is None else arguments.split_seed
    dataset = load_dataset(arguments.data, arguments.images, seed)
    screen_lookalikes(dataset)
    print(long_summary(dataset))
    if arguments.json:
        write_atomically(arguments.json, json.dumps(summary_json(dataset), indent=1))
    sheet = output_folder(arguments.out or OUTPUTS / "check") / f"{dataset.name}-contact-sheet.png"
    write_atomically(sheet, png(contact_sheet(dataset)))
    print(f"\nContact sheet: {sheet}")
