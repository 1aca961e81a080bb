"""A series of DICOM images, and the grid that its headers describe. It needs the extra `dicom`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError, Message
from fairmark.core.extras import need
from fairmark.core.limits import MAX_DICOM_BYTES
from fairmark.io.sources import File
from fairmark.io.volumes.dicom import is_image, start_of
from fairmark.io.volumes.dicom_parsing import is_larger, parsing
from fairmark.io.volumes.volume import LPS, Grid, Note, checked_shape, placed_grid

_LAST_TAG = 0x00280030  # PixelSpacing
_SLACK = 0.1  # of a voxel: how far from its place a slice may lie, as positions may have only one decimal
_AS_VOLUME = Message("Or pass {reference} with a volume on the grid that the structures were drawn on.")


class Image(NamedTuple):
    """One file's header. Lengths are in LPS millimetres."""

    file: File
    uid: str
    series: str
    space: str  # FrameOfReferenceUID
    position: tuple[float, ...]  # empty unless the file is one slice with a place
    plane: tuple[float, ...]  # columns and rows, the spacing between each, and the direction of each
    thickness: float


@dataclass(frozen=True)
class Scan:
    """What contours are drawn on."""

    name: str
    grid: Grid
    space: str = ""  # FrameOfReferenceUID, where it is known
    files: tuple[File, ...] = ()  # of a series, in the order of its slices
    notes: tuple[Note, ...] = ()


def read_images(files: Iterable[File]) -> list[Image]:
    """The headers of those files that are DICOM images. A damaged one is left out, and shows as a gap in its series."""
    images = []
    for file in files:
        if is_image(start_of(file)):
            need("dicom", f"{file} is a DICOM image, which")
            with suppress(InputError), parsing(file, "image"):
                images += _header(file)
    return images


def _header(file: File) -> list[Image]:
    from pydicom.filereader import read_partial

    if is_larger(file, MAX_DICOM_BYTES):
        return []
    with file.open() as stream:
        header = read_partial(stream, lambda tag, *_: tag > _LAST_TAG, force=True)  # type: ignore[arg-type]
    if "Rows" not in header or "LOCALIZER" in (header.get("ImageType") or ()):
        return []
    uid, series, space = (
        str(header.get(name) or "") for name in ("SOPInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    )
    position, spacing, cosines = (
        tuple(map(float, header.get(name) or ()))
        for name in ("ImagePositionPatient", "PixelSpacing", "ImageOrientationPatient")
    )
    is_slice = (len(position), len(spacing), len(cosines)) == (3, 2, 6) and int(header.get("NumberOfFrames") or 1) == 1
    thickness = abs(float(header.get("SpacingBetweenSlices") or header.get("SliceThickness") or 0))
    plane = header.Columns, header.Rows, *spacing[::-1], *cosines  # PixelSpacing starts with that between rows
    return [Image(file, uid, series, space, position if is_slice else (), plane, thickness)]


def stack_series(images: Sequence[Image]) -> Scan:
    """The slices may come in any order, and more than once."""
    images = list({(image.uid, image.position): image for image in images}.values())
    name = f"the series of {images[0].file}"
    if unplaced := [image.file for image in images if not image.position]:
        cause = f"{unplaced[0]} holds several frames, or lacks its position, orientation or spacing."
        raise InputError(cause, Message("Export the scan with one file per slice. {}", _AS_VOLUME))
    planes = np.array([image.plane for image in images])
    if not (alike := np.isclose(planes, planes[0], rtol=0, atol=1e-3).all(axis=1)).all():
        cause = f"{images[0].file} and {images[alike.argmin()].file} are of one series, but differ in size, spacing"
        raise InputError(f"{cause} or orientation.", Message("Remove the stray images. {}", _AS_VOLUME))
    size, directions = planes[0, :2].astype(int).tolist(), planes[0, 4:].reshape(2, 3).T
    steps = directions / np.linalg.norm(directions, axis=0).clip(1e-300) * planes[0, 2:4]
    positions = np.array([image.position for image in images])
    normal = placed_grid(name, (1, 1, 1), np.column_stack([steps, np.zeros(3)]), positions.sum(axis=0)).axes[:, 2]
    order = (positions @ normal).argsort(kind="stable")
    images, positions = [images[index] for index in order], positions[order]
    _check_gaps(images, np.diff(positions @ normal))
    # From the first slice to the last, and not along the normal: a tilted gantry shifts each slice within its plane.
    rise = (positions[-1] - positions[0]) / (len(images) - 1) if images[1:] else normal * (images[0].thickness or 1)
    axes = np.column_stack([steps, rise])
    grid = placed_grid(name, checked_shape(name, [*size, len(images)]), axes * LPS[:, None], positions[0] * LPS)
    offsets = np.abs(np.linalg.solve(axes, (positions - positions[0]).T) - np.outer([0, 0, 1], range(len(images))))
    if offsets.max() > _SLACK:
        cause = f"{images[offsets.max(axis=0).argmax()].file} lies {offsets.max():.2g} voxels off its series' grid."
        raise InputError(cause, Message("Resample the scan and its contours onto an even grid. {}", _AS_VOLUME))
    return Scan(name, grid, images[0].space, tuple(image.file for image in images))


def _check_gaps(images: Sequence[Image], gaps: NDArray[np.float64]) -> None:
    if not len(gaps):
        return
    if gaps.min() < 1e-3:
        first = int(gaps.argmin())
        cause = f"{images[first].file} and {images[first + 1].file} are of one series, and lie in"
        raise InputError(f"{cause} the same place.", Message("Keep one time point or echo. {}", _AS_VOLUME))
    if gaps.max() - gaps.min() > 2 * _SLACK * gaps.mean():
        widest = int(gaps.argmax())
        raise InputError(
            f"{images[widest].file} and {images[widest + 1].file} lie {gaps.max():.4g} mm apart, and other slices of "
            f"their series {gaps.min():.4g} mm. A slice is missing or damaged, or the spacing is uneven.",
            "Restore the missing slices, or resample the scan and its contours onto an even grid.",
        )


def slice_values(scan: Scan) -> Iterator[NDArray[Any]]:
    """A series' pixels, a slice at a time."""
    from pydicom import dcmread

    for file in scan.files:
        with file.open() as stream, parsing(file, "image"):
            image = dcmread(stream, force=True)
            pixels = image.pixel_array.reshape(scan.grid.shape[0] * scan.grid.shape[1])
            values = pixels * float(image.get("RescaleSlope") or 1) + float(image.get("RescaleIntercept") or 0)
        yield values


def picture_values(file: File) -> NDArray[Any]:
    """[row, column], and perhaps RGB. The higher a value, the brighter it is."""
    from pydicom import dcmread

    with file.open() as stream, parsing(file, "image"):
        image = dcmread(stream, force=True)
        if int(image.get("NumberOfFrames") or 1) > 1:
            raise InputError(f"{file} holds several frames.", "Export one frame, or the scan as NIfTI.")
        pixels: NDArray[Any] = image.pixel_array
        return pixels.max() - pixels if image.get("PhotometricInterpretation") == "MONOCHROME1" else pixels
