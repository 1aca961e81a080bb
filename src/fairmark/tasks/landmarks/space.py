"""The truth decides whether coordinates are in millimetres or pixels. A submission that states another unit is refused.

- **Slicer's files, `x_mm`, or a column `unit` with `mm`:** millimetres.
- **`x_px`, `voxel_x`, `i,j,k` or `row,col`:** pixels.
- **Plain `x,y`, or any plain coordinates with `--spacing`:** pixels.
- **Plain `x,y,z`:** millimetres. But if there are 20 or more points, and all are whole numbers or all have a z of 0, 1
  or 2, you must pass `--unit` or `--spacing`.

RAS and LPS coordinates differ in the signs of x and y. Files that state their system are converted. A submission that
does not state one is assumed to use the truth's, and a truth that does not state one is assumed to use RAS. If the
other system fits better than the assumed one, scoring stops. Then pass `--truth-coordinates` or
`--submission-coordinates`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, Message, bad_option, count, some
from fairmark.core.names import bare
from fairmark.io.arguments import is_path
from fairmark.io.listings import read_listing
from fairmark.io.numbers import read_numbers
from fairmark.io.volumes import volume_stem
from fairmark.tasks.detection.points.rows import LPS
from fairmark.tasks.landmarks.points import MM, PX, PointList

Steps = tuple[float, ...]  # mm along x, y and perhaps z; or one number for all
Spacing = Path | Steps | Mapping[str, Steps]
LARGEST_STEP = 1000  # mm
FEWEST_VOXELS = 20  # whole-numbered points in 3D that are taken for a sign of voxel indices
_HEADING = re.compile(
    r"(?P<before>[xyz])?((pixel|voxel)?spacing|(pixel|voxel)size|mmper(pixel|px))(?P<after>[xyz])?(mm)?"
)
UNIT_NAMES = {MM: "millimetres", PX: "pixels"}


def spacing_argument(given: Any) -> Spacing:
    if isinstance(given, Mapping):
        return {volume_stem(str(case)) or str(case): _steps(steps) for case, steps in given.items()}
    if isinstance(given, str) and re.fullmatch(r"[\d.,x eE+-]+", given) and re.search(r"\d", given):
        return _steps(re.split(r"[,x ]+", given.strip()))
    return Path(given) if is_path(given) else _steps(given)


def spacing_in_toml(given: object) -> list[float] | None:
    """Text names a file."""
    return None if isinstance(given, str) else list(_steps(given))


def _steps(given: Any) -> Steps:
    try:
        steps = tuple(map(float, np.atleast_1d(given)))
    except (TypeError, ValueError):
        steps = ()
    if not (0 < len(steps) <= 3 and all(0 < step <= LARGEST_STEP for step in steps)):
        raise bad_option("spacing", given, "Give millimetres above 0, such as 0.1, or 0.8,0.8,2.5 for x, y and z.")
    return steps


def axes_of(lists: Sequence[PointList]) -> int:
    """2 or 3, or 0 where no list has a point."""
    sources = {points.positions.shape[1]: points.source for points in reversed(lists) if len(points.lines)}
    if len(sources) > 1:
        raise InputError(
            f"{sources[2]} is in 2D, and {sources[3]} in 3D.", "Give all points the same number of coordinates."
        )
    return next(iter(sources), 0)


def unit_of_truth(lists: Sequence[PointList], positions: Floats, asked: str | None, *, has_spacing: bool) -> str | None:
    """The unit that the coordinates are written in. None for points in a plane of which nothing says so."""
    stated = {points.unit: points.source for points in reversed(lists) if points.unit}
    if len(stated) > 1:
        raise InputError(f"{stated[MM]} is in millimetres, and {stated[PX]} in pixels.", "Give all in one unit.")
    for unit, source in stated.items():
        if asked not in (None, unit):
            raise InputError(f"{source} gives {UNIT_NAMES[unit]}.", Message("Leave out {unit}, or correct the file."))
        asked = unit
    source, placed = lists[0].source, positions[~np.isnan(positions[..., 0])]
    if asked == MM and has_spacing:
        raise InputError(f"{source} is in millimetres already.", Message("Leave out {spacing}."))
    if asked is None and len(placed) > 2 and ((placed >= 0) & (placed <= 1)).all() and (placed % 1).any():
        raise InputError(
            f"{source} has all its coordinates between 0 and 1, as if they were fractions of the image's size.",
            Message("Convert them to pixels or millimetres. If they already are, say which with {unit}."),
        )
    if asked or has_spacing or positions.shape[-1] == 2:
        return asked or (PX if has_spacing else None)
    if len(placed) >= FEWEST_VOXELS and ((placed >= -1) & (placed % 1 == 0)).all():
        raise InputError(
            f"{source} has only whole numbers as coordinates, so they may be voxel indices.",
            Message("Give the voxels' size with {spacing}. If they are millimetres, pass {unit} mm."),
        )
    if len(placed) >= FEWEST_VOXELS and not placed[:, 2].any():
        raise InputError(
            f"{source} has 0 for every z, so its points lie in a plane and may be pixels.",
            Message("Say which with {unit} px or {unit} mm, or delete the column z."),
        )
    if len(placed) >= FEWEST_VOXELS and np.isin(placed[:, 2], (0, 1, 2)).all():
        raise InputError(
            f"{source} has only 0, 1 or 2 as its third coordinate, which may say whether a point is visible.",
            Message("If so, delete it. If it is z, pass {unit} mm or {unit} px."),
        )
    return MM


def spacing_columns(headings: Sequence[str]) -> dict[str, str]:
    """By axis, or by "" for all axes."""
    matches = ((heading, _HEADING.fullmatch(bare(heading))) for heading in headings)
    return {match["before"] or match["after"] or "": heading for heading, match in matches if match}


def spacing_in(
    source: str, cases: pl.Series, columns: Mapping[str, pl.Series], delimiter: str = ","
) -> dict[str, Steps]:
    """By case, from a table's columns spacing, or spacing_x, spacing_y and spacing_z."""
    if not (found := spacing_columns(list(columns))):
        return {}
    if sorted(found) not in ([""], ["x", "y"], ["x", "y", "z"]):
        mend = "Give one column called spacing, or spacing_x, spacing_y and in 3D spacing_z."
        raise InputError(f"{source} has the spacing in {some(found.values())}.", mend)
    rows = pl.DataFrame({"case": cases, **{axis or "all": columns[found[axis]] for axis in sorted(found)}})
    rows = rows.unique(maintain_order=True)

    def place(row: int) -> str:
        return f"{source}, case {rows['case'][row]}"

    numbers = np.column_stack([read_numbers(cells, delimiter, place) for cells in rows.drop("case")])
    spacing: dict[str, Steps] = {}
    for row, (case, steps) in enumerate(zip(rows["case"], map(tuple, numbers.tolist()), strict=True)):
        if np.isnan(steps).all():
            continue
        if not all(0 < step <= LARGEST_STEP for step in steps) or spacing.setdefault(case, steps) != steps:
            cause = f"{place(row)}: the spacing cannot be {some(steps)}."
            raise InputError(cause, "Give each case one spacing, in millimetres above 0.")
    return spacing


