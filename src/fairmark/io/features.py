"""Features are saved as NumPy files, in a folder or in one `.npz` file. None of them needs pickle.

`images.npy` has the names of the images that could be read.

`NAME.npy` has the rows of the descriptor NAME for all images, one image after another. The type is float64 for `ch`,
`eh`, `ht` and `grid`, and float32 for `dct` and `encoder`. SIFT and quantised codes are bytes.

If an image has several rows, `NAME_counts.npy` has each image's number of rows. `NAME_boxes.npy` then has each row's x,
y, width and height, in the image as it was described.

`features.json` has the format and its version, each descriptor's settings, each array's size, and the warnings.
"""

from __future__ import annotations

import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.io.checksums import array_sizes, verify_sizes
from fairmark.io.folders import check_folder, check_version, publish, write_record, writing_to
from fairmark.io.locking import locked
from fairmark.io.sources import unfinished_name

FORMAT = "fairmark-features"
FORMAT_VERSION = 1
RECORD = "features.json"

Arrays = dict[str, NDArray[Any]]
Append = Callable[[Mapping[str, NDArray[Any]]], None]  # adds rows to the arrays of these names
Fill = Callable[[Append], Mapping[str, object]]  # gives the rest of the record, once all rows are there


def is_archive(path: Path) -> bool:
    return path.suffix.casefold() == ".npz"


def holds_features(path: Path) -> bool:
    return _record(path).get("format") == FORMAT


def rows_by_image(arrays: Arrays, name: str) -> tuple[list[NDArray[Any]], bool]:
    """Each image's array [region, value], and whether the rows are regions rather than one for the whole image."""
    values = np.asarray(arrays[name])
    if (counts := arrays.get(f"{name}_counts")) is None:
        return list(values[:, np.newaxis]), False
    return np.split(values, counts.cumsum()[:-1]), True


def check_destination(path: Path) -> None:
    if path.suffix.casefold() in (".npy", ".json", ".csv"):
        raise InputError(
            f"--out {path}: features are saved as several arrays.", "Name a folder, or a file that ends in .npz."
        )
    if not is_archive(path):
        check_folder(path, RECORD, FORMAT, "an earlier set of features")
    elif os.path.exists(path) and path.stat().st_size and not holds_features(path):  # noqa: PTH110
        raise InputError(f"--out {path} already exists, and is not an earlier set of features.", "Name a new file.")


def write_features(path: Path, fill: Fill) -> None:
    """Rows go to disk as they come, so memory does not grow with the images."""

    earlier = [name for name in _record(path).get("arrays", ()) if str(name).replace("-", "_").isidentifier()]

    def refuse(name: str) -> None:
        if name not in earlier and os.path.lexists(taken := path / f"{name}.npy"):
            raise InputError(
                f"{taken} already exists, and is not among the earlier features.", "Move it, or name another folder."
            )

    def into(folder: Path) -> None:
        write_record(folder / RECORD, FORMAT, FORMAT_VERSION, write_arrays(folder, fill, refuse))

    if is_archive(path):
        _pack(path, into)
    else:
        publish(path, into, [f"{name}.npy" for name in earlier])


def write_arrays(folder: Path, fill: Fill, check: Callable[[str], object] = str) -> dict[str, object]:
    """Write the rows that `fill` appends to .npy files, and return the record. `check` sees each new array's name."""
    headers: dict[str, dict[str, Any]] = {}
    streams: dict[str, IO[bytes]] = {}

    def append(arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, array in arrays.items():
            if name not in streams:
                check(name)
                streams[name] = opened.enter_context((folder / f"{name}.npy").open("wb"))
                headers[name] = npy.header_data_from_array_1_0(array[:0])
                npy.write_array_header_1_0(streams[name], headers[name])
            streams[name].write(array.tobytes())
            headers[name]["shape"] = (headers[name]["shape"][0] + len(array), *array.shape[1:])

    with ExitStack() as opened:
        record = fill(append)
        for name, stream in streams.items():
            stream.seek(0)
            npy.write_array_header_1_0(stream, headers[name])  # NumPy leaves room for the first axis to grow
    return {"arrays": list(headers), "sizes": array_sizes(folder), **record}


def read_features(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The arrays of a folder stay on disk until they are used."""
    record = _record(path)
    if record.get("format") != FORMAT:
        cause = f"{path} is not a set of features." if os.path.lexists(path) else f"{path} does not exist."
        raise InputError(cause, "Give what `fairmark describe` has saved.")
    try:
        check_version(path, record["format_version"], FORMAT_VERSION)
        if not is_archive(path):
            verify_sizes(path, record.get("sizes", {}), "Restore it, or describe the images again.")
            return record, {name: np.load(path / f"{Path(name).name}.npy", "c") for name in record["arrays"]}
        with np.load(path) as archive:
            return record, {name: archive[name] for name in record["arrays"]}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}).", "Restore it, or describe the images again.") from None


def _record(path: Path) -> dict[str, Any]:
    try:
        if not is_archive(path):
            return dict(json.loads((path / RECORD).read_bytes()))
        with zipfile.ZipFile(path) as archive:
            return dict(json.loads(archive.read(RECORD)))
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
        return {}


def _pack(path: Path, fill: Callable[[Path], None]) -> None:
    with locked(path), writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=unfinished_name(), dir=path.parent) as aside:
            fill(Path(aside))
            files = sorted(Path(aside).iterdir())
            with zipfile.ZipFile(packed := Path(aside, "packed"), "w") as archive:
                for file in files:
                    archive.write(file, file.name)
                    file.unlink()
            packed.replace(path)
