"""A *gap* is an algorithm's value in a subgroup of the cases, minus its value in the other cases.

`--subgroups` uses the columns that `--by` names, or else all the columns that describe the cases. A column is of no use
if it has only one value, or a different value for every case. Such a column is refused if you name it, and otherwise
skipped with a warning.

- Cases for which the column is blank count on neither side.
- A mean over targets uses the targets that both sides have. So a subgroup gets no gap merely because it lacks a
  difficult organ.
- A subgroup is *too small to tell* if fewer than 10 units are inside it or outside it, or if it has no value, such as
  the AUROC of a single class.
- If another algorithm leads in a subgroup, it is tested against the overall winner, with a correction for the number of
  rivals and subgroups. The verdict says that the winner changes only if that test is significant.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairmark.core.arrays import Flags, Ints
from fairmark.core.bins import levels_of
from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, count
from fairmark.core.groups import Group
from fairmark.core.limits import MAX_SUBGROUPS
from fairmark.core.patient_column import CASE_ID
from fairmark.core.ranking_rules import ALPHA
from fairmark.core.scores import Scores
from fairmark.ranking.board import Leaderboard
from fairmark.ranking.claims.gaps import find_gaps
from fairmark.ranking.contest import Contest
from fairmark.ranking.repeats import over_repeats, single_runs
from fairmark.ranking.sample import samples_of
from fairmark.ranking.schemes import RELATIVE
from fairmark.ranking.units import unit_column

FEWEST_IN_SUBGROUP = 10  # units; it is too small to tell with fewer, or with fewer outside it


def columns_of_cases(scores: Scores) -> list[str]:
    """The strata that have one value for a case, whatever the algorithm."""
    own = (COLLECTION, CASE_ID, scores.repeat_column)
    return [
        name
        for name, column in scores.strata.items()
        if name not in own and all(len(set(cells) - {""}) < 2 for cells in column.T.tolist())
    ]


def _unfit(scores: Scores, column: str, of_cases: Sequence[str]) -> str:
    """Why a column gives no subgroups, if it does not."""
    if column not in of_cases:
        return "it differs between the algorithms, so it does not describe the cases"
    codes, names = _coded(scores, column)
    if len(names) < 2:
        return f"it has only one value, {names[0]}" if names else "it is blank"
    if len(names) == np.count_nonzero(codes >= 0):
        return "it has another value for every case"
    return f"it has {len(names):,} values, past the limit of {MAX_SUBGROUPS}" if len(names) > MAX_SUBGROUPS else ""


def choose_columns(
    collections: Sequence[Scores], named: Sequence[str], group: str | None
) -> tuple[tuple[str, ...], dict[str, str]]:
    """Those that are named, or else all that can be used; and why each of the others cannot."""
    if not all(scores.per_case for scores in collections):
        raise InputError(
            Message("{subgroups} needs each case's score, and these are means."),
            "Give a table with a score for each case.",
        )
    reasons: dict[str, str] = {}
    for scores in collections:
        of_cases = columns_of_cases(scores)
        unit = unit_column(scores, group) if of_cases else None
        usual = [name for name in of_cases if name != unit]
        for name in (name for name in named or usual if name in scores.strata):
            reasons[name] = reasons.get(name, "?") and _unfit(scores, name, of_cases)
    passed_over = {name: reason for name, reason in reasons.items() if reason}
    if passed_over and (named or passed_over == reasons):
        name, reason = next(iter(passed_over.items()))
        mend = Message("Use {by} with a column of {cases} whose values several cases share, such as site or sex.")
        raise InputError(Message("{subgroups} cannot use {}: {}.", name, reason), mend)
    if not reasons:
        cause = Message("{subgroups} needs columns that describe the cases, and the scores have none.")
        raise InputError(cause, Message("Give a table of the cases as {cases}, with columns such as site or sex."))
    return tuple(name for name in reasons if name not in passed_over), passed_over


def _coded(scores: Scores, column: str) -> tuple[Ints, list[str]]:
    """Each case's place among the values that occur, or -1 for a blank."""
    cells, levels = levels_of(scores, column)
    by_case = [max(given) for given in cells.T.tolist()]
    present = set(by_case) - {""}
    places = {name: place for place, name in enumerate(level for level in levels if level in present)}
    return np.array([places.get(name, -1) for name in by_case]), list(places)


@dataclass(frozen=True, eq=False)
class Subgroup:
    column: str
    name: str
    codes: Ints  # of the whole column
    level: int
    units: int
    is_too_small: bool

    @property
    def cases(self) -> Flags:
        return np.asarray(self.codes == self.level)


@dataclass(frozen=True)
class Upset:
    """A subgroup in which the overall winner is not first."""

    subgroup: Subgroup
    leader: str
    p: float  # of the leader against the overall winner, corrected for the subgroups and rivals

    @property
    def is_significant(self) -> bool:
        return self.p <= ALPHA


