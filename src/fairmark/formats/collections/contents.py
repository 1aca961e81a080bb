"""What the cells of a column show that it holds."""

from __future__ import annotations

from fairmark.formats.collections.headings import Known, spelling
from fairmark.formats.collections.lists import split_cells
from fairmark.formats.numbers import holds_numbers
from fairmark.formats.sheets import Sheet

_FLAGS = {"", "0", "1", "0.0", "1.0", "true", "false", "yes", "no"}
_LOOKED_AT = 100  # rows


def is_flags(sheet: Sheet, heading: str) -> bool:
    return set(sheet.columns[heading].unique().str.to_lowercase()) <= _FLAGS


def holds_fractions(sheet: Sheet, heading: str) -> bool:
    """Classes may be numbered, but in whole numbers."""
    return bool(sheet.columns[heading].head(_LOOKED_AT).str.contains(r"^-?(\d*\.|0,)\d*[1-9]\d*(e[+-]?\d+)?$").any())


def holds_values(sheet: Sheet, heading: str) -> bool:
    return holds_fractions(sheet, heading) or (len(sheet) > 2 and is_flags(sheet, heading))


def holds_words(sheet: Sheet, heading: str, known: Known = frozenset()) -> bool:
    """Text, or the numbers of known classes."""
    cells = sheet.columns[heading].head(_LOOKED_AT)
    if known and all(spelling(cell) in known for cell in cells if cell) and cells.n_unique() > 1:
        return True
    return not (holds_numbers(cells) or set(cells.str.to_lowercase()) <= {*_FLAGS, "x", "y", "n"})


def names_words(sheet: Sheet, heading: str, known: Known) -> bool:
    """Whether most of it is known words."""
    lists = split_cells("words", sheet.columns[heading].head(_LOOKED_AT).to_list(), known)
    found = [spelling(word) in known for words in lists for word in words]
    return 2 * sum(found) > len(found)


def varies(sheet: Sheet, heading: str, within: str) -> bool:
    images = sheet.columns[within]
    return images.to_frame("image").with_columns(value=sheet.columns[heading]).n_unique() > images.n_unique()
