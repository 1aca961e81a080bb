"""A voxel belongs to a structure if its centre is inside the contours of its slice, or exactly on one of them.

- A contour inside another, or a keyhole, is a hole. Voxel centres on the outline of the hole belong to the structure.
- With `CLOSEDPLANAR_XOR`, overlapping contours cancel each other.
- Other contours that cross are merged if up to a tenth of the smaller one overlaps. From nine tenths, it is a hole.
  Between these limits the file is refused.
- A repeated contour counts once.
- If all points of a contour are within 0.011 mm of voxel centres, they are moved onto them. A mask that was traced
  through its outermost voxels is therefore read back unchanged.
- Slices without a contour are empty, because nothing is interpolated. A gap of one or two slices within a structure
  gets a warning.

An RTSTRUCT that does not fit its scan is refused. For a truth this stops the run, and for a submission it makes the
case `invalid`, even with `--resample`. This happens in four situations:

- Its frame of reference differs from that of the series, or from that of a truth in SEG.
- A contour is more than a tenth of the spacing away from its slice, as when it was drawn on thinner slices.
- A structure skips slices throughout, as when it was drawn on thicker slices: its contours are above one another, and
  no two are on neighbouring slices.
- A contour is outside the image, or more than one voxel past its edge. But if fewer than half of the structures extend
  past the sides, as a treatment couch may, they are cropped with a warning. If the truth is a SEG or a Slicer
  segmentation, which may itself be cropped, the parts beyond it are scored instead.
"""

# The messages may reach a challenge's entrant, so they give places in the contours' own millimetres, and never as
# slices of a truth that may be cropped to its structures.

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from fairmark.core.arrays import Floats, Indices
from fairmark.core.errors import InputError, Message, some
from fairmark.core.limits import MAX_CONTOUR_TESTS, MAX_PIXELS
from fairmark.io.sources import File
from fairmark.io.volumes.dicom_seg import Seg, Segment, no_chunks
from fairmark.io.volumes.polygons import CrossingError, fill, tests_needed
from fairmark.io.volumes.rtstruct import Roi, read_rois
from fairmark.io.volumes.runs import Runs
from fairmark.io.volumes.series import Scan
from fairmark.io.volumes.volume import LPS, Grid, Note, checked_shape

_OFF_PLANE = 0.1  # of the slice spacing: how far from its slice a contour may lie
_PAST_EDGE = 1.5  # voxels from the outermost centres: an outline of the whole image may be drawn just outside it
_ROUNDING = 0.011  # mm: coordinates are often written with two decimals
_NOISE = 1e-4  # voxels: the error of a grid that is stored as float32
_SHORT_GAP = 2  # slices without a contour that are more likely skipped than empty
_REDRAW = "Export contours that were drawn on this scan's slices, or save them as masks on its grid."


@dataclass(frozen=True)
class _Slice:
    """One structure's contours in one slice."""

    index: int
    polygons: list[Floats]  # each [point, (column, row)]
    place: Floats  # one of its points, as the file gives it


def open_rtstruct(file: File, scan: Scan, wanted: Callable[[str], bool], *, may_grow: bool = False) -> Seg:
    """Each structure becomes a segment, and a layer. With `may_grow`, the grid is widened to hold the contours."""
    rois = read_rois(file, wanted)
    if strays := [roi.name for roi in rois if roi.contours and roi.space and scan.space not in ("", roi.space)]:
        cause = f"{file}: the frame of reference of {some(strays, 3)} is not that of {scan.name}."
        raise InputError(f"{cause} It was drawn on another scan.", "Give the RTSTRUCT of this case's scan.")
    grid = _facing(scan.grid, [contour for roi in rois for contour in roi.contours])
    if may_grow:
        grid = _grown(file, grid, [contour for roi in rois for contour in roi.contours])
    # A treatment couch may be wider than the scan. Where half the structures are, the file belongs elsewhere.
    wide = [roi.name for roi in rois if _sticks_out(roi, grid)]
    wide = wide if 2 * len(wide) < sum(bool(roi.contours) for roi in rois) else []
    drawn = [_slices(file, roi, grid, scan.name, may_be_cut=roi.name in wide) for roi in rois]
    tests = sum(tests_needed(polygon) for slices in drawn for one in slices for polygon in one.polygons)
    if tests > MAX_CONTOUR_TESTS or grid.shape[0] * grid.shape[1] > MAX_PIXELS:
        cause = f"{file} has contours that are too long or too far apart to fill."
        raise InputError(cause, "Simplify them, or save the structures as masks.")
    spaces = {roi.space for roi in rois}
    return Seg(
        str(file),
        grid,
        no_chunks,
        tuple(dict.fromkeys([file.path, *(image.path for image in scan.files)])),
        notes=(*scan.notes, *_empty_rois(rois)),
        segments={number: Segment(roi.name, "") for number, roi in enumerate(rois, 1)},
        layers=partial(_layers, file, rois, drawn, grid),
        grid_notes=(*_skipped_slices(file, rois, drawn, grid), *_cut_at_the_edge(wide)),
        space=scan.space or (spaces.pop() if len(spaces) == 1 else ""),
        name_attribute="ROIName",
    )


