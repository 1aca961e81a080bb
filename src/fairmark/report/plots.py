"""The figures of tasks that are not row charts: steps, a matrix and curves."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure as Drawn
from matplotlib.ticker import NullLocator, StrMethodFormatter

from fairmark.core.scores import Figure
from fairmark.report.canvas import add_legend, canvas, figure_of
from fairmark.report.colours import BLUE, GREY, INK, ORANGE, PALETTE
from fairmark.report.drawing import label
from fairmark.report.figure_data import MOST_STEPS, series_of
from fairmark.report.row_chart import legend_height

_MOST_NAMED = 30  # steps


def plot(figure: Figure) -> Drawn:
    return {"matrix": _matrix, "steps": _steps}.get(figure.kind, _curves)(figure)


def _steps(figure: Figure) -> Drawn:
    names, values = figure.columns[figure.x], np.array(figure.columns[figure.y], float)
    named = len(names) <= _MOST_NAMED
    upright = named and sum(len(label(name, 5)) + 1 for name in names) > 48
    axes = canvas(0.65, 3.55, 2.2, below=0.7 if upright else 0.48)
    if named:
        axes.bar(range(len(names)), values, 0.8, color=[BLUE if value > 0 else ORANGE for value in values])
        axes.set_xticks(range(len(names)), [label(name, 5) for name in names], rotation=90 * upright, fontsize=8)
    else:
        shown = values[np.linspace(0, len(values) - 1, min(len(values), MOST_STEPS)).round().astype(int)]
        for part, colour in ((shown.clip(min=0), BLUE), (shown.clip(max=0), ORANGE)):
            axes.stairs(part, np.linspace(0, len(values), len(shown) + 1), fill=True, color=colour)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=label(figure.x if named else f"{figure.x}s, in order"), ylabel=label(figure.y, 36))
    axes.grid(axis="y")
    return figure_of(axes)


def _matrix(figure: Figure) -> Drawn:
    """Each cell is shaded by its share of the row."""
    across, down = (list(dict.fromkeys(figure.columns[name])) for name in (figure.x, figure.y))
    counts = np.zeros((len(down), len(across)))
    for x, y, number in zip(*(figure.columns[name] for name in (figure.x, figure.y, figure.series or "")), strict=True):
        counts[down.index(y), across.index(x)] = number
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    width = max(0.1 + 0.07 * len(f"{counts.max():.0f}"), min(0.9, 3.2 / len(across)))
    longest = 0.074 * max(len(label(name, 16)) for name in across)
    is_upright, height = longest > width, len(down) * min(width, 0.5)
    axes = canvas(0.45 + longest, width * len(across), height, below=0.4 + (longest if is_upright else 0.1))
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.6 else INK
        axes.text(column + 0.5, row + 0.5, f"{counts[row, column]:.0f}", ha="center", va="center", color=colour, size=8)
    axes.set_xticks(np.arange(len(across)) + 0.5, [label(name, 16) for name in across], rotation=90 * is_upright)
    axes.set_yticks(np.arange(len(down)) + 0.5, [label(name, 16) for name in down])
    axes.set(xlabel=label(figure.x), ylabel=label(figure.y), ylim=(len(down), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure_of(axes)


def _curves(figure: Figure) -> Drawn:
    series = series_of(figure)
    axes, handles = canvas(0.65, 3.55, 2.6, legend_height(len(series))), []
    for number, points in enumerate(series.values()):
        turn, colour = divmod(number, len(PALETTE))  # past the palette, lines differ in their dashes
        style = ("-", "--", ":", "-.")[turn % 4] if figure.kind == "lines" else "os^D"[turn % 4]
        handles += axes.plot(*zip(*points, strict=True), style, color=PALETTE[colour], linewidth=1.3, markersize=3)
    if figure.diagonal:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8, zorder=1)
    if figure.log_x:
        axes.set_xscale("log", base=2)
        axes.margins(x=0.02)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    if figure.y_range:
        axes.set_ylim(*figure.y_range)
    axes.set(xlabel=label(figure.x), ylabel=label(figure.y))
    axes.grid()
    add_legend(axes, handles, list(map(label, series)))
    return figure_of(axes)
