"""The arguments of `fairmark rank` may be result folders, tables, or folders of tables.

A table without an `algorithm` column is named after its file, as a submission is, and `NAME=PATH` gives it another
name. A repeated `NAME=` joins folds or training runs. A file that is named after its metric, such as `unet/dsc.csv`,
needs no `-m`, and takes the name of its folder. A folder stands for its only table, or for its tables that are named
after metrics.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.errors import InputError, some
from fairmark.core.limits import MAX_TABLE_BYTES
from fairmark.core.repeats import REPEAT, is_none, repeats_by_algorithm, sort_into_repeats
from fairmark.core.scores import Scores
from fairmark.core.selection import as_repeats, owners_of, renamed
from fairmark.io.arguments import is_frame
from fairmark.io.scores import nnunet, trec_eval
from fairmark.io.scores.foreign import Hints, read_table
from fairmark.io.scores.headings import is_header
from fairmark.io.scores.part import Part
from fairmark.io.scores.scored_files import BY_COLLECTION, of_collection, truths_in
from fairmark.io.scores.stored import check_stored_table, read_record, read_result, refuse_experiment
from fairmark.io.sheets import parse_sheet, sheet_of
from fairmark.io.sources import is_hidden
from fairmark.io.submissions import distinct_names, expand, split_name
from fairmark.io.tables import table_stem
from fairmark.io.text import read_text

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

    def scored_files(self, collections: Mapping[str, Sequence[Part]]) -> dict[str, Any]:
        """What the result folders say was scored, as `run.json` has it, under the algorithms' new names."""
        records = self.records.values()
        inputs = {(entry["name"], entry["sha256"]): entry for record in records for entry in record.get("inputs", ())}
        earlier = (folder for record in records for folder in record.get("ranked_from", ()))
        elsewhere = (  # those whose relative paths may start from another folder than this one
            folder.as_posix()
            for folder, record in self.records.items()
            if folder.parts[1:] or any(os.path.lexists(folder / name) for name in truths_in(record) if name[0] != "/")
        )
        known = self._scored_in(self.parts) | {"inputs": list(inputs.values())}
        if ranked_from := list(dict.fromkeys([*elsewhere, *earlier])):
            known["ranked_from"] = ranked_from
        if len(collections) > 1:
            known[BY_COLLECTION] = {name: self._scored_in(parts) for name, parts in collections.items()}
        return known

    def _scored_in(self, parts: Sequence[Part]) -> dict[str, Any]:
        records = {str(folder): record for folder, record in self.records.items()}
        truths, submissions = list[str](), dict[str, list[str | None]]()
        for part in (part for part in parts if part.source in records):
            record = of_collection(records[part.source], part.collection)
            truths = list(dict.fromkeys([*truths, *truths_in(record)]))
            given, names = record.get("submissions") or {}, part.scores.algorithms
            if len(given) == 1:  # only then can it have been renamed
                name = part.scores.repeats.get(names[0], names[0]) if names[1:] else names[0]
                given = {name: next(iter(given.values()))}
            for name, paths in given.items():
                submissions[name] = list(dict.fromkeys([*submissions.get(name, ()), *paths]))
        others = {"other_truths": truths[1:]} if truths[1:] else {}
        return {"truth": next(iter(truths), None), **others, "submissions": submissions or None}


def read_inputs(given: Any, hints: Hints) -> Inputs:
    """Read paths, `NAME=PATH`, patterns, `Scores` and data frames: one, a list, or a dict by name."""
    sources = _sources(given, hints)
    if not sources:
        raise InputError("There are no scores to rank.", "Give a result folder or a table.")
    hints = replace(hints, is_only_input=len(sources) == 1 and not sources[0][0])
    inputs = _read_all(sources, hints)
    # Once one table's case ids have taken in a stratum, those of the tables before it must do the same.
    return _read_all(sources, hints) if hints.keys and len(sources) > 1 else inputs


def _read_all(sources: Sequence[_Source], hints: Hints) -> Inputs:
    inputs, taken = Inputs(), {name for name, _ in sources if name}
    path_labels = {
        name: _labels([source for other, source in sources if other == name], hints, set() if name else taken)
        for name in (None, *taken)
    }
    labels = [path_labels[name][s] if isinstance(s, Path) else f"input {n}" for n, (name, s) in enumerate(sources, 1)]
    tables = Counter(name or label for (name, _), label in zip(sources, labels, strict=True))
    named: dict[str, dict[str, list[int]]] = {}  # places in `inputs.parts`, by the user's name and the input's label
    for (name, source), label in zip(sources, labels, strict=True):
        algorithm = name or label
        parts = _read(source, replace(hints, algorithm=algorithm, has_other_tables=tables[algorithm] > 1), inputs)
        algorithms = {found for part in parts for found in repeats_by_algorithm(part.scores)}
        for part in parts:
            part = replace(part, label=algorithm)
            if name and len(algorithms) == 1:
                named.setdefault(name, {}).setdefault(label, []).append(len(inputs.parts))
            elif name and part.collection is None:
                part = replace(part, collection=name)
            inputs.parts.append(part)
    for name, places in named.items():
        given = {label: [inputs.parts[place] for place in places[label]] for label in places}
        for label, parts in _as_one_algorithm(name, given, may_repeat=not is_none(hints.repeats)).items():
            for place, part in zip(places[label], parts, strict=True):
                inputs.parts[place] = part
    return inputs


