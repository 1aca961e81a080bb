"""Contours have no grid, so the truth's contours are filled on the scan that they were drawn on.

A submission's contours are filled on the truth's grid, so it needs no images. The scan is found in one of these ways:

- **A series anywhere in the truth's folder or zip** is found by the UIDs that the RTSTRUCT refers to. File names do not
  matter, and doses, plans and other series are ignored.
- **If the truth is one file**, its folder and one level below are searched in the same way.
- **A series in `--reference PATH`** is found by those UIDs, or else as the only series in the RTSTRUCT's frame of
  reference.
- **A volume in `--reference PATH`** is found by the case name: `case_01.nii.gz`, `case_01_0000.nii.gz` or
  `case_01/ct.nii.gz`. With one case and one volume, the volume can have any name.

Only the headers of a series are read. It can be oblique or tilted, and must have one file per slice. A series with a
missing slice, uneven spacing or several time points is refused. `--images` also accepts series, each in a folder named
after its case.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fairmark.core.errors import InputError, Message, count, some
from fairmark.io.sources import File, is_hidden, is_single, list_files
from fairmark.io.volumes import volume_stem
from fairmark.io.volumes.rtstruct import Summary
from fairmark.io.volumes.scans import open_scan, scans_among, stem_in_3d
from fairmark.io.volumes.series import Image, Scan, read_images, stack_series
from fairmark.io.volumes.volume import Note
from fairmark.tasks.segmentation.case_files import Cases


def attach_scans(cases: Cases, truth: Path, reference: Path | None) -> None:
    """Set the `scan` of each case in RTSTRUCT. An error is kept with its case, so that `check` can list them all."""
    drawn = {name: case for name, case in cases.items() if case.rtstructs}
    scans = _Scans(truth, reference, is_one_case=len(drawn) == 1)
    for name, case in drawn.items():
        try:
            found = {file: scans.of(name, file, summary) for file, summary in case.rtstructs.items()}
            if len({scan.files for scan in found.values()}) > 1:
                raise InputError(
                    f"{some(found, 2)} are both read as {name}, but were drawn on different series.",
                    "Put each case in a separate folder, directly inside the truth's folder.",
                )
            case.scan = next(iter(found.values()))
        except InputError as error:
            case.scan = InputError(error.cause, error.mend)


class _Scans:
    def __init__(self, truth: Path, reference: Path | None, *, is_one_case: bool) -> None:
        self._reference, self._is_one_case = reference, is_one_case
        files = list_files(reference) if reference else _beside(truth) if is_single(truth) else list_files(truth)
        self._volumes = [file for file in files if stem_in_3d(file)] if reference else []
        self._volumes_by_case = scans_among(self._volumes)[0]
        self._series: dict[str, list[Image]] = {}
        self._series_of_image: dict[str, set[str]] = {}
        self._series_in_space: dict[str, set[str]] = {}
        for image in read_images(file for file in files if not volume_stem(file.name)):
            self._series.setdefault(image.series, []).append(image)
            self._series_of_image.setdefault(image.uid, set()).add(image.series)
            self._series_in_space.setdefault(image.space, set()).add(image.series)

    def of(self, case: str, file: File, summary: Summary) -> Scan:
        if summary.fault:
            raise InputError(*summary.fault)
        if not summary.names:
            raise InputError(f"{file} holds no structure: it has no closed contours.", "Give the case's outlines.")
        named = self._series.keys() & summary.series or _all_of(self._series_of_image, summary.images)
        if not named and (volume := self._volume(case)):
            return _scan_of_volume(volume)
        # A PET shares its CT's frame of reference, so that alone picks a series only if the user or the file allows it.
        if not named and (self._reference or not (summary.series or summary.images)):
            named = _all_of(self._series_in_space, summary.spaces)
        images = [image for series in sorted(named) for image in self._series[series]]
        images = [image for image in images if case in image.file.parts[:-1]] or images
        if len(rivals := {image.series: image.file for image in images}) > 1:
            raise InputError(
                f"{file} does not say which series it was drawn on. It fits the series of {some(rivals.values(), 2)}.",
                Message("Pass {reference} with only the correct series."),
            )
        if not images:
            raise self._no_scan(case, file, summary)
        scan, found = stack_series(images), {image.uid for image in images}
        if found & summary.images and (lacking := summary.images - found):
            cause = f"its series lacks {count(len(lacking), 'image')} that it refers to."
            mend = "Restore them. True negatives and worst values depend on the size of the scan."
            return replace(scan, notes=(Note(cause, mend),))
        return scan

    def _volume(self, case: str) -> File | None:
        is_only = self._is_one_case and len(self._volumes) == 1
        return self._volumes[0] if is_only else self._volumes_by_case.get(case)

    def _no_scan(self, case: str, file: File, summary: Summary) -> InputError:
        series = f"series {some(sorted(summary.series), 1)}" if summary.series else "series"
        cause = f"{file} is a DICOM RTSTRUCT, which has no grid of its own, and"
        if self._reference:
            return InputError(
                Message(
                    "{} {reference} {} holds neither its {} nor a volume for {}.", cause, self._reference, series, case
                ),
                f"Add the series there, or a volume such as {case}.nii.gz.",
            )
        return InputError(
            f"{cause} its {series} was not found next to it.",
            Message(
                "Put the series in the case's folder, or pass {reference} with the series or a volume on its grid."
            ),
        )


def _all_of(series: Mapping[str, set[str]], uids: Iterable[str]) -> set[str]:
    return {one for uid in uids for one in series.get(uid, ())}


def _scan_of_volume(file: File) -> Scan:
    volume = open_scan(file)
    if volume.grid.known != "position":
        raise InputError(f"{file} states no position, so contours cannot be placed on it.", "Give the scan's series.")
    return Scan(str(file), volume.grid, files=(file,), notes=volume.notes)


def _beside(file: Path) -> list[File]:
    """The files in its folder and one level below. The folder may be a home directory, so the search goes no deeper."""

    def entries(folder: Path) -> list[Path]:
        with suppress(OSError):
            return sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))
        return []

    return [File(path, (path.name,)) for entry in entries(file.parent) for path in entries(entry) or [entry]]
