"""Trying a challenge before anyone enters it: each phase's truth is scored against itself."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairmark.challenge.entries import stratum_key
from fairmark.challenge.leaks import check_downloads, check_names
from fairmark.challenge.scorer import Scorer
from fairmark.challenge.spec import Challenge, OwnMetric, Phase, Scoring
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem
from fairmark.core.scores import Scores
from fairmark.core.task import TARGET_CONVENTION
from fairmark.formats.plugins import Plugin
from fairmark.formats.toml import as_keys
from fairmark.ranking.standings import Standings
from fairmark.report.wording import column_name
from fairmark.tasks import case_noun


@dataclass(frozen=True)
class Trial:
    phase: Phase
    values: dict[str, float]  # of the truth itself, by metric
    facts: dict[str, Any]  # what a site says of the phase, and needs for its tables
    problems: list[Problem]


def try_challenge(challenge: Challenge) -> list[Trial]:
    check_downloads(challenge)
    trials = []
    for phase in challenge.phases:
        place = f"{challenge.source.name}, [phases.{phase.name}]"
        try:
            trial = _try(phase)
        except InputError as error:
            raise InputError(f"{place}: {as_keys(error.cause)}", as_keys(error.mend)) from None
        told = [Problem(own.level, f"{place}: {as_keys(own.cause)}", as_keys(own.mend)) for own in trial.problems]
        trials.append(replace(trial, problems=told))
    return trials


def with_code_in(folder: Path, own: OwnMetric) -> OwnMetric:
    """The metric, with a copy of its code."""
    plugin = Plugin(own.function, Path(own.home))
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in plugin.files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return replace(own, function=plugin.bare, home=str(folder))


def _try(phase: Phase) -> Trial:
    with TemporaryDirectory() as folder:  # a site has only a copy of the code, so it must work from one
        own = [with_code_in(Path(folder, metric.name), metric) for metric in phase.scoring.own]
        scorer = Scorer(replace(phase.scoring, own=own, options=_for_the_truth(phase.scoring)))
        job = scorer.job("the truth", None)
        job = scorer.job("the truth", scorer.task.ideal(job))
        scores = scorer.with_pictures(job, scorer.score(job))
    for problem in scores.problems:
        if problem.level != "warning":
            raise InputError(problem.cause, problem.mend)
    if not phase.public_truth:
        check_names(scores)
    values = {str(metric): scores.value(str(metric)) for metric in scores.metrics}
    for metric, value in zip(scores.metrics, values.values(), strict=True):
        if (metric is scores.metrics[0] and math.isnan(value)) or (metric.definition.merit and value == metric.floor):
            cause = f"the truth itself gets {value:g} in {metric}, which is the worst or no value."
            raise InputError(cause, "Check the truth, the cases and the metric.")
    problems = [problem for problem in scores.problems if problem.algorithm is None]
    return Trial(phase, values, _facts(scorer, scores, phase.scoring), [*problems, *_doubts(phase)])


def _for_the_truth(scoring: Scoring) -> dict[str, Any]:
    """A threshold above 1 is for entrants' probabilities, and would erase the truth."""
    return {key: value for key, value in scoring.options.items() if not (key == "threshold" and value > 1)}


def _doubts(phase: Phase) -> Iterator[Problem]:
    if phase.kind == "code":
        yield Problem("warning", "it takes code, which this release cannot run.", 'Write kind = "results".')
    if phase.scoring.task == "detection" and "cases" not in phase.scoring.files:
        cause = "it has no list of cases, so only the scans that the truth names are scored, and entrants learn which."
        yield Problem("warning", cause, "Add cases, with the healthy scans too.")
    if not (phase.quota.count or phase.quota.total or phase.reveal or phase.public_truth):
        cause = "it has no quota, so teams can tune on the hidden truth."
        yield Problem("warning", cause, 'Add quota = { count = 1, per = "week" }.')


def _facts(scorer: Scorer, scores: Scores, scoring: Scoring) -> dict[str, Any]:
    alone, ranked = scorer.alone(scores), Standings([scores], scorer.rules(scores))
    headings = [{str(c.metric): column_name(c) for c in own.divisions[0].contests} for own in (alone, ranked)]
    boards = [board for division in alone.divisions for contest in division.contests for board in contest.boards]
    cut = {key: scoring.options[key] for key in scoring.options.keys() & {"threshold"}}
    conventions = scorer.task.conventions(replace(scores, options={**scores.options, **cut}))
    labels = [conventions.pop(subject) for subject in list(conventions) if subject.startswith(TARGET_CONVENTION)]
    return {
        "case": case_noun(scores.task),
        "cases": len(scores.cases),
        "targets": list(dict.fromkeys([ALL, *boards])),
        "by": list(alone.rules.by),
        "strata": [stratum_key(division.strata) for division in alone.divisions],
        "metrics": [
            {
                "name": str(metric),
                "sign": metric.sign,
                "unit": metric.unit,
                "sentence": metric.definition.sentence,
                "heading": headings[0].get(str(metric), str(metric)),
                "ranked_heading": headings[1].get(str(metric), str(metric)),
            }
            for metric in scores.metrics
        ],
        "conventions": [
            sentence
            for sentence in (*conventions.values(), " ".join(filter(None, labels)), _system(scoring))
            if sentence
        ],
    }


def _system(scoring: Scoring) -> str:
    if scoring.task != "detection":
        return ""
    given = scoring.options.get("mark_coordinates")
    unstated = f" Marks that state no system are taken as {given.upper()}." if given else ""
    return (
        f"Marks are in millimetres. A table states their system by its headings: r, a and s, or l, p and s.{unstated}"
    )
