"""The `consensus` is an algorithm's mean rank over several leaderboards.

By default it averages the ranks over all targets and metrics, for the algorithms that left nothing out. In detection
only `all` takes part, and not the single sites.

With `--mean-rank`, each named metric gives one rank, from its value over all targets. Under `--scheme rank-then-mean`,
the metrics' mean ranks are averaged as they are. The `consensus` is then this mean rank, and it comes first in the
tables and on a challenge's leaderboard. It cannot be combined with `--tie` or `--cutoff`.

A mean rank has no test of its own. The verdict tests the first two algorithms on each of its metrics, and multiplies
each p-value by the number of metrics (Bonferroni's correction). So it may say that the first is better in one metric
and the second in another.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.ranking_rules import ALPHA
from fairmark.ranking.board import CONSENSUS, Leaderboard, Stability
from fairmark.ranking.contest import Contest, parts_of
from fairmark.ranking.intervals import around, quantiles, widen
from fairmark.ranking.ranks import mid_ranks, ranks, winners


class Consensus:
    """Each complete entry's mean rank: over the metrics that the rules name, or else over all targets and metrics.

    Its arrays are [algorithm, column]. The first column holds what was observed, and the others the resamples.
    """

    def __init__(self, contests: list[Contest]) -> None:
        self._first, self._rules = contests[0], contests[0].rules
        self._complete = np.logical_and.reduce([contest.scored.complete for contest in contests])
        self._sums = np.zeros((self._complete.sum(), 1 + self._rules.resamples))
        self._weights: list[float] = []
        self.voters: list[str] = []  # the metrics that gave ranks
        self._is_resampled = True
        self._tie_breakers: dict[tuple[str, str], Floats] = {}

    def add(self, contest: Contest, draws: Floats | None) -> None:
        rules, sample, metric = self._rules, contest.sample, str(contest.metric)
        # Where `all` is scored in its own right, as lesions are, its parts would let one metric vote many times.
        voting = [ALL] if rules.mean_rank or ALL in sample.scores.targets else list(parts_of(contest))
        weight = rules.weights.get(metric, 0) if rules.mean_rank else 1
        for t, target in enumerate(sample.targets):
            votes, breaks_ties = weight and target in voting, (metric, target) in rules.tie_breakers
            if not (votes or breaks_ties) or (merits := self._merits(contest, t, draws)) is None:
                continue
            if breaks_ties:
                self._tie_breakers[metric, target] = merits
            if votes:
                # Under rank then mean, the values are mean ranks already.
                is_a_rank = rules.mean_rank and contest.scheme == "rank-then-mean"
                self._sums += weight * (
                    -merits if is_a_rank else (ranks if rules.shared_rank == "best" else mid_ranks)(merits)
                )
                self._weights.append(weight)
                self.voters.append(metric)

    def _merits(self, contest: Contest, t: int, draws: Floats | None) -> Floats | None:
        """None unless every complete entry has a value."""
        observed = contest.sample.observed[t, self._complete, None]
        if np.isnan(observed).any() or not observed.size:
            return None
        self._is_resampled &= draws is not None
        if draws is None:
            return contest.sample.metric.sign * observed
        # A resample that holds no case of a rare target leaves its vote as it is.
        drawn = np.where(np.isnan(draws[t, self._complete]).any(axis=0), observed, draws[t, self._complete])
        return contest.sample.metric.sign * np.hstack([observed, drawn])

    def board(self) -> Leaderboard | None:
        rules, sample = self._rules, self._first.scored
        if len(self._weights) < (1 if rules.mean_rank else 2):
            return None
        means, merits = np.full((2, len(self._complete), self._sums.shape[1]), np.nan)
        means[self._complete] = self._sums / sum(self._weights)
        merits[self._complete] = self._with_ties_broken(-means[self._complete])
        values, merit = means[:, 0], merits[:, 0]
        board = Leaderboard(
            self._first.strata, ALL, CONSENSUS, sample.scores.algorithms, values, ranks(merit), winners(merit, 0)
        )
        if not self._is_resampled:
            return board
        widened = widen(values, means[:, 1:], np.full(len(values), float(sample.unit_count)), rules)
        interval = around(values, quantiles(widened, ALPHA / 2, 1 - ALPHA / 2).clip(1, self._complete.sum()))
        return replace(board, interval=interval, stability=Stability.of(merit, merits[:, 1:], 0))

    def _with_ties_broken(self, merits: Floats) -> Floats:
        for key in self._rules.tie_breakers:
            if key in self._tie_breakers:
                merits = -(ranks(merits) * (len(merits) + 1.0) + ranks(self._tie_breakers[key]))
        return merits
