"""Label maps and masks: NIfTI, NRRD, MetaImage, PNG, TIFF and arrays. `dicom_seg` has a reader of its own."""

from __future__ import annotations

from fairmark.core.errors import InputError
from fairmark.formats.sources import File
from fairmark.formats.volumes.dicom import START_BYTES, is_dicom, refusal
from fairmark.formats.volumes.volume import Volume

FORMATS = "NIfTI, NRRD, MetaImage, PNG or TIFF"
PICTURES = (".png", ".tif", ".tiff")
_EXTENSIONS = (".nii.gz", ".nii.bz2", ".nii", ".hdr", ".seg.nrrd", ".nrrd", ".nhdr", ".mha", ".mhd", *PICTURES)
_PICTURE_MARKS = (b"\x89PNG", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def volume_stem(name: str) -> str | None:
    """A file's name without its extensions, or None if it is no volume. Dots inside the name stay."""
    return next((name[: -len(end)] for end in _EXTENSIONS if name.casefold().endswith(end)), None)


def open_volume(file: File) -> Volume:
    """Read the header alone. The first bytes decide the format, so a wrong extension does no harm."""
    with file.open() as stream:
        start = stream.read(START_BYTES)
    if not start:
        raise InputError(f"{file} is empty.", "Save or copy it again.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{file} is a Git LFS pointer, not the volume.", "Run `git lfs pull`.")
    if is_dicom(start):
        raise refusal(file, start)
    if start.startswith(b"\xff\xd8\xff"):
        raise InputError(f"{file} is a JPEG, whose compression changes labels.", "Save the mask as PNG.")
    if start.startswith(_PICTURE_MARKS):
        from fairmark.formats.volumes.pictures import open_picture

        return open_picture(file)
    if start.startswith(b"NRRD"):
        from fairmark.formats.volumes.nrrd import open_nrrd

        return open_nrrd(file)
    if b"NDims" in start and b"\0" not in start[:8]:
        from fairmark.formats.volumes.metaimage import open_metaimage

        return open_metaimage(file)
    from fairmark.formats.volumes.nifti import open_nifti

    return open_nifti(file, start)
