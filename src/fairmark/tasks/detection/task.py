"""The detection task: its options, and the way from a job to scores."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL
from fairmark.core.errors import ClusterError, InputError, Problem, raise_first_error, some
from fairmark.core.limits import MAX_COORDINATE
from fairmark.core.scores import Scores
from fairmark.core.task import RANKED, Figure, Job, Task
from fairmark.formats.points.rows import LPS, RAS
from fairmark.formats.scores.cells import check_size
from fairmark.tasks.detection import statements
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.judging import judge
from fairmark.tasks.detection.ledger import LESIONS, MARKS
from fairmark.tasks.detection.metrics import CATALOGUE
from fairmark.tasks.detection.plan import Plan, make_plan
from fairmark.tasks.detection.rules import RULES, VISCERAL, Rules
from fairmark.tasks.detection.truth import TruthReader
from fairmark.tasks.detection.values import scored_by


@dataclass(frozen=True)
class Detection(Task):
    rules: Rules = VISCERAL
    masks: Path | None = None
    ignore: Any = None  # a path, or data in memory
    radius: float | None = None  # of a lesion with only a centre
    truth_frame: str | None = None
    mark_frame: str | None = None

    @classmethod
    def from_options(
        cls,
        rules: str | None,
        masks: Path | None,
        ignore: Any,
        radius: float | None,
        truth_coordinates: str | None,
        mark_coordinates: str | None,
    ) -> Detection:
        """The task for options as a user gives them."""
        name = str(rules or VISCERAL.name).casefold().replace("_", "-")
        if name not in RULES:
            raise InputError(f"--rules cannot be '{rules}'.", f"Choose among {some(RULES)}.")
        if radius is not None and not (isinstance(radius, Real) and 0 < float(radius) <= MAX_COORDINATE):
            raise InputError(f"--radius cannot be {radius}.", "Give millimetres above 0.")
        frames = _frame("--truth-coordinates", truth_coordinates), _frame("--mark-coordinates", mark_coordinates)
        return cls(RULES[name], masks, ignore, radius and float(radius), *frames)

    @property
    def catalogue(self) -> Catalogue:
        return CATALOGUE

    @property
    def _reader(self) -> TruthReader:
        return TruthReader(self.rules, self.radius, self.truth_frame)

    def score(self, job: Job) -> Scores:
        CATALOGUE.read_all(job.metrics)  # a wrong name is refused before the work
        truth = self._reader.read(job.truth, job.cases, self.ignore)
        raise_first_error(truth.problems)
        plan = make_plan(job, truth, self.rules, self.mark_frame, self.masks)
        raise_first_error(plan.problems)
        statuses = np.array(plan.statuses)[..., None]
        check_size(truth.side.name, (*statuses.shape[:3], len(plan.metrics)))
        paths = [*truth.paths, *plan.masked.paths, *(path for marks in plan.entries for path in marks.side.paths)]
        scores = Scores(
            CATALOGUE.task,
            tuple(marks.side.name for marks in plan.entries),
            tuple(truth.scans),
            (*truth.sites, ALL),
            plan.metrics[:1],
            np.full(statuses.shape, np.nan),
            statuses,
            strata=plan.strata,
            by=plan.by,
            evidence=self._evidence(job, plan),
            problems=tuple(plan.problems),
            inputs=tuple(paths),
            options=self._options(plan),
            fingerprints=truth.fingerprints(plan.masked.checksums),
        )
        return scored_by(scores, plan.metrics)

    def check(self, job: Job) -> list[Problem]:
        CATALOGUE.read_all(job.metrics)
        problems = []
        try:
            truth = self._reader.read(job.truth, job.cases, self.ignore)
            problems = truth.problems
            return make_plan(job, truth, self.rules, self.mark_frame, self.masks).problems
        except ClusterError:
            raise
        except InputError as error:
            return [*problems, Problem.of(error)]

    def ideal(self, job: Job) -> pl.DataFrame:
        truth = self._reader.read(job.truth, job.cases, self.ignore)
        raise_first_error(truth.problems)
        axes = dict(zip("ras", Cloud.of(truth.lesions).places.T, strict=True))
        marks = truth.lesions.select("case", "site", score=1.0).with_columns(pl.DataFrame(axes))
        return pl.DataFrame({"case": truth.scans}).join(marks, "case", "left")

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(statements.figures(scores))

    def conventions(self, scores: Scores) -> dict[str, str]:
        return statements.conventions(scores)

    def _evidence(self, job: Job, plan: Plan) -> dict[str, pl.DataFrame]:
        rules, truth = self.rules, plan.truth

        def judged(entry: tuple[str, pl.DataFrame, Flags]) -> list[pl.DataFrame]:
            tables = judge(rules, truth.lesions, truth.findings, *entry[1:])
            return [table.select(pl.lit(entry[0]).alias("algorithm"), pl.all()) for table in tables]

        entries = [
            (own.side.name, own.rows, inside) for own, inside in zip(plan.entries, plan.masked.inside, strict=True)
        ]
        lesions, marks = zip(*job.workers.map(judged, entries, portable=True), strict=True)
        return {LESIONS: pl.concat(lesions), MARKS: pl.concat(marks)}

    def _options(self, plan: Plan) -> dict[str, object]:
        sized = plan.truth.lesions, plan.truth.findings
        return {
            "rules": self.rules.name,
            "masks": self.masks and self.masks.as_posix(),
            "ignore": self.ignore.as_posix() if isinstance(self.ignore, Path) else self.ignore is not None or None,
            "radius": self._reader.default_radius if any(rows["by_default"].any() for rows in sized) else None,
            "truth_coordinates": self.truth_frame,
            "mark_coordinates": self.mark_frame,
            RANKED: list(plan.ranked),
        }


def _frame(option: str, given: str | None) -> str | None:
    if given is not None and str(given).upper() not in (RAS, LPS):
        raise InputError(f"{option} cannot be '{given}'.", "Choose ras or lps.")
    return given and given.upper()
