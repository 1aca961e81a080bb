"""Scans: which file is which case's, and reading one whole."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.limits import MAX_SCAN_VOXELS
from fairmark.core.names import in_order
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.volumes import PICTURES, open_volume, volume_stem
from fairmark.io.volumes.volume import ChannelsError, Volume

IN_A_CASE_FOLDER = ("imaging", "image", "ct", "mri", "mr", "scan", "img")  # as in KiTS and TotalSegmentator
_CHANNEL = re.compile(r"(.+)_000(\d)")  # nnU-Net's


def scans_in(path: Path) -> tuple[dict[str, File], list[Problem]]:
    files = list_files(path)
    if is_single(path):
        if not (stem := volume_stem(files[0].name)):
            return {path.stem: files[0]}, []
        if stem.casefold() in IN_A_CASE_FOLDER:
            return {path.absolute().parent.name or stem: files[0]}, []
    scans, problems = scans_among(files)
    if not scans:
        raise InputError(f"{path} holds no NIfTI, NRRD or MetaImage file.", "Give the folder or zip of the scans.")
    return scans, problems


def stem_in_3d(file: File) -> str | None:
    return None if file.name.casefold().endswith(PICTURES) else volume_stem(file.name)


def scans_among(files: Iterable[File]) -> tuple[dict[str, File], list[Problem]]:
    """A scan is named after its case, perhaps with nnU-Net's `_0000`; or `ct` or the like, in its case's folder."""
    stems = {file: stem for file in files if (stem := stem_in_3d(file))}
    if nested := [file for file, stem in stems.items() if file.parts[1:] and stem.casefold() in IN_A_CASE_FOLDER]:
        homes = {file.parts[:-1] for file in nested}
        beside = [file for file in stems if any(file.parts[:end] in homes for end in range(len(file.parts)))]
        for file in beside:
            del stems[file]
        stems |= {file: file.parts[-2] for file in nested}
    channels = {file: match for file, stem in stems.items() if (match := _CHANNEL.fullmatch(stem))}
    # Cases that are merely numbered, as scan_0000 to scan_0012 are, have no channels.
    if len(channels) < len(stems) or not _are_channels(channels.values()):
        channels = {}
    scans, problems = dict[str, File](), list[Problem]()
    for file, stem in stems.items():
        case, channel = channels[file].groups() if channels else (stem, "0")
        if channel == "0" and (other := scans.setdefault(case, file)) is not file:
            raise InputError(f"{other} and {file} are both scans of {case}.", "Give a folder with one for each case.")
    if further := [file for file, match in channels.items() if match[2] != "0"]:
        cause = (
            f"Only a case's first channel is used, so {count(len(further), 'file')} will be ignored: "
            f"{some(further, 2)}."
        )
        problems.append(Problem("warning", cause, "To use another channel, put its files in a separate folder."))
    return {case: scans[case] for case in in_order(scans)}, problems


def _are_channels(matches: Iterable[re.Match[str]]) -> bool:
    pairs = [match.groups() for match in matches]
    cases = {case for case, _ in pairs}
    is_one_series = len(cases) == 1 < len(pairs) and not re.search(r"\d", pairs[0][0])
    return cases == {case for case, channel in pairs if channel == "0"} and not is_one_series


def open_scan(file: File) -> Volume:
    try:
        return open_volume(file)
    except ChannelsError:
        raise InputError(f"{file} holds channels or time points.", "Save one of them as a 3D scan.") from None


def stored_values(volume: Volume) -> NDArray[Any]:
    """[i, j, k], before the header's scale is applied."""
    size, values, done = math.prod(volume.grid.shape), np.empty(0), 0
    if size > MAX_SCAN_VOXELS:
        cause = f"{volume.name} has {size:,} voxels, past the limit of {MAX_SCAN_VOXELS:,} for a scan."
        raise InputError(cause, "Crop it.")
    for chunk in volume.chunks():
        values = values if done else np.empty(size, chunk.dtype.newbyteorder("="))
        values[done : done + len(chunk)] = chunk
        done += len(chunk)
    return values.reshape(volume.grid.shape, order="F")
