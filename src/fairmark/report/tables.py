"""The tables of a ranking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairmark.core.combine import ALL
from fairmark.core.errors import count, from_to, some
from fairmark.core.ranking_rules import SCHEMES
from fairmark.core.scores import shown_name
from fairmark.core.status import Status
from fairmark.ranking.board import Leaderboard
from fairmark.ranking.contest import Contest, parts_of
from fairmark.ranking.division import Division, is_unsuccessful
from fairmark.ranking.repeats import has_repeats, repeat_places, single_runs
from fairmark.ranking.schemes import RELATIVE
from fairmark.ranking.standings import Standings
from fairmark.report import wording
from fairmark.report.blocks import Block, Heading, Paragraph, TableCell, TextTable
from fairmark.report.claims.margins import MARGIN_HEAD, margin_cells
from fairmark.report.verdict import deciding, findings, verdict
from fairmark.report.wording import column_name, digits_for, number, percent, span

_FAULTS = (Status.MISSED, Status.MISSING, Status.INVALID, Status.SPURIOUS)


def ranking_document(standings: Standings) -> Iterator[Block]:
    if not standings.divisions:
        yield Paragraph(["No case can be ranked."])
    for division in standings.divisions:
        first = division.contests[0]
        if len(standings.divisions) > 1:
            yield Heading(wording.strata_name(division.strata) or f"All {wording.case(first.scored.scores)}s")
        yield Paragraph(verdict(division))
        has_targets = ALL not in parts_of(first)
        ranks = [consensus(division)] if division.consensus and len(division.consensus.ranked) > 1 else []
        yield from ranks if division.by_mean_rank else ()
        for contest in division.contests:
            if ALL in contest.boards and (contest is first or not has_targets or ALL in parts_of(contest)):
                yield leaderboard(contest, ALL)
        if first.rules.margin and first.comparisons.get(ALL):
            yield comparisons(first, ALL)
        if has_targets:
            yield from filter(None, [winners_by_target(first), leaders_by_scheme(first)])
        yield from (matrix(division, c) for c in division.contests if ALL not in parts_of(c))
        yield from () if division.by_mean_rank else ranks
        if found := list(findings(division)):
            yield Paragraph(found)


def comparisons_document(standings: Standings) -> Iterator[Block]:
    tables: list[Block] = [
        comparisons(contest, target)
        for contest in standings.contests
        for target in dict.fromkeys([*parts_of(contest), ALL])
        if contest.comparisons.get(target)
    ]
    yield from tables or [Paragraph(["No pair of algorithms has cases to be compared on."])]


def _title(what: str, contest: Contest, target: str | None = None) -> str:
    where = [wording.target_name(contest, target) if target else "", wording.strata_name(contest.strata)]
    return ", ".join([what, *filter(None, where)])


def _value_cell(board: Leaderboard, a: int, digits: int) -> TableCell:
    failed = board.successful is not None and not board.successful[a]
    return TableCell(number(board.values[a], digits), bool(board.winners[a]), failed)


def _standing(contest: Contest, board: Leaderboard, a: int, digits: int) -> list[TableCell]:
    """Rank, name, value, its interval, the rank's interval, and how often it wins."""
    places = wins = ""
    if board.ranks[a] and (stability := contest.shown_stability(board)):
        places = from_to(*stability.ends[:, a].tolist())
        wins = percent(stability.wins[a])
    names = map(TableCell, (str(board.ranks[a] or "-"), board.algorithms[a]))
    uncertainty = map(TableCell, (wording.interval_of(board, a, digits), places, wins))
    return [*names, _value_cell(board, a, digits), *uncertainty]


def _head(value: str) -> list[str]:
    return ["rank", "algorithm", value, "95% interval", "95% of ranks", "wins"]