def _empty_rois(rois: Sequence[Roi]) -> Iterator[Note]:
    drawn = {roi.name for roi in rois if roi.contours}
    if empty := [roi.name for roi in rois if roi.name not in drawn]:
        cause = f"an ROI without contours means that the structure is absent: {some(empty)}."
        yield Note(cause, Message("If it was merely not outlined, delete the ROI or pass {absent} skip."))


def _to_voxels(grid: Grid) -> Callable[[Floats], Floats]:
    inverse = np.linalg.inv(grid.axes).T
    return lambda points: (points * LPS - grid.origin) @ inverse


def _facing(grid: Grid, contours: Sequence[Floats]) -> Grid:
    """The grid with the axis across the contours last, as a volume may store its axes in any order."""
    spread = sum((np.ptp(points, axis=0) for points in map(_to_voxels(grid), contours)), np.zeros(3))
    if spread[2] <= spread.min() + _NOISE * len(contours):
        return grid
    order = [1, 2, 0] if spread.argmin() == 0 else [0, 2, 1]
    x, y, z = (grid.shape[axis] for axis in order)
    return replace(grid, shape=(x, y, z), axes=grid.axes[:, order], spacing=grid.spacing[order])


def _grown(file: File, grid: Grid, contours: Sequence[Floats]) -> Grid:
    points = np.vstack([np.zeros(3), np.subtract(grid.shape, 1), *map(_to_voxels(grid), contours)])
    first, last = np.rint(points.min(axis=0)), np.rint(points.max(axis=0))
    try:
        shape = checked_shape(file, [int(size) for size in last - first + 1])
    except InputError:
        raise InputError(f"{file} has contours far outside the image.", _REDRAW) from None
    return replace(grid, shape=shape, origin=grid.origin + grid.axes @ first)


def _sticks_out(roi: Roi, grid: Grid) -> bool:
    """Whether part of it lies beyond the slices' edge, and part inside."""
    points = _to_voxels(grid)(np.vstack([np.zeros((0, 3)), *roi.contours]))[:, :2]
    beyond = np.maximum(-points, points - np.subtract(grid.shape[:2], 1)).max(axis=1) > _PAST_EDGE
    if not beyond.any():
        return False
    return bool((points.min(axis=0) < grid.shape[:2]).all() and (points.max(axis=0) > 0).all())


def _cut_at_the_edge(names: Sequence[str]) -> Iterator[Note]:
    if names:
        yield Note(
            f"only the part of {some(names)} that lies inside the image is scored.",
            "This is normal for a treatment couch.",
            safe=True,
        )


def _slices(file: File, roi: Roi, grid: Grid, scan: str, *, may_be_cut: bool) -> list[_Slice]:
    slices: dict[int, _Slice] = {}
    last, to_voxels = np.subtract(grid.shape, 1), _to_voxels(grid)
    for contour in roi.contours:
        points = to_voxels(contour)
        index = round(float(points[:, 2].mean()))
        off = np.abs(points[:, 2] - index)
        if off.max() > _OFF_PLANE:
            fault = "is tilted against" if np.ptp(points[:, 2]) > _OFF_PLANE else "lies between"
            raise InputError(
                f"{file}: the contour of {roi.name} at {_shown(contour[off.argmax()])} {fault} the slices of {scan}. "
                f"It is {off.max() * grid.spacing[2]:.2g} mm off, and they are {grid.spacing[2]:.4g} mm apart.",
                _REDRAW,
            )
        beyond = np.maximum(-points, points - last)
        if not 0 <= index <= last[2] or (beyond.max() > _PAST_EDGE and not may_be_cut):
            place = _shown(contour[beyond.max(axis=1).argmax()])
            raise InputError(
                f"{file}: the contour of {roi.name} at {place} lies outside {scan}.",
                "Check that it was drawn on this scan, and that the scan is whole. If so, crop or remove the ROI.",
            )
        slices.setdefault(index, _Slice(index, [], contour[0])).polygons.append(_snapped(points[:, :2], grid))
    return [slices[index] for index in sorted(slices)]


