"""Creating a challenge, editing its settings, and publishing them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.core import signing
from django.db import transaction
from django.http import HttpResponse, JsonResponse, UnreadablePostError
from django.shortcuts import redirect, render

from fairmark.core.errors import InputError
from fairmark.server import access, challenge_files, queue
from fairmark.server.editing import drafts, settings_file, summary
from fairmark.server.editing.creation import Creation
from fairmark.server.editing.form import SettingsForm
from fairmark.server.editing.receiving import Transfer
from fairmark.server.models import Challenge, Draft
from fairmark.server.refusals import RefusedError
from fairmark.server.uploads import PIECE_BYTES, Upload
from fairmark.server.views import files
from fairmark.server.views.challenges import page_context
from fairmark.server.views.roles import BOTH, READ, WRITE, UserRequest, only, organisers
from fairmark.server.views.tags import markdown

_SALT = "settings from a file"


@only(BOTH, "people who have permission to create challenges", lambda one: one.is_staff or one.may_create)
def create(request: UserRequest) -> HttpResponse:
    form = Creation(request.POST or None)
    if form.is_valid():
        try:
            return redirect("edit", drafts.create(request.user, form.settings()).name)
        except RefusedError as refusal:
            form.add_error("name", refusal.text)
    return render(request, "editing/create.html", {"form": form})


@organisers(BOTH)
def edit(request: UserRequest, name: str) -> HttpResponse:
    with transaction.atomic():
        draft = drafts.current(challenge := access.challenge_or_draft(name))
        form = SettingsForm(draft.settings, request.POST if request.method == "POST" else None)
        if form.sent is not None and (settings := form.saved()) is not None:
            draft = drafts.save(draft, settings)
            if "check" not in request.POST or not draft.pk:
                messages.info(
                    request, "Saved. Entrants see it once it is published." if draft.pk else "There are no changes."
                )
                return redirect("edit", name)
            if not drafts.code_to_allow(draft):
                drafts.ask(request.user, challenge, Draft.Step.CHECK, draft.mark)
            return redirect("review", name)
    context = {"form": form, "draft": draft, "stored": challenge_files.labels(challenge)}
    return render(request, "editing/edit.html", page_context(request, challenge) | context)


@organisers(BOTH)
def review(request: UserRequest, name: str) -> HttpResponse:
    challenge = access.challenge_or_draft(name)
    if request.method == "POST":
        return _decided(request, challenge)
    if not (draft := drafts.current(challenge)).pk:
        messages.info(request, "These settings are published.")
        return redirect("challenge", name)
    names, known = drafts.code_to_allow(draft), challenge_files.references(challenge)
    metrics = {metric: draft.settings["own_metrics"][metric] for metric in names}
    context: dict[str, Any] = {"draft": draft, "review": draft.review, "has_worker": queue.living_workers().exists()}
    context["code"] = [
        {
            "name": metric,
            "function": own.get("function"),
            "files": challenge_files.texts(known.get(own.get("code"), "")),
        }
        for metric, own in metrics.items()
    ]
    phases = summary.of_phases(draft.settings, challenge_files.labels(challenge))
    context["trials"] = list(zip(phases, (draft.review or {}).get("trials", ()), strict=False))
    context["remarks"] = list(summary.remarks(draft.settings))
    return render(request, "editing/review.html", page_context(request, challenge) | context)


def _decided(request: UserRequest, challenge: Challenge) -> HttpResponse:
    step, version = request.POST.get("step", ""), request.POST.get("version", "")
    if step == "discard":
        drafts.discard(request.user, challenge, version)
        messages.info(request, f"{challenge.title} is deleted." if challenge.is_draft else "The changes are discarded.")
        return redirect("desk") if challenge.is_draft else redirect("edit", challenge.name)
    if step not in Draft.Step.values:
        raise RefusedError(400, "Press one of the buttons on the page.")
    drafts.ask(request.user, challenge, Draft.Step(step), version, allows_code="allow" in request.POST)
    return redirect("review", challenge.name)


@organisers(WRITE)
def preview(request: UserRequest, name: str) -> HttpResponse:
    return HttpResponse(markdown(request.POST.get("text", "")))


@organisers(READ)
def download(request: UserRequest, name: str) -> HttpResponse:
    with transaction.atomic():
        text = settings_file.as_toml(
            drafts.current(challenge := access.challenge_or_draft(name)).settings, challenge.revised
        )
    return HttpResponse(text, "application/toml; charset=utf-8", headers=files.attachment(f"{name}.toml"))


@organisers(WRITE)
def load(request: UserRequest, name: str) -> HttpResponse:
    """First it shows what the file would replace. The page then carries the file's settings, signed."""
    challenge = access.challenge_or_draft(name)
    if signed := request.POST.get("settings"):
        try:
            settings = json.loads(signing.loads(signed, salt=f"{_SALT} {name}"))
        except signing.BadSignature:
            raise RefusedError(400, "This form is damaged. Choose the file again.") from None
        drafts.replace(challenge, settings, request.POST.get("seen", ""))
        messages.info(request, "The file's settings are saved. Entrants see them once they are published.")
        return redirect("edit", name)
    if not isinstance(upload := request.FILES.get("file"), Upload):
        raise RefusedError(400, "Choose a TOML file.")
    try:
        settings = settings_file.read(upload.path, challenge)
    except InputError as error:
        raise RefusedError(400, str(error).replace(str(upload.path), Path(upload.name or "").name)) from None
    draft = drafts.current(challenge)
    context = {"differences": settings_file.differences(draft.settings, settings), "seen": drafts.fingerprint(draft)}
    context["settings"] = signing.dumps(json.dumps(settings), salt=f"{_SALT} {name}", compress=True)
    return render(request, "editing/load.html", page_context(request, challenge) | context)


@organisers(WRITE)
def begin_upload(request: UserRequest, name: str) -> HttpResponse:
    listing, choice = (request.POST.get(field, "") for field in ("files", "choice"))
    return _progress(Transfer.begin(access.challenge_or_draft(name), request.user, listing, choice))


@organisers(WRITE)
def upload_piece(request: UserRequest, name: str, code: str, offset: int) -> HttpResponse:
    if request.content_type != "application/octet-stream":
        raise RefusedError(415, "Send a piece as application/octet-stream.")
    try:
        piece = request.read()
    except UnreadablePostError:
        raise RefusedError(400, "The connection broke.") from None
    (transfer := Transfer(access.challenge_or_draft(name), request.user, code)).add(offset, piece)
    return _progress(transfer)


def _progress(transfer: Transfer) -> HttpResponse:
    if key := transfer.key:
        reference = challenge_files.reference(key)
        return JsonResponse({"reference": reference, "label": challenge_files.labels(transfer.challenge)[reference]})
    return JsonResponse({"code": transfer.code, "received": transfer.received, "piece": PIECE_BYTES})
