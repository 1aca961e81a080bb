"""The page of built-in protocols, and of the keys of a protocol's file."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from docs.tools.markdown import code, module_text, table
from fairmark.tasks import task_class
from fairmark.tasks.options import options_of
from fairmark.tasks.protocols import KEYS, load_protocol, ranking_keys, shipped

SOURCE = "the protocols' TOML files and tasks/protocols.py"


def parts() -> list[str]:
    protocols = [load_protocol(name) for name in shipped()]
    overview = ((f"[`{one.name}`](#{one.name})", one.task, one.title, one.version) for one in protocols)
    scoring = ((f"`[scoring]` for {task}", code(_options(task))) for task in sorted({one.task for one in protocols}))
    return [
        "# Protocols",
        module_text("tasks.protocols"),
        "Choose one with `--like NAME`, as [Official scores](../guides/official-scores.md) shows. "
        "`fairmark protocol NAME` prints its file.",
        table(("Name", "Task", "For", "Follows"), overview),
        "## Keys of a protocol's file",
        table(("Key", "Meaning"), ((f"`{key}`", text) for key, text in KEYS.items())),
        "The tables can set these [command-line options](commands.md):",
        table(("Table", "Keys"), [*scoring, ("`[ranking]`", code(ranking_keys()))]),
        "## Built-in protocols",
        *(part for name, file in shipped().items() for part in _section(name, file)),
    ]


def _options(task: str) -> list[str]:
    return [name for name, option in options_of(task_class(task)).items() if option.in_protocols]


def _section(name: str, file: Path) -> Iterator[str]:
    text = file.read_text(encoding="utf-8")
    document = tomllib.loads(text)
    comment = " ".join(line[2:] for line in takewhile(lambda line: line.startswith("# "), text.splitlines()))
    options = dict(document["scoring"])
    rows = {
        "Metrics": code(options.pop("metrics")),
        "Structures": _settings(options.pop("labels", {})),
        "Options": _settings(options),
        "Parameters": _settings(document.get("parameters", {})),
        "Ranking": _settings(document.get("ranking", {})) or document.get("ranking_note", ""),
    }
    yield f"### {name}"
    yield f"{document['title']}. {comment}".strip()
    yield table(("Part", "Setting"), (row for row in rows.items() if row[1]))


def _settings(values: Mapping[str, Any]) -> str:
    return code(f"{key} = {_as_toml(value)}" for key, value in values.items())


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_as_toml(inner)}" for key, inner in value.items()) + " }"
    return f"'{value}'" if isinstance(value, str) and "\\" in value else json.dumps(value)
