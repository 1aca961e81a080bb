"""What the readers of all kinds of picture share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fairmark.core.errors import InputError
from fairmark.io.sources import File

ORIENTATION = 274  # the TIFF and EXIF tag; from 5 up, rows and columns change places
SAVE_AS_LABELS = "Save one label per pixel, as a greyscale or palette PNG."


@contextmanager
def decoding(file: File) -> Iterator[IO[bytes]]:
    with file.open() as stream:
        try:
            yield stream
        except (InputError, MemoryError):
            raise
        except Exception as error:  # the decoders raise a dozen kinds on damaged files
            raise InputError(f"{file} is truncated or corrupt ({error}).", "Save or copy it again.") from None


def check_jpeg(stream: IO[bytes]) -> None:
    """Pillow fills in the rest of a file whose data end early, if an end marker or zeros follow them."""
    import simplejpeg

    stream.seek(0)
    try:
        simplejpeg.decode_jpeg(stream.read(), "GRAY", min_height=1, min_width=1, min_factor=8, strict=True)
    except ValueError as error:
        if "premature end" in str(error).casefold():  # its other complaints, as of padding, cost no pixel
            raise


def pixels_of(image: Image.Image) -> NDArray[Any]:
    """Upright, as a viewer shows them."""
    ImageOps.exif_transpose(image, in_place=True)
    pixels = np.asarray(image)
    return pixels.view(np.uint8) != 0 if pixels.dtype == bool else pixels  # Pillow's True is the byte 255


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    pixels = pixels[:: -1 if orientation in (3, 4, 6, 7) else 1, :: -1 if orientation in (2, 3, 7, 8) else 1]
    return pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
