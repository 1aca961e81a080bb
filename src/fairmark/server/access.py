"""Who may see what. Every page and API call is checked against these rules.

A visitor needs no account, and sees the published challenges, their announcements and their public leaderboards.

An entrant has been approved by an organiser, and belongs to one team in that challenge. Entrants can download the
training data, and a phase's inputs once it opens, unless it takes code. They can submit, and see their team's uploads
and private results.

A judge sees the scans and terms of the topics and cases that are assigned to them. A judge cannot enter that challenge.

An organiser has created the challenge, or was added by one of its organisers. Only organisers see the agreements, the
pictures of cases, the logs of hidden cases, and every team's uploads and results. In other challenges they are ordinary
users, and may enter. Anyone who has ever organised a challenge cannot enter it, and an entrant cannot become its
organiser.

An administrator organises every challenge on the site. Only administrators can give permission to create challenges,
make password reset links, and allow the code of custom metrics.
"""

from __future__ import annotations

from typing import TypeAlias

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from fairmark.challenge.spec import Code
from fairmark.server.models import Challenge, Item, Judge, Member, Person, Phase, Submission, Team
from fairmark.server.refusals import RefusedError
from fairmark.server.wording import moment

Viewer: TypeAlias = Person | AnonymousUser


def challenge_named(name: str) -> Challenge:
    return get_object_or_404(published(), name=name)


def challenge_or_draft(name: str) -> Challenge:
    """For its organisers' pages, which also serve one that is not yet published."""
    return get_object_or_404(Challenge, name=name)


def published() -> QuerySet[Challenge]:
    return Challenge.objects.filter(is_draft=False)


def organises(viewer: Viewer, challenge: Challenge) -> bool:
    return isinstance(viewer, Person) and viewer.organises(challenge)


def organised_by(person: Person) -> QuerySet[Challenge]:
    own = Challenge.objects.filter(organisers__person=person, organisers__is_active=True)
    return Challenge.objects.all() if person.is_staff else Challenge.objects.filter(pk__in=own)


def check_organises(viewer: Viewer, challenge: Challenge) -> None:
    if not organises(viewer, challenge):
        raise Http404 if challenge.is_draft else RefusedError(403, "This is for the organisers of that challenge.")


def phase_named(challenge: str, phase: str) -> Phase:
    return get_object_or_404(Phase.objects.select_related("challenge"), challenge__name=challenge, name=phase)


def member_of(viewer: Viewer, challenge: Challenge) -> Member | None:
    if not isinstance(viewer, Person):
        return None
    return next(iter(Member.objects.filter(challenge=challenge, person=viewer)), None)


def team_of(viewer: Viewer, challenge: Challenge) -> Team | None:
    """None unless the viewer is an approved entrant."""
    member = member_of(viewer, challenge)
    return member.team if member and member.state == Member.State.APPROVED else None


def is_admitted(viewer: Viewer, challenge: Challenge) -> bool:
    return organises(viewer, challenge) or team_of(viewer, challenge) is not None


def check_admitted(viewer: Viewer, challenge: Challenge) -> None:
    if not is_admitted(viewer, challenge):
        raise RefusedError(403, f"This is for approved entrants. {_why_not_admitted(member_of(viewer, challenge))}")


def _why_not_admitted(member: Member | None) -> str:
    if not member:
        return "Join the challenge first."
    if member.state == Member.State.WAITING:
        return "An organiser has not approved you yet."
    reason = f": {member.reason.rstrip('.')}" if member.reason else ""
    return f"An organiser has refused your request{reason}. You can ask again on your team's page."


def training_for(viewer: Viewer, challenge: Challenge) -> str:
    check_admitted(viewer, challenge)
    return challenge.training


def inputs_for(viewer: Viewer, phase: Phase) -> str:
    check_admitted(viewer, phase.challenge)
    if phase.kind != "results":
        raise RefusedError(403, "This phase takes code, so its inputs stay on the server.")
    if phase.opens and phase.state == "to come" and not organises(viewer, phase.challenge):
        raise RefusedError(403, f"The inputs are released when the phase opens, on {moment(phase.opens)}.")
    return phase.inputs


def code_for(viewer: Viewer, phase: Phase) -> Code:
    check_admitted(viewer, phase.challenge)
    if not (code := phase.code):
        raise Http404
    return code


def submission_for(viewer: Viewer, number: int) -> Submission:
    """Another team's submission gives a 404, which hides that it exists."""
    submission = get_object_or_404(Submission.objects.select_related("phase__challenge", "team", "result"), pk=number)
    if not (
        organises(viewer, submission.phase.challenge) or team_of(viewer, submission.phase.challenge) == submission.team
    ):
        raise Http404
    return submission


def submissions_for(viewer: Viewer, phase: Phase) -> QuerySet[Submission]:
    check_admitted(viewer, phase.challenge)
    found = phase.submissions.select_related("team", "result__run")
    return found if organises(viewer, phase.challenge) else found.filter(team=team_of(viewer, phase.challenge))


def sees_scores(viewer: Viewer, phase: Phase) -> bool:
    return not phase.hides_scores or organises(viewer, phase.challenge)


def check_sees_scores(viewer: Viewer, phase: Phase) -> None:
    if phase.reveal and not sees_scores(viewer, phase):
        raise RefusedError(403, f"This phase's scores are hidden until {moment(phase.reveal)}.")


def sees_cases(viewer: Viewer, phase: Phase) -> bool:
    return (phase.challenge.case_scores and not phase.hides_scores) or organises(viewer, phase.challenge)


def check_sees_cases(viewer: Viewer, phase: Phase) -> None:
    check_sees_scores(viewer, phase)
    if not sees_cases(viewer, phase):
        raise RefusedError(403, "This challenge does not show the scores of single cases.")


def judged(challenge: Challenge) -> Challenge:
    if not challenge.judging:
        raise Http404
    return challenge


def judge_for(viewer: Person, challenge: Challenge) -> Judge:
    if not (judge := judged(challenge).judges.filter(person=viewer, is_active=True).first()):
        raise RefusedError(403, "This is for the challenge's judges, whom an organiser appoints.")
    return judge


def check_sees_items(viewer: Person, challenge: Challenge, items: QuerySet[Item]) -> None:
    """Passes if the viewer may see any of the items. A judge sees only the topics and cases assigned to them."""
    judged(challenge)
    if not (viewer.organises(challenge) or (judge_for(viewer, challenge).items() & items).exists()):
        raise RefusedError(403, "This is not assigned to you for judging.")
