"""Every pair of algorithms is tested, and the p-values are corrected for the number of pairs.

`p_holm` is corrected by Holm's method over the pairs of one target, metric and stratum. With `--against`, only the
pairs that include the baseline count. Nothing is corrected across targets or metrics.

The confidence interval of a difference excludes 0 exactly when the verdict names a better algorithm. Where the interval
and the test would disagree, the test decides, and the end of the interval that is nearer to 0 is moved:

- If the test is not significant, that end becomes the one that `p` implies: the difference times `1 - 1.96 / z`, where
  z is the normal deviate of `p`. If the test is significant, it becomes half of that.
- If the pair is significant alone but not after Holm's correction, that end becomes 0.

The measured coverage includes these adjustments. Apart from them, intervals are not corrected for the number of pairs.

`n_needed` is the number of units at which the test would find the observed difference four times in five, at the
threshold that Holm's method gives this pair. It assumes that the normal deviate of `p` grows with the square root of
the number of units, and it is rounded up to two digits. It is only a rough guide, since the observed difference is
itself uncertain and may really be 0. If there are so few units that `p` is the smallest that the test can give, it errs
on the high side. With several training runs it is empty, because more cases alone may never be enough.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.ranking_rules import ALPHA, RankingRules
from fairmark.core.stored import Stored
from fairmark.ranking import randomisation
from fairmark.ranking.bootstrap import BATCH, Resamples
from fairmark.ranking.differences import Differences, Pair, PairMethod
from fairmark.ranking.schemes import RELATIVE

POWER = 0.8  # of the study that `n_needed` describes


@dataclass(frozen=True)
class Comparison(Stored):
    """Except for the last three, the fields are the columns of `comparisons.csv`."""

    stored_keys = (
        *("algorithm", "rival", "difference", "low", "high", "n", "p"),
        *("p_holm", "better", "n_needed", "unresolved", "units", "mostly_repeats"),
    )

    algorithm: str
    rival: str
    difference: float  # the algorithm's minus the rival's, on the cases that both attempted
    low: float | None
    high: float | None
    n: int
    p: float
    p_holm: float
    better: str | None  # the one that the test finds better; set exactly when the interval excludes 0
    n_needed: int | None  # roughly how many units would make this difference significant
    unresolved: bool  # no random exchange was as extreme, so the real p is even smaller
    units: int
    mostly_repeats: bool  # more of the uncertainty comes from the repeats than from the cases


def holm(p: Floats) -> Floats:
    order = p.argsort(kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def among(comparisons: Family | list[Comparison], *algorithms: str) -> list[Comparison]:
    """Those in which each of these algorithms takes part."""
    if isinstance(comparisons, Family):
        return comparisons.of(*algorithms)
    return [found for found in comparisons if {found.algorithm, found.rival}.issuperset(algorithms)]


class Family:
    """The pairs of one target, over which Holm's correction runs. Each is completed only when it is asked for."""

    def __init__(self, tests: PairTests, target: str, order: Sequence[int]) -> None:
        """`order` is that of the algorithms on the board, which the pairs follow."""
        method, pairs, outcomes = tests.method, tests.pairs, tests.outcomes
        sample, t = method.sample, method.sample.targets.index(target)
        self._tests, self._t = tests, t
        self._places = {sample.scores.algorithms[a]: place for place, a in enumerate(order)}
        kept = [row for row, found in enumerate(outcomes) if found.cases[t] and not math.isnan(found.value[t])]
        if method.scheme in RELATIVE and target == ALL and sample.averages_targets:
            # Ranks cannot be taken again on the targets that two entries share.
            kept = [row for row in kept if sample.complete[list(pairs[row])].all()]
        tested = (outcomes[row] for row in kept)
        p = np.array([found.p[t] if found.p is not None and found.value[t] else 1.0 for found in tested])
        self._rows, self._p, self._adjusted, self._ordered = np.array(kept, int), p, holm(p), np.sort(p)
        self._members = np.reshape(pairs, (-1, 2))[self._rows]
        self._floor = 1 / (randomisation.permutations(sample.unit_count, tests.out_of) + 1)
        self._made: dict[int, Comparison] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Comparison]:
        self._tests.differences.complete(self._tests.pairs, self._tests.outcomes)
        return iter(self.of())

    def of(self, *algorithms: str) -> list[Comparison]:
        names, chosen = self._tests.method.sample.scores.algorithms, np.ones(len(self), bool)
        for name in algorithms:
            chosen &= (self._members == (names.index(name) if name in names else -1)).any(axis=1)
        numbers = np.flatnonzero(chosen).tolist()
        self._made |= {number: self._comparison(number) for number in numbers if number not in self._made}
        found = (self._made[number] for number in numbers)
        return sorted(found, key=lambda pair: (self._places[pair.algorithm], self._places[pair.rival]))

    def _comparison(self, number: int) -> Comparison:
        tests, t, row = self._tests, self._t, self._rows[number]
        found, (a, b), method = tests.outcomes[row], tests.pairs[row], tests.method
        names, sign, units = method.sample.scores.algorithms, method.sample.metric.sign, int(found.units[t])
        raw_p, adjusted = float(self._p[number]), float(self._adjusted[number])
        value, low, high = tests.differences.estimate((a, b), found, t)
        better = names[a if sign * value > 0 else b] if adjusted <= ALPHA else None
        # With more cases the clearer pairs would be settled, and Holm's threshold for this one eased accordingly.
        level = ALPHA / (len(self) - int(self._ordered.searchsorted(raw_p)))
        # Medians of tied scores can differ in every resample and still never pass, however many cases there are.
        hopeless = not value or units < 2 or (method.scheme == "median" and low == high)
        needed = None if better or hopeless or found.mostly_repeats is not None else _needed(raw_p, units, level)
        if tests.rules.against is None and sign * value < 0:
            a, b, value, low, high = b, a, 0 - value, 0 - high, 0 - low
        ends: tuple[float | None, float | None] = (None, None)
        if not math.isnan(low):
            ends = in_agreement(value, low, high, raw_p, significant=bool(better))
        mostly_repeats = found.mostly_repeats is not None and bool(found.mostly_repeats[t])
        figures = int(found.cases[t]), raw_p, adjusted, better, needed, raw_p == self._floor, units, mostly_repeats
        return Comparison(names[a], names[b], value, ends[0], ends[1], *figures)


