"""One label from several raters': by majority, or by STAPLE (Warfield, Zou and Wells, 2004).

Voxels on which all raters say the same things have the same answer, so only the different ballots are worked on.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from fairmark.core.arrays import Floats, Ints

_ROUNDS = 1_000
_SETTLED = 1e-7  # the largest change in a rater's probabilities at which STAPLE ends
_TINY = 1e-300
_TIE = 1e-9


def ballots(raters: Sequence[Ints], sizes: Ints) -> tuple[Ints, Floats, Ints]:
    """The different [ballot, rater]; the voxels that have each; and which each piece has."""
    which = np.zeros(len(sizes), np.int64)
    for labels in raters:
        _, first, which = np.unique(which * (labels.max() + 1) + labels, return_index=True, return_inverse=True)
    return np.column_stack([labels[first] for labels in raters]), np.bincount(which, sizes).astype(float), which


def majority(votes: Ints, voxels: Floats) -> Floats:
    """[ballot, label]: the share of the raters."""
    shares = np.zeros((len(votes), votes.max() + 1))
    for labels in votes.T:
        shares[np.arange(len(votes)), labels] += 1
    return shares / votes.shape[1]


def staple(votes: Ints, voxels: Floats) -> Floats:
    """[ballot, label]: the probability that it is the true one.

    Each rater has a probability of saying each label for each true one. Those and the truth are estimated from one
    another in turn, starting from the shares of the votes. The prior is each label's share of all votes, and stays.
    """
    truth = majority(votes, voxels)
    prior = np.log(np.maximum(voxels @ truth, _TINY))
    known: Floats = np.zeros(())
    for _ in range(_ROUNDS):
        weighted, says = truth * voxels[:, None], np.zeros((votes.shape[1], len(prior), len(prior)))
        for own, labels in zip(says, votes.T, strict=True):
            np.add.at(own, labels, weighted)
        says /= np.maximum(weighted.sum(axis=0), _TINY)
        logs = np.log(np.maximum(says, _TINY))
        truth = softmax(sum((own[labels] for own, labels in zip(logs, votes.T, strict=True)), prior), axis=1)
        if np.abs(says - known).max() < _SETTLED:
            break
        known = says
    return truth


def winners(support: Floats) -> tuple[Ints, Ints]:
    """For each ballot the lowest of the best labels, so that background wins a tie; and the ballots that are tied."""
    best = support >= support.max(axis=1, keepdims=True) - _TIE
    return best.argmax(axis=1), np.flatnonzero(best.sum(axis=1) > 1)


METHODS = {"majority": majority, "staple": staple}
