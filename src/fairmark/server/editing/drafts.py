"""A challenge's organisers share one draft, which holds their changes in the browser until these are published.

Saving stores only the fields that you have changed. If someone else has changed one of them in the meantime, nothing is
saved. The page then shows both texts, and saving again keeps yours. A form with an error is shown again with everything
that you typed. Changes made by `fairmark challenge load` are merged into the draft.

If publishing would have more effects than the check listed, nothing is published, and you see the new list.
"""

from __future__ import annotations

from typing import Any

from django.db import transaction

from fairmark.io.checksums import key_of
from fairmark.server.editing import organisers
from fairmark.server.editing.published import Settings, settings_of
from fairmark.server.models import Challenge, Draft, Event, Person
from fairmark.server.refusals import RefusedError

IDLE: dict[str, Any] = {"step": "", "lease": "", "lease_ends": None, "attempts": 0}


@transaction.atomic
def create(person: Person, settings: Settings) -> Challenge:
    if Challenge.objects.filter(name=settings["name"]).exists():
        raise RefusedError(409, f"The name {settings['name']} is taken on this site. Choose another.")
    unset: dict[str, Any] = {"publish_all": False, "case_scores": False, "inputs_used": [], "stored_limits": {}}
    names = {name: settings[name] for name in ("name", "title", "task")}
    challenge = Challenge.objects.create(**names, **unset, is_draft=True)
    Draft.objects.create(challenge=challenge, settings=settings, base={})
    Event.record(person, f"created {challenge.name}", challenge)
    organisers.enrol(challenge, person)
    return challenge


@transaction.atomic
def current(challenge: Challenge) -> Draft:
    """An unsaved one if nothing is changed. What has been loaded from a file meanwhile is taken in."""
    published = settings_of(Challenge.objects.get(pk=challenge.pk))
    if not (draft := Draft.objects.filter(challenge=challenge).first()):
        return Draft(challenge=challenge, settings=published, base=published)
    if draft.base != published:
        is_same_task = draft.settings["task"] == published["task"]
        settings, draft.base = _merged(draft.base, draft.settings, published) if is_same_task else published, published
        return _changed(draft, settings)
    return draft


def _merged(base: Any, ours: Any, theirs: Any, path: tuple[str, ...] = ()) -> Any:
    """Where both have changed a value, the draft's stays. The review then shows what it would replace."""
    is_option = path[:1] == ("scoring",) and len(path) > 1  # its table is one value
    if ours == base or is_option or not all(isinstance(side, dict) for side in (base or {}, ours, theirs)):
        return theirs if ours == base else ours
    merged = {
        key: _merged((base or {}).get(key), ours.get(key), theirs.get(key), (*path, key)) for key in ours | theirs
    }
    return {key: value for key, value in merged.items() if value is not None}


def save(draft: Draft, settings: Settings) -> Draft:
    """In the transaction that has read the draft."""
    is_same = settings == draft.settings and list(settings.get("phases", ())) == list(draft.settings.get("phases", ()))
    return draft if is_same else _changed(draft, settings)


def fingerprint(draft: Draft) -> str:
    return key_of(draft.settings)


@transaction.atomic
def replace(challenge: Challenge, settings: Settings, seen: str) -> None:
    """`seen` is the fingerprint of the settings that the organiser has agreed to replace."""
    if (draft := current(challenge)).settings != settings and fingerprint(draft) != seen:
        raise RefusedError(409, "Someone has changed the settings since you saw them. Choose the file again.")
    save(draft, settings)


def _changed(draft: Draft, settings: Settings) -> Draft:
    """A check of the earlier version no longer counts, and its worker loses the lease."""
    draft.settings, draft.version, draft.review = settings, draft.version + 1, None
    for name, value in IDLE.items():
        setattr(draft, name, value)
    draft.save()
    return draft


def code_to_allow(draft: Draft) -> list[str]:
    """The custom metrics that neither run already nor have been allowed."""
    known = draft.base.get("own_metrics", {}), draft.allowed_code
    given = draft.settings.get("own_metrics", {})
    return [name for name, metric in given.items() if not any(_code(metric) == _code(side.get(name)) for side in known)]


def _code(metric: Settings | None) -> object:
    return metric is not None and (metric.get("code"), metric.get("function"))


@transaction.atomic
def ask(person: Person, challenge: Challenge, step: Draft.Step, version: str, *, allows_code: bool = False) -> None:
    """Queue the check or the publishing of the version that the person has seen. A check runs the custom metrics."""
    draft = current(challenge)
    if not draft.pk:
        raise RefusedError(409, "There are no changes, or they have been published already.")
    if version != draft.mark:
        raise RefusedError(409, "The settings have changed since you saw them. Look at them again.")
    if names := code_to_allow(draft):
        if not (allows_code and person.is_staff):
            raise RefusedError(403, "Custom metrics run on the server, so an administrator must allow them first.")
        draft.allowed_code = draft.settings["own_metrics"]
        Event.record(person, f"allowed the code of {', '.join(names)} in {challenge.name}", challenge)
    if step == Draft.Step.PUBLISH and "trials" not in (draft.review or {}):
        raise RefusedError(409, "These settings have not passed the check.")
    if not draft.step:
        draft.step, draft.asked_by = step, person
    draft.save()


@transaction.atomic
def discard(person: Person, challenge: Challenge, version: str) -> None:
    """A challenge that was never published goes with its draft."""
    if (draft := current(challenge)).pk and version != draft.mark:
        raise RefusedError(409, "Someone has changed the settings since you saw them. Look at them again.")
    if Challenge.objects.filter(pk=challenge.pk, is_draft=True).delete()[0]:
        Event.objects.filter(challenge=challenge.name).update(challenge="")  # the name is free again
        Event.record(person, f"deleted {challenge.name}, which was never published")
    elif Draft.objects.filter(challenge=challenge).delete()[0]:
        Event.record(person, f"discarded the unpublished changes to {challenge.name}", challenge)
