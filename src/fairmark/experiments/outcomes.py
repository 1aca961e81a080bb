"""What an experiment has found in one collection."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fairmark.experiments.division import Division
from fairmark.experiments.grid import Cell


@dataclass(frozen=True, eq=False)
class Outcome:
    division: Division
    facts: Mapping[Cell, Sequence[Mapping[str, Any]]]  # for each cell that finished, by fold
    findings: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.division.name

    @cached_property
    def cells(self) -> list[Cell]:
        """The best first."""
        return sorted(self.facts, key=lambda cell: -self.f1(cell))

    def metric(self, cell: Cell, name: str) -> Mapping[str, Any]:
        """Its value, low, high and sd."""
        return self.findings["summary"][cell.name][name]

    def f1(self, cell: Cell) -> float:
        return self.metric(cell, "f1")["value"] or 0.0

    def pair(self, one: Cell, other: Cell) -> Mapping[str, Any] | None:
        """Their test on F1, with the better one first; None past the limit of pairs."""
        return self._pairs.get(frozenset((one.name, other.name)))

    def beats(self, one: Cell, other: Cell) -> bool:
        return (self.pair(one, other) or {}).get("better") == one.name

    @cached_property
    def _pairs(self) -> dict[frozenset[str], Mapping[str, Any]]:
        return {frozenset((pair["algorithm"], pair["rival"])): pair for pair in self.findings["pairs"]}
