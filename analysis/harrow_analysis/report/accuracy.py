"""Clean and robust accuracy, for a run on data."""

from dataclasses import dataclass

from harrow_analysis.report.charts import CurveChart, Estimate, over_radius
from harrow_analysis.report.run import Run
from harrow_analysis.report.wording import NORMS


@dataclass(frozen=True)
class Accuracy:
    """An accuracy that is unknown is None."""

    samples: int
    # What a sample must keep: its "label", the model's own "answer", or a "property".
    kept: str
    # Empty for a store that does not say.
    norm: str
    clean: Estimate | None
    # At the largest radius.
    robust: Estimate | None
    # While that is unknown: what the undecided samples could make it.
    robust_range: list[float]
    # By rising radius, as people write it.
    curve: dict[str, Estimate | None]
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
    return Accuracy(
        samples=summary["samples"],
        kept=summary.get("kept", "label"),
        norm=NORMS.get(summary["norm"], ""),
        clean=clean,
        robust=estimate(summary["robust_accuracy"], summary["robust_interval"]),
        robust_range=summary["robust_range"],
        curve={run.radius(epsilon): point for epsilon, point in curve.items()},
        conditions=summary["conditions"],
        chart=over_radius({0.0: clean} | curve) if len(curve) > 1 and any(curve.values()) else None,
    )
