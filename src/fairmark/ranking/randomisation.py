"""The default test is a two-sided paired randomisation test (a permutation test) of the ranked value.

If two algorithms are equally good, it makes no difference which of them gave which answer to a case. So the two answers
to each unit are exchanged at random, and `p` is how often the difference is then at least as large as the real one.

- With up to 16 units, every possible exchange is tried. With more, 10,000 are drawn, and more where `p` is small: up to
  43,500 among 30 algorithms, and always at least 40 for each pair of algorithms.
- The real assignment counts as one of the draws, so `p` is never 0. If no draw came near, the text shows that lower
  limit with `<`.
- With n units, `p` cannot be below 2 / 2^n. A warning says when that makes a significant result impossible.
- Two algorithms can have values on different cases, for example when only one draws a tumour in a healthy scan. The
  whole answer is then exchanged, with or without a value, and both means are computed again. Wilcoxon's test, the t
  test and the rank-based schemes give a correctly empty answer the best value instead.
- A pooled metric, such as detection's `f1` or `cpm`, is computed again from the exchanged cases. That is slow, so the
  draws stop once 200 are as extreme as the real difference, or after 250 if none comes near. DeLong's test of AUROC is
  the only other test that a pooled metric can take.
- Two algorithms' confidence scores need not share a scale. So the ranks of the scores are exchanged for
  classification's `auroc` and `ap`, the points on their curves, annotation's `map`, detection's `cpm`, `ap`, `auroc`,
  `sensitivity` and `picai_score`, and the FROC metrics of boxes.
- A geometric mean, such as `gm_map`, is tested on the logarithms of the values.
- A test of medians has little power on scores with many ties, such as grades.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import Exchanging, OfSums, divide, mean_over_cases, with_overall
from fairmark.core.jackknife import by_jackknife
from fairmark.core.ranking_rules import RankingRules
from fairmark.core.selection import end_to_end
from fairmark.core.tallies import OfTallies
from fairmark.ranking.bootstrap import BATCH, random_stream
from fairmark.ranking.jackknife import jackknife_test
from fairmark.ranking.medians import PairedMedians, median_over_cases
from fairmark.ranking.sample import ROUNDING, MetricSample
from fairmark.ranking.shared_terms import Screen, SharedTerms

EXACT_UNITS = 16  # up to here, every way of exchanging is tried
FEWEST = 10_000
_ENOUGH_HITS = 50  # past FEWEST draws, this many give p a relative error of a seventh
POOLED_HITS = 200  # a pooled metric is costly to compute again, so its draws end at this many, for an error of 7% in p
_POOLED_STEP = 250  # draws at a time
_FEW_PAIRS = 10
_TILE = 250  # draws and tests at a time: they stay in the processor's cache, and a byte counts their hits

# (exchanges[draw, unit], the tests that are still open) -> how many draws are as extreme, for each of those tests
_Counter = Callable[[Flags, Ints], Ints]
# exchanges[draw, unit] -> values[target, side, draw]; and how many weights or counters it holds for each draw
_Sides = tuple[Callable[[Flags], Floats], int]


def permutations(units: int, pairs: int) -> int:
    """The most that a test draws. Holm's first threshold, 0.05 / pairs, takes 20 for each pair to resolve."""
    return 2**units if units <= EXACT_UNITS else max(FEWEST, min(100 * pairs, 100_000), 40 * pairs)


def smallest_p(units: int, pairs: int) -> float:
    return max(2.0 ** (1 - units), 0 if units <= EXACT_UNITS else 1 / (permutations(units, pairs) + 1))


def of_sums(terms: Floats, pairs: int, rules: RankingRules, shared: SharedTerms | None = None) -> Floats:
    """Two-sided p for each row of terms[test, unit], where the difference is the row's sum.

    Exchanging a unit's answers then only turns its term's sign, and many tests are one matrix product.
    """
    reach = np.abs(terms.sum(axis=1)) - 1e3 * ROUNDING * np.abs(terms).sum(axis=1)
    screen = Screen(shared, terms, reach) if shared and shared.pays_for(len(terms)) else None

    def count(exchanges: Flags, tests: Ints) -> Ints:
        signs, hits, direct = 1.0 - 2.0 * exchanges, np.zeros(len(terms), int), tests
        if shared and screen and shared.pays_for(len(screened := tests[screen.fits[tests]])):
            hits[screened], direct = screen.hits(signs, screened), tests[~screen.fits[tests]]
        for first in range(0, len(direct), _TILE):
            part = direct[first : first + _TILE]
            tile, bar = terms[part].T, reach[part]
            for start in range(0, len(signs), _TILE):
                sums = signs[start : start + _TILE] @ tile
                hits[part] += (np.abs(sums, out=sums) >= bar).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return hits[tests]

    hopeless = reach > _out_of_reach(terms.shape[1], pairs) * np.linalg.norm(terms, axis=1)
    return _p_values(count, terms.shape[1], ~hopeless, pairs, rules)


