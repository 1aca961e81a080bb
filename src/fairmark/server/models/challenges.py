"""Challenges as they were loaded, and their teams."""

from __future__ import annotations

from datetime import datetime

from django.db import models
from django.db.models import CASCADE, PROTECT, UniqueConstraint
from django.urls import reverse
from django.utils import timezone

from fairmark.challenge import spec
from fairmark.challenge.quota import Quota
from fairmark.server.models.fields import JSONText
from fairmark.server.models.people import Person, new_code


def new_seal() -> str:
    return f"seals/{new_code()}/seal.txt"


class Seal(models.Model):
    """The one row names a file, by which a machine knows that it has this database's files."""

    key = models.TextField(default=new_seal)
    release = models.TextField(blank=True)  # of fairmark, when the site was last served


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
    inputs_used = JSONText()
    stored_limits = JSONText()
    judging = JSONText(null=True)  # grades, depth and runs; and the keys of topics, collection and exhibits
    twice = models.FloatField(default=0.2)  # the share of a topic's pool that its second judge gets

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
    image_only = models.BooleanField()
    case_list = models.TextField()  # a JSON file
    example = models.TextField()  # the training case, to download
    stored_code = JSONText(null=True)
    setting = models.CharField(max_length=64)  # a checksum of all that a program's output depends on
    given_truth = models.TextField()  # the organiser's own
    judged = models.TextField()  # the judgements, as they were when they were last scored with
    stored_quota = JSONText()
    stored_scoring = JSONText()
    facts = JSONText()
    origins = JSONText()  # by path of the organiser's own files: what they were like when they were loaded
    edition = models.CharField(max_length=64)  # a checksum of all that a score depends on
    loaded = models.DateTimeField()
    changes = models.IntegerField(default=0)  # to what is public
    ranked_changes = models.IntegerField(default=0)  # as many as the boards take in
    boards = JSONText(default=dict)  # by filter, a board's key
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
    def code(self) -> spec.Code | None:
        return spec.Code.stored(self.stored_code) if self.stored_code else None

    @property
    def has_truth(self) -> bool:
        return bool(self.given_truth or self.judged)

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
        ordering = ["pk"]
        constraints = [UniqueConstraint("person", "challenge", name="one_team_a_person")]


class Grant(models.Model):
    """One submission beyond the quota."""

    team = models.ForeignKey(Team, CASCADE, related_name="grants")
    phase = models.ForeignKey(Phase, CASCADE, related_name="grants")
