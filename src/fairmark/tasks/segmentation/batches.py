"""Scoring a batch at a time. Each case goes the way of a file, and only its outcome is kept."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from fairmark.core.arrays import keep_freed_memory
from fairmark.core.errors import InputError, count, some, with_nearest
from fairmark.core.inputs import Submission
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.io.tensors import Tensor, as_tensor
from fairmark.io.volumes.arrays import Array
from fairmark.io.volumes.encoded import Encoded, grid_of
from fairmark.io.volumes.volume import Grid
from fairmark.tasks import driver
from fairmark.tasks.base import Job
from fairmark.tasks.batches import LABELS, LOGITS, PROBABILITIES, Batch, BatchScorer, Forms
from fairmark.tasks.segmentation.batch_spacing import spacings_of
from fairmark.tasks.segmentation.case import CaseInputs, CaseOutcome, CaseScorer
from fairmark.tasks.segmentation.case_files import CaseFiles
from fairmark.tasks.segmentation.channels import check_is_volume, label_runs, mask_runs, with_channels
from fairmark.tasks.segmentation.labels import Labels
from fairmark.tasks.segmentation.structures import key_of
from fairmark.tasks.segmentation.values import lone_on_value

if TYPE_CHECKING:
    from fairmark.tasks.segmentation.task import Segmentation

# In a case with less than this, threads spend longer waiting for each other than they save.
_MANY_BYTES, _MANY_RUNS = 2**23, 3000


class _Side(NamedTuple):
    name: str
    channels: Tensor
    form: str
    grid: Grid


class SegmentationBatches(BatchScorer[CaseOutcome]):
    def __init__(self, task: Segmentation, job: Job, forms: Forms, labels: Labels, metrics: Sequence[Metric]) -> None:
        self._task, self._job, self._forms = task, job, forms
        _check_forms(forms, labels, task.threshold)
        rules = driver.usable_truth(task, self._job_for("", [""])).data.rules
        self._scorer = CaseScorer(replace(rules, threshold=None), metrics, checking=False)
        keep_freed_memory()

    def keep(self, batch: Batch) -> list[CaseOutcome]:
        forms = self._forms
        truths = _items("truth", batch.truth, forms.truth, batch.cases)
        predictions = _items("prediction", batch.prediction, forms.prediction, batch.cases)
        for case, truth, prediction in zip(batch.cases, truths, predictions, strict=True):
            self._check_shapes(case, truth, prediction, truths[0].ndim)
        spacing = self._task.spacing if batch.spacing is None else batch.spacing
        spacings = spacings_of(batch, spacing, truths[0].ndim - 1)
        sides = []
        for case, truth, prediction, steps in zip(batch.cases, truths, predictions, spacings, strict=True):
            grid = grid_of(_name("truth", case), truth.shape[1:], steps)
            sides.append(_Side(_name("truth", case), truth, forms.truth, grid))
            sides.append(_Side(_name("prediction", case), prediction, forms.prediction, grid))
        files = self._read(sides)
        pairs = zip(batch.cases, files[::2], files[1::2], strict=True)
        outcomes = self._score([CaseInputs(case, ours, [theirs], None) for case, ours, theirs in pairs])
        for case, outcome, prediction in zip(batch.cases, outcomes, predictions, strict=True):
            if forms.prediction != LABELS and not forms.regions:
                self._check_channels(case, outcome, len(prediction))
        return outcomes

    def marks(self, kept: CaseOutcome) -> tuple[object, object]:
        return kept.fingerprint, (kept.measured(0), kept.values[0].tobytes())

    def scores(self, algorithm: str, cases: Mapping[str, CaseOutcome]) -> Scores:
        return driver.score(self._task, replace(self._job_for(algorithm, list(cases)), kept=cases))

    def _job_for(self, algorithm: str, cases: Sequence[str]) -> Job:
        """The driver plans from names alone, so these cases need no voxels."""

        def side(name: str, form: str) -> dict[str, CaseFiles]:
            sides = {case: CaseFiles() for case in cases}
            for case, files in sides.items():
                for region in self._regions(form) or (None,):
                    files.add(Array(_name(name, case), np.zeros(0)), region)
            return sides

        submission = Submission(algorithm, {"": side("prediction", self._forms.prediction)})
        return replace(self._job, truth=side("truth", self._forms.truth), submissions=[submission])

    def _regions(self, form: str) -> Sequence[str]:
        return () if form == LABELS else self._forms.regions

    def _read(self, sides: Sequence[_Side]) -> list[CaseFiles]:
        """A device's tensors stay on the caller's thread, since the stream of work that made them belongs to that."""
        if all(isinstance(side.channels, np.ndarray) and side.channels.nbytes >= _MANY_BYTES for side in sides):
            return self._job.executor.map(self._files, sides)
        return list(map(self._files, sides))

    def _score(self, cases: Sequence[CaseInputs]) -> list[CaseOutcome]:
        runs = sum(len(file.values) for case in cases for file in case.truth.all() if isinstance(file, Array))
        groups = [[case] for case in cases] if runs >= _MANY_RUNS * len(cases) else [cases]
        return [outcome for outcomes in self._job.executor.map(self._score_alone, groups) for outcome in outcomes]

    def _score_alone(self, cases: Sequence[CaseInputs]) -> list[CaseOutcome]:
        """The k-d tree's own threads would wait for cores that the data loaders hold. The limit is this thread's."""
        with _open_mp().limit(limits=1):
            return list(map(self._scorer, cases))

    def _files(self, side: _Side) -> CaseFiles:
        """As one label map, or as one file for each region."""
        (name, channels, form, grid), files, threshold = side, CaseFiles(), self._task.threshold
        if regions := self._regions(form):
            for region, runs in zip(regions, mask_runs(name, channels, form, threshold), strict=True):
                files.add(Encoded.of(f"{name}, {region}", runs, grid), region)
            return files
        runs = label_runs(name, channels, form, threshold)
        if form == LABELS and grid.known == "shape":
            check_is_volume(name, runs, channels.shape[1:])
        return files.add(Encoded.of(name, runs, grid))

    def _check_shapes(self, case: str, truth: Tensor, prediction: Tensor, axes: int) -> None:
        forms = self._forms
        if truth.shape[1:] != prediction.shape[1:] or truth.ndim != axes:
            raise InputError(
                f"Case {case}: as {forms.truth}, the truth is an image of {tuple(truth.shape[1:])}, and as "
                f"{forms.prediction}, the prediction is one of {tuple(prediction.shape[1:])}.",
                "Check the forms, and that the truth and the prediction are not swapped. "
                "Channels come first, and a batch's images are "
                "all 2D or all 3D.",
            )
        sides = ("truth", truth, forms.truth), ("prediction", prediction, forms.prediction)
        channels = {side: len(item) for side, item, form in sides if form != LABELS}
        for side, number in channels.items():
            if forms.regions and number != len(forms.regions):
                cause = f"{_name(side, case)} has {count(number, 'channel')}, and regions= names {len(forms.regions)}."
                raise InputError(cause, "Name each channel, in order.")
        if len({max(number, 2) for number in channels.values()}) > 1:
            cause = f"Case {case}: the truth has {count(len(truth), 'channel')}, and the prediction {len(prediction)}."
            raise InputError(cause, "Give both the same channels, with the background first.")

    def _check_channels(self, case: str, outcome: CaseOutcome, channels: int) -> None:
        """A structure that has no channel shows that the channels are not what they were stated to be."""
        if channels <= 2 and lone_on_value(outcome.truth.held - {self._scorer.rules.structures.ignore}):
            return
        possible = self._scorer.rules.structures.targets_of(range(max(channels, 2)))
        if lacking := [target for target in outcome.truth.shown if target not in possible]:
            raise InputError(
                f"{_name('truth', case)} has the structure {some(lacking)}, and the prediction's "
                f"{count(channels, 'channel')} cannot give that: they are the labels up to {max(channels - 1, 1)}.",
                "If each channel is a separate mask, name them in regions=. Otherwise renumber the truth, or say in "
                "labels= which labels are scored and which is ignored.",
            )


@cache
def _open_mp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _name(side: str, case: str) -> str:
    return f"{side}[{case!r}]"


def _items(side: str, given: object, form: str, cases: Sequence[str]) -> list[Tensor]:
    items = given if isinstance(given, list | tuple) else as_tensor(side, given)
    names = [_name(side, case) for case in cases]
    return [with_channels(name, as_tensor(name, item), form) for name, item in zip(names, items, strict=True)]


def _check_forms(forms: Forms, labels: Labels, threshold: float | None) -> None:
    if threshold is not None and not (0 < threshold < 1 and forms.prediction in (LOGITS, PROBABILITIES)):
        cause = f"threshold={threshold:g} cannot be applied to a prediction of {forms.prediction}."
        raise InputError(cause, "Give a probability between 0 and 1. It applies only to logits or probabilities.")
    if not forms.regions:
        return
    if forms.truth == forms.prediction == LABELS:
        raise InputError("regions= names channels, and labels have none.", "Define groups of labels in labels=.")
    if len(set(map(key_of, forms.regions))) < len(forms.regions) or not all(forms.regions):
        raise InputError(f"regions= cannot be {list(forms.regions)}.", "Give each channel a different name.")
    named = {key_of(structure.name): structure.name for structure in labels.structures}
    unknown = [region for region in forms.regions if key_of(region) not in named]
    if unknown and (named or LABELS in (forms.truth, forms.prediction)):
        raise InputError(
            f"regions= has {with_nearest(unknown, named.values())}, which labels= does not define.",
            f"Say which labels each region is made of, as in labels={{{unknown[0]!r}: [1, 2]}}.",
        )
