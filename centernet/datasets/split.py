"""Deciding which images train and which validate, with no image on both sides."""

import random
import re
from collections import defaultdict

from centernet.datasets.dataset import SPLITS, Dataset, Problem, Sample
from centernet.datasets.tree import name_of

DEFAULT_SPLIT_SEED = 42
_VALIDATION_SHARE = 0.2
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9A-Za-z]{6,}\.\w+")


def settle_splits(dataset: Dataset, declared: dict[Sample, frozenset[str]], split_seed: int) -> None:
    """Fill `dataset.splits` from the splits that each sample is declared to be in, or by our own cut."""
    train, val, test = ([sample for sample in declared if split in declared[sample]] for split in SPLITS)
    loose = [sample for sample, splits in declared.items() if not splits]
    if not val and (train or loose):
        val, test = test, []
        dataset.test_validates = bool(val)
    if not train or not val:
        train, loose = train + loose, []
    if not train:
        train, val, test = (val, [], test) if val else (test, [], [])
    dataset.problems += [Problem(sample.name, "image that is in no split left out") for sample in loose]
    # A test split that repeats the validation split is only a second name for it.
    validating = set(val)
    test = [sample for sample in test if sample not in validating]
    copies = _copies(train, val)
    if len(copies) > len(train) / 2:
        dataset.problems.append(Problem(dataset.name, "validation repeats the training set, so the split is cut anew"))
        train, val = list(dict.fromkeys(train + val)), []
    if not val:
        train, val = cut(train, split_seed)
        dataset.split_seed = split_seed
    copies = _copies(train, val + test)
    for sample, original in copies.items():
        likeness = "identical to" if sample.fingerprint == original.fingerprint else "augmented copy of"
        kind = "training image that leaks a held-out image left out"
        dataset.problems.append(Problem(sample.name, kind, f"{likeness} {original.name}"))
    train = [sample for sample in train if sample not in copies]
    dataset.splits = {"train": train, "val": val} | ({"test": test} if test else {})
    for samples in dataset.splits.values():
        _report_repeats(samples, dataset.problems)


def cut(samples: list[Sample], split_seed: int) -> tuple[list[Sample], list[Sample]]:
    """Sort by file name, shuffle, and validate on the first fifth. Copies of one picture stay together."""
    groups: list[list[Sample]] = []
    group_of: dict[str, list[Sample]] = {}
    for sample in sorted(samples, key=lambda sample: (name_of(sample.name), sample.name)):
        group = next((group_of[key] for key in _identities(sample) if key in group_of), [])
        if not group:
            groups.append(group)
        group.append(sample)
        group_of.update(dict.fromkeys(_identities(sample), group))
    random.Random(split_seed).shuffle(groups)
    count = max(1, round(len(groups) * _VALIDATION_SHARE)) if len(groups) > 1 else 0
    train, val = ([sample for group in side for sample in group] for side in (groups[count:], groups[:count]))
    return sorted(train, key=lambda sample: sample.name), sorted(val, key=lambda sample: sample.name)


def _identities(sample: Sample) -> list[str]:
    """Keys that a sample shares with its copies: its content, and the original's name that Roboflow keeps."""
    original = _ROBOFLOW_COPY.fullmatch(name_of(sample.name))
    return [sample.fingerprint or f"name:{sample.name}", *([f"original:{original[1]}"] if original else [])]


def _copies(samples: list[Sample], originals: list[Sample]) -> dict[Sample, Sample]:
    known = {key: sample for sample in originals for key in _identities(sample)}
    return {sample: known[key] for sample in samples for key in reversed(_identities(sample)) if key in known}


def _report_repeats(samples: list[Sample], problems: list[Problem]) -> None:
    names = defaultdict(list)
    for sample in samples:
        names[sample.fingerprint or sample.name].append(sample.name)
    for first, *others in names.values():
        problems += [Problem(name, "duplicate image within a split", f"identical to {first}") for name in others]
