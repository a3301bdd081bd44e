"""A model as a contestant."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from tqdm import tqdm

from centernet.datasets.dataset import Dataset, Sample
from centernet.detections import Detections
from centernet.evaluation.verdict import ModelFacts
from centernet.grading.classes import class_mapping, listed
from centernet.images import UnreadableImage
from centernet.inference.predictor import FAINTEST_SCORE, Predictor
from centernet.model_files import ModelFile
from centernet.runs import Run

_TIMED_IMAGES, _TIMING_SECONDS = 30, 3


@dataclass
class ModelContestant:
    name: str
    predictor: Predictor
    why_absent = "cannot be read"

    @property
    def file(self) -> ModelFile | None:
        return self.predictor.backend.file

    @property
    def run(self) -> Run | None:
        return self.file.run if self.file else None

    def detect(self, samples: Sequence[Sample], dataset: Dataset) -> dict[Sample, Detections]:
        """Every detection down to the faintest, in the dataset's classes, for each image that can be read."""
        mapping = class_mapping(self.name, self.predictor.classes, dataset)
        results = self.predictor.stream(
            samples,
            lambda sample: self.predictor.try_read(sample.path),
            lambda sample, picture, found: None if isinstance(picture, UnreadableImage) else found.relabelled(mapping),
            FAINTEST_SCORE,
        )
        bar = tqdm(results, self.name, len(samples), leave=False, unit=" images", disable=None, delay=1)
        return {sample: found for sample, found in zip(samples, bar, strict=True) if found is not None}

    def notes(self, samples: Sequence[Sample], dataset: Dataset) -> list[str]:
        known = set(class_mapping(self.name, self.predictor.classes, dataset).tolist())
        unknown = sorted({label for sample in samples for label in sample.labels.tolist()} - known)
        names = listed([dataset.classes[label] for label in unknown])
        return [f"{self.name} does not know {names}, which score 0."] if unknown else []

    def facts(self, samples: Sequence[Sample]) -> ModelFacts:
        spec = self.predictor.spec
        return ModelFacts(
            started_from=spec.provenance.started_from or None,
            input_size=max(spec.size_wh),
            ms_per_image=self._milliseconds(samples),
            runtime=self.predictor.backend.runtime,
            parameters=spec.parameters or None,
            file_bytes=self.file.size_bytes if self.file else None,
        )

    def _milliseconds(self, samples: Sequence[Sample]) -> float:
        """The median time from decoded pixels to boxes, one image at a time."""
        times: list[float] = []
        for sample in samples[:_TIMED_IMAGES]:
            picture = self.predictor.read(sample.path)
            started = time.perf_counter()
            self.predictor.detect([self.predictor.views(picture)])
            times.append(time.perf_counter() - started)
            if sum(times) > _TIMING_SECONDS:
                break
        return 1000 * statistics.median(times)
