"""Some tools write a point such as -1, -1 or 0, 0 for a landmark that was not placed.

- **Empty, `NaN`, or unplaced in Slicer:** not placed.
- **-1 in every coordinate, in pixels:** not placed, with a warning.
- **0, 0, 0 in millimetres, in the truth:** a real position, if it is the only such point in its case, and the landmark
  is either there in all cases or within 10 mm of there in another case.
- **0, -1, -999, -9999 or 9999 in every coordinate, in a submission:** a real position, if the true point is within 10
  units of it.
- **Any other point with one of those numbers in every coordinate:** refused. Pass `--placeholder=0`,
  `--placeholder=0,-1` or `--placeholder=none`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Message, Problem, bad_option, count
from fairmark.tasks.landmarks.points import PointList

NONE = "none"
USUAL = (0, -1, -999, -9999, 9999)
NEAR = 10  # mm or pixels, within which a landmark may truly lie at such a point


def placeholder_argument(given: Any) -> str:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given).strip().casefold()
    try:
        numbers = [] if text == NONE else sorted(set(map(float, text.split(","))))
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise bad_option("placeholder", given, "Give a number such as -1, several separated by commas, or none.")
    return ",".join(f"{number:g}" for number in numbers) or NONE


def without_placeholders(points: PointList, chosen: str | None, *, in_pixels: bool) -> PointList:
    """By default only -1 in pixels, since no image has such a pixel."""
    values = [] if chosen == NONE else list(map(float, chosen.split(","))) if chosen else [-1.0] * in_pixels
    if not (unplaced := _at(points.positions, values)).any():
        return points
    warnings = []
    if not chosen:
        cause = (
            f"{points.place(int(unplaced.argmax()))}: -1 is not a valid pixel position "
            f"({count(int(unplaced.sum()), 'such point')})."
        )
        warnings = [Problem("warning", cause, "Such a landmark counts as not placed.")]
    return replace(points, positions=np.where(unplaced[:, None], np.nan, points.positions), warnings=warnings)


def _at(positions: Floats, values: Sequence[float]) -> Flags:
    return np.asarray(np.isin(positions[..., 0], values) & (positions == positions[..., :1]).all(axis=-1))


def suspects(positions: Floats) -> Flags:
    return _at(positions, USUAL)


def are_true_origins(positions: Floats) -> Flags:
    """[case, landmark]: at 0 mm, as the anterior commissure is in an aligned brain.

    That is plausible if it is the case's only such point, and the landmark lies near there in other cases.
    """
    at_origin = (positions == 0).all(axis=-1)
    distances = np.where(at_origin, np.nan, np.linalg.norm(positions, axis=-1))
    is_plausible = np.isnan(distances).all(axis=0) | (distances <= NEAR).any(axis=0)
    return np.asarray(at_origin & is_plausible & (at_origin.sum(axis=1, keepdims=True) == 1))


def placeholder_error(place: str, name: str, position: Floats) -> InputError:
    value = f"{position[0] + 0:g}"
    return InputError(
        f"{place}: {name} is at {', '.join([value] * len(position))}, which may mean that it was not placed.",
        Message("If so, pass {placeholder}={}. If it is a real position, pass {placeholder}=none.", value),
    )
