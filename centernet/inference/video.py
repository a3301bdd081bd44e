"""Reading video files, streams and cameras."""

import itertools
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import av
import cv2
import numpy as np

from centernet.boxes import Array
from centernet.errors import UserError
from centernet.images import Picture
from centernet.inference.sources import Source

_TIMEOUT_SECONDS = 15
_USUAL_RATE = Fraction(25)


@dataclass(frozen=True)
class VideoFrame:
    """Frame `number`, due `seconds` after the first. Its pixels are converted only at the size that is asked for."""

    number: int
    seconds: float
    raw: av.VideoFrame

    @property
    def size_wh(self) -> tuple[int, int]:
        return (self.raw.height, self.raw.width) if self._quarter_turns % 2 else (self.raw.width, self.raw.height)

    def picture(self, scale_for: Callable[[int, int], float] | None = None) -> Picture:
        scale = min(1.0, scale_for(*self.size_wh)) if scale_for else 1.0
        width, height = (max(1, round(side * scale)) for side in (self.raw.width, self.raw.height))
        converted = _converter().reformat(self.raw, width, height, "rgb24", interpolation="AREA", threads=1)
        pixels: Array = np.ascontiguousarray(np.rot90(converted.to_ndarray(), self._quarter_turns))
        return Picture(pixels, *self.size_wh)

    @property
    def _quarter_turns(self) -> int:
        return round(self.raw.rotation / 90) % 4


_local = threading.local()


def _converter() -> Any:
    """One for each thread, because setting up a converter costs more than using it."""
    if not hasattr(_local, "converter"):
        _local.converter = av.video.reformatter.VideoReformatter()
    return _local.converter


class VideoReader:
    """Iterate over it for frames. A `live` one skips to the newest frame. `damage` says what could not be read."""

    def __init__(self, source: Source) -> None:
        self.source, self.damage = source, ""
        self.frame_count: int | None = None
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._open_camera() if source.kind == "camera" else self._open_container()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._thread is None:  # else the thread closes it, when its read returns
            self._close()

    def __iter__(self) -> Iterator[VideoFrame]:
        return self._newest_frames() if self.live else self._frames()

    def _open_camera(self) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        camera = cv2.VideoCapture(int(self.source.location))
        if not camera.isOpened():
            raise UserError(f"cannot open camera {self.source.location}; check that it is connected and not in use")
        self.live, self._close = True, camera.release
        self.rate = Fraction(max(camera.get(cv2.CAP_PROP_FPS), 0)).limit_denominator(1001) or _USUAL_RATE
        reads: Iterator[tuple[bool, Array]] = itertools.takewhile(lambda read: read[0], iter(camera.read, None))
        self._raw: Iterator[av.VideoFrame] = (av.VideoFrame.from_ndarray(pixels, "bgr24") for _, pixels in reads)

    def _open_container(self) -> None:
        is_file = self.source.kind == "video"
        try:
            # A file that is really a playlist must not reach out to the network.
            options = {"protocol_whitelist": "file"} if is_file else {}
            location = f"file:{self.source.location}" if is_file else self.source.location
            container = av.open(location, options=options, timeout=_TIMEOUT_SECONDS)
        except (av.FFmpegError, OSError) as error:
            raise UserError(f"cannot read {self.source.name} as video: {error.strerror}") from error
        if not container.streams.video:
            container.close()
            raise UserError(f"cannot read {self.source.name} as video: it has no picture")
        stream = container.streams.video[0]
        stream.cctx.thread_type = "AUTO"
        self.live, self._close = not is_file and not container.duration, container.close
        rate = stream.guessed_rate or stream.average_rate or _USUAL_RATE
        self.rate, self.frame_count = Fraction(rate.numerator, rate.denominator), stream.frames or None
        self._raw = self._decoded(container, stream)

    def _decoded(self, container: Any, stream: Any) -> Iterator[av.VideoFrame]:
        packets = 0
        try:
            for packet in container.demux(stream):
                packets += packet.size > 0
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    self.damage = "some frames are damaged"
        except (av.FFmpegError, OSError) as error:
            self.damage = f"it breaks off ({error.strerror})"
            with suppress(av.FFmpegError):
                yield from stream.decode(None)
        if packets < 0.99 * stream.frames and container.format.name != "avi":  # AVI also counts the frames it skips
            self.damage = f"it is cut off after {packets:,} of {stream.frames:,} frames"

    def _frames(self) -> Iterator[VideoFrame]:
        first = None
        for number, raw in enumerate(self._raw):
            stamp = raw.time if raw.time is not None else time.monotonic() if self.live else float(number / self.rate)
            first = stamp if first is None else first
            yield VideoFrame(number, stamp - first, raw)

    def _newest_frames(self) -> Iterator[VideoFrame]:
        slot: queue.Queue[VideoFrame | None] = queue.Queue()

        def keep_reading() -> None:
            try:
                for frame in itertools.takewhile(lambda _: not self._stop.is_set(), self._frames()):
                    with suppress(queue.Empty):
                        slot.get_nowait()
                    slot.put(frame)
            finally:
                slot.put(None)
                self._close()

        self._thread = threading.Thread(target=keep_reading, daemon=True)
        self._thread.start()
        return iter(slot.get, None)
