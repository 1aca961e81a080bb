"""Several raters' outlines of one case, made into one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.segmentation.outlines import Outlines, Pieces, in_key_order
from fairmark.baselines.segmentation.votes import METHODS, ballots, winners
from fairmark.tasks.segmentation.structures import Key


@dataclass
class Consensus:
    """Label maps are fused as a whole. If any rater has a file for each structure, each is fused on its own."""

    raters: Sequence[Outlines]
    method: str
    drawn: int = 0  # voxels that some rater has labelled
    tied: int = 0
    fewest: dict[str, int] = field(default_factory=dict)  # raters, of each structure that some have left out

    def layers(self) -> Iterator[tuple[str | None, NDArray[Any]]]:
        """One at a time, as each may be large. The counts are whole once all have been taken."""
        keys = in_key_order(key for rater in self.raters for key in rater.masks)
        if all(rater.is_map for rater in self.raters):
            yield None, self._fused(self.raters, keys, [0, *keys])
            return
        spellings = {key: text for rater in reversed(self.raters) for key, text in rater.spellings.items()}
        for key in keys:
            name, judges = spellings.get(key, str(key)), [rater for rater in self.raters if rater.judges(key)]
            if len(judges) < len(self.raters):
                self.fewest[name] = len(judges)
            yield name, self._fused(judges, [key], [0, 1])

    def _fused(self, raters: Sequence[Outlines], keys: Sequence[Key], values: Sequence[Key]) -> NDArray[Any]:
        masks = [[rater.masks.get(key) for key in keys] for rater in raters]
        pieces = Pieces((mask for own in masks for mask in own if mask), raters[0].on.grid.shape)
        votes, voxels, which = ballots(list(map(pieces.numbered, masks)), pieces.sizes)
        best, tied = winners(METHODS[self.method](votes, voxels))
        self.drawn += int(voxels[votes.any(axis=1)].sum())
        self.tied += int(voxels[tied].sum())
        return pieces.painted(np.array(values)[best][which])
