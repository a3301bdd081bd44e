import numpy as np
import pytest

from centernet.evaluation.bootstrap import Interval, resampled_headlines
from centernet.evaluation.failures import KINDS, find_failures
from centernet.evaluation.score_quality import score_quality
from centernet.evaluation.scorecard import ap_lines
from centernet.evaluation.scoring import Rules, Scores
from centernet.evaluation.threshold import Sweep
from tests.evaluation.test_scores import random_case
from tests.support import detections, sample


def box(slot, shift=0):
    return 100 * slot + shift, 0, 100 * slot + 40 + shift, 40


def scored(truths, found):
    return Scores([truths], [found], Rules(2))


def test_best_threshold_lies_between_the_last_hit_and_the_next_miss():
    found = detections([box(0), box(0), box(1), box(7), box(8)], [0.9, 0.8, 0.6, 0.2, 0.1])
    best = Sweep.of(scored(sample([box(0), box(1)]), found)).best()
    assert (best.threshold, best.precision, best.recall, best.f1) == (0.4, 2 / 3, 1, 0.8)


def test_one_error_of_each_kind():
    truths = sample([box(0), box(1), box(2), box(3)], [0, 0, 1, 0])
    found = detections([box(9), box(0), box(0, 2), box(1, 25), box(2)], [0.9, 0.8, 0.7, 0.6, 0.5])
    failures = find_failures(scored(truths, found), 0.3)
    assert failures.counts == dict.fromkeys(KINDS, 1)
    assert failures.missed.tolist() == [False, False, False, True]
    assert failures.confusion.tolist() == [[1, 0, 2], [1, 0, 0], [3, 0, 0]]
    # Class 0 has AP 0.5 up to recall 1/3, which is 34 of the 101 recalls; class 1 has none.
    assert failures.costs["false_alarm"] == pytest.approx(34 / 101 * 0.5 / 2)
    assert failures.costs["wrong_class"] == pytest.approx(0.5)
    assert failures.costs["missed"] == pytest.approx(33 / 101 * 2 / 6 / 2)  # a second hit, in sixth place
    assert failures.costs["loose_box"] == pytest.approx(33 / 101 * 0.5 / 2)
    assert failures.costs["duplicate"] == 0


def test_score_quality():
    truths = sample([box(0), box(1)])
    agreeing = score_quality(scored(truths, detections([box(0), box(1, 2), box(0, 4), box(1, 9)])))
    assert (agreeing.correlation, agreeing.contested, agreeing.misranked) == (pytest.approx(1), 2, 0)
    assert score_quality(scored(truths, detections([box(0, 9), box(0), box(1)]))).misranked == 1


def test_a_resample_scores_like_the_repeated_images():
    samples, found = random_case(3, 8)
    rng = np.random.default_rng(1)
    found = [detections(f.boxes, rng.random(len(f)), f.labels) for f in found]
    values = resampled_headlines(Scores(samples, found, Rules(2)))
    for copies, value in zip(np.random.default_rng(0).multinomial(8, np.full(8, 1 / 8), 5), values, strict=False):
        picked = np.repeat(np.arange(8), copies)
        assert value == pytest.approx(
            Scores([samples[i] for i in picked], [found[i] for i in picked], Rules(2)).headline
        )


def test_interval_narrows_with_more_images():
    small, large = (Interval.of(resampled_headlines(Scores(*random_case(0, n), Rules(2)))) for n in (20, 500))
    assert 0 < 2 * (large.high - large.low) < small.high - small.low


def test_scorecard_is_linear_between_its_limits():
    aps = {"kart": 0.625, "bomb": 0.1, "pickup": 0.9}
    lines = ap_lines({name: dict.fromkeys(("inside_box", "center_distance", "iou_50"), ap) for name, ap in aps.items()})
    assert [line.earned for line in lines] == [5, 0, 10, 7.5, 0, 15, 3, 0, 3]
