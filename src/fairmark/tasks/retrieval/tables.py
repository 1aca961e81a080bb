"""The counts stored for each run and topic, and the tables of runs (Tables 4 to 7 of the VISCERAL paper)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.columns import Cell, cells
from fairmark.core.combine import ALL, divide
from fairmark.core.errors import count
from fairmark.core.groups import groups_of
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Scores
from fairmark.core.status import Status
from fairmark.tasks.retrieval.metrics import interpolated_precision, judged_share
from fairmark.tasks.retrieval.ranking import JudgedRanking
from fairmark.tasks.retrieval.teams import team_and_type

TOPICS = "topics"
JUDGED = {f"judged@{cutoff}": cutoff for cutoff in (10, 30, 100)}
RECALLS = {f"IPrec@{tenth / 10:g}": tenth / 10 for tenth in range(11)}


def topic_rows(algorithm: str, ranking: JudgedRanking, names: Sequence[str], places: Ints) -> pl.DataFrame:
    columns = {
        "retrieved": ranking.retrieved,
        "relevant": ranking.relevant,
        "relevant_retrieved": ranking.hits.count,
        **{name: judged_share(ranking, cutoff) for name, cutoff in JUDGED.items()},
        **{name: interpolated_precision(ranking, recall) for name, recall in RECALLS.items()},
    }
    keys = {"algorithm": [algorithm] * len(names), "case": names}
    return pl.DataFrame(keys | {name: values[places] for name, values in columns.items()})


def by_topic(scores: Scores, columns: Sequence[str]) -> Floats:
    """[column, algorithm, topic], with 0 where no row is kept."""
    values = np.zeros((len(columns), len(scores.algorithms), len(scores.cases)))
    if (table := scores.evidence.get(TOPICS)) is not None:
        a, c = (
            table[key].cast(pl.Enum(names)).to_physical().to_numpy()
            for key, names in (("algorithm", scores.algorithms), ("case", scores.cases))
        )
        values[:, a, c] = table.select(columns).to_numpy().T
    return values


@dataclass(frozen=True, eq=False)
class RunTables:
    scores: Scores

    @cached_property
    def statuses(self) -> Ints:
        """[run, topic]"""
        return self.scores.statuses.max(axis=(2, 3))

    @cached_property
    def counted(self) -> Flags:
        """[run, topic]"""
        return np.asarray(self.statuses > Status.SKIPPED)

    @cached_property
    def answered(self) -> Flags:
        """[run, topic]"""
        return np.asarray(self.statuses == Status.OK)

    @cached_property
    def team_and_type(self) -> tuple[str | None, str | None]:
        """Among the strata that describe runs."""
        of_topics = self.scores.options.get("topic_strata", ())
        strata = {name: grid for name, grid in self.scores.strata.items() if name not in of_topics}
        return team_and_type(
            {name: grid[:, 0].tolist() for name, grid in strata.items() if (grid == grid[:, :1]).all()}
        )

    def means(self, metric: Metric, members: Flags | None = None) -> Floats:
        """[run]"""
        runs = zip(self.scores.algorithms, self.counted if members is None else members, strict=True)
        return np.array([metric.over(self.scores, name, topics)[ALL] for name, topics in runs])

    def evidence(self, columns: Sequence[str], members: Flags) -> Floats:
        """[column, run]: the mean over these topics. One that a run lacks may have no row, and is 0."""
        return divide(np.sum(by_topic(self.scores, columns) * members, axis=2), members.sum(axis=1))

    def marked(self, names: Iterable[object], topics: Iterable[object]) -> list[str]:
        """Labels for a figure. They show the number of topics where a mean is over fewer than the others."""
        most = self.counted.sum(axis=1).max()
        return [f"{name} ({n} topics)" if n != most else str(name) for name, n in zip(names, topics, strict=True)]

    def best_first(self, metric: Metric, members: Flags | None = None) -> list[int]:
        """A run that skipped what another answered comes after all that did not, whatever its mean."""
        members = np.ones_like(self.counted) if members is None else members
        counted, means = self.counted & members, np.nan_to_num(self.means(metric, members))
        short = np.asarray((counted.any(axis=0) & members & ~counted).any(axis=1))
        return sorted(np.flatnonzero(members.any(axis=1)).tolist(), key=lambda a: (short[a], -metric.sign * means[a]))

    def overall(self) -> Figure:
        scores = self.scores
        who = scores.algorithms[0] if len(scores.algorithms) == 1 else count(len(scores.algorithms), "run")
        return self._table(f"{who} on {count(len(scores.cases), 'topic')}", np.ones_like(self.counted), "")

    def parts(self, by: Sequence[str]) -> Iterator[Figure]:
        """Tables for the topics that all runs answered, for each type and stratum, and for each team's best run."""
        scores, (team, kind), shared = self.scores, self.team_and_type, self.counted.all(axis=0)
        if shared.any() and (self.counted != shared).any():
            title = f"On the {count(int(shared.sum()), 'topic')} that every run answered"
            yield self._table(title, np.broadcast_to(shared, self.counted.shape), "")
        for group in groups_of(scores, list(dict.fromkeys(filter(None, [kind, *by]))))[1:]:
            ((name, value),) = group.strata.items()
            yield self._table(f"{name}: {value}", group.members, name)
        if team:
            yield self.best_of_teams(scores.metrics[0])

    def _table(self, title: str, members: Flags, within: str) -> Figure:
        scores, order = self.scores, self.best_first(self.scores.metrics[0], members)
        columns: dict[str, Sequence[Cell]] = {"run": scores.algorithms}
        columns |= {name: scores.strata[name][:, 0].tolist() for name in self.team_and_type if name and name != within}
        columns |= {str(metric): cells(self.means(metric, members)) for metric in scores.metrics}
        columns.setdefault("judged@10", cells(self.evidence(["judged@10"], members & self.answered)[0]))
        columns["n"] = (self.counted & members).sum(axis=1).tolist()
        for status in (Status.MISSING, Status.SKIPPED):
            if (flags := (self.statuses == status) & members).any():
                columns[str(status)] = flags.sum(axis=1).tolist()
        return Figure(
            title, "table", {name: [column[a] for a in order] for name, column in columns.items()}, decimals=4
        )

    def best_of_teams(self, metric: Metric) -> Figure:
        """Of each type, where there are types."""
        scores, names = self.scores, [name for name in self.team_and_type if name]
        best: dict[tuple[str, ...], int] = {}
        for a in self.best_first(metric):
            team, *kind = (scores.strata[name][a, 0] for name in names)
            best.setdefault((team or scores.algorithms[a], *kind), a)
        rows, means = list(best.values()), cells(self.means(metric))
        columns: dict[str, Sequence[Cell]] = dict(zip(names, zip(*best, strict=True), strict=True))
        columns |= {"run": [scores.algorithms[a] for a in rows], str(metric): [means[a] for a in rows]}
        columns["n"] = self.counted[rows].sum(axis=1).tolist()
        return Figure(f"Each team's best run by {metric}", "table", columns, decimals=4)

    def notes(self) -> Iterator[str]:
        yield "Means over n topics. judged@10: the judged share of the top 10. Unjudged counts as not relevant."
        if (self.statuses == Status.MISSING).any():
            yield "missing: the run lacks the topic, which scores 0."
        if (self.statuses == Status.SKIPPED).any():
            yield "skipped: with --partial, a run is averaged over the topics it answered. Complete runs come first."
