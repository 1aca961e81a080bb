"""`fairmark.score` and `fairmark.check` for this task, with typed arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fairmark
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.io.arguments import PathLike
from fairmark.parallel.executor import Progress
from fairmark.tasks.boxes.task import BoxDetection
from fairmark.tasks.custom_metrics import MetricsArgument
from fairmark.tasks.options import forward, with_option_docs


@with_option_docs(BoxDetection)
def score_boxes(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    like: PathLike | None = None,
    masks: bool = False,
    classes: PathLike | None = None,
    submission_classes: PathLike | None = None,
    class_numbers: str | None = None,
    image_ids: str | None = None,
    sizes: PathLike | None = None,
    truth_format: str | None = None,
    box_format: str | None = None,
    units: str | None = None,
    matching: str | None = None,
    corners: str | None = None,
    max_boxes: int | None = None,
    empty_boxes: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    group: str | None = None,
    partial: bool = False,
    out: PathLike | None = None,
    images: PathLike | None = None,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Score boxes or instance masks, from files or from memory.

    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> scores = score_boxes(truth, [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 7], "score": 0.9}])
    >>> scores.value("map@0.5"), scores.value("map")
    (1.0, 0.5)

    Args:
        truth: A file, folder or zip; a Polars or pandas data frame; or COCO's dict, or its list of annotations.
        submissions: One algorithm's boxes in any of those forms. For several, a list of paths or a dict by name.
        metrics: Names such as "map@0.5". The default is COCO's twelve metrics, and map decides the ranking.
            In 3D, cpm@0.1 decides. If no submission has scores, f1 decides.
        {options}
        cases: A table of the images to score, including those without objects.
        images: The folder of images. The report shows the worst ones with their boxes.

    Returns:
        The scores. Their `evidence["objects"]` and `evidence["predictions"]` hold the outcome of each box.

    The other arguments, and the errors, are those of `score`.
    """
    return forward(fairmark.score, BoxDetection, locals())


def check_boxes(
    truth: Any,
    submissions: Any,
    *,
    metrics: MetricsArgument | None = None,
    like: PathLike | None = None,
    masks: bool = False,
    classes: PathLike | None = None,
    submission_classes: PathLike | None = None,
    class_numbers: str | None = None,
    image_ids: str | None = None,
    sizes: PathLike | None = None,
    truth_format: str | None = None,
    box_format: str | None = None,
    units: str | None = None,
    matching: str | None = None,
    corners: str | None = None,
    max_boxes: int | None = None,
    empty_boxes: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
    partial: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Problem]:
    """Every problem that `score_boxes` would find in the truth and the submissions."""
    return forward(fairmark.check, BoxDetection, locals())
