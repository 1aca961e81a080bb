"""What a study with a given number of cases and training runs will show, and what a published one has shown.

- With a pilot and up to 500 units, the power is found by drawing studies from the pilot, which allows for skewed
  scores. Otherwise it comes from the noncentral t distribution.
- A pilot's two best algorithms are used, or its best and the one that `--against` names.
- Without a pilot of two algorithms, their scores are assumed to have a correlation of 0.5. The differences then have
  the same standard deviation as the scores, so `--sd` may be either. Similar networks often correlate much more
  strongly.
- A margin or a width allows for the unseen case, as the ranking will, unless you pass `--test t`. For a width, scores
  that could be fractions are assumed to lie between 0 and 1.
- With several training runs in the pilot, or with `--run-sd`, the cases are given for 2 to 50 runs.

For a published lead, the paired t test is reconstructed at several correlations. For accuracy, sensitivity and
specificity it needs no standard deviation, and it is corrected for continuity. The *risk of the reverse* is the
probability that the other algorithm is really better, under a flat prior.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtri, nctdtr, ndtr, stdtr, stdtrit

from fairmark.core.arrays import Floats
from fairmark.core.limits import MAX_PLANNED_UNITS
from fairmark.core.ranking_rules import ALPHA, FEWEST_UNITS
from fairmark.ranking.bootstrap import random_stream
from fairmark.ranking.claims.spread import with_unseen
from fairmark.ranking.intervals import AT_A_MARGIN, IN_A_VALUE

Goal = Literal["difference", "margin", "width"]
RUNS = (2, 3, 5, 10, 20, 50)  # for which the cases are given
STUDIES = 4000  # drawn from a pilot's scores
MOST_DRAWN = 500  # units; a larger study is taken to be normal


@dataclass(frozen=True, eq=False)
class Shape:
    """Skewed scores, and rare failures, change the power of a small study."""

    values: Floats  # of a pilot's units, with a mean of 0 and a variance of 1

    @cached_property
    def studies(self) -> tuple[Floats, Floats]:
        """[units less 1, study]: each study's mean in standard errors, and its standard deviation."""
        drawn = random_stream(0, "power").choice(np.sort(self.values), (MOST_DRAWN, STUDIES))
        units, sums = np.arange(1, MOST_DRAWN + 1)[:, None], drawn.cumsum(axis=0)
        squares = (np.square(drawn).cumsum(axis=0) - sums**2 / units).clip(min=0)
        return sums / np.sqrt(units), np.sqrt(squares / np.maximum(units - 1, 1))


