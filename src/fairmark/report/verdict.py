"""Who won, and how certain that is, in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL
from fairmark.core.errors import count, some
from fairmark.core.ranking_rules import ALPHA, SCHEMES
from fairmark.core.scores import PROTOCOL, shown_name
from fairmark.ranking.board import Leaderboard
from fairmark.ranking.comparisons import Comparison, among
from fairmark.ranking.contest import Contest, parts_of
from fairmark.ranking.division import Division, is_unsuccessful
from fairmark.ranking.repeats import has_repeats
from fairmark.ranking.schemes import RELATIVE
from fairmark.report import wording
from fairmark.report.claims.margins import on_the_margin
from fairmark.report.wording import metric_name, number, percent, quantity


def verdict(division: Division) -> list[str]:
    """Sentences on what decides: the first metric over all targets, or the mean rank. The first can stand alone."""
    scores = division.contests[0].scored.scores
    note = scores.options.get(PROTOCOL, {}).get("ranking_note") if len(scores.algorithms) > 1 else None
    return [*_on_the_order(division), *([note] if note and not division.strata.keys() - {COLLECTION} else [])]


def _on_the_order(division: Division) -> list[str]:
    first = division.contests[0]
    if division.by_mean_rank and division.consensus and len(division.consensus.ranked) > 1:
        return list(_on_the_mean_rank(division, division.consensus))
    if ALL not in first.boards:
        return ["There is no value over all targets, so each has its own winner."]
    sentences = list(sentences_on(first, ALL))
    if division.consensus and len(division.consensus.ranked) > 1:
        board = division.consensus
        leaders = board.names(board.winners)
        stability = first.shown_stability(board)
        firm = f", in {percent(stability.wins[board.order[0]])} of resamples" if stability else ""
        place = f"{leaders[0]} first{firm}" if len(leaders) == 1 else f"{some(leaders)} joint first"
        sentences.append(f"The consensus over {wording.voters(first.scored.scores)} puts {place}.")
    return sentences


def _on_the_mean_rank(division: Division, board: Leaderboard) -> Iterator[str]:
    """A mean rank has no test of its own. The first two are tested on each of its metrics, with a share of the 5%."""
    first, rules = division.contests[0], division.contests[0].rules
    a, b = board.ranked[:2]
    leader, rival, values = board.algorithms[a], board.algorithms[b], [number(board.values[n], 2) for n in (a, b)]
    level, by = board.names(board.winners), f"By {wording.mean_rank_name(first)}"
    if level[1:]:
        order = f"{by}, {some(level)} share the first place (mean rank {values[0]})"
    else:
        order = f"{by}, {leader} is first and {rival} second (mean ranks {some(values)})"
    voters = [
        contest for contest in division.contests if str(contest.metric) in division.voters and ALL in contest.boards
    ]
    tests = {
        contest: replace(found, p_holm=min(1.0, found.p_holm * len(voters)))
        for contest in voters
        if (found := _of_the_first_two(contest, board))
    }
    if not tests:
        yield f"{order}; they are not tested."
    else:
        passed = {contest: found.better for contest, found in tests.items() if found.p_holm <= ALPHA}
        found = next(iter(tests.values()))
        better = {
            name: [wording.metric_name(c) for c in passed if passed[c] == name] for name in board.names(board.ranks > 0)
        }
        leads = [f"{name} is significantly better in {some(metrics, 9)}" for name, metrics in better.items() if metrics]
        pair = "them" if rules.against is None else f"{found.algorithm} and {found.rival}"
        evidence = _evidence(next(iter(tests)), found)
        if passed:
            yield f"{order}; {'' if rules.against is None else f'of {pair}, '}on {evidence} {', but '.join(leads)}."
        else:
            yield f"{order}; {evidence} cannot tell {pair} apart."
    if silent := [shown_name(name, first.scored.scores) for name in rules.weights if name not in division.voters]:
        yield f"Not every algorithm has a value of {some(silent)}, so the mean rank leaves that out."
    if not level[1:] and math.isclose(board.values[a], board.values[b]):
        yield f"Their tie is broken by {wording.tie_break_name(first)}."
    for contest, found in tests.items():
        corrected = f", corrected for {len(voters)} metrics" if voters[1:] else ""
        yield f"{_lead(contest, contest.boards[ALL], found)}; {_p(found)}{corrected}."
    if stability := first.shown_stability(board):
        yield f"{leader} is first in {percent(stability.wins[a])} of the resamples."
    if unranked := [name for name, rank in zip(board.algorithms, board.ranks, strict=True) if not rank]:
        yield f"{some(unranked)} left out something that another has, and {_is(unranked)} not ranked."
    if tests:
        yield from _on_the_runs(*next(iter(tests.items())))


def _p(found: Comparison) -> str:
    return wording.p_is(wording.p_value(found))


def sentences_on(contest: Contest, target: str) -> Iterator[str]:
    board = contest.boards[target]
    ranked, unranked = board.ranked, board.names(board.ranks == 0)
    overall = wording.overall(contest.scored.scores)
    if not ranked:
        yield f"Every algorithm left out something that another has, so none is ranked {overall}."
        return
    leader, comparison = board.algorithms[ranked[0]], deciding(contest, target)
    if comparison:
        yield from on_the_margin(contest, comparison, _evidence(contest, comparison), target)
        yield from _on_the_lead(contest, board, comparison)
        yield from _on_the_others(contest, target)
        if contest.verdict_only and len(contest.comparisons[target]) == 1 < len(contest.pairs):
            yield f"That holds whatever the other {len(contest.pairs) - 1:,} pairs show; --out tests them all."
        yield from _on_the_runs(contest, comparison)
    elif len(ranked) == 1:
        digits = wording.digits_for(contest)
        ends = wording.interval_of(board, ranked[0], digits)
        value = f"{number(board.values[ranked[0]], digits)} {quantity(contest)}" + (
            f" (95% CI: {ends})" if ends else ""
        )
        yield f"{leader} is the only algorithm ranked here, at {value}."
    else:
        rival, gap = board.algorithms[ranked[1]], abs(board.values[ranked[0]] - board.values[ranked[1]])
        digits = wording.digits_for(contest)
        digits = wording.difference_digits(gap, digits) if contest.sample.scores.per_case else digits
        lead = f"{leader} leads {rival} by {number(gap, digits)} {quantity(contest)}"
        why = "they are not tested" if contest.sample.scores.per_case else "means alone cannot show if that is chance"
        yield f"{leader} and {rival} are tied." if board.ranks[ranked[1]] == 1 else f"{lead}; {why}."
    level, winners = board.names(board.ranks == 1), board.names(board.winners)
    if len(level) > 2:
        yield f"{some(level)} share the first rank."
    if contest.rules.tie and len(winners) > len(level):
        yield f"Under the tie of {contest.rules.tie:g}, {some(winners)} are winners."
    if stability := contest.shown_stability(board):
        tau = "" if stability.tau is None else f" (Kendall's tau with this ranking: {number(stability.tau, 2)})"
        shares = [f"{board.algorithms[a]} in {percent(stability.wins[a])}" for a in ranked[1:] if board.winners[a]]
        others = f", {some(shares, 3)}" if shares else ""
        yield f"{leader} wins in {percent(stability.wins[ranked[0]])} of the resamples{others}{tau}."
    if contest.depends_on_scheme(target):
        yield f"The winner depends on the scheme: {_by_scheme(contest, target)}."
    if unranked:
        case = wording.case(contest.scored.scores)
        what = "something" if contest.scored.scores.targets != (ALL,) else f"a{'n' * (case[0] in 'aeiou')} {case}"
        yield f"{some(unranked)} left out {what} that another has, and {_is(unranked)} not ranked {overall}."


def deciding(contest: Contest, target: str) -> Comparison | None:
    """The best against the second best, or the best of the others against the baseline."""
    return _of_the_first_two(contest, contest.boards[target])


def _of_the_first_two(contest: Contest, board: Leaderboard) -> Comparison | None:
    baseline = contest.rules.against
    names = [board.algorithms[a] for a in board.ranked if board.algorithms[a] != baseline]
    pair = {*names[:2]} if baseline is None else {*names[:1], baseline}
    return next(iter(among(contest.comparisons[board.target], *pair)), None) if len(pair) == 2 else None


def _on_the_lead(contest: Contest, board: Leaderboard, found: Comparison) -> Iterator[str]:
    lead, evidence = _lead(contest, board, found), _evidence(contest, found)
    pairs = len(contest.comparisons[board.target])
    p = _p(found) + (", Holm-corrected" if pairs > 1 else "")
    if found.better:
        yield f"{lead}; on {evidence} that is significant ({p})."
        return
    yield f"{lead}; {evidence} cannot tell them apart ({p})."
    wins = {board.values[board.algorithms.index(name)] for name in (found.algorithm, found.rival)}
    if contest.scheme == "test-then-rank" and len(wins) > 1:
        ignored = ", and ignore the variation between training runs" * has_repeats(contest.scored)
        yield f"The tests won only set the order: they are one-sided and uncorrected{ignored}."
    if found.n_needed:
        needed = "Over a million" if found.n_needed > 10**6 else f"About {found.n_needed:,}"
        yield f"{needed} {contest.unit_noun}s would tell them apart, if the difference stayed as it is."
    if found.mostly_repeats:
        yield "Most of the uncertainty comes from the training runs, so more runs would help most."
    if found.p <= ALPHA:
        yield f"Alone the pair would pass (p = {found.p:.2g}), but among {pairs:,} pairs some pass by chance."


def _lead(contest: Contest, board: Leaderboard, found: Comparison) -> str:
    method, case = contest.method, wording.case(contest.scored.scores)
    ahead, behind, low, high = found.algorithm, found.rival, found.low, found.high
    if method.sample.metric.sign * found.difference < 0:
        ahead, behind = behind, ahead
    if found.difference < 0 and low is not None and high is not None:
        low, high = -high, -low
    first, second = (board.algorithms.index(name) for name in (ahead, behind))
    digits = wording.difference_digits(found.difference, wording.digits_for(contest.method))
    interval = f" (95% CI: {ends})" if (ends := wording.difference_span(low, high, digits)) else ""
    lead = f"{ahead} leads {behind} by {number(abs(found.difference), digits)} {wording.pair_quantity(contest)}"
    if not found.difference:
        measure = quantity(contest) if method.scheme in RELATIVE else f"in {metric_name(contest)}"
        lead = f"{ahead} and {behind} are tied {measure}"
    is_whole = board.n is not None and found.n == board.n[first] == board.n[second]
    lead = f"{'' if is_whole else f'On the {case}s that both have, '}{lead}{interval}"
    if not (found.difference and board.ranks[first] > board.ranks[second] > 0):
        return lead
    if not is_whole:
        return f"{behind} ranks higher, but on other {case}s. {lead}"
    return f"{behind} ranks higher on the leaderboard, but {lead}"


def _evidence(contest: Contest, found: Comparison) -> str:
    """`these 120 cases of 10 patients, with 5 runs each,`"""
    case, column = wording.case(contest.scored.scores), contest.scored.unit_column
    cases = f"this one {case}" if found.n == 1 else f"these {found.n:,} {case}s"
    if column and found.units < found.n:
        unit = contest.unit_noun
        units = count(found.units, unit)
        grouping = f"in {units} by {column}" if unit == "group" else f"of {units}"
        cases = f"these {units}" if unit == case else f"{cases} {grouping}"
    runs = [wording.runs_of(contest)[name] for name in (found.algorithm, found.rival)]
    if max(runs) == 1:
        return cases
    if runs[0] == runs[1]:
        return f"{cases}, with {runs[0]} training runs each,"
    return f"{cases}, with {count(runs[0], 'training run')} of {found.algorithm} and {runs[1]} of {found.rival},"


def _on_the_runs(contest: Contest, found: Comparison) -> Iterator[str]:
    """Said once, and not again for each stratum."""
    if contest.strata.keys() - {COLLECTION}:
        return
    single = [name for name in (found.algorithm, found.rival) if wording.runs_of(contest)[name] == 1]
    if len(single) == 2:
        yield "Each has only one training run, so the result may change if the models are trained again."
    elif single:
        yield f"{single[0]} has only one training run, so the result may change if it is trained again."


def _on_the_others(contest: Contest, target: str) -> Iterator[str]:
    board, baseline = contest.boards[target], contest.rules.against
    centre = baseline or board.algorithms[board.ranked[0]]
    outcomes = {
        found.rival if found.algorithm == centre else found.algorithm: found.better
        for found in among(contest.comparisons[target], centre)
    }
    if len(outcomes) < 2:
        return
    beaten = [name for name, better in outcomes.items() if better == centre]
    undecided = [name for name, better in outcomes.items() if better is None]
    ahead = [name for name, better in outcomes.items() if better == name]
    if len(beaten) == len(outcomes):
        yield f"{centre} is significantly better than each of the other {len(outcomes)}."
    elif len(undecided) == len(outcomes):
        yield f"{centre} cannot be distinguished from any of the other {len(outcomes)}."
    else:
        clauses = {
            "is significantly better than": beaten,
            "cannot be distinguished from": undecided,
            "is beaten by": ahead,
        }
        said = "; ".join(f"{clause} {some(names, 4)}" for clause, names in clauses.items() if names)
        yield f"{'The baseline ' if baseline else ''}{centre} {said.replace('; ', '; it ')}."


def _by_scheme(contest: Contest, target: str) -> str:
    schemes: dict[str, list[str]] = {}
    for scheme, names in contest.leaders[target].items():
        schemes.setdefault(some(names, 3), []).append(SCHEMES[scheme] if scheme in RELATIVE else scheme)
    return "; ".join(f"{names} by {some(used)}" for names, used in schemes.items())


def findings(division: Division) -> Iterator[str]:
    """What stands out among the single targets."""
    first, rules = division.contests[0], division.contests[0].rules
    boards, scores = parts_of(first), first.scored.scores
    if failed := [target for target, board in boards.items() if is_unsuccessful(board)]:
        yield f"No algorithm is successful (at the cutoff of {rules.cutoff:g}) for {some(failed, len(failed))}."
    compared = list(division.rival_boards())
    disagreements = [(board, other) for board, other in compared if not board.winners[other.ranks == 1].any()]
    for board, other in disagreements:
        winners, best = board.names(board.winners), other.names(other.ranks == 1)
        place = ", ".join(name for name in (board.target, *board.strata.values()) if name != ALL)
        metric, other_metric = shown_name(board.metric, scores), shown_name(other.metric, scores)
        yield (
            f"The metrics disagree{f' on {place}' if place else ''}: the best by {other_metric} {_is(best)} "
            f"{some(best)}, and the {'winner' if len(winners) == 1 else 'winners'} by {metric} "
            f"{_is(winners)} {some(winners)}."
        )
    if compared and not disagreements:
        targets = count(
            len({board.target for board, _ in compared}), "target" if rules.cutoff is None else "successful target"
        )
        scope = "" if ALL in boards else f" on the {targets} where they can be compared"
        yield f"The metrics agree{scope}: the best by each is among the winners by {wording.shown_metric(first)}."


def _is(names: list[str]) -> str:
    return "is" if len(names) == 1 else "are"
