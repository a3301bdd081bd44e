"""The one exception that commands show as a message instead of a traceback."""

import importlib.util


class UserError(Exception):
    """A mistake the user can mend. The message names the cause and the mend."""


def require_train_extra(purpose: str) -> None:
    """Stop with install advice when `purpose` needs torch and this is a base install."""
    if any(importlib.util.find_spec(name) is None for name in ("torch", "timm", "albumentations", "onnx")):
        raise UserError(f"{purpose} needs the train extra: run `pip install '.[train]'` in the centernet checkout")
