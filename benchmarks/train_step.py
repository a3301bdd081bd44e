"""Training images a second, beside YOLO11n and YOLO26n: `python -m benchmarks.train_step [--device cuda]`.

A step is the copy to the device, forward, loss, backward, clipping, the update and the weight average, on the same
batch for all.
"""

import argparse
import itertools
from collections.abc import Callable

import torch

from benchmarks.measure import interleaved, python_process
from benchmarks.peers import untrained_yolo
from centernet.console import table
from centernet.model_files import PERSON_FOLDER
from centernet.models.checkpoint import load_model
from centernet.models.devices import gains_from_bfloat16
from centernet.models.targets import Objects
from centernet.training.config import TrainConfig
from centernet.training.loader import Batch
from centernet.training.stepper import Stepper

OBJECTS_PER_IMAGE = 4


def random_batch(images: int, size: int) -> Batch:
    torch.manual_seed(0)
    count = images * OBJECTS_PER_IMAGE
    corners = torch.rand(count, 2) * size / 2
    boxes = torch.cat([corners, corners + (0.1 + 0.4 * torch.rand(count, 2)) * size], 1)
    owners = torch.arange(count) // OBJECTS_PER_IMAGE
    objects = Objects(boxes, torch.zeros(count, dtype=torch.long), owners, torch.zeros(count, dtype=torch.bool))
    return Batch(torch.randint(256, (images, size, size, 3), dtype=torch.uint8), objects, [])


def our_step(batch: Batch, device: torch.device) -> Callable[[], object]:
    stepper, numbers = Stepper(load_model(PERSON_FOLDER), TrainConfig(), device), itertools.count(1000)
    return lambda: stepper.step(batch, next(numbers), 0.1)


def yolo_step(name: str, batch: Batch, device: torch.device, tuned: bool) -> Callable[[], object]:
    """As Ultralytics trains, in float32 on a CPU and float16 on a GPU; or `tuned` with our precision and layout."""
    model = untrained_yolo(name, 1).train()
    from ultralytics.utils.torch_utils import ModelEMA

    layout = torch.channels_last if tuned else torch.contiguous_format
    model = model.to(device, memory_format=layout)
    optimizer, average = torch.optim.AdamW(model.parameters(), 1e-4), ModelEMA(model)
    boxes = batch.objects.boxes / batch.images.shape[1]
    targets = {
        "bboxes": torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], 1),
        "cls": batch.objects.labels[:, None].float(),
        "batch_idx": batch.objects.image.float(),
    }
    images = batch.images.permute(0, 3, 1, 2).contiguous(memory_format=layout)
    numbers, every = itertools.count(), max(1, 64 // len(images))
    dtype, halved = (torch.bfloat16, gains_from_bfloat16(device)) if tuned else (torch.float16, device.type != "cpu")

    def step() -> float:
        inputs = {key: value.to(device) for key, value in targets.items()} | {"img": images.to(device).float() / 255}
        with torch.autocast(device.type, dtype, halved):
            loss = model(inputs)[0].sum()
        loss.backward()
        if next(numbers) % every == 0:  # it gathers gradients over 64 images, so a median leaves its update out
            torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
            optimizer.step()
            optimizer.zero_grad()
            average.update(model)
        return float(loss.detach())  # waits for a GPU, as ours does

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=320)
    parser.add_argument("--batch-size", type=int, default=TrainConfig().recipe.batch_size)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--profile", action="store_true", help="list the operators that our step spends its time in")
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    # Started first, because a new process's peak memory is at least its parent's.
    options = ("--alone", "--size", arguments.size, "--batch-size", arguments.batch_size)
    if arguments.device.type == "cpu" and not (arguments.alone or arguments.profile):
        print(f"nano's peak memory: {python_process(['-m', 'benchmarks.train_step', *options]).peak_megabytes:.0f} MB")
    batch = random_batch(arguments.batch_size, arguments.size)
    ours = our_step(batch, arguments.device)
    if arguments.alone or arguments.profile:
        interleaved({"nano": ours}, 1, 20)
        if arguments.profile:
            with torch.profiler.profile() as profile:
                ours()
            print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=15))
        return
    jobs = {"nano": ours}
    for name, tuned in itertools.product(("yolo11n", "yolo26n"), (False, True)):
        jobs[name + ", bfloat16 and channels-last" * tuned] = yolo_step(name, batch, arguments.device, tuned)
    seconds = interleaved(jobs, 3, 5)
    rows = [[name, f"{len(batch.images) / s:.1f}", f"{s / seconds['nano']:.2f}x"] for name, s in seconds.items()]
    print(table([[f"{arguments.size} px, {arguments.device}", "images/s", "nano's lead"], *rows]))


if __name__ == "__main__":
    main()
