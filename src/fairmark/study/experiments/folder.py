"""`fairmark experiment` writes one folder. It never writes into a folder that holds other files.

Each collection gets an ordinary result folder under its name. It is scored from the pooled predictions of all folds,
with `fold`, `model` and `descriptor` as strata. It also holds `truth.csv` with the words of the test images, and
`submissions/` with each cell's scores, so that you can score them in other ways. If the file no longer names a
collection, its folder is left as it is.

`experiment.json` has the format and its version, and the text of the experiment's file. `_work/` holds each finished
fold, and deleting it costs only time. During a run it also holds the features, which take 4 bytes for each value of
each region. For the blocks of a few thousand images, that is several gigabytes.
"""

from __future__ import annotations

import glob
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
from fairmark.io.checksums import checksum, key_of
from fairmark.io.folders import (
    check_folder,
    check_version,
    create,
    publish,
    record_in,
    write_record,
    write_tables,
    writing_to,
)
from fairmark.io.single_file import replacing, write_file

FORMAT = "fairmark-experiment"
FORMAT_VERSION = 1
RECORD = "experiment.json"
OUTPUTS = {
    "report.html": "Precision, recall and F1 with confidence intervals, as in Tables 2 and 3 of Athanasakos, "
    "Stathopoulos and Jose (2010). It also has the tests against the best cell, the times, the chosen settings, and "
    "the three analyses below.",
    "cells.csv": "A row for each `collection` and `algorithm`, with its `model`, `descriptor`, `features` and metrics. "
    "A ranked metric also has the ends of its confidence interval, in columns that end in `_low` and `_high`. "
    "`fit_seconds`, `predict_seconds`, `fit_cpu_seconds` and `predict_cpu_seconds` are means over the folds. "
    "`failure` says why a cell failed.",
    "folds.csv": "The times of each `fold`, and its chosen `settings` as JSON. The time to fit includes tuning, but "
    "not describing the images.",
    "failures.log": "The tracebacks, if a cell failed.",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """One model's scores on one fold."""

    images: Ints  # places in the collection
    scores: Floats  # [image, word]
    metadata: Mapping[str, Any]  # its settings and times


@dataclass(frozen=True)
class ExperimentFolder:
    path: Path

    @property
    def work(self) -> Path:
        """No collection's name starts with _."""
        return self.path / "_work"

    @property
    def features(self) -> Path:
        return self.work / "features"

    def check(self) -> None:
        check_folder(self.path, RECORD, FORMAT, "an earlier experiment")
        if record := record_in(self.path / RECORD, FORMAT):
            check_version(self.path, record.get("format_version"), FORMAT_VERSION)

    def open(self, *, fresh: bool) -> None:
        """Mark the folder as ours, and clear away what a kill has left half written."""
        if not (self.path / RECORD).exists():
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

        publish(self.path, fill, list(OUTPUTS))

    def save_prediction(self, key: str, prediction: Prediction) -> None:
        with writing_to(self.work):
            self.work.mkdir(exist_ok=True)
            with replacing(self.work / f"{key}.npz") as file:
                metadata = json.dumps(prediction.metadata, default=str)
                np.savez(file, images=prediction.images, scores=prediction.scores, facts=metadata)

    def prediction(self, key: str) -> Prediction | None:
        """None also for one that is damaged, which the zip's checksums show."""
        try:
            with (self.work / f"{key}.npz").open("rb") as stream, np.load(stream) as saved:
                return Prediction(saved["images"], saved["scores"], json.loads(saved["facts"].item()))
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
        """Glob patterns for the submissions that an earlier run wrote. Other files in that folder are the user's."""
        try:
            names = json.loads((self.path / collection / "run.json").read_bytes())["submissions"]
            return [f"submissions/{glob.escape(Path(name).name)}.csv" for name in names]
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def _result(self, collection: str) -> str:
        files = sorted(path for path in (self.path / collection).rglob("*") if path.suffix in (".csv", ".json"))
        return key_of([(path.name, checksum(path)) for path in files])
