"""Landmarks that Python passes: data frames, arrays and dicts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_COORDINATE
from fairmark.io.arguments import is_frame, is_path
from fairmark.io.sheets import sheet_of
from fairmark.io.volumes import volume_stem
from fairmark.tasks.landmarks.points import PointList
from fairmark.tasks.landmarks.tables import read_sheet

ONE_CASE, MANY_CASES = 2, 3  # levels: of landmarks and coordinates, and perhaps of cases above them
_MEND = "Give a path, a data frame, an array by case, landmark and axis, or dicts by case and landmark."


def levels(data: Any) -> int:
    """How deeply dicts, lists and arrays are nested. A path or a data frame holds many cases."""
    if is_path(data) or is_frame(data):
        return MANY_CASES
    if isinstance(data, Mapping):
        return 1 + max(map(levels, data.values()), default=1)
    if isinstance(data, list | tuple):
        return 1 + max(map(levels, data), default=0)
    return int(getattr(data, "ndim", 0))


def cases_by_position(data: Any) -> int | None:
    """The number of cases in an array or a list, which has no names for them."""
    has_names = is_path(data) or is_frame(data) or isinstance(data, Mapping)
    return len(data) if not has_names and levels(data) == MANY_CASES else None


def read_memory(name: str, data: Any) -> PointList:
    if isinstance(data, PointList):
        return data
    if is_frame(data):
        return read_sheet(sheet_of(name, data))
    if (depth := levels(data)) not in (ONE_CASE, MANY_CASES):
        raise InputError(f"{name} is a {type(data).__name__} that holds no landmarks by case.", _MEND)
    by_case = {"": data} if depth == ONE_CASE else data if isinstance(data, Mapping) else dict(enumerate(data))
    cases, names, blocks = list[str](), list[str](), list[Floats]()
    for case, given in by_case.items():
        if isinstance(given, Mapping):
            width = next((np.size(position) for position in given.values() if position is not None), 0)
            names += map(str, given) if width else []
            rows = [[np.nan] * width if position is None else position for position in given.values()]
        else:
            rows = [] if given is None else given
        if (block := _coordinates(f"{name}[{case!r}]" if depth == MANY_CASES else name, rows)).size:
            blocks.append(block)
            cases += [volume_stem(str(case)) or str(case)] * len(block)
    if len({block.shape[1] for block in blocks}) > 1 or 0 < len(names) < len(cases):
        raise InputError(
            f"{name} does not give all its cases in the same form.",
            "Give all cases in 2D or all in 3D, and name the landmarks in all or in none.",
        )
    return PointList(
        name,
        np.concatenate(blocks or [np.zeros((0, 2))]),
        pl.int_range(len(cases), eager=True),
        pl.Series(names) if names else None,
        cases=pl.Series(cases, dtype=pl.String) if depth == MANY_CASES else None,
        row_noun="point",
    )


def _coordinates(place: str, rows: Any) -> Floats:
    try:
        block: Floats = np.array(rows, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{place} is not rows of numbers ({error}).", _MEND) from None
    if not block.size:
        return block
    if block.ndim != 2 or block.shape[1] not in (2, 3):
        raise InputError(f"{place} has the shape {block.shape}.", "Give a row of x, y and perhaps z for each landmark.")
    unknown = np.isnan(block)
    wrong = (np.abs(block) > MAX_COORDINATE).any(axis=1) | (unknown.any(axis=1) & ~unknown.all(axis=1))
    for row in np.flatnonzero(wrong)[:1].tolist():
        mend = f"Give numbers up to {MAX_COORDINATE:,}, or NaN for every coordinate of a landmark that is not placed."
        raise InputError(f"{place}, point {row} is {block[row].tolist()}.", mend)
    return block
