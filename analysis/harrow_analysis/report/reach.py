"""Which targets the findings reach, and which other models they carry over to."""

from dataclasses import dataclass

from harrow_analysis.report.run import Run

MOST_SOURCES = 50
MOST_TARGETS = 40


@dataclass(frozen=True)
class Source:
    name: str
    specs: int
    # For each target, the share of the specs that reached it; None if none aimed at it.
    shares: list[float | None]


@dataclass(frozen=True)
class Targets:
    names: list[str]
    sources: list[Source]
    is_cut: bool


@dataclass(frozen=True)
class Transfer:
    model: str
    held_out: bool
    findings: int
    # The findings whose originals the model gets right. The two shares are of these.
    counted: int
    transferred: float
    by_noise: float


def targets(run: Run) -> Targets | None:
    if not run.targets:
        return None
    names = list(run.targets[0])[2:]
    shown = names[:MOST_TARGETS]

    def named(name: str) -> str:
        """Under --disjuncts, targets are no classes; nor is a source such as `row 3`."""
        return run.class_name(name) if run.is_set("target") and name.isdigit() else name

    sources = [
        Source(
            named(row["source"]),
            int(row["specs"]),
            [float(row[name]) if row[name] else None for name in shown],
        )
        for row in run.targets[:MOST_SOURCES]
    ]
    return Targets(
        list(map(named, shown)), sources, is_cut=len(names) > MOST_TARGETS or len(run.targets) > MOST_SOURCES
    )


def transfers(run: Run) -> list[Transfer]:
    return [
        Transfer(
            model=result["model"],
            held_out=result["held_out"],
            findings=result["findings"],
            counted=result["counted"],
            transferred=result["transferred"] / max(result["counted"], 1),
            by_noise=result["by_noise"] / max(result["counted"], 1),
        )
        for result in run.transfers
    ]
