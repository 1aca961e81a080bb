"""The organisers' side of judging."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from fairmark.server import access, store
from fairmark.server.judging import assigning, grading, tallies
from fairmark.server.models import Event, Item, Job, Phase, Submission
from fairmark.server.refusals import RefusedError
from fairmark.server.views import files
from fairmark.server.views.challenges import frame
from fairmark.server.views.judging import grade_in, number_in, side_by_side
from fairmark.server.views.roles import BOTH, READ, WRITE, Known, organisers
from fairmark.server.work import queue

_MOST_LISTED = 200
_KINDS = (Job.Kind.POOL, Job.Kind.APPLY)


@organisers(READ)
def overview(request: Known, name: str) -> HttpResponse:
    challenge = access.judged(access.challenge_named(name))
    context, found = frame(request, challenge), tallies.verdicts(challenge)
    progress, judges = tallies.progress(found), challenge.judges.filter(is_active=True).select_related("person")
    listed = sorted((own for own in found if own.is_split or own.notes), key=lambda own: not own.is_open)
    jobs = Job.objects.filter(phase__challenge=challenge, kind__in=_KINDS)
    context |= {
        "cards": [_card(phase, tallies.of_phase(phase, found)) for phase in context["phases"]],
        "is_busy": jobs.filter(state__in=Job.OPEN).exists(),
        "judges": [(own, grading.done_by(own).count(), grading.waiting_for(own).count()) for own in judges],
        "topics": [(topic, progress.get(topic.name)) for topic in challenge.topics.all()],
        "twice": f"{100 * challenge.twice:g}",
        "agreements": tallies.agreements(found),
        "open": sum(own.is_open for own in found),
        "listed": listed[:_MOST_LISTED],
        "unlisted": len(listed[_MOST_LISTED:]),
    }
    return render(request, "judging/overview.html", context)


def _card(phase: Phase, found: Sequence[tallies.Verdict]) -> dict[str, Any]:
    from fairmark.challenge.judging.qrels import as_text

    runs, grades = phase.submissions.filter(state__in=Submission.STANDING), tallies.grades_of(found)
    last = phase.jobs.filter(kind__in=_KINDS).order_by("pk").last()
    return {
        "phase": phase,
        "runs": runs.count(),
        "pooled_runs": runs.filter(is_pooled=True).count(),
        "cases": len(found),
        "unjudged": sum(own.grade is None and not own.is_open for own in found),
        "obstacle": tallies.against_scoring(found),
        "has_qrels": not tallies.against_using(found),
        "is_current": bool(phase.judged) and store.path(phase.judged).read_bytes() == as_text(grades).encode(),
        "failed": last if last and last.state == Job.State.FAILED else None,
    }


@organisers(WRITE)
def arrange(request: Known, name: str, step: str) -> HttpResponse:
    challenge, given = access.judged(access.challenge_named(name)), request.POST
    if step == "appoint":
        judge = assigning.appoint(request.user, challenge, given.get("name", "").replace("\0", "").strip()[:150])
        messages.info(request, f"{judge} is a judge. Give them topics below.")
    elif step == "dismiss":
        judge = get_object_or_404(challenge.judges, pk=number_in(given.get("judge", "")) or 0)
        assigning.dismiss(request.user, judge)
        messages.info(request, f"{judge} is no longer a judge. Their judgements stay.")
    elif step == "assign":
        if (twice := number_in(given.get("twice", "").strip())) is None or twice > 100:
            raise RefusedError(400, "The share that is judged twice must be a whole number from 0 to 100.")
        named = [own for own in challenge.topics.values_list("pk", flat=True) if f"first-{own}" in given]
        seats = {own: (number_in(given[f"first-{own}"]), number_in(given.get(f"second-{own}", ""))) for own in named}
        assigning.assign(
            request.user, challenge, assigning.evenly(challenge) if "evenly" in given else seats, twice / 100
        )
        messages.info(request, "The topics are assigned.")
    else:
        raise Http404
    return redirect("judging", name)


@organisers(WRITE)
def start(request: Known, name: str, phase: str, kind: Job.Kind) -> HttpResponse:
    own = access.phase_named(name, phase)
    access.judged(own.challenge)
    if kind == Job.Kind.APPLY and (obstacle := tallies.against_scoring(tallies.of_phase(own))):
        raise RefusedError(409, obstacle)
    with transaction.atomic():
        queue.add_once(own, kind)
        Event.record(request.user, f"asked to {Job(kind=kind, phase=own).aim}")
    return redirect("judging", name)


@organisers(READ)
def qrels(request: Known, name: str, phase: str) -> HttpResponse:
    """What the phase would be scored with now."""
    from fairmark.challenge.judging.qrels import as_text, merged

    own = access.phase_named(name, phase)
    access.judged(own.challenge)
    if obstacle := tallies.against_using(found := tallies.of_phase(own)):
        raise RefusedError(409, obstacle)
    unpooled = set(tallies.listed_topics(own)) - {verdict.topic for verdict in found}
    text = as_text(merged(tallies.grades_of(found), store.path(own.given_truth) if own.given_truth else None, unpooled))
    return HttpResponse(text, "text/plain; charset=utf-8", headers=files.attachment(f"{name}-{phase}-qrels.txt"))


@organisers(BOTH)
def settle(request: Known, number: int) -> HttpResponse:
    own = get_object_or_404(Item.objects.select_related("topic__challenge"), pk=number)
    challenge = access.judged(own.topic.challenge)
    if request.method == "POST":
        grading.settle(request.user, own, grade_in(request, challenge))
        messages.info(request, f"{own.case} is settled for the topic {own.topic.name}.")
        following = next((verdict for verdict in tallies.verdicts(challenge) if verdict.is_open), None)
        return redirect("settle", following.number) if following else redirect("judging", challenge.name)
    context = side_by_side(own)
    given = own.judgements.filter(grade__isnull=False).order_by("judge")
    context["judgements"] = [(each.judge, context["grades"][each.grade], each.note) for each in given]
    context["settled"] = None if own.settled is None else context["grades"][own.settled]
    return render(request, "judging/settle.html", frame(request, challenge) | context)
