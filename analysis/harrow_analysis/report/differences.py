"""What a run of `harrow diff` tried and found."""

from dataclasses import dataclass

from harrow_analysis.report.run import Record, Run

# The gravest first, each with its tone.
KINDS = {
    **dict.fromkeys(("crash", "hang", "wrong", "gradient"), "sat"),
    **dict.fromkeys(("nonfinite", "acceptance", "refusal"), "medium"),
    **dict.fromkeys(("rounding", "largest"), "unknown"),
}


@dataclass(frozen=True)
class Fault:
    id: int
    row: int
    kind: str
    tone: str
    backend: str
    operators: str
    # Phrases that describe the smallest case.
    case: list[str]
    message: str
    # The largest difference in numbers, if there is one.
    largest: float | None


@dataclass(frozen=True)
class CaseRow:
    model: str
    spec: str
    cases: int
    differing: int
    faults: int
    message: str


@dataclass(frozen=True)
class Cases:
    rows: list[CaseRow]
    by_outcome: dict[str, int]


def fault(finding: Record, note: Record) -> Fault:
    mode = "" if note["mode"] == "outputs" else f"{note['mode']} mode"
    unfinished = "not fully shrunk" if note.get("unfinished") else ""
    phrases = (note["type"], note["shapes"], note["attributes"], mode, *note.get("settings", ()), unfinished)
    return Fault(
        id=finding["id"],
        row=finding["row"],
        kind=finding["kind"],
        tone=KINDS[finding["kind"]],
        backend=note["backend"],
        operators=note["operators"],
        case=[phrase for phrase in phrases if phrase],
        message=note["message"],
        largest=note["largest"],
    )


def faults(run: Run) -> list[Fault]:
    """The gravest first. Of the findings of kind `largest`, a row keeps only its very largest."""
    by_size = sorted(run.findings.values(), key=lambda finding: finding["margin"])
    shown = {(f["kind"], f["row"] if f["kind"] == "largest" else f["id"]): f for f in by_size}.values()
    return sorted(
        (fault(finding, run.notes[finding["id"]]) for finding in shown),
        key=lambda one: (list(KINDS).index(one.kind), one.backend, one.operators),
    )


def cases(run: Run) -> Cases:
    rows = [
        CaseRow(
            model=row["onnx"],
            spec=row["vnnlib"],
            cases=int(row["evaluations"]),
            differing=int(row["violating_lanes"]),
            faults=int(row["violations"]),
            message=row["message"],
        )
        for row in run.results
    ]
    return Cases(rows, run.summary["counts"])
