"""Signs, in a file's first rows, that its numbers do not mean what their columns say."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from fairmark.core.errors import some
from fairmark.formats.retrieval.faults import Fault

SAMPLE = 300  # rows

_SAY_SO = "start the file with the line: topic document score."
_Topics = Sequence[Sequence[float]]  # for each topic, one column's numbers down the file


def _number(given: Any) -> float:
    try:
        return float(given.replace(",", ".") if isinstance(given, str) else given)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def is_number(text: str) -> bool:
    return not math.isnan(_number(text))


def doubts(columns: Mapping[str, Sequence[Any]], *, named: bool) -> Iterator[Fault]:
    """`columns` hold the first rows, by role. `named`: a header says what they are."""
    rows: dict[str, list[int]] = {}
    for row, topic in enumerate(columns["topic"]):
        rows.setdefault(str(topic), []).append(row)
    numbers = {
        role: [[_number(columns[role][row]) for row in own] for own in rows.values() if own[1:]]
        for role in columns.keys() & {"score", "position", "rank", "grade"}
    }
    if numbers.get("score"):
        yield from _of_scores(numbers["score"], numbers.get("position", []))
    elif numbers.get("rank") and not named and not all(map(_are_ranks, numbers["rank"])):
        cause = "its third column is read as MS MARCO's rank, the lowest first, though it does not count 1, 2, 3"
        yield _warning(cause, f"If it holds scores, {_SAY_SO}")
    elif numbers.get("grade") and all(own[2:] and _count_up(own) and own[0] == 1 for own in numbers["grade"]):
        yield _warning(
            "its grades count 1, 2, 3 in each topic, as ranks do", "Give the judgements first, then the run."
        )


def read_as_scores() -> Fault:
    cause = "of its three columns, the last holds no ranks, so it is read as scores, the highest first"
    return _warning(cause, f"To say so, {_SAY_SO}")


def several_tags(tags: Sequence[str]) -> Iterator[Fault]:
    if len(distinct := list(dict.fromkeys(tags))) > 1:
        cause = f"it has several tags or names of runs, such as {some(distinct[:3])}"
        yield _warning(cause, "It is read as one run. If it is several, give each by itself.")


def _of_scores(scores: _Topics, ranks: _Topics) -> Iterator[Fault]:
    """Only the scores order a run, which people who write distances or one score for all do not expect."""
    mend = "The rank column is ignored, as in trec_eval. Give the best document the highest score."
    steps, moves = _steps(scores), _steps(ranks)
    gains = [step * move for step, move in zip(steps, moves, strict=False) if move]
    if steps[1:] and not any(steps):
        yield _warning("in its first rows a topic's scores are all equal, so ids decide the order", mend)
    elif gains[1:] and all(gain >= 0 for gain in gains):
        yield _warning("in its first rows the scores rise with the ranks, so the last rank comes first", mend)
    elif ranks and all(map(_count_up, scores)) and not all(sorted(own) == _counted(own) for own in ranks):
        yield _warning("its scores count 1, 2, 3 and its ranks do not", "Put the rank first, and then the score.")


def _steps(topics: _Topics) -> list[float]:
    return [below - above for own in topics for above, below in pairwise(own)]


def _counted(numbers: Sequence[float]) -> list[float]:
    """As many ranks, from 0 or from 1."""
    return [rank + (0 not in numbers) for rank in range(len(numbers))]


def _count_up(numbers: Sequence[float]) -> bool:
    return list(numbers) == _counted(numbers)


def _are_ranks(numbers: Sequence[float]) -> bool:
    """In any order but the reverse, which is that of scores."""
    return sorted(numbers) == _counted(numbers) != list(numbers)[::-1]


def _warning(cause: str, mend: str) -> Fault:
    return Fault("warning", mend, [(0, cause)])
