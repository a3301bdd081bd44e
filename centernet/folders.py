"""Listing a user's folder."""

import os
import re
from collections.abc import Iterator

# Marks the folders that we write, so that their pictures and results are never read back as input.
OUTPUT_MARKER = ".centernet-output"


def walk(root: str, _above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Every file below `root` in name order, through links, without hidden files and what archivers leave behind."""
    real = os.path.realpath(root)
    if real in _above:
        return
    with os.scandir(root) as listing:
        entries = sorted(listing, key=lambda entry: natural_order(entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        path = f"{root}/{entry.name}"
        if entry.is_file():
            yield path
        elif entry.is_dir() and os.access(path, os.R_OK) and not os.path.exists(f"{path}/{OUTPUT_MARKER}"):
            yield from walk(path, _above | {real})


def natural_order(name: str) -> str:
    """A sort key that puts `frame2` before `frame10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
