"""Choosing settings on images that are held out of the training set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from fairmark.baselines.annotation.words import highest
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.tasks.annotation import counts

Settings = dict[str, Any]

_PARTS = 5  # no more than one in so many training images is held out at a time


def combinations(candidates: Mapping[str, Sequence[Any]]) -> list[Settings]:
    return [dict(zip(candidates, values, strict=True)) for values in product(*candidates.values())]


def held_out_parts(images: int, wanted: int, groups: Any, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from and to try, until so many have been tried. A group is held out whole, or never."""
    unit_of = np.arange(images) if groups is None else _numbered(np.asarray(groups).ravel())
    unit_of = unit_of if unit_of.any() else np.arange(images)  # one group cannot be divided
    order = np.random.default_rng([seed, images]).permutation(unit_of.max() + 1)
    order = order[2 * np.bincount(unit_of)[order] <= images]  # without a larger one, little would be left to learn from
    sizes, starts = np.bincount(unit_of)[order], np.full(unit_of.max() + 1, images)
    starts[order] = sizes.cumsum() - sizes
    tried = min(wanted, images)
    part_of = starts[unit_of] * -(-tried // -(-images // _PARTS)) // tried
    for part in np.unique(part_of[starts[unit_of] < tried]):
        yield np.flatnonzero(part_of != part), np.flatnonzero(part_of == part)


def _numbered(groups: Any) -> Ints:
    return np.unique(groups.astype(str) if groups.dtype == object else groups, return_inverse=True)[1]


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
