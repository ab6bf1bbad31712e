"""The head of the page: a run's totals, and reasons to doubt them."""

from dataclasses import dataclass, fields

from harrow_analysis.report.run import Run

MOST_WARNINGS = 5


@dataclass(frozen=True)
class Totals:
    """Named as in summary.json."""

    specs: int
    sat: int
    statuses: dict[str, int]
    budget_for_all: str
    longer_budget: str
    settled: bool
    lately_broken: int
    survivor_evaluations: int
    exhausted: int
    errors: int
    violations: int
    evaluations: int
    ranks: int
    seconds: float


@dataclass(frozen=True)
class Caveats:
    # None once the run has finished.
    state: str | None
    # From a model to why its gradients look masked.
    masked: dict[str, str]
    more_masked: int


def totals(run: Run) -> Totals:
    return Totals(**{field.name: run.summary[field.name] for field in fields(Totals)})


def only_model(run: Run) -> str | None:
    models = {row["onnx"] for row in run.results}
    return models.pop() if len(models) == 1 else None


def caveats(run: Run) -> Caveats:
    state = None if run.summary["state"] == "finished" else run.summary["state"]
    masked = {
        run.results[tally["row"] - 1]["onnx"]: tally["masking"] for tally in run.tallies if tally["masking"]
    }
    shown = dict(list(masked.items())[: MOST_WARNINGS - 1 if state else MOST_WARNINGS])
    return Caveats(state, shown, len(masked) - len(shown))
