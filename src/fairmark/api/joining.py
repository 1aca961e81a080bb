"""Scores of different cases or algorithms, as one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fairmark.core.errors import InputError, some
from fairmark.core.scores import Scores
from fairmark.core.selection import renamed
from fairmark.io.scores.part import Part
from fairmark.ranking.gathering.collections import difference
from fairmark.ranking.gathering.consistency import (
    as_one_scoring,
    check_conventions,
    check_custom_metrics,
    on_equal_terms,
)
from fairmark.ranking.gathering.merging import merge


def join(scores: Iterable[Scores] | Mapping[str, Scores]) -> Scores:
    """Join the scores of different cases, different algorithms or both. `first + second` does the same.

    The result is the same as if everything had been scored in one call. Where that cannot be guaranteed, the scores are
    refused.

    >>> import fairmark
    >>> first = fairmark.score_segmentation({"a": [[1, 1]]}, {"a": [[1, 1]]}, metrics="iou")
    >>> second = fairmark.score_segmentation({"b": [[1, 1]]}, {"b": [[1, 0]]}, metrics="iou")
    >>> join([first, second]).value("iou")
    0.75

    Args:
        scores: A list of `Scores`; or a dict that gives a new name to each, if each holds one algorithm.

    Raises:
        InputError: The parts differ in their task, metrics or options, or in a case's ground truth. Or they differ in
            their targets: name the `labels`, so that a false structure also counts in a part whose ground truth never
            has it. Or an algorithm has a case twice: name the cases, since every unnamed batch starts at 0. Or an
            algorithm lacks a case that another has: use `rank`, which counts a missing case as the worst. Or the parts
            lack the information that is needed to combine them: score them in one call.
    """
    parts = _parts(scores)
    for place, part in enumerate(parts):
        _check_alike(parts[0], part)
        if found := next(filter(None, (difference(other, part) for other in parts[:place])), None):
            mend = "Give each case a unique name, and score it against one truth."
            raise InputError(f"{part.source} cannot be joined with those before it: {found}.", mend)
    _check_each_case_once(parts)
    check_custom_metrics(parts)
    check_conventions(parts)
    joined = merge(as_one_scoring(on_equal_terms(parts)))
    # A rule that changes nothing in the first part is not among its conventions, but it is stated for the whole.
    check_conventions([replace(parts[0], scores=joined), *parts])
    return replace(joined, inputs=tuple(dict.fromkeys(path for part in parts for path in part.scores.inputs)))


def _parts(given: Iterable[Scores] | Mapping[str, Scores]) -> list[Part]:
    listed = list(given.values() if isinstance(given, Mapping) else given if isinstance(given, Iterable) else [given])
    if not listed or not all(isinstance(scores, Scores) for scores in listed):
        raise InputError("join() takes a list or a dict of Scores.", "Give result folders and tables to fairmark.rank.")
    if not isinstance(given, Mapping):
        return [Part(f"input {number}", scores, by_fairmark=True) for number, scores in enumerate(listed, 1)]
    for name, scores in given.items():
        if scores.algorithms[1:]:
            raise InputError(f"{name} holds {some(scores.algorithms)}, which cannot share one name.", "Give a list.")
    return [Part(str(n), renamed(s, {s.algorithms[0]: str(n)}), by_fairmark=True) for n, s in given.items()]


def _check_alike(first: Part, other: Part) -> None:
    def metrics(part: Part) -> list[str]:
        return [f"{metric} in {metric.unit}" if metric.unit else str(metric) for metric in part.scores.metrics]

    if first.scores.task != other.scores.task:
        cause = f"{first.source} is of {first.scores.task}, and {other.source} of {other.scores.task}."
        raise InputError(cause, "Keep each task's scores apart.")
    for kind, (ours, theirs), mend in (
        ("metrics", map(metrics, (first, other)), "Score them by the same metrics, with a spacing for all or none."),
        # Where a part's truth lacks a target, its false findings of that target were not scored.
        ("targets", (first.scores.targets, other.scores.targets), "Name the same targets for both, as in labels=."),
    ):
        if set(ours) != set(theirs):
            raise InputError(
                f"{first.source} has the {kind} {some(ours)}, and {other.source} has {some(theirs)}.", mend
            )


def _check_each_case_once(parts: Sequence[Part]) -> None:
    cases = dict.fromkeys(case for part in parts for case in part.scores.cases)
    sources: dict[str, dict[str, str]] = {}
    for part in parts:
        for algorithm in part.scores.algorithms:
            held = sources.setdefault(algorithm, {})
            if twice := [case for case in part.scores.cases if case in held]:
                raise InputError(
                    f"{held[twice[0]]} and {part.source} both give case {twice[0]} of {algorithm}.",
                    "Give different cases different names. Give different algorithms in a dict, by name.",
                )
            held |= dict.fromkeys(part.scores.cases, part.source)
    for algorithm, held in sources.items():
        if lacking := [case for case in cases if case not in held]:
            cause = f"{algorithm} lacks the cases {some(lacking)}, which another algorithm has."
            raise InputError(cause, "Add those scores too. fairmark.rank counts a missing case as the worst.")
