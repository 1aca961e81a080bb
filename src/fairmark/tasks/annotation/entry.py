"""One submission, in the truth's terms."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, Problem, count, some, with_nearest
from fairmark.core.indices import starts_of
from fairmark.core.names import look_alikes, paired
from fairmark.core.task import Submission
from fairmark.formats.collections import read_submission
from fairmark.formats.collections.collection import Collection
from fairmark.formats.collections.headings import may_be_a_word, spelling
from fairmark.formats.collections.matching import match_images
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.truth import Truth, known_as


class Ties(Problem):
    """The warning that words of equal score lie on both sides of the cut."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Pairs of a scored image and a word of the vocabulary."""

    keys: Ints  # image x words + word, ascending
    given: Flags
    scores: Floats  # NaN where there are none


@dataclass(eq=False)
class Entry:
    name: str
    files: list[str]  # by image: the one that names it, if any
    folds: list[str]  # by image
    invalid: Flags
    answers: list[Answers] = field(default_factory=list)
    scored: bool = False
    paths: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def named(self) -> Flags:
        return np.array(self.files, object) != ""


def read_entry(submission: Submission, truth: Truth, cut: Cut) -> Entry:
    images, known = len(truth.scored.images), {spelling(w) for w in (*truth.whole.words, *truth.scored.words)}
    entry, examples = Entry(submission.name, [""] * images, [""] * images, np.zeros(images, bool)), list[str]()
    for fold, given in submission.parts.items():
        for part in read_submission(submission.name, given, known):
            part = _by_name(part, truth.whole)
            examples += part.images[:1]
            _add(entry, part, fold, truth, cut)
    if not entry.named.any():
        has = f"it has {examples[0]}" if examples else "it has no row"
        raise InputError(
            f"{submission.name} names none of the images that are scored: {has}, and they start with "
            f"{truth.scored.images[0]}.",
            "Name each image by its path in the collection, and check --split and --cases.",
        )
    return entry


def _by_name(part: Collection, truth: Collection) -> Collection:
    """Against COCO's truth, images may go by their ids; and so may words, where the file says that they do."""
    if not truth.ids:
        return part
    images, words = truth.ids["image"], truth.ids["word"] if part.by_ids else {}
    if not (part.by_ids or all(name in images for name in part.images)):
        return part
    return replace(
        part,
        images=[images.get(name, name) for name in part.images],
        words=[words.get(word, word) for word in part.words],
        faults={images.get(name, name): fault for name, fault in part.faults.items()},
    )


def _add(entry: Entry, part: Collection, fold: str, truth: Truth, cut: Cut) -> None:
    entry.paths += part.paths
    entry.problems += part.problems
    images = _images(entry, part, truth)
    for name, image in zip(part.images, images.tolist(), strict=True):
        if image < 0:
            continue
        if entry.files[image]:
            raise InputError(
                f"{entry.files[image]} and {part.source} both give the image {truth.scored.images[image]}.",
                "Keep one. If they are different algorithms, give each alone.",
            )
        entry.files[image], entry.folds[image] = part.source, fold
        if fault := part.faults.get(name):
            entry.invalid[image] = True
            entry.problems.append(Problem.lost(truth.scored.images[image], fault))
    keys, values = _keyed(part, images, _words(entry, part, images, truth), len(truth.scored.words))
    entry.scored |= part.scored
    if part.scored:
        entry.answers.append(Answers(keys, _given(entry, part.source, keys, values, truth, cut), values))
    else:
        entry.answers.append(Answers(keys, np.ones(len(keys), bool), np.full(len(keys), np.nan)))
    entry.problems += _too_good(part, entry.answers[-1], images[images >= 0], truth)


def _too_good(part: Collection, answers: Answers, images: Ints, truth: Truth) -> list[Problem]:
    """A model's dump may hold the truth, beside an answer under a heading that is not known."""
    scored, own = truth.scored, {*truth.whole.columns, *truth.whole.varying}
    beside = [heading for heading in part.beside if heading not in own and may_be_a_word(heading)]
    if not beside:
        return []
    true = scored.keys[scored.carried & np.isin(scored.image_of, images)]
    if not (len(true) and np.array_equal(true, answers.keys)):
        return []
    cause = f"{part.source} lists exactly the truth's words, and also has {some(beside)}."
    mend = "If that holds the answer, call it prediction, or call each column of scores by its word."
    return [Problem("warning", cause, mend, revealing=True)]


