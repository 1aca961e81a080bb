"""The vocabulary is the set of words that are scored. It is every word of the collection, in any split, unless
--vocabulary lists the words.

A word that an algorithm never gives has a precision of 0.

A word that no scored image carries is left out of the means over words, with a warning. It still takes a place in the
cut, and it counts as wrong in the metrics of an image that is given it.

A word outside the vocabulary takes no place in the cut. It is left out of all metrics, in both the truth and the
submission, with a warning. There is one exception. If every image has exactly one class and there is no --vocabulary, a
class that the truth never names does take a place. An image whose highest score is for that class is then answered
wrongly. In a table with a column for each word, an extra column counts as such a class only if each row then adds up to
1.

A word that was not judged for an image counts as neither right nor wrong there. It takes a place in the cut, except
under `--top true`.

An image that carries no word of the vocabulary has no metrics of its own. The words that it is given still lower the
precision of those words.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Ints
from fairmark.core.columns import COLLECTION, FIXED_COLUMNS
from fairmark.core.errors import InputError, Message, Problem, count, some, with_nearest
from fairmark.core.inputs import Listing
from fairmark.core.limits import MAX_SCORED_WORDS
from fairmark.core.names import in_order
from fairmark.core.strata import find_stratum
from fairmark.tasks.annotation.collections import read_collection, refuse_all, version_1
from fairmark.tasks.annotation.collections.binary import yes_and_no
from fairmark.tasks.annotation.collections.collection import FOLDER, Collection, image_name
from fairmark.tasks.annotation.collections.lists import NOTHING
from fairmark.tasks.annotation.collections.matching import match_images
from fairmark.tasks.annotation.collections.spelling import known_as, spelling
from fairmark.tasks.annotation.collections.vocabulary import read_vocabulary, without_heading


@dataclass(frozen=True, eq=False)
class TrueWords:
    whole: Collection  # every split and word
    scored: Collection  # its words are the vocabulary
    listing: Listing | None  # with the collection's own names
    popularity: dict[str, int]
    counted_in: str  # the images in which popularity was counted
    has_training: bool  # those images are a training split
    has_vocabulary: bool  # the user has listed the words
    problems: Sequence[Problem]

    @cached_property
    def true_counts(self) -> Ints:
        """[image]"""
        return np.bincount(self.scored.image_of[self.scored.carried], minlength=len(self.scored.images))

    @cached_property
    def most_words(self) -> int:
        return self.whole.most_words()

    @property
    def has_two_classes(self) -> bool:
        """Whether an image that does not carry one word carries the other."""
        is_whole = len(self.whole.words) == 2 and self.most_words == 1
        return is_whole and are_two_classes(self.scored.words, self.true_counts)

    @property
    def excludes_other_words(self) -> bool:
        """Where each image is of one class, even a word that the truth never names is known to be false."""
        return not self.has_vocabulary and self.most_words == 1 and bool(self.true_counts.all())

    def fingerprints(self) -> dict[str, str]:
        scored, said = self.scored, [""] * len(self.scored.images)
        for image, word, carried in zip(
            *(a.tolist() for a in (scored.image_of, scored.word_of, scored.carried)), strict=True
        ):
            said[image] += f"{scored.words[word]}\0{carried:d}"
        checksums = {text: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] for text in set(said)}
        return {image: checksums[text] for image, text in zip(scored.images, said, strict=True)}


def are_two_classes(words: Sequence[str], true_counts: Ints) -> bool:
    if len(words) != 2 or true_counts.max() > 1:
        return False
    is_yes_and_no = yes_and_no(set(map(spelling, words))) is not None
    return is_yes_and_no or bool(true_counts.mean() >= 0.9)  # a few images may lack their label


def read_truth(
    given: Any,
    split: str | None,
    cases: Listing | None,
    vocabulary: Path | Sequence[str] | None,
    further_words: Callable[[Collection], set[str]] | None = None,
) -> TrueWords:
    """`further_words` says which of the truth's undecided words are words, where no vocabulary does."""
    listed = _listed(vocabulary)
    whole = read_collection(given, {spelling(word) for word in listed})
    if vocabulary is None and whole.undecided and further_words and (found := further_words(whole)):
        whole = read_collection(given, {spelling(word) for word in found})
    chosen, warnings = whole.in_split(split)
    within = whole if vocabulary is None else _within(whole, listed)
    return _truth_of(replace(whole, problems=[*whole.problems, *warnings]), within, chosen, cases, vocabulary)


def read_truth_in_version_1(
    path: Path, split: str | None, cases: Listing | None, vocabulary: Path | Sequence[str] | None
) -> TrueWords:
    listed = version_1.read_vocabulary(vocabulary) if isinstance(vocabulary, Path) else vocabulary or ()
    whole = version_1.read_collection(path, {spelling(word) for word in listed})
    chosen = np.ones(len(whole.images), bool) if split is None else version_1.in_split(whole, split)
    within = whole if vocabulary is None else _with_words(whole, version_1.vocabulary_of(whole, listed))
    return _truth_of(whole, within, chosen, cases, vocabulary)


