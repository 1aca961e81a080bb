"""Loading a file does not silently undo a setting that was edited in the browser.

`fairmark challenge load` refuses to change a setting that was edited after the file's `as_of`, and names it. A file
without `as_of` counts as older than every edit. `--confirm` loads it anyway.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

from fairmark.core.errors import some
from fairmark.server.loading.changes import Change
from fairmark.server.models import Challenge
from fairmark.server.wording import moment

_MOST_NAMED = 10


def note(challenge: Challenge, changes: Sequence[Change], *, in_browser: bool) -> None:
    now, names = timezone.now(), set(map(_name, changes))
    kept = {name: time for name, time in (challenge.browser_edits or {}).items() if name not in names}
    edits = kept | dict.fromkeys(sorted(names) if in_browser else (), now.isoformat())
    Challenge.objects.filter(pk=challenge.pk).update(revised=now, browser_edits=edits)


def undone(earlier: Challenge, changes: Sequence[Change], as_of: datetime | None) -> list[str]:
    """In words. `as_of` is that of the file, which has the edits up to then."""
    if earlier.is_draft:
        people = some(str(row.person) for row in earlier.organisers.filter(is_active=True))
        return [f"{earlier.name} is being written in the browser. This would publish it, with {people} as organisers."]
    times = {name: datetime.fromisoformat(time) for name, time in (earlier.browser_edits or {}).items()}
    later = {name: time for name, time in times.items() if not as_of or time > as_of}
    found = [
        f"{_name(change)} was set to {change.was} in the browser on {moment(later[_name(change)])}, "
        f"and this file would make it {change.now}."
        for change in changes
        if _name(change) in later and not (change.is_whole and change.key != "title")  # one line for a whole phase
    ]
    more = [f"It would undo {len(found) - _MOST_NAMED} more."] * (len(found) > _MOST_NAMED)
    return found and [*found[:_MOST_NAMED], *more, "You can download a file with these edits from the Edit page."]


def _name(change: Change) -> str:
    return f"{change.key} of {change.subject}"
