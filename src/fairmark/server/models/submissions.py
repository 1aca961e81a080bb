"""Submissions, their jobs and their results."""

from __future__ import annotations

from django.db import models
from django.db.models import CASCADE, PROTECT, SET_NULL, Q, UniqueConstraint
from django.urls import reverse
from django.utils import timezone

from fairmark.server.models.challenges import Phase, Team
from fairmark.server.models.fields import JSONText
from fairmark.server.models.people import Person


class Submission(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        TRYING = "trying"
        RUNNING = "running"
        SCORING = "scoring"
        ACCEPTED = "accepted"
        SCORED = "scored"
        EMPTY = "empty"
        REJECTED = "rejected"
        FAILED = "failed"
        CANCELLED = "cancelled"
        WITHDRAWN = "withdrawn"

    MEANINGS = (
        (State.QUEUED, "It is waiting for a worker."),
        (State.TRYING, "Its program is running on the training case."),
        (State.RUNNING, "Its program is running on the hidden cases. From now on, its team cannot cancel it."),
        (State.SCORING, "It is being checked and scored."),
        (State.ACCEPTED, "It is a valid retrieval run, and is waiting for the judges."),
        (State.SCORED, "It has scores. Its team can publish it, and make it private again until the phase closes."),
        (State.EMPTY, "Its program ran on the hidden cases, and wrote nothing that can be scored."),
        (State.REJECTED, "One of its files cannot be used. Its page lists each problem."),
        (State.FAILED, "The server had an error, or scoring exceeded the limit on time or memory."),
        (State.CANCELLED, "Its team or an organiser cancelled it."),
        (State.WITHDRAWN, "An organiser removed it from the leaderboards."),
    )
    PENDING = (State.QUEUED, State.TRYING, State.RUNNING, State.SCORING)
    STANDING = (State.ACCEPTED, State.SCORED)
    ELIGIBLE = (*STANDING, *PENDING)  # to count in a final phase
    FREE = (State.REJECTED, State.FAILED, State.CANCELLED)

    phase = models.ForeignKey(Phase, PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, PROTECT, related_name="submissions")
    person = models.ForeignKey(Person, PROTECT, related_name="submissions")
    method = models.CharField(max_length=100)
    input_used = models.CharField(max_length=60)
    external_data = models.CharField(max_length=300)
    citation = models.CharField(max_length=500)
    upload = models.TextField()  # empty once it is deleted
    file_name = models.TextField()
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)
    request_key = models.CharField(max_length=100)  # under which a client may send it again
    created = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    granted = models.BooleanField(default=False)
    published = models.BooleanField(default=False)
    chosen = models.BooleanField(default=False)  # of several, the latest eligible one counts
    trial_log = models.TextField()
    is_exposed = models.BooleanField(default=False)  # its program has been started on the hidden cases
    is_in_pool = models.BooleanField(default=False, db_default=False)  # its top cases have gone to the judges
    is_pooled = models.BooleanField(default=False)  # and the phase's truth has a grade for each of them
    feedback = JSONText(default=list)
    reason = models.TextField()  # why it failed, or was cancelled or withdrawn
    result = models.OneToOneField("Result", SET_NULL, null=True, related_name="current_for")

    class Meta:
        ordering = ["pk"]
        constraints = [UniqueConstraint("team", "request_key", condition=~Q(request_key=""), name="one_upload_a_key")]

    @property
    def is_pending(self) -> bool:
        return self.state in self.PENDING

    @property
    def is_up_to_date(self) -> bool:
        """Whether it is scored, and by the phase's present truth and rules."""
        scoring_hash = self.result.scoring_hash if self.result else None
        return self.state == self.State.SCORED and scoring_hash == self.phase.scoring_hash

    @property
    def current_run(self) -> Run | None:
        return self.runs.filter(run_hash=self.phase.run_hash).first()

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    def __str__(self) -> str:
        return f"submission {self.pk}"


