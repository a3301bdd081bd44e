"""Find objects in images and video."""

import argparse
import json
import math
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from centernet.cli import INTERRUPTED
from centernet.cli.options import MODEL_HELP, add_device_option
from centernet.console import counted, note, tally
from centernet.errors import UserError
from centernet.spec import BASELINES, HEATMAP_MODELS

_BULK_FROM_IMAGES = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="an image, a video, a folder, a glob, a stream URL or a camera index",
    )
    models = f"{MODEL_HELP}, or {', '.join(BASELINES)}"
    add("--weights", metavar="MODEL", help=f"{models} (default: the newest run, else person)")
    add(
        "--threshold", type=_score, metavar="T", help="the least score to keep (default: the model's best-F1 threshold)"
    )
    add(
        "--out", type=Path, metavar="DIR", help="where pictures go (default: outputs/detect; none with --results alone)"
    )
    add("--results", type=Path, metavar="FILE", help="write detections to a .jsonl, .csv or .json (COCO) file")
    add("--data", help="the dataset whose image and category ids a .json file is to carry (default: the run's)")
    add("--heatmap", action="store_true", help="also show the centre heatmap")
    add("--no-pictures", action="store_true", help="draw nothing")
    add("--tile", action="store_true", help="detect in overlapping tiles, for small objects in large images")
    add("--tile-size", type=_side, metavar="PIXELS", help="a tile's side (default: as large as a training image)")
    add("--track", action="store_true", help="give stable ids in a video or a folder of frames")
    add("--count-line", type=_line, metavar="X0,Y0,X1,Y1", help="count crossings by class and direction")
    add_device_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from centernet.atomic import write_atomically
    from centernet.detecting.job import Job
    from centernet.detecting.outputs import OutputNames
    from centernet.detecting.recording import recorder
    from centernet.inference.loading import load
    from centernet.inference.results import SUFFIXES
    from centernet.inference.sources import expand_sources
    from centernet.model_files import newest_run_or_person
    from centernet.runs import OUTPUTS, new_folder, output_folder

    results, line = arguments.results, arguments.count_line
    if results and results.suffix.lower() not in SUFFIXES:
        raise UserError(f"--results picks its format by suffix: end {results} in {', '.join(SUFFIXES)}")
    sources = expand_sources(arguments.sources)
    bulk = len(sources) >= _BULK_FROM_IMAGES or any(source.kind == "video" for source in sources)
    options = {name: getattr(arguments, name) for name in ("threshold", "tile", "tile_size", "device")}
    predictor = load(arguments.weights or newest_run_or_person(), bulk=bulk, **options)
    if arguments.heatmap and predictor.spec.architecture not in HEATMAP_MODELS:
        raise UserError(f"{predictor.spec.architecture} has no heatmap; leave out --heatmap")
    draws = not arguments.no_pictures and bool(arguments.out or arguments.heatmap or not results)
    out = output_folder(arguments.out) if arguments.out else new_folder(OUTPUTS / "detect") if draws or line else None
    status = 0
    with ExitStack() as stack:
        record = stack.enter_context(recorder(results, predictor, arguments.data))
        names = OutputNames(out, sources) if out and draws else None
        job = Job(predictor, record, names, arguments.heatmap, arguments.track, line)
        try:
            job.run(sources)
        except KeyboardInterrupt:
            note("Stopped; what was done is kept")
            status = INTERRUPTED
    amount = counted(job.frames, "image" if all(source.kind == "image" for source in sources) else "frame")
    print(f"Found {tally(job.totals)} in {amount} at threshold {predictor.threshold:g}")
    if job.counter and out:
        write_atomically(out / "counts.json", json.dumps(counts := job.counter.counts, indent=1))
        for direction in ("forward", "backward"):
            print(f"Crossed {direction}: {tally(+Counter({name: n[direction] for name, n in counts.items()}))}")
    if written := [str(place) for place in (out, results) if place]:
        note(f"Wrote {' and '.join(written)}")
    return status or int(job.failures > 0)


def _score(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError("must be between 0 and 1")
    return value


def _side(text: str) -> int:
    if not text.isdecimal() or int(text) < 32:
        raise argparse.ArgumentTypeError("must be a whole number of at least 32")
    return int(text)


def _line(text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        values = ()
    if len(values) != 4 or not all(map(math.isfinite, values)) or values[:2] == values[2:]:
        raise argparse.ArgumentTypeError("must be two different points in pixels, such as 0,216,768,216")
    return values
