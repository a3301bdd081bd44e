"""Truths and detections of many images as flat arrays, with every pair that lies close enough to matter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from centernet import boxes as geometry
from centernet.boxes import Array
from centernet.datasets.dataset import Sample
from centernet.detections import Detections


@dataclass(frozen=True)
class Truths:
    image: Array
    boxes: Array
    labels: Array
    crowd: Array
    areas: Array


@dataclass(frozen=True)
class Found:
    """All detections, best score first. `rank` counts from 0 within a detection's image and class."""

    image: Array
    boxes: Array
    labels: Array
    scores: Array
    rank: Array


@dataclass(frozen=True)
class Pairs:
    """Indices of a detection and a truth in one image, of any classes, and how well they agree.

    Against a crowd region, `iou` is the share of the detection that lies in it, as in COCO.
    """

    found: Array
    truth: Array
    same_class: Array
    iou: Array
    distance: Array
    inside: Array


@dataclass(frozen=True)
class Comparison:
    image_count: int
    class_count: int
    truths: Truths
    found: Found
    pairs: Pairs


def compare(
    samples: Sequence[Sample],
    detections: Sequence[Detections],
    class_count: int,
    reach: float,
    max_per_class: int | None = None,
) -> Comparison:
    """Pair whatever touches, or lies within `reach` pixels of, a truth."""
    truths = Truths(
        np.repeat(np.arange(len(samples)), [len(sample.boxes) for sample in samples]),
        *(np.concatenate([getattr(s, field) for s in samples]) for field in ("boxes", "labels", "crowd", "areas")),
    )
    found = _ranked(samples, detections, class_count, max_per_class)
    by_image = np.argsort(found.image, kind="stable")
    found_starts = np.searchsorted(found.image[by_image], np.arange(len(samples) + 1))
    truth_starts = np.searchsorted(truths.image, np.arange(len(samples) + 1))
    # With the upper corner negated, "touches" is one comparison over four rows.
    found_edges = (found.boxes[by_image] * (1, 1, -1, -1)).T[:, :, None].copy()
    truth_edges = (truths.boxes[:, [2, 3, 0, 1]] * (1, 1, -1, -1) + reach).T[:, None].copy()
    found_parts, truth_parts = [], []
    for image in range(len(samples)):
        f0, f1, t0, t1 = *found_starts[image : image + 2], *truth_starts[image : image + 2]
        rows, columns = np.nonzero((found_edges[:, f0:f1] <= truth_edges[..., t0:t1]).all(0))
        found_parts.append(rows + f0)
        truth_parts.append(columns + t0)
    pairs = _measured(found, truths, by_image[np.concatenate(found_parts)], np.concatenate(truth_parts))
    return Comparison(len(samples), class_count, truths, found, pairs)


def _ranked(
    samples: Sequence[Sample], detections: Sequence[Detections], class_count: int, max_per_class: int | None
) -> Found:
    flat = Detections.concatenate(detections)
    image = np.repeat(np.arange(len(detections)), [len(found) for found in detections])
    # Equal scores go by image id, as pycocotools has them.
    ids = [sample.image_id for sample in samples]
    id_order = np.argsort(np.argsort(np.array(ids))) if None not in ids else np.arange(len(samples))
    order = np.lexsort((id_order[image], -flat.scores))
    group = (image * class_count + flat.labels)[order]
    grouped = np.argsort(group, kind="stable")
    rank = np.empty(len(order), np.int64)
    rank[grouped] = np.arange(len(order)) - np.searchsorted(group[grouped], group[grouped])
    if max_per_class is not None:
        order, rank = order[rank < max_per_class], rank[rank < max_per_class]
    return Found(image[order], flat.boxes[order].astype(np.float64), flat.labels[order], flat.scores[order], rank)


def _measured(found: Found, truths: Truths, found_index: Array, truth_index: Array) -> Pairs:
    ours, theirs = found.boxes[found_index], truths.boxes[truth_index]
    overlap, crowd = geometry.iou(ours, theirs), truths.crowd[truth_index]
    overlap[crowd] = geometry.intersections(ours[crowd], theirs[crowd]) / geometry.areas(ours[crowd]).clip(1e-12)
    centre = geometry.centers(ours)
    inside = np.logical_and.reduce((centre >= theirs[:, :2]) & (centre < theirs[:, 2:]), 1)
    same_class = found.labels[found_index] == truths.labels[truth_index]
    return Pairs(found_index, truth_index, same_class, overlap, geometry.distances(ours, theirs), inside)
