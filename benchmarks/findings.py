"""Whether findings are reproducible, targeted, plausible, transferable, explained and severe."""

import csv
import io
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

import torch
from benchmarks import mnist
from benchmarks.baseline.vnnlib import read_disjuncts
from benchmarks.manual import write_table
from benchmarks.runs import Run, harrow_json, over_seeds, run, spread
from benchmarks.suites import Suite, read_bytes

JOBS = mnist.ROOT / "jobs/findings"
PGD_STEPS = 50


@contextmanager
def job(name: str, *flags: object) -> Iterator[tuple[Path, Run]]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        yield out, run(["--job", JOBS / f"{name}.ini", *flags], keep=out)


def harrow(*arguments: object) -> None:
    subprocess.run(["harrow", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def lines_of(file: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(file.read_text().splitlines()))


def after_pillow(model: Path, spec: Path, point: Any, image_format: str) -> tuple[bool, bool]:
    """Whether the outputs are unsafe after a round trip through Pillow, and whether it is in the box too."""
    scale = 1 if point.max() > 1 else 255
    pixels = point[0] if point.ndim == 4 else point.reshape(28, 28)
    Image.fromarray(np.rint(pixels * scale).clip(0, 255).astype(np.uint8)).save(
        file := io.BytesIO(), image_format
    )
    x = (np.array(Image.open(file)) / scale).astype(np.float32).reshape(point.shape)
    session = onnxruntime.InferenceSession(read_bytes(model))
    y = session.run(None, {session.get_inputs()[0].name: x})[0].ravel()
    met = [
        one
        for one in read_disjuncts(read_bytes(spec).decode(), x.size, y.size)
        if (one.weights @ y + one.offsets >= 0).all()
    ]
    return bool(met), any(((one.lower <= x.ravel()) & (x.ravel() <= one.upper)).all() for one in met)


def grid() -> None:
    """Findings with and without --grid, after a round trip through Pillow."""

    def row(name: str, kind: str) -> list[object]:
        suite = Suite(name)
        with job("grid", suite.instances, "--grid", kind) as (out, result):
            harrow("export", out, "--format", "npy", "--to", out)
            cases = [(*suite.rows()[i], np.load(out / f"{i + 1}.npy")) for i in result.broken()]
        png, jpeg = (
            np.array([after_pillow(*case, image_format) for case in cases])
            for image_format in ("PNG", "JPEG")
        )
        broken = f"{len(cases)} of {len(result.rows)}"
        return [
            name,
            f"`{kind}`",
            broken,
            *(f"{held.mean():.0%}" for held in (png[:, 1], png[:, 0], jpeg[:, 0])),
        ]

    header = [
        "suite",
        "`--grid`",
        "specs broken",
        "violate after PNG",
        "unsafe outputs after PNG",
        "after JPEG",
    ]
    write_table(
        "grid", header, (row(name, kind) for name in ("traffic_signs", "mnistfc") for kind in ("u8", "none"))
    )


def targets() -> None:
    """The source-by-target matrix of LeNet-5."""
    mnist.models()
    with job("targets") as (out, _):
        lines = lines_of(out / "targets.csv")
    names = list(lines[0])[2:]
    rows = (
        [line["source"], line["specs"], *(line[name] and f"{100 * float(line[name]):.0f}" for name in names)]
        for line in lines
    )
    write_table("targets", ["source", "originals", *names], rows)


def plausible() -> None:
    """The distances of findings without a quality limit, with one, and after `harrow minimize`."""
    mnist.models()

    def rows() -> Iterator[list[object]]:
        variants = {
            "no limit": ("--min-psnr", "auto"),
            "`--min-psnr 20`": (),
            "`--min-ssim 0.7`": ("--min-psnr", "auto", "--min-ssim", 0.7),
        }
        for label, flags in variants.items():
            means = {}
            with job("plausible", *flags) as (out, _):
                for norm, key in (("linf", "linf"), ("l2", "l2"), ("l0", "changed")):
                    harrow("minimize", out, "--norm", norm)
                    lines = lines_of(out / "findings.csv")
                    means[key] = [
                        statistics.mean(float(line[prefix + key] or line[key]) for line in lines)
                        for prefix in ("", "minimized_")
                    ]
            least = [f"{min(float(line[key]) for line in lines):.3g}" for key in ("psnr", "ssim")]
            yield [
                label,
                len(lines),
                *least,
                *(f"{before:.3g} to {after:.3g}" for before, after in means.values()),
            ]

    write_table(
        "plausible",
        ["", "originals broken", "least PSNR", "least SSIM", "mean L∞", "mean L2", "mean pixels changed"],
        rows(),
    )


def transfer() -> None:
    """What one model's findings and an ensemble's do to a held-out LeNet-4."""
    mnist.models()

    def row(label: str, name: str, *flags: object) -> list[str]:
        def trial(seed: int) -> Any:
            with job(name, *flags, "--seed", seed, "--threads", 1) as (out, _):
                return harrow_json("transfer", out, mnist.FOLDER / "lenet4.onnx")["models"][0]

        results = over_seeds(trial)
        counts = [spread([result[key] for result in results]) for key in ("counted", "transferred")]
        shares = [
            spread([100 * result[key] / result["counted"] for result in results], 1)
            for key in ("transferred", "by_noise")
        ]
        return [label, *counts, *shares]

    variants = (
        ("LeNet-5 alone", "single"),
        ("LeNet-5 with itself as the ensemble", "ensemble", "--ensemble", mnist.FOLDER / "lenet5.onnx"),
        ("LeNet-5 and LeNet-1", "ensemble"),
    )
    write_table(
        "transfer",
        ["search", "findings counted", "transfer", "in percent", "noise, in percent"],
        (row(*one) for one in variants),
    )


def causes() -> None:
    """What `harrow diagnose` names in models with a planted weakness, and in clean ones."""
    mnist.models()

    def cell(weakness: Any) -> str:
        if weakness["verdict"] != "supported":
            return str(weakness["verdict"])
        parts = [f"class {label}" for label in weakness["classes"]]
        if weakness["patch"]:
            top, left, height, width = weakness["patch"]
            parts.append(f"rows {top} to {top + height - 1}, columns {left} to {left + width - 1}")
        return f"**{', '.join(parts) or 'supported'}**"

    def row(label: str, data: str, seed: int) -> list[object]:
        with job("diagnose", "--model", mnist.FOLDER / f"{data}-{seed}.onnx") as (out, _):
            (diagnosis,) = harrow_json("diagnose", out, "--training", mnist.FOLDER / f"{data}.npz")["models"]
        return [label, seed, *map(cell, diagnosis["weaknesses"])]

    planted = {"nothing": "train", "a patch": "shortcut", "a rare class": "imbalance"}
    rows = (row(label, data, seed) for label, data in planted.items() for seed in mnist.PLANTED_SEEDS)
    write_table("causes", ["planted", "training seed", "shortcut", "imbalance", "overfitting"], rows)


def broken_by_pgd(name: str, samples: list[int], budget: int, seed: int) -> int:
    """Restarts on the originals that are still unbroken, until `budget` forward passes are spent."""
    torch.manual_seed(seed)
    network = mnist.load_network(name)
    images, labels = (values[samples] for values in mnist.split()[1])
    while budget > 0 and len(labels):
        _, misread = mnist.pgd(network, (images, labels), mnist.ROBUST_EPSILON, PGD_STEPS)
        budget -= PGD_STEPS * len(labels)
        images, labels = images[~misread], labels[~misread]
    return len(samples) - len(labels)


def defences() -> None:
    """Harrow and plain PGD on two defended models, at one budget."""
    mnist.models()

    def row(label: str, name: str) -> list[object]:
        runs = over_seeds(lambda seed: run(["--job", JOBS / f"{name}.ini", "--seed", seed, "--threads", 1]))
        samples = [
            int(line["vnnlib"].split("#")[-1])
            for line in runs[0].rows
            if not line["message"].startswith("skipped")
        ]
        by_pgd = [
            broken_by_pgd(name, samples, result.summary["evaluations"], seed)
            for seed, result in enumerate(runs)
        ]
        return [label, len(samples), spread([len(result.broken()) for result in runs]), spread(by_pgd)]

    models = {"adversarial training": "robust", "input filter": "filtered"}
    write_table(
        "defences",
        ["defence", "originals right", "broken by Harrow", "by PGD"],
        (row(*model) for model in models.items()),
    )
