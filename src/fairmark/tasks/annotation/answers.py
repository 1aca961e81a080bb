"""Which words an image is given, of those that a submission lists or scores."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints, starts_of
from fairmark.core.errors import InputError, Message, Problem, count
from fairmark.tasks.annotation.collections.binary import is_yes, midpoint, yes_and_no
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.spelling import spelling
from fairmark.tasks.annotation.cut import USUAL_TOP, Cut
from fairmark.tasks.annotation.matrices import ScoreMatrix
from fairmark.tasks.annotation.truth import TrueWords


class Ties(Problem):
    """The warning that words of equal score lie on both sides of the cut."""


@dataclass(frozen=True, eq=False)
class CutScores:
    """Pairs of a scored image and a word of the vocabulary."""

    keys: Ints  # image x words + word, ascending
    given: Flags
    scores: Floats  # NaN where there are none
    at_midpoint: bool = False  # the scores were cut where yes and no are equally likely
    is_uncut: bool = False  # they do not say where that is, so no word is given and only `map` has a meaning
    with_other_words: bool = False  # words that the truth lacks competed for the places
    problems: list[Problem] = field(default_factory=list)
    matrix: ScoreMatrix | None = None  # all of the scores, where the pairs are only some

    def with_all_pairs(self, vocabulary: int) -> CutScores:
        if self.matrix is None:
            return self
        keys, scores = self.matrix.all_pairs(vocabulary)
        given = np.zeros(len(keys), bool)
        given[keys.searchsorted(self.keys)] = self.given
        return replace(self, keys=keys, given=given, scores=scores, matrix=None)


def in_truths_terms(part: Collection, truth: TrueWords) -> Collection:
    """Translate answers such as 1 and 0, where the truth has other words for yes and no, or just one word."""
    known = set(map(spelling, truth.whole.words))
    if part.is_wide or not (classes := yes_and_no(known)) or known & set(map(spelling, part.words)):
        return part
    said = [is_yes(word) for word in part.words]
    if None in said:
        return part
    kept = [number for number, yes in enumerate(said) if yes or classes[1:]]
    return replace(part.with_only(None, kept), words=[classes[0] if said[number] else classes[1] for number in kept])


def is_about_one_class(part: Collection, words: Ints, truth: TrueWords) -> bool:
    """Whether it scores one of two classes, and so the other too. `words` are its words' numbers, or -1."""
    return truth.has_two_classes and (part.is_wide or part.scored) and len(set(words.tolist()) - {-1}) == 1


def answers_of(part: Collection, images: Ints, words: Ints, truth: TrueWords, cut: Cut) -> CutScores:
    """`images` and `words` give the number that each of the submission's has in the truth, or -1."""
    if part.table is not None and _stays_a_matrix(words, truth, cut):
        matrix = ScoreMatrix(part.table, images, words)
        return replace(_cut(part.source, *matrix.contenders(truth.scored, cut), truth, cut), matrix=matrix)
    part = part.as_pairs()
    keys, values = _keyed(part, images, words, len(truth.scored.words))
    if is_about_one_class(part, words, truth):
        return _of_both_classes(part, images, int(words.max()), keys, values, cut)
    if not part.scored:
        return CutScores(keys, np.ones(len(keys), bool), np.full(len(keys), np.nan))
    if cut.is_usual and not cut.plain and (answers := _where_all_words_fit(part, words, keys, values, truth, cut)):
        return answers
    outside = (images >= 0)[part.image_of] & (words < 0)[part.word_of] if (words < 0).any() else np.zeros(0, bool)
    if not (outside.any() and truth.excludes_other_words and not cut.plain):
        return _cut(part.source, keys, values, truth, cut)
    # A class that the truth never names is a wrong answer, and must not make way for the next best.
    last = images[part.image_of[outside]] * len(truth.scored.words) + len(truth.scored.words) - 1
    order = np.concatenate([keys, last]).argsort(kind="stable")
    every = np.concatenate([keys, last])[order], np.concatenate([values, part.values[outside]])[order]
    answers = _cut(part.source, *every, truth, cut)
    return replace(answers, keys=keys, given=answers.given[order < len(keys)], scores=values, with_other_words=True)


def _stays_a_matrix(words: Ints, truth: TrueWords, cut: Cut) -> bool:
    """Whether the plain cut applies: there are many words, each given once, and no others compete."""
    known = words[words >= 0]
    return len(np.unique(known)) == len(known) > USUAL_TOP and (
        len(known) == len(words) or cut.plain or not truth.excludes_other_words
    )


