"""Ultralytics, as a peer to time. It is AGPL, so it is installed by hand and is never a dependency."""

import os
import tempfile
from typing import Any


def quiet_ultralytics() -> None:
    """No network, no installing, and no settings in the user's home. Child processes inherit this."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.gettempdir())


def untrained_yolo(name: str, classes: int) -> Any:
    """The network of `name`.yaml, ready to compute its own loss. Speed does not depend on the weights."""
    quiet_ultralytics()
    try:
        from ultralytics.cfg import get_cfg
        from ultralytics.nn.tasks import DetectionModel
    except ImportError:
        raise SystemExit("this benchmark needs its peer: pip install ultralytics") from None
    model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
    model.args = get_cfg()
    return model
