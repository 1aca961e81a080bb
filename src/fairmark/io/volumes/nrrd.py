"""NRRD, with its data attached or beside it, as https://teem.sourceforge.net/nrrd/format.html defines it.

The header is parsed here because pynrrd refuses or misreads valid ones: it minds letter case and spaces, and drops
letters outside ASCII. The tests hold this reader against SimpleITK and pynrrd.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.io.sources import File
from fairmark.io.volumes.stream import (
    AT_END,
    Chunks,
    Codec,
    binary_chunks,
    data_files,
    gzip_codec,
    header_lines,
    is_list,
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
    unplaced_grid,
)

_FIELDS = (
    *("type", "endian", "encoding", "data file", "line skip", "byte skip", "sizes", "kinds", "spacings", "units"),
    *("space", "space units", "space origin", "space directions", "content"),
)
_SPELLINGS = {name.replace(" ", ""): name for name in _FIELDS}  # a field's name may go without its space
_CODECS: dict[str, Codec] = {"raw": "raw", "hex": "hex", "gz": "gzip", "gzip": "gzip", "bz2": "bzip2", "bzip2": "bzip2"}
_TEXT_ENCODINGS = ("ascii", "text", "txt")
_C_TYPES = {
    "char": "int8",
    "short": "int16",
    "shortint": "int16",
    "int": "int32",
    "longlong": "int64",
    "longlongint": "int64",
    "float": "float32",
    "double": "float64",
}
_SPATIAL_KINDS = ("domain", "space", "none", "???")  # the last two mean that the kind is unknown
_ANATOMICAL_SPACE = re.compile(r"(r|l|right|left)(a|p|anterior|posterior)(s|i|superior|inferior)(?:t|time)?")
_PLAIN_SPACE = re.compile(r"|(scannerxyz|3drighthanded|3dlefthanded)(time)?|rightup|rightdown")


@dataclass(frozen=True)
class Nrrd:
    """Values are stored in the grid's shape with `channels` inserted at `channel_axis`, the first axis fastest."""

    pairs: Mapping[str, str]  # the `key:=value` lines
    volume: Volume  # its grid has the spatial axes alone, and its chunks hold the values of all channels
    channels: int
    channel_axis: int


@dataclass
class _Header:
    fields: dict[str, str] = field(default_factory=dict)
    pairs: dict[str, str] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)  # the lines after `data file: LIST`
    end: int = 0  # in bytes


def read_nrrd(file: File) -> Nrrd:
    """Read the header alone. One axis may hold channels, such as the layers of a Slicer segmentation."""
    try:
        return _described(file, _header(file))
    except InputError:
        raise
    except KeyError as error:  # the functions below raise it with the name of a wrong field
        raise InputError(f"{file} has a missing or invalid NRRD field {error}.", "Save it again.") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"{file} has a broken NRRD header ({error}).", "Save it again.") from None


def channels_error(file: File) -> ChannelsError:
    return ChannelsError(
        f"{file} holds channels, layers or time points, not one label map.",
        "Save the argmax over the channels, or one binary file per structure.",
    )


def _header(file: File) -> _Header:
    header, lines = _Header(), islice(header_lines(file), 1, None)
    for number, (line, header.end) in enumerate(lines, start=2):
        if not line:
            break
        if line.startswith("#"):
            continue
        start, colon, value = line.partition(":")
        name = _SPELLINGS.get(start.casefold().replace(" ", ""))
        if name and colon and not value.startswith("="):
            if header.fields.setdefault(name, value.strip()) != value.strip():
                raise ValueError(f"line {number} gives '{name}' a second value")
            if name == "data file" and is_list(value.strip()):
                header.listed = [listed for listed, _ in lines]
        elif ":=" in line:
            key, _, value = (_unescaped(part.strip()) for part in line.partition(":="))
            header.pairs[key] = value
        elif not colon:
            raise ValueError(f"line {number} is not a field, and no empty line ends the header before it")
    return header


def _unescaped(text: str) -> str:
    return re.sub(r"\\([n\\])", lambda escape: "\n" if escape[1] == "n" else "\\", text)


