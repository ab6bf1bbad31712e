"""DifFuzz's claims: which operators differ most, and whether its choice of mutators pays."""

from benchmarks.manual import write_table
from benchmarks.runs import harrow, lines_of, scratch_folder, side_by_side

SECONDS = 30
SELECTIONS = {"mcmc": "MCMC", "uniform": "uniform"}
COLUMNS = {"evaluations": "cases", "violating_lanes": "that differ", "violations": "faults"}


def by_operator(selection: str) -> dict[str, list[int]]:
    with scratch_folder() as out:
        flags = ["--backends", "reference,torch,ort", "--selection", selection, "--device", "cpu"]
        harrow("diff", "ops", *flags, "--time", SECONDS, "--seed", 1, "--quiet", "--out", out)
        counts = {row["onnx"]: [int(row[name]) for name in COLUMNS] for row in lines_of(out / "results.csv")}
    return counts | {"all": [sum(column) for column in zip(*counts.values(), strict=True)]}


def operators() -> None:
    """DifFuzz's search on single operators, beside a uniform choice of mutators."""
    runs = side_by_side(by_operator, SELECTIONS)
    header = [
        "operator",
        *(f"{method}: {name}" for method in SELECTIONS.values() for name in COLUMNS.values()),
    ]
    rows = ([name, *(f"{count:,}" for one in runs for count in one[name])] for name in runs[0])
    write_table("operators", header, rows)
