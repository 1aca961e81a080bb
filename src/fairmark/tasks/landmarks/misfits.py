"""A submission is refused if one of these changes would make its typical error four times smaller:

- Negating x and y, in all cases or in one.
- Swapping two axes, such as rows and columns.
- Mirroring an axis, or scaling it by a quarter or more, as is needed after the images were resized.
- Swapping landmarks, such as left and right, or renaming most of them. The first 300 landmarks are compared.

Correct the files, or pass `--as-given` to score them as they are. The checks need at least three points, and the check
for mirroring and scaling needs six.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import mean_of_known
from fairmark.core.errors import some

FAR_BETTER = 4  # times smaller an error
FEWEST_POINTS = 3  # below which any better fit may be chance
FEWEST_FOR_A_FIT = 6  # of a scale or a mirror
_MOST_COMPARED = 300  # landmarks, each with every other
_MOST_CASES = 50  # in that comparison
_NEGATED = "x and y negated, as between RAS and LPS"


@dataclass(frozen=True)
class Misfit:
    change: str  # follows "with"
    error: float
    error_after: float
    is_of_the_system: bool = False
    case: str = ""  # if only one shows it


def find_misfit(
    true: Floats,
    given: Floats,
    steps: Floats,
    cases: Sequence[str],
    landmarks: Sequence[str],
    *,
    is_system_assumed: bool,
) -> Misfit | None:
    """Positions are [case, landmark, axis], as they were written. `steps` turns them into the unit of the errors."""
    both = ~np.isnan(true[..., 0] + given[..., 0])
    if not both.any():
        return None
    ours, theirs, scale = true[both], given[both], steps[both.nonzero()[0]]

    def error_of(moved: Floats) -> float:
        return float(np.median(np.linalg.norm((moved - ours) * scale, axis=1)))

    error, axes = error_of(theirs), true.shape[2]
    negation = np.array([-1, -1, 1][:axes])
    negated = error_of(theirs * negation)
    if negated < error and (is_system_assumed or (len(ours) >= FEWEST_POINTS and FAR_BETTER * negated < error)):
        return Misfit(_NEGATED, error, negated, is_of_the_system=True)
    if len(ours) < FEWEST_POINTS:
        return None
    for one, other in combinations(range(axes), 2):
        order = np.arange(axes)
        order[[one, other]] = other, one
        if FAR_BETTER * (after := error_of(theirs[:, order])) < error:
            return Misfit(f"{'xyz'[one]} and {'xyz'[other]} swapped", error, after)
    change, moved = _rescaled(ours, theirs)
    if change and FAR_BETTER * (after := error_of(moved)) < error:
        return Misfit(change, error, after)
    true, given = true * steps[:, None], given * steps[:, None]
    before, flipped = (mean_of_known(np.linalg.norm(given * signs - true, axis=2), axis=1) for signs in (1, negation))
    for c in np.flatnonzero((FAR_BETTER * flipped < before) & (both.sum(axis=1) > FEWEST_POINTS))[:1].tolist():
        return Misfit(_NEGATED, before[c], flipped[c], case=cases[c])
    return _mixed_names(true, given, landmarks)


def _rescaled(true: Floats, given: Floats) -> tuple[str, Floats]:
    """Each axis that follows the truth closely, but backwards or on another scale, fitted to it."""
    changes, moved = [], given.copy()
    for axis in range(true.shape[1]) if len(true) >= FEWEST_FOR_A_FIT else ():
        ours, theirs = true[:, axis], given[:, axis]
        if (
            not (ours.std() > 1e-9 and theirs.std() > 1e-9)
            or abs(correlation := np.corrcoef(ours, theirs)[0, 1]) < 0.95
        ):
            continue
        slope = correlation * ours.std() / theirs.std()
        is_scaled = not 0.8 < abs(slope) < 1.25
        if slope < 0 or is_scaled:
            moved[:, axis] = ours.mean() + slope * (theirs - theirs.mean())
            changes.append(f"{'xyz'[axis]} " + (f"multiplied by {slope:.3g}" if is_scaled else "mirrored"))
    return some(changes), moved


def _mixed_names(true: Floats, given: Floats, landmarks: Sequence[str]) -> Misfit | None:
    """Landmarks that keep landing on another: left for right, or numbered differently."""
    answered = np.flatnonzero((~np.isnan(true[..., 0] + given[..., 0])).any(axis=1))
    chosen = answered[:: -(-len(answered) // _MOST_CASES)]
    true, given = true[chosen, :_MOST_COMPARED], given[chosen, :_MOST_COMPARED]
    distances = np.array([np.linalg.norm(given[:, [n]] - true, axis=2) for n in range(true.shape[1])])
    seen = (~np.isnan(distances)).sum(axis=1)  # [given, true]
    medians = np.take_along_axis(np.sort(distances, axis=1), seen[:, None] // 2 % len(chosen), axis=1)[:, 0]
    medians = np.where(np.isnan(medians), np.inf, medians)
    own, nearest, least = medians.diagonal(), medians.argmin(axis=1), medians.min(axis=1)
    moved = np.flatnonzero(np.isfinite(own) & (FAR_BETTER * least < own)).tolist()
    pairs = [n for n in moved if n < nearest[n] and nearest[n] in moved and nearest[nearest[n]] == n]
    is_repeated = any(seen[n, nearest[n]] >= FEWEST_POINTS for n in pairs)
    if is_repeated or len(pairs) >= max(2, len(own) / 10):
        exchanged = some((f"{landmarks[n]} for {landmarks[nearest[n]]}" for n in pairs), 3)
        return Misfit(f"landmarks swapped ({exchanged})", float(own[pairs].mean()), float(least[pairs].mean()))
    if len(set(nearest[moved])) >= max(4, 0.6 * len(own)):
        renamed = some((f"{landmarks[n]} as {landmarks[nearest[n]]}" for n in moved), 3)
        return Misfit(f"landmarks renamed ({renamed})", float(own[moved].mean()), float(least[moved].mean()))
    return None
