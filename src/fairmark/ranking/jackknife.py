"""The intervals and tests of `map` and `mar` for boxes come from the jackknife.

Computing them again for each resample would be slow, and would lose the rare classes. The jackknife measures how much
the value falls without each image, or each patient.

- A small test set overestimates mAP, so an interval reaches further down than up. It is meant to hold both the value of
  an infinite test set and the average value of test sets of this size.
- Pairs are compared by a t test with the jackknife's standard error, which does not depend on the scale of either
  algorithm's scores. Its degrees of freedom count the images that contribute to the difference.
- Interpolated precision moves in steps, so one more hit can add 1/11 under `voc2007`. A lead counts in the test only as
  far as the uninterpolated precision shows it too.
- A class that appears in fewer than 10 images or patients has no interval of its own.
"""

from __future__ import annotations

import numpy as np
from scipy.special import stdtr

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import divide
from fairmark.core.jackknife import Jackknife
from fairmark.core.tallies import FEWEST_CARRIERS
from fairmark.ranking.sample import ROUNDING, MetricSample


class JackknifeResamples:
    """A unit that is drawn k times moves the value by k - 1 times its influence.

    Every other resample is also corrected for the estimated bias. So an interval holds both the value that test sets
    of this size give on average, and that of an endless one.
    """

    def __init__(self, sample: MetricSample) -> None:
        self._firsts = np.unique(sample.units, return_index=True)[1]
        self._found = [sample.jackknife(a) for a in range(len(sample.skipped))]
        self._rows = [_rows(found, sample) for found in self._found]
        self._centres = sample.observed.copy()
        self.effective_units = np.empty(sample.observed.shape)
        for a, (found, rows) in enumerate(zip(self._found, self._rows, strict=True)):
            known = found.carriers[:-1][found.carriers[:-1] > 0]
            overall = min(found.carriers[-1], len(known) ** 2 / (1 / known).sum()) if len(known) else 0
            self.effective_units[:, a] = np.append(found.carriers[:-1], overall)[rows]
            self._centres[np.append(found.carriers[:-1] < FEWEST_CARRIERS, False)[rows], a] = np.nan

    def evaluate(self, weights: Floats) -> Floats:
        """[target, algorithm, resample]"""
        surplus, is_corrected = np.ascontiguousarray(weights.T[self._firsts] - 1), np.arange(len(weights)) % 2
        moves = [
            (found.changes @ surplus - found.bias[:, None] * is_corrected)[rows]
            for found, rows in zip(self._found, self._rows, strict=True)
        ]
        return self._centres[..., None] + np.stack(moves, axis=1)


def jackknife_test(pair: MetricSample) -> Floats:
    """Two-sided p for each target: Student's t, with the jackknife's standard error of the difference.

    The degrees of freedom count the units that carry the variance, so k units that differ alike tell about as much as
    in a sign test. A lead counts only as far as the smooth stand-in has it too.
    """
    first, second = pair.jackknife(0), pair.jackknife(1)
    ours, theirs = _rows(first, pair), _rows(second, pair)
    reported, smooth = first.values[ours] - second.values[theirs], first.smooth[ours] - second.smooth[theirs]
    lead = np.where(reported * smooth > 0, np.minimum(np.abs(reported), np.abs(smooth)), 0)
    squares = (first.changes[ours] - second.changes[theirs]).power(2)
    variance, fourth = squares.sum(axis=1), squares.power(2).sum(axis=1)
    carriers = np.minimum(first.carriers[ours], second.carriers[theirs])
    freedom = np.nan_to_num(divide(variance**2, fourth), nan=pair.unit_count - 1).clip(min=1)
    p = 2 * stdtr(freedom, -lead / np.maximum(np.sqrt(variance), ROUNDING))
    # However well they agree, the few units that have the target can tell no more than their signs.
    return np.where(lead > ROUNDING, np.maximum(p, 2.0 ** np.clip(1 - carriers, -1000, 0)), 1.0)


def _rows(found: Jackknife, sample: MetricSample) -> Ints:
    places = {target: row for row, target in enumerate(found.targets)}
    return np.array([places[target] for target in sample.targets])
