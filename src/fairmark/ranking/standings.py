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
    MARGIN_COLUMNS,
    RANKING_COLUMNS,
    SUBGROUP_COLUMNS,
    SUMMARY_WITH_INTERVALS,
    Columns,
    Records,
)
from fairmark.core.combine import ALL, geometric_mean_over_cases
from fairmark.core.errors import InputError, Message, some, with_nearest
from fairmark.core.groups import Group, groups_of
from fairmark.core.metric import Metric
from fairmark.core.patient_column import is_each_case
from fairmark.core.ranking_rules import RankingRules, check_algorithm_count
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import RANKED, Scores
from fairmark.core.strata import choose_strata, find_stratum
from fairmark.core.summary import summarise
from fairmark.ranking.bootstrap import BATCH, resample_together
from fairmark.ranking.claims.margins import check_in_range
from fairmark.ranking.claims.subgroups import Subgroups
from fairmark.ranking.division import Division, make_division
from fairmark.ranking.intervals import value_intervals
from fairmark.ranking.repeats import over_repeats
from fairmark.ranking.sample import MetricSample, samples_of
from fairmark.ranking.schemes import RELATIVE
from fairmark.ranking.units import unit_column


class Standings:
    def __init__(self, collections: Sequence[Scores], rules: RankingRules, *, verdict_only: bool = False) -> None:
        """With `verdict_only`, only the tests that the verdict needs are run."""
        self.collections = collections
        self.rules = rules = _checked_rules(rules, collections)
        self.unit_columns = {scores: unit_column(scores, rules.group) for scores in collections}
        self._groups = [(scores, group) for scores in collections for group in self._groups_of(scores)]
        divisions = (
            make_division(
                self._samples(scores, group, self.metrics_of(scores)), group.strata, rules, verdict_only=verdict_only
            )
            for scores, group in self._groups
        )
        self.divisions: list[Division] = list(filter(None, divisions))
        self.contests = [contest for division in self.divisions for contest in division.contests]

    def _groups_of(self, scores: Scores) -> list[Group]:
        within = find_stratum(COLLECTION, scores.strata)
        return groups_of(scores, [name for name in self.rules.by if name in scores.strata and name != within], within)

    def _samples(self, scores: Scores, group: Group, metrics: Sequence[int]) -> Iterator[MetricSample]:
        return samples_of(scores, group, metrics, self.unit_columns[scores])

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
            {"target": target, "metric": str(contest.metric), **vars(comparison), **contest.strata}
            | (vars(within) if (within := contest.within_margin(comparison, target)) else {})
            for contest in self.contests
            for target, comparisons in contest.comparisons.items()
            for comparison in comparisons
        )
        return Records(COMPARISON_COLUMNS | (MARGIN_COLUMNS if self.rules.margin else {}) | self.strata, records)

    @cached_property
    def subgroups(self) -> list[Subgroups]:
        """For each collection, if the rules ask for them."""
        wholes = (division for division in self.divisions if not division.strata.keys() - {COLLECTION})
        return [Subgroups(division.contests[0], self.rules.subgroups) for division in wholes if self.rules.subgroups]

    def subgroup_records(self) -> Records:
        columns = SUBGROUP_COLUMNS | {name: str for name in self.strata if name == COLLECTION}
        return Records(columns, (record for subgroups in self.subgroups for record in subgroups.records))

    def summary(self) -> Records:
        """Every metric that was scored, as its cases combine, whatever is ranked and by whichever scheme."""
        return Records(SUMMARY_WITH_INTERVALS | self.strata, (row for rows in self._summaries for row in rows))

    def unranked(self, strata: Mapping[str, str]) -> list[tuple[Metric, list[dict[str, Any]]]]:
        """The metrics whose own values a group's ranking does not show, each with its summary rows at `all`."""
        place = next(place for place, (_, group) in enumerate(self._groups) if group.strata == strata)
        scores, is_relative = self._groups[place][0], self.rules.scheme in RELATIVE
        return [
            (metric, [row for row in self._summaries[place] if (row["metric"], row["target"]) == (str(metric), ALL)])
            for m, metric in enumerate(scores.metrics)
            if (is_relative if m in self.metrics_of(scores) else not self.rules.metrics)
        ]

    @cached_property
    def _summaries(self) -> list[list[dict[str, Any]]]:
        return [list(self._summary(scores, group)) for scores, group in self._groups]

    def _summary(self, scores: Scores, group: Group) -> Iterator[dict[str, Any]]:
        ends = {}
        samples = map(over_repeats, self._samples(scores, group, range(len(scores.metrics))))
        # Many metrics of few targets take less time together, and little memory.
        step = max(1, 8 * BATCH // (scores.values[:, 0, :, 0].size * self.rules.resamples))
        while batch := list(islice(samples, step)):
            for sample, resamples in zip(batch, resample_together(batch, self.rules), strict=True):
                if resamples is None:
                    continue
                low, high = value_intervals(sample, resamples, self.rules)
                for t, a in np.argwhere(~np.isnan(low)).tolist():
                    key = sample.scores.algorithms[a], sample.targets[t], str(sample.metric)
                    ends[key] = {"low": float(low[t, a]), "high": float(high[t, a])}
        for row in summarise(scores, [group]):
            yield row | ends.get((row["algorithm"], row["target"], row["metric"]), {"low": None, "high": None})


def _ranked_metrics(scores: Scores, rules: RankingRules) -> list[int]:
    names = list(map(str, scores.metrics))
    merits = [str(metric) for metric in scores.metrics if metric.definition.merit]
    usual = [name for name in scores.options.get(RANKED, ()) if name in names] or merits or names
    ranked = dict.fromkeys([*rules.deciding_metrics, *(rules.metrics or usual)])
    return [names.index(name) for name in ranked if name in names]


def _checked_rules(rules: RankingRules, collections: Sequence[Scores]) -> RankingRules:
    """The rules with names as the scores spell them. Those that do not fit the scores are refused."""
    algorithms = list(dict.fromkeys(name for scores in collections for name in repeats_by_algorithm(scores)))
    check_algorithm_count(max(len(scores.algorithms) for scores in collections))
    if rules.against is not None and rules.against not in algorithms:
        raise InputError(
            Message("{against} {}: there is no such algorithm.", with_nearest([rules.against], algorithms)),
            f"Choose among {some(algorithms, 20)}.",
        )
    strata = dict.fromkeys(name for scores in collections for name in scores.strata)
    group = rules.group and (
        rules.group.casefold() if is_each_case(rules.group) else find_stratum(rules.group, strata) or rules.group
    )
    rules = _with_full_names(rules, collections)
    for scores in collections:
        first = scores.metrics[(_ranked_metrics(scores, rules) or [0])[0]]
        low, high = first.bounds
        if rules.cutoff is not None and not low <= rules.cutoff <= high:
            cause = "{cutoff} {:g} applies to the first metric, {}, which runs from {:g} to {:g}."
            mend = "Give a value in that range, or name another metric first with -m."
            raise InputError(Message(cause, rules.cutoff, first, low, high), mend)
        if rules.margin is not None:
            _check_margin(rules, rules.margin, first, scores)
    return replace(rules, by=choose_strata(rules.by, strata), group=group)


def _check_margin(rules: RankingRules, margin: float, metric: Metric, scores: Scores) -> None:
    check_in_range("margin", margin, metric)
    if list(repeats_by_algorithm(scores)) == [rules.against]:
        raise InputError(
            Message("{margin} compares others with {}, which is alone.", rules.against), "Add their scores."
        )
    if not (scores.per_case and metric.definition.resamples):
        lacking = metric if scores.per_case else "a published mean"
        cause = Message("{margin} needs the confidence interval of a difference, which {} does not have.", lacking)
        raise InputError(cause, "Rank each case's score, by a metric that has intervals.")
    if rules.test == "t" and (rules.scheme == "median" or metric.definition.combine is geometric_mean_over_cases):
        raise InputError(Message("{test} t compares plain means, and {margin} is for the ranked value."), "Use one.")


def _with_full_names(rules: RankingRules, collections: Sequence[Scores]) -> RankingRules:
    """The mean rank's metrics as the scores spell them. Each collection must have them all."""
    rules = rules.with_full_names(collections[0].metrics)
    for scores in collections:
        names = list(map(str, scores.metrics))
        if lacking := [name for name in rules.deciding_metrics if name not in names]:
            cause = f"The mean rank needs {some(lacking)}, and the scores hold {some(names, 20)}."
            raise InputError(
                cause,
                "Score those metrics too, as a protocol does where none is named. Or name the one that is to decide.",
            )
        if lacking := [target for _, target in rules.tie_breakers if target not in (ALL, *scores.targets)]:
            cause = (
                f"Ties are to be broken on the target {with_nearest(lacking, scores.targets)}, which the scores lack."
            )
            raise InputError(cause, Message("Name one of {} in {tie_break}.", some(scores.targets, 20)))
    return rules
