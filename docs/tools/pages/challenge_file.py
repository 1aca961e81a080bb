"""The page of a challenge's file."""

import tomllib
from collections.abc import Iterable, Iterator

from docs.tools.markdown import code, docstring, prose, table
from fairmark.challenge import keys, spec
from fairmark.challenge.checking import leaks, trial
from fairmark.challenge.code import image_only, inputs, running
from fairmark.challenge.creating import filled_in, templates
from fairmark.challenge.key import Key
from fairmark.core.errors import with_keys
from fairmark.server.opening import start_django
from fairmark.tasks import task_names

SOURCE = "the keys in challenge/key_tables.py, the tasks' options, and the code that checks and loads a challenge"

_VALUES = {
    "markdown": "text",
    "texts": "list of texts",
    "flag": "`true` or `false`",
    "whole": "whole number",
    "moment": "date or time",
    "zone": "time zone",
    "file": "path",
}


def parts() -> list[str]:
    return list(_parts())


def _parts() -> Iterator[str]:
    yield "# The challenge file"
    yield (
        "A challenge is defined by one TOML file. [Hosting a challenge](../guides/hosting.md) has an example. "
        "Paths are relative to the file's folder, and an unknown key is an error. "
        'Write a size as `"10 GB"`, a duration as `"90 minutes"` and a date as `2030-03-31`. '
        "A date or time is in `time_zone` unless it has an offset."
    )
    yield from ("## Top-level keys", _table(keys.keys("identity", "challenge")))
    yield from ("## `[agreement]`", *docstring(spec.Agreement), _table(keys.keys("agreement")))
    yield "## `[scoring]`"
    yield "These keys apply to all phases. [Metrics](metrics.md) lists the metrics, and each task [adds keys](#tasks)."
    yield _table(keys.keys("scoring"))
    yield "## `[ranking]`"
    yield (
        "These are options of [`fairmark rank`](../guides/comparing.md). With a [protocol](protocols.md) as `like`, "
        "its ranking applies to whatever you do not set. If a mean rank decides, the leaderboard is in that order."
    )
    yield _table(keys.keys("ranking"))
    yield from ("## `[phases.NAME]`", _table(keys.keys("phase files")[:2] + keys.keys("phase")))
    yield from ("### `quota`", *docstring(spec.Quota), _table(keys.keys("quota")))
    yield from ("## `[limits]`", "These apply to each submission.", _table(keys.keys("limits")))
    yield from ("## `[code]`", "These apply to the phases that [take programs](../guides/code-entries.md).")
    yield _table(keys.keys("code", "code limits"))
    yield from ("### The files of a run", *docstring(inputs.by_case), *docstring(running.take_output))
    yield from docstring(image_only.without_terms)
    yield from (
        "## `[judging]`",
        "These set up [relevance judging](../guides/judging.md).",
        _table(keys.keys("judging")),
    )
    yield from ("## `[own_metrics.NAME]`", *docstring(spec.CustomMetric), _table(keys.keys("own_metrics")))
    yield from _tasks()
    yield from ("## What is checked", *docstring(trial.try_challenge), *docstring(leaks))
    yield from _changing()
    yield from _templates()


def _tasks() -> Iterator[str]:
    yield from ("## Tasks", "Each task adds these keys. They mean the same as the options of `fairmark score`.")
    yield (
        "In segmentation, `labels` can also be written in place: `labels = { liver = 1, spleen = 2 }`. A challenge "
        "always reads an ambiguous run as trec_eval does, so in retrieval `like` only chooses the version."
    )
    for task in task_names():
        own = [("`[scoring]`", key) for key in keys.of_task(task, "scoring")]
        own += [("a phase", key) for key in keys.of_task(task, "phase") if key.name not in ("truth", "cases")]
        yield f"### `{task}`"
        yield table(("Key", "In", "Meaning"), [(f"`{key.name}`", place, _meaning(key)) for place, key in own])


def _changing() -> Iterator[str]:
    start_django()
    from fairmark.server import loading
    from fairmark.server.editing import drafts, settings_file
    from fairmark.server.loading import browser_edits, changes

    yield from ("## Changing a challenge", *docstring(loading.load), *docstring(changes))
    yield from ("### Changes that need confirmation", *docstring(changes.consequences))
    yield "### Files and browser edits"
    for owner in (drafts, settings_file.as_toml, settings_file.read, browser_edits):
        yield from docstring(owner)


def _templates() -> Iterator[str]:
    yield from ("## Templates", "`fairmark challenge create FILE --template NAME` writes one of these to fill in.")
    rows = []
    for name in templates():
        values = tomllib.loads(filled_in(name, name))
        rows.append((f"`{name}`", f"`{values['task']}`", values["title"], code(values["scoring"].get("metrics", ()))))
    yield table(("Template", "Task", "Title", "Metrics"), rows)


def _table(declared: Iterable[Key]) -> str:
    rows = [(f"`{key.name}`", _value(key), _default(key), _meaning(key)) for key in declared]
    return table(("Key", "Value", "Default", "Meaning"), rows)


def _value(key: Key) -> str:
    return code(key.choices) if key.kind == "choice" else _VALUES.get(key.kind, key.kind)


def _default(key: Key) -> str:
    return "`false`" if key.kind == "flag" else key.default


def _meaning(key: Key) -> str:
    choices = f"One of {code(key.choices)}." if key.option and key.kind == "choice" else ""
    return prose(f"{with_keys(key.help) or f'{key.label}.'} {key.details} {choices}")
