"""The files of a truth or a submission that may be label maps."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fairmark.core.errors import InputError
from fairmark.core.extras import MissingExtraError
from fairmark.io.sources import File, is_single, list_files
from fairmark.io.volumes import PICTURES, volume_stem
from fairmark.io.volumes.dicom import dicom_stem, is_dicom, is_rtstruct, is_seg, refusal, start_of

if TYPE_CHECKING:
    from fairmark.io.volumes.rtstruct import Summary

VOC_MASKS = "SegmentationClass"  # as in Pascal VOC; the folders beside it hold photographs and instances
_PICTURE_FORMATS = ((".png", ".tif", ".tiff"), (".gif", ".bmp"), (".jpg", ".jpeg"))  # the likeliest for a mask first


@dataclass(frozen=True)
class Contents:
    files: list[File]
    segs: set[tuple[Path, str]]  # those of them that are DICOM SEG
    other_dicom: list[File]  # scans, contours and damaged files, which count only where a label map is lacking
    rtstructs: set[tuple[Path, str]]  # in either list
    _summaries: dict[tuple[Path, str], Summary] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path, *, version_1: bool = False, scans: Collection[File] = ()) -> Contents:
        """DICOM files often have no extension, so any file with an unknown one is told by its first bytes.

        RTSTRUCTs are the files where there is nothing else but the volumes in `scans`.
        """
        contents, is_alone = cls([], set(), [], set()), is_single(path)
        for file in _without_voc_extras(list_files(path)):
            start = b"" if (is_volume := volume_stem(file.name)) else start_of(file)
            if is_seg(start):
                contents.segs.add((file.path, file.member))
            elif is_rtstruct(start) and not version_1:
                contents.rtstructs.add((file.path, file.member))
            is_stub = dicom_stem(file.name) and len(start) < 132  # too short to tell what it was
            if is_volume or is_alone or is_stub or is_seg(start):
                contents.files.append(file)
            elif is_dicom(start) or dicom_stem(file.name) or contents.is_rtstruct(file):
                contents.other_dicom.append(file)
        return contents._with_rtstructs_first(scans) if contents.rtstructs and not is_alone else contents

    def _with_rtstructs_first(self, scans: Collection[File]) -> Contents:
        known = {(scan.path.resolve(), scan.member) for scan in scans if volume_stem(scan.name)}
        rest = [file for file in self.files if (file.path.resolve(), file.member) not in known]
        if any(volume_stem(file.name) or self.is_seg(file) for file in rest):
            return self
        others = [file for file in self.other_dicom if not self.is_rtstruct(file)]
        return replace(self, files=list(filter(self.is_rtstruct, self.other_dicom)), other_dicom=others + rest)

    def is_seg(self, file: object) -> bool:
        return isinstance(file, File) and (file.path, file.member) in self.segs

    def is_rtstruct(self, file: object) -> bool:
        return isinstance(file, File) and (file.path, file.member) in self.rtstructs

    def names_its_structures(self, file: object) -> bool:
        return self.is_seg(file) or self.is_rtstruct(file)

    def summary(self, rtstruct: File) -> Summary:
        """That of a damaged file holds only its fault, which is told when its case is read."""
        from fairmark.io.volumes.rtstruct import Summary, read_summary

        if (key := (rtstruct.path, rtstruct.member)) not in self._summaries:
            try:
                self._summaries[key] = read_summary(rtstruct)
            except MissingExtraError:
                raise
            except InputError as error:
                self._summaries[key] = Summary(fault=(error.cause, error.mend))
        return self._summaries[key]


def _without_voc_extras(files: list[File]) -> list[File]:
    """In an export from CVAT, the masks are those in one folder, whose name is no case's."""
    masks = [file for file in files if VOC_MASKS in file.parts[:-1]]
    return [replace(file, parts=tuple(part for part in file.parts if part != VOC_MASKS)) for file in masks] or files


def is_picture(file: File) -> bool:
    return file.name.casefold().endswith(PICTURES)


def without_previews(files: list[File]) -> list[File]:
    """Beside volumes, a picture is a preview. Beside masks in a better format, a JPEG is the photograph.

    Pictures of a lesser format are kept where they are named like the masks and repeat none of them.
    """
    if volumes := [file for file in files if not is_picture(file)]:
        return volumes
    kept: list[File] = []
    for extensions in _PICTURE_FORMATS:
        pictures = [file for file in files if file.name.casefold().endswith(extensions)]
        if not pictures:
            continue
        names, patterns = set(map(_place, kept)), set(map(_pattern, kept))
        if not kept or names.isdisjoint(map(_place, pictures)):
            kept += [file for file in pictures if not patterns or _pattern(file) in patterns]
    chosen = set(kept)
    return [file for file in files if file in chosen]


def _place(file: File) -> tuple[str, ...]:
    return *file.parts[:-1], stem_of(file)


def _pattern(file: File) -> tuple[str, ...]:
    return tuple(re.sub(r"\d+", "0", part) for part in _place(file))


def stem_of(file: File) -> str:
    """Its name without extensions. The last number of a DICOM UID is not an extension."""
    name = file.name
    return volume_stem(name) or dicom_stem(name) or (name if Path(name).suffix[1:].isdigit() else Path(name).stem)


def no_volumes(path: Path) -> InputError:
    for file in Contents.of(path, version_1=True).other_dicom[:1] if path.exists() else ():
        if is_dicom(start := start_of(file)):
            error = refusal(file, start)
            return InputError(f"{path} holds no label map. {error.cause}", error.mend)
    cause = f"{path} holds no NIfTI, NRRD, MetaImage, DICOM SEG, RTSTRUCT or picture file."
    return InputError(cause, "Give the file, folder or zip with the label maps.")
