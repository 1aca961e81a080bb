"""A result folder, read back. `io/results.py` writes it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.catalogue import Catalogue
from fairmark.core.columns import COLLECTION, SCORE_COLUMNS, SUMMARY_COLUMNS
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.groups import groups_of
from fairmark.core.limits import MAX_TABLE_BYTES
from fairmark.core.metric import Metric
from fairmark.core.metric_names import MetricNames
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import Picture, Scores
from fairmark.core.selection import as_repeats, without_lone_repeats
from fairmark.core.strata import find_stratum
from fairmark.core.summary import summarise
from fairmark.core.tallies import without_rows
from fairmark.io.checksums import check_last_line, verify
from fairmark.io.folders import check_version, record_in
from fairmark.io.results import FORMAT, FORMAT_VERSION, evidence_name, picture_path
from fairmark.io.scores.cells import Axis, ScoreTable, by_collection, place_cells, place_strata
from fairmark.io.scores.headings import ScoreColumn
from fairmark.io.scores.layout import ScoreLayout
from fairmark.io.scores.part import Part
from fairmark.io.sheets import Sheet, parse_sheet
from fairmark.io.text import read_text

_AGAIN = "Restore it, or score again."
_WHOLE = f"{_AGAIN} To rank a part of a result, use --algorithms or --cases."
_TYPES = {"text": pl.String, "whole": pl.Int64, "number": pl.Float64}
_NAMES = ("algorithm", "target", "metric")
_FIGURES = [name for name in SUMMARY_COLUMNS if name not in _NAMES]

_Row = Mapping[str, Any]


def refuse_experiment(folder: Path) -> None:
    if (folder / "experiment.json").is_file() and (results := sorted(folder.glob("*/run.json"))):
        raise InputError(f"{folder} is an experiment's folder.", f"Give one collection's, such as {results[0].parent}.")


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    if not path.is_file():
        refuse_experiment(folder)
        fault = "is not a result folder: it holds no run.json" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {fault}.", "Give a folder that --out has written.")
    with _intact(path):
        record: dict[str, Any] = json.loads(read_text(path))
        if record["format"] != FORMAT:
            raise InputError(f"{path} was not written by fairmark.", "Give a folder that --out has written.")
        check_version(folder, record["format_version"], FORMAT_VERSION)
    return record


def read_result(folder: Path, record: Mapping[str, Any], names: MetricNames) -> list[Part]:
    """A part for each collection."""
    sheet = _read_sheet(folder / "scores.csv")
    if lacking := [name for name in SCORE_COLUMNS if name not in sheet.columns]:
        raise InputError(f"{sheet.source} has no column {some(lacking)}.", _AGAIN)
    if not len(sheet):
        raise InputError(f"{sheet.source} holds no scores.", _AGAIN)
    with _intact(folder / "run.json"):
        roles = {name: name for name in SCORE_COLUMNS if name != "case" or record.get("per_case", True)}
        strata = [name for name in sheet.columns if name not in SCORE_COLUMNS]
        layout = ScoreLayout(roles, [ScoreColumn("value")], strata)
        if "collections" in record:
            roles[COLLECTION] = COLLECTION
        entries = {entry.get("name"): entry for entry in record.get("collections", [record])}
        evidence = {name: _evidence(folder, name, types) for name, types in record.get("evidence", {}).items()}
        pictures: dict[str | None, list[Picture]] = {name: [] for name in entries}
        described = ((name, fields) for name, entry in entries.items() for fields in entry.get("pictures", ()))
        for number, (name, fields) in enumerate(described, 1):
            if (path := picture_path(folder, number)).is_file():  # they may be deleted, as they show patients
                pictures[name].append(Picture(**fields, png=path.read_bytes()))
        parts = []
        for name, rows in by_collection(sheet, layout):
            entry = entries[name]
            metrics = [names.stored(entry["task"] or "", description) for description in entry["metrics"]]
            by = tuple(entry["options"].get("by", ()))
            repeats = {"repeat": entry["repeats"]} if "repeats" in entry else {}
            scores = replace(
                _scores(ScoreTable(rows, replace(layout, roles=roles | repeats)), metrics, by),
                task=entry["task"] or "",
                evidence={
                    title: _rows_of_collection(table, name)
                    for title, table in evidence.items()
                    if title in entry["tables"]
                },
                problems=tuple(Problem.from_json(problem) for problem in entry["problems"]),
                options=entry["options"],
                fingerprints=entry.get("fingerprints", {}),
                pictures=tuple(pictures[name]),
            )
            for title, written in entry.get("table_rows", {}).items():
                if (now := len(scores.evidence[title])) != written:
                    raise InputError(f"{folder}/evidence/{title}.csv has {now:,} rows, and had {written:,}.", _AGAIN)
            parts.append(Part(str(folder), scores, name, by_fairmark=True))
        _check_known(folder, parts, names)
        _check_whole(folder, record, parts)
    return parts


def check_stored_table(path: Path, names: MetricNames) -> None:
    """A result's `scores.csv` that is named directly must pass the checks of its folder."""
    if path.name == "scores.csv" and record_in(path.parent / "run.json", FORMAT):
        read_result(path.parent, read_record(path.parent), names)


