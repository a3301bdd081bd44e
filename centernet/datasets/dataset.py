"""What every label format is read into."""

from dataclasses import dataclass, field
from typing import NamedTuple

from centernet.boxes import Array
from centernet.errors import UserError

SPLITS = ("train", "val", "test")


@dataclass(slots=True, eq=False)
class Sample:
    """One upright image and its labels.

    `boxes` (N, 4) float64 in pixels, `labels` (N,) class indices, `crowd` (N,) marks regions to ignore, and
    `areas` (N,) sorts objects into COCO's sizes. `path` is empty when labels were read without their images.
    """

    path: str
    name: str
    width: int
    height: int
    boxes: Array
    labels: Array
    crowd: Array
    areas: Array
    image_id: int | str | None = None
    fingerprint: str = ""


class Problem(NamedTuple):
    """Something repaired, left out or worth knowing. Problems of one `kind` are counted together."""

    file: str
    kind: str
    detail: str = ""

    @property
    def message(self) -> str:
        return f"{self.kind} ({self.detail})" if self.detail else self.kind


@dataclass
class Dataset:
    """`source` is what to pass as `--data` to read it again. `split_seed` is set when the split is ours.

    `test_validates` when the dataset holds out only a test split, which then serves as "val".
    """

    name: str
    source: str
    format: str
    classes: list[str]
    category_ids: list[int]
    splits: dict[str, list[Sample]]
    points: bool = False
    split_seed: int | None = None
    test_validates: bool = False
    image_folder: str | None = None
    problems: list[Problem] = field(default_factory=list)

    def split(self, name: str) -> list[Sample]:
        """One split's samples, or every sample for "all"."""
        if name == "all":
            return [sample for samples in self.splits.values() for sample in samples]
        if name == "test" and self.test_validates and self.split_seed is None:
            return self.splits["val"]
        if not self.splits.get(name):
            held = ", ".join(split for split, samples in self.splits.items() if samples)
            raise UserError(f"{self.name} has no {name} split; it has {held}")
        return self.splits[name]
