"""Scoring with each of several raters as the truth in turn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import InputError, Message, Problem, count, some
from fairmark.core.inputs import Listing, Submission
from fairmark.core.limits import MAX_RATERS
from fairmark.core.ranking_rules import FEWEST_UNITS
from fairmark.core.scores import RANKED, Scores
from fairmark.core.selection import select
from fairmark.core.status import Status
from fairmark.tasks import driver
from fairmark.tasks.base import AnyTask, Job, Truth


@dataclass(frozen=True)
class Rated:
    """Both go by the rater who is the truth. All have the same cases in one order, and the deciding metric first."""

    raters: Mapping[str, Scores]
    algorithms: Mapping[str, Scores]  # empty without submissions
    problems: Sequence[Problem]


def score_in_turn(task: AnyTask, raters: Mapping[str, Any], job: Job) -> Rated:
    _check_names(raters, job)
    job, as_truth = _with_metrics(task, job), task.for_the_truth()
    jobs = {name: replace(job, truth=given, submissions=()) for name, given in raters.items()}
    truths = {name: driver.usable_truth(as_truth, own) for name, own in jobs.items()}
    listing, problems = _common_cases(task, truths)
    if listing:
        job, jobs = replace(job, cases=listing), {name: replace(own, cases=listing) for name, own in jobs.items()}
        truths = {name: driver.usable_truth(as_truth, own) for name, own in jobs.items()}
    answers = [Submission(name, {"": as_truth.rater_as_submission(truths[name], jobs[name])}) for name in raters]
    of_raters, of_algorithms = {}, {}
    for name, given in raters.items():
        others = replace(jobs[name], submissions=[answer for answer in answers if answer.name != name])
        of_raters[name] = driver.evaluate(driver.prepare(as_truth, others, truths[name]))
        for problem in (problem for problem in of_raters[name].problems if problem.level != "warning"):
            raise InputError(f"With {name} as the truth: {problem.cause}", problem.mend)  # it would lower the bar
        if job.submissions:
            of_algorithms[name] = driver.score(task, replace(job, truth=given))
    first = next(iter(of_raters.values()))
    metric = (first.options.get(RANKED) or [str(first.metrics[0])])[0]
    problems += (problem for scores in (*of_raters.values(), *of_algorithms.values()) for problem in scores.problems)
    alike = ({name: _like(own, first, metric) for name, own in side.items()} for side in (of_raters, of_algorithms))
    rated = Rated(next(alike), next(alike), list(dict.fromkeys(problems)))
    if task.raters_may_skip:
        return _without_skipped(rated)
    _check_targets(rated.raters)
    return rated


def _without_skipped(rated: Rated) -> Rated:
    """What one rater has left out would count against the raters, and never against an algorithm."""
    skipped = {
        (scores.cases[c], scores.targets[t])
        for scores in rated.raters.values()
        for c, t in np.argwhere((scores.statuses[..., 0] == Status.MISSED).any(axis=0)).tolist()
        if scores.targets[t] != ALL
    }
    if not skipped:
        return rated

    def without(scores: Scores) -> Scores:
        cells = np.array([[(case, target) in skipped for target in scores.targets] for case in scores.cases])[..., None]
        statuses = np.where(cells, np.uint8(Status.ABSENT), scores.statuses)
        values, is_part = np.where(cells, np.nan, scores.values), np.array(scores.targets) != ALL
        changed = cells.any(axis=1, keepdims=True) & ~is_part[:, None]  # a case's `all` is the mean of what is left
        means = mean_of_known(values[:, :, is_part], axis=2)[:, :, None]
        return replace(scores, values=np.where(changed, means, values), statuses=statuses)

    cause = f"Not every rater has {some((f'{target} in {case}' for case, target in sorted(skipped)), 3)}."
    problems = [problem for problem in rated.problems if problem.algorithm not in rated.raters]
    raters, algorithms = (
        {name: without(own) for name, own in side.items()} for side in (rated.raters, rated.algorithms)
    )
    return Rated(raters, algorithms, [Problem("warning", cause, "Those are left out for everyone."), *problems])


def _check_targets(raters: Mapping[str, Scores]) -> None:
    """Raters who name things differently would seem to disagree, and any algorithm would seem as good."""
    every = dict.fromkeys(target for scores in raters.values() for target in scores.targets)
    for name, scores in raters.items():
        if lacking := [target for target in every if target not in scores.targets]:
            cause = f"The rater {name} has {some(lacking, 3)} in no case, and another rater has."
            raise InputError(cause, "Score only the targets that all raters annotate, or leave this rater out.")
        is_marked, metric = scores.statuses[..., 0] == Status.OK, scores.metrics[0]
        is_worst = (is_marked & (scores.values[..., 0] == metric.floor)).sum(axis=1)
        for a, t in np.argwhere((is_worst == is_marked.sum(axis=1)) & (is_worst >= FEWEST_UNITS)).tolist():
            pair, target = f"{name} and {scores.algorithms[a]}", scores.targets[t]
            cause = f"{pair} agree on {target} in no case: its {metric} is always the worst."
            raise InputError(cause, "Check that both use the same labels and coordinates.")


def _check_names(raters: Mapping[str, Any], job: Job) -> None:
    if not 2 <= len(raters) <= MAX_RATERS:
        cause = f"There {'is' if len(raters) == 1 else 'are'} {count(len(raters), 'rater')}."
        raise InputError(cause, f"Give the annotations of 2 to {MAX_RATERS}, each in the form of a truth.")
    if both := [submission.name for submission in job.submissions if submission.name in raters]:
        raise InputError(f"{both[0]} names both a rater and an algorithm.", "Rename one: NAME=PATH.")


def _with_metrics(task: AnyTask, job: Job) -> Job:
    """A rater gives answers and no scores, so a metric that rewards scores would favour the algorithms."""
    if not (allowed := task.rater_metrics()):
        return job
    if not (job.metrics or job.custom_metrics):
        return replace(job, metrics=allowed[:1])
    names = {metric.definition.name for metric in task.catalogue.read_all(allowed)}
    for metric in (metric for metric in task.catalogue.read_all(job.metrics) if metric.definition.name not in names):
        cause = f"Raters give no confidence scores, so {metric} would not compare them on equal terms."
        raise InputError(cause, f"Choose among {some(allowed, 20)}.")
    return job


def _common_cases(task: AnyTask, truths: Mapping[str, Truth[Any]]) -> tuple[Listing | None, list[Problem]]:
    """None where all have the same."""
    cases = {name: set(truth.cases) for name, truth in truths.items()}
    common, every, noun = set.intersection(*cases.values()), set.union(*cases.values()), task.catalogue.case
    if not common:
        examples = some((f"{name} has {truth.cases[0]}" for name, truth in truths.items()), 3)
        raise InputError(
            f"The raters have no {noun} in common: {examples}.",
            f"Use the same {noun} names for all, and leave out any rater who annotated other {noun}s.",
        )
    if common == every:
        return None, []
    fewest = min(cases, key=lambda name: len(cases[name]))
    cause = (
        f"{fewest} does not name {count(len(every - cases[fewest]), noun)}: {some(sorted(every - cases[fewest]), 3)}."
    )
    if task.silence_is_an_answer:  # to leave those out would drop the very cases on which they disagree
        mend = Message(
            "That may mean that there was nothing to find. List the {}s that all have seen in {cases}.", noun
        )
        raise InputError(cause, mend)
    rows = dict.fromkeys((case for case in truths[fewest].cases if case in common), ())
    warning = Problem("warning", cause, f"Only the {count(len(common), noun)} that all raters have are used.")
    return Listing(f"the {noun}s that all raters have", (), rows), [warning]


def _like(scores: Scores, first: Scores, metric: str) -> Scores:
    names, places = list(map(str, scores.metrics)), {case: place for place, case in enumerate(scores.cases)}
    if metric not in names or places.keys() != set(first.cases):
        raise InputError(
            f"The raters' files differ in kind, so not all can be scored by {metric} on the same cases.",
            Message("Give them in one form, and list the cases in {cases}."),
        )
    usual, unit = (next(own.unit for own in side.metrics if str(own) == metric) for side in (first, scores))
    if unit != usual:
        raise InputError(f"{metric} is in {usual} for one rater, and in {unit} for another.", "Give all their spacing.")
    order = sorted(range(len(names)), key=lambda m: names[m] != metric)
    return select(scores, cases=map(places.__getitem__, first.cases), metrics=order)
