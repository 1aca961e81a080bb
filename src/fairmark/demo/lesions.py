"""Made-up lesions, to put into scans."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fairmark.core.arrays import Flags, Floats

TEXTURES = ("speckled", "mottled", "layered")


def ball(shape: tuple[int, ...], spacing: Any, centre: Any, diameter: float) -> Floats:
    """1 inside and 0 outside, with an edge one voxel wide. The centre is in voxels."""
    axes = np.ix_(*((np.arange(size) - at) * step for size, at, step in zip(shape, centre, spacing, strict=True)))
    distances = np.sqrt(axes[0] ** 2 + axes[1] ** 2 + axes[2] ** 2)
    return np.clip((diameter / 2 - distances) / min(spacing) + 0.5, 0, 1)


def with_spots(
    scan: NDArray[Any],
    organ: Flags,
    spacing: Any,
    lesions: int,
    contrasts: tuple[int, int],
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """A scan with dark balls of 9 to 30 mm that lie in the organ and apart, as far as there is room for them; and
    their [lesion, i j k diameter]. The scan's own noise and vessels show through."""
    room, values, spots = ndimage.distance_transform_edt(np.pad(organ, 1), spacing)[1:-1, 1:-1, 1:-1], scan * 1.0, []
    for diameter in np.exp(random.uniform(np.log(9), np.log(30), lesions)):
        if len(places := np.argwhere(room >= diameter / 2)):
            centre = random.choice(places) + random.uniform(-0.5, 0.5, 3)
            values -= random.uniform(*contrasts) * ball(scan.shape, spacing, centre, diameter)
            room[ball(scan.shape, spacing, centre, diameter + 30) > 0] = 0
            spots.append([*centre, diameter])
    return values, np.reshape(spots, (-1, 4))


def with_texture(scan: NDArray[Any], texture: str, random: np.random.Generator) -> tuple[Floats, NDArray[Any]]:
    """A scan with a ball of 16 to 20 voxels somewhere, and its first and last voxel.

    The textures have the same mean and spread, so only their pattern tells them apart.
    """
    diameter = random.uniform(16, 20)
    centre = random.uniform(diameter / 2, np.subtract(scan.shape, 1 + diameter / 2))
    if texture == "layered":
        direction = np.array([1, 0, 0]) + random.normal(0, 0.25, 3)
        waves = 2 * np.pi / random.uniform(5, 7) * direction / np.linalg.norm(direction)
        pattern = np.sin(np.tensordot(waves, np.indices(scan.shape), 1) + random.uniform(0, 7))
    else:
        pattern = ndimage.gaussian_filter(random.normal(size=scan.shape), 0.5 if texture == "speckled" else 1.5)
    inside = ball(scan.shape, (1, 1, 1), centre, diameter)
    lesion = np.median(scan) + 0.7 * scan.std() * pattern / pattern.std()
    return scan * (1 - inside) + lesion * inside, np.rint([centre - diameter / 2, centre + diameter / 2]).astype(int)
