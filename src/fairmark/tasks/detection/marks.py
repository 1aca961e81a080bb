"""One algorithm's marks in the scans that count, and what there is to say of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.errors import InputError, Problem, about, count, some
from fairmark.core.names import in_order, look_alikes, paired
from fairmark.core.task import Submission
from fairmark.formats.points.labels import is_diameter_point, site_in, site_named
from fairmark.formats.points.rows import MOST_FAULTS, Points, translated
from fairmark.tasks.detection.layout import Side, SideReader
from fairmark.tasks.detection.truth import Truth, on_scans

_SCORE_LIKE = re.compile(r"prob|conf|score|pred|logit|likel", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Marks:
    side: Side
    rows: pl.DataFrame  # an invalid scan has none
    named: Flags  # [scan]: it has a file or a row
    invalid: Flags  # [scan]
    problems: list[Problem]

    @property
    def submitted(self) -> Flags:
        return self.named | self.side.lists_scans

    @property
    def scored(self) -> bool:
        """Whether every mark has a score."""
        return not self.rows["score"].has_nulls()


def read_marks(submission: Submission, truth: Truth, frame: str | None) -> Marks:
    lone = truth.scans[0] if len(truth.scans) == 1 else None
    # Entrants must not learn of the unlisted scans, but a lone file of one must not pass for the scan that counts.
    known = {*truth.scans, *(truth.side.scans if lone else ())}
    reader = SideReader(known, marks_of, "score", frame, truth.side.table_frame, lone)
    side = reader.read(submission.name, submission.parts)
    problems = [*side.warnings, *_strays(side, truth)]
    for scan in truth.scans:
        for fault in side.faults.get(scan, ())[:MOST_FAULTS]:
            if not side.paths:  # wrong data in memory is a fault in the calling program, which a score would hide
                raise fault
            problems.append(Problem.lost(scan, fault))
    rows = on_scans(side, truth.scans).filter(~pl.col("case").is_in(list(side.faults)))
    spellings = {site.casefold(): site for site in truth.sites}
    sites = translated(rows["site"], lambda text: spellings.get(site_named(text).casefold(), site_named(text)))
    rows = rows.with_columns(site=sites)
    if rows["score"].null_count() not in (0, len(rows)):
        bare = rows.filter(pl.col("score").is_null())["file"].unique(maintain_order=True)
        cause = f"{some(bare, 3)}: the marks have no scores, and {side.name}'s others have."
        problems.append(Problem("warning", cause, "So no score is used. Give every mark one."))
        rows = rows.with_columns(score=pl.lit(None, pl.Float64))
    named, invalid = (np.array([scan in own for scan in truth.scans]) for own in (side.scans, side.faults))
    return Marks(side, rows, named, invalid, about(side.name, problems))


def marks_of(points: Points) -> pl.DataFrame:
    rows = points.rows
    if rows["score"].has_nulls() and (columns := [name for name in points.unused if _SCORE_LIKE.search(name)]):
        points.warn(f"{points.source}: the column {some(columns)} is not used.", "If it holds scores, call it score.")
    if (rows["label"] == "").all():
        return rows
    labels = set(rows["label"].to_list())
    if any(map(is_diameter_point, labels)):
        points.warn(
            f"{points.source} has the ends of diameters (_D1, _D2), and each is a mark like any other.",
            "Give one point a lesion. If this is the truth, it comes first.",
        )
    if not any(map(site_in, labels)):
        return rows
    sites = pl.when(pl.col("site") == "").then(translated(rows["label"], site_in)).otherwise("site")
    return rows.with_columns(site=sites)


def _strays(side: Side, truth: Truth) -> Iterator[Problem]:
    listed = set(truth.scans)
    if not (strays := in_order([scan for scan in side.scans if scan not in listed])):
        return
    twins = look_alikes(strays, [scan for scan in truth.scans if scan not in side.scans])
    where = truth.listing.source if truth.listing else "the truth"
    cause = f"{side.name} names {count(len(strays), 'scan')} that {where} does not list: {some(strays, 3)}."
    cause += f" It has {paired(twins)}." if twins else ""
    if len(strays) == len(side.scans):
        raise InputError(
            f"{cause} It names none that is listed, such as {truth.scans[0]}.",
            "Ids are text, so spell them alike. A table names its scans in a column called case.",
        )
    mend = "Their marks are not counted. " + (
        "List them, or spell them alike." if truth.listing else "To count scans without lesions, list all in --cases."
    )
    yield Problem("warning", cause, mend)
