"""Instance masks in COCO's forms: polygons, and run lengths as a list or as text. hotcoco does their arithmetic."""

from __future__ import annotations

from typing import Any

import numpy as np
from hotcoco import mask as rle
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError
from fairmark.core.limits import MAX_PIXELS
from fairmark.tasks.boxes.limits import MAX_OUTLINE
from fairmark.tasks.boxes.side import Side


def read_masks(side: Side, sizes: Floats) -> tuple[NDArray[np.object_], Floats, Floats]:
    """Run lengths, the boxes around them as [xywh, box], and their areas. `sizes` has a row for each box."""
    masks = np.empty(len(side.image), object)
    side.refuse(~(sizes.prod(axis=1) <= MAX_PIXELS), "its image has no usable size", "Give its width and height.")
    for row, (width, height) in enumerate(sizes.astype(int).tolist()):
        try:
            masks[row] = _encoded(side.outlines[row] if side.outlines else None, height, width)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            cause = f"{side.place(row)}: its segmentation cannot be used ({error})."
            raise InputError(cause, "Give polygons or run lengths, as COCO's JSON has them.") from None
    if not len(masks):
        return masks, np.zeros((4, 0)), np.zeros(0)
    return masks, np.asarray(rle.to_bbox(masks.tolist())).T.copy(), np.asarray(rle.area(masks.tolist()), float)


def _encoded(outline: Any, height: int, width: int) -> Any:
    if not outline:
        raise ValueError("there is none")
    if isinstance(outline, dict):
        if list(outline["size"]) != [height, width]:
            raise ValueError(f"its size is {str(outline['size'])[:30]}, and the image's is {[height, width]}")
        counts = outline["counts"]
        counts = counts.decode() if isinstance(counts, bytes) else counts
        runs = _runs(counts) if isinstance(counts, str) else counts
        if sum(runs) != height * width or min(runs) < 0:
            raise ValueError("its runs do not add up to the image")
        if isinstance(counts, str):
            return rle.rle_from_string(counts, height, width)
        return rle.frPyObjects(outline, height, width)
    polygons = [np.array(polygon, float).reshape(-1, 2) for polygon in outline]
    if not sum(np.abs(np.diff(points, axis=0, prepend=0)).sum() for points in polygons) <= MAX_OUTLINE:
        raise ValueError(f"its outline is not finite, or is past the limit of {MAX_OUTLINE:,} pixels")
    return rle.merge([rle.fr_poly(points.ravel().tolist(), height, width) for points in polygons])


def _runs(text: str) -> list[int]:
    """COCO's text has five bits of a signed number in each character, and a sixth that says that more follow."""
    runs: list[int] = []
    run = shift = 0
    for character in text.encode():
        if not 0 <= (bits := character - 48) < 64 or shift > 60:
            raise ValueError("its counts are not COCO's compressed run lengths")
        run |= (bits & 31) << shift
        shift += 5
        if bits < 32:
            run -= (bits >> 4) << shift
            runs.append(run + runs[-2] if len(runs) > 2 else run)  # from the fourth on, they are differences
            run = shift = 0
    if shift:
        raise ValueError("its counts are truncated")
    return runs


def mask_overlaps(predicted: NDArray[np.object_], true: NDArray[np.object_], crowd: list[bool]) -> Floats:
    return np.asarray(rle.iou(predicted.tolist(), true.tolist(), crowd)).ravel()
