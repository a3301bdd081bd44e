"""Writing H.264 in MP4, which every browser plays."""

from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2

from centernet.boxes import Array


class VideoWriter:
    """Encodes one frame while the caller makes the next. Leaving the block, in any way, leaves a playable file."""

    def __init__(self, path: Path, rate: Fraction) -> None:
        self._path, self._rate, self._last_tick = path, rate, -1
        self._stream: Any = None
        self._pool = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        if self._stream is not None:
            with self._stream.container as container:
                container.mux(self._stream.encode())
        if self._pending:
            self._pending.result()

    def write(self, pixels: Array, seconds: float) -> None:
        """`seconds` keeps the timing where the source's rate varies or frames were dropped."""
        if self._pending:
            self._pending.result()
        self._last_tick = max(self._last_tick + 1, round(seconds * self._rate))
        self._pending = self._pool.submit(self._encode, pixels, self._last_tick)

    def _encode(self, pixels: Array, tick: int) -> None:
        if pixels.shape[0] % 2 or pixels.shape[1] % 2:  # 4:2:0 colour needs even sides
            pixels = cv2.copyMakeBorder(pixels, 0, pixels.shape[0] % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE)
        if self._stream is None:
            container = av.open(f"file:{self._path}", "w", "mp4", options={"movflags": "+faststart"})
            stream: Any = container.add_stream("libx264", self._rate, {"preset": "ultrafast", "crf": "26"})
            stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *pixels.shape[:2], "yuv420p"
            stream.cctx.colorspace = 6  # BT.601, which is what OpenCV converts to
            self._stream = stream
        planes: Array = cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts, frame.time_base = tick, 1 / self._rate
        self._stream.container.mux(self._stream.encode(frame))
