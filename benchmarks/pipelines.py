"""Whole processes, from files to results, beside Ultralytics: `python -m benchmarks.pipelines RUN IMAGES VIDEO`.

RUN is a trained run, IMAGES a folder of JPEGs and VIDEO any clip, which is looped and enlarged to 1080p at 25 frames
a second. The peer is an untrained YOLO26n as its own ONNX file, with the run's input size and class count. It finds
nothing, so it has no boxes to write or to track, which favours it.
"""

import argparse
import itertools
import shutil
import tempfile
from pathlib import Path
from statistics import median

import av

from benchmarks.measure import python_process, quiet_ultralytics
from centernet.console import table

VIDEO_FRAMES = 500
EXPORT_PEER = """
import sys; from pathlib import Path; import centernet; from benchmarks.peers import yolo_onnx
spec = centernet.load(sys.argv[1]).spec
print(max(spec.size_wh), yolo_onnx(Path(sys.argv[2]), max(spec.size_wh), len(spec.classes))[0])
"""
PEER = """
import sys; from ultralytics import YOLO
method, model, size, source = sys.argv[1:]
with open("peer.jsonl", "w") as file:
    for result in getattr(YOLO(model, task="detect"), method)(source, imgsz=int(size), stream=True, verbose=False):
        file.write(str(result.boxes.data.tolist()) + "\\n")
"""


def write_1080p(source: Path, target: Path) -> Path:
    with av.open(str(source)) as clip, av.open(str(target), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast", "b": "4M"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 1920, 1080, "yuv420p"
        frames = itertools.islice(itertools.cycle(itertools.islice(clip.decode(video=0), VIDEO_FRAMES)), VIDEO_FRAMES)
        for frame in frames:
            large = av.VideoFrame.from_ndarray(frame.to_ndarray(width=1920, height=1080, format="yuv420p"), "yuv420p")
            container.mux(stream.encode(large))
        container.mux(stream.encode())
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("run", "images", "video"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    arguments = parser.parse_args()
    quiet_ultralytics()
    rows = [["", "ours", "peak", "Ultralytics", "peak", "lead", "memory share"]]
    with tempfile.TemporaryDirectory() as scratch:
        size, peer = python_process(["-c", EXPORT_PEER, arguments.run, scratch]).output.splitlines()[-1].split(" ", 1)

        def race(title: str, method: str, source: Path, repeats: int, *options: object) -> None:
            ours = ["-m", "centernet", "detect", source, "--weights", arguments.run, "--results", "r.jsonl", *options]
            commands = (ours, ["-c", PEER, method, peer, size, source])
            costs = zip(
                *([python_process(command, scratch) for command in commands] for _ in range(repeats)), strict=True
            )
            (a, a_peak), (b, b_peak) = ((median(c.seconds for c in each), each[0].peak_megabytes) for each in costs)
            cells = [
                f"{a:.2f} s",
                f"{a_peak:.0f} MB",
                f"{b:.2f} s",
                f"{b_peak:.0f} MB",
                f"{b / a:.1f}x",
                f"{a_peak / b_peak:.2f}",
            ]
            rows.append([title, *cells])

        for count, repeats in ((1, 3), (1000, 1)):
            (folder := Path(scratch, str(count))).mkdir()
            for index, image in zip(range(count), itertools.cycle(sorted(arguments.images.glob("*.jpg")))):
                shutil.copy(image, folder / f"{index}.jpg")
            race(f"{count:,} JPEGs at {size} px", "predict", folder, repeats)
        video, line = write_1080p(arguments.video, Path(scratch, "clip.mp4")), ("--count-line", "0,540,1920,540")
        race(f"{VIDEO_FRAMES} frames of 1080p, counted", "track", video, 1, *line)
        race("the same, with our video written", "track", video, 1, *line, "--out", "out")
    print(table(rows))


if __name__ == "__main__":
    main()
