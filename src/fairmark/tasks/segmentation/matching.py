"""Lesion-wise metrics treat each connected component of a structure as one lesion, and pair true and predicted ones.

The pairing is controlled by the metric's parameters, such as `connectivity`, `pairing`, `overlap`, `dilation`,
`min_size` and `min_volume`. By default, lesions are 26-connected and are paired one to one, and a single shared voxel
is enough. A true lesion below the minimum size does not need to be found, and finding it is not a false positive. A
false component counts however small it is.

Each metric is computed per case and then averaged over the cases. A false lesion in a healthy case scores worst. The
exceptions are `lesion_recall` and `false_negative_volume`, which have no value if there is nothing to find.

With `overlap=0.5`, `lesion_precision`, `lesion_recall` and `lesion_f1` equal panoptica's `prec`, `rec` and `rq` with
its default matching. In 2D, also set `connectivity=6`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Floats, Indices, starts_of
from fairmark.core.assignment import cheapest, one_to_one
from fairmark.core.cache import cached_property
from fairmark.core.errors import InputError, Message
from fairmark.core.metric import spell
from fairmark.tasks.segmentation.components import Objects, dilated
from fairmark.tasks.segmentation.masks import Mask
from fairmark.tasks.segmentation.pair import Pair, Space

_PAIR_BONUS = 1e-6  # of two pairings with the same summed Dice, that with more pairs wins


@dataclass(frozen=True)
class LesionRules:
    """The parameters that `lesions.py` declares."""

    connectivity: str = "26"
    pairing: str = "any"
    dilation: int = 0
    overlap: float = 0.0
    min_size: int = 0
    min_volume: float = 0.0
    over_volume: float = 0.0
    under_volume: float | None = None
    found_dice: float = 0.0
    filter_both_sides: bool = False  # version 1 of the scoring rules

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> LesionRules:
        return cls(**{part.name: settings[part.name] for part in fields(cls) if part.name in settings})

    def __str__(self) -> str:
        """`connectivity=26,pairing=most`, and whichever others are set."""
        return ",".join(f"{part.name}={spell(value)}" for part in fields(self) if (value := getattr(self, part.name)))

    def admit(self, sizes: Indices, space: Space) -> Flags:
        """Which lesions of these sizes count."""
        volumes, rounding = sizes * space.voxel_mm3, 1 - 1e-6  # headers round the spacing
        is_large = (sizes >= self.min_size) & (volumes >= self.min_volume * rounding) & (volumes > self.over_volume)
        return is_large if self.under_volume is None else is_large & (volumes < self.under_volume * rounding)


@dataclass(frozen=True, eq=False)
class Matching:
    rules: LesionRules
    lesions: Objects
    components: Objects
    counted: Flags  # [lesion]
    false: Flags  # [component]
    links: tuple[Indices, Indices, Indices]  # of each pair, by lesion: the lesion, the component, their shared voxels

    @cached_property
    def answered(self) -> Indices:
        """[lesion]: the voxels of the components that are paired with it."""
        return self._by_lesion(self.components.sizes[self.links[1]])

    @cached_property
    def dice(self) -> Floats:
        return 2 * self._by_lesion(self.links[2]) / (self.lesions.sizes + self.answered)

    @property
    def iou(self) -> Floats:
        return self.dice / (2 - self.dice)

    @property
    def paired(self) -> Flags:
        """[lesion], of those that count."""
        return self.counted & (self.answered > 0)

    @property
    def found(self) -> Flags:
        return self.paired & (self.dice >= self.rules.found_dice)

    @property
    def counts(self) -> tuple[int, int, int]:
        """TP, FP and FN."""
        return int(self.found.sum()), int(self.false.sum()), int((self.counted & ~self.found).sum())

    def masks(self) -> Iterator[tuple[Mask, Mask]]:
        """Each paired lesion, and its components together."""
        lesions, components, _ = self.links
        firsts = starts_of(lesions)
        for lesion, partners in zip(lesions[firsts], np.split(components, firsts[1:]), strict=False):
            if self.counted[lesion]:
                yield self.lesions.mask([lesion]), self.components.mask(partners)

    def _by_lesion(self, amounts: Indices) -> Indices:
        return np.bincount(self.links[0], amounts, len(self.lesions)).astype(np.int64)


def match(pair: Pair, settings: Mapping[str, Any]) -> Matching:
    rules = LesionRules.of(settings)
    return pair.remembered(rules, lambda: _match(pair, rules))


def _match(pair: Pair, rules: LesionRules) -> Matching:
    lesions, components, links = pair.remembered((rules.connectivity, rules.dilation), lambda: _touching(pair, rules))
    ours, theirs, shared = links
    counted = rules.admit(lesions.sizes, pair.space)
    false = rules.admit(components.sizes, pair.space) if rules.filter_both_sides else np.ones(len(components), bool)
    sums = lesions.sizes[ours] + components.sizes[theirs]
    dice, allowed = 2 * shared / sums, (shared >= rules.overlap * (sums - shared) * (1 - 1e-12)) & false[theirs]
    if rules.pairing == "most":
        false[theirs[allowed & ~counted[ours]]] = False
        kept = np.flatnonzero(allowed & counted[ours])
        kept = kept[one_to_one(ours[kept], theirs[kept], 1 - dice[kept])]
    elif rules.pairing == "dice":
        kept = np.flatnonzero(allowed & (dice >= _PAIR_BONUS))
        kept = kept[
            cheapest(ours[kept], theirs[kept], 1 - dice[kept], 1 + _PAIR_BONUS, (len(lesions), len(components)))
        ]
    else:
        kept = np.flatnonzero(allowed)
    kept = np.sort(kept)
    false[theirs[kept]] = False
    return Matching(rules, lesions, components, counted, false, (ours[kept], theirs[kept], shared[kept]))


def _touching(pair: Pair, rules: LesionRules) -> tuple[Objects, Objects, tuple[Indices, Indices, Indices]]:
    """The lesions, the components, and each pair of them that touches, with the voxels that the two share."""
    if pair.instances:
        if rules.dilation:
            cause = Message(
                "A dilation joins components into lesions, but {instances} says that each label is one lesion."
            )
            raise InputError(cause, "Leave out one of the two.")
        lesions, components = map(Objects.of, pair.instances)
        return lesions, components, lesions.overlaps(components)
    components = Objects.components_of(pair.submission, rules.connectivity)
    reach = Objects.components_of(dilated(pair.truth, rules.dilation), rules.connectivity)
    if not rules.dilation:
        return reach, components, reach.overlaps(components)
    within = reach.starts.searchsorted(pair.truth.starts, "right") - 1
    lesions = Objects(pair.truth.starts, pair.truth.stops, reach.numbers[within])
    (ours, theirs, _), inner, width = reach.overlaps(components), lesions.overlaps(components), len(components)
    shared = np.zeros(len(ours), np.int64)
    shared[(ours * width + theirs).searchsorted(inner[0] * width + inner[1])] = inner[2]
    return lesions, components, (ours, theirs, shared)
