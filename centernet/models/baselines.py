"""torchvision's Faster R-CNN and RetinaNet behind the `Detector` interface."""

import http.client
import os
import pickle
from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNConvFCHead
from torchvision.models.detection.rpn import RPNHead
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import FeaturePyramidNetwork, FrozenBatchNorm2d
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool, LastLevelP6P7

from centernet.errors import UserError
from centernet.models.backbone import create_backbone
from centernet.models.base import Detector
from centernet.models.lightening import fold_norms, freeze_costly_layers
from centernet.models.targets import Objects
from centernet.spec import ModelSpec, Provenance

_COCO = {
    "fasterrcnn": (detection.fasterrcnn_resnet50_fpn, detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1),
    "fasterrcnn-v2": (detection.fasterrcnn_resnet50_fpn_v2, detection.FasterRCNN_ResNet50_FPN_V2_Weights.COCO_V1),
    "retinanet": (detection.retinanet_resnet50_fpn, detection.RetinaNet_ResNet50_FPN_Weights.COCO_V1),
}
_COCO_SIZE = 1067, 1067  # torchvision's 800-pixel short side, for a 4:3 photo
_LOSS_NAMES = {
    "loss_objectness": "rpn_objectness",
    "loss_rpn_box_reg": "rpn_box",
    "loss_classifier": "roi_class",
    "loss_box_reg": "roi_box",
    "classification": "class",
    "bbox_regression": "box",
}
_PYRAMID_WIDTH = 256
_RETINANET_ANCHORS = 9


class _Unresized(GeneralizedRCNNTransform):
    """Normalises and batches only: the letterbox has already sized the images."""

    def resize(self, image: Tensor, target: Any = None) -> tuple[Tensor, Any]:
        return image, target


class _Pyramid(nn.Module):
    """A timm backbone under torchvision's feature pyramid."""

    out_channels = _PYRAMID_WIDTH

    def __init__(self, spec: ModelSpec, pretrained: bool) -> None:
        super().__init__()
        self.body = create_backbone(spec.backbone, pretrained, spec.window)
        fold_norms(self.body)
        freeze_costly_layers(self.body)
        one_stage = spec.architecture == "retinanet"
        self.levels = 3 if one_stage else 4
        self.fpn = FeaturePyramidNetwork(
            self.body.feature_info.channels()[-self.levels :],
            _PYRAMID_WIDTH,
            LastLevelP6P7(_PYRAMID_WIDTH, _PYRAMID_WIDTH) if one_stage else LastLevelMaxPool(),
            nn.BatchNorm2d if spec.architecture == "fasterrcnn-v2" else None,
        )

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.fpn(OrderedDict((str(i), level) for i, level in enumerate(self.body(images)[-self.levels :])))


class Baseline(Detector):
    """Without `spec.backbone` it has the layout of torchvision's COCO weights, which `coco_model` loads."""

    takes_batches = False

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        options: dict[str, Any] = {"num_classes": len(spec.classes) + 1}
        if spec.architecture == "retinanet":
            options |= {"score_thresh": 0.01, "detections_per_img": spec.max_detections}
        else:
            options |= {"box_score_thresh": 0.001, "box_detections_per_img": spec.max_detections}
            options |= _proposal_counts(spec)
        self.model: Any = _on_timm(spec, pretrained, options) if spec.backbone else _on_resnet(spec, options)
        colours = getattr(self.model.backbone.body, "pretrained_cfg", None)
        mean, std = self.model.transform.image_mean, self.model.transform.image_std
        self.model.transform = _Unresized(0, 0, *((colours["mean"], colours["std"]) if colours else (mean, std)))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """One image at a time, because each gives its own number of boxes."""
        found = self.model([_as_float(images)[0]])[0]
        real = found["labels"] > 0  # label 0 is torchvision's background
        return found["boxes"][real][None], found["scores"][real][None], found["labels"][real][None] - 1

    def losses(self, images: Tensor, *targets: Tensor) -> dict[str, Tensor]:
        objects = Objects(*targets)
        parts = (objects.select((objects.image == index) & ~objects.ignored) for index in range(len(images)))
        truth = [{"boxes": part.boxes, "labels": part.labels + 1} for part in parts]
        return {_LOSS_NAMES[name]: loss for name, loss in self.model(list(_as_float(images)), truth).items()}

    def pretrained_part(self) -> nn.Module:
        return self.model.backbone.body

    def class_rows(self) -> dict[str, dict[str, Tensor]]:
        count = len(self.spec.classes) + 1
        if self.spec.architecture == "retinanet":
            layers = {"head.classification_head.cls_logits": torch.arange(_RETINANET_ANCHORS * count).view(-1, count).T}
        else:
            layers = {
                "roi_heads.box_predictor.cls_score": torch.arange(count)[:, None],
                "roi_heads.box_predictor.bbox_pred": torch.arange(count * 4).view(count, 4),
            }
        named = {layer: dict(zip(["", *self.spec.classes], rows, strict=True)) for layer, rows in layers.items()}
        return {f"model.{layer}.{part}": rows for layer, rows in named.items() for part in ("weight", "bias")}


