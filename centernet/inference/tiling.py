"""Detecting in overlapping tiles, for objects that shrinking a large image would lose."""

import math

import numpy as np

from centernet.boxes import Array, distances, iou
from centernet.detections import Detections
from centernet.images import Picture
from centernet.inference.backend import Backend
from centernet.inference.predictor import Predictor, View
from centernet.letterbox import Letterbox

_OVERLAP = 0.25
_EDGE_INPUT_PIXELS = 3  # a box that ends this near a tile's inner edge is taken to be cut by it


class TiledPredictor(Predictor):
    """Tiles are seen at the scale that the model was trained at, unless `tile_size` (image pixels) sets another."""

    def __init__(self, backend: Backend, threshold: float | None = None, tile_size: int | None = None) -> None:
        super().__init__(backend, threshold)
        self.scale = max(self.spec.size_wh) / tile_size if tile_size else self.spec.scale

    def scale_for(self, width: int, height: int) -> float:
        return self.scale

    def views(self, picture: Picture) -> list[View]:
        reduced_x, reduced_y = picture.pixels.shape[1] / picture.width, picture.pixels.shape[0] / picture.height
        views = []
        for y0, y1 in _spans(picture.height, self.spec.size_wh[1] / self.scale):
            for x0, x1 in _spans(picture.width, self.spec.size_wh[0] / self.scale):
                scaled = max(1, round((x1 - x0) * self.scale)), max(1, round((y1 - y0) * self.scale))
                padded = Letterbox.fit(scaled, self.spec.size_wh if self.spec.fixed_size else scaled, True).padded_wh
                letterbox = Letterbox((x1 - x0, y1 - y0), scaled, padded)
                rows = slice(int(y0 * reduced_y), math.ceil(y1 * reduced_y))
                columns = slice(int(x0 * reduced_x), math.ceil(x1 * reduced_x))
                views.append(View(letterbox.apply(picture.pixels[rows, columns]), letterbox, (x0, y0)))
        return views

    def merge(self, views: list[View], parts: list[Detections]) -> Detections:
        if len(views) < 2:
            return super().merge(views, parts)
        tiles = np.array([(*view.origin_xy, *np.add(view.origin_xy, view.letterbox.image_wh)) for view in views])
        radius = self.spec.object_size / self.scale / 2 if self.spec.points else None
        return merge_tiles(tiles, parts, _EDGE_INPUT_PIXELS / self.scale, radius)


def _spans(length: int, tile: float) -> list[tuple[int, int]]:
    side = min(length, max(1, int(tile)))
    count = 1 + math.ceil((length - side) / (side * (1 - _OVERLAP)))
    return [(start, start + side) for start in np.linspace(0, length - side, count).round().astype(int).tolist()]


def merge_tiles(tiles: Array, parts: list[Detections], margin: float, point_radius: float | None) -> Detections:
    """One detection for each object, from each tile's `parts` in image pixels.

    Two detections are one object if they agree inside the region that their tiles share. A whole view of an object
    replaces cut ones; an object too large for any tile is the union of its pieces.
    """
    found = Detections.concatenate(parts)
    starts = np.cumsum([0, *map(len, parts)])
    own_tile = np.repeat(tiles, np.diff(starts), 0)
    image = np.concatenate([tiles[:, :2].min(0), tiles[:, 2:].max(0)])
    # A point's object is cut while the point itself is still well inside the tile.
    margin = margin if point_radius is None else max(margin, point_radius)
    cut = ((own_tile != image) & (abs(found.boxes - own_tile) < margin)).any(1)
    seen_whole = np.zeros(len(found), bool)
    group = np.arange(len(found))

    def root(index: int) -> int:
        while group[index] != index:
            index = int(group[index])
        return index

    shared = np.concatenate(
        [np.maximum(tiles[:, None, :2], tiles[:, :2]), np.minimum(tiles[:, None, 2:], tiles[:, 2:])], 2
    )
    for a, b in np.argwhere(np.triu((shared[..., 2:] > shared[..., :2]).all(2), 1)):
        ours, theirs = np.arange(starts[a], starts[a + 1]), np.arange(starts[b], starts[b + 1])
        for members, other in ((ours, tiles[b]), (theirs, tiles[a])):
            clearance = (found.boxes[members] - other) * (1, 1, -1, -1)
            seen_whole[members] |= ((other == image) | (clearance >= margin)).all(1)
        for first, second in _agreeing(found, ours, theirs, shared[a, b], point_radius):
            group[root(first)] = root(second)
    roots = np.array([root(index) for index in range(len(found))], np.int64)
    # Each group speaks through its best whole member, else through its best piece.
    order = np.lexsort((-found.scores, cut))
    leaders = order[np.unique(roots[order], return_index=True)[1]]
    low, high = found.boxes[:, :2].copy(), found.boxes[:, 2:].copy()
    np.minimum.at(low, roots, found.boxes[:, :2])
    np.maximum.at(high, roots, found.boxes[:, 2:])
    if point_radius is None:
        pieces = leaders[cut[leaders]]
        found.boxes[pieces] = np.hstack([low, high])[roots[pieces]]
    # A lone piece that a neighbouring tile saw whole, and did not report, is an artefact of the cut.
    lone = (np.bincount(roots, minlength=len(found))[roots[leaders]] == 1) | (point_radius is not None)
    leaders = leaders[~(cut[leaders] & seen_whole[leaders] & lone)]
    return found[leaders[np.argsort(-found.scores[leaders], kind="stable")]]


def _agreeing(
    found: Detections, ours: Array, theirs: Array, region: Array, point_radius: float | None
) -> list[tuple[int, int]]:
    """Pairs of detections that are each other's best match inside `region`."""
    ours, theirs = (
        members[(found.boxes[members, :2] <= region[2:]).all(1) & (found.boxes[members, 2:] >= region[:2]).all(1)]
        for members in (ours, theirs)
    )
    if not len(ours) or not len(theirs):
        return []
    first, second = (found.boxes[m].clip(np.tile(region[:2], 2), np.tile(region[2:], 2)) for m in (ours, theirs))
    fit = (
        iou(first[:, None], second)
        if point_radius is None
        else 1 - distances(first[:, None], second) / point_radius / 2
    )
    fit *= found.labels[ours, None] == found.labels[theirs]
    # Among boxes that all fit, the confident ones belong together.
    fit = (fit > 0.5) * fit * found.scores[ours, None] * found.scores[theirs]
    best = fit.argmax(1)
    mutual = (fit.argmax(0)[best] == np.arange(len(ours))) & (fit.max(1) > 0)
    return list(zip(ours[mutual].tolist(), theirs[best[mutual]].tolist(), strict=True))
