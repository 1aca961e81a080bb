"""From the cells of a table to one value for each pair of an image and a word."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.errors import InputError, Problem
from fairmark.io.numbers import parse_numbers
from fairmark.io.scores.cells import Axis
from fairmark.io.sheets import Sheet
from fairmark.tasks.annotation.collections.collection import Collection, Undecided

FLAGS = {"true": "1", "yes": "1", "y": "1", "x": "1", "false": "0", "no": "0", "n": "0"}


@dataclass(frozen=True, eq=False)
class Pairs:
    """As the table gives them, with repeats and noes."""

    words: Sequence[str]
    rows: Ints
    word_of: Ints
    values: Floats  # NaN for an unjudged one
    used: Sequence[str] = ()  # of the table's further columns
    faults: Mapping[int, InputError] = field(default_factory=dict)  # by row
    problems: Sequence[Problem] = ()
    are_boxes: bool = False  # so that a word may have several scores, of which the best counts
    undecided: Sequence[Undecided] = ()


def read_scores(sheet: Sheet, headings: Sequence[str]) -> tuple[Floats, dict[int, InputError]]:
    """[column, row], with NaN for an empty cell; and what is wrong, by row."""
    cells, place = sheet.cells(headings)
    cells = cells.rechunk()
    if cells.filter(cells != "").head(100).str.to_lowercase().is_in(list(FLAGS)).any():
        cells = cells.str.to_lowercase().replace(FLAGS)
    numbers, wrong = parse_numbers(cells, sheet.delimiter, place)
    rows = {cell % len(sheet): cell for cell in reversed([*wrong, *numbers.is_nan().arg_true()])}
    mend = "Give a number, and a higher one for a likelier word."
    faults = {
        row: InputError(f"{place(cell)}: '{cells[cell]}' is not a score.", mend) for row, cell in sorted(rows.items())
    }
    return numbers.to_numpy().reshape(len(headings), len(sheet)), faults


def are_flags(values: Floats) -> bool:
    """Whether they are answers and not scores: 1 for yes, and 0 or -1 for anything less."""
    others = values[(values != 1) & ~np.isnan(values)]
    return bool(((others == 0) | (others == -1)).all())


def collection_of(sheet: Sheet, images: Axis, pairs: Pairs, *, is_truth: bool) -> Collection:
    """With each pair once. Conflicting values are an error in a truth, and invalidate the image in a submission."""
    image_of, values = images.codes[pairs.rows], pairs.values
    keys = image_of * len(pairs.words) + pairs.word_of
    order = np.lexsort((-values, keys)) if pairs.are_boxes else keys.argsort(kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    first, second, faults = order[repeats], order[repeats + 1], dict(pairs.faults)
    clashing = (
        (values[first] != values[second])
        & ~(np.isnan(values[first]) & np.isnan(values[second]))
        & (not pairs.are_boxes)
    )
    first, second = first[clashing], second[clashing]
    for place in np.unique(image_of[first], return_index=True)[1].tolist():
        one, other = first[place], second[place]
        what = f"{images.names[image_of[one]]} has another value for {pairs.words[pairs.word_of[one]]}"
        cause = f"{sheet.place(int(pairs.rows[other]))}: {what} on {sheet.unit} {sheet.lines[int(pairs.rows[one])]}."
        faults.setdefault(int(pairs.rows[other]), InputError(cause, "Keep one."))
    if is_truth and faults:
        raise faults[min(faults)]
    kept = np.delete(order, repeats + 1)
    kept = kept[~np.isin(image_of[kept], images.codes[list(faults)])]
    scored = not are_flags(values[kept])
    if is_truth and scored:
        odd = kept[np.nan_to_num(values[kept] * (values[kept] - 1)) != 0][0]
        cause = f"{sheet.place(int(pairs.rows[odd]))} has the score {values[odd]:g}, but a truth cannot have scores."
        raise InputError(cause, "Give the truth first, and then the submissions.")
    if is_truth and (values[kept] == 0).any() and (minus := kept[values[kept] == -1]).size:
        cause = f"{sheet.place(int(pairs.rows[minus[0]]))}: -1 may mean no or uncertain, since the table has 0 as well."
        raise InputError(cause, "Write 0 for no, and list what is to be left out in a column called unjudged.")
    kept = kept if scored else kept[~(values[kept] <= 0)]
    return Collection(
        sheet.source,
        images.names,
        pairs.words,
        image_of[kept],
        pairs.word_of[kept],
        values[kept],
        scored=scored,
        faults={images.names[images.codes[row]]: fault for row, fault in sorted(faults.items(), reverse=True)},
        undecided=pairs.undecided,
        problems=pairs.problems,
    )


def add_up_to_one(scores: Floats) -> bool:
    """Whether [column, row] are the probabilities of classes, as far as rounding allows."""
    return len(scores) > 1 and not (scores < 0).any() and bool((abs(np.nansum(scores, axis=0) - 1) < 0.03).all())
