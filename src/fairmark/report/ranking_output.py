"""What a notebook shows of a ranking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fairmark.core.combine import ALL
from fairmark.core.errors import Problem
from fairmark.ranking.standings import Standings
from fairmark.report import tables
from fairmark.report.blocks import Block, Paragraph
from fairmark.report.claims.subgroups import subgroups_document
from fairmark.report.notebook import Output

if TYPE_CHECKING:
    from fairmark.report.drawing import Drawing

_MOST_PAIRS = 435  # of 30 algorithms, whose tests take seconds
_MORE = "table() and comparisons() have every number, figures() lists the figures, and save() writes the report."


def ranking_output(standings: Standings, problems: Sequence[Problem]) -> Output:
    pairs = max((len(division.contests[0].pairs) for division in standings.divisions), default=0)
    if pairs > _MOST_PAIRS:
        return Output(_untested(standings, pairs), _drawings(standings, tests=False), problems, _MORE)
    document = subgroups_document if standings.rules.subgroups else tables.ranking_document
    return Output(document(standings), _drawings(standings, tests=True), problems, _MORE)


def _untested(standings: Standings, pairs: int) -> Iterator[Block]:
    yield Paragraph([f"The verdict needs the tests of {pairs:,} pairs, which take a while. Ask for it with .verdict."])
    for division in standings.divisions:
        first = division.contests[0]
        if division.by_mean_rank and division.consensus:
            yield tables.consensus(division)
        yield tables.leaderboard(first, ALL) if ALL in first.boards else tables.matrix(division, first)


def _drawings(standings: Standings, *, tests: bool) -> Iterator[Drawing]:
    """Those of the deciding leaderboard."""
    from fairmark.report.figures import figures_of

    for contest in standings.contests[:1]:
        if ALL in contest.boards:
            yield from figures_of(contest, ALL, tests=tests)
