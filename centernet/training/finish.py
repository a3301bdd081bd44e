"""What a run leaves in its folder, and the verdict on it."""

from dataclasses import replace
from pathlib import Path

from centernet.atomic import write_atomically
from centernet.console import note
from centernet.datasets.dataset import Dataset
from centernet.errors import UserError
from centernet.export.graph import to_onnx, with_spec
from centernet.grading.from_model import ModelContestant
from centernet.grading.grade import grade_on
from centernet.inference.loading import load
from centernet.models.base import Detector
from centernet.models.checkpoint import save_model
from centernet.reporting import galleries, plots
from centernet.reporting.report import render_report
from centernet.runs import CHECKPOINT, ONNX, REPORT
from centernet.training.state import RunState


def finish(state: RunState, model: Detector, dataset: Dataset, folder: Path) -> None:
    """Export the best weights, grade the exported file on all validation images, and store its best threshold."""
    if not state.best:
        raise UserError("stopped before the first step, so there is no model yet; carry on with --resume")
    note("Exporting and grading")
    model.load_state_dict(state.best)
    graph = to_onnx(model)
    write_atomically(folder / ONNX, graph)
    state.write_metrics(folder)
    result = grade_on(dataset, "val", [ModelContestant(folder.absolute().name, load(folder / ONNX))])
    verdict = result.verdicts[0]
    verdict.own_threshold = verdict.best.threshold
    model.spec = replace(model.spec, threshold=verdict.own_threshold)
    save_model(model, folder / CHECKPOINT)
    write_atomically(folder / ONNX, with_spec(graph, model.spec))
    state.write_metrics(folder, verdict.figures | {"images": len(result.samples)})
    write_atomically(folder / "loss_curves.png", plots.loss_curves(state.progress.history))
    write_atomically(folder / "pr_threshold_sweep.png", plots.threshold_sweep(verdict))
    write_atomically(folder / "detections_val.png", galleries.png(galleries.detections_sheet(result.samples, verdict)))
    write_atomically(folder / "failure_gallery.png", galleries.png(galleries.failure_sheet(result.samples, verdict)))
    write_atomically(folder / REPORT, render_report(result))
