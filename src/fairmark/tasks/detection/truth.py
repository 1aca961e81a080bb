"""The scans that count, their lesions, and the findings to ignore."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from zlib_ng import zlib_ng

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, Problem, count, some
from fairmark.core.inputs import Listing
from fairmark.core.limits import MAX_SITES
from fairmark.core.names import in_order
from fairmark.io.typos import tidy
from fairmark.io.volumes import volume_stem
from fairmark.tasks.detection.files import Side, SideReader
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.points import points_stem
from fairmark.tasks.detection.points.columns import as_lesions, system_in_column
from fairmark.tasks.detection.points.labels import LYMPH_NODE, SITES, lesions_of, site_named
from fairmark.tasks.detection.points.rows import AXES, MOST_FAULTS, Points, translated
from fairmark.tasks.detection.rules import DEFAULT_RADIUS, LUNA16, MatchingRules
from fairmark.tasks.detection.unlisted import unlisted_in_truth


@dataclass(frozen=True, eq=False)
class TrueLesions:
    side: Side
    listing: Listing | None
    scans: list[str]
    lesions: pl.DataFrame  # in an order that does not depend on the files'
    findings: pl.DataFrame  # to ignore
    problems: list[Problem]
    paths: list[Path]

    @cached_property
    def sites(self) -> list[str]:
        return in_site_order(set(self.lesions["site"].unique()) - {""})

    def fingerprints(self, masks: Sequence[int]) -> dict[str, str]:
        """Tells one truth from another, however it was saved. Stored results hold it, so it must not change."""
        sums = list(masks)
        for rows in (self.lesions, self.findings):
            cloud, names = Cloud.of(rows), rows["site"].unique()
            sites = rows["site"].replace_strict(names, [zlib_ng.crc32(n.casefold().encode()) for n in names], default=0)
            numbers = np.column_stack([cloud.places, rows["span", "reach"].fill_null(0).to_numpy(), sites.to_numpy()])
            numbers = np.rint(numbers * 1000).astype("<i8")
            numbers = numbers[np.lexsort((*numbers.T, cloud.scans))]
            by_scan = np.split(numbers, np.bincount(cloud.scans, minlength=len(self.scans)).cumsum()[:-1])
            sums = [zlib_ng.crc32(scan.tobytes() + b".", before) for scan, before in zip(by_scan, sums, strict=True)]
        return {scan: f"{checksum:08x}" for scan, checksum in zip(self.scans, sums, strict=True)}


@dataclass(frozen=True)
class TruthReader:
    rules: MatchingRules
    radius: float | None = None
    frame: str | None = None
    version_1: bool = False  # of the scoring rules; the package's docstring lists the differences

    def read(self, given: Any, listing: Listing | None, ignore: Any) -> TrueLesions:
        """A fault in a row is among the problems, so that `check` can go on."""
        listing = listing and listing.renamed(lambda name: volume_stem(name) or points_stem(name) or name)
        reader = SideReader(
            listing.rows if listing else (), self.shape, "diameter", self.frame, version_1=self.version_1
        )
        if listing and len(listing.rows) == 1 and not isinstance(given, Path):
            reader = replace(reader, only_scan=next(iter(listing.rows)))
        side = reader.read(_name(given, "the truth"), {"": given})
        if listing:
            listing.check_header(side.scans.__contains__)
        scans = list(listing.rows) if listing else in_order(side.scans)
        if not scans:
            raise InputError(
                f"{side.name} names no scan.",
                Message("Check the path, or list the scans in {cases}."),
            )
        lesions = self.sized(on_scans(side, scans))
        unlisted = unlisted_in_truth(side, listing, strict=not self.version_1)
        problems = [*_errors(side, scans), *side.warnings, *unlisted, *self._warnings(lesions)]
        problems += () if self.version_1 else _twin_scans(side, scans)
        findings, paths = lesions.clear(), side.paths
        if ignore is not None:
            lone = scans[0] if side.is_one_scan else None
            shape = partial(self.shape, is_truth=False)
            reader = replace(reader, known=set(scans), shape=shape, table_frame=side.table_frame, only_scan=lone)
            other = reader.read(_name(ignore, "ignore"), {"": ignore})
            findings, paths = self.sized(on_scans(other, scans)), paths + other.paths
            problems += [*_errors(other, scans), *other.warnings]
        problems += self._on_ignoring(ignore, findings)
        return TrueLesions(
            side, listing, scans, _in_fixed_order(lesions), findings, list(dict.fromkeys(problems)), paths
        )

    @property
    def default_radius(self) -> float:
        return self.radius or (0.0 if self.rules.as_the_program else DEFAULT_RADIUS)

    def shape(self, points: Points, *, is_truth: bool = True) -> pl.DataFrame:
        if not self.version_1:
            points.stated = points.stated or system_in_column(points)
            points = as_lesions(points, has_radius=self.radius is not None, is_truth=is_truth)
        return lesions_of(points, lone_ends=self.rules.as_the_program)

    def sized(self, rows: pl.DataFrame) -> pl.DataFrame:
        radius = pl.col("span") / 2 if self.rules.as_the_program else pl.col("reach")
        if self.rules is LUNA16:
            radius = pl.when(pl.col("diameter") < 0).then(DEFAULT_RADIUS).otherwise(radius)
        rows = rows.with_columns(site=_spelled_alike(rows, str if self.version_1 else tidy))
        counted = (pl.col("site") != LYMPH_NODE) | (not self.rules.as_the_program)
        return rows.with_columns(
            radius=radius.fill_null(self.default_radius), by_default=radius.is_null(), counted=counted
        )

    def _warnings(self, lesions: pl.DataFrame) -> Iterator[Problem]:
        if len(sizeless := lesions.filter(pl.col("by_default") | pl.col("reach").is_null())):
            radii = some(f"{radius:g} mm" for radius in sizeless["radius"].unique().sort())
            cause = f"{count(len(sizeless), 'lesion')} of {len(lesions):,} with only a centre: {_at(sizeless)}."
            yield Problem(
                "warning",
                cause,
                Message("The radius of each is {}. Give its size, or set it with {radius}.", radii),
            )
        if len(twins := lesions.filter(~pl.struct("case", *AXES).is_first_distinct())):
            cause = f"{count(len(twins), 'lesion')} with the centre of an earlier one: {_at(twins)}."
            yield Problem("warning", cause, "Each counts as a separate lesion. Delete any that is a copy.")

    def _on_ignoring(self, ignore: Any, findings: pl.DataFrame) -> Iterator[Problem]:
        if ignore is not None and not len(findings):
            cause = f"{_name(ignore, 'ignore')} holds no finding in any scan that is scored, so nothing is ignored."
            yield Problem("warning", cause, "Check that it is the right list.")
        if ignore is None and self.rules is LUNA16:
            yield Problem(
                "warning",
                Message("Without {ignore}, marks on LUNA16's excluded findings are false positives."),
                Message("To compare with its published results, pass {ignore} annotations_excluded.csv."),
            )


def on_scans(side: Side, scans: Sequence[str]) -> pl.DataFrame:
    """A side's rows in these scans, each with the number of its `scan`."""
    rows = pl.concat(side.rows)
    numbered = rows.with_columns(scan=pl.col("case").cast(pl.Enum(scans), strict=False).to_physical())
    return numbered.drop_nulls("scan").rechunk()


