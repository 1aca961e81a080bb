"""The figures that a task describes and does not draw."""

from __future__ import annotations

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawn
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from fairmark.core.combine import ALL
from fairmark.core.scores import Scores
from fairmark.core.status import Status
from fairmark.core.task import Figure
from fairmark.report.blocks import Entry, Grid
from fairmark.report.drawing import PALETTE, Drawing, canvas, figure_of, label, rows_of

_LEGEND_ROW = 0.2  # inches


def cases_by_target(scores: Scores) -> list[Figure]:
    """What stands in for a task's figures where another tool gave the scores."""
    if not scores.per_case or scores.targets == (ALL,):
        return []
    cases = (scores.statuses >= Status.INVALID).any(axis=(0, 3)).sum(axis=0)
    columns = {"target": scores.targets, "cases": cases.tolist()}
    return [Figure("Cases that annotate each target", "bars", columns, x="target", y="cases")]


def shown_as(figure: Figure, title: str) -> Drawing | Grid:
    if figure.kind != "table":
        return Drawing(title, "", partial(_bars if figure.kind == "bars" else _curves, figure))
    rows = [
        [Entry("" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)) for cell in row]
        for row in zip(*figure.columns.values(), strict=True)
    ]
    words = (c for c, cells in enumerate(figure.columns.values()) if any(isinstance(cell, str) for cell in cells))
    return Grid(title, list(figure.columns), rows, frozenset(words))


def _series(figure: Figure) -> dict[object, list[tuple[Any, Any]]]:
    x, y = figure.columns[figure.x], figure.columns[figure.y]
    series: dict[object, list[tuple[Any, Any]]] = {}
    for name, *point in zip(figure.columns[figure.series] if figure.series else [""] * len(x), x, y, strict=True):
        if None not in point:
            series.setdefault(name, []).append((point[0], point[1]))
    return series


def _legend_height(series: int) -> float:
    return 0.12 + (_LEGEND_ROW * -(-series // 2) if series > 1 else 0)


def _legend(axes: Axes, handles: list[Any], names: list[object]) -> None:
    if len(names) > 1:
        legend = axes.legend(
            handles, ["."] * len(names), loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderpad=0
        )
        for text, name in zip(legend.get_texts(), names, strict=True):  # given at once, a _name would be left out
            text.set_text(label(name))


def _bars(figure: Figure) -> Drawn:
    series, names = _series(figure), list(dict.fromkeys(figure.columns[figure.x]))
    axes = rows_of(names, above=_legend_height(len(series)), row=max(0.24, 0.13 * len(series)))
    rows, thickness, handles = {name: row for row, name in enumerate(names)}, 0.76 / max(1, len(series)), []
    for (number, points), colour in zip(enumerate(series.values()), cycle(PALETTE), strict=False):
        heights = np.array([rows[name] for name, _ in points]) - 0.38 + thickness * (number + 0.5)
        handles.append(axes.barh(heights, [value for _, value in points], thickness, color=colour))
        axes.bar_label(handles[-1], fmt="{:.4g}", padding=2, fontsize=7.5)
    axes.margins(x=0.08)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=all(isinstance(y, int) for y in figure.columns[figure.y])))
    axes.set_xlabel(label(figure.y))
    _legend(axes, handles, list(series))
    return figure_of(axes)


def _curves(figure: Figure) -> Drawn:
    series = _series(figure)
    axes, handles = canvas(0.65, 3.55, 2.6, _legend_height(len(series))), []
    for number, points in enumerate(series.values()):
        turn, colour = divmod(number, len(PALETTE))  # past the palette, lines differ in their dashes
        style = ("-", "--", ":", "-.")[turn % 4] if figure.kind == "lines" else "os^D"[turn % 4]
        handles += axes.plot(*zip(*points, strict=True), style, color=PALETTE[colour], linewidth=1.3, markersize=3)
    if figure.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlabel=label(figure.x), ylabel=label(figure.y))
    axes.grid()
    _legend(axes, handles, list(series))
    return figure_of(axes)
