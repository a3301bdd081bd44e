import io
import tarfile
import zipfile

import pytest

from centernet import archives
from centernet.errors import UserError
from tests.support import write


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def tarred(path, members):
    with tarfile.open(path, "w:gz") as file:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            file.addfile(info, io.BytesIO(content))
    return path


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "/out.txt", "C:\\out.txt"])
def test_member_outside_is_refused_with_nothing_written(tmp_path, pack, name):
    archive = pack(tmp_path / "a", {"fine.txt": b"1", name: b"2"})
    with pytest.raises(UserError, match="points outside"):
        archives.unpack(archive, tmp_path / "target")
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_windows_separators_make_folders(tmp_path, pack):
    archives.unpack(pack(tmp_path / "a", {"images\\猫.txt": b"1"}), tmp_path / "target")
    assert (tmp_path / "target/images/猫.txt").read_bytes() == b"1"


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_cut_off_archive(tmp_path, pack):
    content = pack(tmp_path / "a", {f"{i}.txt": bytes(range(256)) * i for i in range(30)}).read_bytes()
    with pytest.raises(UserError, match="cut short"):
        archives.unpack(write(tmp_path / "b", content[: len(content) // 2]), tmp_path / "target")
    assert not (tmp_path / "target").exists()


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(UserError, match="unpacks to over"):
        archives.unpack(zipped(tmp_path / "a", {"a": b"0" * 101}), tmp_path / "target")