def coco_model(architecture: str) -> Baseline:
    """torchvision's COCO-trained model as it is, downloaded on first use."""
    weights = _COCO[architecture][1]
    url = weights.url
    if mirror := os.environ.get("CENTERNET_TORCHVISION_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}"
    try:
        state = torch.hub.load_state_dict_from_url(url, map_location="cpu", weights_only=True, check_hash=not mirror)
    except (OSError, http.client.HTTPException, RuntimeError, pickle.UnpicklingError) as error:
        cause = str(getattr(error, "reason", error)).partition("\n")[0]
        raise UserError(
            f"cannot download {architecture}'s COCO weights from {url} ({cause}); to start from ImageNet instead, "
            f"train with `--model {architecture} --backbone resnet50.a1_in1k`"
        ) from error
    classes = weights.meta["categories"][1:]
    facts = {"parameters": weights.meta["num_params"], "provenance": Provenance("COCO (torchvision), not fine-tuned")}
    model = Baseline(
        ModelSpec(architecture, classes, _COCO_SIZE, category_ids=list(range(1, len(classes) + 1)), **facts)
    )
    model.model.load_state_dict(state)
    return model.eval()


def _as_float(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).float() / 255


def _proposal_counts(spec: ModelSpec) -> dict[str, int]:
    """torchvision's counts suit 800-pixel images; smaller ones hold fewer distinct regions, and the RoIs cost most."""
    share = min(1.0, max(max(spec.size_wh) / 800, spec.max_detections / 300) ** 2)
    counts = {"rpn_post_nms_top_n_train": 2000, "rpn_post_nms_top_n_test": 1000, "box_batch_size_per_image": 512}
    counts |= {"rpn_pre_nms_top_n_train": 2000, "rpn_pre_nms_top_n_test": 1000}
    return {name: max(64, round(count * share)) for name, count in counts.items()}


def _on_resnet(spec: ModelSpec, options: dict[str, Any]) -> Any:
    model = _COCO[spec.architecture][0](weights=None, weights_backbone=None, **options)
    # Built without weights, torchvision uses live norms and freezes nothing; these are its settings with weights.
    if spec.architecture != "fasterrcnn-v2":
        for name, module in list(model.named_modules()):
            if isinstance(module, nn.BatchNorm2d):
                model.set_submodule(name, FrozenBatchNorm2d(module.num_features, eps=0.0))
    for name, parameter in model.backbone.body.named_parameters():
        parameter.requires_grad_(name.startswith(("layer2", "layer3", "layer4")))
    return model


def _on_timm(spec: ModelSpec, pretrained: bool, options: dict[str, Any]) -> Any:
    pyramid = _Pyramid(spec, pretrained)
    if spec.architecture == "retinanet":
        return detection.RetinaNet(pyramid, **options)
    # torchvision's smallest anchor is 32 pixels, which objects that call for stride 4 would never match.
    sizes = tuple((spec.stride * 4 * 2**level,) for level in range(5))
    options["rpn_anchor_generator"] = AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * len(sizes))
    if spec.architecture == "fasterrcnn-v2":
        options["rpn_head"] = RPNHead(_PYRAMID_WIDTH, 3, conv_depth=2)
        options["box_head"] = FastRCNNConvFCHead((_PYRAMID_WIDTH, 7, 7), [_PYRAMID_WIDTH] * 4, [1024], nn.BatchNorm2d)
    return detection.FasterRCNN(pyramid, **options)
