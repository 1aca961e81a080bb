"""The added path length (`apl`) compares outlines slice by slice.

In each slice, a mask's outline is its pixels that have a side on the background or on the edge of the image. A pixel of
the true outline must be drawn if no pixel of the predicted outline in that slice is within the tolerance, which is 0 by
default.

- **The slices are those closest to axial**, according to the header. Without an orientation, they lie across the axis
  whose spacing differs from the other two, or else is the largest. If all three are equal, or with `slices=stored`,
  they lie across the axis that is stored slowest. A 2D image is one slice.
- **Only drawing has a cost.** A false positive costs nothing, and a structure that the truth lacks has no value. Noise
  has an outline everywhere, and so scores well. Report `apl` together with `nsd`, and do not rank by it alone.
- **An empty prediction** scores the whole true outline. A missing case scores an outline through every voxel.

platipy 0.7.2 differs in five ways:

- Its default tolerance is 3 mm.
- It rounds the tolerance up to whole pixels, and then reaches half a pixel further. On 1 mm pixels, its tolerance of 1
  mm equals `apl@1.5`.
- For pixels that are not square, it always uses the mean of the two sides.
- It does not count the outline along the edge of the image.
- It always slices across the third axis.
"""

# This module also declares boundary IoU, whose bands come from `bands.py`.

from __future__ import annotations

import math

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.core.catalogue import Catalogue
from fairmark.core.metric import Bound, Metric, Parameter
from fairmark.tasks.segmentation.bands import band
from fairmark.tasks.segmentation.masks import Mask
from fairmark.tasks.segmentation.nearest import distances_to
from fairmark.tasks.segmentation.pair import Pair, Space

CATALOGUE = Catalogue("segmentation")


@CATALOGUE.declare(
    direction="higher",
    best=1.0,
    worst=0.0,
    parameters=(
        Parameter("width_unit", "mm", "`voxel` ignores the spacing and measures in voxels.", ("mm", "voxel")),
        Parameter("width", 1.0, "The band's width, as in `boundary_iou@2`.", place="at"),
    ),
    symmetric=True,
    aliases=("biou",),
    source="Cheng et al., 2021",
)
def boundary_iou(pair: Pair, *, width_unit: str, width: float) -> float:
    """The IoU of the two masks' boundary bands. A mask's band is its surface voxels, plus its voxels that are less than
    the width away from a surface voxel.
    """
    steps = pair.space.steps(width_unit)
    ours, theirs = (band(mask, width, pair.space.axes, steps) for mask in (pair.truth, pair.submission))
    shared = (ours & theirs).size()
    return shared / (ours.size() + theirs.size() - shared)


def _longest_outline(space: Space, metric: Metric) -> float:
    return math.prod(space.shape) * float(space.grid.spacing[_plane(space, str(metric.settings["slices"]))].max())


@CATALOGUE.declare(
    direction="lower",
    best=0.0,
    worst=Bound("the length of an outline through every voxel", _longest_outline),
    unit="mm",
    parameters=(
        Parameter(
            "slices",
            "axial",
            "`axial`: the slices nearest to axial, by the header. With no orientation, they lie across the axis whose "
            "spacing differs from the other two, or else is the largest. `stored`: across the slowest-stored axis.",
            ("axial", "stored"),
        ),
        Parameter("tolerance", 0.0, "In millimetres within the slice, as in `apl@1`.", place="at"),
    ),
    without_truth="undefined",
    by_heading=False,  # APL is also a muscle
    aliases=("apl",),
    source="Vaassen et al., 2020",
)
def added_path_length(pair: Pair, *, slices: str, tolerance: float) -> float:
    """The length of outline that must be drawn to correct the prediction. It is the part of the true outline, slice by
    slice, that is further than the tolerance from the predicted outline. Deleting a false positive costs nothing.
    """
    plane = _plane(pair.space, slices)
    drawn = pair.submission.surface(plane)
    added = (pair.truth.surface(plane) - drawn).keys()
    if drawn and tolerance:
        distances = distances_to(added, drawn.keys(), _slices_apart(pair.space, plane, 2 * tolerance))
        added = added[distances > tolerance * (1 + 1e-6)]  # headers round the spacing
    return outline_length(added, pair.truth, plane, pair.space.grid.spacing)


def _plane(space: Space, slices: str) -> list[int]:
    """The two axes within a slice."""
    grid = space.grid
    if len(space.axes) < 3:
        across = max(axis for axis in range(3) if axis not in space.axes)
    elif slices == "stored":
        across = 2
    elif grid.known == "position":
        normals = np.linalg.inv(grid.axes)  # a row an axis
        across = _last_largest(np.abs(normals[:, 2]) / np.linalg.norm(normals, axis=1))
    else:
        square = np.isclose(np.roll(grid.spacing, 1), np.roll(grid.spacing, 2), rtol=1e-3, atol=0)
        across = _last_largest(square.astype(float) if square.any() else grid.spacing)
    return [axis for axis in range(3) if axis != across]


def _last_largest(values: Floats) -> int:
    return int(np.flatnonzero(values >= values.max() * (1 - 1e-6))[-1])


def _slices_apart(space: Space, plane: list[int], gap: float) -> Floats:
    """The steps of a grid whose slices are at least `gap` apart, so that no point is near another slice's."""
    steps, across = space.steps("mm").copy(), 3 - sum(plane)
    thickness = 1 / float(np.linalg.norm(np.linalg.inv(steps)[across]))
    steps[:, across] *= max(1.0, gap / thickness)
    return steps


def outline_length(pixels: Indices, mask: Mask, plane: list[int], spacing: Floats) -> float:
    """A pixel's length is that of its side along the outline. At a corner, it is the mean of the pixel's two sides.

    For square pixels, this gives the usual number of pixels times their width. A diagonal step counts as one side, so a
    circle measures about 10% too short.
    """
    first, second = plane
    along_first, along_second = (mask.surface([axis]).contains(pixels) for axis in (second, first))
    corners = np.count_nonzero(along_first & along_second) / 2
    return float((along_first.sum() - corners) * spacing[first] + (along_second.sum() - corners) * spacing[second])
