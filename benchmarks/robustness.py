"""Harrow beside AutoAttack and Foolbox, on robust MNIST classifiers."""

import time
from functools import cache

import numpy as np

from benchmarks.baseline.attacks import Outcome, Samples, auto_attack, measure, minimal_attacks, pgd_attacks
from benchmarks.manual import write_table
from benchmarks.runs import counts_broken, harrow, lines_of, run, scaled_count, scratch_folder, seeds
from benchmarks.suites import digits, robust_mnist

SAMPLES = 100
STEPS = 100
SHORT, LONG = 4, 20
NAMES = {"linf": "L∞", "l2": "L2", "l1": "L1", "l0": "L0"}
MODELS = {"linf": "trades", "l2": "ddn", "l1": "ddn", "l0": "ddn"}
RADII = {"linf": 0.3, "l2": 2.0, "l1": 10.0, "l0": 10.0}
# Quoted from a run of the part `autoattack`, which is too slow to repeat each time. AutoAttack has no L0.
BY_AUTOATTACK = {"linf": 7, "l2": 24, "l1": 31}
# Within these every sample is broken at once, which gives `minimize` its starts.
WIDE_RADII = {"linf": 1.0, "l2": 8.0}


@cache
def samples_for(norm: str) -> Samples:
    """Those of `--samples`."""
    model, file = robust_mnist(MODELS[norm])
    with np.load(file) as data:
        images, labels = sorted(data.values(), key=np.size, reverse=True)
    count = scaled_count(SAMPLES)
    chosen = np.arange(count) * len(labels) // count
    return Samples(model, images[chosen], labels[chosen])


@cache
def by_foolbox(norm: str) -> dict[str, Outcome]:
    steps = scaled_count(STEPS)
    attacks = pgd_attacks(norm, RADII[norm], steps) | minimal_attacks(norm, steps)
    return {name: measure(attack, samples_for(norm), norm) for name, attack in attacks.items()}


def flags_for(norm: str, epsilon: float, seed: int) -> list[object]:
    return [*digits(MODELS[norm], epsilon), "--norm", norm, "--samples", SAMPLES, "--seed", seed]


def samples_broken(norm: str) -> list[object]:
    epsilon = RADII[norm]
    others = (
        f"{name} {one.broken(epsilon)} in {one.seconds:.0f} s" for name, one in by_foolbox(norm).items()
    )
    return [
        f"{NAMES[norm]} {epsilon:g}",
        counts_broken(run([*flags_for(norm, epsilon, seed), "--time", SHORT]) for seed in seeds(3)),
        len(run([*flags_for(norm, epsilon, 1), "--time", LONG]).broken()),
        f"{BY_AUTOATTACK[norm]}†" if norm in BY_AUTOATTACK else "",
        "; ".join(others),
    ]


def minimized(norm: str) -> Outcome:
    """Its time includes the run that finds the starts."""
    with scratch_folder() as scratch:
        folder = scratch / "run"
        found = run([*flags_for(norm, WIDE_RADII[norm], 1), "--time", LONG], keep=folder)
        started = time.monotonic()
        harrow("minimize", folder, "--spec-evaluations", STEPS, "--device", "cpu", "--quiet")
        seconds = found.wall_seconds + time.monotonic() - started
        harrow("replay", folder)
        lines = lines_of(folder / "findings.csv")
    sizes = {line["row"]: float(line[f"minimized_{norm}"] or line[norm]) for line in lines}
    right = [row["row"] for row in found.rows if row["status"] != "misclassified"]
    return Outcome(np.array([sizes.get(row, np.inf) for row in right]), seconds)


def smallest(norm: str) -> list[str]:
    def cell(outcome: Outcome) -> str:
        return f"{np.median(outcome.sizes):.4g} in {outcome.seconds:.1f} s"

    others = (f"{name} {cell(one)}" for name, one in by_foolbox(norm).items() if name != "PGD")
    return [NAMES[norm], cell(minimized(norm)), "; ".join(others)]


def norms() -> None:
    """Samples broken in each norm and the smallest perturbations, beside Foolbox."""
    header = ["radius", f"Harrow in {SHORT} s, by seed", f"in {LONG} s", "AutoAttack", "Foolbox"]
    write_table("norms", header, map(samples_broken, NAMES))
    write_table("minimize", ["norm", "Harrow", "Foolbox"], map(smallest, WIDE_RADII))


def autoattack() -> None:
    """AutoAttack's counts for `norms`."""
    for norm in BY_AUTOATTACK:
        outcome = measure(auto_attack(norm, RADII[norm]), samples_for(norm), norm)
        print(f"{NAMES[norm]}: {outcome.broken(RADII[norm])} in {outcome.seconds:.0f} s", flush=True)
