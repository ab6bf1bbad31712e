"""How fast findings on a large model get from a candidate to the store."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks.manual import write_table
from benchmarks.runs import findings
from benchmarks.stand_ins import resnet18

IMAGES = 400
REPEATS = 3


def make_inputs(folder: Path) -> list[object]:
    """Random images, model-labelled, at a radius that breaks them all."""
    (folder / "m.onnx").write_bytes(resnet18())
    images = np.random.default_rng(1).integers(0, 256, (IMAGES, 3, 224, 224), np.uint8)
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    labels = [session.run(None, {"x": image[None] / np.float32(255)})[0].argmax() for image in images]
    np.savez(folder / "d.npz", x=images, y=labels)
    return ["--model", folder / "m.onnx", "--data", folder / "d.npz", "--epsilon", 0.25, "--device", "cpu"]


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
        best: dict[int, float] = {}
        for repeat in range(REPEATS):
            for cores in (1, 2):
                out = folder / f"{cores}-{repeat}"
                seconds = run_on(cores, [*flags, "--start-from", folder / "earlier"], out)
                best[cores] = max(best.get(cores, 0), len(findings(out)[0]) / seconds)
        subprocess.run(["harrow", "replay", out], check=True, stdout=subprocess.DEVNULL)
        yield [f"{best[1]:.1f}", f"{best[2]:.1f}", f"{best[2] / best[1]:.2f}"]

    with tempfile.TemporaryDirectory() as scratch:
        write_table("confirm", ["findings/s on one core", "on two", "two / one"], rows(Path(scratch)))
