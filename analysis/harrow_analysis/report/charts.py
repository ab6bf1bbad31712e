"""Scales data to the coordinates at which templates/macros/charts.html draws it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Series = Sequence[tuple[float, float]]

MOST_POINTS = 400
# As many as style.css has.
COLOURS = 6


@dataclass(frozen=True)
class Frame:
    """A chart's size, and the edges of the plot within it."""

    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int

    def x_at(self, share: float) -> float:
        return round(self.left + (self.right - self.left) * share, 1)

    def y_at(self, share: float) -> float:
        return round(self.bottom - (self.bottom - self.top) * share, 1)


FRAME = Frame(width=480, height=230, left=52, right=466, top=10, bottom=190)


@dataclass(frozen=True)
class Tick:
    value: float
    at: float


@dataclass(frozen=True)
class Line:
    name: str
    colour: int
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class TimeChart:
    frame: Frame
    unit: str
    across: list[Tick]
    up: list[Tick]
    lines: list[Line]
    # The x at which the run ends.
    end: float


@dataclass(frozen=True)
class Estimate:
    """A share of the samples, and its 95% interval."""

    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    # The y of each end of its interval.
    low: float
    high: float


@dataclass(frozen=True)
class CurveChart:
    frame: Frame
    unit: str
    across: list[Tick]
    up: list[Tick]
    dots: list[Dot]


def ticks(most: float, least_step: float) -> list[float]:
    """Round numbers from 0 to at least `most`."""
    most = max(most, least_step)
    power = 10.0 ** math.floor(math.log10(most / 4))
    step = max(least_step, next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= most))
    return [step * i for i in range(math.ceil(most / step - 1e-9) + 1)]


def over_time(lines: Mapping[str, Series], seconds: float, unit: str = "") -> TimeChart:
    """Values without a unit are counts. A long line is thinned, but keeps its last point."""
    across = ticks(seconds, 1e-3)
    up = ticks(max((y for line in lines.values() for _, y in line), default=1), 1e-3 if unit else 1)

    def x_of(time: float) -> float:
        return FRAME.x_at(time / across[-1])

    def y_of(value: float) -> float:
        return FRAME.y_at(value / up[-1])

    def points_of(line: Series) -> list[tuple[float, float]]:
        kept = [*line[:: len(line) // MOST_POINTS + 1], *line[-1:]]
        return [(x_of(time), y_of(value)) for time, value in kept]

    return TimeChart(
        frame=FRAME,
        unit=unit,
        across=[Tick(time, x_of(time)) for time in across],
        up=[Tick(value, y_of(value)) for value in up],
        lines=[Line(name, i % COLOURS, points_of(line)) for i, (name, line) in enumerate(lines.items())],
        end=x_of(seconds),
    )


def over_radius(curve: Mapping[float, Estimate | None], *, is_whole: bool) -> CurveChart:
    """An unknown accuracy gets no dot."""
    across = ticks(max(curve), 1 if is_whole else 1e-12)
    return CurveChart(
        frame=FRAME,
        unit="%",
        across=[Tick(radius, FRAME.x_at(radius / across[-1])) for radius in across],
        up=[Tick(value, FRAME.y_at(value / 100)) for value in ticks(100, 1)],
        dots=[
            Dot(FRAME.x_at(radius / across[-1]), *map(FRAME.y_at, (known.share, known.low, known.high)))
            for radius, known in curve.items()
            if known
        ],
    )
