"""The table `words.csv`, from which every metric follows, and one algorithm's part of it as arrays."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.cache import EvidenceCache
from fairmark.core.names import in_order
from fairmark.core.packed_evidence import PackedEvidence, rows_of
from fairmark.core.status import skipped_targets

if TYPE_CHECKING:  # listing the metrics must load neither Polars nor the readers
    import polars as pl

    from fairmark.core.metric import Metric
    from fairmark.core.scores import Scores
    from fairmark.tasks.annotation.answers import CutScores
    from fairmark.tasks.annotation.collections.collection import Collection
    from fairmark.tasks.annotation.matrices import ScoreMatrix

WORDS = "words"


class WordEvidence(PackedEvidence):
    """Scores that came as matrices stay so until the whole table is asked for, which takes 7 times the memory."""

    def __init__(self, truth: Collection, answers: Mapping[str, Sequence[CutScores]], *, every_score: bool) -> None:
        import polars as pl

        self.truth = truth
        self.rows = pl.concat(words_table(name, truth, answers[name], every_score=every_score) for name in answers)
        has_matrices = every_score and any(part.matrix for parts in answers.values() for part in parts)
        self._answers = answers if has_matrices else {}
        self._cases: Sequence[str] | None = None
        self._whole: pl.DataFrame | None = None

    def __iter__(self) -> Iterator[str]:
        return iter([WORDS])

    def __getitem__(self, name: str) -> pl.DataFrame:
        import polars as pl

        if name != WORDS:
            raise KeyError(name)
        if not self._answers:
            return self.rows
        if self._whole is None:
            words = len(self.truth.words)
            whole = pl.concat(
                words_table(algorithm, self.truth, [part.with_all_pairs(words) for part in parts], every_score=True)
                for algorithm, parts in self._answers.items()
            )
            self._whole = whole if self._cases is None else rows_of(whole, {"case": self._cases})
        return self._whole

    def only(self, algorithms: Sequence[str], cases: Sequence[str]) -> WordEvidence:
        part = copy.copy(self)
        part.rows = rows_of(self.rows, {"algorithm": algorithms, "case": cases})
        part._answers = {name: parts for name, parts in self._answers.items() if name in algorithms}
        part._cases, part._whole = cases, None
        return part

    def matrices(self, algorithm: str) -> list[ScoreMatrix]:
        return [part.matrix for part in self._answers.get(algorithm, ()) if part.matrix]


def main_rows(scores: Scores) -> pl.DataFrame:
    """The table, perhaps without some words that are neither true, unjudged nor given."""
    return scores.evidence.rows if isinstance(scores.evidence, WordEvidence) else scores.evidence[WORDS]


def words_table(algorithm: str, truth: Collection, answers: Sequence[CutScores], *, every_score: bool) -> pl.DataFrame:
    """A row for each word that is true of an image, unjudged or given; and with `every_score`, that has a score."""
    import polars as pl

    keys, given, scores = (
        np.concatenate([vars(part)[name] for part in answers]) for name in ("keys", "given", "scores")
    )
    known = truth.keys
    if answers[1:] or not every_score:
        kept = np.flatnonzero(given | np.isin(keys, known) | every_score)
        kept = kept[keys[kept].argsort(kind="stable")]
        keys, given, scores = keys[kept], given[kept], scores[kept]
    places = keys.searchsorted(known)
    new = np.append(keys, -1)[places] != known
    rows, given, scores = (
        np.insert(array, places[new], fill) for array, fill in ((keys, known[new]), (given, False), (scores, np.nan))
    )
    columns = {"truth": np.zeros(len(rows), np.float32), "given": given, "score": scores}
    columns["truth"][rows.searchsorted(known)] = truth.values
    images, words = np.divmod(rows, len(truth.words))
    return pl.DataFrame(columns, nan_to_null=True).select(
        algorithm=pl.lit(algorithm),
        case=pl.Series(truth.images, dtype=pl.String).gather(images),
        word=pl.Series(truth.words, dtype=pl.String).gather(words),
        truth=pl.col("truth") == 1,
        given="given",
        score="score",
    )


class EvidenceArrays:
    """The arrays run over pairs of an image and a word, without the images that the algorithm skipped.

    `words` are those that some image truly carries. Any other has the number -1: it has no recall, and no precision.
    """

    def __init__(self, scores: Scores, algorithm: str) -> None:
        self._evidence, self._cases, self._algorithm, table = (
            scores.evidence,
            scores.cases,
            algorithm,
            main_rows(scores),
        )
        self.words = tuple(in_order(table["word"].filter(table["truth"]).unique()))
        self.attempted: Flags = ~skipped_targets(scores.statuses[scores.algorithms.index(algorithm)])[:, 0]
        rows = table.filter(table["algorithm"] == algorithm)
        runs = rows["case"].rle().struct.unnest()
        image = _numbers(runs["value"], scores.cases).repeat(runs["len"])
        if not self.attempted.all():
            rows, image = rows.filter(self.attempted[image]), image[self.attempted[image]]
        self.image: Ints = image
        self.word: Ints = _numbers(rows["word"], self.words)
        self.judged: Flags = rows["truth"].is_not_null().to_numpy()
        self.true: Flags = rows["truth"].fill_null(False).to_numpy()
        self.given: Flags = rows["given"].to_numpy() & self.judged
        # Without scores, the words that are given rank above the rest.
        self.score: Floats = np.where(
            rows["score"].is_null(), np.where(self.given, 1, -np.inf), rows["score"].to_numpy()
        )

    @cached_property
    def kinds(self) -> tuple[Ints, Ints, Ints]:
        """The pairs that are right, that are given, and that are true."""
        return np.flatnonzero(self.given & self.true), np.flatnonzero(self.given), np.flatnonzero(self.true)

    @cached_property
    def by_image(self) -> Floats:
        """[right, given or true, image]"""
        return np.array([np.bincount(self.image[pairs], minlength=len(self.attempted)) for pairs in self.kinds], float)

    @cached_property
    def additions(self) -> tuple[Ints, Ints]:
        """For counters by [right, given or true, word]: the counter and the image of each."""
        kinds = [pairs[self.word[pairs] >= 0] for pairs in self.kinds]
        counters = [kind * len(self.words) + self.word[pairs] for kind, pairs in enumerate(kinds)]
        return np.concatenate(counters), self.image[np.concatenate(kinds)]

    def by_word(self, chosen: Flags) -> Floats:
        """[right, given or true, word], within these images."""
        counters, images = self.additions
        return np.bincount(counters, chosen[images], 3 * len(self.words)).astype(float).reshape(3, -1)

    def column(self, word: int) -> tuple[Ints, Flags, Flags, Floats]:
        """One word's images, whether each is judged and true, and their scores. Any other image has no score."""
        pairs = self._pairs_of[word]
        images = self.image[pairs]
        if not self._in_matrices:
            return images, self.judged[pairs], self.true[pairs], self.score[pairs]
        size = len(self.attempted)
        judged, true, scores = np.ones(size, bool), np.zeros(size, bool), np.full(size + 1, -np.inf)
        for matrix, image_numbers, rows in self._in_matrices:
            if self.words[word] in rows:
                scores[image_numbers] = matrix[rows[self.words[word]]]
        judged[images], true[images], scores[images] = self.judged[pairs], self.true[pairs], self.score[pairs]
        return np.arange(size), judged, true, scores[:-1]

    @cached_property
    def _in_matrices(self) -> list[tuple[Floats, Ints, dict[str, int]]]:
        """Each one's scores; its images' numbers here, or -1; and each word's row."""
        if not (isinstance(self._evidence, WordEvidence) and (matrices := self._evidence.matrices(self._algorithm))):
            return []
        truth, here = self._evidence.truth, {case: c for c, case in enumerate(self._cases) if self.attempted[c]}
        numbers = np.array([*(here.get(image, -1) for image in truth.images), -1])
        return [
            (one.scores, numbers[one.images], {truth.words[w]: row for row, w in enumerate(one.words) if w >= 0})
            for one in matrices
        ]

    @cached_property
    def _pairs_of(self) -> list[Ints]:
        """For each word."""
        order = self.word.astype(np.int16).argsort(kind="stable")  # which NumPy does in linear time
        return [*np.split(order, self.word[order].searchsorted(range(len(self.words))))[1:]]


def _numbers(names: pl.Series, known: tuple[str, ...]) -> Ints:
    import polars as pl

    return names.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


arrays_of = EvidenceCache(EvidenceArrays, WORDS)


def scored_by(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    """The same images by these metrics."""
    statuses = scores.statuses.max(axis=3, keepdims=True).repeat(len(metrics), axis=3)
    scores = replace(scores, metrics=tuple(metrics), values=np.full(statuses.shape, np.nan), statuses=statuses)
    for a, algorithm in enumerate(scores.algorithms):
        counts = arrays_of(scores, algorithm).by_image
        for m, metric in enumerate(metrics):
            if metric.definition.formula:
                scores.values[a, :, 0, m] = np.where(counts[2] > 0, metric.definition.formula(counts), np.nan)
    return scores
