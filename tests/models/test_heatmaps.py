from dataclasses import replace

import pytest
import torch

from centernet import extract_peak
from centernet.models.decode import decode
from centernet.models.losses import detection_losses
from centernet.models.network import Maps
from centernet.models.snapping import snapped
from centernet.models.targets import Objects, Targets, gaussian_footprints, make_targets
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
    owner, xy, _, gaussian = gaussian_footprints(targets, (ROWS, COLUMNS), SPEC.stride, wide=False)
    for row in gaussian.argsort():
        (x, y), box = xy[row], targets.boxes[owner[row]] / SPEC.stride
        scores[0, targets.labels[owner[row]], y, x] = gaussian[row]
        edges[0, :, y, x] = torch.cat([xy[row] + 1 - box[:2], box[2:] - xy[row]]).clamp(min=1e-6).log()
    return scores, edges


def votes_for(boxes):
    """Every cell knows the sides of the box whose centre is nearest."""
    boxes = torch.tensor(boxes).float() / SPEC.stride
    cells = torch.stack(torch.meshgrid(torch.arange(COLUMNS), torch.arange(ROWS), indexing="xy"), -1) + 0.5
    nearest = (cells[:, :, None] - (boxes[:, :2] + boxes[:, 2:]) / 2).norm(dim=-1).argmin(-1)
    offsets = (boxes[nearest] - cells.repeat(1, 1, 2)).permute(2, 0, 1) / 2
    return torch.cat([offsets, torch.full_like(offsets, 4.0)])[None]


def decoded(scores, edges, spec=SPEC, votes=None):
    abstentions = torch.full((len(scores), 8, ROWS, COLUMNS), -7.0)
    return decode(scores, edges, abstentions if votes is None else votes, spec)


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
    found = decoded(*encoded(objects(boxes, labels)))
    kept = found.scores[0] > 0
    order = found.boxes[0, kept, 0].argsort()
    assert torch.allclose(found.boxes[0, kept][order], torch.tensor(boxes).float(), atol=0.01)
    assert found.labels[0, kept][order].tolist() == labels


@pytest.mark.parametrize("most", [100, 1000])
def test_a_plateau_gives_one_box(most):
    scores, edges = encoded(objects([(20, 10, 140, 90)]))
    found = decoded(scores.clamp(max=0.8), edges, replace(SPEC, max_detections=most), votes_for([(20, 10, 140, 90)]))
    assert (found.scores > 0.1).sum() == 1


def test_a_second_guess_at_the_class_is_marked_down():
    scores, edges = encoded(objects([(20, 10, 140, 90)]))
    scores[:, 1] = 0.9 * scores[:, 0]
    found = decoded(scores, edges, votes=votes_for([(20, 10, 140, 90)]))
    assert found.labels[0, :2].tolist() == [0, 1]
    assert 0 < found.scores[0, 1] < found.scores[0, 0] * 0.6


@pytest.mark.parametrize(("tiny", "count"), [(False, 1), (True, 2)])
def test_a_tiny_object_survives_beside_a_plainer_one(tiny, count):
    boxes = [(40.0, 40, 47, 47), (49, 41, 56, 48)]
    scores, edges = encoded(objects(boxes))
    scores[0, 0, 5, 6] = 0.8
    found = decoded(scores, edges, replace(SPEC, tiny=tiny))
    assert torch.allclose(found.boxes[found.scores > 0], torch.tensor(boxes[:count]), atol=0.01)


def test_a_tiny_box_is_marked_down_by_how_far_it_overlaps_a_better_one():
    def second_score(left):
        scores, edges = encoded(objects([(40, 40, 60, 50), (left, 40, left + 20, 50)]))
        scores[..., 7:] *= 0.9
        return decoded(scores * (scores > 0.8), edges, replace(SPEC, tiny=True)).scores[0, 1]

    assert 0 < second_score(47) < 0.8 * second_score(53) < 0.8 * second_score(62)


def test_decoding_is_batched():
    maps = [encoded(objects([box])) for box in ((10, 10, 50, 50), (90, 30, 150, 90))]
    found = decoded(*(torch.cat(parts) for parts in zip(*maps, strict=True)))
    assert found.boxes[:, 0].round().tolist() == [[10, 10, 50, 50], [90, 30, 150, 90]]


def test_sides_snap_to_the_votes_of_their_own_image():
    truths = [(10, 12, 70, 80), (60, 20, 151, 70)]
    votes = torch.cat([votes_for([box]) for box in truths])
    loose = torch.tensor(truths) + torch.tensor([5.0, -6, 4, 7])
    boxes, support = snapped(loose, torch.arange(2), votes, SPEC.stride)
    assert torch.allclose(boxes, torch.tensor(truths).float(), atol=0.05)
    assert (support > 0.95).all()
    votes[:, :4] += torch.randn(votes[:, :4].shape, generator=torch.Generator().manual_seed(0)) / 2
    assert (snapped(loose, torch.arange(2), votes, SPEC.stride)[1] < 0.7).all()


