"""The table of rows. The page holds its data, and specs.js shows one part of it at a time."""

import math
from dataclasses import dataclass

from harrow_analysis.report.run import Run
from harrow_analysis.report.suites import contradicts

Cell = str | float | None

MOST_NEAR_MISSES = 20
# In the table's order.
STATUSES = ("broken", "error", "nonfinite", "near miss", "survived", "unsearched", "misclassified", "empty")


@dataclass(frozen=True)
class SpecTable:
    columns: list[str]
    lines: list[list[Cell]]
    # Those that occur.
    statuses: list[str]


def number_in(cell: str) -> float | None:
    return float(cell) if cell and math.isfinite(float(cell)) else None


def radius_in(run: Run, cell: str) -> Cell:
    """A column that has fractions is all text."""
    has_fractions = any("/" in text for text in run.radii.values())
    return run.radius(float(cell)) if cell and has_fractions else number_in(cell)


def near_misses(run: Run) -> set[str]:
    """The tenth of the unbroken rows whose margins came nearest to 0."""
    missed = [
        row
        for row in run.results
        if row["status"] == "survived" and number_in(row["best_margin"]) is not None
    ]
    missed.sort(key=lambda row: -float(row["best_margin"]))
    return {row["row"] for row in missed[: min(math.ceil(len(missed) / 10), MOST_NEAR_MISSES)]}


def cells(run: Run, row: dict[str, str]) -> dict[str, Cell]:
    return {
        "row": int(row["row"]),
        "status": row["status"],
        "expected": row["expected"],
        "list": row["list"],
        "model": row["onnx"],
        "sample" if run.summary["samples"] else "spec": row["vnnlib"],
        "label": row["label"] and run.class_name(row["label"]),
        "predicted": row["predicted"] and run.class_name(row["predicted"]),
        "edits that break it" if run.medium == "text" else "broken at ε": radius_in(run, row["epsilon"]),
        "findings": number_in(row["violations"]),
        "first, s": number_in(row["first_seconds"]),
        "searched, s": number_in(row["seconds"]),
        "evaluations": number_in(row["evaluations"]),
        "best margin": number_in(row["best_margin"]),
        "message": row["message"],
    }


def spec_table(run: Run) -> SpecTable:
    """Broken rows first. It has no empty column, and names lists and models only if there are several."""
    near = near_misses(run)
    rows = [row | {"status": "near miss"} if row["row"] in near else row for row in run.results]
    rows.sort(
        key=lambda row: (not contradicts(row), STATUSES.index(row["status"]), number_in(row["epsilon"]) or 0)
    )
    lines = [cells(run, row) for row in rows]

    def is_shown(column: str) -> bool:
        values = {line[column] for line in lines}
        return len(values) > 1 if column in ("list", "model") else not values <= {"", None}

    columns = list(filter(is_shown, lines[0] if lines else ()))
    return SpecTable(
        columns=columns,
        lines=[[line[column] for column in columns] for line in lines],
        statuses=sorted({row["status"] for row in rows}, key=STATUSES.index),
    )
