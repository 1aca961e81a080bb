"""A common scale for the scores of detectors, so that a paired test can exchange their predictions."""

from __future__ import annotations

import numpy as np

from fairmark.core.arrays import Floats


def ranks_from_the_top(scores: Floats, among: Floats, cases: int) -> Floats:
    """For each score: how many of `among` are higher, per case, and negated to keep the order. A tie counts half.

    Two detectors with the same FROC curve then have the same ranks at each point of it. The ranks are not divided by
    the number of predictions, because that number depends on how many weak candidates a detector lists.
    """
    ordered = np.sort(among)
    below = (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2
    return (below - len(ordered)) / max(1, cases)
