"""A result folder, read back. `formats/results.py` writes it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.columns import COLLECTION, SCORE_COLUMNS
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric import Metric
from fairmark.core.metric_names import MetricNames
from fairmark.core.scores import Picture, Scores
from fairmark.core.selection import without_strays
from fairmark.core.strata import find_stratum
from fairmark.core.tallies import without_rows
from fairmark.formats.folders import check_version
from fairmark.formats.results import FORMAT, FORMAT_VERSION, picture_path
from fairmark.formats.scores.cells import Axis, place_cells, place_strata
from fairmark.formats.scores.headings import Column
from fairmark.formats.scores.layout import Layout
from fairmark.formats.scores.part import Part
from fairmark.formats.scores.table import Table, by_collection
from fairmark.formats.sheets import Sheet, read_sheet
from fairmark.formats.text import read_text

_AGAIN = "Restore it, or score again."
_TYPES = {"text": pl.String, "whole": pl.Int64, "number": pl.Float64}


def refuse_experiment(folder: Path) -> None:
    if (folder / "experiment.json").is_file() and (own := sorted(folder.glob("*/run.json"))):
        raise InputError(f"{folder} is an experiment's folder.", f"Give one collection's, such as {own[0].parent}.")


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    if not path.is_file():
        refuse_experiment(folder)
        cause = (
            f"{folder} is not a result folder: it holds no run.json."
            if folder.exists()
            else f"{folder} does not exist."
        )
        raise InputError(cause, "Give a folder that --out has written.")
    with _intact(path):
        record: dict[str, Any] = json.loads(read_text(path))
        if record["format"] != FORMAT:
            raise InputError(f"{path} is not fairmark's.", "Give a folder that --out has written.")
        check_version(folder, record["format_version"], FORMAT_VERSION)
    return record


def read_result(folder: Path, record: Mapping[str, Any], names: MetricNames) -> list[Part]:
    """A part for each collection."""
    sheet = read_sheet(folder / "scores.csv", lambda cells: "algorithm" in cells, exact=True)
    if lacking := [name for name in SCORE_COLUMNS if name not in sheet.columns]:
        raise InputError(f"{sheet.source} has no column {some(lacking)}.", _AGAIN)
    if not len(sheet):
        raise InputError(f"{sheet.source} holds no scores.", _AGAIN)
    with _intact(folder / "run.json"):
        roles = {name: name for name in SCORE_COLUMNS if name != "case" or record.get("per_case", True)}
        layout = Layout(roles, [Column("value")], strata=[name for name in sheet.columns if name not in SCORE_COLUMNS])
        if "collections" in record:
            roles[COLLECTION] = COLLECTION
        entries = {entry.get("name"): entry for entry in record.get("collections", [record])}
        evidence = {name: _evidence(folder, name, types) for name, types in record.get("evidence", {}).items()}
        parts, number = [], 0
        pictures: dict[str | None, list[Picture]] = {name: [] for name in entries}
        for name, entry in entries.items():
            for fields in entry.get("pictures", ()):
                number += 1
                if (path := picture_path(folder, number)).is_file():  # they may be deleted, as they show patients
                    pictures[name].append(Picture(**fields, png=path.read_bytes()))
        for name, rows in by_collection(sheet, layout):
            entry = entries[name]
            metrics = [names.stored(entry["task"] or "", description) for description in entry["metrics"]]
            by = tuple(entry["options"].get("by", ()))
            scores = replace(
                _scores(Table(rows, layout), metrics, by),
                task=entry["task"] or "",
                evidence={
                    title: _own_rows(table, name) for title, table in evidence.items() if title in entry["tables"]
                },
                problems=tuple(Problem(**problem) for problem in entry["problems"]),
                options=entry["options"],
                fingerprints=entry.get("fingerprints", {}),
                pictures=tuple(pictures[name]),
            )
            for title, written in entry.get("table_rows", {}).items():
                if (now := len(scores.evidence[title])) != written:
                    raise InputError(f"{folder}/evidence/{title}.csv has {now:,} rows, and had {written:,}.", _AGAIN)
            # Rows may have been deleted from scores.csv.
            parts.append(Part(str(folder), without_strays(scores), name, own=True))
    return parts


def _scores(table: Table, metrics: list[Metric], by: tuple[str, ...]) -> Scores:
    sheet, layout, per_case = table.sheet, table.layout, "case" in table.layout.roles
    algorithms, targets, named = table.axis("algorithm"), table.axis("target"), table.axis("metric")
    cases = table.cases([] if per_case else by, sort=False)
    texts = tuple(map(str, metrics))
    if strays := [name for name in named.names if name not in texts]:
        raise InputError(f"{sheet.source} holds {some(strays)}, which run.json does not define.", _AGAIN)
    metric_axis = Axis(texts, np.array([texts.index(name) for name in named.names])[named.codes])
    values, statuses = table.numbers(), table.statuses()
    if statuses is None or np.isinf(values).any():
        raise InputError(f"{sheet.source} holds a status or a value that fairmark does not write.", _AGAIN)
    dense = place_cells(sheet, (algorithms, cases, targets, metric_axis), values, statuses, layout.strata)
    dense[1][..., without_rows(metrics)] = dense[1].max(axis=3, keepdims=True)
    strata, _ = place_strata(sheet, algorithms, cases, layout.strata)
    by = tuple(name for name in by if find_stratum(name, strata))
    return Scores(
        "", algorithms.names, cases.names, targets.names, tuple(metrics), *dense, strata, by, per_case=per_case
    )


def _evidence(folder: Path, name: str, types: Mapping[str, str]) -> pl.DataFrame:
    path = folder / "evidence" / f"{Path(name).name}.csv"
    sheet: Sheet = read_sheet(path, lambda cells: cells == list(types), exact=True)
    with _intact(path):
        columns = {heading: sheet.columns[heading].replace("", None) for heading in types}
        return pl.DataFrame(
            {
                h: column == "true" if types[h] == "flag" else column.cast(_TYPES[types[h]])
                for h, column in columns.items()
            }
        )


def _own_rows(table: pl.DataFrame, collection: str | None) -> pl.DataFrame:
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
