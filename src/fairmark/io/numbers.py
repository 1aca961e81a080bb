"""Numbers as people and their spreadsheets write them."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError

FRACTION = r"-?\d*[.,]\d+([eE][+-]?\d+)?"
# 12, inf, 0.9*, 0.9 ± 0.1, [0.9] and tensor(0.9); but not 1.5T or 1.2.840.
_NUMBER_LIKE = (
    r"(?i)^[+\u2212-]?([\d,]+(\.\d{3})*(,\d+)?(e[+-]?\d+)?\s*%?|inf)$"
    r"|^(\W*|[\w.\\]+[({]\W*)(\d[\d,]*)?[.,]\d+(e[+-]?\d+)?($|[^\w.])"
)
_EMPTY = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "-", "--", "\u2013", "\u2014"]
_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+$"  # 2,424: a thousand times more in London than in Vienna
_GROUPED_WITH_POINT = r"^[+-]?[1-9]\d{0,2}(,\d{3})+\.\d*$"
_GROUPED_WITH_COMMA = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+,\d*$"
_SPACE = "[ '\u00a0\u2009\u2019\u202f]"  # 1 234,5 in Paris, and 1'234.5 in Zurich
_GROUPED_BY_SPACES = rf"^[+-]?[1-9]\d{{0,2}}({_SPACE}\d{{3}})+([.,]\d*)?$"


def is_empty(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(_EMPTY)


def holds_numbers(cells: pl.Series) -> bool:
    """Whether a column is meant as numbers: any cell looks like one, even `tensor(0.9)`, or all are empty."""
    return bool(cells.str.contains(_NUMBER_LIKE).any()) or is_empty(cells).all()


def read_numbers(cells: pl.Series, delimiter: str, place: Callable[[int], str]) -> Floats:
    """NaN for an empty cell. `place` says where the cell at an index stands."""
    numbers, wrong = parse_numbers(cells, delimiter, place)
    if wrong:
        others = f", nor are {len(wrong) - 1:,} more cells" if len(wrong) > 1 else ""
        raise InputError(
            f"{place(wrong[0])}: '{cells[wrong[0]]}' is not a number{others}.",
            "Give one number, or leave the cell empty where there is no score.",
        )
    return numbers.to_numpy(writable=True)


def parse_numbers(cells: pl.Series, delimiter: str, place: Callable[[int], str]) -> tuple[pl.Series, list[int]]:
    """`0.5`, `0,5`, `5e-1` and `50%` are all the same number. So are `1,024.5`, `1.024,5`, `1 024,5` and `1'024.5`."""
    # Gives the numbers, with null where there is none, and the indices of the cells that hold other text.
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.is_null().sum() == (cells == "").sum():
        return numbers, []
    tidy = cells.str.strip_chars().str.replace("\u2212", "-").str.replace(r"\s*%$", "e-2")
    spaced = tidy.str.contains(_GROUPED_BY_SPACES)
    tidy = tidy.str.replace_all(_SPACE, "").zip_with(spaced, tidy) if spaced.any() else tidy
    numbers = with_points(tidy.str.replace("∞", "inf"), delimiter, place).cast(pl.Float64, strict=False)
    return numbers, (numbers.is_null() & ~is_empty(cells)).arg_true().to_list()


def with_points(cells: pl.Series, delimiter: str, place: Callable[[int], str]) -> pl.Series:
    """A table must use one decimal separator throughout, so `0,5` next to `0.25` is refused.

    A single point in a number is a decimal point. In a table with semicolons, a single comma is a decimal comma.
    Elsewhere `1,024` is refused unless another cell shows what the comma means. Write `1.024` or `1024` instead.
    Labels and regions of interest have stricter rules.
    """
    numeric = cells.str.contains(r"(?i)^[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?$")
    commas, points = (numeric & cells.str.contains(mark, literal=True) for mark in ",.")
    if not commas.any():
        return cells
    if not (points & ~cells.str.contains(_GROUPED_WITH_COMMA)).any():
        ambiguous = commas & cells.str.contains(_GROUPED)
        if delimiter == ";" or (commas & ~ambiguous).any():
            pointed = cells.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
            return pointed.zip_with(numeric, cells)
    else:
        ambiguous = commas & ~cells.str.contains(_GROUPED_WITH_POINT)
        if not ambiguous.any():
            return cells.str.replace_all(",", "", literal=True)
    first = ambiguous.arg_true()[0]
    reason = "other cells have a decimal point" if points.any() else "it may mark decimals or thousands"
    raise InputError(
        f"{place(first)}: '{cells[first]}' has a comma, and {reason}.",
        "Write every number with a decimal point and without a thousands separator.",
    )
