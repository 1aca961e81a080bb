"""The files of a truth or a submission that may be label maps."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from fairmark.core.errors import InputError
from fairmark.formats.sources import File, is_single, list_files
from fairmark.formats.volumes import volume_stem
from fairmark.formats.volumes.dicom import dicom_stem, is_dicom, is_seg, refusal, start_of


@dataclass(frozen=True)
class Contents:
    files: list[File]
    segs: set[tuple[Path, str]]  # those of them that are DICOM SEG
    other_dicom: list[File]  # scans, contours and damaged files, which count only where a label map is lacking

    @classmethod
    def of(cls, path: Path) -> Contents:
        """DICOM files often have no extension, so any file with an unknown one is told by its first bytes."""
        contents, is_alone = cls([], set(), []), is_single(path)
        for file in list_files(path):
            start = b"" if (is_volume := volume_stem(file.name)) else start_of(file)
            if is_seg(start):
                contents.segs.add((file.path, file.member))
            is_stub = dicom_stem(file.name) and len(start) < 132  # too short to tell what it was
            if is_volume or is_alone or is_stub or is_seg(start):
                contents.files.append(file)
            elif is_dicom(start) or dicom_stem(file.name):
                contents.other_dicom.append(file)
        return contents

    def is_seg(self, file: object) -> bool:
        return isinstance(file, File) and (file.path, file.member) in self.segs


def stem_of(name: str) -> str:
    """A file's name without its extensions. The numbers of a DICOM UID are none."""
    return volume_stem(name) or dicom_stem(name) or (name if Path(name).suffix[1:].isdigit() else Path(name).stem)


def no_volumes(path: Path) -> InputError:
    for file in Contents.of(path).other_dicom[:1] if path.exists() else ():
        if is_dicom(start := start_of(file)):
            error = refusal(file, start)
            return InputError(f"{path} holds no label map. {error.cause}", error.mend)
    cause = f"{path} holds no NIfTI, NRRD, MetaImage, DICOM SEG, PNG or TIFF file."
    return InputError(cause, "Give the file, folder or zip with the label maps.")
