"""A protocol is a TOML file that says how a challenge or another tool scores and ranks.

It gives defaults for a task's options, and runs no code. A hosted challenge stores only a built-in protocol's name,
so a new version of a challenge gets a new name.
"""

# A task's built-in protocols are in its folder `protocols`. The comment at the top of each file describes it in the
# manual.

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from fairmark.core.catalogue import Catalogue, one_each, spelled_among
from fairmark.core.errors import InputError, about_option, some, with_nearest
from fairmark.core.metric import Metric, Parameter, spell
from fairmark.core.ranking_rules import RankingRules
from fairmark.tasks import task_class, task_names
from fairmark.tasks.options import options_of

if TYPE_CHECKING:
    from fairmark.io.toml import Readers, Table

FORMAT_VERSION = 1
KEYS = {
    "format_version": f"Optional. The version of this file format, which is {FORMAT_VERSION}.",
    "title": "Optional. A short description.",
    "version": "Optional. The output names a custom protocol by its file, this version and its checksum, so an edited "
    "copy cannot be mistaken for the official one.",
    "task": "The task, such as `segmentation`.",
    "scoring": "A table with `metrics`, and defaults for the task's options. Labels must be written in the protocol "
    "itself, not in another file.",
    "parameters": "A table of defaults for the metrics' parameters. A plain key applies to every metric that takes it. "
    "A table named after a metric, such as `hd = { penalty = 200 }`, takes priority.",
    "ranking": "A table of defaults for the options of `fairmark rank`.",
    "ranking_note": "A sentence to add at the end of the verdict.",
}


@dataclass(frozen=True)
class Protocol:
    name: str = ""
    version: str = ""
    title: str = ""
    task: str = ""
    metrics: Sequence[str] = ()  # scored where the user names none
    parameters: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by metric, where its text gives none
    options: Mapping[str, Any] = field(default_factory=dict)
    ranking: Mapping[str, Any] = field(default_factory=dict)  # keywords of `fairmark.rank`
    ranking_note: str = ""  # for the verdict, where the challenge's own ranking cannot be given exactly
    file: Path | None = None  # the user's own

    def record(self, catalogue: Catalogue, scored: Sequence[Metric], changed: Sequence[str]) -> dict[str, Any]:
        """What a result keeps. It has the ranking only if it has the metrics for it."""
        listed, names = catalogue.read_all(self.metrics, self.parameters), list(map(str, scored))
        rules = RankingRules(**self.ranking).with_full_names(listed)
        is_rankable = set(rules.deciding_metrics) <= set(names) if rules.mean_rank else names[:1] == [str(listed[0])]
        overridden = (
            metric.definition.name
            for metric in scored
            for key, value in self.parameters.get(metric.definition.name, {}).items()
            if metric not in listed and key in metric.settings and spell(metric.settings[key]) != value
        )
        written = {str(catalogue.read(text, self.parameters)): text for text in self.metrics}
        return {
            "name": self.name,
            "version": self.version,
            "changed": [*changed, *(f"the parameters of {name}" for name in dict.fromkeys(overridden))],
            "ranking": {key: _as_json(getattr(rules, key)) for key in self.ranking} if is_rankable else {},
            "ranking_note": self.ranking_note,
            "short_names": {name: text for name, text in written.items() if name in names and text not in names},
        }


def _as_json(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


@cache
def shipped() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(__file__).parent.glob("*/protocols/*.toml"))}


def name_or_file(given: object) -> str | Path | None:
    """A shipped protocol's name, in any spelling of it; or else the path of a user's file."""
    names = {_folded(name): name for name in shipped()}
    if given == "" or _folded(given) in names:
        return names.get(_folded(given))
    if isinstance(given, str | Path) and (str(given).casefold().endswith(".toml") or os.path.isfile(given)):  # noqa: PTH113
        return Path(given)
    raise InputError(
        about_option("like", with_nearest([str(given)], shipped()), "there is no such protocol."),
        f"Choose among {some(shipped(), 40)}; or give a .toml file.",
    )


def _folded(name: object) -> str:
    return "".join(letter for letter in str(name).casefold() if letter not in "-_ ")


