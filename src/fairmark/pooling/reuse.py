"""Would the judgements be fair to a team that had no part in the pool? Leave its unique finds out (Zobel, 1998)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Floats
from fairmark.core.columns import Cell
from fairmark.core.combine import floored_logs, geometric_mean_over_cases
from fairmark.core.metric import Metric
from fairmark.ranking.ranks import kendall_tau, ranks
from fairmark.tasks.retrieval.metrics import level_of, values_of
from fairmark.tasks.retrieval.ranking import JudgedRanking

COLUMNS: dict[str, type] = {
    "team": str,
    "run": str,
    "metric": str,
    "relevant_lost": int,
    "value": float,
    "value_without": float,
    "rank": int,
    "rank_without": int,
    "tau": float,
}


def left_out(
    pooled: pl.DataFrame, rankings: Sequence[JudgedRanking], runs: Sequence[str], teams: Sequence[str], metric: Metric
) -> Iterator[tuple[Cell, ...]]:
    """With qrels, a second table tests whether they would be fair to a new team (Zobel, 1998). For each team in turn,
    the judgements of the documents that only its runs have in their top ranks are removed. All runs are then scored
    again, over all topics of the qrels.

    The table shows the team's values and ranks before and after, and Kendall's tau-b between the two rankings of all
    runs. Teams come from `--algorithms`. Without that option, each run is its own team.
    """
    everything = np.ones(len(rankings[0].grade), bool)
    before, level = _means(rankings, metric, everything), level_of(metric)
    for number, team in enumerate(dict.fromkeys(teams)):
        unique, kept = pooled.filter(pl.col("judgement").is_not_null(), team=number), everything.copy()
        kept[unique["judgement"].to_numpy()] = False
        after = _means(rankings, metric, kept) if len(unique) else before
        old, new = ranks(before), ranks(after)
        tau, lost = float(kendall_tau(old, new[:, None])[0]), int((unique["grade"] >= level).sum())
        for a in sorted((a for a in range(len(runs)) if teams[a] == team), key=lambda a: -before[a]):
            figures = before[a], after[a], int(old[a]), int(new[a]), None if math.isnan(tau) else tau
            yield team, runs[a], str(metric), lost, *figures


def _means(rankings: Sequence[JudgedRanking], metric: Metric, kept: Flags) -> Floats:
    """By run, over all topics of the judgements."""
    if not kept.any():
        return np.zeros(len(rankings))
    topic, grade = rankings[0].topic[kept], rankings[0].grade[kept]
    values = np.array(
        [values_of(metric, replace(ranking, topic=topic, grade=grade, rank=ranking.rank[kept])) for ranking in rankings]
    )
    geometric = metric.definition.combine is geometric_mean_over_cases
    return np.exp(floored_logs(values).mean(axis=1)) if geometric else values.mean(axis=1)
