"""From whatever `--data` names to a `Dataset`."""

import math
import os
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

from centernet.archives import ARCHIVE_SUFFIXES
from centernet.datasets import formats
from centernet.datasets.dataset import Dataset, Problem, Sample
from centernet.datasets.labels import Entry, LabelError, Labels
from centernet.datasets.locate import ImageFinder
from centernet.datasets.own_split import declared_splits
from centernet.datasets.pairing import backgrounds, pair
from centernet.datasets.repair import mostly_points, repaired, to_sample, unify_spellings
from centernet.datasets.split import DEFAULT_SPLIT_SEED, settle_splits
from centernet.datasets.storage import unpacked
from centernet.datasets.tree import Tree, suffix_of
from centernet.errors import UserError
from centernet.fingerprints import fingerprint
from centernet.folders import walk
from centernet.images import Header, UnreadableImage, read_header

PathLike = str | os.PathLike[str]
_MOST_WRAPPINGS = 2
BUILT_IN = ("pennfudan", "demo")


def load_dataset(
    data: PathLike, images: PathLike | None = None, split_seed: int = DEFAULT_SPLIT_SEED, need_images: bool = True
) -> Dataset:
    """Read `pennfudan`, `demo`, a folder, a label file or an archive. No image is decoded, masks aside.

    `images` names the images' folder where it lies apart. Without `need_images`, labels alone are enough.
    """
    name, source, place = _resolve(data)
    image_folder = None if images is None else _on_disk(Path(images))
    tree = Tree(place, image_folder)
    finder = ImageFinder(tree)
    labels, errors = _best_labels(source, tree, finder)
    entries = [entry for entry in labels.entries if entry.image]
    if len(entries) < len(labels.entries) / 2:
        if need_images or not all(entry.stated_wh for entry in labels.entries):
            raise _images_not_found(labels, tree)
        entries = labels.entries
        labels.problems = [problem for problem in labels.problems if "image is missing" not in problem.kind]
    else:
        entries += backgrounds(labels, tree, {error.file for error in errors})
    for entry, splits in zip(entries, declared_splits(labels, entries, tree, finder), strict=True):
        entry.splits = splits
    if not labels.classes:
        unify_spellings(entries, labels.problems)
    classes = [*labels.classes, *sorted({shape.name for e in entries for shape in e.shapes} - set(labels.classes))]
    if not any(entry.shapes for entry in entries):
        raise UserError(f"{source} has {labels.format} labels, but not one box or point in them")
    dataset = Dataset(name, source, labels.format, classes, _category_ids(labels, classes), {}, mostly_points(entries))
    dataset.image_folder = None if images is None else os.path.abspath(images)
    dataset.problems = labels.problems + [formats.as_problem(error) for error in errors]
    settle_splits(dataset, _samples(entries, tree, dataset), split_seed)
    _report_thin_classes(dataset)
    dataset.problems = [problem._replace(file=tree.relative(problem.file) or name) for problem in dataset.problems]
    return dataset


def _resolve(data: PathLike) -> tuple[str, str, Path]:
    """The dataset's name, the `--data` that finds it from anywhere, and its place on disk."""
    if data == "pennfudan":
        from centernet.datasets.pennfudan import pennfudan_folder

        return "pennfudan", "pennfudan", pennfudan_folder()
    if data == "demo":
        from centernet.datasets.demo import demo_folder

        return "demo", "demo", demo_folder()
    path = Path(os.path.abspath(os.path.expanduser(data)))
    place = _on_disk(path)
    name = path.parent.name if place.is_file() else path.name
    for suffix in ARCHIVE_SUFFIXES:
        name = name[: -len(suffix)] if name.lower().endswith(suffix) else name
    return name or "data", str(path), place


def _on_disk(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} does not exist; name a folder, a label file, a zip or tar archive, pennfudan or demo")
    # An archive is often wrapped in another, or left alone in a folder.
    for _ in range(_MOST_WRAPPINGS):
        inside = [path] if path.is_file() else [Path(file) for file in islice(walk(str(path)), 2)]
        if len(inside) != 1 or not inside[0].name.lower().endswith(ARCHIVE_SUFFIXES):
            break
        path = unpacked(inside[0])
    return path


