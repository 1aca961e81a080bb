"""Checking and publishing what organisers have edited in the browser, as `fairmark challenge load` does a file."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F, Q, QuerySet

from fairmark.challenge.checking.settings import read_settings, trials_of
from fairmark.challenge.spec import UploadLimits
from fairmark.core.errors import InputError
from fairmark.server import challenge_files, disk, loading, store
from fairmark.server.editing import drafts
from fairmark.server.editing.layout import all_keys, value_at
from fairmark.server.models import Draft, new_code
from fairmark.server.queue import LeaseLostError, database_time, lease_end
from fairmark.server.work import steps

# Advice as it is given for a file.
_ADVICE = re.compile(r'\b(Add|say|set(?= \w+ = true)) (\w+) = (?:true|"[^"]*"|\{.*?\})')
_VERBS = {"Add": "Set", "say": "tick", "set": "tick"}

_log = logging.getLogger(__name__)


def take_one() -> bool:
    """Do the step that a draft waits for, and say whether there was one. That of a dead worker is taken over."""
    waiting = Draft.objects.exclude(step="").filter(Q(lease_ends=None) | Q(lease_ends__lt=database_time()))
    if not (number := waiting.values_list("pk", flat=True).first()):
        return False
    with transaction.atomic():
        if not waiting.filter(pk=number).update(lease=new_code(), lease_ends=lease_end(), attempts=F("attempts") + 1):
            return True
        draft = Draft.objects.select_related("challenge", "asked_by").get(pk=number)
    try:
        with disk.scratch() as folder, _lease_kept(draft) as heartbeat, store.with_heartbeat(heartbeat):
            review = _reviewed(draft, folder, heartbeat)
    except LeaseLostError:
        return True
    except steps.StoppingError:
        _held(draft).update(lease_ends=None, attempts=F("attempts") - 1)
        return True
    except (steps.LimitError, steps.KilledError) as error:
        review = {"fault": f"The check did not finish. {error}"}
    except Exception:
        _log.exception("The settings of %s could not be checked.", draft.challenge.name)
        review = {"fault": "The server had an error, which is in its log. Nothing was published. Try again."}
    _held(draft).update(review=review, **drafts.IDLE)
    return True


def _reviewed(draft: Draft, folder: Path, heartbeat: Callable[[], None]) -> dict[str, Any] | None:
    """None once it is published."""
    if draft.attempts > settings.SITE.attempts:
        return {"fault": "Every worker that started on this task has crashed. Tell the site's administrator."}
    known = challenge_files.references(draft.challenge)
    named = (value_at(draft.settings, path) for path, _ in all_keys(draft.settings))
    files = {text: str(store.path(known[text])) for text in named if isinstance(text, str) and text in known}
    seen = draft.review if draft.step == Draft.Step.PUBLISH else None
    order = {"step": "try_settings", "arguments": {"settings": draft.settings, "files": files}}
    tried = seen or steps.run_step(order, folder, _limits(draft), heartbeat)
    if "trials" not in tried:
        return {"fault": _for_the_form(tried["fault"], files, draft)}
    try:
        given = read_settings(draft.settings, files)
        prepared = loading.prepare(given, trials_of(given, tried["trials"]))
        with transaction.atomic():
            if drafts.current(draft.challenge).lease != draft.lease:  # it has been edited, or a file has been loaded
                raise LeaseLostError
            effects = asdict(loading.commit(prepared, draft.asked_by, in_browser=True))
            if seen and _warnings(effects) <= _warnings(seen):
                _held(draft).delete()
                return None
            transaction.set_rollback(True)
    except InputError as error:
        return {"fault": _for_the_form(str(error), files, draft)}
    trials = [
        trial | {"problems": [_for_the_form(text, files, draft) for text in trial["problems"]]}
        for trial in tried["trials"]
    ]
    return {"trials": trials, "is_outdated": bool(seen), **effects}


def _limits(draft: Draft) -> UploadLimits:
    """The check reads every phase's truth, so it gets what one scoring does for each, and never less than usual."""
    own, usual = draft.challenge.limits, UploadLimits()
    phases = max(1, len(draft.settings.get("phases", ())))
    return UploadLimits(time=phases * max(own.time, usual.time), memory=max(own.memory, usual.memory))


def _warnings(effects: Mapping[str, Any]) -> set[str]:
    """Without their counts, which rise while teams go on submitting."""
    return {re.sub(r"\d[\d,]* (team|submission)s?", "", text) for text in effects["warnings"]}


def _for_the_form(text: str, files: Mapping[str, str], draft: Draft) -> str:
    """In the browser, organisers know a file by its name, and a setting by its label."""
    for path in files.values():
        text = text.replace(path, Path(path).name)
    labels = {"quota": "a quota"} | {key.name: f"“{key.label}”" for _, key in all_keys(draft.settings)}
    text = re.sub(r"(?<=there is no )\w+(?=\.)", lambda found: labels.get(found[0], found[0]), text)
    text = re.sub(r"(of )?`fairmark metrics \w+`", "of the metrics that the form lists", text)
    return _ADVICE.sub(lambda found: f"{_VERBS[found[1]]} {labels[found[2]]}" if found[2] in labels else found[0], text)


def _held(draft: Draft) -> QuerySet[Draft]:
    return Draft.objects.filter(pk=draft.pk, lease=draft.lease)


@contextmanager
def _lease_kept(draft: Draft) -> Iterator[Callable[[], None]]:
    """It yields the heartbeat, which raises once the work is to stop.

    Unlike a job's `Lease`, it is renewed without that being called, as packing a large folder never calls it.
    """
    over, lost = threading.Event(), threading.Event()

    def keep() -> None:
        with closing(connection):
            while not over.wait(min(2, settings.SITE.lease / 4)):
                with suppress(Error):
                    if not _held(draft).update(lease_ends=lease_end()):
                        lost.set()

    def heartbeat() -> None:
        if steps.STOPPING.is_set() or lost.is_set():
            raise LeaseLostError if lost.is_set() else steps.StoppingError

    (thread := threading.Thread(target=keep, daemon=True)).start()
    try:
        yield heartbeat
    finally:
        over.set()
        thread.join()
