"""`boxes.csv` has a column `topic`, and gives each topic's box by two opposite corners.

The columns `i0`, `j0`, `k0`, `i1`, `j1` and `k1` give the first and the last voxel, counted from 0. For millimetres,
use other letters: `r`, `a` and `s` or `x`, `y` and `z` for RAS coordinates, and `l`, `p` and `s` for LPS coordinates.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairmark.baselines.retrieval.reading.findings import CASE, TOPIC
from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.io.tables import Row, cell_of, columns_of, unnamed_column

# The names of the axes, and the signs that make them RAS; voxel indices have none.
_AXES = {"ijk": None, "ras": (1, 1, 1), "xyz": (1, 1, 1), "lps": (-1, -1, 1)}
_NAMED = {"topic": (*TOPIC, *CASE, "name", "id")}
_ENDS = (("0", "1"), ("1", "2"), ("min", "max"))
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Box(NamedTuple):
    corners: Floats  # [low and high, axis]
    in_voxels: bool
    place: str


def _layout(cells: list[str]) -> tuple[str, dict[str, int]] | None:
    for axes in _AXES:
        for ends in _ENDS:
            names = {axis + end: (axis + end, end + axis, f"{axis}{end}mm") for end in ends for axis in axes}
            if len(found := columns_of(cells, names)) == len(names):
                return axes, found
    return None


def is_header(cells: list[str]) -> bool:
    return len(cells) >= 6 and _layout(cells) is not None


def used_columns(header: list[str]) -> list[int]:
    layout = _layout(header)
    return sorted([*columns_of(header, _NAMED).values(), *(layout[1].values() if layout else ())])


def read_boxes(source: object, rows: Sequence[Row], topic: str) -> list[tuple[str, Box | InputError]]:
    """By topic: that of the file, unless it has a column of them."""
    layout, named = _layout(rows[0].cells), columns_of(rows[0].cells, _NAMED)
    assert layout
    if not named and len(rows) > 2:
        raise InputError(f"{source} has several boxes, but does not name their topics.", "Give it a column 'topic'.")
    (axes, columns), found = layout, list[tuple[str, Box | InputError]]()
    texts = [[cell_of(row.cells, columns, role) for role in columns] for row in rows[1:]]
    places = [f"{source}, line {row.line}" for row in rows[1:]]
    in_voxels = _AXES[axes] is None
    for row, place, cells, numbers in zip(rows[1:], places, texts, _numbers(texts, places, in_voxels), strict=True):
        name = cell_of(row.cells, named, "topic") or topic
        if stray := "".join(row.cells[len(rows[0].cells) :]):  # as where a decimal comma has cut a number
            found.append((name, unnamed_column(source, row.line, stray)))
        elif wrong := [cell for cell, number in zip(cells, numbers, strict=True) if not abs(number) < 1e9]:
            found.append((name, InputError(f"{place}: '{wrong[0]}' is not a coordinate.", "Give six numbers.")))
        else:
            corners = numbers.reshape(2, 3) * (_AXES[axes] or 1)
            found.append((name, Box(np.sort(corners, axis=0), in_voxels, place)))
    return found


def _numbers(texts: Sequence[Sequence[str]], places: Sequence[str], in_voxels: bool) -> Floats:
    """[box, coordinate], with NaN for whatever is not a number."""
    import polars as pl

    from fairmark.io.numbers import parse_numbers

    cells = [cell for row in texts for cell in row]
    marked = [at for at, cell in enumerate(cells) if re.search("[.,]", cell)]
    if in_voxels and all(_THOUSANDS.fullmatch(cells[at]) for at in marked):  # among whole indices
        for at in (at for at in marked if "." in cells[at]):
            raise InputError(
                f"{places[at // 6]}: '{cells[at]}' has a point that may mark decimals or thousands.",
                "Write voxel indices as whole numbers, with no thousands separator.",
            )
        cells = [cell.replace(",", "") for cell in cells]
    numbers, _ = parse_numbers(pl.Series(cells, dtype=pl.String), ",", lambda at: places[at // 6])
    return numbers.to_numpy().reshape(-1, 6)
