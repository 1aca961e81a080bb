"""Each image of a submission gets a status.

It is `ok` if the submission has a row for it, even a row without a word. It is `missing` if there is no row. It is
`invalid` if one of its scores is not a number, or if one word has two different scores. A missing or invalid image is
scored as if it was given no word, so leaving an image out is the same as giving an empty answer.

With --partial, a stratum of --by in which the submission names no image is left out, and its images are `skipped`. The
submission is then ranked only within the strata that it answers.

Rows for images of another split are ignored. Rows for images that are not in the truth get a warning. A submission is
refused if it answers only the test split and --split is not given. It is also refused if it has a row for a name such
as `img_7`, and no row for the truth's image `7`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from glob import iglob
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Ints
from fairmark.core.errors import InputError, Message, Problem, as_safe, count, safe_to_show, some, with_nearest
from fairmark.core.inputs import Submission
from fairmark.core.names import bare, look_alikes, paired
from fairmark.io.arguments import is_frame
from fairmark.tasks.annotation.answers import CutScores, answers_of, in_truths_terms, is_about_one_class
from fairmark.tasks.annotation.collections import TABLE, read_submission
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.headings import may_be_a_word
from fairmark.tasks.annotation.collections.matching import match_images, stem_of
from fairmark.tasks.annotation.collections.spelling import known_as, spelling
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.truth import TrueWords


@dataclass(eq=False)
class GivenWords:
    name: str
    files: list[str]  # by image: the one that names it, if any
    folds: list[str | None]  # likewise
    invalid: Flags
    answers: list[CutScores] = field(default_factory=list)
    scored: bool = False
    unknown: list[str] = field(default_factory=list)  # the images that it names, and the truth lacks
    paths: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def named(self) -> Flags:
        return np.array(self.files, object) != ""


@safe_to_show()  # it compares the names of images and words, which entrants know
def read_entry(submission: Submission, truth: TrueWords, cut: Cut) -> GivenWords:
    images, known = len(truth.scored.images), {spelling(w) for w in (*truth.whole.words, *truth.scored.words)}
    entry, examples = GivenWords(submission.name, [""] * images, [None] * images, np.zeros(images, bool)), list[str]()
    for fold, given in submission.parts.items():
        for part in read_submission(submission.name, given, known):
            part = in_truths_terms(_by_name(part, truth.whole), truth)
            examples += part.images[:1]
            _add(entry, part, fold, truth, cut)
    if not entry.named.any():
        has = f"it has {examples[0]}" if examples else "it has no row"
        raise InputError(
            f"{submission.name} names none of the images that are scored: {has}, but the first scored image is "
            f"{truth.scored.images[0]}.",
            Message("Name each image by its path in the collection, and check {split} and {cases}."),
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


def _add(entry: GivenWords, part: Collection, fold: str, truth: TrueWords, cut: Cut) -> None:
    entry.paths += part.paths
    entry.problems += as_safe(part.problems)
    images = _images(entry, part, truth)
    for name, image in zip(part.images, images.tolist(), strict=True):
        if image < 0:
            continue
        if entry.files[image]:
            raise InputError(
                f"{entry.files[image]} and {part.source} both give the image {truth.scored.images[image]}.",
                "Keep one. If they are different algorithms, give each as a separate submission.",
            )
        entry.files[image], entry.folds[image] = part.source, fold
        if fault := part.faults.get(name):
            entry.invalid[image] = True
            entry.problems += as_safe([Problem.lost(truth.scored.images[image], fault)])
    answers = answers_of(part, images, _words(entry, part, images, truth, cut), truth, cut)
    entry.scored |= part.scored
    entry.answers.append(answers)
    entry.problems += answers.problems
    entry.problems += _too_good(part, answers, images[images >= 0], truth)


def _too_good(part: Collection, answers: CutScores, images: Ints, truth: TrueWords) -> list[Problem]:
    """A perfect submission may be a copy of the truth, with the prediction in a column that was not recognised."""
    scored, in_truth = truth.scored, {*truth.whole.columns, *truth.whole.varying}
    beside = [heading for heading in part.beside if heading not in in_truth and may_be_a_word(heading)]
    if not (beside or part.if_all_true):
        return []
    true = scored.keys[scored.carried & np.isin(scored.image_of, images)]
    if part.if_all_true and np.array_equal(true, answers.keys[answers.given]):
        return [Problem.of(part.if_all_true)]
    if not (beside and len(true) and np.array_equal(true, answers.keys)):
        return []
    cause = f"{part.source} lists exactly the truth's words, and also has {some(beside)}."
    mend = "If that column holds the prediction, call it prediction, or name each column of scores after its word."
    return [Problem("warning", cause, mend)]


def _images(entry: GivenWords, part: Collection, truth: TrueWords) -> Ints:
    """The number of each among the scored images, or -1. Those of another split are ignored."""
    whole, numbers = truth.whole, {name: number for number, name in enumerate(truth.scored.images)}
    names = {name: whole.images[place] for name, place in match_images(part.images, whole.images).items()}
    taken = set(names.values())
    if near := {name: image for name, image in names.items() if name != image and image in numbers}:
        example = paired(dict([next(iter(near.items()))]))
        cause = f"{part.source} names {count(len(near), 'image')} by another path than the truth's: {example}."
        entry.problems.append(Problem("warning", cause, "They are matched as the same images.", safe=True))
    if strays := [name for name in part.images if name not in names]:
        cause = f"{part.source} names {count(len(strays), 'image')} that the truth lacks: {some(strays, 3)}."
        entry.unknown += strays
        _refuse_misnamed(part, strays, [name for name in truth.scored.images if name not in taken])
        twins = look_alikes(strays[:100], whole.images)
        entry.problems.append(
            Problem("warning", cause, "They are left out." + f" Is it {paired(twins)}?" * bool(twins), safe=True)
        )
    return np.array([numbers.get(names.get(name, ""), -1) for name in part.images], int)


def _refuse_misnamed(part: Collection, strays: list[str], missing: list[str]) -> None:
    """An answer for img_7, and none for 7: to count that image as missing would be a guess."""
    for stray, image in look_alikes(strays[:100], missing).items():
        given, true = (bare(stem_of(name.rpartition("/")[2])) for name in (stray, image))
        if given != true and (given in true or true in given) and len(strays) < len(part.images):
            raise InputError(
                f"{part.source} has a row for {stray}, which the truth lacks, and none for {image}.",
                "Name each image as the truth does, or delete the row.",
            )


def _words(entry: GivenWords, part: Collection, images: Ints, truth: TrueWords, cut: Cut) -> Ints:
    """The number of each in the vocabulary, or -1."""
    vocabulary = truth.scored.words
    numbers = {word: number for number, word in enumerate(vocabulary)}
    names = known_as(part.words, list(dict.fromkeys([*vocabulary, *truth.whole.words])))
    words = np.array([numbers.get(name or "", -1) for name in names], int)
    uses = np.bincount(part.word_of[images[part.image_of] >= 0], minlength=len(words))
    uses += 0 if part.table is None else np.count_nonzero(images >= 0)
    if strays := [part.words[w] for w in np.argsort(-uses, kind="stable") if uses[w] and words[w] < 0]:
        shown = with_nearest(strays, vocabulary, 3)
        cause = f"{part.source} has {count(len(strays), 'word')} outside the vocabulary: {shown}."
        if not uses[words >= 0].any():
            raise InputError(
                f"{cause} All of its words are outside it.", f"Use the truth's words, such as {some(vocabulary[:3])}."
            )
        if part.scored and truth.excludes_other_words and not cut.plain:
            effect = "If one of them scores highest, the answer counts as wrong."
            mend = Message("{} To leave these out, list the others in {vocabulary}.", effect, for_entrants=effect)
        else:
            effect = "They are left out, before any cut."
            mend = Message("{} To count them, list them in {vocabulary}.", effect, for_entrants=effect)
        entry.problems.append(Problem("warning", cause, mend, safe=True))
    lacking = np.setdiff1d(np.flatnonzero(truth.scored.counts()), words).tolist() if part.is_wide else []
    if lacking and not is_about_one_class(part, words, truth):
        cause = f"{part.source} has no column for {some(vocabulary[word] for word in lacking)}."
        mend = Message("Such a word is never given, and scores 0. {vocabulary} can leave it out.")
        entry.problems.append(Problem("warning", cause, mend))
    return words


def is_one_submission(given: Any) -> bool:
    """Whether it is a dict of words by image, or COCO's, and not a dict of submissions by name."""
    return isinstance(given, Mapping) and ("annotations" in given or not any(map(_is_whole, given.values())))


def _is_whole(value: Any) -> bool:
    """Whether it is a submission, and not what one gives an image."""
    if isinstance(value, Mapping):
        return any(not (isinstance(item, Number) or getattr(item, "shape", None) == ()) for item in value.values())
    first = value[0] if isinstance(value, list | tuple) and value else value
    if isinstance(first, str):  # a word may hold a slash, or be the name of a folder
        return bool(TABLE.search(first)) or first.endswith(".zip") or ("/" in first and any(iglob(first)))  # noqa: PTH207
    return is_frame(value) or isinstance(first, os.PathLike)
