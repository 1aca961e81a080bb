"""TIFF: one picture, or a stack of slices."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import IO, Any, NamedTuple, cast

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from fairmark.core.errors import InputError
from fairmark.io.json_text import json_errors
from fairmark.io.sources import File
from fairmark.io.text import read_text
from fairmark.io.volumes.pixels import ORIENTATION, SAVE_AS_LABELS, pixels_of, upright
from fairmark.io.volumes.volume import millimetres_in


class TiffHeader(NamedTuple):
    width: int
    height: int
    slices: int
    orientation: int
    channels: int
    colours: NDArray[Any] | None  # [index, red, green or blue]
    spacing: list[float] | None  # of a stack, along x, y and z


def tiff_header(file: File, stream: IO[bytes]) -> TiffHeader:
    with tifffile.TiffFile(stream) as tiff:
        first, *others = pages = _full_size_pages(tiff)
        axes = tiff.series[0].axes if others else ""
        if first.samplesperpixel > 4 or first.imagedepth > 1 or "T" in axes or len(axes.replace("S", "")) > 3:
            raise InputError(f"{file} holds channels or time points, not one label map.", SAVE_AS_LABELS)
        if any((page.shape, page.dtype) != (first.shape, first.dtype) for page in others):
            raise InputError(f"{file} holds pictures of different sizes or types.", "Save one label map per file.")
        if (tiff.imagej_metadata or {}).get("images", 1) > len(pages):
            raise InputError(f"{file} lists only some of its slices.", "Save it again, or as NRRD.")
        for page in pages:
            check_strips(file, page)
        colours = None
        if first.photometric == 3 and (stored := first.colormap) is not None:  # of 16 bits, unless the writer gave 8
            colours = stored.T >> 8 if stored.max() > 255 else stored.T
        orientation = int(first.tags.valueof(ORIENTATION, 1))
        if _has_slices_as_samples(tiff):
            return TiffHeader(first.imagewidth, first.imagelength, first.samplesperpixel, 1, 1, None, None)
        spacing = _stated_spacing(tiff) if others else None
        size = int(first.imagewidth), int(first.imagelength), len(pages)
        return TiffHeader(*size, orientation, int(first.samplesperpixel), colours, spacing)


def _full_size_pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    pages = [cast("tifffile.TiffPage", tiff.pages.get(number)) for number in range(len(tiff.pages))]
    return [page for page in pages if not page.is_reduced] or pages[:1]


def _has_slices_as_samples(tiff: tifffile.TiffFile) -> bool:
    """tifffile saves an array of three or four slices as the planes of one colour picture, unless told otherwise."""
    return bool(tiff.is_shaped) and tiff.pages.first.axes == "SYX" and len(tiff.pages) == 1


def _stated_spacing(tiff: tifffile.TiffFile) -> list[float] | None:
    """As ImageJ or OME state it, where they give all three steps and their unit."""
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        if tiff.ome_metadata:
            sizes = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
            steps = [(sizes[f"PhysicalSize{axis}"], sizes.get(f"PhysicalSize{axis}Unit", "um")) for axis in "XYZ"]
        else:
            stated, tags = tiff.imagej_metadata or {}, tiff.pages.first.tags
            sizes = [tags[name].value[1] / tags[name].value[0] for name in ("XResolution", "YResolution")]
            unit = stated["unit"].replace("\\u00B5", "u")
            steps = [(step, unit) for step in (*sizes, stated.get("spacing", 1))]
        spacing = [float(step) * millimetres_in("", unit) for step, unit in steps]
        return None if any(map(math.isnan, spacing)) else spacing
    return None


def spacing_file_for(stack: File) -> File | None:
    """nnU-Net's: `case.json` beside `case.tif`."""
    with suppress(InputError):  # it is not there
        return stack.beside(stack.name.rpartition(".")[0] + ".json")
    return None


def read_spacing(file: File) -> list[float] | None:
    """Along x, y and z. The file gives it in the array's order, slices first."""
    with json_errors(str(file)):
        document = json.loads(read_text(file))
    if not isinstance(document, dict) or "spacing" not in document:
        return None
    steps = document["spacing"]
    if not (isinstance(steps, list) and len(steps) == 3 and all(_is_step(step) for step in steps)):
        raise InputError(f"{file}: the spacing is not three numbers above 0.", 'Write {"spacing": [2.5, 0.8, 0.8]}.')
    return [float(step) for step in reversed(steps)]


def _is_step(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value < 1e9


def check_strips(file: File, page: tifffile.TiffPage) -> None:
    """tifffile would fill a lost one with zeros."""
    ends = [start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True) if start and size]
    if len(ends) != math.prod(page.chunked) or max(ends) > file.size:
        raise InputError(f"{file} is truncated or corrupt: part of the picture is not there.", "Save or copy it again.")


def tiff_pixels(file: File, stream: IO[bytes]) -> NDArray[Any]:
    """The first picture."""
    return next(_pictures(file, stream))


def tiff_slices(file: File, stream: IO[bytes]) -> Iterator[NDArray[Any]]:
    with tifffile.TiffFile(stream) as tiff:
        planes = tiff.asarray() if _has_slices_as_samples(tiff) else None
    stream.seek(0)
    yield from _pictures(file, stream) if planes is None else planes


def _pictures(file: File, stream: IO[bytes]) -> Iterator[NDArray[Any]]:
    """tifffile knows every number type, and Pillow brings the codecs that tifffile lacks, such as LZW."""

    @cache
    def with_pillow() -> Image.Image:
        stream.seek(0)
        return Image.open(stream, formats=["TIFF"])

    with tifffile.TiffFile(stream) as tiff:
        for page in _full_size_pages(tiff):
            try:
                pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray()
                pixels = upright(pixels, int(page.tags.valueof(ORIENTATION, 1)))
            except (ValueError, ImportError, NotImplementedError):
                if tiff.byteorder == ">" and page.sampleformat != 1:  # Pillow would leave the bytes swapped
                    cause = (
                        f"{file} has big-endian signed or floating-point values, in a compression that cannot be read."
                    )
                    raise InputError(cause, "Save it without compression, or with Deflate.") from None
                with_pillow().seek(page.index)
                pixels = pixels_of(with_pillow())
                # A label is the stored number, which Pillow inverts where 0 is to be shown as white.
                pixels = ~pixels if page.photometric == 0 and pixels.itemsize == 1 else pixels
            yield pixels
