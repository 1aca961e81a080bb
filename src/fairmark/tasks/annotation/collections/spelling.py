"""`Sky`, `sky` and `sky.` are the same word, within a file and between files. So are words that differ only in
full-width letters, extra spaces or quotation marks, or that use `_`, `-` or `.` for a space. Results use the most
common spelling in the truth.

Other symbols do count, so `C`, `C++` and `C#` are three words. Single letters keep their case if the truth has several
letters in both upper and lower case, as a collection of handwriting does.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from fairmark.core.arrays import starts_of
from fairmark.core.errors import InputError, Problem, some
from fairmark.io.typos import tidy
from fairmark.tasks.annotation.collections.collection import Collection

JOINS = re.compile(r"_|(?<=[^\W\d])[.-](?=\w)")
_ABBREVIATIONS = frozenset("ynmft")  # yes, no, male, female, true and false, which people type in either case


@lru_cache(maxsize=2**14)
def spelling(word: str) -> str:
    """Tidied, and without letter case and what other tools do to a name: sea_horse, R's sea.horse, and pandas' 7.0.

    Any other mark counts, so that C, C++ and C# are three words.
    """
    if word.isascii() and word.isalnum():
        return word.lower()
    plain = tidy(word)
    whole = plain.removesuffix(".0")
    if whole.removeprefix("-").isdecimal():
        return whole
    return " ".join(JOINS.sub(" ", plain.casefold()).split()) or plain


def known_as(given: Iterable[str], known: Sequence[str], spelling: Callable[[str], str] = spelling) -> list[str | None]:
    """Each word as it is known: itself, or the only one that differs from it in no more than `spelling` drops."""
    exact, spelled = set(known), dict[str, str | None]()
    for word in known:
        spelled[spelling(word)] = None if spelling(word) in spelled else word
    return [word if word in exact else spelled.get(spelling(word)) for word in given]


def with_one_spelling(collection: Collection) -> Collection:
    """Sky and sky become whichever more images carry. An image that carries either carries the word."""
    groups: dict[str, list[str]] = {}
    for word in sorted(collection.words):
        groups.setdefault(spelling(word), []).append(word)
    twins = _without_letters(collection.source, {key: words for key, words in groups.items() if words[1:]})
    if not twins:
        return collection
    counts = dict(zip(collection.words, collection.counts().tolist(), strict=True))
    usual: dict[str, str] = {}
    for words in twins:
        usual |= dict.fromkeys(words, max(words, key=lambda word: (word == tidy(word), counts[word], word.islower())))
    names = list(dict.fromkeys(usual.get(word, word) for word in collection.words))
    numbers = {word: number for number, word in enumerate(names)}
    word_of = np.array([numbers[usual.get(word, word)] for word in collection.words])[collection.word_of]
    keys = collection.image_of * len(names) + word_of
    order = np.lexsort((~collection.carried, keys))
    kept = order[starts_of(keys[order])]
    cause = f"{collection.source} spells a word in several ways: {'; '.join(map(some, twins[:3]))}."
    return replace(
        collection,
        words=names,
        image_of=collection.image_of[kept],
        word_of=word_of[kept],
        values=collection.values[kept],
        problems=[
            *collection.problems,
            Problem("warning", cause, "They are read as one word. If they differ, rename one."),
        ],
    )


def _without_letters(source: str, twins: Mapping[str, Sequence[str]]) -> list[Sequence[str]]:
    """In a collection of handwriting, A and a are two classes."""
    letters = [
        key for key, words in twins.items() if len(key) == 1 and len(set(map(tidy, words))) > 1 and key.isalpha()
    ]
    if letters and (len(letters) == 1 or _ABBREVIATIONS.issuperset(letters)):
        raise InputError(
            f"{source} has both {some(twins[letters[0]])}, which may be one word or two.",
            "Use one spelling if they are one word. If they are two, give each a longer name.",
        )
    return [words for key, words in twins.items() if key not in letters]