def _snapped(polygon: Floats, grid: Grid) -> Floats:
    """Many programs draw through the centres of a mask's outermost pixels. Rounding must not decide about those."""
    centres = np.rint(polygon)
    off = np.abs(polygon - centres)
    is_through_centres = (off <= np.minimum(_ROUNDING / grid.spacing[:2], 0.05)).all()
    return centres if is_through_centres else np.where(off <= _NOISE, centres, polygon)


def _skipped_slices(file: File, rois: Sequence[Roi], drawn: Sequence[list[_Slice]], grid: Grid) -> Iterator[Note]:
    """Nothing is interpolated. A structure that skips slices throughout is refused, and other doubts are warnings."""
    has_neighbours = [any(b.index - a.index == 1 for a, b in pairwise(slices)) for slices in drawn]
    gapped = []
    for roi, slices, is_dense in zip(rois, drawn, has_neighbours, strict=True):
        # Separate lesions seldom lie right above one another.
        gaps = [b.index - a.index - 1 for a, b in pairwise(slices) if b.index - a.index > 1 and _are_stacked(a, b)]
        if not is_dense and 2 * len(gaps) >= len(slices) and (len(slices) > 2 or not any(has_neighbours)):
            raise InputError(
                f"{file}: the contours of {roi.name} lie {(min(gaps) + 1) * grid.spacing[2]:.4g} mm or more apart, and "
                f"the scan's slices {grid.spacing[2]:.4g} mm, so the slices between them would be empty.",
                "Interpolate the contours onto every slice before the export.",
            )
        if gaps and min(gaps) <= _SHORT_GAP:
            gapped.append(roi.name)
    if gapped:
        cause = f"slices without a contour lie within {some(gapped)}, and count as empty."
        yield Note(cause, "If they were skipped in drawing, interpolate the contours before the export.", safe=True)
    if lined := [roi.name for roi in rois if roi.has_lines]:
        cause = f"the open contours of {some(lined)} enclose nothing, and are left out."
        yield Note(cause, "If they are outlines, close them.", safe=True)


def _are_stacked(one: _Slice, other: _Slice) -> bool:
    ours, theirs = np.concatenate(one.polygons), np.concatenate(other.polygons)
    return bool((ours.min(axis=0) <= theirs.max(axis=0)).all() and (theirs.min(axis=0) <= ours.max(axis=0)).all())


def _layers(file: File, rois: Sequence[Roi], drawn: Sequence[list[_Slice]], grid: Grid, _: float | None) -> list[Runs]:
    layers = []
    for number, (roi, slices) in enumerate(zip(rois, drawn, strict=True), 1):
        edges = np.concatenate([np.zeros(0, np.int64), *(_edges(file, roi, one, grid) for one in slices)])
        layers.append(Runs(edges[::2], edges[1::2], np.full(len(edges) // 2, number)))
    return layers


def _edges(file: File, roi: Roi, drawn: _Slice, grid: Grid) -> Indices:
    """Where the slice's runs start and stop, in turn."""
    try:
        pixels, (left, top) = fill(drawn.polygons, is_xor=roi.is_xor)
    except CrossingError:
        raise InputError(
            f"{file}: two contours of {roi.name} cross in the slice through {_shown(drawn.place)}. Their overlap may "
            "be part of the structure, or a hole.",
            "Merge them into one contour, or export them as CLOSEDPLANAR_XOR if it is a hole.",
        ) from None
    width, height, _ = grid.shape
    pixels = pixels[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    rows, columns = np.diff(pixels, axis=1, prepend=False, append=False).nonzero()
    return np.asarray((drawn.index * height + rows + max(top, 0)) * width + columns + max(left, 0), np.int64)


def _shown(point: Floats) -> str:
    return f"({', '.join(f'{value:z.5g}' for value in point)}) mm"
