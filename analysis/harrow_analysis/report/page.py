"""Chooses the page for a run or a sweep, and gathers the values that its sections show."""

from pathlib import Path

from harrow_analysis.report.accuracy import accuracy
from harrow_analysis.report.diagnoses import diagnoses
from harrow_analysis.report.differences import cases, faults
from harrow_analysis.report.gallery import cards
from harrow_analysis.report.outcome import caveats, only_model, totals
from harrow_analysis.report.reach import targets, transfers
from harrow_analysis.report.rendering import render
from harrow_analysis.report.run import Run
from harrow_analysis.report.scorecard import scores
from harrow_analysis.report.search import broken_chart, coverage_chart, mutators, ranks
from harrow_analysis.report.specs import spec_table
from harrow_analysis.report.suites import expected, groups
from harrow_analysis.report.sweep import read_sweep


def sweep_page(folder: Path, title: str) -> str:
    return render("sweep.html", title=title, sweep=read_sweep(folder))


def run_page(run: Run, title: str) -> str:
    common = {
        "title": title,
        "job": run.job,
        "build": run.build,
        "totals": totals(run),
        "caveats": caveats(run),
        "mutators": mutators(run),
        "ranks": ranks(run),
    }
    if run.is_differential:
        return render("differential.html", **common, faults=faults(run), cases=cases(run))
    return render(
        "search.html",
        **common,
        task=run.task,
        medium=run.medium,
        is_diagnosable=run.is_diagnosable,
        only_model=only_model(run),
        accuracy=accuracy(run),
        expected=expected(run),
        spec_table=spec_table(run),
        lists=groups(run, "lists"),
        models=groups(run, "models"),
        broken_chart=broken_chart(run),
        coverage_chart=coverage_chart(run),
        cards=cards(run),
        targets=targets(run),
        transfers=transfers(run),
        diagnoses=diagnoses(run),
        scores=scores(run),
    )
