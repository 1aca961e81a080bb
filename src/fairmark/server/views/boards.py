"""The public board, its exports, and a team's private board."""

from __future__ import annotations

import gzip
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlencode

from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from fairmark.server import access, submitting
from fairmark.server.boards import pages, public
from fairmark.server.boards.choice import Choice
from fairmark.server.models import Phase
from fairmark.server.shelf import Shelf
from fairmark.server.views import files
from fairmark.server.views.challenges import frame
from fairmark.server.views.roles import READ, Known, anyone, logged_in
from fairmark.server.wording import allowance_text

_STAMP = (  # as SQL, since building this one query would take longer than all else in the request
    "SELECT p.stamp FROM server_phase p JOIN server_challenge c ON c.id = p.challenge_id "
    "WHERE c.name = %s AND p.name = %s"
)


_SHELF = Shelf(64 * 2**20)  # a key holds the phase's stamp, so nothing here outlives a change


@anyone(READ)
def board(request: HttpRequest, name: str, phase: str) -> HttpResponse:
    """Visitors all see the same, so theirs is kept whole."""
    with connection.cursor() as cursor:
        cursor.execute(_STAMP, [name, phase])
        own, phases = _phases(name, phase, cursor.fetchone())
    if request.user.is_authenticated or "messages" in request.COOKIES:
        return HttpResponse(_board_page(request, own, phases))
    packed = "gzip" in request.META.get("HTTP_ACCEPT_ENCODING", "")
    key = own.stamp, own.state, own.hides_scores, request.META.get("QUERY_STRING"), packed

    def make() -> bytes:
        page = _board_page(request, own, phases).encode()
        return gzip.compress(page, 5) if packed else page

    headers = {"Vary": "Accept-Encoding"} | ({"Content-Encoding": "gzip"} if packed else {})
    return HttpResponse(_SHELF.get(key, make), headers=headers)


@lru_cache(maxsize=64)
def _phases(name: str, phase: str, stamp: object) -> tuple[Phase, list[Phase]]:
    """This one, and all of its challenge."""
    own = access.phase_named(name, phase)
    return own, list(own.challenge.phases.all())


def _board_page(request: HttpRequest, phase: Phase, phases: list[Phase]) -> str:
    context = frame(request, phase.challenge, phases) | {"phase": phase}
    if access.sees_scores(request.user, phase):
        choice = Choice.of(request.GET, phase.challenge.inputs_used)
        context["board"] = _SHELF.get((phase.stamp, choice), lambda: _fragment(phase, choice))
    return render_to_string("challenge/board.html", context, request)


def _fragment(phase: Phase, choice: Choice) -> str:
    query = urlencode({name: value for name, value in vars(choice.within).items() if value})
    context = pages.public_board(phase, choice) | {"phase": phase, "query": query, "is_public": True}
    return render_to_string("boards/board.html", context)


@anyone(READ)
def export(request: HttpRequest, name: str, phase: str, kind: str) -> HttpResponse:
    return exported(request, access.phase_named(name, phase), kind)


def exported(request: HttpRequest, phase: Phase, kind: str) -> HttpResponse:
    access.check_sees_scores(request.user, phase)
    within = Choice.of(request.GET, phase.challenge.inputs_used).within
    text = _SHELF.get((phase.stamp, within, kind), lambda: public.export(phase, within, kind).encode())
    name = f"{phase.challenge.name}-{phase.name}.{kind}"
    return HttpResponse(text, files.CSV if kind == "csv" else "application/json", headers=files.attachment(name))


@logged_in(READ)
def private_board(request: Known, name: str, phase: str) -> HttpResponse:
    """A team's own submissions; for an organiser, everyone's."""
    own = access.phase_named(name, phase)
    submissions = access.submissions_for(request.user, own).order_by("-pk")
    context = frame(request, own.challenge) | {"phase": own}
    if own.state == "open" and (team := access.team_of(request.user, own.challenge)):
        context["allowance"] = allowance_text(submitting.allowance_of(team, own))
    if access.sees_scores(request.user, own):
        choice = replace(Choice.of(request.GET, own.challenge.inputs_used), show="every")
        context |= pages.listing(own, submissions, choice)
    counted = set(public.counted_submissions(own).values()) if own.is_final else set()
    return render(request, "challenge/private_board.html", context | {"submissions": submissions, "counted": counted})