def _best_labels(source: str, tree: Tree, finder: ImageFinder) -> tuple[Labels, list[LabelError]]:
    """Of the formats present, the one that covers the most images; then, one that has a split."""
    found, errors = formats.read_all(tree, finder)
    if not found:
        raise errors[-1] if errors else UserError(f"no labels found in {source}; the formats are {formats.NAMES}")
    for labels in found:
        pair(labels, tree, finder)

    def merit(labels: Labels) -> tuple[int, int]:
        splits = set().union(*declared_splits(labels, labels.entries, tree, finder))
        return len({entry.image for entry in labels.entries} - {""}), len(splits) if len(splits) > 1 else 0

    best = max(found, key=merit) if len(found) > 1 else found[0]
    covered = {entry.image for entry in best.entries}
    for error in errors:
        # A broken file beside whole labels is reported. One that may hold much of the dataset stops us.
        holds_a_split = not best.per_image and suffix_of(error.file) == suffix_of(best.entries[0].file)
        if len(covered) < len(tree.images) * (0.95 if holds_a_split else 0.5):
            raise error
    for other in found:
        if other is not best:
            best.problems.append(Problem(other.entries[0].file, f"{other.format} labels passed over for {best.format}"))
    return best, errors


def _images_not_found(labels: Labels, tree: Tree) -> UserError:
    lost = [entry for entry in labels.entries if not entry.image]
    if ambiguous := [problem for problem in labels.problems if "several images" in problem.kind]:
        return UserError(f"{ambiguous[0].file} could mean {ambiguous[0].detail}; name the right folder with --images")
    return UserError(
        f"{len(lost):,} of the {len(labels.entries):,} images in the {labels.format} labels are missing, such as "
        f"{lost[0].references[0]}; looked in {' and '.join(tree.image_roots)}. Name their folder with --images"
    )


def _category_ids(labels: Labels, classes: list[str]) -> list[int]:
    """The format's own ids if they are whole and distinct, else 1, 2, 3..."""
    own = [labels.classes.get(name) for name in classes]
    ids = [value for value in own if value is not None]
    return ids if len(set(ids)) == len(classes) else list(range(1, len(classes) + 1))


def _samples(entries: list[Entry], tree: Tree, dataset: Dataset) -> dict[Sample, frozenset[str]]:
    """Each image once, with the splits that it is declared to be in."""
    by_image = defaultdict(list)
    for entry in entries:
        by_image[entry.image or (entry.references[0], entry.splits)].append(entry)
    index_of = {name: index for index, name in enumerate(dataset.classes)}
    samples = {}
    for group in by_image.values():
        entry = max(group, key=lambda entry: bool(entry.splits & {"val", "test"}))
        try:
            header = read_header(entry.image) if entry.image else _stated_header(entry)
        except UnreadableImage as error:
            dataset.problems.append(Problem(entry.image, "unreadable image left out", error.reason))
            continue
        shapes = repaired(group, header, dataset.points, dataset.problems)
        name = tree.relative(entry.image) or entry.references[0].replace("\\", "/")
        sample = to_sample(entry, name, header, shapes, index_of)
        sample.fingerprint = entry.image and fingerprint(entry.image)
        samples[sample] = frozenset().union(*(entry.splits for entry in group))
    if not samples:
        raise UserError(f"no image can be read; {dataset.problems[-1].file}: {dataset.problems[-1].detail}")
    return samples


def _stated_header(entry: Entry) -> Header:
    width, height = entry.stated_wh or (0, 0)
    return Header(math.ceil(width), math.ceil(height), 1)


def _report_thin_classes(dataset: Dataset) -> None:
    train, val = (
        Counter(label for sample in dataset.splits[split] for label in sample.labels.tolist())
        for split in ("train", "val")
    )
    for index, name in enumerate(dataset.classes):
        if not train[index]:
            kind = "class only in validation, so it cannot be learned" if val[index] else "class declared and not used"
        elif train[index] == 1:
            kind = "class with one object to learn from"
        elif not val[index]:
            kind = "class not in validation, so it gets no AP"
        else:
            continue
        dataset.problems.append(Problem(dataset.name, kind, name))
