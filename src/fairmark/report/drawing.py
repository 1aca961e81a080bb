"""A figure with its title and caption, and its ways into a page, SVG, PDF and a notebook."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairmark.core.errors import plain
from fairmark.report.row_chart import RowChart
from fairmark.report.row_svg import as_svg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fairmark.report.canvas import StyledFigure


@dataclass(frozen=True)
class Drawing:
    title: str
    caption: str
    draw: Callable[[], Figure]  # with Matplotlib

    def figure(self) -> StyledFigure:
        from fairmark.report.canvas import StyledFigure, styled

        with styled(self.title):
            figure = self.draw()
        assert isinstance(figure, StyledFigure)
        figure.set_label(self.title)
        return figure

    def render(self, kind: str) -> bytes:
        """The same bytes each time."""
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"] if kind == "svg" else ["CreationDate"])
        self.figure().savefig(stream := io.BytesIO(), format=kind, metadata=metadata)
        return stream.getvalue()

    def inline(self) -> str:
        """As an element of a page, which shares its ids and styles with all the others."""
        svg = self.render("svg").decode()
        svg = re.sub(r"<defs>\s*<style.*?</style>\s*</defs>|<!--.*?-->", "", svg[svg.index("<svg") :], flags=re.DOTALL)
        svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", re.sub(r'<g id="[^"]*"', "<g", svg), count=2)
        return re.sub(r"\s*\n\s*", " ", svg)


@dataclass(frozen=True)
class RowDrawing(Drawing):
    chart: Callable[[], RowChart]

    @classmethod
    def of(cls, title: str, caption: str, chart: Callable[[], RowChart]) -> RowDrawing:
        def draw() -> Figure:
            from fairmark.report.canvas import row_figure

            return row_figure(chart())

        return cls(title, caption, draw, chart)

    def inline(self) -> str:
        return as_svg(self.chart())


def label(name: object, longest: int = 26) -> str:
    """A name as a figure can hold it. Long names tend to differ at their ends."""
    text = plain(str(name))
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
