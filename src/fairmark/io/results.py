"""Writing the result folder of `--out`. `scores/stored.py` reads it, and `layout.py` describes its files."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fairmark.core.columns import COLLECTION, Records
from fairmark.core.groups import collection_name
from fairmark.core.scores import Scores
from fairmark.io.checksums import checksum, checksums
from fairmark.io.folders import check_folder, create, publish, write_record, write_tables

FORMAT = "fairmark-result"
FORMAT_VERSION = 1
FIGURES = "report-figures"
TABLES = ("scores.csv", "summary.csv", "ranking.csv", "comparisons.csv", "subgroups.csv")
# A new result replaces or removes these and its evidence tables, and leaves alone whatever else the user keeps there.
_RESULT_FILES = (
    *TABLES,
    "evidence/pictures/[0-9][0-9][0-9][0-9].png",
    *(f"{FIGURES}/[0-9][0-9][0-9]-*.{kind}" for kind in ("svg", "pdf")),
)
_TYPES: dict[type, str] = {bool: "flag", int: "whole", float: "number"}


def check_destination(folder: Path) -> None:
    check_folder(folder, "run.json", FORMAT, "an earlier result")


def write_result(
    folder: Path,
    collections: Sequence[Scores],
    tables: Mapping[str, Records],
    report: str | None,
    origin: Mapping[str, object],
) -> None:
    """`--out` takes a folder that is new, empty or an earlier result. It replaces the files of an earlier result, and
    leaves your own files alone. The new files are written elsewhere first and then moved in, so after Ctrl-C the folder
    holds either the old result or the new one. `fairmark rank` and `fairmark report` need nothing but this folder.

    Only one run at a time can write to a folder. A second run ends with exit status 2. The operating system holds the
    lock, so a killed run releases it, and the hidden file `.fairmark-lock` that it leaves behind does no harm.

    In the tables, a Boolean is `true` or `false`. A text cell that starts with `=`, `+`, `-`, `@` or `'` gets an extra
    leading `'`, so that a spreadsheet does not run it as a formula. Remove that character if you read the tables with
    another tool. No target may be called `all`, and no stratum may have the name of a column of the four main tables.
    """
    # `origin` holds what run.json says of the inputs and the ranking.
    check_destination(folder)

    def fill(staging: Path) -> None:
        write_tables(staging, {"scores": _scores(collections), **tables})
        evidence = _write_evidence(staging, collections)
        if report is not None:
            with create(staging / "report.html") as stream:
                stream.write(report)
        record = _record(collections, origin, evidence)
        record["checksums"] = checksums(staging, ["scores.csv", *map(evidence_name, evidence)])
        write_record(staging / "run.json", FORMAT, FORMAT_VERSION, record)

    publish(folder, fill, [*_RESULT_FILES, *_evidence_tables(folder)])


def write_report(folder: Path, report: str, figures: Iterable[tuple[str, bytes]]) -> None:
    """Replace a result's report, and those of its figures that are given."""

    def fill(staging: Path) -> None:
        with create(staging / "report.html") as stream:
            stream.write(report)
        for name, content in figures:
            (staging / FIGURES).mkdir(exist_ok=True)
            (staging / FIGURES / name).write_bytes(content)

    publish(folder, fill, ())


def evidence_name(table: str) -> str:
    return f"evidence/{Path(table).name}.csv"


def picture_path(folder: Path, number: int) -> Path:
    """Pictures are numbered from 1 in the order of `run.json`, so that no user's text becomes a file's name."""
    return folder / "evidence" / "pictures" / f"{number:04}.png"


def _scores(collections: Sequence[Scores]) -> Records:
    columns = {name: kind for scores in collections for name, kind in scores.columns().items()}
    if len(collections) == 1:
        return Records(columns, collections[0].rows())
    named = ((list(scores.columns()), scores) for scores in collections)
    return Records(columns, (dict(zip(names, row, strict=True)) for names, scores in named for row in scores.rows()))


def _write_evidence(folder: Path, collections: Sequence[Scores]) -> dict[str, dict[str, str]]:
    """Write the tables and the pictures, and return the type of each table's columns."""
    for number, picture in enumerate((picture for scores in collections for picture in scores.pictures), 1):
        picture_path(folder, number).parent.mkdir(parents=True, exist_ok=True)
        picture_path(folder, number).write_bytes(picture.png)
    types = {}
    for name in dict.fromkeys(name for scores in collections for name in scores.evidence):
        import polars as pl

        from fairmark.io.sheets import write_frame

        tables = {collection_name(scores): scores.evidence[name] for scores in collections if name in scores.evidence}
        if len(collections) > 1:
            tables = {title: table.with_columns(pl.lit(title).alias(COLLECTION)) for title, table in tables.items()}
        table = pl.concat(tables.values(), how="diagonal_relaxed")
        types[name] = {column: _TYPES.get(kind.to_python(), "text") for column, kind in table.schema.items()}
        (folder / "evidence").mkdir(exist_ok=True)
        with (folder / evidence_name(name)).open("wb") as stream:
            write_frame(stream, table)
    return types


def _record(collections: Sequence[Scores], origin: Mapping[str, object], evidence: object) -> dict[str, object]:
    def entry(scores: Scores) -> dict[str, object]:
        return {
            "task": scores.task or None,
            "options": {**scores.options, "by": scores.by},
            "metrics": [metric.describe() for metric in scores.metrics],
            "strata": list(scores.strata),
            **({"repeats": scores.repeat_column} if scores.repeats else {}),
            "problems": [problem.to_json() for problem in scores.problems],
            "fingerprints": dict(scores.fingerprints),
            "tables": list(scores.evidence),
            "table_rows": {name: len(table) for name, table in scores.evidence.items()},
            "pictures": [{key: value for key, value in vars(p).items() if key != "png"} for p in scores.pictures],
        }

    entries = [{"name": collection_name(scores), **entry(scores)} for scores in collections]
    body = {"collections": entries} if len(collections) > 1 else entry(collections[0])
    return {**origin, "per_case": collections[0].per_case, "evidence": evidence, **body}


def hashes(paths: Iterable[Path]) -> list[dict[str, str | None]]:
    """The files that were read, as `run.json` lists them."""
    is_readable = {path: path.is_file() and os.access(path, os.R_OK) for path in paths}
    return [{"name": path.as_posix(), "sha256": checksum(path) if is_readable[path] else None} for path in is_readable]


def _evidence_tables(folder: Path) -> list[str]:
    """Patterns that match the evidence tables of an earlier result in this folder."""
    try:
        names = json.loads((folder / "run.json").read_bytes())["evidence"]
        return [glob.escape(evidence_name(name)) for name in names]
    except (OSError, ValueError, KeyError, TypeError):
        return []
