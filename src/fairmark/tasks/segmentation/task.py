"""The segmentation task: its options, and the way from a job to scores."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from fairmark.core.catalogue import Catalogue
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.status import Status
from fairmark.core.task import Figure, Job
from fairmark.formats.labels import Labels
from fairmark.tasks.segmentation import findings
from fairmark.tasks.segmentation.case import Case, CaseScorer, Outcome
from fairmark.tasks.segmentation.conventions import ABSENT_RULES, TOOLS, Conventions
from fairmark.tasks.segmentation.metrics import CATALOGUE
from fairmark.tasks.segmentation.plan import Plan, make_plan
from fairmark.tasks.segmentation.reading import ReadingRules
from fairmark.tasks.segmentation.statuses import Flags, Presence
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

    def options(self) -> dict[str, object]:
        return asdict(self) | {"absent": self._absent, "labels_file": self.labels_file and self.labels_file.as_posix()}

    def score(self, job: Job) -> Scores:
        metrics, plan = self._metrics(job), make_plan(job, self.labels)
        for problem in plan.problems:
            if problem.level == "error":
                raise InputError(problem.cause, problem.mend)
        outcomes = self._run(job, plan, metrics, checking=False)
        targets = _targets(job, plan, outcomes)
        if not targets:
            raise _no_targets(job)
        shape = (len(plan.entries), len(plan.truth), len(targets), len(metrics))
        values, statuses = np.full(shape, np.nan), np.empty(shape, np.uint8)
        best = np.array([metric.definition.best for metric in metrics])
        worst = np.array([outcome.worst for outcome in outcomes])
        columns = {target: column for column, target in enumerate(targets)}
        presences = _presences(plan, outcomes, targets)
        for a, presence in enumerate(presences):
            for c, outcome in enumerate(outcomes):
                if a in outcome.values:
                    values[a, c, [columns[target] for target in outcome.truth.shown]] = outcome.values[a]
            status = presence.statuses(plan.scope)
            values[a], statuses[a] = presence.values(status, values[a], best, worst, self._absent), status[..., None]
        readings = [reading for outcome in outcomes for reading in (outcome.truth, *outcome.answers) if reading]
        return Scores(
            CATALOGUE.task,
            tuple(plan.entries),
            tuple(plan.truth),
            tuple(targets),
            metrics,
            values,
            statuses,
            strata=plan.strata,
            by=plan.by,
            problems=tuple(_problems(plan, outcomes, targets, presences)),
            inputs=tuple(filter(None, [self.labels_file, *(path for reading in readings for path in reading.paths)])),
        )

    def check(self, job: Job) -> list[Problem]:
        metrics, plan = self._metrics(job), make_plan(job, self.labels)
        outcomes = self._run(job, plan, metrics, checking=True)
        targets = _targets(job, plan, outcomes)
        problems = _problems(plan, outcomes, targets, _presences(plan, outcomes, targets))
        if not targets and not any(outcome.truth.errors for outcome in outcomes):
            problems.append(Problem.of(_no_targets(job)))
        return list(dict.fromkeys(problems))

    def figures(self, scores: Scores) -> list[Figure]:
        status = scores.statuses[..., 0]
        annotated = (status >= Status.INVALID).any(axis=0).sum(axis=0)
        columns = {"target": scores.targets, "cases": annotated.tolist()}
        return [Figure("Cases that annotate each structure", "bars", columns, x="target", y="cases")]

    def _metrics(self, job: Job) -> tuple[Metric, ...]:
        return CATALOGUE.read_all(job.metrics or self._conventions.metrics, self._conventions.settings)

    def _run(self, job: Job, plan: Plan, metrics: Sequence[Metric], *, checking: bool) -> list[Outcome]:
        cases = [
            Case(name, files, [entry.get(name) for entry in plan.entries.values()], self._spacing_of(name))
            for name, files in plan.truth.items()
        ]
        spare = max(1, job.workers.jobs // len(cases))
        scorer = CaseScorer(ReadingRules(plan.structures, self.resample, self.threshold, spare), metrics, checking)
        return job.workers.map(scorer, cases, cost=lambda case: sum(file.size for file in case.truth.all()))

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


def _presences(plan: Plan, outcomes: Sequence[Outcome], targets: Sequence[str]) -> list[Presence]:
    def flags(by_case: Iterable[Iterable[str]]) -> Flags:
        return np.array([[target in there for target in targets] for there in map(set, by_case)], bool)

    in_truth = flags(outcome.truth.shown for outcome in outcomes)
    presences = []
    for a, entry in enumerate(plan.entries.values()):
        readings = [outcome.answers[a] for outcome in outcomes]
        presences.append(
            Presence(
                in_truth,
                shown=flags(reading.shown if reading else () for reading in readings),
                filed=flags(_filed(plan, entry[case].spellings) if case in entry else () for case in plan.truth),
                submitted=np.array([reading is not None for reading in readings]),
                invalid=np.array([bool(reading and reading.errors) for reading in readings]),
            )
        )
    return presences


def _filed(plan: Plan, keys: Iterable[int | str]) -> list[str]:
    return [name for key in keys for name in plan.structures.names(key)]


def _problems(
    plan: Plan, outcomes: Sequence[Outcome], targets: Sequence[str], presences: Sequence[Presence]
) -> list[Problem]:
    by_case = dict(zip(plan.truth, outcomes, strict=True))
    problems = [*plan.problems, *findings.reading_problems({case: o.truth for case, o in by_case.items()})]
    for a, ((name, entry), presence) in enumerate(zip(plan.entries.items(), presences, strict=True)):
        readings = {case: reading for case, outcome in by_case.items() if (reading := outcome.answers[a])}
        problems += findings.reading_problems(readings, name)
        expected = (presence.statuses(plan.scope) != Status.SKIPPED).any(axis=1)
        missing = [case for case, due in zip(plan.truth, expected, strict=True) if due and case not in entry]
        problems += findings.missing_cases(name, missing)
        given = {target for reading in readings.values() for target in reading.shown}
        unread = {key for case in entry.values() for key in case.spellings if not plan.structures.may_score(key)}
        problems += findings.unknown_structures(name, given | set(_filed(plan, unread)), targets)
    return problems
