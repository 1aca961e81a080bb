"""2D label maps as PNG or TIFF. A row of pixels is the first axis, as in ITK."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_PIXELS
from fairmark.formats.sources import File
from fairmark.formats.volumes.volume import Volume, array_chunks, checked_shape, unplaced_grid

if TYPE_CHECKING:
    from tifffile import TiffPage

ORIENTATION = 274  # the TIFF and EXIF tag; from 5 up, rows and columns change places
_MEND = "Save one label a pixel, as a greyscale or palette PNG."


def open_picture(file: File) -> Volume:
    with decoding(file) as stream:
        is_png = stream.read(4) == b"\x89PNG"
        stream.seek(0)
        width, height, orientation = _png_size(stream) if is_png else _tiff_size(file, stream)
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{file} states {width} x {height} pixels, past the limit of {MAX_PIXELS:,}.",
            "Crop it, or save it as NRRD.",
        )
    shape = checked_shape(file, (height, width) if orientation >= 5 else (width, height))
    return Volume(str(file), unplaced_grid(file, shape, None), partial(_chunks, file, is_png, shape), (file.path,))


@contextmanager
def decoding(file: File) -> Iterator[IO[bytes]]:
    with file.open() as stream:
        try:
            yield stream
        except (InputError, MemoryError):
            raise
        except Exception as error:  # the decoders raise a dozen kinds on damaged files
            raise InputError(f"{file} is truncated or corrupt ({error}).", "Save or copy it again.") from None


def _png_size(stream: IO[bytes]) -> tuple[int, int, int]:
    image = PngImagePlugin.PngImageFile(stream)
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    return image.width, image.height, int(exif.get(ORIENTATION, 1))


def _tiff_size(file: File, stream: IO[bytes]) -> tuple[int, int, int]:
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        page = tiff.pages.first
        if sum(not other.is_reduced for other in map(tiff.pages.get, range(len(tiff.pages)))) > 1:  # type: ignore[union-attr]
            raise InputError(f"{file} is a stack of pictures, which states no spacing.", "Save it as NIfTI or NRRD.")
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise InputError(f"{file} holds channels or slices, not one label map.", _MEND)
        check_strips(file, page)
        return int(page.imagewidth), int(page.imagelength), int(page.tags.valueof(ORIENTATION, 1))


def check_strips(file: File, page: TiffPage) -> None:
    """tifffile would fill a lost one with zeros."""
    ends = [start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True) if start and size]
    if len(ends) != math.prod(page.chunked) or max(ends) > file.size:
        raise InputError(f"{file} is truncated or corrupt: part of the picture is not there.", "Save or copy it again.")


def _chunks(file: File, is_png: bool, shape: tuple[int, int, int]) -> Iterator[NDArray[Any]]:
    with decoding(file) as stream:
        pixels = _png_pixels(file, stream) if is_png else tiff_pixels(file, stream)
    if pixels.ndim == 3:
        pixels = _grey(file, pixels)
    if pixels.shape != (shape[1], shape[0]) or pixels.dtype.kind not in "biuf":
        raise InputError(f"{file} does not hold one number a pixel.", _MEND)
    return array_chunks(pixels)


def _png_pixels(file: File, stream: IO[bytes]) -> NDArray[Any]:
    depth, colour = stream.read(26)[24:]
    if depth == 16 and colour != 0:  # Pillow would keep the high byte alone
        raise InputError(f"{file} is a 16-bit picture with colour or transparency.", _MEND)
    stream.seek(0)
    PngImagePlugin.PngImageFile(stream).verify()  # decoding alone does not look at the checksums
    stream.seek(0)
    return _pixels(PngImagePlugin.PngImageFile(stream))


def _pixels(image: Image.Image) -> NDArray[Any]:
    pixels = np.asarray(ImageOps.exif_transpose(image))
    return pixels.view(np.uint8) != 0 if pixels.dtype == bool else pixels  # Pillow's True is the byte 255


def tiff_pixels(file: File, stream: IO[bytes]) -> NDArray[Any]:
    """tifffile knows every number type, and Pillow brings the codecs that tifffile lacks, such as LZW."""
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        page = tiff.pages.first
        try:
            pixels = page.asarray()
        except (ValueError, ImportError, NotImplementedError):
            if tiff.byteorder == ">" and page.sampleformat != 1:  # Pillow would leave the bytes swapped
                cause = f"{file} has signed or fractional numbers, high byte first, in a packing that cannot be read."
                raise InputError(cause, "Save it without compression, or with Deflate.") from None
            stream.seek(0)
            pixels = _pixels(Image.open(stream, formats=["TIFF"]))
            # A label is the stored number, which Pillow inverts where 0 is to be shown as white.
            return ~pixels if page.photometric == 0 and pixels.itemsize == 1 else pixels
        orientation = int(page.tags.valueof(ORIENTATION, 1))
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
    return upright(pixels, orientation)


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    pixels = pixels[:: -1 if orientation in (3, 4, 6, 7) else 1, :: -1 if orientation in (2, 3, 7, 8) else 1]
    return pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels


def _grey(file: File, pixels: NDArray[Any]) -> NDArray[Any]:
    """The one channel of a grey picture that was saved with several. Transparent pixels are background."""
    if pixels.shape[2] in (2, 4):
        shown = pixels[..., -1:] != 0
        pixels = pixels[..., :-1] * shown
        if shown.any() and not shown.all() and not pixels.any():
            raise InputError(f"{file} keeps its mask in its transparency.", _MEND)
    if (pixels != pixels[..., :1]).any():
        raise InputError(f"{file} is in colour, and does not say which colour is which label.", _MEND)
    return pixels[..., 0]
