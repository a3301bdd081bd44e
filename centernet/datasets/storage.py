"""Where datasets land."""

import hashlib
import os
from pathlib import Path

from centernet.archives import unpack
from centernet.console import note


def data_folder() -> Path:
    return Path(os.environ.get("CENTERNET_DATA", "data")).absolute()


def cache_folder() -> Path:
    """What can be made again. It is hidden so that `--data data` does not read it as part of a dataset."""
    return data_folder() / ".cache"


def unpacked(archive: Path) -> Path:
    """The folder that holds the archive's files, unpacked on first use and again when the archive changes."""
    status = archive.stat()
    identity = f"{archive.resolve()} {status.st_size} {status.st_mtime_ns}"
    folder = cache_folder() / f"{archive.name}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]}"
    if not folder.is_dir():
        note(f"Unpacking {archive.name}")
        unpack(archive, folder)
    return folder
