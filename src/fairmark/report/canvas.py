"""What all Matplotlib figures share: their style and size; and a row chart as one."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from fairmark.report.colours import GREY, INK, PALE
from fairmark.report.row_chart import BELOW, FONT_SIZE, LINEAR_PART, RIGHT, SMALL_FONT_SIZE, Dots, Lines, RowChart

_STYLE = {
    "font.size": FONT_SIZE,
    "font.family": "DejaVu Sans",
    "text.parse_math": False,  # a $ in a name is a dollar
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.major.size": 0,
    "legend.frameon": False,
}
_SCREEN_DPI = 100
_LARGE = 20  # square inches


@contextmanager
def styled(salt: str) -> Iterator[None]:
    """Whatever the user's own Matplotlib settings. The salt makes the ids in an SVG the same each time."""
    settings: Any = {**matplotlib.rcParamsDefault, **_STYLE, "svg.hashsalt": salt}
    del settings["backend"]
    with matplotlib.rc_context(settings), warnings.catch_warnings(action="ignore"):  # of glyphs that the font lacks
        yield


class StyledFigure(Figure):
    """It is saved in the style in which it was drawn, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with styled(str(self.get_label())):
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """With two dots for each pixel of the page, unless that would make the notebook large."""
        dpi = _SCREEN_DPI * (2 if self.get_size_inches().prod() < _LARGE else 1)
        self.savefig(stream := io.BytesIO(), format="png", dpi=dpi, metadata={"Software": None})
        width, height = (round(_SCREEN_DPI * inches) for inches in self.get_size_inches())
        return stream.getvalue(), {"width": width, "height": height}


def canvas(left: float, width: float, height: float, above: float = 0.12, below: float = BELOW) -> Axes:
    size = left + width + RIGHT, below + height + above
    return StyledFigure(figsize=size).add_axes((left / size[0], below / size[1], width / size[0], height / size[1]))


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def add_legend(axes: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    if len(names) > 1:
        legend = axes.legend(
            handles, ["."] * len(names), loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderpad=0
        )
        for text, name in zip(legend.get_texts(), names, strict=True):  # given at once, a _name would be left out
            text.set_text(name)


def row_figure(chart: RowChart) -> Figure:
    axes, axis, handles = canvas(*chart.box), chart.axis, []
    for order, mark in enumerate(chart.marks, 2):
        if isinstance(mark, Lines):
            style = "dashed" if mark.is_dashed else "solid"
            lines = list(mark.ends.T.reshape(-1, 2, 2))
            axes.add_collection(
                LineCollection(lines, colors=mark.colour, linewidths=mark.width, linestyles=style, zorder=order)
            )
        elif isinstance(mark, Dots):
            x, y, sizes = mark.places
            axes.scatter(x, y, sizes**2, mark.colour, marker=mark.shape, linewidths=0, zorder=order)
        else:
            handles.append(axes.barh(mark.places[1], mark.places[0], mark.thickness, color=mark.colour))
            axes.bar_label(handles[-1], list(mark.texts), padding=2, fontsize=SMALL_FONT_SIZE)
    if axis.logarithmic_from:
        axes.set_xscale("symlog", linthresh=axis.logarithmic_from, linscale=LINEAR_PART)
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xticks(axis.ticks, axis.labels)
    axes.set(xlim=(axis.low, axis.high), xlabel=axis.title, ylim=(len(chart.labels) - 0.5, -0.5), yticks=[])
    axes.grid(axis.has_grid, axis="x")
    for place, text in enumerate(chart.labels):  # ticks cost ten times as much as text
        axes.text(-0.02, place, text, transform=axes.get_yaxis_transform(), ha="right", va="center", color=INK)
    axes.spines["left"].set_visible(False)
    add_legend(axes, handles, [bars.name for bars in chart.legend])
    return figure_of(axes)
