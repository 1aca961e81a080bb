"""The table of cases, filtered and sorted as a URL says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.names import in_order
from fairmark.core.status import NO_ROW, Status
from fairmark.viewer.query import Query
from fairmark.viewer.result import Collection

NOBODY = "-"  # in place of the second algorithm
STRATUM, SCORE = "in.", "of."  # what starts the key of a subgroup, and the sort key of an algorithm
FILTERS = ("status", "find", "from", "to", "gap_from", "gap_to", "flagged")
_MOST_COLUMNS = 6  # of algorithms
_WORST_FIRST = (
    Status.INVALID,
    Status.MISSING,
    Status.MISSED,
    Status.SPURIOUS,
    Status.OK,
    Status.ABSENT,
    Status.SKIPPED,
)


class CaseTable:
    """The arrays go by column and case. `a` and `b` are the algorithms that are compared, and the first columns.

    A column is one training run or the mean of several. An algorithm without training runs counts as one run.
    """

    def __init__(self, collection: Collection, query: Query, flags: Mapping[str, str]) -> None:
        self.collection, self.query, self.flags = collection, query, flags
        quantities, names = collection.quantities, collection.choices
        self.metric = query.choice("metric", quantities, next(iter(quantities)))
        self.quantity = quantities[self.metric]
        asked = query.choice("target", [ALL, *collection.scores.targets], ALL)
        self.target = asked if asked in self.quantity.targets else ALL
        self.a = query.choice("a", names, next(iter(names)))
        rival = next((name for name, runs in names.items() if set(runs).isdisjoint(names[self.a])), NOBODY)
        second = query.choice("b", [*names, NOBODY], rival)
        second = rival if second == self.a else second
        self.b = None if second == NOBODY else second
        others = collection.contenders if len(collection.contenders) > 1 else names
        wanted = list(dict.fromkeys(filter(None, [self.a, self.b, *others])))
        self.columns = wanted[:_MOST_COLUMNS]
        self.left_out = len(wanted) - len(self.columns)
        self._runs = [names[name] for name in self.columns]
        self.targets = [target for target in self.quantity.targets if target != ALL]
        self.is_mean = self.target == ALL and ALL not in self.quantity.targets and len(self.targets) > 1
        keys = [
            "case",
            "flag",
            "difference",
            *(SCORE + name for name in names),
            *(STRATUM + s for s in collection.strata),
        ]
        sort = query.choice("sort", keys)
        is_shown = (
            sort.removeprefix(SCORE) in self.columns if sort.startswith(SCORE) else sort != "difference" or self.b
        )
        self.sort = sort if sort and is_shown else SCORE + self.a

    @cached_property
    def values(self) -> Floats:
        if self.target in self.quantity.targets:
            return self._by_column(self.quantity.values[:, :, self.quantity.targets.index(self.target)])
        return self._by_column(mean_of_known(self.quantity.values, axis=2))

    @cached_property
    def differences(self) -> Floats:
        return self.values[0] - self.values[1] if self.b else np.full(self.values.shape[1], np.nan)

    @cached_property
    def statuses(self) -> list[str]:
        """Those that occur."""
        return [str(status) for status in _WORST_FIRST if (self._chosen_statuses == status).any()]

    def status(self, column: int, case: int) -> str:
        """The worst among the targets and the runs. It is empty where all is well."""
        held = self._chosen_statuses[column, case]
        worst = next((status for status in _WORST_FIRST if status in held), Status.OK)
        return "" if worst == Status.OK else str(worst)

    @cached_property
    def rows(self) -> Ints:
        """The cases that pass the filters, in order. One without a value comes last, in either direction."""
        kept = np.flatnonzero(self._kept())
        keys = self._sort_keys()[kept] * (-1 if self.query.text("reverse") else 1)
        return kept[np.argsort(keys, kind="stable")]

    @cached_property
    def worst_targets(self) -> Sequence[str]:
        """By case: the target that the sorted column is worst at, or that was chosen."""
        if self.target != ALL or not self.targets:
            return [self.target] * self.values.shape[1]
        values = self._by_column(self.quantity.values)[:, :, list(map(self.quantity.targets.index, self.targets))]
        merits = values[0] - values[1] if self.sort == "difference" else values[self._sorted_column]
        merits = merits * self.quantity.sign * (-1 if self.sort == "difference" and self.query.text("reverse") else 1)
        worst = np.where(np.isnan(merits), np.inf, merits).argmin(axis=1)
        return np.where(np.isnan(merits).all(axis=1), ALL, np.array(self.targets, object)[worst]).tolist()

    @property
    def is_filtered(self) -> bool:
        return any(key in FILTERS or key.startswith(STRATUM) for key, _ in self.query.pairs)

    @property
    def _sorted_column(self) -> int:
        return self.columns.index(self.sort.removeprefix(SCORE)) if self.sort.startswith(SCORE) else 0

    @cached_property
    def _chosen_statuses(self) -> NDArray[np.uint8]:
        """[column, case, each target of each run]. A column with fewer runs than another repeats them."""
        chosen = [t for t, target in enumerate(self.quantity.targets) if self.target in (target, ALL)]
        if not chosen:
            return np.full((*self.values.shape, 1), NO_ROW, np.uint8)
        most = max(map(len, self._runs))
        statuses = self.quantity.statuses[np.array([np.resize(runs, most) for runs in self._runs])][..., chosen]
        return statuses.swapaxes(1, 2).reshape(*self.values.shape, -1)

    def _by_column(self, by_run: Floats) -> Floats:
        return np.stack([mean_of_known(by_run[runs], axis=0) for runs in self._runs])

    def _kept(self) -> Flags:
        query, cases = self.query, self.collection.scores.cases
        kept = np.ones(len(cases), bool)
        if status := query.choice("status", [str(status) for status in Status]):
            kept &= (self._chosen_statuses == Status[status.upper()]).any(axis=(0, 2))
        for name, (cells, levels) in self.collection.subgroups.items():
            if level := query.choice(STRATUM + name, levels):
                kept &= cells == level
        for prefix, values in (("", self.values[0]), *[("gap_", self.differences)] * bool(self.b)):
            for key, sign in (("from", 1), ("to", -1)):
                if (bound := query.number(prefix + key)) is not None:
                    kept &= sign * (values - bound) >= -1e-12  # 0.9 - 0.8 is a little under 0.1
        if query.text("flagged"):
            kept &= [case in self.flags for case in cases]
        if sought := query.text("find").strip().casefold():
            texts = zip(
                cases, (self.flags.get(case, "") for case in cases), *self.collection.strata.values(), strict=True
            )
            kept &= [any(sought in text.casefold() for text in row) for row in texts]
        return kept

    def _sort_keys(self) -> Floats:
        """The worst first."""
        if self.sort == "difference" or self.sort.startswith(SCORE):
            return self.quantity.sign * (
                self.differences if self.sort == "difference" else self.values[self._sorted_column]
            )
        cases = self.collection.scores.cases
        if self.sort == "flag":
            return np.array([case not in self.flags for case in cases], float)
        cells = cases if self.sort == "case" else self.collection.strata[self.sort.removeprefix(STRATUM)].tolist()
        try:
            return np.array([cell or "nan" for cell in cells], float)
        except ValueError:
            places = {cell: place for place, cell in enumerate(in_order(set(cells) - {""}))}
            return np.array([places.get(cell, np.nan) for cell in cells], float)
