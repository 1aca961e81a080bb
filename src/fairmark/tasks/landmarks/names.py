"""Landmarks are matched by name. Letter case, spaces, `_`, `-` and leading zeros are ignored.

The exception is a case in the truth that has both spellings. Other characters matter, so `Pog'` is not `Pog`.

A landmark that the truth does not have is ignored, with a warning. But if the same cases also lack one of the truth's
landmarks, the file is refused, because these could be two names for one landmark. That also catches numbering from 0
against numbering from 1.

In Slicer's files, the label is the name of a point. If the label matches nothing, the description is used. So the
AFIDs project's point `1`, described as `AC`, matches either name. If a label and its description match different
landmarks, the file is refused. `--names description` uses only the descriptions, in the results too.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from fairmark.core.errors import InputError, Message
from fairmark.tasks.landmarks.points import PointList, place_of

UNKNOWN = -1  # in place of a landmark's index


def loose(name: str) -> str:
    """Without letter case, separators and leading zeros. A prime stays, as Pog' is not Pog."""
    text = unicodedata.normalize("NFKC", name).casefold().replace("\u2019", "'").replace("\u2032", "'")
    text = re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", text))
    return re.sub(
        r"[\s_.-]+", lambda gap: "_" * text[max(0, gap.start() - 1) : gap.end() + 1 : len(gap[0]) + 1].isdigit(), text
    )


def with_one_spelling(rows: pl.DataFrame) -> pl.DataFrame:
    """For the truth. Names that are loosely the same are one landmark, unless some case has both."""
    keys = {name: loose(name) for name in sorted(rows["name"].unique())}
    if len(set(keys.values())) == len(keys):
        return rows
    keyed = rows.with_columns(key=pl.col("name").replace_strict(keys))
    apart = set(keyed.filter(pl.col("name").n_unique().over("case", "key") > 1)["key"].unique())
    first = {key: name for name, key in reversed(keys.items())}
    return rows.with_columns(pl.col("name").replace({n: first[key] for n, key in keys.items() if key not in apart}))


def descriptions_of(rows: pl.DataFrame) -> dict[str, str]:
    """By landmark, its commonest description, if no other landmark has the same."""
    counts = rows.filter(pl.col("description") != "").group_by("name", "description").len()
    commonest = dict(counts.sort("len", "description").select("name", "description").rows())
    uses = Counter(map(loose, commonest.values()))
    return {name: text for name, text in sorted(commonest.items()) if uses[loose(text)] == 1}


def _by_loose(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    keyed = [(loose(text), index) for text, index in pairs]
    uses = Counter(key for key, _ in keyed)
    return {key: index for key, index in keyed if uses[key] == 1}


def with_landmarks(
    lists: Sequence[PointList], rows: pl.DataFrame, landmarks: Sequence[str], descriptions: Mapping[str, str]
) -> pl.DataFrame:
    """With the index of each row's landmark. A description serves where the name matches none."""
    exact = {name: index for index, name in enumerate(landmarks)}
    by_name = _by_loose(exact.items())
    by_description = _by_loose((text, exact[name]) for name, text in descriptions.items() if name in exact)
    pairs, indices = rows.select("name", "description").unique(maintain_order=True), []
    for name, text in pairs.rows():
        named = exact.get(name, by_name.get(loose(name)))
        described = by_description.get(loose(text)) if text else None
        if named is not None and described is not None and named != described:
            row = ((rows["name"] == name) & (rows["description"] == text)).arg_true()[0]
            raise InputError(
                f"{place_of(lists, rows, row)}: {name} is described as {text}, which is the landmark "
                f"{landmarks[described]} in the truth.",
                Message(
                    "Correct the label or the description. To match by descriptions alone, pass {names} description.",
                    for_entrants="Correct the label or the description.",
                ),
            )
        choices = named, described, by_description.get(loose(name)), by_name.get(loose(text)) if text else None
        indices.append(next((index for index in choices if index is not None), UNKNOWN))
    pairs = pairs.with_columns(landmark=pl.Series(indices, dtype=pl.Int64))
    return rows.join(pairs, on=["name", "description"], maintain_order="left")


def refuse_unnamed(lists: Sequence[PointList], rows: pl.DataFrame) -> None:
    for row in (rows["name"] == "").arg_true()[:1]:
        raise InputError(f"{place_of(lists, rows, row)}: the landmark has no name.", "Fill it in, or delete the point.")


def refuse_duplicates(lists: Sequence[PointList], rows: pl.DataFrame) -> None:
    known = rows.filter(pl.col("landmark") != UNKNOWN)
    for row in known.select(~pl.struct("case", "landmark").is_first_distinct())[:, 0].arg_true()[:1]:
        case, points = known["case"][row], lists[known["list"][row]]
        first = ((known["case"] == case) & (known["landmark"] == known["landmark"][row])).arg_true()[0]
        mend = "Keep one. Give each rater, algorithm or training run a separate file."
        raise InputError(
            f"{place_of(lists, known, row)}: the case {case} has {known['name'][row]} already, at {points.row_noun} "
            f"{points.lines[known['point'][first]]}.",
            mend + " If the rows are of several cases, name those in a column called case." * (points.cases is None),
        )
