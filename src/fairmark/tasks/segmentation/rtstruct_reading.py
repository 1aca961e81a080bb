"""The grid on which each side's RTSTRUCT is filled."""

from __future__ import annotations

from collections.abc import Callable

from fairmark.core.errors import InputError
from fairmark.io.sources import File
from fairmark.io.volumes.contours import open_rtstruct
from fairmark.io.volumes.dicom_seg import Seg
from fairmark.io.volumes.series import Scan
from fairmark.io.volumes.volume import Volume
from fairmark.tasks.segmentation.case_files import CaseFiles
from fairmark.tasks.segmentation.lattice import may_be_cropped, place
from fairmark.tasks.segmentation.masks import Mask, split_labels, union
from fairmark.tasks.segmentation.structures import Key, key_of


def open_on_scan(file: File, truth: CaseFiles, wanted: Callable[[str], bool]) -> Seg:
    """A truth's, on the scan that `references.py` found."""
    assert truth.scan
    if isinstance(truth.scan, InputError):
        raise InputError(truth.scan.cause, truth.scan.mend)
    return open_rtstruct(file, truth.scan, wanted)


def open_on_truth(file: File, truth: Volume | None, wanted: Callable[[str], bool]) -> Seg:
    """A submission's. What it draws beyond a truth that may be cropped to its structures counts too."""
    if truth is None or truth.grid.known != "position":
        cause = (
            f"{file} holds contours, but the truth states no position in space, so they cannot be converted to masks."
        )
        raise InputError(cause, "Save them as masks on the input image's grid.")
    return open_rtstruct(file, _scan_of(truth, "the truth's image"), wanted, may_grow=may_be_cropped(truth))


def drawn_masks(files: CaseFiles, on: Volume | None) -> tuple[dict[Key, Mask], Volume]:
    """All structures of a case in RTSTRUCT, and the volume whose grid they lie on: `on`, or else their own scan."""
    files.one_each()  # refuses a structure that two files hold
    masks: dict[Key, Mask] = {}
    for file in files.rtstructs:
        if on is None:
            on = seg = open_on_scan(file, files, lambda _: True)
        else:
            seg = open_rtstruct(file, _scan_of(on, on.name), lambda _: True)
        placement = place(seg, on)
        for (number, segment), runs in zip(seg.segments.items(), seg.layers(None), strict=True):
            mask = placement.moved(split_labels(runs, seg.grid.shape), seg.grid.shape).get(number, Mask())
            key = key_of(segment.label)
            masks[key] = union([mask, masks.get(key, Mask())])
    assert on
    return masks, on


def _scan_of(volume: Volume, name: str) -> Scan:
    return Scan(name, volume.grid, volume.space if isinstance(volume, Seg) else "")
