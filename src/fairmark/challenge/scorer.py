"""Checking and scoring one submission to a phase, by the same tasks as the command line."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from fairmark.api.jobs import make_job
from fairmark.challenge import own_metrics
from fairmark.challenge.spec import Scoring
from fairmark.core.errors import Problem
from fairmark.core.scores import Scores
from fairmark.core.selection import select
from fairmark.core.task import RANKED, Job, Submission, Task
from fairmark.ranking.rules import Rules
from fairmark.ranking.schemes import RELATIVE
from fairmark.ranking.standings import Standings


class Scorer:
    def __init__(self, scoring: Scoring) -> None:
        self.scoring, self.task = scoring, _task(scoring)
        self._own = {own.name: own_metrics.metric_of(own, scoring.task) for own in scoring.own}
        self._named = [name for name in scoring.metrics if name not in self._own]

    def job(self, name: str, given: Any) -> Job:
        scoring, entry = self.scoring, [Submission(name, {"": given})]
        truth, cases = scoring.path("truth"), scoring.path("cases")
        job = make_job(truth, entry, self._named, cases, None, scoring.by, scoring.partial, None, None)
        return job if scoring.task in own_metrics.FROM_EVIDENCE else replace(job, own_metrics=[*self._own.values()])

    def check(self, job: Job) -> list[Problem]:
        return self.task.check(job)

    def score(self, job: Job, scheduler: str | None = None) -> Scores:
        """By the phase's metrics, in their order."""
        scores = self.task.score(replace(job, workers=replace(job.workers, scheduler=scheduler)))
        if self._own and not job.own_metrics:
            scores = own_metrics.with_own(scores, list(self._own.values()))
        first_own = len(scores.metrics) - len(self._own)
        order = list(range(first_own if self._named else 0))
        for place, name in enumerate(self.scoring.metrics):
            if name in self._own:
                order.insert(place, first_own + list(self._own).index(name))
        scores = select(scores, metrics=order)
        return replace(scores, options={**scores.options, "partial": job.partial, RANKED: [*map(str, scores.metrics)]})

    def with_pictures(self, job: Job, scores: Scores) -> Scores:
        pictures = self.task.pictures(job, scores)
        if images := self.scoring.path("images"):
            pictures, problems = self.task.over_images(pictures, images)
            scores = replace(scores, problems=(*scores.problems, *problems))
        return replace(scores, pictures=tuple(pictures))

    def alone(self, scores: Scores) -> Standings:
        """One entry's values and intervals. A scheme that needs rivals gives way to the mean."""
        rules = self.rules(scores)
        return Standings([scores], replace(rules, scheme="mean") if rules.scheme in RELATIVE else rules)

    def rules(self, scores: Scores) -> Rules:
        given: dict[str, Any] = {**self.scoring.ranking, "by": tuple(self.scoring.by)}
        return Rules(metrics=tuple(map(str, scores.metrics)), **given)


def _task(scoring: Scoring) -> Task:
    """Each is imported only when it is needed, as every submission is scored in a new process."""
    get = scoring.options.get
    if scoring.task == "segmentation":
        from fairmark.tasks.segmentation.task import Segmentation

        labels, resample = scoring.path("labels") or get("labels"), get("resample", False)
        return Segmentation.from_options(labels, get("like"), get("absent"), resample, get("threshold"), get("spacing"))
    if scoring.task == "detection":
        from fairmark.tasks.detection.task import Detection

        files, frames = (
            (scoring.path("masks"), scoring.path("ignore")),
            (get("truth_coordinates"), get("mark_coordinates")),
        )
        return Detection.from_options(get("rules"), *files, get("radius"), *frames)
    if scoring.task == "retrieval":
        from fairmark.formats.retrieval.collection import read_documents
        from fairmark.tasks.retrieval.limits import Limits
        from fairmark.tasks.retrieval.task import Retrieval
        from fairmark.tasks.retrieval.versions import version_like

        documents = read_documents(Path(scoring.files["documents"])) if "documents" in scoring.files else None
        return Retrieval(version_like(get("like")), Limits(get("max_depth"), documents=documents))
    from fairmark.tasks.annotation.cut import Cut
    from fairmark.tasks.annotation.task import Annotation

    return Annotation(Cut.from_options(get("top"), get("threshold")), scoring.path("vocabulary"), get("split"))
