"""From a file to upright greys or RGB of any depth, with or without opacity.

Pillow reads all that has 8 bits a channel. It misreads or refuses some deeper TIFF, PNG and JPEG 2000 files, so those
go to tifffile and OpenCV. It also reads some truncated files in silence, which OpenCV and simplejpeg refuse.
"""

from __future__ import annotations

import io
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_PIXELS
from fairmark.io.sources import File
from fairmark.io.volumes.pixels import ORIENTATION, check_jpeg, decoding, upright
from fairmark.io.volumes.tiff import check_strips, tiff_pixels

if TYPE_CHECKING:
    import tifffile

# Pillow knows more, but hands some to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")
_READABLE = "Save it as JPEG, PNG, TIFF, GIF, BMP, WebP, PNM, JPEG 2000 or AVIF."
_TIFFS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_0, _RGB = 0, 2  # a TIFF's photometric interpretation; between them, black is 0


def size_of(file: File) -> tuple[int, int]:
    with decoding(file) as stream:
        if not _head(stream).startswith(_TIFFS):
            return _opened(file, stream).size
        page = _tiff(file, stream)[0]
        return int(page.imagewidth), int(page.imagelength)


def is_turned(file: File) -> bool:
    """Whether its header has `decode` turn or mirror it."""
    with suppress(Exception), decoding(file) as stream:
        return Image.Image.getexif(_opened(file, stream))[ORIENTATION] in range(2, 9)  # a PNG's own would decode it
    return False


def decode(file: File) -> tuple[NDArray[Any], bool]:
    """The pixels, and whether the file has further pages."""
    with decoding(file) as stream:
        head, is_stack = _head(stream), False
        if head.startswith(_TIFFS):
            page, is_stack = _tiff(file, stream)
            stream.seek(0)
            if page.photometric <= _RGB and (page.bitspersample > 8 or page.dtype == np.int8 or head[3] == ord("+")):
                check_strips(file, page)
                return _deep_tiff(page, tiff_pixels(file, stream)), is_stack
        image = _opened(file, stream)
        if image.format == "PNG":
            image.verify()  # decoding alone does not look at the checksums
            image, (depth, colour) = _opened(file, stream), head[24:26]
            if depth == 16 and colour:
                return upright(_by_opencv(stream), _orientation(image)), False
            if colour == 0 and depth in (2, 4) and image.info.get("transparency", 255) < 2**depth:
                image.info["transparency"] *= 255 // (2**depth - 1)  # as the greys are
        values = channels(image)
        if image.format == "PNG" and _ends_in_zeros(image):
            _by_opencv(stream)  # Pillow leaves the rows that a file lacks at zero, and libpng refuses it
        if image.format == "JPEG2000" and image.mode.startswith("RGB"):
            with suppress(Exception):
                values = deep if (deep := _by_opencv(stream)).max() >= 2**12 else values
        if image.format in ("JPEG", "MPO"):
            check_jpeg(stream)
        return values, is_stack


def channels(image: Image.Image) -> NDArray[Any]:
    image.load()  # which turns a TIFF itself
    orientation = _orientation(image)
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        values = values.astype(np.uint16) if image.format == "PPM" and image.mode == "I" else values
        if "transparency" in image.info:
            values = np.where(values == image.info["transparency"], 2**16 - 1, values)
        return upright(values, orientation)
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # a profile that is damaged, or is not for inks
            inks, screen = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    return upright(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), orientation)


def _ends_in_zeros(image: Image.Image) -> bool:
    """In one of the last two rows, as an interlaced file stores every second row last."""
    rows = range(max(0, image.height - 2), image.height)
    return any(not np.asarray(image.crop((0, row, image.width, row + 1))).any() for row in rows)


def _head(stream: IO[bytes]) -> bytes:
    head = stream.read(26)
    stream.seek(0)
    return head


def _opened(file: File, stream: IO[bytes]) -> Image.Image:
    Image.init()
    try:
        return Image.open(stream, formats=[name for name in _FORMATS if name in Image.OPEN])
    except UnidentifiedImageError:
        cause = f"{file} is corrupt, or of another format." if file.size else f"{file} is empty."
        raise InputError(cause, _READABLE) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"{file} has more pixels than the limit of {MAX_PIXELS:,}.", "Shrink it.") from None


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # damaged EXIF does not damage the picture
        return int(image.getexif()[ORIENTATION])
    return 1


def _by_opencv(stream: IO[bytes]) -> NDArray[Any]:
    import cv2

    stream.seek(0)
    values = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its pixels cannot be decoded")
    return values[..., [2, 1, 0, 3][: values.shape[2]]] if values.ndim > 2 else values


def _tiff(file: File, stream: IO[bytes]) -> tuple[tifffile.TiffPage, bool]:
    """Its first page, and whether there are more."""
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        page = tiff.pages.first
        if page.is_reduced:
            raise InputError(f"{file} starts with a thumbnail, as a camera's raw file does.", "Export the picture.")
        if page.samplesperpixel > 5 or page.imagedepth > 1:
            raise InputError(
                f"{file} holds several channels or slices instead of one picture.", "Save it as grey or RGB."
            )
        return page, tiff.pages.is_multipage and not tiff.pages.get(1).is_reduced  # type: ignore[union-attr]


def _deep_tiff(page: tifffile.TiffPage, values: NDArray[Any]) -> NDArray[Any]:
    values = values.reshape(*values.shape[:2], -1)
    colours = 3 if page.photometric == _RGB or (values.shape[2] > 2 and not any(page.extrasamples)) else 1
    values = values[..., : colours + any(page.extrasamples[:1])].copy()
    if page.photometric == _WHITE_IS_0:
        white = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1 if values.max() <= 1 else 255
        values[..., 0] = white - values[..., 0]
    return values
