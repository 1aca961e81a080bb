"""Which of a team's entries appear on a board."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class BoardEntry:
    number: int
    team: int | None  # a baseline has none, and stands by itself
    input_used: str
    external_data: bool
    merit: float | None  # the deciding value over all that it attempts, of which higher is better
    attempted: int  # a bit for each case and target


@dataclass(frozen=True)
class Filter:
    input_used: str = ""
    external_data: str = ""  # yes or no

    def __str__(self) -> str:
        return json.dumps([self.input_used, self.external_data])

    def admits(self, input_used: str, external_data: bool) -> bool:
        return self.input_used in ("", input_used) and self.external_data in ("", "yes" if external_data else "no")


def filters(inputs_used: Sequence[str]) -> Iterator[Filter]:
    return (Filter(*choice) for choice in product(("", *inputs_used), ("", "yes", "no")))


def best_entries(entries: Iterable[BoardEntry], within: Filter) -> list[int]:
    """A leaderboard has the baselines and each team's best public entry, which is the one that attempts the most.

    Ties go to the better score on the first metric, and then to the earlier entry. A team has a second entry on the
    leaderboard only if the two attempt nothing in common, such as one for CT and one for MR.
    """

    def preference(entry: BoardEntry) -> tuple[int, float, int]:
        return -entry.attempted.bit_count(), math.inf if entry.merit is None else -entry.merit, entry.number

    covered: dict[int | None, int] = {}
    chosen = []
    for entry in sorted(entries, key=preference):
        if within.admits(entry.input_used, entry.external_data) and not covered.get(entry.team, 0) & entry.attempted:
            chosen.append(entry.number)
            if entry.team is not None:
                covered[entry.team] = covered.get(entry.team, 0) | entry.attempted
    return sorted(chosen)


def number_of(algorithm: str) -> int:
    """In its result, an entry is called `submission 12`."""
    return int(algorithm.rpartition(" ")[2])


def stratum_key(strata: Mapping[str, str | None]) -> str:
    """`modality: CT`, or "" for all cases."""
    return ", ".join(f"{name}: {level}" for name, level in strata.items() if level)