def _labels(sources: Sequence[Any], hints: Hints, taken: set[str]) -> dict[Path, str]:
    """A name for each path. A file called dsc.csv says what it holds, and its folder says whose it is."""
    paths = [source for source in sources if isinstance(source, Path)]
    if len(set(paths)) < len(paths):
        distinct_names(paths, set())  # which refuses a path that is given twice
    named = {path for path in paths if hints.names.names_a_metric(_stem(path)) and os.path.isfile(path)}  # noqa: PTH113
    homes = [path.parent if path in named else nnunet.home_of(path) for path in paths]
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
        return [Part(hints.algorithm, source, by_fairmark=True)]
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
    check_stored_table(source, hints.names)
    inputs.files.append(source)
    text, hints = read_text(source, MAX_TABLE_BYTES), replace(hints, stem=_stem(source))
    if source.suffix == ".json" or nnunet.is_json(text):
        parts = read_table(nnunet.read_summary(source, text, hints.names), hints)
        return [replace(part, named=nnunet.fold_of(source) is not None) for part in parts]
    if trec_eval.is_output(text, hints.names):
        sheet, problems = trec_eval.read_output(source, text, hints.names)
        return read_table(sheet, hints, problems)
    return read_table(parse_sheet(source, text, is_header, keep_ambiguous=True), hints)


def _pools(folder: Path, hints: Hints) -> bool:
    """Whether it is a result with a pooled metric, of which a mean over the cases would be another number."""
    try:
        record = read_record(folder)
        return any(hints.names.stored(record["task"], metric).pooled for metric in record["metrics"])
    except (InputError, KeyError, TypeError):
        return False


def _tables_in(folder: Path, hints: Hints) -> list[Path]:
    """A folder stands for the tables that are named for the metrics to rank, its one table, or nnU-Net's summaries."""
    try:
        tables = sorted(p for p in folder.iterdir() if table_stem(p.name) and not is_hidden(p.name))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed ({error.strerror}).", "Check its permissions.") from None
    named = [
        path for path in tables if (hints.names.is_asked if hints.names.asked else hints.names.is_heading)(_stem(path))
    ]
    if named:
        return named + [path for path in tables if path not in named and hints.names.reveals_failures(_stem(path))]
    summaries = nnunet.summaries_in(folder)
    if summaries and (len(tables) != 1 or tables[0].suffix == ".txt"):  # nnU-Net's logs are no tables
        return summaries
    if len(tables) != 1:
        refuse_experiment(folder)
        holds = f"holds {some(path.name for path in tables)}" if tables else "holds no table"
        raise InputError(f"{folder} is not a result folder, and {holds}.", "Give the tables of scores themselves.")
    return tables


def _as_one_algorithm(name: str, inputs: Mapping[str, Sequence[Part]], *, may_repeat: bool) -> dict[str, list[Part]]:
    """Join inputs that the user has given one name, as folds or as repeats. `inputs` has their parts, by label."""
    repeats = _repeats(inputs) if may_repeat else {}
    named: dict[str, list[Part]] = {}
    for label, folds in (repeats or {"": list(inputs)}).items():
        for source in folds:
            fold = source if folds[1:] else None
            named[source] = [replace(p, scores=_named(p.scores, name, label, fold), named=True) for p in inputs[source]]
    return named


def _repeats(inputs: Mapping[str, Sequence[Part]]) -> dict[str, list[str]]:
    """Inputs that hold different metrics or targets belong together, though they have the same cases."""
    if len(inputs) < 2 or any(part.scores.repeats for parts in inputs.values() for part in parts):
        return {}
    columns = [
        {column for part in parts for column in product(part.scores.targets, map(str, part.scores.metrics))}
        for parts in inputs.values()
    ]
    cases = {
        label: {(p.collection, case, p.scores.fingerprints.get(case)) for p in parts for case in p.scores.cases}
        for label, parts in inputs.items()
    }
    places = {label: parts[0].source for label, parts in inputs.items()}
    repeats = sort_into_repeats(cases, places) if set.intersection(*columns) else {}
    if len(repeats) == len(inputs) and all(
        "fold" in label.casefold() and _counts_rows(inputs[label][0].scores) for label in inputs
    ):
        raise InputError(
            f"{some(places.values(), 2)} each number their cases from the start. They may be folds with different "
            "cases, or training runs on the same ones.",
            "If they are folds, give each case its own id. If they are runs, add a column called seed.",
        )
    return repeats


def _counts_rows(scores: Scores) -> bool:
    return any(set(scores.cases) == set(map(str, range(first, first + len(scores.cases)))) for first in (0, 1))


def _named(scores: Scores, name: str, label: str, fold: str | None) -> Scores:
    if fold is not None and not scores.repeats:
        scores = replace(scores, strata={"fold": np.full(scores.values.shape[:2], fold, object), **scores.strata})
    if not (label or scores.repeats):
        return renamed(scores, {scores.algorithms[0]: name})
    return as_repeats(scores, scores.repeat_column or REPEAT, [(name, label or old) for _, old in owners_of(scores)])
