"""One submission's positions, by the truth's cases and landmarks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, Message, Problem, as_safe, count, safe_to_show, some, with_nearest
from fairmark.core.inputs import Submission
from fairmark.core.names import look_alikes, paired
from fairmark.tasks.base import Answer, Truth
from fairmark.tasks.landmarks import names, placeholders, space
from fairmark.tasks.landmarks.files import Side, read_side
from fairmark.tasks.landmarks.limits import check_size
from fairmark.tasks.landmarks.memory import cases_by_position
from fairmark.tasks.landmarks.points import MM, PX, PointList, place_of, rows_of
from fairmark.tasks.landmarks.truth import Reading, TrueLandmarks, case_indices, joined, lay_out

_MOST_STRAYS = 50  # unknown names that are compared with the landmarks which are left out


@dataclass(frozen=True, eq=False)
class Entry:
    positions: Floats  # as the truth's
    unknown_cases: Sequence[str]
    is_system_assumed: bool  # one side says RAS or LPS, and the other does not


def read_cases(submission: Submission, truth: Truth[TrueLandmarks]) -> Side:
    side = read_side(submission.name, submission.parts, truth.data.all_cases)
    if side.is_one_case and len(truth.cases) == 1 and side.lists[0].case not in truth.data.all_cases:
        side.lists[0].case = truth.cases[0]
    return side


def read_entry(submission: Submission, truth: Truth[TrueLandmarks], reading: Reading) -> Answer[Entry]:
    true, name, axes = truth.data, submission.name, truth.data.positions.shape[2]
    with safe_to_show():  # all of this rests only on the format, and on the names of the cases and the landmarks
        side = read_cases(submission, truth)
        folds = side.folds
        unknown = [case for case in folds if case not in true.all_cases]
        _check_space(name, side.lists, true)
        _check_numbering(submission, set(folds), true)
        problems = [*side.warnings, *_unknown_cases(name, unknown, folds, truth.cases)]
        in_pixels = true.written_in != MM
        lists = [placeholders.without_placeholders(p, reading.placeholder, in_pixels=in_pixels) for p in side.lists]
        rows = rows_of(lists, by_description=reading.by_description)
        names.refuse_unnamed(lists, rows)
        check_size(name, 1, rows["name"].n_unique())
        rows = names.with_landmarks(lists, rows, true.landmarks, true.descriptions)
        names.refuse_duplicates(lists, rows)
        problems += [warning for points in lists for warning in points.warnings]
        problems = as_safe([*problems, *_unknown_landmarks(name, lists, rows, truth)])
    _check_unnamed(lists, true, hides_truth=reading.hides_truth)
    system = reading.submission_system or true.system
    positions = joined([space.in_ras(points, system) for points in lists], axes)
    grid = lay_out(rows, positions, truth.cases, len(true.landmarks))
    if not (reading.placeholder or reading.hides_truth):
        _refuse_placeholders(lists, rows, grid, truth)
    states = [bool(points.system or reading.submission_system) for points in lists if len(points.lines)]
    entry = Entry(grid, unknown, any(state != bool(true.system) for state in states))
    return Answer(entry, list(map(folds.get, truth.cases)), problems, side.paths)


def _check_numbering(submission: Submission, named: set[str], true: TrueLandmarks) -> None:
    """Cases that are only counted must be counted alike, or each is scored against another's truth."""
    if (size := cases_by_position(submission.parts.get(""))) and size != true.counted and not true.is_one_case:
        theirs = f"has {true.counted:,}" if true.counted else "names its own"
        cause = f"{submission.name} has {count(size, 'case')} without names, but the truth {theirs}."
        raise InputError(cause, "Give a dict by case. Or give both as arrays, with NaN for a case that is left out.")
    size = len(named)
    starts = [[n for n in (0, 1) if side == set(map(str, range(n, n + size)))] for side in (named, true.all_cases)]
    if size > 2 and all(starts) and starts[0] != starts[1]:
        cause = f"{submission.name} numbers its cases from {starts[0][0]}, and the truth from {starts[1][0]}."
        raise InputError(cause, "Name each case as the truth does.")


