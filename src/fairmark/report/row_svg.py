"""A row chart as an element of a page."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len

from fairmark.core.arrays import Floats
from fairmark.report.colours import GREY, INK, PALE
from fairmark.report.row_chart import BELOW, CHARACTER, FONT_SIZE, RIGHT, SMALL_FONT_SIZE, Bars, Dots, Lines, RowChart

_POINTS = 72  # to an inch
_TICK, _KEY, _LEGEND_LINE = 3.5, 17, 13  # points
_SHAPES = {  # from the centre, for a width of twice r
    "o": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "s": "m-{r}-{r}h{d}v{d}h-{d}z",
    "^": "m0-{r}l{r} {d}h-{d}z",
    "v": "m0 {r}l{r}-{d}h-{d}z",
}


def as_svg(chart: RowChart) -> str:
    return "".join(_Writer(chart).parts())


class _Writer:
    def __init__(self, chart: RowChart) -> None:
        self._chart = chart
        self._left, self._width, self._height, self._top = (inches * _POINTS for inches in chart.box)

    def parts(self) -> Iterator[str]:
        chart, axis, bottom = self._chart, self._chart.axis, self._top + self._height
        width, height = f"{self._left + self._width + RIGHT * _POINTS:.1f}", f"{bottom + BELOW * _POINTS:.1f}"
        yield f'<svg width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" font-size="{FONT_SIZE}" '
        yield f'fill="{INK}"><rect width="{width}" height="{height}" fill="#fff"/>'
        ticks = self._x(axis.ticks)
        if axis.has_grid:
            yield _stroke("".join(f"M{x:.1f} {self._top:.1f}V{bottom:.1f}" for x in ticks), PALE, 0.8)
        for mark in chart.marks:
            yield from self._mark(mark)
        marks = "".join(f"M{x:.1f} {bottom:.1f}v{_TICK}" for x in ticks)
        yield _stroke(f"M{self._left:.1f} {bottom:.1f}h{self._width:.1f}{marks}", GREY, 0.8)
        for x, text in zip(ticks, axis.labels, strict=True):
            yield _text(text, x, bottom + 10.5, "middle")
        yield _text(axis.title, self._left + self._width / 2, bottom + 23, "middle")
        for y, text in zip(self._y(range(len(chart.labels))), chart.labels, strict=True):
            yield _text(text, self._left - 0.02 * self._width, y, "end")
        yield from self._legend()
        yield "</svg>"

    def _x(self, values: ArrayLike) -> Floats:
        return self._left + self._width * self._chart.axis.shares(values).clip(0, 1)

    def _y(self, rows: ArrayLike) -> Floats:
        return self._top + self._height * np.add(rows, 0.5) / len(self._chart.labels)

    def _mark(self, mark: Lines | Dots | Bars) -> Iterator[str]:
        if isinstance(mark, Lines):
            ends = zip(*(place(row) for place, row in zip([self._x, self._y] * 2, mark.ends, strict=True)), strict=True)
            path = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*line) for line in ends)
            yield _stroke(path, mark.colour, mark.width, is_dashed=mark.is_dashed)
        elif isinstance(mark, Dots):
            x, y, sizes = mark.places
            dots = zip(self._x(x), self._y(y), (sizes / 2).round(2).tolist(), strict=True)
            path = "".join(f"M{x:.1f} {y:.1f}" + _SHAPES[mark.shape].format(r=r, d=2 * r) for x, y, r in dots)
            yield f'<path d="{path}" fill="{mark.colour}"/>'
        else:
            (lengths, rows), (start,) = mark.places, self._x([0])
            bars = list(zip(self._x(lengths), self._y(rows), strict=True))
            path = "".join(f"M{start:.1f} {y:.1f}H{x:.1f}" for x, y in bars)
            yield _stroke(path, mark.colour, mark.thickness * self._height / len(self._chart.labels))
            for (x, y), text in zip(bars, mark.texts, strict=True):
                yield _text(text, *((x - 2, y, "end") if x < start else (x + 2, y, "start")), size=SMALL_FONT_SIZE)

    def _legend(self) -> Iterator[str]:
        """In two columns, above the plot's right end."""
        series = self._chart.legend
        rows, right = -(-len(series) // 2), self._left + self._width
        for column in filter(None, (series[rows:], series[:rows])):
            left = right - _KEY - 7 - CHARACTER * _POINTS * max(cell_len(bars.name) for bars in column)
            for row, bars in enumerate(column):
                y = self._top - _LEGEND_LINE * (rows - row) + 4
                yield _stroke(f"M{left:.1f} {y:.1f}h{_KEY}", bars.colour, 6)
                yield _text(bars.name, left + _KEY + 7, y, "start")
            right = left - 8


def _stroke(path: str, colour: str, width: float, *, is_dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="3.7 1.6"' * is_dashed
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.3g}"{dashes}/>'


def _text(text: str, x: float, middle: float, anchor: str, size: float = FONT_SIZE) -> str:
    smaller = f' font-size="{size}"' * (size != FONT_SIZE)
    return f'<text x="{x:.1f}" y="{middle + 0.34 * size:.1f}" text-anchor="{anchor}"{smaller}>{escape(text)}</text>'