def _described(file: File, header: _Header) -> Nrrd:
    fields = header.fields
    sizes = [int(size) for size in fields["sizes"].split()]
    directions = _space_directions(fields, sizes)
    spatial = _spatial_axes(fields, sizes, directions)
    shape = checked_shape(file, [sizes[axis] for axis in spatial])
    further = [axis for axis, size in enumerate(sizes) if axis not in spatial and size != 1]
    if len(further) > 1:
        raise channels_error(file)
    channels, channel_axis = (sizes[further[0]], sum(axis < further[0] for axis in spatial)) if further else (1, 0)
    checked_shape(file, [*shape[:2], shape[2] * channels])  # the limits hold for all channels together
    grid = _grid(file, fields, shape, spatial, directions)
    unitless = {name: value for name, value in fields.items() if not name.endswith("units")}  # as ITK reads it
    others = [_grid(file, unitless, shape, spatial, directions)] if len(unitless) < len(fields) else []
    values, name = math.prod(sizes), fields.get("data file")
    data = data_files(file, name, header.listed, values) if name else [file]
    chunks = partial(joined_chunks, data, values, _reader(file, fields, 0 if name else header.end))
    volume = Volume(str(file), grid, chunks, (file.path, *(one.path for one in data)), other_grids=tuple(others))
    return Nrrd(header.pairs, volume, channels, channel_axis)


def _dtype(file: File, fields: Mapping[str, str], *, text: bool) -> np.dtype[Any]:
    name = re.sub(r"_t$|\s", "", fields["type"].casefold()).replace("unsigned", "u").removeprefix("signed")
    unsigned = "u" if name.startswith("u") else ""
    name = unsigned + _C_TYPES.get(name.removeprefix("u"), name.removeprefix("u"))
    if not re.fullmatch(r"u?int(8|16|32|64)|float(32|64)", name):
        raise KeyError("type")
    dtype, endian = np.dtype(name), fields.get("endian", "").casefold()
    if text or dtype.itemsize == 1:
        return dtype
    if endian not in ("little", "big"):
        raise InputError(
            f"{file} does not state the byte order of its {name} values.",
            "Add the line 'endian: little' or 'endian: big' to its header.",
        )
    return dtype.newbyteorder(">" if endian == "big" else "<")


def _reader(file: File, fields: Mapping[str, str], header_end: int) -> Callable[[File, int], Chunks]:
    encoding = fields["encoding"].casefold()
    text = encoding in _TEXT_ENCODINGS
    if not text and encoding not in _CODECS:
        raise KeyError("encoding")
    dtype = _dtype(file, fields, text=text)
    lines, skip = int(fields.get("line skip", 0)), int(fields.get("byte skip", 0))
    if not 0 <= lines < 2**31:
        raise KeyError("line skip")
    if skip < (0 if text else AT_END):
        raise KeyError("byte skip")

    def read(data: File, values: int) -> Chunks:
        start = header_end
        if lines:
            start = next(islice((end for _, end in header_lines(data) if end > header_end), lines - 1, None), data.size)
        if text:
            return text_chunks(data, values, start=start + skip)
        codec = _CODECS[encoding]
        if codec in ("raw", "hex") and skip != AT_END:  # in compressed data, bytes are skipped after unpacking
            return binary_chunks(data, dtype, values, codec, start=start + skip)
        if codec == "gzip":
            codec = gzip_codec(data, max(skip, 0) + values * dtype.itemsize)
        return binary_chunks(data, dtype, values, codec, start=start, skip=skip)

    return read


def _vectors(text: str) -> list[Floats | None]:
    """Such as `none (1, 0, 0)`. Some writers spell `none` as a vector of NaN."""
    parts = re.split(r"(\([^()]*\)|none)", text.casefold())
    if "".join(parts[::2]).strip():
        raise ValueError(f"'{text[:80]}' is not a list of vectors")
    vectors = [np.array(part.strip("()").replace(",", " ").replace("none", "").split(), float) for part in parts[1::2]]
    return [None if np.isnan(vector).all() else vector for vector in vectors]


def _space_directions(fields: Mapping[str, str], sizes: Sequence[int]) -> dict[int, Floats]:
    """One voxel's step in space, for each axis that has one."""
    vectors = _vectors(fields.get("space directions", ""))
    if vectors and len(vectors) != len(sizes):
        # pynrrd keeps a header as it is given, also where the array has gained or lost an axis of channels.
        vectors = [vector for vector in vectors if vector is not None]
        if len(vectors) > len(sizes) or math.prod(sizes[len(vectors) :]) > 1:
            raise KeyError("space directions")
    return {axis: vector for axis, vector in enumerate(vectors) if vector is not None}


