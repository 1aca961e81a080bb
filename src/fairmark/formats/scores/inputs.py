"""From the arguments of `fairmark rank` to parts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, some
from fairmark.core.scores import Scores
from fairmark.formats.scores.foreign import Hints, read_table
from fairmark.formats.scores.headings import is_header
from fairmark.formats.scores.part import Part
from fairmark.formats.scores.stored import read_record, read_result, refuse_experiment
from fairmark.formats.sheets import is_frame, read_sheet, sheet_of
from fairmark.formats.sources import is_hidden
from fairmark.formats.submissions import distinct_names, expand, split_name
from fairmark.formats.tables import table_stem

_Source = tuple[str | None, Any]  # the name that the user gave it, and a path or data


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
    sources = _sources(given, hints)
    if not sources:
        raise InputError("There are no scores to rank.", "Give a result folder or a table.")
    inputs = _read_all(sources, hints)
    # Once one table's case ids have taken in a stratum, those of the tables before it must do the same.
    return _read_all(sources, hints) if hints.keys and len(sources) > 1 else inputs


def _read_all(sources: Sequence[_Source], hints: Hints) -> Inputs:
    inputs, taken = Inputs(), {name for name, _ in sources if name}
    labels = {
        name: _labels([s for own, s in sources if own == name], hints, set() if name else taken)
        for name in (None, *taken)
    }
    for number, (name, source) in enumerate(sources, 1):
        own = labels[name][source] if isinstance(source, Path) else f"input {number}"
        parts = _read(source, replace(hints, algorithm=name or own), inputs)
        algorithms = {algorithm for part in parts for algorithm in part.scores.algorithms}
        for part in parts:
            part = replace(part, label=name or own)
            if name and len(algorithms) == 1:
                fold = own if len(set(labels[name].values())) > 1 else None
                part = replace(part, scores=_renamed(part.scores, name, fold), named=True)
            elif name and part.collection is None:
                part = replace(part, collection=name)
            inputs.parts.append(part)
    return inputs


def _labels(sources: Sequence[Any], hints: Hints, taken: set[str]) -> dict[Path, str]:
    """A name for each path. A file called dsc.csv says what it holds, and its folder says whose it is."""
    paths = [source for source in sources if isinstance(source, Path)]
    if len(set(paths)) < len(paths):
        distinct_names(paths, set())  # which refuses a path that is given twice
    named = {path for path in paths if hints.names.names_a_metric(_stem(path)) and os.path.isfile(path)}  # noqa: PTH113
    homes = [path.parent if path in named else path for path in paths]
    distinct = list(dict.fromkeys(homes))
    names = dict(zip(distinct, distinct_names(distinct, taken), strict=True))
    return {path: names[home] for path, home in zip(paths, homes, strict=True)}


def _sources(given: Any, hints: Hints) -> list[_Source]:
    def each(value: Any) -> list[Any]:
        single = isinstance(value, str | os.PathLike | Scores) or is_frame(value)
        return [value] if single or not isinstance(value, Iterable) else list(value)

    if isinstance(given, Mapping):
        named: list[_Source] = [(str(name), item) for name, v in given.items() for item in each(v)]
    else:
        named = [split_name(item) if isinstance(item, str) else (None, item) for item in each(given)]
    return [
        (name, source)
        for name, item in named
        for found in (expand(os.fspath(item)) if isinstance(item, str | os.PathLike) else [item])
        for source in (_tables_in(found, hints) if isinstance(found, Path) and _is_plain_folder(found) else [found])
    ]


def _stem(path: Path) -> str:
    return table_stem(path.name) or table_stem(path.stem) or path.stem  # the second is for dsc.csv.zip


def _is_plain_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.isfile(path / "run.json")  # noqa: PTH112, PTH113 (these never raise)


def _read(source: Any, hints: Hints, inputs: Inputs) -> list[Part]:
    if isinstance(source, Scores):
        return [Part(hints.algorithm, source, own=True)]
    if not isinstance(source, Path):
        if not is_frame(source):
            raise InputError(
                f"{hints.algorithm} is a {type(source).__name__}, which holds no scores.",
                "Give a path, a Scores, or a Polars or pandas data frame.",
            )
        return read_table(sheet_of(hints.algorithm, source), hints)
    if os.path.isdir(source):  # noqa: PTH112
        record = inputs.records[source] = read_record(source)
        inputs.files.append(source / "scores.csv")
        return read_result(source, record, hints.names)
    if source.name == "scores.csv" and _pools(source.parent, hints):
        raise InputError(
            f"{source} holds each case's values, and not the pooled ones.", f"Rank {source.parent} itself."
        )
    inputs.files.append(source)
    return read_table(read_sheet(source, is_header), replace(hints, stem=_stem(source)))


def _pools(folder: Path, hints: Hints) -> bool:
    """Whether it is a result with a pooled metric, of which a mean over the cases would be another number."""
    try:
        record = read_record(folder)
        return any(hints.names.stored(record["task"], metric).pooled for metric in record["metrics"])
    except (InputError, KeyError, TypeError):
        return False


def _tables_in(folder: Path, hints: Hints) -> list[Path]:
    """A folder stands for its one table, or for those that are named for the metrics to rank."""
    try:
        tables = sorted(p for p in folder.iterdir() if table_stem(p.name) and not is_hidden(p.name))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}).", "Check its permissions.") from None
    named = [
        path for path in tables if (hints.names.is_asked if hints.names.asked else hints.names.is_heading)(_stem(path))
    ]
    if not named and len(tables) != 1:
        refuse_experiment(folder)
        holds = f"holds {some(path.name for path in tables)}" if tables else "holds no table"
        raise InputError(f"{folder} is not a result folder, and {holds}.", "Give the tables of scores themselves.")
    return named or tables


def _renamed(scores: Scores, name: str, fold: str | None) -> Scores:
    folds = {} if fold is None else {"fold": np.full(scores.values.shape[:2], fold, object)}
    return replace(
        scores,
        algorithms=(name,),
        strata={**folds, **scores.strata},
        evidence={
            title: table.with_columns(algorithm=pl.lit(name)) if "algorithm" in table.columns else table
            for title, table in scores.evidence.items()
        },
        problems=tuple(replace(problem, algorithm=problem.algorithm and name) for problem in scores.problems),
        pictures=tuple(replace(picture, algorithm=name) for picture in scores.pictures),
    )
