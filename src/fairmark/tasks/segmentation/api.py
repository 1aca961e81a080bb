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
from fairmark.tasks.options import forward, with_option_docs
from fairmark.tasks.segmentation.structures import LabelsArgument
from fairmark.tasks.segmentation.task import Segmentation


@with_option_docs(Segmentation)
def score_segmentation(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    labels: LabelsArgument | None = None,
    spacing: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    like: PathLike | None = None,
    absent: str | None = None,
    other_labels: str | None = None,
    instances: str | None = None,
    average: str | None = None,
    decimals: int | None = None,
    resample: bool = False,
    threshold: float | None = None,
    reference: PathLike | None = None,
    truth_suffix: str | None = None,
    case_id: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    group: str | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    images: PathLike | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score segmentations against the truth, from paths or from arrays.

    >>> scores = score_segmentation([[0, 1, 1, 1]], [[0, 0, 0, 1]], spacing=(1.0, 2.5), metrics=["dice", "hd"])
    >>> scores.value("dice"), scores.value("hd")
    (0.5, 5.0)

    Args:
        truth: A file, folder or zip; or an array of labels, a dict of such arrays by case, or a
            batch of the shape (B, 1, ...).
        submissions: A path or pattern, a list of them, or a dict of them by algorithm. With arrays: the same
            form as the truth, or a dict of those by algorithm.
        metrics: Metric names, such as "hd95" or "nsd@2". By default dice, hd95, assd and nsd@2.
        {options}

    The other arguments and the errors are the same as for `score`.
    """
    return forward(fairmark.score, Segmentation, locals())


def check_segmentation(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    labels: LabelsArgument | None = None,
    spacing: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
    like: PathLike | None = None,
    absent: str | None = None,
    other_labels: str | None = None,
    instances: str | None = None,
    average: str | None = None,
    decimals: int | None = None,
    resample: bool = False,
    threshold: float | None = None,
    reference: PathLike | None = None,
    truth_suffix: str | None = None,
    case_id: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """List every problem that `score_segmentation` would find in the truth and the submissions, without scoring."""
    return forward(fairmark.check, Segmentation, locals())
