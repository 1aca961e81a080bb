"""Writing label maps into a folder, each as soon as it is ready."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from fairmark.core.errors import InputError, some
from fairmark.io.folders import check_folder, check_version, write_record
from fairmark.io.single_file import replacing
from fairmark.io.sources import unfinished_name
from fairmark.io.volumes.volume import Grid

FORMAT = "fairmark-label-maps"
FORMAT_VERSION = 1
RECORD = "baseline.json"
_SUFFIXES = (".nii.gz", ".png")
_LONGEST = 32_767  # voxels along an axis of NIfTI 1
_NOT_ON_WINDOWS = re.compile(r'[<>:"\\|?*\x00-\x1f]|[. ]/|(^|/)(con|prn|aux|nul|com\d|lpt\d)[./]', re.IGNORECASE)


class LabelFolder:
    """An earlier run's files go when the first new one comes, so that two runs are never mixed."""

    def __init__(self, folder: Path, inputs: Iterable[Path], options: Mapping[str, object]) -> None:
        check_folder(folder, RECORD, FORMAT, "a baseline's earlier output")
        for given in inputs:
            if folder.resolve().is_relative_to(given.resolve()) or given.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"--out {folder} would write among the input {given}.", "Name another folder.")
        self._folder, self._options, self._names = folder, options, list[str]()
        self._earlier = [path for suffix in _SUFFIXES for path in folder.rglob(f"*{suffix}")]
        record = json.loads((folder / RECORD).read_bytes()) if (folder / RECORD).is_file() else {}
        check_version(folder, stored if isinstance(stored := record.get("format_version"), int) else 0, FORMAT_VERSION)
        listed = set(record.get("files", ()))
        if foreign := [path for path in self._earlier if path.relative_to(folder).as_posix() not in listed]:
            cause = f"--out {folder} holds label maps that no baseline has written: {some(foreign, 2)}."
            raise InputError(cause, "Move them away, or name another folder.")

    def write(self, case: str, layers: Iterable[tuple[str | None, NDArray[Any]]], grid: Grid) -> Path:
        """The layer None is the case's label map. Others are its structures' masks, which go into a folder."""
        place, suffix = self._folder / case, _SUFFIXES[grid.known == "shape" and grid.shape[2] == 1]
        try:
            for structure, labels in layers:
                name = (case if structure is None else f"{case}/{structure}") + suffix
                place = self._folder / name if structure is None else place
                self._note(name)
                with replacing(self._folder / name) as file:
                    (_write_png if suffix == ".png" else _write_nifti)(file, labels, grid)
        except OSError as error:
            cause = f"{self._folder} cannot be written ({error.strerror})."
            raise InputError(cause, "Make room, or use another folder.") from None
        return place

    def _note(self, name: str) -> None:
        if not self._names:
            self._clear()
        # A zip can hold names that this disk cannot, or cannot tell apart.
        if (sys.platform == "win32" and _NOT_ON_WINDOWS.search(name)) or (self._folder / name).exists():
            cause = (
                f"{self._folder} cannot hold {name}: this system forbids the name, "
                "or treats it as the same as another case's name."
            )
            raise InputError(cause, "Rename the case or structure.")
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        self._names.append(name)
        aside = self._folder / unfinished_name()
        write_record(aside, FORMAT, FORMAT_VERSION, {"options": self._options, "files": self._names})
        aside.replace(self._folder / RECORD)

    def _clear(self) -> None:
        for path in self._earlier:
            path.unlink(missing_ok=True)
            if path.parent != self._folder and not any(path.parent.iterdir()):
                path.parent.rmdir()


def _write_png(file: IO[bytes], labels: NDArray[Any], grid: Grid) -> None:
    """Pictures state no spacing, which a NIfTI file would have to invent."""
    from PIL import Image

    if labels.itemsize > 2:
        raise InputError(f"A PNG cannot hold the label {labels.max():,}.", "Give the label maps as NIfTI.")
    Image.fromarray(np.ascontiguousarray(labels[..., 0].T)).save(file, "PNG")


def _write_nifti(file: IO[bytes], labels: NDArray[Any], grid: Grid) -> None:
    from nibabel.nifti1 import Nifti1Image
    from nibabel.nifti2 import Nifti2Image

    affine = np.vstack([np.column_stack([grid.axes, grid.origin]), [0, 0, 0, 1]])
    image: Any = (Nifti2Image if max(grid.shape) > _LONGEST else Nifti1Image)(labels, None, dtype=labels.dtype)  # type: ignore[no-untyped-call]
    image.header.set_xyzt_units("mm")
    if grid.known == "position":
        image.set_sform(affine, 1)
        image.set_qform(affine, 0 if grid.sheared else 1)
    image.header.set_zooms(grid.spacing)
    with gzip_ng.GzipNGFile("", "wb", 6, file, mtime=0) as stream:  # type: ignore[no-untyped-call]
        image.to_stream(stream)
