"""fairmark checks the volumes more strictly than picai_eval does.

- Where a map cannot be used, picai_eval stops. fairmark scores that scan as invalid.
- picai_eval ignores the headers. fairmark compares them: a map on another grid is invalid, and a flipped map is flipped
  back, with a warning.
- In a mask, picai_eval truncates fractions and treats negative labels as lesions. fairmark refuses such a mask.
- If no scan has a lesion, picai_eval gives an AP of 0. fairmark leaves `ap` empty.
- picai_eval reads `.npy` and `.npz` files. fairmark does not, because they do not state a grid.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from fairmark.core.arrays import keep_freed_memory
from fairmark.core.errors import InputError, Message, MissingCases, Problem, count, safe_to_show, some, with_nearest
from fairmark.core.inputs import Submission
from fairmark.core.names import in_order, modality_of
from fairmark.io.volumes import FORMATS, volume_stem
from fairmark.io.volumes.volume import Note, Volume
from fairmark.parallel.executor import Executor
from fairmark.tasks.base import Answer, Coverage, Job, Truth
from fairmark.tasks.detection.maps.blobs import (
    Blobs,
    ProbabilitiesError,
    map_blobs,
    opened,
    read_confidences,
    read_lesions,
)
from fairmark.tasks.detection.maps.files import Source, Sources, find_maps, find_truth
from fairmark.tasks.segmentation.alignment import IDENTITY
from fairmark.tasks.segmentation.lattice import place

_SMALL_FILE = 100_000  # bytes
_MIXED = Note(
    "a blob holds several values, and takes the highest as its confidence.",
    "Give each blob one value, and keep blobs from touching.",
    safe=True,
)
_ABOVE_ONE = Note(
    "a confidence is above 1. Only the order of the confidences counts, so it is scored as it is.",
    "Check that all maps use one scale.",
    safe=True,
)
_TURNED = Note(
    "its voxels are stored in another order or extent than the truth's, and are matched by the two headers.",
    "picai_eval ignores the headers, and would give another score.",
    safe=True,
)


@dataclass(frozen=True, eq=False)
class Scan:
    """The truth of one scan."""

    volume: Volume  # for its grid; the voxels have been read
    lesions: Blobs

    @property
    def fingerprint(self) -> str:
        """Tells one truth from another, whatever its format and grades. Stored results hold it."""
        numbers = np.concatenate([self.volume.grid.shape, self.lesions.mask.starts, self.lesions.mask.stops])
        return f"{zlib_ng.crc32(numbers.astype('<i8').tobytes()):08x}"


@dataclass(frozen=True, eq=False)
class TrueMasks:
    scans: dict[str, Scan]  # those that are scored and could be read
    sources: Mapping[str, Source]  # also of those that a list of cases leaves out


@dataclass(frozen=True, eq=False)
class Maps:
    blobs: dict[str, Blobs]  # by scan, of the maps that can be used
    invalid: frozenset[str] = frozenset()


class _Reading(NamedTuple):
    blobs: Blobs
    name: str
    notes: list[Note]
    paths: tuple[Path, ...]


def read_truth(job: Job) -> Truth[TrueMasks]:
    """A mask that cannot be read is an error among the problems, so that `check` can go on."""
    sources = find_truth(job.truth)
    listing = job.cases and job.cases.renamed(lambda name: name if name in sources else volume_stem(name) or name)
    cases = list(listing.rows) if listing else in_order(sources)
    if listing:
        listing.check_header(sources.__contains__)
        if lacking := [case for case in cases if case not in sources]:
            raise InputError(
                f"{listing.source} lists {with_nearest(lacking, sources, 3)}, for which the truth has no mask.",
                "Spell the names as the truth does. A scan without lesions needs a mask of zeros.",
            )
    keep_freed_memory()
    masks = [sources[case] for case in cases]
    read = _executor_for(masks, job).map(_read_scan, masks, portable=True)
    scans = {case: scan for case, scan in zip(cases, read, strict=True) if isinstance(scan, Scan)}
    problems = [Problem.of(error) for error in read if isinstance(error, InputError)]
    problems += _noted((scan.volume.name, scan.volume.notes) for scan in scans.values())
    paths = [path for scan in scans.values() for path in scan.volume.paths]
    strata = {"modality": list(map(modality_of, cases))}
    return Truth(cases, TrueMasks(scans, sources), listing, strata, [replace(p, safe=False) for p in problems], paths)


def _executor_for(sources: Sequence[Source], job: Job) -> Executor:
    """Small files take little but Python's own time, for which threads only queue."""
    is_light = sum(source.size for source in sources) < _SMALL_FILE * len(sources)
    return replace(job.executor, jobs=1) if is_light else job.executor


def _read_scan(source: Source) -> Scan | InputError:
    try:
        volume = opened(source)
        return Scan(volume, read_lesions(source, volume))
    except InputError as error:
        return error


def files_of(submission: Submission, truth: Truth[TrueMasks]) -> tuple[Sources, dict[str, str]]:
    """By scan, whether or not it is scored: its maps, and their fold."""
    sources: Sources = {}
    folds: dict[str, str] = {}
    for fold, part in submission.parts.items():
        with safe_to_show():
            found = find_maps(submission.name, part, truth.data.sources).sources
        for scan, files in found.items():
            sources[scan], folds[scan] = sources.get(scan, []) + files, fold
    return sources, folds


