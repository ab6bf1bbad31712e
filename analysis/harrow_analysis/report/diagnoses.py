"""Why the findings happen: as much of diagnosis.json as the page has room for."""

from dataclasses import dataclass

from harrow_analysis.report.run import Record, Run

MOST_MODELS = 10
MOST_MODES = 5
MOST_PAIRS = 4


@dataclass(frozen=True)
class Removal:
    """The shares of the findings that go, and of the margin's rise that is lost."""

    gone: float
    lost: float


@dataclass(frozen=True)
class Suspect:
    name: str
    confirmed: bool
    removed: Removal
    control: Removal


@dataclass(frozen=True)
class ClassPair:
    source: str
    target: str
    findings: int


@dataclass(frozen=True)
class Mode:
    outcome: str
    findings: int
    pairs: list[ClassPair]
    rows: list[int]
    suspects: list[Suspect]


@dataclass(frozen=True)
class Weakness:
    kind: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Diagnosis:
    model: str
    weaknesses: list[Weakness]
    largest_modes: list[Mode]
    smaller_modes: list[Mode]


@dataclass(frozen=True)
class Diagnoses:
    models: list[Diagnosis]
    more_models: int


def suspect(record: Record) -> Suspect:
    removed, control = (Removal(record[key]["gone"], record[key]["lost"]) for key in ("removed", "control"))
    return Suspect(record["name"], record["confirmed"], removed, control)


def mode(run: Run, record: Record) -> Mode:
    return Mode(
        outcome=record["outcome"],
        findings=record["findings"],
        pairs=[
            ClassPair(run.class_name(p["source"]), run.class_name(p["target"]), p["findings"])
            for p in record["pairs"][:MOST_PAIRS]
        ],
        rows=list(dict.fromkeys(record["rows"])),
        suspects=[suspect(one) for one in record["suspects"]],
    )


def diagnosis(run: Run, record: Record) -> Diagnosis:
    weaknesses = [Weakness(one["kind"], one["verdict"], one["evidence"]) for one in record["weaknesses"]]
    modes = [mode(run, one) for one in record["modes"]]
    return Diagnosis(record["model"], weaknesses, modes[:MOST_MODES], modes[MOST_MODES:])


def diagnoses(run: Run) -> Diagnoses:
    """The models with the most findings first."""
    shown = sorted(run.diagnoses, key=lambda record: -record["findings"])[:MOST_MODELS]
    return Diagnoses([diagnosis(run, record) for record in shown], len(run.diagnoses) - len(shown))
