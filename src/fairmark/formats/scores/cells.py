"""From the cells of a table to the dense arrays of `Scores`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, count, some
from fairmark.core.limits import MAX_SCORES
from fairmark.core.status import NO_ROW
from fairmark.core.strata import Strata
from fairmark.formats.sheets import Sheet

AXES = ("algorithm", "case", "target", "metric")


@dataclass(frozen=True, eq=False)
class Axis:
    """Distinct names, and which of them each row or cell has."""

    names: tuple[str, ...]
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, column: pl.Series, *, sort: bool = False) -> Axis:
        names = column.unique(maintain_order=True)
        names = names.sort() if sort else names
        return cls(tuple(names), column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp))

    @classmethod
    def constant(cls, name: str) -> Axis:
        return cls((name,), np.zeros(1, np.intp))

    def renamed(self, names: Sequence[str]) -> Axis:
        """Names that become the same are joined."""
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        return Axis(tuple(places), np.array([places[name] for name in names])[self.codes])


def check_size(source: str, shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_SCORES:
        sizes = some(count(size, axis) for size, axis in zip(shape, AXES, strict=True))
        raise InputError(
            f"{source}: {sizes} make {math.prod(shape):,} scores, past the limit of {MAX_SCORES:,}.",
            "Check that the algorithms name their cases alike, or rank fewer metrics at a time.",
        )


def place_cells(
    sheet: Sheet, axes: Sequence[Axis], values: Floats, statuses: NDArray[np.uint8], strata: Sequence[str]
) -> tuple[Floats, NDArray[np.uint8]]:
    """Values and statuses by algorithm, case, target and metric, from those by column and row."""
    shape = tuple(len(axis.names) for axis in axes)
    check_size(sheet.source, shape)
    places = np.ravel_multi_index([np.broadcast_to(axis.codes, values.shape).ravel() for axis in axes], shape)
    taken = np.zeros(math.prod(shape), bool)
    taken[places] = True
    if np.count_nonzero(taken) < len(places):
        raise _duplicate(sheet, axes, places, strata)
    dense = np.full(len(taken), np.nan), np.full(len(taken), NO_ROW, np.uint8)
    dense[0][places], dense[1][places] = values.ravel(), statuses.ravel()
    return dense[0].reshape(shape), dense[1].reshape(shape)


def _duplicate(sheet: Sheet, axes: Sequence[Axis], places: NDArray[np.intp], strata: Sequence[str]) -> InputError:
    second = pl.Series(places).is_first_distinct().not_().arg_true()[0]
    first = int(np.argmax(places == places[second]))
    position = np.unravel_index(places[first], [len(axis.names) for axis in axes])
    names = zip(AXES, axes, position, strict=True)
    what = ", ".join(f"{kind} {axis.names[at]}" for kind, axis, at in names if axis.names[at] not in ("", "all"))
    rows = first % len(sheet), second % len(sheet)
    if rows[0] == rows[1]:
        return InputError(f"{sheet.source} has two columns for {what}.", "Keep one.")
    cause = f"{sheet.place(rows[1])}: {what} is already on {sheet.unit} {sheet.lines[rows[0]]}."
    differing = [name for name in strata if sheet.columns[name][rows[0]] != sheet.columns[name][rows[1]]]
    if not differing:
        return InputError(cause, "Keep one row.")
    return InputError(
        f"{cause} They differ in {some(differing)}.",
        f"To rank within each {differing[0]}, add --by '{differing[0]}'. "
        "If that column names the cases or the targets, call it case or target.",
    )


def place_strata(sheet: Sheet, algorithms: Axis, cases: Axis, names: Sequence[str]) -> tuple[Strata, list[str]]:
    """Text by algorithm and case for each column that has but one there, and the names of those that have several."""
    check_size(sheet.source, (len(algorithms.names), len(cases.names), 1, 1))
    strata, varying = {}, []
    for name in names:
        levels = Axis.of(sheet.columns[name])
        a, c, own = (axis.ravel() for axis in np.broadcast_arrays(algorithms.codes, cases.codes, levels.codes))
        given = np.array([level != "" for level in levels.names])[own]
        codes = np.full((len(algorithms.names), len(cases.names)), len(levels.names))
        codes[a[given], c[given]] = own[given]
        if (given & (codes[a, c] != own)).any():
            varying.append(name)
        elif given.any():
            strata[name] = np.array([*levels.names, ""], object)[codes]
    return strata, varying
