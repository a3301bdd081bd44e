"""Every error sorted into one of five kinds, with what each kind costs."""

from dataclasses import dataclass

import numpy as np

from centernet.boxes import Array
from centernet.evaluation.precision import COCO_RECALLS, class_aps, mean_of_known, wanted_counts
from centernet.evaluation.scoring import Scores

KINDS = ("missed", "false_alarm", "loose_box", "duplicate", "wrong_class")
ADVICE = {
    "missed": "label more objects like these, or raise --size if they are small",
    "false_alarm": "check whether these are unlabelled objects; if not, add such scenes as background images",
    "loose_box": "check that the labels are drawn to one rule, then train longer or raise --size",
    "duplicate": "train longer, or raise the threshold",
    "wrong_class": "check the labels of the confused classes, and add examples of the rarer one",
}
NEAR = 0.1  # a detection that fits an object less than this has nothing to do with it
_MISSED, _FALSE_ALARM, _LOOSE, _DUPLICATE, _WRONG_CLASS = range(5)
_CORRECT = -1


@dataclass(frozen=True)
class Failures:
    """`kind` (N,) of each detection indexes `KINDS`, or is -1. `about` is the truth it concerns, or -1, by `fit`.

    The rest holds at `threshold`. `costs` are the AP50 that mending one kind's errors would gain: a missed object
    is then found at the threshold, a loose or wrongly classed box is put right, and others are removed.
    `confusion[truth, detected]` has a last row and column for "nothing".
    """

    threshold: float
    kind: Array
    about: Array
    fit: Array
    missed: Array
    counts: dict[str, int]
    costs: dict[str, float]
    confusion: Array


def find_failures(scores: Scores, threshold: float) -> Failures:
    comparison, outcome = scores.comparison, scores.outcome
    pairs = comparison.pairs
    own, own_fit = best_truths(scores, pairs.same_class)
    other, other_fit = best_truths(scores, ~pairs.same_class)
    kind = np.select(
        [outcome.hit | ~outcome.counted, own_fit > 0.5, other_fit > 0.5, own_fit >= NEAR],
        [_CORRECT, _DUPLICATE, _WRONG_CLASS, _LOOSE],
        _FALSE_ALARM,
    )
    about = np.select([kind == _CORRECT, kind == _WRONG_CLASS, kind == _FALSE_ALARM], [outcome.truth, other, -1], own)
    shown = comparison.found.scores >= threshold
    missed = outcome.wanted & ~_touched(scores, about[shown])
    counts = {name: int(np.count_nonzero(shown & (kind == index))) for index, name in enumerate(KINDS)}
    counts["missed"] = int(missed.sum())
    fit = np.where(kind == _WRONG_CLASS, other_fit, own_fit)
    costs, confusion = _costs(scores, kind, about, shown, missed), _confusion(scores, kind, about, shown)
    return Failures(threshold, kind, about, fit, missed, counts, costs, confusion)


def best_truths(scores: Scores, among: Array) -> tuple[Array, Array]:
    """For each detection, the wanted truth that it fits best `among` the pairs (or -1), and that fit."""
    pairs = scores.comparison.pairs
    chosen = np.flatnonzero(among & scores.wanted[pairs.truth] & (scores.fit >= NEAR))
    truth, fit = np.full(len(scores.outcome.hit), -1), np.zeros(len(scores.outcome.hit))
    np.maximum.at(fit, pairs.found[chosen], scores.fit[chosen])
    chosen = chosen[scores.fit[chosen] == fit[pairs.found[chosen]]]
    truth[pairs.found[chosen]] = pairs.truth[chosen]
    return truth, fit


def _touched(scores: Scores, truths: Array) -> Array:
    touched = np.zeros(len(scores.wanted), bool)
    touched[truths[truths >= 0]] = True
    return touched


def _claims(scores: Scores, candidates: Array, about: Array, found_truths: Array) -> Array:
    """Of the `candidates`, the best-scored detection on each truth that is not among `found_truths`."""
    indices = np.flatnonzero(candidates)
    indices = indices[~_touched(scores, found_truths)[about[indices]]]
    return indices[np.unique(about[indices], return_index=True)[1]]


def _costs(scores: Scores, kind: Array, about: Array, shown: Array, missed: Array) -> dict[str, float]:
    comparison, outcome = scores.comparison, scores.outcome
    wanted = wanted_counts(comparison, outcome.wanted)

    def mean_ap(labels: Array, hit: Array, counted: Array) -> float:
        return mean_of_known(class_aps(labels, hit, counted, wanted, COCO_RECALLS)) or 0.0

    base = mean_ap(comparison.found.labels, outcome.hit, outcome.counted)
    costs = {}
    for index, name in enumerate(KINDS):
        labels, hit, errors = comparison.found.labels.copy(), outcome.hit.copy(), shown & (kind == index)
        mended = _claims(scores, errors & (index in (_LOOSE, _WRONG_CLASS)), about, about[hit & shown])
        added = missed & (index == _MISSED)
        # An object that is now found no longer needs the faint detection that found it before.
        superseded = hit & np.append(added | _touched(scores, about[mended]), False)[about]
        counted = outcome.counted & ~errors & ~superseded
        labels[mended], hit[mended], counted[mended] = comparison.truths.labels[about[mended]], True, True
        at, new = int(shown.sum()), np.ones(added.sum(), bool)
        ranking = (
            np.insert(labels, at, comparison.truths.labels[added]),
            np.insert(hit, at, new),
            np.insert(counted, at, new),
        )
        costs[name] = max(0.0, mean_ap(*ranking) - base)
    return costs


def _confusion(scores: Scores, kind: Array, about: Array, shown: Array) -> Array:
    comparison, outcome = scores.comparison, scores.outcome
    nothing = comparison.class_count
    paired = outcome.hit & shown
    paired[_claims(scores, shown & (kind == _WRONG_CLASS), about, about[paired])] = True
    matrix = np.zeros((nothing + 1, nothing + 1), np.int64)
    np.add.at(matrix, (comparison.truths.labels[about[paired]], comparison.found.labels[paired]), 1)
    np.add.at(matrix[nothing], comparison.found.labels[shown & outcome.counted & ~paired], 1)
    np.add.at(matrix[:, nothing], comparison.truths.labels[outcome.wanted & ~_touched(scores, about[paired])], 1)
    return matrix
