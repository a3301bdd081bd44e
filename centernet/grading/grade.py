"""Grading any number of models and results files on the same images."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from centernet.console import counted, quoted
from centernet.datasets.dataset import Dataset, Sample
from centernet.datasets.load import BUILT_IN, PathLike, load_dataset
from centernet.datasets.split import DEFAULT_SPLIT_SEED
from centernet.detections import Detections
from centernet.errors import UserError
from centernet.evaluation.coco import MAX_DETECTIONS, is_crowded
from centernet.evaluation.scoring import DEFAULT_DISTANCE, Rules, Scores
from centernet.evaluation.verdict import Grade, Verdict
from centernet.grading.from_model import ModelContestant
from centernet.grading.from_results import ResultsContestant
from centernet.grading.held_out import held_out_samples
from centernet.inference.loading import locate_for, open_backend, predictor_for
from centernet.inference.predictor import Predictor
from centernet.inference.results import is_results_file
from centernet.model_files import newest_run
from centernet.runs import Run, all_runs
from centernet.spec import BASELINES, HEATMAP_MODELS

Contestant = ModelContestant | ResultsContestant


def grade(
    *models: PathLike | Predictor,
    data: PathLike | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    split_seed: int | None = None,
    distance: float = DEFAULT_DISTANCE,
    tile: bool = False,
    device: str | None = None,
) -> Grade:
    """Grade predictors, model files and results files side by side; with none, the newest run and its baselines.

    Without `data`, the first model is graded on the data and split that it was trained with.
    """
    hints: list[str] = []
    opened = [_opened(model, tile, device) for model in models or _newest_and_baselines(hints)]
    trained = [entry for entry in opened if isinstance(entry, ModelContestant)]
    dataset = dataset_for(trained, data, images, split_seed)
    contestants = [ResultsContestant(e, dataset, split or "val") if isinstance(e, Path) else e for e in opened]
    _name_apart(contestants)
    result = grade_on(dataset, split or _default_split(dataset, contestants), contestants, distance)
    result.notes += hints
    return result


def dataset_for(
    trained: list[ModelContestant], data: PathLike | None, images: PathLike | None, split_seed: int | None = None
) -> Dataset:
    """Whatever is not given comes from how the first model was trained."""
    if data is None:
        data, images = _training_data(trained, images)
    if split_seed is None:
        seeds = (entry.predictor.spec.provenance.split_seed for entry in trained)
        split_seed = next((seed for seed in seeds if seed is not None), DEFAULT_SPLIT_SEED)
    return load_dataset(data, images, split_seed, need_images=bool(trained))


def grade_on(
    dataset: Dataset, split: str, contestants: Sequence[Contestant], distance: float = DEFAULT_DISTANCE
) -> Grade:
    models = [entry for entry in contestants if isinstance(entry, ModelContestant)]
    provenances = [(model.name, model.predictor.spec.provenance) for model in models]
    samples, notes = held_out_samples(dataset.split(split), split, dataset, provenances)
    found: list[dict[Sample, Detections]] = []
    for entry in contestants:
        found.append(entry.detect(samples, dataset))
        notes += entry.notes(samples, dataset)
        lost = [sample for sample in samples if sample not in found[-1]]
        if len(lost) == len(samples):
            raise UserError(f"all {split} images of {dataset.name} {entry.why_absent}; check --data and --split")
        if lost:
            share = f"{len(lost):,} of {counted(len(samples), 'image')}"
            notes.append(f"Left out {share}, such as {lost[0].name}, which {entry.why_absent}.")
            samples = [sample for sample in samples if sample in found[-1]]
    rules = Rules.of(dataset, distance)
    verdicts = []
    for entry, detections in zip(contestants, found, strict=True):
        scores = Scores(samples, [detections[sample] for sample in samples], rules)
        verdicts.append(verdict := Verdict(entry.name, dataset.classes, scores))
        if isinstance(entry, ModelContestant):
            verdict.facts, verdict.own_threshold = entry.facts(samples), entry.predictor.threshold
            verdict.file = entry.file
            verdict.heatmap = entry.predictor.heatmap if entry.predictor.spec.architecture in HEATMAP_MODELS else None
            verdict.history = entry.run.metrics.get("history", []) if entry.run else []
    if verdicts[0].scores.has_sizes and is_crowded(verdicts[0].scores.comparison):
        notes.append(f"COCO's cap of {MAX_DETECTIONS} detections a class is lifted: some images hold more objects.")
    return Grade(dataset, split, samples, verdicts, notes)


def _opened(model: PathLike | Predictor, tile: bool, device: str | None) -> ModelContestant | Path:
    if isinstance(model, Predictor):
        return ModelContestant(model.backend.file.name if model.backend.file else model.spec.architecture, model)
    if is_results_file(Path(model)):
        return Path(model)
    file = locate_for(model, device)
    return ModelContestant(file.name, predictor_for(open_backend(file, device), tile=tile))


def _newest_and_baselines(hints: list[str]) -> list[Run]:
    """The newest run, and on the same data the newest run of each model of the other family."""
    newest = newest_run()

    def data_of(run: Run) -> list[object]:
        return [run.metrics.get("options", {}).get(key) for key in ("data", "split_seed")]

    chosen = {newest.metrics.get("model"): newest}
    for run in all_runs():
        model = run.metrics.get("model")
        if data_of(run) == data_of(newest) and (model in BASELINES or newest.metrics.get("model") in BASELINES):
            chosen.setdefault(model, run)
    if not set(chosen) & set(BASELINES) and (data := data_of(newest)[0]):
        command = f"python train.py --data {quoted(data)} --model fasterrcnn"
        hints.append(f"There is no baseline on this data yet. To train one: {command}")
    return list(chosen.values())


def _training_data(models: list[ModelContestant], images: PathLike | None) -> tuple[PathLike, PathLike | None]:
    for model in models:
        if options := (model.run.metrics.get("options") if model.run else None):
            if options["data"] not in BUILT_IN and not os.path.exists(options["data"]):
                raise UserError(f"{model.name} was trained on {options['data']}, which is gone; name it with --data")
            return options["data"], images or options["images"]
        if (name := model.predictor.spec.provenance.dataset) in BUILT_IN:
            return name, None
    raise UserError("name the labelled images to grade on with --data; only a run folder remembers where its data is")


def _default_split(dataset: Dataset, contestants: Sequence[Contestant]) -> str:
    """Results that another tool made know nothing of our 80/20 cut, so they are graded on all that they cover."""
    results = [entry for entry in contestants if isinstance(entry, ResultsContestant)]
    if dataset.split_seed is None or len(results) < len(contestants):
        return "val"
    return "val" if {sample for entry in results for sample in entry.found} <= set(dataset.splits["val"]) else "all"


def _name_apart(contestants: Sequence[Contestant]) -> None:
    uses: Counter[str] = Counter()
    for entry in contestants:
        uses[entry.name] += 1
        entry.name += f" ({uses[entry.name]})" if uses[entry.name] > 1 else ""
