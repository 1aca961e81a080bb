"""What the front page says of each challenge."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import Count, Q

from fairmark.challenge.entries import Filter
from fairmark.core.combine import ALL
from fairmark.server import access
from fairmark.server.boards.public import public_submissions, stored_board, why_provisional
from fairmark.server.boards.tables import CONSENSUS
from fairmark.server.models import Challenge, Member, Phase, has_passed
from fairmark.server.wording import deadline, moment

_STATES = ("open", "to come", "closed")  # a challenge has the first that any of its phases has


@dataclass(frozen=True)
class Lead:
    phase: Phase
    teams: list[str]  # those that share the first rank


@dataclass(frozen=True)
class Card:
    challenge: Challenge
    state: str
    teams: int
    deadline: tuple[datetime, str] | None  # the next, and a sentence about it
    lead: Lead | None


def cards() -> list[Card]:
    """Open challenges come first, by their next deadline."""
    entered = Q(members__state=Member.State.APPROVED, members__team__is_baseline=False)
    counted = access.published().annotate(entered=Count("members__team", filter=entered, distinct=True))
    found = [_card(challenge, challenge.entered) for challenge in counted.order_by("title").prefetch_related("phases")]
    return sorted(found, key=lambda card: (_STATES.index(card.state), not card.deadline, card.deadline))


def _card(challenge: Challenge, teams: int) -> Card:
    phases = list(challenge.phases.all())
    dates = [
        (time, f"{phase.title} {event} on {(deadline if event == 'closes' else moment)(time)}")
        for phase in phases
        for time, event in ((phase.opens, "opens"), (phase.closes, "closes"), (phase.reveal, "reveals its scores"))
        if time and not has_passed(time)
    ]
    state = min((phase.state for phase in phases), key=_STATES.index)
    # The phase that decides: a final one, or else the one that has opened last.
    deciding = sorted(phases, key=lambda phase: (phase.is_final, bool(phase.opens), phase.opens))[::-1]
    return Card(challenge, state, teams, min(dates, default=None), next(filter(None, map(_lead, deciding)), None))


def _lead(phase: Phase) -> Lead | None:
    """None where the board itself names no leader now."""
    if phase.hides_scores or not (key := phase.boards.get(str(Filter()))) or why_provisional(phase):
        return None
    teams = [entry.team.name for entry in public_submissions(phase) if entry.pk in _first(phase, key)]
    return Lead(phase, list(dict.fromkeys(teams))) if teams else None


@lru_cache(maxsize=512)
def _first(phase: Phase, _board_key: str) -> set[int]:
    """The submissions of rank 1 overall."""
    if not (board := stored_board(phase, Filter())):
        return set()
    deciding = CONSENSUS if "mean_rank" in board.rules else board.metadata["metrics"][0]["name"]
    overall = board.tables.get("", {}).get(ALL, {})
    return {number for number, values in overall.items() if values.get(deciding, {}).get("rank") == 1}