class Subgroups:
    """Of the metric that decides, over all targets."""

    def __init__(self, overall: Contest, columns: Sequence[str]) -> None:
        if ALL not in overall.boards:
            cause = Message("{subgroups} needs a value over all targets, and {} has none.", overall.metric)
            raise InputError(cause, "Name another metric first with -m.")
        if overall.scheme in RELATIVE:
            overall = Contest(overall.scored, overall.strata, replace(overall.rules, scheme="mean"))
            overall.make_boards(None, first=False)
        self.overall, self._scores = overall, single_runs(overall.scored).scores
        self.subgroups = [subgroup for name in columns if name in self._scores.strata for subgroup in self._of(name)]
        self.tested = [subgroup for subgroup in self.subgroups if not subgroup.is_too_small]
        looks = [(subgroup.codes, subgroup.level) for subgroup in self.tested]
        self.gaps = find_gaps(overall.sample, looks, overall.rules) if looks else None

    def _of(self, column: str) -> Iterator[Subgroup]:
        sample, (codes, names) = self.overall.sample, _coded(self._scores, column)
        counted = sample.counted[sample.targets.index(ALL)].any(axis=0) & (codes >= 0)
        for level, name in enumerate(names):
            inside, outside = (int(sample.count_units(counted & side)) for side in (codes == level, codes != level))
            yield Subgroup(column, name, codes, level, inside, min(inside, outside) < FEWEST_IN_SUBGROUP)

    @cached_property
    def winner(self) -> str | None:
        """None unless one is ahead of others."""
        board = self.overall.boards[ALL]
        return board.algorithms[board.ranked[0]] if board.ranked[1:] and (board.ranks == 1).sum() == 1 else None

    @cached_property
    def _contests(self) -> dict[Subgroup, Contest]:
        """Of those that have a value. Their tests are against the overall winner."""
        rules, contests = replace(self.overall.rules, against=self.winner, margin=None), dict[Subgroup, Contest]()
        for subgroup in self.subgroups:
            group = Group({}, np.broadcast_to(subgroup.cases, self._scores.values.shape[:2]))
            for sample in samples_of(self._scores, group, [0], self.overall.scored.unit_column):
                contest = Contest(over_repeats(sample), {}, rules, verdict_only=True)
                contest.make_boards(None if subgroup.is_too_small else contest.resamples(), first=False)
                contests |= {subgroup: contest} if ALL in contest.boards else {}
        return contests

    def board(self, subgroup: Subgroup) -> Leaderboard | None:
        return self._contests[subgroup].boards[ALL] if subgroup in self._contests else None

    @cached_property
    def upsets(self) -> list[Upset]:
        found = []
        for subgroup in self.tested if self.winner else ():
            board = self.board(subgroup)
            if board and board.ranked and self.winner not in board.names(board.ranks == 1):
                leader = board.algorithms[board.ranked[0]]
                pairs = self._contests[subgroup].comparisons[ALL]
                p = next((pair.p_holm for pair in pairs if pair.algorithm == pair.better == leader), 1.0)
                found.append(Upset(subgroup, leader, min(1.0, p * len(self.tested))))
        return found

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The rows of `subgroups.csv`, with the algorithms in the order of the overall leaderboard."""
        whole = self.overall.boards[ALL]
        rows = [self._record(subgroup, a) for subgroup in self.subgroups for a in whole.order]
        worst: dict[tuple[str, str], dict[str, Any]] = {}
        for row in (row for row in rows if row["gap"] is not None):
            if row["shortfall"] > worst.setdefault((row["column"], row["algorithm"]), row)["shortfall"]:
                worst[row["column"], row["algorithm"]] = row
        return [row | {"worst": row is worst.get((row["column"], row["algorithm"]))} for row in rows]

    def _record(self, subgroup: Subgroup, a: int) -> dict[str, Any]:
        sample, board, sign = self.overall.sample, self.board(subgroup), self.overall.metric.sign
        name, counted = sample.scores.algorithms[a], sample.counted[sample.targets.index(ALL), a]
        n, known = int((counted & subgroup.cases).sum()), int((counted & (subgroup.codes >= 0)).sum())
        row: dict[str, Any] = dict.fromkeys(["value", "low", "high", "gap", "gap_low", "gap_high", "p_corrected"])
        row |= {"metric": str(self.overall.metric), "column": subgroup.column, "subgroup": subgroup.name}
        row |= {"algorithm": name, "n": n, "units": int(sample.count_units(counted & subgroup.cases))}
        row |= {"finding": "too small to tell", "winner": False, **self.overall.strata}
        if board and name in board.algorithms:
            place = board.algorithms.index(name)
            low, high = (np.nan, np.nan) if board.interval is None else board.interval[:, place]
            figures = {"value": board.values[place], "low": low, "high": high}
            row |= {key: float(figure) for key, figure in figures.items() if not np.isnan(figure)}
            row["winner"] = bool(board.winners[place])
        if self.gaps and not subgroup.is_too_small and row["units"] >= FEWEST_IN_SUBGROUP:
            look = self.tested.index(subgroup), a
            gap, half, p = (float(column[look]) for column in (self.gaps.value, self.gaps.half_width, self.gaps.p))
            if not np.isnan(gap + half + p):
                row |= {"gap": gap, "gap_low": gap - half, "gap_high": gap + half, "p_corrected": p}
                row["finding"] = None if p > ALPHA else "better" if sign * gap > 0 else "worse"
                row["shortfall"] = -sign * gap * (known - n)  # in proportion to its distance from the whole's value
        return row

    @property
    def looks(self) -> str:
        algorithms = count(len(self.overall.sample.scores.algorithms), "algorithm")
        columns = count(len({subgroup.column for subgroup in self.tested}), "column")
        return f"{algorithms} in {count(len(self.tested), 'subgroup')} of {columns}"
