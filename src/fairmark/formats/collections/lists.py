"""The words in one cell of a table."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from fairmark.core.errors import Problem
from fairmark.formats.collections.collection import warning
from fairmark.formats.collections.headings import is_list, spelling

_NOTHING = frozenset({"", "NA", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "set()"})
_BRACKETED = re.compile(r"\[.*\]|\{.*\}|\(['\"].*\)", re.DOTALL)  # as Python, NumPy and JSON write a list
_ITEM = re.compile(r"""(?:np\.\w+\()?(?:'([^']*)'|"([^"]*)"|([^\s,()]+))""")


def split_cells(heading: str, cells: Sequence[str], known: Collection[str]) -> list[list[str]]:
    """Under a plural heading, spaces part the words unless some cell has another mark. A known word is never cut."""
    is_plural, whole = is_list(heading), {cell for cell in cells if known and spelling(cell) in known}
    plain = "".join(cell for cell in cells if cell not in whole and not _BRACKETED.fullmatch(cell))
    mark = next((mark for mark in ";|\n" + "," * is_plural if mark in plain), None)

    def split(cell: str) -> list[str]:
        if cell in whole:
            return [cell]
        if cell in _NOTHING:
            return []
        if _BRACKETED.fullmatch(cell):
            return [word for groups in _ITEM.findall(cell[1:-1]) if (word := "".join(groups).strip())]
        if mark or is_plural:
            return [word.strip() for word in cell.split(mark) if word.strip()]
        parts = cell.replace(",", " ").split()
        return parts if all(spelling(part) in known for part in parts) else [cell]

    return list(map(split, cells))


def doubts(source: str, heading: str, cells: Sequence[str], lists: Sequence[list[str]], rows: int) -> Iterator[Problem]:
    """A space may part two words or join one. Lists make more different cells than words, and names make fewer."""
    spaced = [(cell, words) for cell, words in zip(cells, lists, strict=True) if " " in cell and words]
    parts = {part for cell in cells for part in cell.replace(",", " ").split()}
    if whole := next((cell for cell, words in spaced if words == [cell]), None):
        alone = {cell for cell in cells if " " not in cell}
        shared = sum(part in alone for cell, _ in spaced for part in cell.split()) >= len(spaced)
        if not is_list(heading) and 2 * len(spaced) >= len(cells) and (shared or len(cells) >= len(parts)):
            yield warning(
                f"{source}: '{whole}' is read as one word, since its column is called {heading}.",
                "If it is a list, call the column words.",
            )
    cut = next((cell for cell, words in spaced if words == cell.split()), None)
    if cut and 3 * len(cells) <= rows and len(cells) < len(parts):
        yield warning(
            f"{source}: '{cut}' is read as several words, since its column is called {heading}.",
            "If it is one, call the column word.",
        )
