"""The steps that a result's `scores.csv` shares with other tables of scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.columns import COLLECTION
from fairmark.core.errors import InputError
from fairmark.core.status import NO_ROW, Status
from fairmark.formats.numbers import read_numbers
from fairmark.formats.scores.cells import Axis
from fairmark.formats.scores.layout import Layout
from fairmark.formats.sheets import Sheet

_STATUSES = {"": NO_ROW, **{str(status): int(status) for status in Status}}


def by_collection(sheet: Sheet, layout: Layout) -> Iterator[tuple[str | None, Sheet]]:
    if COLLECTION not in layout.roles:
        yield None, sheet
        return
    column = sheet.columns[layout.roles[COLLECTION]]
    for name in column.unique(maintain_order=True):
        yield name, sheet.filter(column == name)


@dataclass
class Table:
    sheet: Sheet
    layout: Layout

    def axis(self, role: str, *, sort: bool = False) -> Axis:
        heading = self.layout.roles[role]
        axis = Axis.of(self.sheet.columns[heading], sort=sort)
        if "" in axis.names:
            row = int(np.argmax(axis.codes == axis.names.index("")))
            raise InputError(f"{self.sheet.place(row)}: the {role} has no name.", "Fill it in, or delete the row.")
        return axis

    def place(self, cell: int) -> str:
        return self._cells()[1](cell)

    def numbers(self) -> Floats:
        """[column, row]"""
        cells, place = self._cells()
        return read_numbers(cells, self.sheet.delimiter, place).reshape(len(self.layout.values), -1)

    def _cells(self) -> tuple[pl.Series, Callable[[int], str]]:
        return self.sheet.cells([column.heading for column in self.layout.values])

    def statuses(self) -> NDArray[np.uint8] | None:
        """[row], if the table has a column of fairmark's own statuses."""
        if "status" not in self.layout.roles:
            return None
        words = Axis.of(self.sheet.columns[self.layout.roles["status"]].str.to_lowercase())
        known = all(word in _STATUSES for word in words.names)
        return np.array([_STATUSES[word] for word in words.names], np.uint8)[words.codes] if known else None

    def cases(self, keys: Sequence[str], *, sort: bool) -> Axis:
        """Each row's case, with the values of these strata in front. Published means have those alone."""
        own = self.axis("case", sort=sort) if "case" in self.layout.roles else Axis.constant("")
        if not keys:
            return own
        headings = [*keys, *([self.layout.roles["case"]] if "case" in self.layout.roles else [])]
        columns = [self.sheet.columns[heading] for heading in headings]
        return Axis.of(pl.select(pl.concat_str(map(pl.lit, columns), separator="/")).to_series(), sort=True)
