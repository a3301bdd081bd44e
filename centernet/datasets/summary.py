"""A dataset in words: the short form that training prints, and the long one of `centernet check`."""

from collections import defaultdict
from typing import Any

import numpy as np

from centernet.console import counted, table
from centernet.datasets.dataset import Dataset, Problem
from centernet.datasets.measures import object_sides
from centernet.datasets.sizing import choose_sizing

_FILES_SHOWN = 20
_PERCENTILES = (5, 50, 95)


def short_summary(dataset: Dataset) -> str:
    lines = [_headline(dataset)]
    for kind, problems in _by_kind(dataset).items():
        first = problems[0].detail if problems[0].file == dataset.name else problems[0].file
        lines.append(
            f"  {len(problems):,} x {kind}" + (f": {first}" if first else "") + (", ..." * (len(problems) > 1))
        )
    return "\n".join(lines + ["  `centernet check` lists them all"] * bool(dataset.problems))


def long_summary(dataset: Dataset) -> str:
    facts = summary_json(dataset)
    rows = [["class", *dataset.splits, *(["smallest 5%", "median", "largest 5%"] * (not dataset.points))]]
    for name in dataset.classes:
        sizes = [f"{side:.0f} px" for side in facts["object_sizes"].get(name, ())]
        rows.append([name, *(f"{split['classes'][name]:,}" for split in facts["splits"].values()), *sizes])
    parts = [_headline(dataset), table(rows), f"Training would use {choose_sizing(dataset)}."]
    for kind, problems in _by_kind(dataset).items():
        lines = [f"  {p.file}" + (f": {p.detail}" if p.detail else "") for p in problems[:_FILES_SHOWN]]
        if len(problems) > _FILES_SHOWN:
            lines.append(f"  and {len(problems) - _FILES_SHOWN:,} more; --json lists all")
        parts.append("\n".join([f"{len(problems):,} x {kind}", *lines]))
    return "\n\n".join(parts + ["Nothing was repaired or left out."] * (not dataset.problems))


def summary_json(dataset: Dataset) -> dict[str, Any]:
    splits = {}
    for name, samples in dataset.splits.items():
        labels = np.concatenate([np.zeros(0, np.int64), *(sample.labels for sample in samples)])
        counts = dict(zip(dataset.classes, np.bincount(labels, minlength=len(dataset.classes)).tolist(), strict=True))
        splits[name] = {"images": len(samples), "boxes": len(labels), "classes": counts}
    sides, _, labels = object_sides(dataset.split("all"))
    sized = np.unique(labels[:0] if dataset.points else labels)
    sizing = choose_sizing(dataset)
    return {
        "format": dataset.format,
        "classes": dataset.classes,
        "points": dataset.points,
        "splits": splits,
        "split_seed": dataset.split_seed,
        "object_sizes": {dataset.classes[i]: np.percentile(sides[labels == i], _PERCENTILES).tolist() for i in sized},
        "input": {"size": sizing.size, "stride": sizing.stride, "tiled": sizing.tiled},
        "problems": [{"file": problem.file, "message": problem.message} for problem in dataset.problems],
    }


def _headline(dataset: Dataset) -> str:
    noun = "point" if dataset.points else "box"
    splits = "; ".join(
        f"{name} {counted(len(samples), 'image')}, {counted(sum(len(s.boxes) for s in samples), noun)}"
        for name, samples in dataset.splits.items()
    )
    origin = "its own split" if dataset.split_seed is None else f"cut 80/20 with split seed {dataset.split_seed}"
    return f"{dataset.name}: {dataset.format} labels, {counted(len(dataset.classes), 'class')}, {origin}\n  {splits}"


def _by_kind(dataset: Dataset) -> dict[str, list[Problem]]:
    groups = defaultdict(list)
    for problem in dataset.problems:
        groups[problem.kind].append(problem)
    return groups
