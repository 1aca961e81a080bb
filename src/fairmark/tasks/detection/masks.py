"""The regions that were annotated. Each mask is read once, for all algorithms."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.parallel import Workers
from fairmark.formats.points.regions import within
from fairmark.formats.sources import File, is_single, list_files
from fairmark.formats.volumes import open_volume, volume_stem
from fairmark.tasks.detection.files import scan_of
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.truth import Truth


@dataclass(frozen=True, eq=False)
class Masked:
    inside: list[Flags]  # for each cloud of marks
    checksums: list[int]  # by scan; 0 without a mask
    problems: list[Problem]
    paths: list[Path]


def apply_masks(folder: Path | None, truth: Truth, clouds: Sequence[Cloud], workers: Workers) -> Masked:
    """A mask that cannot be used is an error among the problems."""
    checksums, problems, paths = [0] * len(truth.scans), list[Problem](), list[Path]()
    if folder is None:
        return Masked([np.ones(len(cloud), bool) for cloud in clouds], checksums, problems, paths)
    files, clouds = masks_by_scan(folder, truth.scans), [Cloud.of(truth.lesions), *clouds]
    scans, places = np.concatenate([c.scans for c in clouds]), np.concatenate([c.places for c in clouds])
    members = np.split(scans.argsort(kind="stable"), np.bincount(scans, minlength=len(checksums)).cumsum()[:-1])
    inside, blank = np.ones(len(scans), bool), [False] * len(checksums)

    outcomes = workers.map(_apply, [(file, places[members[scan]]) for scan, file in files.items()], portable=True)
    for scan, outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, Problem):
            problems.append(outcome)
        else:
            inside[members[scan]], blank[scan], checksums[scan] = outcome[0]
            paths += outcome[1]
    lesions, *marks = np.split(inside, np.cumsum([len(cloud) for cloud in clouds])[:-1])
    if bare := [name for scan, name in enumerate(truth.scans) if scan not in files]:
        cause = f"{folder} has no mask for {len(bare):,} of {count(len(checksums), 'scan')}: {some(bare, 3)}."
        problems.append(Problem("warning", cause, "All marks count there."))
    if empty := [file for scan, file in files.items() if blank[scan]]:
        problems.append(Problem("warning", f"{some(empty, 3)}: no voxel is 1 or more.", "So no mark counts there."))
    if not lesions.all():
        where = some(truth.lesions.filter(~lesions)["case"].unique(maintain_order=True), 3)
        cause = f"{(~lesions).sum():,} of {count(len(lesions), 'lesion')} with the centre outside the mask, in {where}."
        mend = "They still count. If that is most of them, check the masks, and --truth-coordinates."
        problems.append(Problem("warning", cause, mend))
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
    for file in (own for own in files if str(own) not in others):
        scan = scan_of(file, stem, numbers) if (stem := volume_stem(file.name)) else ""
        if scan in numbers and (other := masks.setdefault(numbers[scan], file)) is not file:
            raise InputError(f"{other} and {file} are both masks of {scan}.", "Keep one.")
    if not masks:
        mend = f"Name each after its scan: {scans[0]}.nii.gz."
        mend += " Convert DICOM to NIfTI first." * any(file.name.casefold().endswith(".dcm") for file in files)
        raise InputError(f"--masks {folder} holds no scan's mask.", mend)
    return masks
