"""Scans are divided into cells of 4 x 4 x 4 voxels, at the spacing of the index. A topic is represented by the cells in
the middle 70% of each side of its box, and by at least two cells along each side. A case has no box, so it is scored by
its best window of the same size.

A box should span at least 12 voxels at the spacing of the index. A box under 6 voxels gets a warning.

SURF is not in OpenCV's wheels, so upright SIFT is used instead. It is computed on the axial slice through each cell,
and quantised to 512 visual words.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairmark.baselines.boxes import box_in, drawn
from fairmark.baselines.retrieval.cells import Cells, window_means
from fairmark.baselines.retrieval.gallery import Gallery, nearest, placed, signature, unit, unplaced
from fairmark.baselines.retrieval.reading.layout import Case
from fairmark.baselines.scans import around, corners, covered, extent, part, part_under, resampled, upright
from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Problem
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.scans import open_scan
from fairmark.io.volumes.volume import Grid, Volume

_CORE = 0.7  # of a box's sides. A lesion is roundish, so the rest is mostly what lies around it.
_MOST_CELLS = 1_000  # of the box, and of the organ, that the SVM learns from
_GAMMA = 2.0  # for descriptors of length 1
_FEEDBACK = 5  # the first cases, whose windows join the query
_FEEDBACK_WEIGHT = 0.75  # Rocchio's usual one


@dataclass(frozen=True, eq=False)
class Region:
    size: tuple[int, ...]  # of the box's core, in cells
    local: NDArray[Any]  # [cell in the core, value]
    texture: NDArray[Any]
    organ: NDArray[Any]  # as `local`, of the organ's cells that lie away from the box
    reach: NDArray[Any]  # [corner, axis] in the common space: the organ, and the box with its own size to spare

    @classmethod
    def of(cls, name: str, topic: Case, gallery: Gallery) -> tuple[Region, list[Problem]]:
        assert topic.scan and topic.box
        volume = open_scan(topic.scan)
        box, problems = box_in(topic.box, volume)
        cells = Cells.read(volume, gallery.record["spacing"])
        if (longest := np.ptp(box, axis=0).max()) < cells.grid.spacing[0] * 1.5:
            cause = (
                f"The box of {name} is {longest:.3g} mm long, but a cell of the index is "
                f"{cells.grid.spacing[0]:.3g} mm."
            )
            mend = f"The search will mostly match its surroundings. Index with --spacing {longest / 8:.2g} or less."
            problems.append(Problem("warning", cause, mend, case=name))
        inside, local = _under(cells.grid, box), cells.local()
        reach, organ = box + np.outer([-1, 1], np.ptp(box, axis=0)), np.zeros(cells.grid.shape, bool)
        if topic.mask:
            try:
                organ, organ_box = _organ(open_volume(topic.mask), volume, cells.grid)
                reach = around(np.vstack([reach, organ_box]))
            except InputError as error:
                problems.append(Problem("warning", error.cause, f"The box is used without it. {error.mend}", case=name))
        organ[part_under(cells.grid, upright(name, box, cells.grid.spacing), 1)[1]] = False
        matrix, why = placed(gallery.reference, cells.scan)
        common = np.linalg.solve(matrix[:, :3], (corners(reach) - matrix[:, 3]).T).T
        rows = [array[inside].reshape(-1, array.shape[-1]) for array in (local, cells.texture())]
        region = cls(local[inside].shape[:3], rows[0], rows[1], local[organ], common)
        return region, problems + unplaced({name: why} if why else {})


def _organ(mask: Volume, volume: Volume, cells: Grid) -> tuple[Flags, Floats]:
    box, voxels, grid = drawn(mask, volume)
    whole = extent(volume.grid)
    if (box[0] >= whole[1]).any() or (box[1] <= whole[0]).any():
        raise InputError(f"{mask.name} lies outside {volume.name}.", "Save it with the scan's header.")
    return (resampled(voxels, grid, cells, 0) > 0) & covered(grid, cells), box


def _under(cells: Grid, box: Floats) -> tuple[slice, ...]:
    """The cells of the box's core. It takes at least two a side, since every scan has a match for a single cell."""
    sizes = np.clip(np.rint(_CORE * np.ptp(box, axis=0) / cells.spacing), 2, cells.shape)
    first = np.clip(
        np.rint((box.mean(axis=0) - cells.origin) / cells.spacing - (sizes - 1) / 2), 0, cells.shape - sizes
    )
    return tuple(slice(int(start), int(start + size)) for start, size in zip(first, sizes, strict=True))


