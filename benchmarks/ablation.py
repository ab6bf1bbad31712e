"""What each technique of `adaptive` is worth."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.hard import digits, listed
from benchmarks.manual import write_table
from benchmarks.puzzles import FAMILIES, write_family
from benchmarks.runs import over_seeds, run
from benchmarks.suites import Suite

TECHNIQUES = ("smoothing", "blending", "pacing", "elites", "tuning", "priorities")
# Budgets in evaluations, small enough that some counterexamples are missed.
BUDGETS = {
    "basins": 100_000,
    "decoys": 400_000,
    "plateaus": 200_000,
    "formulas": 300_000,
    "acasxu": 4_000_000,
    "mnistfc": 30_000,
    "bab_attack": 100_000,
    "DDN": 12_000,
}


def mean_broken(inputs: Path | list[object], evaluations: int, without: str, *more: object) -> float:
    flags = inputs if isinstance(inputs, list) else [inputs]
    flags = [*flags, "--evaluations", evaluations, "--batch", 128, "--threads", 1, "--device", "cpu"]
    runs = over_seeds(lambda seed: run([*flags, *more, "--seed", seed], without=without))
    return statistics.mean(len(result.broken()) for result in runs)


def ablation() -> None:
    """The default without each of its techniques, on planted puzzles and four suites."""
    with tempfile.TemporaryDirectory() as scratch:
        lists: dict[str, Path | list[object]] = {
            **{name: write_family(name, Path(scratch, name)) for name in FAMILIES},
            **{name: Suite(name).instances for name in ("acasxu", "mnistfc")},
            "bab_attack": listed("bab_attack"),
            "DDN": [*digits("ddn", 0.2), "--samples", 200],
        }

        def row(label: str, without: str) -> list[str]:
            means = [mean_broken(lists[name], budget, without) for name, budget in BUDGETS.items()]
            return [label, *(f"{mean:.1f}" for mean in (*means, sum(means)))]

        variants = {"the default": "", **{f"without {name}": name for name in TECHNIQUES}}
        variants["without any of them"] = ",".join(TECHNIQUES)
        header = ["", *(f"{name}, {budget:,}" for name, budget in BUDGETS.items()), "sum"]
        write_table("ablation", header, (row(*variant) for variant in variants.items()))
