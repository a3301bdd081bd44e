"""Whole training runs and detection on a GPU, beside Faster R-CNN and YOLO: `python -m benchmarks.gpu DATA`.

Detection goes from decoded images to boxes on the host, through each library's own interface.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, pairwise
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import centernet
from benchmarks.measure import interleaved
from benchmarks.peers import untrained_yolo
from centernet.boxes import Array
from centernet.console import table
from centernet.datasets.load import load_dataset
from centernet.images import read_image
from centernet.runs import Run

MODELS: dict[str, dict[str, Any]] = {
    "nano": {},
    "large": {},
    "fasterrcnn": {"backbone": "resnet50.a1_in1k", "batch_size": 16},  # its usual batch of 2 would idle a GPU
}
IMAGES, PEER_BATCH = 128, 32
Jobs = dict[tuple[str, str], Callable[[], object]]


def use_random_weights() -> None:
    import timm

    from centernet.models import backbone

    mock.patch.object(
        backbone, "_source_of_weights", lambda _: {"state_dict": timm.create_model("resnet50").state_dict()}
    ).start()


def trained(name: str, data: Path, minutes: float, device: str, images: int) -> tuple[Run, list[str]]:
    started = time.perf_counter()
    run = centernet.train(data=data, model=name, minutes=minutes, device=device, **MODELS[name])
    history, whole = run.metrics["history"], time.perf_counter() - started
    # A median leaves out the first epoch, which loads the GPU's libraries, and those that follow a validation.
    epoch = median(later["seconds"] - earlier["seconds"] for earlier, later in pairwise([{"seconds": 0}, *history]))
    return run, [f"{images / epoch:.0f}", f"{history[-1]['map']:.3f}", f"{whole:.0f}"]


def our_jobs(name: str, predictor: centernet.Predictor, images: Sequence[Array]) -> Jobs:
    return {
        (name, "one by one"): lambda: [predictor(image) for image in images],
        (name, "together"): lambda: list(predictor.map(images)),
    }


def yolo_jobs(name: str, size: int, device: str, images: Sequence[Array]) -> Jobs:
    """Untrained it finds nothing, which spares it all work on boxes."""
    network = untrained_yolo(name, 1)
    from ultralytics import YOLO

    wrapper = YOLO(f"{name}.yaml")
    wrapper.model = network.eval()
    predict = partial(wrapper.predict, imgsz=size, device=device, verbose=False)

    def in_batches(count: int) -> list[object]:
        return [found.boxes.data.cpu() for batch in batched(images, count) for found in predict(list(batch))]

    return {(name, "one by one"): partial(in_batches, 1), (name, "together"): partial(in_batches, PEER_BATCH)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=0.5)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument(
        "--offline", action="store_true", help="give the ResNets random weights, which spoils their mAP"
    )
    arguments = parser.parse_args()
    if arguments.offline:
        use_random_weights()
    samples = load_dataset(arguments.data).split("train")
    images = [read_image(sample.path).pixels for sample in samples[:IMAGES]]
    jobs: Jobs = {}
    rows, sizes = {}, []
    for name in arguments.models:
        run, cells = trained(name, arguments.data, arguments.minutes, arguments.device, len(samples))
        predictor = centernet.load(run, device=arguments.device)
        sizes.append(max(predictor.spec.size_wh))
        rows[name] = [f"{sizes[-1]} px", *cells]
        jobs |= our_jobs(name, predictor, images)
    for name in ("yolo11n", "yolo26n"):
        rows[name] = [f"{sizes[0]} px", "", "", ""]
        jobs |= yolo_jobs(name, sizes[0], arguments.device, images)
    for job in jobs.values():
        job()  # with the call that `interleaved` leaves untimed, every shape has been met twice
    for (name, _), seconds in interleaved(jobs, 1, 2).items():
        rows[name].append(f"{len(images) / seconds:.0f}")
    header = ["", "input", "training, images/s", "final mAP", "whole run, s", "one by one, images/s", "together"]
    print(table([header, *([name, *cells] for name, cells in rows.items())]))


if __name__ == "__main__":
    main()
