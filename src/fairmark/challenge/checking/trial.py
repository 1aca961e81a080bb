"""Trying a challenge before anyone enters it: each phase's truth is scored against itself."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairmark.challenge.checking.leaks import Downloads
from fairmark.challenge.code.image_only import without_terms
from fairmark.challenge.code.inputs import by_case, files_of_other_cases, input_files
from fairmark.challenge.entries import stratum_key
from fairmark.challenge.judging.qrels import stand_in, write_grades
from fairmark.challenge.picture import as_jpeg
from fairmark.challenge.scorer import Scorer
from fairmark.challenge.spec import Challenge, Code, CustomMetric, Phase, Scoring
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, with_keys
from fairmark.core.scores import TARGET_CONVENTION, Scores, shown_name
from fairmark.io.arguments import listing
from fairmark.io.plugins import Plugin
from fairmark.io.sources import File
from fairmark.io.volumes import volume_stem
from fairmark.ranking.standings import Standings
from fairmark.report.wording import column_name, mean_rank_rule
from fairmark.sandbox.programs import BASES, unpack_base
from fairmark.tasks import case_noun, task_class


@dataclass(frozen=True)
class Trial:
    phase: Phase
    values: dict[str, float]  # of the truth itself, by metric; none while it has yet to be judged
    metadata: dict[str, Any]  # what a site says of the phase, and needs for its tables
    problems: list[Problem]
    cases: Sequence[str]
    example_cases: Sequence[str] = ()


def try_challenge(challenge: Challenge) -> list[Trial]:
    """Checking a challenge scores each phase's ground truth against itself.

    A ground truth is refused if it cannot be read, or if it gets the worst value. Unless `public_truth` is set, so are
    images whose names give away their labels, as `cat/001.jpg` does.
    """
    if challenge.picture:
        as_jpeg(challenge.picture)
    downloads = Downloads(challenge)
    downloads.check_truths()
    trials, topics = list[Trial](), list[str]()
    with _at(challenge, "judging") as judging_problems:
        if challenge.judging:
            from fairmark.challenge.judging.exhibits import read_exhibits

            exhibits, problems = read_exhibits(challenge.judging)
            topics += exhibits["topics"]
            judging_problems += problems
    for phase in challenge.phases:
        with _at(challenge, f"phases.{phase.name}") as found, TemporaryDirectory() as folder:
            if "truth" in phase.scoring.files or not challenge.judging:
                trial = try_phase(phase)
            else:
                qrels = write_grades(Path(folder, "topics"), stand_in(topics, len(challenge.judging.grades) - 1))
                trial = replace(try_phase(with_truth(phase, qrels)), phase=phase, values={})
            if "cases" not in phase.scoring.files:  # its own qrels may lack topics that have yet to be judged
                trial = replace(trial, cases=list(dict.fromkeys([*trial.cases, *topics])))
            downloads.check_inputs(phase, trial.cases)
            found += [*trial.problems, *_try_inputs(challenge, downloads, trial, Path(folder))]
            unscored = partial(_files_of_unscored_cases, challenge, phase, trial.cases)
            found += task_class(challenge.task)().check_inputs(unscored, has_list="cases" in phase.scoring.files)
        trials.append(replace(trial, problems=found if trials else [*judging_problems, *found]))
    with _at(challenge, "code"):
        if challenge.code:
            cases = _try_code(challenge.code, challenge.phases[0].scoring)
            trials = [replace(trial, example_cases=cases) for trial in trials]
    return trials


@contextmanager
def _at(challenge: Challenge, table: str) -> Iterator[list[Problem]]:
    """Prefix errors, and the problems added to the list, with this TOML table, and name options by their keys."""
    place, problems = f"{challenge.source.name}, [{table}]", list[Problem]()
    try:
        yield problems
    except InputError as error:
        raise error.at(place) from None
    problems[:] = [Problem(old.level, f"{place}: {with_keys(old.cause)}", with_keys(old.mend)) for old in problems]


def _files_of_unscored_cases(challenge: Challenge, phase: Phase, cases: Sequence[str]) -> list[File]:
    """Phases with lists of cases may share their inputs, and each score a part."""
    sharing = [other for other in challenge.phases if other.inputs == phase.inputs and "cases" in phase.scoring.files]
    lists = filter(None, (listing(other.scoring.path("cases"), "case") for other in sharing))
    return files_of_other_cases(
        phase.inputs, {*cases, *(volume_stem(name) or name for listed in lists for name in listed.rows)}
    )


def with_truth(phase: Phase, truth: Path) -> Phase:
    return replace(phase, scoring=phase.scoring.with_truth(str(truth)))


def _try_inputs(challenge: Challenge, downloads: Downloads, trial: Trial, scratch: Path) -> Iterator[Problem]:
    phase, code = trial.phase, challenge.code if trial.phase.kind == "code" else None
    if not (inputs := phase.inputs):
        return
    files = input_files(inputs) if code else []
    if phase.image_only:
        if twin := downloads.terms_among(without_terms(inputs, scratch / "inputs")):
            yield Problem("warning", f"entrants can download the terms that it hides, as {twin}.", "Use other topics.")
        files = input_files(scratch / "inputs")
        if code:
            without_terms(Path(code.example), scratch / "example")
    if code and code.per_case:
        by_case(files, trial.cases, inputs)


def _try_code(code: Code, scoring: Scoring) -> Sequence[str]:
    """The example's cases, if it has a truth and is run case by case."""
    files, cases = input_files(Path(code.example)), list[str]()
    if code.example_truth:
        scores = Scorer(scoring.of_example(code.example_truth)).score_truth()
        cases += by_case(files, scores.cases, code.example) if code.per_case else ()
    if code.base not in BASES:
        with TemporaryDirectory() as folder:
            unpack_base(Path(code.base), Path(folder))
    return cases


