"""The detection task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairmark.core.errors import InputError, Message, Problem, bad_option, count, some
from fairmark.core.inputs import Submission
from fairmark.core.limits import MAX_COORDINATE
from fairmark.core.names import modality_of
from fairmark.core.scores import Figure, Scores
from fairmark.io.sources import File, is_single, list_files
from fairmark.parallel.executor import Executor
from fairmark.tasks.base import Answer, Coverage, Job, Prepared, Result, Task, Truth, Wording
from fairmark.tasks.detection import evaluation, report, tables
from fairmark.tasks.detection.evaluation import Evaluation
from fairmark.tasks.detection.files import SideReader
from fairmark.tasks.detection.folds import as_one_scoring
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.maps import evaluation as map_evaluation
from fairmark.tasks.detection.maps import sides
from fairmark.tasks.detection.marks import marks_reader, mirrored, read_marks
from fairmark.tasks.detection.metrics import CATALOGUE, scored_by
from fairmark.tasks.detection.points import FORMATS, points_stem
from fairmark.tasks.detection.rules import RULES
from fairmark.tasks.detection.truth import TrueLesions, TruthReader
from fairmark.tasks.folds import Folds
from fairmark.tasks.options import option

if TYPE_CHECKING:
    from fairmark.tasks.views import CaseViews, ViewInputs

_FOR_POINTS = ("masks", "ignore", "radius", "truth_coordinates", "mark_coordinates")
_SYSTEMS = {"metavar": "ras|lps", "choices": ("ras", "lps")}


def _radius(given: object) -> float:
    if not (isinstance(given, Real) and 0 < float(given) <= MAX_COORDINATE):
        raise bad_option("radius", given, "Give millimetres above 0.")
    return float(given)


@dataclass(frozen=True, kw_only=True)
class Detection(Task[Any, Any]):
    """Score lesion detection: predicted points (marks) against true lesions.

    Reads a .fcsv or .mrk.json for each scan, or one CSV: LUNA16's, or case,x,y,z with an optional diameter, site and
    score. List the scans in --cases, so that those without lesions count too. Scores give a FROC curve.

    With --rules picai it reads volumes: a lesion mask and a detection map for each scan.
    """

    catalogue = CATALOGUE
    wording = Wording(target="site")
    partial_strata = ("modality",)
    silence_is_an_answer = True
    pools_joined_cases = True

    rules: str = option(
        "visceral",
        "The matching rules: visceral (VISCERAL's paper), visceral-tool (its program), luna16, or picai (for "
        "detection maps).",
        choices=RULES,
    )
    masks: Path | None = option(
        None,
        "A mask of the annotated region for each scan. Marks outside it are left out of the counts.",
        metavar="DIR",
        challenge="phase",
    )
    ignore: Path | object | None = option(
        None,
        "Findings on which a mark is not a false positive, such as LUNA16's annotations_excluded.csv.",
        in_python="They may be in any form that the truth can take.",
        challenge="phase",
    )
    radius: float | None = option(
        None, "The radius of a lesion or finding whose size is not given. Default: 5.", metavar="MM", read=_radius
    )
    truth_coordinates: str | None = option(
        None,
        "The coordinate system of the truth and of the findings to ignore, if the files do not state it.",
        **_SYSTEMS,
    )
    mark_coordinates: str | None = option(
        None, "The coordinate system of the submissions, if the files do not state it.", **_SYSTEMS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in _FOR_POINTS if self._reads_maps else ():
            if getattr(self, name) is not None:
                cause = Message(f"{{{name}}} is for lists of points, but {{rules}} {{}} reads volumes.", self.rules)
                raise InputError(cause, "Leave it out.")

    def read_truth(self, job: Job) -> Truth[Any]:
        if self._reads_maps:
            return sides.read_truth(job)
        truth = self._truth_reader.read(job.truth, job.cases, self.ignore)
        strata = {"modality": list(map(modality_of, truth.scans))}
        return Truth(truth.scans, truth, truth.listing, strata, truth.problems, truth.paths)

    def cases_in(self, submission: Submission, truth: Truth[Any], job: Job) -> set[str]:
        if self._reads_maps:
            return set(sides.files_of(submission, truth)[0]) & set(truth.cases)
        return set(self._marks_reader(truth).read(submission.name, submission.parts).scans) & set(truth.cases)

    def each_submission(self, read: Callable[[Submission, Executor], Result], job: Job) -> list[Result]:
        """Maps are shared out scan by scan, so one submission keeps all workers busy."""
        if self._reads_maps:
            return [read(submission, job.executor) for submission in job.submissions]
        return super().each_submission(read, job)

    def read_submission(self, submission: Submission, truth: Truth[Any], job: Job) -> Answer[Any]:
        if self._reads_maps:
            return sides.read_submission(submission, truth, job)
        answer = read_marks(submission, truth.data, self._marks_reader(truth), hides_truth=self.hides_truth)
        mend = Message("Correct the files, or give their coordinate system with {mark_coordinates}.")
        is_settled = bool(self.hides_truth or self.mark_coordinates or self.truth_coordinates)
        problems = mirrored(submission.name, truth.data.lesions, answer.data.rows, mend, refuse=not is_settled)
        return replace(answer, problems=[*answer.problems, *problems])

    def evaluate(self, prepared: Prepared[Any, Any]) -> Scores:
        if self._reads_maps:
            return map_evaluation.evaluate(prepared, RULES[self.rules])
        sized = prepared.truth.data.lesions, prepared.truth.data.findings
        read = prepared.truth.data.side, *(answer.data.side for answer in prepared.answers.values())
        options = {
            "radius": self._truth_reader.default_radius if any(rows["by_default"].any() for rows in sized) else None,
            "truth_coordinates": _system(self.truth_coordinates),
            "mark_coordinates": _system(self.mark_coordinates),
            "frame_stated": any(side.states_frame for side in read),
        }
        return Evaluation(prepared, RULES[self.rules], self.masks).scores(options)

    def all_problems(self, prepared: Prepared[Any, Any]) -> list[Problem]:
        if self._reads_maps:
            return map_evaluation.problems_of(prepared)
        return Evaluation(prepared, RULES[self.rules], self.masks).problems

    def summary_tables(self, scores: Scores) -> tuple[Iterable[Figure], Iterable[str]]:
        return tables.summary_tables(scores), tables.notes(scores)

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(report.figures(scores))

    def conventions(self, scores: Scores) -> dict[str, str]:
        return report.conventions(scores)

    def as_one_scoring(self, results: Sequence[Scores], folds: Folds) -> list[Scores]:
        return as_one_scoring(results, folds)

    def on_equal_terms(self, results: Sequence[Scores]) -> list[Scores]:
        return evaluation.on_equal_terms(results)

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.detection.views import MapViews, PointViews

        return (MapViews if RULES[inputs.scores.options["rules"]].reads_maps else PointViews)(inputs)

    def rater_metrics(self) -> Sequence[str]:
        return "f1", "precision", "recall"

    def truth_as_submission(self, truth: Truth[Any], job: Job) -> pl.DataFrame | sides.Maps:
        if self._reads_maps:
            return sides.truth_as_maps(truth.data)
        axes = dict(zip("ras", Cloud.of(truth.data.lesions).places.T, strict=True))
        marks = truth.data.lesions.select("case", "site", score=1.0).with_columns(pl.DataFrame(axes))
        return pl.DataFrame({"case": truth.cases}).join(marks, "case", "left")

    def coverage(self, submission: Submission, truth: Truth[Any], job: Job) -> Coverage:
        if self._reads_maps:
            return sides.coverage(submission, truth)
        side, path = self._marks_reader(truth).read(submission.name, submission.parts), submission.parts[""]
        # Without a list of cases, the scans' names would tell which have lesions.
        scans = dict.fromkeys(truth.cases if truth.listing else ())
        return Coverage(
            unanswered=[scan for scan in scans if scan not in side.scans],
            unknown=[scan for scan in side.scans if scan not in scans],
            may_omit=side.lists_scans,
            hides_cases=not truth.listing,
            formats=FORMATS,
            unreadable=[] if is_single(path) else [file for file in list_files(path) if not points_stem(file.name)],
        )

    def check_inputs(self, files_of_other_cases: Callable[[], Sequence[File]], *, has_list: bool) -> Iterator[Problem]:
        """A phase must count its healthy scans. A site cannot ask about them later, as that would tell the entrant."""
        files = files_of_other_cases()
        named = f"{count(len(files), 'file')}: {some(('/'.join(file.parts) for file in files), 3)}"
        if self._reads_maps:  # a healthy scan has a mask too, so the truth names it
            if files:
                cause = f"its inputs hold scans that are not scored, in {named}."
                yield Problem("warning", cause, "If they are healthy scans, give each a mask of zeros in the truth.")
        elif files and has_list:
            cause = f"its inputs hold scans that its list of cases lacks, in {named}."
            yield Problem("warning", cause, "Marks in them are not counted. If they are healthy scans, list them.")
        elif files:
            raise InputError(
                f"its inputs hold scans that the truth does not name, in {named}. "
                "False marks in them would cost nothing.",
                'Add cases = "PATH", a list of every scan that counts, including those without lesions.',
            )
        elif not has_list:
            cause = "it has no list of cases, so only the scans that the truth names are scored, "
            yield Problem("warning", f"{cause}and entrants learn which.", "Add cases, with the healthy scans too.")

    def note_for_entrants(self) -> str:
        if self._reads_maps:
            return (
                "Give a detection map for every scan, on its image's grid: each blob holds one confidence between 0 "
                "and 1, and the rest is 0. Where nothing is found, give a map of zeros."
            )
        note = (
            "Marks are in millimetres. A table states their coordinate system by its headings: r, a and s, or l, p "
            "and s."
        )
        system = _system(self.mark_coordinates)
        return f"{note} Other marks are read as {system}." if system else note

    def case_scores(self, scores: Scores) -> Scores:
        return scored_by(scores, CATALOGUE.read_all(["tp", "fp", "fn"]))

    @property
    def _reads_maps(self) -> bool:
        return RULES[self.rules].reads_maps

    @property
    def _truth_reader(self) -> TruthReader:
        return TruthReader(RULES[self.rules], self.radius, _system(self.truth_coordinates), self.rules_version == 1)

    def _marks_reader(self, truth: Truth[TrueLesions]) -> SideReader:
        return marks_reader(truth.data, _system(self.mark_coordinates), version_1=self.rules_version == 1)


TASK = Detection


def _system(option: str | None) -> str | None:
    return option and option.upper()
