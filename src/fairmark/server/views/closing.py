"""The organisers' page of the closing paper, and its download."""

from __future__ import annotations

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from fairmark.server import access, closing
from fairmark.server.closing import Closing
from fairmark.server.models import Job
from fairmark.server.refusals import RefusedError
from fairmark.server.views import files
from fairmark.server.views.challenges import page_context
from fairmark.server.views.roles import BOTH, READ, UserRequest, organisers


@organisers(BOTH)
def overview(request: UserRequest, name: str) -> HttpResponse:
    challenge = access.challenge_named(name)
    if request.method == "POST":
        try:
            closing.ask_for_paper(request.user, challenge)
        except RefusedError as refusal:
            messages.warning(request, f"The paper cannot be written yet. {refusal.text}")
        return redirect("closing", name)
    job = closing.last_job(challenge)  # first, or one that ends meanwhile would leave a page that has no paper
    now, papers = Closing.of(challenge), list(challenge.papers.all())
    context = page_context(request, challenge)
    context |= {
        "obstacle": now.obstacle,
        "cards": list(zip(context["phases"], now.record["phases"], strict=False)),
        "is_busy": job and job.state in Job.OPEN,
        "failed": job if job and job.state == Job.State.FAILED else None,
        "paper": papers[0] if papers else None,
        "earlier": papers[1:],
        "has_ranking": papers and now.has_ranking_of(papers[0]),
        "is_current": papers and now.is_told_by(papers[0]),
    }
    return render(request, "challenge/closing.html", context)


@organisers(READ)
def download(request: UserRequest, name: str, number: int) -> HttpResponseBase:
    """A paper whose ranking no longer holds says so in its name, as an old link may lead here."""
    paper = get_object_or_404((challenge := access.challenge_named(name)).papers, pk=number)
    is_outdated = not Closing.of(challenge).has_ranking_of(paper)
    response = files.download(request, paper.file)
    if is_outdated:
        for header, value in files.attachment(f"{name}-closing-OUTDATED.zip").items():
            response[header] = value
    return response
