"""nnU-Net's `summary.json`, of version 1 or 2, is read as a long table.

Give the file, or the folder that holds it, and the algorithm takes the folder's name. A model's folder with
`fold_0/validation/summary.json` and so on, or those files themselves, is one algorithm with `fold` as a stratum.

Dice is ranked first and IoU second. `-m hd95` ranks the distances that version 1 writes. The labels are the targets:
the region `(1, 2)` is called `1+2`, and the background is left out.
"""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl

from fairmark.core.case_ids import without_extension
from fairmark.core.errors import InputError
from fairmark.core.metric_names import MetricNames
from fairmark.core.status import Status
from fairmark.io.json_text import json_errors, without_repeats
from fairmark.io.sheets import Sheet

_FILE = "summary.json"
_FOLD = re.compile(r"fold_\d+")
_USUAL = ("Dice", "IoU", "Jaccard")  # ranked unless -m names others
_SPELLINGS = {"Avg. Surface Distance": "asd", "Avg. Symmetric Surface Distance": "assd"}
_TRUE_VOXELS = ("n_ref", "Total Positives Reference")
_BACKGROUND = "0"  # which nnU-Net leaves out of its own mean


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]', text))


def summaries_in(folder: Path) -> list[Path]:
    """Its own summary, that of a fold's validation, or those of all a model's folds."""
    patterns = (_FILE, *(f"{fold}validation{raw}/{_FILE}" for fold in ("", "fold_[0-9]*/") for raw in ("", "_raw")))
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in patterns)), [])


def fold_of(path: Path) -> Path | None:
    """The folder fold_0 of model/fold_0/validation/summary.json."""
    validation = Path(os.path.abspath(path)).parent  # noqa: PTH100 (a link keeps its own name)
    is_validation = path.name == _FILE and validation.name in ("validation", "validation_raw")
    return validation.parent if is_validation and _FOLD.fullmatch(validation.parent.name) else None


def home_of(path: Path) -> Path:
    """The path that names a file's algorithm: for a summary its folder, or the model's whose fold it is."""
    if fold := fold_of(path):
        return fold.parent
    return path.parent if path.name == _FILE else path


def read_summary(path: Path, text: str, names: MetricNames) -> Sheet:
    with json_errors(str(path)):
        summary = json.loads(text, object_pairs_hook=without_repeats(str(path)))
    try:
        entries = summary["metric_per_case"] if "metric_per_case" in summary else summary["results"]["all"]
        files = [entry.get("reference_file") or entry.get("reference") or entry["prediction_file"] for entry in entries]
        cases = [PureWindowsPath(file).name for file in files]  # which takes both kinds of slash
        cases = list(map(without_extension, cases if len(set(cases)) == len(cases) else files))
        rows = [
            (number, case, *score)
            for number, (case, entry) in enumerate(zip(cases, entries, strict=True), 1)
            for score in _scores(entry.get("metrics", entry), names)
        ]
    except (KeyError, TypeError, AttributeError, OverflowError):
        raise InputError(
            f"{path} is JSON, but holds no scores by case as nnU-Net's summary.json does.",
            "Give that file, or a table with the columns algorithm, case and one for each metric.",
        ) from None
    if not rows:
        raise InputError(f"{path} holds no case with a Dice or another score.", "Check that nnU-Net has finished.")
    schema = {"entry": pl.Int64, **dict.fromkeys(["case", "target", "metric", "value", "status"], pl.String)}
    table = pl.DataFrame(rows, schema, orient="row")
    if fold := fold_of(path):
        table = table.with_columns(fold=pl.lit(fold.name))
    return Sheet(str(path), table.drop("entry").to_dict(), table["entry"], unit="entry")


def _scores(labels: Mapping[str, Any], names: MetricNames) -> Iterator[tuple[str, str, str, str]]:
    """Each target, metric, value and status of one case."""
    for label, metrics in labels.items():
        if not isinstance(metrics, dict) or (label == _BACKGROUND and len(labels) > 1):  # version 1 has paths here too
            continue
        overlap = next((metrics[name] for name in _USUAL if name in metrics), 0)
        is_absent = overlap is None or math.isnan(overlap)
        is_spurious = overlap == 0 and any(metrics.get(name) == 0 for name in _TRUE_VOXELS)
        for name, value in metrics.items():
            if name in _USUAL or names.asked:
                status = str(Status.ABSENT) if is_absent else str(Status.SPURIOUS) if is_spurious else ""
                is_empty = value is None or (isinstance(value, float) and math.isnan(value))
                # An empty distance of a false finding is left for the ranking to charge.
                status = "" if is_spurious and is_empty else status
                yield _target(label), _SPELLINGS.get(name) or name, str(value), status


def _target(label: str) -> str:
    """A region, which nnU-Net writes as (1, 2, 3), is 1+2+3."""
    members = re.findall(r"(?<![\w.])\d+", label)
    return "+".join(members) if label.startswith(("(", "[")) and members else label