def _check_known(folder: Path, parts: Sequence[Part], names: MetricNames) -> None:
    """How cases combine is not stored. So an unknown metric is taken as a mean only if `summary.csv` agrees."""
    unknown = []
    for scores in (part.scores for part in parts if names.catalogues):
        if not (catalogue := names.catalogue_of(scores.task)) and scores.task:
            cause = f"{folder / 'run.json'} names the task '{scores.task}', which this release does not know."
            raise InputError(cause, "Install the package that provides it, or the release of fairmark that wrote it.")
        if scores.task or scores.evidence:  # another tool's scores have neither, and are always means
            unknown += [str(metric) for metric in scores.metrics if not _is_in(catalogue, metric)]
    if unknown:
        summary = folder / "summary.csv"
        if difference := _first_difference(summary, parts) if summary.is_file() else "summary.csv is lacking":
            raise InputError(
                f"{folder / 'run.json'} names the metric {some(unknown)}, which this release does not know for its "
                f"task, and which may not be a mean over the cases: {difference}.",
                "Use the release of fairmark that wrote it, or score again.",
            )


def _is_in(catalogue: Catalogue | None, metric: Metric) -> bool:
    with suppress(InputError):
        return catalogue is not None and catalogue.read(str(metric)).definition == metric.definition
    return False


def _check_whole(folder: Path, record: Mapping[str, Any], parts: Sequence[Part]) -> None:
    """Refuse changed tables. Without checksums, `summary.csv` or `run.json` has to show a change."""
    tables = ["scores.csv", *map(evidence_name, record.get("evidence", ()))]
    if "checksums" in record:
        verify(folder, record["checksums"], tables, _WHOLE)
        return
    for name in tables:
        check_last_line(folder / name, _WHOLE)
    if (reference := folder / "summary.csv").is_file():
        difference = _first_difference(reference, parts)
    else:
        reference = folder / "run.json"
        difference = next((text for part in parts for text in _differences_from_record(record, part.scores)), None)
        if len(parts) < len(record.get("collections", ())):
            difference = "a whole collection is lacking"
    if difference:
        cause = f"{folder / 'scores.csv'}{' or its evidence' if tables[1:] else ''} has been cut short or edited"
        raise InputError(f"{cause}, and no longer agrees with {reference.name}: {difference}.", _WHOLE)


def _first_difference(summary: Path, parts: Sequence[Part]) -> str | None:
    with _intact(summary):
        return next(_differences_from_summary(summary, parts), None)


def _read_sheet(path: Path, is_header: Callable[[list[str]], bool] = lambda cells: "algorithm" in cells) -> Sheet:
    return parse_sheet(path, read_text(path, MAX_TABLE_BYTES), is_header, exact=True)


