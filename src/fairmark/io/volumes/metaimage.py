"""MetaImage: `.mha`, and `.mhd` with its data beside it.

Read here because SimpleITK opens only files on disk, loads them whole, and follows a header to any path.
The tests hold this reader against SimpleITK.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.io.sources import File
from fairmark.io.volumes.stream import (
    AT_END,
    Chunks,
    binary_chunks,
    data_files,
    header_lines,
    joined_chunks,
    text_chunks,
)
from fairmark.io.volumes.volume import (
    LPS,
    ChannelsError,
    Grid,
    Shape,
    Volume,
    checked_shape,
    millimetres_in,
    placed_grid,
    unitless_grids,
    unplaced_grid,
)

_INTEGERS = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8}
_DTYPES = {
    **{f"MET_{name}": f"i{size}" for name, size in _INTEGERS.items()},
    **{f"MET_U{name}": f"u{size}" for name, size in _INTEGERS.items()},
    "MET_ASCII_CHAR": "i1",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
# Where a header has several names of one field, the earlier name counts, as in ITK.
_SYNONYMS = (
    ("ImagePosition", "Origin", "Offset", "Position"),
    ("TransformMatrix", "Rotation", "Orientation"),
    ("ElementSpacing", "ElementSize"),
    ("BinaryDataByteOrderMSB", "ElementByteOrderMSB"),
)
_ORIGIN, _MATRIX, _SPACING, _BIG_ENDIAN = (names[0] for names in _SYNONYMS)
_FIELD = re.compile(r"([^=:]*)[=:][=:\s]*(.*)", re.DOTALL)
# A letter of AnatomicalOrientation names the side from which its axis starts. These are the axes in LPS.
_FROM_SIDE = dict(zip("RAILPS", np.vstack([np.eye(3), -np.eye(3)]), strict=True))


def open_metaimage(file: File) -> Volume:
    lines = header_lines(file)
    header, end = _header(lines)
    try:
        sizes = [int(size) for size in header["DimSize"].split()]
        shape = checked_shape(file, sizes)
        if int(header.get("ElementNumberOfChannels", 1)) != 1:
            raise ChannelsError(f"{file} holds several channels.", "Save the argmax, or one binary file per structure.")
        unit = millimetres_in(file, header.get("DistanceUnits", ""))
        grid, *others = _grids(file, header, shape, len(sizes), unit)
        name, voxels = header["ElementDataFile"], math.prod(shape)
        is_local = name.upper() == "LOCAL"
        data = [file] if is_local else data_files(file, name, (line for line, _ in lines), voxels, or_ending=".gz")
        chunks = partial(joined_chunks, data, voxels, _reader(header, end if is_local else 0))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} has a missing or invalid MetaImage field {error}.", "Save it again.") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{file} has a broken MetaImage header ({error}).", "Save it again.") from None
    others += unitless_grids([grid, *others], 1.0 if grid.known == "shape" else unit)
    return Volume(str(file), grid, chunks, (file.path, *(one.path for one in data)), other_grids=tuple(others))


def _header(lines: Iterator[tuple[str, int]]) -> tuple[dict[str, str], int]:
    """The fields, each under the first of its names, and the offset at which they end."""
    values: dict[str, list[str]] = {}
    key, end = "", 0
    for line, end in lines:  # noqa: B007
        if field := _FIELD.fullmatch(line):
            key = field[1].strip()
            values[key] = [field[2]]
        elif key in _SYNONYMS[1]:  # a matrix may have a line for each row
            values[key].append(line)
        if key == "ElementDataFile":
            break
    header = {key: " ".join(parts) for key, parts in values.items()}
    for names in _SYNONYMS:
        if stated := [header[name] for name in names if name in header]:
            header[names[0]] = stated[0]
    return header, end


def _grids(file: File, header: dict[str, str], shape: Shape, rank: int, unit: float) -> list[Grid]:
    """The grid that the header states, and then the one that ITK takes from it, if that is another."""

    def numbers(key: str, default: NDArray[Any]) -> NDArray[Any]:
        if key not in header:
            return default
        words = re.split(r"#|//", header[key])[0].split()
        # Further numbers do no harm, but in a matrix, whose rows they would shift.
        if len(words) < default.size or (len(words) > default.size and default.ndim > 1):
            raise ValueError(f"'{header[key][:80]}' should be {default.size} numbers")
        return np.array(words[: default.size], float).reshape(default.shape)

    def placed(directions: NDArray[Any]) -> Grid:
        kept = min(rank, 3)
        axes, origin = np.zeros((3, 3)), np.zeros(3)
        with np.errstate(all="ignore"):  # what is not finite is refused below
            axes[:kept, :kept] = (directions.T * spacing)[:kept, :kept]
            origin[:kept] = numbers(_ORIGIN, np.zeros(rank))[:kept] * unit
        return placed_grid(file, shape, axes * LPS[:, None], origin * LPS)

    with np.errstate(all="ignore"):
        spacing = numbers(_SPACING, np.ones(rank)) * unit
    if math.isnan(unit) or not header.keys() & {_ORIGIN, _MATRIX, _SPACING}:
        return [unplaced_grid(file, shape, None)]
    if not header.keys() & {_ORIGIN, _MATRIX}:
        return [unplaced_grid(file, shape, spacing.tolist())]
    by_itk, sides = placed(numbers(_MATRIX, np.eye(rank))), header.get("AnatomicalOrientation", "").upper()
    if _MATRIX not in header and rank == len(sides) == 3 and set(sides) <= _FROM_SIDE.keys():
        directions = np.array([_FROM_SIDE[side] for side in sides])
        if np.linalg.det(directions):
            return [placed(directions), by_itk]
    return [by_itk]


def _reader(header: dict[str, str], header_end: int) -> Callable[[File, int], Chunks]:
    def flag(key: str, default: str = "False") -> bool:
        return header.get(key, default).startswith(("T", "t", "1"))

    element = header["ElementType"].upper().removesuffix("_ARRAY")
    if element not in _DTYPES:
        raise KeyError("ElementType")
    dtype = np.dtype((">" if flag(_BIG_ENDIAN) else "<") + _DTYPES[element])
    skip = int(header.get("HeaderSize", 0))  # counted from the start of the file that holds the voxels
    if skip < AT_END or 0 < skip < header_end:
        raise KeyError("HeaderSize")
    start = max(header_end, skip)

    def read(data: File, voxels: int) -> Chunks:
        if not flag("BinaryData", "True"):
            return text_chunks(data, voxels, start=start)
        if flag("CompressedData") or (not header_end and data.name.endswith(".gz")):
            return binary_chunks(data, dtype, voxels, "zlib", start=start)
        return binary_chunks(data, dtype, voxels, "raw", start=start, skip=min(skip, 0))

    return read
