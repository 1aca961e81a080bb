"""The results' tables, for those who work in pandas."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from fairmark.core.errors import InputError


def to_pandas(table: Any) -> Any:
    """Convert a result's table to a pandas data frame. This needs pandas, but not PyArrow.

    Args:
        table: A Polars data frame from a result, such as `scores.summary()`. If you pass a `Scores`, a `Ranking` or a
            `Claim`, its `table()` is converted.

    An empty number becomes NaN. A column of whole numbers or Booleans with empty cells gets the type `Int64` or
    `boolean`.
    """
    if not find_spec("pandas"):
        raise InputError("to_pandas needs pandas, which is not installed.", "Run: pip install pandas")
    import pandas as pd
    import polars as pl

    frame = table if isinstance(table, pl.DataFrame) or not hasattr(table, "table") else table.table()
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"A {type(table).__name__} is not one of fairmark's tables.", "Try scores.summary().")

    def column(cells: pl.Series) -> Any:
        if cells.has_nulls() and (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
            return pd.array(cells.to_list(), dtype="Int64" if cells.dtype.is_integer() else "boolean")
        return cells.to_numpy()

    return pd.DataFrame({cells.name: column(cells) for cells in frame.iter_columns()}, copy=True)
