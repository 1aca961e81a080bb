"""`fairmark.score` and `fairmark.check` for this task, with typed arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fairmark
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike
from fairmark.parallel.executor import Progress
from fairmark.tasks.classification.task import Classification
from fairmark.tasks.custom_metrics import MetricsArgument
from fairmark.tasks.options import forward, with_option_docs


@with_option_docs(Classification)
def score_classification(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    positive: str | int | None = None,
    classes: str | Iterable[str | int] | None = None,
    ordered: bool = False,
    scores: str | None = None,
    threshold: float | None = None,
    threshold_from: Any = None,
    threshold_rule: str | None = None,
    costs: PathLike | None = None,
    column: str | None = None,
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
    """Score predicted classes or scores, from files or from the same arrays that scikit-learn takes.

    >>> scores = score_classification([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> scores.value("auroc"), scores.value("sensitivity")
    (0.75, 0.5)

    Args:
        truth: A table, or a folder or zip of class folders; a Polars or pandas data frame; a dict by case; or an array
            of classes or of one-hot rows.
        submissions: One algorithm's table, data frame or dict by case, or an array in the truth's order. An array
            holds labels, the positive class's scores, or a column for each class. The columns are in sorted order,
            or in the order of `classes`. For several algorithms, pass a list of paths or a dict by name.
        metrics: Names such as "auroc" or "kappa(weights=quadratic)". The first decides the ranking. The default is
            the usual metrics that the submissions allow, and "auroc" decides if all of them have scores.
        {options}
        by: Strata to summarise separately. Any further column of the truth can be used.

    Returns:
        The scores. Their `summary()` has each class's values, and `evidence["answers"]` has each prediction.

    The other arguments, and the errors, are those of `score`.
    """
    return forward(fairmark.score, Classification, locals())


def check_classification(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    positive: str | int | None = None,
    classes: str | Iterable[str | int] | None = None,
    ordered: bool = False,
    scores: str | None = None,
    threshold: float | None = None,
    threshold_from: Any = None,
    threshold_rule: str | None = None,
    costs: PathLike | None = None,
    column: str | None = None,
    split: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_classification` would find in the truth and the submissions."""
    return forward(fairmark.check, Classification, locals())
