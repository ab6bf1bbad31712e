"""Chooses the page for a run, and gathers the values that its sections show."""

from harrow_analysis.report.diagnoses import diagnoses
from harrow_analysis.report.differences import cases, faults
from harrow_analysis.report.gallery import cards
from harrow_analysis.report.outcome import caveats, totals
from harrow_analysis.report.reach import targets, transfers
from harrow_analysis.report.rendering import render
from harrow_analysis.report.run import Run
from harrow_analysis.report.scorecard import scores
from harrow_analysis.report.search import broken_chart, coverage_chart, mutators, ranks
from harrow_analysis.report.specs import spec_lines


def page(run: Run, title: str) -> str:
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
        spec_lines=spec_lines(run),
        broken_chart=broken_chart(run),
        coverage_chart=coverage_chart(run),
        cards=cards(run),
        targets=targets(run),
        transfers=transfers(run),
        diagnoses=diagnoses(run),
        scores=scores(run),
    )
