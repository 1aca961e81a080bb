"""The true positions, by case and landmark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Floats
from fairmark.core.columns import FIXED_COLUMNS
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, count, some, with_nearest
from fairmark.core.inputs import Listing
from fairmark.core.names import in_order
from fairmark.io.volumes import volume_stem
from fairmark.tasks.base import Job, Truth
from fairmark.tasks.detection.points.rows import RAS
from fairmark.tasks.landmarks import names, placeholders, space
from fairmark.tasks.landmarks.files import read_side
from fairmark.tasks.landmarks.limits import check_size
from fairmark.tasks.landmarks.memory import cases_by_position
from fairmark.tasks.landmarks.points import MM, PX, PointList, place_of, rows_of
from fairmark.tasks.landmarks.tables import refuse_hidden_points


@dataclass(frozen=True)
class Reading:
    """The options that say how both sides are read."""

    spacing: space.Spacing | None
    unit: str | None
    truth_system: str | None
    submission_system: str | None
    placeholder: str | None
    by_description: bool
    hides_truth: bool


@dataclass(frozen=True, eq=False)
class TrueLandmarks:
    landmarks: Sequence[str]
    descriptions: Mapping[str, str]
    positions: Floats  # [case, landmark, axis], as written but in RAS; NaN where a case lacks the landmark
    steps: Floats  # [case, axis]: what turns those into the unit of the errors
    written_in: str | None  # MM or PX; None where pixels are only assumed
    unit: str  # of the errors
    system: str | None  # RAS or LPS, where it is known
    all_cases: frozenset[str]  # scored or not
    all_landmarks: frozenset[str]  # likewise
    sizes: Mapping[str, int]  # the number of each case's points, placed or not
    is_one_case: bool
    counted: int | None  # the number of cases, if their ids only count them from 0 as an array's do

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.positions[..., 0])

    def measured(self, positions: Floats) -> Floats:
        return positions * self.steps[:, None]


def lay_out(rows: pl.DataFrame, values: Floats, cases: Sequence[str], landmarks: int) -> Floats:
    """[case, landmark, ...], from a value for each row. Other cases and unknown landmarks are left out."""
    case, landmark = case_indices(rows, cases), rows["landmark"].to_numpy()
    kept = (case >= 0) & (landmark != names.UNKNOWN)
    grid = np.full((len(cases), landmarks, *values.shape[1:]), np.nan)
    grid[case[kept], landmark[kept]] = values[kept]
    return grid


def case_indices(rows: pl.DataFrame, cases: Sequence[str]) -> np.typing.NDArray[np.int64]:
    return (
        rows["case"].replace_strict(list(cases), list(range(len(cases))), default=-1, return_dtype=pl.Int64).to_numpy()
    )


def joined(blocks: Sequence[Floats], axes: int) -> Floats:
    return np.concatenate([block.reshape(-1, axes) for block in blocks])


def read_truth(job: Job, reading: Reading) -> Truth[TrueLandmarks]:
    source = str(job.truth) if isinstance(job.truth, Path) else "The truth"
    listing = job.cases and job.cases.renamed(lambda name: volume_stem(name) or name)
    side = read_side(source, {"": job.truth}, listing.rows if listing else ())
    lists, known = side.lists, side.folds
    if not (axes := space.axes_of(lists)):
        raise InputError(f"{source} holds no landmarks.", "Check the path.")
    cases = _cases(known, listing)
    for points in lists:
        refuse_hidden_points(points)
    spacing, spacing_problems = _spacing(lists, listing, reading)
    written = joined([points.positions for points in lists], axes)
    written_in = space.unit_of_truth(lists, written, reading.unit, has_spacing=spacing is not None)
    lists = [placeholders.without_placeholders(p, reading.placeholder, in_pixels=written_in != MM) for p in lists]
    problems = list(
        dict.fromkeys([*side.warnings, *(w for points in lists for w in points.warnings), *spacing_problems])
    )

    rows = rows_of(lists, by_description=reading.by_description)
    names.refuse_unnamed(lists, rows)
    check_size(source, len(cases), rows["name"].n_unique())
    rows = names.with_one_spelling(rows)
    is_placed = pl.Series(~np.isnan(joined([points.positions for points in lists], axes)[:, 0]))
    landmarks = in_order(rows.filter(is_placed & rows["case"].is_in(cases))["name"].unique())
    if not landmarks or ALL in landmarks:
        cause = f"{source} has a landmark called {ALL}." if landmarks else f"{source} places no landmark."
        raise InputError(cause, "Rename it." if landmarks else "Check the file, and the list of cases.")
    descriptions = names.descriptions_of(rows)
    rows = names.with_landmarks(lists, rows, landmarks, descriptions)
    names.refuse_duplicates(lists, rows)
    if not reading.placeholder:
        _refuse_placeholders(lists, rows, cases, len(landmarks), axes, in_mm=written_in == MM)

    systems = {points.system or reading.truth_system for points in lists if len(points.lines)}
    if len(systems) > 1 and None in systems:
        cause = f"Only some files of {source} say whether they are in RAS or LPS."
        raise InputError(cause, Message("Say what the others are in with {truth_coordinates}."))
    positions = joined([space.in_ras(points, reading.truth_system) for points in lists], axes)
    truth = TrueLandmarks(
        landmarks,
        {name: descriptions[name] for name in landmarks if name in descriptions},
        lay_out(rows, positions, cases, len(landmarks)),
        np.ones((len(cases), axes)) if spacing is None else space.steps_by_case(spacing, cases, axes),
        written_in,
        MM if written_in == MM or spacing is not None else PX,
        RAS if len(systems) > 1 else systems.pop(),
        frozenset(known),
        frozenset(rows["name"].unique()),
        dict(rows.group_by("case").len().rows()),
        side.is_one_case,
        cases_by_position(job.truth) or (len(known) if list(known) == list(map(str, range(len(known)))) else None),
    )
    paths = [*side.paths, *([reading.spacing] if isinstance(reading.spacing, Path) else [])]
    return Truth(cases, truth, listing, _strata(lists, cases), [*problems, *_gaps(source, truth, cases)], paths)


def _cases(known: Mapping[str, str], listing: Listing | None) -> list[str]:
    if listing is None:
        return in_order(known)
    listing.check_header(known.__contains__)
    if unknown := [case for case in listing.rows if case not in known]:
        cause = f"{listing.source}: the truth lacks {with_nearest(unknown, known)}."
        raise InputError(cause, "Correct the name, or delete the row.")
    return list(listing.rows)


def _spacing(
    lists: Sequence[PointList], listing: Listing | None, reading: Reading
) -> tuple[space.Steps | Mapping[str, space.Steps] | None, list[Problem]]:
    """The option's; or else, unless the points are in millimetres, that of the truth's columns or the list of cases."""
    if MM in (reading.unit, *(points.unit for points in lists)) and reading.spacing is None:
        return None, []
    stated: dict[str, space.Steps] = {}
    if listing and listing.strata:
        columns = dict(zip(listing.strata, map(pl.Series, zip(*listing.rows.values(), strict=True)), strict=True))
        # In a list of cases it may be just a stratum, and points in 3D are usually in millimetres.
        if reading.unit == PX or any(points.unit == PX for points in lists) or space.axes_of(lists) == 2:
            stated = space.spacing_in(listing.source, pl.Series(list(listing.rows)), columns, ";")
    for points in lists:
        if space.spacing_columns(list(points.others)):
            stated |= space.spacing_in(points.source, points.case_column, points.others, points.delimiter)
    if reading.spacing is None:
        if stated and space.axes_of(lists) == 3 and PX not in (reading.unit, *(points.unit for points in lists)):
            cause = f"{lists[0].source} has a spacing, but does not say whether x, y and z are voxels or millimetres."
            raise InputError(cause, Message("Pass {unit} px or {unit} mm."))
        return stated or None, []
    ignored = Problem(
        "warning", Message("The files state another spacing, and {spacing} replaces it."), "Check which is right."
    )
    spacing = space.read_spacing(reading.spacing) if isinstance(reading.spacing, Path) else reading.spacing
    used = spacing if isinstance(spacing, Mapping) else dict.fromkeys(stated, spacing)
    return spacing, [ignored] * any(used.get(case, steps) != steps for case, steps in stated.items())


def _refuse_placeholders(
    lists: Sequence[PointList], rows: pl.DataFrame, cases: Sequence[str], landmarks: int, axes: int, *, in_mm: bool
) -> None:
    written = joined([points.positions for points in lists], axes)
    grid = lay_out(rows, written, cases, landmarks)
    doubtful = placeholders.suspects(grid) & ~(placeholders.are_true_origins(grid) & in_mm)
    if doubtful.any():
        row = int(lay_out(rows, np.arange(len(rows), dtype=float), cases, landmarks)[doubtful].min())
        raise placeholders.placeholder_error(place_of(lists, rows, row), rows["name"][row], written[row])


def _strata(lists: Sequence[PointList], cases: Sequence[str]) -> dict[str, list[str]]:
    """The further columns that have one value in each case, such as the patient."""
    found: dict[str, dict[str, str]] = {}
    varying = {"description", "desc", "defined", "selected", "visible", "locked", *FIXED_COLUMNS}
    for points in lists:
        for heading, cells in points.others.items():
            if heading.casefold() not in varying and not space.spacing_columns([heading]):
                pairs = pl.DataFrame({"case": points.case_column, "value": cells}).unique()
                if pairs["case"].is_duplicated().any():
                    varying.add(heading.casefold())
                found.setdefault(heading, {}).update(pairs.rows())
    kept = {heading: values for heading, values in found.items() if heading.casefold() not in varying}
    return {heading: [values.get(case, "") for case in cases] for heading, values in kept.items()}


def _gaps(source: str, truth: TrueLandmarks, cases: Sequence[str]) -> list[Problem]:
    problems = []
    if truth.written_in is None:
        cause = f"{source} states no unit and no spacing, so the errors are in pixels."
        mend = Message("For millimetres, give {spacing}. If the coordinates are millimetres already, pass {unit} mm.")
        problems.append(Problem("warning", cause, mend))
    if lacking := int((~truth.present).sum()):
        examples = [f"{truth.landmarks[n]} in {cases[c]}" for c, n in np.argwhere(~truth.present)[:3].tolist()]
        cause = f"{source} lacks {count(lacking, 'landmark')}, such as {some(examples)}."
        problems.append(Problem("warning", cause, "Those are not scored, whatever a submission gives for them."))
    return problems
