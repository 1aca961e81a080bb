"""The page of a site's settings, data and rules."""

from collections.abc import Iterator

from docs.tools.markdown import code, docstring, meanings, table
from fairmark.challenge import entries, upload_checks
from fairmark.challenge.paper import results, writing
from fairmark.server import site, storage
from fairmark.server.opening import start_django

SOURCE = "the declarations and docstrings in server/ and challenge/"


def parts() -> list[str]:
    start_django()
    return list(_parts())


def _parts() -> Iterator[str]:
    from fairmark.server import access, bucket, closing, disk, queue
    from fairmark.server.boards import details, private, public, verdicts
    from fairmark.server.postgres import base

    yield "# The challenge site"
    yield "The settings and rules of a site. To set one up, start with [Hosting a challenge](../guides/hosting.md)."
    yield from ("## Roles", *docstring(access))
    yield from ("## `site.toml`", "This file is in the site's folder. Restart the site and its workers after a change.")
    yield from (meanings("Key", site.KEYS), "### `[mail]`", meanings("Key", site.MAIL_KEYS))
    yield from ("## `storage.toml`", *docstring(storage))
    yield from ("### `[postgres]`", meanings("Key", storage.KEYS["postgres"]), *docstring(base))
    yield from ("### `[s3]`", meanings("Key", storage.KEYS["s3"]), *docstring(bucket))
    yield from ("## What is stored", meanings("In the site's folder", site.CONTENTS), *docstring(disk.has_room))
    yield from ("## States of a submission", _states(), *docstring(details.case_rows))
    yield "## Checks of an upload"
    for check in (upload_checks.misnamed_cases, upload_checks.unread_answers, upload_checks.archive_problems):
        yield from docstring(check)
    yield from ("## The queue", *docstring(queue))
    yield from ("## Leaderboards", *docstring(entries.best_entries), *docstring(public), *docstring(public.export))
    yield from ("### Provisional leaderboards", *docstring(public.why_provisional))
    yield from ("### The verdict", *docstring(verdicts), "### Private comparisons", *docstring(private))
    yield from ("## The closing paper", *docstring(closing))
    yield "Its `README.md` lists these files, each phase's warnings, and any entry that had to be left out."
    yield table(("File", "Content"), [(code(names.split(", ")), text) for names, text in writing.FILES.items()])
    yield from docstring(results)


def _states() -> str:
    from fairmark.server.models import Submission

    def cost(state: str) -> str:
        if state in Submission.PENDING and state != Submission.State.RUNNING:
            return "for now"
        return "no" if state in Submission.FREE else "yes"

    rows = [(f"`{state}`", text, cost(state)) for state, text in Submission.MEANINGS]
    return table(("State", "Meaning", "Counts against the quota"), rows)
