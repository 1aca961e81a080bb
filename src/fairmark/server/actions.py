"""What teams and organisers do to a submission once it is in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404

from fairmark.server import queue, store
from fairmark.server.models import Event, Job, Person, Phase, Submission
from fairmark.server.refusals import RefusedError

State = Submission.State


@dataclass(frozen=True)
class Action:
    """Its functions are told whether an organiser acts."""

    label: str
    done: str
    obstacle: Callable[[bool, Submission], str]  # empty where it may be done
    apply: Callable[[bool, Submission], object]
    for_organisers: bool = False
    is_done: Callable[[Submission], bool] = lambda _: False  # then a repeat changes nothing


def _against_publishing(is_organiser: bool, submission: Submission, *, wanted: bool) -> str:
    phase, is_theirs = submission.phase, submission.team.is_baseline == is_organiser
    obstacles = {
        "Only the team that submitted it can decide that.": not is_theirs,
        "Only a scored submission has a result to show.": submission.state not in Submission.STANDING,
        "A final phase shows the one submission that counts.": phase.is_final and not is_organiser,
        "This challenge publishes every result.": phase.challenge.publish_all and not (wanted or is_organiser),
        "The phase has closed, so its results stay public.": phase.state == "closed" and not (wanted or is_organiser),
    }
    return next((text for text, applies in obstacles.items() if applies), "")


def _against_choosing(is_organiser: bool, submission: Submission) -> str:
    obstacles = {
        "Only a team can choose, and only in a final phase.": is_organiser or not submission.phase.is_final,
        "The phase has closed, so the choice is final.": submission.phase.state == "closed",
        f"It is {submission.state}, and cannot count.": submission.state not in Submission.ELIGIBLE,
        "It may still be rejected, and your team has chosen a later one. Choose this one once it is scored.": (
            submission.is_pending and _choices(submission).filter(pk__gt=submission.pk, state__in=Submission.STANDING)
        ),
    }
    return next((text for text, applies in obstacles.items() if applies), "")


def _choices(submission: Submission) -> QuerySet[Submission]:
    return submission.team.submissions.filter(phase=submission.phase, chosen=True)


def is_choice(submission: Submission) -> bool:
    """Whether it is the team's latest choice that is still eligible."""
    return _choices(submission).filter(state__in=Submission.ELIGIBLE).last() == submission


def _against_cancelling(is_organiser: bool, submission: Submission) -> str:
    if submission.state == State.CANCELLED:
        return ""
    if not submission.is_pending:
        return f"Submission {submission.pk} cannot be cancelled, as it is {submission.state}."
    if submission.is_exposed and not is_organiser:
        return "It has started running on the hidden cases, so it counts against the quota."
    is_fixed = submission.phase.is_final and submission.phase.state == "closed"
    return "The phase has closed, so the choice is final." if is_fixed and not is_organiser else ""


def _unless(verb: str, *states: str) -> Callable[[bool, Submission], str]:
    def obstacle(_: bool, entry: Submission) -> str:
        return "" if entry.state in states else f"Submission {entry.pk} cannot be {verb}, as it is {entry.state}."

    return obstacle


def _against_scoring_again(is_organiser: bool, submission: Submission) -> str:
    if submission.state in (*Submission.PENDING, State.WITHDRAWN):
        return f"Submission {submission.pk} cannot be scored again, as it is {submission.state}."
    if not submission.upload:
        return "Its files were not kept."
    return "It is already in the queue." if submission.jobs.filter(state__in=Job.OPEN).exists() else ""


def _choose(_: bool, submission: Submission) -> None:
    """One that still waits may come to nothing, so earlier choices are kept to count in its place."""
    choices = _choices(submission)
    (choices.filter(pk__gt=submission.pk) if submission.is_pending else choices).update(chosen=False)
    submission.chosen = True


def _cancel(is_organiser: bool, submission: Submission) -> None:
    queue.cancel(submission)
    submission.state = State.CANCELLED
    if not is_organiser:  # or uploads that cost nothing could fill the disk
        key, submission.upload = submission.upload, ""
        transaction.on_commit(lambda: store.discard(key))


def _withdraw(_: bool, submission: Submission) -> None:
    queue.cancel(submission)
    submission.state = State.WITHDRAWN


