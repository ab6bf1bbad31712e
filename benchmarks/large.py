"""Large image models beside PyTorch. Only the processes that run a model import PyTorch, so that each side's
time and memory are its own."""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.manual import write_table
from benchmarks.runs import Run, run, scaled_count, scaled_seconds, scratch_folder, seeds
from benchmarks.stand_ins import LAYOUTS, stand_in
from benchmarks.suites import robust_mnist

TRAINED = ("ResNet-18", "ResNet-50")
UNTRAINED = (
    "WideResNet-28-10",
    "U-Net",
    "MobileNetV3-L",
    "EfficientNet-B0",
    "ConvNeXt-T",
    "Swin-T",
    "ViT-B/16",
)
SIDE = 224
RADIUS = 0.25 / 255
# It leaves the rows open.
TINY_RADIUS = 1e-5
PGD_STEPS = 10
PHOTOGRAPHS = 16
RACE_SECONDS = 20
RATE_SECONDS = 30


def photographs(count: int, side: int = SIDE) -> Any:
    """From 0 to 1, each with the middle of its shorter side."""
    images = []
    for file in sorted(Path(os.environ["HARROW_PHOTOS"]).iterdir())[:count]:
        image = Image.open(file).convert("RGB")
        span = min(image.size) * SIDE / 256
        left, top = (image.width - span) / 2, (image.height - span) / 2
        images.append(
            image.resize((side, side), Image.Resampling.BILINEAR, (left, top, left + span, top + span))
        )
    return np.ascontiguousarray(np.array(images).transpose(0, 3, 1, 2), np.float32) / 255


def module_and_images(title: str) -> tuple[Any, Any]:
    """The module is frozen, and has its channels last."""
    import torch
    from benchmarks.baseline.network import Network
    from benchmarks.deployed_networks import NETWORKS, network

    torch.set_num_threads(1)
    side = LAYOUTS[title].side if title in LAYOUTS else NETWORKS[title][1]
    images = torch.tensor(photographs(PHOTOGRAPHS, side))
    if title not in LAYOUTS:
        return network(title, images).to(memory_format=torch.channels_last), images
    module = Network(stand_in(LAYOUTS[title]))
    module.channels_last = True
    return module, images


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


def export(title: str, folder: Path) -> None:
    import torch

    model, images = module_and_images(title)
    images = images[: scaled_count(PHOTOGRAPHS)]
    if title in LAYOUTS:
        (folder / "m.onnx").write_bytes(stand_in(LAYOUTS[title]))
    else:
        torch.onnx.export(model, (images[:1],), folder / "m.onnx", optimize=False, verbose=False)
        torch.save(model, folder / "m.pt")
    np.savez(folder / "d.npz", x=images.numpy(), y=model(images).argmax(1).numpy())


def search(folder: Path, *flags: object) -> Run:
    return run(["--model", folder / "m.onnx", "--data", folder / "d.npz", "--seed", 1, *flags])


def rate_of(folder: Path, *flags: object) -> tuple[float, float]:
    """A whole run's evaluations a second, and its peak memory in GiB. An untrained model may
    give one class for all, which is no sign of misread data."""
    ended = search(
        folder, "--epsilon", TINY_RADIUS, "--keep-going", "--no-check-reading", "--time", RATE_SECONDS, *flags
    )
    return ended.summary["evaluations"] / ended.wall_seconds, ended.peak_memory / 1024


def torch_rate(title: str, compiles: bool, seconds: float) -> tuple[float, float]:
    """The best single pass with its input gradient, in images a second, and the peak memory in GiB. The
    rate is 0 where the compiler fails."""
    from torch._inductor.exc import InductorError

    import torch

    model, images = module_and_images(title)
    batches = (4, 32) if images.shape[-1] < SIDE / 2 else (1, 4)
    model, best = torch.compile(model) if compiles else model, 0.0
    for batch in batches[compiles:]:
        points = images[torch.arange(batch) % len(images)].contiguous(memory_format=torch.channels_last)
        points.requires_grad_()
        times: list[float] = []
        while len(times) < 3 or sum(times[1:]) < seconds:
            started = time.perf_counter()
            try:
                torch.autograd.grad(model(points)[:, 0].sum(), points)
            except (InductorError, UnboundLocalError):  # the second comes from the code that it has written
                return 0, 0
            times.append(time.perf_counter() - started)
        best = max(best, batch / min(times))
    return best, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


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