class ImageSearch:
    """The search for one topic. Each method scores every scan, and `allowed` marks those that may be returned."""

    def __init__(self, gallery: Gallery, region: Region, allowed: Flags) -> None:
        self._gallery, self._region, self._allowed = gallery, region, allowed
        self._first: tuple[Floats, Floats] | None = None

    def scores(self, name: str) -> Floats:
        return BY_IMAGE[name](self)

    def choi(self) -> Floats:
        """An SVM learns to separate the topic's cells from the collection's cells and from the rest of the topic's
        organ. A window's score is the mean margin of its visual words.
        """
        from sklearn.svm import SVC

        gallery, region = self._gallery, self._region
        box, organ = (rows[:: 1 + len(rows) // _MOST_CELLS] for rows in (region.local, region.organ))
        rows = unit(np.concatenate([box, gallery.arrays["others"], organ]))
        model = SVC(gamma=_GAMMA, class_weight="balanced").fit(rows, np.arange(len(rows)) < len(box))
        margins = model.decision_function(gallery.arrays["centres"])
        scans = map(gallery.words, range(len(gallery.cases)))
        return expit([window_means(margins[words], region.size).max() for words in scans])

    def jimenez(self) -> Floats:
        """The similarity of texture. It compares the log energies of the intensity and of a second-order 3D Riesz
        wavelet, at wavelengths of 4, 8 and 16 voxels. The filters follow the patient's axes. Every scan is mapped to
        the reference scan by an affine registration, and windows are searched only where the topic's organ and box lie
        in that common space.
        """
        gallery, region = self._gallery, self._region
        wanted, scores = signature(np.square(region.texture, dtype=float).mean(axis=0)), np.zeros(len(gallery.cases))
        for scan, matrix in enumerate(gallery.arrays["maps"]):
            grid = gallery.grid(scan)
            low, high = np.rint((around(region.reach @ matrix[:, :3].T + matrix[:, 3]) - grid.origin) / grid.spacing)
            if (cells := gallery.texture(scan)[part(grid, low.astype(int), high.astype(int) + 1)[1]]).size:
                found = signature(window_means(np.square(cells, dtype=np.float32), region.size))
                distance = np.sqrt(np.square((found - wanted) / gallery.arrays["spread"]).mean(axis=3).min())
                scores[scan] = 1 / (1 + distance)
        return scores

    def bag_of_words(self) -> Floats:
        """The cosine similarity of two bags of visual words, in which rare words count most."""
        query, windows = self._first_pass()
        return windows @ query

    def with_feedback(self) -> Floats:
        """Like `zhang-bovw`, after the best 5 windows have been added to the query (Rocchio, 1971)."""
        query, windows = self._first_pass()
        found = windows[self._allowed]
        query = query + _FEEDBACK_WEIGHT * found[np.argsort(-found @ query, kind="stable")[:_FEEDBACK]].mean(axis=0)
        return _windows(self._gallery, query, self._region) @ query / np.linalg.norm(query)

    def _first_pass(self) -> tuple[Floats, Floats]:
        """The box's bag, and each scan's best window for it."""
        if self._first is None:  # on Python 3.11 a cached_property would make all topics wait for one lock
            query = _bag(self._gallery, nearest(self._region.local, self._gallery.arrays["centres"]))
            self._first = query, _windows(self._gallery, query, self._region)
        return self._first


BY_IMAGE = {
    "choi-image": ImageSearch.choi,
    "jimenez-image": ImageSearch.jimenez,
    "zhang-bovw": ImageSearch.bag_of_words,
    "zhang-feedback": ImageSearch.with_feedback,
}


def _bag(gallery: Gallery, words: NDArray[Any]) -> Floats:
    shares = gallery.word_shares
    bag = np.sqrt(np.bincount(words.ravel(), minlength=len(shares))) * np.log1p(1 / shares)
    return bag / np.linalg.norm(bag)


def _windows(gallery: Gallery, query: Floats, region: Region) -> Floats:
    """[scan, word]: the bag of the window where the query's words are most overrepresented."""
    gains, bags = np.log1p(query**2 / np.square(query).sum() / gallery.word_shares), []
    for words in map(gallery.words, range(len(gallery.cases))):
        means = window_means(gains[words], region.size)
        first = np.unravel_index(means.argmax(), means.shape)
        bags.append(_bag(gallery, words[tuple(slice(at, at + n) for at, n in zip(first, region.size, strict=True))]))
    return np.array(bags)
