"""Mail, where the site is set up for it. No step depends on its arrival, and no page waits for the mail server."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.core.mail import send_mail
from django.db import connections, transaction
from django.urls import reverse

from fairmark.core.errors import plain
from fairmark.server.models import Challenge, Event, Member, Person, Submission
from fairmark.server.models.people import SITE

_SALT, _VALID = "address", timedelta(days=7)

_log = logging.getLogger(__name__)


def is_set_up() -> bool:
    return bool(settings.SITE.mail)


def send(people: Iterable[Person], subject: str, text: str, challenge: Challenge | None = None) -> None:
    """One mail for each, so that nobody learns another's address."""
    if is_set_up() and (reached := [person for person in people if person.email]):
        letter = (reached, " ".join(subject.split()), text, challenge)
        transaction.on_commit(threading.Thread(target=_send, args=letter, name="mail", daemon=True).start)


def notify(people: Iterable[Person], challenge: Challenge, news: str, text: str, path: str) -> None:
    """News of a challenge. It goes to no address that is still to be verified, as that may be a stranger's."""
    subject, site = f"{challenge.title}: {news}", settings.SITE.address
    ending = f"To turn these mails off, go to {site}{reverse('account')}"
    readers = (person for person in people if person.wants_mail and person.is_verified is not False)
    send(readers, subject, f"{text.strip()}\n\n{site}{path}\n\n{ending}\n", challenge)


def entrants_of(challenge: Challenge) -> Iterable[Person]:
    return Person.objects.filter(memberships__challenge=challenge, memberships__state=Member.State.APPROVED)


def tell_of(submission: Submission, outcome: str) -> None:
    """To its team. The mail holds no score, as a phase may hide those."""
    team, challenge = submission.team, submission.phase.challenge
    members = Person.objects.filter(memberships__team=team, memberships__state=Member.State.APPROVED)
    text = f"Submission {submission.pk} of {team.name}, {submission.method}, {outcome}."
    notify(members, challenge, f"{submission} {outcome}", text, submission.get_absolute_url())


def ask_to_verify(person: Person) -> None:
    link = settings.SITE.address + reverse("verify", args=[signing.dumps([person.pk, person.email], salt=_SALT)])
    text = f"To confirm that this address belongs to the account {person}, open this link within a week:\n\n{link}\n"
    send(
        [person],
        f"{settings.SITE.title}: confirm your address",
        f"{text}\nIf this is not your account, ignore this mail.\n",
    )


def to_verify(token: str) -> Person | None:
    """Whose link this is, unless it is too old or for an address that they no longer have."""
    try:
        number, address = signing.loads(token, salt=_SALT, max_age=_VALID)
    except signing.BadSignature:
        return None
    return Person.objects.filter(pk=number, email=address).first()


def _send(people: Sequence[Person], subject: str, text: str, challenge: Challenge | None) -> None:
    """A failure goes into the audit log, where organisers see it. The text does not: it may hold a reset link."""
    try:
        for person in people:
            try:
                send_mail(subject, text, None, [person.email])
            except (OSError, ValueError) as error:
                _log.error("Mail to %s was not sent: %s", person, error)
                Event.record(
                    SITE, f"could not send {person} the mail '{subject}': {plain(str(error))[:300]}", challenge
                )
    finally:
        connections.close_all()  # this thread's