def with_code_in(folder: Path, metric: CustomMetric) -> CustomMetric:
    """The metric, with a copy of its code."""
    plugin = Plugin(metric.function, Path(metric.home))
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in plugin.files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return replace(metric, function=plugin.bare, home=str(folder))


def try_phase(phase: Phase) -> Trial:
    with TemporaryDirectory() as folder:  # a site has only a copy of the code, so it must work from one
        copies = [with_code_in(Path(folder, metric.name), metric) for metric in phase.scoring.custom]
        scorer = Scorer(replace(phase.scoring, custom=copies))
        scores = scorer.score_truth()
    for problem in scores.problems:
        if problem.level != "warning":
            raise InputError(problem.cause, problem.mend)
    if not phase.public_truth:
        scorer.task.check_case_names(scores)
    values = {str(metric): scores.value(str(metric)) for metric in scores.metrics}
    for metric, value in zip(scores.metrics, values.values(), strict=True):
        if (metric is scores.metrics[0] and math.isnan(value)) or (metric.definition.merit and value == metric.floor):
            cause = f"the truth itself gets {value:g} in {metric}, which is the worst value or undefined."
            raise InputError(cause, "Check the truth, the cases and the metric.")
    problems = [problem for problem in scores.problems if problem.algorithm is None]
    return Trial(phase, values, _metadata(scorer, scores), [*problems, *_warnings(phase)], scores.cases)


def try_truth(scoring: Scoring) -> dict[str, Any]:
    """For a truth that the judges have just made."""
    return {"metadata": try_phase(Phase("", "", scoring)).metadata}


def _warnings(phase: Phase) -> Iterator[Problem]:
    if not (phase.quota.count or phase.quota.total or phase.reveal or phase.public_truth):
        cause = "it has no quota, so teams can tune on the hidden truth."
        yield Problem("warning", cause, 'Add quota = { count = 1, per = "week" }.')


def _metadata(scorer: Scorer, scores: Scores) -> dict[str, Any]:
    alone, ranked = scorer.alone(scores), Standings([scores], scorer.rules(scores))
    headings = [{str(c.metric): column_name(c) for c in table.divisions[0].contests} for table in (alone, ranked)]
    boards = [board for division in alone.divisions for contest in division.contests for board in contest.boards]
    conventions = scorer.task.conventions(scores)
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
                "label": shown_name(metric, scores),
                "sign": metric.sign,
                "unit": metric.unit,
                "sentence": metric.definition.sentence,
                "heading": headings[0].get(str(metric), str(metric)),
                "ranked_heading": headings[1].get(str(metric), str(metric)),
            }
            for metric in scores.metrics
        ],
        "mean_rank": mean_rank_rule(ranked.contests[0]) if ranked.rules.mean_rank else "",
        "conventions": [
            sentence
            for sentence in (*conventions.values(), " ".join(filter(None, labels)), scorer.task.note_for_entrants())
            if sentence
        ],
    }
