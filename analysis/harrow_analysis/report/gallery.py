"""The most severe findings: what the model answered, and to which input."""

import math
from dataclasses import dataclass

from harrow_analysis.report.inputs import BoundedInput, MovedInput, Table, most_moved, point_in_box, table_in
from harrow_analysis.report.pictures import pictures
from harrow_analysis.report.run import Array, Record, Run
from harrow_analysis.report.wording import NORMS

MOST_SHOWN = 12
TRANSFORM = ("brightness", "contrast", "blur", "across", "down", "scale", "shear", "rotation")
# The detail that holds a perturbation's size in each norm.
SIZES = {"linf": "linf", "l2": "l2", "l1": "l1", "l0": "changed"}


@dataclass(frozen=True)
class Answer:
    """A store from before format 4 has neither `mistake` nor `comparisons`."""

    # As in "7 taken for 2".
    mistake: str
    comparisons: str
    margin: float | None


@dataclass(frozen=True)
class Card:
    """A picture has `pictures`, rows have `table`, a point with few inputs `box`, and any other `moved`."""

    row: int
    target: str
    model: str
    spec: str
    answer: Answer
    is_worst: bool
    is_defended: bool
    # The row's worst case, if that is another finding.
    worst: Answer | None
    inputs: int
    pictures: dict[str, str]
    table: Table | None
    box: list[BoundedInput]
    # None if the store has no original.
    moved: list[MovedInput] | None
    # From "found" and "minimized" to the perturbation's size in each norm.
    sizes: dict[str, dict[str, float]]
    measures: list[str]


def answer(run: Run, finding: Record) -> Answer:
    label, predicted = run.results[finding["row"] - 1]["label"], finding["predicted"]
    is_known = label and predicted >= 0
    return Answer(
        mistake=f"{run.class_name(label)} taken for {run.class_name(predicted)}" if is_known else "",
        comparisons=finding["answer"],
        margin=finding["margin"] if math.isfinite(finding["margin"]) else None,
    )


def sizes(details: dict[str, Array]) -> dict[str, float]:
    return {NORMS[norm]: details[key].item() for norm, key in SIZES.items() if key in details}


def measures(run: Run, finding: Record, details: dict[str, Array]) -> list[str]:
    parts = [f"ε = {run.radius(finding['epsilon'])}"] if finding["epsilon"] else []
    # An unchanged picture has an infinite PSNR.
    if "frame" in details and math.isfinite(psnr := details["psnr"].item()):
        parts += [f"PSNR {psnr:.3g} dB", f"SSIM {details['ssim'].item():.3g}"]
    amounts = zip(TRANSFORM, details.get("transform", ()), strict=False)
    return parts + [f"{name} {amount:.2g}" for name, amount in amounts if amount]


def card(run: Run, ranked: dict[str, str]) -> Card:
    finding = run.findings[int(ranked["id"])]
    row, details = run.results[finding["row"] - 1], run.tensors(finding)
    smallest = run.minimized.get((finding["row"], finding["target"]))
    minimized = run.tensors(smallest) if smallest else None
    worst = run.worst.get((finding["row"], finding["target"]))

    images, box, moved = {}, [], None
    if "frame" in details:
        images = pictures(details, minimized)
    elif "lower" in details:
        box = point_in_box(finding["declarations"], details["point"], details["lower"], details["upper"])
    elif "original" in details:
        moved = most_moved(finding["declarations"], details["point"], details["original"])

    # Other specs have no original but the box's centre, from which a distance says little.
    perturbations = {"found": sizes(details)} if "linf" in details and (row["label"] or images) else {}
    if "table" in details:  # its columns have units of their own
        perturbations = {}
    if minimized:
        perturbations = {"found": sizes(details), "minimized": sizes(minimized)}
    target = ranked["target"]
    return Card(
        row=finding["row"],
        target=run.class_name(target) if target and run.is_set("target") else target,
        model=row["onnx"],
        spec=row["vnnlib"],
        answer=answer(run, finding),
        is_worst=finding["kind"] == "worst",
        is_defended=ranked["defended"] == "1",
        worst=answer(run, worst) if worst and finding["kind"] != "worst" else None,
        inputs=len(details["point"]),
        pictures=images,
        table=table_in(details["table"]) if "table" in details else None,
        box=box,
        moved=moved,
        sizes=perturbations,
        measures=measures(run, finding, details),
    )


def cards(run: Run) -> list[Card]:
    """The most severe finding of each row, for the rows where that is worst."""
    by_row: dict[str, dict[str, str]] = {}
    for ranked in run.ranking:
        by_row.setdefault(ranked["row"], ranked)
    return [card(run, ranked) for ranked in list(by_row.values())[:MOST_SHOWN]]
