"""Scoring and checking image annotations."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from glob import iglob
from numbers import Number
from pathlib import Path
from typing import Any

from fairmark.api.arguments import PathLike, as_path, is_path, texts
from fairmark.api.jobs import check_job, make_job, score_job
from fairmark.core.errors import InputError, Problem
from fairmark.core.parallel import Progress
from fairmark.core.scores import Scores
from fairmark.core.task import Submission
from fairmark.formats.collections import TABLE
from fairmark.formats.sheets import is_frame
from fairmark.formats.sources import normal
from fairmark.formats.submissions import find_parts, name_submissions
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.task import Annotation


def score_annotation(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
    top: int | str | None = None,
    threshold: float | None = None,
    vocabulary: PathLike | Iterable[str] | None = None,
    split: str | None = None,
    cases: PathLike | None = None,
    algorithms: PathLike | None = None,
    by: str | Iterable[str] | None = None,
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
        metrics: Text forms, such as "recall" or "map". By default all that the files allow.
        top: Give each image so many of its highest-scored words, or with "true" as many as it truly has. Without
            `threshold` the default is 5, or 1 where no image has several.
        threshold: Give each image the words that score this or more.
        vocabulary: The words to score, or a file with one a line. By default the truth's.
        split: Score only the images that have this value in the truth's column split.
        cases: A table of the images to score, with strata in further columns.
        algorithms: The same for algorithms.
        by: Strata that get summary rows of their own. The truth's further columns are strata too.
        partial: Let an algorithm leave out whole strata of `by`.
        out: A folder to write the result to, with a ranking and a report.
        jobs: How many submissions to read at once.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: Called with the number of submissions read, and of all.

    Returns:
        The scores. Their `summary()` has each word's values, and `evidence["words"]` what each image was given.

    Raises:
        InputError: The input cannot be used. Lesser problems, such as a word outside the vocabulary, are issued as
            InputWarning and kept in the result's `problems`.
    """
    job = make_job(
        as_path(truth), _named(submissions), metrics, cases, algorithms, by, partial, jobs, progress, scheduler
    )
    return score_job(_task(top, threshold, vocabulary, split), job, out, None)


def check_annotation(
    truth: Any,
    submissions: Any,
    *,
    metrics: str | Iterable[str] | None = None,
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
    """Every problem that `score_annotation` would meet in the truth and the submissions."""
    job = make_job(as_path(truth), _named(submissions), metrics, cases, algorithms, by, partial, jobs, progress)
    return check_job(_task(top, threshold, vocabulary, split), job)


def _task(top: object, threshold: object, vocabulary: Any, split: Any) -> Annotation:
    return Annotation(Cut.from_options(top, threshold), vocabulary_of(vocabulary), ",".join(texts(split)) or None)


def vocabulary_of(given: Any) -> Path | list[str] | None:
    if given is None or is_path(given):
        return as_path(given)
    if not (words := [normal(str(word).strip()) for word in given]):
        raise InputError("The vocabulary is empty.", "Give some words, or leave it out.")
    return words


def _named(given: Any) -> list[Submission]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if listed and all(map(is_path, listed)):
        return name_submissions(listed)
    if not (isinstance(given, Mapping) and "annotations" not in given and any(map(_is_whole, given.values()))):
        return [Submission("submission", {"": given})]
    return [
        find_parts(str(name), [one] if is_path(one) else one)
        if is_path(one) or isinstance(one, list | tuple)
        else Submission(str(name), {"": one})
        for name, one in given.items()
    ]


def _is_whole(value: Any) -> bool:
    """Whether it is a submission, and not what one gives an image."""
    if isinstance(value, Mapping):
        return any(not (isinstance(own, Number) or getattr(own, "shape", None) == ()) for own in value.values())
    first = value[0] if isinstance(value, list | tuple) and value else value
    if isinstance(first, str):  # a word may hold a slash, or be the name of a folder
        return bool(TABLE.search(first)) or first.endswith(".zip") or ("/" in first and any(iglob(first)))  # noqa: PTH207
    return is_frame(value) or isinstance(first, os.PathLike)
