"""The detector finds round blobs inside an organ. It knows nothing about disease.

Its marks are the peaks of the scale-normalised Laplacian of Gaussian (Lindeberg, 1998), at three scales in each octave.
Everything around the organ is first set to the organ's median, so that its border does not count as an edge. Enclosed
holes in the organ's mask are filled.

A mark's score is three times the weakest curvature at the peak, divided by the spread of the Laplacian in the organ. A
vessel therefore scores low, except where it ends or leaves the organ. If one mark lies inside another, the one with the
stronger curvature is kept.

The output is a CSV file with the columns `case`, `r`, `a`, `s`, `diameter` and `score`. Positions are RAS coordinates
in millimetres. A scan without marks gets one row without numbers.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from fairmark.baselines.scans import Scan, Values, extent, finest, label_map, resampled, upright
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, some
from fairmark.io.volumes.runs import read_runs
from fairmark.io.volumes.volume import Grid, Volume
from fairmark.tasks.segmentation.masks import bounds, split_labels

SIGNS = {"dark": (1,), "bright": (-1,), "both": (1, -1)}  # of the Laplacian at a lesion's centre
_DIAMETER = 2 * math.sqrt(3)  # of the ball that a Gaussian answers most, in its standard deviations
_SCALES_AN_OCTAVE = 3
_VOXELS_ACROSS = 5  # the smallest lesion, unless the scan is coarser
_MAD = 1.4826  # a normal distribution's standard deviation, in its median absolute deviations


@dataclass(frozen=True)
class BlobRules:
    diameters: tuple[float, float]
    contrast: str
    labels: Collection[int]  # none for all of a mask's
    top: int
    min_score: float


def find_blobs(volume: Volume, mask: Volume | None, rules: BlobRules) -> Floats:
    """[mark, r a s diameter score], the best first."""
    for image in filter(None, (volume, mask)):
        if image.grid.known != "position":
            raise InputError(f"{image.name} states no position, so no mark can be placed.", "Save it with its header.")
    if mask and mask.grid.shape == volume.grid.shape:
        apart = np.abs(extent(mask.grid) - extent(volume.grid)).max()
        if apart > volume.grid.spacing.max():
            cause = f"{mask.name} has the size of {volume.name}, but lies up to {apart:.1f} mm away."
            raise InputError(cause, "Save it with the scan's header.")
    spacing = np.maximum(rules.diameters[0] / _VOXELS_ACROSS, finest(volume.grid).min())
    grid, inside = _organ(volume, mask, rules, spacing)
    scan = Scan.read(volume, grid, skip_nan=True)
    if not (inside := inside & scan.seen).any():
        raise InputError(f"{mask and mask.name} lies outside {volume.name}.", "Save it with the scan's header.")
    marks = np.concatenate([np.zeros((0, 6)), *_peaks(_flattened(scan.values, inside), inside, grid, rules)])
    # By curvature, as scores are against each scale's own noise, and a large lesion's rim may outscore its centre.
    marks = _apart(marks[np.argsort(-marks[:, 5], kind="stable"), :5])
    return marks[np.argsort(-marks[:, 4], kind="stable")[: rules.top]]


def _organ(volume: Volume, mask: Volume | None, rules: BlobRules, spacing: Floats) -> tuple[Grid, Flags]:
    """A grid around the organ, and its voxels. A mask may leave its lesions out, so its holes are filled."""
    if mask is None:
        grid = upright(volume.name, extent(volume.grid), spacing)
        return grid, np.ones(grid.shape, bool)
    found = split_labels(read_runs(mask), mask.grid.shape)
    if not (chosen := [part for label, part in found.items() if not rules.labels or label in rules.labels]):
        cause = f"{mask.name} has no voxel of the label {some(rules.labels)}" if found else f"{mask.name} is empty"
        raise InputError(cause + (f"; it has {some(found)}." if found else "."), "Check the mask, and --label.")
    grid = upright(volume.name, extent(mask.grid, np.add(bounds(chosen), [[-1], [1]])), spacing)
    return grid, ndimage.binary_fill_holes(resampled(label_map(chosen, mask.grid.shape), mask.grid, grid, 0))


def _flattened(values: Values, inside: Flags) -> Values:
    """Less the organ's median, and 0 around it, so that its border is no edge. That takes its outermost voxels too,
    which are partly something else."""
    core = ndimage.binary_erosion(inside, border_value=1)
    core = core if core.any() else inside
    return np.where(core, values - np.median(values[core]), 0)


def _peaks(values: Values, inside: Flags, grid: Grid, rules: BlobRules) -> Iterator[Floats]:
    """The local maxima in space and scale, as marks with their curvature.

    A score is the weakest of the three curvatures there, which a vessel or a fissure lacks, against the spread of the
    Laplacian over the organ.
    """
    low, high = rules.diameters
    diameters = np.geomspace(low, high, 1 + math.ceil(_SCALES_AN_OCTAVE * math.log2(high / low)))
    sigmas = diameters / _DIAMETER / grid.spacing[0]

    def level(scale: int) -> tuple[Values, Values] | None:
        if not 0 <= scale < len(sigmas):
            return None
        smooth = ndimage.gaussian_filter(np.pad(values, 1), sigmas[scale], mode="constant") * sigmas[scale] ** 2
        return smooth, ndimage.laplace(smooth)[1:-1, 1:-1, 1:-1]

    before, now = None, level(0)
    for scale, diameter in enumerate(diameters):
        assert now
        after, (smooth, laplacian) = level(scale + 1), now
        sizes = np.abs(laplacian[inside])
        noise = max(_MAD * np.median(sizes), sizes.max() / 1e3) or np.inf
        for sign in SIGNS[rules.contrast]:
            answer = sign * laplacian
            is_peak = inside & (answer > rules.min_score * noise) & (answer == ndimage.maximum_filter(answer, 3))
            for other in filter(None, (before, after)):
                is_peak &= answer >= sign * other[1]
            voxels = np.argwhere(is_peak)
            curvatures = 3 * np.linalg.eigvalsh(sign * _hessians(smooth, voxels + 1))[:, 0]
            scores = curvatures / noise
            places = (voxels + _off_centre(answer, voxels)) * grid.spacing + grid.origin
            yield np.column_stack([places, np.full(len(places), diameter), scores, curvatures])[
                scores > rules.min_score
            ]
        before, now = now, after


def _hessians(smooth: Values, voxels: Ints) -> Floats:
    def at(step: Ints) -> Floats:
        return smooth[tuple((voxels + step).T)].astype(float)

    steps, hessians = np.eye(3, dtype=int), np.empty((len(voxels), 3, 3))
    for one, other in combinations_with_replacement(range(3), 2):
        a, b = steps[one], steps[other]
        mixed = at(a) - 2 * at(0 * a) + at(-a) if one == other else (at(a + b) - at(a - b) - at(b - a) + at(-a - b)) / 4
        hessians[:, one, other] = hessians[:, other, one] = mixed
    return hessians


def _off_centre(answer: Values, voxels: Ints) -> Floats:
    """How far from each voxel a parabola along each axis has its peak."""
    padded, offsets = np.pad(answer, 1, "edge"), []
    for step in np.eye(3, dtype=int):
        before, centre, after = (padded[tuple((voxels + 1 + way * step).T)] for way in (-1, 0, 1))
        offsets.append((after - before) / np.maximum(2 * (2 * centre - before - after), 1e-30))
    return np.transpose(offsets).clip(-0.49, 0.49)


def _apart(marks: Floats) -> Floats:
    """Drop each mark that lies inside an earlier one, or contains it."""
    tree, is_free, kept = KDTree(marks[:, :3]), np.ones(len(marks), bool), list[int]()
    reach = marks[:, 3].max(initial=0) / 2
    for place, mark in enumerate(marks):
        if is_free[place]:
            kept.append(place)
            near = np.array(tree.query_ball_point(mark[:3], reach))
            is_free[near] &= (
                np.linalg.norm(marks[near, :3] - mark[:3], axis=1) > np.maximum(marks[near, 3], mark[3]) / 2
            )
    return marks[kept]
