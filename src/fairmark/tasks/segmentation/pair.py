"""One structure in the truth and in a submission: the counts and distances that the metrics are made of."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np

from fairmark.core.arrays import Flags, Floats, Indices
from fairmark.core.cache import cached_property
from fairmark.io.volumes.volume import Grid, Shape
from fairmark.tasks.segmentation.elements import surface_elements
from fairmark.tasks.segmentation.masks import Mask, unpack
from fairmark.tasks.segmentation.nearby import near_squares, rows_of_ball, zero_if_within
from fairmark.tasks.segmentation.nearest import distances_to

Made = TypeVar("Made")
Search = Callable[[Indices, Mask], "Directed"]  # from each point to a mask


class UndefinedError(Exception):
    """The metric has no value for this submission, such as an empty one, and takes its worst."""


class Space:
    """How to measure on a grid."""

    def __init__(self, grid: Grid, ignored: int = 0) -> None:
        self.grid, self.shape, self.axes, self.sheared = grid, grid.shape, grid.extended, grid.sheared
        self.voxels = math.prod(grid.shape) - ignored
        self._steps = grid.axes if self.sheared else np.diag(grid.spacing)
        self.voxel_mm3 = abs(float(np.linalg.det(grid.axes) if self.sheared else grid.spacing.prod()))
        self.voxel_ml = self.voxel_mm3 / 1000
        self.given_axes = list(grid.array_axes or range(3))  # in the order of the user's array or file
        self.corner = np.zeros(3, np.int64)  # where the truth's first voxel lies in the masks

    def widened(self, shape: Shape, further: int, step: int) -> Space:
        """For masks that reach past the truth. Only their outside voxels are added, and the diagonal stays."""
        space = copy.copy(self)
        space.shape, space.voxels, space.corner = shape, self.voxels + further, np.array(unpack(np.array(step)))
        return space

    def reversed(self) -> Space:
        """With the spacing of the first and the third axis exchanged."""
        space = copy.copy(self)
        space._steps, space.sheared = np.diag(self.grid.spacing[::-1]), False
        return space

    @property
    def finest_step(self) -> float:
        return float(self.grid.spacing[self.axes or [0]].min())

    def steps(self, unit: str) -> Floats:
        return np.eye(3) if unit == "voxel" else self._steps

    def diagonal(self, unit: str) -> float:
        if not self.sheared:
            sides = (self.steps(unit).diagonal() * self.grid.shape).tolist()
            return math.hypot(*(sides[axis] for axis in self.axes))
        edges = (self.steps(unit) * self.grid.shape)[:, self.axes]
        return max(math.hypot(*edges @ signs) for signs in product((1, -1), repeat=len(self.axes)))


@dataclass(frozen=True)
class Directed:
    """The distances from one side's points to the other side, and each point's area if they are weighted.

    The far ones cost the most, and neither HD95 nor a surface Dice usually needs them. So they wait until asked for.
    """

    known: Floats  # infinite where it is only known to be `reach` or more
    areas: Floats | None = None
    reach: float = math.inf
    find_all: Callable[[], Floats] | None = None

    @classmethod
    def to_mask(cls, steps: Floats, points: Indices, goal: Mask) -> Directed:
        sites, spacing = goal.keys(), steps.diagonal()
        if np.count_nonzero(steps) > np.count_nonzero(spacing):
            return cls(distances_to(points, sites, steps))
        squares, reach = near_squares(points, sites, spacing)
        known = np.sqrt(squares)

        def find_all() -> Floats:
            distances, is_far = known.copy(), np.isinf(known)
            distances[is_far] = distances_to(points[is_far], goal.keys(), steps)
            return distances

        return cls(known, None, reach, find_all) if np.isinf(known).any() else cls(known)

    @cached_property
    def distances(self) -> Floats:
        return self.find_all() if self.find_all else self.known

    def __add__(self, other: Directed) -> Directed:
        areas = None if self.areas is None or other.areas is None else np.concatenate([self.areas, other.areas])
        known, reach = np.concatenate([self.known, other.known]), min(self.reach, other.reach)
        if not (self.find_all or other.find_all):
            return Directed(known, areas)
        return Directed(known, areas, reach, lambda: np.concatenate([self.distances, other.distances]))

    def mean(self) -> float:
        return float(self.distances.mean() if self.areas is None else np.average(self.distances, weights=self.areas))

    def share_within(self, tolerance: float) -> float:
        is_within = (self.known if tolerance < self.reach else self.distances) <= tolerance
        if self.areas is None:
            return np.count_nonzero(is_within) / len(is_within)
        return float(np.average(is_within, weights=self.areas))

    def percentile(self, percent: float, *, interpolate: bool = True, strict: bool = False) -> float:
        if not len(self.known):
            return 0.0
        if percent == 100:
            return float(self.distances.max())
        if self.areas is not None and strict:
            order = np.lexsort((self.areas, self.distances))
            shares = self.areas[order].cumsum() / self.areas[order].sum()
            return float(self.distances[order[min(shares.searchsorted(percent / 100), len(order) - 1)]])
        if self.areas is not None:
            order = self.distances.argsort()
            covered = self.areas[order].cumsum()
            # The slack keeps the order of summing from deciding an exact tie.
            return float(self.distances[order[covered.searchsorted(covered[-1] * (percent / 100 - 1e-12))]])
        rank, part = divmod((len(self.known) - 1) * percent, 100)
        is_known = np.count_nonzero(self.known < math.inf) >= rank + 2
        low, *high = np.sort(self.known if is_known else self.distances)[int(rank) : int(rank) + 2].tolist()
        return float(low + (high[0] - low) * part / 100 if high and interpolate else low)


class Pair:
    def __init__(self, truth: Mask, submission: Mask, space: Space, tolerance: float | None = None) -> None:
        self.truth, self.submission, self.space, self.tolerance = truth, submission, space, tolerance
        self._shared = truth & submission
        self.tp = self._shared.size()
        self.fp = submission.size() - self.tp
        self.fn = truth.size() - self.tp
        self.tn = space.voxels - self.tp - self.fp - self.fn
        self.instances: tuple[Sequence[Mask], Sequence[Mask]] | None = None  # where labels tell the objects apart
        self._remembered: dict[Hashable, Any] = {}

    @property
    def table(self) -> tuple[int, int, int, int]:
        return self.tp, self.fp, self.fn, self.tn

    @property
    def products(self) -> tuple[int, int]:
        """As for fuzzy masks: the sum of the two memberships' product, and that of their squares."""
        return self.tp, 2 * self.tp + self.fp + self.fn

    def arrays(self) -> tuple[Flags, Flags, tuple[float, ...]]:
        """The truth, the submission and the spacing, as a custom metric takes them."""
        truth, submission = (np.zeros(self.space.shape, bool, order="F") for _ in range(2))
        truth[unpack(self.truth.keys())] = submission[unpack(self.submission.keys())] = True
        axes = self.space.given_axes
        ours, theirs = (mask.reshape(mask.shape[: len(axes)]).transpose(axes) for mask in (truth, submission))
        return ours, theirs, tuple(np.linalg.norm(self.space.steps("mm"), axis=0)[axes].tolist())

    def remembered(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What several metrics need is made once."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def within(self, region: Callable[[Mask], Mask]) -> Pair:
        """The same with each mask cut to a region."""
        pair = Pair(region(self.truth), region(self.submission), self.space, self.tolerance)
        if self.instances:
            ours, theirs = (list(filter(None, map(region, side))) for side in self.instances)
            pair.instances = ours, theirs
        return pair

    def distances(self, surface: str, unit: str, *, tolerance: float | None = None) -> tuple[Directed, Directed]:
        """From the truth to the submission, and back. With surface `none`, from every voxel that the other lacks.

        With a tolerance, they need only lie on the right side of it, which is quicker to find.
        """
        if not (self.truth and self.submission):
            raise UndefinedError
        steps = self.space.steps(unit)
        between: Mapping[str, Callable[[Floats, Search], tuple[Directed, Directed]]] = {
            "voxel": partial(self._between_voxels, Mask.surface),
            "full": partial(self._between_voxels, Mask.full_surface),
            "area": self._between_elements,
            "none": self._between_solids,
        }
        is_needless = tolerance is not None and (surface, unit) not in self._remembered
        if is_needless and (ball := rows_of_ball(tolerance or 0, steps)):
            return between[surface](steps, lambda points, goal: Directed(zero_if_within(ball, points, goal)))
        return self.remembered((surface, unit), lambda: between[surface](steps, partial(Directed.to_mask, steps)))

    def forget(self) -> None:
        """Free the distances and components, once every metric has seen them."""
        self._remembered.clear()

    def _between_voxels(
        self, surface: Callable[[Mask, Sequence[int]], Mask], _: Floats, search: Search
    ) -> tuple[Directed, Directed]:
        ours, theirs = surface(self.truth, self.space.axes), surface(self.submission, self.space.axes)
        shared = ours & theirs
        zeros = Directed(np.zeros(shared.size()))
        there, back = (
            zeros + search(start.less_part(shared).keys(), goal) for start, goal in ((ours, theirs), (theirs, ours))
        )
        return there, back

    def _between_elements(self, steps: Floats, search: Search) -> tuple[Directed, Directed]:
        def directed(start: Mask, areas: Floats, goal: Mask) -> Directed:
            apart, distances = start - goal, np.zeros(len(areas))
            distances[start.places_of(apart)] = search(apart.keys(), goal).distances
            return Directed(distances, areas)

        ours, theirs = (surface_elements(mask, self.space.axes, steps) for mask in (self.truth, self.submission))
        return directed(*ours, theirs[0]), directed(*theirs, ours[0])

    def _between_solids(self, _: Floats, search: Search) -> tuple[Directed, Directed]:
        def directed(start: Mask, goal: Mask) -> Directed:
            # Where the axes are at right angles, the nearest voxel of a mask lies on its surface.
            sites = goal if self.space.sheared else goal.surface(self.space.axes)
            return search(start.less_part(self._shared).keys(), sites)

        return directed(self.truth, self.submission), directed(self.submission, self.truth)
