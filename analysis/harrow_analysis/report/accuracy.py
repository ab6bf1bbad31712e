"""Clean and robust accuracy, for a run on data."""

from dataclasses import dataclass

from harrow_analysis.report.charts import CurveChart, Estimate, over_radius
from harrow_analysis.report.run import Run
from harrow_analysis.report.tasks import keeps
from harrow_analysis.report.wording import NORMS


@dataclass(frozen=True)
class Accuracy:
    """An accuracy that is unknown is None."""

    samples: int
    # What a sample must keep: its "label", the model's own "answer", or a "property".
    kept: str
    # The same as a verb, as in "keep their tags".
    keeps: str
    # Empty for a store that does not say.
    norm: str
    clean: Estimate | None
    # At the largest radius.
    robust: Estimate | None
    # While that is unknown: what the undecided samples could make it.
    robust_range: list[float]
    # By rising radius, as people write it.
    curve: dict[str, Estimate | None]
    # The largest, as in "L2 ε = 0.5". Empty without a radius.
    largest: str
    # The options beside the radius that say what counts as a finding.
    conditions: str
    chart: CurveChart | None


def estimate(share: float | None, interval: list[float] | None) -> Estimate | None:
    return None if share is None or interval is None else Estimate(share, *interval)


def accuracy(run: Run) -> Accuracy | None:
    summary = run.summary
    if not summary["samples"]:
        return None
    clean = estimate(summary["clean_accuracy"], summary["clean_interval"])
    curve = {one["epsilon"]: estimate(one["robust_accuracy"], one["interval"]) for one in summary["curve"]}
    norm = NORMS.get(summary["norm"], "")
    is_drawn = len(curve) > 1 and any(curve.values())
    return Accuracy(
        samples=summary["samples"],
        kept=summary.get("kept", "label"),
        keeps=keeps(run),
        norm=norm,
        clean=clean,
        robust=estimate(summary["robust_accuracy"], summary["robust_interval"]),
        robust_range=summary["robust_range"],
        curve={run.radius(epsilon): point for epsilon, point in curve.items()},
        largest=f"{norm} {run.at_radius(max(curve))}".strip() if curve else "",
        conditions=summary["conditions"],
        chart=over_radius({0.0: clean} | curve, is_whole=run.medium == "text") if is_drawn else None,
    )