def _keyed(part: Collection, images: Ints, words: Ints, vocabulary: int) -> tuple[Ints, Floats]:
    kept = (images >= 0)[part.image_of] & (words >= 0)[part.word_of]
    keys, values = ((images * vocabulary)[part.image_of] + words[part.word_of])[kept], part.values[kept]
    order = keys.argsort(kind="stable")
    keys, values = keys[order], values[order]
    if len(np.unique(words[words >= 0])) == (words >= 0).sum():
        return keys, values
    firsts = starts_of(keys)  # two spellings of a word are one
    return keys[firsts], np.maximum.reduceat(values, firsts)


def _given(entry: Entry, source: str, keys: Ints, scores: Floats, truth: Truth, cut: Cut) -> Flags:
    scored = truth.scored
    if cut.top == "true":  # the true number says nothing of an unjudged word, so that takes no place
        unjudged = scored.keys[~scored.carried]
        scores = np.where(np.isin(keys, unjudged), -np.inf, scores)
    sizes = np.diff(keys.searchsorted(np.arange(len(scored.images) + 1) * len(scored.words)))
    given, ties = cut.apply(sizes, scores, truth.true_counts)
    if ties:
        cause = f"{source}: in {count(ties, 'image')}, words of equal score lie on both sides of the cut."
        mend = "The first by name are given. Finer scores would settle it."
        entry.problems.append(Ties("warning", cause, mend, revealing=cut.top == "true"))
    if cut.threshold is None and cut.top != "true" and given.all() and set(sizes) - {0} == {len(scored.words)} != {1}:
        cause = f"{source}: the cut gives every image all {len(scored.words)} words, whatever its scores."
        entry.problems.append(Problem("warning", cause, "Give a smaller --top, --top true or --threshold."))
    if cut.threshold is not None and len(keys) and not given.any():
        cause = f"{source}: no score reaches --threshold {cut.threshold:g}; the highest is {scores.max():g}."
        entry.problems.append(Problem("warning", cause, "Lower it, or cut by --top."))
    return given


def _images(entry: Entry, part: Collection, truth: Truth) -> Ints:
    """The number of each among the scored images, or -1. Those of another split are passed over."""
    whole, numbers = truth.whole, {name: number for number, name in enumerate(truth.scored.images)}
    names = {name: whole.images[place] for name, place in match_images(part.images, whole.images).items()}
    if near := {name: own for name, own in names.items() if name != own and own in numbers}:
        cause = f"{part.source} names {count(len(near), 'image')} by another path than the truth's: "
        entry.problems.append(
            Problem("warning", f"{cause}{paired(dict([next(iter(near.items()))]))}.", "They are taken as the same.")
        )
    if strays := [name for name in part.images if name not in names]:
        cause = f"{part.source} names {count(len(strays), 'image')} that {whole.source} lacks: {some(strays, 3)}."
        twins = look_alikes(strays[:100], whole.images)
        entry.problems.append(
            Problem("warning", cause, "They are left out." + f" Is it {paired(twins)}?" * bool(twins))
        )
    return np.array([numbers.get(names.get(name, ""), -1) for name in part.images], int)


def _words(entry: Entry, part: Collection, images: Ints, truth: Truth) -> Ints:
    """The number of each in the vocabulary, or -1."""
    vocabulary = truth.scored.words
    numbers = {word: number for number, word in enumerate(vocabulary)}
    names = known_as(part.words, list(dict.fromkeys([*vocabulary, *truth.whole.words])))
    words = np.array([numbers.get(name or "", -1) for name in names], int)
    uses = np.bincount(part.word_of[images[part.image_of] >= 0], minlength=len(words))
    if strays := [part.words[w] for w in np.argsort(-uses, kind="stable") if uses[w] and words[w] < 0]:
        shown = with_nearest(strays, vocabulary, 3)
        cause = f"{part.source} has {count(len(strays), 'word')} outside the vocabulary: {shown}."
        if not uses[words >= 0].any():
            raise InputError(f"{cause} It has no other.", f"Use the truth's words, such as {some(vocabulary[:3])}.")
        mend = "They are left out, before any cut. Listed in --vocabulary, they would count."
        entry.problems.append(Problem("warning", cause, mend))
    lacking = np.setdiff1d(np.flatnonzero(truth.scored.counts()), words).tolist() if part.is_wide else []
    if lacking:
        cause = f"{part.source} has no column for {some(vocabulary[word] for word in lacking)}."
        mend = "Such a word is never given, and scores 0. --vocabulary can leave it out."
        entry.problems.append(Problem("warning", cause, mend, revealing=True))
    return words
