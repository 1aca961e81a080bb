"""Scores are probabilities, logits or raw scores. Their headings or `--scores` can say which. Otherwise their values
do.

- **From 0 to 1, in one column or in rows that sum to 1:** probabilities. A sum may be off by 0.01, or by as much as
  rounding explains.
- **The same, but up to a tenth of the rows do not sum to 1:** probabilities. The cases in those rows are invalid.
- **From 0 to 1, but more rows do not sum to 1:** raw scores, with a warning. With two classes, such columns are
  refused.
- **Under headings that contain `logit`, or several columns of log probabilities:** logits. The sigmoid or softmax turns
  them into probabilities.
- **Anything else:** raw scores, of which only the order matters. With two columns, their difference is used.

Three or more columns with negative values need `--scores logits` or `--scores raw`, because softmax changes the AUROC.
`brier`, `log_loss`, `ece` and `mce` need probabilities or logits.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, Message, Problem, count, some
from fairmark.tasks.classification.classes import Classes
from fairmark.tasks.classification.columns import LABELS, LOGITS, PROBABILITIES, RAW, Rows, scored_class

_ROUNDING = 1e-6  # by which a probability may pass 0 or 1
_MOSTLY = 0.9  # if so many rows sum to 1, the others are faulty
_STEP = 2**20  # scores at a time


@dataclass(frozen=True, eq=False)
class Predictions:
    """By row. With two classes, `order` and `probabilities` have one column, which is for `Classes.upper`."""

    form: str
    faults: dict[int, str]  # why a row cannot be used
    labels: Ints | None = None
    order: Floats | None = None  # the scores, of which only the order counts
    probabilities: Floats | None = None
    warnings: list[Problem] = field(default_factory=list)


def interpret(rows: Rows, classes: Classes, stated: str | None, *, needs_order: bool) -> Predictions:
    blank = [] if rows.labels is None else np.flatnonzero(rows.labels < 0).tolist()
    faults = dict.fromkeys(blank, "it has no class")
    noun, verb = ("columns", "are") if rows.unused[1:] else ("column", "is")
    unused = f"{rows.source}: the {noun} {some(rows.unused)} {verb} not used."
    warnings = [Problem("warning", unused, "Scores need columns that are named after the classes.")] * bool(rows.unused)
    if rows.scores is None:
        return Predictions(LABELS, faults, rows.labels, warnings=warnings)
    # The logarithm of a probability of 0 is a score like any other.
    usable = np.asarray((rows.scores < np.inf).all(axis=1) & np.isfinite(rows.scores).any(axis=1))
    faults |= dict.fromkeys(np.flatnonzero(~usable).tolist(), "a score is NaN, infinite, empty or not a number")
    if not usable.any():
        raise InputError(f"{rows.place(0)}: {faults[0]}, as in every other row.", "Give a number in each cell.")
    rows = rows if usable.all() else replace(rows, scores=np.where(usable[:, None], rows.scores, 0))
    assert rows.scores is not None
    if rows.scores.shape[1] == 1:
        found = _of_one_column(rows, classes, rows.form or stated, usable)
    else:
        found = _of_columns(rows, classes, rows.form or stated, usable, needs_order=needs_order)
    found = replace(found, faults=found.faults | faults, warnings=warnings + found.warnings)
    if rows.labels is not None and rows.may_be_truth:
        _check_labels(rows, found, classes)
    elif rows.labels is not None and found.labels is not None and np.isin(rows.scores[:1000], (0, 1)).all():
        other = np.flatnonzero(usable & (rows.labels >= 0) & (rows.labels != found.labels))
        if len(other):
            cause = f"{rows.place(int(other[0]))}: {rows.label_heading} differs from scores that are all 0 or 1."
            raise InputError(cause, "If those are a copy of the truth, delete them.")
    return found if rows.labels is None else replace(found, labels=rows.labels)


def _check_labels(rows: Rows, found: Predictions, classes: Classes) -> None:
    """A column such as label, beside scores, is as often a copy of the truth as a prediction."""
    assert rows.labels is not None
    differs = np.ones(len(rows), bool) if found.labels is None else found.labels != rows.labels
    differs[list(found.faults)] = False
    if differs.any():
        row = int(differs.argmax())
        raise InputError(
            f"{rows.place(row)}: {rows.label_heading} is {classes.names[rows.labels[row]]}, which does not follow "
            "from the scores. That column may hold predictions, or a copy of the truth.",
            "Rename it to prediction, or to truth.",
        )


def _outside(rows: Rows, scores: Floats) -> InputError:
    row = int(((scores < -_ROUNDING) | (scores > 1 + _ROUNDING)).reshape(len(scores), -1).any(axis=1).argmax())
    worst = np.ravel(scores[row])[np.abs(scores[row] - 0.5).argmax()]
    cause = f"{rows.place(row)}: {worst:g} is given as a probability, but is not from 0 to 1."
    return InputError(cause, "Give probabilities, or rename the column to logit or score.")


def _are_shares(scores: Floats) -> bool:
    return bool(scores.min() >= -_ROUNDING and scores.max() <= 1 + _ROUNDING)


def _of_one_column(rows: Rows, classes: Classes, form: str | None, usable: Flags) -> Predictions:
    assert rows.scores is not None
    scores = rows.scores[:, 0]
    if form == PROBABILITIES and not _are_shares(scores):
        raise _outside(rows, scores)
    form = form or (PROBABILITIES if _are_shares(scores) else RAW)
    is_unnamed = rows.labels is None and rows.scored_class is None
    if is_unnamed and rows.unused and form == PROBABILITIES and scores[usable].min() >= 0.5:
        raise InputError(
            f"{rows.source}: {rows.score_heading} is 0.5 or more, and may be for the class in {some(rows.unused)}.",
            f"If so, call that column prediction. If not, name the class, as in score_{classes.names[classes.upper]}.",
        )
    if rows.labels is not None and rows.scored_class is None and _is_confidence(rows, classes, form, usable):
        scores, is_upper = np.where(rows.labels == classes.upper, scores, 1 - scores), True
    else:
        is_upper = scored_class(rows, classes) == classes.upper
    order = scores if is_upper else -scores  # 1 - p would make ties of the smallest
    if form == PROBABILITIES:
        return _of_two(form, order, (scores if is_upper else 1 - scores).clip(0, 1), classes)
    return _of_two(form, order, _sigmoid(order) if form == LOGITS else None, classes)


def _is_confidence(rows: Rows, classes: Classes, form: str, usable: Flags) -> bool:
    """Beside labels, a score may be that of whichever class is predicted. It then never falls below a half."""
    assert rows.scores is not None
    assert rows.labels is not None
    scores, labels = rows.scores[usable, 0], rows.labels[usable]
    upper, lower = scores[labels == classes.upper], scores[labels == 1 - classes.upper]
    is_cut = upper.min(initial=np.inf) >= lower.max(initial=-np.inf)
    is_called_so = "conf" in rows.score_heading.casefold()
    may_be_cut = is_cut and len(upper) > 0
    if form == PROBABILITIES and scores.min() >= 0.5 and (is_called_so or not (may_be_cut or rows.may_be_truth)):
        return True
    if not is_cut and not rows.may_be_truth and classes.positive is not None:
        raise InputError(
            f"{rows.source}: the rows whose {rows.label_heading} is {classes.names[classes.upper]} are not those with "
            f"the highest {rows.score_heading}, so it is not clear which class that score is for.",
            f"Name the column after its class, as in score_{classes.names[classes.upper]}.",
        )
    return False


def _sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def _of_two(form: str, order: Floats, probabilities: Floats | None, classes: Classes) -> Predictions:
    order = np.nan_to_num(order)[:, None]
    if probabilities is None:
        return Predictions(form, {}, None, order)
    is_upper = order[:, 0] >= 0 if form == LOGITS else probabilities >= 0.5
    return Predictions(form, {}, np.where(is_upper, classes.upper, 1 - classes.upper), order, probabilities[:, None])


def _of_columns(rows: Rows, classes: Classes, form: str | None, usable: Flags, *, needs_order: bool) -> Predictions:
    assert rows.scores is not None
    scores, warnings = rows.scores, []
    are_shares, sums = _are_shares(scores), scores.sum(axis=1)
    if form == PROBABILITIES and not are_shares:
        raise _outside(rows, scores)
    is_off = usable & (np.abs(sums - 1) > _tolerance(scores))
    faults = {}
    if form in (None, PROBABILITIES) and are_shares and is_off.sum() <= (1 - _MOSTLY) * usable.sum():
        form = PROBABILITIES
        faults = {row: f"its probabilities sum to {sums[row]:.4g}" for row in np.flatnonzero(is_off).tolist()}
    elif form in (None, PROBABILITIES) and are_shares:
        row = int(is_off.argmax())
        cause = f"{rows.place(row)}: the scores sum to {sums[row]:.4g}, and {count(int(is_off.sum()), 'row')} in all"
        cause += " do not sum to 1."
        if len(classes) == 2 and needs_order:
            fix = "Keep one column, or make each row sum to 1."
            raise InputError(
                cause, Message("{} To rank by their difference, pass {scores} raw.", fix, for_entrants=fix)
            )
        form = RAW
        warnings.append(Problem("warning", cause, "They are ranked as they are, and not treated as probabilities."))
    elif form is None and _are_logarithms(scores[usable][:1000] if len(scores) < _STEP // 1000 else scores[:1000]):
        form = LOGITS
    elif form is None and scores.min() < 0 and len(classes) > 2 and needs_order:
        fix = f"Give probabilities, or use headings such as logit_{classes.names[0]}."
        raise InputError(
            f"{rows.source} has negative scores. If they are logits, softmax changes their order within a class.",
            Message("Pass {scores} logits to apply it, or {scores} raw to rank them as they are.", for_entrants=fix),
        )
    form = form or RAW
    if len(classes) > 2:
        return replace(_of_many(rows, form, usable), faults=faults, warnings=warnings + _ties(rows, usable))
    upper, lower = scores[:, classes.upper], scores[:, 1 - classes.upper]
    if form == PROBABILITIES:
        return replace(_of_two(form, upper, upper.clip(0, 1), classes), faults=faults)
    found = _of_two(form, upper - lower, _sigmoid(upper - lower) if form == LOGITS else None, classes)
    return replace(found, labels=np.where(upper >= lower, classes.upper, 1 - classes.upper), warnings=warnings)


def _tolerance(scores: Floats) -> float:
    """Of a row's sum: that of half precision, or what rounding to a few decimals can add up to."""
    start = scores[:100]
    decimals = next((places for places in (2, 3, 4) if np.allclose(start, start.round(places), 0, 1e-9)), 9)
    return float(np.clip(scores.shape[1] * 0.5 * 10.0**-decimals, 0.01, 0.1)) + 1e-9


