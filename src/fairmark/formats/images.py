"""Photographs, however they were saved, as a viewer shows them: upright, opaque, in 8-bit RGB."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from fairmark.core.errors import InputError, Problem
from fairmark.core.limits import MAX_PIXELS
from fairmark.formats.sources import File, is_single, list_files, normal
from fairmark.formats.volumes.pictures import decoding

# Pillow knows more, but hands some to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")
_READABLE = "Save it as JPEG, PNG, TIFF, GIF, BMP, WebP, PNM, JPEG 2000 or AVIF."
# With some that cannot be read, so that a folder's images are never passed over in silence.
_ENDINGS = "jpg jpeg jpe jfif png gif bmp tif tiff webp pbm pgm ppm pnm jp2 j2k avif heic heif jxl dcm"
SUFFIXES = frozenset(f".{ending}" for ending in _ENDINGS.split())
_CHANNELS = ((), (1,), (2,), (3,), (4,))
_ORIENTATION = 274
_TURNS = dict(
    enumerate(
        ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90"], 2
    )
)


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].casefold() in SUFFIXES


def find_photos(paths: list[Path]) -> list[Photo]:
    """A file is named as it was given. One in a folder or zip is named from there, unless more is given."""
    photos = {}
    for path in paths:
        files = [file for file in list_files(path) if is_single(path) or is_image(file.name)]
        if not files:
            raise InputError(f"{path} holds no image.", "Give images, or a folder or zip of them.")
        for file in files:
            parts = [normal(path.as_posix())] * (is_single(path) or len(paths) > 1)
            name = "/".join(parts if is_single(path) else [*parts, *file.parts])
            photos[name] = Photo(name, file)
    return list(photos.values())


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    source: Any  # a File, a Pillow image, or an array

    def __str__(self) -> str:
        return str(self.source) if isinstance(self.source, File) else f"The image {self.name}"

    def check_size(self, limit: int = MAX_PIXELS, mend: str = "Shrink it.") -> None:
        """From the header alone."""
        with self._opened() as image:
            width, height = image.size if isinstance(image, Image.Image) else image.shape[1::-1]
        if width * height > limit:
            raise InputError(f"{self} has {width:,} x {height:,} pixels, past the limit of {limit:,}.", mend)

    def content(self) -> str:
        """The same for two images only if they are the same."""
        if isinstance(self.source, File):
            with self.source.open() as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        pixels = self.read()[0]
        return f"{pixels.shape} {hashlib.sha256(pixels.tobytes()).hexdigest()}"

    def read(self) -> tuple[NDArray[np.uint8], list[Problem]]:
        """[y, x, RGB], and any doubt about it."""
        with self._opened() as image:
            is_png = isinstance(self.source, File) and image.format == "PNG"
            is_stack = isinstance(image, Image.Image) and image.format == "TIFF" and image.is_animated  # type: ignore[attr-defined]
            values = _channels(image) if isinstance(image, Image.Image) else image
        if is_png:
            with self._opened() as image:
                image.verify()  # decoding alone does not look at the checksums
        doubts = [(f"{self} has several pages, and the first is described.", "Save each alone.")] * is_stack
        if values.dtype.itemsize == 2 and values.dtype.kind == "u" and 0 < (most := int(values.max())) < 2**12:
            doubts.append((f"{self} reaches only {most:,} of 65,535, so it is read as nearly black.", "Scale it up."))
        pixels = _opaque(self._in_8_bits(values).reshape(*values.shape[:2], -1))
        return pixels, [Problem("warning", *doubt, case=self.name) for doubt in doubts]

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        if not isinstance(self.source, File):
            yield self.source if isinstance(self.source, Image.Image) else self._array()
            return
        Image.init()
        with decoding(self.source) as stream:
            try:
                image = Image.open(stream, formats=[name for name in _FORMATS if name in Image.OPEN])
            except UnidentifiedImageError:
                cause = f"{self} is empty." if not self.source.size else f"{self} is corrupt, or of another format."
                raise InputError(cause, _READABLE) from None
            except (Image.DecompressionBombError, Image.DecompressionBombWarning):
                raise InputError(f"{self} has more pixels than the limit of {MAX_PIXELS:,}.", "Shrink it.") from None
            yield image

    def _array(self) -> NDArray[Any]:
        with suppress(ValueError):
            array = np.asarray(self.source)
            if array.dtype.kind in "biuf" and array.size and array.ndim > 1 and array.shape[2:] in _CHANNELS:
                return array
        raise InputError(f"{self} is no array of pixels.", "Give numbers by row, column and at most 4 channels.")

    def _in_8_bits(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if values.dtype == np.uint8:
            return values
        is_whole, low, high = values.dtype.kind in "iu", values.min(), values.max()
        if not 0 <= low <= high <= (2**16 - 1 if is_whole else 255):
            raise InputError(
                f"{self} has values from {low:g} to {high:g}, which do not say how bright it is.",
                "Scale it to whole numbers of 8 or 16 bits, or to fractions from 0 to 1.",
            )
        if is_whole and (high > 255 or values.dtype.name == "uint16"):
            return (values >> 8).astype(np.uint8)  # as Pillow does for colour
        return np.rint(values * (255.0 if high <= 1 and not is_whole else 1.0)).astype(np.uint8)


def _channels(image: Image.Image) -> NDArray[Any]:
    """Grey or RGB, with or without opacity."""
    image.load()  # which turns a TIFF itself
    is_pnm = image.format == "PPM"
    with suppress(Exception):  # damaged EXIF does not damage the picture
        image = image.transpose(Image.Transpose[_TURNS[image.getexif()[_ORIENTATION]]])
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        values = values.astype(np.uint16) if is_pnm and image.mode == "I" else values
        return (
            np.where(values == image.info["transparency"], 2**16 - 1, values)
            if "transparency" in image.info
            else values
        )
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # a profile that is damaged, or is not for inks
            inks, screen = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _opaque(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """On white, whatever colour a transparent pixel hides."""
    if pixels.shape[2] in (2, 4):
        ink = (255 - pixels[..., :-1]).astype(np.uint16) * pixels[..., -1:]
        pixels = (255 - (ink + 127) // 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
