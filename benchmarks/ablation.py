"""What each technique of `adaptive` is worth."""

import statistics
from collections.abc import Sequence

from benchmarks.manual import write_table
from benchmarks.puzzles import FAMILIES, write_family
from benchmarks.runs import run, scratch_folder, seeds, side_by_side
from benchmarks.suites import Suite, digits, hard_list

TECHNIQUES = ("smoothing", "blending", "pacing", "elites", "splicing", "widening", "tuning", "priorities")
# In evaluations, and so small that some counterexamples are missed.
BUDGETS = {
    "basins": 100_000,
    "decoys": 400_000,
    "plateaus": 200_000,
    "formulas": 300_000,
    "oval_edge": 200_000,
    "bab_attack": 1_000_000,
    "acasxu": 100_000,
    "TRADES": 100_000,
}


def mean_broken(inputs: Sequence[object], evaluations: int, without: tuple[str, ...]) -> float:
    flags = [*inputs, "--evaluations", evaluations, "--threads", 1]
    flags += [word for name in without for word in ("--without", name)]
    return statistics.mean(side_by_side(lambda seed: len(run([*flags, "--seed", seed]).broken()), seeds(4)))


def ablation() -> None:
    """The default strategy without each of its techniques."""
    with scratch_folder() as scratch:
        inputs: dict[str, Sequence[object]] = {
            **{name: [write_family(name, scratch / name)] for name in FAMILIES},
            **{name: [hard_list(name)] for name in ("oval_edge", "bab_attack")},
            "acasxu": [Suite("acasxu").instances],
            "TRADES": [*digits("trades", 0.3), "--samples", 1000],
        }

        def row(label: str, without: tuple[str, ...]) -> list[str]:
            means = [mean_broken(inputs[name], budget, without) for name, budget in BUDGETS.items()]
            return [label, *(f"{mean:.1f}" for mean in (*means, sum(means)))]

        variants = {"nothing": (), **{f"`{name}`": (name,) for name in TECHNIQUES}, "all eight": TECHNIQUES}
        header = ["without", *(f"{name}, {budget:,}" for name, budget in BUDGETS.items()), "sum"]
        write_table("ablation", header, (row(*variant) for variant in variants.items()))
