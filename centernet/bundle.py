"""A run as one zip file to hand in or hand on."""

import io
import json
import zipfile
from pathlib import Path

from centernet.atomic import write_atomically
from centernet.errors import UserError
from centernet.runs import CHECKPOINT, METRICS, ONNX, Run

TASK_LIMIT_BYTES = 20 * 10**6


def write_bundle(run: Run, path: Path) -> None:
    """Both model files and the metrics; no images of the user's, and none of their paths."""
    if missing := [name for name in (CHECKPOINT, ONNX) if not (run.folder / name).is_file()]:
        raise UserError(f"{run.folder} is not a finished run: it has no {' and no '.join(missing)}")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name in (CHECKPOINT, ONNX):
            bundle.write(run.folder / name, name)
        bundle.writestr(METRICS, json.dumps({key: value for key, value in run.metrics.items() if key != "options"}))
    write_atomically(path, buffer.getvalue())
