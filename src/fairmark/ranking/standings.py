"""The ranking of one or more collections, and the tables that hold it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fairmark.core.columns import (
    COLLECTION,
    COMPARISON_COLUMNS,
    RANKING_COLUMNS,
    SUMMARY_WITH_INTERVALS,
    Columns,
    Records,
)
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, some, with_nearest
from fairmark.core.groups import Group, groups_of
from fairmark.core.limits import MAX_ALGORITHMS
from fairmark.core.metric import Metric
from fairmark.core.scores import Scores
from fairmark.core.strata import choose_strata, find_stratum
from fairmark.core.summary import summarise
from fairmark.core.task import RANKED
from fairmark.ranking.bootstrap import BATCH, resample_together
from fairmark.ranking.division import Division, make_division
from fairmark.ranking.intervals import can_guard, value_intervals
from fairmark.ranking.rules import Rules
from fairmark.ranking.sample import samples_of


class Standings:
    def __init__(self, collections: Sequence[Scores], rules: Rules) -> None:
        self.collections = collections
        self.rules = rules = _settled(rules, collections)
        self._groups = [(scores, group) for scores in collections for group in self._groups_of(scores)]
        divisions = (
            make_division(samples_of(scores, group, self.metrics_of(scores), rules.group), group.strata, rules)
            for scores, group in self._groups
        )
        self.divisions: list[Division] = list(filter(None, divisions))

    def _groups_of(self, scores: Scores) -> list[Group]:
        within = find_stratum(COLLECTION, scores.strata)
        return groups_of(scores, [name for name in self.rules.by if name in scores.strata and name != within], within)

    def metrics_of(self, scores: Scores) -> list[int]:
        """The places of those that are ranked, in order."""
        return _ranked_metrics(scores, self.rules)

    @property
    def strata(self) -> Columns:
        return {name: str for _, group in self._groups for name in group.strata} | dict.fromkeys(self.rules.by, str)

    def ranking(self) -> Records:
        boards = (board for division in self.divisions for board in division.boards())
        return Records(RANKING_COLUMNS | self.strata, (record for board in boards for record in board.records()))

    def comparisons(self) -> Records:
        records = (
            {"target": target, "metric": str(contest.metric), **vars(comparison), **division.strata}
            for division in self.divisions
            for contest in division.contests
            for target, comparisons in contest.comparisons.items()
            for comparison in comparisons
        )
        return Records(COMPARISON_COLUMNS | self.strata, records)

    def summary(self) -> Records:
        """Every metric that was scored, as its cases combine, whatever is ranked and by whichever scheme."""
        return Records(SUMMARY_WITH_INTERVALS | self.strata, (row for rows in self._summaries for row in rows))

    def unranked(self, strata: Mapping[str, str]) -> list[tuple[Metric, list[dict[str, Any]]]]:
        """The metrics that a group's ranking leaves out of its own accord, each with its summary rows at `all`."""
        place = next(place for place, (_, group) in enumerate(self._groups) if group.strata == strata)
        scores = self._groups[place][0]
        return [
            (metric, [row for row in self._summaries[place] if (row["metric"], row["target"]) == (str(metric), ALL)])
            for m, metric in enumerate(scores.metrics)
            if not self.rules.metrics and m not in self.metrics_of(scores)
        ]

    @cached_property
    def _summaries(self) -> list[list[dict[str, Any]]]:
        return [list(self._summary(scores, group)) for scores, group in self._groups]

    def _summary(self, scores: Scores, group: Group) -> Iterator[dict[str, Any]]:
        ends = {}
        samples = samples_of(scores, group, range(len(scores.metrics)), self.rules.group)
        # Many metrics of few targets take less time together, and little memory.
        step = max(1, 8 * BATCH // (scores.values[:, 0, :, 0].size * self.rules.resamples))
        while batch := list(islice(samples, step)):
            for sample, draws in zip(batch, resample_together(batch, self.rules), strict=True):
                if draws is None:
                    continue
                low, high = value_intervals(sample, draws, self.rules, guard=can_guard(sample, self.rules))
                for t, a in np.argwhere(~np.isnan(low)).tolist():
                    key = sample.scores.algorithms[a], sample.targets[t], str(sample.metric)
                    ends[key] = {"low": float(low[t, a]), "high": float(high[t, a])}
        for row in summarise(scores, [group]):
            yield row | ends.get((row["algorithm"], row["target"], row["metric"]), {"low": None, "high": None})


def check_size(algorithms: int) -> None:
    if algorithms > MAX_ALGORITHMS:
        raise InputError(
            f"There are {algorithms:,} algorithms to rank, past the limit of {MAX_ALGORITHMS:,}.",
            "Choose some with --algorithms. If these are cases, check the names of the table's columns.",
        )


def _ranked_metrics(scores: Scores, rules: Rules) -> list[int]:
    names = list(map(str, scores.metrics))
    merits = [str(metric) for metric in scores.metrics if metric.definition.merit]
    usual = [name for name in scores.options.get(RANKED, ()) if name in names] or merits or names
    return [names.index(name) for name in rules.metrics or usual if name in names]


def _settled(rules: Rules, collections: Sequence[Scores]) -> Rules:
    """The rules with names as the scores spell them. Those that do not fit the scores are refused."""
    algorithms = list(dict.fromkeys(name for scores in collections for name in scores.algorithms))
    check_size(max(len(scores.algorithms) for scores in collections))
    if rules.against is not None and rules.against not in algorithms:
        raise InputError(
            f"--against {with_nearest([rules.against], algorithms)}: there is no such algorithm.",
            f"Choose among {some(algorithms, 20)}.",
        )
    strata = dict.fromkeys(name for scores in collections for name in scores.strata)
    group = None if rules.group is None or rules.group.casefold() == "case" else rules.group
    if group is not None:
        for scores in collections:
            (group,) = choose_strata([group], scores.strata, "--group")
    for scores in collections:
        first = scores.metrics[(_ranked_metrics(scores, rules) or [0])[0]]
        low, high = first.bounds
        if rules.cutoff is not None and not low <= rules.cutoff <= high:
            raise InputError(
                f"--cutoff {rules.cutoff:g} applies to the first metric, {first}, which runs from {low:g} to {high:g}.",
                "Give a value in that range, or name another metric first with -m.",
            )
    return replace(rules, by=choose_strata(rules.by, strata), group=group)
