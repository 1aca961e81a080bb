"""From one side's files for a case to masks on the truth's grid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from fairmark.core.errors import InputError, Message, some
from fairmark.core.extras import MissingExtraError
from fairmark.io.sources import File
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.arrays import Array, open_array
from fairmark.io.volumes.dicom_seg import Seg, open_seg
from fairmark.io.volumes.encoded import Encoded
from fairmark.io.volumes.runs import encode
from fairmark.io.volumes.stacking import tilted_like
from fairmark.io.volumes.volume import Grid, Note, SlicerVolume, Volume, unplaced_grid
from fairmark.parallel.executor import Executor, Item, Result
from fairmark.tasks.segmentation.lattice import Placement, may_be_cropped, place, spanning, with_overhang
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask, split_labels, union
from fairmark.tasks.segmentation.segment_notes import pairing_notes
from fairmark.tasks.segmentation.structures import Key, Structures, key_of
from fairmark.tasks.segmentation.values import CUT, Values, lone_on_value, read_masks, relabelled

_SHADES = 11  # this many unnamed values up to 255, against a binary truth, are shades of grey and not labels


class ShadesError(InputError):
    """Only a case whose truth has at most one label raises it."""


@dataclass
class CaseReading:
    """A summary of one side of a case. It holds no masks, as it is kept until the run ends."""

    shown: list[str] = field(default_factory=list)  # the targets that are there
    held: set[Key] = field(default_factory=set)  # the labels in the files, scored or not
    is_binary: bool = True  # it has at most one label
    has_spacing: bool | None = None  # of a truth that has a grid
    values: list[Values] = field(default_factory=list)  # by file
    in_place_of: list[tuple[str, str]] = field(default_factory=list)  # a false structure, and the missed one under it
    errors: list[InputError] = field(default_factory=list)
    notes: list[tuple[Note, str]] = field(default_factory=list)  # each with its file
    paths: list[Path] = field(default_factory=list)

    def fail(self, error: InputError) -> None:
        if isinstance(error, MissingExtraError):
            raise error
        kind = ShadesError if isinstance(error, ShadesError) else InputError
        self.errors.append(kind(error.cause, error.mend))  # without the traceback, whose frames hold voxels


@dataclass(frozen=True)
class ReadingRules:
    structures: Structures
    resample: bool
    threshold: float | None
    version_1: bool  # version 1 of the rules takes the stored values for labels, and ignores names and palettes
    threads: int = 1  # for one case; more than one where there are fewer cases than jobs

    @property
    def counts_overhang(self) -> bool:
        """Whether what a resampled submission marks outside the truth's grid counts."""
        return self.resample and not self.version_1

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        alone = self.threads == 1 or len(items) < 2
        return list(map(function, items)) if alone else Executor(self.threads).map(function, items)


