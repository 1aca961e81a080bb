"""A volume whose header has been read, the grid that it lies on, and units of length."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_SIDE, MAX_VOXELS

if TYPE_CHECKING:
    from fairmark.io.volumes.runs import Runs


LPS = np.array([-1.0, -1.0, 1.0])  # ITK's axes, against the RAS used here
CHUNK_BYTES = 2**20  # larger chunks leave the processor's cache; smaller ones make threads queue for the lock

Shape = tuple[int, int, int]
_MILLIMETRES = {
    **dict.fromkeys(("m", "meter"), 1000.0),
    **dict.fromkeys(("in", "inch", "inche"), 25.4),
    **dict.fromkeys(("cm", "centimeter"), 10.0),
    **dict.fromkeys(("mm", "millimeter", "", "?", "???", "none", "unknown"), 1.0),
    # A micro sign that was saved in Latin-1 is read as U+FFFD.
    **dict.fromkeys(("um", "\u03bcm", "\ufffdm", "micron", "micrometer"), 1e-3),
    **dict.fromkeys(("nm", "nanometer"), 1e-6),
    **dict.fromkeys(("\u00e5", "angstrom"), 1e-7),
    **dict.fromkeys(("px", "pixel", "voxel"), math.nan),
}


class Note(NamedTuple):
    """A warning that may hold for many files, which are then named together."""

    cause: str
    mend: str
    safe: bool = False  # as `Problem.safe`


@dataclass(frozen=True, eq=False)
class Grid:
    """Always three axes, the fastest-stored first. A 2D image has one of length 1, which is called flat."""

    shape: Shape
    axes: Floats  # a column an axis: one voxel's step in RAS millimetres
    origin: Floats  # the first voxel's centre
    spacing: Floats
    known: Literal["position", "spacing", "shape"]  # how much of this the file states
    cropped: bool = False  # it ends at the last slice with a mask, as a DICOM SEG may, and the scan goes on
    array_axes: tuple[int, ...] = ()  # for an array in memory: the grid's axis for each of its own

    @property
    def extended(self) -> list[int]:
        """The axes that are not flat."""
        return [axis for axis in range(3) if self.shape[axis] > 1 or self.cropped] or [0]

    @cached_property
    def sheared(self) -> bool:
        """Whether the axes are not at right angles, as in a CT with a tilted gantry."""
        if np.count_nonzero(self.axes) == 3:
            return False
        directions = (self.axes / np.linalg.norm(self.axes, axis=0))[:, self.extended]
        return bool(np.abs(directions.T @ directions - np.eye(len(self.extended))).max() > 1e-3)


@dataclass(frozen=True)
class Volume:
    name: str
    grid: Grid
    chunks: Callable[[], Iterator[NDArray[Any]]]  # the voxels in stored order
    paths: tuple[Path, ...] = ()
    scale: tuple[float, float] = (1.0, 0.0)  # slope and intercept
    notes: tuple[Note, ...] = ()
    names: Mapping[int, str] = field(default_factory=dict)  # of the labels, where the file has a table of them
    # A prediction is saved on the grid that its library found in the scan's header, and libraries read some headers
    # differently. These are the grids that others find. Distances are always measured on `grid`.
    other_grids: tuple[Grid, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PictureVolume(Volume):
    """Its values are grey levels, palette indices or colours. A GIF gives colours, as its writer picks the indices."""

    palette: Mapping[int, int] = field(default_factory=dict)  # each index's colour, as a label
    is_grey: bool = False  # it has one channel and no palette
    is_lossy: bool = False


@dataclass(frozen=True, kw_only=True)
class SlicerVolume(Volume):
    """Its grid may be any box of the scan's voxels that holds the segments."""

    layers: Callable[[], list[Runs]] | None = field(repr=False)  # in place of the chunks, where segments overlap
    keeps_numbers: bool  # False where two layers use one value, so that the labels merely count the segments
    scan: Grid | None  # the grid of the scan that it was drawn on, if the header states it
    is_blank: bool  # Slicer saves an empty segmentation as one voxel, which may lie anywhere


