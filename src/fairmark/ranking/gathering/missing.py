"""What an empty cell means depends on the other algorithms. A warning gives the counts.

| The case and target are empty | Status | Counts as |
|---|---|---|
| for every algorithm | `absent` | nothing |
| for only some algorithms | `missing` | the metric's worst value |
| for only some, with `--partial` | `skipped` | nothing |
| in published means | `skipped` | nothing |

A table does not say how large the image was, so a distance has no worst value until you give one: `--worst 370`, or
`--worst hd95=370 --worst assd=100`. A result folder keeps the statuses that it was scored with.

An algorithm that skipped anything that another has is not ranked at `all` or in the consensus. It is ranked on each
target that it has, over its own cases, and each test uses the cases that both algorithms have.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.status import NO_ROW, Status


def fill_missing(
    scores: Scores, worst: Mapping[str | None, float], problems: list[Problem], *, partial: bool
) -> Scores:
    """A cell that is empty for all is absent. One that is empty for some is missing, or with `partial` skipped."""
    failed = np.isinf(scores.values)  # distances of masks that do not overlap, as `with_empty_masks` marks them
    scores = replace(scores, values=np.where(failed, np.nan, scores.values))
    values, statuses = scores.values.copy(), scores.statuses.copy()
    empty = statuses == NO_ROW
    if not scores.per_case:
        statuses[empty] = Status.SKIPPED
        lacking = np.zeros_like(empty)
    else:
        # Where a false finding costs one algorithm, another must not escape it by leaving out the whole case.
        charged = ((statuses == Status.SPURIOUS) & (failed | ~np.isnan(values))).any(axis=0)
        due = (statuses >= Status.INVALID).any(axis=0) | (charged & empty.all(axis=(2, 3), keepdims=True))
        if not scores.task:  # a target that another algorithm was scored on is not absent, whatever a row says
            empty |= (statuses == Status.ABSENT) & np.isnan(values) & (statuses >= Status.MISSED).any(axis=0)
        lacking = empty & due
        statuses[lacking] = Status.SKIPPED if partial else Status.MISSING
        # A task may have no such row at all, as a lesion site has no `fp`.
        statuses[empty & ~due & (~empty.all(axis=0) | (not scores.task))] = Status.ABSENT
        if not partial:
            _check_overlap(scores, ~empty, lacking)
            _check_pooled(scores, empty.all(axis=(2, 3)) & lacking.any(axis=(2, 3)))
    unscored = np.isnan(values) & (statuses >= Status.INVALID) & (lacking | (not scores.task)) & (statuses != Status.OK)
    unscored |= failed
    if scores.task:  # a pooled value rests on the evidence, and a value that is empty for all stays so
        unscored &= ~(np.isnan(values).all(axis=0) | np.array([metric.pooled for metric in scores.metrics]))
    open_ended = any(metric.floor is None for metric in scores.metrics)
    for m, metric in enumerate(scores.metrics):
        usual = worst.get(None, metric.floor) if metric.floor is None or not open_ended else metric.floor
        cells, value = unscored[..., m], worst.get(str(metric).casefold(), usual)
        if value is None and failed[..., m].any():
            raise _failed_distances(scores, m, failed[..., m])
        if cells.any():
            values[..., m][cells] = _checked_worst(scores, m, cells, value, problems)
        if (missed := cells & (failed[..., m] | (statuses[..., m] == Status.MISSED))).any():
            cause = f"{metric} has no usable value for {count(int(missed.sum()), 'missed or spurious target')}."
            problems.append(Problem("warning", cause, f"Each counts as {value:g}."))
    if np.isnan(values).all() and not any(metric.pooled for metric in scores.metrics):
        raise InputError(
            "Every score is empty, so there is nothing to rank.", "Check the column that holds the scores."
        )
    problems += [
        _missing_warning(scores, int(a), lacking[a], partial=partial)
        for a in np.flatnonzero(lacking.any(axis=(1, 2, 3)))
    ]
    if not scores.task and (absent := int((empty & ~lacking).all(axis=(0, 3)).sum())) and scores.per_case:
        cause = f"{absent:,} of the {empty[0, ..., 0].size:,} pairs of case and target are empty for every algorithm."
        problems.append(Problem("warning", cause, "Those targets are taken to be absent, and are left out."))
    if partial and not lacking.any() and (statuses == Status.MISSING).any():
        cause = "--partial changes nothing here: these missing cases were given the worst value when they were scored."
        problems.append(Problem("warning", cause, "To leave cases out, list the others in --cases."))
    if worst and not unscored.any() and (statuses == Status.MISSING).any():
        cause = "--worst changes nothing here: the missing cases of a result already have a value."
        problems.append(Problem("warning", cause, "Rank the tables that it was made from."))
    return replace(scores, values=values, statuses=statuses)


def _failed_distances(scores: Scores, m: int, failed: Flags) -> InputError:
    a, c, t = np.argwhere(failed)[0]
    case = f"case {scores.cases[c]}, " if scores.per_case else ""
    return InputError(
        f"{scores.metrics[m]} is 0, empty or infinite {count(int(failed.sum()), 'time')} where nothing overlaps, first "
        f"for {scores.algorithms[a]} in {case}target {scores.targets[t]}. That is a failure, not a perfect distance.",
        "Say what a failure counts as with --worst X, such as the image's diagonal.",
    )


def _checked_worst(scores: Scores, m: int, cells: Flags, value: float | None, problems: list[Problem]) -> float:
    metric: Metric = scores.metrics[m]
    if value is None:
        a, c, t = np.argwhere(cells)[0]
        raise InputError(
            f"{metric} is empty or infinite {count(int(cells.sum()), 'time')}, first for {scores.algorithms[a]} in "
            f"case {scores.cases[c]}, target {scores.targets[t]}, and it has no worst value to count instead.",
            "Give one with --worst X, such as the image's diagonal. --partial leaves empty cells out instead.",
        )
    if not metric.bounds[0] <= value <= metric.bounds[1]:
        raise InputError(f"--worst {value:g} cannot be a value of {metric}.", "Give a value within its range.")
    if beyond := int((metric.sign * scores.values[..., m] < metric.sign * value).sum()):
        cause = f"--worst {value:g} is better than {count(beyond, 'value')} of {metric} in the scores."
        problems.append(
            Problem("warning", cause, "An algorithm could then gain by leaving a case out. Give a worse value.")
        )
    return value


def _missing_warning(scores: Scores, a: int, lacking: Flags, *, partial: bool) -> Problem:
    name = scores.algorithms[a]
    given = scores.statuses[a] != NO_ROW
    whole = [scores.cases[c] for c in np.flatnonzero(lacking.any(axis=(1, 2)) & ~given.any(axis=(1, 2)))]
    cause = f"{name} lacks {count(int(lacking.sum()), 'value')} that others have"
    cases = int(lacking.any(axis=(1, 2)).sum())
    cause += f", in {count(cases, 'case')}" + (f": {some(whole, 3)}." if len(whole) == cases else ".")
    if targets := [scores.targets[t] for t in np.flatnonzero(lacking.any(axis=(0, 2)) & ~given.any(axis=(0, 2)))]:
        cause += f" It has none for {some(targets)}."
    if partial and name in scores.repeats and not (given & ~lacking & (scores.statuses[a] >= Status.INVALID)).any():
        return Problem("warning", cause, "That run is left out of its algorithm's mean.", name)
    if partial:
        return Problem("warning", cause, "They are skipped, so it is unranked at `all`.", name)
    return Problem("warning", cause, "They are missing, and get the worst value. --partial would leave them out.", name)


def _check_overlap(scores: Scores, given: Flags, lacking: Flags) -> None:
    """Two algorithms that share no case, or no target, were not scored on the same thing or do not spell it alike."""
    for kind, names, axes in (
        (("case", scores.cases, (2, 3)), ("target", scores.targets, (1, 3))) if lacking.any() else ()
    ):
        has: Flags = given.max(axis=axes)
        alone = has.any(axis=1) & ~(has & (has.sum(axis=0) > 1)).any(axis=1)
        if alone.any() and has.any(axis=1).sum() > 1:
            a = int(alone.argmax())
            raise InputError(
                f"{scores.algorithms[a]} shares no {kind} with any other algorithm: it has "
                f"{some((names[i] for i in np.flatnonzero(has[a])), 2)}, and they have "
                f"{some((names[i] for i in np.flatnonzero(has.any(axis=0) & ~has[a])), 2)}.",
                f"Name the {kind}s alike. Results on different collections need a column called collection; "
                "entries that each cover only a part need --partial.",
            )


def _check_pooled(scores: Scores, unscored: Flags) -> None:
    """A case has no worst value in a pooled metric: in a healthy scan, to give no mark is the best answer."""
    if unscored.any() and any(metric.pooled for metric in scores.metrics):
        a = int(unscored.any(axis=1).argmax())
        cases = [scores.cases[c] for c in np.flatnonzero(unscored[a])]
        raise InputError(
            f"{scores.algorithms[a]} was not scored on {count(len(cases), 'case')} that another was: {some(cases, 3)}.",
            "Score all with the same --cases. Or rank on the cases in common, with --cases or --partial.",
        )
