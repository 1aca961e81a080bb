"""From the arguments of `fairmark rank` to parts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fairmark.core.errors import InputError, some
from fairmark.core.scores import Scores
from fairmark.formats.scores.layout import is_header
from fairmark.formats.scores.part import Part
from fairmark.formats.scores.stored import read_record, read_result
from fairmark.formats.scores.table import Hints, read_table
from fairmark.formats.sheets import read_sheet, sheet_of
from fairmark.formats.submissions import distinct_names, expand, split_name

_TABLES = (".csv", ".tsv", ".txt")


@dataclass
class Inputs:
    parts: list[Part] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # the tables that were read
    records: dict[Path, dict[str, Any]] = field(default_factory=dict)  # each result folder's run.json

    @property
    def lone_record(self) -> dict[str, Any] | None:
        """The record of the one result folder, if that is all there is."""
        alone = {part.source for part in self.parts} == set(map(str, self.records)) and len(self.records) == 1
        return next(iter(self.records.values())) if alone else None


def read_inputs(given: Any, hints: Hints) -> Inputs:
    """Read paths, `NAME=PATH`, patterns, `Scores` and data frames: one, a list, or a dict by name."""
    sources = _sources(given)
    if not sources:
        raise InputError("There are no scores to rank.", "Give a result folder or a table.")
    # A file called dsc.csv says what it holds, and its folder says whose it is.
    paths = [source for name, source in sources if name is None and isinstance(source, Path)]
    homes = [path.parent if path.is_file() and _names_a_metric(path, hints) else path for path in paths]
    if len(set(paths)) < len(paths):
        distinct_names(paths, set())  # which refuses a path that is given twice
    distinct = list(dict.fromkeys(homes))
    own_names = dict(zip(distinct, distinct_names(distinct, {name for name, _ in sources if name}), strict=True))
    labels = {path: own_names[home] for path, home in zip(paths, homes, strict=True)}
    inputs = Inputs()
    for number, (name, source) in enumerate(sources, 1):
        label = name or (labels[source] if isinstance(source, Path) else f"input {number}")
        parts = _read(source, replace(hints, algorithm=label), inputs)
        algorithms = {algorithm for part in parts for algorithm in part.scores.algorithms}
        for part in parts:
            part = replace(part, label=label)
            if name and len(algorithms) == 1:
                part = replace(part, scores=_renamed(part.scores, name), named=True)
            elif name and part.collection is None:
                part = replace(part, collection=name)
            inputs.parts.append(part)
    return inputs


def _names_a_metric(path: Path, hints: Hints) -> bool:
    return bool(hints.names.find(path.stem) or hints.names.is_asked(path.stem))


def _sources(given: Any) -> list[tuple[str | None, Any]]:
    def each(value: Any) -> list[Any]:
        single = isinstance(value, str | os.PathLike | Scores) or hasattr(value, "columns")
        return [value] if single or not isinstance(value, Iterable) else list(value)

    if isinstance(given, Mapping):
        named: list[tuple[str | None, Any]] = [(str(name), item) for name, v in given.items() for item in each(v)]
    else:
        named = [split_name(item) if isinstance(item, str) else (None, item) for item in each(given)]
    return [
        (name, source)
        for name, item in named
        for source in (expand(os.fspath(item)) if isinstance(item, str | os.PathLike) else [item])
    ]


def _read(source: Any, hints: Hints, inputs: Inputs) -> list[Part]:
    if isinstance(source, Scores):
        return [Part(hints.algorithm, source, own=True)]
    if not isinstance(source, Path):
        if not hasattr(source, "columns"):
            raise InputError(
                f"{hints.algorithm} is a {type(source).__name__}, which holds no scores.",
                "Give a path, a Scores, or a Polars or pandas data frame.",
            )
        return read_table(sheet_of(hints.algorithm, source), hints)
    if (source / "run.json").is_file():
        record = inputs.records[source] = read_record(source)
        inputs.files.append(source / "scores.csv")
        return read_result(source, record, hints.names)
    path = _only_table(source, hints) if source.is_dir() else source
    inputs.files.append(path)
    return read_table(read_sheet(path, is_header), replace(hints, stem=path.stem))


def _only_table(folder: Path, hints: Hints) -> Path:
    try:
        tables = sorted(p for p in folder.iterdir() if p.suffix.casefold() in _TABLES and not p.name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}).", "Check its permissions.") from None
    tables = [path for path in tables if hints.names.is_asked(path.stem)] or tables
    if len(tables) != 1:
        holds = f"holds {some(path.name for path in tables)}" if tables else "holds no table"
        raise InputError(f"{folder} is not a result folder, and {holds}.", "Give the tables of scores themselves.")
    return tables[0]


def _renamed(scores: Scores, name: str) -> Scores:
    import polars as pl

    return replace(
        scores,
        algorithms=(name,),
        evidence={
            title: table.with_columns(algorithm=pl.lit(name)) if "algorithm" in table.columns else table
            for title, table in scores.evidence.items()
        },
        problems=tuple(replace(problem, algorithm=problem.algorithm and name) for problem in scores.problems),
        pictures=tuple(replace(picture, algorithm=name) for picture in scores.pictures),
    )
