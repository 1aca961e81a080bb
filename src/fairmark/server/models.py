"""What a site's database holds. A field that names a file holds its key in `store`."""

from __future__ import annotations

import secrets
from datetime import datetime

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import CASCADE, PROTECT, SET_NULL, Q, UniqueConstraint
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from fairmark.challenge import spec
from fairmark.challenge.quota import Quota


def new_code() -> str:
    return secrets.token_hex(10)


class Person(AbstractUser):
    """`is_staff` marks an organiser, of every challenge on the site."""

    affiliation = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [UniqueConstraint(Lower("username"), name="one_person_a_name")]


class Token(models.Model):
    person = models.ForeignKey(Person, CASCADE, related_name="tokens")
    name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(default=timezone.now)


class Attempt(models.Model):
    """At something that is rate-limited."""

    key = models.CharField(max_length=64, db_index=True)
    expires = models.DateTimeField(db_index=True)


class Challenge(models.Model):
    name = models.SlugField(unique=True)
    title = models.TextField()
    task = models.CharField(max_length=20)
    description = models.TextField()
    training = models.TextField()
    agreement_text = models.TextField()
    agreement_form = models.TextField()
    agreement_by = models.CharField(max_length=10)
    publish_all = models.BooleanField()
    case_scores = models.BooleanField()
    inputs_used = models.JSONField()
    stored_limits = models.JSONField()

    @property
    def limits(self) -> spec.Limits:
        return spec.Limits(**self.stored_limits)

    def get_absolute_url(self) -> str:
        return reverse("challenge", args=[self.name])


class Phase(models.Model):
    challenge = models.ForeignKey(Challenge, PROTECT, related_name="phases")
    name = models.SlugField()
    title = models.TextField()
    position = models.IntegerField()
    kind = models.CharField(max_length=10)
    opens = models.DateTimeField(null=True)
    closes = models.DateTimeField(null=True)
    reveal = models.DateTimeField(null=True)  # only a final phase has one
    inputs = models.TextField()
    stored_quota = models.JSONField()
    stored_scoring = models.JSONField()
    facts = models.JSONField()
    origins = models.JSONField()  # by path of the organiser's own files: what they were like when they were loaded
    edition = models.CharField(max_length=64)  # a checksum of all that a score depends on
    loaded = models.DateTimeField()
    changes = models.IntegerField(default=0)  # to what is public
    ranked_changes = models.IntegerField(default=0)  # as many as the boards take in
    boards = models.JSONField(default=dict)  # by filter, a board's key
    stamp = models.CharField(max_length=20, default=new_code)  # new whenever a public page may differ

    class Meta:
        ordering = ["position"]
        constraints = [UniqueConstraint("challenge", "name", name="one_phase_a_name")]

    @property
    def quota(self) -> Quota:
        return Quota(**self.stored_quota)

    @property
    def scoring(self) -> spec.Scoring:
        return spec.Scoring.stored(self.stored_scoring)

    @property
    def is_final(self) -> bool:
        return self.reveal is not None

    @property
    def state(self) -> str:
        return (
            "closed" if has_passed(self.closes) else "open" if not self.opens or has_passed(self.opens) else "to come"
        )

    @property
    def hides_scores(self) -> bool:
        return self.is_final and not has_passed(self.reveal)

    def url(self, name: str) -> str:
        return reverse(name, args=[self.challenge.name, self.name])

    def __str__(self) -> str:
        return f"{self.challenge.name}/{self.name}"


def has_passed(moment: datetime | None) -> bool:
    return moment is not None and moment <= timezone.now()


class Team(models.Model):
    challenge = models.ForeignKey(Challenge, PROTECT, related_name="teams")
    name = models.CharField(max_length=60)
    folded = models.TextField()  # the same for names that look the same
    code = models.CharField(max_length=20, unique=True, default=new_code)  # with which others ask to join
    is_baseline = models.BooleanField(default=False)  # the organisers' own

    class Meta:
        ordering = ["folded"]
        constraints = [UniqueConstraint("challenge", "folded", name="one_team_a_name")]