def _reinstate(is_organiser: bool, submission: Submission) -> None:
    submission.state, submission.reason = State.SCORED if submission.result else State.ACCEPTED, ""
    phase, result = submission.phase, submission.result
    is_outdated = result.scoring_hash != phase.scoring_hash if result else phase.has_truth
    if is_outdated or (phase.code and not submission.current_run):
        _score_again(is_organiser, submission)


def _score_again(_: bool, submission: Submission, *, run_again: bool = False) -> None:
    if not (is_rescore := submission.state in (*Submission.STANDING, State.EMPTY)):
        submission.state, submission.reason = State.QUEUED, ""
    queue.add(submission.phase, submission, is_rescore=is_rescore, run_again=run_again)


ACTIONS = {
    "publish": Action(
        "Publish",
        "published",
        partial(_against_publishing, wanted=True),
        lambda _, entry: setattr(entry, "published", True),
        is_done=lambda entry: entry.published,
    ),
    "unpublish": Action(
        "Make private",
        "made private",
        partial(_against_publishing, wanted=False),
        lambda _, entry: setattr(entry, "published", False),
        is_done=lambda entry: not entry.published,
    ),
    "choose": Action("Let this one count", "chose", _against_choosing, _choose, is_done=is_choice),
    "cancel": Action(
        "Cancel", "cancelled", _against_cancelling, _cancel, is_done=lambda entry: entry.state == State.CANCELLED
    ),
    "withdraw": Action(
        "Withdraw",
        "withdrew",
        _unless("withdrawn", *Submission.STANDING, State.WITHDRAWN),
        _withdraw,
        for_organisers=True,
        is_done=lambda entry: entry.state == State.WITHDRAWN,
    ),
    "reinstate": Action(
        "Reinstate", "reinstated", _unless("reinstated", State.WITHDRAWN), _reinstate, for_organisers=True
    ),
    "rescore": Action("Score again", "queued again", _against_scoring_again, _score_again, for_organisers=True),
    "rerun": Action(
        "Run again",
        "queued again",
        lambda is_organiser, entry: (
            _against_scoring_again(is_organiser, entry) if entry.phase.code else "It is not a program."
        ),
        partial(_score_again, run_again=True),
        for_organisers=True,
    ),
}


def offered(person: Person, submission: Submission) -> dict[str, Action]:
    is_organiser = person.organises(submission.phase.challenge)
    return {
        name: action
        for name, action in ACTIONS.items()
        if is_organiser >= action.for_organisers
        and not (action.obstacle(is_organiser, submission) or action.is_done(submission))
    }


@transaction.atomic
def act(person: Person, submission: Submission, name: str, reason: str = "") -> Submission:
    """Apply an action to a submission that the person may see. An organiser's reason is shown to the team."""
    if not (action := ACTIONS.get(name)):
        raise Http404
    is_organiser = person.organises(submission.phase.challenge)
    if action.for_organisers and not is_organiser:
        raise RefusedError(403, "Only an organiser can do that.")
    submission = Submission.objects.get(pk=submission.pk)
    if obstacle := action.obstacle(is_organiser, submission):
        raise RefusedError(409, obstacle)
    if action.is_done(submission):
        return submission
    if is_organiser and name in ("cancel", "withdraw"):
        submission.reason = f"An organiser {action.done} it" + (f": {reason}" if reason else ".")
    action.apply(is_organiser, submission)
    submission.save()
    Event.record(
        person,
        f"{action.done} {submission}" + (f": {reason}" if reason and is_organiser else ""),
        submission.phase.challenge,
    )
    if submission.result or submission.phase.is_final or name == "withdraw":  # the boards may be waiting for its job
        queue.note_change(submission.phase)
    return submission


@transaction.atomic
def rescore(actor: object, phase: Phase) -> int:
    """Queue every scored submission again, and return how many. A job that is running on the old truth starts over."""
    waiting = phase.jobs.filter(state__in=Job.OPEN, submission__isnull=False).values("submission")
    scored = phase.submissions.filter(state__in=(*Submission.STANDING, State.EMPTY))
    for submission in scored.exclude(pk__in=waiting):
        queue.add(phase, submission, is_rescore=True)
    if number := scored.count():
        Event.record(actor, f"queued {phase} to be scored again", phase.challenge)
        queue.note_change(phase)
    return number
