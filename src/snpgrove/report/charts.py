"""What a plot consists of. Each plot is described once, in these terms.

`svg.py` draws a description for the report, and `figure.py` draws it with matplotlib for Python.
The report does without matplotlib, which would take longer than a small cohort's whole scan.
Sizes are in CSS pixels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snpgrove.numerics.arrays import Floats, Indices

# Okabe and Ito's colours, which stay distinct in every common kind of colour blindness.
BLUE, SKY, ORANGE, VERMILION, GREEN = "#0072b2", "#56b4e9", "#e69f00", "#d55e00", "#009e73"
INK, GREY, PALE, FAINT = "#222222", "#777777", "#bbbbbb", "#dddddd"

WIDTH, PHONE_WIDTH = 1000, 360
FONT_SIZE = 12
CHARACTER_WIDTH = 0.6 * FONT_SIZE
LEFT, RIGHT, TOP, BOTTOM = 68, 18, 30, 48  # the margins around a panel
MOST_STEPS = 6
PLAIN_EXPONENTS = range(-3, 5)  # other magnitudes would make ticks too long for the margin


@dataclass(frozen=True)
class Dots:
    """Those outside the axes, or at NaN, are left out."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    size: float = 4
    legend: str | None = None
    tips: Sequence[str] | None = None  # what each says under the pointer
    links: Sequence[str] | None = None  # where a click on each leads; these need tips


@dataclass(frozen=True)
class Line:
    """A NaN breaks it."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    size: float = 1
    legend: str | None = None
    dashed: bool = False


@dataclass(frozen=True)
class Label:
    """Text centred just above a point."""

    x: float
    y: float
    text: str
    rise: float = 8


Mark = Dots | Line | Label


@dataclass(frozen=True)
class Axis:
    """`start` is at the left or the bottom."""

    title: str
    start: float
    end: float
    ticks: dict[float, str] = field(default_factory=dict)

    def shares(self, values: ArrayLike) -> Floats:
        """How far along the axis the values lie, from 0 to 1."""
        return (np.asarray(values, np.float64) - self.start) / (self.end - self.start)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Panel:
    box: Box
    x: Axis
    y: Axis
    marks: Sequence[Mark]  # later ones cover earlier ones
    name: str = ""  # for when it is drawn alone


@dataclass(frozen=True)
class Chart:
    title: str
    panels: Sequence[Panel]

    @property
    def size(self) -> tuple[float, float]:
        last = self.panels[-1].box
        return last.left + last.width + RIGHT, last.top + last.height + BOTTOM

    def apart(self) -> list["Chart"]:
        """A row's panels as charts of their own, which a page can wrap."""
        return [
            Chart(panel.name, [replace(panel, box=panel.box._replace(left=LEFT))])
            for panel in self.panels
        ]


def side_by_side(widths: Sequence[float], height: float) -> list[Box]:
    """Boxes for a row of panels. The widths include their margins."""
    lefts = np.cumsum([LEFT, *widths]).tolist()
    return [Box(lefts[i], TOP, width - LEFT - RIGHT, height) for i, width in enumerate(widths)]


def stacked(width: float, heights: Sequence[float], gap: float) -> list[Box]:
    """Boxes for a column of panels. The width includes their margins."""
    tops = np.cumsum([TOP, *np.add(heights, gap)]).tolist()
    return [Box(LEFT, tops[i], width - LEFT - RIGHT, height) for i, height in enumerate(heights)]


def number_axis(
    title: str, values: ArrayLike, margin: float = 0.05, steps: int = MOST_STEPS
) -> Axis:
    """An axis that spans the values, with ticks at round numbers."""
    numbers = np.asarray(values, np.float64)
    numbers = numbers[np.isfinite(numbers)]
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 1.0)
    if math.isclose(low, high, rel_tol=1e-12):
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    start, end = low - margin * (high - low), high + margin * (high - low)
    power = 10.0 ** math.floor(math.log10((end - start) / steps))
    step = next((m * power for m in (1, 2, 5) if (end - start) / m <= steps * power), 10 * power)
    places = np.arange(math.ceil(start / step), math.floor(end / step) + 1) * step
    exponent = math.floor(math.log10(max(abs(start), abs(end))))
    unit = 1 if exponent in PLAIN_EXPONENTS else 10.0**exponent
    ticks = {place: f"{place / unit:.12g}".replace("-", "−") for place in places.tolist()}
    return Axis(title if unit == 1 else f"{title} (× 1e{exponent})", start, end, ticks)


def category_axis(title: str, names: Sequence[str]) -> Axis:
    return Axis(title, -0.5, len(names) - 0.5, dict(enumerate(names)))


def position_axis(chromosome: str, positions: Indices, width: float) -> Axis:
    """Its places are base pairs, and its ticks read in Mb or kb."""
    unit, name = (1e6, "Mb") if positions.max() >= 1e6 else (1e3, "kb")
    axis = number_axis("", positions, 0.02, min(int(width // 65), 8))
    ticks = {place: f"{place / unit:.10g}" for place in axis.ticks if place >= 0}
    return replace(axis, title=f"Chromosome {shortened(chromosome)}, {name}", ticks=ticks)


def unlabelled(axis: Axis) -> Axis:
    return replace(axis, title="", ticks={})


def text_reach(axis: Axis, text: str, width: float) -> float:
    """Half the text's width and a little air, in the units of an axis this many pixels long."""
    return (CHARACTER_WIDTH * len(text) + 4) / 2 / width * (axis.end - axis.start)


def within(axis: Axis, x: float, text: str, width: float) -> float:
    """The nearest x at which the centred text stays inside a panel of this width."""
    reach = text_reach(axis, text, width)
    return min(max(x, axis.start + reach), axis.end - reach)


def uprights(x: ArrayLike, lows: ArrayLike, highs: ArrayLike, colour: str, size: float = 1) -> Line:
    """A vertical stroke at each x: an interval if thin, a box if thick."""
    heights = np.column_stack([lows, highs, np.full(np.shape(lows), np.nan)])
    return Line(np.repeat(x, 3), heights.ravel(), colour, size)


def rule(axis: Axis, height: float) -> Line:
    return Line([axis.start, axis.end], [height, height], GREY, dashed=True)


def minus_log(p_values: ArrayLike) -> Floats:
    return -np.log10(np.asarray(p_values, np.float64))


def shortened(name: str, most: int = 28) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"