def _scores(table: ScoreTable, metrics: list[Metric], by: tuple[str, ...]) -> Scores:
    sheet, layout, per_case = table.sheet, table.layout, "case" in table.layout.roles
    algorithms, targets, named = table.axis("algorithm"), table.axis("target"), table.axis("metric")
    cases = table.cases([] if per_case else [name for name in by if name != layout.roles.get("repeat")], sort=False)
    owners = None
    if labels := table.labels():
        algorithms, owners = table.repeats(algorithms, labels)
    texts = tuple(map(str, metrics))
    if strays := [name for name in named.names if name not in texts]:
        raise InputError(f"{sheet.source} holds {some(strays)}, which run.json does not define.", _AGAIN)
    metric_axis = Axis(texts, np.array([texts.index(name) for name in named.names])[named.codes])
    values, statuses = table.numbers(), table.statuses()
    if statuses is None or np.isinf(values).any():
        raise InputError(f"{sheet.source} holds a status or a value that fairmark does not write.", _AGAIN)
    dense = place_cells(sheet, (algorithms, cases, targets, metric_axis), values, statuses, layout)
    dense[1][..., without_rows(metrics)] = dense[1].max(axis=3, keepdims=True)
    strata, _ = place_strata(sheet, algorithms, cases, layout.strata)
    by = tuple(name for name in by if find_stratum(name, strata))
    names = algorithms.names, cases.names, targets.names
    scores = Scores("", *names, tuple(metrics), *dense, strata, by, per_case=per_case)
    return without_lone_repeats(as_repeats(scores, layout.roles["repeat"], owners)) if owners else scores


def _evidence(folder: Path, name: str, types: Mapping[str, str]) -> pl.DataFrame:
    path = folder / evidence_name(name)
    sheet = _read_sheet(path, lambda cells: cells == list(types))
    with _intact(path):
        columns = ((sheet.columns[heading].replace("", None).alias(heading), kind) for heading, kind in types.items())
        return pl.DataFrame(
            [cells == "true" if kind == "flag" else cells.cast(_TYPES[kind]) for cells, kind in columns]
        )


def _rows_of_collection(table: pl.DataFrame, collection: str | None) -> pl.DataFrame:
    return table if collection is None else table.filter(pl.col(COLLECTION) == collection).drop(COLLECTION)


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OSError, pl.exceptions.PolarsError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged: {fault}.", _AGAIN) from None


def _differences_from_summary(path: Path, parts: Sequence[Part]) -> Iterator[str]:
    """Where the scores no longer give the figures that `summary.csv` has for all cases."""
    sheet = _read_sheet(path)
    headings = list(sheet.columns)
    stored = [dict(zip(headings, row, strict=True)) for row in zip(*sheet.columns.values(), strict=True)]
    strata = [name for name in headings if name not in (*SUMMARY_COLUMNS, "low", "high")]
    now = {key: row for part in parts for key, row in _summary(part, strata)}
    # Rows within a stratum of --by add nothing, but published means have no others.
    within = [name for name in strata if name.casefold() != COLLECTION and parts[0].scores.per_case]
    for row in stored:
        if not any(row[name] for name in within):
            yield from _differences(row, now.get(tuple(row[name] for name in (*_NAMES, *strata))))
    known = {row["algorithm"] for row in stored}
    if added := [name for part in parts for name in repeats_by_algorithm(part.scores) if name not in known]:
        yield f"{some(added)} was not among the algorithms"


def _differences_from_record(record: Mapping[str, Any], scores: Scores) -> Iterator[str]:
    """The submissions and cases that `run.json` names, and that the scores lack."""
    if lacking := [name for name in record.get("submissions") or () if name not in scores.algorithms]:
        yield f"there is no row for {some(lacking)}"
    has_rows = {case: scores.statuses[:, c].any(axis=(1, 2)).all() for c, case in enumerate(scores.cases)}
    if lacking := [case for case in scores.fingerprints if not has_rows.get(case)]:
        yield f"rows are lacking for the case {some(lacking)}"


def _summary(part: Part, strata: Sequence[str]) -> Iterator[tuple[tuple[str, ...], _Row]]:
    scores = part.scores
    within = find_stratum(COLLECTION, scores.strata)
    by = [] if scores.per_case else [name for name in strata if name in scores.strata and name != within]
    for row in summarise(scores, groups_of(scores, by, within)):
        yield tuple(row.get(name) or "" for name in (*_NAMES, *strata)), row


def _differences(stored: _Row, now: _Row | None) -> Iterator[str]:
    what = f"{stored['algorithm']}'s {stored['metric']} at {stored['target']}"
    if now is None:
        yield f"there is no row for {what}"
        return
    for name in _FIGURES:
        was, found = stored.get(name), now[name]
        if was and (found is None or not math.isclose(float(was), found, rel_tol=1e-9, abs_tol=1e-12)):
            yield f"for {what}, `{name}` was {was} and is now {'empty' if found is None else found}"
