"""The landmarks task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Message, Problem, raise_first_error
from fairmark.core.inputs import Submission
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Scores
from fairmark.io.arguments import is_path
from fairmark.io.scores.cells import check_size
from fairmark.io.sources import is_single, list_files
from fairmark.io.submissions import find_parts
from fairmark.tasks.base import Answer, Coverage, Job, Task, Truth, Wording
from fairmark.tasks.detection.points import FORMATS, points_stem
from fairmark.tasks.detection.points.rows import LPS, RAS
from fairmark.tasks.landmarks import checks, demo, evaluation, report
from fairmark.tasks.landmarks.entry import Entry, read_cases, read_entry
from fairmark.tasks.landmarks.evaluation import Measured, Points
from fairmark.tasks.landmarks.memory import levels
from fairmark.tasks.landmarks.metrics import CATALOGUE, MRE, USUAL_DISTANCES
from fairmark.tasks.landmarks.placeholders import placeholder_argument
from fairmark.tasks.landmarks.points import MM, PX, PointList
from fairmark.tasks.landmarks.space import spacing_argument, spacing_in_toml
from fairmark.tasks.landmarks.truth import Reading, TrueLandmarks, read_truth
from fairmark.tasks.options import option

if TYPE_CHECKING:
    from fairmark.tasks.views import CaseViews, ViewInputs

SpacingArgument = Path | float | Sequence[float] | Mapping[str, float | Sequence[float]]


@dataclass(frozen=True, kw_only=True)
class Landmarks(Task[TrueLandmarks, Entry]):
    """Score named points in 2D or 3D, or a registration's target error.

    The truth and each submission are usually a table with the columns case,landmark,x,y, and z in 3D. They can also be
    a table with columns such as sella_x,sella_y, or a folder with a CSV, .fcsv or .mrk.json file for each case.
    """

    catalogue = CATALOGUE
    raters_may_skip = True
    wording = Wording(
        target="landmark",
        partial="Let an algorithm leave out whole landmarks and strata.",
        demo="four algorithms place eight landmarks on 60 skull X-rays.",
    )

    spacing: SpacingArgument | None = option(
        None,
        "The size of a pixel in mm, for coordinates in pixels or voxels: one number, or one for each of x, y and z. "
        "Or a table with the columns case and spacing.",
        in_python="Or a dict by case.",
        metavar="MM|X,Y,Z|FILE",
        read=spacing_argument,
        from_flag=spacing_argument,
        from_toml=spacing_in_toml,
        challenge="phase",
    )
    unit: str | None = option(
        None,
        "The unit of the coordinates, if the files do not state it. Default: px in 2D or with a spacing, and "
        "otherwise mm.",
        choices=(MM, PX),
        synonyms=dict.fromkeys(("pixel", "pixels", "voxel", "voxels"), PX),
    )
    max_error: float | None = option(
        None,
        "The error of a missing landmark in mre. Larger errors are also capped at this value. "
        "Default: a missing landmark counts as 100 mm or 1000 px.",
        metavar="MM",
        least=0.001,
    )
    placeholder: str | float | None = option(
        None,
        "A point with this number for every coordinate counts as not placed. Separate several numbers with commas.",
        metavar="NUMBER|none",
        read=placeholder_argument,
        from_toml=placeholder_argument,
    )
    names: str | None = option(
        None,
        "Whether the label or the description is a point's name in Slicer's files. Default: label.",
        choices=("label", "description"),
    )
    truth_coordinates: str | None = option(
        None, "The coordinate system of the truth, if its files do not state it.", choices=(RAS, LPS)
    )
    submission_coordinates: str | None = option(
        None,
        "The coordinate system of the submissions, if their files do not state it. Default: the truth's.",
        choices=(RAS, LPS),
    )
    as_given: bool = option(
        False,
        "Score a submission even if it would fit far better mirrored, rescaled, or with axes or landmarks swapped.",
        challenge=None,
    )

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        """Data in memory is several algorithms' if it is nested one level deeper than the truth."""
        if not isinstance(submissions, Mapping):
            return super().name_inputs(truth, submissions)
        truth, _ = super().name_inputs(truth, None)
        if levels(submissions) <= levels(truth):
            return truth, [Submission("submission", {"": submissions})]
        named = []
        for name, given in submissions.items():
            parts = list(given) if isinstance(given, list | tuple) and len(given) else [given]
            are_paths = all(map(is_path, parts))
            named.append(find_parts(str(name), parts) if are_paths else Submission(str(name), {"": given}))
        return truth, named

    def read_truth(self, job: Job) -> Truth[TrueLandmarks]:
        truth = read_truth(job, self._reading)
        metrics = self._metrics(job, truth.data)
        check_size("The truth", (len(job.submissions), len(truth.cases), len(truth.data.landmarks), len(metrics)))
        with_distance = [metric for metric in metrics if "distance" in metric.settings]
        if with_distance and truth.data.unit == PX and self.unit != PX:
            raise InputError(
                f"The size of a pixel is not known, so {with_distance[0]} cannot be in millimetres.",
                Message(
                    "Give {spacing}. Or pass {unit} mm if the coordinates are millimetres, or {unit} px for pixels."
                ),
            )
        return truth

    def cases_in(self, submission: Submission, truth: Truth[TrueLandmarks], job: Job) -> set[str]:
        return read_cases(submission, truth).folds.keys() & set(truth.cases)

    def read_submission(self, submission: Submission, truth: Truth[TrueLandmarks], job: Job) -> Answer[Entry]:
        return read_entry(submission, truth, self._reading)

    def all_problems(self, prepared: Points) -> list[Problem]:
        return self._problems(prepared, evaluation.measure(prepared, self.max_error))

    def evaluate(self, prepared: Points) -> Scores:
        measured = evaluation.measure(prepared, self.max_error)
        raise_first_error(problems := self._problems(prepared, measured))
        return evaluation.evaluate(prepared, measured, self._metrics(prepared.job, prepared.truth.data), problems)

    def stored_options(self) -> dict[str, Any]:
        return super().stored_options() | ({"spacing": list(self.spacing)} if isinstance(self.spacing, tuple) else {})

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(report.figures(scores))

    def conventions(self, scores: Scores) -> dict[str, str]:
        return report.conventions(scores)

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.landmarks.views import LandmarkViews

        return LandmarkViews(inputs)

    def write_demo(self, folder: Path) -> Mapping[str, str]:
        demo.write_demo(folder)
        return {"truth": "truth.csv"}

    def truth_as_submission(self, truth: Truth[TrueLandmarks], job: Job) -> PointList:
        cases, landmarks = truth.data.present.nonzero()
        return PointList(
            "the truth",
            truth.data.positions[cases, landmarks],
            pl.Series(np.arange(len(cases))),
            pl.Series(truth.data.landmarks).gather(landmarks),
            cases=pl.Series(truth.cases).gather(cases),
            system=RAS,
        )

    def coverage(self, submission: Submission, truth: Truth[TrueLandmarks], job: Job) -> Coverage:
        named, path = read_cases(submission, truth).folds, submission.parts[""]
        return Coverage(
            unanswered=[case for case in truth.cases if case not in named],
            unknown=[case for case in named if case not in truth.data.all_cases],
            formats=FORMATS,
            unreadable=[] if is_single(path) else [file for file in list_files(path) if not points_stem(file.name)],
        )

    def note_for_entrants(self) -> str:
        return "Leave a landmark out, or give NaN, if you cannot place it. A point at 0, 0 counts as a position."

    @property
    def _reading(self) -> Reading:
        return Reading(
            None if self.spacing is None else spacing_argument(self.spacing),
            self.unit,
            self.truth_coordinates,
            self.submission_coordinates,
            None if self.placeholder is None else placeholder_argument(self.placeholder),
            by_description=self.names == "description",
            hides_truth=self.hides_truth,
        )

    def _metrics(self, job: Job, truth: TrueLandmarks) -> tuple[Metric, ...]:
        """The usual distances are millimetres, and mean nothing in pixels."""
        rates = [f"sdr@{distance}" for distance in USUAL_DISTANCES if truth.unit == MM]
        return CATALOGUE.read_all(job.metrics or [MRE, *rates])

    def _problems(self, prepared: Points, measured: Measured) -> list[Problem]:
        job = prepared.job
        has_mre = MRE in map(str, CATALOGUE.read_all(job.metrics or [MRE] * (not job.custom_metrics)))
        return [
            *prepared.problems,
            *checks.misfits(prepared, as_given=self.as_given),
            *checks.missing_points(prepared, measured),
            *(checks.cheap_omissions(prepared, measured) if has_mre else ()),
        ]


TASK = Landmarks
