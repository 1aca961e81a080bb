"""One metric within one group: a board for each target, and on request the tests behind it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.jackknife import by_jackknife
from fairmark.core.limits import MAX_PAIRS
from fairmark.core.ranking_rules import FEWEST_UNITS, SCHEMES, RankingRules
from fairmark.core.status import Status
from fairmark.core.tallies import tallied
from fairmark.ranking.board import Leaderboard, Stability
from fairmark.ranking.bootstrap import Resamples, resample
from fairmark.ranking.claims.margins import WithinMargin
from fairmark.ranking.comparisons import Comparison, Family, PairTests, compare_alone
from fairmark.ranking.differences import Pair, PairMethod
from fairmark.ranking.intervals import value_intervals
from fairmark.ranking.ranks import ranks, tolerance, winners
from fairmark.ranking.sample import MetricSample
from fairmark.ranking.schemes import RELATIVE, scheme_for, under_scheme
from fairmark.ranking.units import unit_noun

MOST_TARGETS_SHOWN = 30  # of a pooled metric, each with its leaderboard; the tables of a result hold them all
_MOST_PAIRS, _MOST_POOLED_PAIRS = 190, 10  # tested for a verdict alone, which takes about a second


class Contest:
    """Tests cost far more than boards, so they wait until something asks for them."""

    def __init__(
        self, scored: MetricSample, strata: Mapping[str, str], rules: RankingRules, *, verdict_only: bool = False
    ) -> None:
        """With `verdict_only` it tests only at `all`, and of many pairs only the best two if that is enough."""
        self.scored, self.strata, self.rules, self.verdict_only = scored, strata, rules, verdict_only
        self.metric = scored.metric
        self.scheme = scheme_for(scored, rules.scheme)
        self.sample = under_scheme(self.scheme, scored)
        self.method = PairMethod.of(scored, self.sample, self.scheme, rules)
        self.boards: dict[str, Leaderboard] = {}
        self._kept: Resamples | None = None

    @property
    def unit_noun(self) -> str:
        return unit_noun(self.scored.unit_column, self.scored.scores.task)

    def shown_stability(self, board: Leaderboard) -> Stability | None:
        """None for a handful of units: their resamples agree too often, and suggest more certainty than a test."""
        if not board.stability or len(board.ranked) < 2:
            return None
        units = self.sample.units_counted[self.sample.targets.index(board.target)]
        return board.stability if units.max() >= FEWEST_UNITS else None

    def resamples(self) -> Resamples | None:
        """Cached, except for means, which are quick to resample again."""
        resamples = self._kept or resample(self.sample, self.rules)
        self._kept = resamples if self.scheme != "mean" else None
        return resamples

    def make_boards(self, resamples: Resamples | None, *, first: bool) -> None:
        """Tie and cutoff apply to the first metric alone."""
        sample, rules = self.sample, self.rules
        tie, cutoff = (rules.tie or 0, rules.cutoff) if first else (0, None)
        ends = None if resamples is None else value_intervals(sample, resamples, rules)
        units, cases = sample.units_counted, sample.counted.sum(axis=2)
        on_scale = self.scored if self.scheme in RELATIVE else sample
        for t, (target, merits) in enumerate(zip(sample.targets, self._merits(sample), strict=True)):
            if np.isnan(sample.observed[t]).all() or self._has_only_penalties(t):
                continue
            stability = None
            if resamples and (units[t, ~np.isnan(merits)] > 1).all():
                stability = Stability.of(merits, sample.metric.sign * resamples.whole[t], tie)
            self.boards[target] = Leaderboard(
                self.strata,
                target,
                str(self.metric),
                sample.scores.algorithms,
                sample.observed[t],
                ranks(merits),
                winners(merits, tie),
                None if cutoff is None else self.metric.sign * (on_scale.observed[t] - cutoff) >= -tolerance(cutoff),
                cases[t] if sample.scores.per_case else None,
                None if ends is None else ends[:, t],
                stability,
            )

    def _has_only_penalties(self, t: int) -> bool:
        """Whether one algorithm rightly has no value, and the others have one only for a false or a missing answer.

        A board of those would make a winner of one of them.
        """
        scored = self.scored
        if self.metric.pooled or not scored.scores.per_case:
            return False
        columns = slice(None) if t >= len(scored.scores.targets) else slice(t, t + 1)
        has_value, skipped = ~np.isnan(scored.values[..., columns]), scored.skipped[..., columns]
        is_scored = has_value & (scored.scores.statuses[..., columns, 0] >= Status.MISSED)
        return bool((~(has_value | skipped)).all(axis=(1, 2)).any() and not is_scored.any())

    def _merits(self, sample: MetricSample) -> Floats:
        """[target, algorithm], of which higher is better. A partial entry has none at `all`."""
        merits = sample.metric.sign * sample.observed
        if tallied(self.metric) or by_jackknife(self.metric):  # a target's value rests on every image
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
    def comparisons(self) -> dict[str, Family | list[Comparison]]:
        """By target, in the order of the board."""
        if not self.pairs:
            return {target: [] for target in self.boards}
        method, resamples = self.method, None
        if method.estimate == "value":
            resamples = self.resamples() if method.sample is self.sample else resample(method.sample, self.rules)
        found: dict[str, Family | list[Comparison]] = {target: [] for target in self.boards}
        if first := self._first_two_alone(resamples):
            return found | {ALL: [first]}
        targets = [target for target in self.boards if target == ALL or not self.verdict_only]
        tests = PairTests(method, resamples, self.pairs, targets, self.rules)
        return found | {target: Family(tests, target, self.boards[target].order) for target in targets}

    def within_margin(self, found: Comparison, target: str) -> WithinMargin | None:
        """None without a margin, and for an entry that is not ranked as it left something out."""
        board, margin = self.boards[target], self.rules.margin
        if margin is None or not board.ranks[board.algorithms.index(found.algorithm)]:
            return None
        return WithinMargin.of(found.low, found.high, found.units, self.metric, margin)

    def _first_two_alone(self, resamples: Resamples | None) -> Comparison | None:
        many = _MOST_POOLED_PAIRS if self.metric.pooled else _MOST_PAIRS
        is_enough = self.verdict_only and not self.rules.mean_rank and len(self.pairs) > many
        ranked = self.boards[ALL].ranked if is_enough and ALL in self.boards else []
        if len(ranked) < 2:
            return None
        return compare_alone(self.method, resamples, (min(ranked[:2]), max(ranked[:2])), len(self.pairs), self.rules)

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


def parts_of(contest: Contest) -> dict[str, Leaderboard]:
    """The boards of the single targets, or that of `all` where there are none or too many to read."""
    parts = {target: board for target, board in contest.boards.items() if target != ALL}
    if contest.metric.pooled and ALL in contest.boards and len(parts) > MOST_TARGETS_SHOWN:
        return {ALL: contest.boards[ALL]}
    return parts or contest.boards


def too_many_pairs(algorithms: int) -> bool:
    return algorithms * (algorithms - 1) // 2 > MAX_PAIRS
