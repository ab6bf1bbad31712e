"""ImageNet models beside eager PyTorch, on one thread each."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.manual import write_table
from benchmarks.runs import run, scaled_count, scratch_folder

MODELS = {"ResNet-18": "resnet18.a1_in1k", "ResNet-50": "resnet50.a1_in1k"}
SIDE = 224
RADIUS = 0.25 / 255
PGD_STEPS = 10
PHOTOGRAPHS = 16
SECONDS = 20


def photographs(count: int) -> Any:
    """From 0 to 1, each with the middle of its shorter side."""
    images = []
    for file in sorted(Path(os.environ["HARROW_PHOTOS"]).iterdir())[:count]:
        image = Image.open(file).convert("RGB")
        side = min(image.size) * SIDE / 256
        left, top = (image.width - side) / 2, (image.height - side) / 2
        images.append(
            image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, (left, top, left + side, top + side))
        )
    return np.ascontiguousarray(np.array(images).transpose(0, 3, 1, 2), np.float32) / 255


def network(name: str) -> Any:
    """Frozen, with its channels last, and behind its normalization."""
    import timm

    import torch

    body = timm.create_model(name, pretrained=True)
    front = torch.nn.BatchNorm2d(3, affine=False)
    front.running_mean = torch.tensor(body.pretrained_cfg["mean"])
    front.running_var = torch.tensor(body.pretrained_cfg["std"]).square()
    model = torch.nn.Sequential(front, body).requires_grad_(False).eval()
    return model.to(memory_format=torch.channels_last)


def pgd_step(model: Any, points: Any, images: Any, labels: Any, size: float) -> tuple[Any, Any]:
    """The margins at `points`, and the next points."""
    import torch

    moving = points.detach().requires_grad_()
    scores = model(moving.to(memory_format=torch.channels_last))
    own = labels.unsqueeze(1)
    margins = scores.scatter(1, own, -torch.inf).amax(1) - scores.gather(1, own).squeeze(1)
    (gradient,) = torch.autograd.grad(margins.sum(), moving)
    change = (points + size * gradient.sign() - images).clamp(-RADIUS, RADIUS)
    return margins.detach(), (images + change).clamp(0, 1)


def export(name: str, count: int, folder: Path) -> None:
    import torch

    model, images = network(name), torch.tensor(photographs(count))
    torch.onnx.export(model, (images[:1],), folder / "m.onnx", optimize=False, verbose=False)
    torch.save(model, folder / "m.pt")
    np.savez(folder / "d.npz", x=images.numpy(), y=model(images).argmax(1).numpy())


def apart[T](work: Callable[..., T], *arguments: object) -> T:
    """In a new process, which has yet to import PyTorch."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def pgd_seconds(folder: Path) -> list[float]:
    """When each image broke, counted from before PyTorch's import."""
    started = time.monotonic()
    import torch

    torch.set_num_threads(1)
    model, data = torch.load(folder / "m.pt", weights_only=False), np.load(folder / "d.npz")
    images, labels = torch.tensor(data["x"]), torch.tensor(data["y"])
    points, seconds = dict(enumerate(images.split(1))), []
    for step in range(PGD_STEPS + 1):
        for row in list(points):
            size = RADIUS * max(0.7**step, 0.25)
            margin, points[row] = pgd_step(model, points[row], images[[row]], labels[[row]], size)
            if margin > 0:
                seconds.append(time.monotonic() - started)
                del points[row]
    return seconds


def race() -> None:
    """How soon Harrow and PGD break photographs on ImageNet models."""

    def row(title: str) -> list[object]:
        with scratch_folder() as folder:
            apart(export, MODELS[title], scaled_count(PHOTOGRAPHS), folder)
            theirs = apart(pgd_seconds, folder)
            flags = ["--model", folder / "m.onnx", "--data", folder / "d.npz", "--epsilon", RADIUS]
            ours = sorted(run([*flags, "--time", SECONDS, "--threads", 1, "--seed", 1]).broken().values())
        count = max(len(theirs) - len(theirs) // 8, 1)
        times = [
            f"{one[place]:.1f}" if place < len(one) else "never"
            for place in (0, count - 1)
            for one in (theirs, ours)
        ]
        return [title, *times[:2], count, *times[2:]]

    header = ["model", "first, PGD", "first, Harrow", "N", "Nth, PGD", "Nth, Harrow"]
    write_table("race", header, map(row, MODELS))
