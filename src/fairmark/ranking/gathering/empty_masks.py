"""A distance has no value where a mask is empty, and other tools write something else in its place.

These values count as failures, and the table is refused until `--worst` says what a failure scores:

- A distance that is 0 or empty where Dice or IoU is 0. In a table without those two metrics, precision, recall or NSD
  shows the same. The overlap may be in another file of the same algorithm, and it is read even if only the distance is
  ranked.
- A distance of 0 where the algorithm has no Dice, and another algorithm finds the target.
- An infinite distance, or a negative whole number such as -1. Such a number in place of an overlap counts as 0.

Dice is 0/0 where the truth and the prediction are both empty. Suppose that one algorithm's Dice is empty, and that
every algorithm with a value has 0. The target is then taken to be absent: the empty cell is not counted, and each 0 is
a false positive. The table must support this reading by writing `NaN`, by having cells that are empty for every
algorithm, or by a `status` column. If it does not, or if the algorithm also has empty cells where another finds the
target, the table is refused. Pass `--empty absent` or `--empty missing` to settle it.

An algorithm that has no row at all for such a case gets the worst value there, so that it cannot hide a false positive
by dropping the row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.metric import Metric
from fairmark.core.metric_names import is_distance, is_overlap, shows_overlap
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW, Status
from fairmark.io.scores.part import Blank, Part
from fairmark.ranking.gathering.merging import blanks_of

EMPTY_MEANINGS = ("absent", "missing")
_NO_OVERLAP = 1e-4  # a smoothed Dice is never quite 0


def with_empty_masks(
    scores: Scores, parts: Sequence[Part], problems: list[Problem], *, empty: str | None, partial: bool
) -> Scores:
    """With a status where a mask is empty, and infinity for each distance that must count as the worst."""
    foreign = {name for part in parts if not part.by_fairmark for name in part.scores.algorithms}
    if not (foreign and any(map(shows_overlap, scores.metrics))):
        return scores
    is_foreign = np.array([name in foreign for name in scores.algorithms])[:, None, None]
    blanks = blanks_of(parts, scores)
    if scores.per_case and not partial:
        scores = _with_lost_cases(scores, blanks, is_foreign, problems)
    overlap = _highest(scores, is_overlap)
    # Some tools give a recall of 0 where both masks are empty, so the others count only where there is no Dice or IoU.
    shown = overlap if any(map(is_overlap, scores.metrics)) else _highest(scores, shows_overlap)
    apart = (np.abs(shown) <= _NO_OVERLAP) & (scores.statuses.max(axis=3) != Status.MISSING)
    in_truth: Flags = np.max(shown > _NO_OVERLAP, axis=0)
    values, statuses = scores.values.copy(), scores.statuses.copy()
    healthy = np.zeros_like(in_truth)
    if scores.per_case and any(map(is_overlap, scores.metrics)) and apart.any():
        overlaps = np.array(list(map(is_overlap, scores.metrics)))
        absent = (statuses[..., overlaps] == Status.ABSENT).any(axis=3)
        if empty == "absent" or (empty is None and not partial):
            blank = np.where(np.isnan(overlap), blanks[..., overlaps].max(axis=3), 0)
            absent |= _rightly_empty(scores, blank, apart, in_truth, problems, is_stated=empty is not None)
        healthy = absent.any(axis=0) & ~in_truth
        statuses[absent & healthy & is_foreign] = Status.ABSENT
        statuses[(apart & healthy & is_foreign)[..., None] & (statuses >= Status.MISSED)] = Status.SPURIOUS
    has_overlaps = ~np.isnan(shown).all(axis=1, keepdims=True)
    lacks_overlap = np.isnan(shown) & in_truth & has_overlaps & scores.per_case
    for m in (m for m, metric in enumerate(scores.metrics) if is_distance(metric)):
        is_empty = np.isnan(values[..., m]) & (scores.statuses[..., m] == Status.MISSED)
        if scores.per_case and not partial:
            is_empty |= (blanks[..., m] > 0) & np.isnan(values[..., m]) & _is_measured(scores, m)
        failed = is_foreign & (((values[..., m] == 0) & (apart | lacks_overlap)) | (is_empty & apart))
        values[..., m][failed] = np.inf
        statuses[..., m] = np.where(failed, np.where(healthy, Status.SPURIOUS, Status.MISSED), statuses[..., m])
    return replace(scores, values=values, statuses=statuses)


def _highest(scores: Scores, is_wanted: Callable[[Metric], bool]) -> Floats:
    """[algorithm, case, target]: the highest value of these metrics, or NaN."""
    chosen = scores.values[..., np.array(list(map(is_wanted, scores.metrics)))]
    return np.asarray(np.fmax.reduce(chosen, axis=3, initial=np.nan))


def _with_lost_cases(scores: Scores, blanks: NDArray[np.uint8], is_foreign: Flags, problems: list[Problem]) -> Scores:
    """A case with no row is missing even for an absent target, or leaving it out could hide a false finding."""
    has_row = (scores.statuses != NO_ROW) | (blanks > 0)
    is_absent = (scores.statuses == Status.ABSENT).any(axis=0) & (scores.statuses < Status.MISSED).all(axis=0)
    lost = is_foreign[..., None] & is_absent & ~has_row.any(axis=(2, 3), keepdims=True)
    if not (lost := lost & has_row.any(axis=(1, 2), keepdims=True)).any():
        return scores
    for a in np.flatnonzero(lost.any(axis=(1, 2, 3))):
        name, cases = scores.algorithms[a], np.array(scores.cases)[lost[a].any(axis=(1, 2))]
        mend = "They get the worst value, even for a target that is absent. --partial would leave them out."
        problems.append(
            Problem("warning", f"{name} has no row for {count(len(cases), 'case')}: {some(cases, 3)}.", mend, name)
        )
    statuses = np.where(lost.any(axis=0) & (blanks > 0), Status.ABSENT, scores.statuses)
    return replace(scores, statuses=np.where(lost, Status.MISSING, statuses).astype(np.uint8))


def _is_measured(scores: Scores, m: int) -> Flags:
    """[target]: whether anyone has this metric for it."""
    return np.asarray(~np.isnan(scores.values[..., m]).all(axis=(0, 1)))


def _rightly_empty(
    scores: Scores, blank: NDArray[np.uint8], apart: Flags, in_truth: Flags, problems: list[Problem], *, is_stated: bool
) -> Flags:
    """[algorithm, case, target]: the empty overlaps that mean 0/0, where all who have a value have 0."""
    is_blank = blank > 0
    lacking = is_blank & in_truth
    unanswered: Flags = np.min(np.isnan(scores.values), axis=3)
    no_case, no_target = (unanswered.all(axis=axis, keepdims=True) for axis in (2, 1))
    found: Flags = is_blank & apart.any(axis=0) & ~in_truth
    # Those of a whole case or target that it plainly lacks are missing with the rest.
    found &= ~(no_case & lacking.any(axis=2, keepdims=True)) & ~(no_target & lacking.any(axis=1, keepdims=True))
    if not found.any():
        return found
    # The table must show that it writes 0/0 so, and the algorithm must lack nothing else in the same way.
    is_shown = (blank == Blank.NAN) | (len(blank) > 1 and is_blank.all(axis=0).any())
    lacks_cases, lacks_cells = ((lacking & rows).any(axis=(1, 2), keepdims=True) for rows in (no_case, ~no_case))
    ambiguous = found & (~is_shown | np.where(no_case, lacks_cases, lacks_cells))
    if ambiguous.any() and not is_stated:
        a, c, t = np.argwhere(ambiguous)[0]
        raise InputError(
            f"{scores.algorithms[a]} has no overlap in case {scores.cases[c]}, target {scores.targets[t]}, where "
            f"{scores.algorithms[apart[:, c, t].argmax()]} has 0. It may rightly have found nothing where there is "
            "nothing, or its result may be missing.",
            "Say which: --empty absent leaves such cells out, and --empty missing gives them the worst value.",
        )
    cause = f"In {count(int(found.any(axis=0).sum()), 'pair')} of case and target, the overlap is either empty or 0."
    mend = "The target is taken as absent: empty is left out, and 0 is a false positive. If not, pass --empty missing."
    problems.append(Problem("warning", cause, mend))
    return found
