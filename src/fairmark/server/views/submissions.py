"""Submitting, and a submission's own pages."""

from __future__ import annotations

import json
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from fairmark.server import access, actions, forms, store, submitting
from fairmark.server.boards import cases, pages, public, runs
from fairmark.server.models import Phase, Result, Submission
from fairmark.server.refusals import RefusedError
from fairmark.server.uploads import check_length
from fairmark.server.views import files
from fairmark.server.views.challenges import frame
from fairmark.server.views.roles import BOTH, READ, WRITE, Known, logged_in, organisers
from fairmark.server.wording import allowance_text
from fairmark.server.work import queue, sandboxes


@csrf_exempt  # that check reads the body, and so comes last
@logged_in(BOTH)
def submit(request: Known, name: str, phase: str) -> HttpResponse:
    own = access.phase_named(name, phase)
    team = submitting.submitting_team(request.user, own)
    context = frame(request, own.challenge) | {"phase": own, "address": settings.SITE.address + own.url("board")}
    context["terms"] = runs.terms_of(own)
    try:
        context["allowance"] = allowance_text(submitting.check_may_submit(team, own))
        if request.method == "POST":
            check_length(request, own.challenge.limits.upload)
            request.POST  # noqa: B018 (the check for forgery would take a full disk for a missing token)
        return _take_in(request, own, context)
    except RefusedError as refusal:
        status = refusal.status if request.method == "POST" else 200
        return render(request, "challenge/submit.html", context | {"refusal": refusal.text}, status=status)


@csrf_protect
def _take_in(request: Known, phase: Phase, context: dict[str, Any]) -> HttpResponse:
    form = forms.Details(phase, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        return redirect(submitting.submit(request.user, phase, form.cleaned_data["file"], form.details()))
    return render(request, "challenge/submit.html", context | {"form": form}, status=400 if form.is_bound else 200)


@logged_in(READ)
def submission(request: Known, number: int) -> HttpResponse:
    own, viewer = access.submission_for(request.user, number), request.user
    phase = own.phase
    context = frame(request, phase.challenge) | {
        "phase": phase,
        "submission": own,
        "place": queue.place_of(own),
        "has_worker": not own.is_pending or queue.living_workers().exists(),
        "counts": phase.is_final and own.pk in public.counted_submissions(phase).values(),
        "actions": actions.offered(viewer, own),
        "target_noun": pages.target_noun(phase),
        "trial_log": runs.trial_log(own),
        "obstacle": own.state == Submission.State.QUEUED and sandboxes.obstacle(phase),
    }
    if own.result and access.sees_scores(viewer, phase):
        context |= {"tables": pages.result_tables(phase, own.result), "sees_cases": access.sees_cases(viewer, phase)}
        context["results"] = list(own.results.all())
    if viewer.is_staff:
        context |= {"jobs": own.jobs.order_by("pk"), "pictures": _pictures(own.result) if own.result else []}
    return render(request, "submission/submission.html", context)


def _pictures(result: Result) -> list[dict[str, Any]]:
    return json.loads((store.path(result.folder) / "run.json").read_bytes())["pictures"]


@logged_in(WRITE)
def act(request: Known, number: int, action: str) -> HttpResponse:
    own = actions.act(request.user, access.submission_for(request.user, number), action, reason_in(request))
    messages.info(request, f"You {actions.ACTIONS[action].done} {own}.")
    return redirect(own)


def reason_in(request: Known) -> str:
    form = forms.Reason(request.POST)
    if not form.is_valid():
        raise RefusedError(400, f"The reason cannot be kept. {form.errors['reason'][0]}")
    return form.cleaned_data["reason"]


@logged_in(READ)
def upload(request: Known, number: int) -> HttpResponseBase:
    return files.download(request, access.submission_for(request.user, number).upload)


@organisers(READ)
def hidden_runs(request: Known, number: int) -> HttpResponse:
    own = access.submission_for(request.user, number)
    if not (run := own.runs.first()):
        raise Http404
    page = Paginator(runs.hidden_runs(run), 100).get_page(request.GET.get("page"))
    context = {"phase": own.phase, "submission": own, "run": run, "page": page}
    return render(request, "submission/runs.html", frame(request, own.phase.challenge) | context)


@logged_in(READ)
def case_scores(request: Known, number: int) -> HttpResponse:
    own, result = _with_cases(request, number)
    context = {"phase": own.phase, "submission": own, "target_noun": pages.target_noun(own.phase)}
    context |= frame(request, own.phase.challenge) | cases.case_table(own.phase, result)
    return render(request, "submission/cases.html", context)


@logged_in(READ)
def case_file(request: Known, number: int) -> HttpResponseBase:
    own, result = _with_cases(request, number)
    return files.table(cases.case_rows(own.phase, result), f"submission-{number}.csv")


def _with_cases(request: Known, number: int) -> tuple[Submission, Result]:
    """The current result, or the earlier one that the address names."""
    own = access.submission_for(request.user, number)
    access.check_sees_cases(request.user, own.phase)
    asked = request.GET.get("result", "")
    return own, get_object_or_404(own.results, pk=int(asked[:18]) if asked.isdecimal() else own.result_id)


@organisers(READ)
def picture(request: Known, number: int, picture: int) -> HttpResponse:
    from fairmark.formats.results import picture_path

    result = access.submission_for(request.user, number).result
    if not (result and 0 < picture < 10_000 and (path := picture_path(store.path(result.folder), picture)).is_file()):
        raise Http404
    return HttpResponse(path.read_bytes(), "image/png")
