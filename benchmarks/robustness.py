"""Harrow beside AutoAttack and Foolbox, on robust MNIST classifiers."""

import csv
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.baseline.attacks import Outcome, Samples, bounded_attacks, measure, minimal_attacks
from benchmarks.hard import SEEDS, digits, hard_folder
from benchmarks.manual import write_table
from benchmarks.runs import run

SAMPLES = 100
NAMES = {"linf": "L∞", "l2": "L2", "l1": "L1", "l0": "L0"}
MODELS = {"linf": "trades", "l2": "ddn", "l1": "ddn", "l0": "ddn"}
RADII = {"linf": 0.3, "l2": 2.0, "l1": 10.0, "l0": 10.0}
SECONDS = (4, 60)
# Within these every sample is broken at once, which gives `minimize` its starts.
WIDE_RADII = {"linf": 1.0, "l2": 8.0}
# Foolbox's steps, and the evaluations for each sample that take Harrow no longer.
BUDGETS = {100: 100, 1000: 1000}


@cache
def samples_for(norm: str) -> Samples:
    """Those of `--samples`."""
    folder = hard_folder() / "mnist_robust"
    with np.load(folder / "test.npz") as data:
        images, labels = sorted(data.values(), key=np.size, reverse=True)
    chosen = np.arange(SAMPLES) * len(labels) // SAMPLES
    return Samples(folder / f"smallcnn_{MODELS[norm]}.onnx", images[chosen], labels[chosen])


@cache
def minimal_outcomes(norm: str, steps: int) -> dict[str, Outcome]:
    attacks = minimal_attacks(norm, steps)
    return {name: measure(attack, samples_for(norm), norm) for name, attack in attacks.items()}


@cache
def bounded_outcomes(norm: str) -> dict[str, Outcome]:
    attacks = bounded_attacks(norm, RADII[norm])
    return {name: measure(attack, samples_for(norm), norm) for name, attack in attacks.items()}


def flags_for(norm: str, epsilon: float, seed: int) -> list[object]:
    return [*digits(MODELS[norm], epsilon), "--norm", norm, "--samples", SAMPLES, "--seed", seed]


def broken_in(norm: str, seconds: int) -> str:
    runs = [run([*flags_for(norm, RADII[norm], seed), "--time", seconds]) for seed in SEEDS]
    counts = ", ".join(str(len(one.broken())) for one in runs)
    return f"{counts} in {max(one.wall_seconds for one in runs):.1f} s"


def norms() -> None:
    """Samples broken in each norm, beside AutoAttack and Foolbox."""

    def row(norm: str) -> list[str]:
        epsilon = RADII[norm]
        others = bounded_outcomes(norm) | minimal_outcomes(norm, 100) | minimal_outcomes(norm, 1000)
        cells = {name: f"{one.broken(epsilon)} in {one.seconds:.0f} s" for name, one in others.items()}
        return [
            f"{NAMES[norm]} {epsilon:g}, {MODELS[norm].upper()} model",
            *(broken_in(norm, seconds) for seconds in SECONDS),
            cells.pop("AutoAttack", "has no L0"),
            "; ".join(f"{name}: {cell}" for name, cell in cells.items()),
        ]

    header = [
        "radius",
        *(f"Harrow by seed, `--time {seconds}`" for seconds in SECONDS),
        "AutoAttack",
        "Foolbox",
    ]
    write_table("norms", header, map(row, NAMES))


def minimized(norm: str, evaluations: int) -> Outcome:
    """Its time includes the run that finds the starts."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        found = run(flags_for(norm, WIDE_RADII[norm], 1), keep=folder)
        started = time.monotonic()
        command = ["harrow", "minimize", str(folder), "--spec-evaluations", str(evaluations), "--quiet"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = found.wall_seconds + time.monotonic() - started
        subprocess.run(["harrow", "replay", folder], check=True, stdout=subprocess.DEVNULL)
        lines = csv.DictReader((folder / "findings.csv").read_text().splitlines())
        sizes = {line["row"]: float(line[f"minimized_{norm}"] or line[norm]) for line in lines}
    right = [row["row"] for row in found.rows if row["status"] != "misclassified"]
    return Outcome(np.array([sizes.get(row, np.inf) for row in right]), seconds)


def minimize() -> None:
    """The smallest perturbations, beside FMN and DDN."""

    def row(norm: str, steps: int) -> list[str]:
        outcomes = {"Harrow": minimized(norm, BUDGETS[steps])} | minimal_outcomes(norm, steps)
        cells = {name: f"{np.median(one.sizes):.4g} in {one.seconds:.1f} s" for name, one in outcomes.items()}
        return [
            f"{NAMES[norm]}, {MODELS[norm].upper()} model",
            f"{BUDGETS[steps]:,}",
            cells.pop("Harrow"),
            "; ".join(f"{name}: {cell}" for name, cell in cells.items()),
        ]

    header = ["norm", "`--spec-evaluations`", "Harrow's median", "Foolbox's median"]
    write_table("minimize", header, (row(norm, steps) for norm in WIDE_RADII for steps in BUDGETS))
