"""Labels as a format reader hands them over: still unchecked, and not yet tied to images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from centernet.datasets.dataset import Problem
from centernet.errors import UserError


class Shape(NamedTuple):
    name: str
    x0: float
    y0: float
    x1: float
    y1: float
    crowd: bool = False
    area: float = math.nan
    point: bool = False

    @classmethod
    def around(cls, name: str, xs: Sequence[float], ys: Sequence[float]) -> "Shape":
        """The bounding box of a polygon."""
        return cls(name, min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def at(cls, name: str, x: float, y: float) -> "Shape":
        return cls(name, x, y, x, y, point=True)


@dataclass(slots=True)
class Entry:
    """What the label file `file` says about one image, which it calls by any of `references`."""

    file: str
    references: tuple[str, ...]
    shapes: list[Shape] = field(default_factory=list)
    stated_wh: tuple[float, float] | None = None
    normalised: bool = False
    image_id: int | str | None = None
    image: str = ""
    splits: frozenset[str] = frozenset()


@dataclass
class Labels:
    """`classes` maps declared names to the format's own ids. `per_image` formats have one label file an image."""

    format: str
    per_image: bool
    entries: list[Entry] = field(default_factory=list)
    classes: dict[str, int | None] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    passed_over: list[Problem] = field(default_factory=list)  # told whichever format is used
    split_sources: dict[str, list[str]] = field(default_factory=dict)


class LabelError(UserError):
    """A label file that is of a known format but cannot be trusted."""

    def __init__(self, file: str, cause: str, line: int | None = None) -> None:
        super().__init__(f"{file}{f', line {line}' if line else ''}: {cause}")
        self.file, self.cause = file, cause


def number(text: object) -> float:
    """A finite coordinate; a decimal comma is read as a point."""
    try:
        value = float(text.replace(",", ".") if isinstance(text, str) else text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a number")
    return value


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """The image size that a label file states, unless it is absent or zero."""
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) > 0 else None


def class_name(raw: object) -> str:
    if raw is None or not (name := " ".join(str(raw).split())):
        raise ValueError("an object has no class name")
    return name
