"""How much scores vary, from a pilot study or from a stated standard deviation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL, mean_over_cases
from fairmark.core.errors import InputError, Message, count
from fairmark.core.metric import Metric
from fairmark.core.ranking_rules import FEWEST_UNITS
from fairmark.ranking.bootstrap import BATCH, resample
from fairmark.ranking.claims.power import Goal, Shape, Variation, deviation_of_difference
from fairmark.ranking.contest import Contest
from fairmark.ranking.intervals import AT_A_MARGIN, IN_A_VALUE, allows_for_unseen, extremes_of
from fairmark.ranking.repeats import repeat_places, variance_of
from fairmark.ranking.sample import ROUNDING, MetricSample
from fairmark.ranking.standings import Standings

_MOST_LEFT_OUT = 2_000  # units, one by one
_UNSEEN_DEVIATIONS = 10  # how far an unseen case lies where the metric has no bound, and there is no pilot


@dataclass(frozen=True)
class Pilot:
    contest: Contest
    algorithms: Sequence[str]
    units: int
    variation: Variation

    @classmethod
    def of(cls, standings: Standings, goal: Goal, correlation: float) -> Pilot:
        """The best two, or the best of the others and the baseline. For a width, the baseline or the best alone."""
        if len(standings.collections) > 1 or not standings.contests:
            raise InputError("A pilot is the scores of one collection of cases.", "Give one.")
        contest = standings.contests[0]
        board, baseline, sample = contest.boards.get(ALL), contest.rules.against, contest.sample
        if not (board and sample.scores.per_case and sample.metric.definition.resamples):
            raise InputError(
                f"The pilot gives no confidence interval of {contest.metric} over all targets.",
                Message("Give a pilot with each case's score, or give {sd} in place of a pilot."),
            )
        others = [board.algorithms[a] for a in board.order if board.algorithms[a] != baseline]
        names = [*others[:1], baseline] if baseline else others[:2]
        names = [baseline or names[0]] if goal == "width" else names
        places = [board.algorithms.index(name) for name in names]
        if names[1:]:
            sample, places = sample.pair(*places), [0, 1]
        t, resamples = sample.targets.index(ALL), resample(sample, contest.rules)
        units = int(sample.count_units(sample.counted[t, places].max(axis=0)))
        if not resamples or units < FEWEST_UNITS:
            cause = f"The pilot has {count(units, contest.unit_noun)}, too few to show how much the scores vary."
            raise InputError(
                cause, Message("Give a pilot with at least {}, or give {sd} in place of a pilot.", FEWEST_UNITS)
            )
        signs = np.array([1, -1])[: len(places)] * contest.metric.sign
        terms = _unit_terms(sample, places, signs)
        drawn = variance_of(signs @ resamples.of_cases[t, places], resamples.units[t, places].min())
        variance = float(units * drawn if terms is None else terms.var(ddof=1))
        if not variance > (ROUNDING * np.abs(sample.observed[t, places]).max()) ** 2:
            cause = f"In the pilot, {' minus '.join(names)} is the same in every {contest.unit_noun}."
            raise InputError(cause, Message("Give a larger pilot, or give {sd} in place of a pilot."))
        shape = None if terms is None else Shape((terms - terms.mean()) / terms.std())
        variation = Variation(variance, distances=_distances(contest, sample, places, goal), shape=shape)
        runs = np.array([len(repeat_places(sample)[a]) for a in places])
        if (spread := resamples.repeats) and runs.max() > 1:
            noise = spread.noise[t, places]
            variation = replace(
                variation,
                of_units=max(variance - units * float(noise.sum()), 0),
                noise=units * float(noise @ runs),
                of_runs=float((spread.variance[t, places] - noise).clip(min=0) @ runs),
                trained=int((runs > 1).sum()),
            )
        return cls(contest, names, units, variation if names[1:] or goal == "width" else _twice(variation, correlation))

    def cautious(self, spread: Variation) -> Variation:
        """With the variance that the pilot falls short of one time in ten. Outliers make that estimate less sure."""
        kurtosis = float(np.mean(spread.shape.values**4)) if spread.shape else 3.0
        freedom = 2 * (self.units - 1) / max(kurtosis - 1, 2)
        factor = float(freedom / chdtri(freedom, 0.9))
        return replace(spread, of_units=spread.of_units * factor, noise=spread.noise * factor)


def _unit_terms(sample: MetricSample, places: list[int], signs: Floats) -> Floats | None:
    """The jackknife's pseudo-values of a mean. For a plain one, they are the units' own scores or differences."""
    t = sample.targets.index(ALL)
    units = np.unique(sample.units[sample.counted[t, places].any(axis=0)])
    if sample.metric.definition.combine is not mean_over_cases or len(units) > _MOST_LEFT_OUT:
        return None
    parts = np.array_split(units, -(-len(units) * len(sample.units) // BATCH))
    without = np.hstack([sample.evaluate((sample.units != part[:, None]) * 1.0)[t, places] for part in parts])
    return np.asarray(-(len(units) - 1) * np.nan_to_num(signs @ (without - sample.observed[t, places, None])))


def _distances(contest: Contest, sample: MetricSample, places: list[int], goal: Goal) -> tuple[float, float]:
    if not allows_for_unseen(sample, contest.rules):
        return 0, 0
    t = sample.targets.index(ALL)
    ends = extremes_of(sample, (IN_A_VALUE if goal == "width" else AT_A_MARGIN).reach)[:, t, places]
    if goal == "width":
        value = float(sample.observed[t, places[0]])
        return value - float(ends[0, 0]), float(ends[1, 0]) - value
    return float(ends[1].max() - ends[0].min()), 0


def _twice(one: Variation, correlation: float) -> Variation:
    """Of the difference between two algorithms like this one."""
    of_units = one.of_units * 2 * (1 - correlation)
    return Variation(of_units, 2 * one.noise, 2 * one.of_runs, 2 * one.trained, one.distances)


def stated(
    goal: Goal, deviations: Sequence[float], correlation: float, mean: float | None, metric: Metric
) -> Variation:
    first, second = deviations[0], deviations[-1]
    deviation = first if goal == "width" else deviation_of_difference((first, second), correlation)
    (low, high), far = metric.bounds, _UNSEEN_DEVIATIONS * max(deviations)
    if goal != "width":
        return Variation(deviation**2, distances=(high - low if math.isfinite(high - low) else far, 0))
    if mean is None:
        raise InputError(Message("{width} needs to know how near the bounds the scores lie."), Message("Add {mean}."))
    below, above = (distance if math.isfinite(distance) else far for distance in (mean - low, high - mean))
    return Variation(deviation**2, distances=(below, above))