class Job(models.Model):
    class Kind(models.TextChoices):
        RUN = "run"  # a submission's program
        SCORE = "score"  # a submission
        RANK = "rank"  # a phase
        POOL = "pool"  # a phase's runs
        APPLY = "apply"  # the judgements to a phase
        TEST = "test"  # the differences on a phase's boards
        COMPARE = "compare"  # two entries of a private board
        PAPER = "paper"  # of the phase's challenge

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.QUEUED, State.RUNNING)
    ON_RESULTS = (Kind.TEST, Kind.COMPARE, Kind.PAPER)  # they change no score and no rank

    kind = models.CharField(max_length=10, choices=Kind)
    phase = models.ForeignKey(Phase, CASCADE, related_name="jobs")
    submission = models.ForeignKey(Submission, PROTECT, null=True, related_name="jobs")
    is_rescore = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    queued = models.DateTimeField(default=timezone.now)
    not_before = models.DateTimeField(null=True)  # while it waits for an outage to end
    ticket = models.UUIDField(null=True)  # unused; earlier releases filled it
    attempts = models.IntegerField(default=0)
    lease = models.CharField(max_length=20)  # only its holder can end the job
    lease_ends = models.DateTimeField(null=True)
    worker = models.CharField(max_length=64)
    log = models.TextField()  # for organisers alone

    class Meta:
        ordering = ["is_rescore", "queued", "pk"]

    @property
    def aim(self) -> str:
        return {
            "run": f"run submission {self.submission_id}",
            "score": f"score submission {self.submission_id}",
            "rank": f"rank {self.phase}",
            "pool": f"pool the runs of {self.phase}",
            "apply": f"score {self.phase} with the judgements",
            "test": f"test the differences on the boards of {self.phase}",
            "compare": f"compare two entries of {self.phase}",
            "paper": f"write the closing paper of {self.phase.challenge.name}",
        }[self.kind]


class Run(models.Model):
    """A program's work on the hidden cases. All but its time and memory is for organisers alone."""

    submission = models.ForeignKey(Submission, PROTECT, related_name="runs")
    run_hash = models.CharField(max_length=64, db_column="setting")
    output = models.TextField()
    record = models.TextField()  # a JSON file: the limits, and each case's status, time, memory and log
    sandbox = models.CharField(max_length=20)
    seconds = models.FloatField()
    memory = models.BigIntegerField()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class Result(models.Model):
    """One scoring of a submission. None is ever changed or deleted."""

    submission = models.ForeignKey(Submission, PROTECT, related_name="results")
    job = models.OneToOneField(Job, PROTECT)
    run = models.ForeignKey(Run, PROTECT, null=True, related_name="+")
    scoring_hash = models.CharField(max_length=64, db_column="edition")
    folder = models.TextField()
    metric = models.TextField()  # the one that decides
    value = models.FloatField(null=True)
    attempted = models.TextField()  # in hexadecimal, a bit for each case and target
    is_partial = models.BooleanField()
    has_values = models.BooleanField()  # a partial one may attempt only what the truth lacks
    withheld = JSONText()  # the warnings that would reveal something of the truth
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class Summary(models.Model):
    """A result's values, by metric, for one stratum and target."""

    result = models.ForeignKey(Result, CASCADE, related_name="summaries")
    stratum = models.TextField()
    target = models.TextField()
    values = JSONText()

    class Meta:
        ordering = ["pk"]


class Board(models.Model):
    """The ranking of some results."""

    phase = models.ForeignKey(Phase, CASCADE, related_name="stored_boards")
    key = models.CharField(max_length=64, unique=True)  # a checksum of those and the rules
    content = models.BinaryField()  # deflated JSON
    is_tested = models.BooleanField(default=False, db_default=False)  # all its paired tests are stored


class Worker(models.Model):
    name = models.CharField(max_length=64, primary_key=True)
    host = models.TextField()
    machine = models.TextField()  # the same for workers that can see one another's processes
    pid = models.IntegerField()
    started = models.DateTimeField(default=timezone.now)
    seen = models.DateTimeField(default=timezone.now)


class Sandbox(models.Model):
    """What the last test on a machine has found."""

    host = models.TextField()
    gpus = models.BooleanField()
    name = models.CharField(max_length=20)  # of the back end that works
    obstacle = models.TextField()  # or why none does

    class Meta:
        ordering = ["host", "gpus"]
        constraints = [UniqueConstraint("host", "gpus", name="one_test_a_host")]