class CaseReader:
    """Reads a case's truth, whose first file fixes the grid, and then any number of submissions."""

    def __init__(self, rules: ReadingRules, truth: CaseFiles, spacing: Sequence[float] | None) -> None:
        self._rules, self._truth, self._spacing = rules, truth, spacing
        self._truth_is_binary, self._truth_has_errors = True, False
        self._truth_label: int | None = None  # where the truth is a binary mask
        self._truth_segs: list[Seg] = []
        self.may_overhang = False  # whether the masks of the side read last may reach past the reference's grid
        self.reference: Volume | None = None
        self.on: Volume | None = None  # the grid of the last side read: the reference, perhaps tilted

    def read(self, files: CaseFiles) -> tuple[dict[Key, Mask], CaseReading]:
        reading, is_truth = CaseReading(), files is self._truth
        try:
            chosen = files.one_each()
        except InputError as error:
            reading.fail(error)
            self._truth_has_errors |= is_truth
            return {}, reading
        wanted = {file: key for key, file in chosen.items() if key is None or self._rules.structures.may_score(key)}
        if files.rtstructs and self._truth_has_errors and not self.reference:
            return {}, reading  # contours cannot be checked without a grid, and that is the truth's fault
        volumes: dict[Key | None, Volume] = {}
        # A SEG may need another file's spacing, and the largest SEG has the most slices to tell it by.
        for file in sorted(wanted, key=lambda file: (file in files.segs, file in files.segs and -file.size)):
            other = self.reference or next(iter(volumes.values()), None)
            try:
                volumes[wanted[file]] = self._open(file, files, other.grid if other else None)
            except InputError as error:
                reading.fail(error)
        parts = self._take_blanks(volumes, reading, is_truth=is_truth)
        if is_truth and volumes:
            self.reference = spanning(list(volumes.values()))
            self._truth_segs = [volume for volume in volumes.values() if isinstance(volume, Seg)]
        self.on = self.reference if is_truth or not volumes else self._grid_for(list(volumes.values()))
        self.may_overhang = any(map(may_be_cropped, filter(None, [self.on, *volumes.values()])))
        self.may_overhang |= self._rules.counts_overhang

        def attempt(key: Key | None) -> tuple[dict[Key, Mask], list[Note]] | InputError:
            try:
                if isinstance(seg := volumes[key], Seg):
                    return self._segments(seg, files, reading.held)
                return self._masks(key, volumes[key], files, reading)
            except InputError as error:
                return error

        for volume, result in zip(volumes.values(), self._rules.each(attempt, list(volumes)), strict=True):
            reading.paths += volume.paths
            if isinstance(result, InputError):
                reading.fail(result)
            else:
                parts |= {key: union([mask, parts.get(key, Mask())]) for key, mask in result[0].items()}
                reading.notes += [(note, volume.name) for note in result[1]]
        # A segment named for a group may leave out the group's other parts, as label maps turned into SEG do.
        segments = [key for key, file in chosen.items() if file in files.segs and key is not None and key in parts]
        segments += [key for key in files.keys.values() if key is not None and key in parts]
        parts |= {key: self._rules.structures.whole(key, parts) for key in segments}
        reading.values.sort(key=lambda values: values.file)  # threads finish in any order
        reading.is_binary = len(parts) < 2
        if is_truth:
            self._truth_is_binary, self._truth_has_errors = reading.is_binary, bool(reading.errors)
            self._truth_label = lone_on_value(key for key in parts if key != self._rules.structures.ignore)
        return parts, reading

    def _take_blanks(
        self, volumes: dict[Key | None, Volume], reading: CaseReading, *, is_truth: bool
    ) -> dict[Key, Mask]:
        """Slicer's empty files have no place. In the truth, one stands for the scan that it names, if it names one."""
        parts: dict[Key, Mask] = {}
        for key, volume in list(volumes.items()):
            if isinstance(volume, SlicerVolume) and volume.is_blank:
                if is_truth and volume.scan:
                    volumes[key] = replace(volume, grid=volume.scan, layers=lambda: [encode([np.zeros(1, bool)])])
                    continue
                reading.paths += volumes.pop(key).paths
                parts |= {} if key is None else {key: Mask()}
        return parts

    def _grid_for(self, submitted: Sequence[Volume]) -> Volume:
        """The volume on whose grid a submission is compared."""
        if (reference := self.reference) is None:
            return spanning(submitted)
        grid = tilted_like(reference.grid, submitted[0].grid)
        if isinstance(reference, SlicerVolume) and len(grid.extended) < len(submitted[0].grid.extended):
            grid = replace(grid, cropped=True)  # the truth is cropped to one slice of a volume
        return reference if grid is reference.grid else replace(reference, grid=grid)

    def _open(self, file: File | Array, side: CaseFiles, other: Grid | None) -> Volume:
        spacing = self._spacing
        if isinstance(file, Encoded):
            return file.volume
        if isinstance(file, Array):
            (truth,) = self._truth.all()
            assert isinstance(truth, Array)
            return open_array(file, truth, spacing)
        version_1 = self._rules.version_1
        if file in side.rtstructs:
            volume: Volume = self._open_contours(file, side)
        else:
            volume = open_seg(file, other) if file in side.segs else open_volume(file, in_any_colours=not version_1)
        if version_1 and isinstance(volume, SlicerVolume):
            volume = Volume(**{part.name: getattr(volume, part.name) for part in fields(Volume)})
        if spacing is None or side is not self._truth:
            return volume
        if volume.grid.known != "shape":
            raise InputError(
                f"{file} states its own spacing.",
                Message("Leave out {spacing}, which is only for files that state no spacing."),
            )
        if len(spacing) != (2 if volume.grid.shape[2] == 1 else 3):
            raise InputError(
                Message("{spacing} does not fit the axes of {}.", file), "Give ROW,COLUMN, or SLICE,ROW,COLUMN."
            )
        return replace(volume, grid=unplaced_grid(file, volume.grid.shape, spacing[::-1]))

    def _open_contours(self, file: File, side: CaseFiles) -> Seg:
        from fairmark.tasks.segmentation.rtstruct_reading import open_on_scan, open_on_truth

        structures = self._rules.structures

        def is_used(name: str) -> bool:
            key = key_of(name)
            return structures.may_score(key) and bool(structures.names(key) or key in (structures.ignore, "ignore"))

        return (
            open_on_scan(file, side, is_used) if side is self._truth else open_on_truth(file, self.reference, is_used)
        )

    def _place(self, volume: Volume, *, is_truth: bool) -> Placement:
        reference = self.on or volume
        try:
            window = place(volume, reference, resample=self._rules.resample and not is_truth)
            if self._rules.counts_overhang and not is_truth:
                return with_overhang(window, volume, reference.grid)
            return window
        except InputError as error:
            mend = f"Save all of a case's truth on one grid, that of {reference.name}."
            raise InputError(error.cause, mend if is_truth else error.mend) from None

    def _threshold(self, side: CaseFiles) -> float | None:
        if self._rules.version_1:
            return None if side is self._truth else self._rules.threshold
        return side.threshold(self._rules.threshold)

    def _segments(self, seg: Seg, side: CaseFiles, held: set[Key]) -> tuple[dict[Key, Mask], list[Note]]:
        """A segment goes by its label, as its number means nothing outside its file."""
        is_truth = side is self._truth
        placement = self._place(seg, is_truth=is_truth)
        keys = {number: key_of(segment.label) for number, segment in seg.segments.items()}
        parts = {key: Mask() for key in keys.values() if self._rules.structures.may_score(key)}
        layers = seg.layers(self._threshold(side))
        for runs in layers:
            masks = {n: mask for n, mask in split_labels(runs, seg.grid.shape).items() if keys[n] in parts}
            held.update(keys[number] for number in masks)
            for number, mask in placement.moved(masks, seg.grid.shape).items():
                parts[keys[number]] = union([mask, parts[keys[number]]])
        notes = [placement.note, CUT if any(runs.cut for runs in layers) else None, *seg.grid_notes]
        return parts, [*filter(None, notes), *pairing_notes(seg, keys, [] if is_truth else self._truth_segs)]

    def _masks(
        self, key: Key | None, volume: Volume, side: CaseFiles, reading: CaseReading
    ) -> tuple[dict[Key, Mask], list[Note]]:
        rules, is_truth = self._rules, side is self._truth
        placement = self._place(volume, is_truth=is_truth)
        masks, values, notes = read_masks(
            volume, side, rules.structures, self._threshold(side), version_1=rules.version_1
        )
        if key is None and not side.keys and not rules.version_1 and (label := lone_on_value(masks)):
            masks = {self._binary_label(label, is_truth=is_truth): masks[label]}
        keys = self._keys(key, volume, side, list(masks))
        # A named label is matched by its name, so the checks of numbering leave it out.
        reading.values.append(values._replace(labels=[label for label in values.labels if label not in side.keys]))
        reading.held.update(found for found in keys.values() if key is None or found == key)
        parts = relabelled(placement.moved({label: masks[label] for label in keys}, volume.grid.shape), keys)
        return parts if key is None else {key: Mask(), **parts}, list(filter(None, [placement.note, *notes]))

    def _binary_label(self, label: int, *, is_truth: bool) -> int:
        """A mask of 0 and 255 is the same as one of 0 and 1."""
        structures = self._rules.structures
        if is_truth or self._truth_label is None or (structures.names(label) and structures.explains(label)):
            return structures.binary_label(label)
        return self._truth_label

    def _keys(self, key: Key | None, volume: Volume, side: CaseFiles, labels: list[int]) -> dict[int, Key]:
        """What each value of a file stands for: itself or its name in a label map, else the file's structure."""
        structures, is_truth = self._rules.structures, side is self._truth
        if key is None:
            strange = [label for label in labels if not structures.explains(label) and label not in side.keys]
            if not is_truth and self._truth_is_binary and len(strange) >= _SHADES and 128 <= max(strange) <= 255:
                raise ShadesError(
                    f"{volume.name} holds {len(labels)} values up to {max(labels)}: an 8-bit probability map or a "
                    "blurred mask, not a label map.",
                    Message(
                        "Save it as 0 and 1, or binarise it with {threshold} 128. If the values are labels, "
                        "name them in "
                        "{labels}.",
                        for_entrants="Save it as 0 and 1.",
                    ),
                )
            return {label: named for label in labels if (named := side.keys.get(label, label)) is not None}
        # A submission's 0 and 255 is a mask, even where 255 is the truth's ignore label.
        inside = [label for label in labels if label != structures.ignore or (labels == [label] and not is_truth)]
        if len(inside) > 1:
            raise InputError(
                f"{volume.name} is named as one structure, but holds the values {some(labels)}.",
                Message(
                    "Save it as 0 and 1, or binarise it with {threshold}. If it is a whole label map, name it after "
                    "its case; if it is the scan, move it away.",
                    for_entrants="Save it as 0 and 1. If it is a whole label map, name it after its case.",
                ),
            )
        return {label: key if label in inside else label for label in labels}
