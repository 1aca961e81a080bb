"""The organisers' pages."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from fairmark.core.errors import count, some
from fairmark.server import access, accounts, actions, challenge_files, disk, queue, submitting, teams
from fairmark.server.forms import number_in
from fairmark.server.models import Challenge, EarlierAgreement, Event, Job, Member, Person, Phase, Sandbox
from fairmark.server.refusals import RefusedError
from fairmark.server.views import files
from fairmark.server.views.challenges import page_context
from fairmark.server.views.roles import READ, WRITE, UserRequest, administrators, any_organiser, organisers
from fairmark.server.views.submissions import reason_in

_PAGE = 100


@any_organiser(READ)
def desk(request: UserRequest) -> HttpResponse:
    own = access.organised_by(request.user)
    jobs = Job.objects.filter(phase__challenge__in=own).select_related("phase__challenge", "submission__team")
    later = Job.objects.filter(submission=OuterRef("submission"), pk__gt=OuterRef("pk"))
    unmended = Q(submission__isnull=False) | Q(kind=Job.Kind.RANK, phase__ranked_changes__lt=F("phase__changes"))
    retried = Job.objects.filter(phase=OuterRef("phase"), kind=OuterRef("kind"), pk__gt=OuterRef("pk"))
    unmended |= Q(~Exists(retried), kind=Job.Kind.TEST)
    waiting = Count("members", filter=Q(members__state=Member.State.WAITING))
    context = {
        "challenges": own.select_related("draft").annotate(waiting=waiting).order_by("title"),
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
def entrants(request: UserRequest, name: str) -> HttpResponse:
    challenge = access.challenge_named(name)
    context, members = page_context(request, challenge), challenge.members.select_related("person", "team")
    context["waiting"] = members.filter(state=Member.State.WAITING).order_by("asked")
    context["decided"] = members.exclude(state=Member.State.WAITING).order_by("team__folded", "asked")
    context["teams"] = challenge.teams.filter(members__was_approved=True).distinct()
    context["cards"] = [_card(phase) for phase in context["phases"]]
    return render(request, "organising/entrants.html", context)


def _card(phase: Phase) -> dict[str, Any]:
    granted = submitting.grants_of(phase)
    return {
        "phase": phase,
        "grants": granted,
        "newest_grant": max((grant.pk for grant in granted), default=0),
        "against_granting": submitting.against_granting(phase),
        "rescoring": phase.jobs.filter(state__in=Job.OPEN, is_rescore=True).count(),
    }


@organisers(READ)
def history(request: UserRequest, name: str) -> HttpResponse:
    challenge = access.challenge_named(name)
    context, agreements = page_context(request, challenge), challenge.earlier_agreements.select_related("person")
    context["truths"] = list(challenge.truths.order_by("phase_name", "-number"))
    newest = {truth.phase_name: truth for truth in reversed(context["truths"])}
    context["current"] = [newest.get(phase.name) for phase in context["phases"] if phase.has_truth]
    context["page"] = Paginator(agreements, _PAGE).get_page(request.GET.get("page"))
    return render(request, "organising/history.html", context)


def _of_member(request: UserRequest, number: int, **_: object) -> Challenge:
    """The form names it too, as the member may have left."""
    member = Member.objects.filter(pk=number).first()
    return member.challenge if member else access.challenge_named(request.POST.get("challenge", ""))


@organisers(WRITE, of=_of_member)
def decide(request: UserRequest, number: int, decision: str) -> HttpResponse:
    if decision not in ("approve", "refuse", "remove"):
        raise Http404
    if not (member := Member.objects.select_related("person", "challenge").filter(pk=number).first()):
        challenge = access.challenge_named(request.POST.get("challenge", ""))
        messages.info(request, "That person is no longer in the challenge. Any agreement is kept under History.")
        return redirect("entrants", challenge.name)
    seen = request.POST.get("seen", "")
    if decision == "remove":
        teams.leave(request.user, member, seen=seen)
    else:
        teams.decide(request.user, member, approve=decision == "approve", reason=reason_in(request), seen=seen)
    messages.info(request, f"{member.person} is {decision}d.")
    return redirect("entrants", member.challenge.name)


@organisers(READ, of=_of_member)
def agreement(request: UserRequest, number: int) -> HttpResponseBase:
    member = get_object_or_404(Member, pk=number)
    return _file_or_text(request, member.agreement, member.accepted_text)


@organisers(READ, of=lambda _, number: get_object_or_404(EarlierAgreement, pk=number).challenge)
def earlier_agreement(request: UserRequest, number: int) -> HttpResponseBase:
    earlier = get_object_or_404(EarlierAgreement, pk=number)
    return _file_or_text(request, earlier.file, earlier.accepted_text)


def _file_or_text(request: UserRequest, key: str, text: str) -> HttpResponseBase:
    return files.download(request, key) if key or not text else HttpResponse(text, "text/plain; charset=utf-8")


@organisers(WRITE)
def grant(request: UserRequest, name: str, phase: str) -> HttpResponse:
    found = access.phase_named(name, phase)
    team = get_object_or_404(found.challenge.teams, pk=number_in(request.POST.get("team", "")) or 0)
    if submitting.give_grant(request.user, team, found, seen=number_in(request.POST.get("seen", "")) or 0):
        messages.info(request, f"{team.name} may make one more submission to {found.title}.")
    else:
        messages.info(request, f"{team.name} has just been given that grant, so no second one was added.")
    return redirect("entrants", name)


@organisers(WRITE)
def take_back(request: UserRequest, name: str, phase: str, number: int) -> HttpResponse:
    taken = submitting.take_back_grant(request.user, access.phase_named(name, phase), number)
    messages.info(request, f"The grant to {taken.team.name} is taken back." if taken else "That grant is taken back.")
    return redirect("entrants", name)


@organisers(WRITE)
def rescore(request: UserRequest, name: str, phase: str) -> HttpResponse:
    found = access.phase_named(name, phase)
    if changed := challenge_files.changed(found.origins):
        text = f"The site has its own copy of {some(changed)}, and yours has changed since it was loaded."
        raise RefusedError(
            409,
            f"{text} To score against yours, upload it on the Edit page, or run `fairmark challenge load` again.",
        )
    messages.info(request, f"{count(actions.rescore(request.user, found), 'submission')} will be scored again.")
    return redirect("desk")


@organisers(WRITE)
def rerank(request: UserRequest, name: str, phase: str) -> HttpResponse:
    with transaction.atomic():
        queue.note_change(found := access.phase_named(name, phase))
        Event.record(request.user, f"queued {found} to be ranked again", found.challenge)
    messages.info(request, f"{found.title} will be ranked again.")
    return redirect("desk")


@administrators(READ)
def people(request: UserRequest) -> HttpResponse:
    search = request.GET.get("search", "").strip()
    matches = Q(username__icontains=search) | Q(first_name__icontains=search) | Q(email__icontains=search)
    page = Paginator(Person.objects.filter(matches).order_by("username"), _PAGE).get_page(request.GET.get("page"))
    return render(request, "organising/people.html", {"page": page, "search": search})


@administrators(WRITE)
@transaction.atomic
def let_create(request: UserRequest, number: int) -> HttpResponse:
    person, may = get_object_or_404(Person, pk=number), request.POST.get("may") == "yes"
    if Person.objects.filter(pk=number).exclude(may_create=may).update(may_create=may):
        Event.record(request.user, f"{'let' if may else 'no longer lets'} {person} create challenges")
    messages.info(request, f"{person} may {'now' if may else 'no longer'} create challenges.")
    return redirect(f"{reverse('people')}?{urlencode({'search': person.username})}")


@administrators(WRITE)
def reset_link(request: UserRequest, number: int) -> HttpResponse:
    """No administrator can take over another's account here."""
    person = get_object_or_404(Person, pk=number, is_staff=False)
    Event.record(request.user, f"made a link with which {person} can set a password")
    return render(request, "organising/link.html", {"person": person, "link": accounts.password_link(person)})


@any_organiser(READ)
def log(request: UserRequest) -> HttpResponse:
    search = request.GET.get("search", "").strip()
    events = Event.objects.filter(Q(text__icontains=search) | Q(actor__icontains=search))
    if not request.user.is_staff:
        events = events.filter(challenge__in=access.organised_by(request.user).values("name"))
    page = Paginator(events, _PAGE).get_page(request.GET.get("page"))
    return render(request, "organising/log.html", {"page": page, "search": search})