class PairTests:
    """The tests of some pairs on some targets."""

    def __init__(
        self,
        method: PairMethod,
        resamples: Resamples | None,
        pairs: Sequence[Pair],
        targets: Collection[str],
        rules: RankingRules,
        *,
        out_of: int | None = None,
    ) -> None:
        """`out_of` counts all the pairs, if only some of them are tested."""
        self.method, self.pairs, self.rules, self.out_of = method, pairs, rules, out_of or len(pairs)
        wanted = np.array([target in targets for target in method.sample.targets])
        self.differences = Differences(method, resamples, wanted, rules)
        step = max(1, 2 * BATCH // method.sample.counted[:, 0].size)
        batches = (pairs[first : first + step] for first in range(0, len(pairs), step))
        self.outcomes = [found for batch in batches for found in self.differences.tested(batch, self.out_of)]


def compare_alone(
    method: PairMethod, resamples: Resamples | None, pair: Pair, pairs: int, rules: RankingRules
) -> Comparison | None:
    """One of many pairs at `all`, if the others cannot change its outcome.

    That is so where it fails without any correction, and where it passes Bonferroni's, which is stricter than Holm's.
    """
    tests = PairTests(method, resamples, [pair], [ALL], rules, out_of=pairs)
    for found in Family(tests, ALL, pair):
        if found.p > ALPHA:
            return replace(found, n_needed=None)
        if found.p * pairs <= ALPHA:
            return replace(found, p_holm=found.p * pairs)
    return None


def in_agreement(value: float, low: float, high: float, p: float, *, significant: bool) -> tuple[float, float]:
    """The interval, adjusted so that it excludes 0 exactly when the test is significant.

    The test is exact at 0, which the interval is not. So where they disagree, the end nearer to 0 follows from p, as
    if the difference were normal. If significant, that end is halved, since the resamples did not exclude 0. If
    only the correction for many pairs fails the test, that end is 0.
    """
    if value < 0:
        low, high = in_agreement(-value, -high, -low, p, significant=significant)
        return 0 - high, 0 - low
    if significant == (low > 0):
        return low, high
    implied = value * (1 - ndtri(ALPHA / 2) / min(ndtri(max(p, 1e-300) / 2), -1e-9))
    return float(max(implied / 2, 1e-9 * value) if significant else min(max(implied, -high), 0)), high


def _needed(p: float, units: int, level: float) -> int | None:
    """The units at which the test would pass this level four times in five, to two digits.

    Whatever the test, the normal deviate of its p grows as the root of the units.
    """
    if p > 0.999:
        return None
    z = ndtri(1 - level / 2)
    needed = math.ceil(max(units * ((z + ndtri(POWER)) / ndtri(1 - p / 2)) ** 2, math.log2(2 / level), units + 1))
    step = 10 ** max(0, len(str(needed)) - 2)
    return -(-needed // step) * step
