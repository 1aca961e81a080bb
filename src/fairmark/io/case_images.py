"""The images of `--images`: which files show which case, and their values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.case_ids import has_extension, without_extension
from fairmark.core.errors import InputError, Message
from fairmark.io.images import decoders, is_image
from fairmark.io.images.photos import Photo
from fairmark.io.sources import File, is_single, list_files, normal
from fairmark.io.volumes import dicom, volume_stem
from fairmark.io.volumes.display import CT_WINDOWS, Window, value_range
from fairmark.io.volumes.scans import IN_A_CASE_FOLDER, open_scan, stored_values
from fairmark.io.volumes.volume import Note, Volume, array_chunks, checked_shape, unplaced_grid

if TYPE_CHECKING:
    from fairmark.io.volumes.series import Image

_KINDS = rf"{'|'.join(IN_A_CASE_FOLDER)}|000\d|t1(?:c|ce|gd|n|w)?|t2[fw]?|flair|adc|dwi|hbv|pet|suv|ctres"
_KIND = re.compile(rf"(?:(.+)[_-])?({_KINDS})", re.IGNORECASE)  # alone, or after the case's name
_LATER = re.compile(r"_000[1-9]\.")  # a further channel belongs to the first one beside it
_BRIGHTNESS = np.array([0.3, 0.59, 0.11], np.float32)  # of red, green and blue
_OF_LABELS = re.compile(r"(labels?|masks?|seg(mentation)?s?|truth|gt|pred(iction)?s?)(Tr|Ts)?", re.IGNORECASE)
_TURNED = Note(
    "is turned or mirrored, as its EXIF orientation says.",
    "If the truth was drawn on the pixels as they are stored, it is misplaced. To fix that, remove the EXIF tag.",
)


@dataclass(frozen=True, kw_only=True)
class ColourVolume(Volume):
    """Its chunks are the brightness."""

    colours: NDArray[np.uint8]  # [x, y, 1, RGB]


@dataclass(frozen=True)
class ImageFile:
    name: str
    open: Callable[[], Volume]


class CaseImage:
    """A scan or a picture, read whole."""

    def __init__(self, file: ImageFile) -> None:
        self.name, self.volume = file.name, file.open()
        self.notes = [f"{file.name} {_TURNED.cause} {_TURNED.mend}"] * (_TURNED in self.volume.notes)  # for drawings
        self.in_colour = isinstance(self.volume, ColourVolume)
        self.values: NDArray[Any] = (
            self.volume.colours if isinstance(self.volume, ColourVolume) else stored_values(self.volume)
        )

    @cached_property
    def windows(self) -> dict[str, Window]:
        """The first is the default. A picture in colour has none."""
        if self.in_colour:
            return {}
        found = value_range(self.values, self.volume.scale)
        as_saved = self.values.dtype == np.uint8 and self.volume.grid.known == "shape"
        presets: dict[str, Window] = CT_WINDOWS if found.is_ct else {"as saved": (0, 255)} if as_saved else {}
        return presets | {"auto": found.usual, "whole range": found.whole}

    def window(self, name: str = "") -> Window:
        return self.windows.get(name) or next(iter(self.windows.values()))


class CaseImages:
    """A file is a case's by its name, to which it may add a channel or sequence; or by that of its folder.

    `is_mask` tells the files that were scored, which are named for their cases too.
    """

    def __init__(self, path: Path, cases: Iterable[str], is_mask: Callable[[Path], bool] = lambda _: False) -> None:
        self.path, self._files, self._is_mask = path, list_files(path), is_mask
        self._above = tuple(map(normal, (path.parent if is_single(path) else path).absolute().parts))
        ids = list(map(_split, cases))
        self._uses, self._homes = Counter(parts[-1] for parts in ids), {parts[-2] for parts in ids if parts[1:]}
        self._named: dict[str, list[File]] = {}
        self._others: dict[str, list[File]] = {}
        for file in self._files:
            if _is_dicom(file.name):  # in a case's folder, or with one case in all, it is a slice of a series
                if len(ids) > 1 and self._uses.keys().isdisjoint(file.parts[:-1]):
                    self._named.setdefault(file.name.rpartition(".")[0], []).append(file)
            elif (stem := _stem(file.name)) is not None:
                self._named.setdefault(stem, []).append(file)
                if stem not in self._uses and (kind := _KIND.fullmatch(stem)):
                    self._others.setdefault(kind[1] or self._folders(file)[-1], []).append(file)

    def of(self, case: str) -> list[ImageFile]:
        """The likeliest first. Raises InputError if there is none, or if the case's name fits in several folders."""
        *folders, name = _split(case)
        others = sorted(self._others.get(name, ()), key=lambda file: _stem(file.name) not in IN_A_CASE_FOLDER)
        files = list(filter(self._may_be_image, [*self._named.get(name, ()), *others]))
        if folders:
            in_place = [file for file in files if self._folders(file)[-len(folders) :] == folders]
            elsewhere = [file for file in files if self._folders(file)[-1] not in self._homes - {folders[-1]}]
            files = in_place or (elsewhere if self._uses[name] == 1 else [])
        files = [file for file in files if not any(map(_OF_LABELS.fullmatch, file.parts[:-1]))] or files
        files = [file for file in files if file.name == case.rpartition("/")[2]] or files
        files = [file for file in files if file.parts[:-1] == files[0].parts[:-1] or not _LATER.search(file.name)]
        if strays := [file for file in files if file.parts[:-1] != files[0].parts[:-1]]:
            cause = f"{files[0]} and {strays[0]} may both be the image of {case}."
            raise InputError(cause, Message("Give {images} a folder that holds only one of them."))
        is_only = self._uses.total() == 1
        files = self._files if is_only and is_single(self.path) else files
        found = [ImageFile("/".join(file.parts), partial(open_image, file)) for file in files]
        if found := found or _series(self._by_folder.get(name) or (self._files if is_only else [])):
            return found
        cause = Message("{images} {} holds no image of {}.", self.path, case)
        raise NoImageError(cause, f"Name it after its case, as {name}.nii.gz, {name}_0000.nii.gz or {name}.png.")

    def _may_be_image(self, file: File) -> bool:
        """A scan beside a truth may have been read for its grid, and a zip may hold both scans and masks."""
        if _is_dicom(file.name):
            return dicom.is_image(dicom.start_of(file))
        return bool(file.archive) or _stem(file.name) in IN_A_CASE_FOLDER or not self._is_mask(file.path)

    def _folders(self, file: File) -> list[str]:
        return [*self._above, *file.parts[:-1]]

    @cached_property
    def _by_folder(self) -> dict[str, list[File]]:
        files: dict[str, list[File]] = {}
        for file in self._files:
            for folder in self._uses.keys() & file.parts[:-1]:
                files.setdefault(folder, []).append(file)
        return files


