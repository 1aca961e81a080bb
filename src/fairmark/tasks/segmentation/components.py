"""The connected components of two masks, and how they overlap. All is done on the runs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.assignment import linked
from fairmark.core.indices import ranges
from fairmark.tasks.segmentation.masks import STEPS, Mask

_, _Y, _Z = STEPS
# The later rows that a run can touch, each with how far past its own ends it reaches there.
_NEIGHBOURS = {
    "6": {_Y: 0, _Z: 0},
    "18": {_Y: 1, _Z: 1, _Z - _Y: 0, _Z + _Y: 0},
    "26": {_Y: 1, _Z: 1, _Z - _Y: 1, _Z + _Y: 1},
}


@dataclass(frozen=True, eq=False)
class Overlaps:
    lesion_sizes: Ints  # of the truth's components, in voxels
    answer_sizes: Ints  # of the submission's
    lesions: Ints  # of each pair that overlaps
    answers: Ints
    shared: Ints


def overlaps(truth: Mask, submission: Mask, shared: Mask, connectivity: str) -> Overlaps:
    sizes, owners = [], []
    for mask in (truth, submission):
        numbers = _components(mask, connectivity)
        sizes.append(np.bincount(numbers, mask.stops - mask.starts).astype(np.int64))
        owners.append(numbers[mask.starts.searchsorted(shared.starts, "right") - 1].astype(np.int64))
    width = len(sizes[1]) or 1
    pairs, places = np.unique(owners[0] * width + owners[1], return_inverse=True)
    voxels = np.bincount(places, shared.stops - shared.starts).astype(np.int64)
    return Overlaps(sizes[0], sizes[1], pairs // width, pairs % width, voxels)


def _components(mask: Mask, connectivity: str) -> Ints:
    """[run]: the number of its component."""
    if not mask:
        return np.zeros(0, int)
    runs, neighbours = [], []
    for step, reach in _NEIGHBOURS[connectivity].items():
        firsts = mask.stops.searchsorted(mask.starts + step - reach, "right")
        counts = mask.starts.searchsorted(mask.stops + step + reach) - firsts
        runs.append(np.arange(len(firsts)).repeat(counts))
        neighbours.append(ranges(firsts, counts))
    return linked(np.concatenate(runs), np.concatenate(neighbours), len(mask.starts))
