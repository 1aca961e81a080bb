"""NRRD, with its data attached or beside it. pynrrd parses the header."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.formats.sources import File
from fairmark.formats.volumes.stream import Codec, binary_chunks, detached_data, header_lines, text_chunks
from fairmark.formats.volumes.volume import LPS, Grid, Shape, Volume, checked_shape, placed_grid, unplaced_grid

_CODECS: dict[str, Codec] = {"raw": "raw", "gz": "gzip", "gzip": "gzip", "bz2": "bzip2", "bzip2": "bzip2"}
_C_TYPES = {
    "char": "int8",
    "short": "int16",
    "shortint": "int16",
    "int": "int32",
    "longlong": "int64",
    "longlongint": "int64",
}
_MILLIMETRES = {"m": 1000.0, "cm": 10.0, "um": 0.001, "µm": 0.001, "micron": 0.001, "microns": 0.001, "nm": 1e-6}


def open_nrrd(file: File) -> Volume:
    lines, end = [], 0
    for line, end in header_lines(file):  # noqa: B007
        if not line:
            break
        lines.append(line)
    try:
        # The standard lets field names go without their spaces.
        header = {key.replace(" ", ""): value for key, value in nrrd.read_header(lines).items()}
        sizes = header["sizes"].tolist()
        # An axis of channels stands first; one of length 1 says nothing.
        first = 1 if sizes[0] == 1 and len(sizes) > 3 else 0
        shape = checked_shape(file, sizes[first:])
        grid = _grid(file, header, shape, first)
        name = header.get("datafile")
        data = detached_data(file, name, ".nrrd") if name else file
        chunks = _chunks(data, header, math.prod(shape), 0 if name else end)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} lacks or misstates the NRRD field {error}.", "Save it again.") from None
    except (nrrd.NRRDError, ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"{file} has a broken NRRD header ({error}).", "Save it again.") from None
    return Volume(str(file), grid, chunks, (file.path, data.path))


def _grid(file: File, header: dict[str, Any], shape: Shape, first: int) -> Grid:
    units = [*header.get("spaceunits", header.get("units", [])), "mm"]
    unit = _MILLIMETRES.get(units[0], 1.0)
    if "spacedirections" not in header:
        spacing = header.get("spacings", np.zeros(0))[first:] * unit
        return unplaced_grid(file, shape, None if np.isnan(spacing).all() else spacing.tolist())
    steps = np.array(header["spacedirections"][first : first + 3], float).T
    if any(np.isnan(step).all() and size > 1 for step, size in zip(steps.T, shape, strict=False)):
        raise InputError(f"{file} has an axis of channels or layers.", "Save one label map, or one file a structure.")
    axes, origin = np.zeros((3, 3)), np.zeros(3)
    axes[: len(steps), : steps.shape[1]] = np.nan_to_num(steps[:3], nan=0, posinf=np.inf, neginf=-np.inf)
    origin[: len(steps)] = header.get("spaceorigin", origin)[: min(len(steps), 3)]
    space = header.get("space", "").casefold()
    # As in ITK, a space without anatomical names counts as LPS.
    signs = np.ones(3) if space.startswith(("ras", "right-ant")) else LPS
    signs = np.array([-1.0, 1.0, 1.0]) if space.startswith(("las", "left-ant")) else signs
    return placed_grid(file, shape, axes * signs[:, None] * unit, origin * signs * unit)


def _dtype(header: dict[str, Any]) -> np.dtype[Any]:
    name = re.sub(r"_t$| ", "", header["type"].casefold()).replace("unsigned", "u").removeprefix("signed")
    unsigned = "u" if name.startswith("u") else ""
    name = {"float": "float32", "double": "float64"}.get(name, name).removeprefix("u")
    name = unsigned + _C_TYPES.get(name, name)
    if not re.fullmatch(r"u?int(8|16|32|64)|float(32|64)", name):
        raise KeyError("type")
    return np.dtype(name).newbyteorder(">" if header.get("endian") == "big" else "<")


def _chunks(data: File, header: dict[str, Any], voxels: int, start: int) -> Callable[[], Iterator[NDArray[Any]]]:
    if lines := header.get("lineskip"):
        start = next(islice((end for _, end in header_lines(data) if end > start), lines - 1, None), data.size)
    encoding, skip, dtype = header["encoding"].casefold(), header.get("byteskip", 0), _dtype(header)
    if encoding in ("ascii", "text", "txt"):
        return partial(text_chunks, data, voxels, start=start + skip)
    if encoding not in _CODECS:
        raise KeyError("encoding")
    if skip == -1 and encoding == "raw":  # the voxels are the end of the file
        start, skip = max(start, data.size - voxels * dtype.itemsize), 0
    return partial(binary_chunks, data, dtype, voxels, _CODECS[encoding], start=start, skip=skip)
