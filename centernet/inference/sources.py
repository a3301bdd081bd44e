"""From what was typed to the images, videos, streams and cameras that it means."""

import glob
import os
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from centernet.errors import UserError
from centernet.folders import natural_order, walk
from centernet.images import IMAGE_SUFFIXES

VIDEO_SUFFIXES = frozenset(
    (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv", ".3gp", ".h264")
)


class Source(NamedTuple):
    kind: Literal["image", "video", "stream", "camera"]
    location: str

    @property
    def name(self) -> str:
        """For messages and results: a stream's password and tokens are left out."""
        if self.kind == "stream":
            parts = urlsplit(self.location)
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return f"camera {self.location}" if self.kind == "camera" else self.location


def expand_sources(arguments: Iterable[str]) -> list[Source]:
    """Folders are walked in name order. A path that exists is never read as a glob, whatever brackets it has."""
    sources: dict[Source, None] = {}
    for argument in map(os.path.expanduser, arguments):
        if os.path.exists(argument):
            found = _at(argument, named=True)
        elif re.match(r"[a-z][a-z0-9+]+://", argument):
            found = [Source("stream", argument)]
        elif argument.isdecimal():
            found = [Source("camera", argument)]
        elif matches := glob.glob(argument, recursive=True):
            found = [source for path in sorted(matches, key=natural_order) for source in _at(path, named=False)]
        else:
            raise UserError(f"{argument} does not exist; name an image, a video, a folder or a glob that matches some")
        if not found:
            raise UserError(f"there is no image or video in {argument}")
        sources.update(dict.fromkeys(found))
    return list(sources)


def _at(path: str, named: bool) -> list[Source]:
    is_folder = os.path.isdir(path)
    sources = []
    for file in walk(path.rstrip("/\\") or path) if is_folder else [path]:
        suffix = os.path.splitext(file)[1].lower()
        if suffix in VIDEO_SUFFIXES:
            sources.append(Source("video", file))
        elif suffix in IMAGE_SUFFIXES or (named and not is_folder):
            sources.append(Source("image", file))
    return sources
