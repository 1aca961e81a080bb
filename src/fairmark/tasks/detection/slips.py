"""Slips in a submission that leave it scorable, and its score meaningless."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.errors import Lack, Problem, count, some
from fairmark.tasks.detection.geometry import Cloud, nearest
from fairmark.tasks.detection.marks import Marks
from fairmark.tasks.detection.truth import Truth

_MIRRORS = {
    "x and y negated, as between RAS and LPS": np.diag([-1.0, -1, 1]),
    "x negated": np.diag([-1.0, 1, 1]),
    "y negated": np.diag([1.0, -1, 1]),
    "z negated": np.diag([1.0, 1, -1]),
    "x and z exchanged": np.eye(3)[::-1],
}


def mirrored(name: str, lesions: pl.DataFrame, marks: pl.DataFrame, mend: str) -> Iterator[Problem]:
    """Where most lesions are missed, and a mirror brings the marks far nearer."""
    centres, points = Cloud.of(lesions), Cloud.of(marks)
    marked = np.isin(centres.scans, points.scans)
    centres, radii = centres[marked], np.maximum(lesions["radius"].to_numpy()[marked], 1)
    as_given = nearest(centres, points) / radii
    if 2 * (as_given < 1).sum() >= len(radii):
        return
    for how, mirror in _MIRRORS.items():
        turned = nearest(Cloud(centres.scans, centres.places @ mirror), points) / radii
        before, after = int((as_given < 1).sum()), int((turned < 1).sum())
        more_hits = after > 3 * before and 10 * (after - before) >= len(radii)
        if more_hits or np.median(turned) < min(3, np.median(as_given) / 5):
            frames = [some(rows["frame"].unique().sort()) for rows in (lesions, marks)]
            yield Problem(
                "warning",
                f"The marks of {name} fit far better mirrored, with {how}: they then hit {after:,} of "
                f"{count(len(radii), 'lesion')}, and now {before:,}.",
                f"They are scored as they are: the truth in {frames[0]}, and the marks in {frames[1]}. {mend}",
                revealing=True,
            )
            return


def unanswered(truth: Truth, marks: Marks, skipped: Flags) -> Iterator[Problem]:
    name, scans = marks.side.name, np.array(truth.scans, object)
    if (missing := ~marks.submitted & ~skipped).any():
        cause = f"{name} lacks {missing.sum():,} of the {count(len(scans), 'scan')}: {some(scans[missing], 3)}."
        yield Lack("warning", cause, "They are missing, and count as having no mark.")
    # A table cannot tell a scan without marks from one that was never looked at.
    due = np.isin(np.arange(len(scans)), truth.lesions["scan"].to_numpy()) & ~skipped
    if (silent := due & marks.submitted & ~marks.named).any() and 2 * silent.sum() >= due.sum():
        cause = f"{name} has no mark in {silent.sum():,} of the {count(int(due.sum()), 'scan')} with lesions: "
        mend = "Those lesions are missed. If these marks are of one fold, list only its scans in --cases."
        yield Problem("warning", f"{cause}{some(scans[silent], 3)}.", mend, revealing=True)
