"""Numbers and names as a reader sees them."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.errors import some
from fairmark.core.ranking_rules import RankingRules, is_ranked_by
from fairmark.core.scores import PROTOCOL, Scores, shown_name
from fairmark.core.tallies import tallied
from fairmark.ranking.board import Leaderboard
from fairmark.ranking.comparisons import Comparison
from fairmark.ranking.contest import Contest
from fairmark.ranking.differences import PairMethod
from fairmark.ranking.repeats import repeat_places
from fairmark.tasks import case_noun

_RELATIVE = {"rank-then-mean": "mean rank", "test-then-rank": "tests won"}


def digits_for(shown: Contest | PairMethod) -> int:
    """Decimals for a contest's values, or for the differences that its method finds, which may have another scale.

    The largest value gets four figures, or more if the best is tiny beside it. Published means get no more decimals
    than they were given.
    """
    sample, scheme, values = shown.sample, shown.scheme, shown.sample.observed
    size = float(np.nanmax(np.abs(values), initial=0)) or 1.0
    usual = 2 if scheme in _RELATIVE else 3 if sample.metric.unit else 4
    most = usual if 0.1 <= size < 100 else min(30, max(0, 3 - math.floor(math.log10(size))))
    best = np.abs(np.fmax.reduce(sample.metric.sign * values, axis=1))
    if size >= 100 and (best > 0).any():
        most = max(most, min(usual, 2 - math.floor(math.log10(best[best > 0].min()))))
    if sample.scores.per_case:
        return most
    given: Floats = sample.values[~np.isnan(sample.values)]
    return next((digits for digits in range(1, most) if (given.round(digits) == given).all()), most)


def number(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}"


def span(low: float | None, high: float | None, digits: int) -> str:
    return "" if low is None or high is None or math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def interval_of(board: Leaderboard, algorithm: int, digits: int) -> str:
    return "" if board.interval is None else span(board.interval[0, algorithm], board.interval[1, algorithm], digits)


def difference_digits(difference: float, digits: int) -> int:
    """One fewer than for values, unless the difference would then read as 0."""
    needed = math.ceil(-math.log10(abs(difference))) if difference else 0
    return max(digits - 1, min(needed, digits + 12), min(digits, 2))


def difference_span(low: float | None, high: float | None, digits: int) -> str:
    """With as many digits as show that an interval leaves out 0."""
    if low is not None and high is not None and (low > 0 or high < 0):
        nearer = min(abs(low), abs(high))
        digits = next((more for more in range(digits, digits + 12) if round(nearer, more)), digits + 12)
    return span(low, high, digits)


def p_value(comparison: Comparison) -> str:
    shown = rounded_p(comparison.p_holm)
    return f"<{shown.removeprefix('<')}" if comparison.unresolved else shown


def rounded_p(p: float) -> str:
    """Rounded up, so that it stays on its side of 0.05 and never claims more than was found."""
    digits = 3 if p < 0.1 else 2
    return "<0.001" if p < 0.001 else number(math.ceil(round(p * 10**digits, 6)) / 10**digits, digits)


def p_is(shown: str) -> str:
    return f"p {shown.replace('<', '< ')}" if shown[0] == "<" else f"p = {shown}"


def percent(share: float) -> str:
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def quantity(contest: Contest, scheme: str | None = None) -> str:
    """What the values are, to follow a number: `Dice`, `mm hd95`, `median Dice`, `in mean rank`."""
    if (scheme := scheme or contest.scheme) in _RELATIVE:
        return f"in {_RELATIVE[scheme]} by {metric_name(contest)}"
    unit = {"voxel": "voxels"}.get(contest.metric.unit, contest.metric.unit)
    return " ".join(filter(None, [unit, "median" if scheme == "median" else "", metric_name(contest)]))


def pair_quantity(contest: Contest) -> str:
    """The same for the difference of a pair."""
    method, name = contest.method, metric_name(contest)
    if method.estimate == "value":
        return quantity(contest, method.scheme)
    if method.on_logs or method.scheme in _RELATIVE:
        what = f"in the logarithm of {name}" if method.on_logs else f"in rank by {name}"
    else:
        what = quantity(contest, "mean")
    return " ".join(filter(None, [what, _per_unit(contest)]))


def _per_unit(contest: Contest) -> str:
    """Empty where the mean of the units' differences is the difference of the ranked values, or all but."""
    if contest.method.estimate == "shift":
        return f"in a typical {contest.unit_noun}"
    return "" if contest.scheme == "mean" and not contest.scored.unit_column else f"in the average {contest.unit_noun}"


def shown_metric(contest: Contest) -> str:
    return shown_name(contest.metric, contest.scored.scores)


def metric_name(contest: Contest) -> str:
    return "Dice" if (name := shown_metric(contest)) == "dice" else name


def mean_rank_name(contest: Contest) -> str:
    """`the ranking of kits23` if the rules are that protocol's, and else `the mean rank over dice and hd95`."""
    rules, protocol = contest.rules, contest.scored.scores.options.get(PROTOCOL)
    if protocol and is_ranked_by(protocol, rules):
        return f"the ranking of {protocol['name']}"
    return f"the mean rank over {weighted_metrics(rules, contest.scored.scores)}"


def mean_rank_rule(contest: Contest) -> str:
    rules = contest.rules
    where = "in each case and target" if rules.scheme == "rank-then-mean" else "over all targets"
    metrics = weighted_metrics(rules, contest.scored.scores)
    ties = f" Ties are broken by {tie_break_name(contest)}." if rules.tie_break else ""
    return f"The order is the mean of the ranks by {metrics}, {where}.{ties}"


def weighted_metrics(rules: RankingRules, scores: Scores) -> str:
    is_even = len(set(rules.weights.values())) == 1
    weights = {shown_name(name, scores): weight for name, weight in rules.weights.items()}
    return some((name if is_even else f"{name} (weight {weight:g})" for name, weight in weights.items()), 20)


def tie_break_name(contest: Contest) -> str:
    breakers = ((shown_name(metric, contest.scored.scores), target) for metric, target in contest.rules.tie_breakers)
    return ", and then by ".join(metric if target == ALL else f"{metric} of {target}" for metric, target in breakers)


def column_name(shown: Contest | PairMethod) -> str:
    """`dice ↑`, `median hd95, mm ↓`, `mean rank by dice ↓`"""
    metric, scheme = shown.sample.metric, shown.scheme
    name, arrow = shown_name(metric, shown.sample.scores), "↑" if metric.sign > 0 else "↓"
    if scheme in _RELATIVE:
        return f"{_RELATIVE[scheme]} by {name} {arrow}"
    unit = f", {metric.unit}" if metric.unit and metric.unit not in name else ""
    return f"{'median ' if scheme == 'median' else ''}{name}{unit} {arrow}"


def pair_column_name(contest: Contest) -> str:
    """The same for what the pairs are compared by."""
    method, name = contest.method, column_name(contest.method)
    if method.estimate == "value":
        return name
    return " ".join(filter(None, ["log" * method.on_logs, name, _per_unit(contest)]))


def runs_of(contest: Contest) -> dict[str, int]:
    """How many training runs each algorithm has."""
    return dict(zip(contest.scored.scores.algorithms, map(len, repeat_places(contest.scored)), strict=True))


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
