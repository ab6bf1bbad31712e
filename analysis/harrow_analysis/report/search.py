"""How the search went: over time, by mutator and by rank."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from harrow_analysis.report.charts import COLOURS, Series, TimeChart, over_time
from harrow_analysis.report.run import Record, Run

MOST_RANKS_SHOWN = 16


@dataclass(frozen=True)
class CoverageChart:
    criterion: str
    has_cells: bool
    chart: TimeChart


@dataclass(frozen=True)
class Mutator:
    name: str
    findings: int
    hits: int
    episodes: int
    evaluations: int


@dataclass(frozen=True)
class Rank:
    number: int
    host: str
    device: str
    evaluations: int
    evaluation_share: float
    search_share: float | None
    specs: int
    findings: int


@dataclass(frozen=True)
class Ranks:
    count: int
    search_share: float | None
    most_evaluations: int
    shown: list[Rank]


def coverage_line(records: list[Record]) -> Series:
    """In percent of the cells; or, for a criterion that has none, the count over all ranks."""
    cells = sum(
        {(record["row"], record["layer"], record["label"]): record["cells"] for record in records}.values()
    )
    covered: Counter[tuple[int, ...]] = Counter()
    total, line = 0, []
    for record in sorted(records, key=lambda record: record["seconds"]):
        part = (record["row"], record["layer"], record["label"], 0 if cells else record["rank"])
        gain = max(record["covered"] - covered[part], 0)
        covered[part] += gain
        total += gain
        line.append((record["seconds"], 100 * total / cells if cells else total))
    return line


def coverage_chart(run: Run) -> CoverageChart | None:
    if not run.coverage:
        return None
    criterion = run.coverage[-1]["criterion"]
    records = [record for record in run.coverage if record["criterion"] == criterion]
    lines = {"all": coverage_line(records)}
    layers = sorted({record["layer"] for record in records})
    if len({record["row"] for record in records}) == 1 and 1 < len(layers) < COLOURS:
        lines |= {
            f"layer {n}": coverage_line([r for r in records if r["layer"] == n and r["cells"]])
            for n in layers
        }
    has_cells = any(record["cells"] for record in records)
    chart = over_time(lines, run.summary["seconds"], "%" if has_cells else "")
    return CoverageChart(criterion, has_cells, chart)


def broken_chart(run: Run) -> TimeChart:
    times = sorted(float(row["first_seconds"]) for row in run.results if row["first_seconds"])
    return over_time({"": [(time, i + 1) for i, time in enumerate(times)]}, run.summary["seconds"])


def mutators(run: Run) -> list[Mutator]:
    """Those with the most findings first."""
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in run.mutators:
        totals[record["mutator"]].update({key: record[key] for key in ("episodes", "evaluations", "hits")})
    for finding in run.counted:
        totals[finding["mutator"]]["findings"] += 1
    return [
        Mutator(name, total["findings"], total["hits"], total["episodes"], total["evaluations"])
        for name, total in sorted(totals.items(), key=lambda item: -item[1]["findings"])
    ]


def search_share(reports: list[Record]) -> float | None:
    """Of their time, as far as they have recorded it."""
    known = [one for one in reports if one.get("search_seconds", -1) >= 0]
    spent = sum(one["attempt_seconds"] for one in known)
    return sum(one["search_seconds"] for one in known) / spent if spent > 0 else None


def ranks(run: Run) -> Ranks:
    """Over all attempts. Of many, only the least useful are shown."""
    evaluations: Counter[int] = Counter()
    specs: defaultdict[int, set[int]] = defaultdict(set)
    for tally in run.tallies:
        evaluations[tally["rank"]] += tally["evaluations"]
        specs[tally["rank"]].add(tally["row"])
    findings = Counter(finding["rank"] for finding in run.counted)
    reports: defaultdict[int, list[Record]] = defaultdict(list)
    for report in run.reports:
        reports[report["rank"]].append(report)
    total = max(evaluations.total(), 1)
    shown = [
        Rank(
            rank,
            own[-1]["host"],
            own[-1]["device"],
            evaluations[rank],
            evaluations[rank] / total,
            search_share(own),
            len(specs[rank]),
            findings[rank],
        )
        for rank, own in sorted(reports.items())
    ]
    if len(shown) > MOST_RANKS_SHOWN:
        shown = sorted(shown, key=lambda rank: (rank.search_share or 0, rank.evaluations))[:MOST_RANKS_SHOWN]
    return Ranks(len(reports), search_share(run.reports), max(evaluations.values(), default=0), shown)