def _keyed(part: Collection, images: Ints, words: Ints, vocabulary: int) -> tuple[Ints, Floats]:
    kept = (images >= 0)[part.image_of] & (words >= 0)[part.word_of]
    keys, values = ((images * vocabulary)[part.image_of] + words[part.word_of])[kept], part.values[kept]
    order = keys.argsort(kind="stable")
    keys, values = keys[order], values[order]
    if len(np.unique(words[words >= 0])) == (words >= 0).sum():
        return keys, values
    firsts = starts_of(keys)  # two spellings of a word are one
    return keys[firsts], np.maximum.reduceat(values, firsts)


def _of_both_classes(part: Collection, images: Ints, word: int, keys: Ints, values: Floats, cut: Cut) -> CutScores:
    """An image is of the class where its score reaches the threshold, and otherwise of the other."""
    if not part.scored:
        valid = np.sort(images[(images >= 0) & np.array([name not in part.faults for name in part.images], bool)])
        keys = 2 * valid + np.where(np.isin(2 * valid + word, keys), word, 1 - word)
        return CutScores(keys, np.ones(len(keys), bool), np.full(len(keys), np.nan))
    stated = next((value for value in (cut.threshold, part.threshold) if value is not None), None)
    threshold = _midpoint(part, values, cut) if stated is None else stated
    given, scores = np.zeros((len(keys), 2), bool), np.empty((len(keys), 2))
    if threshold is not None:
        given[:, word], given[:, 1 - word] = values >= threshold, values < threshold
    scores[:, word], scores[:, 1 - word] = values, 1 - values if midpoint(values) == 0.5 else -values
    both = (2 * (keys // 2)[:, None] + np.arange(2)).ravel()
    return CutScores(both, given.ravel(), scores.ravel(), stated is None and threshold is not None, threshold is None)


def _where_all_words_fit(
    part: Collection, numbers: Ints, keys: Ints, scores: Floats, truth: TrueWords, cut: Cut
) -> CutScores | None:
    """In multi-label data with 5 words or fewer, the default cut would give every image all the words, whatever its
    scores. Probabilities are then cut at 0.5, and logits at 0. Scores count as probabilities if they lie between 0 and
    1, and as logits if some are negative and some are positive.

    Scores on another scale, such as ratings from 1 to 5, do not show which value means yes. If they would have to be
    cut in this way, only `map` is scored, and any other metric needs --threshold.
    """
    vocabulary = len(truth.scored.words)
    words = len(set(numbers.tolist()) - {-1}) if part.is_wide else vocabulary
    if not len(keys) or words > int(cut.top or 0):
        return None
    if not part.is_wide and len(keys) < words * len(starts_of(keys // vocabulary)):  # the rows are a choice of words
        return None
    if (middle := _midpoint(part, scores, cut)) is None:
        return CutScores(keys, np.zeros(len(keys), bool), scores, is_uncut=True)
    return CutScores(keys, scores >= middle, scores, at_midpoint=True)


def _midpoint(part: Collection, scores: Floats, cut: Cut) -> float | None:
    if (middle := midpoint(scores)) is None and cut.is_needed:
        raise InputError(
            f"{part.source}: its scores run from {scores.min():g} to {scores.max():g}, so they are neither "
            "probabilities nor logits, and do not show which value means yes.",
            Message("Give that value with {threshold}, or score only map with -m map."),
        )
    return middle


def _cut(source: str, keys: Ints, scores: Floats, truth: TrueWords, cut: Cut) -> CutScores:
    scored, competing, problems = truth.scored, scores, list[Problem]()
    if cut.top == "true":  # the true number says nothing of an unjudged word, so that takes no place
        competing = np.where(np.isin(keys, scored.keys[~scored.carried]), -np.inf, scores)
    sizes = np.diff(keys.searchsorted(np.arange(len(scored.images) + 1) * len(scored.words)))
    given, ties = cut.apply(sizes, competing, truth.true_counts)
    if ties:
        cause = f"{source}: in {count(ties, 'image')}, words of equal score lie on both sides of the cut."
        mend = "The words that come first by name are given. More precise scores would break the ties."
        problems.append(Ties("warning", cause, mend, safe=cut.top != "true"))
    if cut.threshold is None and cut.top != "true" and given.all() and set(sizes) - {0} == {len(scored.words)} != {1}:
        cause = f"{source}: the cut gives every image all {len(scored.words)} words, whatever its scores."
        problems.append(
            Problem("warning", cause, Message("Give a smaller {top}, {top} true or {threshold}."), safe=True)
        )
    if cut.threshold is not None and len(keys) and not given.any():
        numbers = f"{cut.threshold:g}; the highest is {competing.max():g}."
        in_challenge = f"{source}: no score reaches the challenge's cut {numbers}"
        cause = Message("{}: no score reaches {threshold} {}", source, numbers, for_entrants=in_challenge)
        problems.append(Problem("warning", cause, Message("Lower it, or cut by {top}."), safe=True))
    return CutScores(keys, given, scores, problems=problems)
