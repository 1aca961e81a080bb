"""A document as plain text. Laid out here because Rich's tables cut digits off to fit a narrow terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from rich.cells import cell_len

from fairmark.core.errors import plain
from fairmark.report.blocks import Block, Heading, Paragraph, TextTable

Style = Callable[[str], str]


def padded(row: Sequence[str], widths: Sequence[int], words: Collection[int]) -> list[str]:
    """Words stand left in their columns, and numbers right."""
    gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
    return [cell + gap if c in words else gap + cell for c, (cell, gap) in enumerate(zip(row, gaps, strict=True))]


def wrapped(sentence: str, width: int) -> list[str]:
    return textwrap.wrap(plain(sentence), width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def as_text(blocks: Iterable[Block], *, width: int, bold: Style) -> str:
    lines: list[str] = []
    footnotes: dict[str, None] = {}
    for block in blocks:
        if isinstance(block, Heading):
            lines += [bold(plain(block.text)), "=" * cell_len(plain(block.text))]
        elif isinstance(block, Paragraph):
            lines += [line for sentence in block.sentences for line in wrapped(sentence, min(width, 120))]
        else:
            lines.append(bold(plain(block.title)))
            for number, part in enumerate(block.fitted(width, gap=3)):
                lines += ["", *_lines(part, bold)] if number else _lines(part, bold)
            if any(entry.winner for row in block.rows for entry in row):
                footnotes[f"* marks {block.mark_means}."] = None
        lines.append("")
    notes = [line for footnote in footnotes for line in wrapped(footnote, min(width, 120))]
    return "\n".join([*lines, *notes, ""] if notes else lines)


def _lines(grid: TextTable, bold: Style) -> Iterator[str]:
    starred = {c for row in grid.rows for c, entry in enumerate(row) if entry.winner}

    def text(c: int, cell: str, *, winner: bool = False) -> str:
        return plain(cell) + ("*" if winner else " " if c in starred else "")

    head = [text(c, name) for c, name in enumerate(grid.head)]
    rows = [[text(c, entry.shown, winner=entry.winner) for c, entry in enumerate(row)] for row in grid.rows]
    widths = [max(map(cell_len, column)) for column in zip(head, *rows, strict=True)]
    yield "  ".join(padded(head, widths, grid.words)).rstrip()
    yield "─" * (sum(widths) + 2 * len(widths) - 2)
    for entries, row in zip(grid.rows, rows, strict=True):
        cells = zip(entries, padded(row, widths, grid.words), strict=True)
        yield "  ".join(bold(cell) if entry.winner else cell for entry, cell in cells).rstrip()
