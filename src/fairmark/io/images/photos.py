"""An image in a file or in memory."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairmark.core.errors import InputError, Problem
from fairmark.core.limits import MAX_PIXELS
from fairmark.io.images import decoders, is_image
from fairmark.io.sources import File, is_single, list_files, normal

_CHANNELS = ((), (1,), (2,), (3,), (4,))
_DARK = 16  # of 255: what 12 bits reach in a file of 16


def find_photos(paths: list[Path]) -> list[Photo]:
    """An image that is given as a file keeps that path as its name. An image in a folder or zip is named by its path
    inside it. If several inputs are given, that path starts with the folder's own path.
    """
    photos: dict[str, Photo] = {}
    for path in dict.fromkeys(paths):
        files, is_alone = list_files(path), is_single(path)
        found = {normal(path.as_posix()): files[0]} if is_alone else {}
        for file in filter(lambda file: is_image(file.name), () if is_alone else files):
            if (name := "/".join([normal(path.as_posix())] * (len(paths) > 1) + list(file.parts))) in found:
                raise InputError(f"{path} holds two images called {'/'.join(file.parts)}.", "Rename one.")
            found[name] = file
        if not found:
            raise InputError(f"{path} holds no image.", "Give images, or a folder or zip of them.")
        photos |= {name: Photo(name, file) for name, file in found.items()}
    return list(photos.values())


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    source: Any  # a File, a Pillow image, or an array

    def __str__(self) -> str:
        return str(self.source) if isinstance(self.source, File) else f"The image {self.name}"

    def check_size(self, limit: int = MAX_PIXELS, mend: str = "Shrink it.") -> None:
        """From the header alone."""
        if isinstance(self.source, File):
            width, height = decoders.size_of(self.source)
        else:
            width, height = self.source.size if isinstance(self.source, Image.Image) else self._values().shape[1::-1]
        if width * height > limit:
            raise InputError(f"{self} has {width:,} x {height:,} pixels, past the limit of {limit:,}.", mend)

    def content(self) -> str:
        """A hash, which is equal only for identical images."""
        if isinstance(self.source, File):
            with self.source.open() as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        values = self._values()
        return f"{values.shape} {values.dtype} {hashlib.sha256(values.tobytes()).hexdigest()}"

    def fingerprint(self) -> str | None:
        """Its `content`, or None for one that is empty or cannot be read."""
        with suppress(InputError, OSError):
            return None if isinstance(self.source, File) and not self.source.size else self.content()
        return None

    def read(self) -> tuple[NDArray[np.uint8], list[Problem]]:
        """[y, x, RGB], and any warnings about it."""
        values, is_stack = decoders.decode(self.source) if isinstance(self.source, File) else (self._values(), False)
        warnings = [
            (f"{self} has several pages, and the first is described.", "Save each page as a separate file.")
        ] * is_stack
        values = self._checked(values).reshape(*values.shape[:2], -1)
        pixels, colours = self._in_8_bits(values), slice(3 if values.shape[2] > 2 else 1)
        if values.dtype != np.uint8 and values[..., colours].any() and pixels[..., colours].max() < _DARK:
            cause = f"{self} reaches only {values[..., colours].max():,g}, so it is read as nearly black."
            warnings.append((cause, "Scale it to fill 8 or 16 bits, or to fractions from 0 to 1."))
        return _opaque(pixels), [Problem("warning", *warning, case=self.name) for warning in warnings]

    def _values(self) -> NDArray[Any]:
        if not isinstance(self.source, Image.Image):
            return self._checked(self.source)
        try:
            return decoders.channels(self.source)
        except Exception as error:  # Pillow raises a dozen kinds
            cause = f"{self} cannot be read ({str(error) or 'its file is closed'})."
            raise InputError(cause, "Give its path, or load it first.") from None

    def _checked(self, given: Any) -> NDArray[Any]:
        with suppress(ValueError):
            array = np.asarray(given)
            if array.dtype.kind in "biuf" and array.size and array.ndim > 1 and array.shape[2:] in _CHANNELS:
                return array
        raise InputError(f"{self} is not an array of pixels.", "Give numbers by row, column and at most 4 channels.")

    def _in_8_bits(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if values.dtype == np.uint8:
            return values
        is_whole, low, high = values.dtype.kind in "iu", float(values.min()), float(values.max())
        if is_whole and low >= 0 and high < 2**16:
            return (values >> 8 if high > 255 or values.dtype.name == "uint16" else values).astype(np.uint8)
        for white in () if is_whole else (1, 255):
            if low >= -white / 4 and high <= 1.25 * white:  # resampling overshoots a little
                return np.rint(values.astype(np.float32).clip(0, white) * (255 / white)).astype(np.uint8)
        raise InputError(
            f"{self} has values from {low:g} to {high:g}, so its scale of brightness is unknown.",
            "Scale it to whole numbers of 8 or 16 bits, or to fractions from 0 to 1.",
        )


def _opaque(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """On white, whatever colour a transparent pixel hides."""
    if pixels.shape[2] in (2, 4):
        ink = (255 - pixels[..., :-1]).astype(np.uint16) * pixels[..., -1:]
        pixels = (255 - (ink + 127) // 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
