"""Who the judges are, and which topics each has."""

from __future__ import annotations

import math
from collections.abc import Mapping

from django.db import transaction
from django.db.models import Count, Q

from fairmark.io.checksums import key_of
from fairmark.server import accounts
from fairmark.server.models import Challenge, Event, Item, Judge, Person
from fairmark.server.refusals import RefusedError


@transaction.atomic
def appoint(organiser: Person, challenge: Challenge, name: str) -> Judge:
    if not (person := accounts.named(name)):
        raise RefusedError(400, f"There is no user {name}. Ask the judge to register, and to tell you their user name.")
    if challenge.members.filter(person=person).exists():
        raise RefusedError(409, f"{person} has entered this challenge, and so cannot judge it.")
    if not challenge.judges.filter(person=person, is_active=True).exists():
        Event.record(organiser, f"made {person} a judge of {challenge.name}", challenge)
    return challenge.judges.update_or_create(person=person, defaults={"is_active": True})[0]


@transaction.atomic
def dismiss(organiser: Person, judge: Judge) -> None:
    """Their judgements stay."""
    if not Judge.objects.filter(pk=judge.pk, is_active=True).update(is_active=False):
        return
    for seat in ("first", "second"):
        judge.challenge.topics.filter(**{seat: judge}).update(**{seat: None})
    Event.record(organiser, f"dismissed {judge} as a judge of {judge.challenge.name}", judge.challenge)


def version_of(challenge: Challenge) -> str:
    """Changes with any topic's judges, and with the share that is judged twice."""
    return key_of([challenge.twice, list(challenge.topics.values_list("pk", "first", "second"))])


@transaction.atomic
def assign(
    organiser: Person,
    challenge: Challenge,
    seats: Mapping[int, tuple[int | None, int | None]],
    twice: float,
    *,
    seen: str | None = None,
) -> None:
    """`seats` has each topic's first and second judge, by their numbers. `seen` is the version that the page showed."""
    challenge.refresh_from_db(fields=["twice"])
    before = version_of(challenge)
    judges = {None, *challenge.judges.filter(is_active=True).values_list("pk", flat=True)}
    for topic in challenge.topics.filter(pk__in=list(seats)):
        topic.first_id, topic.second_id = first, second = seats[topic.pk]
        if not {first, second} <= judges:
            raise RefusedError(409, "One of those is no longer a judge. Load the page again.")
        if second and first in (None, second):
            raise RefusedError(400, f"The topic {topic.name} needs a first judge who differs from its second judge.")
        topic.save()
    challenge.twice = twice
    challenge.save(update_fields=["twice"])
    if version_of(challenge) == before:
        return
    if seen not in (None, before):
        raise RefusedError(
            409,
            "The topics were assigned in another tab, or by another organiser, after this page was loaded. "
            "Nothing was changed. Reload the Judging page, which keeps your choices, and check them.",
        )
    draw_twice(challenge)
    Event.record(organiser, f"assigned the topics of {challenge.name}, with {twice:.0%} judged twice", challenge)


def evenly(challenge: Challenge) -> dict[int, tuple[int | None, int | None]]:
    """Deal the topics out in turn. Each first judge gets every other as a second, so all pairs can be compared."""
    if not (judges := list(challenge.judges.filter(is_active=True).values_list("pk", flat=True))):
        raise RefusedError(409, "There is no judge yet.")
    seats: dict[int, tuple[int | None, int | None]] = {}
    for place, topic in enumerate(challenge.topics.values_list("pk", flat=True)):
        turn, first = divmod(place, len(judges))
        others = judges[first + 1 :] + judges[:first]
        seats[topic] = judges[first], others[turn % len(others)] if others else None
    return seats


def draw_twice(challenge: Challenge) -> None:
    """Draw the random share of each pool that is judged twice, rounded up. A case that has two grades stays in it."""
    for topic in challenge.topics.all():
        graded = Count("judgements", filter=Q(judgements__grade__isnull=False))
        rows = list(topic.items.annotate(graded=graded).order_by("lot").values_list("pk", "graded", "is_twice"))
        wanted = math.ceil(round(challenge.twice * len(rows), 6))
        rows.sort(key=lambda row: row[1] < 2)
        changed = [
            Item(pk=pk, is_twice=place < wanted) for place, (pk, _, was) in enumerate(rows) if was != (place < wanted)
        ]
        Item.objects.bulk_update(changed, ["is_twice"], batch_size=200)
