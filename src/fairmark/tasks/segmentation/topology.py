"""Metrics of connectedness: centrelines, and Betti numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from fairmark.core.catalogue import Catalogue
from fairmark.core.metric import Bound, Parameter
from fairmark.tasks.segmentation.betti import count_cavities, count_components, count_loops
from fairmark.tasks.segmentation.masks import Mask
from fairmark.tasks.segmentation.pair import Pair, Space
from fairmark.tasks.segmentation.skeletons import skeleton

CATALOGUE = Catalogue("segmentation")


@CATALOGUE.declare(
    direction="higher",
    best=1.0,
    worst=0.0,
    parameters=(
        Parameter(
            "axes",
            "auto",
            "The order of the axes, on which thinning depends. `ijk`: the fastest-stored first, as nibabel reads a "
            "file. `kji`: the reverse, as SimpleITK gives it. `auto`: `ijk` for a scan, rows first for a picture, and "
            "an array's own order.",
            ("auto", "ijk", "kji"),
        ),
        Parameter(
            "no_skeleton",
            "mask",
            "Thinning in 3D can erase a whole mask, such as a cube of even width. `mask`: the mask is then used as "
            "its skeleton. `zero`: the score is 0.",
            ("mask", "zero"),
            quiet=True,
        ),
    ),
    symmetric=True,
    aliases=("centreline_dice", "centerline_dice"),
    source="Shit et al., 2021",
)
def cldice(pair: Pair, *, axes: str, no_skeleton: str) -> float:
    """Centreline Dice: the harmonic mean of the fraction of the predicted skeleton inside the truth, and the fraction
    of the true skeleton inside the prediction. The skeletons come from scikit-image, and ignore spacing.
    """
    order = _thinning_order(pair.space, axes)

    def share_inside(mask: Mask, other: Mask) -> float:
        if len(centreline := skeleton(mask, order)):
            return float(other.contains(centreline).mean())
        return pair.tp / mask.size() if no_skeleton == "mask" else 0.0

    if not pair.tp:
        return 0.0
    precision, sensitivity = share_inside(pair.submission, pair.truth), share_inside(pair.truth, pair.submission)
    return 2 * precision * sensitivity / (precision + sensitivity) if precision + sensitivity else 0.0


def _thinning_order(space: Space, axes: str) -> list[int]:
    # A submission may reach past a flat truth, and a single row is thinned as a picture.
    kept = {*space.axes, *(axis for axis in range(3) if space.shape[axis] > 1)}
    order = sorted([*kept, *(axis for axis in range(3) if axis not in kept)][: max(2, len(kept))])
    is_fastest_first = space.grid.known == "position" or space.grid.array_axes[:1] == (0,)
    is_reversed = not is_fastest_first if axes == "auto" else axes == "kji"
    return order[::-1] if is_reversed else order


_BETTI: dict[str, Any] = {
    "direction": "lower",
    "best": 0.0,
    "worst": Bound("the image's number of voxels", lambda space, _: float(math.prod(space.shape))),
    "parameters": (
        Parameter(
            "connectivity",
            "26",
            "`26`: voxels are joined by a face, an edge or a corner, which in 2D gives 8 neighbours. `6`: by a face, "
            "which in 2D gives 4. The background uses the other connectivity.",
            ("6", "26"),
        ),
    ),
    "symmetric": True,
    "without_truth": "computed",
    "source": "Hu et al., 2019",
}


def _betti_error(count: Callable[[Mask, str], int], pair: Pair, *, connectivity: str) -> float:
    return float(abs(count(pair.truth, connectivity) - count(pair.submission, connectivity)))


@CATALOGUE.declare(**_BETTI)
def betti0_error(pair: Pair, **settings: str) -> float:
    """The absolute difference between the two masks' numbers of connected components, regardless of position."""
    return _betti_error(count_components, pair, **settings)


@CATALOGUE.declare(**_BETTI)
def betti1_error(pair: Pair, **settings: str) -> float:
    """The absolute difference between the two masks' numbers of loops: tunnels in 3D, and holes in 2D."""
    return _betti_error(count_loops, pair, **settings)


@CATALOGUE.declare(**_BETTI)
def betti2_error(pair: Pair, **settings: str) -> float:
    """The absolute difference between the two masks' numbers of enclosed cavities. A 2D mask has none."""
    return _betti_error(count_cavities, pair, **settings)
