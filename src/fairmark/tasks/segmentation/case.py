"""Each case is scored separately, and its truth is read once for all algorithms.

An image that is one voxel thick is scored in 2D, so its surface is its outline. The volume of a 2D mask is its area
times 1 mm.

If neither the files nor `--spacing` give a spacing, then distances, tolerances and sizes are in pixels, and the tables
say `px`. If only some cases of the truth have a spacing, metrics that need one are refused.

A submitted file that is truncated, corrupt or has the wrong shape makes its case `invalid`. So do two files for the
same case or structure. The other cases are still scored. A bad truth file, an unreadable zip or a submission that
matches no case stops the run.

Memory use depends on the surface of the masks, not on the size of the image, and each of the `--jobs` holds one case.
Noise is the worst input, because all of it is surface. A map of random 0 and 1 takes about 40 bytes per voxel for
surface distances, and 15 for overlap metrics.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from zlib_ng import zlib_ng

from fairmark.core.arrays import Floats, keep_freed_memory
from fairmark.core.errors import InputError, Message, some
from fairmark.core.metric import PIXEL_UNITS, Metric
from fairmark.io.volumes.arrays import Array
from fairmark.io.volumes.volume import Grid, Note, Volume
from fairmark.tasks.segmentation.lattice import overhanging_pair
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.lesion_table import NO_ROWS, Rows, lesion_rows, pairing_metric
from fairmark.tasks.segmentation.masks import STEPS, Mask, bounds
from fairmark.tasks.segmentation.mixups import inversion_note, mirroring_note, substitutions
from fairmark.tasks.segmentation.pair import Pair, Space, UndefinedError
from fairmark.tasks.segmentation.plan import Files
from fairmark.tasks.segmentation.reading import CaseReader, CaseReading, ReadingRules
from fairmark.tasks.segmentation.structures import Key

_NO_SPACING = Note(
    "no spacing is stated, so distances, tolerances and sizes are in pixels.",
    Message("For millimetres, pass {spacing}."),
)
_ONE_SLICE = Note(
    "one slice thick, so it is scored in 2D: the surface is the outline.", "Say so where you report distances."
)
_CROPPED = Note(
    "a DICOM SEG does not state how far the scan reaches, so the image is taken to end at its first and last frame.",
    "That changes only true negatives and worst values, such as a missed organ's distance. To use the whole scan, "
    "save the truth with its empty frames.",
)
_ONE_FRAME = Note(
    "a DICOM SEG of one slice is scored in 3D, so all of its voxels are surface.",
    "If the image is 2D, give the truth as PNG or as NIfTI.",
)
_SHEARED = Note(
    "the grid is sheared, as by a tilted gantry, and distances are measured on it in true millimetres.",
    "Expect other values from tools that use only the spacing.",
)


@dataclass(frozen=True)
class CaseInputs:
    name: str
    truth: CaseFiles
    answers: Sequence[CaseFiles | None]  # by algorithm
    spacing: Sequence[float] | None

    @property
    def in_memory(self) -> bool:
        return isinstance(self.truth.all()[0], Array)

    def cost(self) -> int:
        return sum(file.size for file in self.truth.all())


def cases_of(prepared: Files) -> list[CaseInputs]:
    truth = prepared.truth.data
    spacings = truth.spacing if isinstance(truth.spacing, Mapping) else dict.fromkeys(truth.scored, truth.spacing)
    return [
        CaseInputs(name, files, [answer.data.get(name) for answer in prepared.answers.values()], spacings.get(name))
        for name, files in truth.scored.items()
    ]


@dataclass(frozen=True)
class CaseMasks:
    """What was compared, by target."""

    reference: Volume
    truth: Mapping[str, Mask]
    pairs: dict[int, dict[str, Pair]] = field(default_factory=dict)  # by algorithm


@dataclass
class CaseOutcome:
    truth: CaseReading
    answers: list[CaseReading | None]  # by algorithm
    worst: list[float] = field(default_factory=list)  # by metric; NaN where the truth has no grid
    values: dict[int, Floats] = field(default_factory=dict)  # by algorithm: [target in `measured`, metric]
    fingerprint: str = ""
    lesions: dict[int, dict[str, Rows]] = field(default_factory=dict)  # by algorithm and target, also for a lost case
    masks: CaseMasks | None = None  # only on request, as an outcome is kept until the run ends

    @property
    def readings(self) -> list[CaseReading]:
        return [self.truth, *filter(None, self.answers)]

    def copy(self) -> CaseOutcome:
        """With readings of its own, as joining the cases may relabel them."""
        return replace(self, truth=replace(self.truth), answers=[found and replace(found) for found in self.answers])

    def measured(self, algorithm: int) -> list[str]:
        """The targets that the truth shows, and then those that the submission alone shows."""
        answer = self.answers[algorithm]
        return list(dict.fromkeys([*self.truth.shown, *(answer.shown if answer else ())]))


@dataclass(frozen=True)
class CaseScorer:
    rules: ReadingRules
    metrics: Sequence[Metric]
    checking: bool  # look for problems alone, and stop at none
    keeps_masks: bool = False

    def __call__(self, case: CaseInputs) -> CaseOutcome:
        keep_freed_memory()
        structures, reader = self.rules.structures, CaseReader(self.rules, case.truth, case.spacing)
        parts, reading = reader.read(case.truth)
        ignored = structures.ignored(parts)
        truth = structures.gather(parts, ignored)
        reading.shown = list(truth)
        outcome, space = CaseOutcome(reading, [None] * len(case.answers), [math.nan] * len(self.metrics)), None
        if reader.reference:
            space = Space(reader.reference.grid, ignored.size())
            outcome.worst = [metric.worst(space) for metric in self.metrics]
            outcome.fingerprint = _fingerprint(parts, reader.reference.grid)
            self._inspect_truth(case, reader.reference, reading)
            outcome.masks = CaseMasks(reader.reference, truth) if self.keeps_masks else None
        self._stop_at_error(reading)
        instances = structures.instances(parts, ignored) if structures.has_instances else None
        for algorithm, files in enumerate(case.answers):
            if files is None:
                continue
            parts, reading = reader.read(files)
            outcome.answers[algorithm] = reading
            if case.in_memory:  # a wrong array is a fault in the calling program, which a worst score would hide
                self._stop_at_error(reading)
            if reading.errors or (outcome.truth.errors and not reader.reference):
                continue
            masks = structures.gather(parts, ignored)
            reading.shown = list(masks)
            if reader.on is None:  # both sides are empty, and have no grid
                outcome.values[algorithm] = np.zeros((0, len(self.metrics)))
                continue
            paired = overhanging_pair if reader.may_overhang else Pair
            answer_space = space if space and reader.on is reader.reference else Space(reader.on.grid, ignored.size())
            pairs = [
                paired(
                    truth.get(name, Mask()),
                    masks.get(name, Mask()),
                    answer_space if name in masks else space or answer_space,
                    structures.tolerance(name),
                )
                for name in outcome.measured(algorithm)
            ]
            within = [pair for pair in pairs[: len(truth)] if pair.space.shape == answer_space.shape]
            if note := mirroring_note(within, answer_space.shape) or inversion_note(pairs[: len(truth)]):
                reading.notes.append((note, str(files.all()[0])))
            reading.in_place_of = substitutions(truth, masks)
            if not self.checking:
                by_target = dict(zip(outcome.measured(algorithm), pairs, strict=True))
                _add_instances(
                    by_target, instances, structures.instances(parts, ignored) if instances is not None else {}
                )
                try:
                    measured = self.rules.each(self._measure, list(by_target.items()))
                except InputError as error:  # a limit, or a custom metric's fault
                    raise InputError(f"{files.all()[0]}: {error.cause}", error.mend) from error.__cause__
                outcome.values[algorithm] = np.reshape([row for row, _ in measured], (len(pairs), len(self.metrics)))
                outcome.lesions[algorithm] = {name: rows for name, (_, rows) in zip(by_target, measured, strict=True)}
                if outcome.masks:
                    outcome.masks.pairs[algorithm] = by_target
        if space and not self.checking and (lost := set(range(len(case.answers))) - outcome.values.keys()):
            unanswered = {name: Pair(mask, Mask(), space) for name, mask in truth.items()}
            _add_instances(unanswered, instances, {})
            missed = {name: self._lesions(name, self.scored_part(name, pair)) for name, pair in unanswered.items()}
            outcome.lesions |= dict.fromkeys(lost, missed)
        return outcome

    def _stop_at_error(self, reading: CaseReading) -> None:
        if reading.errors and not self.checking:
            raise reading.errors[0]

    def _measure(self, target_and_pair: tuple[str, Pair]) -> tuple[list[float], Rows]:
        target, pair = target_and_pair[0], self.scored_part(*target_and_pair)

        def value(metric: Metric) -> float:
            assert metric.definition.formula
            is_defined = pair.truth or metric.without_truth == "computed"
            if not (is_defined and self.rules.structures.is_scored_by(target, metric)):
                return math.nan  # the status table gives its value
            try:
                return metric.definition.formula(pair, **metric.settings)
            except UndefinedError:
                return metric.worst(pair.space)

        measured = [value(metric) for metric in self.metrics], self._lesions(target, pair)
        pair.forget()
        return measured

    def _lesions(self, target: str, pair: Pair) -> Rows:
        metric = pairing_metric(target, self.metrics, self.rules.structures)
        return NO_ROWS if metric is None else lesion_rows(pair, metric)

    def scored_part(self, target: str, pair: Pair) -> Pair:
        """The slices in which the structure is scored. A truth of one slice keeps it."""
        slices, axes = self.rules.structures.slices(target), pair.space.given_axes
        if slices == "all" or not pair.truth or len(axes) < 3:
            return pair
        first, last = bounds([pair.truth])[:, axes[2]].tolist()
        stop = last if slices == "truth-but-last" and last > first else last + 1
        return pair.within(lambda mask: mask.in_slices(axes[2], first, stop))

    def _inspect_truth(self, case: CaseInputs, truth: Volume, reading: CaseReading) -> None:
        """Check that the truth has what the metrics need, and add warnings about its grid."""
        grid = truth.grid
        reading.has_spacing = grid.known != "shape"
        reading.notes += [(note, truth.name) for note in (*truth.notes, *[_CROPPED] * grid.cropped)]
        if physical := list(filter(needs_spacing, self.metrics)):
            if grid.known == "shape" and case.in_memory:
                cause = f"{truth.name} has no spacing, which is needed for {some(physical)}."
                reading.fail(InputError(cause, "Pass spacing=, the millimetres along each axis of the array."))
            applies = {
                _NO_SPACING: grid.known == "shape",
                _SHEARED: grid.sheared,
                _ONE_SLICE: len(grid.extended) < 3 and grid.known == "position",
                _ONE_FRAME: grid.cropped and grid.shape[2] == 1,
            }
            reading.notes += [(note, truth.name) for note in applies if applies[note]]
        if bare := [metric for metric in self.metrics if metric.settings.get("tolerance", 0) is None]:
            for target in reading.shown:
                is_due = any(self.rules.structures.is_scored_by(target, metric) for metric in bare)
                if is_due and self.rules.structures.tolerance(target) is None:
                    cause = Message(
                        "Without @, nsd takes each structure's tolerance from {labels}, which gives none for {}.",
                        target,
                    )
                    reading.fail(InputError(cause, "Add it there, or ask for one tolerance, such as nsd@2."))


def _add_instances(
    pairs: Mapping[str, Pair], truth: Mapping[str, list[Mask]] | None, submission: Mapping[str, list[Mask]]
) -> None:
    for target, pair in pairs.items() if truth is not None else ():
        step = int(pair.space.corner @ STEPS)
        ours, theirs = ([mask.moved(step) for mask in side.get(target, ())] for side in (truth or {}, submission))
        pair.instances = ours, theirs


def needs_spacing(metric: Metric) -> bool:
    return (
        metric.unit in (*PIXEL_UNITS, *PIXEL_UNITS.values())
        or ("tolerance" in metric.settings and metric.settings.get("tolerance_unit") != "voxel")
        or metric.settings.get("width_unit") == "mm"
        or any(metric.settings.get(name) for name in ("min_volume", "over_volume", "under_volume"))
    )


def _fingerprint(parts: Mapping[Key, Mask], grid: Grid) -> str:
    """Tells one truth from another, however its files were packed. Stored results hold it, so it must not change."""
    checksum = zlib_ng.crc32(f"{grid.shape} {[f'{step:.3g}' for step in grid.spacing]}".encode())
    for key in sorted(parts, key=str):
        checksum = zlib_ng.crc32(str(key).encode(errors="replace"), checksum)
        for ends in (parts[key].starts, parts[key].stops):
            checksum = zlib_ng.crc32(np.ascontiguousarray(ends, "<i8").data, checksum)
    return f"{checksum:08x}"
