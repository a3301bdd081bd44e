"""Running a predictor over sources, and handing on what it finds."""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from PIL import Image
from tqdm import tqdm

from centernet.boxes import Array
from centernet.console import write_line
from centernet.detecting.outputs import OutputNames
from centernet.detections import Detections
from centernet.errors import UserError
from centernet.images import Picture, UnreadableImage, read_image
from centernet.inference.counting import Line, LineCounter
from centernet.inference.predictor import Predictor
from centernet.inference.results import Frame
from centernet.inference.sources import Source
from centernet.inference.tracking import FAINT_SHARE, Tracker
from centernet.reporting.drawing import draw_count_line, draw_detections, readable_copy, with_heatmap

if TYPE_CHECKING:
    from centernet.inference.video import VideoFrame, VideoReader

Canvas = tuple[Array, Array | None]  # the full picture and its heatmap


class Job:
    """Pictures are drawn only if there are `names` for them. `record` gets every image's or frame's detections."""

    def __init__(
        self,
        predictor: Predictor,
        record: Callable[[Frame], None],
        names: OutputNames | None = None,
        heatmap: bool = False,
        track: bool = False,
        line: Line | None = None,
    ) -> None:
        self._predictor, self._record, self._names, self._heatmap = predictor, record, names, heatmap
        self._track = track or line is not None
        self._floor = predictor.threshold * (FAINT_SHARE if self._track else 1)
        spec = predictor.spec
        self._point_side = spec.object_size / spec.scale if spec.points else 0.0
        self.counter = LineCounter(line, predictor.classes, self._point_side) if line else None
        self.totals: Counter[str] = Counter()
        self.frames = self.failures = 0

    def run(self, sources: Sequence[Source]) -> None:
        def sequence_of(source: Source) -> object:
            """Each video is a sequence, and so is each folder of frames."""
            return source if source.kind != "image" else os.path.dirname(source.location) if self._track else None

        for _, group in itertools.groupby(sources, sequence_of):
            members = list(group)
            self._tracker = Tracker(self._predictor.threshold, self._point_side) if self._track else None
            if self.counter:
                self.counter.keep_only(set())
            try:
                self._images(members) if members[0].kind == "image" else self._video(members[0])
            except UserError as error:
                if len(sources) == 1:
                    raise
                self._fail(error)

    def _images(self, sources: list[Source]) -> None:
        def finish(
            source: Source, picture: Picture | UnreadableImage, found: Detections
        ) -> tuple[Frame, Canvas | None] | UnreadableImage:
            if isinstance(picture, UnreadableImage):
                return picture
            canvas = self._canvas(picture, lambda: read_image(source.location))
            return Frame(source.name, None, picture.width, picture.height, found), canvas

        results = self._predictor.stream(sources, lambda s: self._predictor.try_read(s.location), finish, self._floor)
        for source, result in zip(sources, _progress(results, len(sources), "image"), strict=True):
            if isinstance(result, UnreadableImage):
                if len(sources) == 1:
                    raise result
                self._fail(result)
                continue
            found, canvas = self._hand_on(result[0]), result[1]
            if self._names and canvas:
                Image.fromarray(self._drawn(canvas[0], found)).save(self._names.claim(source, ".jpg"), quality=90)
                if canvas[1] is not None:
                    glow = self._drawn(canvas[0], Detections.empty(), canvas[1])
                    Image.fromarray(glow).save(self._names.claim(source, ".jpg", "-heatmap"), quality=90)

    def _video(self, source: Source) -> None:
        from centernet.inference.video import VideoReader
        from centernet.inference.video_writer import VideoWriter

        with ExitStack() as stack:
            reader = stack.enter_context(VideoReader(source))
            writer = self._names and stack.enter_context(VideoWriter(self._names.claim(source, ".mp4"), reader.rate))
            previous = -1
            for frame, found, canvas in _progress(self._detected(reader), reader.frame_count, "frame"):
                found = self._hand_on(Frame(source.name, frame.number, *frame.size_wh, found), frame.number - previous)
                previous = frame.number
                if writer and canvas:
                    writer.write(self._drawn(canvas[0], found, canvas[1], in_place=True), frame.seconds)
        if previous < 0:
            raise UserError(f"cannot read {source.name} as video: {reader.damage or 'it has no frames'}")
        if reader.damage:
            write_line(f"{source.name}: {reader.damage}; what could be read was processed", sys.stderr)

    def _detected(self, reader: "VideoReader") -> Iterator[tuple["VideoFrame", Detections, Canvas | None]]:
        def finish(
            frame: "VideoFrame", picture: Picture, found: Detections
        ) -> tuple["VideoFrame", Detections, Canvas | None]:
            return frame, found, self._canvas(picture, frame.picture)

        predictor = self._predictor
        return predictor.stream(reader, lambda f: f.picture(predictor.scale_for), finish, self._floor, not reader.live)

    def _canvas(self, picture: Picture, read_whole: Callable[[], Picture]) -> Canvas | None:
        """Detection always sees the reduced picture, so that the boxes are the same with and without drawing."""
        if not self._names:
            return None
        whole = picture if picture.pixels.shape[:2] == (picture.height, picture.width) else read_whole()
        return whole.pixels, self._predictor.heatmap(picture) if self._heatmap else None

    def _hand_on(self, frame: Frame, frames_passed: int = 1) -> Detections:
        found = frame.found
        if self._tracker:
            found = self._tracker.update(found, frames_passed)
            if self.counter:
                self.counter.update(found)
                self.counter.keep_only(self._tracker.live_ids)
            found = found.above(self._predictor.threshold)
        self._record(frame._replace(found=found))
        self.totals.update(self._predictor.classes[label] for label in found.labels.tolist())
        self.frames += 1
        return found

    def _drawn(self, pixels: Array, found: Detections, heat: Array | None = None, in_place: bool = False) -> Array:
        pixels, scale = (pixels, 1) if in_place else readable_copy(pixels)
        pixels = pixels if heat is None else with_heatmap(pixels, heat)
        draw_detections(pixels, found, self._predictor.classes, scale)
        if self.counter:
            draw_count_line(pixels, self.counter, scale)
        return pixels

    def _fail(self, error: UserError) -> None:
        self.failures += 1
        write_line(f"Skipped: {error}", sys.stderr)


def _progress[Item](items: Iterable[Item], total: int | None, noun: str) -> Iterable[Item]:
    return tqdm(items, total=total, unit=f" {noun}s", delay=1, mininterval=0.2 if sys.stderr.isatty() else 10)
