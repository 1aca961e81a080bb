"""From one side's files for a case to masks on the truth's grid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from fairmark.core.errors import InputError, some
from fairmark.core.extras import MissingExtraError
from fairmark.core.parallel import Workers
from fairmark.formats.sources import File
from fairmark.formats.volumes import open_volume
from fairmark.formats.volumes.arrays import Array, open_array
from fairmark.formats.volumes.dicom_seg import Seg, open_seg
from fairmark.formats.volumes.runs import read_runs
from fairmark.formats.volumes.stacking import tilted_like
from fairmark.formats.volumes.volume import Grid, Note, Volume, unplaced_grid
from fairmark.tasks.segmentation.lattice import Placement, place, spanning
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask, split_labels, union
from fairmark.tasks.segmentation.segments import doubts, segment_keys
from fairmark.tasks.segmentation.structures import Key, Structures

Item = TypeVar("Item")
Result = TypeVar("Result")

_CUT = Note(
    "cut at the threshold, into label 1.",
    "That suits a probability map. It would merge or erase the labels of a label map.",
)
_SHADES = 11  # this many unnamed values up to 255, against a binary truth, are shades of grey and not labels


class ShadesError(InputError):
    """Only a case whose truth has at most one label raises it."""


@dataclass
class Reading:
    """What came of reading one side of a case. It outlives the masks, so it holds none."""

    shown: list[str] = field(default_factory=list)  # the targets that are there
    held: set[Key] = field(default_factory=set)  # the labels in the files, whatever the truth makes of them
    is_binary: bool = True  # it has at most one label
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
    resample: bool = False
    threshold: float | None = None
    threads: int = 1  # for one case; more than one where there are fewer cases than jobs

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        alone = self.threads == 1 or len(items) < 2
        return list(map(function, items)) if alone else Workers(self.threads).map(function, items)


class CaseReader:
    """Reads a case's truth, whose first file fixes the grid, and then any number of submissions."""

    def __init__(self, rules: ReadingRules, truth: CaseFiles, spacing: Sequence[float] | None) -> None:
        self._rules, self._truth, self._spacing = rules, truth, spacing
        self._truth_is_binary = True
        self._truth_segs: list[Seg] = []
        self.reference: Volume | None = None
        self.on: Volume | None = None  # that of the side read last: the reference, perhaps with a submission's tilt

    def read(self, files: CaseFiles) -> tuple[dict[Key, Mask], Reading]:
        """Where either side is a SEG, the masks may reach past the reference's grid."""
        reading, is_truth = Reading(), files is self._truth
        try:
            chosen = files.one_each()
        except InputError as error:
            reading.fail(error)
            return {}, reading
        wanted = {file: key for key, file in chosen.items() if key is None or self._rules.structures.may_score(key)}
        volumes: dict[Key | None, Volume] = {}
        # A SEG may need another file's spacing, and the largest SEG has the most slices to tell it by.
        for file in sorted(wanted, key=lambda file: (file in files.segs, file in files.segs and -file.size)):
            other = self.reference or next(iter(volumes.values()), None)
            try:
                volumes[wanted[file]] = self._open(file, files, other.grid if other else None)
            except InputError as error:
                reading.fail(error)
        if is_truth and volumes:
            self.reference = spanning(list(volumes.values()))
            self._truth_segs = [volume for volume in volumes.values() if isinstance(volume, Seg)]
        self.on = self.reference
        if self.on and volumes and not is_truth:
            grid = tilted_like(self.on.grid, next(iter(volumes.values())).grid)
            self.on = self.on if grid is self.on.grid else replace(self.on, grid=grid)

        def attempt(key: Key | None) -> tuple[dict[Key, Mask], list[Note]] | InputError:
            try:
                if isinstance(seg := volumes[key], Seg):
                    return self._segments(seg, reading.held, is_truth=is_truth)
                return self._masks(key, volumes[key], reading.held, is_truth=is_truth)
            except InputError as error:
                return error

        parts: dict[Key, Mask] = {}
        for volume, result in zip(volumes.values(), self._rules.each(attempt, list(volumes)), strict=True):
            reading.paths += volume.paths
            if isinstance(result, InputError):
                reading.fail(result)
            else:
                parts |= {key: union([mask, parts.get(key, Mask())]) for key, mask in result[0].items()}
                reading.notes += [(note, volume.name) for note in result[1]]
        # A segment named for a group may leave out the group's other parts, as label maps turned into SEG do.
        segments = [key for key, file in chosen.items() if file in files.segs and key is not None and key in parts]
        parts |= {key: self._rules.structures.whole(key, parts) for key in segments}
        reading.is_binary = len(parts) < 2
        if is_truth:
            self._truth_is_binary = reading.is_binary
        return parts, reading

    def _open(self, file: File | Array, side: CaseFiles, other: Grid | None) -> Volume:
        spacing = self._spacing
        if isinstance(file, Array):
            (truth,) = self._truth.all()
            assert isinstance(truth, Array)
            return open_array(file, truth, spacing)
        volume = open_seg(file, other) if file in side.segs else open_volume(file)
        if spacing is None or side is not self._truth:
            return volume
        if volume.grid.known != "shape":
            raise InputError(f"{file} states its own spacing.", "Leave out --spacing, which is for files that do not.")
        if len(spacing) != (2 if volume.grid.shape[2] == 1 else 3):
            raise InputError(f"--spacing does not fit the axes of {file}.", "Give one step an axis: ROW,COLUMN.")
        return replace(volume, grid=unplaced_grid(file, volume.grid.shape, spacing[::-1]))

    def _place(self, volume: Volume, *, is_truth: bool) -> Placement:
        reference = self.on or volume
        try:
            return place(volume, reference, resample=self._rules.resample and not is_truth)
        except InputError as error:
            mend = f"Save all of a case's truth on one grid, that of {reference.name}."
            raise InputError(error.cause, mend if is_truth else error.mend) from None

    def _threshold(self, *, is_truth: bool) -> float | None:
        """One above 1 would cut any map of whole numbers, so it is for submissions alone."""
        return None if is_truth and (self._rules.threshold or 0) > 1 else self._rules.threshold

    def _segments(self, seg: Seg, held: set[Key], *, is_truth: bool) -> tuple[dict[Key, Mask], list[Note]]:
        placement, keys = self._place(seg, is_truth=is_truth), segment_keys(seg)
        parts = {key: Mask() for key in keys.values() if self._rules.structures.may_score(key)}
        layers = seg.layers(self._threshold(is_truth=is_truth))
        for runs in layers:
            masks = {n: mask for n, mask in split_labels(runs, seg.grid.shape).items() if keys[n] in parts}
            held.update(keys[number] for number in masks)
            for number, mask in placement.moved(masks, seg.grid.shape).items():
                parts[keys[number]] = union([mask, parts[keys[number]]])
        notes = [placement.note, _CUT if any(runs.cut for runs in layers) else None, *seg.doubts]
        return parts, [*filter(None, notes), *doubts(seg, [] if is_truth else self._truth_segs)]

    def _masks(
        self, key: Key | None, volume: Volume, held: set[Key], *, is_truth: bool
    ) -> tuple[dict[Key, Mask], list[Note]]:
        placement = self._place(volume, is_truth=is_truth)
        runs = read_runs(volume, threshold=self._threshold(is_truth=is_truth), ignore=self._rules.structures.ignore)
        masks = split_labels(runs, volume.grid.shape)
        held.update(masks if key is None else [key] * bool(masks))
        keys = self._keys(key, volume, list(masks), is_truth=is_truth)
        parts = {keys[label]: mask for label, mask in placement.moved(masks, volume.grid.shape).items()}
        if key is not None:
            parts.setdefault(key, Mask())
        return parts, list(filter(None, [placement.note, _CUT if runs.cut else None]))

    def _keys(self, key: Key | None, volume: Volume, labels: list[int], *, is_truth: bool) -> dict[int, Key]:
        """What each value of a file stands for: itself in a label map, and the structure in a structure's file."""
        structures = self._rules.structures
        if key is None:
            strange = [label for label in labels if not structures.mentions(label)]
            if not is_truth and self._truth_is_binary and len(strange) >= _SHADES and 128 <= max(strange) <= 255:
                raise ShadesError(
                    f"{volume.name} holds {len(labels)} values up to {max(labels)}: an 8-bit probability map or a "
                    "blurred mask, not a label map.",
                    "Save it as 0 and 1, or cut it with --threshold 128. If they are labels, name them in --labels.",
                )
            return {label: label for label in labels}
        # A submission's 0 and 255 is a mask, even where 255 is the truth's ignore label.
        own = [label for label in labels if label != structures.ignore or (labels == [label] and not is_truth)]
        if len(own) > 1:
            raise InputError(
                f"{volume.name} is named as one structure, but holds the values {some(labels)}.",
                "Save it as 0 and 1, or cut it with --threshold. If it is a whole label map, name it after its case; "
                "if it is the scan, move it away.",
            )
        return {label: key if label in own else label for label in labels}
