"""Checking an exported graph against the torch model that it came from."""

import numpy as np

from centernet.boxes import Array
from centernet.datasets.demo import draw_scene
from centernet.errors import UserError
from centernet.inference.backend import Backend
from centernet.letterbox import Letterbox

_OUTPUTS = ("boxes", "scores", "labels")
_COMPARED = 20
_PIXELS, _SCORE = 0.5, 1e-3
_LEAST_AGREEMENT = 0.8  # peaks whose scores tie may fall either way


def verify(exported: Backend, original: Backend) -> None:
    """On a wide and a tall scene, the best detections must be the same."""
    spec, scene = original.spec, draw_scene(np.random.default_rng(0))[0]
    for pixels in (scene, np.ascontiguousarray(scene.swapaxes(0, 1))):
        letterbox = Letterbox.fit((pixels.shape[1], pixels.shape[0]), spec.size_wh, spec.fixed_size)
        ours, theirs = (backend.run(letterbox.apply(pixels)[None], _OUTPUTS) for backend in (exported, original))
        if _agreement(ours, theirs) < _LEAST_AGREEMENT:
            raise UserError("the ONNX graph does not give the torch model's boxes, so it was not written")


def _agreement(ours: list[Array], theirs: list[Array]) -> float:
    (boxes, scores, labels), (true_boxes, true_scores, true_labels) = (
        [part[0] for part in side] for side in (ours, theirs)
    )
    best = np.argsort(-true_scores)[: min(_COMPARED, np.count_nonzero(true_scores))]
    same = (labels == true_labels[best, None]) & (abs(scores - true_scores[best, None]) < _SCORE)
    same &= (abs(boxes - true_boxes[best, None]) < _PIXELS).all(2)
    return float(same.any(1).mean()) if len(best) else 1.0
