"""The figures that a report adds: curves, the confusion matrix and each class's values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.columns import Cell, as_columns, cells
from fairmark.core.combine import divide
from fairmark.core.scores import Figure, Scores
from fairmark.tasks.classification.counts import counts_of
from fairmark.tasks.classification.curves import Steps, curves_of
from fairmark.tasks.classification.deciding import holdings
from fairmark.tasks.classification.evidence import Answers, answers_of
from fairmark.tasks.classification.metrics import calibration, net_benefit, ppv, sensitivity, specificity
from fairmark.tasks.classification.summary import best_first

_DRAWN = 6  # algorithms in one figure
_MATRICES = 3
_LARGEST_MATRIX = 20  # classes
_LISTED = 30  # classes or confusions in a table
_POINTS = 400  # of a curve
_BINS = 10
_SHARES = (-0.02, 1.02)

Line = tuple[Floats, Floats]


def figures(scores: Scores) -> Iterator[Figure]:
    order, entries = best_first(scores), holdings(scores)
    shown = {name: answers_of(scores, name) for name in order[:_DRAWN]}
    first, only = shown[order[0]], f" The best {_DRAWN} of {len(order)} are shown." * bool(order[_DRAWN:])
    is_binary = len(first.classes) == 2
    of = (
        f"The positive class is {first.classes[first.upper]}."
        if is_binary
        else "The mean of each class against the rest."
    )
    if any(entries[name].scores for name in shown):
        steps = {name: _steps(answers) for name, answers in shown.items()}
        roc, precision = ({name: _line(own, line) for name, own in steps.items() if own} for line in (_roc, _precision))
        yield from _lines("ROC curve", "1 - specificity", "sensitivity", roc, of + only, diagonal=True)
        yield from _lines("Precision-recall curve", "sensitivity (recall)", "PPV (precision)", precision, of + only)
    calibrated = {name: own for name, own in shown.items() if entries[name].scores and entries[name].probabilities}
    what = first.classes[first.upper] if is_binary else "the most likely class"
    caption = f"How often {what} is right, in {_BINS} bins of its probability. A calibrated model follows the diagonal."
    reliability = {name: _reliability(answers) for name, answers in calibrated.items()}
    yield from _lines("Reliability diagram", "probability", "frequency", reliability, caption, diagonal=True)
    if calibrated and first.positive is not None:
        yield from _decision_curves({name: own for name, own in shown.items() if entries[name].labels})
    labelled = [name for name in order if entries[name].labels]
    for name in labelled[:_MATRICES]:
        yield _confusions(name, answers_of(scores, name))
    if labelled and not is_binary:
        yield _by_class(labelled[0], answers_of(scores, labelled[0]))


def _lines(
    title: str,
    x: str,
    y: str,
    lines: Mapping[str, Line],
    caption: str,
    *,
    diagonal: bool = False,
    y_range: tuple[float, float] = _SHARES,
) -> Iterator[Figure]:
    rows = [(name, *point) for name, line in lines.items() for point in zip(*map(cells, line), strict=True)]
    if rows:
        columns = as_columns(("algorithm", x, y), rows)
        yield Figure(title, "lines", columns, x, y, "algorithm", y_range=y_range, caption=caption, diagonal=diagonal)


def _steps(answers: Answers) -> list[Steps]:
    every = (curve.steps_of(answers.attempted) for curve in curves_of(answers))
    return [steps for steps in every if steps.positives[0] and steps.negatives[0]]


def _roc(steps: Steps) -> Line:
    """Straight across ties, and level between the scores of positive cases."""
    before = steps.fp if steps.tied is None else steps.fp - steps.tied
    x = np.hstack([before, steps.fp]).ravel() / steps.negatives
    y = np.hstack([steps.tp - steps.found, steps.tp]).ravel() / steps.positives
    return np.concatenate([[0], x, [1]]), np.concatenate([[0], y, [y.max(initial=0)]])


def _precision(steps: Steps) -> Line:
    x = np.hstack([steps.tp - steps.found, steps.tp]).ravel() / steps.positives
    return np.append(x, [x.max(initial=0), 1]), np.append(steps.ppv.repeat(2), [0, 0])


def _line(classes: list[Steps], line_of: Callable[[Steps], Line]) -> Line:
    if len(classes) == 1:
        x, y = line_of(classes[0])
        kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), 2 * _POINTS)).round().astype(int))
        return x[kept], y[kept]
    grid = np.linspace(0, 1 - 1e-9, _POINTS) ** (2 if line_of is _roc else 1)
    mean = np.mean([np.interp(grid, *line_of(steps)) for steps in classes], axis=0)
    return (np.append(0, grid), np.append(0, mean)) if line_of is _roc else (grid, mean)


def _reliability(answers: Answers) -> Line:
    cases, given, outcomes = calibration(answers, np.ones((1, len(answers.truths))), _BINS)[:, :-1, 0]
    return divide(given, cases), divide(outcomes, cases)


def _decision_curves(shown: Mapping[str, Answers]) -> Iterator[Figure]:
    risks, first = np.linspace(0.01, 0.8, 80), next(iter(shown.values()))
    prevalence = float((first.truths == first.upper)[first.attempted].mean())
    lines = {
        name: (risks, np.array([net_benefit(answers, risk)[answers.attempted].mean() for risk in risks]))
        for name, answers in shown.items()
    }
    lines |= {"treat all": (risks, prevalence - (1 - prevalence) * risks / (1 - risks))}
    caption = "Net benefit where the cases above each probability are treated. Treating nobody has a benefit of 0."
    y_range = -0.15 * prevalence, 1.05 * prevalence
    yield from _lines("Decision curve", "threshold probability", "net benefit", lines, caption, y_range=y_range)


def _confusions(name: str, answers: Answers) -> Figure:
    names, size = (*answers.classes, "(none)"), len(answers.classes)
    given = np.where(answers.answered, answers.predictions, size)
    pairs, times = np.unique((answers.truths * (size + 1) + given)[answers.attempted], return_counts=True)
    counts = {divmod(pair, size + 1): number for pair, number in zip(pairs.tolist(), times.tolist(), strict=True)}
    headings = "truth", "prediction", "cases"
    if size > _LARGEST_MATRIX:
        errors = (pair for pair in sorted(counts, key=lambda pair: -counts[pair]) if pair[0] != pair[1])
        rows = [(names[true], names[said], counts[true, said]) for true, said in islice(errors, _LISTED)]
        return Figure(f"The most common confusions: {name}", "table", as_columns(headings, rows or [("", "", 0)]))
    columns = range(size + (size in given[answers.attempted]))
    rows = [(names[true], names[said], counts.get((true, said), 0)) for true in range(size) for said in columns]
    caption = "The number of cases. The shade is their share of the row."
    return Figure(
        f"Confusion matrix: {name}",
        "matrix",
        as_columns(headings, rows),
        "prediction",
        "truth",
        "cases",
        caption=caption,
    )


def _by_class(name: str, answers: Answers) -> Figure:
    counts = counts_of(answers, np.ones((1, len(answers.truths))))
    values = {metric.__name__: metric(counts)[:, 0] for metric in (sensitivity, specificity, ppv)}
    kept = np.flatnonzero(counts.true)
    title = f"Each class against the rest: {name}"
    if len(kept) > _LISTED:
        kept = kept[values["sensitivity"][kept].argsort(kind="stable")[:_LISTED]]
        title = f"The {_LISTED} classes that are found least often: {name}"
    columns: dict[str, list[Cell]] = {"class": [answers.classes[number] for number in kept.tolist()]}
    columns |= {"cases": counts.true[kept, 0].astype(int).tolist()} | {k: cells(v[kept]) for k, v in values.items()}
    return Figure(title, "table", columns, decimals=3)
