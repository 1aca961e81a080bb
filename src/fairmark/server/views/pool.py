"""The organisers' side of judging."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from fairmark.challenge.judging.qrels import as_text, merged
from fairmark.core.errors import count
from fairmark.server import access, queue, store
from fairmark.server.forms import number_in
from fairmark.server.judging import assigning, grading, tallies
from fairmark.server.models import Challenge, Event, Item, Job, Judge, Phase, Submission
from fairmark.server.refusals import RefusedError
from fairmark.server.views import files
from fairmark.server.views.challenges import page_context
from fairmark.server.views.judging import grade_in, grade_name, named, side_by_side
from fairmark.server.views.roles import BOTH, READ, WRITE, UserRequest, organisers

_PAGE = 200
_KINDS = (Job.Kind.POOL, Job.Kind.APPLY)


@organisers(READ)
def overview(request: UserRequest, name: str) -> HttpResponse:
    challenge = access.judged(access.challenge_named(name))
    # First, or a job that ends meanwhile would leave old counts on a page that no longer refreshes itself.
    is_busy = Job.objects.filter(phase__challenge=challenge, kind__in=_KINDS, state__in=Job.OPEN).exists()
    context, found = page_context(request, challenge), tallies.verdicts(challenge)
    progress = tallies.progress(found)
    judges = [(judge, *grading.progress(judge)) for judge in challenge.judges.select_related("person")]
    listed = [case for case in found if case.is_split or case.notes or case.settled is not None]
    listed.sort(key=lambda case: not case.is_open)
    context |= {
        "is_busy": is_busy,
        "cards": [_card(phase, tallies.of_phase(phase, found)) for phase in context["phases"]],
        "judges": [(judge, done, total - done) for judge, done, total in judges if judge.is_active],
        "dismissed": [(judge, done) for judge, done, _ in judges if not judge.is_active],
        "version": assigning.version_of(challenge),
        "topics": [(topic, progress.get(topic.name)) for topic in challenge.topics.all()],
        "twice": f"{100 * challenge.twice:g}",
        "agreements": tallies.agreements(found),
        "open": sum(case.is_open for case in found),
        "page": Paginator(listed, _PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "judging/overview.html", context)


def _card(phase: Phase, found: Sequence[tallies.JudgedCase]) -> dict[str, Any]:
    standing, grades = list(phase.submissions.filter(state__in=Submission.STANDING)), tallies.grades_of(found)
    last = phase.jobs.filter(kind__in=_KINDS).order_by("pk").last()
    return {
        "phase": phase,
        "runs": len(standing),
        "pooled_runs": sum(run.is_in_pool for run in standing),
        "cases": len(found),
        "unjudged": sum(case.grade is None and not case.is_open for case in found),
        "obstacle": tallies.against_scoring(found),
        "has_qrels": not tallies.against_using(found),
        "under_way": _under_way(phase, found),
        "is_current": bool(phase.judged) and store.path(phase.judged).read_bytes() == as_text(grades).encode(),
        "failed": last if last and last.state == Job.State.FAILED else None,
    }


def _under_way(phase: Phase, found: Sequence[tallies.JudgedCase]) -> str:
    """Why the judgements are not yet all there, if they are not."""
    if waiting := tallies.unfinished(phase, found):
        return f"Judging is under way, with {count(waiting, 'case')} still to be graded."
    return "Runs are being pooled." * phase.jobs.filter(kind=Job.Kind.POOL, state__in=Job.OPEN).exists()


@organisers(WRITE)
def arrange(request: UserRequest, name: str, step: str) -> HttpResponse:
    challenge, given = access.judged(access.challenge_named(name)), request.POST
    if step == "appoint":
        judge = assigning.appoint(request.user, challenge, given.get("name", "").replace("\0", "").strip()[:150])
        messages.info(request, f"{judge} is a judge. Give them topics below.")
    elif step == "dismiss":
        judge = get_object_or_404(challenge.judges, pk=number_in(given.get("judge", "")) or 0)
        if judge.is_active and "confirmed" not in given:
            return _ask_to_dismiss(request, challenge, judge)
        assigning.dismiss(request.user, judge)
        messages.info(request, f"{judge} is no longer a judge. Their judgements are kept.")
    elif step == "assign":
        if (twice := number_in(given.get("twice", "").strip())) is None or twice > 100:
            raise RefusedError(400, "The share that is judged twice must be a whole number from 0 to 100.")
        topics = [pk for pk in challenge.topics.values_list("pk", flat=True) if f"first-{pk}" in given]
        seats = {pk: (number_in(given[f"first-{pk}"]), number_in(given.get(f"second-{pk}", ""))) for pk in topics}
        seats = assigning.evenly(challenge) if "evenly" in given else seats
        assigning.assign(request.user, challenge, seats, twice / 100, seen=given.get("seen"))
        messages.info(request, "The topics are assigned.")
    else:
        raise Http404
    return redirect("judging", name)


def _ask_to_dismiss(request: UserRequest, challenge: Challenge, judge: Judge) -> HttpResponse:
    done, total = grading.progress(judge)
    topics = challenge.topics.filter(Q(first=judge) | Q(second=judge))
    context = {"judge": judge, "done": done, "left": total - done, "topics": topics}
    return render(request, "judging/dismiss.html", page_context(request, challenge) | context)


@organisers(WRITE)
def start(request: UserRequest, name: str, phase: str, kind: Job.Kind) -> HttpResponse:
    found = access.phase_named(name, phase)
    access.judged(found.challenge)
    if kind == Job.Kind.APPLY and (obstacle := tallies.against_scoring(tallies.of_phase(found))):
        raise RefusedError(409, obstacle)
    aim = Job(kind=kind, phase=found).aim
    with transaction.atomic():
        if not found.jobs.filter(kind=kind, state=Job.State.QUEUED).exists():
            Event.record(request.user, f"asked to {aim}", found.challenge)
        queue.add_once(found, kind)
    messages.info(request, f"A worker will {aim}.")
    return redirect("judging", name)


@organisers(READ)
def qrels(request: UserRequest, name: str, phase: str) -> HttpResponse:
    """What the phase would be scored with now. While judging is under way, only with `partial`, and marked so."""
    found = access.phase_named(name, phase)
    access.judged(found.challenge)
    if obstacle := tallies.against_using(pooled := tallies.of_phase(found)):
        raise RefusedError(409, obstacle)
    if (under_way := _under_way(found, pooled)) and request.GET.get("partial") != "yes":
        raise RefusedError(409, f"{under_way} Wait until it ends, or use Export partial qrels on the Judging page.")
    unpooled = set(tallies.listed_topics(found)) - {verdict.topic for verdict in pooled}
    grades = merged(tallies.grades_of(pooled), store.path(found.given_truth) if found.given_truth else None, unpooled)
    headers = files.attachment(f"{name}-{phase}-qrels{'-PARTIAL' if under_way else ''}.txt")
    return HttpResponse(as_text(grades, partial=bool(under_way)), "text/plain; charset=utf-8", headers=headers)


@organisers(BOTH, of=lambda _, number: get_object_or_404(Item, pk=number).topic.challenge)
def settle(request: UserRequest, number: int) -> HttpResponse:
    item = get_object_or_404(Item.objects.select_related("topic__challenge"), pk=number)
    challenge = access.judged(item.topic.challenge)
    if request.method != "POST":
        return _settling_page(request, item)
    grade = None if "clear" in request.POST else grade_in(request, challenge)
    try:
        grading.settle(request.user, item, grade, seen=number_in(request.POST.get("seen", "")))
    except grading.ConflictError:
        return _settling_page(request, item, conflict=True)
    if grade is None:
        messages.info(request, f"The settlement of {named(item)} is cleared.")
        return redirect("settle", item.pk)
    messages.info(request, f"{item.case} is settled as {grade_name(challenge, grade)} for the topic {item.topic.name}.")
    following = next((verdict for verdict in tallies.verdicts(challenge) if verdict.is_open), None)
    return redirect("settle", following.number) if following else redirect("judging", challenge.name)


def _settling_page(request: UserRequest, item: Item, *, conflict: bool = False) -> HttpResponse:
    challenge, given = item.topic.challenge, item.judgements.filter(grade__isnull=False).order_by("judge")
    context = page_context(request, challenge) | side_by_side(item)
    context |= {
        "judgements": [(each.judge, grade_name(challenge, each.grade), each.note) for each in given],
        "settled": grade_name(challenge, item.settled),
        "change": grading.last_change(item),
        "conflict": conflict,
    }
    return render(request, "judging/settle.html", context, status=409 if conflict else 200)
