"""The annotation task."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from fairmark.core.combine import ALL
from fairmark.core.errors import Message, Problem, about, count, raise_first_error, some
from fairmark.core.inputs import Submission
from fairmark.core.names import bare
from fairmark.core.scores import RANKED, Figure, Scores
from fairmark.core.status import answer_statuses
from fairmark.io.arguments import texts
from fairmark.io.scores.cells import check_size
from fairmark.io.sources import is_single, list_files
from fairmark.tasks.annotation import checks, report, tables
from fairmark.tasks.annotation.ambiguous_truth import further_words
from fairmark.tasks.annotation.collections import TABLE
from fairmark.tasks.annotation.collections.collection import SPLITS, Collection
from fairmark.tasks.annotation.collections.vocabulary import vocabulary_argument
from fairmark.tasks.annotation.cut import Cut, read_top, usual_top
from fairmark.tasks.annotation.deciding import CUT_IS_STATED, MAP, MIDPOINT, OTHER_WORDS, on_equal_terms, ranked_metrics
from fairmark.tasks.annotation.entry import GivenWords, is_one_submission, read_entry
from fairmark.tasks.annotation.evidence import WORDS, WordEvidence, scored_by
from fairmark.tasks.annotation.folds import check_folds
from fairmark.tasks.annotation.metrics import CATALOGUE, OF_FOUND_WORDS, OF_IMAGES, RANKED_METRICS
from fairmark.tasks.annotation.truth import TrueWords, read_truth, read_truth_in_version_1, strata_of
from fairmark.tasks.base import Answer, Coverage, Job, Prepared, Task, Truth, Wording
from fairmark.tasks.custom_metrics import with_custom_metrics
from fairmark.tasks.folds import Folds
from fairmark.tasks.options import option

if TYPE_CHECKING:
    from fairmark.tasks.views import CaseViews, ViewInputs

Words = Prepared[TrueWords, GivenWords]


@dataclass(frozen=True, kw_only=True)
class Annotation(Task[TrueWords, GivenWords]):
    """Score the words (tags) that algorithms give to images.

    The truth can be a folder for each class, a table of images and words, COCO's JSON, Pascal VOC or TRECVID's
    judgements. A submission is a table in one of three shapes: image,words with a list in each row; image,word with an
    optional score; or image with a column of scores for each word.
    """

    catalogue = CATALOGUE
    wording = Wording(target="word")
    silence_is_an_answer = True
    pools_joined_cases = True

    top: str | int | None = option(
        None,
        "Give each image its K highest-scored words. With true, give it as many as it truly carries. "
        "Default: 5, or 1 if no image carries several words.",
        metavar="K|true",
        read=read_top,
        from_toml=str,
    )
    threshold: float | None = option(None, "Give each image every word with this score or higher.")
    vocabulary: Path | Sequence[str] | None = option(
        None,
        "A file with the words to score, one on each line. Default: all words of the truth.",
        in_python="Or a list of them.",
        read=vocabulary_argument,
    )
    split: str | None = option(
        None,
        "Use only the images with this value in the column split, such as test.",
        read=lambda given: ",".join(texts(given)) or None,
        challenge="phase",
    )

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        return super().name_inputs(
            truth, {"submission": submissions} if is_one_submission(submissions) else submissions
        )

    def read_truth(self, job: Job) -> Truth[TrueWords]:
        def settle(whole: Collection) -> set[str]:
            strata = {*map(bare, job.by), *(SPLITS if self.split else ())}
            undecided = [item for item in whole.undecided if item.kind != "column" or bare(item.word) not in strata]
            return further_words(whole, undecided, job.submissions)

        if self.rules_version == 1 and isinstance(job.truth, Path):
            truth = read_truth_in_version_1(job.truth, self.split, job.cases, self.vocabulary)
        else:
            truth = read_truth(job.truth, self.split, job.cases, self.vocabulary, None if self.hides_truth else settle)
        paths = [*truth.whole.paths, *([self.vocabulary] if isinstance(self.vocabulary, Path) else [])]
        return Truth(truth.scored.images, truth, truth.listing, strata_of(truth.scored, job.by), truth.problems, paths)

    def cases_in(self, submission: Submission, truth: Truth[TrueWords], job: Job) -> set[str]:
        return set(compress(truth.cases, self._entry(submission, truth.data).named))

    def read_submission(self, submission: Submission, truth: Truth[TrueWords], job: Job) -> Answer[GivenWords]:
        needs_cut = any(str(metric) != MAP for metric in CATALOGUE.read_all(job.metrics))
        entry = self._entry(submission, truth.data, needs_cut=needs_cut)
        return Answer(entry, entry.folds, entry.problems, entry.paths)

    def all_problems(self, prepared: Words) -> list[Problem]:
        problems = list(prepared.problems)
        for (name, answer), skipped in zip(prepared.answers.items(), prepared.skipped, strict=True):
            problems += about(name, checks.submission_problems(answer.data, prepared.truth.data, self._cut, ~skipped))
        if uncut := _uncut(prepared):
            cause = f"The scores of {some(uncut)} are neither probabilities nor logits, so only map is scored."
            mend = Message("For the other metrics, give the lowest score that means yes with {threshold}.")
            problems.append(Problem("warning", cause, mend))
        return problems

    def evaluate(self, prepared: Words) -> Scores:
        job, truth, entries = prepared.job, prepared.truth.data, [answer.data for answer in prepared.answers.values()]
        raise_first_error(problems := self.all_problems(prepared))
        usual = [*RANKED_METRICS, *[MAP] * any(entry.scored for entry in entries), *OF_FOUND_WORDS, *OF_IMAGES]
        metrics = CATALOGUE.read_all(job.metrics or ([MAP] if _uncut(prepared) else usual))
        invalid, named = np.array([[entry.invalid, entry.named] for entry in entries]).swapaxes(0, 1)
        statuses = answer_statuses(prepared.skipped, invalid, named)[..., None, None]
        check_size(truth.whole.source, (*statuses.shape[:3], len(metrics)))
        every_score = MAP in map(str, metrics)
        answers = {entry.name: entry.answers for entry in entries}
        scores = prepared.scores(
            (ALL,),
            metrics[:1],
            np.full(statuses.shape, np.nan),
            statuses,
            evidence=WordEvidence(truth.scored, answers, every_score=every_score),
            problems=tuple(problems),
            options=self._settings(truth, entries),
            fingerprints=truth.fingerprints(),
        )
        ranked = [] if job.metrics else ranked_metrics([scores], metrics)
        in_order = sorted(metrics, key=lambda metric: [str(metric)] != ranked[:1])  # the deciding one first
        scores = scored_by(replace(scores, options={**scores.options, RANKED: ranked}), in_order)
        return with_custom_metrics(scores, job.custom_metrics, _true_and_given)

    def summary_tables(self, scores: Scores) -> tuple[Iterable[Figure], Iterable[str]]:
        return tables.summary_tables(scores), tables.notes(scores)

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(report.figures(scores))

    def conventions(self, scores: Scores) -> dict[str, str]:
        size, cut = scores.options["vocabulary_size"], tables.cut_sentence(scores)
        sentences = {
            "cut": f"Where a submission had scores, an image was given {cut}; ties were broken by name.",
            "vocabulary": f"The vocabulary was fixed at {count(size, 'word')}." if size else "",
            "missing": "An image that was not submitted or could not be used counted as given no word.",
        }
        return sentences | ({"few words": tables.MIDPOINT_SENTENCE} if scores.options.get(MIDPOINT) else {})

    def as_one_scoring(self, results: Sequence[Scores], folds: Folds) -> list[Scores]:
        check_folds(results, folds)
        return list(results)

    def on_equal_terms(self, results: Sequence[Scores]) -> list[Scores]:
        return on_equal_terms(results)

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.annotation.views import WordViews

        return WordViews(inputs)

    def rater_as_submission(self, truth: Truth[TrueWords], job: Job) -> Collection:
        """Without scores, so that all of a rater's words count."""
        source = str(job.truth) if isinstance(job.truth, Path) else "a rater"
        return replace(self.truth_as_submission(truth, job), source=source, scored=False)

    def rater_metrics(self) -> Sequence[str]:
        return "f1", "precision", "recall"

    def truth_as_submission(self, truth: Truth[TrueWords], job: Job) -> Collection:
        scored = truth.data.scored
        images, words = scored.image_of[scored.carried], scored.word_of[scored.carried]
        return Collection("the truth", scored.images, scored.words, images, words, np.ones(len(words)), scored=True)

    def for_the_truth(self) -> Self:
        """The truth's words all score 1."""
        return replace(self, threshold=None) if (self.threshold or 0) > 1 else self

    def coverage(self, submission: Submission, truth: Truth[TrueWords], job: Job) -> Coverage:
        entry, path = self._entry(submission, truth.data), submission.parts[""]
        return Coverage(
            unanswered=list(compress(truth.cases, ~entry.named)),
            unknown=entry.unknown,
            formats="CSV or JSON",
            unreadable=[] if is_single(path) else [file for file in list_files(path) if not TABLE.search(file.name)],
        )

    def check_case_names(self, scores: Scores) -> None:
        checks.check_names(scores)

    def case_scores(self, scores: Scores) -> Scores:
        return scored_by(scores, CATALOGUE.read_all(OF_IMAGES))

    @property
    def _cut(self) -> Cut:
        return Cut(None if self.top is None else read_top(self.top), self.threshold, plain=self.rules_version == 1)

    def _entry(self, submission: Submission, truth: TrueWords, *, needs_cut: bool = False) -> GivenWords:
        return read_entry(submission, truth, replace(self._cut.or_usual(truth.most_words), is_needed=needs_cut))

    def _settings(self, truth: TrueWords, entries: Sequence[GivenWords]) -> dict[str, object]:
        cut = self._cut.or_usual(truth.most_words)
        return {
            "top": cut.top,
            "vocabulary": self.vocabulary.as_posix() if isinstance(self.vocabulary, Path) else None,
            "vocabulary_size": None if self.vocabulary is None else len(truth.scored.words),
            "guessed": cut.top or usual_top(truth.most_words),
            "popular_in": truth.counted_in,
            "popular_for": None if truth.has_training else len(truth.scored.images),
            "popularity": truth.popularity,
            CUT_IS_STATED: not cut.is_usual,
            MIDPOINT: any(answers.at_midpoint for entry in entries for answers in entry.answers),
            OTHER_WORDS: any(answers.with_other_words for entry in entries for answers in entry.answers),
        }


TASK = Annotation


def _uncut(prepared: Words) -> list[str]:
    """The submissions whose scores no default rule can cut, unless the user has named the metrics."""
    names = (name for name, answer in prepared.answers.items() if any(part.is_uncut for part in answer.data.answers))
    return [] if prepared.job.metrics else list(names)


def _true_and_given(rows: Mapping[str, pl.DataFrame]) -> list[set[str]]:
    """A word that nobody judged for the image is on neither side."""
    judged = [row for row in rows[WORDS]["word", "truth", "given"].iter_rows() if row[1] is not None]
    return [{word for word, is_true, _ in judged if is_true}, {word for word, _, is_given in judged if is_given}]
