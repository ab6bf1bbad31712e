"""The objects in the original and in the counterexample, and what has become of them."""

from dataclasses import dataclass, replace

from harrow_analysis.report.run import Array, Record, Run
from harrow_analysis.report.wording import listed

MOST_BOXES = 50


@dataclass(frozen=True)
class Box:
    name: str
    # None for the place of an object that has vanished.
    score: float | None
    # The kind of its event, or "kept".
    fate: str
    # Left, top, right and bottom, in shares of the picture.
    sides: list[float]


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
    # By a picture's caption. Those with an event come last, and so lie on top.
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
    return sorted(boxes, key=lambda box: (box.fate != "kept", box.score or 0))[-MOST_BOXES:]


def change(run: Run, facts: Record, _details: dict[str, Array]) -> Objects:
    before, after = boxes_in(run, facts, "before"), boxes_in(run, facts, "after")
    events = [
        Event(one["kind"], dict(enumerate(before)).get(one["before"]), dict(enumerate(after)).get(one["after"]))
        for one in facts["events"]
    ]
    gaps = [replace(one.before, score=None) for one in events if one.before and not one.after]
    return Objects(
        headline=listed(list(map(str, events))),
        events=events,
        boxes={"original": drawn(before), "counterexample": drawn(after + gaps)},
        counts=(len(before), len(after)),
    )
