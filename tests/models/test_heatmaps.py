from dataclasses import replace

import pytest
import torch

from centernet import extract_peak
from centernet.models.decode import decode
from centernet.models.losses import detection_losses
from centernet.models.network import Maps
from centernet.models.targets import Objects, gaussian_footprints
from centernet.models.task_checks import check_extract_peak
from centernet.spec import ModelSpec

SPEC = ModelSpec("nano", ["a", "b"], (160, 96), stride=8, object_size=24)
ROWS, COLUMNS = 12, 20


def objects(boxes, labels=None, ignored=False):
    count = len(boxes)
    zeros = torch.zeros(count, dtype=torch.long)
    labels = zeros if labels is None else torch.tensor(labels)
    return Objects(torch.tensor(boxes).float().view(-1, 4), labels, zeros, torch.full((count,), ignored))


def encoded(targets):
    """The heatmap and edges that a perfect network would give."""
    scores, edges = torch.zeros(1, 2, ROWS, COLUMNS), torch.zeros(1, 4, ROWS, COLUMNS)
    owner, xy, _, gaussian = gaussian_footprints(targets, (ROWS, COLUMNS), SPEC.stride)
    for row in gaussian.argsort():
        (x, y), box = xy[row], targets.boxes[owner[row]] / SPEC.stride
        scores[0, targets.labels[owner[row]], y, x] = gaussian[row]
        edges[0, :, y, x] = torch.cat([xy[row] + 1 - box[:2], box[2:] - xy[row]]).clamp(min=1e-6).log()
    return scores, edges


def test_extract_peak_worked_case():
    heatmap = torch.tensor([[1.0, 0, 0, 0, 3], [0, 0, 0, 0, 2], [-9, 0, 0, 0, 0]])
    assert extract_peak(heatmap, 3, min_score=0) == [(3.0, 4, 0), (1.0, 0, 0)]
    assert extract_peak(heatmap, 3, min_score=1) == [(3.0, 4, 0)]
    assert extract_peak(heatmap, 3, max_det=1) == [(3.0, 4, 0)]
    assert extract_peak(heatmap, max_det=0) == []


def test_every_cell_of_a_plateau_is_a_peak():
    assert sorted(extract_peak(torch.ones(2, 2), max_det=99)) == [(1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)]


def test_extract_peak_against_a_plain_search():
    assert check_extract_peak(extract_peak) == ""
    assert check_extract_peak(lambda *a, **k: [(s, y, x) for s, x, y in extract_peak(*a, **k)]) != ""


@pytest.mark.parametrize(
    ("boxes", "labels"),
    [
        ([(0, 0, 30.5, 96), (131.25, 70, 160, 96)], [0, 1]),  # on the edges
        ([(41, 42, 43.5, 46)], [1]),  # smaller than a cell
        ([(10, 10, 30, 80), (28, 10, 48, 80)], [0, 0]),  # neighbours
        ([(0, 0, 160, 96)], [0]),
    ],
)
def test_encode_then_decode(boxes, labels):
    found = decode(*encoded(objects(boxes, labels)), SPEC)
    kept = found.scores[0] > 0.1
    order = found.boxes[0, kept, 0].argsort()
    assert torch.allclose(found.boxes[0, kept][order], torch.tensor(boxes).float(), atol=0.01)
    assert found.labels[0, kept][order].tolist() == labels


@pytest.mark.parametrize("most", [100, 1000])
def test_a_plateau_gives_one_box(most):
    scores, edges = encoded(objects([(20, 10, 140, 90)]))
    assert (decode(scores.clamp(max=0.5), edges, replace(SPEC, max_detections=most)).scores > 0.1).sum() == 1


def test_decoding_is_batched():
    maps = [encoded(objects([box])) for box in ((10, 10, 50, 50), (90, 30, 150, 90))]
    found = decode(*(torch.cat(parts) for parts in zip(*maps, strict=True)), SPEC)
    assert found.boxes[:, 0].round().tolist() == [[10, 10, 50, 50], [90, 30, 150, 90]]


def losses(heat, targets, edges=None):
    edges = torch.zeros(1, 4, ROWS, COLUMNS) if edges is None else edges
    return detection_losses(Maps(heat, edges, torch.full((1, 1, ROWS, COLUMNS), 20.0)), targets, SPEC.stride, True)


def test_perfect_maps_have_no_loss():
    targets = objects([(10, 10, 70, 80), (100, 20, 130, 50)], [0, 1])
    scores, edges = encoded(targets)
    assert all(loss < 1e-3 for loss in losses(torch.where(scores == 1, 20.0, -20.0), targets, edges).values())


def test_background_image_has_a_finite_loss():
    found = losses(torch.zeros(1, 2, ROWS, COLUMNS), objects([]))
    assert 0 < found["heatmap"] < torch.inf
    assert found["box"] == found["quality"] == 0


def test_ignored_regions_cost_nothing():
    heat = torch.full((1, 2, ROWS, COLUMNS), -20.0)
    heat[0, 0, 2:5, 2:5] = 5
    assert (
        losses(heat, objects([(10, 10, 50, 50)], ignored=True))["heatmap"]
        < 1e-6
        < 1
        < losses(heat, objects([]))["heatmap"]
    )


@pytest.mark.parametrize(("even_sizes", "first"), [(False, 0), (True, 1)])
def test_with_even_sizes_a_broad_peak_outranks_a_spike(even_sizes, first):
    scores, edges = encoded(objects([(10, 10, 18, 18), (60, 10, 150, 90)], [0, 1]))
    scores[:, 1] *= 0.9
    found = decode(scores, edges, replace(SPEC, even_sizes=even_sizes))
    assert (found.scores > 0).sum() == 2
    assert found.labels[0, found.scores[0].argmax()] == first
