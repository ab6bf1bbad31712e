"""How fast findings on a large model get from a candidate to the store."""

import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.manual import write_table
from benchmarks.runs import findings
from benchmarks.stand_ins import resnet18

FEW, MANY = 2, 200
REPEATS = 3


def make_inputs(folder: Path) -> list[object]:
    """Random images, and a property that each of them breaks as it is."""
    (folder / "m.onnx").write_bytes(resnet18())
    np.save(folder / "d.npy", np.random.default_rng(1).integers(0, 256, (MANY, 3, 224, 224), np.uint8))
    files = ["--model", folder / "m.onnx", "--data", folder / "d.npy"]
    return [*files, "--epsilon", 0.01, "--at-most", -1000, "--elements", 0, "--device", "cpu"]


def run_on(cores: int, flags: list[object], out: Path) -> float:
    """The seconds of a run on so many cores, from the start of its process to its end."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", allowed, "harrow", "run", *flags, "--time", 3600, "--quiet", "--out", out]
    started = time.monotonic()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def confirm() -> None:
    """ResNet-18 findings that are confirmed and stored in a second, on one core and on two."""

    def rows(folder: Path) -> Iterator[list[str]]:
        flags = make_inputs(folder)
        run_on(2, flags, folder / "earlier")
        flags += ["--start-from", folder / "earlier"]
        best: dict[tuple[int, int], float] = {}
        for repeat, cores, count in itertools.product(range(REPEATS), (1, 2), (FEW, MANY)):
            out = folder / f"{repeat}-{cores}-{count}"
            seconds = run_on(cores, [*flags, "--samples", count], out)
            if len(findings(out)[0]) != count:
                raise ValueError(f"{out} lacks findings")
            best[cores, count] = min(best.get((cores, count), seconds), seconds)
        subprocess.run(["harrow", "replay", out], check=True, stdout=subprocess.DEVNULL)
        one, two = ((MANY - FEW) / (best[cores, MANY] - best[cores, FEW]) for cores in (1, 2))
        yield [f"{one:.1f}", f"{two:.1f}", f"{two / one:.2f}"]

    with tempfile.TemporaryDirectory() as scratch:
        write_table("confirm", ["findings/s on one core", "on two", "two / one"], rows(Path(scratch)))
