"""Unpacking zip and tar archives that came from anywhere."""

import contextlib
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from centernet.errors import UserError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_UNPACKED_BYTES = 200 * 10**9
MAX_MEMBERS = 2_000_000
# Uncompressed masks reach a few hundred to one, but only a bomb does so over gigabytes.
_MAX_RATIO, _RATIO_APPLIES_FROM_BYTES = 200, 2 * 10**9
_UTF8_FLAG = 0x800


def unpack(archive: Path, target: Path) -> None:
    """Make `target` hold the archive's plain files. It appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=target.parent) as scratch:
        staged = Path(scratch, "content")
        staged.mkdir()
        try:
            members = _zip_members if zipfile.is_zipfile(archive) and archive.suffix != ".tar" else _tar_members
            for name, source in members(archive):
                path = staged / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with source, path.open("wb") as file:
                    shutil.copyfileobj(source, file)
        except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UserError(f"{archive} is damaged, cut short or no zip or tar archive; fetch it again") from error
        except RuntimeError as error:  # a password, or a compression method that Python lacks
            raise UserError(f"cannot unpack {archive} ({error}); unpack it yourself and name the folder") from error
        try:
            staged.rename(target)
        except OSError:
            if not target.is_dir():  # else another process has just unpacked the same archive
                raise


def _zip_members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(archive) as file:
        members = [member for member in file.infolist() if not member.filename.endswith(("/", "\\"))]
        names = _checked(archive, ((_zip_name(member), member.file_size) for member in members))
        for name, member in zip(names, members, strict=True):
            yield name, file.open(member)


def _zip_name(member: zipfile.ZipInfo) -> str:
    # macOS and Info-ZIP write UTF-8 names without setting the flag that says so.
    if not member.flag_bits & _UTF8_FLAG:
        with contextlib.suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _tar_members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(archive) as file:
        names = _checked(archive, ((member.name, member.size) for member in file))
        for name, member in zip(names, file.getmembers(), strict=True):
            if (member.isfile() or member.islnk()) and (source := file.extractfile(member)):
                yield name, source


def _checked(archive: Path, members: Iterator[tuple[str, int]]) -> list[str]:
    """Member names with forward slashes, once every member has passed."""
    limit = min(MAX_UNPACKED_BYTES, max(_RATIO_APPLIES_FROM_BYTES, archive.stat().st_size * _MAX_RATIO))
    names, total = [], 0
    for name, size in members:
        path = PureWindowsPath(name)
        if path.anchor or ".." in path.parts:
            raise UserError(f"{archive} is refused: its member {name!r} points outside the archive")
        names.append(path.as_posix())
        total += size
        if total > limit or len(names) > MAX_MEMBERS:
            raise UserError(
                f"{archive} is refused: it unpacks to over {limit / 1e9:.0f} GB or {MAX_MEMBERS:,} files; "
                "if you trust it, unpack it yourself and name the folder"
            )
    return names
