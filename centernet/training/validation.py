"""Scoring the model during training, with the grader's own code."""

from centernet.datasets.dataset import Dataset, Sample
from centernet.errors import UserError
from centernet.evaluation.scoring import Rules, Scores
from centernet.images import Picture
from centernet.inference.loading import predictor_for
from centernet.inference.predictor import FAINTEST_SCORE, View
from centernet.inference.torch_backend import TorchBackend
from centernet.models.base import Detector
from centernet.sequences import spread

_FEWEST_IMAGES, _MOST_IMAGES = 200, 1000
_BUDGET_BYTES = 2**28


class Validator:
    """Holds an even sample of the validation split, letterboxed once. The final figures use all of it."""

    def __init__(self, model: Detector, dataset: Dataset, bfloat16: bool) -> None:
        self._predictor = predictor_for(TorchBackend(model, bfloat16=bfloat16), FAINTEST_SCORE)
        self._rules = Rules.of(dataset)
        self._samples: list[Sample] = []
        self._views: list[list[View]] = []
        count = min(max(_FEWEST_IMAGES, len(dataset.split("train")) // 20), _MOST_IMAGES)
        held = 0
        for sample in spread(dataset.split("val"), count):
            if held < _BUDGET_BYTES and isinstance(picture := self._predictor.try_read(sample.path), Picture):
                self._samples.append(sample)
                self._views.append(self._predictor.views(picture))
                held += sum(view.pixels.nbytes for view in self._views[-1])
        if not self._samples:
            raise UserError(f"no validation image of {dataset.name} can be read; run `centernet check` on it")

    def __call__(self) -> Scores:
        return Scores(self._samples, self._predictor.detect(self._views), self._rules)
