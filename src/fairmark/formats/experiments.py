"""The folder that `fairmark experiment` writes, and the finished work that it keeps there."""

from __future__ import annotations

import glob
import hashlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.columns import Records
from fairmark.formats.folders import (
    check_folder,
    check_version,
    create,
    publish,
    record_in,
    write_record,
    write_tables,
    writing_to,
)
from fairmark.formats.writing import replacing, write_file

FORMAT = "fairmark-experiment"
FORMAT_VERSION = 1
RECORD = "experiment.json"
_OWN = ("report.html", "cells.csv", "folds.csv", "failures.log")


def key_of(*parts: Any) -> str:
    """A name for some work, from all that it depends on."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True, default=str).encode() + b"\n")
    return digest.hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Answer:
    """One model's, on one fold."""

    images: Ints  # places in the collection
    scores: Floats  # [image, word]
    facts: Mapping[str, Any]  # its settings and times


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def work(self) -> Path:
        """No collection's name starts with _."""
        return self.folder / "_work"

    @property
    def features(self) -> Path:
        return self.work / "features"

    def check(self) -> None:
        check_folder(self.folder, RECORD, FORMAT, "an earlier experiment")
        if record := record_in(self.folder / RECORD, FORMAT):
            check_version(self.folder, record.get("format_version"), FORMAT_VERSION)

    def open(self, *, fresh: bool) -> None:
        """Mark the folder as ours, and clear away what a kill has left half written."""
        if not (self.folder / RECORD).exists():
            self.write({}, None, "", {"finished": False})
        for path in (self.work,) if fresh else [*self.features.glob(".fairmark-unfinished-*")]:
            shutil.rmtree(path, ignore_errors=True)

    def write(self, tables: Mapping[str, Records], report: str | None, log: str, record: Mapping[str, object]) -> None:
        def fill(staging: Path) -> None:
            write_tables(staging, tables)
            for name, text in (("report.html", report), ("failures.log", log)):
                if text:
                    with create(staging / name) as stream:
                        stream.write(text)
            write_record(staging / RECORD, FORMAT, FORMAT_VERSION, record)

        publish(self.folder, fill, _OWN)

    def save_answer(self, key: str, answer: Answer) -> None:
        with writing_to(self.work):
            self.work.mkdir(exist_ok=True)
            with replacing(self.work / f"{key}.npz") as file:
                np.savez(file, images=answer.images, scores=answer.scores, facts=json.dumps(answer.facts, default=str))

    def answer(self, key: str) -> Answer | None:
        """None also for one that is damaged, which the zip's checksums show."""
        try:
            with (self.work / f"{key}.npz").open("rb") as stream, np.load(stream) as saved:
                return Answer(saved["images"], saved["scores"], json.loads(saved["facts"].item()))
        except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error):
            return None

    def save_findings(self, key: str, collection: str, findings: Mapping[str, Any]) -> None:
        record = {"result": self._result(collection), "findings": findings}
        write_file(self.work / f"{key}.json", lambda stream: json.dump(record, stream))

    def findings(self, key: str, collection: str) -> dict[str, Any] | None:
        """What was found in a collection's result, if that is still as it was written."""
        try:
            record = json.loads((self.work / f"{key}.json").read_bytes())
            return dict(record["findings"]) if record["result"] == self._result(collection) else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def submissions(self, collection: str) -> list[str]:
        """Patterns for those that an earlier run has written. Others in that folder are the user's."""
        try:
            names = json.loads((self.folder / collection / "run.json").read_bytes())["submissions"]
            return [f"submissions/{glob.escape(Path(name).name)}.csv" for name in names]
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def _result(self, collection: str) -> str:
        files = sorted(path for path in (self.folder / collection).rglob("*") if path.suffix in (".csv", ".json"))
        sizes = [(path.name, path.stat().st_size) for path in files]
        return key_of(sizes, (self.folder / collection / "run.json").read_text("utf-8"))
