"""The index's scans: how they are described once, and read back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines import registration
from fairmark.baselines.descriptors.codebook import learn_centres, nearest_centres
from fairmark.baselines.registration import RegistrationError
from fairmark.baselines.retrieval.cells import Cells, cell_grid
from fairmark.baselines.scans import Scan, extent, finest, upright
from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.features import Append, Arrays
from fairmark.io.volumes.volume import Grid, Volume
from fairmark.parallel.executor import Executor

VISUAL_WORDS = 512
_USUAL_VOXELS = 2_000_000  # of the median scan
_REFERENCE_VOXELS = 60_000
_SAMPLED_SCANS = 40
_SAMPLED_CELLS = 25_000
_OTHER_CELLS = 2_000  # that an SVM learns a query against
_FAINTEST = 1e-3  # a response, on the intensity's scale of 0 to 1, below which texture is noise


def unit(descriptors: NDArray[Any]) -> NDArray[Any]:
    """OpenCV's SIFT has the length 512."""
    return descriptors.reshape(-1, descriptors.shape[-1]).astype(np.float32) / 512


def nearest(descriptors: NDArray[Any], centres: NDArray[Any]) -> NDArray[np.uint16]:
    rows = descriptors.reshape(-1, descriptors.shape[-1])
    found = [nearest_centres(unit(rows[at : at + 4_096]), centres) for at in range(0, len(rows), 4_096)]
    return np.concatenate(found).astype(np.uint16)


def signature(energies: Floats) -> Floats:
    """What textures are compared by, from mean squares."""
    return np.log(np.maximum(energies, 0) + _FAINTEST**2)


def placed(reference: Scan, scan: Scan) -> tuple[Floats, str]:
    """The map from the common space into a scan. If registration fails, it aligns the centres, with the reason."""
    try:
        spacing = registration.thumbnail_spacing([reference.grid])
        shift = registration.best_shift(reference.coarser(spacing), scan.coarser(spacing))
        return registration.affine(reference, scan, shift), ""
    except (RegistrationError, InputError) as error:
        middles = extent(scan.grid).mean(axis=0) - extent(reference.grid).mean(axis=0)
        return np.column_stack([np.eye(3), middles]), error.cause if isinstance(error, InputError) else str(error)


def unplaced(failures: Mapping[str, str]) -> list[Problem]:
    listed = some((f"{name} ({why})" for name, why in failures.items()), 2)
    cause = f"{count(len(failures), 'scan')} could not be registered to the reference: {listed}."
    mend = "Only their centres are aligned, which affects only jimenez-image. Try another --reference."
    return [Problem("warning", cause, mend)] * bool(failures)


