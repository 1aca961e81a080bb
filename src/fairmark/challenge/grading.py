"""From an upload to its verdict, and to a result folder if it is scored."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.challenge.archives import archive_problems
from fairmark.challenge.entries import stratum_key
from fairmark.challenge.feedback import Feedback, may_tell, rejects
from fairmark.challenge.scorer import Scorer
from fairmark.challenge.spec import Scoring
from fairmark.core.errors import Lack, Problem, about, raise_first_error, some
from fairmark.core.scores import Scores
from fairmark.core.status import skipped_targets
from fairmark.core.task import Job
from fairmark.formats.results import write_result
from fairmark.ranking.standings import Standings


def grade(
    scoring: Scoring, name: str, upload: Path, out: Path, *, unpacked: int | None, scheduler: str | None = None
) -> dict[str, Any]:
    """`unpacked` limits a new upload. One that was accepted earlier has none: it is scored as far as it can be."""
    feedback, is_new = Feedback(scoring, upload), unpacked is not None

    def rejected(problems: list[Problem]) -> dict[str, Any]:
        # It is free, and so tells as little as will do.
        return {"accepted": False, "feedback": feedback.of(filter(rejects, problems))}

    if unpacked is not None and not upload.is_dir() and (problems := about(name, archive_problems(upload, unpacked))):
        return rejected(problems)
    scorer = Scorer(scoring)
    job = scorer.job(name, upload)
    problems = scorer.check(job) if is_new else []
    if scoring.whole:
        mend = "This challenge asks for all of them."
        problems = [replace(own, level="error", mend=mend) if isinstance(own, Lack) else own for own in problems]
    if any(map(rejects, problems)):
        return rejected(problems)
    raise_first_error(problems)
    scores = scorer.score(job, scheduler)
    if is_new and skipped_targets(scores.statuses)[0].all():
        mend = f"Use the challenge's own labels and names, for {some(scores.targets, 8)}."
        return rejected([Problem("error", f"{upload} attempts none of the targets.", mend, name)])
    return scored(scorer, job, scores, out) | {
        "feedback": feedback.of(scores.problems),
        "withheld": [str(problem) for problem in scores.problems if problem.algorithm and not may_tell(problem)],
    }


def scored(scorer: Scorer, job: Job, scores: Scores, out: Path) -> dict[str, Any]:
    """Write the result folder, and give what a site keeps in its tables."""
    attempted, scores = ~skipped_targets(scores.statuses)[0], scorer.with_pictures(job, scores)
    standings = scorer.alone(scores)
    tables = {"summary": standings.summary(), "ranking": standings.ranking(), "comparisons": standings.comparisons()}
    rules = replace(scorer.rules(scores), by=standings.rules.by)
    write_result(out, [scores], tables, None, {"seed": rules.seed, "ranking": asdict(rules)})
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
                own = {key: record.get(key) for key in ("value", "low", "high", "n")}
                cells.setdefault((stratum_key(division.strata), board.target), {})[board.metric] = own
    return [{"stratum": stratum, "target": target, "values": values} for (stratum, target), values in cells.items()]
