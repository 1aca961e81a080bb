"""Several raters' outlines of one case, made into one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.segmentation.outlines import Outlines, Pieces, in_key_order
from fairmark.baselines.segmentation.votes import METHODS, ballots, winners
from fairmark.core.errors import Problem, some
from fairmark.tasks.segmentation.structures import Key


def reconciled(case: str, raters: Sequence[Outlines]) -> tuple[Sequence[Outlines], list[Problem]]:
    """A mask is saved as 1 by some programs and as 255 by others. Any other difference is the raters' own."""
    drawn = [frozenset(key for key, mask in rater.masks.items() if mask) for rater in raters]
    if set(filter(None, drawn)) == {frozenset([1]), frozenset([255])} and all(rater.is_map for rater in raters):
        same = [replace(rater, masks={1: rater.masks[255]}) if 255 in rater.masks else rater for rater in raters]
        return same, [Problem("warning", "Some masks are saved as 1 and some as 255.", "All are taken as 1.")]
    raters_of = Counter(key for own in drawn for key in own)
    apart = [own for own in drawn if own and all(raters_of[key] == 1 for key in own) and len(own) < len(raters_of)]
    causes = (
        f"In {case}, a rater who has {some(in_key_order(own), 3)} shares no label with the others." for own in apart
    )
    return raters, [
        Problem("warning", cause, "Check that all number or name them alike.", case=case) for cause in causes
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
        pieces = Pieces((mask for own in masks for mask in own if mask), self.grid.shape)
        votes, voxels, which = ballots(list(map(pieces.numbered, masks)), pieces.sizes)
        best, tied = winners(METHODS[self._method](votes, voxels))
        self.drawn += int(voxels[votes.any(axis=1)].sum())
        self.tied += int(voxels[tied].sum())
        self._layers.append((name, pieces, np.array(values)[best][which]))
