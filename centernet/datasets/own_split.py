"""The split that a dataset declares: by lists of files, by a config, or by the names of files and folders."""

import re
from collections import defaultdict

from centernet.datasets.labels import Entry, Labels
from centernet.datasets.locate import ImageFinder
from centernet.datasets.pairing import file_split
from centernet.datasets.parsing import read_lines
from centernet.datasets.tree import Tree, folder_of, name_of, split_named_by, stem_of


def declared_splits(labels: Labels, entries: list[Entry], tree: Tree, finder: ImageFinder) -> list[frozenset[str]]:
    """The splits of each entry: one, none or, in a leaky dataset, several."""
    listed: dict[str, set[str]] = defaultdict(set)
    if labels.per_image:
        declared = {split: _declared(sources, tree, finder) for split, sources in labels.split_sources.items()}
        lists = _split_lists(tree, {entry.file for entry in entries})
        for split in ("train", "val", "test"):
            images = declared.get(split) or [
                image for path in lists if split_named_by(stem_of(path)) == split for image in _listed(path, finder)
            ]
            for image in images:
                listed[image].add(split)
    list_splits = set().union(*listed.values())
    result = []
    for entry in entries:
        by_file = split_named_by(tree.relative(folder_of(entry.file))) if labels.per_image else file_split(entry, tree)
        by_name = by_file or split_named_by(tree.relative(folder_of(entry.image)))
        # Where a split has a list, the list is the whole of it.
        unlisted = [by_name] if by_name and by_name not in list_splits else []
        result.append(frozenset(listed.get(entry.image) or unlisted))
    return result


def _split_lists(tree: Tree, label_files: set[str]) -> list[str]:
    lists = [path for path in tree.files(".txt") if path not in label_files and _is_list_name(stem_of(path))]
    # VOC has lists for other tasks too, and under Main a list for each class.
    main = [path for path in lists if name_of(folder_of(path)) == "Main" and "_" not in name_of(path)]
    return main or lists


def _is_list_name(stem: str) -> bool:
    return bool(split_named_by(stem)) and not re.search("readme|note|log|result", stem, re.IGNORECASE)


def _listed(path: str, finder: ImageFinder) -> list[str]:
    found = (finder.find(text, path, split_named_by(stem_of(path))) for _, text in read_lines(path))
    return [images[0] for images in found if len(images) == 1]


def _declared(sources: list[str], tree: Tree, finder: ImageFinder) -> list[str]:
    """The images under the folders, or in the lists, that a config names by paths which may be dead."""
    places = {folder_of(path) for path in tree.images} | set(tree.files(".txt") if ".txt" in str(sources) else ())
    images = []
    for source in sources:
        parts = [part for part in source.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        for start in range(len(parts)):
            ending = "/" + "/".join(parts[start:]) + "/"
            matches = {place for place in places if ending in f"/{tree.relative(place)}/"}
            # A bare `images` that is left of `valid/images` would match the other splits as well.
            if matches and (start == 0 or split_named_by(ending) == split_named_by("/".join(parts))):
                images += [path for path in tree.images if folder_of(path) in matches]
                images += [image for path in matches if path.endswith(".txt") for image in _listed(path, finder)]
                break
    return images