def _unknown_cases(name: str, unknown: list[str], given: dict[str, str], cases: Sequence[str]) -> list[Problem]:
    lacking = [case for case in cases if case not in given]
    if twins := look_alikes(unknown, lacking):
        raise InputError(f"{name} has {paired(twins)}.", "Name each case as the truth does.")
    if len(lacking) == len(cases):
        cause = f"{name} names no case that is scored, such as {cases[0]}: it has {some(given, 3)}."
        raise InputError(cause, "Name each case as the truth does, in a column called case or in its file's name.")
    if not unknown:
        return []
    return [
        Problem("warning", f"{name}: the truth lacks {with_nearest(unknown, cases, 5)}.", "Such cases are not scored.")
    ]


def _check_space(name: str, lists: Sequence[PointList], true: TrueLandmarks) -> None:
    if not (axes := space.axes_of(lists)):
        raise InputError(f"{name} holds no landmarks.", "Check that it is the right file, and that it is complete.")
    if axes != (wanted := true.positions.shape[2]):
        raise InputError(f"{name} is in {axes}D, and the truth in {wanted}D.", f"Give {some('xyz'[:wanted])}.")
    unit = true.written_in or PX
    for points in lists:
        if points.unit not in (None, unit):
            plain = f"Give {space.UNIT_NAMES[unit]}."
            raise InputError(
                f"{points.source} is in {space.UNIT_NAMES[points.unit]}, but the truth is read as "
                f"{space.UNIT_NAMES[unit]}.",
                Message("Give both in one unit. If the truth is misread, set {unit}.", for_entrants=plain),
            )


def _unknown_landmarks(
    name: str, lists: Sequence[PointList], rows: pl.DataFrame, truth: Truth[TrueLandmarks]
) -> list[Problem]:
    """An unknown name is refused if it may be another for a landmark: one that none of its cases has."""
    landmarks, cases = truth.data.landmarks, case_indices(rows, truth.cases)
    is_stray = (
        (rows["landmark"] == names.UNKNOWN)
        & ~rows["name"].is_in(list(truth.data.all_landmarks))
        & pl.Series(cases >= 0)
    )
    if not (strays := rows.filter(is_stray)["name"].unique(maintain_order=True).to_list()):
        return []
    is_named = ~np.isnan(lay_out(rows, np.zeros(len(rows)), truth.cases, len(landmarks)))
    for stray in strays[:_MOST_STRAYS]:
        its_rows = (is_stray & (rows["name"] == stray)).to_numpy()
        if lacking := [
            landmarks[n] for n in np.flatnonzero(~is_named[np.unique(cases[its_rows])].any(axis=0)).tolist()
        ]:
            mend = "Name each landmark as the truth does, or remove those that are not meant to be scored."
            if lists[rows["list"][int(its_rows.argmax())]].names is None:
                mend = "Points without names are numbered from 1. Name them, in a column called landmark."
            raise InputError(
                f"{place_of(lists, rows, int(its_rows.argmax()))}: the truth has no landmark "
                f"{with_nearest([stray], lacking)}, and {name} lacks {some(lacking)} there.",
                mend,
            )
    cause = f"{name}: the truth has no landmark {some(strays)}."
    return [Problem("warning", cause, "Such landmarks are not scored.")]


def _check_unnamed(lists: Sequence[PointList], true: TrueLandmarks, *, hides_truth: bool) -> None:
    """Where order alone tells the points apart, one that is left out would shift all that follow it."""
    for points in lists if not hides_truth else ():
        if points.names is None and len(points.lines):
            sizes = [(points.case, len(points.lines))] if points.cases is None else points.cases.value_counts().rows()
            for case, size in sorted(sizes):
                if case in true.sizes and size not in (true.sizes[case], len(true.landmarks)):
                    raise InputError(
                        f"{points.source} has {count(size, 'point')} without names for {case}, and the truth has "
                        f"{true.sizes[case]:,}.",
                        "Give a row for each landmark, with NaN where it is not placed. Or name the landmarks.",
                    )


def _refuse_placeholders(
    lists: Sequence[PointList], rows: pl.DataFrame, grid: Floats, truth: Truth[TrueLandmarks]
) -> None:
    """Near the true landmark, such a point is simply an answer."""
    true = truth.data.positions
    written = joined([points.positions for points in lists], true.shape[2])
    doubtful = placeholders.suspects(lay_out(rows, written, truth.cases, true.shape[1]))
    if (doubtful := doubtful & (np.linalg.norm(grid - true, axis=2) > placeholders.NEAR)).any():
        row = int(lay_out(rows, np.arange(len(rows), dtype=float), truth.cases, true.shape[1])[doubtful].min())
        raise placeholders.placeholder_error(place_of(lists, rows, row), rows["name"][row], written[row])
