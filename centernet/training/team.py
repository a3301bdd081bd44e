"""Several processes training one model. `torchrun` is noticed from its environment, not configured."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import dataclass

import torch
from torch import distributed


@dataclass(frozen=True)
class Team:
    """Rank 0 leads: it alone keeps the clock, validates and writes."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def agree[Value](self, value: Value) -> Value:
        """The leader's value, on every rank."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, device=torch.device("cpu"))
        return values[0]

    def own_device(self, device: torch.device) -> torch.device:
        if self.size == 1 or device.type != "cuda":
            return device
        torch.cuda.set_device(index := int(os.environ["LOCAL_RANK"]))
        return torch.device("cuda", index)


@contextmanager
def joined_team() -> Iterator[Team]:
    team = Team(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))
    if team.size == 1:
        yield Team()
        return
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        with open(os.devnull, "w") as nowhere, nullcontext() if team.leads else redirect_stderr(nowhere):
            yield team
    finally:
        distributed.destroy_process_group()
