"""A volume whose header has been read, and the grid that it lies on."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_SIDE, MAX_VOXELS

LPS = np.array([-1.0, -1.0, 1.0])  # ITK's axes, against the RAS used here
CHUNK_BYTES = 2**20  # larger chunks leave the processor's cache; smaller ones make threads queue for the lock

Shape = tuple[int, int, int]


class Note(NamedTuple):
    """A warning that may hold for many files, which are then named together."""

    cause: str
    mend: str
    revealing: bool = False  # as a Problem may be


@dataclass(frozen=True, eq=False)
class Grid:
    """Always three axes, the fastest-stored first. A 2D image has one of length 1, which is called flat."""

    shape: Shape
    axes: Floats  # a column an axis: one voxel's step in RAS millimetres
    origin: Floats  # the first voxel's centre
    spacing: Floats
    known: Literal["position", "spacing", "shape"]  # how much of this the file states
    cropped: bool = False  # it ends at the last slice with a mask, as a DICOM SEG may, and the scan goes on

    @property
    def extended(self) -> list[int]:
        """The axes that are not flat."""
        return [axis for axis in range(3) if self.shape[axis] > 1 or self.cropped] or [0]

    @property
    def sheared(self) -> bool:
        """Whether the axes are not at right angles, as in a CT with a tilted gantry."""
        directions = (self.axes / np.linalg.norm(self.axes, axis=0))[:, self.extended]
        return bool(np.abs(directions.T @ directions - np.eye(len(self.extended))).max() > 1e-3)


@dataclass(frozen=True)
class Volume:
    name: str
    grid: Grid
    chunks: Callable[[], Iterator[NDArray[Any]]]  # the voxels in stored order
    paths: tuple[Path, ...] = ()
    scale: tuple[float, float] = (1.0, 0.0)  # slope and intercept
    other_grid: Grid | None = None  # where a NIfTI header states two
    notes: tuple[Note, ...] = ()


class ChannelsError(InputError):
    """Several values a voxel. Its mend is for a label map."""


def checked_shape(name: object, sizes: Sequence[int]) -> Shape:
    """Three sizes within the limits. Further axes must have length 1."""
    shown = " x ".join(map(str, sizes))
    if len(sizes) < 1 or min(sizes) < 1:
        raise InputError(f"{name} states the impossible size {shown or 'of no axes'}.", "Save it again.")
    if math.prod(sizes[3:]) > 1:
        raise ChannelsError(
            f"{name} has the size {shown}: it holds channels or time points, not one label map.",
            "Save the argmax over the channels, or one binary file a structure.",
        )
    if math.prod(sizes) > MAX_VOXELS or max(sizes) > MAX_SIDE:
        raise InputError(
            f"{name} states the size {shown}, past the limit of {MAX_VOXELS:,} voxels and {MAX_SIDE:,} a side.",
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
        return Grid(shape, np.eye(3), np.zeros(3), np.ones(3), "shape")
    steps = np.abs([*spacing, 1.0, 1.0][:3])
    steps[(np.array(shape) == 1) & ~(steps > 0)] = 1
    grid = placed_grid(name, shape, np.diag(steps), np.zeros(3))
    return Grid(shape, grid.axes, grid.origin, steps, "spacing")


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
