"""Finding the image that a label means, whatever machine the label was written on."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

from centernet.datasets.tree import Tree, folder_of, name_of, split_named_by, stem_of, suffix_of
from centernet.images import IMAGE_SUFFIXES

MASK_ENDING = re.compile(r"[_\-. ](masks?|seg|labels?|instances?|gt)$", re.IGNORECASE)
_MASK_FOLDERS = ("mask", "segmentation", "instance")


def is_mask_folder(folder: str) -> bool:
    return any(word in folder.lower() for word in _MASK_FOLDERS)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


class ImageFinder:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._choices: dict[tuple[str, str, str | None, tuple[str, ...]], list[int]] = {}
        for path in tree.images:
            self._by_name[_folded(name_of(path))].append(path)
            self._by_stem[_folded(stem_of(path))].append(path)

    def find(self, reference: str, label_file: str, split: str | None = None) -> list[str]:
        """The images that fit best: one, none, or several when it is ambiguous. `split` breaks ties."""
        reference = reference.strip().replace("\\", "/")
        name = name_of(reference)
        candidates = self._named(name) or self._named(unquote(name))
        if not candidates and "/" in reference and suffix_of(name) in IMAGE_SUFFIXES:
            outside = Path(os.path.abspath(os.path.join(folder_of(label_file), reference)))
            return [outside.as_posix()] if os.path.isfile(outside) else []
        key = (folder_of(label_file), folder_of(reference), split, tuple(folder_of(path) for path in candidates))
        if key not in self._choices:
            self._choices[key] = self._closest(*key)
        best = [candidates[index] for index in self._choices[key]]
        return [path for path in best if name in (name_of(path), stem_of(path))] or best

    def closeness(self, folder: str, label_folder: str) -> tuple[bool, int]:
        """Larger for an image folder whose path is more like the label folder's."""
        ours, theirs = (Counter(self._tree.relative(path).split("/")) for path in (folder, label_folder))
        masks = is_mask_folder("/".join(ours - theirs))
        return not masks, (ours & theirs).total() - (ours - theirs).total() - (theirs - ours).total()

    def _named(self, name: str) -> list[str]:
        name = _folded(name)
        if suffix_of(name) in IMAGE_SUFFIXES and name in self._by_name:
            return self._by_name[name]
        converted = self._by_stem.get(stem_of(name), []) if suffix_of(name) in IMAGE_SUFFIXES else []
        return self._by_stem.get(name) or converted

    def _closest(self, label_folder: str, stated: str, split: str | None, folders: tuple[str, ...]) -> list[int]:
        label_split = split_named_by(self._tree.relative(label_folder))
        stated_parts = _folded(stated).split("/")[::-1]
        scores = {}
        for index, folder in enumerate(folders):
            image_split = split_named_by(self._tree.relative(folder))
            agree = [a == b for a, b in zip(stated_parts, _folded(folder).split("/")[::-1], strict=False)]
            # `train/labels/1.txt` never means `valid/images/1.jpg`, even when its own image is gone.
            if label_split and image_split and label_split != image_split and not any(agree[:1]):
                continue
            same_split = split is not None and split == image_split
            scores[index] = ([*agree, False].index(False), same_split, self.closeness(folder, label_folder))
        best = max(scores.values(), default=None)
        return [index for index, score in scores.items() if score == best]
