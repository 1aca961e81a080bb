"""In a table with a column for each word, yes is `1`, `true`, `yes`, `y` or `x`. No is `0`, `false`, `no` or `n`. `?`
means not judged.

In a truth, the meaning of `-1` and of an empty cell depends on the rest of the table. If the table has only 1 and empty
cells, an empty cell means no.

If the table has either 0 or -1, but not both, that value means no, and an empty cell means not judged. In a column that
is mostly empty and otherwise has only yes, an empty cell means no.

If the table has 0, -1 and empty cells, it is read like CheXpert: -1 means uncertain and is left out, and an empty cell
means no. The same applies if the headings are the findings of CheXpert and MIMIC-CXR. Any other table with both 0 and
-1 is refused. So is one in which most of the cells that are not 1 are -1.

Columns such as `Sex`, `Age` and `Frontal/Lateral` are read as metadata of the images. The rows of MIMIC-CXR are named
by `dicom_id` or `study_id`. In a submission that holds only 1, 0 and -1, only 1 means yes.
"""

# `matrix.py` reads a large, clean table of this shape more quickly.

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import bare
from fairmark.io.numbers import holds_numbers
from fairmark.io.sheets import Sheet
from fairmark.io.summary_names import statistic_of
from fairmark.io.typos import tidy
from fairmark.tasks.annotation.collections.collection import (
    UNJUDGED,
    NotLabelsError,
    Undecided,
    check_size,
)
from fairmark.tasks.annotation.collections.headings import Known, describes_images, may_be_a_word
from fairmark.tasks.annotation.collections.layout import WordLayout, holds_fractions
from fairmark.tasks.annotation.collections.pairs import FLAGS, Pairs, add_up_to_one, are_flags, read_scores
from fairmark.tasks.annotation.collections.spelling import spelling

Meanings = Mapping[str, NDArray[np.int8]]  # by heading

