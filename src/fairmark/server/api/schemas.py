"""What the REST API answers with."""

from __future__ import annotations

from datetime import datetime

from django.conf import settings
from ninja import Field, Schema

from fairmark.server import access, models, queue
from fairmark.server.boards import details
from fairmark.server.boards.public import counted_submissions


class Phase(Schema):
    name: str
    title: str
    state: str = Field(description="One of `to come`, `open` and `closed`.")
    kind: str = Field(description="Either `results` or `code`.")
    opens: datetime | None
    closes: datetime | None
    reveal: datetime | None = Field(description="When a final phase shows its scores. Null for other phases.")


class Challenge(Schema):
    name: str
    title: str
    task: str
    inputs_used: list[str] = Field(
        description="The kinds of input. If there are any, a submission must state one of them."
    )
    upload_limit: int = Field(description="The largest upload, in bytes.")
    phases: list[Phase]

    @staticmethod
    def resolve_upload_limit(challenge: models.Challenge) -> int:
        return challenge.limits.upload


class Quota(Schema):
    may_submit: bool
    left: int | None = Field(description="How many submissions may be made now. Null if there is no limit.")
    due: datetime | None = Field(description="When the next submission is allowed, if none is allowed now.")
    detail: str = Field(description="The same as a sentence, or the reason why your team may not submit.")


class Problem(Schema):
    level: str = Field(description="One of `error`, `invalid` and `warning`.")
    cause: str = Field(description="What is wrong.")
    mend: str = Field(description="How to fix it.")


class Score(Schema):
    stratum: str = Field(description='A group of cases, such as "modality: CT". Empty for all cases.')
    target: str
    metric: str
    value: float
    low: float | None = Field(description="The lower end of the 95% confidence interval.")
    high: float | None = Field(description="The upper end of the 95% confidence interval.")
    n: int | None = Field(description="The number of cases.")


class Submission(Schema):
    id: int
    url: str
    challenge: str
    phase: str
    team: str
    method: str
    input_used: str
    external_data: str
    citation: str
    created: datetime
    sha256: str = Field(description="The checksum of the upload.")
    state: str = Field(description=f"One of {', '.join(models.Submission.State.values)}.")
    place: int | None = Field(description="Its place in the queue, starting from 1.")
    published: bool
    counts: bool | None = Field(description="In a final phase, whether this is the team's submission that counts.")
    reason: str = Field(description="Why it failed, or was cancelled or withdrawn.")
    problems: list[Problem]
    trial_log: str | None = Field(description="A program's log on the training case. Null in lists.")
    run_seconds: float | None = Field(description="A program's time on all hidden cases. It is shown with the scores.")
    peak_bytes: int | None = Field(description="A program's peak memory. It is shown with the scores.")
    scores: list[Score] | None = Field(
        description="Null until it is scored, while a final phase hides them, and in lists."
    )


class Refusal(Schema):
    detail: str = Field(description="Why the request was refused.")


def submission_of(viewer: access.Viewer, submission: models.Submission, *, with_scores: bool = True) -> Submission:
    shown = submission.result if with_scores and access.sees_scores(viewer, submission.phase) else None
    scores = [
        Score(stratum=summary.stratum, target=summary.target, metric=metric, **values)
        for summary in (shown.summaries.all() if shown else ())
        for metric, values in summary.values.items()
    ]
    same = ("method", "input_used", "external_data", "citation", "created", "sha256", "state", "published", "reason")
    return Submission(
        id=submission.pk,
        url=settings.SITE.address + submission.get_absolute_url(),
        challenge=submission.phase.challenge.name,
        phase=submission.phase.name,
        team=submission.team.name,
        place=queue.place_of(submission) if submission.is_pending else None,
        counts=submission.pk in counted_submissions(submission.phase).values() if submission.phase.is_final else None,
        problems=submission.feedback,
        trial_log=details.trial_log(submission) if with_scores else None,
        run_seconds=shown.run.seconds if shown and shown.run else None,
        peak_bytes=shown.run.memory if shown and shown.run else None,
        scores=scores if shown else None,
        **{name: getattr(submission, name) for name in same},
    )
