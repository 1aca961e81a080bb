"""Which keys a challenge's settings can have, in the sections of its form; and settings to start from."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo

from fairmark.challenge import creating, keys
from fairmark.challenge.file import KEYS, check_format, check_name
from fairmark.challenge.key import Key
from fairmark.core.errors import InputError
from fairmark.io.toml import Table
from fairmark.server.editing.published import Settings, pruned
from fairmark.tasks import task_class, task_names
from fairmark.tasks.protocols import load_protocol

GROUPS = {"phases": "phase", "own_metrics": "custom metric"}
KeyPath = tuple[str, ...]
Pairs = list[tuple[KeyPath, Key]]


@dataclass(frozen=True)
class Section:
    title: str
    keys: Sequence[tuple[KeyPath, Key]]
    more: Sequence[tuple[KeyPath, Key]] = ()  # those that few need, which are folded away
    entry: KeyPath = ()  # of a phase or a custom metric, which can be removed


def sections(settings: Mapping[str, Any]) -> Iterator[Section]:
    task = settings["task"]
    is_judged = task_class(task).is_judged

    def under(path: KeyPath, declared: Sequence[Key]) -> Pairs:
        return [((*path, key.name), key) for key in declared]

    def split(pairs: Pairs, *first: str) -> tuple[Pairs, Pairs]:
        usual = sorted((pair for pair in pairs if pair[1].name in first), key=lambda pair: first.index(pair[1].name))
        return usual, [pair for pair in pairs if pair[1].name not in first]

    yield Section("About", *split(under((), keys.keys("challenge")), *keys.names("challenge")[:-1]))
    yield Section("Agreement", under(("agreement",), keys.keys("agreement")))
    known = f" Choose among {', '.join(definition.name for definition in task_class(task).catalogue)}."
    general = [replace(key, help=key.help + known) if key.name == "metrics" else key for key in keys.keys("scoring")]
    scoring = under(("scoring",), [*general, *keys.of_task(task, "scoring")])
    yield Section("Scoring", *split(scoring, "like", "metrics", "labels"))
    for name in settings.get("phases", ()):
        own = [key for key in keys.keys("phase") if is_judged or key.name != "image_only"]
        declared = under(("phases", name), [*own, *keys.of_task(task, "phase")])
        usual, more = split(declared, "title", "kind", "truth", "inputs", "opens", "closes", "final", "reveal")
        yield Section(
            f"Phase {name}", [*usual, *under(("phases", name, "quota"), keys.keys("quota"))], more, ("phases", name)
        )
    for name in settings.get("own_metrics", ()):
        path = "own_metrics", name
        yield Section(f"Custom metric {name}", under(path, keys.keys("own_metrics")), entry=path)
    yield Section("Ranking", (), under(("ranking",), keys.keys("ranking")))
    yield Section("Programs", (), under(("code",), keys.keys("code", "code limits")))
    if is_judged:
        yield Section("Judging", (), under(("judging",), keys.keys("judging")))
    yield Section("Limits", (), under(("limits",), keys.keys("limits")))


def all_keys(settings: Mapping[str, Any]) -> Pairs:
    return [pair for section in sections(settings) for pair in (*section.keys, *section.more)]


def value_at(settings: Mapping[str, Any], path: KeyPath) -> Any:
    for name in path[:-1]:
        settings = settings.get(name, {})
    return settings.get(path[-1])


def set_value(settings: Settings, path: KeyPath, value: Any) -> None:
    for name in path[:-1]:
        settings = settings.setdefault(name, {})
    settings[path[-1]] = value


def settings_in(top: Table, name: str, task: str) -> Settings:
    """Those of a file, for this challenge. Only keys and dates are checked now, as its files may be uploaded later."""
    top = top.only(KEYS["challenge"])
    check_format(top)
    for word, own in (("name", name), ("task", task)):
        if (given := top.text(word)) and given.strip().casefold() != own:
            cause = f"{word} is {given}, and this challenge's is {own}."
            raise top.error(cause, "Correct it, or create another challenge.")
    settings: Settings = {"name": name, "task": task}
    zone, opened, tables = top.zone("time_zone"), dict[KeyPath, Table]({(): top}), dict[KeyPath, list[Key]]()
    for group in GROUPS:
        entries = opened[group,] = top.table(group)
        settings[group] = {check_name(entries, entry): {} for entry in entries.values}
    for path, key in all_keys(settings):
        tables.setdefault(path[:-1], []).append(key)
    for path, declared in tables.items():
        if path:
            below = [other[-1] for other in tables if other and other[:-1] == path]
            opened[path] = opened[path[:-1]].table(path[-1]).only([*(key.name for key in declared), *below])
        for key in (key for key in declared if key.name in opened[path]):
            set_value(settings, (*path, key.name), _value_in(opened[path], key, zone))
    if "judging" in top and ("judging",) not in tables:
        raise top.error(f"only retrieval is judged, and the task is {task}.", "Remove this table.")
    try:
        return pruned(json.loads(json.dumps(settings, allow_nan=False)))
    except (TypeError, ValueError):
        raise top.error("a value is a date or is not finite, which its key does not allow.", "Correct it.") from None


def _value_in(table: Table, key: Key, zone: ZoneInfo) -> Any:
    if key.kind == "moment" and (moment := table.timestamp(key.name, zone=zone, end_of_day=key.name == "closes")):
        if not 1970 <= moment.year < 9999:
            raise table.error(f"{key.name} is in the year {moment.year}.", "Correct it, or leave it out.")
        return moment.astimezone(zone).isoformat()
    return table.text(key.name) if key.kind in ("file", "markdown") else table.values[key.name]


def starts() -> dict[str, dict[str, str]]:
    """What a new challenge can start from: by kind, the label of each name."""
    templates = creating.templates()
    protocols = {name: load_protocol(name) for task in task_names() for name in keys.protocols_of(task)}
    return {
        "A task": {task: task.capitalize() for task in task_names()},
        "A protocol": {f"like {name}": f"{name}: {protocol.title}" for name, protocol in protocols.items()},
        "A template": {name: name for name in templates if name not in task_names()},
    }


def starting_settings(start: str, name: str, title: str, zone: str) -> Settings:
    """A template's, without the files that it names."""
    like = start.removeprefix("like ") if start.startswith("like ") else None
    template = load_protocol(like).task if like else start
    given: Settings = {"task": template, "phases": {"test": {}}}  # another package's task has no template
    if template in creating.templates():
        given = tomllib.loads(creating.filled_in(template, name))
    given |= {"title": title, "time_zone": zone} | ({"scoring": {"like": like}, "ranking": {}} if like else {})
    settings = settings_in(Table(template, (), given), name, given["task"])
    if value_at(settings, ("agreement", "by")) == "either":  # the default, which would outlast a cleared text
        set_value(settings, ("agreement", "by"), None)
    for path, key in all_keys(settings):
        if names_a_file(key, value_at(settings, path)):
            set_value(settings, path, None)
    return pruned(settings)


def names_a_file(key: Key, value: object) -> bool:
    convert = key.option and key.option.from_toml
    if not (key.takes_file and isinstance(value, str)) or value in key.choices:
        return False
    with suppress(InputError):
        return not (convert and convert(value) is not None)
    return False
