import contextlib
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import centernet
from centernet.boxes import iou
from centernet.evaluation.coco import coco_means_by_size
from centernet.evaluation.scoring import Rules, Scores
from tests.support import detections, sample

A, B, FAR = (0, 0, 20, 20), (100, 100, 140, 140), (500, 500, 520, 520)
TINY = (300, 300, 304, 304)


def aps(truth, found, **rules):
    return {key: values[0] for key, values in Scores([truth], [found], Rules(1, **rules)).criteria.items()}


@pytest.mark.parametrize(
    ("truths", "found", "expected"),
    [
        ([A, B], [A, B], 1),
        ([A, B], [], 0),
        ([A, B], [A], 6 / 11),
        ([A, B], [FAR, A, B], 2 / 3),
        ([A, B], [A, FAR, B], (6 + 5 * 2 / 3) / 11),
        ([A, B], [A, A, B], (6 + 5 * 2 / 3) / 11),  # a duplicate is a false alarm
        ([A, TINY], [A], 1),  # a tiny box is not wanted
        ([A, TINY], [TINY, TINY, A], 1),  # nor held against a detection
    ],
)
def test_worked_cases(truths, found, expected):
    assert list(aps(sample(truths), detections(found)).values()) == pytest.approx([expected] * 3)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((0, 0, 40, 20), [0, 0, 0]),  # centre on the exclusive edge, IoU exactly 0.5
        ((5, 0, 25, 20), [1, 0, 1]),  # exactly 5 pixels apart
        ((9, 9, 11, 11), [1, 1, 0]),
    ],
)
def test_criteria_differ(box, expected):
    assert list(aps(sample([A]), detections([box])).values()) == expected


def test_distance_option_and_points():
    assert aps(sample([A]), detections([(5, 0, 25, 20)]), distance=6)["center_distance"] == 1
    assert aps(sample([(9, 9, 9, 9)]), detections([(12, 9, 12, 9)]), point_radius=8) == {"center_distance": 1}


def test_crowds_take_any_number_of_detections():
    found = detections([(100, 100, 120, 120), (118, 118, 138, 138), A])
    assert aps(sample([A, B], crowd=[0, 1]), found)["iou_50"] == 1


def test_class_without_truths_stays_out_of_means():
    scores = Scores([sample([A])], [detections([A, B], labels=[0, 1])], Rules(2))
    assert np.isnan(scores.criteria["iou_50"][1])
    assert scores.means["map"] == 1


def test_detections_on_a_background_image_are_false_alarms():
    scores = Scores([sample([A]), sample([])], [detections([A], [0.5]), detections([A], [0.9])], Rules(1))
    assert scores.criteria["iou_50"][0] == 0.5


def test_cap_per_class():
    assert aps(sample([A]), detections([FAR] * 30 + [A]), max_per_class=30)["iou_50"] == 0


def test_a_thousand_objects_can_score_one():
    boxes = [(x, y, x + 10, y + 10) for x in range(0, 800, 20) for y in range(0, 500, 20)]
    assert Scores([sample(boxes)], [detections(boxes)], Rules(1)).means["map"] == 1


def random_case(seed, images=6):
    rng = np.random.default_rng(seed)
    samples, found = [], []
    for image_id in rng.permutation(images):
        count = rng.integers(0, 8)
        corners = rng.integers(0, 60, (count, 2))
        boxes = np.hstack([corners, corners + rng.choice([8, 30, 40, 110], (count, 2))])
        samples.append(sample(boxes, rng.integers(0, 2, count), rng.random(count) < 0.15, int(image_id)))
        guesses = np.vstack([boxes, boxes, [A]]) + rng.integers(-3, 4, (2 * count + 1, 4))
        found.append(detections(guesses, rng.integers(1, 9, len(guesses)) / 10, rng.integers(0, 2, len(guesses))))
    return samples, found


@given(st.integers(0, 10**6))
def test_matcher_equals_a_plain_loop(seed):
    (truth,), (found,) = random_case(seed, 1)
    truth.crowd[:] = False
    scores = Scores([truth], [found], Rules(2))
    ranked, free, expected = scores.comparison.found, set(range(len(truth.boxes))), []
    for box, label in zip(ranked.boxes, ranked.labels, strict=True):
        fits = [(iou(box, truth.boxes[i]), i) for i in free if truth.labels[i] == label]
        fit, index = max(fits, default=(0, -1))
        expected.append(index if fit > 0.5 else -1)
        free.discard(expected[-1])
    assert scores.outcome.truth.tolist() == expected


@given(st.integers(0, 10**6))
def test_coco_figures_equal_pycocotools(seed):
    samples, found = random_case(seed)

    def record(image, box, label):
        return {"image_id": image.image_id, "category_id": int(label), "bbox": [*box[:2], *(box[2:] - box[:2])]}

    truths = [
        record(s, s.boxes[i], s.labels[i]) | {"iscrowd": int(s.crowd[i]), "area": s.areas[i]}
        for s in samples
        for i in range(len(s.boxes))
    ]
    results = [
        record(s, f.boxes[i], f.labels[i]) | {"score": f.scores[i]}
        for s, f in zip(samples, found, strict=True)
        for i in range(len(f))
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO()
        reference.dataset = {
            "images": [{"id": s.image_id} for s in samples],
            "annotations": [truth | {"id": number} for number, truth in enumerate(truths, 1)],
            "categories": [{"id": 0}, {"id": 1}],
        }
        reference.createIndex()
        evaluation = COCOeval(reference, reference.loadRes(results), "bbox")
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    scores = Scores(samples, found, Rules(2))
    ours = [*scores.means.values(), *coco_means_by_size(scores.comparison).values()]
    assert [-1 if value is None else value for value in ours] == pytest.approx(evaluation.stats[:6], abs=1e-9)


def test_known_coco_answer(real):
    figures = centernet.grade(real / "reference/coco_predictions.json", data=real / "reference/coco_truth.json").models[
        0
    ]
    assert [figures[key] for key in ("map", "map_50", "map_75")] == pytest.approx(
        [0.503647, 0.696973, 0.571667], abs=1e-5
    )


def test_known_supertux_answer(real, cli):
    predictions = real / "reference/supertux_predictions.jsonl.gz"
    result = cli("grade", predictions, "--data", real / "supertux.tar.gz", "--json", "g.json", "-v")
    with open("g.json") as file:
        graded = json.load(file)
    assert graded["images"] == 500
    for name, expected in json.loads((real / "reference/supertux_expected.json").read_text()).items():
        assert graded["models"][0]["classes"][name] == pytest.approx(expected, abs=0.003)
    assert "104.0 / 95" in result.out  # the format of `detect` cannot be checked on a results file
