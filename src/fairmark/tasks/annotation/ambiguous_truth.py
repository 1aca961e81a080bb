"""A truth's table does not always show what is a word. --vocabulary settles every case below. Without it, `fairmark
score annotation` looks at the submissions, and refuses the truth if they do not settle the question. `fairmark sample`,
experiments and hosted challenges use the truth alone.

**A cell with only `NA`, `nan` or `NULL`** is empty, unless the same text also occurs inside a list, or R has written
`"NA"` in quotation marks. It is a word if a submission gives it a column, a score or a place in a list. Among
two-letter codes such as `EU`, it is a word if a submission gives it, and the truth is refused if none does. Among other
classes, the truth is refused if both files contain it.

**A cell with only `None` or `null`** is a word, unless other cells hold lists and it occurs in none of them. A
submission can show that it is a word, in the same ways as for `NA`. The truth is refused if no submission gives the
word and one of them leaves cells empty.

**A column of 0 and 1 called `fold`, `split`, `subset`, `partition` or `index`** is a word if it lies between the
columns of other words, if it gives each image exactly one class together with them, or if it cannot be a row number or
two equal folds. If one such column is a word, all of them are. It is also a word if a submission lists it, has scores
for it, or has other answers in it than the truth. If a submission only copies the column, the truth is refused, unless
--by or --split uses the column.

**A column `label` and one more column, both of 0 and 1**, are read as the classes 0 and 1 with a column of metadata.
Both columns are words if a submission shows this, in the same ways as for `fold`.

**A column of 0 and 1 called `sex`, `group` or `site`** is a word. The truth is refused if no submission has that word.

**`traffic light` under a plural heading** is two words. It is one word if a submission gives it as one. Under any
heading except `words`, it is also one word if it occurs several times and no file uses its parts separately.

**`sky sea` under a singular heading** is one word. The truth is refused if a submission gives the parts separately, or
if the parts are words themselves.

A hosted challenge that was stored with version 1 of the scoring rules keeps that version's reading of its truth, until
its truth or its scoring changes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Message
from fairmark.core.inputs import Submission
from fairmark.tasks.annotation.collections import read_submission
from fairmark.tasks.annotation.collections.collection import Collection, Undecided
from fairmark.tasks.annotation.collections.headings import Known, role
from fairmark.tasks.annotation.collections.matching import match_images
from fairmark.tasks.annotation.collections.spelling import spelling
from fairmark.tasks.annotation.collections.wide import YES, meanings

_SPLIT = ("name", "spaced list")  # the kinds of cell that were split at their spaces
_REFUSALS = {  # by kind: the cause, and what to do other than to give a vocabulary
    "column": ("the column {} may be a word, or describe the images", "Delete it from the submissions"),
    "attribute": ("the column {} may be a word that no submission gives, or describe the images", "Write names in it"),
    "marker": ("'{}' may be a word, or stand for an empty cell", "Empty those cells"),
    "none": ("'{}' may be a word that no submission gives, or stand for an empty cell", "Empty those cells"),
    "name": (
        "'{}' may be one word or several",
        "Call the column word if each cell is one word, put ; between several words",
    ),
    "list": ("'{}' may be one word or several", "Call the column words if it holds lists"),
}


def further_words(truth: Collection, undecided: Sequence[Undecided], submissions: Sequence[Submission]) -> set[str]:
    """The words with which the truth must be read again. What the submissions leave open is refused."""
    usage = _Usage(truth, undecided, submissions)
    verdicts = {item: _is_a_word(item, usage) for item in undecided}
    for kind in ("column", *_SPLIT):  # a table that has one such word has the others too
        alike = [item for item in undecided if item.kind == kind]
        if any(verdicts[item] for item in alike):
            verdicts |= {item: True for item in alike if kind in _SPLIT or verdicts[item] is None}
    for item in (item for item, verdict in verdicts.items() if verdict is None):
        cause, fix = _REFUSALS[item.kind]
        mend = Message("{}, or list the words in {vocabulary}.", fix)
        raise InputError(f"{truth.source}: {cause.format(item.word)}.", mend)
    return {word for item, verdict in verdicts.items() if verdict for word in (item.word, *item.along_with)}


@dataclass(frozen=True, eq=False)
class _Usage:
    truth: Collection
    undecided: Sequence[Undecided]
    submissions: Sequence[Submission]

    @cached_property
    def known(self) -> set[str]:
        return set(map(spelling, self.truth.words))

    @cached_property
    def split_off(self) -> set[str]:
        """The words of the cells that were split at their spaces."""
        return {spelling(part) for item in self.undecided if item.kind in _SPLIT for part in item.word.split()}

    @cached_property
    def gives_parts(self) -> bool:
        """Whether a submission gives one of those words on its own, which shows that the cells are lists."""
        return bool((self.split_off - self.alone) & self.recognised)

    @cached_property
    def unprompted(self) -> list[Collection]:
        """The submissions as they read if nothing that is undecided is a word."""
        return list(self._parts(self.known - self.split_off))

    @cached_property
    def prompted(self) -> list[Collection]:
        """The submissions as they read if everything that is undecided is a word."""
        return list(
            self._parts(self.known | {spelling(w) for item in self.undecided for w in (item.word, *item.along_with)})
        )

    @cached_property
    def volunteered(self) -> set[str]:
        return {spelling(word) for part in self.unprompted for word in part.words}

    @cached_property
    def recognised(self) -> set[str]:
        return {spelling(word) for part in self.prompted for word in part.words}

    @cached_property
    def declared(self) -> set[str]:
        """The words that have a column or a score, and so are surely no lists."""
        return {spelling(word) for part in self.unprompted if part.is_wide or part.scored for word in part.words}

    @cached_property
    def gives_spaced_words(self) -> bool:
        return any(" " in word for word in self.volunteered & self.known)

    @cached_property
    def alone(self) -> set[str]:
        """The words that some image of the truth carries with no other, as dog beside hot dog."""
        image_of, word_of = self.truth.image_of, self.truth.word_of
        return {
            spelling(self.truth.words[word]) for word in set(word_of[np.bincount(image_of)[image_of] == 1].tolist())
        }

    def _parts(self, known: Known) -> Iterator[Collection]:
        for submission in self.submissions:
            for given in submission.parts.values():
                with suppress(InputError):  # it is reported later, when the submission is read
                    yield from (part.as_pairs() for part in read_submission(submission.name, given, known))


def _is_a_word(item: Undecided, usage: _Usage) -> bool | None:
    """Whether the truth was read without this word by mistake. None where that stays open, or another mistake does."""
    word, parts = spelling(item.word), set(map(spelling, item.word.replace(",", " ").split()))
    if item.kind == "column":
        return _is_a_column_of_answers(item, usage)
    if item.kind == "attribute":
        return False if word in usage.volunteered or not usage.unprompted else None
    if item.kind == "none":
        leaves_blanks = any(len(set(part.image_of.tolist())) < len(part.images) for part in usage.unprompted)
        return None if leaves_blanks and word not in usage.volunteered else False
    if item.kind == "list":
        is_split = bool((parts - usage.known) & usage.volunteered) and not usage.gives_spaced_words
        return None if is_split or (item.is_likely and word not in usage.declared) else False
    if word in usage.volunteered:
        return True
    if item.kind in ("empty list", "spaced list") or (item.kind == "name" and usage.gives_parts):
        return False
    if word in usage.recognised:
        return item.is_likely or None
    return None if item.is_likely and item.kind == "marker" else item.is_likely


def _is_a_column_of_answers(item: Undecided, usage: _Usage) -> bool | None:
    """True if a submission lists the word, has scores for it, or gives it to other images than the truth does."""
    word = spelling(item.word)
    # Beside a column of predictions, the truth's columns are copies.
    names_classes = item.along_with and role(item.along_with[0]) != "prediction"
    if names_classes and usage.unprompted and not any(part.is_wide or part.beside for part in usage.unprompted):
        return word in usage.volunteered
    verdict: bool | None = False
    for part in usage.prompted:
        pairs = np.isin(part.word_of, [number for number, name in enumerate(part.words) if spelling(name) == word])
        if word not in map(spelling, part.words):
            continue
        if not part.is_wide or (np.nan_to_num(part.values[pairs], posinf=0, neginf=0) % 1).any():
            return True
        if not part.scored:
            if item.word in usage.truth.columns and not _is_a_copy(part, pairs, usage.truth, item.word):
                return True
            verdict = None
    return verdict


def _is_a_copy(part: Collection, pairs: Flags, truth: Collection, heading: str) -> bool:
    true, given = meanings(pl.Series(truth.columns[heading].tolist())) == YES, set(part.image_of[pairs].tolist())
    places = match_images(part.images, truth.images)
    return all(true[places[name]] == (image in given) for image, name in enumerate(part.images) if name in places)