def leaderboard(contest: Contest, target: str) -> TextTable:
    board, digits, scored = contest.boards[target], digits_for(contest), contest.scored
    each, places = single_runs(scored), repeat_places(scored)
    statuses = np.where(each.skipped, 0, each.scores.statuses[..., 0])
    if target in scored.scores.targets:
        statuses = statuses[..., scored.scores.targets.index(target), None]
    elif target != ALL:
        statuses = statuses[..., :0]
    faults = {str(status): counts for status in _FAULTS if (counts := (statuses == status).sum(axis=(1, 2))).any()}
    rows = [
        [
            *_standing(contest, board, a, digits),
            TableCell("" if board.n is None else str(board.n[a])),
            TableCell(str(len(places[a])) if has_repeats(scored) else ""),
            *(TableCell(str(counts[places[a]].sum())) for counts in faults.values()),
        ]
        for a in board.order
    ]
    head = [*_head(column_name(contest)), "n", "runs", *faults]
    title = _title(f"Leaderboard by {wording.shown_metric(contest)}", contest, target)
    return TextTable(title, head, rows, frozenset({1}), keys=2).without_empty_columns()


def consensus(division: Division) -> TextTable:
    board, first = division.consensus, division.contests[0]
    assert board
    over = f"Consensus over {wording.voters(first.scored.scores)}"
    title = _title(f"Leaderboard by {wording.mean_rank_name(first)}" if division.by_mean_rank else over, first)
    rows = [_standing(first, replace(board, successful=None), a, 2) for a in board.order]
    return TextTable(title, _head("mean rank ↓"), rows, frozenset({1}), keys=2).without_empty_columns()


def matrix(division: Division, contest: Contest) -> TextTable:
    """Targets against algorithms, as in Tables 1 and 2 of the VISCERAL paper. The longer side runs down the page."""
    first, digits = division.contests[0], digits_for(contest)
    names = contest.sample.scores.algorithms
    order: Sequence[int] = first.boards[ALL].order if ALL in first.boards else ()
    order = [*order, *(a for a in range(len(names)) if a not in order)]

    def entry(board: Leaderboard, a: int) -> TableCell:
        if np.isnan(board.values[a]) or (board.target == ALL and not board.ranks[a]):
            return TableCell("-")
        return _value_cell(board, a, digits)

    lines = [[TableCell("target"), *(TableCell(names[a]) for a in order)]]
    lines += [[TableCell(target), *(entry(board, a) for a in order)] for target, board in contest.boards.items()]
    if len(names) > max(8, len(contest.boards)):
        lines[0][0] = TableCell("algorithm")
        lines = list(map(list, zip(*lines, strict=True)))
    notes = [f"Marked as by {first.metric}"] if contest is not first and contest.rules.marks_carry_over else []
    notes += ["In brackets: not successful"] if any(entry.unsuccessful for line in lines for entry in line) else []
    return TextTable(". ".join([_title(column_name(contest), contest), *notes]), [e.text for e in lines[0]], lines[1:])


def unranked(standings: Standings, division: Division) -> TextTable | None:
    """The metrics whose own values the ranking does not show, against the algorithms."""
    first = division.contests[0]
    order = [first.boards[ALL].algorithms[a] for a in first.boards[ALL].order] if ALL in first.boards else []
    names, lines = list(dict.fromkeys([*order, *first.scored.scores.algorithms])), []
    for metric, rows in standings.unranked(division.strata):
        valued = {row["algorithm"]: row for row in rows if row["value"] is not None}
        is_count = metric.bounds[1] != 1 and all(r["value"] % 1 == 0 or r["value"] >= 100 for r in valued.values())
        digits = 2 if metric.unit else 0 if is_count else 3
        texts = {
            name: f"{number(row['value'], digits)} ({span(row['low'], row['high'], digits)})".removesuffix(" ()")
            for name, row in valued.items()
        }
        lines.append(
            [
                ", ".join(filter(None, [shown_name(metric, first.scored.scores), metric.unit])),
                *(texts.get(name, "-") for name in names),
            ]
        )
    if not lines:
        return None
    head, *body = [["metric", *names], *lines] if len(names) <= 4 else zip(["algorithm", *names], *lines, strict=True)
    title = _title(f"{'The scores' if first.rules.scheme in RELATIVE else 'Also scored'}, with 95% intervals", first)
    return TextTable(title, head, [list(map(TableCell, line)) for line in body])


