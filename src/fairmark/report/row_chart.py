"""Charts with a row for each name, which most figures are, described apart from how they are drawn.

A page takes them as SVG (`row_svg.py`). Matplotlib (`canvas.py`) makes the figures that are saved or edited: it would
take half a second to load and a twentieth for each chart, which is longer than most scoring takes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len

from fairmark.core.arrays import Floats

FONT_SIZE, SMALL_FONT_SIZE = 8.5, 8  # points
CHARACTER, BELOW, RIGHT = 0.074, 0.48, 0.22  # inches
LINEAR_PART = 0.5  # of a logarithmic axis near 0, as Matplotlib's `linscale`
_WIDEST = 7.2  # inches of names and axes. A page shrinks so wide a figure, but its type stays above 8 pt.
_LEGEND_ROW = 0.2  # inches


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[float]
    labels: Sequence[str]
    has_grid: bool = False
    logarithmic_from: float | None = None

    @classmethod
    def around(cls, title: str, values: ArrayLike, *, has_grid: bool = False) -> Axis:
        """With a little room at both ends."""
        known = np.asarray(values, float)[np.isfinite(values)]
        low, high = (float(known.min()), float(known.max())) if known.size else (0, 1)
        is_one_value = high - low <= 1e-12 * abs(high)
        room = 0.05 * ((abs(high) or 1) if is_one_value else high - low)
        return cls.between(title, low - room, high + room)._replace(has_grid=has_grid)

    @classmethod
    def between(cls, title: str, low: float, high: float, *, whole: bool = False) -> Axis:
        """With up to five intervals of a round length."""
        power = math.floor(math.log10(max((high - low) / 5, whole)))
        times = next(times for times in (1, 2, 5, 10) if times * 10.0**power * 5.5 >= high - low)
        step, decimals = times * 10.0**power, max(0, -power - (times == 10))
        ticks = [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
        form = f".{decimals}f" if decimals < 7 and max(-low, high) < 1e7 else "g"
        return cls(title, low, high, ticks, [format(tick, form).replace("-", "\N{MINUS SIGN}") for tick in ticks])

    @classmethod
    def logarithmic(cls, title: str, typical: float, high: float) -> Axis:
        """From 0, and linear up to the power of ten below the typical value."""
        powers = range(math.floor(math.log10(typical)), math.floor(math.log10(high)) + 1)
        ticks = [0, *(10.0**power for power in powers[:: -(-len(powers) // 6)])]
        return cls(title, 0, high, ticks, [f"{tick:g}" for tick in ticks], True, ticks[1])

    def shares(self, values: ArrayLike) -> Floats:
        """Where they lie, from 0 to 1."""
        places = np.append(values, [self.low, self.high]).astype(float)
        if self.logarithmic_from:
            places /= self.logarithmic_from
            places = np.minimum(places, 1) * LINEAR_PART / 0.9 + np.log10(np.maximum(places, 1))
        return (places[:-2] - places[-2]) / (places[-1] - places[-2])


class Lines(NamedTuple):
    ends: Floats  # [x or y of the start, x or y of the end; line]
    colour: str
    width: float  # points
    is_dashed: bool = False


class Dots(NamedTuple):
    places: Floats  # [x, y or size in points; dot]
    colour: str
    shape: str  # o, s, ^ or v


class Bars(NamedTuple):
    places: Floats  # [length or y; bar]
    colour: str
    thickness: float  # rows
    texts: Sequence[str]  # at their ends
    name: str  # in the legend


@dataclass(eq=False)
class RowChart:
    """The first row is on top, at a y of 0. Sizes are inches. Marks are drawn in order, unless they lack a value."""

    labels: Sequence[str]
    axis: Axis
    least_width: float = 2.9
    least_row: float = 0
    marks: list[Lines | Dots | Bars] = field(default_factory=list)

    def add_spans(self, rows: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, width: float) -> None:
        self.marks.append(Lines(_known(low, rows, high, rows), colour, width))

    def add_uprights(self, x: ArrayLike, rows: ArrayLike, reach: float, colour: str, width: float) -> None:
        self.marks.append(Lines(_known(x, np.subtract(rows, reach), x, np.add(rows, reach)), colour, width))

    def add_rule(self, x: float, colour: str, width: float, *, is_dashed: bool = False) -> None:
        """Across all rows."""
        self.marks.append(Lines(_known(x, -0.5, x, len(self.labels) - 0.5), colour, width, is_dashed))

    def add_dots(self, x: ArrayLike, y: ArrayLike, size: ArrayLike, colour: str, shape: str = "o") -> None:
        self.marks.append(Dots(_known(x, y, size), colour, shape))

    @property
    def legend(self) -> list[Bars]:
        bars = [mark for mark in self.marks if isinstance(mark, Bars)]
        return bars if bars[1:] else []

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The room for the names, the width and height of the plot, and the room above it."""
        rows, left = len(self.labels), 0.2 + CHARACTER * max(map(cell_len, self.labels))
        row = max(self.least_row, 0.336 if rows <= 6 else 0.24 if rows <= 12 else 0.168)
        width = min(max(self.least_width, 4.2 - left), _WIDEST - left)
        return left, width, max(0.7, rows * row), legend_height(len(self.legend))


def legend_height(series: int) -> float:
    return 0.12 + (_LEGEND_ROW * -(-series // 2) if series > 1 else 0)


def _known(*columns: ArrayLike) -> Floats:
    table = np.array(np.broadcast_arrays(*map(np.atleast_1d, columns)), float)
    return table[:, np.isfinite(table).all(axis=0)]
