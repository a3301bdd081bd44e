import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from centernet.datasets.load import load_dataset
from centernet.datasets.sizing import choose_sizing
from centernet.training.config import TrainConfig
from centernet.training.loader import Batches
from centernet.training.team import Team
from tests.support import write

# Each rank leaves its trained weights, which must be the same.
SCRIPT = """
import os, sys, torch
from centernet.cli import main
from centernet.training.stepper import Stepper
steppers, made = [], Stepper.__init__
Stepper.__init__ = lambda self, *arguments: steppers.append(self) or made(self, *arguments)
status = main()
torch.save(list(steppers[0].model.parameters()), f"rank{os.environ['RANK']}.pt")
sys.exit(status)
"""


def test_ranks_share_an_epoch_between_them(few_scenes):
    dataset, config = load_dataset(few_scenes), TrainConfig(batch_size=4)
    ranks = [Batches(dataset, choose_sizing(dataset), config, torch.device("cpu"), Team(rank, 2)) for rank in (0, 1)]
    assert sorted(i for rank in ranks for step in range(rank.steps_per_epoch) for i in rank._indices(step)) == [
        *range(16)
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_one_model(few_scenes, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    options = ["--minutes", 0.05, "--size", 64, "--no-tile", "--freeze-epochs", 1]
    train = [write(Path("t.py"), SCRIPT), "train", "--data", few_scenes, *options]
    done = subprocess.run([sys.executable, *map(str, launch + train)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    (folder,) = Path("outputs").iterdir()
    assert json.loads((folder / "metrics.json").read_text())["validation"]["images"] == 4
    assert done.stdout.count("Next:") == 1
    assert all(map(torch.equal, torch.load("rank0.pt"), torch.load("rank1.pt")))
