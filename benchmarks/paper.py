"""The claims of the batch-fuzzing paper, from the sweep that `scripts/reproduce` runs."""

import subprocess

import pandas as pd
from harrow_analysis.paper.comparison import compare
from harrow_analysis.paper.figures import write_figures
from harrow_analysis.paper.runs import METHODS, read_runs
from harrow_analysis.paper.tables import median, ratio

from benchmarks import manual, runs

SIGNIFICANCE = 0.05
SMOKE_FLAGS = ("--repeats", "1", "--evaluations", "300")


def gain(first: pd.DataFrame, second: pd.DataFrame, column: str) -> str:
    """The ratio of the medians, with a star if the runs differ significantly."""
    test = compare(first[column], second[column])
    plain = ratio(first, second, column) or f"{median(first, column)} / 0"
    return plain + ("\\*" if test and test.p < SIGNIFICANCE else "")


def claims(suite: pd.DataFrame) -> dict[tuple[str, str], str]:
    """What is measured on one suite, by the figure and what the paper says of it."""
    batching = suite[(suite["study"] == "batching") & (suite["engine"] == "torch")]
    alone, batch, adaptive = (batching[batching["method"] == method] for method in METHODS)
    sizes = suite[suite["study"] == "size"].assign(iterations=lambda own: own["throughput"] / own["batch"])
    one, many = (sizes[sizes["batch"] == size] for size in (1, 64))
    scales = [
        [own[own["scaling"] == name] for name in ("anisotropic", "isotropic")]
        for _, own in suite[suite["study"] == "scaling"].groupby("scale")
    ]
    ranked = sorted(
        scales, key=lambda pair: pair[0]["violations"].median() / max(pair[1]["violations"].median(), 1)
    )
    worst, best = (gain(ranked[end][0], ranked[end][1], "violations") for end in (0, -1))
    return {
        ("throughput, batch / sequential", "5; on ResNets 34 to 40"): gain(batch, alone, "throughput"),
        ("violating lanes, batch / sequential", "4"): gain(batch, alone, "violations"),
        ("seconds to the first violation, batch", "0.06 to 1.2"): median(batch, "first", 2),
        ("the same, sequential", "often nearly 60"): median(alone, "first", 2),
        ("violating lanes, anisotropic / isotropic, at the best scale", "up to 1.38"): best,
        ("the same, at the worst scale", ""): worst,
        ("violating lanes, 64 lanes / 1", "above 1"): gain(many, one, "violations"),
        ("iterations, 64 lanes / 1", "below 1"): gain(many, one, "iterations"),
        ("specs broken: sequential, batch, `adaptive`", ""): ", ".join(
            median(own, "broken") for own in (alone, batch, adaptive)
        ),
    }


def paper() -> None:
    """The reduced experiments of the batch-fuzzing paper, with their plots."""
    with runs.scratch_folder() as out:
        command = [manual.ROOT / "scripts/reproduce", out, *(SMOKE_FLAGS if runs.scale < 1 else ())]
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        measured = read_runs(out)
        columns = {name: claims(suite) for name, suite in measured.groupby("suite", sort=False)}
        rows = ([*claim, *(own[claim] for own in columns.values())] for claim in next(iter(columns.values())))
        manual.write_table("paper", ["figure", "the paper", *columns], rows)
        plots = write_figures(measured, manual.folder / "docs")
    manual.write("plots", "".join(f"![The study of {plot.stem}]({plot.name})\n" for plot in plots))
