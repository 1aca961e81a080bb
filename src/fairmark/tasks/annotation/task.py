"""The annotation task: its options, and the way from a job to scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL
from fairmark.core.errors import ClusterError, InputError, Problem, raise_first_error
from fairmark.core.scores import Scores
from fairmark.core.task import RANKED, Figure, Job, Task
from fairmark.formats.collections.collection import Collection
from fairmark.formats.scores.cells import check_size
from fairmark.tasks.annotation import statements
from fairmark.tasks.annotation.cut import Cut, usual_top
from fairmark.tasks.annotation.evidence import words_table
from fairmark.tasks.annotation.ledger import WORDS
from fairmark.tasks.annotation.metrics import CATALOGUE, RANKED_METRICS
from fairmark.tasks.annotation.plan import Plan, make_plan
from fairmark.tasks.annotation.truth import Truth, read_truth
from fairmark.tasks.annotation.values import scored_by


@dataclass(frozen=True)
class Annotation(Task):
    cut: Cut = field(default_factory=Cut)
    vocabulary: Path | Sequence[str] | None = None
    split: str | None = None

    @property
    def catalogue(self) -> Catalogue:
        return CATALOGUE

    def score(self, job: Job) -> Scores:
        CATALOGUE.read_all(job.metrics)  # a wrong name is refused before the work
        truth = read_truth(job.truth, self.split, job.cases, self.vocabulary)
        plan = make_plan(job, truth, self.cut)
        raise_first_error(plan.problems)
        statuses = np.array(plan.statuses)[..., None, None]
        check_size(truth.whole.source, (*statuses.shape[:3], len(plan.metrics)))
        every_score = "map" in map(str, plan.metrics)
        tables = [words_table(own.name, truth.scored, own.answers, every_score=every_score) for own in plan.entries]
        listed = [self.vocabulary] if isinstance(self.vocabulary, Path) else []
        scores = Scores(
            CATALOGUE.task,
            tuple(entry.name for entry in plan.entries),
            tuple(truth.scored.images),
            (ALL,),
            plan.metrics[:1],
            np.full(statuses.shape, np.nan),
            statuses,
            strata=plan.strata,
            by=plan.by,
            evidence={WORDS: pl.concat(tables)},
            problems=tuple(plan.problems),
            inputs=(*truth.whole.paths, *listed, *(path for entry in plan.entries for path in entry.paths)),
            options=self._options(job, truth, plan),
            fingerprints=truth.fingerprints(),
        )
        return scored_by(scores, plan.metrics)

    def check(self, job: Job) -> list[Problem]:
        CATALOGUE.read_all(job.metrics)
        try:
            return make_plan(job, read_truth(job.truth, self.split, job.cases, self.vocabulary), self.cut).problems
        except ClusterError:
            raise
        except InputError as error:
            return [Problem.of(error)]

    def ideal(self, job: Job) -> Collection:
        truth = read_truth(job.truth, self.split, job.cases, self.vocabulary).scored
        images, words = truth.image_of[truth.carried], truth.word_of[truth.carried]
        return Collection("the truth", truth.images, truth.words, images, words, np.ones(len(words)), scored=True)

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(statements.figures(scores))

    def conventions(self, scores: Scores) -> dict[str, str]:
        return statements.conventions(scores)

    def _options(self, job: Job, truth: Truth, plan: Plan) -> dict[str, object]:
        return {
            "top": plan.cut.top,
            "threshold": plan.cut.threshold,
            "split": self.split,
            "vocabulary": self.vocabulary.as_posix() if isinstance(self.vocabulary, Path) else None,
            "vocabulary_size": None if self.vocabulary is None else len(truth.scored.words),
            "guessed": plan.cut.top or usual_top(truth.most_words),
            "popular_in": truth.counted_in,
            "popular_for": None if truth.has_training else len(truth.scored.images),
            "popularity": truth.popularity,
            RANKED: [] if job.metrics else list(RANKED_METRICS),
        }
