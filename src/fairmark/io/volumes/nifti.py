"""NIfTI 1 and 2, and Analyze 7.5, whose header NIfTI 1 extends.

The header is read here because importing nibabel would add a tenth to a one-second command.
The tests hold this reader against nibabel.
"""

from __future__ import annotations

import io
import math
import re
import struct
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.io.sources import File
from fairmark.io.volumes import FORMATS
from fairmark.io.volumes.stream import Codec, binary_chunks, first_beside, sniff_codec, unpack
from fairmark.io.volumes.volume import (
    Grid,
    Note,
    Shape,
    Volume,
    checked_shape,
    millimetres_in,
    placed_grid,
    unitless_grids,
    unplaced_grid,
)

# By the header's size, which tells the version: each field's offset and struct format.
_FIELDS = {
    348: {
        "dim": (40, "8h"),
        "vox_units": (56, "4s"),  # only in Analyze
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
_SPM_DTYPES = {130: "i1", 132: "u2", 136: "u4"}  # what SPM added to Analyze
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # metres and microns; an unstated unit is millimetres
_MAGICS = (b"n+1", b"ni1", b"n+2", b"ni2")
_NO_OFFSET = -2  # refused when the voxels are read
_PAIR = re.compile(r"(.*\.)(hdr)(\.gz)?", re.IGNORECASE)

_IN_METRES = Note("the header gives its spacing in metres.", "Correct xyzt_units if millimetres are meant.", safe=True)
_TOOLS_DIFFER = "Tools read such files differently. Correct the header if that spacing is wrong."
_BY_SFORM = Note("pixdim is unset, so the sform gives the spacing.", _TOOLS_DIFFER, safe=True)
_BY_PIXDIM = Note("pixdim and the sform state different spacings; pixdim is used.", _TOOLS_DIFFER, safe=True)

_Header = dict[str, tuple[Any, ...]]
_MAX_EXTENSION_BYTES = 4 * 2**20  # a table of 2,000 labels takes about 0.3 MB
_START, _END = b"<LabelTable", b"</LabelTable>"


def open_nifti(file: File, start: bytes) -> Volume:
    codec = sniff_codec(start)
    with file.open() as packed:
        stream = unpack(packed, codec)
        header, order, size = _parse(file, stream)
        is_analyze, is_single = header["magic"][0] not in _MAGICS, header["magic"][0] in (b"n+1", b"n+2")
        (offset,) = header["vox_offset"]
        skip = int(offset) if math.isfinite(offset) and offset >= 0 else _NO_OFFSET
        if is_single and 0 <= skip < size:  # some writers leave the offset at 0
            skip = size + 4
        names = {}
        if not is_analyze and _extensions_follow(stream):
            room = max(skip - size - 4, 0) if is_single else _MAX_EXTENSION_BYTES
            names = _label_names(stream.read(min(room, _MAX_EXTENSION_BYTES)), order)
    shape, dtype = _shape(file, header), _dtype(file, header, order, is_analyze=is_analyze)
    data = file
    if not is_single:
        data, codec = _image_file(file, skip + math.prod(shape) * dtype.itemsize)
    slope, intercept = header["scale"]
    scale = (slope, intercept if math.isfinite(intercept) else 0.0) if slope and math.isfinite(slope) else (1.0, 0.0)
    if is_analyze:  # it has no orientation that tools agree on
        unit, header["codes"] = _analyze_unit(file, header), (0, 0)
    else:
        unit = _MILLIMETRES.get(header["units"][0] & 7, 1.0)
    (grid, *others), notes = _grids(file, header, shape, unit)
    notes += (_IN_METRES,) if unit == 1000 and not is_analyze else ()
    chunks = partial(binary_chunks, data, dtype, math.prod(shape), codec, skip=skip)
    others += unitless_grids([grid, *others], unit)
    return Volume(str(file), grid, chunks, (file.path, data.path), scale, notes, names, tuple(others))


def has_extensions(file: File) -> bool:
    """Whether anything follows the header, such as a table of labels. This is quicker than to open the file."""
    with file.open() as packed:
        codec = sniff_codec(packed.read(4))
        packed.seek(0)
        _parse(file, stream := unpack(packed, codec))
        return _extensions_follow(stream)


def _extensions_follow(stream: io.BufferedIOBase) -> bool:
    return stream.read(4)[:1] not in (b"", b"\0")


def _parse(file: File, stream: io.BufferedIOBase) -> tuple[_Header, str, int]:
    """The header's fields, its byte order and its size."""
    start = stream.read(4)
    for size, fields in _FIELDS.items():
        for order in "<>":
            if start == struct.pack(f"{order}i", size):
                if len(block := start + stream.read(size - 4)) < size:
                    raise InputError(f"{file} is truncated inside its header.", "Save or copy it again.")
                header = {name: struct.unpack_from(order + code, block, at) for name, (at, code) in fields.items()}
                # Analyze has no magic, and is always a pair of files.
                if header["magic"][0] in _MAGICS or (size == 348 and _PAIR.fullmatch(file.name)):
                    return header, order, size
    if file.name.casefold().endswith((".img", ".img.gz")):
        raise InputError(f"{file} holds voxels without their header.", "Give the .hdr file that goes with it.")
    raise InputError(f"{file} is not a {FORMATS} file, or its header is corrupt.", "Save it again in one of those.")


def _shape(file: File, header: _Header) -> Shape:
    rank, *sizes = header["dim"]
    sizes = sizes[: max(rank, 0)]
    return checked_shape(file, [*sizes[:3], *(size or 1 for size in sizes[3:])])  # old writers leave unused ones at 0


def _dtype(file: File, header: _Header, order: str, *, is_analyze: bool) -> np.dtype[Any]:
    (code,), known = header["datatype"], _DTYPES | _SPM_DTYPES if is_analyze else _DTYPES
    if code not in known:
        raise InputError(
            f"{file} holds colours, complex numbers or single bits (data type {code}), not labels.",
            "Save it with an integer type, such as uint8.",
        )
    return np.dtype(order + known[code])


def _image_file(header: File, raw_size: int) -> tuple[File, Codec]:
    """The second file of a pair. Either of the two may be compressed without the other."""
    if not (parts := _PAIR.fullmatch(header.name)):
        raise InputError(f"{header} is a header whose voxels are in another file.", "End its name in .hdr.")
    stem, is_upper, is_packed = parts[1], parts[2].isupper(), bool(parts[3])
    endings = ("IMG", "img") if is_upper else ("img", "IMG")
    packings = (parts[3], "") if is_packed else ("", ".gz")
    data = first_beside(header, *(stem + ending + packing for ending in endings for packing in packings))
    if data.size == raw_size and not data.name.casefold().endswith(".gz"):  # raw voxels may begin as gzip does
        return data, "raw"
    with data.open() as stream:
        return data, sniff_codec(stream.read(3))


def _analyze_unit(file: File, header: _Header) -> float:
    """Most writers leave the field empty, and some leave anything in it."""
    name = header["vox_units"][0].partition(b"\0")[0].decode("latin-1").strip(". ").casefold()
    return millimetres_in(file, name) if name in ("m", "cm", "um") else 1.0


def _grids(file: File, header: _Header, shape: Shape, unit: float) -> tuple[list[Grid], tuple[Note, ...]]:
    """First the sform where it is set and else the qform, as in nibabel. Then what other libraries take."""
    pixdim = np.abs(header["pixdim"][1:])
    has_qform, has_sform = (code > 0 for code in header["codes"])
    if not (has_qform or has_sform):
        return [unplaced_grid(file, shape, list(pixdim * unit) if pixdim.any() else None)], ()
    pixdim[(np.array(shape) == 1) & ~(pixdim > 0)] = 1
    spacing = pixdim * unit
    if not has_sform:
        return [_qform(file, header, shape, spacing, unit)], ()
    matrix = np.reshape(header["sform"], (3, 4)) * unit
    sform = placed_grid(file, shape, matrix[:, :3], matrix[:, 3])
    # An oblique sform holds the spacing only up to rounding, so pixdim has the last word where they agree.
    agree = np.abs(spacing - sform.spacing) <= 1e-4 * sform.spacing
    sform = replace(sform, spacing=np.where(agree, spacing, sform.spacing))
    is_consistent = agree[sform.extended].all() or sform.sheared
    others = []
    if has_qform or not is_consistent:  # MONAI turns to the qform's fields then, even if they are marked as unused
        with suppress(InputError):
            others.append(_qform(file, header, shape, spacing, unit))
    if is_consistent:
        return [sform, *others], ()
    with suppress(InputError), np.errstate(all="ignore"):  # ITK takes only the directions and the origin from an sform
        others.insert(0, placed_grid(file, shape, sform.axes / sform.spacing * spacing, sform.origin))
    if (pixdim == 1).all() or not (np.isfinite(pixdim) & (pixdim > 0)).all():
        return [sform, *others], (_BY_SFORM,)
    return [replace(sform, spacing=spacing), sform, *others], (_BY_PIXDIM,)


def _qform(file: File, header: _Header, shape: Shape, spacing: Floats, unit: float) -> Grid:
    handedness = -1 if header["pixdim"][0] < 0 else 1
    with np.errstate(all="ignore"):  # what is not finite is refused below
        axes = _rotation(*header["qform"][:3]) * spacing * [1, 1, handedness]
    return replace(placed_grid(file, shape, axes, np.multiply(header["qform"][3:], unit)), spacing=spacing)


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


def _label_names(extensions: bytes, byte_order: str) -> dict[int, str]:
    """From the first extension with a table, as Workbench and TotalSegmentator write one. Broken ones are ignored."""
    position = 0
    while position + 8 <= len(extensions):
        # An extension begins with its size and a code. TotalSegmentator leaves the code at 0, so it tells nothing.
        (size,) = struct.unpack_from(f"{byte_order}i", extensions, position)
        if size < 8:
            break
        content = extensions[position + 8 : position + size]
        start, end = content.find(_START), content.find(_END)
        if 0 <= start < end:
            return _parse_label_table(content[start : end + len(_END)])
        position += size
    return {}


def _parse_label_table(table: bytes) -> dict[int, str]:
    """The table is parsed without the document around it, where alone XML entities can be defined."""
    from xml.etree import ElementTree

    names: dict[int, str] = {}
    try:
        for label in ElementTree.fromstring(table).iterfind("Label"):
            value, name = int(label.get("Key") or label.get("Index") or ""), (label.text or "").strip()
            if names.setdefault(value, name) != name:
                return {}
    except (ElementTree.ParseError, ValueError):
        return {}
    return {value: name for value, name in names.items() if value > 0 and name.strip("?")}  # "???" means no name
