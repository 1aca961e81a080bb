"""Joining a challenge, and the organisers' decision."""

from __future__ import annotations

import unicodedata
from contextlib import nullcontext
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from fairmark.server import mail, store
from fairmark.server.models import Challenge, EarlierAgreement, Event, Member, Person, Team, new_code
from fairmark.server.refusals import RefusedError
from fairmark.server.uploads import Upload

ORGANISERS = "Organisers"
_MOST_FILES = 10  # that one person replaces or removes in a week: each is kept, and anyone can register


def folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def baseline_team(challenge: Challenge) -> Team:
    names = {"name": ORGANISERS, "folded": folded(ORGANISERS)}
    return challenge.teams.get_or_create(is_baseline=True, defaults=names)[0]


def apply(
    person: Person, challenge: Challenge, *, team: str = "", code: str = "", signed: Upload | None = None, accepts: bool
) -> None:
    """Ask to enter, in a new team or the one with that code. Asking again replaces the agreement."""
    keeping = store.kept(signed.path, "agreements", signed.name or "agreement") if signed else nullcontext("")
    with keeping as key, transaction.atomic():
        if challenge.judges.filter(person=person).exists():
            raise RefusedError(403, "A judge of this challenge sees its hidden topics, and so cannot enter it.")
        if person.is_staff or challenge.organisers.filter(person=person).exists():
            raise RefusedError(
                403, "You have organised this challenge and could see its truth, so you cannot enter it."
            )
        member = challenge.members.filter(person=person).first()
        if member and member.state == Member.State.APPROVED:
            raise RefusedError(409, "You are approved already.")
        member = member or Member(person=person, challenge=challenge, team=_team(challenge, team, code))
        sha256, text = signed.sha256 if signed else "", challenge.agreement_text if accepts else ""
        if (member.agreement_sha256, bool(member.agreement), member.accepted_text) == (sha256, bool(signed), text):
            transaction.on_commit(lambda: store.discard(key))  # the same again, as after a double click
        else:
            if signed:
                _check_not_too_many(person)
            _keep_agreement(member, EarlierAgreement.Ending.REPLACED, person)
            member.agreement, member.agreement_sha256, member.accepted_text = key, sha256, text
        member.state, member.asked, member.reason = Member.State.WAITING, timezone.now(), ""
        member.save()
        how = (
            f", with the agreement {signed.name} (SHA-256 {signed.sha256})"
            if signed
            else ", and accepted the text" * accepts
        )
        Event.record(person, f"asked to enter {challenge.name} in the team {member.team.name}{how}", challenge)


def _team(challenge: Challenge, name: str, code: str) -> Team:
    if code:
        if team := challenge.teams.filter(code=code.casefold(), is_baseline=False).first():
            return team
        raise RefusedError(400, "No team has that code. Ask one of its members for the code on their team's page.")
    if folded(name) == folded(ORGANISERS) or challenge.teams.filter(folded=folded(name)).exists():
        raise RefusedError(400, f"The name {name} is taken. Choose another, or ask that team for its code.")
    return challenge.teams.create(name=name, folded=folded(name))


def _check_not_too_many(person: Person) -> None:
    recent = person.earlier_agreements.exclude(file="").filter(ended__gt=timezone.now() - timedelta(days=7))
    if recent.count() >= _MOST_FILES:
        text = f"You have replaced or taken back {_MOST_FILES} signed agreements in 7 days, which is the limit."
        raise RefusedError(429, f"{text} Try again later, or write to the organisers.")


def _keep_agreement(member: Member, ending: str, actor: object) -> None:
    if member.agreement or member.accepted_text:
        member.challenge.earlier_agreements.create(
            person=member.person,
            team_name=member.team.name,
            file=member.agreement,
            accepted_text=member.accepted_text,
            sent=member.asked,
            was_approved=member.was_approved,
            ending=ending,
            ended_by=str(actor),
        )


def _as_it_is_now(member: Member, seen: str) -> Member | None:
    """`seen` is the time of the request that the organiser looked at."""
    current = Member.objects.filter(pk=member.pk).first()
    if current and seen not in ("", current.asked.isoformat()):
        raise RefusedError(409, f"{member.person} has just sent a new agreement. Read that first.")
    return current


@transaction.atomic
def leave(actor: Person, asked: Member, *, seen: str = "") -> None:
    """Whoever has seen a team's scores needs an organiser to move, or a quota would mean nothing."""
    if not (member := _as_it_is_now(asked, seen)):
        return
    if member.state == Member.State.APPROVED and actor.organises(member.challenge):
        raise RefusedError(409, f"{member.person} is approved. Refuse them first, and then remove them.")
    if member.was_approved and not actor.organises(member.challenge):
        raise RefusedError(403, "You have been approved in this team, so only an organiser can remove you from it.")
    _keep_agreement(member, EarlierAgreement.Ending.REMOVED, actor)
    team = member.team
    Event.record(
        actor, f"took {member.person} out of the team {team.name} in {member.challenge.name}", member.challenge
    )
    member.delete()
    if not (team.members.exists() or team.submissions.exists()):
        team.delete()
    else:
        team.code = new_code()
        team.save(update_fields=["code"])


def decide(organiser: Person, asked: Member, *, approve: bool, reason: str = "", seen: str = "") -> None:
    """The same decision again changes nothing, and sends no second mail."""
    decision = (Member.State.APPROVED, "") if approve else (Member.State.REFUSED, reason)
    with transaction.atomic():
        if not (member := _as_it_is_now(asked, seen)):
            raise RefusedError(409, f"{asked.person} has just left the challenge.")
        if (member.state, member.reason) == decision:
            return
        member.state, member.reason = decision
        member.was_approved = member.was_approved or approve
        member.save()
        text = f"{member.state} {member.person} for {member.challenge.name}"
        Event.record(organiser, f"{text}: {member.reason}" if member.reason else text, member.challenge)
    news, challenge = f"your entry is {member.state}", member.challenge
    mail.notify([member.person], challenge, news, f"{news.capitalize()}. {member.reason}", challenge.get_absolute_url())
