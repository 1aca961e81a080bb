"""Choosing settings on images that are held out of the training set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from fairmark.baselines.annotation.words import highest
from fairmark.core.combine import Flags, Floats, Ints
from fairmark.tasks.annotation import counts

Settings = dict[str, Any]

_PARTS = 5  # no more than one in so many training images is held out at a time


def combinations(candidates: Mapping[str, Sequence[Any]]) -> list[Settings]:
    return [dict(zip(candidates, values, strict=True)) for values in product(*candidates.values())]


def held_out_parts(images: int, wanted: int, groups: Any, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from and to try, until so many have been tried. A group is held out whole."""
    unit_of = np.arange(images) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1].ravel()
    unit_of = unit_of if unit_of.any() else np.arange(images)  # one group cannot be divided
    order = np.random.default_rng([seed, images]).permutation(unit_of.max() + 1)
    sizes = np.bincount(unit_of)[order]
    starts = np.empty_like(sizes)
    starts[order] = sizes.cumsum() - sizes
    tried = min(wanted, images)
    part_of = starts[unit_of] * -(-tried // -(-images // _PARTS)) // tried
    for part in np.unique(part_of[starts[unit_of] < tried]):
        if (rest := np.flatnonzero(part_of != part)).size:
            yield rest, np.flatnonzero(part_of == part)


class Tally:
    """How often each word is right, given and true under each of several settings."""

    def __init__(self, settings: int, words: int, top: int) -> None:
        self._counts, self._top = np.zeros((3, settings, words)), top

    def add(self, setting: int, scores: Floats, carried: Flags) -> None:
        given = highest(scores, self._top)
        self._counts[:, setting] += (given & carried).sum(axis=0), given.sum(axis=0), carried.sum(axis=0)

    def f1(self) -> Floats:
        """[setting]: the metric `f1` at `all`."""
        terms = counts.precision, counts.recall, counts.is_carried
        return np.nan_to_num(counts.harmonic_mean(*(term(*self._counts).sum(axis=1) for term in terms)))
