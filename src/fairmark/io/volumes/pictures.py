"""Label maps as PNG, TIFF, GIF, BMP or JPEG. A row of pixels is the first axis, as in ITK."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_PIXELS
from fairmark.io.sources import File
from fairmark.io.volumes.colours import colour_labels
from fairmark.io.volumes.pixels import ORIENTATION, SAVE_AS_LABELS, check_jpeg, decoding, pixels_of
from fairmark.io.volumes.volume import PictureVolume, Shape, array_chunks, checked_shape, unplaced_grid

_JPEG_TINT = 32  # by more than this, the channels of a grey JPEG do not differ

_Slices = Callable[[File, IO[bytes]], Iterator[NDArray[Any]]]


def open_picture(file: File, kind: str, *, in_any_colours: bool) -> PictureVolume:
    """Without `in_any_colours`, a JPEG or a colour picture is refused, as its values are not labels."""
    if kind == "Jpeg" and not in_any_colours:
        raise InputError(f"{file} is a JPEG, whose compression changes labels.", "Save the mask as PNG.")
    paths, spacing, depth = [file.path], None, 1
    with decoding(file) as stream:
        if kind == "Tiff":
            from fairmark.io.volumes import tiff

            width, height, depth, orientation, channels, colours, spacing = tiff.tiff_header(file, stream)
            slices: _Slices = tiff.tiff_slices
            if depth > 1 and (beside := tiff.spacing_file_for(file)):
                spacing, paths = tiff.read_spacing(beside) or spacing, [*paths, beside.path]
        else:
            image = _header(kind, stream)
            (width, height), orientation = image.size, _orientation(image)
            channels = 3 if kind == "Gif" else len(image.getbands())
            colours, slices = None if kind == "Gif" else _palette_colours(image), partial(_pillow_slices, kind)
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{file} states {width} x {height} pixels, past the limit of {MAX_PIXELS:,}.",
            "Crop it, or save it as NRRD.",
        )
    shape = checked_shape(file, (height, width, depth) if orientation >= 5 else (width, height, depth))
    return PictureVolume(
        str(file),
        unplaced_grid(file, shape, spacing),
        partial(_chunks, file, slices, shape, in_any_colours),
        tuple(paths),
        palette={} if colours is None else dict(enumerate(colour_labels(colours).tolist())),
        is_grey=channels < 3 and colours is None,
        is_lossy=kind == "Jpeg",
    )


def _header(kind: str, stream: IO[bytes]) -> Image.Image:
    """By the format's own class, since Image.open would apply Pillow's limit on pixels in place of ours."""
    stream.seek(0)
    return getattr(import_module(f"PIL.{kind}ImagePlugin"), f"{kind}ImageFile")(stream)


def _orientation(image: Image.Image) -> int:
    """From the header. Image.getexif would decode the pixels."""
    if "exif" not in image.info:
        return 1
    exif = Image.Exif()
    exif.load(image.info["exif"])
    return int(exif.get(ORIENTATION, 1))


def _palette_colours(image: Image.Image) -> NDArray[Any] | None:
    """From the header. Image.getpalette would decode the pixels."""
    if image.mode != "P" or image.palette is None:
        return None
    order, data = image.palette.getdata()
    stored = np.frombuffer(bytes(data), np.uint8).reshape(-1, len(order))
    return stored[:, [order.index(channel) for channel in "RGB"]]


def _pillow_slices(kind: str, file: File, stream: IO[bytes]) -> Iterator[NDArray[Any]]:
    if kind == "Png":
        depth, colour = stream.read(26)[24:]
        if depth == 16 and colour != 0:  # Pillow would keep the high byte alone
            raise InputError(f"{file} is a 16-bit picture with colour or transparency.", SAVE_AS_LABELS)
        _header(kind, stream).verify()  # decoding alone does not look at the checksums
    elif kind == "Jpeg":
        check_jpeg(stream)
    image = _header(kind, stream)
    if kind == "Gif":
        if getattr(image, "is_animated", False):
            raise InputError(f"{file} is an animation.", "Save one picture per file, or a stack as TIFF.")
        image = image.convert("RGBA")
    elif kind == "Jpeg" and image.mode != "L":
        if np.ptp(np.asarray(image.convert("RGB")), axis=2).max() > _JPEG_TINT:
            raise InputError(
                f"{file} is a JPEG in colour: either a photograph, or a label map damaged by the compression.",
                SAVE_AS_LABELS,
            )
        image = image.convert("L")
    yield pixels_of(image)


def _chunks(file: File, slices: _Slices, shape: Shape, in_any_colours: bool) -> Iterator[NDArray[Any]]:
    with decoding(file) as stream:
        for pixels in slices(file, stream):
            if pixels.ndim == 3:
                pixels = _one_value_a_pixel(file, pixels, in_any_colours)
            if pixels.shape != (shape[1], shape[0]) or pixels.dtype.kind not in "biuf":
                raise InputError(f"{file} does not hold one number per pixel.", SAVE_AS_LABELS)
            yield from array_chunks(pixels)


def _one_value_a_pixel(file: File, pixels: NDArray[Any], in_any_colours: bool) -> NDArray[Any]:
    """The grey level or the colour. Transparent pixels are background."""
    if pixels.shape[2] in (2, 4):
        shown = pixels[..., -1:] != 0
        pixels = pixels[..., :-1] * shown
        if shown.any() and not shown.all() and not pixels.any():
            raise InputError(f"{file} stores its mask in the alpha channel.", SAVE_AS_LABELS)
    if (pixels == pixels[..., :1]).all():
        return pixels[..., 0]
    if not in_any_colours or pixels.dtype != np.uint8:
        raise InputError(f"{file} is in colour, and does not say which colour is which label.", SAVE_AS_LABELS)
    return colour_labels(pixels)
