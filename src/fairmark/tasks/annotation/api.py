"""`fairmark.score` and `fairmark.check` for this task, with typed arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fairmark
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike
from fairmark.parallel.executor import Progress
from fairmark.tasks.annotation.task import Annotation
from fairmark.tasks.custom_metrics import MetricsArgument
from fairmark.tasks.options import forward, with_option_docs


@with_option_docs(Annotation)
def score_annotation(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    top: int | str | None = None,
    threshold: float | None = None,
    vocabulary: PathLike | Iterable[str] | None = None,
    split: str | None = None,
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
    """Score the words that algorithms give to images, from files or from memory.

    >>> scores = score_annotation({"a": ["sky", "sea"], "b": ["sky"]}, {"a": ["sky"], "b": ["sea"]})
    >>> scores.value("recall", "sky"), scores.value("recall"), scores.value("n_plus")
    (0.5, 0.25, 1.0)

    Args:
        truth: A collection's file, folder or zip; a Polars or pandas data frame; or by image, its words.
        submissions: One algorithm's table or data frame; or by image, its words or a score for each word. Or a list
            of paths, or a dict of submissions by name.
        metrics: Text forms, such as "recall" or "map". The first decides a ranking. By default all that the files
            allow, and "map" decides where a submission has scores that you do not cut.
        {options}
        by: Strata that get summary rows of their own. The truth's further columns are strata too.

    Returns:
        The scores. Their `summary()` has each word's values, and `evidence["words"]` what each image was given.

    The other arguments, and the errors, are those of `score`.
    """
    return forward(fairmark.score, Annotation, locals())


def check_annotation(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    top: int | str | None = None,
    threshold: float | None = None,
    vocabulary: PathLike | Iterable[str] | None = None,
    split: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Return every problem that `score_annotation` would find in the truth and the submissions, without scoring."""
    return forward(fairmark.check, Annotation, locals())
