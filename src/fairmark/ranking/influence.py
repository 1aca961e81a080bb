"""Resamples of a value over many small targets, from the jackknife: see `core.tallies.OfTallies`."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from fairmark.core.arrays import Floats
from fairmark.core.tallies import FEWEST_CARRIERS, OfTallies
from fairmark.ranking.sample import Sample

_MOST_GROUPS = 2_000  # that are left out one by one; more are small, and a group's influence is that of its cases


class Linearised:
    """A resample moves the value by each unit's influence, for every time more or less than once that it is drawn."""

    def __init__(self, sample: Sample, rule: OfTallies) -> None:
        self._sample = sample
        self._changes, self._centres = [], sample.observed.copy()
        for a, algorithm in enumerate(sample.scores.algorithms):
            influence = rule.influence(sample.scores, algorithm, sample.metric, sample.attempted[a])
            is_grouped = sample.unit_count < len(sample.units) and sample.unit_count <= _MOST_GROUPS
            self._changes.append(self._of_groups(a) if is_grouped else influence.changes)
            self._centres[:-1, a][influence.carriers[:-1] < FEWEST_CARRIERS] = np.nan

    def evaluate(self, weights: Floats) -> Floats:
        """[target, algorithm, resample]"""
        surplus = np.ascontiguousarray(weights.T - 1)
        return self._centres[..., None] + np.stack([changes @ surplus for changes in self._changes], axis=1)

    def _of_groups(self, a: int) -> Any:
        """A group's cases are drawn together, so its first can stand for it."""
        sample = self._sample
        without = np.hstack(
            [sample.evaluate_one(a, (sample.units != unit)[None] * 1.0) for unit in range(sample.unit_count)]
        )
        changes = np.nan_to_num(sample.observed[:, a, None] - without)
        firsts = np.unique(sample.units, return_index=True)[1]
        places = sparse.csr_array(
            (np.ones(len(firsts)), (range(len(firsts)), firsts)), (len(firsts), len(sample.units))
        )
        return sparse.csr_array(changes) @ places
