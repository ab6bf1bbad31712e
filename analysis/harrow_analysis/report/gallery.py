"""The most severe findings: what the model answered, and to which input."""

import math
from dataclasses import dataclass
from typing import Any

from harrow_analysis.report.inputs import BoundedInput, MovedInput, Table, most_moved, point_in_box, table_in
from harrow_analysis.report.marks import Marked, changed_characters
from harrow_analysis.report.pictures import LARGEST_SIDE, SIDE_OF_SCENE, pictures
from harrow_analysis.report.run import Array, Record, Run
from harrow_analysis.report.sounds import Players, Sound
from harrow_analysis.report.tasks import change_in
from harrow_analysis.report.wording import NORMS, count_of, number
from harrow_analysis.table_rows import table_rows

MOST_SHOWN = 12
TRANSFORM = ("brightness", "contrast", "blur", "across", "down", "scale", "shear", "rotation")
# The detail that holds a perturbation's size in each norm.
SIZES = {"linf": "linf", "l2": "l2", "l1": "l1", "l0": "changed"}


@dataclass(frozen=True)
class Answer:
    """A store from before format 4 has neither `mistake` nor `comparisons`."""

    # As in "7 taken for 2", or "cat vanishes".
    mistake: str
    comparisons: str
    margin: float | None


@dataclass(frozen=True)
class Card:
    """The input is `pictures`, a `sound`, a `text`, a `table`, a few values in a `box`, or else `moved`."""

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
    sound: Sound | None
    text: Marked | None
    table: Table | None
    box: list[BoundedInput]
    # None if the store has no original.
    moved: list[MovedInput] | None
    # From "found" and "minimized" to the perturbation's size in each norm.
    sizes: dict[str, dict[str, float]]
    measures: list[str]
    # What has become of a task's answer; see tasks/.
    change: Any


def answer(run: Run, finding: Record, change: Any) -> Answer:
    margin = finding["margin"] if math.isfinite(finding["margin"]) else None
    if run.task:  # whose own sentence has the classes' numbers
        return Answer(change.headline if change else "", "", margin)
    label, predicted = run.results[finding["row"] - 1]["label"], finding["predicted"]
    is_known = label and predicted >= 0
    return Answer(
        mistake=f"{run.class_name(label)} taken for {run.class_name(predicted)}" if is_known else "",
        comparisons=finding["answer"],
        margin=margin,
    )


def sizes(details: dict[str, Array]) -> dict[str, float]:
    return {NORMS[norm]: details[key].item() for norm, key in SIZES.items() if key in details}


def size_in_medium(details: dict[str, Array]) -> str:
    """Of a change to a text or a sound."""
    if "edits" in details:
        return count_of(int(details["edits"].item()), "edit")
    return f"SNR {number(details['snr'].item(), 3)} dB"


def measures(
    run: Run, finding: Record, details: dict[str, Array], minimized: dict[str, Array] | None
) -> list[str]:
    parts = [run.at_radius(finding["epsilon"])] if finding["epsilon"] and run.medium != "text" else []
    if run.medium:
        parts += [
            size_in_medium(details),
            *([f"minimized: {size_in_medium(minimized)}"] if minimized else []),
        ]
    # An unchanged picture has an infinite PSNR.
    if "ssim" in details and math.isfinite(psnr := details["psnr"].item()):
        parts += [f"PSNR {psnr:.3g} dB", f"SSIM {details['ssim'].item():.3g}"]
    amounts = zip(TRANSFORM, details.get("transform", ()), strict=False)
    return parts + [f"{name} {amount:.2g}" for name, amount in amounts if amount]


def text_in(details: dict[str, Array]) -> Marked:
    parts = table_rows(details["table"])[1]
    return changed_characters(parts["original"][0], parts["found"][0])


def card(run: Run, ranked: dict[str, str], players: Players) -> Card:
    finding = run.findings[int(ranked["id"])]
    row, details = run.results[finding["row"] - 1], run.tensors(finding)
    smallest = run.minimized.get((finding["row"], finding["target"]))
    minimized = run.tensors(smallest) if smallest else None
    worst = run.worst.get((finding["row"], finding["target"]))

    images, box, moved = {}, [], None
    if "frame" in details:
        images = pictures(details, minimized, SIDE_OF_SCENE if run.task == "detect" else LARGEST_SIDE)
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
    if run.medium:
        perturbations = {}
    target, change = ranked["target"], change_in(run, details)
    if finding["kind"] == "worst":
        worst = None
    return Card(
        row=finding["row"],
        target=run.class_name(target) if target and run.is_set("target") else target,
        model=row["onnx"],
        spec=row["vnnlib"],
        answer=answer(run, finding, change),
        is_worst=finding["kind"] == "worst",
        is_defended=ranked["defended"] == "1",
        worst=answer(run, worst, change_in(run, run.tensors(worst)) if run.task else None) if worst else None,
        inputs=len(details["point"]),
        pictures=images,
        sound=players.sound(details) if run.medium == "sound" else None,
        text=text_in(details) if run.medium == "text" else None,
        table=table_in(details["table"]) if "table" in details else None,
        box=box,
        moved=moved,
        sizes=perturbations,
        measures=measures(run, finding, details, minimized),
        change=change,
    )


def cards(run: Run) -> list[Card]:
    """The most severe finding of each row, for the rows where that is worst."""
    by_row: dict[str, dict[str, str]] = {}
    for ranked in run.ranking:
        by_row.setdefault(ranked["row"], ranked)
    players = Players()
    return [card(run, ranked, players) for ranked in list(by_row.values())[:MOST_SHOWN]]
