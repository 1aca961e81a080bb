"""Trying a challenge before anyone enters it: each phase's truth is scored against itself."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairmark.challenge.code.image_only import without_terms
from fairmark.challenge.code.inputs import by_case, input_files
from fairmark.challenge.entries import stratum_key
from fairmark.challenge.judging.qrels import stand_in, write_grades
from fairmark.challenge.leaks import check_downloads, check_names, terms_on_offer
from fairmark.challenge.scorer import Scorer
from fairmark.challenge.spec import Challenge, Code, OwnMetric, Phase, Scoring
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem
from fairmark.core.scores import Scores
from fairmark.core.task import TARGET_CONVENTION
from fairmark.formats.plugins import Plugin
from fairmark.formats.toml import as_keys
from fairmark.ranking.standings import Standings
from fairmark.report.wording import column_name
from fairmark.sandbox.programs import BASES, unpack_base
from fairmark.tasks import case_noun


@dataclass(frozen=True)
class Trial:
    phase: Phase
    values: dict[str, float]  # of the truth itself, by metric; none while it has yet to be judged
    facts: dict[str, Any]  # what a site says of the phase, and needs for its tables
    problems: list[Problem]
    cases: Sequence[str]
    example_cases: Sequence[str] = ()


def try_challenge(challenge: Challenge) -> list[Trial]:
    check_downloads(challenge)
    trials, topics = list[Trial](), list[str]()
    with _at(challenge, "judging") as judging_doubts:
        if challenge.judging:
            from fairmark.challenge.judging.exhibits import read_exhibits

            exhibits, problems = read_exhibits(challenge.judging)
            topics += exhibits["topics"]
            judging_doubts += problems
    for phase in challenge.phases:
        with _at(challenge, f"phases.{phase.name}") as doubts, TemporaryDirectory() as folder:
            if "truth" in phase.scoring.files or not challenge.judging:
                trial = try_phase(phase)
            else:
                qrels = write_grades(Path(folder, "topics"), stand_in(topics, len(challenge.judging.grades) - 1))
                trial = replace(try_phase(with_truth(phase, qrels)), phase=phase, values={})
            if "cases" not in phase.scoring.files:  # its own qrels may lack topics that have yet to be judged
                trial = replace(trial, cases=list(dict.fromkeys([*trial.cases, *topics])))
            doubts += [*trial.problems, *_try_inputs(challenge, trial, Path(folder))]
        trials.append(replace(trial, problems=doubts if trials else [*judging_doubts, *doubts]))
    with _at(challenge, "code"):
        if challenge.code:
            cases = _try_code(challenge.code, challenge.phases[0].scoring)
            trials = [replace(trial, example_cases=cases) for trial in trials]
    return trials


@contextmanager
def _at(challenge: Challenge, table: str) -> Iterator[list[Problem]]:
    """An error, and each problem that is put in the list, gains this place and names keys in place of options."""
    place, problems = f"{challenge.source.name}, [{table}]", list[Problem]()
    try:
        yield problems
    except InputError as error:
        raise InputError(f"{place}: {as_keys(error.cause)}", as_keys(error.mend)) from None
    problems[:] = [Problem(own.level, f"{place}: {as_keys(own.cause)}", as_keys(own.mend)) for own in problems]


def with_truth(phase: Phase, truth: Path) -> Phase:
    return replace(phase, scoring=phase.scoring.with_truth(str(truth)))


def _try_inputs(challenge: Challenge, trial: Trial, scratch: Path) -> Iterator[Problem]:
    phase, code = trial.phase, challenge.code if trial.phase.kind == "code" else None
    if not (inputs := phase.inputs):
        return
    files = input_files(inputs) if code else []
    if phase.image_only:
        if twin := terms_on_offer(challenge, without_terms(inputs, scratch / "inputs")):
            yield Problem("warning", f"it withholds terms that entrants can download, as {twin}.", "Use other topics.")
        files = input_files(scratch / "inputs")
        if code:
            without_terms(Path(code.example), scratch / "example")
    if code and code.per_case:
        by_case(files, trial.cases, inputs)


def _try_code(code: Code, scoring: Scoring) -> Sequence[str]:
    """The example's cases, if it has a truth and is run case by case."""
    files, cases = input_files(Path(code.example)), list[str]()
    if code.example_truth:
        scorer = Scorer(replace(example := scoring.of_example(code.example_truth), options=_for_the_truth(example)))
        scores = scorer.score(scorer.job("the truth", scorer.task.ideal(scorer.job("the truth", None))))
        cases += by_case(files, scores.cases, code.example) if code.per_case else ()
    if code.base not in BASES:
        with TemporaryDirectory() as folder:
            unpack_base(Path(code.base), Path(folder))
    return cases


def with_code_in(folder: Path, own: OwnMetric) -> OwnMetric:
    """The metric, with a copy of its code."""
    plugin = Plugin(own.function, Path(own.home))
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in plugin.files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return replace(own, function=plugin.bare, home=str(folder))


def try_phase(phase: Phase) -> Trial:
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
    return Trial(phase, values, _facts(scorer, scores, phase.scoring), [*problems, *_doubts(phase)], scores.cases)


def _for_the_truth(scoring: Scoring) -> dict[str, Any]:
    """A threshold above 1 is for entrants' probabilities, and would erase the truth."""
    return {key: value for key, value in scoring.options.items() if not (key == "threshold" and value > 1)}


def _doubts(phase: Phase) -> Iterator[Problem]:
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
