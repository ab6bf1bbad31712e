"""What each technique of `adaptive` is worth."""

import statistics
from pathlib import Path

from benchmarks.manual import write_table
from benchmarks.puzzles import FAMILIES, write_family
from benchmarks.runs import run, scratch_folder, seeds, side_by_side
from benchmarks.suites import Suite, hard_list

TECHNIQUES = ("smoothing", "blending", "pacing", "elites", "tuning", "priorities")
# In evaluations, and so small that some counterexamples are missed.
BUDGETS = {
    "basins": 100_000,
    "decoys": 400_000,
    "plateaus": 200_000,
    "formulas": 300_000,
    "mnistfc": 30_000,
    "bab_attack": 100_000,
}


def mean_broken(instances: Path, evaluations: int, without: tuple[str, ...]) -> float:
    flags = [instances, "--evaluations", evaluations, "--batch", 128, "--threads", 1]
    flags += [word for name in without for word in ("--without", name)]
    return statistics.mean(side_by_side(lambda seed: len(run([*flags, "--seed", seed]).broken()), seeds(4)))


def ablation() -> None:
    """The default strategy without each of its techniques."""
    with scratch_folder() as scratch:
        lists = {name: write_family(name, scratch / name) for name in FAMILIES}
        lists |= {"mnistfc": Suite("mnistfc").instances, "bab_attack": hard_list("bab_attack")}

        def row(label: str, without: tuple[str, ...]) -> list[str]:
            means = [mean_broken(lists[name], budget, without) for name, budget in BUDGETS.items()]
            return [label, *(f"{mean:.1f}" for mean in (*means, sum(means)))]

        variants = {"nothing": (), **{f"`{name}`": (name,) for name in TECHNIQUES}, "all six": TECHNIQUES}
        header = ["without", *(f"{name}, {budget:,}" for name, budget in BUDGETS.items()), "sum"]
        write_table("ablation", header, (row(*variant) for variant in variants.items()))