def describe_all(
    volumes: Mapping[int, Volume],
    names: Sequence[str],
    append: Append,
    *,
    spacing: float | None,
    reference: Volume | None,
    seed: int,
    executor: Executor,
) -> tuple[dict[str, Any], list[Problem]]:
    """Adds the arrays of `Gallery`, by the cases' numbers, and gives its record. It is empty if no scan can be read."""
    sizes = {case: np.ptp(extent(volume.grid), axis=0).prod() for case, volume in volumes.items()}
    middle = float(np.median(list(sizes.values())))
    native = np.median([finest(volume.grid).min() for volume in volumes.values()])
    step = spacing or float(f"{max(native, (middle / _USUAL_VOXELS) ** (1 / 3)):.3g}")
    problems, failures, described, random = list[Problem](), dict[str, str](), list[int](), np.random.default_rng(seed)

    def read(case: int) -> Cells | None:
        try:
            return Cells.read(volumes[case], step)
        except InputError as error:
            problems.append(Problem.lost(names[case], error))
            return None

    usable = (cells for case in sorted(volumes, key=lambda case: abs(sizes[case] - middle)) if (cells := read(case)))
    if (typical := next(usable, None)) is None:
        return {}, problems
    common = Scan.whole(reference, _USUAL_VOXELS) if reference else typical.scan
    coarse = (np.ptp(extent(common.grid), axis=0).prod() / _REFERENCE_VOXELS) ** (1 / 3)
    common = common.coarser(np.maximum(common.grid.spacing, coarse))

    def sample(case: int, cells: Cells | None = None) -> list[NDArray[Any]]:
        if not (cells := cells or read(case)):
            return []
        both = [array.reshape(-1, array.shape[-1]) for array in (cells.local(), cells.texture())]
        kept = np.random.default_rng([seed, case]).permutation(len(both[0]))[: _SAMPLED_CELLS // len(chosen)]
        return [array[kept] for array in both]

    chosen = random.permutation(list(volumes))[:_SAMPLED_SCANS].tolist()
    samples = list(filter(None, Executor(executor.jobs).map(sample, chosen))) or [sample(0, typical)]
    local, texture = map(np.concatenate, zip(*samples, strict=True))
    centres = learn_centres(unit(local), max(1, min(VISUAL_WORDS, len(local) // 8)), seed)
    spread = signature(np.square(texture, dtype=float)).std(axis=0).clip(0.1)
    append({"centres": centres, "others": random.permutation(local)[:_OTHER_CELLS], "spread": spread})
    append({"reference": np.where(common.seen, common.values, np.nan).astype(np.float32, "C")})

    def describe(given: tuple[int, Volume]) -> tuple[int, Arrays, str | InputError]:
        case, volume = given
        try:
            cells = Cells.read(volume, step)
        except InputError as error:
            return case, {}, InputError(error.cause, error.mend)  # without the traceback, whose frames hold voxels
        words, texture, (matrix, why) = nearest(cells.local(), centres), cells.texture(), placed(common, cells.scan)
        rows = {"cases": case, "shapes": cells.grid.shape, "origins": cells.grid.origin, "maps": matrix}
        arrays = {name: np.array([row]) for name, row in rows.items()}
        return case, arrays | {"words": words, "texture": texture.reshape(len(words), -1)}, why

    def keep(found: tuple[int, Arrays, str | InputError]) -> None:
        case, arrays, why = found
        append(arrays)
        if isinstance(why, InputError):
            problems.append(Problem.lost(names[case], why))
        elif why:
            failures[names[case]] = why
        described.append(case)
        executor.report(len(described), len(volumes))

    executor.stream(describe, volumes.items(), keep, portable=True, within=registration.one_thread)
    record = {"spacing": step, "reference": common.name, "reference_box": extent(common.grid).tolist()}
    record["reference_spacing"] = common.grid.spacing.tolist()
    return record, sorted(set(problems), key=str) + unplaced(failures)


@dataclass(frozen=True, eq=False)
class Gallery:
    """A scan's number here is its place in `cases`."""

    record: Mapping[str, Any]
    arrays: Arrays

    @property
    def cases(self) -> Ints:
        return self.arrays["cases"]

    @cached_property
    def reference(self) -> Scan:
        grid = upright("", np.array(self.record["reference_box"]), self.record["reference_spacing"])
        values = self.arrays["reference"]
        return Scan(self.record["reference"], grid, np.nan_to_num(values), ~np.isnan(values))

    @cached_property
    def word_shares(self) -> Floats:
        """Of all cells."""
        size = len(self.arrays["centres"])
        counts = np.ones(size)
        for scan in range(len(self.cases)):
            counts += np.bincount(self.words(scan).ravel(), minlength=size)
        return counts / counts.sum()

    def grid(self, scan: int) -> Grid:
        return cell_grid(self.arrays["shapes"][scan], self.arrays["origins"][scan], self.record["spacing"])

    def words(self, scan: int) -> NDArray[Any]:
        return self._cells("words", scan)[..., 0]

    def texture(self, scan: int) -> NDArray[Any]:
        return self._cells("texture", scan)

    @cached_property
    def _ends(self) -> Ints:
        return np.append(0, self.arrays["shapes"].prod(axis=1).cumsum())

    def _cells(self, name: str, scan: int) -> NDArray[Any]:
        return self.arrays[name][slice(*self._ends[scan : scan + 2])].reshape(*self.arrays["shapes"][scan], -1)
