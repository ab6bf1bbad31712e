"""The table of specs. The page holds its data, and specs.js shows one part of it at a time."""

import math
from typing import NamedTuple

from harrow_analysis.report.run import Run

MOST_NEAR_MISSES = 20
# Other statuses are shown by their own names.
VERDICTS = {"broken": "sat", "survived": "unknown"}


class SpecLine(NamedTuple):
    """Becomes a JSON array, so specs.js and the table's header depend on this order."""

    row: int
    verdict: str
    model: str
    spec: str
    findings: float | None
    first_seconds: float | None
    evaluations: float | None
    best_margin: float | None
    message: str


def number_in(cell: str) -> float | None:
    return float(cell) if cell and math.isfinite(float(cell)) else None


def near_misses(run: Run) -> set[str]:
    """The tenth of the unbroken rows whose margins came nearest to 0."""
    missed = [
        row
        for row in run.results
        if row["status"] == "survived" and number_in(row["best_margin"]) is not None
    ]
    missed.sort(key=lambda row: -float(row["best_margin"]))
    return {row["row"] for row in missed[: min(math.ceil(len(missed) / 10), MOST_NEAR_MISSES)]}


def spec_lines(run: Run) -> list[SpecLine]:
    near = near_misses(run)
    return [
        SpecLine(
            row=int(row["row"]),
            verdict="near miss" if row["row"] in near else VERDICTS.get(row["status"], row["status"]),
            model=row["onnx"],
            spec=row["vnnlib"],
            findings=number_in(row["violations"]),
            first_seconds=number_in(row["first_seconds"]),
            evaluations=number_in(row["evaluations"]),
            best_margin=number_in(row["best_margin"]),
            message=row["message"],
        )
        for row in run.results
    ]