@dataclass(frozen=True, eq=False)
class Variation:
    """Of a difference; or, for the width of an interval, of one algorithm's value."""

    of_units: float  # the variance that one unit brings, apart from `noise`
    noise: float = 0  # that which one unit brings to one run, and which more runs average out
    of_runs: float = 0  # that which one run brings
    trained: int = 0  # how many of the algorithms have runs
    distances: tuple[float, float] = (0, 0)  # of an unseen case on either side
    shape: Shape | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    goal: Goal
    size: float
    variation: Variation
    power: float = 0.8
    comparisons: int = 1

    @property
    def level(self) -> float:
        """Two-sided. Holm's correction is at its strictest Bonferroni's."""
        return ALPHA / self.comparisons

    @property
    def is_drawn(self) -> bool:
        return self.variation.shape is not None and self.goal != "width" and not self.variation.trained

    def outcome(self, units: int, runs: int = 1) -> float:
        """The power, or the width of the interval."""
        spread, t = self.variation, -stdtrit(units - 1, self.level / 2)
        noise = spread.noise / units / runs
        of_cases, of_runs = spread.of_units / units + noise, spread.of_runs / runs
        error, half = math.sqrt(of_cases + of_runs), np.array([t * math.sqrt(of_cases)])
        if spread.trained:  # the test estimates the runs' variance, so its threshold differs from study to study
            freedom = spread.trained * (runs - 1)
            seen = (of_runs + noise) * chdtri(freedom, (np.arange(200) + 0.5) / 200) / freedom
            half = np.sqrt(half**2 + (stdtrit(freedom, self.level / 2) ** 2 * seen - t**2 * noise).clip(min=0))
        if self.goal == "width":
            return float(np.median(sum(with_unseen(half, far, units, IN_A_VALUE.weight) for far in spread.distances)))
        if spread.shape and self.is_drawn and units <= MOST_DRAWN:
            means, deviations = (error * drawn[units - 1] for drawn in spread.shape.studies)
            return float(np.mean(self.size + means > self._threshold(t * deviations, units)))
        threshold, effect = self._threshold(half, units) / error, self.size / error
        missed = np.where(spread.trained, np.nan, nctdtr(units - 1, effect, threshold))
        return float(1 - np.where(np.isnan(missed), ndtr(threshold - effect), missed).mean())

    def _threshold(self, half: Floats, units: int) -> Floats:
        distance = self.variation.distances[0] if self.goal == "margin" else 0
        return with_unseen(half, distance, units, AT_A_MARGIN.weight) if distance else half

    def is_enough(self, units: int, runs: int) -> bool:
        outcome = self.outcome(units, runs)
        return outcome <= self.size if self.goal == "width" else outcome >= self.power

    @property
    def fewest(self) -> int:
        """With fewer, not even a lead in every unit is a finding."""
        return max(FEWEST_UNITS, math.ceil(math.log2(2 / self.level)))

    def units_needed(self, runs: int) -> int | None:
        """None if no number up to the limit would do. With rare failures, power can dip before it rises for good."""
        enough = MAX_PLANNED_UNITS
        if not self.is_enough(enough, runs):
            return None
        while enough > self.fewest and self.is_enough(fewer := max(self.fewest, enough * 2 // 3), runs):
            enough = fewer
        too_few = max(self.fewest - 1, enough * 2 // 3)
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            too_few, enough = (too_few, middle) if self.is_enough(middle, runs) else (middle, enough)
        return enough

    @cached_property
    def by_runs(self) -> dict[int, int | None]:
        return {runs: self.units_needed(runs) for runs in (RUNS if self.variation.trained else (1,))}

    @property
    def runs(self) -> int:
        """The fewest that need at most twice the units of the most."""
        most, least_units = list(self.by_runs.items())[-1]
        fitting = (runs for runs, units in self.by_runs.items() if units and least_units and units <= 2 * least_units)
        return next(fitting, most)

    @property
    def units(self) -> int | None:
        return self.by_runs[self.runs]

    def curve(self) -> list[tuple[int, int, float]]:
        """Units, runs and the outcome, around what is needed."""
        centre = self.units or 200
        sizes = sorted({max(self.fewest, round(centre * 2 ** (step / 4))) for step in range(-8, 7)})
        return [(units, runs, self.outcome(units, runs)) for runs in self.by_runs for units in sizes]


def deviation_of_difference(deviations: tuple[float, float], correlation: float) -> float:
    first, second = deviations
    return math.sqrt((first - second) ** 2 + 2 * (1 - correlation) * first * second)


@dataclass(frozen=True)
class PublishedLead:
    """The paired t test that a paper's means and standard deviations imply, for any correlation of the two."""

    means: tuple[float, float]
    deviations: tuple[float, float]
    n: int
    are_shares: bool = False  # of right answers; they then get a correction for continuity, as in McNemar's test

    @property
    def lead(self) -> float:
        return abs(self.means[0] - self.means[1])

    @property
    def _step(self) -> float:
        return self.are_shares / self.n

    @property
    def most_correlation(self) -> float:
        """Two shares correlate most where the worse algorithm is never right alone."""
        most = (min(self.means) - math.prod(self.means)) / math.prod(self.deviations) if self.are_shares else 1
        return math.floor(100 * min(most, 0.99)) / 100

    def error(self, correlation: float) -> float:
        return deviation_of_difference(self.deviations, correlation) / math.sqrt(self.n)

    def p(self, correlation: float) -> float:
        return float(2 * stdtr(self.n - 1, -max(self.lead - self._step, 0) / self.error(correlation)))

    def ends(self, correlation: float) -> tuple[float, float]:
        half = float(stdtrit(self.n - 1, 1 - ALPHA / 2)) * self.error(correlation) + self._step
        return self.lead - half, self.lead + half

    @property
    def least_correlation(self) -> float:
        """At which the lead is significant. Above 1 if it never is."""
        (first, second), allowed = (
            self.deviations,
            self.n * (max(self.lead - self._step, 0) / stdtrit(self.n - 1, ALPHA / 2)) ** 2,
        )
        return float((first**2 + second**2 - allowed) / (2 * first * second))
