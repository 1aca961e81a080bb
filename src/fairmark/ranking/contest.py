"""One metric within one group: a board for each target, and on request the tests behind it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.limits import MAX_PAIRS
from fairmark.core.tallies import tallied
from fairmark.ranking.board import Board, Stability
from fairmark.ranking.bootstrap import resample
from fairmark.ranking.comparisons import Comparer, Comparison, Pair
from fairmark.ranking.intervals import can_guard, value_intervals
from fairmark.ranking.ranks import ranks, slack, winners
from fairmark.ranking.rules import SCHEMES, Rules
from fairmark.ranking.sample import Sample
from fairmark.ranking.schemes import RELATIVE, scheme_for, under_scheme


class Contest:
    """Tests cost far more than boards, so they wait until something asks for them."""

    def __init__(self, scored: Sample, strata: Mapping[str, str], rules: Rules) -> None:
        self.scored, self.strata, self.rules = scored, strata, rules
        self.metric = scored.metric
        self.scheme = scheme_for(scored, rules.scheme)
        self.sample = under_scheme(self.scheme, scored)
        self.guarded = self.scheme == "mean" and can_guard(scored, rules)
        self.boards: dict[str, Board] = {}
        self._kept: Floats | None = None

    def draws(self) -> Floats | None:
        """Means are resampled again in less time than it is worth keeping them for."""
        draws = resample(self.sample, self.rules) if self._kept is None else self._kept
        self._kept = None if self.scheme == "mean" else draws
        return draws

    def make_boards(self, draws: Floats | None, *, first: bool) -> None:
        """Tie and cutoff apply to the first metric alone."""
        sample, rules = self.sample, self.rules
        tie, cutoff = (rules.tie or 0, rules.cutoff) if first else (0, None)
        ends = None if draws is None else value_intervals(sample, draws, rules, guard=self.guarded)
        units, cases = sample.units_counted, sample.counted.sum(axis=2)
        on_scale = self.scored if self.scheme in RELATIVE else sample
        for t, (target, merits) in enumerate(zip(sample.targets, self._merits(sample), strict=True)):
            if np.isnan(sample.observed[t]).all():
                continue
            stability = None
            if draws is not None and (units[t, ~np.isnan(merits)] > 1).all():
                stability = Stability.of(merits, sample.metric.sign * draws[t], tie)
            self.boards[target] = Board(
                self.strata,
                target,
                str(self.metric),
                sample.scores.algorithms,
                sample.observed[t],
                ranks(merits),
                winners(merits, tie),
                None if cutoff is None else self.metric.sign * (on_scale.observed[t] - cutoff) >= -slack(cutoff),
                cases[t] if sample.scores.per_case else None,
                None if ends is None else ends[:, t],
                stability,
            )

    def _merits(self, sample: Sample) -> Floats:
        """[target, algorithm], of which higher is better. A partial entry has none at `all`."""
        merits = sample.metric.sign * sample.observed
        if tallied(self.metric):  # a word's value rests on every image
            merits[:, ~self.scored.complete] = np.nan
        elif ALL in sample.targets:
            merits[sample.targets.index(ALL), ~self.scored.complete] = np.nan
        return merits

    @cached_property
    def pairs(self) -> list[Pair]:
        """Those that are tested: all of them, or each with the baseline; and none past the limit."""
        names, baseline = self.sample.scores.algorithms, self.rules.against
        if not self.sample.scores.per_case:
            return []
        if baseline is not None:
            return [
                (a, names.index(baseline)) for a, name in enumerate(names) if name != baseline and baseline in names
            ]
        return [] if too_many_pairs(len(names)) else list(combinations(range(len(names)), 2))

    @cached_property
    def comparisons(self) -> dict[str, list[Comparison]]:
        """By target, in the order of the board."""
        if not self.pairs:
            return {target: [] for target in self.boards}
        found = Comparer(self.sample, self.draws(), self.scheme, self.rules).compare(self.pairs)
        for target, board in self.boards.items():
            places = {board.algorithms[a]: place for place, a in enumerate(board.order)}
            found[target].sort(key=lambda pair, places=places: (places[pair.algorithm], places[pair.rival]))  # type: ignore[misc]
        return {target: found[target] for target in self.boards}

    @cached_property
    def leaders(self) -> dict[str, dict[str, list[str]]]:
        """By target and scheme: who comes first."""
        names = self.sample.scores.algorithms
        leaders: dict[str, dict[str, list[str]]] = {target: {} for target in self.boards}
        for scheme in dict.fromkeys(scheme_for(self.scored, scheme) for scheme in SCHEMES):
            if scheme == "test-then-rank" and scheme != self.scheme and too_many_pairs(len(names)):
                continue
            sample = self.sample if scheme == self.scheme else under_scheme(scheme, self.scored)
            for target, places in zip(sample.targets, ranks(self._merits(sample).T).T, strict=True):
                if target in leaders and places.any():
                    leaders[target][scheme] = sorted(names[a] for a in np.flatnonzero(places == 1))
        return leaders

    def depends_on_scheme(self, target: str) -> bool:
        """Whether no algorithm comes first, alone or with others, under every scheme."""
        firsts = [set(names) for names in self.leaders[target].values()]
        return bool(firsts) and not set.intersection(*firsts)


def too_many_pairs(algorithms: int) -> bool:
    return algorithms * (algorithms - 1) // 2 > MAX_PAIRS
