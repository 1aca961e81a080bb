"""From an upload to its verdict, and to a result folder if it is scored."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.challenge.entries import stratum_key
from fairmark.challenge.feedback import Feedback
from fairmark.challenge.scorer import Scorer
from fairmark.challenge.spec import Scoring
from fairmark.challenge.upload_checks import archive_problems, misnamed_cases, unread_answers
from fairmark.core.errors import InputError, MissingCases, Problem, about, as_safe, raise_first_error, some
from fairmark.core.scores import Scores
from fairmark.core.status import skipped_targets
from fairmark.io.results import write_result
from fairmark.ranking.standings import Standings
from fairmark.tasks import driver
from fairmark.tasks.base import AnyTask, Job


def grade(
    scoring: Scoring, name: str, upload: Path, out: Path, *, unpacked: int | None, scheduler: str | None = None
) -> dict[str, Any]:
    """`unpacked` limits a new upload's size. It is None for one accepted earlier, which is never rejected again."""
    feedback, is_new = Feedback(scoring, upload), unpacked is not None

    def rejected(problems: list[Problem]) -> dict[str, Any]:
        # A rejection costs no quota, so it reveals as little as possible.
        return {"accepted": False, "feedback": feedback.of(filter(feedback.rejects, problems))}

    if (
        unpacked is not None
        and not upload.is_dir()
        and (problems := about(name, as_safe(archive_problems(upload, unpacked))))
    ):
        return rejected(problems)
    scorer = Scorer(scoring)
    job = scorer.job(name, upload)
    problems = driver.check(scorer.task, job) if is_new else []
    if is_new:
        problems += about(name, as_safe(_mistakes(scorer.task, job, upload, filter(feedback.rejects, problems))))
    if scoring.rejects_missing:
        mend = "This challenge requires all of them."
        problems = [
            replace(problem, level="error", mend=mend) if isinstance(problem, MissingCases) else problem
            for problem in problems
        ]
    if any(map(feedback.rejects, problems)):
        return rejected(problems)
    raise_first_error(problems)
    scores = scorer.score(job, scheduler)
    if is_new and skipped_targets(scores.statuses)[0].all():
        mend = f"Use the challenge's labels and names, for {some(scores.targets, 8)}."
        return rejected([Problem("error", f"{upload} attempts none of the targets.", mend, name, safe=True)])
    return scored(scorer, scores, out) | {
        "feedback": feedback.of(scores.problems),
        "withheld": [
            str(problem) for problem in scores.problems if problem.algorithm and not feedback.may_show(problem)
        ],
    }


def _mistakes(task: AnyTask, job: Job, upload: Path, refusals: Iterable[Problem]) -> list[Problem]:
    """Cases that are left out by mistake. The task may have refused the same names in its own words."""
    try:
        coverage, noun = task.coverage(job.submissions[0], task.read_truth(job), job), task.catalogue.case
    except InputError:  # the upload cannot be read at all, which the task has reported
        return []
    if coverage is None:
        return []
    causes = " ".join(problem.cause for problem in refusals)
    misnamed = [] if coverage.unknown and coverage.unknown[0] in causes else misnamed_cases(upload, coverage, noun)
    return [*misnamed, *unread_answers(upload, coverage, noun)]


def scored(scorer: Scorer, scores: Scores, out: Path) -> dict[str, Any]:
    """Write the result folder, and give what a site keeps in its tables."""
    attempted = ~skipped_targets(scores.statuses)[0]
    standings = scorer.alone(scores)
    tables = {"summary": standings.summary(), "ranking": standings.ranking(), "comparisons": standings.comparisons()}
    rules = replace(scorer.rules(scores), by=standings.rules.by)
    write_result(out, [scores], tables, None, {"seed": rules.seed, "ranking": rules.to_json()})
    return {
        "accepted": True,
        "figures": _figures(standings),
        "attempted": np.packbits(attempted).tobytes().hex(),
        "partial": not attempted.all(),
    }


def _figures(standings: Standings) -> list[dict[str, Any]]:
    """For each stratum and target: by metric, the value with its interval and its number of cases."""
    cells: dict[tuple[str, str], dict[str, Any]] = {}
    for division in standings.divisions:
        for board in (board for contest in division.contests for board in contest.boards.values()):
            for record in board.records():
                estimate = {key: record.get(key) for key in ("value", "low", "high", "n")}
                cells.setdefault((stratum_key(division.strata), board.target), {})[board.metric] = estimate
    return [{"stratum": stratum, "target": target, "values": values} for (stratum, target), values in cells.items()]
