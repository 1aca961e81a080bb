"""Accounts, and the log of what they do."""

from __future__ import annotations

import secrets

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import CASCADE, UniqueConstraint
from django.db.models.functions import Lower
from django.utils import timezone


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

    class Meta:
        ordering = ["pk"]


class Attempt(models.Model):
    """At something that is rate-limited."""

    key = models.CharField(max_length=64, db_index=True)
    expires = models.DateTimeField(db_index=True)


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