def winners_by_target(contest: Contest) -> TextTable | None:
    """None if no target has two ranked algorithms."""
    boards, digits, rows = parts_of(contest), wording.digits_for(contest.method), []
    if all(len(board.ranked) < 2 for board in boards.values()):
        return None
    for target, board in boards.items():
        found, test = deciding(contest, target), ["", "", "", ""]
        if found:
            ends = wording.difference_span(found.low, found.high, digits)
            test = [found.rival, number(found.difference, digits), ends, wording.p_value(found)]
            if found.algorithm != board.algorithms[board.order[0]] or contest.rules.against:
                test[0] = f"{found.algorithm} - {found.rival}"
        stability = contest.shown_stability(board)
        wins = percent(stability.wins[board.order[0]]) if stability else ""
        winners = TableCell(some(board.names(board.winners), 3), unsuccessful=is_unsuccessful(board))
        rows.append([TableCell(target), winners, TableCell(wins), *map(TableCell, test)])
    is_of_values = contest.method.sample is contest.sample and contest.method.estimate == "value"
    difference = "difference" if is_of_values else f"difference in {wording.pair_column_name(contest)}"
    rival = "pair" if contest.rules.against else "against"
    head = ["target", "winner", "wins", rival, difference, "95% interval", "p (Holm)"]
    title = _title(f"The winners by {wording.shown_metric(contest)}", contest)
    return TextTable(title, head, rows, frozenset({0, 1, 3})).without_empty_columns()


def leaders_by_scheme(contest: Contest) -> TextTable | None:
    """The targets whose winner depends on the scheme, if there are any."""
    boards = parts_of(contest)
    shifting = [target for target in boards if target != ALL and contest.depends_on_scheme(target)]
    if not shifting:
        return None

    def entry(names: Sequence[str]) -> TableCell:
        return TableCell(some(names) if len(names) < 3 else f"{len(names)} are tied")

    rows = [[TableCell(target), *(entry(contest.leaders[target].get(s, ())) for s in SCHEMES)] for target in shifting]
    title = _title(f"The winner depends on the scheme for {len(shifting)} of {count(len(boards), 'target')}", contest)
    return TextTable(title, ["target", *SCHEMES.values()], rows, frozenset(range(5))).without_empty_columns()


def comparisons(contest: Contest, target: str) -> TextTable:
    digits = wording.digits_for(contest.method)
    rows = [
        [
            TableCell(found.algorithm, winner=found.better == found.algorithm),
            TableCell(found.rival, winner=found.better == found.rival),
            TableCell(number(found.difference, digits)),
            TableCell(wording.difference_span(found.low, found.high, digits)),
            TableCell(str(found.n)),
            TableCell(wording.p_value(found)),
            TableCell(
                "" if found.n_needed is None else f"{found.n_needed:,}" if found.n_needed <= 10**6 else ">1,000,000"
            ),
            *map(TableCell, margin_cells(contest.within_margin(found, target))),
        ]
        for found in contest.comparisons[target]
    ]
    head = ["algorithm", "rival", "difference", "95% interval", "n", "p (Holm)", "n needed", *MARGIN_HEAD]
    margin = f", with a margin of {contest.rules.margin:g}" if contest.rules.margin else ""
    title = _title(f"Differences in {wording.pair_column_name(contest)}{margin}", contest, target)
    mark_means = "the significantly better algorithm of a pair"
    return TextTable(title, head, rows, frozenset({0, 1, 7, 8}), keys=2, mark_means=mark_means).without_empty_columns()
