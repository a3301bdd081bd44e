"""Tying label entries to image files."""

from collections import defaultdict

from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, Labels
from centernet.datasets.locate import MASK_ENDING, ImageFinder
from centernet.datasets.tree import Tree, folder_of, name_of, split_named_by, stem_of


def pair(labels: Labels, tree: Tree, finder: ImageFinder) -> None:
    """Set each entry's `image`, or report why it has none."""
    for entry in labels.entries:
        split = None if labels.per_image else file_split(entry, tree)
        searches = (finder.find(reference, entry.file, split) for reference in entry.references if reference)
        found = [entry.image] if entry.image else next(filter(None, searches), [])
        if len(found) == 1:
            entry.image = found[0]
        elif found:
            choices = " or ".join(tree.relative(path) for path in found[:3])
            labels.problems.append(Problem(entry.file, "label that fits several images left out", choices))
        else:
            labels.problems.append(Problem(entry.file, "label whose image is missing left out", entry.references[0]))
    if labels.per_image:
        _keep_closest(labels, finder)


def file_split(entry: Entry, tree: Tree) -> str | None:
    """The split that a file of many images' labels gives: in a column, in its own name or by its folder."""
    return next(iter(entry.splits), None) or split_named_by(tree.relative(entry.file))


def backgrounds(labels: Labels, tree: Tree, unread: set[str]) -> list[Entry]:
    """Entries for the images that lie among labelled ones and have no label file.

    `unread` holds label files that could not be read: their images are not known to be empty.
    """
    labelled = {entry.image for entry in labels.entries}
    folders = {folder_of(path) for path in labelled}
    doubtful = {stem_of(path) for path in unread} | {stem_of(e.file) for e in labels.entries if not e.image}
    unlabelled = [
        path
        for path in tree.images
        if path not in labelled and folder_of(path) in folders and not MASK_ENDING.search(stem_of(path))
    ]
    # A YOLO config stands for all the label files beside it; any other named file stands for itself.
    covers_folder = labels.per_image and (labels.format == "yolo" or not tree.named_file)
    entries = []
    for path in unlabelled:
        if covers_folder and stem_of(path) not in doubtful:
            labels.problems.append(Problem(path, "image without labels kept as background"))
            entries.append(Entry(path, (name_of(path),), image=path))
        else:
            labels.problems.append(Problem(path, "image that the labels do not cover left out"))
    return entries


def _keep_closest(labels: Labels, finder: ImageFinder) -> None:
    """An image has one label file. Of several that claim it, the others belong to images that are gone."""
    claims = defaultdict(list)
    for entry in labels.entries:
        claims[entry.image].append(entry)
    for image, entries in claims.items():
        if image and len(entries) > 1:
            entries.sort(
                key=lambda e: (stem_of(e.file) == stem_of(image), finder.closeness(folder_of(image), folder_of(e.file)))
            )
            for entry in entries[:-1]:
                labels.problems.append(Problem(entry.file, "second label file of an image left out", name_of(image)))
                entry.image = ""
