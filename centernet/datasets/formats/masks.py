"""Instance masks: one mask an image with a value or colour for each object, or a folder of masks an image."""

import re
from collections import defaultdict

import cv2
import numpy as np
from PIL import Image, ImageOps

from centernet.boxes import Array
from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, LabelError, Labels, Shape
from centernet.datasets.locate import MASK_ENDING, is_mask_folder
from centernet.datasets.tree import Tree, folder_of, name_of, stem_of, suffix_of
from centernet.images import UnreadableImage, reading

_VOC_OUTLINE = 255
Box = tuple[float, float, float, float]


def read(tree: Tree) -> Labels:
    labels = Labels("masks", per_image=True)
    if tree.named_file:
        return labels
    masks = [path for path in tree.files(".png", ".tif", ".tiff", ".bmp", ".gif") if _is_mask(tree, path)]
    photos = defaultdict(list)
    for path in sorted(set(tree.images) - set(masks)):
        photos[stem_of(path)].append(path)
    whole, single = [], defaultdict(list)
    for path in masks:
        owner = folder_of(folder_of(path))
        if _image_stem(path) in photos:
            whole.append(path)
        elif name_of(owner) in photos:
            single[owner].append(path)
    if not whole and not single:
        return labels
    name = "person" if any("/PedMasks/" in path for path in whole) else "object"
    found = _read_all(whole)
    binary = bool(found) and all(len(boxes) <= 1 for boxes, _ in found.values())
    if binary and name == "object":
        # Masks of two values do not tell objects apart, so each connected region counts as one.
        found = {path: (_region_boxes(_read_mask(path)), size) for path, (_, size) in found.items()}
        if any(len(boxes) > 1 for boxes, _ in found.values()):
            labels.problems.append(Problem(folder_of(whole[0]), "masks have two values; each region is one object"))
    for path, (boxes, size) in found.items():
        entry = Entry(path, (_image_stem(path),), [Shape(name, *box) for box in boxes], size)
        if len(candidates := photos[_image_stem(path)]) == 1:
            entry.image = candidates[0]
        labels.entries.append(entry)
    for owner, paths in single.items():
        shapes = [Shape(name, *box) for boxes, _ in _read_all(paths).values() for box in boxes]
        labels.entries.append(Entry(paths[0], (name_of(owner),), shapes))
    return labels


def _is_mask(tree: Tree, path: str) -> bool:
    folders = [part for part in tree.relative(folder_of(path)).split("/") if part] or [name_of(tree.root)]
    if "SegmentationClass" in folders or any(re.search("image|img", part, re.IGNORECASE) for part in folders[-1:]):
        return bool(MASK_ENDING.search(stem_of(path)))
    in_mask_folder = any(is_mask_folder(part) or part.lower() in ("labels", "annotations") for part in folders[-2:])
    return in_mask_folder or (suffix_of(path) != ".gif" and bool(MASK_ENDING.search(stem_of(path))))


def _image_stem(mask: str) -> str:
    return MASK_ENDING.sub("", stem_of(mask))


def _read_all(paths: list[str]) -> dict[str, tuple[list[Box], tuple[int, int]]]:
    found = {}
    for path in paths:
        try:
            mask = _read_mask(path)
        except UnreadableImage as error:
            raise LabelError(path, f"the mask cannot be read: {error.reason}") from error
        found[path] = _instance_boxes(mask), (mask.shape[1], mask.shape[0])
    return found


def _read_mask(path: str) -> Array:
    """(H, W) integers, 0 for the background."""
    with reading(path), Image.open(path) as image:
        mask, outlined = np.asarray(ImageOps.exif_transpose(image)), image.mode == "P" and "SegmentationObject" in path
    if mask.ndim == 3:
        colours = mask[..., : 3 if mask.shape[2] >= 3 else 1].astype(np.int32)
        return colours @ (256 ** np.arange(colours.shape[2], dtype=np.int32))
    return np.where(mask == _VOC_OUTLINE, 0, mask) if outlined else mask


def _instance_boxes(mask: Array) -> list[Box]:
    # Every extreme of an object lies on the start or the end of one of its horizontal runs.
    changes = np.diff(mask, axis=1, prepend=mask.dtype.type(0), append=mask.dtype.type(0)) != 0
    ys, xs = np.nonzero((changes[:, :-1] | changes[:, 1:]) & (mask != 0))
    values, owners = np.unique(mask[ys, xs], return_inverse=True)
    corners = np.stack([xs, ys], 1)
    low, high = np.full((len(values), 2), max(mask.shape)), np.zeros((len(values), 2), np.int64)
    np.minimum.at(low, owners, corners)
    np.maximum.at(high, owners, corners + 1)
    return np.hstack([low, high]).tolist()


def _region_boxes(mask: Array) -> list[Box]:
    stats = cv2.connectedComponentsWithStats((mask != 0).astype(np.uint8))[2][1:]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).tolist()
