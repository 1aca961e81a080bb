"""Slips that no header can show: an array that was flipped, transposed or inverted."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations, product

import numpy as np

from fairmark.core.indices import Indices
from fairmark.formats.volumes.volume import Note, Shape
from fairmark.tasks.segmentation.masks import Mask, pack, unpack
from fairmark.tasks.segmentation.pair import Pair

_SAMPLE = 2000
_GOOD = 0.75  # a Dice that needs no explaining
_GAIN = 0.35

_MIRRORED = Note(
    "it would fit the truth far better flipped or transposed, though its header matches. It is scored as it is.",
    "Check that the array is saved in the input image's axis order, and that left and right are not swapped.",
    revealing=True,
)
_INVERTED = Note(
    "it would fit the truth far better with mask and background swapped. It is scored as it is.",
    "Save the background as 0. In a palette picture it is the index that counts, not the colour.",
    revealing=True,
)


def inversion_note(pairs: Sequence[Pair]) -> Note | None:
    if len(pairs) != 1 or not (pair := pairs[0]).submission:
        return None
    return _INVERTED if 2 * pair.fn >= _GOOD * (2 * pair.fn + pair.tn + pair.tp) else None


def mirroring_note(pairs: Sequence[Pair], shape: Shape) -> Note | None:
    pairs = [pair for pair in pairs if pair.submission]
    submitted = sum(pair.tp + pair.fp for pair in pairs)
    both = submitted + sum(pair.tp + pair.fn for pair in pairs)
    dice = 2 * sum(pair.tp for pair in pairs) / both if pairs else 1
    if dice >= _GOOD:
        return None
    stride = -(-submitted // _SAMPLE)
    hits = sum(pair.truth.contains(_turned(_every(pair.submission, stride), shape)).sum(axis=1) for pair in pairs)
    return _MIRRORED if 2 * np.max(hits) * stride / both >= max(_GOOD, dice + _GAIN) else None


def _every(mask: Mask, stride: int) -> Indices:
    ends = np.cumsum(mask.stops - mask.starts)
    picks = np.arange(stride // 2, ends[-1], stride)
    run = ends.searchsorted(picks, "right")
    return mask.stops[run] - (ends[run] - picks)


def _turned(keys: Indices, shape: Shape) -> Indices:
    """The keys under each flip and axis order that keeps the shape, one a row."""
    ways = [(axis, size - 1 - axis) for axis, size in zip(unpack(keys), shape, strict=True)]
    orders = [order for order in permutations(range(3)) if tuple(shape[axis] for axis in order) == shape]
    return np.array([pack(*axes) for order in orders for axes in product(*(ways[axis] for axis in order))])
