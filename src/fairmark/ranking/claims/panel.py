"""Each rater is the truth in turn, for the other raters and for the algorithms alike.

No consensus is used, because a consensus is nearer to each rater than the raters are to one another. Scoring an
algorithm against it, and the raters against one another, would flatter the algorithm. And a rater who is part of it
would be scored against their own work.

- The *difference* is an algorithm's mean agreement with the raters, minus their mean agreement with one another. With
  three or more raters, its confidence interval also accounts for the choice of raters.
- Half of all raters are below the average. So an algorithm is called *better* or *worse* only if it differs by more
  than one more rater might. That limit is a 97% prediction interval, and not 95%, because raters' skill is skewed.
- Raters give no confidence scores, so AUROC, mAP and FROC are refused. The default metric is `balanced_accuracy` in
  classification, or quadratic kappa with `--ordered`. It is `f1` in detection, boxes and annotation, and `SetF` in
  retrieval.
- Only the cases that all raters have are used, with a warning. In tasks where a file may omit a case because nothing
  was found in it, all raters must name the same cases, or `--cases` must list them.
- A landmark that one rater has left out is left out for everyone.
- Raters are refused if one never draws a structure that another draws, or if two of them never overlap on a structure.
  To compare only some structures, name them in `--labels` and add `--other-labels skip`.

In the table that `--format csv` prints, `kind` is `raters` for the raters' agreement, `algorithm` for each algorithm,
and `pair` for one `name` scored against one `truth`. `usual` is how much one more rater might differ.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, count
from fairmark.core.ranking_rules import FEWEST_UNITS, RankingRules
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import Scores
from fairmark.ranking.bootstrap import resample
from fairmark.ranking.claims.margins import WithinMargin, check_in_range
from fairmark.ranking.claims.spread import Spread, half_width, with_unseen
from fairmark.ranking.comparisons import Comparison
from fairmark.ranking.contest import Contest
from fairmark.ranking.intervals import IN_A_VALUE, allows_for_unseen, extremes_of, unseen_in_difference
from fairmark.ranking.repeats import over_repeats, variance_of
from fairmark.ranking.sample import MetricSample, less, whole_sample
from fairmark.ranking.units import unit_column, unit_noun, unit_numbers

Ends = tuple[float, float]
UNUSUAL = 0.03  # raters' skill is skewed, so that a level of 5% would call over 5% of raters unusual


@dataclass(frozen=True)
class AgainstRaters:
    algorithm: str
    value: float  # its mean agreement with each rater
    ends: Ends
    difference: float  # from the raters' agreement with one another
    difference_ends: Ends
    usual: float  # how far one more rater may differ from them
    finding: str | None  # better or worse, where it differs by more than that
    margin: WithinMargin | None

    @property
    def differs_from_average(self) -> bool:
        return self.difference_ends[0] > 0 or self.difference_ends[1] < 0


class Panel:
    def __init__(
        self, raters: Mapping[str, Scores], algorithms: Mapping[str, Scores], rules: RankingRules, margin: float | None
    ) -> None:
        """Both go by the rater who is the truth, and have the same cases. The first metric counts."""
        self.raters, self._of_algorithms, self.rules, self.margin = list(raters), algorithms, rules, margin
        self.scores = raters[self.raters[0]]
        self.metric, entries = self.scores.metrics[0], algorithms.get(self.raters[0])
        runs = repeats_by_algorithm(entries) if entries else {}
        self.runs = {name: [entries.algorithms[a] for a in places] for name, places in runs.items() if entries}
        if margin is not None:
            check_in_range("margin", margin, self.metric)
        grouped = max(raters.values(), key=lambda scores: bool(unit_column(scores, rules.group)))
        self.unit_column = unit_column(grouped, rules.group)
        self.unit_noun = unit_noun(self.unit_column, self.scores.task)
        self._units = unit_numbers(grouped, self.unit_column)
        self.unit_count = int(self._units.max()) + 1
        self._samples = [
            (truth, whole_sample(scores, self._units)) for truth, scores in (*raters.items(), *algorithms.items())
        ]
        self._cells: dict[tuple[str, str], Floats] = {}  # by truth and entry: the real value, and then each resample's
        self.units = min(self._resample(truth, sample) for truth, sample in self._samples)
        for truth, entry in (key for key, values in self._cells.items() if np.isnan(values[0])):
            raise InputError(
                f"{entry} has no {self.metric} over all targets where {truth} is the truth.",
                "Check that both annotate the same things, or name another metric with -m.",
            )

    def _resample(self, truth: str, sample: MetricSample) -> float:
        """Returns the number of units. All truths have the same units, and so get the same resamples."""
        if not (ALL in sample.targets and (resamples := resample(sample, self.rules))):
            raise InputError(
                f"{self.metric} over {count(sample.unit_count, self.unit_noun)} has no "
                "confidence interval, so raters cannot be compared by it.",
                "Give more cases, or name another metric with -m.",
            )
        t = sample.targets.index(ALL)
        values = np.hstack([sample.observed[t, :, None], resamples.of_cases[t]])
        self._cells |= {(truth, name): row for name, row in zip(sample.scores.algorithms, values, strict=True)}
        return float(np.minimum(resamples.units[t], sample.units_counted[t]).min())

    def value(self, truth: str, entry: str) -> float:
        """Of a rater or an algorithm."""
        return float(np.mean([self._cells[truth, run][0] for run in self.runs.get(entry, [entry])]))

    def rater_value(self, rater: str) -> float:
        """With each of the others."""
        return float(self._mean(self._others(rater), [rater])[0])

    def _mean(self, truths: list[str], entries: list[str]) -> Floats:
        return np.asarray(np.mean([self._cells[t, e] for t in truths for e in entries if t != e], axis=0))

    def _others(self, rater: str) -> list[str]:
        return [name for name in self.raters if name != rater]

    @cached_property
    def _leads(self) -> Floats:
        """[rater, real and then each resample]: each compared with the others as an algorithm is. Two are too few."""
        others = [(rater, self._others(rater)) for rater in self.raters] if self.raters[2:] else []
        return np.array([self._mean(rest, [rater]) - self._mean(rest, rest) for rater, rest in others])

    def _of_raters(self, times: float) -> Spread:
        """So many times the variance of the raters' skill."""
        return Spread.of(self._leads, times * (1 - 1 / len(self.raters)) ** 2)

    @cached_property
    def agreement(self) -> tuple[float, Ends]:
        """Of the raters with one another. Each counts on both sides, so their choice matters twice over."""
        values = self._mean(self.raters, self.raters)
        return float(values[0]), self._value_ends(values, [self._of_raters(4 / len(self.raters))])

    @cached_property
    def algorithms(self) -> list[AgainstRaters]:
        """The best first."""
        return sorted(map(self._against_raters, self.runs), key=lambda found: -self.metric.sign * found.value)

    def _against_raters(self, name: str) -> AgainstRaters:
        by_run = np.array([self._mean(self.raters, [run]) for run in self.runs[name]])
        values, of_runs, share = by_run.mean(axis=0), Spread.of(by_run, 1 / len(by_run)), 1 / len(self.raters)
        differences = less(values, self._mean(self.raters, self.raters))
        difference, unseen = float(differences[0]), unseen_in_difference(self.margin)
        lowest, highest = self._extremes(unseen.reach)

        def reach(of_raters: Spread) -> float:
            half = self._half(differences, [of_runs, of_raters])
            return float(with_unseen(half, highest - lowest, self.units, unseen.weight))

        # Two raters agree with each other equally well, so only the algorithm can show that one is the more exact.
        by_truth = np.array([self._mean([rater], self.runs[name]) for rater in self.raters])
        of_one_more = self._of_raters(1 + share) if self.raters[2:] else Spread.of(by_truth, 1 + share)
        half, usual = reach(self._of_raters(share)), reach(replace(of_one_more, level=UNUSUAL))
        ends, is_unusual = (difference - half, difference + half), abs(difference) > usual
        finding = ("better" if self.metric.sign * difference > 0 else "worse") if is_unusual else None
        margin = None if self.margin is None else WithinMargin.of(*ends, int(self.units), self.metric, self.margin)
        own_ends = self._value_ends(values, [of_runs, self._of_raters(share)])
        figures = float(values[0]), own_ends, difference, ends, usual
        return AgainstRaters(name, *figures, finding if self.units >= FEWEST_UNITS else None, margin)

    def _half(self, values: Floats, spreads: list[Spread]) -> float:
        return half_width(float(variance_of(values[1:], np.array(self.units))), self.units, spreads)

    def _value_ends(self, values: Floats, spreads: list[Spread]) -> Ends:
        value, half, extremes = float(values[0]), self._half(values, spreads), self._extremes(IN_A_VALUE.reach)
        distances = np.abs(np.subtract(extremes, value)) * (extremes[0] < extremes[1])
        below, above = (float(with_unseen(half, far, self.units, IN_A_VALUE.weight)) for far in distances)
        return max(value - below, self.metric.bounds[0]), min(value + above, self.metric.bounds[1])

    def _extremes(self, reach: float) -> Ends:
        """The scores that an unseen case may have; equal where none is allowed for."""
        samples = [sample for _, sample in self._samples if allows_for_unseen(sample, self.rules)]
        ends = [extremes_of(sample, reach)[:, sample.targets.index(ALL)] for sample in samples]
        return (float(np.nanmin(np.hstack(ends))), float(np.nanmax(np.hstack(ends)))) if ends else (0, 0)

    @cached_property
    def leads(self) -> dict[str, tuple[list[str], Comparison | None]]:
        """By truth: the algorithms that come first, and the test of the first two. Empty without two algorithms."""
        found = {}
        for truth, scores in self._of_algorithms.items() if len(self.runs) > 1 else ():
            contest = Contest(over_repeats(whole_sample(scores, self._units)), {}, self.rules, verdict_only=True)
            contest.make_boards(None, first=False)
            board = contest.boards[ALL]
            two = {board.algorithms[a] for a in board.ranked[:2]}
            test = next((pair for pair in contest.comparisons[ALL] if {pair.algorithm, pair.rival} == two), None)
            found[truth] = board.names(board.ranks == 1), test
        return found
