"""The judge's pages."""

from __future__ import annotations

import zlib
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from fairmark.challenge.judging.viewing import WINDOWS, Exhibit
from fairmark.core.errors import InputError
from fairmark.io.volumes.display import PLANES
from fairmark.server import access
from fairmark.server.forms import number_in
from fairmark.server.judging import exhibits, grading
from fairmark.server.models import Challenge, Item, Judge, Judgement, Topic
from fairmark.server.refusals import RefusedError
from fairmark.server.views.roles import BOTH, READ, WRITE, UserRequest, logged_in

LONGEST_NOTE = 2000


@logged_in(READ)
def next_item(request: UserRequest, name: str) -> HttpResponse:
    """The judge's next case. With `after`, the case that follows that one, which the page loads ahead."""
    judge = access.judge_for(request.user, access.challenge_named(name))
    return _page(request, judge, None, after=number_in(request.GET.get("after", "")))


@logged_in(BOTH)
def judge_item(request: UserRequest, number: int) -> HttpResponse:
    item = get_object_or_404(Item.objects.select_related("topic__challenge"), pk=number)
    judge = access.judge_for(request.user, challenge := item.topic.challenge)
    if not judge.items().filter(pk=number).exists():
        raise RefusedError(403, "This case is not assigned to you.")
    if request.method != "POST":
        return _page(request, judge, item)
    grade, note = grade_in(request, challenge), _note_in(request)
    try:
        is_new = grading.give(judge, item, grade, note, seen=request.POST.get("seen", ""))
    except grading.ConflictError:
        conflict = {
            "item": item,
            "judgement": _described(judge, item),
            "wanted": grade_name(challenge, grade),
            "note": note,
        }
        if request.accepts("text/html"):
            return _page(request, judge, item, conflict=conflict)
        return render(request, "judging/receipt.html", _last(judge) | {"conflict": conflict}, status=409)
    repeat = "" if is_new else f"You had already graded {named(item)} as {grade_name(challenge, grade)}."
    if not request.accepts("text/html"):
        return render(request, "judging/receipt.html", _last(judge) | {"repeat": repeat})
    if repeat:
        messages.info(request, repeat)
    return redirect("judge", challenge.name)


@logged_in(WRITE)
def undo(request: UserRequest, name: str) -> HttpResponse:
    """The form names the case, so that sending it twice takes back one grade."""
    judge = access.judge_for(request.user, access.challenge_named(name))
    judgement = grading.undo(judge, number_in(request.POST.get("item", "")))
    if judgement.grade is None:
        messages.info(request, f"Your grade for {named(judgement.item)} is already taken back. Grade it again.")
    else:
        grade = grade_name(judge.challenge, judgement.grade)
        messages.info(request, f"Your grade {grade} for {named(judgement.item)} is taken back. Grade it again.")
    return redirect("item", judgement.item_id)


def named(item: Item) -> str:
    return f"the case {item.case} of the topic {item.topic.name}"


def grade_name(challenge: Challenge, grade: int | None) -> str:
    assert challenge.judging
    return "" if grade is None else challenge.judging["grades"][grade]


def grade_in(request: UserRequest, challenge: Challenge) -> int:
    assert challenge.judging
    if (grade := number_in(request.POST.get("grade", ""))) is None or grade >= len(challenge.judging["grades"]):
        raise RefusedError(400, "That is not one of the grades. Load the page again.")
    return grade


def _note_in(request: UserRequest) -> str | None:
    if "note" not in request.POST:
        return None
    note = request.POST.get("note", "").replace("\0", "").replace("\r\n", "\n").strip()
    if len(note) > LONGEST_NOTE:
        raise RefusedError(400, f"The note has over {LONGEST_NOTE:,} characters. Shorten it.")
    return note


def _described(judge: Judge, shown: Item) -> dict[str, Any]:
    """The judge's judgement of that case, which may be blank."""
    judgement = shown.judgements.filter(judge=judge).first() or Judgement()
    return {
        "grade": grade_name(judge.challenge, judgement.grade),
        "note": judgement.note,
        "at": judgement.at,
        "version": judgement.version,
    }


def _last(judge: Judge) -> dict[str, Any]:
    last = grading.last_of(judge)
    return {"last": last, "last_grade": last and grade_name(judge.challenge, last.grade)}


def _page(
    request: UserRequest,
    judge: Judge,
    shown: Item | None,
    after: int | None = None,
    conflict: dict[str, Any] | None = None,
) -> HttpResponse:
    done, total = grading.progress(judge, after)  # that one will have been judged by the time this is shown
    context = {"challenge": judge.challenge, "done": done, "total": total, "conflict": conflict} | _last(judge)
    waiting = grading.waiting_for(judge).exclude(pk=after or 0).select_related("topic__challenge")
    if shown := shown or waiting.first():
        judgement = conflict["judgement"] if conflict else _described(judge, shown)
        note = conflict["note"] if conflict and conflict["note"] is not None else judgement["note"]
        context |= side_by_side(shown) | {"judgement": judgement, "note": note, "longest": LONGEST_NOTE}
    return render(request, "judging/judge.html", context, status=409 if conflict else 200)


def side_by_side(shown: Item) -> dict[str, Any]:
    """The topic beside the case. The case opens at the same relative position as the topic's box."""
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
def topic_slice(request: UserRequest, number: int, plane: str) -> HttpResponse:
    topic = get_object_or_404(Topic, pk=number)
    access.check_sees_items(request.user, topic.challenge, topic.items.all())
    return _slice(request, topic.challenge, "topics", topic.name, plane)


@logged_in(READ)
def item_slice(request: UserRequest, number: int, plane: str) -> HttpResponse:
    item = get_object_or_404(Item, pk=number)
    access.check_sees_items(request.user, item.topic.challenge, Item.objects.filter(pk=number))
    return _slice(request, item.topic.challenge, "collection", item.case, plane)


def _slice(request: UserRequest, challenge: Challenge, side: str, name: str, plane: str) -> HttpResponse:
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
