"""The simplest kind of task, in which each case has one value in the truth and one in a submission."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Set
from dataclasses import dataclass
from enum import Enum
from numbers import Number, Real
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.combine import ALL
from fairmark.core.errors import (
    InputError,
    MissingCases,
    Problem,
    about,
    count,
    raise_first_error,
    safe_to_show,
    some,
    with_nearest,
)
from fairmark.core.inputs import Submission
from fairmark.core.metric import Metric
from fairmark.core.names import in_order
from fairmark.core.scores import Scores
from fairmark.core.status import Status, answer_statuses
from fairmark.io.checksums import checksum, key_of
from fairmark.tasks.base import Answer, Coverage, Job, Prepared, Task, Truth
from fairmark.tasks.options import options_of

ByCase = Mapping[str, Any]
_ENDLESS = (-math.inf, math.inf)


@dataclass(frozen=True, kw_only=True)
class PerCaseTask(Task[ByCase, ByCase]):
    """A base class for a task in which each case has one true value and one predicted value.

    A subclass needs only a `catalogue` of metrics and the method `read`. Each metric is a function of one case's ground
    truth and prediction. From Python, either side can also be a dict by case.

    A missing case gets the metric's worst value. So does a case for which the function returns no finite number. If the
    worst value is infinite, every case must have a prediction. A value beyond the best or the worst is an error.
    """

    @abstractmethod
    def read(self, source: Path) -> ByCase:
        """Return the value of each case in a file, folder or zip.

        On a challenge site, entrants see any `InputError` that this raises about their own file.
        """

    def read_truth(self, job: Job) -> Truth[ByCase]:
        values = self._values(job.truth)
        if job.cases:
            job.cases.check_header(values.__contains__)
            if unknown := [case for case in job.cases.rows if case not in values]:
                cause = f"{job.cases.source}: the truth lacks {with_nearest(unknown, values)}."
                raise InputError(cause, "Correct the name, or delete the row.")
        if not (cases := list(job.cases.rows) if job.cases else in_order(list(values))):
            raise InputError(f"{job.truth} holds no case.", "Check the path.")
        return Truth(cases, values, job.cases, paths=[job.truth] * isinstance(job.truth, Path))

    def read_submission(self, submission: Submission, truth: Truth[ByCase], job: Job) -> Answer[ByCase]:
        name, values, folds, problems = submission.name, dict[str, Any](), dict[str, str](), []
        with safe_to_show():
            for fold, part in submission.parts.items():
                in_part = self._values(part)
                if twice := [case for case in in_part if case in values]:
                    raise InputError(f"{name} has {some(twice)} in two folds.", "Give each case once.")
                values, folds = {**values, **in_part}, folds | dict.fromkeys(in_part, fold)
            if values.keys().isdisjoint(truth.cases):
                cause = f"{name} names no case that is scored, such as {truth.cases[0]}."
                raise InputError(cause, "Name each case as the truth does.")
        if unknown := [case for case in values if case not in truth.data]:
            cause = f"{name}: the truth lacks {with_nearest(unknown, truth.cases)}."
            problems.append(Problem("warning", cause, "Such cases are not scored.", safe=True))
        paths = [part for part in submission.parts.values() if isinstance(part, Path)]
        return Answer(values, list(map(folds.get, truth.cases)), problems, paths)

    def all_problems(self, prepared: Prepared[ByCase, ByCase]) -> list[Problem]:
        problems, cases = list(prepared.problems), np.array(prepared.truth.cases, object)
        unbounded = [metric for metric in self._metrics(prepared.job) if metric.definition.worst in _ENDLESS]
        for (name, answer), skipped in zip(prepared.answers.items(), prepared.skipped, strict=True):
            if len(missing := cases[~answer.named & ~skipped]):
                cause = f"{name} lacks {count(len(missing), 'case')}: {some(missing)}."
                found = MissingCases("warning", cause, "A missing case scores worst.", safe=True)
                if unbounded:
                    mend = f"Answer every case, since {unbounded[0]} has no worst value to count."
                    found = MissingCases("error", cause, mend, safe=True)
                problems += about(name, [found])
        return problems

    def evaluate(self, prepared: Prepared[ByCase, ByCase]) -> Scores:
        job, truth, answers = prepared.job, prepared.truth, prepared.answers
        metrics = self._metrics(job)
        raise_first_error(problems := self.all_problems(prepared))
        named = np.array([answer.named for answer in answers.values()])
        statuses = answer_statuses(prepared.skipped, np.zeros_like(named), named)[:, :, None, None]
        values = np.full((*statuses.shape[:3], len(metrics)), np.nan)
        for a, (name, answer) in enumerate(answers.items()):
            for c in np.flatnonzero(statuses[a] != Status.SKIPPED).tolist():
                values[a, c, 0] = [_value(metric, truth.cases[c], truth.data, answer.data, name) for metric in metrics]
        return prepared.scores(
            [ALL],
            metrics,
            values,
            statuses.repeat(len(metrics), axis=3),
            problems=tuple(problems),
            options=self._checksums_of_files(),
            fingerprints={case: key_of(_canonical(truth.data[case])) for case in truth.cases},
        )

    def truth_as_submission(self, truth: Truth[ByCase], job: Job) -> ByCase:
        return truth.data

    def coverage(self, submission: Submission, truth: Truth[ByCase], job: Job) -> Coverage:
        given = self.read_submission(submission, truth, job).data
        return Coverage([c for c in truth.cases if c not in given], [c for c in given if c not in truth.data])

    def _metrics(self, job: Job) -> tuple[Metric, ...]:
        named = self.catalogue.read_all(job.metrics or [definition.name for definition in self.catalogue])
        return (*named, *job.custom_metrics)

    def _checksums_of_files(self) -> dict[str, str]:
        """Results are compared by what an option's file holds, wherever it lay."""
        given = {name: getattr(self, name) for name in options_of(type(self), "score")}
        files = {name: [path, *sorted(path.rglob("*"))] for name, path in given.items() if isinstance(path, Path)}
        return {
            f"{name}_checksum": key_of([checksum(p) for p in paths if p.is_file()]) for name, paths in files.items()
        }

    def _values(self, source: Any) -> ByCase:
        if not isinstance(source, Path | Mapping):
            raise InputError(f"A {type(source).__name__} cannot be scored.", "Give a path, or a dict by case.")
        try:
            values = self.read(source) if isinstance(source, Path) else source
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{source} cannot be read ({error!r}).", "Check the path and the format.") from error
        return {str(case): value for case, value in values.items()}