def read_spacing(path: Path) -> dict[str, Steps]:
    listing = read_listing(path, "case")
    cases = pl.Series([volume_stem(case) or case for case in listing.rows])
    columns = dict(zip(listing.strata, map(pl.Series, zip(*listing.rows.values(), strict=True)), strict=True))
    if not (spacing := spacing_in(str(path), cases, columns, ";")):
        raise InputError(f"{path} has no spacing.", "Give the columns case and spacing, or spacing_x and spacing_y.")
    return spacing


def steps_by_case(spacing: Steps | Mapping[str, Steps], cases: Sequence[str], axes: int) -> Floats:
    """[case, axis]"""
    by_case = spacing if isinstance(spacing, Mapping) else dict.fromkeys(cases, spacing)
    if lacking := [case for case in cases if case not in by_case]:
        raise InputError(
            f"There is no spacing for {count(len(lacking), 'case')}: {some(lacking)}.", "Add a spacing for each."
        )
    for case in cases:
        # Slices are seldom as thin as pixels, so one number does not serve for a volume.
        if len(by_case[case]) != axes and (len(by_case[case]), axes) != (1, 2):
            cause = f"The spacing of {case} has {count(len(by_case[case]), 'number')}, but the points are in {axes}D."
            raise InputError(cause, f"Give one number for each of {some('xyz'[:axes])}.")
    return np.array([by_case[case] * (axes // len(by_case[case])) for case in cases])


def in_ras(points: PointList, otherwise: str | None) -> Floats:
    """`otherwise` is the system of a list that states none."""
    if (points.system or otherwise) != LPS:
        return points.positions
    return points.positions * [-1, -1, 1][: points.positions.shape[1]]
