"""Joining a challenge, and the organisers' decision."""

from __future__ import annotations

import unicodedata
from contextlib import nullcontext

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from fairmark.server import accounts, store
from fairmark.server.models import Challenge, Event, Member, Person, Team, new_code
from fairmark.server.refusals import RefusedError
from fairmark.server.uploads import Upload

ORGANISERS = "Organisers"


def folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def baseline_team(challenge: Challenge) -> Team:
    own = {"name": ORGANISERS, "folded": folded(ORGANISERS)}
    return challenge.teams.get_or_create(is_baseline=True, defaults=own)[0]


def apply(
    person: Person, challenge: Challenge, *, team: str = "", code: str = "", signed: Upload | None = None, accepts: bool
) -> None:
    """For a new team or the one with that code; or, for one who has asked before, with another agreement."""
    keeping = store.kept(signed.path, "agreements", signed.name or "agreement") if signed else nullcontext("")
    with keeping as key, transaction.atomic():
        if challenge.judges.filter(person=person).exists():
            raise RefusedError(403, "A judge of this challenge sees its hidden topics, and so cannot enter it.")
        member = challenge.members.filter(person=person).first()
        if member and member.state == Member.State.APPROVED:
            raise RefusedError(409, "You are approved already.")
        member = member or Member(person=person, challenge=challenge, team=_team(challenge, team, code))
        _let_go(member)
        member.agreement, member.accepted_text = key, challenge.agreement_text if accepts else ""
        member.state, member.asked, member.reason = Member.State.WAITING, timezone.now(), ""
        member.save()
        how = (
            f", with the agreement {signed.name} (SHA-256 {signed.sha256})"
            if signed
            else ", and accepted the text" * accepts
        )
        Event.record(person, f"asked to enter {challenge.name} in the team {member.team.name}{how}")


def _team(challenge: Challenge, name: str, code: str) -> Team:
    if code:
        if team := challenge.teams.filter(code=code.casefold(), is_baseline=False).first():
            return team
        raise RefusedError(400, "No team has that code. Ask one of its members for the code on their team's page.")
    if folded(name) == folded(ORGANISERS) or challenge.teams.filter(folded=folded(name)).exists():
        raise RefusedError(400, f"The name {name} is taken. Choose another, or ask that team for its code.")
    return challenge.teams.create(name=name, folded=folded(name))


def _let_go(member: Member) -> None:
    """An agreement on which data were given out stays on the disk."""
    if not member.was_approved:
        key = member.agreement
        transaction.on_commit(lambda: store.discard(key))


@transaction.atomic
def leave(actor: Person, member: Member) -> None:
    """Whoever has seen a team's scores needs an organiser to move, or a quota would mean nothing."""
    member.refresh_from_db()
    if member.was_approved and not actor.is_staff:
        raise RefusedError(403, "You have been approved in this team, so only an organiser can take you out of it.")
    _let_go(member)
    team = member.team
    Event.record(actor, f"took {member.person} out of the team {team.name} in {member.challenge.name}")
    member.delete()
    if not (team.members.exists() or team.submissions.exists()):
        team.delete()
    else:
        team.code = new_code()
        team.save(update_fields=["code"])


def decide(organiser: Person, member: Member, *, approve: bool, reason: str = "", seen: str = "") -> None:
    """`seen` is the time of the request that the organiser looked at."""
    with transaction.atomic():
        member.refresh_from_db()
        if approve and seen not in ("", member.asked.isoformat()):
            raise RefusedError(409, f"{member.person} has sent another agreement meanwhile. Look at that first.")
        member.state = Member.State.APPROVED if approve else Member.State.REFUSED
        member.reason, member.was_approved = "" if approve else reason, member.was_approved or approve
        member.save()
        text = f"{member.state} {member.person} for {member.challenge.name}"
        Event.record(organiser, f"{text}: {member.reason}" if member.reason else text)
    page = settings.SITE.address + member.challenge.get_absolute_url()
    subject = f"{member.challenge.title}: your entry is {member.state}"
    accounts.notify(member.person, subject, f"{subject}. {member.reason}\n\n{page}\n")
