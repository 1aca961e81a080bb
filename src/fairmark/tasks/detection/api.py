"""`fairmark.score` and `fairmark.check` for this task, with typed arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fairmark
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike
from fairmark.parallel.executor import Progress
from fairmark.tasks.detection.task import Detection
from fairmark.tasks.options import forward, with_option_docs


@with_option_docs(Detection)
def score_detection(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    rules: str | None = None,
    masks: PathLike | None = None,
    ignore: Any = None,
    radius: float | None = None,
    truth_coordinates: str | None = None,
    mark_coordinates: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    group: str | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score predicted points (marks) against true lesions, from files or from memory.

    >>> scores = score_detection({"a": [(0, 0, 0, 8)], "b": []}, {"a": [(3, 0, 0)], "b": [(9, 9, 9)]})
    >>> scores.value("recall"), scores.value("precision"), scores.value("distance")
    (1.0, 0.5, 3.0)

    Args:
        truth: A file, folder or zip; a Polars or pandas data frame; or a dict by scan of rows of x, y, z, diameter.
            With `rules="picai"`, both sides are volumes: files, or a dict of 3D arrays by scan.
        submissions: One algorithm's marks in any of those forms, with a score in place of the diameter. For several
            algorithms, pass a list of paths or a dict by name.
        metrics: Names such as "f1" or "sensitivity@0.5". The default is all that the files allow. cpm decides the
            ranking if any submission has scores, and otherwise f1. Under "picai", picai_score decides.
        {options}
        cases: A table of the scans to score, including those without lesions. It is needed if a submission names a
            scan that the truth does not.

    Returns:
        The scores. Their `evidence["lesions"]` and `evidence["marks"]` hold the outcome of each.

    The other arguments, and the errors, are those of `score`.
    """
    return forward(fairmark.score, Detection, locals())


def check_detection(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    rules: str | None = None,
    masks: PathLike | None = None,
    ignore: Any = None,
    radius: float | None = None,
    truth_coordinates: str | None = None,
    mark_coordinates: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_detection` would find in the truth, the masks and the submissions."""
    return forward(fairmark.check, Detection, locals())
