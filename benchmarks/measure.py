"""Timing and memory helpers that the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple


class ProcessCost(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str


def interleaved(jobs: Mapping[str, Callable[[], object]], rounds: int, calls: int) -> dict[str, float]:
    """Median seconds a call. The jobs take turns, so that a noisy machine slows them all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            job()  # the first call after another job's turn finds cold caches
            for _ in range(calls):
                started = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - started)
    return {name: median(values) for name, values in times.items()}


def python_process(arguments: Sequence[object], cwd: str | None = None) -> ProcessCost:
    """Run this Python as a whole new process. Peak memory needs Linux or macOS."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=cwd) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{output}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return ProcessCost(time.perf_counter() - started, peak_bytes / 1e6, output)


def quiet_ultralytics() -> None:
    """No network, no installing, and no settings in the user's home. Child processes inherit this."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.gettempdir())
