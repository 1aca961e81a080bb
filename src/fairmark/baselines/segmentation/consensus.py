"""A consensus fuses the label maps of several raters, which must lie on the same grid. Cases are matched by name. The
output lies on the grid of the first rater who has the case.

The method `majority` takes the label that most raters chose. The method `staple` (Warfield, Zou and Wells, 2004)
estimates how reliable each rater is, separately for each case and over the whole grid. The tests compare it with
SimpleITK's STAPLE.

A tie goes to the lowest of the tied labels, which is the background if that is among them. A warning counts the tied
voxels.

A rater who has no file for a case or for a structure has no vote there, and a warning says so. An empty mask does vote,
for the background.

If some raters saved a mask as 1 and others as 255, all are read as 1, with a warning. Any other labels must have the
same numbers for all raters. Files are refused if the names of their labels show that the numbers differ.
"""

# Voxels with the same votes get the same label, so each different combination of votes (a ballot) is worked on once.

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fairmark.baselines.scans import Pieces
from fairmark.baselines.segmentation.outlines import Outlines, check_numbering, in_key_order
from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import Problem, some
from fairmark.tasks.segmentation.structures import Key

_ROUNDS = 1_000
_SETTLED = 1e-7  # the largest change in a rater's probabilities at which STAPLE ends
_TINY = 1e-300
_TIE = 1e-9


def reconciled(case: str, raters: Sequence[Outlines]) -> tuple[Sequence[Outlines], list[Problem]]:
    """A mask is saved as 1 by some programs and as 255 by others. Any other difference is the raters' own."""
    check_numbering(rater.table for rater in raters)
    drawn = [frozenset(key for key, mask in rater.masks.items() if mask) for rater in raters]
    if set(filter(None, drawn)) == {frozenset([1]), frozenset([255])} and all(rater.is_map for rater in raters):
        same = [replace(rater, masks={1: rater.masks[255]}) if 255 in rater.masks else rater for rater in raters]
        return same, [Problem("warning", "Some masks are saved as 1 and some as 255.", "All are taken as 1.")]
    raters_of = Counter(key for keys in drawn for key in keys)
    apart = [keys for keys in drawn if keys and all(raters_of[key] == 1 for key in keys) and len(keys) < len(raters_of)]
    causes = (
        f"In {case}, a rater who has {some(in_key_order(keys), 3)} shares no label with the others." for keys in apart
    )
    return raters, [
        Problem("warning", cause, "Check that all raters use the same numbers or names.", case=case) for cause in causes
    ]


class Consensus:
    """Label maps are fused as a whole. If any rater has a file for each structure, each is fused on its own."""

    def __init__(self, raters: Sequence[Outlines], method: str) -> None:
        self.grid, self._method = raters[0].on.grid, method
        self.drawn = self.tied = 0  # voxels that some rater has labelled, and those where the vote is tied
        self.fewest: dict[str, int] = {}  # raters, of each structure that some have left out
        self._layers: list[tuple[str | None, Pieces, NDArray[Any]]] = []
        keys = in_key_order(key for rater in raters for key in rater.masks)
        if all(rater.is_map for rater in raters):
            self._fuse(None, raters, keys, [0, *keys])
            return
        spellings = {key: text for rater in reversed(raters) for key, text in rater.spellings.items()}
        for key in keys:
            name, judges = spellings.get(key, str(key)), [rater for rater in raters if rater.judges(key)]
            if len(judges) < len(raters):
                self.fewest[name] = len(judges)
            self._fuse(name, judges, [key], [0, 1])

    def layers(self) -> Iterator[tuple[str | None, NDArray[Any]]]:
        """Painted one at a time, as each may be large."""
        return ((name, pieces.painted(labels)) for name, pieces, labels in self._layers)

    def _fuse(self, name: str | None, raters: Sequence[Outlines], keys: Sequence[Key], values: Sequence[Key]) -> None:
        masks = [[rater.masks.get(key) for key in keys] for rater in raters]
        pieces = Pieces((mask for row in masks for mask in row if mask), self.grid.shape)
        votes, voxels, which = ballots(list(map(pieces.numbered, masks)), pieces.sizes)
        best, tied = winners(METHODS[self._method](votes, voxels))
        self.drawn += int(voxels[votes.any(axis=1)].sum())
        self.tied += int(voxels[tied].sum())
        self._layers.append((name, pieces, np.array(values)[best][which]))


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
        for matrix, labels in zip(says, votes.T, strict=True):
            np.add.at(matrix, labels, weighted)
        says /= np.maximum(weighted.sum(axis=0), _TINY)
        logs = np.log(np.maximum(says, _TINY))
        truth = softmax(sum((matrix[labels] for matrix, labels in zip(logs, votes.T, strict=True)), prior), axis=1)
        if np.abs(says - known).max() < _SETTLED:
            break
        known = says
    return truth


def winners(support: Floats) -> tuple[Ints, Ints]:
    """For each ballot the lowest of the best labels, so that background wins a tie; and the ballots that are tied."""
    best = support >= support.max(axis=1, keepdims=True) - _TIE
    return best.argmax(axis=1), np.flatnonzero(best.sum(axis=1) > 1)


METHODS = {"majority": majority, "staple": staple}
