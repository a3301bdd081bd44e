"""Whole processes under the limits of a real machine: disk, permissions, memory, time, and no network."""

import os
import pickle
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from filelock import FileLock

import centernet
from tests.support import ROOT, photo, voc, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limits are set the Linux way")
QUICK = ("--epochs", 1, "--size", 64, "--no-tile")


def start(*arguments, before="", prefix=()):
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{before}\nfrom centernet.cli import main; exit(main())"
    command = [*prefix, sys.executable, "-c", script, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment)


def refusal(process):
    errors = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in errors, errors
    return errors[errors.index("error: ") :]


def limits(**values):
    return "import resource\n" + "".join(
        f"resource.setrlimit(resource.RLIMIT_{name}, ({value}, {value}))\n" for name, value in values.items()
    )


def test_a_full_disk_leaves_the_last_checkpoint_whole(run, tmp_path):
    out = shutil.copytree(run.folder, tmp_path / "run")
    before = {name: (out / name).read_bytes() for name in ("best_detector.pt", "resume.pt", "detector.onnx")}
    message = refusal(start("train", "--resume", "--out", out, "--epochs", 99, before=limits(FSIZE=10**6)))
    assert "cannot write" in message and "free some space" in message
    assert before == {name: (out / name).read_bytes() for name in before}
    assert not list(out.glob(".*.partial"))


def test_a_read_only_folder_is_named(few_scenes, tmp_path):
    (tmp_path / "locked").mkdir(0o555)
    as_a_user = ("setpriv", "--bounding-set", "-dac_override") if os.getuid() == 0 else ()
    process = start("train", "--data", few_scenes, "--out", tmp_path / "locked", "--minutes", 60, prefix=as_a_user)
    assert f"cannot write to {tmp_path / 'locked'}: Permission denied" in refusal(process)


def test_out_of_memory_names_the_options(few_scenes):
    small_machine = "from centernet.training import memory; memory._spare_bytes = lambda: 4 * 10**8"
    process = start("train", "--data", few_scenes, "--size", 1024, "--batch-size", 16, before=small_machine)
    assert "out of memory; lower --batch-size (16) or --size (1024)" in refusal(process)


def test_runs_started_together_get_their_own_folders_and_use_no_network(few_scenes, tmp_path):
    archive = shutil.make_archive(tmp_path / "few", "zip", few_scenes)
    watch = "import os; sys.addaudithook(lambda e, _: e in ('socket.connect', 'socket.getaddrinfo') and os._exit(9))"
    processes = [start("train", "--data", archive, *QUICK, before=watch) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0], [process.stderr.read() for process in processes]
    for name in ("few-nano", "few-nano-2"):
        assert centernet.load(f"outputs/{name}").classes == ["ball", "crate", "cone", "star"]


def test_a_run_in_progress_cannot_be_resumed_beside_itself(run, tmp_path):
    out = shutil.copytree(run.folder, tmp_path / "run")
    with FileLock(out / ".lock"), pytest.raises(centernet.UserError, match="another process is training in"):
        centernet.train(out=out, resume=True, epochs=99)


def escaping_archive(folder):
    with zipfile.ZipFile(folder / "escape.zip", "w") as archive:
        archive.writestr("../outside.txt", "")
    return "check", folder / "escape.zip"


def gigapixel(folder):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0))
    return "detect", write(folder / "huge.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT") + chunk(b"IEND"))


def expanding_entities(folder):
    photo(folder / "laughs.jpg")
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    prologue = f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]>'
    return "check", write(folder / "laughs.xml", prologue + voc([("&e10;", 1, 2, 30, 40)]))


def pickled(folder):
    return "detect", photo(folder / "a.jpg"), "--weights", write(folder / "model.pt", pickle.dumps(print))


@pytest.mark.parametrize("make", [escaping_archive, gigapixel, expanding_entities, pickled])
def test_bad_input_is_refused_by_name_within_a_cap_on_memory_and_time(make, tmp_path):
    *arguments, culprit = make(tmp_path)
    before = set(tmp_path.rglob("*"))
    process = start(*arguments, culprit, before=limits(DATA=2 * 10**9, CPU=20))
    errors = process.communicate()[1]
    assert process.returncode == 1 and culprit.name in errors and "Traceback" not in errors, errors
    assert set(tmp_path.rglob("*")) == before
