"""Registering one scan to another with SimpleITK: a shift that is searched for, then an affine map, then demons.

Every map leads from the fixed scan's points to the moving one's. Each filter works on one thread, as its sums would
otherwise round differently on each machine.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK
from numpy.typing import NDArray

from fairmark.baselines.scans import Scan, Values, extent
from fairmark.core.arrays import Flags, Floats
from fairmark.io.volumes.volume import Grid

itk: Any = SimpleITK

_THUMBNAIL_VOXELS = 4_000
_AFFINE_VOXELS = 60_000  # at most; twelve numbers need no more
_LEAST_OVERLAP = 0.6  # of the most that a shift can reach
_LEAST_CORRELATION = 0.3
_MOST_STRETCH = 2.5
_DEMONS = ((4, 20), (2, 20), (1, 10))  # by how much the scans are shrunk, and the iterations there
_SMOOTHING = 1.5  # of the displacements, in voxels


class RegistrationError(Exception):
    """Why two scans could not be registered."""


@dataclass(frozen=True, eq=False)
class Shift:
    correlation: float
    millimetres: Floats


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit ITK to one thread, process-wide, and silence its warnings, which would go straight to the terminal."""
    threads, shown = itk.ProcessObject.GetGlobalDefaultNumberOfThreads(), itk.ProcessObject.GetGlobalWarningDisplay()
    itk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    itk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    finally:
        itk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
        itk.ProcessObject.SetGlobalWarningDisplay(shown)


def thumbnail_spacing(grids: list[Grid]) -> float:
    return float(np.median([np.ptp(extent(grid), axis=0).prod() for grid in grids]) / _THUMBNAIL_VOXELS) ** (1 / 3)


def best_shift(fixed: Scan, moving: Scan) -> Shift:
    """Try all shifts between two thumbnails, so that the scans' origins and fields of view may differ."""
    images = [itk.GetImageFromArray(array.T.astype(float)) for array in (fixed.values, moving.values)]
    masks = [itk.GetImageFromArray(array.T.astype(float)) for array in (fixed.seen, moving.seen)]
    found = itk.MaskedFFTNormalizedCorrelation(*images, *masks, 0, _LEAST_OVERLAP)
    correlations = itk.GetArrayFromImage(found).T
    best = np.unravel_index(correlations.argmax(), correlations.shape)
    voxels = np.subtract(moving.grid.shape, 1) - best
    return Shift(float(correlations[best]), moving.grid.origin - fixed.grid.origin + voxels * fixed.grid.spacing)


def affine(fixed: Scan, moving: Scan, shift: Shift) -> Floats:
    """The 3 x 4 matrix under which the two correlate best."""
    transform = itk.AffineTransform(3)
    transform.SetCenter(extent(fixed.grid).mean(axis=0).tolist())
    transform.SetTranslation(shift.millimetres.tolist())
    step = max(2 * fixed.grid.spacing.min(), (np.ptp(extent(fixed.grid), axis=0).prod() / _AFFINE_VOXELS) ** (1 / 3))
    steps = [step * 2, step] if math.prod(fixed.grid.shape) > 2 * _AFFINE_VOXELS else [step]
    for spacing in steps:
        pair = [one.coarser(np.minimum(spacing, np.ptp(extent(one.grid), axis=0) / 4)) for one in (fixed, moving)]
        method = itk.ImageRegistrationMethod()
        method.SetMetricAsCorrelation()
        for scan, restrict in zip(pair, (method.SetMetricFixedMask, method.SetMetricMovingMask), strict=True):
            if not scan.seen.all():
                restrict(_image(scan.seen, scan.grid))
        method.SetInterpolator(itk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(spacing / 2, spacing / 50, 60, 0.6, 1e-9, method.Never)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetInitialTransform(transform, inPlace=True)
        with _failures():
            method.Execute(*(_image(scan.values, scan.grid) for scan in pair))
    matrix, centre = np.reshape(transform.GetMatrix(), (3, 3)), np.array(transform.GetCenter())
    stretches = np.linalg.svd(np.nan_to_num(matrix), compute_uv=False)
    if not (np.linalg.det(matrix) > 0 and 1 / _MOST_STRETCH < stretches.min() <= stretches.max() < _MOST_STRETCH):
        raise RegistrationError(f"it would be mirrored, or stretched more than {_MOST_STRETCH} times")
    if not (correlation := math.sqrt(abs(method.GetMetricValue()))) >= _LEAST_CORRELATION:
        raise RegistrationError(f"the scans correlate by only {correlation:.2f}")
    return np.column_stack([matrix, centre + transform.GetTranslation() - matrix @ centre])


def deformed(fixed: Scan, moving: Scan, labels: NDArray[Any], matrix: Floats) -> tuple[Values, NDArray[Any], Flags]:
    """On the fixed grid: the moving scan in the fixed one's intensities, its labels, and where it reaches."""
    linear = itk.AffineTransform(matrix[:, :3].ravel().tolist(), matrix[:, 3].tolist())
    goal = _image(fixed.values, fixed.grid)

    def moved(values: NDArray[Any], transform: Any, way: int, beyond: bool = True) -> NDArray[Any]:
        image = _image(values, moving.grid)
        image = itk.Resample(image, goal, transform, way, useNearestNeighborExtrapolator=beyond)
        return itk.GetArrayFromImage(image).T

    shared = fixed.seen & moved(moving.seen, linear, itk.sitkNearestNeighbor, beyond=False).astype(bool)
    if not shared.any():
        raise RegistrationError("the two do not overlap")
    shares = np.linspace(0, 1, 65)
    aligned = moved(moving.values, linear, itk.sitkLinear)
    ours, theirs = (np.quantile(values[shared], shares) for values in (aligned, fixed.values))
    ours, level = np.unique(ours, return_inverse=True)
    matched = np.interp(moving.values, ours, np.bincount(level, theirs) / np.bincount(level)).astype(np.float32)
    # Where the moving scan does not reach, the two are made to agree, so that nothing pulls there.
    start = np.where(shared, moved(matched, linear, itk.sitkLinear), fixed.values)
    with _failures():
        field = _demons(goal, _image(start, fixed.grid))
    whole = itk.CompositeTransform([linear, itk.DisplacementFieldTransform(field)])
    reached = moved(moving.seen, whole, itk.sitkNearestNeighbor, beyond=False).astype(bool)
    return moved(matched, whole, itk.sitkLinear), moved(labels, whole, itk.sitkNearestNeighbor), reached


def _demons(fixed: Any, moving: Any) -> Any:
    field = None
    for shrink, iterations in _DEMONS:
        factors = [max(1, min(shrink, size // 8)) for size in fixed.GetSize()]
        pair = [itk.BinShrink(image, factors) for image in (fixed, moving)]
        demons = itk.FastSymmetricForcesDemonsRegistrationFilter()
        demons.SetNumberOfIterations(iterations)
        demons.SetStandardDeviations(_SMOOTHING)
        start: list[Any] = [] if field is None else [itk.Resample(field, pair[0], useNearestNeighborExtrapolator=True)]
        field = demons.Execute(*pair, *start)
    return field


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RegistrationError(f"SimpleITK says '{str(error).strip().rpartition('): ')[2][:200]}'") from None


def _image(values: NDArray[Any], grid: Grid) -> Any:
    image = itk.GetImageFromArray((values.astype(np.uint8) if values.dtype == bool else values).T)
    image.SetSpacing(grid.spacing.tolist())
    image.SetOrigin(grid.origin.tolist())
    return image
