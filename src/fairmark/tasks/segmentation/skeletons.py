"""`cldice` uses the skeletons of scikit-image: Zhang's thinning in 2D, and Lee's in 3D. They ignore the spacing.

- **The skeleton depends on the order and direction of the axes.** A scan is thinned as nibabel reads it, as in
  MetricsReloaded and TopCoW. A picture is thinned with its rows first, and an array in its own order.
  `cldice(axes=kji)` matches code that thins arrays from SimpleITK.
- **Thinning in 3D can erase a component**, such as a straight bar of even width. That component then has no centreline
  to miss. If a mask's whole skeleton is empty, the mask is used instead, so a perfect prediction still scores 1. TopCoW
  gives 0 in this case, and so does `cldice(no_skeleton=zero)`.
- **If neither skeleton touches the other mask**, the score is 0. MetricsReloaded gives NaN.
"""

# Thinning looks only at a voxel's neighbours, so a component has the same skeleton in a box as in the whole image.

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from fairmark.core.arrays import Indices, ranges, starts_of
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_THINNED_VOXELS
from fairmark.tasks.segmentation.components import component_numbers
from fairmark.tasks.segmentation.masks import Mask, bounds, pack, unpack

_SMALL = 2**15  # voxels of a box that is thinned sooner than it is split
_TILE = 16  # small components that start in one cube of this side share a box, so that noise takes few calls
_PIECE = 2**12  # runs painted at a time
# A truth is thinned once for all submissions.
_KNOWN: WeakKeyDictionary[Mask, dict[tuple[int, ...], Indices]] = WeakKeyDictionary()


def skeleton(mask: Mask, axes: Sequence[int]) -> Indices:
    """The keys of its voxels, in no order. `axes` are those of the grid that the thinned array has, in its order."""
    if not mask:
        return np.zeros(0, np.int64)
    known = _KNOWN.setdefault(mask, {})
    if tuple(axes) not in known:
        known[tuple(axes)] = np.concatenate([_thin(part, axes) for part in _parts(mask)])
    return known[tuple(axes)]


def _parts(mask: Mask) -> list[Mask]:
    """Groups of whole components, if their boxes hold fewer voxels than the box around all."""
    whole = _box_voxels(mask)
    if whole <= _SMALL:
        return [mask]
    numbers = component_numbers(mask, "26")
    order = numbers.argsort(kind="stable")
    firsts = starts_of(numbers[order])
    low = np.minimum.reduceat(unpack(mask.starts[order]), firsts, axis=1)
    high = np.maximum.reduceat(unpack(mask.stops[order] - 1), firsts, axis=1)
    is_small = (high - low < _TILE).all(axis=0)
    _, groups = np.unique(np.where(is_small, pack(*low // _TILE), -1 - np.arange(len(firsts))), return_inverse=True)
    order = groups[numbers].argsort(kind="stable")
    pieces = np.split(order, starts_of(groups[numbers[order]])[1:])
    parts = [Mask(mask.starts[runs], mask.stops[runs]) for runs in pieces]
    return parts if sum(map(_box_voxels, parts)) < whole else [mask]


def _box_voxels(mask: Mask) -> float:
    low, high = bounds([mask])
    return float(np.prod(high - low + 1.0))


def _thin(mask: Mask, axes: Sequence[int]) -> Indices:
    from skimage.morphology import skeletonize

    if (voxels := _box_voxels(mask)) > MAX_THINNED_VOXELS:
        raise InputError(
            f"cldice would thin a box of {voxels:,.0f} voxels, past the limit of {MAX_THINNED_VOXELS:,}.",
            "Crop the images, or leave out cldice.",
        )
    low, high = bounds([mask])
    if len(axes) == 3:  # scikit-image thins an array of one slice by another rule
        high[axes[0]] = max(high[axes[0]], low[axes[0]] + 1)
    width, height, depth = high - low + 1
    box = np.zeros(width * height * depth, bool)
    for first in range(0, len(mask.starts), _PIECE):
        starts, stops = mask.starts[first : first + _PIECE], mask.stops[first : first + _PIECE]
        x, y, z = unpack(starts - pack(*low))
        box[ranges((z * height + y) * width + x, stops - starts)] = True
    order = [*axes, *(axis for axis in range(3) if axis not in axes)]
    image = box.reshape((width, height, depth), order="F").transpose(order)
    thinned = skeletonize(image if len(axes) == 3 else image[:, :, 0])  # type: ignore[no-untyped-call]
    found = np.array(np.unravel_index(np.flatnonzero(thinned), image.shape))
    return pack(*found[np.argsort(order)] + low[:, None])
