"""The list of scans decides which false marks count, and how many scans the false positives are divided by.

- **With `--cases`,** the listed scans are scored. Marks and lesions in any other scan are left out, with a warning.
- **Without it,** the scans that the truth names are scored. The truth can name a healthy scan with a row or a file that
  has no points. A submission that names another scan is refused, because that scan could be healthy or could be outside
  the test set. If there are no marks in it and no metric needs a curve, that is only a warning.

An unlisted name is refused if it differs from a listed one only in letter case, leading zeros, separators, folder or
extension. A submission without any listed scan is refused too. So is a truth with two names that look like a typing
mistake, such as `a` and `a.`. `--masks` and `--ignore` do not add scans, because they often cover a whole data set.

A hosted challenge never refuses an upload for naming an unlisted scan, because that would show the entrant which scans
are healthy. Instead, a phase must have `cases` if its inputs include scans that its truth does not name.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from fairmark.core.errors import Message, Problem, count, some
from fairmark.core.inputs import Listing
from fairmark.core.names import in_order, look_alikes, paired
from fairmark.core.suggestions import words_and_numbers
from fairmark.io.typos import tidy
from fairmark.tasks.detection.files import Side

_SPELL = "Ids are compared as text, so spell them the same way."


class UnlistedEmptyScans(Problem):
    """A warning of unlisted scans without marks. They change the false positives a scan, and so stop a FROC curve."""


def unlisted_in_truth(side: Side, listing: Listing | None, *, strict: bool) -> Iterator[Problem]:
    if not listing or not (strays := [scan for scan in side.scans if scan not in listing.rows]):
        return
    unnamed = [scan for scan in listing.rows if scan not in side.scans]
    twins = look_alikes(unnamed, strays)
    cause = f"{listing.source} does not list {len(strays):,} of the truth's {count(len(side.scans), 'scan')}: "
    cause += f"{some(strays, 3)}." + (f" It has {paired(twins)}." if twins else "")
    if len(strays) == len(side.scans) or (strict and _respelled(strays, listing.rows)):
        yield Problem("error", cause, "Ids are compared as text, so spell them as the truth does.")
    else:
        yield Problem(
            "warning", cause, "Their lesions are left out. A listed scan that the truth does not name has no lesions."
        )


def unlisted_in_submission(
    side: Side, scans: Sequence[str], listing: Listing | None, *, hides_truth: bool, strict: bool
) -> Iterator[Problem]:
    """Without a list, such a scan is either healthy or no part of the test, and only the user knows which.

    It is not simply counted: an entry could then invent scans, and so lower its false positives a scan.
    """
    listed = set(scans)
    if not (strays := in_order([scan for scan in side.scans if scan not in listed])):
        return
    unnamed = [scan for scan in scans if scan not in side.scans]
    twins = look_alikes(strays, unnamed)
    where = "the truth" if not listing else "the list of cases" if hides_truth else listing.source
    cause = f"{side.name} names {count(len(strays), 'scan')} that {where} does not list: {some(strays, 3)}."
    cause += f" It has {paired(twins)}." if twins else ""
    if len(strays) == len(side.scans):
        mend = f"{_SPELL} A table names its scans in a column called case."
        healthy = Message("{} If they are scans without lesions, list every scan in {cases}.", mend, for_entrants=mend)
        cause += f" It names none that is listed, such as {scans[0]}."
        yield Problem("error", cause, mend if listing else healthy, safe=True)
    elif strict and (listing or not hides_truth) and (misspelt := _respelled(strays, scans)):
        yield Problem(
            "error", f"{side.name} spells scans differently from {where}: {paired(misspelt)}.", _SPELL, safe=True
        )
    elif not (listing or hides_truth):
        mend = Message("List all scans in {cases}, including those without lesions.")
        marks = sum(len(rows.filter(~pl.col("case").is_in(scans))) for rows in side.rows)
        if marks or not listed.issuperset(side.faults):
            cause += f" If they are scans without lesions, its {count(marks, 'mark')} there must count as false."
            yield Problem("error", cause, mend)
        else:
            cause += " It has no mark there, but false positives are divided by the number of scans."
            yield UnlistedEmptyScans("warning", cause, mend)
    else:
        mend = "Their marks are not counted. List those scans, or correct their spelling."
        yield Problem("warning", cause, mend, safe=bool(listing))


def _respelled(strays: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Each stray id that differs from another only in letter case, leading zeros, separators, folder or extension."""

    def key(name: str) -> tuple[str, ...]:
        stem = re.sub(r"^.*[/\\]|(\.[a-z][a-z0-9]{1,3})+$|\.0$", "", tidy(name).casefold())
        return words_and_numbers(stem)

    def folder(name: str) -> str:
        return name.replace("\\", "/").rpartition("/")[0]

    keyed = {key(name): name for name in others}
    twins = {stray: keyed[key(stray)] for stray in strays if key(stray) in keyed}
    # train/1 and test/1 are different scans.
    return {
        stray: twin
        for stray, twin in twins.items()
        if folder(stray) == folder(twin) or "" in map(folder, (stray, twin))
    }
