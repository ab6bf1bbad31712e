"""Counterexamples found in the public suites, against restarted PGD."""

import os
from collections.abc import Iterable

import torch
from benchmarks.baseline.pgd import attack_suite
from benchmarks.manual import write_table
from benchmarks.runs import run, scaled_seconds, seeds
from benchmarks.suites import Suite, all_suites

SECONDS = 5
# For the suites that are slow to load or have no gradients.
LONGER = {"tllverifybench": 10, "cctsdb_yolo": 25}
# The suites with counterexamples whose operators and specs the baseline reads.
BASELINE = ("acasxu", "mnistfc", "oval21", "safenlp", "sat_relu", "sri_resnet_a", "traffic_signs")


def count_known(broken: Iterable[int], verdicts: list[str]) -> int:
    """Of the rows that are known to be sat. Any other row that was broken is news, and is printed."""
    for row in broken:
        if verdicts[row] != "sat":
            print(f"row {row + 1} is listed as {verdicts[row]}, and was broken")
    return sum(verdicts[row] == "sat" for row in broken)


def suites() -> None:
    """The VNN-COMP suites with known counterexamples, beside PGD."""
    torch.set_num_threads(len(os.sched_getaffinity(0)))

    def row(suite: Suite) -> list[object]:
        verdicts, seconds = suite.verdicts(), LONGER.get(suite.name, SECONDS)
        runs = [run([suite.instances, "--time", seconds, "--seed", seed]).broken() for seed in seeds(2)]
        found = ", ".join(str(count_known(broken, verdicts)) for broken in runs)
        last = max(max(broken.values(), default=0) for broken in runs)
        by_pgd: object = ""
        if suite.name in BASELINE:
            by_pgd = count_known(attack_suite(suite, scaled_seconds(seconds)), verdicts)
        return [suite.name, f"{seconds} s", verdicts.count("sat"), found, f"{last:.1f} s", by_pgd]

    header = ["suite", "budget", "known", "Harrow, by seed", "its latest finding", "PGD"]
    write_table("suites", header, (row(suite) for suite in all_suites() if "sat" in suite.verdicts()))
