"""A challenge's organisers."""

from __future__ import annotations

from django.db import transaction
from django.urls import reverse

from fairmark.server import accounts, mail
from fairmark.server.models import Challenge, Event, Person
from fairmark.server.refusals import RefusedError


def enrol(challenge: Challenge, person: Person) -> None:
    challenge.organisers.update_or_create(person=person, defaults={"is_active": True})
    Person.objects.filter(pk=person.pk).update(has_organised=True)


@transaction.atomic
def invite(actor: Person, challenge: Challenge, name: str) -> Person:
    if not (person := accounts.named(name)):
        raise RefusedError(400, f"There is no user {name}. Ask them to register, and to tell you their user name.")
    if challenge.members.filter(person=person).exists():
        raise RefusedError(409, f"{person} has entered this challenge, and so cannot organise it.")
    if not challenge.organisers.filter(person=person, is_active=True).exists():
        enrol(challenge, person)
        Event.record(actor, f"made {person} an organiser of {challenge.name}", challenge)
        text = f"{actor} has made you an organiser of {challenge.title}."
        mail.notify([person], challenge, "you are an organiser", text, reverse("organisers", args=[challenge.name]))
    return person


@transaction.atomic
def dismiss(actor: Person, challenge: Challenge, person: Person) -> None:
    active = challenge.organisers.filter(is_active=True)
    if not (actor.is_staff or active.exclude(person=person).exists()):
        raise RefusedError(409, "A challenge needs an organiser. Add another one first.")
    if active.filter(person=person).update(is_active=False):
        Event.record(actor, f"removed {person} from the organisers of {challenge.name}", challenge)
