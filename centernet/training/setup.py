"""The data and the starting model of a new run."""

import hashlib
from dataclasses import replace

import torch

from centernet.console import counted, note
from centernet.datasets.dataset import Dataset
from centernet.datasets.load import load_dataset
from centernet.datasets.lookalikes import screen_lookalikes
from centernet.datasets.pennfudan import DownloadError
from centernet.datasets.sizing import Sizing
from centernet.errors import UserError
from centernet.export.trial import window_for
from centernet.model_files import PERSON_FOLDER
from centernet.models.backbone import trained_on
from centernet.models.base import Detector
from centernet.models.checkpoint import build_model, load_model, transfer_weights
from centernet.spec import BASELINES, HEATMAP_MODELS, ModelSpec, Provenance
from centernet.training.config import RECIPES, TrainConfig
from centernet.training.relearning import with_guide

_TRANSFORMER_RATE = 6e-5


def training_data(config: TrainConfig) -> Dataset:
    try:
        dataset = load_dataset(config.data or "pennfudan", config.images, config.split_seed)
    except DownloadError as error:
        if config.data:
            raise
        note(f"Penn-Fudan is not to be had: {error}.\nTraining on `demo`, the built-in generated scenes, instead.")
        dataset = load_dataset("demo", split_seed=config.split_seed)
    screen_lookalikes(dataset)
    if not dataset.splits["val"] or not dataset.splits["train"]:
        raise UserError(f"{dataset.name} needs at least two different images: one to learn from, one to validate on")
    if not any((~sample.crowd).any() for sample in dataset.splits["train"]):
        raise UserError(f"the training split of {dataset.name} has no object to learn from; see `centernet check`")
    if dataset.points and config.model in BASELINES:
        raise UserError(f"{config.model} needs boxes, and {dataset.name} has only points; use nano, small or large")
    return dataset


def data_digest(dataset: Dataset) -> str:
    """Changes when the images, the labels or the split do."""
    digest = hashlib.sha256(repr(dataset.classes).encode())
    for split in ("train", "val"):
        for sample in dataset.splits[split]:
            digest.update(f"{split}{sample.fingerprint}".encode() + sample.boxes.tobytes() + sample.labels.tobytes())
    return digest.hexdigest()


def keep_validation_unseen(dataset: Dataset, provenance: Provenance) -> None:
    """Validation images that trained an earlier model, whose weights this run starts from, can only train."""
    seen = set(provenance.seen)
    known = [sample for sample in dataset.splits["val"] if sample.fingerprint in seen]
    if len(known) == len(dataset.splits["val"]):
        raise UserError("the starting model was trained on every validation image; add images, or name a --backbone")
    if known:
        note(f"  {counted(len(known), 'validation image')} trained the starting model, and will not validate")
        dataset.splits["val"] = [sample for sample in dataset.splits["val"] if sample.fingerprint not in seen]


def usual_start(config: TrainConfig) -> Detector | None:
    """The model to fine-tune when the user names none; None to start from the backbone's own weights."""
    if config.backbone:
        return None
    if config.model in HEATMAP_MODELS:
        person = load_model(PERSON_FOLDER)
        return with_guide(person, config) if config.recipe.guide else person
    from centernet.models.baselines import coco_model

    return coco_model(config.model)


def following(config: TrainConfig, start: ModelSpec, asked_model: str | None) -> TrainConfig:
    """`config` with the model and the backbone of its `weights`, so that it gets the recipe that suits them."""
    if (asked_model or start.architecture, config.backbone or start.backbone) != (start.architecture, start.backbone):
        raise UserError(f"{config.weights} is a {start.architecture} model; leave out --model and --backbone")
    usual = start.backbone == RECIPES[start.architecture].backbone
    return replace(config, model=start.architecture, backbone=config.backbone if usual else start.backbone)


def gentle_with(config: TrainConfig, model: Detector) -> TrainConfig:
    """A backbone with a window and linear layers is a transformer, whose features a convolution's rate can wreck."""
    linear = any(isinstance(layer, torch.nn.Linear) for layer in model.pretrained_part().modules())
    if not (model.spec.window and linear) or config.backbone_rate is not None:
        return config
    return replace(config, backbone_rate=_TRANSFORMER_RATE / RECIPES[config.model].learning_rate)


def new_model(config: TrainConfig, dataset: Dataset, sizing: Sizing, source: Detector | None) -> Detector:
    backbone = source.spec.backbone if source else config.backbone or config.recipe.backbone
    if source is None:
        started_from = trained_on(backbone)
    elif source.spec.provenance.dataset:
        started_from = f"{source.spec.provenance.started_from}, then {source.spec.provenance.dataset}"
    else:
        started_from = "COCO (torchvision)"
    inherited = source.spec.provenance.seen if source else []
    seen = sorted({*inherited, *(sample.fingerprint for sample in dataset.splits["train"])})
    chosen_on = sorted({sample.fingerprint for sample in dataset.splits["val"]} - set(seen))
    spec = ModelSpec(
        architecture=config.model,
        classes=dataset.classes,
        size_wh=(sizing.size, sizing.size),
        backbone=backbone,
        window=source.spec.window if source else window_for(backbone, sizing.size),
        guide=source.spec.guide if source else "",
        stride=sizing.stride,
        object_size=sizing.object_size,
        tiny=sizing.tiny,
        max_detections=sizing.max_detections,
        points=dataset.points,
        scale=sizing.scale,
        tiled=sizing.tiled,
        flip=config.recipe.flip and bool(config.mirror),
        one_way=not config.mirror,
        category_ids=dataset.category_ids,
        provenance=Provenance(started_from, dataset.name, dataset.split_seed, seen, chosen_on),
    )
    torch.manual_seed(config.seed)
    model = build_model(spec, pretrained=source is None)
    model.spec = replace(spec, parameters=sum(parameter.numel() for parameter in model.parameters()))
    if source and (shared := transfer_weights(source, model)):
        note(f"  keeping what the starting model knows of {', '.join(shared)}")
    return model
