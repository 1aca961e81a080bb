"""Marks are checked for mistakes that would make their score meaningless.

They are refused if they miss their lesions by far, but would hit several with x and y negated, with one axis negated,
or with x and z swapped. Correct the files, or state the coordinate system with either option. If you have stated it, or
if the better fit could be chance, the marks are scored as they are, with a warning.

Every other fault is reported with its file and line:

| Fault | In the truth or `--ignore` | In a submission |
|---|---|---|
| A coordinate, size or score that is not a number | Refused. | The scan is `invalid`. |
| A repeated label, only one end of a diameter, or ends without a centre | Refused. | Each point is a mark. |
| A file of one scan that cannot be read | Refused. | The scan is `invalid`. |
| A table of many scans that cannot be read | Refused. | Refused. |
| Scores in only some of the files | | Refused, if a metric needs a curve. |
| A header without rows | There are no lesions. | There are no marks. |

A table that has no mark in half or more of the scans with lesions gets a warning, because it may be one fold of
several.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.errors import (
    InputError,
    Message,
    MissingCases,
    Problem,
    as_safe,
    count,
    raise_first_error,
    safe_to_show,
    some,
)
from fairmark.core.inputs import Submission
from fairmark.io.typos import tidy
from fairmark.tasks.base import Answer
from fairmark.tasks.detection.files import Side, SideReader
from fairmark.tasks.detection.geometry import Cloud, nearest
from fairmark.tasks.detection.points.columns import UnusedScores, check_marks, system_in_column, warn_of_unused_scores
from fairmark.tasks.detection.points.labels import is_diameter_point, site_in, site_named
from fairmark.tasks.detection.points.rows import MOST_FAULTS, Points, translated
from fairmark.tasks.detection.truth import TrueLesions, on_scans
from fairmark.tasks.detection.unlisted import unlisted_in_submission

_FAR = 5  # radii; a mark that far off lands in the lesion by chance less than once in a hundred times
_MIRRORS = {
    "x and y negated, as between RAS and LPS": np.diag([-1.0, -1, 1]),
    "x negated": np.diag([-1.0, 1, 1]),
    "y negated": np.diag([1.0, -1, 1]),
    "z negated": np.diag([1.0, 1, -1]),
    "x and z exchanged": np.eye(3)[::-1],
}


@dataclass(frozen=True, eq=False)
class Marks:
    side: Side
    rows: pl.DataFrame  # also those that could be read of an invalid scan
    named: Flags  # [scan]: it has a file or a row
    invalid: Flags  # [scan]

    @property
    def submitted(self) -> Flags:
        return self.named | self.side.lists_scans

    @property
    def in_invalid_scan(self) -> Flags:
        """[mark]: it is in an invalid scan, where it can be false but cannot detect."""
        return self.invalid[self.rows["scan"].to_numpy()]


def marks_reader(truth: TrueLesions, frame: str | None, *, version_1: bool) -> SideReader:
    lone = truth.scans[0] if len(truth.scans) == 1 else None
    # Entrants must not learn of the unlisted scans, but a lone file of one must not pass for the scan that counts.
    known = {*truth.scans, *(truth.side.scans if lone else ())}
    return SideReader(
        known,
        partial(marks_of, strict=not version_1),
        "score",
        frame,
        truth.side.table_frame,
        lone,
        version_1,
    )


def read_marks(submission: Submission, truth: TrueLesions, reader: SideReader, *, hides_truth: bool) -> Answer[Marks]:
    with safe_to_show():
        side, strict = reader.read(submission.name, submission.parts), not reader.version_1
    unlisted = list(unlisted_in_submission(side, truth.scans, truth.listing, hides_truth=hides_truth, strict=strict))
    for either in (truth.side, side):  # an empty file is read as one scan, whose name is then all that seems wrong
        if either.is_one_scan and either.empty_files and any(problem.level == "error" for problem in unlisted):
            raise InputError(
                f"{either.empty_files[0]} is empty.",
                "Save it again. A table without points needs its header.",
                safe=either is side,
            )
    raise_first_error(unlisted)
    problems = [*as_safe(side.warnings), *unlisted]
    for scan in truth.scans:
        for fault in side.faults.get(scan, ())[:MOST_FAULTS]:
            if not side.paths:  # wrong data in memory is a fault in the calling program, which a score would hide
                raise fault
            problems += as_safe([Problem.lost(scan, fault)])
    rows = on_scans(side, truth.scans)
    if not strict:
        rows = rows.filter(~pl.col("case").is_in(list(side.faults)))
    spellings = {site.casefold(): site for site in truth.sites}

    def as_in_the_truth(text: str) -> str:
        exact, tidied = site_named(text), site_named(tidy(text))
        return spellings.get(exact.casefold()) or spellings.get(tidied.casefold(), tidied)

    rows = rows.with_columns(site=translated(rows["site"], as_in_the_truth))
    if rows["score"].null_count() not in (0, len(rows)):
        bare = rows.filter(pl.col("score").is_null())["file"].unique(maintain_order=True)
        cause = f"{some(bare, 3)}: the marks have no scores, but {side.name}'s other marks do."
        problems.append(UnusedScores("warning", cause, "Give every mark a score, or none.", safe=True))
        rows = rows.with_columns(score=pl.lit(None, pl.Float64))
    named, invalid = (np.array([scan in scans for scan in truth.scans]) for scans in (side.scans, side.faults))
    return Answer(Marks(side, rows, named, invalid), list(map(side.folds.get, truth.scans)), problems, side.paths)


def marks_of(points: Points, *, strict: bool) -> pl.DataFrame:
    rows = points.rows
    if strict:
        check_marks(points)
        points.stated = points.stated or system_in_column(points)
    warn_of_unused_scores(points)
    if (rows["label"] == "").all():
        return rows
    labels = set(rows["label"].to_list())
    if any(map(is_diameter_point, labels)):
        points.warn(
            f"{points.source} has the ends of diameters (_D1, _D2), and each of them counts as a mark.",
            "Give one point for each lesion. If this file is the truth, give it first.",
        )
    if not any(map(site_in, labels)):
        return rows
    sites = pl.when(pl.col("site") == "").then(translated(rows["label"], site_in)).otherwise("site")
    return rows.with_columns(site=sites)


def mirrored(
    name: str, lesions: pl.DataFrame, marks: pl.DataFrame, mend: str, *, refuse: bool = False
) -> Iterator[Problem]:
    """Where most lesions are missed, and a mirror brings the marks far nearer.

    With `refuse` it is an error, unless it may be chance: the mirror must hit several lesions that were far missed.
    """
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
            is_error = refuse and more_hits and ((turned < 1) & (as_given > _FAR)).sum() > max(1, before)
            verb = "read" if is_error else "scored"
            yield Problem(
                "error" if is_error else "warning",
                f"The marks of {name} fit far better mirrored, with {how}: they would then hit {after:,} of "
                f"{count(len(radii), 'lesion')}, instead of {before:,}.",
                Message("They are {} as they are: the truth in {}, and the marks in {}. {}", verb, *frames, mend),
            )
            return


def unanswered(truth: TrueLesions, marks: Marks, skipped: Flags) -> Iterator[Problem]:
    name, scans = marks.side.name, np.array(truth.scans, object)
    if (missing := ~marks.submitted & ~skipped).any():
        cause = f"{name} lacks {missing.sum():,} of the {count(len(scans), 'scan')}: {some(scans[missing], 3)}."
        yield MissingCases("warning", cause, "They are missing, and count as having no mark.", safe=True)
    # A table cannot tell a scan without marks from one that was never looked at.
    due = np.isin(np.arange(len(scans)), truth.lesions["scan"].to_numpy()) & ~skipped
    if (silent := due & marks.submitted & ~marks.named).any() and 2 * silent.sum() >= due.sum():
        cause = f"{name} has no mark in {silent.sum():,} of the {count(int(due.sum()), 'scan')} with lesions: "
        mend = Message("Those lesions are missed. If these marks are of one fold, list only its scans in {cases}.")
        yield Problem("warning", f"{cause}{some(scans[silent], 3)}.", mend)
