"""Evidence that is held more compactly than as tables, which it makes on request."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


class PackedEvidence(Mapping[str, "pl.DataFrame"]):
    @abstractmethod
    def only(self, algorithms: Sequence[str], cases: Sequence[str]) -> PackedEvidence:
        """That of some algorithms and cases, still packed."""

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return name in list(iter(self))


def rows_of(table: pl.DataFrame, names: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Those with one of the names in each of these columns that the table has."""
    for column in names.keys() & set(table.columns):
        table = table.filter(table[column].is_in(list(names[column])))
    return table