def _name(given: Any, otherwise: str) -> str:
    return str(given) if isinstance(given, Path) else otherwise


def _at(rows: pl.DataFrame) -> str:
    file, line = rows["file"][0], rows["line"][0]
    unit = "point" if ".json" in file.casefold() else "row" if file == "the truth" else "line"
    return f"{file}, {unit} {line}" + (" is the first" if len(rows) > 1 else "")


def _twin_scans(side: Side, scans: Sequence[str]) -> list[Problem]:
    """A typo in one row would make a second scan, whose lesion no entry could find."""
    firsts: dict[str, str] = {}
    for scan in dict.fromkeys([*scans, *side.scans]):
        if (first := firsts.setdefault(tidy(scan), scan)) != scan:
            cause = f"{side.name} names the scan '{scan}', and there is also a scan '{first}'."
            return [Problem("error", cause, "Use one spelling if they are one scan. Otherwise rename one.")]
    return []


def _errors(side: Side, scans: Sequence[str]) -> list[Problem]:
    return [Problem.of(fault) for scan in scans for fault in side.faults.get(scan, ())[:MOST_FAULTS]]


def in_site_order(found: set[str]) -> list[str]:
    return [site for site in SITES.values() if site in found] + in_order(found - set(SITES.values()))


def _spelled_alike(rows: pl.DataFrame, tidied: Callable[[str], str]) -> pl.Series:
    """Sites that differ in letter case alone, once they are tidied, are one."""
    sites = translated(rows["site"], lambda site: site_named(tidied(site)))
    spellings = {site.casefold(): site for site in sites.unique().sort()}
    if ALL in spellings:
        place = _at(rows.filter(sites.str.to_lowercase() == ALL).head(1))
        raise InputError(f"{place}: the site is '{ALL}', which is reserved for all sites together.", "Rename it.")
    if len(spellings) > MAX_SITES:
        raise InputError(
            f"{rows['file'][0]}: the lesions have {len(spellings):,} sites, past the limit of {MAX_SITES}.",
            "Name the organ or kind of each lesion, or leave the column out.",
        )
    return translated(sites, lambda site: spellings[site.casefold()])


def _in_fixed_order(lesions: pl.DataFrame) -> pl.DataFrame:
    """Where two matchings tie, this order decides. Coordinates come last, as they differ between RAS and LPS."""
    x, y, z = (pl.Series(axis) for axis in Cloud.of(lesions).places.T)
    return lesions.sort("scan", pl.col("radius").round(6), "site", "label", x, y, z, "line")
