"""Backbones by name, and where their weights come from."""

import logging
import warnings
from typing import Any

import timm
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import nn

from centernet.errors import UserError
from centernet.models.windows import Windowed

# The ResNet-50 inside DETR, which was trained to detect COCO's objects: whole, and without its last stage.
_SHORT = "detr-resnet-50-short"
_DETR = ("detr-resnet-50", _SHORT)
_DETR_REPOSITORY, _DETR_PREFIX = "facebook/detr-resnet-50", "model.backbone.conv_encoder.model."
_WEIGHTS_FILE = "model.safetensors"
_DAY = 24 * 3600


def create_backbone(name: str, pretrained: bool, window: int = 0) -> Any:
    """A timm feature extractor. Only known names are taken, so a model file cannot name a hub or a path."""
    architecture = "resnet50" if name in _DETR else name
    if ":" in name or not timm.is_model(architecture):
        raise UserError(f"timm has no backbone called {name!r}; try one such as resnet18.a1_in1k")
    # timm warns of the classifier weights that a feature extractor has no use for.
    for logger in ("timm", "huggingface_hub"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    # Behind a mirror this may be set to years, and httpcore2 2.19 cannot connect with a timeout over 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    options: dict[str, Any] = {"features_only": True}
    try:
        usual: Any = timm.models.get_pretrained_cfg(architecture)
        if window and usual and usual.fixed_input_size:
            options["img_size"] = window
        with warnings.catch_warnings(action="ignore"):
            overlay = _source_of_weights(name) if pretrained else None
            made: Any = timm.create_model(architecture, pretrained, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # the hub client's failures have no common class
        if "img_size" in options and "size mismatch" in str(error):
            own = usual.input_size[-1]
            raise UserError(f"the weights of {name} fit only inputs of {own} px; give --size {own}") from error
        cause = str(error).partition("\n")[0]
        raise UserError(f"cannot load the backbone {name} from huggingface.co ({cause})") from error
    if name == _SHORT:
        made.layer4 = nn.MaxPool2d(2)
        made.feature_info.info[-1]["num_chs"] = made.feature_info.channels()[-2]
    return Windowed(made, window) if window else made


def trained_on(name: str) -> str:
    """Where a backbone's weights come from, in words."""
    if name in _DETR:
        return f"COCO ({name})"
    return f"ImageNet ({name})" if "in1k" in name or "." not in name else name


def _source_of_weights(name: str) -> dict[str, Any] | None:
    """None leaves the download to timm."""
    if name in _DETR:
        weights = load_file(_downloaded(_DETR_REPOSITORY) or hf_hub_download(_DETR_REPOSITORY, _WEIGHTS_FILE))
        own = {key.removeprefix(_DETR_PREFIX): value for key, value in weights.items() if key.startswith(_DETR_PREFIX)}
        return {"state_dict": own}
    repository = getattr(timm.models.get_pretrained_cfg(name), "hf_hub_id", None)
    return {"file": file} if repository and (file := _downloaded(repository)) else None


def _downloaded(repository: str) -> str | None:
    """The copy from an earlier run, which the hub's client would otherwise check online."""
    file = try_to_load_from_cache(repository, _WEIGHTS_FILE)
    return file if isinstance(file, str) else None