def load_protocol(given: object) -> Protocol:
    if (like := name_or_file(given)) is None:
        return Protocol()
    if isinstance(like, str):
        return _shipped_protocol(like)
    from fairmark.io.checksums import checksum

    # It goes by its file and its content, so that an edited copy is never taken for the official one.
    protocol = _read(like)
    version = ", ".join(filter(None, [protocol.version, f"checksum {checksum(like)[:8]}"]))
    return replace(protocol, name=like.name, version=version, file=like)


@cache
def _shipped_protocol(name: str) -> Protocol:
    return replace(_read(shipped()[name]), name=name)


def ranking_keys() -> Readers:
    """Those that a protocol may set. A challenge has more."""
    from fairmark.io.toml import Table

    lists = dict.fromkeys(("mean_rank", "tie_break"), Table.texts)
    return {"scheme": Table.text, "shared_rank": Table.text, "tie": Table.number, "cutoff": Table.number, **lists}


def _read(path: Path) -> Protocol:
    from fairmark.io.toml import read_toml

    def refuse_file(key: str, _: str) -> NoReturn:
        raise InputError(
            f"{key} names a file, but a protocol cannot depend on other files.", f"Write a table [scoring.{key}]."
        )

    top = replace(read_toml(path), find=refuse_file).only(
        KEYS, dict.fromkeys(("metrics", "labels", "absent"), "It belongs under [scoring].")
    )
    if (top.whole("format_version") or 1) > FORMAT_VERSION:
        raise top.error(f"this release reads format version {FORMAT_VERSION}.", "Upgrade fairmark.")
    name = top.text("task") or top.lacks("task", f'Add task = "NAME", for one of {some(task_names(), 20)}.')
    with top.errors_here():
        task = task_class(name)
    readers = {key: option.read_key for key, option in options_of(task).items() if option.in_protocols}
    scoring, ranking = top.table("scoring").only(("metrics", *readers)), top.table("ranking").only(ranking_keys())
    options = scoring.read(readers)
    texts = scoring.texts("metrics") or scoring.lacks("metrics", f"List some of `fairmark metrics {name}`.")
    metrics = [text.strip() for text in one_each(texts)]
    parameters = _parameters(top.table("parameters"), task.catalogue)
    with scoring.errors_here():
        listed = task.catalogue.read_all(metrics, parameters)
        task(**options).check_options()
    given = ranking.read(ranking_keys())
    with ranking.errors_here():
        rules = RankingRules(**given)
    if lacking := [text for text in rules.deciding_metrics if spelled_among(text, listed) not in map(str, listed)]:
        raise ranking.error(f"{some(lacking)} is not one of the metrics under [scoring].", "List it there, once.")
    return Protocol(
        "",
        top.text("version") or "",
        top.text("title") or "",
        name,
        metrics,
        parameters,
        options,
        {key: getattr(rules, key) for key in given},
        top.text("ranking_note") or "",
    )


def _parameters(table: Table, catalogue: Catalogue) -> dict[str, dict[str, str]]:
    """A plain key holds for every metric that can take it, and a metric's own table goes before it."""
    definitions = {definition.name: definition for definition in catalogue}
    takes = {name: [parameter.name for parameter in definitions[name].parameters] for name in definitions}
    own = {key: table.table(key) for key, value in table.values.items() if isinstance(value, dict)}
    shared = table.only({*own.keys() & definitions.keys(), *(key for keys in takes.values() for key in keys)}).values
    parameters, used = {}, set(own)
    for name, keys in takes.items():
        given = {
            p.name: shared[p.name]
            for p in definitions[name].parameters
            if p.name in shared and _may_be(p, shared[p.name])
        }
        used |= given.keys()
        given |= own[name].only(keys).values if name in own else {}
        if given:
            parameters[name] = {key: spell(value).casefold() for key, value in given.items()}
            with table.errors_here():
                catalogue.read(name, parameters)
    for key in shared.keys() - used:
        raise table.error(f"{key} cannot be {shared[key]!r}.", f"`fairmark metrics {catalogue.task}` lists its values.")
    return parameters


def _may_be(parameter: Parameter, value: object) -> bool:
    return not parameter.choices or spell(str(value)).casefold() in parameter.choices