class NoImageError(InputError):
    """No file is named for the case."""


def _split(case: str) -> list[str]:
    *folders, name = case.replace("\\", "/").split("/")
    return [*folders, without_extension(name) if has_extension(name) else name]


def _stem(name: str) -> str | None:
    return volume_stem(name) or (name.rpartition(".")[0] if is_image(name) else None)


def _is_dicom(name: str) -> bool:
    return name.casefold().endswith(".dcm")


def _series(files: Sequence[File]) -> list[ImageFile]:
    if not any(dicom.is_image(dicom.start_of(file)) for file in files):
        return []
    from fairmark.io.volumes.series import read_images

    by_uid = attrgetter("series")
    series = [list(images) for _, images in groupby(sorted(read_images(files), key=by_uid), by_uid)]
    return [
        ImageFile(f"the series of {'/'.join(images[0].file.parts)}", partial(_stacked, images))
        for images in sorted(series, key=len, reverse=True)
    ]


def _stacked(images: Sequence[Image]) -> Volume:
    """A lone image without a position, as a radiograph is, is a picture."""
    from fairmark.io.volumes.series import picture_values, slice_values, stack_series

    if len(images) == 1 and not images[0].position:
        return _picture(images[0].file, picture_values(images[0].file))
    scan = stack_series(images)
    return Volume(scan.name, scan.grid, partial(slice_values, scan))


def open_image(file: File) -> Volume:
    """As `open_scan`, but a picture may be in colour, or in any format that photographs have."""
    if _is_dicom(file.name) and (series := _series([file])):
        return series[0].open()
    if not is_image(file.name):
        return open_scan(file)
    pixels, is_stack = decoders.decode(file)
    if is_stack and file.name.casefold().endswith((".tif", ".tiff")):
        return open_scan(file)
    return replace(_picture(file, pixels), notes=(_TURNED,) * decoders.is_turned(file))


def _picture(file: File, pixels: NDArray[Any]) -> Volume:
    grid = unplaced_grid(file, checked_shape(file, pixels.shape[1::-1]), None)
    if pixels.ndim == 2:
        return Volume(str(file), grid, partial(array_chunks, pixels))
    colours, _ = Photo(str(file), pixels).read()
    by_x = colours.swapaxes(0, 1)[:, :, None]
    return ColourVolume(str(file), grid, lambda: array_chunks(colours @ _BRIGHTNESS), colours=by_x)
