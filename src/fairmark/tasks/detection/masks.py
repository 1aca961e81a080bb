"""`--masks` takes a folder or zip with the annotated region of each scan. Marks outside it are left out of the counts.

Each mask is named after its scan. It is a NIfTI, NRRD or MetaImage volume with a position in its header. A mark is
inside if the nearest voxel is 1 or more. A scan without a mask gets a warning, and all its marks count. A lesion
outside its mask gets a warning, and still counts.

A mask that cannot be read is refused. So is an empty mask, because no false mark in its scan would count. The truth is
refused if most of its lesions lie outside their masks, but would lie inside with x and y negated.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Message, Problem, count, some
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.volumes import open_volume, volume, volume_stem
from fairmark.io.volumes.volume import Volume
from fairmark.parallel.executor import Executor
from fairmark.tasks.detection.files import scan_of
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.truth import TrueLesions

_INSIDE = 0.999  # 1, as a scaled or resampled mask stores it


@dataclass(frozen=True, eq=False)
class Masked:
    inside: list[Flags]  # for each cloud of marks
    checksums: list[int]  # by scan; 0 without a mask
    problems: list[Problem]
    paths: list[Path]


def apply_masks(
    folder: Path | None, truth: TrueLesions, clouds: Sequence[Cloud], executor: Executor, *, strict: bool
) -> Masked:
    """A mask that cannot be used is an error among the problems. If `strict`, so is one that cannot be meant."""
    checksums, problems, paths = [0] * len(truth.scans), list[Problem](), list[Path]()
    if folder is None:
        return Masked([np.ones(len(cloud), bool) for cloud in clouds], checksums, problems, paths)
    files, centres = masks_by_scan(folder, truth.scans), Cloud.of(truth.lesions)
    clouds = [centres, Cloud(centres.scans, centres.places * volume.LPS), *clouds]
    scans, places = np.concatenate([c.scans for c in clouds]), np.concatenate([c.places for c in clouds])
    members = np.split(scans.argsort(kind="stable"), np.bincount(scans, minlength=len(checksums)).cumsum()[:-1])
    inside, blank = np.ones(len(scans), bool), [False] * len(checksums)

    outcomes = executor.map(_apply, [(file, places[members[scan]]) for scan, file in files.items()], portable=True)
    for scan, outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, Problem):
            problems.append(outcome)
        else:
            inside[members[scan]], blank[scan], checksums[scan] = outcome[0]
            paths += outcome[1]
    lesions, mirrored, *marks = np.split(inside, np.cumsum([len(cloud) for cloud in clouds])[:-1])
    if bare := [name for scan, name in enumerate(truth.scans) if scan not in files]:
        cause = f"{folder} has no mask for {len(bare):,} of {count(len(checksums), 'scan')}: {some(bare, 3)}."
        problems.append(Problem("warning", cause, "All marks count there."))
    if empty := [file for scan, file in files.items() if blank[scan]]:
        cause = f"{some(empty, 3)}: no voxel is 1 or more, so no false mark in that scan would count."
        mend = Message(
            "Give masks of the region that was searched, not of the lesions. Or leave the scan out, with {cases}."
        )
        problems.append(Problem("error" if strict else "warning", cause, mend))
    if not lesions.all():
        where = some(truth.lesions.filter(~lesions)["case"].unique(maintain_order=True), 3)
        cause = f"{(~lesions).sum():,} of {count(len(lesions), 'lesion')} with the centre outside the mask, in {where}."
        masked = np.isin(centres.scans, list(files))
        if strict and 2 * mirrored[masked].sum() > masked.sum() > 2 * lesions[masked].sum():
            cause += " With x and y negated, as between RAS and LPS, most are inside."
            problems.append(Problem("error", cause, Message("Set {truth_coordinates}, or correct the files' headers.")))
        else:
            problems.append(Problem("warning", cause, "They still count. If that is most of them, check the masks."))
    return Masked(marks, checksums, problems, paths)


def _apply(given: tuple[File, Floats]) -> tuple[tuple[Flags, bool, int], Sequence[Path]] | Problem:
    try:
        mask = open_volume(given[0])
        return within(mask, given[1]), mask.paths
    except InputError as error:
        return Problem.of(error)


def masks_by_scan(folder: Path, scans: Sequence[str], others: Collection[str] = ()) -> dict[int, File]:
    """`others` are files that may lie among them."""
    numbers, files = {name: number for number, name in enumerate(scans)}, list_files(folder)
    if is_single(folder) and len(scans) == 1:
        return {0: files[0]}
    masks: dict[int, File] = {}
    for file in (file for file in files if str(file) not in others):
        scan = scan_of(file, stem, numbers) if (stem := volume_stem(file.name)) else ""
        if scan in numbers and (other := masks.setdefault(numbers[scan], file)) is not file:
            raise InputError(f"{other} and {file} are both masks of {scan}.", "Keep one.")
    if not masks:
        mend = f"Name each after its scan: {scans[0]}.nii.gz."
        mend += " Convert DICOM to NIfTI first." * any(file.name.casefold().endswith(".dcm") for file in files)
        raise InputError(Message("{masks} {} holds no scan's mask.", folder), mend)
    return masks


class Lookup(NamedTuple):
    inside: Flags
    is_empty: bool
    checksum: int  # of the region, whatever the file's format and type


def within(mask: Volume, points: Floats) -> Lookup:
    """A RAS point is inside if the voxel nearest to it is 1 or more."""
    grid = mask.grid
    if grid.known != "position":
        raise InputError(
            f"{mask.name} states no position, so no point can be placed in it.", "Save it with the scan's header."
        )
    # Halfway between two voxels goes to the later, as in ITK.
    voxels = np.floor(np.linalg.solve(grid.axes, (points - grid.origin).T) + 0.5 + 1e-9)
    on_grid = np.flatnonzero(((voxels >= 0) & (voxels < np.array(grid.shape)[:, None])).all(axis=0))
    places = np.ravel_multi_index(tuple(voxels[:, on_grid].astype(np.int64)), grid.shape, order="F")
    order = places.argsort()
    on_grid, places = on_grid[order], places[order]
    inside, done, is_empty = np.zeros(len(points), bool), 0, True
    checksum = zlib_ng.crc32(" ".join(f"{n:z.2f}" for n in (*grid.shape, *grid.origin, *grid.axes.flat)).encode())
    for chunk in mask.chunks():  # to the end, where a damaged file shows
        if mask.scale != (1, 0):
            chunk = chunk * mask.scale[0] + mask.scale[1]
        flags = chunk >= (_INSIDE if chunk.dtype.kind == "f" else 1)
        first, last = places.searchsorted([done, done + len(chunk)])
        inside[on_grid[first:last]] = flags[places[first:last] - done]
        done, is_empty, checksum = done + len(chunk), is_empty and not flags.any(), zlib_ng.crc32(flags.data, checksum)
    return Lookup(inside, is_empty, checksum)
