"""Scoring a batch at a time. The metrics need all cases together, so each case's class and answer are kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, count
from fairmark.core.inputs import Submission
from fairmark.core.scores import Scores
from fairmark.io.tensors import as_tensor, on_host
from fairmark.tasks import driver
from fairmark.tasks.base import Job
from fairmark.tasks.batches import LABELS, ONE_HOT, Batch, BatchScorer, Forms
from fairmark.tasks.classification.classes import Classes, class_name, read_classes
from fairmark.tasks.classification.columns import Rows

if TYPE_CHECKING:
    from fairmark.tasks.classification.task import Classification


class Answered(NamedTuple):
    truth: str
    answer: str | Floats  # a class, or a row of scores
    classes: int  # as many as the columns show; 0 if both sides are labels


class ClassificationBatches(BatchScorer[Answered]):
    def __init__(self, task: Classification, job: Job, forms: Forms) -> None:
        if forms.regions:
            raise InputError("regions= is for the channels of images.", "Name the columns in classes=.")
        if task.scores not in (None, forms.prediction):
            raise InputError(f"scores={task.scores!r} contradicts prediction={forms.prediction!r}.", "Leave it out.")
        task.check_options()
        self._task, self._job, self._forms = task, job, forms
        self._stated = () if task.classes is None else read_classes(task.classes)

    def keep(self, batch: Batch) -> list[Answered]:
        if batch.spacing is not None:
            raise InputError("spacing= is for images that are measured.", "Leave it out.")
        truths, width = self._side("truth", batch.truth, self._forms.truth, batch)
        answers, other_width = self._side("prediction", batch.prediction, self._forms.prediction, batch)
        widths = {"truth": width, "prediction": other_width, "classes=": len(self._stated)}
        if len(set(filter(None, widths.values()))) > 1:
            each = ", ".join(f"{number} in {side}" for side, number in widths.items() if number)
            raise InputError(f"The number of classes differs: {each}.", "Give each class one column, in one order.")
        width = max(widths.values())
        classes = Classes(self._names(width), is_stated=True)
        for side, given in (("truth", truths), ("prediction", answers)) if width else ():
            for case, name in zip(batch.cases, given, strict=True):
                if isinstance(name, str) and classes.find(name) is None:
                    raise InputError(
                        f"{side}[{case!r}] is {name}, which is none of the {count(width, 'class')}.",
                        "Number the classes from 0, or list them in classes=, in the order of the columns.",
                    )
        return [Answered(truth, answer, width) for truth, answer in zip(truths, answers, strict=True)]

    def marks(self, kept: Answered) -> tuple[object, object]:
        return kept.truth, np.asarray(kept.answer).tobytes()

    def check_alike(self, case: str, kept: Answered, first: Answered) -> None:
        if (kept.classes, np.shape(kept.answer)) != (first.classes, np.shape(first.answer)):
            raise InputError(
                f"Case {case} has different columns from the cases before it.", "Give every case the same columns."
            )

    def scores(self, algorithm: str, cases: Mapping[str, Answered]) -> Scores:
        truths, answers, widths = zip(*cases.values(), strict=True)
        task, form, names = self._task, self._forms.prediction, self._names(widths[0])
        if not set(names) <= set(truths):  # a validation set may lack a class that has a column
            task = replace(task, classes=names)
        given: Any = dict(zip(cases, answers, strict=True))
        if form not in (LABELS, ONE_HOT):
            columns = np.array(answers, order="F")  # as a table's are, so that each row's sum is rounded alike
            task, given = replace(task, scores=form), Rows(algorithm, list(cases), scores=columns, form=form)
        truth = dict(zip(cases, truths, strict=True))
        if not task.classes and all(map(str.isdigit, truths)):  # as text, 10 would come before 2
            truth = {case: int(name) for case, name in truth.items()}
        return driver.score(task, replace(self._job, truth=truth, submissions=[Submission(algorithm, {"": given})]))

    def _names(self, classes: int) -> tuple[str, ...]:
        return self._stated or tuple(map(str, range(classes)))

    def _side(self, side: str, given: Any, form: str, batch: Batch) -> tuple[list[Any], int]:
        """Each case's class or scores, and the number of classes that the columns show."""
        if isinstance(given, list | tuple):
            given = [on_host(as_tensor(side, item)) for item in given]
        values = on_host(as_tensor(side, given))
        rows = values.reshape(len(values), -1)
        if values.ndim > 2 or not rows.size or (rows.shape[1] > 1 if form == LABELS else rows.dtype.kind not in "biuf"):
            raise InputError(
                f"{side} has the shape {values.shape} and holds {values.dtype.name}, which is not a batch of {form}.",
                "Labels have the shape (B,), and the other forms (B, C). Check that the sides are not swapped.",
            )
        width = max(2, rows.shape[1])  # a single column is that of the second class
        if form not in (LABELS, ONE_HOT):
            return list(rows.astype(float)), width
        if form == ONE_HOT:
            rows = np.hstack([rows == 0, rows]) if rows.shape[1] == 1 else rows
            is_wrong = ((rows == 1).sum(axis=1) != 1) | ((rows != 0).sum(axis=1) != 1)
        else:
            is_wrong = rows[:, 0] != rows[:, 0].round() if rows.dtype.kind == "f" else np.zeros(len(rows), bool)
        if is_wrong.any():
            raise InputError(
                f"{side}[{batch.cases[is_wrong.argmax()]!r}] is {values[is_wrong.argmax()]}, and not {form}.",
                "Give each case one class, or state the real form. Check that the sides are not swapped.",
            )
        if form == ONE_HOT:
            return list(map(str, rows.argmax(axis=1).tolist())), width
        return [class_name(int(cell) if isinstance(cell, bool) else cell) for cell in rows[:, 0].tolist()], 0