class Member(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        REFUSED = "refused"

    person = models.ForeignKey(Person, PROTECT, related_name="memberships")
    challenge = models.ForeignKey(Challenge, PROTECT, related_name="members")
    team = models.ForeignKey(Team, PROTECT, related_name="members")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    agreement = models.TextField()  # the signed file
    accepted_text = models.TextField()
    asked = models.DateTimeField(default=timezone.now)
    was_approved = models.BooleanField(default=False)
    reason = models.TextField()

    class Meta:
        constraints = [UniqueConstraint("person", "challenge", name="one_team_a_person")]


class Grant(models.Model):
    """One submission beyond the quota."""

    team = models.ForeignKey(Team, CASCADE, related_name="grants")
    phase = models.ForeignKey(Phase, CASCADE, related_name="grants")


class Submission(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        SCORING = "scoring"
        SCORED = "scored"
        REJECTED = "rejected"  # for a fault in the files
        FAILED = "failed"  # for a fault of the server, or a limit
        CANCELLED = "cancelled"
        WITHDRAWN = "withdrawn"

    PENDING = (State.QUEUED, State.SCORING)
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
    chosen = models.BooleanField(default=False)
    feedback = models.JSONField(default=list)
    reason = models.TextField()  # why it failed, or was cancelled or withdrawn
    result = models.OneToOneField("Result", SET_NULL, null=True, related_name="current_for")

    class Meta:
        ordering = ["pk"]
        constraints = [UniqueConstraint("team", "request_key", condition=~Q(request_key=""), name="one_upload_a_key")]

    @property
    def is_pending(self) -> bool:
        return self.state in self.PENDING

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    def __str__(self) -> str:
        return f"submission {self.pk}"


class Job(models.Model):
    """To score a submission, or without one to rank a phase."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.QUEUED, State.RUNNING)

    phase = models.ForeignKey(Phase, CASCADE, related_name="jobs")
    submission = models.ForeignKey(Submission, PROTECT, null=True, related_name="jobs")
    is_rescore = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    queued = models.DateTimeField(default=timezone.now)
    ticket = models.UUIDField(null=True)  # its task in django-tasks' queue
    attempts = models.IntegerField(default=0)
    lease = models.CharField(max_length=20)  # only its holder can end the job
    lease_ends = models.DateTimeField(null=True)
    worker = models.CharField(max_length=64)
    log = models.TextField()  # for organisers alone

    class Meta:
        ordering = ["is_rescore", "queued", "pk"]


class Result(models.Model):
    """One scoring of a submission. None is ever changed or deleted."""

    submission = models.ForeignKey(Submission, PROTECT, related_name="results")
    job = models.OneToOneField(Job, PROTECT)
    edition = models.CharField(max_length=64)
    folder = models.TextField()
    metric = models.TextField()  # the one that decides
    value = models.FloatField(null=True)
    attempted = models.TextField()  # in hexadecimal, a bit for each case and target
    is_partial = models.BooleanField()
    has_values = models.BooleanField()  # a partial one may attempt only what the truth lacks
    withheld = models.JSONField()  # the warnings that would tell of the truth
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class Summary(models.Model):
    """A result's values, by metric, for one stratum and target."""

    result = models.ForeignKey(Result, CASCADE, related_name="summaries")
    stratum = models.TextField()
    target = models.TextField()
    values = models.JSONField()

    class Meta:
        ordering = ["pk"]


class Board(models.Model):
    """The ranking of some results."""

    phase = models.ForeignKey(Phase, CASCADE, related_name="stored_boards")
    key = models.CharField(max_length=64, unique=True)  # a checksum of those and the rules
    content = models.BinaryField()  # deflated JSON


class Worker(models.Model):
    name = models.CharField(max_length=64, primary_key=True)
    host = models.TextField()
    pid = models.IntegerField()
    started = models.DateTimeField(default=timezone.now)
    seen = models.DateTimeField(default=timezone.now)


class Event(models.Model):
    """A line of the audit log."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.TextField()
    text = models.TextField()

    class Meta:
        ordering = ["-pk"]

    @classmethod
    def record(cls, actor: object, text: str) -> None:
        cls.objects.create(actor=str(actor), text=text)
