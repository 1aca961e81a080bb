"""A table with a column for each word."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.formats.collections.collection import UNJUDGED, NotLabelsError, check_size
from fairmark.formats.collections.contents import holds_fractions
from fairmark.formats.collections.headings import Known, may_be_a_word, spelling
from fairmark.formats.collections.layout import Layout
from fairmark.formats.collections.pairs import FLAGS, Pairs, read_scores
from fairmark.formats.numbers import holds_numbers
from fairmark.formats.sheets import Sheet
from fairmark.formats.summaries import statistic_of

_YES, _NO, _MINUS, _BLANK, _OTHER = range(5)
_NUMBERS = {1.0: _YES, 0.0: _NO, -1.0: _MINUS}
_WORDS = {flag: _NUMBERS[float(number)] for flag, number in FLAGS.items()}
_WORDS |= dict.fromkeys(["", "?", "na", "n/a", "#n/a", "nan"], _BLANK)


def read_truth(sheet: Sheet, layout: Layout) -> Pairs:
    """A blank is a no where nothing else is, and otherwise unjudged. A column of other values is a stratum."""
    headings = [heading for heading in layout.others if may_be_a_word(heading)]
    check_size(sheet.source, len(headings), len(headings) * len(sheet))
    meant = {heading: _meanings(sheet.columns[heading]) for heading in headings}
    words = [heading for heading in headings if _is_a_word(meant[heading])]
    totals = [heading for heading in headings if _counts_yeses(sheet, heading, {word: meant[word] for word in words})]
    words, headings = ([heading for heading in own if heading not in totals] for own in (words, headings))
    if not words:
        raise _no_words(sheet, headings, is_truth=True)
    cells = np.array([meant[word].to_numpy() for word in words], np.int8).reshape(len(words), -1)
    for kind in (_OTHER, _MINUS) if (cells == _NO).any() else (_OTHER,):
        for column, row in np.argwhere(cells == kind)[:1].tolist():
            raise InputError(
                f"{sheet.place(row)}, column {words[column]}: '{sheet.columns[words[column]][row]}' is not yes or no.",
                "Write 1 for yes and 0 for no, and leave the cell empty where nobody judged it.",
            )
    unjudged = (cells == _BLANK) & np.isin(cells, (_NO, _MINUS)).any()
    word_of, rows = np.nonzero((cells == _YES) | unjudged)
    problems = []
    if totals:
        cause = f"{sheet.source}: the column {some(totals)} counts each row's words, and is not taken for one."
        problems.append(Problem("warning", cause, "If it is a word, rename it."))
    if doubtful := [word for word in words if _is_a_total(word) and not word.islower()]:
        cause = f"{sheet.source}: the column {some(doubtful)} is read as a word, as it is not the sum of the others."
        problems.append(Problem("warning", cause, "If it is no word, delete it."))
    if unjudged.any():
        cause = f"{sheet.source} has {count(int(unjudged.sum()), 'empty cell')} among its noes, taken as not judged."
        problems.append(Problem("warning", cause, "They count neither way. Write 0 where the answer is no."))
    if numeric := [h for h in headings if h not in words and holds_numbers(sheet.columns[h].head(100))]:
        cause = f"{sheet.source}: {some(numeric)} holds more than yes and no, and is not taken for a word."
        problems.append(Problem("warning", cause, "If it is one, write 1 and 0."))
    if "label" in map(str.casefold, words):
        cause = f"{sheet.source}: label is read as a word, since {some(words, 3)} all hold yes and no."
        problems.append(Problem("warning", cause, "If it holds the classes, give them names."))
    return Pairs(words, rows, word_of, np.where(unjudged[word_of, rows], UNJUDGED, 1.0), words, problems=problems)


def _is_a_total(heading: str) -> bool:
    return statistic_of(heading) in ("total", "count")


def _counts_yeses(sheet: Sheet, heading: str, words: Mapping[str, pl.Series]) -> bool:
    if not _is_a_total(heading):
        return False
    yeses = [(meant == _YES).to_numpy() for word, meant in words.items() if not _is_a_total(word)]
    numbers = sheet.columns[heading].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)
    return len(yeses) > 1 and np.array_equal(numbers.to_numpy(), np.sum(yeses, axis=0))


def _meanings(cells: pl.Series) -> pl.Series:
    distinct = cells.unique()
    numbers = distinct.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    meant = [
        _NUMBERS.get(number, _WORDS.get(cell.casefold(), _OTHER))
        for cell, number in zip(distinct, numbers, strict=True)
    ]
    return cells.replace_strict(distinct, pl.Series(meant, dtype=pl.Int8))


def _is_a_word(meant: pl.Series) -> bool:
    """Yeses and noes, with at most a few slips; and not a count, or a grade of 0, 1 and 2."""
    return (meant == _OTHER).sum() <= min((meant < _BLANK).sum(), max(1, len(meant) // 20))


def read_submission(sheet: Sheet, layout: Layout, known: Known) -> Pairs:
    words = [
        heading
        for heading in layout.others
        if spelling(heading) in known or (may_be_a_word(heading) and holds_numbers(sheet.columns[heading].head(100)))
    ]
    if not any(spelling(word) in known for word in words):
        raise _no_words(sheet, layout.others, is_truth=False)
    check_size(sheet.source, len(words), len(words) * len(sheet))
    scores, faults = read_scores(sheet, words)
    # Scores in a column that is no word, such as a time, must not make the words' yeses and noes pass for scores.
    scores = np.where([[spelling(word) in known] for word in words], scores, np.where(np.nan_to_num(scores), 1, np.nan))
    rows, word_of = np.nonzero(~np.isnan(scores.T))
    blanks = np.isnan(scores[[spelling(word) in known for word in words]])
    blanks[:, list(faults)] = False
    problems = []
    if 0 < blanks.sum() < blanks.size / 2 and not np.isin(np.nan_to_num(scores), (0, 1)).all():
        cause = f"{sheet.source} has no score in {count(int(blanks.sum()), 'cell')}"
        cause += f", first on {sheet.unit} {sheet.lines[int(blanks.any(axis=0).argmax())]}."
        problems.append(Problem("warning", cause, "A word without a score is never given."))
    return Pairs(words, rows, word_of, scores[word_of, rows], words, faults, problems)


def _no_words(sheet: Sheet, headings: Collection[str], *, is_truth: bool) -> InputError:
    cause = f"{sheet.source} has no column of words among {some(filter(None, sheet.columns), 6)}."
    mend = "Call it word, or words if a cell lists several; or give each word a column of "
    swapped = is_truth and any(holds_fractions(sheet, heading) for heading in headings)
    mend += "1 and 0." if is_truth else "scores, under the truth's name for it."
    return NotLabelsError(cause, mend + " If these are scores, give the truth first." * swapped)
