"""MetaImage: `.mha`, and `.mhd` with its data beside it.

Read here because SimpleITK opens only files on disk, loads them whole, and follows a header to any path.
The tests hold this reader against SimpleITK.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.formats.sources import File
from fairmark.formats.volumes.stream import binary_chunks, detached_data, header_lines, sniff_codec, text_chunks
from fairmark.formats.volumes.volume import (
    LPS,
    ChannelsError,
    Grid,
    Shape,
    Volume,
    checked_shape,
    placed_grid,
    unplaced_grid,
)

_INTEGERS = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8}
_DTYPES = {
    **{f"MET_{name}": f"i{size}" for name, size in _INTEGERS.items()},
    **{f"MET_U{name}": f"u{size}" for name, size in _INTEGERS.items()},
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_SYNONYMS = {
    "Position": "Offset",
    "Origin": "Offset",
    "Rotation": "TransformMatrix",
    "Orientation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


def open_metaimage(file: File) -> Volume:
    header, end = {}, 0
    for line, end in header_lines(file):  # noqa: B007
        key, _, value = map(str.strip, line.partition("="))
        header[_SYNONYMS.get(key, key)] = value
        if key == "ElementDataFile":
            break
    try:
        sizes = [int(size) for size in header["DimSize"].split()]
        shape = checked_shape(file, sizes)
        if int(header.get("ElementNumberOfChannels", 1)) != 1:
            raise ChannelsError(f"{file} holds several channels.", "Save the argmax, or one binary file a structure.")
        grid = _grid(file, header, shape, len(sizes))
        name = header["ElementDataFile"]
        data, start = (file, end) if name.upper() == "LOCAL" else (detached_data(file, name, ".mha"), 0)
        chunks = _chunks(data, header, math.prod(shape), start)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} lacks or misstates the MetaImage field {error}.", "Save it again.") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{file} has a broken MetaImage header ({error}).", "Save it again.") from None
    return Volume(str(file), grid, chunks, (file.path, data.path))


def _grid(file: File, header: dict[str, str], shape: Shape, rank: int) -> Grid:
    def numbers(key: str, default: NDArray[Any]) -> NDArray[Any]:
        return np.array(header[key].split(), float).reshape(default.shape) if key in header else default

    spacing = numbers("ElementSpacing", numbers("ElementSize", np.ones(rank)))
    if not header.keys() & {"Offset", "TransformMatrix"}:
        return unplaced_grid(
            file, shape, spacing.tolist() if header.keys() & {"ElementSpacing", "ElementSize"} else None
        )
    kept = min(rank, 3)
    axes, origin = np.zeros((3, 3)), np.zeros(3)
    with np.errstate(all="ignore"):  # what is not finite is refused below
        axes[:kept, :kept] = (numbers("TransformMatrix", np.eye(rank)).T * spacing)[:kept, :kept]
    origin[:kept] = numbers("Offset", np.zeros(rank))[:kept]
    return placed_grid(file, shape, axes * LPS[:, None], origin * LPS)


def _chunks(data: File, header: dict[str, str], voxels: int, start: int) -> Callable[[], Iterator[NDArray[Any]]]:
    def flag(key: str, default: str = "False") -> bool:
        return header.get(key, default).startswith(("T", "t", "1"))

    if header["ElementType"] not in _DTYPES:
        raise KeyError("ElementType")
    dtype = np.dtype((">" if flag("BinaryDataByteOrderMSB") else "<") + _DTYPES[header["ElementType"]])
    skip = int(header.get("HeaderSize", 0))
    start = max(start, skip)
    if not flag("BinaryData", "True"):
        return partial(text_chunks, data, voxels, start=start)
    if flag("CompressedData"):
        with data.open() as stream:
            stream.seek(min(start, data.size))
            codec = sniff_codec(stream.read(3), otherwise="zlib")
        return partial(binary_chunks, data, dtype, voxels, codec, start=start)
    if skip == -1:  # the voxels are the end of the file
        start = max(start, data.size - voxels * dtype.itemsize)
    return partial(binary_chunks, data, dtype, voxels, "raw", start=start)
