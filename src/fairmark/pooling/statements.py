"""What a pool's report says."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from fairmark.core.errors import count
from fairmark.core.task import Figure
from fairmark.pooling.pool import Pool


def tables(pool: Pool) -> Iterator[Figure]:
    title = f"{count(len(pool.documents), 'document')} to judge in {count(pool.documents['topic'].n_unique(), 'topic')}"
    yield _table(title + (f"; {pool.already_judged:,} more are judged already" if len(pool.reuse) else ""), pool.runs)
    for (metric,), rows in pool.reuse.group_by("metric", maintain_order=True):
        named = rows.drop("metric").rename({"value": str(metric), "value_without": "without"})
        yield _table("Without the judgements that only one team led to", named)


def _table(title: str, rows: pl.DataFrame) -> Figure:
    rows = rows.drop("team") if rows["team"].equals(rows["run"]) else rows
    columns = {
        column.name.replace("unique_", "unique, ")
        .replace("rank_", "rank ")
        .replace("relevant_", "relevant "): column.to_list()
        for column in rows
    }
    return Figure(title, "table", columns, decimals=4)


def notes(pool: Pool) -> Iterator[str]:
    yield "unique: documents that no other run has in its top ranks."
    if len(pool.reuse):
        yield "A run that drops much without its team's finds would have been judged unfairly, had it come later."
        yield "tau: Kendall's tau-b between the rankings of all runs, with and without them."
