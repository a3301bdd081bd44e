"""The one matcher: detections in falling score, each true box used once."""

from dataclasses import dataclass

import numpy as np

from centernet.boxes import Array
from centernet.evaluation.comparison import Comparison


@dataclass(frozen=True)
class Outcome:
    """For each detection: the `truth` it took or -1, whether it is a `hit`, and whether it is `counted` at all.

    `wanted` marks the truths that a detector has to find.
    """

    truth: Array
    hit: Array
    counted: Array
    wanted: Array


def match(comparison: Comparison, allowed: Array, fit: Array, wanted: Array, reusable: Array) -> Outcome:
    """Give each detection the best-fitting free truth of its class among the `allowed` pairs.

    A wanted truth goes before an unwanted one. `reusable` truths, such as crowds, take any number of detections.
    """
    pairs = comparison.pairs
    chosen = np.flatnonzero(allowed & pairs.same_class)
    found, truth = pairs.found[chosen], pairs.truth[chosen]
    order = np.lexsort((-truth, -fit[chosen], ~wanted[truth], found))
    found, truth = found[order], truth[order]
    taken_by = np.full(len(comparison.found.scores), -1)
    used = np.zeros(len(wanted), bool)
    first_claim = np.empty(len(wanted), np.int64)
    # A pair that is first in line for both its detection and its truth is one that a loop in score order
    # would take. Taking all such pairs at once needs only a few rounds.
    while len(found):
        position = np.arange(len(found))
        first_claim[truth] = len(found)
        np.minimum.at(first_claim, truth, position)
        take = (np.diff(found, prepend=-1) != 0) & ((first_claim[truth] == position) | reusable[truth])
        taken_by[found[take]] = truth[take]
        used[truth[take]] = ~reusable[truth[take]]
        remaining = (taken_by[found] < 0) & ~used[truth]
        found, truth = found[remaining], truth[remaining]
    hit = np.append(wanted, False)[taken_by]
    return Outcome(taken_by, hit, hit | (taken_by < 0), wanted)
