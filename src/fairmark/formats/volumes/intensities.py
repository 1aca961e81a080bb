"""A scan's values at chosen voxels, for a picture. No score depends on them."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fairmark.core.arrays import Floats
from fairmark.formats.sources import File
from fairmark.formats.volumes import PICTURES, open_volume
from fairmark.formats.volumes.pictures import decoding
from fairmark.formats.volumes.volume import Volume, array_chunks, checked_shape, unplaced_grid

PHOTOGRAPHS = (".jpg", ".jpeg", ".bmp", *PICTURES)


def open_backdrop(file: File) -> Volume:
    """As `open_volume`, but a picture may be in colour, or a JPEG."""
    if not file.name.casefold().endswith(PHOTOGRAPHS):
        return open_volume(file)
    with decoding(file) as stream:
        image = ImageOps.exif_transpose(Image.open(stream, formats=["PNG", "JPEG", "TIFF", "BMP"]))
        pixels = np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("L"))
    grid = unplaced_grid(file, checked_shape(file, pixels.shape[::-1]), None)
    return Volume(str(file), grid, partial(array_chunks, pixels))


def values_at(scan: Volume, voxels: NDArray[np.int64]) -> Floats:
    """The values at voxels[axis, ...], picked as the file streams by."""
    wanted, places = np.unique(np.ravel_multi_index(tuple(voxels), scan.grid.shape, order="F"), return_inverse=True)
    values, done = np.zeros(len(wanted)), 0
    for chunk in scan.chunks():
        first, last = wanted.searchsorted([done, done + len(chunk)])
        values[first:last] = chunk[wanted[first:last] - done]
        done += len(chunk)
        if last == len(wanted):
            break
    return (values * scan.scale[0] + scan.scale[1])[places].reshape(voxels.shape[1:])
