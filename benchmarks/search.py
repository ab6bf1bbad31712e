"""Counterexamples found in the public suites, against restarted PGD."""

import os
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator

from matplotlib.figure import Figure

import torch
from benchmarks.baseline.pgd import attack_suite
from benchmarks.manual import DOCS, write_table
from benchmarks.runs import run
from benchmarks.suites import Suite, all_suites

SEEDS = range(1, 6)
SECONDS = {"mnistfc": 30, "tllverifybench": 30, "cctsdb_yolo": 30}
# The suites with counterexamples whose operators and specs the baseline reads.
BASELINE = ("acasxu", "mnistfc", "oval21", "safenlp", "sat_relu", "sri_resnet_a", "traffic_signs")


def seconds_for(suite: Suite) -> int:
    return SECONDS.get(suite.name, 10)


def known_among(broken: Iterable[int], verdicts: list[str]) -> list[int]:
    """The rows that are known to be sat. Any other row that was broken is news, and is printed."""
    for row in broken:
        if verdicts[row] != "sat":
            print(f"row {row + 1} is listed as {verdicts[row]}, and was broken")
    return [row for row in broken if verdicts[row] == "sat"]


def plot_cactus(curves: dict[str, list[float]], known: int) -> None:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    end = max(SECONDS.values())
    for label, times in curves.items():
        counts = [*range(1, len(times) + 1), len(times)]
        axes.step([*sorted(times), end], counts, where="post", label=f"{label}: {len(times)}")
    axes.axhline(known, color="grey", linestyle=":", label=f"known: {known}")
    axes.set(xscale="log", xlim=(0.01, end), xlabel="seconds into its suite's run", ylabel="specs broken")
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "cactus.png", dpi=110, metadata={"Software": None})


def suites() -> None:
    """Each suite with known counterexamples on five seeds, PGD on the same cores, and the cactus plot."""
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    ours: list[float] = []
    theirs: list[float] = []

    def rows() -> Iterator[list[object]]:
        for suite in all_suites():
            verdicts, seconds = suite.verdicts(), seconds_for(suite)
            if "sat" not in verdicts:
                continue
            runs = [run([suite.instances, "--time", seconds, "--seed", seed]).broken() for seed in SEEDS]
            seeds_by_row = Counter(row for broken in runs for row in known_among(broken, verdicts))
            last = [max(broken.values(), default=0) for broken in runs]
            baseline: object = ""
            if suite.name in BASELINE:
                found = attack_suite(suite, seconds)
                baseline = len(known_among(found, verdicts))
                ours.extend(runs[0].values())
                theirs.extend(found.values())
            everywhere = sum(count == len(SEEDS) for count in seeds_by_row.values())
            times = f"{statistics.median(last):.1f} s, {max(last):.1f} s"
            yield [suite.name, f"{seconds} s", verdicts.count("sat"), everywhere, times, baseline]

    header = ["suite", "budget", "known", "found on all 5 seeds", "last found: median, slowest seed", "PGD"]
    write_table("suites", header, rows())
    known = sum(Suite(name).verdicts().count("sat") for name in BASELINE)
    plot_cactus({"Harrow, loading included": ours, "PGD in PyTorch, loading left out": theirs}, known)
