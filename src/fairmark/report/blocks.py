"""The headings, paragraphs and tables of a document, independent of its output format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from fairmark.core.scores import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    sentences: Sequence[str]  # each starts a line, as an algorithm's name may not start with a capital


@dataclass(frozen=True)
class TableCell:
    text: str
    winner: bool = False
    unsuccessful: bool = False

    @property
    def shown(self) -> str:
        """Brackets work in every output format, unlike grey text."""
        return f"({self.text})" if self.unsuccessful else self.text


@dataclass(frozen=True)
class TextTable:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    words: frozenset[int] = frozenset({0})  # the columns that hold words and not numbers
    keys: int = 1  # the leading columns that say what a row is about
    mark_means: str = "a winner by its value, which need not be significantly better than the others"

    def widths(self) -> list[int]:
        texts = [self.head, *([entry.shown for entry in row] for row in self.rows)]
        return [max(map(cell_len, column)) for column in zip(*texts, strict=True)]

    def columns(self, kept: Sequence[int]) -> TextTable:
        return replace(
            self,
            head=[self.head[column] for column in kept],
            rows=[[row[column] for column in kept] for row in self.rows],
            words=frozenset(place for place, column in enumerate(kept) if column in self.words),
        )

    def without_empty_columns(self) -> TextTable:
        return self.columns(
            [c for c in range(len(self.head)) if c < self.keys or any(row[c].text for row in self.rows)]
        )

    def fitted(self, width: int, gap: int, needs: Sequence[int] = ()) -> Iterator[TextTable]:
        """As many tables as it takes to stay within so many characters. Each repeats the keys.

        `needs` are the columns' widths, where they are not those of their longest texts.
        """
        widths, keys = [size + gap for size in needs or self.widths()], list(range(self.keys))
        kept = keys
        for column in range(self.keys, len(widths)):
            if kept != keys and sum(widths[c] for c in (*kept, column)) - gap > width:
                yield self.columns(kept)
                kept = keys
            kept = [*kept, column]
        yield self.columns(kept)


Block = Heading | Paragraph | TextTable


def grid_of(table: Figure) -> TextTable:
    decimals = [table.column_decimals.get(name, table.decimals) for name in table.columns]
    rows = [
        [TableCell(_written(cell, places)) for cell, places in zip(row, decimals, strict=True)]
        for row in zip(*table.columns.values(), strict=True)
    ]
    words = (c for c, cells in enumerate(table.columns.values()) if any(isinstance(cell, str) for cell in cells))
    return TextTable(table.title, list(table.columns), rows, frozenset(words))


def _written(cell: object, decimals: int | None) -> str:
    if isinstance(cell, float):
        return format(cell, ".4g" if decimals is None else f"z.{decimals}f")
    return "" if cell is None else str(cell)
