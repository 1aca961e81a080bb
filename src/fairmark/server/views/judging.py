"""The judge's pages."""

from __future__ import annotations

import zlib
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from fairmark.challenge.judging.viewing import PLANES, WINDOWS, Exhibit
from fairmark.core.errors import InputError
from fairmark.server import access
from fairmark.server.judging import exhibits, grading
from fairmark.server.models import Challenge, Item, Judge, Topic
from fairmark.server.refusals import RefusedError
from fairmark.server.views.roles import BOTH, READ, WRITE, Known, logged_in

LONGEST_NOTE = 2000


@logged_in(READ)
def next_item(request: Known, name: str) -> HttpResponse:
    """With `after`, the one that follows that one, for the page to have ready."""
    judge = access.judge_for(request.user, access.challenge_named(name))
    return _page(request, judge, None, after=number_in(request.GET.get("after", "")))


@logged_in(BOTH)
def item(request: Known, number: int) -> HttpResponse:
    own = get_object_or_404(Item.objects.select_related("topic__challenge"), pk=number)
    judge = access.judge_for(request.user, challenge := own.topic.challenge)
    if not grading.items_of(judge).filter(pk=number).exists():
        raise RefusedError(403, "This case is not among those that you judge.")
    if request.method != "POST":
        return _page(request, judge, own)
    note = request.POST.get("note", "").replace("\0", "").replace("\r\n", "\n").strip()
    if len(note) > LONGEST_NOTE:
        raise RefusedError(400, f"The note has over {LONGEST_NOTE:,} characters. Shorten it.")
    grading.give(judge, own, grade_in(request, challenge), note)
    return redirect("judge", challenge.name) if request.accepts("text/html") else HttpResponse(status=204)


@logged_in(WRITE)
def undo(request: Known, name: str) -> HttpResponse:
    return redirect("item", grading.undo(access.judge_for(request.user, access.challenge_named(name))).pk)


def number_in(text: str) -> int | None:
    return int(text[:18]) if text.isdecimal() else None


def grade_in(request: Known, challenge: Challenge) -> int:
    assert challenge.judging
    if (grade := number_in(request.POST.get("grade", ""))) is None or grade >= len(challenge.judging["grades"]):
        raise RefusedError(400, "That is none of the grades. Load the page again.")
    return grade


def _page(request: Known, judge: Judge, shown: Item | None, after: int | None = None) -> HttpResponse:
    waiting, done = grading.waiting_for(judge), grading.done_by(judge).count()
    ahead = bool(after and waiting.filter(pk=after).exists())  # it will have been judged by the time this is shown
    context: dict[str, Any] = {"challenge": judge.challenge, "done": done + ahead, "total": done + waiting.count()}
    if shown := shown or waiting.exclude(pk=after or 0).select_related("topic__challenge").first():
        context |= side_by_side(shown) | {"own": shown.judgements.filter(judge=judge).first(), "longest": LONGEST_NOTE}
    return render(request, "judging/judge.html", context)


def side_by_side(shown: Item) -> dict[str, Any]:
    """A case opens where the topic's box is, as far along each axis."""
    challenge = shown.topic.challenge
    assert challenge.judging
    known, version = exhibits.of(challenge), f"{zlib.crc32(str(challenge.judging).encode()):x}"
    query, case = known["topics"][shown.topic.name], known["collection"][shown.case]

    def side(exhibit: Exhibit, route: str, number: int) -> dict[str, Any]:
        planes = []
        for plane, (*_, axis) in PLANES.items() if exhibit.slices else ():
            count, focus = (exhibit.slices or ())[axis], query.focus[axis] if query.focus else 0.5
            address = f"{reverse(route, args=[number, plane])}?v={version}"
            planes.append(
                {"name": plane, "address": address, "last": count - 1, "at": min(count - 1, int(focus * count))}
            )
        return {"exhibit": exhibit, "planes": planes}

    return {
        "item": shown,
        "query": side(query, "topic-slice", shown.topic_id),
        "case": side(case, "item-slice", shown.pk),
        "grades": challenge.judging["grades"],
        "windows": list(WINDOWS),
    }


@logged_in(READ)
def topic_slice(request: Known, number: int, plane: str) -> HttpResponse:
    topic = get_object_or_404(Topic, pk=number)
    access.check_sees_items(request.user, topic.challenge, topic.items.all())
    return _slice(request, topic.challenge, "topics", topic.name, plane)


@logged_in(READ)
def item_slice(request: Known, number: int, plane: str) -> HttpResponse:
    own = get_object_or_404(Item, pk=number)
    access.check_sees_items(request.user, own.topic.challenge, Item.objects.filter(pk=number))
    return _slice(request, own.topic.challenge, "collection", own.case, plane)


def _slice(request: Known, challenge: Challenge, side: str, name: str, plane: str) -> HttpResponse:
    exhibit, window = exhibits.of(challenge)[side][name], request.GET.get("window", "auto")
    number = number_in(request.GET.get("slice", "0"))
    if not (exhibit.slices and plane in PLANES and window in WINDOWS):
        raise Http404
    if number is None or number >= exhibit.slices[PLANES[plane][2]]:
        raise Http404
    try:
        png = exhibits.slices(challenge, side, exhibit).png(
            plane, number, window, marks=request.GET.get("marks") != "no"
        )
    except InputError:
        raise RefusedError(409, f"The scan of {name} cannot be read. Tell the organisers.") from None
    return HttpResponse(png, "image/png", headers={"Cache-Control": "private, max-age=3600"})