def _out_of_reach(units: int, pairs: int) -> float:
    """The standard deviations past which p is below what the draws can resolve, so that they need not be made.

    A sum with random signs has a tail of at most 3.18 times the normal one (Bentkus and Dzindzalieta, 2015).
    """
    return float(-ndtri(1 / (2 * 3.18 * (permutations(units, pairs) + 1))))


def of_statistic(pair: MetricSample, wanted: Flags, pairs: int, rules: RankingRules) -> Floats:
    """Two-sided p for each wanted target, by combining the exchanged answers afresh: for medians, pooled metrics, and
    means over different cases. A metric that is too costly for that has a test of its own."""
    if by_jackknife(pair.metric):
        return np.maximum(jackknife_test(pair), smallest_p(pair.unit_count, pairs))
    same_cases = np.array_equal(*np.isnan(pair.values))
    combine = pair.metric.definition.combine
    if isinstance(combine, OfSums):
        sides, size = _summed(pair, combine)
    elif isinstance(combine, OfTallies):
        sides, size = _tallied(pair, combine)
    elif isinstance(combine, Exchanging) and (own := _own_way(pair, combine)):
        sides, size = own
    elif combine is mean_over_cases:
        sides, size = _means(pair)
    else:
        sides, size = (_medians if combine is median_over_cases and same_cases else _combined)(pair)
    first, second = sides(np.zeros((1, pair.unit_count), bool))[..., 0].T
    reach = np.abs(first - second) - 1e2 * ROUNDING * (np.abs(first) + np.abs(second))
    step = max(1, 2 * BATCH // size)  # few exchanges at a time stay in the processor's cache

    def gaps(exchanges: Flags) -> Iterator[Floats]:
        """[target, draw], a few draws at a time."""
        for start in range(0, len(exchanges), step):
            drawn = sides(exchanges[start : start + step])
            yield np.abs(drawn[:, 0] - drawn[:, 1])

    def count(exchanges: Flags, tests: Ints) -> Ints:
        short = np.sum([(gap < reach[:, None]).sum(axis=1) for gap in gaps(exchanges)], axis=0)
        return np.asarray(len(exchanges) - short[tests])  # a draw without a value counts as extreme

    units, pooled = pair.unit_count, pair.metric.pooled
    if pooled and units > EXACT_UNITS:
        # It is only nearly a sum with random signs, and its deviation comes from few draws. Hence the margin.
        trial = np.hstack(list(gaps(next(_exchanges(units, _POOLED_STEP, _POOLED_STEP, rules)))))
        deviation = np.sqrt(np.square(trial).mean(axis=1))
        wanted = wanted & ~((reach > 1.25 * _out_of_reach(units, pairs) * deviation) & (reach > trial.max(axis=1)))
    return _p_values(count, units, wanted, pairs, rules, pooled=pooled, one_by_one=True)


def _combined(pair: MetricSample) -> _Sides:
    both = end_to_end(pair.scores)

    def sides(exchanges: Flags) -> Floats:
        exchanged = exchanges.take(pair.units, axis=1)
        chosen = np.block([[~exchanged, exchanged], [exchanged, ~exchanged]]) & pair.attempted.ravel()
        combined = pair.metric.definition.combine(both, both.algorithms[0], pair.metric, chosen.astype(float))
        nothing = np.full(len(chosen), np.nan)
        return np.reshape([combined.get(target, nothing) for target in pair.targets], (len(pair.targets), 2, -1))

    return sides, 16 * len(pair.units)


def _own_way(pair: MetricSample, combine: Exchanging) -> _Sides | None:
    found = combine.exchanged(pair.scores, pair.metric, pair.units) if pair.attempted.all() else None
    return found and (lambda exchanges: found[0](exchanges)[None], found[1])


def _summed(pair: MetricSample, combine: OfSums) -> _Sides:
    first, second = (
        pair.by_unit(combine.terms(pair.scores, algorithm, pair.metric)[1] * attempted)
        for algorithm, attempted in zip(pair.scores.algorithms, pair.attempted, strict=True)
    )
    return _exchanged_sums(first, second, combine.finish), len(pair.units)


def _means(pair: MetricSample) -> _Sides:
    """A whole answer is exchanged, so a case without a value moves too, and changes the number that is divided by."""
    first, second = (pair.by_unit(np.stack([np.nan_to_num(side.T), ~np.isnan(side.T)])) for side in pair.values)

    def finish(sums: Floats, counts: Floats) -> Floats:
        return np.array(list(with_overall(pair.scores.targets, divide(sums, counts)).values()))

    return _exchanged_sums(first, second, finish), max(len(pair.units), 8 * len(pair.targets))


def _exchanged_sums(
    first: Floats, second: Floats, finish: Callable[[Floats, Floats], Floats]
) -> Callable[[Flags], Floats]:
    """From each side's terms[first or second sum, target, unit]. An exchange moves a unit's difference across."""
    sums, differences = np.stack([first.sum(axis=2), second.sum(axis=2)], axis=2)[..., None], second - first
    differing = np.flatnonzero(differences.any(axis=(0, 1)))

    def sides(exchanges: Flags) -> Floats:
        moved = differences[..., differing] @ exchanges[:, differing].T.astype(float)
        return finish(*(sums + np.stack([moved, -moved], axis=2)))

    return sides


def _tallied(pair: MetricSample, combine: OfTallies) -> _Sides:
    """As `_summed`, where a unit adds to few of many counters."""
    from scipy import sparse

    tallies = combine.tallies(pair.scores, pair.scores.algorithms, pair.metric)
    first, second = (
        sparse.csr_array((attempted[cases] * 1.0, (counters, pair.units[cases])), (tallies.counters, pair.unit_count))
        for (counters, cases), attempted in zip(tallies.additions, pair.attempted, strict=True)
    )
    sums, differences = (first.sum(axis=1)[:, None], second.sum(axis=1)[:, None]), (second - first).astype(np.float32)

    def sides(exchanges: Flags) -> Floats:
        moved = differences @ np.ascontiguousarray(exchanges.T).astype(np.float32)  # whole numbers, so exact
        return np.stack([tallies.finish(sums[0] + moved), tallies.finish(sums[1] - moved)], axis=1)

    return sides, max(pair.unit_count, min(64 * tallies.counters, BATCH // 8))


def _medians(pair: MetricSample) -> _Sides:
    targets = [PairedMedians(first, second, pair.units) for first, second in pair.values.transpose(2, 0, 1)]

    def sides(exchanges: Flags) -> Floats:
        by_unit = np.ascontiguousarray(exchanges.T).view(np.uint8)
        medians = [target.exchanged(by_unit) for target in targets]
        return np.array(list(with_overall(pair.scores.targets, np.array(medians)).values()))

    return sides, 1


def _p_values(
    count: _Counter,
    units: int,
    needed: Flags,
    pairs: int,
    rules: RankingRules,
    *,
    pooled: bool = False,
    one_by_one: bool = False,
) -> Floats:
    most = permutations(units, pairs)
    hits, drawn = np.zeros(len(needed), int), np.where(needed, 0, most)
    if units <= EXACT_UNITS:
        # Exchanging every unit only turns the difference's sign, so half of the ways stand for all.
        ways = (np.arange(most // 2)[:, None] >> np.arange(units) & 1).astype(bool)
        return count(ways, np.arange(len(needed))) / len(ways)
    tests = np.flatnonzero(needed)
    for exchanges in _exchanges(
        units, most, _POOLED_STEP if pooled else FEWEST, rules, are_shared=one_by_one and pairs > _FEW_PAIRS
    ):
        if not len(tests):
            break
        hits[tests] += count(exchanges, tests)
        drawn[tests] += len(exchanges)
        is_open = (drawn[tests] < FEWEST) | (hits[tests] < _ENOUGH_HITS)
        tests = tests[is_open & (hits[tests] < POOLED_HITS) if pooled else is_open]
    return (hits + 1) / (drawn + 1)  # the real assignment is one of the possible ones


def _exchanges(units: int, most: int, step: int, rules: RankingRules, *, are_shared: bool = False) -> Iterator[Flags]:
    """[draw, unit], a step at a time. Pairs that are tested one by one share them, so few are kept."""
    step, is_kept = min(step, max(1, 4 * BATCH // units)), are_shared and units * most <= 16 * BATCH
    return iter((_kept_exchanges if is_kept else _drawn_exchanges)(units, most, step, rules.seed))


@lru_cache(maxsize=1)
def _kept_exchanges(units: int, most: int, step: int, seed: int) -> list[Flags]:
    """Stored by unit, as most tests read them."""
    return list(map(np.asfortranarray, _drawn_exchanges(units, most, step, seed)))


def _drawn_exchanges(units: int, most: int, step: int, seed: int) -> Iterator[Flags]:
    random = random_stream(seed, "randomisation")
    for first in range(0, most, step):
        packed = random.integers(256, size=(min(step, most - first), -(-units // 8)), dtype=np.uint8)
        yield np.unpackbits(packed, axis=1, count=units).view(bool)
