"""The segmentation task: its options, and the way from a job to scores."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fairmark.core.catalogue import Catalogue
from fairmark.core.errors import InputError, Problem, raise_first_error, some
from fairmark.core.metric import Metric
from fairmark.core.parallel import Workers
from fairmark.core.scores import Picture, Scores
from fairmark.core.task import Figure, Job
from fairmark.formats.labels import Labels
from fairmark.tasks.segmentation import statements
from fairmark.tasks.segmentation.assembly import Assembly
from fairmark.tasks.segmentation.case import Case, CaseScorer, Outcome
from fairmark.tasks.segmentation.conventions import ABSENT_RULES, TOOLS, Conventions
from fairmark.tasks.segmentation.metrics import CATALOGUE
from fairmark.tasks.segmentation.plan import Plan, make_plan
from fairmark.tasks.segmentation.reading import ReadingRules
from fairmark.tasks.segmentation.structures import LabelsArgument, load_labels

Spacing = Sequence[float]


@dataclass(frozen=True)
class Segmentation:
    labels: Labels = field(default_factory=Labels)
    like: str | None = None
    absent: str | None = None  # None takes the rule of `like`
    resample: bool = False
    threshold: float | None = None
    spacing: Spacing | Mapping[str, Spacing] | None = None  # for all cases, or by case
    labels_file: Path | None = None

    @classmethod
    def from_options(
        cls,
        labels: LabelsArgument | None,
        like: str | None,
        absent: str | None,
        resample: bool,
        threshold: float | None,
        spacing: Spacing | Mapping[str, Spacing] | None,
    ) -> Segmentation:
        """The task for options as a user gives them."""
        named, file = (Labels(), None) if labels is None else load_labels(labels)
        if threshold is not None and not math.isfinite(threshold):
            raise InputError(f"--threshold cannot be {threshold}.", "Give a number, such as 0.5.")
        if isinstance(spacing, Mapping):
            spacing = {str(case): _checked_spacing(steps) for case, steps in spacing.items()}
        elif spacing is not None:
            spacing = _checked_spacing(spacing)
        like, absent = _choice("--like", like, TOOLS), _choice("--absent", absent, ABSENT_RULES)
        return cls(named, like, absent, resample, None if threshold is None else float(threshold), spacing, file)

    @property
    def catalogue(self) -> Catalogue:
        return CATALOGUE

    @property
    def _conventions(self) -> Conventions:
        return TOOLS[self.like] if self.like else Conventions()

    @property
    def _absent(self) -> str:
        return self.absent or self._conventions.absent

    def _options(self) -> dict[str, object]:
        return asdict(self) | {"absent": self._absent, "labels_file": self.labels_file and self.labels_file.as_posix()}

    def score(self, job: Job) -> Scores:
        metrics, plan = self._metrics(job), make_plan(job, self.labels)
        raise_first_error(plan.problems)
        outcomes = self._run(job, plan, metrics, checking=False)
        targets = _targets(job, plan, outcomes)
        if not targets:
            raise _no_targets(job)
        assembly = Assembly(plan, outcomes, targets)
        readings = [reading for outcome in outcomes for reading in (outcome.truth, *outcome.answers) if reading]
        return Scores(
            CATALOGUE.task,
            tuple(plan.entries),
            tuple(plan.truth),
            tuple(targets),
            metrics,
            *assembly.tables(metrics, self._absent),
            strata=plan.strata,
            by=plan.by,
            problems=tuple(assembly.problems()),
            inputs=tuple(filter(None, [self.labels_file, *(path for reading in readings for path in reading.paths)])),
            options=self._options(),
            fingerprints={case: outcome.fingerprint for case, outcome in zip(plan.truth, outcomes, strict=True)},
        )

    def check(self, job: Job) -> list[Problem]:
        metrics, plan = self._metrics(job), make_plan(job, self.labels)
        outcomes = self._run(job, plan, metrics, checking=True)
        targets = _targets(job, plan, outcomes)
        problems = Assembly(plan, outcomes, targets).problems()
        if not targets and not any(outcome.truth.errors for outcome in outcomes):
            problems.append(Problem.of(_no_targets(job)))
        return problems

    def ideal(self, job: Job) -> object:
        return job.truth

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return [statements.annotation_counts(scores)]

    def conventions(self, scores: Scores) -> dict[str, str]:
        return statements.conventions(scores)

    def pictures(self, job: Job, scores: Scores) -> list[Picture]:
        from fairmark.tasks.segmentation.pictures import draw_case, worst_cells

        plan, cells = make_plan(job, self.labels), list(worst_cells(scores))
        cases, rules = self._cases(plan), ReadingRules(plan.structures, self.resample, self.threshold)
        by_case = Workers(job.workers.jobs).map(
            lambda c: draw_case(rules, cases[c], [cell for cell in cells if cell[1] == c], scores),
            sorted({c for _, c, _ in cells}),
        )
        drawn = {cell: picture for pictures in by_case for cell, picture in pictures.items()}
        return [drawn[cell] for cell in cells if cell in drawn]

    def over_images(self, pictures: Sequence[Picture], images: Path) -> tuple[list[Picture], list[Problem]]:
        from fairmark.tasks.segmentation.scans import over_scans

        return over_scans(pictures, images)

    def _metrics(self, job: Job) -> tuple[Metric, ...]:
        named = CATALOGUE.read_all(job.metrics or self._conventions.metrics, self._conventions.settings)
        return (*named, *job.own_metrics)

    def _cases(self, plan: Plan) -> list[Case]:
        return [
            Case(name, files, [entry.get(name) for entry in plan.entries.values()], self._spacing_of(name))
            for name, files in plan.truth.items()
        ]

    def _run(self, job: Job, plan: Plan, metrics: Sequence[Metric], *, checking: bool) -> list[Outcome]:
        cases = self._cases(plan)
        spare = 1 if job.workers.scheduler else max(1, job.workers.jobs // len(cases))
        scorer = CaseScorer(ReadingRules(plan.structures, self.resample, self.threshold, spare), metrics, checking)
        if job.out is None or not isinstance(job.truth, Path):
            return job.workers.map(scorer, cases, cost=Case.cost, portable=True)
        from fairmark.formats.journal import Journal
        from fairmark.tasks.segmentation.resuming import resumed

        settings = self._options(), list(map(str, metrics)), plan.structures
        return resumed(scorer, cases, job.workers, Journal(job.out, settings))

    def _spacing_of(self, case: str) -> Spacing | None:
        return self.spacing.get(case) if isinstance(self.spacing, Mapping) else self.spacing


def _choice(option: str, value: str | None, choices: Collection[str]) -> str | None:
    folded = value and value.casefold().replace("_", "-").replace("penalize", "penalise").replace("nnu-net", "nnunet")
    if folded is not None and folded not in choices:
        raise InputError(f"{option} cannot be '{value}'.", f"Choose among {some(choices)}.")
    return folded


def _checked_spacing(given: Spacing) -> Spacing:
    try:
        steps = tuple(map(float, given))
    except (TypeError, ValueError):
        steps = ()
    if isinstance(given, str) or not steps or not all(0 < step < math.inf for step in steps):
        raise InputError(f"The spacing cannot be {given}.", "Give millimetres above 0, one number an axis.")
    return steps


def _targets(job: Job, plan: Plan, outcomes: Sequence[Outcome]) -> list[str]:
    targets = plan.structures.in_order(target for outcome in outcomes for target in outcome.truth.shown)
    # An empty patch is routine in a training loop, and must not end it.
    return targets if targets or isinstance(job.truth, Path) else ["1"]


def _no_targets(job: Job) -> InputError:
    return InputError(f"{job.truth} holds background alone.", "Check the path, or name the structures in --labels.")
