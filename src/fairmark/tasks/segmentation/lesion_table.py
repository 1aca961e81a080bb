"""Any lesion-wise metric adds a table with one row for each true lesion and each false component.

It is `evidence/lesions.csv` in a result folder, and `scores.evidence["lesions"]` in Python. The first lesion-wise
metric decides the pairing. The report uses the table to show what fraction of the lesions of each size is found.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.arrays import Flags, Floats
from fairmark.core.columns import as_columns
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Scores
from fairmark.tasks.segmentation.lesions import is_lesion_wise
from fairmark.tasks.segmentation.matching import LesionRules, match
from fairmark.tasks.segmentation.pair import Pair
from fairmark.tasks.segmentation.structures import Structures

if TYPE_CHECKING:
    import polars as pl

LESIONS = "lesions"
_OUTCOMES = ("found", "missed", "not counted", "false")
_FOUND, _MISSED, _NOT_COUNTED, _FALSE = range(len(_OUTCOMES))
COLUMNS = {
    ("algorithm", "case", "target", "number"): "These identify the row. True lesions come first, and have the same "
    "numbers for every algorithm.",
    ("outcome",): "`found`, `missed`, `false`, or `not counted` for a lesion that is excluded by its size. In a "
    "missing or invalid case, every lesion is missed.",
    ("voxels", "volume"): "The size in voxels, and in mm³ if there is a spacing.",
    ("i", "j", "k"): "The centre of mass, as indices from 0 along the axes of the truth's file or array.",
    ("r", "a", "s"): "The centre of mass in RAS millimetres, if the file has a position.",
    ("dice", "components"): "For a true lesion: its Dice with the components paired with it, and their number.",
    ("rules",): "The parameters of the pairing. The report leaves out a target if its results differ in these.",
}
_NUMBERS = [name for names in COLUMNS for name in names][3:-1]  # all but the three names and the rules
_WHOLE = ("number", "voxels", "components")
_MOST_TARGETS = 6  # that get figures

Rows = Floats  # [column of _NUMBERS, row]
NO_ROWS: Rows = np.zeros((len(_NUMBERS), 0))


def pairing_metric(target: str, metrics: Sequence[Metric], structures: Structures) -> Metric | None:
    """The first lesion-wise one that scores the target."""
    return next(
        (metric for metric in metrics if is_lesion_wise(metric) and structures.is_scored_by(target, metric)), None
    )


def lesion_rows(pair: Pair, metric: Metric) -> Rows:
    """As this metric pairs them. The true lesions come first."""
    matching, space = match(pair, metric.settings), pair.space
    lesions, false = matching.lesions, np.flatnonzero(matching.false)
    outcomes = np.where(matching.counted, np.where(matching.found, _FOUND, _MISSED), _NOT_COUNTED)
    partners = np.bincount(matching.links[0], minlength=len(lesions))
    sizes = np.concatenate([lesions.sizes, matching.components.sizes[false]])
    centres = np.hstack([lesions.centres(), matching.components.centres()[:, false]]) - space.corner[:, None]
    places = space.grid.origin[:, None] + space.grid.axes @ centres
    indices = np.full_like(centres, np.nan)
    indices[: len(space.given_axes)] = centres[space.given_axes]
    return np.vstack(
        [
            np.arange(len(sizes)) + 1,
            np.pad(outcomes, (0, len(false)), constant_values=_FALSE),
            sizes,
            sizes * (np.nan if space.grid.known == "shape" else space.voxel_mm3),
            indices.round(2),
            places.round(2) if space.grid.known == "position" else np.full_like(places, np.nan),
            *(
                np.pad(column.astype(float), (0, len(false)), constant_values=np.nan)
                for column in (matching.dice, partners)
            ),
        ]
    )


class LesionEvidence(Mapping[str, "pl.DataFrame"]):
    """The table is made when it is first used, so that a run which only prints need not import Polars."""

    def __init__(self, parts: Sequence[tuple[str, str, str, Rows]], metrics: Mapping[str, Metric | None]) -> None:
        """Each part has an algorithm, a case, a target and their rows. `metrics` paired them, by target."""
        self._parts, self._table = parts, dict[str, Any]()
        self._rules = {target: str(LesionRules.of(metric.settings)) for target, metric in metrics.items() if metric}

    def __iter__(self) -> Iterator[str]:
        return iter([LESIONS])

    def __len__(self) -> int:
        return 1

    def __getitem__(self, name: str) -> pl.DataFrame:
        if not self._table:
            self._table[LESIONS] = self._made()
        return self._table[name]

    def _made(self) -> pl.DataFrame:
        import polars as pl

        part_of_row = np.arange(len(self._parts)).repeat([rows.shape[1] for *_, rows in self._parts])
        names = [
            pl.Series(heading, [part[place] for part in self._parts], pl.String).gather(part_of_row)
            for place, heading in enumerate(("algorithm", "case", "target"))
        ]
        rows = np.hstack([NO_ROWS, *(rows for *_, rows in self._parts)])
        numbers = {
            heading: pl.Series(heading, row, nan_to_null=True) for heading, row in zip(_NUMBERS, rows, strict=True)
        }
        numbers |= {heading: numbers[heading].cast(pl.Int64) for heading in _WHOLE}
        numbers["outcome"] = pl.Series("outcome", _OUTCOMES).gather(numbers["outcome"].cast(pl.Int64))
        rules = pl.Series("rules", [self._rules.get(part[2]) for part in self._parts], pl.String).gather(part_of_row)
        return pl.DataFrame([*names, *numbers.values(), rules])


def detection_by_size(scores: Scores) -> Iterator[Figure]:
    """Sizes go in steps of ten. A result that was scored without a lesion-wise metric has no rows, and is left out."""
    if LESIONS not in scores.evidence or not len(table := scores.evidence[LESIONS]):
        return
    column, unit = ("voxels", "voxels") if table["volume"].has_nulls() else ("volume", "mm³")
    decades = np.floor(np.log10(table[column].to_numpy() * (1 + 1e-6))).astype(int)
    steps = range(decades.min(), decades.max() + 2)
    sizes = {low: f"{_spelled(low)} to {_spelled(high)} {unit}" for low, high in pairwise(steps)}
    owners = (
        table["algorithm"].replace(dict(scores.repeats)).to_numpy() if scores.repeats else table["algorithm"].to_numpy()
    )
    outcomes: dict[str, Flags] = {name: (table["outcome"] == name).to_numpy() for name in _OUTCOMES}
    algorithms = {name: owners == name for name in dict.fromkeys(owners)}
    # Results that were paired by different rules cannot be compared.
    targets = [target for target in scores.targets if table.filter(target=target)["rules"].n_unique() == 1]
    rows = []
    for target in targets:
        of_target = (table["target"] == target).to_numpy()
        for decade, size in sizes.items():
            for name, own in algorithms.items():
                chosen = of_target & own & (decades == decade)
                found, missed, _, false = (int(flags[chosen].sum()) for flags in outcomes.values())
                if found + missed + false:
                    share = found / (found + missed) if found + missed else None
                    rows.append((target, size, name, found + missed, found, share, false))
    headings = ("target", "size", "algorithm", "lesions", "found", "share found", "false components")
    for target in targets[:_MOST_TARGETS]:
        if bars := [row for row in rows if row[0] == target and row[3]]:
            caption = "The share of the true lesions of each size that are found, over all cases."
            columns, title = as_columns(headings, bars), f"Detection by lesion size: {target}"
            yield Figure(title, "bars", columns, "size", "share found", "algorithm", caption=caption, decimals=2)
    if rows:
        yield Figure("Lesions and false components by size", "table", as_columns(headings, rows), decimals=2)


def _spelled(decade: int) -> str:
    return f"{10**decade:,}" if decade >= 0 else f"{10.0**decade:.{-decade}f}"
