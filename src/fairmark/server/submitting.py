"""Admitting a submission under the team's quota, and the extra submissions that organisers grant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from fairmark.challenge.spec import Allowance, Quota
from fairmark.server import access, queue, sandboxes, store, teams
from fairmark.server.models import Event, Grant, Person, Phase, Submission, Team
from fairmark.server.refusals import RefusedError
from fairmark.server.uploads import Upload, too_large
from fairmark.server.wording import allowance_text, deadline, moment


def submitting_team(person: Person, phase: Phase) -> Team:
    """What an organiser submits is a baseline."""
    access.check_admitted(person, phase.challenge)
    team = None if person.organises(phase.challenge) else access.team_of(person, phase.challenge)
    return team or teams.baseline_team(phase.challenge)


def allowance_of(team: Team, phase: Phase) -> Allowance:
    """A submission holds its place from the moment that it is taken in, and gives it back if it is not scored."""
    if team.is_baseline:
        return Allowance(None, 0, None)
    counted = team.submissions.filter(phase=phase).exclude(state__in=Submission.FREE)
    spent = list(counted.filter(granted=False).values_list("created", flat=True))
    grants = team.grants.filter(phase=phase).count() - counted.filter(granted=True).count()
    return phase.quota.allowance(spent, max(0, grants), timezone.now())


def check_may_submit(team: Team, phase: Phase, *, dates: bool = True) -> Allowance:
    if obstacle := sandboxes.obstacle(phase):
        raise RefusedError(403, f"This phase takes code, which only runs in a sandbox. {obstacle} Tell the organisers.")
    allowance, now = allowance_of(team, phase), timezone.now()
    if team.is_baseline:
        return allowance
    if dates and phase.opens and phase.state == "to come":
        raise RefusedError(403, f"This phase opens on {moment(phase.opens)}.")
    if dates and phase.closes and phase.state == "closed":
        raise RefusedError(403, f"This phase closed on {deadline(phase.closes)}.")
    if allowance.left == 0:
        wait = (allowance.due - now).total_seconds() if allowance.due else None
        raise RefusedError(429, allowance_text(allowance), retry_after=wait)
    free = team.submissions.filter(state__in=Submission.FREE, created__gt=now - timedelta(hours=1))
    if free.count() >= (most := settings.SITE.rejections):
        raise RefusedError(429, f"In the last hour {most} of your team's uploads were not scored. Try again later.")
    return allowance


def sent_before(team: Team, key: str) -> Submission | None:
    return team.submissions.filter(request_key=key).first() if key else None


def submit(person: Person, phase: Phase, upload: Upload, details: Mapping[str, str], key: str = "") -> Submission:
    """The dates were checked when the upload began, and it may have taken an hour."""
    if (size := upload.size or 0) > phase.challenge.limits.upload:
        raise too_large(size, phase.challenge.limits.upload)
    with store.kept(upload.path, "uploads", upload.name or "upload") as stored, transaction.atomic():
        team = submitting_team(person, phase)
        if earlier := sent_before(team, key):
            if (earlier.sha256, earlier.phase) != (upload.sha256, phase):
                text = (
                    f"This form, or this Idempotency-Key, was already used for {earlier}, which is a different upload."
                )
                raise RefusedError(409, f"{text} To send one more, load its page again or use a new key.")
            transaction.on_commit(lambda: store.discard(stored))
            return earlier
        if phase.is_final and not team.is_baseline and not phase.hides_scores:
            raise RefusedError(403, "The upload ended after this phase's scores were revealed.")
        submission = team.submissions.create(
            phase=phase,
            person=person,
            upload=stored,
            file_name=upload.name or "",
            size=size,
            sha256=upload.sha256,
            request_key=key,
            granted=check_may_submit(team, phase, dates=False).takes_grant,
            published=phase.challenge.publish_all and not (phase.is_final or team.is_baseline),
            **details,
        )
        queue.add(phase, submission)
        if phase.is_final:
            queue.note_change(phase)
        Event.record(person, f"made {submission} to {phase} for {team.name}", phase.challenge)
    return submission


def against_granting(phase: Phase) -> str:
    """Why a grant would do nothing in that phase. Empty where it works."""
    if phase.closes and phase.state == "closed":
        return (
            f"This phase closed on {deadline(phase.closes)}, and a grant does not extend the deadline. "
            "To accept more submissions, change its closing time on the Edit page."
        )
    return "This phase has no quota, so no team needs a grant." if phase.quota == Quota() else ""


def grants_of(phase: Phase) -> dict[Grant, bool]:
    """The grants, oldest first, each with whether it is used. A team uses its grants in that order."""
    granted = phase.submissions.filter(granted=True).exclude(state__in=Submission.FREE)
    used, met = Counter(granted.values_list("team", flat=True)), Counter[int]()
    found = {}
    for grant in phase.grants.select_related("team").order_by("pk"):
        met[grant.team_id] += 1
        found[grant] = met[grant.team_id] <= used[grant.team_id]
    return found


@transaction.atomic
def give_grant(organiser: Person, team: Team, phase: Phase, *, seen: int) -> bool:
    """`seen` is the newest grant on the organiser's page. If the team has got a later one, no other is added."""
    if text := against_granting(phase):
        raise RefusedError(409, text)
    if phase.grants.filter(team=team, pk__gt=seen).exists():
        return False
    Grant.objects.create(team=team, phase=phase, organiser=str(organiser), created=timezone.now())
    Event.record(organiser, f"granted {team.name} one more submission to {phase}", phase.challenge)
    return True


@transaction.atomic
def take_back_grant(organiser: Person, phase: Phase, number: int) -> Grant | None:
    """Delete an unused grant and return it. None if it is gone already."""
    found = grants_of(phase)
    if not (grant := next((given for given in found if given.pk == number), None)):
        return None
    if found[grant]:
        raise RefusedError(409, f"{grant.team.name} has used this grant. You can withdraw the submission instead.")
    grant.delete()
    Event.record(
        organiser, f"took back a grant of one more submission to {phase} from {grant.team.name}", phase.challenge
    )
    return grant
