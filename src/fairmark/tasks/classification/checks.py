"""Warnings that compare a submission with the truth, and so are hidden from entrants. None changes a score."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Message, MissingCases, Problem, count, some
from fairmark.core.names import fold
from fairmark.core.scores import Scores
from fairmark.tasks.classification.counts import counts_of
from fairmark.tasks.classification.curves import curves_of, roc_area
from fairmark.tasks.classification.evidence import ANSWERS, Answers, answers_of
from fairmark.tasks.classification.reference import Reference

_CLEAR = 3  # standard deviations of chance


def missing_cases(source: str, named: Flags, due: Flags, reference: Reference) -> Iterator[Problem]:
    if not (missing := list(compress(reference.cases, due & ~named))):
        return
    cause = f"{source} has no row for {len(missing):,} of the {count(int(due.sum()), 'case')}: {some(missing, 3)}."
    answered, every = set(compress(reference.splits, named)), set(compress(reference.splits, due))
    if len(answered) == 1 < len(every):
        (split,) = answered
        fix = Message("Add {split} {}.", split, for_entrants="Answer every case.")
        # Entrants may not know the splits, so this is hidden from them.
        yield Problem("error", f"{cause} It answers only the split {split}.", fix)
    else:
        yield MissingCases("warning", cause, "A missing case counts as wrong for every class.", safe=True)


def implausible(scores: Scores, algorithm: str, source: str) -> Iterator[Problem]:
    answers = answers_of(scores, algorithm)
    yield from (_inverted if len(answers.classes) == 2 else _renumbered)(answers, source)
    names = {metric.definition.name for metric in scores.metrics}
    counts = counts_of(answers, np.ones((1, len(scores.cases))))
    for name, cells, kind in (
        ("lr_positive", counts.fp, "false positive"),
        ("lr_negative", counts.tn, "true negative"),
    ):
        if name in names and not cells[answers.judged].all():
            cause = f"{source} has no {kind}{' for some class' * bool(answers.classes[2:])}, so {name} is infinite."
            yield Problem("warning", cause, f"It is computed with half a {kind} instead.")


def _inverted(answers: Answers, source: str) -> Iterator[Problem]:
    steps = next(curves_of(answers)).steps_of(answers.answered)
    (area,), (positives,), (negatives,) = roc_area(steps), steps.positives, steps.negatives
    chance = np.sqrt((positives + negatives + 1) / max(1, 12 * positives * negatives))
    if area < min(0.4, 0.5 - _CLEAR * chance):
        upper, lower = answers.classes[answers.upper], answers.classes[1 - answers.upper]
        yield Problem(
            "warning",
            f"{source} looks inverted: it favours {upper} for the cases of {lower}, with an AUROC of {area:.3f}.",
            f"It is scored as it is. If its scores are for {lower}, call their column score_{lower}.",
        )


def _renumbered(answers: Answers, source: str) -> Iterator[Problem]:
    """Predictions that mostly point to some other class, as when two programs sort the names differently."""
    truths, given, size = answers.truths[answers.answered], answers.predictions[answers.answered], len(answers.classes)
    pairs, counts = np.unique(given * size + truths, return_counts=True)
    best: dict[int, tuple[int, int]] = {}
    for place in counts.argsort(kind="stable").tolist():
        best[int(pairs[place]) // size] = int(pairs[place]) % size, int(counts[place])
    right, possible = int((truths == given).sum()), sum(times for _, times in best.values())
    is_one_to_one = len({truth for truth, _ in best.values()}) > 0.9 * len(best) > 1
    moved = [(number, truth) for number, (truth, times) in best.items() if number != truth and times >= 5]
    if is_one_to_one and moved[1:] and possible - right > max(0.15 * len(truths), _CLEAR * np.sqrt(len(truths))):
        examples = some((f"{answers.classes[one]} for {answers.classes[other]}" for one, other in moved[::-1]), 3)
        yield Problem(
            "warning",
            f"{source} seems to have its classes in another order: it mostly predicts {examples}.",
            "It is scored as it is. Check the names or numbers of its classes.",
        )


def check_names(scores: Scores) -> None:
    """Entrants learn the cases' names, so `cat/001.jpg` would tell them its class."""
    pairs: list[tuple[str, str]] = scores.evidence[ANSWERS]["case", "truth"].rows()
    revealing = {case: name for case, name in pairs if _tells(case, name)}
    told = set(revealing.values())
    if len(revealing) > len(pairs) / 2 and len(told) > 1:
        raise InputError(
            f"the cases' names tell their classes, as {next(iter(revealing))} does, and entrants see those names.",
            "Give the cases neutral names, and the truth as a table. Or set public_truth = true.",
        )


def _tells(case: str, name: str) -> bool:
    *folders, file = re.split(r"[/\\]", case)
    return name in folders or (len(name) > 2 and not name.isdigit() and fold(name) in fold(file))
