"""A Betti error is the absolute difference between two counts of components, loops or cavities.

It ignores where these are, so report it together with an overlap metric. Foreground voxels are connected by a face, an
edge or a corner, and background voxels only by a face. `connectivity=6` swaps the two rules. Everything outside the
image is background.

A missed structure scores the truth's count, and a spurious structure scores its own count. An empty prediction can
therefore beat one with stray islands, so do not rank by a Betti error alone. A missing case scores the number of voxels
in the image.
"""

# The counts are found on a mask's runs.

from __future__ import annotations

from itertools import product

import numpy as np

from fairmark.tasks.segmentation.components import component_numbers
from fairmark.tasks.segmentation.masks import BITS, STEPS, Mask, union

_, _Y, _Z = STEPS
# The background takes the other connectivity, or a closed wall would not separate its two sides.
_DUAL = {"6": "26", "26": "6"}
# To a voxel's neighbours in other rows.
_ACROSS = {
    "6": [_Y, -_Y, _Z, -_Z],
    "26": [x + y * _Y + z * _Z for x, y, z in product((-1, 0, 1), repeat=3) if y or z],
}


def count_components(mask: Mask, connectivity: str) -> int:
    return int(component_numbers(mask, connectivity).max(initial=-1)) + 1


def count_loops(mask: Mask, connectivity: str) -> int:
    """The tunnels of a solid, or the holes of a flat shape."""
    components, cavities = count_components(mask, connectivity), count_cavities(mask, connectivity)
    return components + cavities - euler_characteristic(mask, connectivity)


def count_cavities(mask: Mask, connectivity: str) -> int:
    """The background's components that the mask encloses. They are made of gaps between the runs of a row."""
    same_row = mask.starts[1:] >> BITS == mask.starts[:-1] >> BITS
    if not same_row.any():
        return 0
    gaps = Mask(mask.stops[:-1][same_row], mask.starts[1:][same_row])
    # Any voxel beyond the span from a row's first run to its last has a straight way out of the image.
    spans = Mask(mask.starts[np.append(True, ~same_row)], mask.stops[np.append(~same_row, True)])
    leaks = np.zeros(len(gaps.starts), bool)
    for step in _ACROSS[_DUAL[connectivity]]:
        span = spans.starts.searchsorted(gaps.starts + step, "right") - 1
        leaks |= (span < 0) | (gaps.stops + step > spans.stops[span])
    numbers = component_numbers(gaps, _DUAL[connectivity])
    return int(np.count_nonzero(np.bincount(numbers, leaks) == 0))


def euler_characteristic(mask: Mask, connectivity: str) -> int:
    """Rows, less the seams between two rows, plus the lines where four meet. A run of any of them counts 1."""

    def seam(rows: Mask, step: int) -> Mask:
        # Closed cubes hold a seam if either side has a voxel. Voxels that are joined by faces need both sides.
        return union([rows, rows.moved(step)]) if connectivity == "26" else rows & rows.moved(step)

    along_y, along_z = seam(mask, _Y), seam(mask, _Z)
    return len(mask.starts) - len(along_y.starts) - len(along_z.starts) + len(seam(along_y, _Z).starts)
