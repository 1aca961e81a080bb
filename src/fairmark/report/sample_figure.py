"""Figure 1 of the annotation paper: how many images each word has, before and after sampling."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fairmark.report.canvas import StyledFigure
from fairmark.report.colours import BLUE, GREY, ORANGE, SKY
from fairmark.report.drawing import Drawing

_COLOURS = {"rare": GREY, "not drawn": SKY, "drawn": BLUE, "popular": ORANGE}


def distributions(words: Sequence[tuple[Any, ...]]) -> Drawing:
    """From the rows of `words.csv`."""
    return Drawing("Images of each word", "", partial(_draw, words))


def _draw(words: Sequence[tuple[Any, ...]]) -> Figure:
    panels = {
        "The collection": [(images, fate) for _, images, fate, *_ in words],
        "Without the rare words": [(images, fate) for _, images, fate, *_ in words if fate != "rare"],
        "The sample": sorted((images, fate) for _, _, fate, images, _ in words if images),
    }
    figure = StyledFigure(figsize=(9.6, 3))
    figure.subplots_adjust(0.07, 0.25, 0.98, 0.9, wspace=0.3)
    for axes, (title, bars) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for fate, colour in _COLOURS.items():
            heights = [images * (outcome == fate) for images, outcome in bars]
            axes.stairs(heights, np.arange(len(bars) + 1), fill=True, color=colour, linewidth=0)
        axes.set(title=title, xlabel="words, the rarest first", ylabel="images", xlim=(0, len(bars)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    keys = [Patch(color=colour, label=fate) for fate, colour in _COLOURS.items()]
    figure.legend(handles=keys, loc="lower center", ncols=len(keys))
    return figure
