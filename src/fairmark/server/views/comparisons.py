"""The paired comparison of two entries, of a public board or of a private one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from fairmark.server import access
from fairmark.server.boards import pages, private, public, verdicts
from fairmark.server.boards.pages import BoardQuery
from fairmark.server.boards.verdicts import Tests, UntestedError
from fairmark.server.forms import number_in
from fairmark.server.models import Comparison, Phase, Submission
from fairmark.server.views.challenges import page_context
from fairmark.server.views.roles import BOTH, READ, UserRequest, anyone, logged_in

_PICK_TWO = "Pick two different entries."


@anyone(READ)
def compare(request: HttpRequest, name: str, phase: str) -> HttpResponse:
    found = access.phase_named(name, phase)
    access.check_sees_scores(request.user, found)
    choice = replace(BoardQuery.of(request.GET, found.challenge.inputs_used), show="best", search="")
    shown = pages.public_board(found, choice)
    entries = [row.label for row in shown["table"].rows]
    names = public.names_of(entries)
    try:
        pair = _picked(request.GET, entries)
        outcome = verdicts.comparison_of(verdicts.board_tests(found, shown), pair, public.names_in_sentences(entries))
    except UntestedError as error:
        outcome = {"obstacle": str(error)}
    return _page(request, found, shown | outcome | {"names": names, "is_public": True}, "board")


@logged_in(BOTH)
def compare_own(request: UserRequest, name: str, phase: str) -> HttpResponse:
    """A team's own entries; for an organiser, any two. POST asks for the comparison, and GET reads it."""
    found = access.phase_named(name, phase)
    submissions = access.submissions_for(request.user, found).order_by("-pk")
    access.check_sees_scores(request.user, found)
    team = None if access.organises(request.user, found.challenge) else access.team_of(request.user, found.challenge)
    given = request.POST if request.method == "POST" else request.GET
    choice = replace(BoardQuery.of(given, found.challenge.inputs_used), show="every", search="")
    shown = pages.listing(found, submissions, choice)
    entries = [row.label for row in shown["table"].rows]
    names = public.numbered_names(entries, with_teams=team is None)
    try:
        pair = _picked(given, entries)
        if request.method == "POST":
            private.ask(team, found, pair)
        outcome = _own_outcome(private.find(team, found, pair), shown, pair, names)
    except UntestedError as error:
        outcome = {"obstacle": str(error)}
    if request.method == "POST":
        picks = {place: given.get(place, "") for place in ("first", "second")}
        return redirect(f"{request.path}?{urlencode(choice.given | picks)}")
    return _page(request, found, shown | outcome | {"names": names}, "private-board")


def _picked(given: QueryDict, entries: Sequence[Submission]) -> list[Submission]:
    """The answer is the same for another team's private entry as for one that does not exist."""
    numbers = {number_in(given.get(place, "")) for place in ("first", "second")}
    if None in numbers or len(numbers) < 2:
        raise UntestedError(_PICK_TWO)
    if len(pair := [entry for entry in entries if entry.pk in numbers]) < 2:
        raise UntestedError(f"One of those entries is not on this leaderboard. {_PICK_TWO}")
    return pair


def _own_outcome(
    comparison: Comparison | None, shown: Mapping[str, Any], pair: Sequence[Submission], names: Mapping[int, str]
) -> dict[str, Any]:
    if not comparison:
        return {"obstacle": "These two have not been compared yet.", "may_ask": True}
    if comparison.has_failed:
        return {"obstacle": "The server could not compare these two. The organisers can see why.", "may_ask": True}
    if comparison.job:
        return {"is_waiting": True}
    tests = Tests.find(comparison.tests.all(), shown)
    if not tests or tests.is_empty:
        raise UntestedError("These two have no scores in common here.")
    return verdicts.comparison_of(tests, pair, names)


def _page(request: HttpRequest, phase: Phase, shown: Mapping[str, Any], board: str) -> HttpResponse:
    picks = {place: number_in(request.GET.get(place, "")) for place in ("first", "second")}
    back = f"{phase.url(board)}?{urlencode(replace(shown['choice'], show='best').given)}"
    context = page_context(request, phase.challenge) | {"phase": phase, "back": back, **shown, **picks}
    return render(request, "challenge/comparison.html", context)
