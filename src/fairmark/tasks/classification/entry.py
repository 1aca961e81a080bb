"""Predictions are matched with the truth by case id.

An id may add or omit an image's extension and its leading folders. Other differences, such as `7` for `007`, are
refused. So are row numbers that start at 1, as R writes them, if the truth's numbers start at 0.

In Python, an array is matched by position, and a pandas Series or data frame by its index. If the index of either side
is just the row numbers, the rows are matched by position. If the other side then has the same numbers in a different
order, scoring stops. Pass `.to_numpy()` to match by position, or `.rename_axis("case")` to match by index.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, Message, Problem, as_safe, count, safe_to_show, some, with_nearest
from fairmark.core.inputs import Submission
from fairmark.core.names import look_alikes, paired
from fairmark.tasks.classification import evidence
from fairmark.tasks.classification.columns import LABELS, RAW, Rows, read_rows
from fairmark.tasks.classification.forms import Predictions, interpret
from fairmark.tasks.classification.reference import Reference
from fairmark.tasks.classification.tables import counts_rows
from fairmark.tasks.classification.thresholds import fitted_threshold
from fairmark.tasks.classification.truth import check_ids

_MOST_NAMED = 200  # invalid cases that get a message each
_MOST_COMPARED = 10_000  # unknown ids


@dataclass(frozen=True)
class Reading:
    """The options that say how scores are read."""

    form: str | None = None
    threshold: float | None = None
    rule: str = "youden"
    needs_order: bool = True


@dataclass(frozen=True, eq=False)
class Entry:
    source: str
    table: pl.DataFrame  # by scored case
    invalid: Flags
    folds: list[str | None]
    problems: list[Problem]


@dataclass(frozen=True, eq=False)
class Matched:
    rows: Rows  # of all parts
    parts: Sequence[tuple[str, Rows]]  # by fold, without their scores
    row_of: Ints  # [known case], or -1
    unknown: list[str]

    def part_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """The part that holds each of these rows, and the row within it."""
        starts = np.cumsum([0, *(len(part) for _, part in self.parts)])
        parts = starts.searchsorted(rows, "right") - 1
        return parts, rows - starts[parts]


def match(submission: Submission, reference: Reference) -> Matched:
    with safe_to_show():
        parts = {fold: _rows(submission.name, part, reference) for fold, part in submission.parts.items()}
        row_of, unknown, start = np.full(reference.known, -1), list[str](), 0
        for rows in parts.values():
            known = _known_cases(rows, reference)
            found = np.flatnonzero(known >= 0)
            is_first = np.zeros(len(found), bool)
            is_first[np.unique(known[found], return_index=True)[1]] = True
            if len(twice := found[~is_first | (row_of[known[found]] >= 0)]):
                case = rows.ids[twice[0]] if rows.ids else "the case"
                cause = f"{rows.place(twice[0])}: {submission.name} has already answered {case}."
                raise InputError(cause, "Give each case once, in one fold.")
            row_of[known[found]], start = found + start, start + len(rows)
            unknown += [rows.ids[row] for row in np.flatnonzero(known < 0).tolist()] if rows.ids else []
        slim = [(fold, replace(rows, labels=np.zeros(len(rows), int), scores=None)) for fold, rows in parts.items()]
        return Matched(_joined(submission.name, list(parts.values())), slim, row_of, unknown)


def _rows(name: str, part: Any, reference: Reference) -> Rows:
    rows = read_rows(name, part, reference.classes, reference.headings)
    if rows.id_heading and reference.index.find(rows.id_heading) >= 0:
        cause = f"{rows.source} starts with the case {rows.id_heading}, and has no header."
        raise InputError(cause, "Add one, such as case,prediction.")
    if rows.ids is None or (rows.is_index and _goes_by_position(rows.source, rows.ids, reference)):
        return replace(rows, ids=None)
    _check_numbering(rows, rows.ids, reference)
    return rows


def _goes_by_position(source: str, index: list[str], reference: Reference) -> bool:
    """pandas' index names the cases, unless one side only counts its rows. scikit-learn always goes by position."""
    cases = list(reference.index.cases)
    if index == cases or not (reference.index.is_positional or counts_rows(index)):
        return False
    if len(index) == len(cases) and set(index) == set(cases):
        raise InputError(
            f"{source} has the truth's index in another order, so its rows can be matched by index or by position.",
            "To match by index, name it with .rename_axis('case'). To match by position, pass .to_numpy().",
        )
    return True


def _check_numbering(rows: Rows, ids: list[str], reference: Reference) -> None:
    """Row numbers that are not the truth's would pair each answer with another case. R counts from 1, pandas from 0."""
    cases = reference.index.cases[: reference.in_truth]
    if len(ids) != len(cases) or len(ids) < 3 or (start := _first_number(ids)) is None or set(ids) == set(cases):
        return
    if (theirs := _first_number(cases)) is not None:
        cause = f"{rows.source} numbers its cases from {start}, and the truth from {theirs}."
        raise InputError(cause, "Number them as the truth does.")
    if not rows.id_heading and rows.unit == "line" and min(map(reference.index.find, ids)) < 0:
        cause = f"{rows.source} only numbers its rows, but the truth names its cases, such as {cases[0]}."
        raise InputError(cause, "Add a column called case, with those names.")


