"""The images and words that are scored, out of all that the collection has."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Ints
from fairmark.core.errors import InputError, Problem, count, some, with_nearest
from fairmark.core.limits import MAX_SCORED_WORDS
from fairmark.core.names import in_order
from fairmark.core.task import Listing
from fairmark.formats.collections import read_collection, refuse_all
from fairmark.formats.collections.collection import Collection, image_name
from fairmark.formats.collections.headings import spelling
from fairmark.formats.collections.matching import match_images
from fairmark.formats.collections.vocabulary import read_vocabulary, without_heading


@dataclass(frozen=True, eq=False)
class Truth:
    whole: Collection  # every split and word
    scored: Collection  # its words are the vocabulary
    listing: Listing | None  # with the collection's own names
    popularity: dict[str, int]
    counted_in: str  # the images from which that comes
    has_training: bool  # so that those are not just whichever are left
    problems: Sequence[Problem]

    @cached_property
    def true_counts(self) -> Ints:
        """[image]"""
        return np.bincount(self.scored.image_of[self.scored.carried], minlength=len(self.scored.images))

    @property
    def most_words(self) -> int:
        return self.whole.most_words()

    def fingerprints(self) -> dict[str, str]:
        scored, said = self.scored, [""] * len(self.scored.images)
        for image, word, carried in zip(
            *(a.tolist() for a in (scored.image_of, scored.word_of, scored.carried)), strict=True
        ):
            said[image] += f"{scored.words[word]}\0{carried:d}"
        checksums = {own: hashlib.sha256(own.encode(errors="replace")).hexdigest()[:16] for own in set(said)}
        return {image: checksums[own] for image, own in zip(scored.images, said, strict=True)}


def read_truth(given: Any, split: str | None, cases: Listing | None, vocabulary: Path | Sequence[str] | None) -> Truth:
    listed = _listed(vocabulary)
    whole = read_collection(given, {spelling(word) for word in listed})
    (chosen, doubts), listing = whole.in_split(split), cases and _relisted(cases, whole)
    if listing:
        chosen &= np.array([image in listing.rows for image in whole.images])
    within = whole if vocabulary is None else _within(whole, listed)
    problems, words = [*whole.problems, *doubts], within.words
    scored = within.with_only(np.flatnonzero(chosen))
    _check(scored, vocabulary)
    if vocabulary is not None and (idle := [w for w, n in zip(words, scored.counts(), strict=True) if not n]):
        cause = f"No scored image carries {count(len(idle), 'word')} of the vocabulary: {some(idle)}."
        problems.append(Problem("warning", cause, "Those have no recall, and are left out of the means over words."))
    others, kind = _training(whole, chosen)
    counts = np.bincount(within.word_of[within.carried & others[within.image_of]], minlength=len(words))
    popularity, counted_in = dict(zip(words, counts.tolist(), strict=True)), count(int(others.sum()), f"{kind} image")
    return Truth(whole, scored, listing, popularity, f"the {counted_in}", kind == "training", problems)


def read_in_vocabulary(given: Any, vocabulary: Path | Sequence[str] | None) -> tuple[Collection, Collection]:
    """A collection to learn from: whole, and with the vocabulary's words alone."""
    listed = _listed(vocabulary)
    whole = read_collection(given, {spelling(word) for word in listed}, "The collection")
    within = whole if vocabulary is None else _within(whole, listed)
    if not within.carried.any():
        cause = f"No image of {whole.source} carries a word of the vocabulary, such as {some(within.words[:2])}."
        raise InputError(cause, "Give one word a line.")
    return whole, within


def _listed(vocabulary: Path | Sequence[str] | None) -> list[str]:
    return read_vocabulary(vocabulary) if isinstance(vocabulary, Path) else list(vocabulary or ())


def _within(whole: Collection, listed: list[str]) -> Collection:
    listed = without_heading(listed, {spelling(word) for word in whole.words})
    words = in_order({own or word for word, own in zip(listed, known_as(listed, whole.words), strict=True)})
    numbers = {word: number for number, word in enumerate(dict.fromkeys([*whole.words, *words]))}
    return replace(whole, words=list(numbers)).with_only(None, [numbers[word] for word in words])


def known_as(given: Iterable[str], known: Sequence[str]) -> list[str | None]:
    """Each word as it is known: itself, or the only one that differs from it in no more than `spelling` drops."""
    exact, spelled = set(known), dict[str, str | None]()
    for word in known:
        spelled[spelling(word)] = None if spelling(word) in spelled else word
    return [word if word in exact else spelled.get(spelling(word)) for word in given]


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
            "Check --split, --cases and --vocabulary, which has one word a line.",
        )
    if words > MAX_SCORED_WORDS:
        raise InputError(
            f"The scored images of {scored.source} carry {words:,} words, past the limit of {MAX_SCORED_WORDS:,}.",
            "Choose some with --vocabulary.",
        )


def _training(whole: Collection, scored: Flags) -> tuple[Flags, str]:
    """The images from which a word's popularity is known: the training split, or else the others, or else all."""
    splits = whole.split_column() if "split" in map(str.casefold, whole.columns) else None
    training = np.array([split.startswith("train") for split in ([""] if splits is None else splits)])
    for kind, images in (("training", training & ~scored), ("other", ~scored)):
        if images[whole.image_of[whole.carried]].any():
            return images, kind
    return scored, "scored"