def read_submission(submission: Submission, truth: Truth[TrueMasks], job: Job) -> Answer[Maps]:
    name, scans = submission.name, truth.data.scans
    if isinstance(ready := submission.parts.get(""), Maps):  # the truth itself
        return Answer(ready, [""] * len(truth.cases))
    sources, folds = files_of(submission, truth)
    if sources.keys().isdisjoint(truth.cases):
        cause = f"{name} has no map of a scan that is scored, such as {truth.cases[0]}: it has {some(sources, 3)}."
        raise InputError(cause, f"Name each map after its scan: {truth.cases[0]}_detection_map.nii.gz.", safe=True)
    cases = [case for case in scans if case in sources]
    executor = _executor_for([sources[case][0] for case in cases], job)
    read = executor.map(_read_map, [(sources[case], scans[case].volume) for case in cases], portable=True)
    readings = {case: one for case, one in zip(cases, read, strict=True) if isinstance(one, _Reading)}
    faults = {case: one for case, one in zip(cases, read, strict=True) if isinstance(one, InputError)}
    problems = [*_lost(name, faults, len(cases), in_memory=not isinstance(next(iter(submission.parts.values())), Path))]
    problems += _noted((one.name, one.notes) for one in readings.values())
    # A challenge must not tell which further scans its truth has.
    if strays := in_order(scan for scan in sources if scan not in truth.cases):
        cause = f"{name} has {count(len(strays), 'map')} of scans that are not scored: "
        cause += f"{with_nearest(strays, [case for case in truth.cases if case not in sources], 3)}."
        mend = "They are left out. If they are scans without lesions, each needs a mask of zeros in the truth."
        problems.append(Problem("warning", cause, mend, safe=True))
    maps = Maps({case: one.blobs for case, one in readings.items()}, frozenset(faults))
    paths = [path for one in readings.values() for path in one.paths]
    return Answer(maps, list(map(folds.get, truth.cases)), problems, paths)


def _read_map(given: tuple[Sequence[Source], Volume]) -> _Reading | InputError:
    sources, truth = given
    if sources[1:]:
        return InputError(f"{sources[0]} and {sources[1]} are maps of one scan.", "Keep one.")
    try:
        volume = opened(sources[0])
        try:
            window = place(volume, truth)
        except InputError as error:
            raise InputError(error.cause, "Save it on the grid of the input image, with that image's header.") from None
        masks = window.moved(read_confidences(sources[0], volume), volume.grid.shape)
        blobs, is_mixed = map_blobs(volume, masks)
    except InputError as error:
        return error
    is_turned = window.shape != truth.grid.shape or not np.array_equal(window.matrix, IDENTITY)
    notes = {_MIXED: is_mixed, _ABOVE_ONE: (blobs.values > 1).any(), _TURNED: is_turned}
    found = [*volume.notes, *filter(None, [window.note]), *(note for note, holds in notes.items() if holds)]
    return _Reading(blobs, volume.name, found, volume.paths)


def _lost(name: str, faults: Mapping[str, InputError], maps: int, *, in_memory: bool) -> Iterator[Problem]:
    """A fault costs its scan. It stops the run where a score would only hide that the whole entry is wrong."""
    soft = [fault for fault in faults.values() if isinstance(fault, ProbabilitiesError)]
    if faults and (in_memory or len(faults) == maps or 2 * len(soft) >= maps):
        first = [*soft, *faults.values()][0]
        others = f" {len(faults):,} of the {maps:,} maps of {name} cannot be used." * (len(faults) > 1)
        yield Problem("error", first.cause + others, first.mend, safe=True)
    else:
        yield from (replace(Problem.lost(case, fault), safe=True) for case, fault in faults.items())


def _noted(files: Iterable[tuple[str, Iterable[Note]]]) -> list[Problem]:
    names: dict[Note, list[str]] = {}
    for name, notes in files:
        for note in notes:
            names.setdefault(note, []).append(name)
    return [Problem("warning", f"{some(on, 3)}: {note.cause}", note.mend, safe=note.safe) for note, on in names.items()]


def missing(name: str, scans: Sequence[str], total: int) -> Problem:
    cause = f"{name} lacks {len(scans):,} of the {count(total, 'scan')}: {some(scans, 3)}."
    mend = "Each counts as a wrong answer. Where nothing was found, give a map of zeros."
    listed = Message("{} To score only some scans, list them in {cases}.", mend, for_entrants=mend)
    return MissingCases("warning", cause, listed, safe=True)


def coverage(submission: Submission, truth: Truth[TrueMasks]) -> Coverage:
    found = find_maps(submission.name, submission.parts[""], truth.data.sources)
    return Coverage(
        unanswered=[case for case in truth.cases if case not in found.sources],
        unknown=[scan for scan in found.sources if scan not in truth.cases],
        formats=FORMATS,
        unreadable=found.unreadable,
    )


def truth_as_maps(truth: TrueMasks) -> Maps:
    return Maps({case: replace(scan.lesions, values=np.ones(len(scan.lesions))) for case, scan in truth.scans.items()})
