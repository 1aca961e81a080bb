"""VISCERAL's labels give a lesion's site, its number and the kind of point.

In the truth, `LI_3_C` is the centre of liver lesion 3, and `LI_3_D1` and `LI_3_D2` are the two ends of its diameter.
Letter case is ignored. A point with any other label is a lesion with only a centre.

A mark can name its site in a `site` column. It can also use a label that is a site's code or name, with or without a
number.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from fairmark.core.errors import InputError
from fairmark.core.names import bare
from fairmark.tasks.detection.points.rows import AXES, SCHEMA, Points

LYMPH_NODE = "lymph node"
SITES = {"BO": "bone", "LU": "lung", "LI": "liver", "LN": LYMPH_NODE, "BR": "brain"}  # as in the paper's Table 3
_SPELLINGS = {bare(form): site for code, site in SITES.items() for form in (code, site, f"{site}s")}
_POINT = re.compile(r"(?P<lesion>(?P<site>.+)_\d+)_(?P<point>C|D\d*)", re.IGNORECASE)
_ANY_POINT = re.compile(rf"({'|'.join(SITES)})_\d+_", re.IGNORECASE)

# `reach` is from the centre to the farther end of the diameter, and `span` between the two ends.
LESION_SCHEMA = pl.Schema({**SCHEMA, "reach": pl.Float64(), "span": pl.Float64()})


def site_named(text: str) -> str:
    return _SPELLINGS.get(bare(text), text)


def site_in(label: str) -> str:
    """One of VISCERAL's five, where a label starts with it: LI_3, LI-3, liver."""
    return _SPELLINGS.get(bare(re.split(r"\d", label)[0]), "")


def is_diameter_point(label: str) -> bool:
    return bool((parts := _POINT.fullmatch(label)) and parts["point"].upper() != "C")


def lesions_of(points: Points, *, lone_ends: bool = False) -> pl.DataFrame:
    """A row for each lesion, and any fault among the points'.

    With `lone_ends` a missing end of a diameter lies at the origin, as the organisers' program has it.
    """
    rows = points.rows
    sized = pl.when(pl.col("diameter") > 0).then("diameter")
    rows = rows.with_columns(reach=sized / 2, span=sized)
    if (rows["label"] == "").all():
        return rows
    # A point with a bad coordinate was dropped, and its lesion would seem to lack it.
    faulty = {case for case, _ in points.faults}
    lesions: dict[tuple[str, object], dict[str, dict[str, Any]]] = {}
    for row in rows.iter_rows(named=True):
        label, parts = row["label"], _POINT.fullmatch(row["label"])
        name, point = (parts["lesion"], parts["point"].upper()) if parts else (label, "C")
        lesion = lesions.setdefault((row["case"], name.casefold() or row["line"]), {})
        if point in lesion:
            cause = f"{points.place(row['line'])}: the label {label} repeats {points.unit} {lesion[point]['line']}."
            points.faults.append((row["case"], InputError(cause, "Give each lesion of a scan its own number.")))
        elif point not in ("C", "D1", "D2") or (not parts and _ANY_POINT.match(label)):
            cause = f"{points.place(row['line'])}: {label} is not the label of a lesion's point."
            points.faults.append((row["case"], InputError(cause, "End its label in _C, _D1 or _D2.")))
        else:
            site = row["site"] or (parts["site"] if parts else site_in(label))
            lesion[point] = row | {"label": name, "site": site, "given": label}
    whole = (lesion for (case, _), lesion in lesions.items() if lesion and (case not in faulty or len(lesion) == 3))
    return pl.DataFrame([row for lesion in whole for row in _lesion(points, lesion, lone_ends)], LESION_SCHEMA)


def _lesion(points: Points, lesion: dict[str, dict[str, Any]], lone_ends: bool) -> Iterator[dict[str, Any]]:
    ends = [lesion[point] for point in ("D1", "D2") if point in lesion]
    if not ends:
        yield lesion["C"]
        return
    place, name = points.place(ends[0]["line"]), ends[0]["label"]
    if "C" not in lesion:
        fault = InputError(f"{place}: {ends[0]['given']} has no centre.", f"Add {name}_C, or delete the row.")
        points.faults.append((ends[0]["case"], fault))
        return
    if len(ends) == 1:
        cause = f"{place}: {ends[0]['given']} is the only end of {name}'s diameter."
        mend = f"Add {name}_{'D2' if 'D1' in lesion else 'D1'}, or delete the row."
        if not lone_ends:
            points.faults.append((ends[0]["case"], InputError(cause, mend)))
            return
        points.warn(
            cause,
            f"As in the organisers' program, the other end is placed at 0, 0, 0, which makes the lesion huge. {mend}",
        )
    centre, first, second = ([row[axis] for axis in AXES] for row in (lesion["C"], *ends, dict.fromkeys(AXES, 0))[:3])
    reach, span = max(math.dist(centre, first), math.dist(centre, second)), math.dist(first, second)
    yield lesion["C"] | {"reach": reach or None, "span": span or None}
