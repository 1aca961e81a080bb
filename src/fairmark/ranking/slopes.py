"""AUROC can be tested through each case's slope: how much the value changes with that case's weight.

If every class has 1,000 cases or more, or if cases times classes exceed 2 million, `auroc` and `ap` are not computed
again for each resample. A resample moves them by each case's first-order influence, and the test flips the signs of the
units' shares of the difference.

`fairmark rank --test delong` gives the test of DeLong, DeLong and Clarke-Pearson (1988), with its interval for the
difference. Holm's correction still applies, and each algorithm's own interval still comes from the bootstrap.

- With several cases for each patient, it uses Obuchowski's variance (1997) for clustered data, and Student's t.
- With more than two classes, it tests each class against the rest. Their mean is tested through the mean of the
  classes' components.
- With several training runs, the test for training runs is used instead, with a warning.
- It is refused if another metric decides, and for the AUROC of a detection task.
- Any metrics that follow `auroc` get the randomisation test, with a warning.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from fairmark.core.arrays import Floats
from fairmark.core.combine import HasPlacements, HasSlopes
from fairmark.core.metric import Metric
from fairmark.core.ranking_rules import ALPHA
from fairmark.ranking.repeats import single_runs
from fairmark.ranking.sample import MetricSample


def takes_delong(metric: Metric) -> bool:
    return isinstance(metric.definition.combine, HasPlacements)


def delong(pair: MetricSample, differences: Floats) -> tuple[Floats, Floats]:
    """Two-sided p and ends[low or high], by target (DeLong, DeLong and Clarke-Pearson, 1988).

    Where a unit holds several cases, the variance is Obuchowski's (1997), and Student's t replaces the normal
    distribution, as patients are often few.
    """
    p, half = np.ones(len(differences)), np.full(len(differences), np.nan)
    is_grouped = pair.unit_count < len(pair.units)
    for t, (variance, units) in _variances(pair):
        z = abs(differences[t]) / np.sqrt(variance) if variance > 0 else np.inf
        tail = stdtr(units - 1, -z) if is_grouped else ndtr(-z)
        # However little they vary, so many units can tell no more than their signs.
        p[t] = max(2 * tail, 2.0 ** max(1 - units, -1000))
        half[t] = np.sqrt(variance) * (stdtrit(units - 1, 1 - ALPHA / 2) if is_grouped else ndtri(1 - ALPHA / 2))
    return p, np.array([differences - half, differences + half]).clip(-1, 1)


def _variances(pair: MetricSample) -> Iterator[tuple[int, tuple[float, int]]]:
    """Of the difference, with the number of units, for the targets that have two units on each side."""
    rule, chosen = pair.metric.definition.combine, pair.attempted.all(axis=0)
    assert isinstance(rule, HasPlacements)
    first, second = (rule.placements(pair.scores, algorithm, chosen) for algorithm in pair.scores.algorithms)
    for t, target in enumerate(pair.targets):
        if target not in first or (sizes := pair.count_units(first[target][1])).min() < 2:
            continue
        sums, units = pair.by_unit(first[target][0] - second[target][0]), int(pair.count_units(chosen))
        variance = (sizes / (sizes - 1)) @ np.square(sums).sum(axis=1) + 2 * units / (units - 1) * sums[0] @ sums[1]
        yield t, (max(float(variance), 0), units)


def is_tested_by_slopes(sample: MetricSample) -> bool:
    rule = sample.metric.definition.combine
    return isinstance(rule, HasSlopes) and rule.is_too_large(single_runs(sample).scores)


def unit_terms(pair: MetricSample, differences: Floats) -> Floats:
    """[target, unit]: terms that sum to the difference, to be randomised as those of a mean are."""
    rule, chosen = pair.metric.definition.combine, pair.attempted.all(axis=0)
    assert isinstance(rule, HasSlopes)
    first, second = (rule.case_slopes(pair.scores, algorithm, chosen) for algorithm in pair.scores.algorithms)
    terms = np.zeros((len(pair.targets), len(chosen)))
    for t, target in enumerate(pair.targets):
        if target in first:
            terms[t] = (first[target] - second[target]).sum(axis=0)
            terms[t] += chosen * (differences[t] - terms[t].sum()) / chosen.sum()
    return pair.by_unit(terms)
