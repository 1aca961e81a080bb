"""`evidence/errors.csv` has a row for each algorithm, case and landmark.

It holds the point's `error` and its offset (`dx`, `dy`, `dz`). It also holds the true and the predicted position (`x`,
`given_x` and so on). Positions are in the unit of the files, and in RAS if their coordinate system is known.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import Problem
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW, Status
from fairmark.io.checksums import key_of
from fairmark.tasks.base import Prepared
from fairmark.tasks.landmarks.entry import Entry
from fairmark.tasks.landmarks.metrics import Errors
from fairmark.tasks.landmarks.points import MM, PX
from fairmark.tasks.landmarks.truth import TrueLandmarks

Points = Prepared[TrueLandmarks, Entry]
ERRORS = "errors"  # the evidence
_GIVEN = "given_x", "given_y", "given_z"
PENALTIES = {MM: 100.0, PX: 1000.0}  # fixed, since one that came from a hidden truth would tell of it


@dataclass(frozen=True, eq=False)
class Measured:
    """The arrays go by algorithm, case and landmark."""

    offsets: Floats  # and by axis; NaN where either side lacks the landmark
    distances: Floats
    skipped: Flags
    missing: Flags  # the truth has it, and it is neither given nor skipped
    penalty: float
    is_capped: bool

    @property
    def exceeds_penalty(self) -> bool:
        return not self.is_capped and bool((self.distances > self.penalty).any())


def measure(prepared: Points, max_error: float | None) -> Measured:
    truth, entries = prepared.truth.data, [answer.data for answer in prepared.answers.values()]
    given = np.array([entry.positions for entry in entries]).reshape(-1, *truth.positions.shape)
    offsets = truth.measured(given - truth.positions)
    distances = np.linalg.norm(offsets, axis=3)
    never_given = np.isnan(given[..., 0]).all(axis=1, keepdims=True)
    is_partial = prepared.job.partial & ~never_given.all(axis=2, keepdims=True)
    skipped = prepared.skipped[:, :, None] | (never_given & is_partial)
    missing = truth.present & np.isnan(distances) & ~skipped
    is_capped = max_error is not None or prepared.task.hides_truth
    return Measured(offsets, distances, skipped, missing, max_error or PENALTIES[truth.unit], is_capped)


def evaluate(prepared: Points, measured: Measured, metrics: Sequence[Metric], problems: Sequence[Problem]) -> Scores:
    """The last target is `all`: the mean over each case's landmarks."""
    truth, cases, custom = prepared.truth.data, prepared.truth.cases, prepared.job.custom_metrics
    errors, counted = (
        Errors(measured.distances, measured.penalty, measured.is_capped),
        truth.present & ~measured.skipped,
    )
    of_points, of_cases = _statuses(prepared, measured)
    values = np.full((*of_cases.shape, len(truth.landmarks) + 1, len(metrics) + len(custom)), np.nan)
    statuses = np.full(values.shape, NO_ROW, np.uint8)
    statuses[:, :, :-1, : len(metrics)], statuses[:, :, -1] = of_points[..., None], of_cases[..., None]
    for m, metric in enumerate(metrics):
        assert metric.definition.formula
        own = values[:, :, :-1, m] = np.where(counted, metric.definition.formula(errors, **metric.settings), np.nan)
        values[:, :, -1, m] = np.where(of_cases == Status.SKIPPED, np.nan, mean_of_known(own, axis=2))
    if custom:
        values[:, :, -1, len(metrics) :] = _custom_values(prepared, of_cases)
    true = truth.measured(truth.positions).round(6) + 0.0
    return prepared.scores(
        [*truth.landmarks, ALL],
        [*(replace(metric, in_pixels=truth.unit == PX) for metric in metrics), *custom],
        values,
        statuses,
        evidence={ERRORS: _evidence(prepared, measured, counted)},
        problems=tuple(problems),
        options={
            "errors_in": truth.unit,
            "written_in": truth.written_in or PX,
            "system": truth.system,
            "penalty": measured.penalty,
            "is_capped": measured.is_capped,
            "descriptions": dict(truth.descriptions),
        },
        fingerprints={
            case: key_of([truth.landmarks[n] for n in np.flatnonzero(has).tolist()], positions[has])
            for case, positions, has in zip(cases, true, truth.present, strict=True)
        },
    )


def _statuses(prepared: Points, measured: Measured) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Of each landmark, and of each case as a whole. An entry that skips a landmark has no value over all."""
    present, named = prepared.truth.data.present, np.array([answer.named for answer in prepared.answers.values()])
    order = [Status.SKIPPED, Status.ABSENT, Status.MISSING, Status.MISSED]
    of_points = [measured.skipped, ~present, ~named[..., None], measured.missing]
    of_cases = [measured.skipped.any(axis=2), ~present.any(axis=1), ~named, measured.missing.any(axis=2)]
    return np.select(of_points, order, Status.OK).astype(np.uint8), np.select(of_cases, order, Status.OK).astype(
        np.uint8
    )


def _custom_values(prepared: Points, statuses: NDArray[np.uint8]) -> Floats:
    """[algorithm, case, metric]. A case that lacks any landmark scores worst, or leaving one out could gain."""
    truth, metrics = prepared.truth.data, prepared.job.custom_metrics
    values = np.full((*statuses.shape, len(metrics)), np.nan)
    values[np.isin(statuses, [Status.MISSING, Status.MISSED])] = [metric.floor for metric in metrics]
    for a, answer in enumerate(prepared.answers.values()):
        sides = truth.measured(truth.positions), truth.measured(answer.data.positions)
        for c in np.flatnonzero(statuses[a] == Status.OK).tolist():
            present = np.flatnonzero(~np.isnan(sides[0][c, :, 0])).tolist()
            for m, metric in enumerate(metrics):
                assert metric.definition.formula
                by_name = ({truth.landmarks[n]: side[c, n].copy() for n in present} for side in sides)
                values[a, c, m] = metric.definition.formula(*by_name)
    return values


def _evidence(prepared: Points, measured: Measured, counted: Flags) -> pl.DataFrame:
    """A row for each point that counts. Its error is not capped, and is null where the landmark is missing."""
    axes = {"algorithm": prepared.answers, "case": prepared.truth.cases, "landmark": prepared.truth.data.landmarks}
    columns = {
        heading: pl.Series(list(names)).gather(places)
        for (heading, names), places in zip(axes.items(), counted.nonzero(), strict=True)
    }
    offsets = dict(zip(("dx", "dy", "dz"), measured.offsets[counted].T, strict=False))
    true = np.broadcast_to(prepared.truth.data.positions, measured.offsets.shape)[counted]
    given = np.array([answer.data.positions for answer in prepared.answers.values()])[counted]
    positions = (zip(names, side.T, strict=False) for names, side in (("xyz", true), (_GIVEN, given)))
    numbers = {"error": measured.distances[counted], **offsets, **dict(chain(*positions))}
    return pl.DataFrame(columns | {name: pl.Series(column, nan_to_null=True) for name, column in numbers.items()})
