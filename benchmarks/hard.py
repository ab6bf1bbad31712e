"""The suites on which the best tools fall short, found through HARROW_HARD_SUITES."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.manual import write_table
from benchmarks.runs import run
from benchmarks.suites import all_suites

SEEDS = (1, 2, 3)


def hard_folder() -> Path:
    if not os.environ.get("HARROW_HARD_SUITES"):
        sys.exit("set HARROW_HARD_SUITES to the folder with bab_attack, signs_2026 and mnist_robust")
    return Path(os.environ["HARROW_HARD_SUITES"])


def listed(name: str) -> list[object]:
    return [hard_folder() / name / "instances.csv"]


def digits(model: str, epsilon: float, data: Path | None = None) -> list[object]:
    folder = hard_folder() / "mnist_robust"
    return [
        "--model",
        folder / f"smallcnn_{model}.onnx",
        "--data",
        data or folder / "test.npz",
        "--epsilon",
        epsilon,
    ]


def first_digits(count: int, scratch: Path) -> Path:
    with np.load(hard_folder() / "mnist_robust" / "test.npz") as data:
        np.savez(scratch / "first.npz", **{name: data[name][:count] for name in data})
    return scratch / "first.npz"


def hard() -> None:
    """The hard suites, and all the others in one run."""

    def row(
        name: str, budget: str, flags: list[object], others: str, seeds: tuple[int, ...] = SEEDS
    ) -> list[str]:
        runs = [run([*flags, "--seed", seed]) for seed in seeds]
        counts = ", ".join(str(len(result.broken())) for result in runs)
        last = ", ".join(f"{max(result.broken().values()):.0f} s" for result in runs)
        return [name, budget, counts, last, others]

    with tempfile.TemporaryDirectory() as scratch:
        first = first_digits(300, Path(scratch))
        suites: list[object] = [suite.instances for suite in all_suites()]
        rows: list[
            tuple[str, str, list[object], str] | tuple[str, str, list[object], str, tuple[int, ...]]
        ] = [
            (
                "`bab_attack`, 56 rows",
                "60 s",
                [*listed("bab_attack"), "--time", 60],
                "a MIP solver 56†; AutoAttack 3",
            ),
            (
                "`signs_2026`, 45 rows",
                "180 s",
                [*listed("signs_2026"), "--time", 180],
                "all of VNN-COMP 2026's tools together 36†",
            ),
            (
                "TRADES, 10,000 images, ε = 0.3",
                "600 s",
                [*digits("trades", 0.3), "--time", 600],
                "AutoAttack 667†; the record 702†",
                (1,),
            ),
            (
                "TRADES, the first 300",
                "30,000 evaluations",
                [*digits("trades", 0.3, first), "--evaluations", 30_000],
                "AutoAttack 26, with 2,170,000",
            ),
            (
                "DDN model, 200 images, ε = 0.2",
                "12,000 evaluations",
                [*digits("ddn", 0.2), "--samples", 200, "--evaluations", 12_000],
                "APGD 58 to 61, with 10,300",
            ),
            ("17 VNN-COMP suites, 653 rows", "60 s", [*suites, "--time", 60], "367 are known†"),
        ]
        header = ["suite", "budget", "broken, by seed", "last found", "others"]
        write_table("hard", header, (row(*one) for one in rows))


def cooperation() -> None:
    """Two ranks with and without the exchange of seeds and coverage."""
    with tempfile.TemporaryDirectory() as scratch:
        first = first_digits(300, Path(scratch))
        workloads = {
            "`bab_attack`, 200,000": [*listed("bab_attack"), "--evaluations", 200_000],
            "`signs_2026`, 8,000": [*listed("signs_2026"), "--evaluations", 8000, "--batch", 16],
            "TRADES, the first 300, 15,000": [*digits("trades", 0.3, first), "--evaluations", 15_000],
        }

        def cells(flags: list[object], without: str) -> list[str]:
            runs = [run([*flags, "--threads", 1, "--seed", seed], 2, without) for seed in SEEDS]
            imports = sum(result.summary["seeds_imported"] for result in runs)
            return [", ".join(str(len(result.broken())) for result in runs), str(imports)]

        header = ["suite, evaluations", "broken without the exchange", "with it", "seeds imported in all"]
        rows = ([name, cells(flags, "exchange")[0], *cells(flags, "")] for name, flags in workloads.items())
        write_table("cooperation", header, rows)
