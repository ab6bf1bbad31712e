"""Totals by list and by model, and how the verdicts compare with the expected ones."""

from dataclasses import dataclass

from harrow_analysis.report.run import Run

MOST_GROUPS = 200
MOST_NAMED = 10


@dataclass(frozen=True)
class Group:
    name: str
    specs: int
    statuses: dict[str, int]
    evaluations: int


@dataclass(frozen=True)
class Groups:
    # Those that some group has, but for `broken`.
    statuses: list[str]
    shown: list[Group]
    more: int


@dataclass(frozen=True)
class Expected:
    found: int
    missed: int
    contradicted: int
    new: int
    # The first few lines of results.csv of each kind.
    contradicted_rows: list[dict[str, str]]
    missed_rows: list[dict[str, str]]


def groups(run: Run, key: str) -> Groups | None:
    """`key` is `lists` or `models`. Those with the most broken rows come first; one alone is no table."""
    every = [
        Group(one["name"], one["specs"], one["statuses"], one["evaluations"]) for one in run.summary[key]
    ]
    if len(every) < 2:
        return None
    every.sort(key=lambda group: -group.statuses.get("broken", 0))
    seen = {status for group in every for status, rows in group.statuses.items() if rows}
    statuses = sorted(seen - {"broken"}, key=lambda status: (status != "survived", status))
    return Groups(statuses, every[:MOST_GROUPS], len(every[MOST_GROUPS:]))


def contradicts(row: dict[str, str]) -> bool:
    return row["verdict"] == "sat" and row["expected"] == "unsat"


def expected(run: Run) -> Expected | None:
    if not (counts := run.summary["expected"]):
        return None
    missed = [row for row in run.results if row["expected"] == "sat" and row["verdict"] != "sat"]
    return Expected(
        found=counts["found"],
        missed=counts["missed"],
        contradicted=counts["contradicted"],
        new=counts["new"],
        contradicted_rows=list(filter(contradicts, run.results))[:MOST_NAMED],
        missed_rows=missed[:MOST_NAMED],
    )
