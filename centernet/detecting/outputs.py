"""Where each source's picture goes: never onto an input, another's picture or a file that is not ours."""

import os
from collections.abc import Sequence
from pathlib import Path

from centernet.folders import OUTPUT_MARKER
from centernet.inference.sources import Source


class OutputNames:
    """Mirrors the sources' folders below the deepest one that they share."""

    def __init__(self, folder: Path, sources: Sequence[Source]) -> None:
        files = [source.location for source in sources if source.kind in ("image", "video")]
        self._folder, self._ours = folder, (folder / OUTPUT_MARKER).exists()
        self._inputs = {_identity(path) for path in files}
        parents = {os.path.dirname(os.path.abspath(path)) for path in files}
        self._base = os.path.commonpath(list(parents)) if len({Path(path).anchor for path in parents}) == 1 else None
        self._used: set[str] = set()

    def claim(self, source: Source, suffix: str, tag: str = "") -> Path:
        if source.kind in ("stream", "camera"):
            name = Path(source.kind + suffix)
        else:
            name = Path(
                os.path.relpath(source.location, self._base) if self._base else os.path.basename(source.location)
            )
        stem = name.stem if name.suffix.lower() == suffix else name.name
        path, number = self._folder / name.with_name(f"{stem}{tag}{suffix}"), 1
        while str(path).casefold() in self._used or (
            path.exists() and (not self._ours or _identity(path) in self._inputs)
        ):
            number += 1
            path = path.with_name(f"{stem}{tag}-{number}{suffix}")
        self._used.add(str(path).casefold())
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _identity(path: str | Path) -> int:
    """The same for every name that a file goes by."""
    status = os.stat(path)
    return status.st_ino << 32 ^ status.st_dev
