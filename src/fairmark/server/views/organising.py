"""The organisers' pages."""

from __future__ import annotations

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from fairmark.core.errors import count, some
from fairmark.server import access, accounts, actions, disk, submitting, teams
from fairmark.server.models import Challenge, Event, Job, Member, Person, Sandbox
from fairmark.server.refusals import RefusedError
from fairmark.server.views import files
from fairmark.server.views.challenges import frame
from fairmark.server.views.roles import READ, WRITE, Known, organisers
from fairmark.server.views.submissions import reason_in
from fairmark.server.work import queue

_PAGE = 100


@organisers(READ)
def desk(request: Known) -> HttpResponse:
    jobs = Job.objects.select_related("phase__challenge", "submission__team")
    later = Job.objects.filter(submission=OuterRef("submission"), pk__gt=OuterRef("pk"))
    unmended = Q(submission__isnull=False) | Q(kind=Job.Kind.RANK, phase__ranked_changes__lt=F("phase__changes"))
    waiting = Count("members", filter=Q(members__state=Member.State.WAITING))
    context = {
        "challenges": Challenge.objects.annotate(waiting=waiting).order_by("title"),
        "workers": queue.living_workers().order_by("started"),
        "sandboxes": Sandbox.objects.filter(host__in=queue.living_workers().values("host")),
        "running": jobs.filter(state=Job.State.RUNNING),
        "page": Paginator(jobs.filter(state=Job.State.QUEUED), _PAGE).get_page(request.GET.get("page")),
        "failed": jobs.filter(unmended, ~Exists(later), state=Job.State.FAILED).order_by("-pk")[:20],
        "free": disk.free_bytes(),
        "has_room": disk.has_room(),
    }
    return render(request, "organising/desk.html", context)


@organisers(READ)
def entrants(request: Known, name: str) -> HttpResponse:
    challenge = access.challenge_named(name)
    context, members = frame(request, challenge), challenge.members.select_related("person", "team")
    context["waiting"] = members.filter(state=Member.State.WAITING).order_by("asked")
    context["decided"] = members.exclude(state=Member.State.WAITING).order_by("team__folded", "asked")
    context["teams"] = challenge.teams.filter(members__was_approved=True).distinct()
    return render(request, "organising/entrants.html", context)


@organisers(WRITE)
def decide(request: Known, number: int, decision: str) -> HttpResponse:
    member = get_object_or_404(Member, pk=number)
    if decision == "remove":
        teams.leave(request.user, member)
    elif decision in ("approve", "refuse"):
        seen = request.POST.get("seen", "")
        teams.decide(request.user, member, approve=decision == "approve", reason=reason_in(request), seen=seen)
    else:
        raise Http404
    messages.info(request, f"{member.person} is {decision}d.")
    return redirect("entrants", member.challenge.name)


@organisers(READ)
def agreement(request: Known, number: int) -> HttpResponseBase:
    member = get_object_or_404(Member, pk=number)
    if member.agreement or not member.accepted_text:
        return files.download(request, member.agreement)
    return HttpResponse(member.accepted_text, "text/plain; charset=utf-8")


@organisers(WRITE)
def grant(request: Known, name: str, phase: str) -> HttpResponse:
    own, asked = access.phase_named(name, phase), request.POST.get("team", "")
    team = get_object_or_404(own.challenge.teams, pk=int(asked[:18]) if asked.isdecimal() else 0)
    submitting.grant(request.user, team, own)
    messages.info(request, f"{team.name} may make one more submission to {own.title}.")
    return redirect("entrants", name)


@organisers(WRITE)
def rescore(request: Known, name: str, phase: str) -> HttpResponse:
    from fairmark.server import material

    own = access.phase_named(name, phase)
    if changed := material.changed(own.origins):
        text = f"The site has its own copy of {some(changed)}, and yours has changed since it was loaded."
        raise RefusedError(409, f"{text} Run `fairmark challenge load` again, which scores against the new one.")
    messages.info(request, f"{count(actions.rescore(request.user, own), 'submission')} will be scored again.")
    return redirect("desk")


@organisers(WRITE)
def rerank(request: Known, name: str, phase: str) -> HttpResponse:
    with transaction.atomic():
        queue.note_change(own := access.phase_named(name, phase))
        Event.record(request.user, f"queued {own} to be ranked again")
    return redirect("desk")


@organisers(READ)
def people(request: Known) -> HttpResponse:
    search = request.GET.get("search", "").strip()
    matches = Q(username__icontains=search) | Q(first_name__icontains=search) | Q(email__icontains=search)
    page = Paginator(Person.objects.filter(matches).order_by("username"), _PAGE).get_page(request.GET.get("page"))
    return render(request, "organising/people.html", {"page": page, "search": search})


@organisers(WRITE)
def reset_link(request: Known, number: int) -> HttpResponse:
    """No organiser can take over another's account here."""
    person = get_object_or_404(Person, pk=number, is_staff=False)
    Event.record(request.user, f"made a link with which {person} can set a password")
    return render(request, "organising/link.html", {"person": person, "link": accounts.password_link(person)})


@organisers(READ)
def log(request: Known) -> HttpResponse:
    search = request.GET.get("search", "").strip()
    events = Event.objects.filter(Q(text__icontains=search) | Q(actor__icontains=search))
    page = Paginator(events, _PAGE).get_page(request.GET.get("page"))
    return render(request, "organising/log.html", {"page": page, "search": search})
