"""Replaying GPU work as CUDA graphs. A small network's kernels take less time to run than Python takes to launch."""

import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

_MOST_GRAPHS, _HEADROOM = 32, 2
_RECORDING = threading.Lock()  # a process can record only one graph at a time


class Replay[Result]:
    """Calls `work`, and from the second call with the same shapes replays what it did on the GPU.

    `work` is the same at every call. It must not wait for the GPU, nor act on anything but its arguments and tensors
    that stay where they are. A call overwrites the results of all earlier ones.
    """

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._met: set[object] = set()
        self._graphs: dict[object, tuple[torch.cuda.CUDAGraph, list[Tensor], Result]] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, work: Callable[..., Result], *arguments: Tensor) -> Result:
        shapes = tuple(argument.shape for argument in arguments)
        if shapes not in self._graphs:
            if shapes not in self._met or len(self._graphs) == _MOST_GRAPHS:
                self._met.add(shapes)
                return work(*arguments)
            graph, inputs = torch.cuda.CUDAGraph(), [argument.clone() for argument in arguments]
            with (
                _RECORDING,
                torch.cuda.device(self._device),
                torch.cuda.graph(graph, self._pool, self._stream, "thread_local"),
            ):
                self._graphs[shapes] = graph, inputs, work(*inputs)
        graph, inputs, result = self._graphs[shapes]
        for place, argument in zip(inputs, arguments, strict=True):
            place.copy_(argument)
        graph.replay()
        return result


class Padding:
    """Adds rows of zeros to tables whose lengths vary, so that they nearly always have the shapes of the last ones."""

    def __init__(self) -> None:
        self._lengths: list[int] = []

    def grew_for(self, tables: Sequence[Tensor]) -> bool:
        """Make room for `tables`, and say whether there was too little."""
        lengths = self._lengths or [0] * len(tables)
        if grew := any(len(table) >= length for table, length in zip(tables, lengths, strict=True)):
            self._lengths = [max(old, _HEADROOM * len(table) + 1) for table, old in zip(tables, lengths, strict=True)]
        return grew

    def __call__(self, tables: Sequence[Tensor]) -> list[Tensor]:
        pairs = zip(tables, self._lengths, strict=True)
        return [F.pad(table, (0, 0) * (table.ndim - 1) + (0, length - len(table))) for table, length in pairs]
