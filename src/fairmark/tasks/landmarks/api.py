"""`fairmark.score` and `fairmark.check` for this task, with typed arguments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import fairmark
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike
from fairmark.parallel.executor import Progress
from fairmark.tasks.custom_metrics import MetricsArgument
from fairmark.tasks.landmarks.task import Landmarks
from fairmark.tasks.options import forward, with_option_docs


@with_option_docs(Landmarks)
def score_landmarks(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    spacing: PathLike | float | Sequence[float] | Mapping[str, float | Sequence[float]] | None = None,
    unit: str | None = None,
    max_error: float | None = None,
    placeholder: str | float | None = None,
    names: str | None = None,
    truth_coordinates: str | None = None,
    submission_coordinates: str | None = None,
    as_given: bool = False,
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
    """Score named points, from files or from memory.

    >>> truth = {"a": {"sella": (80, 100), "nasion": (140, 95)}}
    >>> scores = score_landmarks(truth, {"a": {"sella": (86, 108), "nasion": (140, 97)}}, spacing=0.5)
    >>> scores.value("mre"), scores.value("mre", "sella"), scores.value("sdr@2")
    (3.0, 5.0, 0.5)

    Args:
        truth: A file, folder or zip; a Polars or pandas data frame; an array by case, landmark and axis; or a dict by
            case of arrays, or of positions by landmark. For one case, the level of cases may be left out.
        submissions: One algorithm's landmarks in any of those forms. For several algorithms, pass a list of paths or
            a dict by name.
        metrics: Names such as "mre" or "sdr@2". The first decides the ranking. The default is "mre" and, in
            millimetres, "sdr" at 2, 2.5, 3 and 4.
        {options}
        by: Strata to summarise separately. Any further column of the truth can be used.

    Returns:
        The scores. Their `evidence["errors"]` holds each point's error, and its offset along each axis.

    The other arguments, and the errors, are those of `score`.
    """
    return forward(fairmark.score, Landmarks, locals())


def check_landmarks(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    spacing: PathLike | float | Sequence[float] | Mapping[str, float | Sequence[float]] | None = None,
    unit: str | None = None,
    max_error: float | None = None,
    placeholder: str | float | None = None,
    names: str | None = None,
    truth_coordinates: str | None = None,
    submission_coordinates: str | None = None,
    as_given: bool = False,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_landmarks` would find in the truth and the submissions."""
    return forward(fairmark.check, Landmarks, locals())