def _value(metric: Metric, case: str, truth: ByCase, given: ByCase, algorithm: str) -> float:
    """A value beyond the worst is refused, as leaving the case out would then score better."""
    assert metric.definition.formula
    best, worst, place = metric.definition.best, metric.worst(truth[case]), f"For {algorithm} and the case {case}"
    try:
        value = (
            float(metric.definition.formula(truth[case], given[case], **metric.settings)) if case in given else worst
        )
    except Exception as error:
        raise InputError(f"{place}, {metric} failed ({error!r}).", "Correct the value, or the metric.") from error
    value = value if math.isfinite(value) else worst
    if not (math.isfinite(value) and min(best, worst) <= value <= max(best, worst)):
        cause = f"{place}, {metric} is {value:g}, where the best is {best:g} and the worst {worst:g}."
        raise InputError(cause, "A metric must give a finite number between those.")
    return value


def _canonical(value: Any) -> Any:
    """As JSON that is the same in every process, which neither a set's order nor an object's address is."""
    if isinstance(value, Mapping):
        return sorted([str(key), key_of(_canonical(item))] for key, item in value.items())
    if isinstance(value, Set):
        return sorted(key_of(_canonical(item)) for item in value)
    if isinstance(value, list | tuple):
        return list(map(_canonical, value))
    if isinstance(value, np.ndarray | np.generic):
        return _canonical(value.tolist()) if value.dtype == object or not value.ndim else key_of(value)
    if isinstance(value, Number):
        return float(value) if isinstance(value, Real) else str(value)
    return _canonical(vars(value)) if hasattr(value, "__dict__") and not isinstance(value, Enum) else str(value)