class ChannelsError(InputError):
    """The file has several values per voxel. The advice assumes that a label map was wanted."""


def checked_shape(name: object, sizes: Sequence[int]) -> Shape:
    """Three sizes within the limits. Further axes must have length 1."""
    shown = " x ".join(map(str, sizes))
    if len(sizes) < 1 or min(sizes) < 1:
        raise InputError(f"{name} states the impossible size {shown or 'of no axes'}.", "Save it again.")
    if math.prod(sizes[3:]) > 1:
        raise ChannelsError(
            f"{name} has the size {shown}: it holds channels or time points, not one label map.",
            "Save the argmax over the channels, or one binary file per structure.",
        )
    if math.prod(sizes) > MAX_VOXELS or max(sizes) > MAX_SIDE:
        raise InputError(
            f"{name} states the size {shown}, past the limit of {MAX_VOXELS:,} voxels and {MAX_SIDE:,} per side.",
            "If that size is right, crop it; if not, save it again.",
        )
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    return x, y, z


def placed_grid(name: object, shape: Shape, axes: ArrayLike, origin: ArrayLike) -> Grid:
    steps, origin = np.array(axes, float), np.array(origin, float)
    usable = np.isfinite(origin).all() and np.isfinite(steps).all()
    if usable and np.abs(steps).max() < 1e9:
        for axis in range(3):
            if shape[axis] == 1 and not steps[:, axis].any():  # 2D headers leave the third step out
                normal = np.cross(steps[:, axis - 2], steps[:, axis - 1])
                steps[:, axis] = normal / (np.linalg.norm(normal) or 1)
        spacing = np.linalg.norm(steps, axis=0)
        if spacing.min() > 1e-9 and abs(np.linalg.det(steps / spacing)) > 1e-3:
            return Grid(shape, steps, origin, spacing, "position")
    raise InputError(
        f"{name} has no usable geometry: its spacing, direction or origin is zero, parallel or not a number.",
        "Save it with the input image's header.",
    )


def unplaced_grid(name: object, shape: Shape, spacing: Sequence[float] | None) -> Grid:
    if spacing is None:
        return _grid_of_pixels(shape)
    steps = np.abs([*spacing, 1.0, 1.0][:3])
    steps[(np.array(shape) == 1) & ~(steps > 0)] = 1
    grid = placed_grid(name, shape, np.diag(steps), np.zeros(3))
    return Grid(shape, grid.axes, grid.origin, steps, "spacing")


@lru_cache(64)
def _grid_of_pixels(shape: Shape) -> Grid:
    """Thousands of pictures share one."""
    return Grid(shape, np.eye(3), np.zeros(3), np.ones(3), "shape")


def unitless_grids(grids: Sequence[Grid], unit: float) -> list[Grid]:
    """The grids as many libraries read them: a header's unit of length, which is `unit` mm, is taken for 1 mm."""
    if unit == 1:
        return []
    return [
        replace(grid, axes=grid.axes / unit, origin=grid.origin / unit, spacing=grid.spacing / unit) for grid in grids
    ]


def array_chunks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """An array's values in C order, copying no more than a chunk or a row at a time."""
    length = CHUNK_BYTES // array.itemsize
    if array.flags.c_contiguous:
        array = array.reshape(-1)
    rows = length // math.prod(array.shape[1:])
    if rows == 0:
        for plane in array:
            yield from array_chunks(plane)
    else:
        for first in range(0, len(array), rows):
            yield array[first : first + rows].ravel()


def millimetres_in(file: object, unit: str) -> float:
    """The millimetres in one unit, or NaN if it is the pixel. A unit that is not stated is the millimetre."""
    name = unicodedata.normalize("NFKC", unit).strip().casefold().replace("metre", "meter")
    name = re.sub(r"(?<=\w{4})s$", "", name)
    if name not in _MILLIMETRES:
        raise InputError(
            f"{file} gives its spacing in '{unit[:40]}', which is not a known unit of length.",
            "State the spacing in mm, cm, m, um or nm.",
        )
    return _MILLIMETRES[name]
