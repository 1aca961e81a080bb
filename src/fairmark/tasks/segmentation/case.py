"""Scoring one case: its truth is read once, for all algorithms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fairmark.core.combine import Floats
from fairmark.core.errors import InputError, some
from fairmark.core.metric import Metric
from fairmark.core.parallel import Workers
from fairmark.formats.sources import File
from fairmark.formats.volumes import open_volume
from fairmark.formats.volumes.arrays import Array, open_array
from fairmark.formats.volumes.runs import read_runs
from fairmark.formats.volumes.volume import Note, Volume, unplaced_grid
from fairmark.tasks.segmentation.alignment import IDENTITY, voxel_map
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask, split_labels, union
from fairmark.tasks.segmentation.mirroring import mirroring_note
from fairmark.tasks.segmentation.pair import Pair, Space, UndefinedError
from fairmark.tasks.segmentation.regrid import regrid
from fairmark.tasks.segmentation.structures import Key, Structures

_NO_SPACING = Note("no spacing is stated, so a pixel counts as 1 mm.", "Give the real one with --spacing.")
_ONE_SLICE = Note("one slice thick, so scored in 2D: the surface is the outline.", "Say so where you report distances.")
_SHEARED = Note(
    "the grid is sheared, as by a tilted gantry, and distances are measured on it in true millimetres.",
    "Expect other values from tools that know only the spacing.",
)


@dataclass(frozen=True)
class Case:
    truth: CaseFiles
    answers: Sequence[CaseFiles | None]  # by algorithm
    spacing: Sequence[float] | None = None


@dataclass
class Reading:
    """What came of reading one side of a case."""

    shown: list[str] = field(default_factory=list)  # the targets that are there
    errors: list[InputError] = field(default_factory=list)
    notes: list[tuple[Note, str]] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)


@dataclass
class Outcome:
    truth: Reading
    answers: list[Reading | None]
    worst: list[float] = field(default_factory=list)  # by metric
    values: dict[int, Floats] = field(default_factory=dict)  # by algorithm: [target in truth.shown, metric]


@dataclass(frozen=True)
class CaseScorer:
    structures: Structures
    metrics: Sequence[Metric]
    resample: bool = False
    threshold: float | None = None
    checking: bool = False  # look for problems alone, and go on after a bad truth
    workers: Workers = field(default_factory=Workers)  # for the targets of one case

    def __call__(self, case: Case) -> Outcome:
        outcome = Outcome(Reading(), [None if files is None else Reading() for files in case.answers])
        parts, reference = self._read(case, case.truth, outcome.truth, None, is_truth=True)
        ignored = self.structures.ignored(parts)
        truth = self.structures.gather(parts, ignored)
        outcome.truth.shown = list(truth)
        space = Space(reference.grid, ignored.size()) if reference else None
        if reference and space:
            self._inspect_truth(reference, outcome.truth)
            outcome.worst = [metric.worst(space) for metric in self.metrics]
        if outcome.truth.errors and not self.checking:
            raise outcome.truth.errors[0]
        for algorithm, (files, reading) in enumerate(zip(case.answers, outcome.answers, strict=True)):
            if files is None or reading is None:
                continue
            parts, _ = self._read(case, files, reading, reference, is_truth=False)
            if reading.errors or space is None:
                continue
            masks = self.structures.gather(parts, ignored)
            reading.shown = list(masks)
            pairs = [
                Pair(mask, masks.get(name, Mask()), space, self.structures.tolerance(name))
                for name, mask in truth.items()
            ]
            if note := mirroring_note(pairs, space.shape):
                reading.notes.append((note, str(files.all()[0])))
            if not self.checking:
                values = self.workers.map(self._measure, pairs, cost=lambda pair: len(pair.submission.starts))
                outcome.values[algorithm] = np.reshape(values, (len(pairs), len(self.metrics)))
        return outcome

    def _measure(self, pair: Pair) -> list[float]:
        def value(metric: Metric) -> float:
            assert metric.definition.formula
            try:
                return metric.definition.formula(pair, **metric.settings)
            except UndefinedError:
                return metric.worst(pair.space)

        values = [value(metric) for metric in self.metrics]
        pair.forget()
        return values

    def _read(
        self, case: Case, files: CaseFiles, reading: Reading, reference: Volume | None, *, is_truth: bool
    ) -> tuple[dict[Key, Mask], Volume | None]:
        """One side's masks on the grid of the reference, which is the truth's first file."""
        parts: dict[Key, Mask] = {}
        try:
            chosen = files.one_each()
        except InputError as error:
            reading.errors.append(error)
            return parts, reference
        for key, file in chosen.items():
            if key is not None and not self.structures.may_score(key):
                continue
            try:
                volume = _open(file, case, is_truth=is_truth)
                reading.paths += volume.paths
                if is_truth and reference is None:
                    reference = volume
                masks = self._masks(volume, reference or volume, reading, is_truth=is_truth)
                parts.update(masks.items() if key is None else [(key, _binary(volume, masks))])
            except InputError as error:
                # A wrong array is a fault in the calling program, which a worst score would hide.
                if isinstance(file, Array) and not self.checking:
                    raise
                reading.errors.append(error)
        return parts, reference

    def _masks(self, volume: Volume, reference: Volume, reading: Reading, *, is_truth: bool) -> dict[int, Mask]:
        matrix, note = IDENTITY, None
        try:
            if volume is not reference:
                matrix, note = voxel_map(volume, reference, resample=self.resample and not is_truth)
        except InputError as error:
            if not is_truth:
                raise
            raise InputError(
                error.cause, f"Save all of a case's truth on one grid, that of {reference.name}."
            ) from None
        if note:
            reading.notes.append((note, volume.name))
        # A threshold above 1 would cut any map of whole numbers, so it is for submissions alone.
        threshold = None if is_truth and (self.threshold or 0) > 1 else self.threshold
        masks = split_labels(read_runs(volume, threshold=threshold, ignore=self.structures.ignore), volume.grid.shape)
        if volume.grid.shape == reference.grid.shape and np.array_equal(matrix, IDENTITY):
            return masks
        return regrid(masks, matrix, reference.grid.shape)

    def _inspect_truth(self, truth: Volume, reading: Reading) -> None:
        """What the chosen metrics need of the truth, and what their reader should know of its grid."""
        grid = truth.grid
        physical = [metric for metric in self.metrics if metric.unit in ("mm", "ml") or "tolerance" in metric.settings]
        notes = list(truth.notes) if physical else []
        if physical and grid.known == "shape":
            if not truth.paths:
                cause = f"{truth.name} has no spacing, which {some(physical)} cannot do without."
                reading.errors.append(InputError(cause, "Pass spacing=, the millimetres along each axis of the array."))
            notes.append(_NO_SPACING)
        if physical and grid.sheared:
            notes.append(_SHEARED)
        if physical and truth.paths and len(grid.extended) < 3 and grid.known == "position":
            notes.append(_ONE_SLICE)
        reading.notes += [(note, truth.name) for note in notes]
        if any(metric.settings.get("tolerance", 0) is None for metric in self.metrics):
            for target in reading.shown:
                if self.structures.tolerance(target) is None:
                    cause = f"A bare nsd takes each structure's tolerance from --labels, which gives none for {target}."
                    reading.errors.append(InputError(cause, "Add it there, or ask for one tolerance, such as nsd@2."))


def _open(file: File | Array, case: Case, *, is_truth: bool) -> Volume:
    if isinstance(file, Array):
        (truth,) = case.truth.all()
        assert isinstance(truth, Array)
        return open_array(file, truth, case.spacing)
    volume = open_volume(file)
    if case.spacing is None or (not is_truth and volume.grid.known != "shape"):
        return volume
    if volume.grid.known != "shape":
        raise InputError(f"{file} states its own spacing.", "Leave out --spacing, which is for files that do not.")
    if len(case.spacing) != (2 if volume.grid.shape[2] == 1 else 3) and is_truth:
        raise InputError(f"--spacing does not fit the axes of {file}.", "Give one step an axis: for 2D, ROW,COLUMN.")
    return replace(volume, grid=unplaced_grid(file, volume.grid.shape, case.spacing[::-1])) if is_truth else volume


def _binary(volume: Volume, masks: dict[int, Mask]) -> Mask:
    if len(masks) > 1:
        raise InputError(
            f"{volume.name} is named as one structure, but holds the values {some(sorted(masks))}.",
            "Save it as 0 and 1. If it is a whole label map, name it after its case; if it is the scan, move it away.",
        )
    return union(list(masks.values()))
