"""Lowe's SIFT, from OpenCV: at its keypoints, or upright on a lattice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.descriptors.blocks import Lattice
from fairmark.baselines.descriptors.pixels import Pixels, Rows

LENGTH = 128
PATCH = 16  # pixels
_REACH = 6  # OpenCV's 4 x 4 bins span this many times a keypoint's size


def at_keypoints(pixels: Pixels) -> Rows:
    """OpenCV's SIFT: 128 bytes for each keypoint."""
    points, values = cv2.SIFT.create().detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
    x, y, size, angle = np.reshape([(*point.pt, _REACH * point.size, point.angle) for point in points], (-1, 4)).T
    order = np.lexsort((angle, size, x, y))
    boxes = np.column_stack([x + 0.5 - size / 2, y + 0.5 - size / 2, size, size])
    return Rows(np.reshape(values if points else [], (-1, LENGTH)).astype(np.uint8)[order], boxes[order])


def dense(pixels: Pixels, step: int) -> Rows:
    """Upright SIFT on a regular grid: 128 bytes for each window of 16 x 16 pixels."""
    boxes = Lattice.over(pixels.shape, PATCH, step).boxes()
    if not len(boxes):
        return Rows(np.zeros((0, LENGTH), np.uint8), boxes)
    return Rows(next(upright([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)], boxes[:, :2] + PATCH / 2)), boxes)


def upright(greys: Iterable[NDArray[Any]], centres: NDArray[Any]) -> Iterator[Pixels]:
    """For each grey image, the descriptors of the windows around these x and y."""
    points, sift = [cv2.KeyPoint(x, y, PATCH / _REACH, 0) for x, y in centres.tolist()], cv2.SIFT.create()
    return (sift.compute(grey, points)[1].astype(np.uint8) for grey in greys)
