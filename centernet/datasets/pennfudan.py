"""Fetching the Penn-Fudan pedestrians."""

import http.client
import os
import shutil
import tempfile
import urllib.request
from pathlib import Path

from tqdm import tqdm

from centernet.archives import unpack
from centernet.datasets.storage import data_folder
from centernet.errors import UserError

URL = "https://www.cis.upenn.edu/~jshi/ped_html/PennFudanPed.zip"
IMAGE_COUNT = 170
_TIMEOUT_SECONDS = 20


class DownloadError(UserError):
    pass


def pennfudan_folder() -> Path:
    """The dataset's folder, downloaded on first use. The folder appears only once it is known to be whole."""
    folder = data_folder() / "PennFudanPed"
    if _is_whole(folder):
        return folder
    if folder.exists():
        raise UserError(f"{folder} does not hold all {IMAGE_COUNT} images and masks; remove it to fetch it again")
    url = os.environ.get("CENTERNET_PENNFUDAN_URL", URL)
    archive = folder.with_suffix(".zip")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
        staged = Path(scratch, "unpacked")
        try:
            unpack(archive if archive.is_file() else _download(url, Path(scratch, archive.name)), staged)
            if not _is_whole(staged / folder.name):
                raise UserError("the archive does not hold the whole dataset")
        except (OSError, http.client.HTTPException, UserError) as error:
            origin = archive if archive.is_file() else url
            cause = getattr(error, "reason", error)
            raise DownloadError(f"cannot get Penn-Fudan from {origin} ({cause}); put a copy at {archive}") from error
        if not folder.exists():
            (staged / folder.name).rename(folder)
    return folder


def _is_whole(folder: Path) -> bool:
    return all(len(list(folder.glob(f"{part}/*Ped*.png"))) >= IMAGE_COUNT for part in ("PNGImages", "PedMasks"))


def _download(url: str, path: Path) -> Path:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        tqdm.wrapattr(response, "read", total=response.length, desc="Penn-Fudan", disable=None) as source,
        path.open("wb") as file,
    ):
        shutil.copyfileobj(source, file)
    return path
