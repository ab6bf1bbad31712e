"""The objects in the original and in the counterexample, and what has become of them."""

from dataclasses import dataclass, replace

from harrow_analysis.report.run import Array, Record, Run
from harrow_analysis.report.wording import listed

MOST_BOXES = 100
# More labels would hide the picture.
MOST_LABELS = 6


@dataclass(frozen=True)
class Box:
    name: str
    # None for the place of an object that has vanished.
    score: float | None
    # The kind of its event, or "kept".
    fate: str
    # Left, top, right and bottom, in shares of the picture.
    sides: list[float]
    # Otherwise its label shows only under the pointer.
    is_labelled: bool = False

    def __str__(self) -> str:
        return f"{self.name} is gone" if self.score is None else f"{self.name} ({self.score:.2f})"


@dataclass(frozen=True)
class Event:
    kind: str
    before: Box | None
    after: Box | None

    def __str__(self) -> str:
        if self.before and self.after:
            return f"{self.before.name} becomes {self.after.name}"
        return f"{self.before.name} vanishes" if self.before else f"{self.after and self.after.name} appears"


@dataclass(frozen=True)
class Objects:
    headline: str
    events: list[Event]
    # By a picture's caption.
    boxes: dict[str, list[Box]]
    counts: tuple[int, int]


def boxes_in(run: Run, facts: Record, part: str) -> list[Box]:
    fates = {event[part]: event["kind"] for event in facts["events"]}
    return [
        Box(
            run.class_name(one["class"], "class "),
            one["score"],
            fates.get(place, "kept"),
            [min(max(side or 0, 0), 1) for side in one["box"]],
        )
        for place, one in enumerate(facts[part])
    ]


def drawn(boxes: list[Box]) -> list[Box]:
    """The smaller lie on top, where the pointer can reach them."""

    def area(box: Box) -> float:
        return (box.sides[2] - box.sides[0]) * (box.sides[3] - box.sides[1])

    first = sorted(boxes, key=lambda box: (box.fate == "kept", -(box.score or 1)))[:MOST_BOXES]
    shown = [replace(box, is_labelled=place < MOST_LABELS) for place, box in enumerate(first)]
    return sorted(shown, key=area, reverse=True)


def change(run: Run, facts: Record, _details: dict[str, Array]) -> Objects:
    before, after = boxes_in(run, facts, "before"), boxes_in(run, facts, "after")
    events = [
        Event(
            one["kind"], dict(enumerate(before)).get(one["before"]), dict(enumerate(after)).get(one["after"])
        )
        for one in facts["events"]
    ]
    gaps = [replace(one.before, score=None) for one in events if one.before and not one.after]
    return Objects(
        headline=listed(list(map(str, events))),
        events=events,
        boxes={"original": drawn(before), "counterexample": drawn(after + gaps)},
        counts=(len(before), len(after)),
    )
