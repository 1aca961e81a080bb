"""The paired tests of `fairmark rank`, as a site stores them: rounded, and without anything about single cases.

A table is deflated JSON, for one stratum, target and metric. It is a list with a part for each metric that is tested,
so there are several only where a mean rank decides. A part's `pairs` are rows of: the submission that is ahead, the one
behind, the lead ("" if they are tied), its interval, p, whether it is significant, and the number of cases or 0.
"""

from __future__ import annotations

import json
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.challenge.entries import number_of, stratum_key
from fairmark.challenge.ranking import read_scores, standings_of
from fairmark.challenge.spec import Scoring
from fairmark.core.combine import ALL
from fairmark.core.ranking_rules import ALPHA
from fairmark.ranking.board import CONSENSUS
from fairmark.ranking.contest import Contest
from fairmark.ranking.division import Division
from fairmark.ranking.randomisation import smallest_p
from fairmark.ranking.schemes import RELATIVE
from fairmark.report import wording

Tables = dict[tuple[str, str], list[dict[str, Any]]]  # by metric and target


def compare_boards(
    scoring: Scoring, boards: Mapping[str, Sequence[str]], done: Sequence[Sequence[str]], seconds: float, out: Path
) -> dict[str, Any]:
    """Test the pairs of each board, given its result folders, and write each table to a file in `out`.

    It skips each board, stratum and metric in `done`, and begins no other once `seconds` have passed.
    """
    deadline, skipped = time.monotonic() + seconds, {tuple(names) for names in done}
    answer: dict[str, list[Any]] = {"tables": [], "finished": []}
    for key, folders in boards.items():
        if answer["finished"] and time.monotonic() > deadline:
            break
        for division in standings_of(scoring, [read_scores(Path(folder)) for folder in folders]).divisions:
            stratum = stratum_key(division.strata)
            for contests in _batches(division):
                if (key, stratum, str(contests[0].metric)) in skipped:
                    continue
                if answer["tables"] and time.monotonic() > deadline:
                    return answer
                for (metric, target), table in _tables(division, contests).items():
                    file = out / f"table-{len(answer['tables'])}"
                    file.write_bytes(zlib.compress(json.dumps(table, separators=(",", ":")).encode()))
                    answer["tables"].append([key, stratum, metric, target, file.name])
        answer["finished"].append(key)
    return answer


def compare_two(scoring: Scoring, folders: Sequence[str], out: Path) -> dict[str, Any]:
    """As on a private board, the mean replaces a scheme whose values depend on the other entries."""
    if scoring.ranking.get("scheme") in RELATIVE:
        scoring = replace(scoring, ranking={**scoring.ranking, "scheme": "mean"})
    return compare_boards(scoring, {"": folders}, (), float("inf"), out)


def _voters(division: Division) -> list[Contest]:
    """The metrics of a mean rank that decides."""
    voting = division.voters if division.by_mean_rank else ()
    return [contest for contest in division.contests if str(contest.metric) in voting and ALL in contest.boards]


def _batches(division: Division) -> Iterator[list[Contest]]:
    """The contests that are tested and stored together. Those that decide come first."""
    if voters := _voters(division):
        yield voters
    yield from ([contest] for contest in division.contests if contest not in voters)


def _tables(division: Division, contests: list[Contest]) -> Tables:
    tables = {(str(contest.metric), name): [_part(contest, name)] for contest in contests for name in contest.boards}
    if contests == _voters(division):  # a mean rank has no test, so its metrics share the 5%
        tables[CONSENSUS, ALL] = [_part(contest, ALL, len(contests)) for contest in contests]
    for contest in contests:
        del contest.comparisons  # of 100 entries and 20 targets, they take 50 MB
    return tables


def _part(contest: Contest, target: str, metrics: int = 1) -> dict[str, Any]:
    board, digits, family = contest.boards[target], wording.digits_for(contest.method), contest.comparisons[target]
    numbers = {name: number_of(name) for name in board.algorithms}
    sizes = dict(zip(board.algorithms, [] if board.n is None else board.n.tolist(), strict=False))
    attempted, pairs = dict(zip(board.algorithms, _attempted(contest, target), strict=True)), []
    for found in family:
        # A difference on the cases that two entries share would tell one's score on the cases that the other chose.
        if attempted[found.algorithm] != attempted[found.rival]:
            continue
        if metrics > 1:
            found = replace(found, p_holm=min(1.0, found.p_holm * metrics))
        low, high, shown = found.low, found.high, wording.difference_digits(found.difference, digits)
        if found.difference < 0 and low is not None and high is not None:
            low, high = -high, -low
        lead = wording.number(abs(found.difference), shown) if found.difference else ""
        figures = lead, wording.difference_span(low, high, shown), wording.p_value(found), found.p_holm <= ALPHA
        cases = found.n if sizes.get(found.algorithm) == sizes.get(found.rival) == found.n else 0  # as the board shows
        pairs.append((numbers[found.algorithm], numbers[found.rival], *figures, cases))
    units = int(contest.sample.units_counted[contest.sample.targets.index(target)].max())
    return {
        "metric": wording.metric_name(contest),
        "quantity": wording.pair_quantity(contest),
        "unit": contest.unit_noun,
        "family": len(family),
        "is_too_small": metrics * len(family) * smallest_p(units, len(contest.pairs)) > ALPHA,
        "pairs": pairs,
    }


def _attempted(contest: Contest, target: str) -> list[bytes]:
    """For each entry, a mark of the cases and targets that its value on this target covers."""
    sample = contest.scored
    skipped = sample.skipped
    if not contest.metric.pooled:
        skipped = skipped & ~np.isnan(sample.values).all(axis=0)
        if target != ALL:
            skipped = skipped[..., sample.scores.targets.index(target)]
    return [row.tobytes() for row in skipped]