def _are_logarithms(scores: Floats) -> bool:
    """Of probabilities, as log_softmax gives them. Softmax then changes no order."""
    return bool(scores.max() <= _ROUNDING and np.mean(np.abs(np.exp(scores).sum(axis=1) - 1) < 0.01) >= _MOSTLY)


def _of_many(rows: Rows, form: str, usable: Flags) -> Predictions:
    assert rows.scores is not None
    scores, labels = rows.scores, np.empty(len(usable), np.int64)
    shares = np.empty(scores.shape) if form == LOGITS else scores
    step = max(1, _STEP // scores.shape[1])
    for first in range(0, len(scores), step):
        block = scores[first : first + step]
        labels[first : first + step] = block.argmax(axis=1)
        if form == LOGITS:
            powers = np.exp(block - block.max(axis=1, keepdims=True))
            # Summed in order of size, so that equal rows tie whichever classes their scores are for.
            shares[first : first + step] = powers / np.sort(powers, axis=1).sum(axis=1, keepdims=True)
    return Predictions(form, {}, labels, shares, None if form == RAW else shares)


def _ties(rows: Rows, usable: Flags) -> list[Problem]:
    assert rows.scores is not None
    is_tied = usable & ((rows.scores == rows.scores.max(axis=1, keepdims=True)).sum(axis=1) > 1)
    if rows.labels is not None or not is_tied.any():
        return []
    cause = f"{rows.place(int(is_tied.argmax()))}: classes share the highest score, in {count(is_tied.sum(), 'row')}."
    return [Problem("warning", cause, "The first of those classes is predicted. Save more decimals.")]
