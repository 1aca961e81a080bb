"""What teams and organisers do to a submission once it is in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction
from django.http import Http404

from fairmark.server import store
from fairmark.server.models import Event, Job, Person, Phase, Submission
from fairmark.server.refusals import RefusedError
from fairmark.server.work import queue

State = Submission.State


@dataclass(frozen=True)
class Action:
    label: str
    done: str
    obstacle: Callable[[Person, Submission], str]  # empty where it may be done
    apply: Callable[[Person, Submission], object]
    for_organisers: bool = False


def _against_publishing(person: Person, submission: Submission, *, wanted: bool) -> str:
    phase, is_own = submission.phase, submission.team.is_baseline == person.is_staff
    obstacles = {
        "Only its own team can decide that.": not is_own,
        "Only a scored submission has a result to show.": submission.state not in Submission.STANDING,
        "A final phase shows the one submission that counts.": phase.is_final and not person.is_staff,
        "This challenge publishes every result.": phase.challenge.publish_all and not (wanted or person.is_staff),
        "The phase has closed, so its public results stay.": phase.state == "closed"
        and not (wanted or person.is_staff),
    }
    return next((text for text, applies in obstacles.items() if applies), "")


def _against_choosing(person: Person, submission: Submission) -> str:
    obstacles = {
        "Only a team in a final phase chooses.": person.is_staff or not submission.phase.is_final,
        "The phase has closed, so the choice stands.": submission.phase.state == "closed",
        f"It is {submission.state}, and cannot count.": submission.state
        not in (*Submission.STANDING, *Submission.PENDING),
    }
    return next((text for text, applies in obstacles.items() if applies), "")


def _against_cancelling(person: Person, submission: Submission) -> str:
    if not submission.is_pending:
        return f"It is {submission.state}."
    if submission.is_exposed and not person.is_staff:
        return "It has been started on the hidden cases, and so counts."
    is_fixed = submission.phase.is_final and submission.phase.state == "closed"
    return "The phase has closed, so the choice stands." if is_fixed and not person.is_staff else ""


def _unless(*states: str) -> Callable[[Person, Submission], str]:
    return lambda _, submission: "" if submission.state in states else f"It is {submission.state}."


def _against_scoring_again(person: Person, submission: Submission) -> str:
    if submission.state in (*Submission.PENDING, State.WITHDRAWN):
        return f"It is {submission.state}."
    if not submission.upload:
        return "Its files were not kept."
    return "It is in the queue." if submission.jobs.filter(state__in=Job.OPEN).exists() else ""


def _choose(_: Person, submission: Submission) -> None:
    submission.team.submissions.filter(phase=submission.phase).update(chosen=False)
    submission.chosen = True


def _cancel(person: Person, submission: Submission) -> None:
    queue.cancel(submission)
    submission.state = State.CANCELLED
    if not person.is_staff:  # or uploads that cost nothing could fill the disk
        key, submission.upload = submission.upload, ""
        transaction.on_commit(lambda: store.discard(key))


def _withdraw(_: Person, submission: Submission) -> None:
    queue.cancel(submission)
    submission.state = State.WITHDRAWN


def _reinstate(person: Person, submission: Submission) -> None:
    submission.state, submission.reason = State.SCORED if submission.result else State.ACCEPTED, ""
    phase, result = submission.phase, submission.result
    if (result.edition != phase.edition if result else phase.has_truth) or (phase.code and not submission.current_run):
        _score_again(person, submission)


def _score_again(_: Person, submission: Submission, *, run_again: bool = False) -> None:
    if not (is_rescore := submission.state in (*Submission.STANDING, State.EMPTY)):
        submission.state, submission.reason = State.QUEUED, ""
    queue.add(submission.phase, submission, is_rescore=is_rescore, run_again=run_again)


ACTIONS = {
    "publish": Action(
        "Publish",
        "published",
        lambda person, own: _against_publishing(person, own, wanted=True),
        lambda _, own: setattr(own, "published", True),
    ),
    "unpublish": Action(
        "Make private",
        "made private",
        lambda person, own: _against_publishing(person, own, wanted=False),
        lambda _, own: setattr(own, "published", False),
    ),
    "choose": Action("Let this one count", "chose", _against_choosing, _choose),
    "cancel": Action("Cancel", "cancelled", _against_cancelling, _cancel),
    "withdraw": Action("Withdraw", "withdrew", _unless(*Submission.STANDING), _withdraw, for_organisers=True),
    "reinstate": Action("Reinstate", "reinstated", _unless(State.WITHDRAWN), _reinstate, for_organisers=True),
    "rescore": Action("Score again", "queued again", _against_scoring_again, _score_again, for_organisers=True),
    "rerun": Action(
        "Run again",
        "queued again",
        lambda person, own: _against_scoring_again(person, own) if own.phase.code else "It is no program.",
        lambda person, own: _score_again(person, own, run_again=True),
        for_organisers=True,
    ),
}


def offered(person: Person, submission: Submission) -> dict[str, Action]:
    idle = {"publish" if submission.published else "unpublish", "choose" if submission.chosen else ""}
    return {
        name: action
        for name, action in ACTIONS.items()
        if name not in idle and person.is_staff >= action.for_organisers and not action.obstacle(person, submission)
    }


@transaction.atomic
def act(person: Person, submission: Submission, name: str, reason: str = "") -> Submission:
    """On a submission that the person may see. An organiser's reason is shown to the team."""
    if not (action := ACTIONS.get(name)):
        raise Http404
    if action.for_organisers and not person.is_staff:
        raise RefusedError(403, "Only an organiser can do that.")
    submission = Submission.objects.get(pk=submission.pk)
    if obstacle := action.obstacle(person, submission):
        raise RefusedError(409, obstacle)
    if person.is_staff and name in ("cancel", "withdraw"):
        submission.reason = f"An organiser {action.done} it" + (f": {reason}" if reason else ".")
    action.apply(person, submission)
    submission.save()
    Event.record(person, f"{action.done} {submission}" + (f": {reason}" if reason and person.is_staff else ""))
    if submission.result or submission.phase.is_final or name == "withdraw":  # the boards may be waiting for its job
        queue.note_change(submission.phase)
    return submission


@transaction.atomic
def rescore(actor: object, phase: Phase) -> int:
    """Queue every scored submission again, and tell how many. A running job for an older edition starts over."""
    waiting = phase.jobs.filter(state__in=Job.OPEN, submission__isnull=False).values("submission")
    scored = phase.submissions.filter(state__in=(*Submission.STANDING, State.EMPTY))
    for submission in scored.exclude(pk__in=waiting):
        queue.add(phase, submission, is_rescore=True)
    if number := scored.count():
        Event.record(actor, f"queued {phase} to be scored again")
        queue.note_change(phase)
    return number
