"""Multi-atlas segmentation registers the most similar labelled scans (the atlases) to a new scan, and fuses their
labels. This kind of method covered the most structures in VISCERAL's Anatomy3 benchmark. The details are fairmark's
choices.

First, the intensities are scaled from 0 to 1 between the percentiles 0.5 and 99.5. A scan with more than --voxels
voxels is shrunk to about that size, and its labels are interpolated back at the end. All atlases stay in memory, at 6
bytes for each voxel.

Second, the atlases are ranked by the correlation of their thumbnails with the scan's, at the best of all shifts.
Origins and fields of view can therefore differ. Rotations are not searched, so the patients must lie in the same
position.

Third, SimpleITK registers the best atlases to the scan. It fits an affine map by correlation, matches the histograms,
and then runs symmetric demons. Both steps need scans of the same modality.

Last, the atlases vote at each voxel. Each atlas has 27 patches of 3 x 3 x 3 voxels around that voxel, and each patch
votes for its label with the weight `1 / (mean squared difference + 0.0001)^2`.

A registration has failed if the two scans correlate by less than 0.3, or if it mirrors the atlas or stretches it 2.5
times or more. The failure is reported, and the next best atlas is used instead. An atlas that is the scan itself, or a
copy with rescaled intensities, is not used unless it is the only atlas.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fairmark.baselines import registration
from fairmark.baselines.registration import RegistrationError
from fairmark.baselines.scans import Pieces, Scan, part, part_under, resampled
from fairmark.baselines.segmentation.outlines import Outlines, check_numbering, in_key_order
from fairmark.baselines.segmentation.patches import Voter, fused
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.volumes.volume import Grid, Volume
from fairmark.parallel.executor import Executor
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.structures import Key


@dataclass(frozen=True, eq=False)
class Atlas:
    """Structures may overlap, so each combination of them has a code, and one map of those is warped."""

    case: str
    scan: Scan
    codes: NDArray[Any]
    held: Mapping[Key, NDArray[Any]]  # the codes of each structure
    spellings: Mapping[Key, str]
    is_map: bool
    table: tuple[str, Mapping[int, str]]

    @classmethod
    def read(cls, case: str, volume: Volume, labels: CaseFiles, voxels: int) -> Atlas:
        scan, outlines = Scan.whole(volume, voxels), Outlines.read(labels, volume)
        pieces = Pieces(outlines.masks.values(), volume.grid.shape)
        codes = np.zeros(len(pieces.sizes), np.int64)
        for inside in (pieces.inside(mask) for mask in outlines.masks.values() if mask):
            codes[inside] = codes.max() + 1 + np.unique(codes[inside], return_inverse=True)[1]
        held = {key: np.unique(codes[pieces.inside(mask)]) for key, mask in outlines.masks.items()}
        painted = resampled(pieces.painted(codes), volume.grid, scan.grid, 0)
        return cls(case, scan, painted, held, outlines.spellings, outlines.is_map, outlines.table)

    def judges(self, key: Key) -> bool:
        return key in self.held or (self.is_map and isinstance(key, int))


@dataclass(frozen=True, eq=False)
class Segmented:
    layers: Callable[[], Iterator[tuple[str | None, NDArray[Any]]]]  # each is made when it is written
    grid: Grid
    atlases: list[str]
    problems: list[Problem]


def unlike_in_size(scan: Scan, atlases: Sequence[Atlas]) -> InputError | None:
    usual = statistics.median_low(atlas.scan.diagonal for atlas in atlases)
    cause = f"{scan.name} is {scan.diagonal:.4g} mm across, but most atlases are {usual:.4g} mm."
    return None if 0.1 < scan.diagonal / usual < 10 else InputError(cause, "Check its header's spacing and units.")


def _is_copy(one: Scan, other: Scan) -> bool:
    return one.grid.shape == other.grid.shape and np.allclose(one.values, other.values, atol=5e-3)


class MultiAtlas:
    def __init__(self, atlases: Sequence[Atlas], wanted: int, voxels: int) -> None:
        check_numbering(atlas.table for atlas in atlases)
        self._atlases, self._wanted, self._voxels = atlases, wanted, voxels
        self.keys = in_key_order(key for atlas in atlases for key in atlas.held)
        self._spacing = registration.thumbnail_spacing([atlas.scan.grid for atlas in atlases])
        self._thumbnails = {atlas: atlas.scan.coarser(self._spacing) for atlas in atlases}

    def segment(self, volume: Volume, executor: Executor) -> Segmented:
        """An atlas that is this very scan takes no part, so the atlases' own folder gives a leave-one-out trial."""
        scan = Scan.whole(volume, self._voxels)
        if unlike := unlike_in_size(scan, self._atlases):
            raise unlike
        others = [atlas for atlas in self._atlases if not _is_copy(atlas.scan, scan)]
        voters, failures = self._registered(scan, others or self._atlases, executor)
        alone = Problem(
            "warning", f"{volume.name} is itself the only atlas.", "Its score will be too good. Add other atlases."
        )
        mend = "Check that the scans show the same part of the body in the same modality, and check their headers."
        listed = some((f"{atlas.case} ({why})" for atlas, why in failures.items()), 2)
        if not voters:
            raise InputError(f"No atlas could be registered to {volume.name}: {listed}.", mend)
        cause = f"{count(len(failures), 'registration')} to {volume.name} failed, and the others were used: {listed}."
        cause += " As most failed, the result is doubtful." * (len(failures) >= len(voters))
        exclusive = all(atlas.is_map for atlas in self._atlases)
        layers = fused(scan.values, list(voters.values()), executor, exclusive=exclusive)
        spellings = {key: text for atlas in reversed(self._atlases) for key, text in atlas.spellings.items()}
        return Segmented(
            partial(_named, layers, self.keys, None if exclusive else spellings, scan.grid, volume.grid),
            volume.grid,
            [atlas.case for atlas in voters],
            [Problem("warning", cause, mend)] * bool(failures) + [alone] * (not others),
        )

    def _registered(
        self, scan: Scan, atlases: Sequence[Atlas], executor: Executor
    ) -> tuple[dict[Atlas, Voter], dict[Atlas, str]]:
        """The next closest takes the place of one that fails. A structure that none of those has adds an atlas."""
        thumbnail, voters, failures = scan.coarser(self._spacing), dict[Atlas, Voter](), dict[Atlas, str]()
        found = executor.map(lambda atlas: registration.best_shift(thumbnail, self._thumbnails[atlas]), atlases)
        shifts = dict(zip(atlases, found, strict=True))
        waiting = sorted(atlases, key=lambda atlas: -shifts[atlas].correlation)

        def register(atlas: Atlas) -> Voter | str:
            try:
                matrix = registration.affine(scan, atlas.scan, shifts[atlas])
                values, codes, reaches = registration.deformed(scan, atlas.scan, atlas.codes, matrix)
            except RegistrationError as error:
                return str(error)
            holds = np.transpose([np.isin(np.arange(codes.max() + 1), atlas.held.get(key, ())) for key in self.keys])
            return Voter(values, codes, holds, np.array(list(map(atlas.judges, self.keys))), reaches)

        while batch := waiting[: max(0, self._wanted - len(voters))] or self._for_the_rest(waiting, list(voters)):
            waiting = [atlas for atlas in waiting if atlas not in batch]
            for atlas, outcome in zip(batch, executor.map(register, batch), strict=True):
                if isinstance(outcome, Voter):
                    voters[atlas] = outcome
                else:
                    failures[atlas] = outcome
        return voters, failures

    def _for_the_rest(self, waiting: Sequence[Atlas], used: Sequence[Atlas]) -> list[Atlas]:
        unjudged = [key for key in self.keys if not any(atlas.judges(key) for atlas in used)]
        return [atlas for atlas in waiting if any(map(atlas.judges, unjudged))][:1]


