import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from hypothesis import settings

import centernet
from centernet.cli import main
from centernet.datasets.demo import write_scenes
from tests.support import REAL_DATA

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a trained run or unpacked archives go to one process, so that these are made once."""
    for item in items:
        if shared := [name for name in ("run", "undisturbed", "real") if name in item.fixturenames]:
            item.add_marker(pytest.mark.xdist_group(shared[0]))


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    os.environ["CENTERNET_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def own_working_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "shapes"
    write_scenes(folder, 150)
    return folder


@pytest.fixture(scope="session")
def few_scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "few"
    write_scenes(folder, 20, seed=1)
    return folder


@pytest.fixture(scope="session")
def run(scenes, tmp_path_factory):
    """A real training run, shared by every test that needs a working model."""
    return centernet.train(data=scenes, epochs=20, size=192, out=tmp_path_factory.mktemp("runs") / "shapes-nano")


@pytest.fixture
def real():
    if not REAL_DATA.is_dir():
        pytest.skip("the real datasets are not beside this checkout")
    return REAL_DATA


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `server.folder` on loopback, and lists the paths asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{http.server_port}", requests=requests)
        http.shutdown()
