"""Drawing the figures whose data a task provides."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from itertools import compress, cycle

import numpy as np

from fairmark.core.combine import ALL
from fairmark.core.scores import Figure, Scores
from fairmark.core.status import Status
from fairmark.report.blocks import TextTable, grid_of
from fairmark.report.colours import PALE, PALETTE
from fairmark.report.drawing import Drawing, RowDrawing, label
from fairmark.report.figure_data import MOST_STEPS, series_of
from fairmark.report.row_chart import Axis, Bars, RowChart

_BAR = 0.15  # inches of a row for each series
_MOST_BARS = 48  # in a figure, which then fits a page


def cases_by_target(scores: Scores) -> list[Figure]:
    """What stands in for a task's figures where another tool gave the scores."""
    if not scores.per_case or scores.targets == (ALL,):
        return []
    cases = (scores.statuses >= Status.INVALID).any(axis=(0, 3)).sum(axis=0)
    columns = {"target": scores.targets, "cases": cases.tolist()}
    return [Figure("Cases that annotate each target", "bars", columns, x="target", y="cases")]


def page_sized(figure: Figure) -> list[Figure]:
    """Bars that are too many for a page become several figures."""
    if figure.kind != "bars":
        return [figure]
    names = list(dict.fromkeys(figure.columns[figure.x]))
    rows_in_one = max(1, _MOST_BARS // max(1, len(series_of(figure))))
    if len(names) <= rows_in_one:
        return [figure]
    parts, groups = [], np.array_split(np.array(names, object), -(-len(names) // rows_in_one))
    for number, group in enumerate(map(set, groups), 1):
        kept = [name in group for name in figure.columns[figure.x]]
        columns = {name: list(compress(cells, kept)) for name, cells in figure.columns.items()}
        parts.append(replace(figure, title=f"{figure.title} (part {number} of {len(groups)})", columns=columns))
    return parts


def shown_as(figure: Figure) -> Drawing | TextTable:
    if figure.kind == "table":
        return grid_of(figure)
    return (
        RowDrawing.of(figure.title, figure.caption, partial(_bars, figure))
        if figure.kind == "bars"
        else plotted(figure)
    )


def plotted(figure: Figure) -> Drawing:
    from fairmark.report.plots import plot  # Matplotlib takes half a second to load

    caption = figure.caption
    if figure.kind == "steps" and (steps := len(figure.columns[figure.x])) > MOST_STEPS:
        caption += f" {MOST_STEPS} of the {steps:,} {figure.x}s are drawn, evenly spaced in this order."
    return Drawing(figure.title, caption, partial(plot, figure))


def _bars(figure: Figure) -> RowChart:
    series, names = series_of(figure), list(dict.fromkeys(figure.columns[figure.x]))
    series = {name: [point for point in points if math.isfinite(point[1])] for name, points in series.items()}
    values = [0, *(value for points in series.values() for _, value in points)]
    room = (0.12 if figure.decimals is None else 0.18) * (max(values) - min(values)) or 1
    low, high = min(values) - room * (min(values) < 0), max(values) + room * (max(values) > 0 or not min(values))
    axis = Axis.between(label(figure.y), low, high, whole=all(isinstance(y, int) for y in figure.columns[figure.y]))
    chart = RowChart(list(map(label, names)), axis, least_row=_BAR * len(series))
    rows, thickness = {name: row for row, name in enumerate(names)}, 0.76 / max(1, len(series))
    form = ".4g" if figure.decimals is None else f".{figure.decimals}f"
    for (number, (title, points)), colour in zip(enumerate(series.items()), cycle(PALETTE), strict=False):
        heights = [rows[name] - 0.38 + thickness * (number + 0.5) for name, _ in points]
        lengths = [value for _, value in points]
        texts = [format(value, form) for value in lengths]
        chart.marks.append(Bars(np.array([lengths, heights], float), colour, thickness, texts, label(title)))
    if len(series) > 1:
        chart.add_spans(np.arange(1, len(names)) - 0.5, low, high, PALE, 0.8)
    return chart
