"""Label maps and masks can be stored in these formats:

- **NIfTI 1 and 2** (`.nii`, `.nii.gz`, `.nii.bz2`, or `.hdr` with `.img`). The sform is used if it is set, and
  otherwise the qform. Metres and microns are converted to mm. Either file of a pair can be gzipped.
- **Analyze 7.5** (`.hdr` with `.img`, either of them gzipped). Voxels are compared as they are stored. SPM's `.mat`
  file is not read.
- **NRRD** (`.nrrd`, `.seg.nrrd`, `.nhdr`), encoded as raw, gzip, bzip2, text or hex, in one data file or several. Units
  are converted to mm.
- **MetaImage** (`.mha`, `.mhd`), raw, compressed or as text, in one data file or several.
- **Pictures** (`.png`, `.tif`, `.tiff`, `.gif`, `.bmp`, `.jpg`, `.jpeg`), in greyscale, in colour or with a palette.
- **TIFF stacks.** The spacing comes from nnU-Net's `CASE.json` next to the file, or else from ImageJ or OME metadata.
- **DICOM SEG and RTSTRUCT** (`.dcm`, any other extension, or none). These need the `dicom` extra.

A separate data file must be in the same folder as its header. A zip is read directly, and never unpacked to disk.
"""

# `dicom_seg` reads a SEG. `rtstruct` reads contours, and `contours` fills them on the grid that `series` finds.
# A file is inflated a megabyte at a time (`stream.py`), and only its runs of equal labels are kept (`runs.py`). zlib-ng
# inflates, as on label maps it takes half the time of ISA-L. Each reader says why it parses its header itself.

from __future__ import annotations

import codecs
import re
from dataclasses import replace

from fairmark.core.errors import InputError
from fairmark.io.sources import File
from fairmark.io.volumes.dicom import START_BYTES, is_dicom, is_rtstruct, refusal
from fairmark.io.volumes.volume import Volume

FORMATS = "NIfTI, NRRD, MetaImage, PNG, TIFF, GIF, BMP or JPEG"
PICTURES = (".png", ".tif", ".tiff", ".gif", ".bmp", ".jpg", ".jpeg")
_VOLUMES = (
    ".nii.gz",
    ".nii.bz2",
    ".nii",
    ".hdr.gz",
    ".hdr",
    ".seg.nrrd",
    ".nrrd",
    ".seg.nhdr",
    ".nhdr",
    ".mha",
    ".mhd",
)
_EXTENSION = re.compile(rf"(?:{'|'.join(map(re.escape, (*_VOLUMES, *PICTURES)))})\Z", re.IGNORECASE)
_SMALL_PICTURE = 2**15  # bytes; opening it again would take about as long as decoding it
_PICTURE_MARKS = {  # by Pillow's name for the format
    "Png": (b"\x89PNG",),
    "Tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "Gif": (b"GIF87a", b"GIF89a"),
    "Bmp": (b"BM",),
    "Jpeg": (b"\xff\xd8\xff",),
}


def volume_stem(name: str) -> str | None:
    """A file's name without its extensions, or None if it is no volume. Dots inside the name stay."""
    return name[: found.start()] if (found := _EXTENSION.search(name)) else None


def open_volume(file: File, *, in_any_colours: bool = False) -> Volume:
    """Read the header alone. The first bytes decide the format, so a wrong extension does no harm.

    A JPEG or a picture in colour is refused, unless the caller can make labels of values `in_any_colours`.
    """
    with file.open() as stream:
        start = stream.read(START_BYTES)
        kind = next((kind for kind, marks in _PICTURE_MARKS.items() if start.startswith(marks)), None)
        if kind and len(rest := stream.read(_SMALL_PICTURE)) < _SMALL_PICTURE:
            file = replace(file, content=start + rest)
    if not start:
        raise InputError(f"{file} is empty.", "Save or copy it again.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{file} is a Git LFS pointer, not the volume.", "Run `git lfs pull`.")
    if is_dicom(start) or is_rtstruct(start):
        raise refusal(file, start)
    if kind:
        from fairmark.io.volumes.pictures import open_picture

        return open_picture(file, kind, in_any_colours=in_any_colours)
    if start.removeprefix(codecs.BOM_UTF8).startswith(b"NRRD"):
        from fairmark.io.volumes.slicer import open_nrrd

        return open_nrrd(file)
    if b"NDims" in start and b"\0" not in start[:8]:
        from fairmark.io.volumes.metaimage import open_metaimage

        return open_metaimage(file)
    from fairmark.io.volumes.nifti import open_nifti

    return open_nifti(file, start)
