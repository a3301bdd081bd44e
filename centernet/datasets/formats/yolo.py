"""YOLO text labels, in the Ultralytics, Roboflow, Darknet and Label Studio layouts."""

from pathlib import Path
from typing import Any

import yaml

from centernet.datasets.dataset import Problem
from centernet.datasets.labels import Entry, LabelError, Labels, Shape, class_name, number
from centernet.datasets.locate import ImageFinder
from centernet.datasets.parsing import read_lines, understanding
from centernet.datasets.tree import Tree, folder_of, name_of, split_named_by, stem_of, suffix_of

_NAME_LISTS = ("classes.txt", "_classes.txt", "labels.txt", "names.txt", "predefined_classes.txt")
# Boxes may hang over the edge a little; anything larger is in pixels.
_LARGEST_FRACTION = 2.0


def read(tree: Tree, finder: ImageFinder) -> Labels:
    labels = Labels("yolo", per_image=True)
    named = tree.named_file
    if named and suffix_of(named) not in (".yaml", ".yml", ".names", ".data", ".txt"):
        return labels
    files = _label_files(tree, finder)
    if not files:
        return labels
    config_file, config = _config(tree)
    names_file, names = (config_file, _config_names(config_file, config)) if config else _listed_names(tree)
    for path in files:
        entry = Entry(path, (stem_of(path),), normalised=True)
        for line, text in read_lines(path):
            if not text.startswith("#"):
                try:
                    entry.shapes.append(_shape(text, names, names_file, keypoints="kpt_shape" in config))
                except ValueError as error:
                    raise LabelError(path, str(error), line) from error
        labels.entries.append(entry)
    if not names_file:
        labels.problems.append(Problem(tree.root, "no class names found, so classes are named by their numbers"))
    labels.classes = {name: index for index, name in sorted(names.items())}
    for key, value in config.items():
        if key in ("train", "val", "valid", "validation", "test") and value:
            sources = value if isinstance(value, list) else [value]
            labels.split_sources[str(split_named_by(key))] = [str(source) for source in sources]
    return labels


def _label_files(tree: Tree, finder: ImageFinder) -> list[str]:
    """Text files that are named after an image or lie in a labels folder, and that start like a label."""
    texts = [path for path in tree.files(".txt") if name_of(path).lower() not in _NAME_LISTS]
    paired = {path for path in texts if finder.find(stem_of(path), path)}
    folders = {folder_of(path) for path in texts}
    paired_folders = {folder_of(path) for path in paired}
    folders = {folder for folder in folders if folder in paired_folders or "/labels/" in f"{folder}/".lower()}
    folders.update(folder_of(path) for path in texts[:100] if not tree.images)
    candidates = [path for path in texts if folder_of(path) in folders]
    files = [path for path in candidates if path in paired or _starts_like_label(path)]
    return files if any(map(_starts_like_label, files)) else []


def _starts_like_label(path: str) -> bool:
    with open(path, "rb") as file:
        fields = file.read(512).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").split(b"\n")[0].split()
    return len(fields) >= 4 and all(field.strip(b"0123456789.,eE+-") == b"" for field in fields[1:])


def _config(tree: Tree) -> tuple[str, dict[str, Any]]:
    configs = {}
    for path in tree.label_files(".yaml", ".yml") or tree.files(".yaml", ".yml"):
        content = Path(path).read_bytes()
        if b"names" not in content.replace(b"\0", b""):
            continue
        try:
            # Every value stays text: a class called `no` or `007` is neither a boolean nor a number.
            config = yaml.load(content, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or "it is not UTF-8 text"
            raise LabelError(path, f"not valid YAML ({cause})", mark and mark.line + 1) from error
        if isinstance(config, dict) and config.get("names"):
            configs[path] = config
    chosen = _agreed({path: _config_names(path, config) for path, config in configs.items()})
    return chosen, configs.get(chosen, {})


def _config_names(path: str, config: dict[str, Any]) -> dict[int, str]:
    names = config["names"]
    with understanding(path):
        pairs = list(enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ())
        if not pairs or not all(isinstance(name, str) and str(index).isdecimal() for index, name in pairs):
            raise ValueError("`names` must be a list of class names, or a mapping from numbers to names")
        return {int(index): class_name(name) for index, name in pairs}


def _listed_names(tree: Tree) -> tuple[str, dict[int, str]]:
    paths = tree.files(".names", ".labels") + [path for path in tree.files(".txt") if name_of(path) in _NAME_LISTS]
    if tree.named_file in paths:
        paths = [tree.named_file]
    lists = {path: dict(enumerate(class_name(text) for _, text in read_lines(path))) for path in paths}
    chosen = _agreed(lists)
    return chosen, lists.get(chosen, {})


def _agreed(lists: dict[str, dict[int, str]]) -> str:
    """The file with the most names, provided that no other gives a number another name."""
    chosen = max(lists, key=lambda path: (len(lists[path]), -len(path)), default="")
    for path, names in lists.items():
        if not names.items() <= lists[chosen].items():
            raise LabelError(path, f"its class names differ from those in {chosen}; pass the right one as --data")
    return chosen


def _shape(text: str, names: dict[int, str], names_file: str, keypoints: bool) -> Shape:
    index, *values = map(number, text.split())
    if keypoints or len(values) == 5:  # a fifth value is a confidence or a track id
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise ValueError("expected `class x_centre y_centre width height`, or a class and a polygon's x y pairs")
    if max(values) > _LARGEST_FRACTION:
        raise ValueError(f"{max(values):g} looks like pixels; YOLO values are fractions of the image's size, 0 to 1")
    if not names_file and index >= 0 and index.is_integer():
        names.setdefault(int(index), str(int(index)))
    if index not in names:
        raise ValueError(f"class id {index:g} has no name in {names_file or 'any list of names'}")
    if len(values) > 4:
        return Shape.around(names[int(index)], values[::2], values[1::2])
    x, y, width, height = values
    return Shape(names[int(index)], x - width / 2, y - height / 2, x + width / 2, y + height / 2)
