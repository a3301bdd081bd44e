"""Every command on a usual input and on one ten times as large: `python -m benchmarks.corners [NAME ...]`.

Each is a whole process, start-up included, on generated data. Neither time nor memory may grow tenfold.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.generated import write_discs, write_yolo
from benchmarks.measure import python_process
from centernet.console import note, table
from centernet.datasets.demo import draw_scene

Commands = Iterator[tuple[str, list[object]]]
LOOP = "import centernet, glob, sys; p = centernet.load(sys.argv[1]); [p(f) for f in glob.glob(sys.argv[2] + '/*')]"
TORCH = "import centernet, sys, torch; centernet.load_model(sys.argv[1]).detect(torch.rand(3, *[int(sys.argv[2])] * 2))"


def command(*arguments: object) -> list[object]:
    return ["-m", "centernet", *arguments]


def life_of_a_model(data: Path, *options: object) -> Commands:
    run, found = data.with_name("run"), data.with_name("found.jsonl")
    yield "check", command("check", data)
    yield "train, one epoch", command("train", "--data", data, "--out", run, "--epochs", 1, *options)
    yield "grade, with the report", command("grade", run, "--report", "report.html")
    yield "detect", command("detect", data / "images", "--weights", run, "--results", found, "--threshold", 0.001)
    yield "grade those results", command("grade", found, "--data", data)
    yield "export --int8", command("export", run, "--int8")


def images(folder: Path, times: int) -> Commands:
    data, run = write_yolo(folder / "data", 200 * times, (640, 480)), folder / "run"
    yield from life_of_a_model(data)
    yield "export", command("export", run)
    yield "bundle", command("bundle", run)
    yield "a predictor in a loop", ["-c", LOOP, run, data / "images"]


def classes(folder: Path, times: int) -> Commands:
    yield from life_of_a_model(write_discs(folder / "data", 200, 320, 4, 8 * times))


def objects(folder: Path, times: int) -> Commands:
    yield from life_of_a_model(write_discs(folder / "data", 40, 640, round((100 * times) ** 0.5), 2), "--size", 640)


def pixels(folder: Path, times: int) -> Commands:
    side = round(1500 * times**0.5)
    photo = write_yolo(folder / "data", 1, (side, side)) / "images"
    yield "detect --heatmap", command("detect", photo, "--weights", "person", "--heatmap")
    yield "detect --tile", command("detect", photo, "--weights", "person", "--tile")
    yield "load_model and detect", ["-c", TORCH, "person", side]


def frames(folder: Path, times: int) -> Commands:
    scene = np.tile(draw_scene(np.random.default_rng(0))[0], (2, 3, 1))
    with av.open(video := folder / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = scene.shape[:2]
        for index in range(300 * times):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(scene, 2 * index, 0), "rgb24")))
        container.mux(stream.encode())
    options = ("--count-line", "0,192,768,192", "--threshold", 0.05, "--results", "found.csv", "--out", "seen")
    yield "detect, count and draw", command("detect", video, "--weights", "person", *options)


CORNERS: dict[str, tuple[str, Callable[[Path, int], Commands]]] = {
    "images": ("200 and 2,000 images", images),
    "classes": ("8 and 80 classes", classes),
    "objects": ("100 and 1,024 objects an image", objects),
    "pixels": ("2 and 22 megapixels", pixels),
    "frames": ("300 and 3,000 frames", frames),
}


def start_up(folder: str) -> None:
    photo = write_yolo(Path(folder, "data"), 1, (1280, 720)) / "images"
    for name, arguments in (("--help", command("--help")), ("one image, cold", command("detect", photo))):
        seconds = np.median([python_process(arguments, folder).seconds for _ in range(5)])
        print(f"{name}: {seconds:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(CORNERS)} (default: all)")
    names = parser.parse_args().names or CORNERS
    with tempfile.TemporaryDirectory() as scratch:
        start_up(scratch)
    for title, commands in (CORNERS[name] for name in names):
        note(f"Timing {title}")
        rows: dict[str, list[str]] = {}
        for times in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                for name, arguments in commands(Path(scratch), times):
                    cost = python_process(arguments, scratch)
                    rows.setdefault(name, [name]).extend([f"{cost.seconds:.1f} s", f"{cost.peak_megabytes:.0f} MB"])
        print(table([[title, "usual", "", "tenfold"], *rows.values()]), flush=True)


if __name__ == "__main__":
    main()
