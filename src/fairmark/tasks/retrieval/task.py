"""The retrieval task: from judgements and runs to scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem
from fairmark.core.metric import Metric
from fairmark.core.parallel import Workers
from fairmark.core.scores import Scores
from fairmark.core.status import Status
from fairmark.core.strata import Strata, choose_strata, gather_strata, near_duplicates
from fairmark.core.task import Figure, Job, Submission, Task
from fairmark.core.travel import Made
from fairmark.formats.retrieval.blocks import STDIN
from fairmark.formats.retrieval.judgements import read_judgements
from fairmark.tasks.retrieval import statements
from fairmark.tasks.retrieval.evidence import TOPICS, topic_rows
from fairmark.tasks.retrieval.limits import Limits
from fairmark.tasks.retrieval.matching import Match, match
from fairmark.tasks.retrieval.metrics import CATALOGUE, DEFAULTS, values_of
from fairmark.tasks.retrieval.topics import Topics


@dataclass(frozen=True)
class _Scored:
    """All that is kept of a run, so that many take no more memory than their scores."""

    values: Floats  # [topic, metric]
    folds: list[str | None]  # [topic]; None where the run lacks it
    evidence: pl.DataFrame
    problems: list[Problem]
    paths: list[Path]


@dataclass(frozen=True)
class Retrieval(Task):
    version: int = 9  # of trec_eval
    limits: Limits = field(default_factory=Limits)  # only `check` looks at them

    @property
    def catalogue(self) -> Catalogue:
        return CATALOGUE

    def score(self, job: Job) -> Scores:
        metrics = (*CATALOGUE.read_all(job.metrics or DEFAULTS), *job.own_metrics)
        topics = Topics.of(read_judgements(job.truth, job.workers), job.cases, metrics)
        algorithms, runs = tuple(run.name for run in job.submissions), list[_Scored]()
        if not any(len(run.parts) > 1 for run in job.submissions):
            choose_strata(job.by, self._strata(job, topics, []))  # a wrong name is refused before the work
        workers = job.workers if not _reads_stdin(job) else replace(job.workers, scheduler=None)
        there = Made(lambda: _hashed_here(topics)) if workers.scheduler else Made(lambda: topics)
        version, partial = self.version, job.partial

        def score(run: Submission, threads: Workers) -> _Scored:
            matched = match(run, there.value.judgements, version, threads)
            return _scored(run.name, matched, there.value, metrics, partial=partial)

        workers.in_turn(score, job.submissions, lambda _, scored: runs.append(scored))
        answered = np.array([[fold is not None for fold in run.folds] for run in runs])[..., None, None]
        values = np.array([run.values for run in runs])[:, :, None]
        is_skippable = (job.partial & ~job.failed_among(topics.names))[:, None, None]
        statuses = np.select([answered, is_skippable], [Status.OK, Status.SKIPPED], Status.MISSING).astype(np.uint8)
        strata = self._strata(job, topics, [[fold or "" for fold in run.folds] for run in runs])
        return Scores(
            CATALOGUE.task,
            algorithms,
            tuple(topics.names),
            (ALL,),
            metrics,
            np.where(statuses == Status.SKIPPED, np.nan, values),
            statuses.repeat(len(metrics), axis=3),
            strata=strata,
            by=choose_strata(job.by, strata),
            evidence={TOPICS: pl.concat(run.evidence for run in runs)},
            problems=(*topics.problems(metrics), *near_duplicates(strata), *(p for run in runs for p in run.problems)),
            inputs=tuple(filter(None, [topics.judgements.path, *(path for run in runs for path in run.paths)])),
            options={"like": f"trec_eval-{self.version}", "topic_strata": job.cases.strata if job.cases else ()},
            fingerprints=topics.fingerprints,
        )

    def check(self, job: Job) -> list[Problem]:
        return list(self._problems(job))

    def _problems(self, job: Job) -> Iterator[Problem]:
        metrics, topics = CATALOGUE.read_all(job.metrics or DEFAULTS), None
        try:
            topics = Topics.of(read_judgements(job.truth, job.workers, thorough=True), job.cases, metrics)
            yield from topics.problems(metrics)
            strata = self._strata(job, topics, [list(run.parts)[:1] * len(topics.names) for run in job.submissions])
            yield from near_duplicates(strata)
            choose_strata(job.by, strata)
        except InputError as error:
            yield Problem.of(error)
        yield from self.limits.of_teams(job)
        for done, run in enumerate(job.submissions):
            job.workers.report(done, len(job.submissions))
            try:
                yield from self.limits.check(run, topics, self.version, job)
            except InputError as error:
                yield Problem.of(error, run.name)

    def _strata(self, job: Job, topics: Topics, folds: Sequence[Sequence[str]]) -> Strata:
        names = [run.name for run in job.submissions]
        return gather_strata(
            names, topics.names, case_list=job.cases, algorithm_list=job.algorithms, found={"fold": folds}
        )

    def ideal(self, job: Job) -> pl.DataFrame:
        judgements = read_judgements(job.truth, job.workers)
        topics = pl.Series(judgements.topics).gather(judgements.topic)
        return judgements.frame.select(topics.alias("topic"), "document", score="value")

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(statements.figures(scores, against))

    def conventions(self, scores: Scores) -> dict[str, str]:
        return statements.conventions(scores)


def _reads_stdin(job: Job) -> bool:
    return any(isinstance(part, Path) and part == STDIN for run in job.submissions for part in run.parts.values())


def _hashed_here(topics: Topics) -> Topics:
    """Polars does not promise the same hashes on another machine."""
    hashes = topics.judgements.frame["document"].hash().to_numpy()
    return replace(topics, judgements=replace(topics.judgements, hashes=hashes))


def _scored(name: str, run: Match, topics: Topics, metrics: Sequence[Metric], *, partial: bool) -> _Scored:
    values = np.array([values_of(metric, run.ranking)[topics.places] for metric in metrics]).T
    return _Scored(
        values,
        [run.folds.get(topic) for topic in topics.names],
        topic_rows(name, run.ranking, topics.names, topics.places),
        topics.problems_of(name, run, partial=partial),
        run.paths,
    )