def _truth_of(
    whole: Collection, within: Collection, chosen: Flags, cases: Listing | None, vocabulary: object
) -> TrueWords:
    """`within` has the vocabulary's words alone, and `chosen` says which images are in the split."""
    if listing := cases and _relisted(cases, whole):
        chosen = chosen & np.array([image in listing.rows for image in whole.images])
    problems, words = [*whole.problems], within.words
    scored = within.with_only(np.flatnonzero(chosen))
    _check(scored, vocabulary)
    if vocabulary is not None and (idle := [w for w, n in zip(words, scored.counts(), strict=True) if not n]):
        cause = f"No scored image carries {count(len(idle), 'word')} of the vocabulary: {some(idle)}."
        problems.append(Problem("warning", cause, "Those have no recall, and are left out of the means over words."))
    others, kind = _training(whole, chosen)
    counts = np.bincount(within.word_of[within.carried & others[within.image_of]], minlength=len(words))
    popularity, counted_in = dict(zip(words, counts.tolist(), strict=True)), count(int(others.sum()), f"{kind} image")
    has_training, has_vocabulary = kind == "training", vocabulary is not None
    return TrueWords(whole, scored, listing, popularity, f"the {counted_in}", has_training, has_vocabulary, problems)


def read_in_vocabulary(given: Any, vocabulary: Path | Sequence[str] | None) -> tuple[Collection, Collection]:
    """A collection to learn from: whole, and with the vocabulary's words alone."""
    listed = _listed(vocabulary)
    whole = read_collection(given, {spelling(word) for word in listed}, "The collection")
    within = whole if vocabulary is None else _within(whole, listed)
    if not within.carried.any():
        cause = f"No image of {whole.source} carries a word of the vocabulary, such as {some(within.words[:2])}."
        raise InputError(cause, "Give one word on each line.")
    return whole, within


def _listed(vocabulary: Path | Sequence[str] | None) -> list[str]:
    return read_vocabulary(vocabulary) if isinstance(vocabulary, Path) else list(vocabulary or ())


def _within(whole: Collection, listed: list[str]) -> Collection:
    listed = without_heading(listed, {spelling(word) for word in whole.words})
    found = known_as(listed, whole.words)
    further = {spelling(word): word for word, known in zip(listed, found, strict=True) if known is None}
    return _with_words(whole, in_order({*filter(None, found), *further.values()}))


def _with_words(whole: Collection, words: Sequence[str]) -> Collection:
    numbers = {word: number for number, word in enumerate(dict.fromkeys([*whole.words, *words]))}
    return replace(whole, words=list(numbers)).with_only(None, [numbers[word] for word in words])


def _relisted(cases: Listing, whole: Collection) -> Listing:
    names = [image_name(name) for name in cases.rows]
    places = match_images([*names, cases.heading], whole.images)
    cases.check_header(lambda heading: bool(heading) and heading in places)
    if strays := [given for given, name in zip(cases.rows, names, strict=True) if name not in places]:
        cause = f"{whole.source} has no {with_nearest(strays, whole.images, 2)}."
        raise InputError(f"{cases.source}, line {cases.lines[strays[0]]}: {cause}", "Correct it, or delete the row.")
    return replace(
        cases, rows={whole.images[places[name]]: row for name, row in zip(names, cases.rows.values(), strict=True)}
    )


def _check(scored: Collection, vocabulary: object) -> None:
    refuse_all(scored)
    if not (words := np.count_nonzero(scored.counts())):
        which = "a word" if vocabulary is None else f"a word of the vocabulary, such as {some(scored.words[:2])}"
        raise InputError(
            f"None of the {count(len(scored.images), 'scored image')} of {scored.source} carries {which}.",
            Message("Check {split}, {cases} and {vocabulary}, which needs one word on each line."),
        )
    if words > MAX_SCORED_WORDS:
        raise InputError(
            f"The scored images of {scored.source} carry {words:,} words, past the limit of {MAX_SCORED_WORDS:,}.",
            Message("Choose some with {vocabulary}."),
        )


def _training(whole: Collection, scored: Flags) -> tuple[Flags, str]:
    """The images from which a word's popularity is known: the training split, or else the others, or else all."""
    splits = whole.split_column() if "split" in map(str.casefold, whole.columns) else None
    training = np.array([split.startswith("train") for split in ([""] if splits is None else splits)])
    for kind, images in (("training", training & ~scored), ("other", ~scored)):
        if images[whole.image_of[whole.carried]].any():
            return images, kind
    return scored, "scored"


def strata_of(scored: Collection, by: Sequence[str]) -> dict[str, list[str]]:
    """The collection's columns: those that tell images apart, or that `--by` names."""
    for name in by:
        if find_stratum(name, scored.varying):
            scored.column(name, "by")
    columns = (
        {**scored.columns} if find_stratum(FOLDER, scored.columns) else {**scored.columns, FOLDER: scored.folders()}
    )
    return {
        name: column.tolist()
        for name, column in columns.items()
        if name.casefold() not in {*FIXED_COLUMNS, COLLECTION}
        and (len({value.casefold() for value in set(column)}) > 1 or find_stratum(name, by))
    }


def groups_in(sample: Collection, group: str, folds: int) -> tuple[str, list[str]]:
    """P7 and p7, or 7 and 7.0, are one group: separating them would be the worse mistake."""
    group, column = sample.column(group, "group")
    if blank := [image for image, value in zip(sample.images, column, strict=True) if value in NOTHING]:
        raise InputError(
            Message("{group} {}: in {} it is blank for {}.", group, sample.source, some(blank, 3)),
            f"Give each image its {group}.",
        )
    names = [value.lower().removesuffix(".0") for value in column]
    if (distinct := len(set(names))) < folds:
        raise InputError(
            Message(
                "{group} {}: the sample has only {} in that column, too few for {} folds.",
                group,
                count(distinct, "value"),
                folds,
            ),
            Message("Give {folds} {}, or choose a column with smaller groups.", distinct),
        )
    return group, names
