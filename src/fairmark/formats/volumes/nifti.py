"""NIfTI 1 and 2.

The header is read here because importing nibabel would add a tenth to a one-second command.
The tests hold this reader against nibabel.
"""

from __future__ import annotations

import math
import struct
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.formats.sources import File
from fairmark.formats.volumes import FORMATS
from fairmark.formats.volumes.stream import binary_chunks, sniff_codec, unpack
from fairmark.formats.volumes.volume import Grid, Note, Shape, Volume, checked_shape, placed_grid, unplaced_grid

# By the header's size, which tells the version: each field's offset and struct format.
_FIELDS = {
    348: {
        "dim": (40, "8h"),
        "datatype": (70, "h"),
        "pixdim": (76, "4f"),
        "vox_offset": (108, "f"),
        "scale": (112, "2f"),
        "units": (123, "B"),
        "codes": (252, "2h"),
        "qform": (256, "6f"),
        "sform": (280, "12f"),
        "magic": (344, "3s"),
    },
    540: {
        "magic": (4, "3s"),
        "datatype": (12, "h"),
        "dim": (16, "8q"),
        "pixdim": (104, "4d"),
        "vox_offset": (168, "q"),
        "scale": (176, "2d"),
        "codes": (344, "2i"),
        "qform": (352, "6d"),
        "sform": (400, "12d"),
        "units": (500, "i"),
    },
}
_DTYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # metres and microns; an unstated unit is millimetres

_Header = dict[str, tuple[Any, ...]]


def open_nifti(file: File, start: bytes) -> Volume:
    codec = sniff_codec(start)
    with file.open() as stream:
        header, order, size = _parse(file, unpack(stream, codec).read(540))
    rank, *sizes = header["dim"]
    shape = checked_shape(file, sizes[: max(rank, 0)])
    if header["datatype"][0] not in _DTYPES:
        raise InputError(
            f"{file} holds colours or complex numbers (NIfTI data type {header['datatype'][0]}), not labels.",
            "Save it with an integer type, such as uint8.",
        )
    dtype = np.dtype(order + _DTYPES[header["datatype"][0]])
    (offset,) = header["vox_offset"]
    skip = int(offset) if math.isfinite(offset) else -1
    data = file
    if header["magic"][0].startswith(b"n+"):
        skip = size + 4 if 0 <= skip < size else skip  # some writers leave the offset at 0
    else:
        data, codec = file.beside(file.name[:-3] + ("IMG" if file.name.endswith("HDR") else "img")), "raw"
    slope, intercept = header["scale"]
    scale = (slope, intercept if math.isfinite(intercept) else 0.0) if slope and math.isfinite(slope) else (1.0, 0.0)
    grid, other_grid, notes = _grids(file, header, shape)
    if header["units"][0] & 7 == 1:
        notes += (Note("the header gives its spacing in metres.", "Correct xyzt_units if millimetres are meant."),)
    chunks = partial(binary_chunks, data, dtype, math.prod(shape), codec, skip=skip)
    return Volume(str(file), grid, chunks, (file.path, data.path), scale, other_grid, notes)


def _parse(file: File, block: bytes) -> tuple[_Header, str, int]:
    for size, fields in _FIELDS.items():
        for order in "<>":
            if block.startswith(struct.pack(f"{order}i", size)):
                if len(block) < size:
                    raise InputError(f"{file} is truncated inside its header.", "Save or copy it again.")
                header = {name: struct.unpack_from(order + code, block, at) for name, (at, code) in fields.items()}
                if header["magic"][0] in (b"n+1", b"ni1", b"n+2", b"ni2"):
                    return header, order, size
    raise InputError(f"{file} is not a {FORMATS} file, or its header is corrupt.", "Save it again in one of those.")


def _grids(file: File, header: _Header, shape: Shape) -> tuple[Grid, Grid | None, tuple[Note, ...]]:
    """The sform where it is set and else the qform, as in nibabel; then the qform, if there are both."""
    unit = _MILLIMETRES.get(header["units"][0] & 7, 1.0)
    handedness, *zooms = header["pixdim"]
    pixdim = np.abs(zooms)
    pixdim[(np.array(shape) == 1) & ~(pixdim > 0)] = 1
    has_qform, has_sform = (code > 0 for code in header["codes"])
    qform = None
    if has_qform:
        try:
            axes = _rotation(*header["qform"][:3]) * pixdim * [1, 1, -1 if handedness < 0 else 1]
            qform = replace(
                placed_grid(file, shape, axes * unit, np.multiply(header["qform"][3:], unit)), spacing=pixdim * unit
            )
        except InputError:
            if not has_sform:
                raise
    if not has_sform:
        return qform or unplaced_grid(file, shape, list(pixdim * unit)), None, ()
    matrix = np.reshape(header["sform"], (3, 4)) * unit
    grid = placed_grid(file, shape, matrix[:, :3], matrix[:, 3])
    # An oblique sform holds the spacing only up to rounding, so pixdim has the last word where they agree.
    agree = np.abs(pixdim * unit - grid.spacing) <= 1e-4 * grid.spacing
    grid = replace(grid, spacing=np.where(agree, pixdim * unit, grid.spacing))
    if agree[grid.extended].all() or grid.sheared:
        return grid, qform, ()
    mend = "Tools differ on such files: correct the header if that is the wrong one."
    if (pixdim == 1).all() or not (np.isfinite(pixdim) & (pixdim > 0)).all():
        return grid, qform, (Note("pixdim is unset, so the sform gives the spacing.", mend),)
    note = Note("pixdim and the sform state different spacings; pixdim is used.", mend)
    return replace(grid, spacing=pixdim * unit), qform, (note,)


def _rotation(b: float, c: float, d: float) -> Floats:
    """The matrix of the unit quaternion (a, b, c, d), of which the header stores the last three."""
    length = math.hypot(b, c, d)
    if not length < 1.001:
        return np.full((3, 3), np.nan)
    if length * length > 1 - 3e-7:  # a half turn, within float32's rounding
        a, b, c, d = 0.0, b / length, c / length, d / length
    else:
        a = math.sqrt(1 - length * length)
    cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]], float)
    rotation: Floats = np.eye(3) + 2 * a * cross + 2 * cross @ cross
    return rotation
