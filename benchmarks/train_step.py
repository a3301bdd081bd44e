"""Training images a second, beside YOLO11n and YOLO26n: `python -m benchmarks.train_step [--profile]`.

A step is forward, loss, backward, clipping, the update and the weight average, on the same batch for all.
"""

import argparse
import itertools
from collections.abc import Callable

import torch

from benchmarks.measure import interleaved, python_process
from benchmarks.peers import untrained_yolo
from centernet.console import table
from centernet.models.checkpoint import build_model
from centernet.models.devices import gains_from_bfloat16
from centernet.models.targets import Objects
from centernet.spec import ModelSpec
from centernet.training.config import TrainConfig
from centernet.training.loader import Batch
from centernet.training.stepper import Stepper

OBJECTS_PER_IMAGE = 4
CPU = torch.device("cpu")


def random_batch(images: int, size: int) -> Batch:
    torch.manual_seed(0)
    count = images * OBJECTS_PER_IMAGE
    corners = torch.rand(count, 2) * size / 2
    boxes = torch.cat([corners, corners + (0.1 + 0.4 * torch.rand(count, 2)) * size], 1)
    owners = torch.arange(count) // OBJECTS_PER_IMAGE
    objects = Objects(boxes, torch.zeros(count, dtype=torch.long), owners, torch.zeros(count, dtype=torch.bool))
    return Batch(torch.randint(256, (images, size, size, 3), dtype=torch.uint8), objects, [])


def our_step(batch: Batch) -> Callable[[], object]:
    config, size = TrainConfig(), batch.images.shape[1]
    model = build_model(ModelSpec("nano", ["object"], (size, size), config.recipe.backbone), pretrained=True)
    stepper, numbers = Stepper(model, config, CPU), itertools.count(1000)
    return lambda: stepper.step(batch, next(numbers), 0.1)


def yolo_step(name: str, batch: Batch, tuned: bool) -> Callable[[], object]:
    """As Ultralytics trains on a CPU, in float32; or `tuned` with the bfloat16 and channels-last that we use."""
    model = untrained_yolo(name, 1).train()
    from ultralytics.utils.torch_utils import ModelEMA

    layout = torch.channels_last if tuned else torch.contiguous_format
    model = model.to(memory_format=layout)
    optimizer, average = torch.optim.AdamW(model.parameters(), 1e-4), ModelEMA(model)
    boxes = batch.objects.boxes / batch.images.shape[1]
    targets = {
        "bboxes": torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], 1),
        "cls": batch.objects.labels[:, None].float(),
        "batch_idx": batch.objects.image.float(),
    }
    images = batch.images.permute(0, 3, 1, 2).contiguous(memory_format=layout)
    numbers, every = itertools.count(), max(1, 64 // len(images))

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, tuned and gains_from_bfloat16(CPU)):
            loss = model({"img": images.float() / 255, **targets})[0].sum()
        loss.backward()
        if next(numbers) % every == 0:  # it gathers gradients over 64 images, so a median leaves its update out
            torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
            optimizer.step()
            optimizer.zero_grad()
            average.update(model)

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=320)
    parser.add_argument("--batch-size", type=int, default=TrainConfig().recipe.batch_size)
    parser.add_argument("--profile", action="store_true", help="list the operators that our step spends its time in")
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    # Started first, because a new process's peak memory is at least its parent's.
    options = ("--alone", "--size", arguments.size, "--batch-size", arguments.batch_size)
    if not (arguments.alone or arguments.profile):
        print(f"nano's peak memory: {python_process(['-m', 'benchmarks.train_step', *options]).peak_megabytes:.0f} MB")
    batch = random_batch(arguments.batch_size, arguments.size)
    ours = our_step(batch)
    if arguments.alone or arguments.profile:
        interleaved({"nano": ours}, 1, 20)
        if arguments.profile:
            with torch.profiler.profile() as profile:
                ours()
            print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=15))
        return
    jobs = {"nano": ours}
    for name, tuned in itertools.product(("yolo11n", "yolo26n"), (False, True)):
        jobs[name + ", bfloat16 and channels-last" * tuned] = yolo_step(name, batch, tuned)
    seconds = interleaved(jobs, 3, 5)
    rows = [[name, f"{len(batch.images) / s:.1f}", f"{s / seconds['nano']:.2f}x"] for name, s in seconds.items()]
    print(table([[f"{arguments.size} px, {torch.get_num_threads()} threads", "images/s", "nano's lead"], *rows]))


if __name__ == "__main__":
    main()
