"""A sweep's variants, each with the mean and the range over its repeats."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from harrow_analysis.report.paths import PathShortener, paths_in
from harrow_analysis.report.run import Record, read_csv
from harrow_analysis.summaries import read_summary

# Keys of summary.json.
MEASURES = ("robust_accuracy", "clean_accuracy", "sat", "violations", "evaluations", "seconds")


@dataclass(frozen=True)
class Spread:
    mean: float
    least: float
    most: float


@dataclass(frozen=True)
class Variant:
    # One for each of the sweep's keys.
    values: list[str]
    finished: int
    # The other runs, by state.
    unfinished: dict[str, int]
    specs: int
    # The finished runs in which some row failed or was not searched.
    incomplete: int
    # Over the finished runs. None if there is none, or if one of them does not know it.
    measures: dict[str, Spread | None]


@dataclass(frozen=True)
class Sweep:
    keys: list[str]
    variants: list[Variant]
    runs: int
    finished: int
    has_data: bool


def spread(summaries: list[Record], key: str) -> Spread | None:
    values = [summary[key] for summary in summaries if summary.get(key) is not None]
    return Spread(fmean(values), min(values), max(values)) if 0 < len(values) == len(summaries) else None


def variant(values: list[str], summaries: list[Record]) -> Variant:
    finished = [summary for summary in summaries if summary["state"] == "finished"]
    return Variant(
        values=values,
        finished=len(finished),
        unfinished=Counter(summary["state"] for summary in summaries if summary["state"] != "finished"),
        specs=max((summary["specs"] for summary in finished), default=0),
        incomplete=sum(bool(one["errors"] or one.get("statuses", {}).get("unsearched")) for one in finished),
        measures={key: spread(finished, key) for key in MEASURES},
    )


def read_sweep(folder: Path) -> Sweep:
    lines = read_csv(folder / "sweep.csv")
    names = [key for line in lines[:1] for key in line if key not in ("folder", "repeat")]
    keys = [key for key in names if any(line[key] for line in lines)]
    summaries = {line["folder"]: read_summary(folder / line["folder"]) for line in lines}
    shorten = PathShortener(path for line in lines for key in keys for path in paths_in(line[key]))
    repeats: defaultdict[tuple[str, ...], dict[str, Record]] = defaultdict(dict)
    for line in lines:
        repeats[tuple(line[key] for key in keys)][line["folder"]] = summaries[line["folder"]]
    return Sweep(
        keys=keys,
        variants=[variant(shorten(list(values)), list(runs.values())) for values, runs in repeats.items()],
        runs=len(summaries),
        finished=sum(summary["state"] == "finished" for summary in summaries.values()),
        has_data=any(summary.get("samples") for summary in summaries.values()),
    )
