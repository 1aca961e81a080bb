"""Signs, in a file's first rows, that its numbers do not mean what their columns say."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from fairmark.core.errors import some
from fairmark.tasks.retrieval.reading.batch import Batch
from fairmark.tasks.retrieval.reading.faults import LineFault

SAMPLE = 300  # rows

_SAY_SO = "start the file with the line: topic document score."
_HIGHEST_FIRST = "Give the best document the highest score: only the scores order a run."
_ALL_TIED, _NOT_RANKS = "all tied", "not ranks"
_BY_CHANCE = 4  # so many numbers may tie, rise or count 1, 2, 3 without meaning anything
_Topics = Sequence[Sequence[float]]  # for each topic, one column's numbers down the file


def _fault(level: Literal["ambiguous", "warning"], cause: str, mend: str, needs: str = "") -> LineFault:
    return LineFault(level, mend, [(0, cause)], needs=needs)


def _number(given: Any) -> float:
    try:
        return float(given.replace(",", ".") if isinstance(given, str) else given)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def is_number(text: str) -> bool:
    return not math.isnan(_number(text))


def number_faults(columns: Mapping[str, Sequence[Any]], *, named: bool) -> Iterator[LineFault]:
    """`columns` hold the first rows, by role. `named`: a header says what they are."""
    rows: dict[str, list[int]] = {}
    for row, topic in enumerate(columns["topic"]):
        rows.setdefault(str(topic), []).append(row)
    numbers = {
        role: [[_number(columns[role][row]) for row in places] for places in rows.values() if places[1:]]
        for role in columns.keys() & {"score", "position", "rank", "grade"}
    }
    if numbers.get("score"):
        ids = [[str(columns["document"][row]) for row in places] for places in rows.values() if places[1:]]
        yield from _of_scores(numbers["score"], numbers.get("position", []), ids, named=named)
    elif numbers.get("rank") and not named:
        yield from _of_ranks(numbers["rank"])
    elif (grades := numbers.get("grade")) and all(
        column[2:] and _count_up(column) and column[0] == 1 for column in grades
    ):
        cause, mend = "its grades count 1, 2, 3 in each topic, as ranks do", "Give the judgements first, then the run."
        yield _fault("ambiguous" if max(map(len, grades)) > _BY_CHANCE else "warning", cause, mend)
    if "tag" in columns and "position" in columns:
        yield from _of_tags(columns["tag"], columns["position"], rows)


def confirmed(batches: Sequence[ScorePattern]) -> set[str]:
    """The patterns that the whole run has. One topic of equal scores, or a sample of shuffled ranks, is not enough."""
    held = {_ALL_TIED: all(batch.all_tied for batch in batches), _NOT_RANKS: not all(batch.ranks for batch in batches)}
    return {name for name, holds in held.items() if holds}


class ScorePattern(NamedTuple):
    """What the values of one batch look like."""

    all_tied: bool  # within each topic
    ranks: bool  # each topic's values add up as its ranks would, which are held negated

    @classmethod
    def of(cls, batch: Batch) -> ScorePattern:
        values, topic, sizes = batch.frame["value"].to_numpy(), batch.topic, batch.sizes
        if len(values) > 1 and topic[0] == topic[1] and values[0] > max(values[1], 0):  # as in most runs
            return cls(all_tied=False, ranks=False)
        one_of_each = np.zeros(len(sizes))
        one_of_each[topic] = values
        all_tied = bool((values == one_of_each[topic]).all())
        if (values[:1] > 0).any():
            return cls(all_tied, ranks=False)
        from_zero = -np.bincount(topic, values, len(sizes)) - sizes * (sizes - 1) / 2
        return cls(all_tied, bool(((from_zero == 0) | (from_zero == sizes)).all()))


def read_as_scores() -> LineFault:
    cause = "its third column holds no ranks, so it is read as scores, the highest first"
    return _fault("warning", cause, f"To confirm that, {_SAY_SO}")


def several_tags(tags: Sequence[str]) -> Iterator[LineFault]:
    """A file with several tags is scored as one run, with a warning."""
    if len(distinct := list(dict.fromkeys(tags))) > 1:
        cause = f"it has several tags or names of runs, such as {some(distinct[:3])}"
        yield _fault("warning", cause, "It is read as one run. If it holds several, give each its own file.")


def _of_scores(scores: _Topics, ranks: _Topics, ids: Sequence[Sequence[str]], *, named: bool) -> Iterator[LineFault]:
    """The scores rise with the ranks, as distances do, or they rise down a three-column file without a header. To fix
    this, negate the distances.

    Within every topic all scores are equal, and the ranks give a different order from the ids. Use the negated rank as
    the score. If no rank contradicts the order of the ids, or the run has only a few lines, it is ordered by id with a
    warning instead.

    The scores count 1, 2, 3 and the ranks do not. Swap the two columns.
    """
    steps, moves = _steps(scores), _steps(ranks)
    gains = [step * move for step, move in zip(steps, moves, strict=False) if move]
    if steps[1:] and not any(steps):
        cause = "a topic's scores are all equal, so ids would decide the order"
        if len(steps) >= _BY_CHANCE and not all(map(_last_id_first, ranks, ids)):
            yield _fault("ambiguous", f"{cause}, and not its ranks", _HIGHEST_FIRST, _ALL_TIED)
        else:
            yield _fault("warning", cause, _HIGHEST_FIRST, _ALL_TIED)
    elif gains[1:] and any(gains) and all(gain >= 0 for gain in gains):
        cause = "in its first rows the scores rise with the ranks, as distances do, so the last rank would come first"
        yield _fault("ambiguous", cause, _HIGHEST_FIRST)
    elif ranks and all(map(_count_up, scores)) and not all(sorted(column) == _counted(column) for column in ranks):
        yield _fault(
            "ambiguous", "its scores count 1, 2, 3 and its ranks do not", "Put the rank first, and then the score."
        )
    elif not named and not ranks and min(steps) >= 0 and sum(step > 0 for step in steps) >= _BY_CHANCE:
        cause = "in its first rows the scores rise down each topic, as distances do, so the last line would come first"
        yield _fault("ambiguous", cause, _HIGHEST_FIRST)


def _of_ranks(ranks: _Topics) -> Iterator[LineFault]:
    """The file has three columns and no header, and the whole numbers in the last column neither rise nor are each
    topic's ranks. Add the header `topic document score` or `topic document rank`.
    """
    if all(map(_are_ranks, ranks)):
        return
    cause = "its third column would be read as MS MARCO's rank, the lowest first, though it does not count 1, 2, 3"
    mend = "Start the file with the line 'topic document score', or 'topic document rank'."
    steps = _steps(ranks)
    if min(steps) >= 0 and any(steps):  # the order of the lines agrees
        yield _fault("warning", cause.replace("would be", "is"), f"If it holds scores, {_SAY_SO}")
    else:
        yield _fault("ambiguous", cause, mend, "" if max(steps) <= 0 else _NOT_RANKS)


def _of_tags(tags: Sequence[Any], ranks: Sequence[Any], rows: Mapping[str, Sequence[int]]) -> Iterator[LineFault]:
    """Two tags each rank the same topic starting from 1. Give each run its own file."""
    for topic, places in rows.items():
        starts = list(dict.fromkeys(str(tags[row]) for row in places if _number(ranks[row]) == 1))
        if starts[1:] and any(_number(ranks[row]) == 2 for row in places):
            yield _fault(
                "ambiguous", f"{some(starts[:3])} each rank topic {topic} from 1", "Give each run in a file of its own."
            )
            return


def _last_id_first(ranks: Sequence[float], ids: Sequence[str]) -> bool:
    """Whether the ranks allow the order that equal scores give."""
    by_id = [rank for _, rank in sorted(zip(ids, ranks, strict=True), reverse=True)]
    return not any(below < above for above, below in pairwise(by_id))


def _steps(topics: _Topics) -> list[float]:
    return [below - above for numbers in topics for above, below in pairwise(numbers)]


def _counted(numbers: Sequence[float]) -> list[float]:
    """As many ranks, from 0 or from 1."""
    return [rank + (0 not in numbers) for rank in range(len(numbers))]


def _count_up(numbers: Sequence[float]) -> bool:
    return list(numbers) == _counted(numbers)


def _are_ranks(numbers: Sequence[float]) -> bool:
    """In any order but the reverse, which is that of scores."""
    return sorted(numbers) == _counted(numbers) != list(numbers)[::-1]
