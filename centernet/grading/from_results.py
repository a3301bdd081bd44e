"""A results file as a contestant."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from centernet.console import counted
from centernet.datasets.dataset import Dataset, Sample
from centernet.datasets.parsing import understanding
from centernet.datasets.tree import name_of, stem_of
from centernet.detections import Detections
from centernet.errors import UserError
from centernet.grading.classes import class_mapping
from centernet.inference.results import Listed, read_results


class ResultsContestant:
    """`found` has the images of the dataset that the file lists."""

    def __init__(self, path: Path, dataset: Dataset, split: str) -> None:
        self.name = path.name
        self.found: dict[Sample, Detections] = {}
        self.why_absent = f"are not in {path.name}"
        images, self._complete = read_results(path)
        names = dict(zip(dataset.category_ids, dataset.classes, strict=True))
        labels = list({label: None for image in images for label in image.labels})
        classes = [label if isinstance(label, str) else names.get(label, f"category {label}") for label in labels]
        index_of = dict(zip(labels, class_mapping(self.name, classes, dataset).tolist(), strict=True))
        finder = _SampleFinder(dataset, split)
        strangers = []
        for image in images:
            if (sample := finder.find(image, self.name)) is None:
                strangers.append(str(image.source or image.image_id))
                continue
            if sample in self.found:
                raise UserError(f"{path} lists {sample.name} more than once; grade one set of results at a time")
            with understanding(str(path)):
                rows = np.array(image.rows, np.float64).reshape(len(image.rows), 5)
                if not np.isfinite(rows).all():
                    raise ValueError(f"a box or score of {sample.name} is not a number")
            mapped = np.array([index_of[label] for label in image.labels], np.int64)
            self.found[sample] = Detections(rows[:, :4], rows[:, 4], mapped)[mapped >= 0]
        if strangers and not self.found:
            raise UserError(f"no image of {path}, such as {strangers[0]}, is in {dataset.name}; name the right --data")
        self._strangers = len(strangers)

    def detect(self, samples: Sequence[Sample], dataset: Dataset) -> dict[Sample, Detections]:
        """A format that cannot list an empty image has found nothing in those that it lacks."""
        if self._complete or (self.found and self.found.keys().isdisjoint(samples)):
            return self.found
        return dict.fromkeys(samples, Detections.empty()) | self.found

    def notes(self, samples: Sequence[Sample], dataset: Dataset) -> list[str]:
        return [f"{self.name} lists {counted(self._strangers, 'image')} that {dataset.name} lacks."] * bool(
            self._strangers
        )


class _SampleFinder:
    def __init__(self, dataset: Dataset, split: str) -> None:
        self._preferred = set(dataset.splits.get(split) or dataset.splits["val"])
        self._by_name: dict[str, list[Sample]] = defaultdict(list)
        self._by_id: dict[str, list[Sample]] = defaultdict(list)
        for sample in dataset.split("all"):
            self._by_name[name_of(sample.name)].append(sample)
            # Without ids of its own, a dataset's images go by their stems, as other tools write them.
            self._by_id[_id_key(stem_of(sample.name) if sample.image_id is None else sample.image_id)].append(sample)

    def find(self, image: Listed, file: str) -> Sample | None:
        parts = str(image.source or "").replace("\\", "/").split("/")[::-1]
        candidates = self._by_name.get(parts[0], []) if image.source else self._by_id.get(_id_key(image.image_id), [])

        def likeness(sample: Sample) -> tuple[int, bool]:
            agree = [a == b for a, b in zip(parts, (sample.path or sample.name).split("/")[::-1], strict=False)]
            return [*agree, False].index(False), sample in self._preferred

        ranked = sorted(candidates, key=likeness, reverse=True) if len(candidates) > 1 else candidates
        if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
            raise UserError(
                f"{file}: {image.source or image.image_id} could be {ranked[0].name} or {ranked[1].name}; "
                "give sources with their folders"
            )
        return ranked[0] if ranked else None


def _id_key(image_id: object) -> str:
    text = str(image_id)
    return str(int(text)) if text.isdecimal() else text
