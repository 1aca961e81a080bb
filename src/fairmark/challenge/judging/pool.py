"""The cases that a phase's runs put at the top, by the same code as `fairmark pool`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from fairmark.challenge.code.output import sifted
from fairmark.challenge.spec import Scoring
from fairmark.core.task import Job, Submission
from fairmark.pooling.pool import make_pool
from fairmark.tasks.retrieval.versions import version_like


def pooled(
    scoring: Scoring, runs: Sequence[str], topics: Sequence[str], depth: int, scratch: Path
) -> list[tuple[str, ...]]:
    """Topic and case. A run is an upload, or the folder of a program's output, of which what is scored is pooled."""
    submissions = []
    for number, run in enumerate(map(Path, runs)):
        if run.is_dir():
            sieve = sifted(scoring, "run", run, topics, scratch / str(number))
            submissions += [Submission(str(number), {"": sieve.laid_out(sieve.kept)})] if sieve.kept else []
        else:
            submissions.append(Submission(str(number), {"": run}))
    if not submissions:
        return []
    return make_pool(Job(None, submissions), depth, 0, version_like(scoring.options.get("like"))).documents.rows()