def _named(
    layers: Sequence[NDArray[Any]], keys: Sequence[Key], spellings: Mapping[Key, str] | None, source: Grid, goal: Grid
) -> Iterator[tuple[str | None, NDArray[Any]]]:
    """Without `spellings`, the one layer is a label map."""
    if spellings is None:
        yield None, _finer(layers[0], keys, source, goal)
        return
    for key, mask in zip(keys, layers, strict=True):
        yield spellings.get(key, str(key)), _finer(mask.view(np.uint8), [1], source, goal)


def _finer(numbers: NDArray[Any], labels: Sequence[Any], source: Grid, goal: Grid) -> NDArray[Any]:
    """On the scan's own grid. Each label is interpolated, so that outlines have no steps; the largest share wins."""
    found, best, taken = (np.zeros(goal.shape, kind) for kind in (np.min_scalar_type(max(labels)), np.uint8, np.uint8))
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        if box:
            cropped, window = part(source, *np.transpose([(span.start - 1, span.stop + 1) for span in box]))
            there, place = part_under(goal, cropped, 0)
            share = resampled((numbers[window] == number) * np.uint8(200), cropped, there, 1)
            found[place][share > best[place]] = labels[number - 1]
            best[place] = np.maximum(best[place], share)
            taken[place] += share
    for plane, most, total in zip(found, best, taken, strict=True):
        plane[most.astype(int) + total <= 200] = 0  # the background's share is the largest
    return found
