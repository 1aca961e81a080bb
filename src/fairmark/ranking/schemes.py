"""A scheme is a way to turn per-case scores into the value that is ranked.

- `mean` ranks the mean over cases, or whatever else the metric defines to combine its cases.
- `median` ranks the median over cases.
- `rank-then-mean` ranks the algorithms within each case, and averages those ranks. Tied algorithms share the mean of
  their ranks. Only algorithms that have all of a target's cases take part. If none has, all are ranked on the cases
  that they share.
- `test-then-rank` ranks the *tests won*: the number of rivals beaten in a one-sided Wilcoxon signed-rank test at 5%.
  That test uses the normal approximation, and is not corrected for the number of pairs.

`all` is the mean of the targets' values. A pooled metric or a published mean is always ranked by its value. `--tie` is
in the units of the ranked value. Under the last two schemes, `--cutoff` applies to the metric's mean.

The verdict says that the winner depends on the scheme if no algorithm is first, alone or tied, under all four.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fairmark.core.arrays import Flags, Floats
from fairmark.core.combine import divide, mean_over_cases, with_overall
from fairmark.ranking.classical import Weightings, outcome
from fairmark.ranking.medians import median_over_cases
from fairmark.ranking.ranks import mid_ranks
from fairmark.ranking.repeats import has_repeats, over_repeats, single_runs
from fairmark.ranking.sample import MetricSample, less

# Under these, an algorithm's value depends on its rivals and is not on the metric's scale.
RELATIVE = ("rank-then-mean", "test-then-rank")


def scheme_for(sample: MetricSample, scheme: str) -> str:
    """A pooled metric and a published mean have no values by case, and are ranked as they are."""
    return scheme if sample.scores.per_case and not sample.metric.pooled else "mean"


def under_scheme(scheme: str, sample: MetricSample) -> MetricSample:
    if scheme == "mean":
        return sample
    if scheme == "median":
        each = single_runs(sample)
        return over_repeats(each.with_values(each.values, combine=median_over_cases))
    merits, algorithms = sample.metric.sign * sample.comparable_values, len(sample.values)
    fields = sample.scores, sample.skipped, sample.units, sample.targets, sample.unit_column
    # Ranks and wins are not linear in the scores, so how much the repeats differ cannot be carried over to them.
    definition = {"resamples": sample.metric.definition.resamples and not has_repeats(sample)}
    if scheme == "test-then-rank":
        return WinCounts(*fields).with_values(merits, direction="higher", best=algorithms - 1, worst=0, **definition)
    ranks = mid_ranks(np.where(_on_equal_terms(~np.isnan(merits)), merits, np.nan))
    return MetricSample(*fields).with_values(
        ranks, combine=mean_over_cases, direction="lower", best=1, worst=algorithms, **definition
    )


def _on_equal_terms(known: Flags) -> Flags:
    """[algorithm, case, target]: the values to rank, such that each case of a target has the same rivals.

    Ranks among fewer rivals would be better ones. So only those who have all of a target's cases take part in it;
    or, if nobody has, everyone does on the cases that all have.
    """
    whole = (known | ~known.any(axis=0)).all(axis=1, keepdims=True)
    shared = (known | ~known.any(axis=1, keepdims=True)).all(axis=0)
    return known & np.where(whole.any(axis=0), whole, shared)


@dataclass(frozen=True, eq=False)
class WinCounts(MetricSample):
    """Test then rank, as in challengeR: how many rivals each beats in a one-sided Wilcoxon test, uncorrected."""

    def evaluate(self, weights: Floats) -> Floats:
        values = self.values.transpose(0, 2, 1)
        wins = np.zeros((*values.shape[:2], len(weights)))
        if (weights == 1).all():
            for a in range(1, len(values)):
                outcomes = outcome(unit_means(self, less(values[a], values[:a])))[..., None]
                wins[a] += (outcomes > 0).sum(axis=0)
                wins[:a] += outcomes < 0
        else:
            weightings = Weightings(weights.T[np.unique(self.units, return_index=True)[1]].astype(int, order="C"))
            for a, b in combinations(range(len(values)), 2):
                outcomes = np.array(list(map(weightings.outcome, unit_means(self, less(values[a], values[b])))))
                wins[a] += outcomes > 0
                wins[b] += outcomes < 0
        wins[~np.isnan(values) @ weights.T == 0] = np.nan
        combined = with_overall(self.scores.targets, wins.transpose(1, 0, 2))
        return np.array([combined[target] for target in self.targets])


def unit_means(sample: MetricSample, differences: Floats) -> Floats:
    """Along the last axis: the mean over each unit's cases that have a value."""
    return divide(sample.by_unit(np.nan_to_num(differences)), sample.by_unit(~np.isnan(differences) * 1.0))