def test_mirrored_maps_describe_the_mirrored_box():
    box, mirror_image = (10, 12, 70, 80), (90, 12, 150, 80)
    scores, edges = encoded(objects([box]))
    maps = Maps(scores, edges, scores[:, :1], votes_for([box])).mirrored()
    assert torch.allclose(maps.votes, votes_for([mirror_image]))
    assert decoded(maps.heat, maps.edges).boxes[0, 0].round().tolist() == list(mirror_image)


def losses(heat, targets, edges=None):
    edges = torch.zeros(1, 4, ROWS, COLUMNS) if edges is None else edges
    votes = votes_for(targets.boxes.tolist() or [(0, 0, 9, 9)])
    maps = Maps(heat, edges, torch.full((1, 1, ROWS, COLUMNS), 20.0), votes)
    return detection_losses(maps, make_targets(targets, 1, (ROWS, COLUMNS), SPEC), SPEC)


def test_perfect_maps_have_no_loss():
    targets = objects([(10, 10, 50, 80), (110, 20, 140, 50)], [0, 1])
    scores, edges = encoded(targets)
    heat = torch.where(scores == 1, 20.0, torch.where(scores > 0, -20.0, -40.0))
    assert all(loss < 1e-3 for loss in losses(heat, targets, edges).values())


def test_cells_beside_a_centre_learn_its_class():
    targets = objects([(10, 10, 70, 80)], [1])
    scores, _ = encoded(targets)
    heat = torch.zeros_like(scores, requires_grad=True)
    losses(heat, targets)["class"].backward()
    beside = (scores[0, 1] > 0.1) & (scores[0, 1] < 1)
    assert beside.any() and (heat.grad[0, 1][beside] < 0).all() and (heat.grad[0, 0][beside] > 0).all()
    assert not heat.grad[0, :, :, COLUMNS // 2 :].any()


def test_background_image_has_a_finite_loss():
    found = losses(torch.zeros(1, 2, ROWS, COLUMNS), objects([]))
    assert 0 < found["heatmap"] < torch.inf
    assert found["box"] == found["quality"] == found["snap"] == found["class"] == 0


def test_ignored_regions_cost_nothing():
    heat = torch.full((1, 2, ROWS, COLUMNS), -20.0)
    heat[0, 0, 2:5, 2:5] = 5
    assert (
        losses(heat, objects([(10, 10, 50, 50)], ignored=True))["heatmap"]
        < 1e-6
        < 1
        < losses(heat, objects([]))["heatmap"]
    )


@pytest.mark.parametrize(("tiny", "first"), [(False, 1), (True, 0)])
def test_agreeing_votes_raise_a_score_unless_objects_are_tiny(tiny, first):
    boxes = [(10, 10, 50, 80), (100, 10, 150, 90)]
    scores, edges = encoded(objects(boxes, [0, 1]))
    scores[:, 1] *= 0.9
    votes = votes_for(boxes)
    votes[:, 4:, :, : COLUMNS // 2] = -2
    found = decoded(scores, edges, replace(SPEC, tiny=tiny), votes)
    assert found.labels[0, found.scores[0].argmax()] == first


@pytest.mark.parametrize(
    ("side", "scale", "least", "most"), [(3, 1, 0.4, 0.5), (12, 4, 0.4, 0.5), (7, 1, 0.95, 1), (90, 1, 0.69, 0.71)]
)
def test_among_tiny_objects_specks_and_large_boxes_are_marked_down(side, scale, least, most):
    box = (2, 2, 2 + side, 2 + side)
    found = decoded(*encoded(objects([box])), replace(SPEC, tiny=True, scale=scale))
    assert least < found.scores.max() <= most


@pytest.mark.parametrize("changes", [{}, {"tiny": True}, {"points": True}, {"max_detections": 900}])
def test_decoding_and_losses_never_read_a_value_back(changes):
    """Meta tensors hold no values, so whatever would make the host wait for a GPU fails on them."""
    spec = replace(SPEC, **changes)
    maps = Maps(*torch.empty(3, 15, ROWS, COLUMNS, device="meta").split([2, 4, 1, 8], 1))
    assert decode(maps.heat, maps.edges, maps.votes, spec).boxes.shape == (3, spec.max_detections, 4)
    targets = make_targets(objects([(10, 10, 50, 80)]), 3, (ROWS, COLUMNS), spec)
    losses = detection_losses(maps, Targets(*(table.to("meta") for table in targets)), spec)
    assert all(loss.is_meta for loss in losses.values())
