"""What `out` adds to scoring: pictures of the worst cases, a ranking by the default rules, and the result folder."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from fairmark.api.arguments import PathLike
from fairmark.api.outcome import Ranking
from fairmark.core.errors import InputError
from fairmark.core.scores import Scores
from fairmark.core.task import Job, Task
from fairmark.formats.results import check_destination, hashes
from fairmark.ranking.rules import Rules
from fairmark.ranking.standings import Standings, check_size


def check(job: Job, out: Path, images: PathLike | None) -> None:
    """Refuse now what would otherwise fail once every case is scored."""
    check_destination(out)
    check_size(len(job.submissions))
    if images is not None and not Path(images).exists():
        raise InputError(f"--images {images} does not exist.", "Check the path.")


def save(task: Task, job: Job, scores: Scores, out: Path, images: PathLike | None) -> Scores:
    """Write the result, and return the scores with their pictures."""
    pictures, problems = task.pictures(job, scores), list(scores.problems)
    if images is not None:
        pictures, met = task.over_images(pictures, Path(images))
        problems += met
    scores = replace(scores, pictures=tuple(pictures), problems=tuple(problems))
    Ranking(Standings([scores], Rules(by=scores.by)), (), lambda: _origin(job, scores)).save(out)
    return scores


def _origin(job: Job, scores: Scores) -> dict[str, object]:
    def name(given: object) -> str | None:
        return given.as_posix() if isinstance(given, Path) else None  # data in memory has none

    lists = [Path(found.source) for found in (job.cases, job.algorithms) if found]
    return {
        "truth": name(job.truth),
        "submissions": {s.name: [name(part) for part in s.parts.values()] for s in job.submissions},
        "inputs": hashes([*lists, *scores.inputs]),
    }
