"""Wilcoxon's signed-rank test as test-then-rank uses it: by the normal approximation, with corrections for ties
and continuity, and without the cases that show no difference.
"""

from __future__ import annotations

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.ranking.rules import ALPHA

_CRITICAL = NormalDist().inv_cdf(1 - ALPHA)


def signed_ranks(differences: Floats) -> Floats:
    """Along the last axis: the rank of each difference's size, with its sign; 0 for 0 and for NaN."""
    differences = np.nan_to_num(differences)
    sizes = np.abs(differences)
    order = sizes.argsort(axis=-1)
    ordered = np.take_along_axis(sizes, order, axis=-1)
    places = np.arange(sizes.shape[-1])
    first = np.maximum.accumulate(np.where(np.diff(ordered, prepend=-1) > 0, places, 0), axis=-1)
    last = np.minimum.accumulate(np.where(np.diff(ordered, append=np.inf) > 0, places, len(places))[..., ::-1], axis=-1)
    ranks = np.empty_like(sizes)
    np.put_along_axis(ranks, order, (first + last[..., ::-1]) / 2 + 1, axis=-1)
    return np.sign(differences) * (ranks - (sizes == 0).sum(axis=-1, keepdims=True))


def outcome(differences: Floats) -> Floats:
    """1 where the differences are significantly above 0, one-sided; -1 where they are below; else 0."""
    ranks = signed_ranks(differences)
    return _decide(ranks.sum(axis=-1), np.square(ranks).sum(axis=-1))


def weighted_outcome(differences: Floats, counts: NDArray[np.float32]) -> Floats:
    """The same for one row of differences, each repeated as often as a column of counts[case, weighting] says."""
    kept = np.flatnonzero(np.nan_to_num(differences))
    kept = kept[np.abs(differences[kept]).argsort()]
    starts = np.flatnonzero(np.diff(np.abs(differences[kept]), prepend=-1))
    tied, signs = counts[kept], np.sign(differences[kept]).astype(np.float32)
    if len(starts) < len(kept):
        signed, tied = np.add.reduceat(tied * signs[:, None], starts), np.add.reduceat(tied, starts)
        signs = np.ones(len(starts), np.float32)
    else:
        signed = tied
    ranks, passed = tied * np.float32(0.5), np.full(counts.shape[1], 0.5, np.float32)
    for rank, row in zip(ranks, tied, strict=True):  # several times faster than cumsum along this axis
        rank += passed
        passed += row
    squares = np.einsum("cr,cr,cr->r", tied, ranks, ranks)
    ranks *= signed
    return _decide(signs @ ranks, squares)


def _decide(total: NDArray[Any], squares: NDArray[Any]) -> Floats:
    """Were the signs random, the sum of the signed ranks would have the sum of their squares as its variance."""
    return np.sign(total) * (np.abs(total) - 1 > _CRITICAL * np.sqrt(squares))