def _first_number(ids: Sequence[str]) -> int | None:
    """0 or 1, if the ids count up from there in any order."""
    given = set(ids)
    start = int("0" not in given)
    return start if all(str(number) in given for number in range(start, start + len(ids))) else None


def _known_cases(rows: Rows, reference: Reference) -> Ints:
    if rows.ids is not None:
        check_ids(rows.ids, rows.place)
        return np.fromiter(map(reference.index.find, rows.ids), np.int64, len(rows.ids))
    if len(rows) != reference.in_truth:
        cause = (
            f"{rows.source} has {count(len(rows), 'row')} and names no cases, but the truth has {reference.in_truth:,}."
        )
        raise InputError(cause, "Give a row for each case, in the truth's order.")
    return np.arange(len(rows))


def _joined(name: str, parts: Sequence[Rows]) -> Rows:
    """Folds are read as one, so that one kind of score holds for all."""
    first = parts[0]
    if len(parts) == 1:
        return first
    kinds = [(p.labels is None, np.shape(p.scores)[1:], p.scored_class, p.form, p.may_be_truth) for p in parts]  # type: ignore[arg-type]
    if other := next((part for part, kind in zip(parts, kinds, strict=True) if kind != kinds[0]), None):
        raise InputError(
            f"{first.source} and {other.source} have different columns.", "Save every fold with the same columns."
        )
    labels, scores = ([getattr(part, field) for part in parts] for field in ("labels", "scores"))
    return replace(
        first,
        source=f"the folds of {name}",
        ids=None,
        labels=None if first.labels is None else np.concatenate(labels),
        scores=None if first.scores is None else np.concatenate(scores),
        lines=np.array([f"{part.place(row)}" for part in parts for row in range(len(part))], object),
        unit="in",
    )


def read_entry(submission: Submission, reference: Reference, reading: Reading) -> Entry:
    matched = match(submission, reference)
    rows, row_of = matched.rows, matched.row_of[reference.scored]
    with safe_to_show():
        problems = list(_of_ids(rows.source, matched.unknown, row_of >= 0, reference))
        found = interpret(rows, reference.classes, reading.form, needs_order=reading.needs_order)
        is_faulty = np.zeros(len(rows), bool)
        is_faulty[list(found.faults)] = True
        found, threshold = _with_threshold(found, rows, matched.row_of, is_faulty, reference, reading)
    source, invalid = rows.source, (row_of >= 0) & is_faulty[row_of]
    problems += [*found.warnings, *_invalid_cases(matched, found, row_of, invalid, reference)]
    parts = matched.part_of(row_of)[0].tolist()
    folds = [matched.parts[part][0] if part >= 0 else None for part in parts]
    del matched, rows  # logits take as much memory again as their probabilities
    table = _table(submission.name, found, np.where(invalid, -1, row_of), reference, threshold)
    return Entry(source, table, invalid, folds, as_safe(problems))


def _of_ids(source: str, unknown: list[str], named: Flags, reference: Reference) -> Iterator[Problem]:
    lacking = [reference.cases[case] for case in np.flatnonzero(~named).tolist()]
    if unknown and (twins := look_alikes(unknown[:_MOST_COMPARED], lacking)):
        raise InputError(f"{source} has {paired(twins)}.", "Spell each case's id as the truth does.")
    if not named.any():
        cause = f"{source} names no case that is scored, such as {reference.cases[0]}. It has {some(unknown, 3)}."
        raise InputError(cause.removesuffix(" It has ."), "Name each case as the truth does.")
    if unknown:
        cause = f"{source}: the truth lacks {with_nearest(unknown, lacking, 5)}."
        yield Problem("warning", cause, "Such cases are not scored.")


def _invalid_cases(
    matched: Matched, found: Predictions, row_of: Ints, invalid: Flags, reference: Reference
) -> Iterator[Problem]:
    cases = np.flatnonzero(invalid)
    for case in cases[:_MOST_NAMED].tolist():
        (part,), (row,) = matched.part_of(row_of[case : case + 1])
        cause = f"{matched.parts[part][1].place(row)}: {found.faults[int(row_of[case])]}."
        yield Problem("invalid", cause, "Correct it. Until then the case counts as wrong.", case=reference.cases[case])
    if more := len(cases[_MOST_NAMED:]):
        yield Problem("invalid", f"{matched.rows.source} has {more:,} more such rows.", "Correct them too.")


