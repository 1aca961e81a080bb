"""A scan as a lattice of small cubes, each with its Riesz energies and a SIFT descriptor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fairmark.baselines.scans import Scan, extent, upright
from fairmark.descriptors import riesz, sift
from fairmark.formats.volumes.volume import Grid, Volume

SIDE = 4  # voxels
_PADDING = 8  # voxels of mirror image, so that the transform does not wrap around
_ZOOM = 2  # OpenCV blurs away a slice's finest detail, so it is enlarged first


@dataclass(frozen=True, eq=False)
class Cells:
    scan: Scan
    grid: Grid  # of the cells' centres

    @classmethod
    def read(cls, volume: Volume, spacing: float) -> Cells:
        grid = upright(volume.name, extent(volume.grid), SIDE * spacing)
        return cls(Scan.read(volume, upright(volume.name, extent(grid), spacing)).levelled(), grid)

    def texture(self) -> NDArray[np.float16]:
        """[x, y, z, value]: the root mean square of each Riesz response, and then of the intensity."""
        values = self.scan.values
        widths = [
            (_PADDING, fft.next_fast_len(size + 2 * _PADDING, real=True) - size - _PADDING) for size in values.shape
        ]
        inner = tuple(slice(_PADDING, _PADDING + size) for size in values.shape)
        found = [self._strength(own[inner]) for own in riesz.responses(np.pad(values, widths, "reflect"))]
        return np.stack([*found, self._strength(values)], axis=-1).astype(np.float16)

    def local(self) -> NDArray[np.uint8]:
        """[x, y, z, value]: upright SIFT of two cells' width, in the axial slice through each cell."""
        step, (across, down, _) = SIDE * _ZOOM, self.grid.shape
        centres = (np.argwhere(np.ones((across, down))) * step + (step - 1) / 2)[:, ::-1]
        middles = (self.scan.values[..., SIDE // 2 - 1 :: SIDE] + self.scan.values[..., SIDE // 2 :: SIDE]) * 255 / 2
        enlarged = (cv2.resize(own, None, fx=_ZOOM, fy=_ZOOM) for own in np.moveaxis(middles, 2, 0).copy())
        rows = sift.upright((own.round().astype(np.uint8) for own in enlarged), centres)
        return np.stack([own.reshape(across, down, -1) for own in rows], axis=2)

    def _strength(self, values: NDArray[Any]) -> NDArray[Any]:
        blocks = values.reshape([size for cells in self.grid.shape for size in (cells, SIDE)])
        return np.sqrt(np.einsum("aibjck,aibjck->abc", blocks, blocks) / SIDE**3)


def cell_grid(shape: Any, origin: Any, spacing: float) -> Grid:
    steps = np.full(3, SIDE * spacing)
    return Grid(tuple(shape.tolist()), np.diag(steps), origin, steps, "position")


def window_means(values: NDArray[Any], size: Any) -> NDArray[Any]:
    """The mean of every window of so many cells, or of as many as there are, by its first cell."""
    for axis, length in enumerate(np.minimum(size, values.shape[:3]).tolist()):
        sums = np.moveaxis(values, axis, 0).cumsum(axis=0, dtype=float)
        sums[length:] -= sums[:-length].copy()
        values = np.moveaxis(sums[length - 1 :] / length, 0, axis)
    return values
