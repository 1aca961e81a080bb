"""The cases that are scored, with their classes; the validation cases; and the cost of each kind of error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import InputError, Message, Problem, count, some, with_nearest
from fairmark.core.inputs import Listing
from fairmark.core.names import bare
from fairmark.core.patient_column import is_patient_heading
from fairmark.io.numbers import read_numbers
from fairmark.io.sheets import parse_sheet
from fairmark.io.text import read_text
from fairmark.tasks.classification.classes import Classes
from fairmark.tasks.classification.limits import MOST_PLAIN_SCORES
from fairmark.tasks.classification.tables import SPLITS
from fairmark.tasks.classification.truth import CaseIndex, Labelled

_MOST_COSTED = 1_000  # classes


@dataclass(frozen=True, eq=False)
class Reference:
    """A *known* case is one of the truth or of the validation cases, whether it is scored or not."""

    classes: Classes
    cases: Sequence[str]  # the scored ones
    truths: Ints  # their classes
    index: CaseIndex  # of the known cases
    known: int  # their number
    in_truth: int  # so many come first, in the order of the truth's rows
    scored: Ints  # among the known cases
    validation: Ints  # likewise
    validation_truths: Ints
    headings: tuple[str, str]
    splits: Sequence[str] = ()  # by scored case
    costs: Floats | None = None  # [true class, predicted class]

    @property
    def is_packed(self) -> bool:
        return len(self.classes) > 2 and len(self.cases) * len(self.classes) > MOST_PLAIN_SCORES


def splits_of(truth: Labelled) -> Sequence[str]:
    return next((values for name, values in truth.strata.items() if bare(name) in SPLITS and any(values)), ())


def chosen_rows(truth: Labelled, listing: Listing | None, split: str | None) -> tuple[list[int], Listing | None]:
    """The rows to score, and the list of cases under the truth's names for them."""
    rows = list(range(len(truth.cases)))
    if listing:
        index = CaseIndex(truth.cases, truth.paths)
        listing.check_header(lambda name: index.find(name) >= 0)
        if unknown := [case for case in listing.rows if index.find(case) < 0]:
            cause = f"{listing.source}, line {listing.lines[unknown[0]]}: the truth lacks "
            raise InputError(f"{cause}{with_nearest(unknown, truth.cases, 5)}.", "Correct the name, or delete the row.")
        rows = list(map(index.find, listing.rows))
        listing = listing.renamed(lambda name: truth.cases[index.find(name)])
    if split:
        splits = splits_of(truth)
        if not (rows := [row for row in rows if splits and splits[row].casefold() == split.casefold()]):
            fix = f"Choose among {some(sorted(set(splits)))}." if splits else "Add a column called split."
            raise InputError(Message("{split} {}: no case of {} is in it.", split, truth.source), fix)
    return rows, listing


def validation_rows(truth: Labelled, rows: Sequence[int], validation: Labelled) -> tuple[list[int], list[Problem]]:
    """Where each stands among the known cases. Those that the truth lacks follow its own."""
    index, scored, added = CaseIndex(truth.cases, truth.paths), set(rows), len(truth.cases)
    places = list(map(index.find, validation.cases))
    if shared := [row for row, place in enumerate(places) if place in scored]:
        raise InputError(
            f"{validation.place(shared[0])}: {validation.cases[shared[0]]} is also a test case "
            f"({count(len(shared), 'such case')}). A threshold that is fitted on test cases makes every result look "
            "too good.",
            Message("Give other cases, or choose those to score with {split} or {cases}."),
        )
    for row, place in enumerate(places):
        if place < 0:
            places[row], added = added, added + 1
    ours, theirs = _patients(truth.strata), _patients(validation.strata)
    if both := sorted({ours[row] for row in rows if ours} & set(theirs) - {""}):
        cause = f"{validation.source} shares {count(len(both), 'patient')} with the scored cases: {some(both, 3)}."
        return places, [
            Problem("warning", cause, "That can make the results look too good. Split the data by patient.")
        ]
    return places, []


def _patients(strata: Mapping[str, Sequence[str]]) -> Sequence[str]:
    return next((values for name, values in strata.items() if is_patient_heading(name)), ())


def read_costs(path: Path, classes: Classes) -> Floats:
    """An error that is not listed costs 1, and a right answer 0."""
    roles = ("truth", "prediction", "cost")
    sheet = parse_sheet(path, read_text(path), lambda cells: "cost" in map(bare, cells))
    headings = {bare(heading): heading for heading in sheet.columns}
    if not headings.keys() >= set(roles):
        raise InputError(f"{path} has the columns {some(sheet.columns)}.", f"Give the columns {some(roles)}.")
    if not len(sheet):
        raise InputError(f"{path} has a header and no rows.", "Give a row for each error that does not cost 1.")
    if len(classes) > _MOST_COSTED:
        raise InputError(f"{path}: costs are limited to {_MOST_COSTED:,} classes.", "Leave them out.")
    truths, predictions, cells = (sheet.columns[headings[role]] for role in roles)
    costs, seen = 1 - np.eye(len(classes)), set[Any]()
    for row, cost in enumerate(read_numbers(cells, sheet.delimiter, sheet.place).tolist()):
        pair = classes.find(truths[row]), classes.find(predictions[row])
        if None in pair:
            name = (truths, predictions)[pair.index(None)][row]
            raise InputError(f"{sheet.place(row)}: '{name}' is not a class.", f"Choose among {some(classes.names)}.")
        if pair in seen or not 0 <= cost < np.inf:
            fault = "the pair has a second row" if pair in seen else f"the cost cannot be '{cells[row]}'"
            raise InputError(f"{sheet.place(row)}: {fault}.", "Give each pair one cost, of 0 or more.")
        costs[pair] = cost
        seen.add(pair)
    return costs
