"""A setting with several values is tuned. Each value is tried on images that are held out of the training set, and the
value with the best `f1` is kept. The model then learns from all the training images.

At most a fifth of the images is held out at a time. If the images have groups, whole groups are held out until that
share is reached. If no value finds any word of the held-out images, the middle values are used, with a warning.
"""

# A setting's name means the same in every model, so `_RULES` has one rule for each name.

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np

from fairmark.baselines.annotation.scaling import SCALINGS
from fairmark.baselines.annotation.words import highest
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError
from fairmark.tasks.annotation import counts

_Rule = tuple[Callable[[Any], bool], str]
Settings = dict[str, Any]

_PARTS = 5  # no more than one in so many training images is held out at a time


def is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _one_of(*texts: str) -> _Rule:
    return lambda value: isinstance(value, str) and value in texts, " or ".join(texts)


def _or_none(rule: _Rule) -> _Rule:
    return lambda value: value is None or rule[0](value), rule[1]


def _each(rule: _Rule) -> _Rule:
    return lambda value: all(map(rule[0], value)) if is_several(value) else rule[0](value), rule[1]


_COUNT: _Rule = lambda value: _is_whole(value) and 0 < value < 2**31, "a whole number above 0"
_POSITIVE: _Rule = (
    lambda value: isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf,
    "a number above 0",
)
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(["beta", "mu", "C", "gamma", "floor", "samples", "sharpness"], _POSITIVE),
    **dict.fromkeys(["held_out", "visual_words", "neighbours", "components", "image_components"], _COUNT),
    "top": _or_none(_COUNT),
    "regions": _or_none((lambda value: value == "all" or _COUNT[0](value), "a whole number above 0, or all")),
    "parts": _or_none((lambda value: is_several(value) and all(map(_COUNT[0], value)), "each descriptor's length")),
    "scaling": _each(_one_of(*SCALINGS)),
    "exhaustive": (lambda value: isinstance(value, bool), "true or false"),
    "kernel": _one_of("rbf", "linear"),
    "distance": _one_of("l1", "l2"),
    "n_jobs": _or_none((lambda value: _is_whole(value) and value != 0, "a number of threads, or -1 for one a core")),
    "random_state": _or_none((lambda value: _is_whole(value) and value >= 0, "a whole number, 0 or more")),
}


def check_settings(model: str, settings: Mapping[str, Any], tuned: Collection[str]) -> None:
    for name, given in settings.items():
        if name not in _RULES or (name in tuned and given is None):
            continue
        allows, wanted = _RULES[name]
        values = list(given) if name in tuned and is_several(given) else [given]
        if not (values and all(map(allows, values))):
            several = ", or a list of them to choose from" * (name in tuned)
            raise InputError(f"{model}: {name} cannot be {given!r}.", f"Give {wanted}{several}.")


def as_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} {format(value, '.3g') if isinstance(value, float) else value}" for name, value in settings.items()
    )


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


class WordCounts:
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
