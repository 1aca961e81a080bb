"""A judge's own work: what is next, a grade, and taking one back."""

from __future__ import annotations

from django.db import transaction
from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from fairmark.server.models import Event, Item, Judge, Judgement, Person
from fairmark.server.refusals import RefusedError


def items_of(judge: Judge) -> QuerySet[Item]:
    """All that they may see and grade."""
    return Item.objects.filter(Q(topic__first=judge) | Q(topic__second=judge, is_twice=True))


def waiting_for(judge: Judge) -> QuerySet[Item]:
    """In order. Where a topic has changed hands, what the earlier judge has done is not asked again."""
    graded = Judgement.objects.filter(item=OuterRef("pk"), grade__isnull=False)
    given = Coalesce(Subquery(graded.values("item").annotate(number=Count("pk")).values("number")), 0)
    wanted = Case(When(is_twice=True, topic__second__isnull=False, then=2), default=1)
    found = items_of(judge).filter(~Exists(graded.filter(judge=judge)), settled=None)
    return found.alias(given=given).filter(given__lt=wanted).order_by("topic__position", "position")


def done_by(judge: Judge) -> QuerySet[Judgement]:
    return judge.judgements.filter(grade__isnull=False)


def give(judge: Judge, item: Item, grade: int, note: str) -> None:
    """Giving the same again changes nothing, so a page may repeat what it is not sure has arrived."""
    with transaction.atomic():
        own = {"grade": grade, "note": note, "at": timezone.now()}
        Judgement.objects.update_or_create(item=item, judge=judge, defaults=own)


@transaction.atomic
def undo(judge: Judge) -> Item:
    """The last grade that stands."""
    if not (last := done_by(judge).filter(item__in=items_of(judge)).order_by("at", "pk").last()):
        raise RefusedError(409, "There is nothing to undo.")
    Judgement.objects.filter(pk=last.pk).update(grade=None)
    return last.item


@transaction.atomic
def settle(organiser: Person, item: Item, grade: int) -> None:
    Item.objects.filter(pk=item.pk).update(settled=grade)
    text = f"settled {item.case} for the topic {item.topic.name} of {item.topic.challenge.name} as grade {grade}"
    Event.record(organiser, text)
