"""The retrieval task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Problem, about, raise_first_error, some
from fairmark.core.inputs import Submission
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Scores
from fairmark.core.status import answer_statuses
from fairmark.io.arguments import as_path
from fairmark.parallel.executor import Executor
from fairmark.parallel.serialization import PerProcess
from fairmark.tasks.base import Answer, Coverage, Job, Prepared, Result, Task, Truth, Wording
from fairmark.tasks.options import option
from fairmark.tasks.retrieval import report
from fairmark.tasks.retrieval.limits import SubmissionLimits, read_documents
from fairmark.tasks.retrieval.matching import match
from fairmark.tasks.retrieval.metrics import CATALOGUE, DEFAULTS, values_of
from fairmark.tasks.retrieval.naming import named_runs
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.reading.faults import escalated
from fairmark.tasks.retrieval.reading.judgements import read_judgements
from fairmark.tasks.retrieval.reading.runs import read_run
from fairmark.tasks.retrieval.reading.source import is_stdin
from fairmark.tasks.retrieval.tables import TOPICS, RunTables, topic_rows
from fairmark.tasks.retrieval.topics import Fingerprints, Topics
from fairmark.tasks.retrieval.versions import version_like

if TYPE_CHECKING:
    from fairmark.tasks.views import CaseViews, ViewInputs


@dataclass(frozen=True)
class ScoredRun:
    """All that is kept of a run, so that many take no more memory than their scores."""

    values: Floats  # [topic, metric]
    evidence: pl.DataFrame


Qrels = Truth[PerProcess[Topics]]
ScoredRuns = Prepared[PerProcess[Topics], ScoredRun | None]  # a check scores nothing


@dataclass(frozen=True, kw_only=True)
class Retrieval(Task[PerProcess[Topics], ScoredRun | None]):
    """Score ranked lists against relevance judgements.

    Reads the TREC, MS MARCO and BEIR formats, gzipped or not. Each topic (query) counts as one case.
    The default metrics are map, gm_map, bpref, Rprec, P@10 and P@30. Others are written like nDCG@10 or map(rel=2).
    """

    catalogue = CATALOGUE
    wording = Wording(
        truth=("qrels", "The relevance judgements."),
        submission=(
            "run",
            "One file per run, or - for standard input. Write NAME=PATH to name a run. "
            "Files with different topics form one run if they share a folder, a zip or a name. "
            "Files with the same topics and the same name are training runs of one system.",
        ),
        partial="Average each run over only the topics that it answers. By default, a missing topic scores 0.",
        progress="runs",
    )
    silence_is_an_answer = is_judged = True

    like: str | None = option(
        None,
        "Break ties and round like trec_eval-9 (the default) or trec_eval-10. If you give this option, an "
        "ambiguous run is read as trec_eval reads it, instead of being refused.",
        metavar="TOOL",
        read=lambda given: f"trec_eval-{version_like(given)}",
    )
    max_depth: int | None = option(
        None,
        "The maximum number of documents per topic. VISCERAL allowed 300.",
        aliases=("--depth",),
        least=1,
        only="check",
    )
    max_runs: int | None = option(
        None, "The maximum number of runs per team. VISCERAL allowed 10.", least=1, only="check", challenge=None
    )
    documents: Path | Iterable[str] | None = option(
        None,
        "A file of the document ids that a run may use, one per line.",
        in_python="Or a list of them.",
        only="check",
    )
    all_topics: bool = option(False, "Require each run to answer every topic.", only="check", challenge=None)

    def name_inputs(self, truth: Any, submissions: Any) -> tuple[Any, list[Submission]]:
        _ = self._limits  # an unusable file of documents is refused before any run is read
        return as_path(truth), named_runs(submissions, as_path(truth))

    def read_truth(self, job: Job) -> Qrels:
        judgements, metrics = read_judgements(job.truth, job.executor, thorough=job.is_check), _metrics(job)
        topics = Topics.of(judgements, job.cases, metrics)
        data = PerProcess(lambda: _hashed_here(topics)) if job.executor.scheduler else PerProcess(lambda: topics)
        problems = escalated(topics.problems(metrics), strict=self._is_strict)
        return Truth(
            topics.names, data, job.cases, problems=problems, paths=[judgements.path] if judgements.path else []
        )

    def cases_in(self, submission: Submission, truth: Qrels, job: Job) -> set[str]:
        (part,) = submission.parts.values()
        if not (isinstance(part, Path) and (part.is_file() or part.is_dir())):
            return set()  # a pipe can be read only once
        topics = set(read_run(submission, lambda _: None, Executor(job.executor.jobs)).folds)
        return topics & set(job.cases.rows) if job.cases else topics

    def each_submission(self, read: Callable[[Submission, Executor], Result], job: Job) -> list[Result]:
        """One run at a time, as each is read on several threads. Scoring stops at the first that cannot be used."""
        results: list[Result] = []

        def take(run: Submission, result: Result) -> None:
            if isinstance(result, Problem) and not job.is_check:
                raise_first_error([result])
            results.append(result)

        parts = (part for run in job.submissions for part in run.parts.values())
        executor = replace(job.executor, scheduler=None) if any(map(is_stdin, parts)) else job.executor
        executor.in_turn(read, job.submissions, take)
        return results

    def read_submission(self, submission: Submission, truth: Qrels, job: Job) -> Answer[ScoredRun | None]:
        topics, version = truth.data.value, version_like(self.like)
        if job.is_check:
            problems = escalated(self._limits.check(submission, topics, version, job), strict=self._is_strict)
            return Answer(None, list(submission.parts)[:1] * len(truth.cases), problems)
        run = match(submission, topics.judgements, version, job.executor, strict=self._is_strict)
        values = np.array([values_of(metric, run.ranking)[topics.places] for metric in _metrics(job)]).T
        scored = ScoredRun(values, topic_rows(submission.name, run.ranking, topics.names, topics.places))
        return Answer(
            scored, list(map(run.folds.get, topics.names)), topics.problems_of(run, partial=job.partial), run.paths
        )

    def skipped_cases(self, strata: Iterable[NDArray[np.object_]], attempted: Flags) -> Flags:
        return ~attempted

    def all_problems(self, prepared: ScoredRuns) -> list[Problem]:
        problems = [*prepared.problems, *self._limits.of_teams(prepared.job)]
        if prepared.job.unlisted and (self.max_depth or self.max_runs or self.documents is not None or self.all_topics):
            cause = f"The limits were not checked for {some(prepared.job.unlisted)}."
            problems.append(Problem("error", cause, "List every run in --algorithms."))
        return problems

    def problems_without_truth(self, job: Job) -> list[Problem]:
        problems = list(self._limits.of_teams(job))
        for run in job.submissions:
            try:
                problems += about(run.name, self._limits.check(run, None, version_like(self.like), job))
            except InputError as error:
                problems.append(Problem.of(error, run.name))
        return escalated(problems, strict=self._is_strict)

    def evaluate(self, prepared: ScoredRuns) -> Scores:
        job, runs = prepared.job, [answer.data for answer in prepared.answers.values() if answer.data]
        metrics, named = _metrics(job), np.array([answer.named for answer in prepared.answers.values()])
        statuses = answer_statuses(prepared.skipped, np.zeros_like(named), named)[..., None, None]
        return prepared.scores(
            (ALL,),
            metrics,
            np.where(prepared.skipped[..., None], np.nan, [run.values for run in runs])[:, :, None],
            statuses.repeat(len(metrics), axis=3),
            evidence={TOPICS: pl.concat(run.evidence for run in runs)},
            options={
                "like": f"trec_eval-{version_like(self.like)}",
                "topic_strata": job.cases.strata if job.cases else (),
            },
            fingerprints=Fingerprints(prepared.truth.data.value),
        )

    def summary_tables(self, scores: Scores) -> tuple[Iterable[Figure], Iterable[str]]:
        runs = RunTables(scores)
        return [runs.overall(), *runs.parts(scores.by)], runs.notes()

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        return list(report.figures(scores, against))

    def conventions(self, scores: Scores) -> dict[str, str]:
        precision, version = ("double", 10) if scores.options.get("like") == "trec_eval-10" else ("single", 9)
        return {
            "ties": f"Documents were ranked by score, in {precision} precision. Ties were broken by id, in "
            f"descending order, as in trec_eval {version}.",
            "relevance": "A grade of 1 or more counted as relevant, unless a metric set another threshold. A document "
            "with no grade or a negative grade counted as not judged and not relevant.",
        }

    def views(self, inputs: ViewInputs) -> CaseViews:
        from fairmark.tasks.retrieval.views import TopicViews

        return TopicViews(inputs)

    def rater_as_submission(self, truth: Qrels, job: Job) -> pl.DataFrame:
        judged = self.truth_as_submission(truth, job)
        return judged.filter(judged["score"] > 0)

    def rater_metrics(self) -> Sequence[str]:
        return "SetF", "SetP", "SetR"

    def truth_as_submission(self, truth: Qrels, job: Job) -> pl.DataFrame:
        judgements = truth.data.value.judgements
        topics = pl.Series(judgements.topics).gather(judgements.topic)
        return judgements.frame.select(topics.alias("topic"), "document", score="value")

    def coverage(self, submission: Submission, truth: Qrels, job: Job) -> Coverage:
        """No file of a run is ever skipped, and a run may hold topics that were never judged."""
        given, judged = read_run(submission, lambda _: None, job.executor).folds, truth.data.value.judgements.places
        unanswered = [topic for topic in truth.cases if topic not in given]
        return Coverage(unanswered, [topic for topic in given if topic not in judged], may_omit=True)

    def custom_formula(self, function: Callable[..., float], worst: float) -> Callable[..., Any]:
        def formula(ranking: JudgedRanking) -> Floats:
            values, edges = np.full(ranking.topics, worst), ranking.topic.searchsorted(np.arange(ranking.topics + 1))
            for topic in np.flatnonzero(ranking.retrieved).tolist():
                rows = slice(*edges[topic : topic + 2])
                grades, ranks = ranking.grade[rows], ranking.rank[rows]
                ranked, found = np.full(ranking.retrieved[topic], np.nan), (ranks > 0) & (grades >= 0)
                ranked[ranks[found] - 1] = grades[found]
                values[topic] = function(grades[grades >= 0], ranked)
            return values

        return formula

    @property
    def _is_strict(self) -> bool:
        """Whether to refuse what is ambiguous, in place of reading it as trec_eval does."""
        return self.like is None and not self.hides_truth

    @cached_property
    def _limits(self) -> SubmissionLimits:
        documents = None if self.documents is None else read_documents(self.documents)
        return SubmissionLimits(self.max_depth, self.max_runs, documents, self.all_topics)


TASK = Retrieval


def _metrics(job: Job) -> Sequence[Metric]:
    return (*CATALOGUE.read_all(job.metrics or DEFAULTS), *job.custom_metrics)


def _hashed_here(topics: Topics) -> Topics:
    """Polars does not promise the same hashes on another machine."""
    hashes = topics.judgements.frame["document"].hash().to_numpy()
    return replace(topics, judgements=replace(topics.judgements, hashes=hashes))
