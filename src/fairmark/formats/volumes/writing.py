"""Writing label maps into a folder, each as soon as it is ready."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from fairmark.core.errors import InputError
from fairmark.formats.folders import check_folder, write_record
from fairmark.formats.sources import unfinished_name
from fairmark.formats.volumes.volume import Grid

FORMAT = "fairmark-label-maps"
FORMAT_VERSION = 1
RECORD = "baseline.json"
_LONGEST = 32_767  # voxels along an axis of NIfTI 1


class LabelFolder:
    """An earlier run's files go when the first new one comes, so that two runs are never mixed."""

    def __init__(self, folder: Path, inputs: Iterable[Path], options: Mapping[str, object]) -> None:
        check_folder(folder, RECORD, FORMAT, "a baseline's earlier output")
        for given in inputs:
            if given.resolve() in (folder.resolve(), *folder.resolve().parents):
                raise InputError(f"--out {folder} would write into the input {given}.", "Name another folder.")
        self._folder, self._options, self._names = folder, options, list[str]()

    def write(self, case: str, layers: Iterable[tuple[str | None, NDArray[Any]]], grid: Grid) -> Path:
        """The layer None is the case's label map. Others are its structures' masks, which go into a folder."""
        place = self._folder / case
        try:
            for structure, labels in layers:
                name = f"{case}.nii.gz" if structure is None else f"{case}/{structure}.nii.gz"
                place = self._folder / name if structure is None else place
                self._note(name)
                _save(self._folder / name, labels, grid)
        except OSError as error:
            cause = f"{self._folder} cannot be written ({error.strerror})."
            raise InputError(cause, "Make room, or use another folder.") from None
        return place

    def _note(self, name: str) -> None:
        if not self._names:
            self._clear()
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        self._names.append(name)
        aside = self._folder / unfinished_name()
        write_record(aside, FORMAT, FORMAT_VERSION, {"options": self._options, "files": self._names})
        aside.replace(self._folder / RECORD)

    def _clear(self) -> None:
        with suppress(FileNotFoundError):
            earlier = set(json.loads((self._folder / RECORD).read_bytes()).get("files", ()))
            for path in list(self._folder.rglob("*.nii.gz")):
                if path.relative_to(self._folder).as_posix() in earlier:
                    path.unlink()
                    if path.parent != self._folder and not os.listdir(path.parent):  # noqa: PTH208
                        path.parent.rmdir()


def _save(path: Path, labels: NDArray[Any], grid: Grid) -> None:
    from nibabel.nifti1 import Nifti1Image
    from nibabel.nifti2 import Nifti2Image

    affine = np.vstack([np.column_stack([grid.axes, grid.origin]), [0, 0, 0, 1]])
    image: Any = (Nifti2Image if max(grid.shape) > _LONGEST else Nifti1Image)(labels, None, dtype=labels.dtype)  # type: ignore[no-untyped-call]
    image.header.set_xyzt_units("mm")
    if grid.known == "position":
        image.set_sform(affine, 1)
        image.set_qform(affine, 0 if grid.sheared else 1)
    image.header.set_zooms(grid.spacing)
    aside = path.with_name(unfinished_name())
    try:
        with aside.open("wb") as file, gzip_ng.GzipNGFile("", "wb", 6, file, mtime=0) as stream:  # type: ignore[no-untyped-call]
            image.to_stream(stream)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