_ALSO_WORDS = ("split", "subset", "partition", "fold", "index")  # usually a table's own columns
_ATTRIBUTES = ("sex", "gender", "group", "set", "site", "cohort", "batch", "center", "centre")
YES, NO, MINUS, BLANK, QUERY, OTHER = range(6)
_NUMBERS = {1.0: YES, 0.0: NO, -1.0: MINUS}
_WORDS = {flag: _NUMBERS[float(number)] for flag, number in FLAGS.items()} | {"1": YES, "0": NO, "-1": MINUS}
_WORDS |= dict.fromkeys(["", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"], BLANK) | {"?": QUERY}
_FINDINGS = (
    "No Finding, Enlarged Cardiomediastinum, Cardiomegaly, Lung Opacity, Airspace Opacity, Lung Lesion, Edema, "
    "Consolidation, Pneumonia, Atelectasis, Pneumothorax, Pleural Effusion, Pleural Other, Fracture, Support Devices"
)
_CHEXPERT = frozenset(map(bare, _FINDINGS.split(",")))  # the headings that its labeller writes, also for MIMIC-CXR


def read_truth(sheet: Sheet, layout: WordLayout, known: Known) -> Pairs:
    """A column of other values than yes and no is a stratum."""
    headings = [h for h in layout.others if may_be_a_word(h) or bare(h) in _ALSO_WORDS or spelling(h) in known]
    check_size(sheet.source, len(headings), len(headings) * len(sheet))
    meant = {heading: meanings(sheet.columns[heading]) for heading in headings}
    flags = {heading: cells for heading, cells in meant.items() if _is_a_word(heading, cells)}
    totals = [heading for heading in headings if spelling(heading) not in known and counts_yeses(sheet, heading, flags)]
    words, undecided = _words_among({h: cells for h, cells in flags.items() if h not in totals}, known)
    if not words:
        raise no_words(sheet, headings, is_truth=True)
    cells = np.array([meant[word] for word in words], np.int8).reshape(len(words), -1)
    unjudged, problems = unjudged_cells(sheet, words, cells)
    problems += _warnings(sheet, words, totals, [h for h in headings if h not in flags and h not in totals])
    word_of, rows = np.nonzero((cells == YES) | unjudged)
    values = np.where(unjudged[word_of, rows], UNJUDGED, 1.0)
    return Pairs(words, rows, word_of, values, words, problems=problems, undecided=undecided)


def _is_a_word(heading: str, meant: NDArray[np.int8]) -> bool:
    return is_yes_or_no(meant) if may_be_a_word(heading) else OTHER not in meant


def is_yes_or_no(meant: NDArray[np.int8]) -> bool:
    """A few typos are allowed. A count, or a grade of 0, 1 and 2, is not yes or no."""
    return int((meant == OTHER).sum()) <= min(int((meant < BLANK).sum()), max(1, len(meant) // 20))


def _words_among(flags: Meanings, known: Known) -> tuple[list[str], list[Undecided]]:
    """A column of 0 and 1 that is called fold may be a word, or say which of two folds an image is in."""
    sure = [heading for heading in flags if may_be_a_word(heading) or spelling(heading) in known]
    unsure = [heading for heading in flags if heading not in sure and len(np.unique(flags[heading] == YES)) > 1]
    places = {heading: place for place, heading in enumerate(flags)}
    yeses = sum((flags[heading] == YES for heading in sure), np.zeros(1, int))

    def is_a_word(heading: str) -> bool:
        said = flags[heading] == YES
        if bare(heading) == "index" and len(said) > 2:  # which would have no repeats
            return True
        if bare(heading) == "fold" and not 0.25 <= said.mean() <= 0.75:  # folds are about equal
            return True
        if not sure or (yeses + said == 1).all():  # each image is of one class
            return True
        return not (yeses == 1).all() and places[sure[0]] < places[heading] < places[sure[-1]]

    found = [heading for heading in unsure if is_a_word(heading)]
    found = unsure if found else []  # a table that has one such word has the others too
    undecided = [Undecided("column", heading) for heading in unsure if heading not in found]
    attributes = [heading for heading in sure if bare(heading) in _ATTRIBUTES and (flags[heading] == YES).any()]
    undecided += [Undecided("attribute", heading) for heading in attributes if spelling(heading) not in known]
    return sorted([*sure, *found], key=places.__getitem__), undecided


def _warnings(sheet: Sheet, words: Sequence[str], totals: Sequence[str], others: Sequence[str]) -> Iterator[Problem]:
    if totals:
        cause = f"{sheet.source}: the column {some(totals)} counts each row's words, so it is not read as a word."
        yield Problem("warning", cause, "If it is a word, rename it.")
    if unsure := [word for word in words if _is_a_total(word) and not word.islower()]:
        cause = f"{sheet.source}: the column {some(unsure)} is read as a word, as it is not the sum of the others."
        yield Problem("warning", cause, "If it is not a word, delete it.")
    if numeric := [heading for heading in others if _holds_other_numbers(sheet, heading)]:
        cause = f"{sheet.source}: {some(numeric)} holds other values than yes and no, so it is not read as a word."
        yield Problem("warning", cause, "If it is a word, write 1 and 0.")
    if "label" in map(str.casefold, words):
        cause = f"{sheet.source}: label is read as a word, since {some(words, 3)} all hold yes and no."
        yield Problem("warning", cause, "If it holds the classes, give them names.")


def _holds_other_numbers(sheet: Sheet, heading: str) -> bool:
    """Numbers under a heading that could be a word's."""
    return may_be_a_word(heading) and not describes_images(heading) and holds_numbers(sheet.columns[heading].head(100))


def _is_a_total(heading: str) -> bool:
    return statistic_of(heading) in ("total", "count")


def counts_yeses(sheet: Sheet, heading: str, flags: Meanings) -> bool:
    if not _is_a_total(heading):
        return False
    yeses = [meant == YES for word, meant in flags.items() if may_be_a_word(word) and not _is_a_total(word)]
    numbers = sheet.columns[heading].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)
    return len(yeses) > 1 and np.array_equal(numbers.to_numpy(), np.sum(yeses, axis=0))


def read_submission(sheet: Sheet, layout: WordLayout, known: Known) -> Pairs:
    words = [h for h in layout.others if spelling(h) in known or _holds_other_numbers(sheet, h)]
    is_known = np.array([spelling(word) in known for word in words], bool)
    if not is_known.any():
        raise no_words(sheet, layout.others, is_truth=False)
    check_size(sheet.source, len(words), len(words) * len(sheet))
    scores, faults = read_scores(sheet, words)
    scores = _without_strays(scores, is_known)
    rows, word_of = np.nonzero(~np.isnan(scores.T))
    blanks = np.isnan(scores[is_known])
    blanks[:, list(faults)] = False
    problems = []
    if len(known) == 2 and len(blanks) == 1 and (blanks.all() or (scores[is_known] == 0).any()):
        for row in np.flatnonzero(blanks[0]).tolist():  # as a no, it would be an answer of the other class
            faults[row] = InputError(f"{sheet.place(row)} has no answer.", "Fill it in, or delete the row.")
    elif 0 < blanks.sum() < blanks.size / 2 and not are_flags(scores[is_known]):
        cause = f"{sheet.source} has no score in {count(int(blanks.sum()), 'cell')}"
        cause += f", first on {sheet.unit} {sheet.lines[int(blanks.any(axis=0).argmax())]}."
        problems.append(Problem("warning", cause, "A word without a score is never given."))
    return Pairs(words, rows, word_of, scores[word_of, rows], words, faults, problems)


def _without_strays(scores: Floats, is_known: Flags) -> Floats:
    """An unknown word's column keeps its scores only if they make the probabilities add up. It could be a time."""
    if is_known.all() or (add_up_to_one(scores) and not are_flags(scores[is_known])):
        return scores
    stand_in = 1 if are_flags(scores[is_known]) else -np.inf
    return np.where(is_known[:, None], scores, np.where(np.nan_to_num(scores), stand_in, np.nan))


def no_words(sheet: Sheet, headings: Sequence[str], *, is_truth: bool) -> InputError:
    cause = f"{sheet.source} has no column of words among {some(filter(None, sheet.columns), 6)}."
    mend = "Call it word, or words if a cell lists several; or give each word a column of "
    swapped = is_truth and any(holds_fractions(sheet, heading) for heading in headings)
    mend += "1 and 0." if is_truth else "scores, under the truth's name for it."
    return NotLabelsError(cause, mend + " If these are scores, give the truth first." * swapped)


def meanings(cells: pl.Series) -> NDArray[np.int8]:
    distinct = cells.unique()
    plain = distinct.str.normalize("NFKC").str.replace_many([",", "\u2212"], [".", "-"])
    numbers = plain.cast(pl.Float64, strict=False)
    meant = [
        _NUMBERS.get(number, _WORDS.get(tidy(cell).casefold(), OTHER))
        for cell, number in zip(distinct, numbers, strict=True)
    ]
    return cells.replace_strict(distinct, pl.Series(meant, dtype=pl.Int8)).to_numpy()


def unjudged_cells(sheet: Sheet, words: Sequence[str], cells: NDArray[np.int8]) -> tuple[Flags, list[Problem]]:
    """[word, row]: those that count neither way. Any other cell that is not a yes is a no."""
    _refuse(
        sheet, words, cells == OTHER, "is not yes or no", "Write 1 for yes and 0 for no, or ? where nobody judged it."
    )
    noes, minuses, blanks = (int(np.count_nonzero(cells == kind)) for kind in (NO, MINUS, BLANK))
    is_named = 2 * sum(bare(word) in _CHEXPERT for word in words) > max(len(words), 2)
    if (is_named or (noes and minuses and blanks)) and minuses <= noes + blanks and (noes or blanks):
        return (cells == MINUS) | (cells == QUERY), []  # CheXpert's rule: -1 is uncertain, and a blank is a no
    if noes and minuses:
        cause = "may mean no, as in Pascal VOC, or uncertain, as in CheXpert, since the table has 0 as well"
        _refuse(sheet, words, cells == MINUS, cause, "Write 1 for yes, 0 for no, and ? for what is to be left out.")
    # In a column that says nothing but yes, and mostly nothing, the blanks are its noes.
    is_silent = ~np.isin(cells, (NO, MINUS)).any(axis=1) & ((cells == BLANK).sum(axis=1) > (cells == YES).sum(axis=1))
    empty = (cells == BLANK) & ~is_silent[:, None] & bool(noes or minuses)
    cause = (
        f"{sheet.source} has {count(int(empty.sum()), 'empty cell')}, read as not judged because other cells say no."
    )
    problem = Problem("warning", cause, "They count as neither right nor wrong. Write 0 where the answer is no.")
    return empty | (cells == QUERY), [problem] * bool(empty.any())


def _refuse(sheet: Sheet, words: Sequence[str], wrong: Flags, cause: str, mend: str) -> None:
    for column, row in np.argwhere(wrong)[:1].tolist():
        cell = sheet.columns[words[column]][row]
        raise InputError(f"{sheet.place(row)}, column {words[column]}: '{cell}' {cause}.", mend)
