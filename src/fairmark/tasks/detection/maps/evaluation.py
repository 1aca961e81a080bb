"""The evidence has a row for each lesion and each blob, with the same columns as for points and a few more.

Lesions and blobs are numbered from 1 in each scan, and their position is their centre of mass.

| Further column | Meaning |
|---|---|
| `voxels`, `volume`, `diameter` | The size in voxels and in ml, and the diameter in mm of a ball with that volume. |
| `overlap` | The IoU with its partner. Without a partner, the highest IoU with anything on the other side. |
| `grade` | The highest label in a lesion. |
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Ints
from fairmark.core.combine import ALL
from fairmark.core.errors import Message, Problem, about
from fairmark.core.scores import RANKED, Scores
from fairmark.core.status import answer_statuses
from fairmark.io.volumes.volume import Grid
from fairmark.tasks.base import Prepared
from fairmark.tasks.custom_metrics import with_custom_metrics
from fairmark.tasks.detection.counts import LESIONS, MARKS
from fairmark.tasks.detection.geometry import Cloud, nearest
from fairmark.tasks.detection.maps.blobs import NO_BLOBS, Blobs
from fairmark.tasks.detection.maps.matching import match
from fairmark.tasks.detection.maps.sides import Maps, Scan, TrueMasks, missing
from fairmark.tasks.detection.metrics import CATALOGUE, scored_by
from fairmark.tasks.detection.rules import MatchingRules

Volumes = Prepared[TrueMasks, Maps]

_NO_TEXT = pl.lit(None, pl.String)


def problems_of(prepared: Volumes) -> list[Problem]:
    problems, cases = list(prepared.problems), np.array(prepared.truth.cases, object)
    for (name, answer), skipped in zip(prepared.answers.items(), prepared.skipped, strict=True):
        if len(lacking := cases[~answer.named & ~skipped]):
            problems += about(name, [missing(name, lacking.tolist(), len(cases))])
    kinds = {len(scan.lesions) > 0 for scan in prepared.truth.data.scans.values()}
    if len(kinds) == 1 and not prepared.job.metrics:
        cause = f"{'Every' if any(kinds) else 'No'} scan of the truth has a lesion, so auroc and the score are empty."
        mend = Message("Add the masks of the other kind of scan, or choose another {metric}.")
        problems.append(Problem("warning", cause, mend))
    return problems


def evaluate(prepared: Volumes, rules: MatchingRules) -> Scores:
    job, scans = prepared.job, prepared.truth.data.scans
    metrics = CATALOGUE.read_all(job.metrics or [*rules.ranked_by, *rules.also_scored])
    statuses = _statuses(prepared)[:, :, None, None]
    tables = [_evidence(name, scans, answer.data, rules) for name, answer in prepared.answers.items()]
    scores = prepared.scores(
        (ALL,),
        metrics[:1],
        np.full(statuses.shape, np.nan),
        statuses,
        evidence={name: pl.concat([one[name] for one in tables]) for name in (LESIONS, MARKS)},
        problems=tuple(problems_of(prepared)),
        options={RANKED: [] if job.metrics else list(rules.ranked_by), "rules_follow": rules.follows},
        fingerprints={case: scan.fingerprint for case, scan in scans.items()},
    )
    return with_custom_metrics(
        scored_by(scores, metrics), job.custom_metrics, lambda rows: (rows[LESIONS], rows[MARKS])
    )


def _statuses(prepared: Volumes) -> NDArray[np.uint8]:
    """[algorithm, scan]"""
    answers, cases = prepared.answers.values(), prepared.truth.cases
    invalid = np.array([[case in answer.data.invalid for case in cases] for answer in answers])
    return answer_statuses(prepared.skipped, invalid, np.array([answer.named for answer in answers]))


def _evidence(algorithm: str, scans: Mapping[str, Scan], maps: Maps, rules: MatchingRules) -> dict[str, pl.DataFrame]:
    assert rules.least_overlap is not None
    true, marked = [scan.lesions for scan in scans.values()], [maps.blobs.get(case, NO_BLOBS) for case in scans]
    matches = [match(*sides, rules.least_overlap) for sides in zip(true, marked, strict=True)]
    (lesions, centres), (blobs, points) = (_described(algorithm, scans, side) for side in (true, marked))
    finders, targets = np.concatenate([m.finders for m in matches]), np.concatenate([m.targets for m in matches])
    found = finders >= 0
    rows = (points.scans.searchsorted(centres.scans) + finders)[found]  # of the blobs that detect
    scores, hit = np.full(len(lesions), np.nan), np.bincount(rows, minlength=len(blobs)) > 0
    scores[found] = blobs["value"].to_numpy()[rows]
    is_false = ~hit & ((targets < 0) | rules.further_marks_are_false)
    place, size = ("x", "y", "z", "frame"), ("voxels", "volume")
    return {
        LESIONS: lesions.select(
            "algorithm",
            "case",
            pl.col("number").cast(pl.String).alias("lesion"),
            _NO_TEXT.alias("site"),
            *place,
            "diameter",
            radius=pl.lit(None, pl.Float64),
            counted=pl.lit(value=True),
            fate=pl.Series(np.where(found, "detected", "missed"), dtype=pl.String),
            distance=pl.when(pl.col("volume").is_not_null()).then(_numbers(nearest(centres, points))),
            mark=_from_one(finders),
            score=_numbers(scores),
            mark_site=_NO_TEXT,
            **{name: pl.col(name) for name in size},
            overlap=_numbers(np.concatenate([m.lesion_overlaps for m in matches])),
            grade=pl.col("value").cast(pl.Int64),
        ),
        MARKS: blobs.select(
            "algorithm",
            "case",
            pl.col("number").alias("mark"),
            _NO_TEXT.alias("site"),
            *place,
            score="value",
            fate=pl.Series(np.select([hit, targets >= 0], ["hit", "duplicate"], "false"), dtype=pl.String),
            lesion=_from_one(targets).cast(pl.String),
            fp=pl.Series(is_false.astype(np.int64)),
            **{name: pl.col(name) for name in ("diameter", *size)},
            overlap=_numbers(np.concatenate([m.blob_overlaps for m in matches])),
        ),
    }


def _described(algorithm: str, scans: Mapping[str, Scan], side: Sequence[Blobs]) -> tuple[pl.DataFrame, Cloud]:
    """A row for each blob, scan by scan. Its diameter is that of a ball of its volume."""
    grids, counts = [scan.volume.grid for scan in scans.values()], np.array([len(blobs) for blobs in side])
    owners, voxels = np.arange(len(side)).repeat(counts), np.concatenate([blobs.sizes for blobs in side])
    places = np.concatenate([blobs.centres(grid) for blobs, grid in zip(side, grids, strict=True)])
    volumes = voxels * np.array([_voxel_volume(grid) for grid in grids])[owners]
    columns: dict[str, Any] = {
        "algorithm": pl.Series([algorithm] * len(owners), dtype=pl.String),
        "case": pl.Series(list(scans))[owners],
        "number": np.arange(len(owners)) - (counts.cumsum() - counts)[owners] + 1,
        **dict(zip("xyz", places.T, strict=True)),
        "frame": pl.Series(["RAS" if grid.known == "position" else "image" for grid in grids])[owners],
        "voxels": voxels,
        "volume": _numbers(volumes / 1000),
        "diameter": _numbers(np.cbrt(6 / np.pi * volumes)),
        "value": np.concatenate([blobs.values for blobs in side]),
    }
    return pl.DataFrame(columns), Cloud(owners, places)


def _voxel_volume(grid: Grid) -> float:
    """In cubic millimetres, if the file states a spacing."""
    return np.nan if grid.known == "shape" else float(grid.spacing.prod())


def _numbers(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def _from_one(places: Ints) -> pl.Series:
    """Empty for -1."""
    return pl.Series(places + 1, dtype=pl.Int64).replace(0, None)