def exported(*titles: str) -> Iterator[tuple[str, Path]]:
    for title in titles:
        with scratch_folder() as folder:
            apart(export, title, folder)
            yield title, folder


def rate() -> None:
    def row(title: str, folder: Path) -> list[str]:
        (eager, their_memory), (compiled, _) = (
            apart(torch_rate, title, compiles, scaled_seconds(2)) for compiles in (False, True)
        )
        ours, memory = rate_of(folder, "--threads", 1)
        rates = [f"{one:,.1f}" if one else "fails" for one in (eager, compiled, ours)]
        return [title, *rates, f"{ours / max(eager, compiled):.1f}", f"{their_memory:.1f}", f"{memory:.1f}"]

    header = ["model", "eager", "compiled", "Harrow", "times the faster", "GiB, eager", "GiB, Harrow"]
    write_table("rate", header, (row(*model) for model in exported(*TRAINED, *UNTRAINED, *LAYOUTS)))


def race() -> None:
    def row(title: str, folder: Path) -> list[object]:
        theirs = apart(pgd_seconds, folder)
        ours = sorted(
            search(folder, "--epsilon", RADIUS, "--time", RACE_SECONDS, "--threads", 1).broken().values()
        )
        count = max(len(theirs) - len(theirs) // 8, 1)
        times = [
            f"{one[place]:.1f}" if place < len(one) else "never"
            for place in (0, count - 1)
            for one in (theirs, ours)
        ]
        return [title, *times[:2], count, *times[2:]]

    header = ["model", "first, PGD", "first, Harrow", "N", "Nth, PGD", "Nth, Harrow"]
    write_table("race", header, (row(*model) for model in exported(*TRAINED)))


def threads() -> None:
    def gain(folder: Path, *flags: object) -> str:
        one, two = (rate_of(folder, "--threads", count, *flags)[0] for count in (1, 2))
        return f"{two / one:.2f}"

    rows = ([title, gain(folder), gain(folder, "--samples", 1)] for title, folder in exported(*TRAINED))
    write_table("threads", ["model", f"{PHOTOGRAPHS} rows", "one row"], rows)


def coarse() -> None:
    def row(title: str, radii: list[float], *flags: object) -> list[object]:
        cells: list[object] = []
        for without in ((), ("--without", "coarse")):
            runs = [
                run(
                    [*flags, *without, "--threads", 1, "--epsilon", ",".join(map(str, radii)), "--seed", seed]
                )
                for seed in seeds(2)
            ]
            least = [
                float(line["epsilon"]) for one in runs for line in one.rows if line["status"] == "broken"
            ]
            cells += [
                sum(radius >= 0.999 * own for own in least for radius in radii),
                f"{sum(one.wall_seconds for one in runs):.0f}",
            ]
        return [title, *cells]

    def rows() -> Iterator[list[object]]:
        model, data = robust_mnist("trades")
        flags = ["--samples", 2000, "--evaluations", 200_000, "--innermost", "channels"]
        yield row("TRADES", [0.3], "--model", model, "--data", data, *flags)
        for title, folder in exported(*TRAINED):
            radii = [RADIUS * fifths / 5 for fifths in range(1, 6)]
            yield row(
                title, radii, "--model", folder / "m.onnx", "--data", folder / "d.npz", "--evaluations", 600
            )

    write_table("coarse", ["model", "broken, coarse", "seconds", "broken, float32", "seconds"], rows())