def _with_threshold(
    found: Predictions, rows: Rows, row_of: Ints, is_faulty: Flags, reference: Reference, reading: Reading
) -> tuple[Predictions, float | None]:
    """A threshold is on the positive class's probability where there is one, and else on the score."""
    threshold, classes = reading.threshold, reference.classes
    if threshold is None and not len(reference.validation):
        return found, None
    if found.order is None:
        warning = Problem(
            "warning",
            f"{rows.source} has only labels, so the threshold does not apply.",
            "The labels are scored as they are.",
        )
        return replace(found, warnings=[*found.warnings, warning]), None
    scale = (found.order if found.probabilities is None else found.probabilities)[:, 0]
    if found.form == RAW and rows.scored_class == 1 - classes.upper and threshold is not None:
        cause = f"{rows.source} scores {classes.names[1 - classes.upper]}, but the threshold is for the other class."
        raise InputError(cause, f"Give the score of {classes.names[classes.upper]}.")
    if threshold is None:
        chosen = row_of[reference.validation]
        if lacking := int(((chosen < 0) | is_faulty[chosen]).sum()):
            cause = f"{rows.source} has no score for {lacking:,} of the {count(len(chosen), 'validation case')}."
            raise InputError(cause, "Add their rows: its threshold is chosen on them.")
        threshold = fitted_threshold(scale[chosen], reference.validation_truths == classes.upper, reading.rule)
    elif found.probabilities is not None and not 0 <= threshold <= 1:
        cause = Message("{threshold} {:g} is not a probability, but {} holds {}.", threshold, rows.source, found.form)
        raise InputError(cause, Message("Give a number from 0 to 1, or pass {scores} raw."))
    is_upper = scale >= threshold
    if found.probabilities is not None and rows.scored_class == 1 - classes.upper:
        is_upper = scale >= threshold - 1e-15  # 1 - 0.9 falls short of 0.1
    return replace(found, labels=np.where(is_upper, classes.upper, 1 - classes.upper)), threshold


def _table(name: str, found: Predictions, row_of: Ints, reference: Reference, threshold: float | None) -> pl.DataFrame:
    truths, answered, names = reference.truths, row_of >= 0, pl.Series(reference.classes.names)

    def known(values: Floats) -> pl.Series:
        return pl.Series(np.where(answered, values, np.nan), nan_to_null=True)

    labels = np.full(len(truths), -1) if found.labels is None else np.where(answered, found.labels[row_of], -1)
    is_graded = found.order is not None and (found.labels is None or not _are_flags(found.order, row_of[answered]))
    columns: dict[str, Any] = {
        "algorithm": name,
        "case": pl.Series(reference.cases),
        "truth": names.gather(truths),
        "form": pl.Series(np.where(answered, 0, -1)).replace_strict({0: found.form if is_graded else LABELS, -1: None}),
        "prediction": names.gather(pl.Series(labels).replace(-1, None)),
    }
    if threshold is not None:
        columns["threshold"] = threshold
    if reference.costs is not None:
        columns["cost"] = np.where(labels >= 0, reference.costs[truths, labels], reference.costs.max(axis=1)[truths])
    if found.probabilities is not None:
        of_cases = _of_probabilities(found.probabilities, row_of, truths, reference.classes.upper)
        columns |= {heading: known(values) for heading, values in of_cases.items()}
    if found.order is not None and reference.is_packed:
        columns[evidence.PACKED] = pl.Series(evidence.packed(found.order, row_of, truths), dtype=pl.String)
    elif found.order is not None:
        for number, column in enumerate(found.order.T):
            columns[evidence.score_heading(number)] = known(np.nan_to_num(column[row_of]))
    return pl.DataFrame(columns)


def _are_flags(order: Floats, rows: Ints) -> bool:
    """Scores that are all 0 or 1 tell no more than labels."""
    return all(np.isin(order[rows[first : first + 1024]], (-1, 0, 1)).all() for first in range(0, len(rows), 1024))


def _of_probabilities(shares: Floats, row_of: Ints, truths: Ints, upper: int) -> dict[str, Floats]:
    """`probability` is that of the positive class, or with more classes that of the likeliest."""
    if shares.shape[1] == 1:
        given = shares[row_of, 0]
        of_truth = np.where(truths == upper, given, 1 - given)
        return {"probability": given, "truth_probability": of_truth, "brier": np.square(1 - of_truth)}
    of_truth, squares = shares[row_of, truths].clip(0, 1), np.einsum("ij,ij->i", shares, shares)[row_of]
    return {
        "probability": shares.max(axis=1)[row_of].clip(0, 1),
        "likeliest_is_true": (np.array([row.argmax() for row in shares])[row_of] == truths) * 1.0,
        # Rows that sum to a little over 1 must gain nothing by it.
        "truth_probability": of_truth / np.maximum(shares.sum(axis=1)[row_of], 1),
        "brier": (squares - 2 * of_truth + 1).clip(0, 2),
    }
