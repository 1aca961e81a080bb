"""A site that is filled in as an organiser and entrants would fill it. Its modules load once Django has started."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fairmark.challenge.file import read_challenge
from fairmark.challenge.trial import try_challenge
from fairmark.demo.challenges import TEAMS, Entry, write_challenges
from fairmark.server.opening import open_site
from fairmark.server.site import Site

_ORGANISER, _ENTRANT, _WAITING = "organiser", "entrant", "newcomer"


def filled_site(out: Path, say: Callable[[str], object]) -> Site:
    """One from an earlier start stays as its visitors have left it."""
    home = out / "hosted"
    if (done := home / "site/.filled").exists():
        return open_site(home / "site")
    shutil.rmtree(home, ignore_errors=True)
    files, entries = write_challenges(home, say)
    site = open_site(home / "site", create=True)
    from fairmark.server.loading import load

    for challenge in map(read_challenge, files):
        load(challenge, try_challenge(challenge))
    say(f"Scoring {len(entries)} submissions.")
    _enter()
    _submit(entries)
    done.touch()
    return site


def new_passwords() -> dict[str, str]:
    """Not even a demo has a default one."""
    from fairmark.server.models import Person

    passwords = {name: secrets.token_hex(6) for name in (_ORGANISER, _ENTRANT)}
    for person in Person.objects.filter(username__in=passwords):
        person.set_password(passwords[person.username])
        person.save()
    return passwords


def _enter() -> None:
    from fairmark.server import accounts, teams
    from fairmark.server.models import Challenge, Person

    organiser = accounts.make_organiser(_ORGANISER)
    for name in (*TEAMS, _ENTRANT, _WAITING):
        person = Person.objects.create_user(name, f"{name}@example.org", first_name=name.capitalize())
        for challenge in Challenge.objects.all():
            teams.apply(person, challenge, team=f"Team {name.capitalize()}", accepts=True)
            if name != _WAITING:
                teams.decide(organiser, person.memberships.get(challenge=challenge), approve=True)


def _submit(entries: Sequence[Entry]) -> None:
    from fairmark.server import access, actions, submitting
    from fairmark.server.models import Person
    from fairmark.server.uploads import upload_of

    made = []
    for entry in entries:
        person, phase = (
            Person.objects.get(username=entry.team or _ORGANISER),
            access.phase_named(entry.challenge, entry.phase),
        )
        details = {name: getattr(entry, name) for name in ("method", "input_used", "external_data")}
        with upload_of(entry.path) as upload:
            made.append((person, submitting.submit(person, phase, upload, details), entry.is_public))
    _work_off()
    for person, submission, is_public in made:
        if is_public:
            actions.act(person, submission, "publish")
    _work_off()


def _work_off() -> None:
    from fairmark.server.work.worker import work_off

    with ThreadPoolExecutor(2) as pool:
        for own in [pool.submit(work_off) for _ in range(2)]:
            own.result()
