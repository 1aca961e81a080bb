"""Whether a table's numbers can be values of their metric."""

from __future__ import annotations

import numpy as np

from fairmark.core.arrays import Flags, Floats
from fairmark.core.errors import InputError
from fairmark.core.metric import Metric
from fairmark.formats.scores.cells import Axis
from fairmark.formats.scores.table import Table

_SLACK = 1e-4  # a smoothed or float32 Dice can pass 1
_LARGEST = 1e100  # whose square is still a number


def fit_scale(table: Table, values: Floats, mine: Flags, metric: Metric, algorithms: Axis) -> None:
    """Turn shares in per cent into fractions, and refuse what is out of range. `mine` marks the metric's cells.

    An infinite distance passes: it is what some tools give for a missed target.
    """
    low, high = metric.bounds
    positive = mine & (values > 0)
    if (
        (low, high) == (0, 1)
        and not metric.unit
        and 2 * (positive & (values > 1.5)).sum() > positive.sum()
        and values[positive].max() <= 100
    ):
        for groups in (algorithms.codes, np.arange(len(values))[:, None]):
            _refuse_fractions(table, values, positive, np.broadcast_to(groups, values.shape))
        values[mine] = np.round(values[mine] / 100, 15)
        cause = f"{table.sheet.source} gives {metric} in per cent."
        table.layout.warn(cause, "It is ranked from 0 to 1, as are --tie and --cutoff.")
    outside = (values < low - _SLACK) | (values > high + _SLACK) | (metric.sign * values == np.inf)
    wrong = np.flatnonzero(mine & (outside | (np.isfinite(values) & (np.abs(values) > _LARGEST))))
    if len(wrong):
        scale = f", which runs from {low:g} to {high:g}" if np.isfinite(low) else ""
        raise InputError(
            f"{table.place(int(wrong[0]))}: {values.flat[wrong[0]]:g} cannot be a value of {metric}{scale}.",
            "Correct it, or leave the cell empty where there is no score. Delete a column that holds no scores.",
        )


def _refuse_fractions(table: Table, values: Floats, positive: Flags, groups: np.typing.NDArray[np.intp]) -> None:
    """A whole algorithm or column that stays below 1 was not given in per cent."""
    fractions = np.flatnonzero(positive & ~np.isin(groups, np.unique(groups[positive & (values > 1)])))
    if len(fractions):
        raise InputError(
            f"{table.place(int(fractions[0]))}: {values.flat[fractions[0]]:g} and the values that go with it look "
            "like fractions, and the rest of the table like per cent.",
            "Give them all from 0 to 1.",
        )
