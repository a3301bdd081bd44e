"""The files of a dataset, listed once. Paths are plain strings with forward slashes, which keeps 100,000 fast."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from centernet.folders import walk
from centernet.images import IMAGE_SUFFIXES

_SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_IMAGE_FOLDERS = re.compile(r"(jpeg|png)?images?|imgs?|(train|val|test)\d{4}", re.IGNORECASE)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    name = name_of(path)
    return name.rpartition(".")[0] or name


def suffix_of(path: str) -> str:
    return path[path.rfind(".") :].lower()


@lru_cache(maxsize=4096)
def split_named_by(relative_path: str) -> str | None:
    """The split that the innermost telling part of a path names: `a/instances_val2017` gives "val"."""
    for part in reversed(relative_path.split("/")):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", part)
        if named := {_SPLIT_WORDS[word.lower()] for word in words if word.lower() in _SPLIT_WORDS}:
            return named.pop() if len(named) == 1 else None
    return None


class Tree:
    """The files under a folder, or beside one label file, and the images that go with them."""

    def __init__(self, source: Path, image_folder: Path | None = None) -> None:
        source = Path(os.path.abspath(source))
        self.named_file = source.as_posix() if source.is_file() else None
        self.root = (source.parent if self.named_file else source).as_posix()
        self._image_folder = image_folder and Path(os.path.abspath(image_folder)).as_posix()

    def files(self, *suffixes: str) -> list[str]:
        return sorted(path for suffix in suffixes for path in self._by_suffix.get(suffix, ()))

    def label_files(self, *suffixes: str) -> list[str]:
        """Like `files`, but only the file that the user named, if they named one."""
        if self.named_file:
            return [self.named_file] if suffix_of(self.named_file) in suffixes else []
        return self.files(*suffixes)

    def relative(self, path: str) -> str:
        """A short name for messages and for matching, such as `train/images/a.jpg`."""
        for base in (self.root, folder_of(self._image_folder or self.root)):
            if path == base or path.startswith(base + "/"):
                return path[len(base) + 1 :]
        return name_of(path)

    @cached_property
    def image_roots(self) -> list[str]:
        """Where images are looked for: the named folder, else the tree, else image folders beside it."""
        if self._image_folder:
            return [self._image_folder]
        if any(suffix in self._by_suffix for suffix in IMAGE_SUFFIXES):
            return [self.root]
        return [self.root, *self._neighbours()]

    @cached_property
    def images(self) -> list[str]:
        if self.image_roots == [self.root]:
            return self.files(*IMAGE_SUFFIXES)
        return sorted(path for root in self.image_roots for path in walk(root) if suffix_of(path) in IMAGE_SUFFIXES)

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in walk(self.root):
            found[suffix_of(path)].append(path)
        return dict(found)

    def _neighbours(self) -> Iterator[str]:
        for path in sorted(Path(self.root).parent.glob("*/")):
            if _IMAGE_FOLDERS.fullmatch(path.name) and path.as_posix() != self.root:
                yield path.as_posix()