def _spatial_axes(fields: Mapping[str, str], sizes: Sequence[int], directions: Mapping[int, Floats]) -> list[int]:
    if directions:
        # In a space with time, which is its fourth coordinate, one axis may run along that alone.
        timed = _space(fields).endswith(("t", "time"))
        axes = [axis for axis, step in directions.items() if not timed or step[:3].any() or not step[3:].any()]
    else:
        kinds = dict(enumerate(fields.get("kinds", "").casefold().split()))
        axes = [axis for axis in range(len(sizes)) if kinds.get(axis, "none") in _SPATIAL_KINDS]
        spaced = [axis for axis in axes if axis in _spacings(fields)]
        axes = spaced if len(spaced) >= 3 else axes
    # Where the header leaves more than three, an axis of length 1 in front of the others says nothing.
    return axes[1:4] if len(axes) > 3 and sizes[axes[0]] == 1 else axes[:3]


def _spacings(fields: Mapping[str, str]) -> dict[int, float]:
    """By axis. `nan` stands for a spacing that is unknown."""
    spacings = enumerate(map(float, fields.get("spacings", "").split()))
    return {axis: spacing for axis, spacing in spacings if not math.isnan(spacing)}


def _units(file: File, text: str, places: Sequence[int]) -> Floats:
    """The millimetres in each of the units at those places of a list, and NaN for pixels."""
    names = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s"]+)', text)] or [""]
    return np.array([millimetres_in(file, names[min(place, len(names) - 1)]) for place in places])


def _grid(
    file: File, fields: Mapping[str, str], shape: Shape, spatial: Sequence[int], directions: Mapping[int, Floats]
) -> Grid:
    if directions:
        return _placed(file, fields, shape, {axis: directions[axis] for axis in spatial})
    return _unplaced(file, fields, shape, spatial)


def _unplaced(file: File, fields: Mapping[str, str], shape: Shape, spatial: Sequence[int]) -> Grid:
    stated = _spacings(fields)
    units = _units(file, fields["units"], spatial) if "units" in fields else _space_units(file, fields, len(spatial))
    spacing = np.array([stated.get(axis, np.nan) for axis in spatial]) * units
    unknown = np.isnan(spacing)
    if unknown.all() or (unknown & (np.array(shape[: len(spatial)]) > 1)).any():
        return unplaced_grid(file, shape, None)
    return unplaced_grid(file, shape, spacing.tolist())


def _space_units(file: File, fields: Mapping[str, str], count: int) -> Floats:
    return _units(file, fields.get("space units", ""), range(count))


def _space(fields: Mapping[str, str]) -> str:
    return re.sub(r"[\s_-]", "", fields.get("space", "").casefold())


def _placed(file: File, fields: Mapping[str, str], shape: Shape, directions: Mapping[int, Floats]) -> Grid:
    origins = [vector for vector in _vectors(fields.get("space origin", "")) if vector is not None]
    length = len(next(iter(directions.values())))
    if any(len(vector) != length for vector in directions.values()):
        raise KeyError("space directions")
    if len(origins) > 1 or any(len(vector) < min(length, 3) for vector in origins):
        raise KeyError("space origin")
    # ITK saves an image of four axes in a space of four, with one coordinate for each axis.
    kept = list(directions) if length > max(3, *directions) and not _space(fields) else list(range(min(length, 3)))
    axes, origin, units = np.zeros((3, 3)), np.zeros(3), np.ones(3)
    axes[: len(kept), : len(directions)] = np.transpose(list(directions.values()))[kept]
    if origins:
        origin[: len(kept)] = np.pad(origins[0], (0, length))[kept]
    if "space units" in fields or "units" not in fields:
        units[: len(kept)] = _space_units(file, fields, len(kept))
    else:
        units[: len(directions)] = _units(file, fields["units"], list(directions))
    if np.isnan(units).any() and (axes == np.eye(3))[:, : len(directions)].all():  # as Fiji saves an uncalibrated image
        return unplaced_grid(file, shape, None)
    scale = _signs(_space(fields)) * np.nan_to_num(units, nan=1)
    return placed_grid(file, shape, axes * scale[:, None], origin * scale)


def _signs(space: str) -> Floats:
    """What turns a space's coordinates into RAS. As in ITK, a space without anatomical names counts as LPS."""
    if named := _ANATOMICAL_SPACE.fullmatch(space):
        return np.array([1.0 if word[0] in "ras" else -1.0 for word in named.groups()])
    if not _PLAIN_SPACE.fullmatch(space):
        raise KeyError("space")
    return LPS
