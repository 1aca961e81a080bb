"""Scoring one case: its truth is read once, for all algorithms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from zlib_ng import zlib_ng

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, some
from fairmark.core.metric import Metric
from fairmark.formats.volumes.arrays import Array
from fairmark.formats.volumes.volume import Grid, Note, Volume
from fairmark.tasks.segmentation.lattice import overhanging_pair
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask
from fairmark.tasks.segmentation.pair import Pair, Space, UndefinedError
from fairmark.tasks.segmentation.reading import CaseReader, Reading, ReadingRules
from fairmark.tasks.segmentation.slips import inversion_note, mirroring_note
from fairmark.tasks.segmentation.structures import Key

_NO_SPACING = Note("no spacing is stated, so a pixel counts as 1 mm.", "Give the real one with --spacing.")
_ONE_SLICE = Note("one slice thick, so scored in 2D: the surface is the outline.", "Say so where you report distances.")
_CROPPED = Note(
    "a DICOM SEG does not state how far the scan reaches, so the image is taken to end at its first and last frame.",
    "That changes only true negatives and worst values, such as a missed organ's distance. To have the whole scan's, "
    "save the truth with its empty frames.",
)
_ONE_FRAME = Note(
    "a DICOM SEG of one slice is scored in 3D, so all of its voxels are surface.",
    "If the image is 2D, give the truth as PNG or as NIfTI.",
)
_SHEARED = Note(
    "the grid is sheared, as by a tilted gantry, and distances are measured on it in true millimetres.",
    "Expect other values from tools that know only the spacing.",
)


@dataclass(frozen=True)
class Case:
    name: str
    truth: CaseFiles
    answers: Sequence[CaseFiles | None]  # by algorithm
    spacing: Sequence[float] | None = None

    @property
    def in_memory(self) -> bool:
        return isinstance(self.truth.all()[0], Array)

    def cost(self) -> int:
        return sum(file.size for file in self.truth.all())


@dataclass
class Outcome:
    truth: Reading
    answers: list[Reading | None]  # by algorithm
    worst: list[float] = field(default_factory=list)  # by metric
    values: dict[int, Floats] = field(default_factory=dict)  # by algorithm: [target in truth.shown, metric]
    fingerprint: str = ""


@dataclass(frozen=True)
class CaseScorer:
    rules: ReadingRules
    metrics: Sequence[Metric]
    checking: bool = False  # look for problems alone, and stop at none

    def __call__(self, case: Case) -> Outcome:
        structures, reader = self.rules.structures, CaseReader(self.rules, case.truth, case.spacing)
        parts, reading = reader.read(case.truth)
        ignored = structures.ignored(parts)
        truth = structures.gather(parts, ignored)
        reading.shown = list(truth)
        outcome, space = Outcome(reading, [None] * len(case.answers)), None
        if reader.reference:
            space = Space(reader.reference.grid, ignored.size())
            outcome.worst = [metric.worst(space) for metric in self.metrics]
            outcome.fingerprint = _fingerprint(parts, reader.reference.grid)
            self._inspect_truth(case, reader.reference, reading)
        self._stop_at_error(reading)
        for algorithm, files in enumerate(case.answers):
            if files is None:
                continue
            parts, reading = reader.read(files)
            outcome.answers[algorithm] = reading
            if case.in_memory:  # a wrong array is a fault in the calling program, which a worst score would hide
                self._stop_at_error(reading)
            if reading.errors or space is None:
                continue
            masks = structures.gather(parts, ignored)
            reading.shown = list(masks)
            paired = overhanging_pair if case.truth.segs or files.segs else Pair
            own = space if reader.on is reader.reference or not reader.on else Space(reader.on.grid, ignored.size())
            pairs = [
                paired(
                    truth[name], masks.get(name, Mask()), own if name in masks else space, structures.tolerance(name)
                )
                for name in truth
            ]
            within = [pair for pair in pairs if pair.space.shape == space.shape]
            if note := mirroring_note(within, space.shape) or inversion_note(pairs):
                reading.notes.append((note, str(files.all()[0])))
            if not self.checking:
                try:
                    values = self.rules.each(self._measure, pairs)
                except InputError as error:  # a limit
                    raise InputError(f"{files.all()[0]}: {error.cause}", error.mend) from None
                outcome.values[algorithm] = np.reshape(values, (len(pairs), len(self.metrics)))
        return outcome

    def _stop_at_error(self, reading: Reading) -> None:
        if reading.errors and not self.checking:
            raise reading.errors[0]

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

    def _inspect_truth(self, case: Case, truth: Volume, reading: Reading) -> None:
        """What the chosen metrics need of the truth, and what their reader should know of its grid."""
        grid = truth.grid
        reading.notes += [(note, truth.name) for note in (*truth.notes, *[_CROPPED] * grid.cropped)]
        for group in self.rules.structures.incomplete(case.truth.spellings):
            note = Note(
                f"the truth has files for only part of {group}.", "That part is scored as if it were the whole."
            )
            reading.notes.append((note, case.name))
        if physical := list(filter(_is_physical, self.metrics)):
            if grid.known == "shape" and case.in_memory:
                cause = f"{truth.name} has no spacing, which {some(physical)} cannot do without."
                reading.fail(InputError(cause, "Pass spacing=, the millimetres along each axis of the array."))
            applies = {
                _NO_SPACING: grid.known == "shape",
                _SHEARED: grid.sheared,
                _ONE_SLICE: len(grid.extended) < 3 and grid.known == "position",
                _ONE_FRAME: grid.cropped and grid.shape[2] == 1,
            }
            reading.notes += [(note, truth.name) for note in applies if applies[note]]
        if any(metric.settings.get("tolerance", 0) is None for metric in self.metrics):
            for target in reading.shown:
                if self.rules.structures.tolerance(target) is None:
                    cause = f"A bare nsd takes each structure's tolerance from --labels, which gives none for {target}."
                    reading.fail(InputError(cause, "Add it there, or ask for one tolerance, such as nsd@2."))


def _is_physical(metric: Metric) -> bool:
    return metric.unit in ("mm", "ml") or "tolerance" in metric.settings or bool(metric.settings.get("min_volume"))


def _fingerprint(parts: Mapping[Key, Mask], grid: Grid) -> str:
    """Tells one truth from another, however its files were packed. Stored results hold it, so it must not change."""
    checksum = zlib_ng.crc32(f"{grid.shape} {[f'{step:.3g}' for step in grid.spacing]}".encode())
    for key in sorted(parts, key=str):
        checksum = zlib_ng.crc32(str(key).encode(errors="replace"), checksum)
        for ends in (parts[key].starts, parts[key].stops):
            checksum = zlib_ng.crc32(np.ascontiguousarray(ends, "<i8").data, checksum)
    return f"{checksum:08x}"
