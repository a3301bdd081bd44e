"""Running out of memory with a message."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import cv2
import torch

from centernet.errors import UserError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@contextmanager
def explaining_memory(device: torch.device, batch_size: int, size: int) -> Iterator[None]:
    try:
        with _capped() if sys.platform == "linux" and device.type == "cpu" else nullcontext():
            yield
    except (MemoryError, RuntimeError, cv2.error) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "alloc" not in str(error):
            raise
        raise UserError(f"out of memory; lower --batch-size ({batch_size}) or --size ({size})") from error


@contextmanager
def _capped() -> Iterator[None]:
    """Linux grants more memory than it has, and then kills the process without a word. A cap makes it refuse."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    cap = _bytes_by_name("/proc/self/status")["VmData"] + _spare_bytes()
    if before[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _spare_bytes() -> int:
    machine = _bytes_by_name("/proc/meminfo")
    spare = machine["MemAvailable"] + machine["SwapFree"]
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        return min(spare, int(limit) - _bytes_by_name("/proc/self/status").get("RssAnon", 0))
    return spare


def _bytes_by_name(path: str) -> dict[str, int]:
    return {name: int(size) * 1024 for name, size in re.findall(r"(\w+):\s+(\d+) kB", Path(path).read_text())}
