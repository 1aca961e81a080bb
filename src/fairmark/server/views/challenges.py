"""The challenges, their data, and joining one."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from fairmark.server import access, forms, front, store, submitting, teams, throttle
from fairmark.server.models import Challenge, Member, Person, Phase
from fairmark.server.refusals import OutageError, RefusedError
from fairmark.server.views import files
from fairmark.server.views.roles import BOTH, READ, WRITE, UserRequest, anyone, logged_in
from fairmark.server.wording import allowance_text


def page_context(request: HttpRequest, challenge: Challenge, phases: list[Phase] | None = None) -> dict[str, Any]:
    """What the heading and the tabs of a challenge's pages need."""
    member = access.member_of(request.user, challenge)
    is_organiser = access.organises(request.user, challenge)
    is_admitted = is_organiser or bool(member and member.state == Member.State.APPROVED)
    return {
        "challenge": challenge,
        "phases": phases or list(challenge.phases.all()),
        "member": member,
        "admitted": is_admitted,
        "organises": is_organiser,
    }


@anyone(READ)
def home(request: HttpRequest) -> HttpResponse:
    return render(request, "home.html", {"cards": front.cards(), "judged": _judged_by(request)})


@anyone(READ)
def picture(request: HttpRequest, name: str) -> HttpResponse:
    """Its address on the pages changes with it."""
    if (size := store.size(key := access.challenge_named(name).picture)) is None:
        raise Http404
    return HttpResponse(store.chunks(key, 0, size), "image/jpeg", headers={"Cache-Control": "max-age=86400"})


def _judged_by(request: HttpRequest) -> set[int]:
    judges = request.user.judgeships.filter(is_active=True) if isinstance(request.user, Person) else None
    return set(judges.values_list("challenge", flat=True)) if judges else set()


@anyone(READ)
def overview(request: HttpRequest, name: str) -> HttpResponse:
    challenge = access.challenge_named(name)
    context, team = page_context(request, challenge), access.team_of(request.user, challenge)
    context |= {"training": _size(challenge.training), "is_judge": challenge.pk in _judged_by(request)}
    context["announcements"] = challenge.announcements.all()[:2]
    context["cards"] = [
        {
            "phase": phase,
            "inputs": _size(phase.inputs) if phase.kind == "results" else None,
            "allowance": team and phase.state == "open" and allowance_text(submitting.allowance_of(team, phase)),
        }
        for phase in context["phases"]
    ]
    return render(request, "challenge/overview.html", context)


def _size(key: str) -> int | None:
    with suppress(OSError, OutageError):
        return store.size(key)
    return None


@logged_in(BOTH)
def team(request: UserRequest, name: str) -> HttpResponse:
    challenge = access.challenge_named(name)
    context = page_context(request, challenge)
    given = (request.POST, request.FILES) if request.method == "POST" else ()
    form = forms.Application(challenge, *given, has_team=bool(context["member"]))
    if form.is_valid() and not context["organises"]:
        throttle.joining(request.user)
        try:
            teams.apply(request.user, challenge, **{"accepts": False, **form.cleaned_data})
        except RefusedError as refusal:
            form.add_error(None, refusal.text)
        else:
            return redirect("team", name)
    return render(request, "challenge/team.html", context | {"form": form})


@logged_in(WRITE)
def leave(request: UserRequest, name: str) -> HttpResponse:
    if member := access.member_of(request.user, access.challenge_named(name)):
        teams.leave(request.user, member)
    messages.info(request, "Your request is withdrawn." if member else "You no longer have a request.")
    return redirect("team", name)


@logged_in(READ)
def agreement_form(request: UserRequest, name: str) -> HttpResponseBase:
    return files.download(request, access.challenge_named(name).agreement_form)


@logged_in(READ)
def training(request: UserRequest, name: str) -> HttpResponseBase:
    return files.download(request, access.training_for(request.user, access.challenge_named(name)))


@logged_in(READ)
def inputs(request: UserRequest, name: str, phase: str) -> HttpResponseBase:
    return files.download(request, access.inputs_for(request.user, access.phase_named(name, phase)))


@logged_in(READ)
def base_image(request: UserRequest, name: str, phase: str) -> HttpResponseBase:
    code = access.code_for(request.user, access.phase_named(name, phase))
    return files.download(request, code.base if "/" in code.base else "")


@logged_in(READ)
def example(request: UserRequest, name: str, phase: str) -> HttpResponseBase:
    access.code_for(request.user, found := access.phase_named(name, phase))
    return files.download(request, found.example)
