"""Numbers and names as a reader sees them."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.scores import Scores
from fairmark.core.tallies import tallied
from fairmark.ranking.board import Board
from fairmark.ranking.comparisons import Comparison
from fairmark.ranking.contest import Contest
from fairmark.tasks import case_noun

_RELATIVE = {"rank-then-mean": "mean rank", "test-then-rank": "significant wins"}


def digits_for(contest: Contest) -> int:
    """Decimals for a contest's values: four figures of the largest, and enough for the best beside a huge worst.

    Published means get no more than they were given.
    """
    values = contest.sample.observed
    size = float(np.nanmax(np.abs(values), initial=0)) or 1.0
    usual = 2 if contest.scheme in _RELATIVE else 3 if contest.metric.unit else 4
    most = usual if 0.1 <= size < 100 else min(30, max(0, 3 - math.floor(math.log10(size))))
    best = np.abs(np.fmax.reduce(contest.sample.metric.sign * values, axis=1))
    if size >= 100 and (best > 0).any():
        most = max(most, min(usual, 2 - math.floor(math.log10(best[best > 0].min()))))
    if contest.sample.scores.per_case:
        return most
    given: Floats = contest.sample.values[~np.isnan(contest.sample.values)]
    return next((digits for digits in range(1, most) if (given.round(digits) == given).all()), most)


def number(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}"


def span(low: float | None, high: float | None, digits: int) -> str:
    return "" if low is None or high is None or math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def interval_of(board: Board, algorithm: int, digits: int) -> str:
    return "" if board.interval is None else span(board.interval[0, algorithm], board.interval[1, algorithm], digits)


def difference_digits(difference: float, digits: int) -> int:
    """One fewer than for values, unless the difference would then read as 0."""
    needed = math.ceil(-math.log10(abs(difference))) if difference else 0
    return max(digits - 1, min(needed, digits + 12), min(digits, 2))


def p_value(comparison: Comparison) -> str:
    """Rounded up, so that it stays on its side of 0.05 and never claims more than was found."""
    p = comparison.p_holm
    if p < 0.001:
        return "<0.001"
    digits = 3 if p < 0.1 else 2
    shown = number(math.ceil(round(p * 10**digits, 6)) / 10**digits, digits)
    return f"<{shown}" if comparison.unresolved else shown


def percent(share: float) -> str:
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def quantity(contest: Contest) -> str:
    """What the values are, to follow a number: `Dice`, `mm hd95`, `median Dice`, `in mean rank`."""
    if contest.scheme in _RELATIVE:
        return f"in {_RELATIVE[contest.scheme]} by {metric_name(contest)}"
    unit = {"voxel": "voxels"}.get(contest.metric.unit, contest.metric.unit)
    return " ".join(filter(None, [unit, "median" if contest.scheme == "median" else "", metric_name(contest)]))


def metric_name(contest: Contest) -> str:
    return "Dice" if str(contest.metric) == "dice" else str(contest.metric)


def column_name(contest: Contest) -> str:
    """`dice ↑`, `median hd95, mm ↓`, `mean rank by dice ↓`"""
    arrow, metric = "↑" if contest.sample.metric.sign > 0 else "↓", contest.metric
    if contest.scheme in _RELATIVE:
        return f"{_RELATIVE[contest.scheme]} by {metric} {arrow}"
    unit = f", {metric.unit}" if metric.unit and metric.unit not in str(metric) else ""
    return f"{'median ' if contest.scheme == 'median' else ''}{metric}{unit} {arrow}"


def case(scores: Scores) -> str:
    """What a case is called in these scores: in retrieval, a topic."""
    return case_noun(scores.task)


def overall(scores: Scores) -> str:
    return "overall" if scores.targets == (ALL,) else "over all targets"


def voters(scores: Scores) -> str:
    """What the consensus is taken over."""
    return "metrics" if ALL in scores.targets else "targets and metrics"


def cases_in(scores: Scores) -> int:
    """Those that count: a case that is empty for everyone does not."""
    pooled = any(metric.pooled for metric in scores.metrics)
    return len(scores.cases) if pooled else int((~np.isnan(scores.values)).any(axis=(0, 2, 3)).sum())


def strata_name(strata: Mapping[str, str]) -> str:
    return ", ".join(f"{name}: {level}" for name, level in strata.items())


def target_name(contest: Contest, target: str) -> str:
    """Empty where there is nothing but the whole."""
    whole = "all words" if tallied(contest.metric) else "all targets"
    return target if target != ALL else whole if len(contest.boards) > 1 else ""
