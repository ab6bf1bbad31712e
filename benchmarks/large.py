"""ImageNet models beside eager PyTorch, on one thread each."""

import ctypes
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.manual import write_table
from benchmarks.runs import Run, run

# Those with a tag have trained weights, and the others random ones.
MODELS = {
    "ResNet-18": "resnet18.a1_in1k",
    "ResNet-50": "resnet50.a1_in1k",
    "ViT-B/16": "vit_base_patch16_224",
    "MobileNetV3-L": "mobilenetv3_large_100",
    "EfficientNet-B0": "efficientnet_b0",
    "ConvNeXt-T": "convnext_tiny",
    "Swin-T": "swin_tiny_patch4_window7_224",
}
SIDE = 224
RADIUS = 0.25 / 255
PGD_STEPS = 10
SECONDS = 90
COUNTED_LANES = 64


def photographs() -> Any:
    """From 0 to 1, each with the middle of its shorter side."""
    if not os.environ.get("HARROW_PHOTOS"):
        sys.exit("set HARROW_PHOTOS to a folder of ImageNet photographs")
    images = []
    for file in sorted(Path(os.environ["HARROW_PHOTOS"]).iterdir()):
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

    torch.set_num_threads(1)
    torch.manual_seed(0)
    body = timm.create_model(name, pretrained="." in name)
    front = torch.nn.BatchNorm2d(3, affine=False)
    front.running_mean = torch.tensor(body.pretrained_cfg["mean"])
    front.running_var = torch.tensor(body.pretrained_cfg["std"]).square()
    model = torch.nn.Sequential(front, body).requires_grad_(False).eval()
    if "." not in name:  # random weights need statistics that fit them
        for layer in body.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.train().momentum = None
        if any(layer.training for layer in body.modules()):
            model(torch.tensor(photographs()[:4]))
    return model.eval().to(memory_format=torch.channels_last)


def pgd_step(model: Any, points: Any, images: Any, labels: Any, size: float) -> tuple[Any, Any]:
    """The margins at `points`, and the next points. The model may be in bfloat16."""
    import torch

    moving = points.detach().requires_grad_()
    scores = model(moving.to(next(model.parameters()).dtype, memory_format=torch.channels_last)).float()
    own = labels.unsqueeze(1)
    margins = scores.scatter(1, own, -torch.inf).amax(1) - scores.gather(1, own).squeeze(1)
    (gradient,) = torch.autograd.grad(margins.sum(), moving)
    change = (points + size * gradient.sign() - images).clamp(-RADIUS, RADIUS)
    return margins.detach(), (images + change).clamp(0, 1)


def export(name: str, folder: Path) -> None:
    import torch

    model, images = network(name), torch.tensor(photographs())
    torch.onnx.export(model, (images[:1],), folder / "m.onnx", optimize=False, verbose=False)
    np.savez(folder / "d.npz", x=images.numpy(), y=model(images).argmax(1).numpy())


def apart[T](work: Callable[..., T], *arguments: object) -> T:
    """In a new process, which has yet to import PyTorch."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


@contextmanager
def exported(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        apart(export, name, Path(scratch))
        yield Path(scratch)


def search(folder: Path, epsilon: float, *flags: object) -> Run:
    files = ["--model", folder / "m.onnx", "--data", folder / "d.npz"]
    return run([*files, "--epsilon", epsilon, "--threads", 1, "--seed", 1, "--device", "cpu", *flags])


def pgd_seconds(name: str, folder: Path) -> list[float]:
    """When each image broke, counted from before PyTorch's import."""
    started = time.monotonic()
    import torch

    model, data = network(name), np.load(folder / "d.npz")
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

    def measure(title: str) -> list[object]:
        with exported(MODELS[title]) as folder:
            theirs = apart(pgd_seconds, MODELS[title], folder)
            ours = sorted(search(folder, RADIUS, "--time", round(1.5 * theirs[-1])).broken().values())
        count = len(theirs) - len(theirs) // 8
        times = [
            f"{one[place]:.1f}" if place < len(one) else "never"
            for place in (0, count - 1)
            for one in (theirs, ours)
        ]
        return [title, *times[:2], count, *times[2:]]

    header = [
        "model",
        "first, PGD, s",
        "first, Harrow, s",
        "images",
        "all those, PGD, s",
        "all those, Harrow, s",
    ]
    write_table("race", header, map(measure, list(MODELS)[:3]))


def eager_rate(name: str) -> tuple[float, float]:
    """The steps a second of its fastest pass, and its peak memory in GiB."""
    import torch

    model, images, rates = network(name), torch.tensor(photographs()), []
    for lanes in (1, 4) * 3:
        started = time.monotonic()
        pgd_step(model, images[:lanes], images[:lanes], torch.zeros(lanes, dtype=torch.long), RADIUS)
        rates.append(lanes / (time.monotonic() - started))
    return max(rates), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def rate() -> None:
    """The rate and memory of whole runs on ImageNet models, beside eager PyTorch's."""

    def measure(title: str) -> list[object]:
        theirs, their_memory = apart(eager_rate, MODELS[title])
        with exported(MODELS[title]) as folder:
            ours = search(folder, 1e-5, "--keep-going", "--time", SECONDS)
        own = ours.summary["evaluations"] / ours.wall_seconds
        memory = f"{ours.peak_memory / 1024:.2f}"
        return [
            title,
            f"{theirs:.2f}",
            f"{own:.2f}",
            f"{own / theirs:.2f}",
            f"{their_memory:.2f}",
            memory,
            f"{ours.wall_seconds:.1f}",
        ]

    header = ["model", "PyTorch, /s", "Harrow, /s", "ratio", "PyTorch, GiB", "Harrow, GiB", "Harrow, s"]
    write_table("rate", header, map(measure, MODELS))


class CallCount(ctypes.Structure):
    _fields_ = (("calls", ctypes.c_double), ("bytes", ctypes.c_double))


def eager_calls(name: str, lanes: int) -> list[float]:
    import torch

    counter = ctypes.CDLL(str(Path(os.environ["HARROW_BUILD"], "lib/libcall_counter.so")))
    counter.end_counting_calls.restype = CallCount
    model, images = network(name).bfloat16(), torch.rand(lanes, 3, SIDE, SIDE)
    labels = torch.zeros(lanes, dtype=torch.long)
    counter.begin_counting_calls()
    pgd_step(model, images, images, labels, RADIUS)
    count = counter.end_counting_calls()
    return [count.calls, count.bytes]


def calls() -> None:
    """The operator calls and bytes of a step in bfloat16, beside eager PyTorch's."""

    def rows(title: str) -> Iterator[list[object]]:
        counts = []
        with exported(MODELS[title]) as folder:
            for lanes in (1, 2):
                own = subprocess.check_output(["calls", folder / "m.onnx", str(lanes)], text=True)
                counts.append([apart(eager_calls, MODELS[title], lanes), *np.loadtxt(own.splitlines())])
        for step, (_, one), (count, two) in zip(
            ("eager PyTorch", "Harrow, first pass", "Harrow, later"), *counts, strict=True
        ):
            yield [
                title,
                step,
                f"{count:.0f}",
                f"{one / 1e6:.0f}",
                f"{(one + (COUNTED_LANES - 1) * (two - one)) / COUNTED_LANES / 1e6:.0f}",
            ]

    header = ["model", "step", "calls", "MB, one lane", f"MB for each of {COUNTED_LANES}"]
    write_table("calls", header, (row for title in ("ResNet-50", "ViT-B/16") for row in rows(title)))
