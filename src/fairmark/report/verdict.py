"""Who won, and how firm that is, in words."""

from __future__ import annotations

from collections.abc import Iterator

from fairmark.core.combine import ALL
from fairmark.core.errors import count, some
from fairmark.ranking.board import Board
from fairmark.ranking.comparisons import Comparison, test_for
from fairmark.ranking.contest import Contest
from fairmark.ranking.division import Division, is_unsuccessful, parts_of
from fairmark.ranking.rules import ALPHA, SCHEMES, TESTS
from fairmark.ranking.schemes import RELATIVE
from fairmark.report import wording
from fairmark.report.wording import metric_name, number, percent, quantity


def verdict(division: Division) -> list[str]:
    """Sentences on the first metric over all targets. The first of them can stand alone."""
    first = division.contests[0]
    if ALL not in first.boards:
        return ["There is no value over all targets, so each has its own winner."]
    sentences = list(sentences_on(first, ALL))
    if division.consensus and len(division.consensus.ranked) > 1:
        board = division.consensus
        leaders = board.names(board.winners)
        firm = f", in {percent(board.stability.wins[board.order[0]])} of resamples" if board.stability else ""
        place = f"{leaders[0]} first{firm}" if len(leaders) == 1 else f"{some(leaders)} level"
        sentences.append(f"The consensus over {wording.voters(first.scored.scores)} puts {place}.")
    return sentences


def sentences_on(contest: Contest, target: str) -> Iterator[str]:
    board = contest.boards[target]
    ranked, unranked = board.ranked, board.names(board.ranks == 0)
    overall = wording.overall(contest.scored.scores)
    if not ranked:
        yield f"Every algorithm left out something that another has, so none is ranked {overall}."
        return
    leader, comparison = board.algorithms[ranked[0]], deciding(contest, target)
    if comparison:
        yield from _on_the_lead(contest, board, comparison)
        yield from _on_the_others(contest, target)
    elif len(ranked) == 1:
        digits = wording.digits_for(contest)
        ends = wording.interval_of(board, ranked[0], digits)
        value = f"{number(board.values[ranked[0]], digits)} {quantity(contest)}" + (f" (95%: {ends})" if ends else "")
        yield f"{leader} is the only algorithm ranked here, at {value}."
    else:
        rival, gap = board.algorithms[ranked[1]], abs(board.values[ranked[0]] - board.values[ranked[1]])
        lead = f"{leader} leads {rival} by {_amount(contest, gap)}"
        why = "they are not tested" if contest.sample.scores.per_case else "means alone cannot show if that is chance"
        yield f"{leader} and {rival} are level." if board.ranks[ranked[1]] == 1 else f"{lead}; {why}."
    level, winners = board.names(board.ranks == 1), board.names(board.winners)
    if len(level) > 2:
        yield f"{some(level)} share the first rank."
    if contest.rules.tie and len(winners) > len(level):
        yield f"Under the tie of {contest.rules.tie:g}, {some(winners)} are winners."
    if len(ranked) > 1 and board.stability:
        agreement = board.stability.tau
        tau = "" if agreement is None else f" (Kendall's tau with this ranking: {number(agreement, 2)})"
        shares = [
            f"{board.algorithms[a]} in {percent(board.stability.wins[a])}" for a in ranked[1:] if board.winners[a]
        ]
        others = f", {some(shares, 3)}" if shares else ""
        yield f"{leader} wins in {percent(board.stability.wins[ranked[0]])} of the resamples{others}{tau}."
    if contest.depends_on_scheme(target):
        yield f"The winner depends on the scheme: {_by_scheme(contest, target)}."
    if unranked:
        case = wording.case(contest.scored.scores)
        what = "something" if contest.scored.scores.targets != (ALL,) else f"a{'n' * (case[0] in 'aeiou')} {case}"
        yield f"{some(unranked)} left out {what} that another has, and {_is(unranked)} not ranked {overall}."


def deciding(contest: Contest, target: str) -> Comparison | None:
    """The best against the second best, or the best of the others against the baseline."""
    board, baseline = contest.boards[target], contest.rules.against
    names = [board.algorithms[a] for a in board.ranked if board.algorithms[a] != baseline]
    pair = {*names[:2]} if baseline is None else {*names[:1], baseline}
    return next((found for found in contest.comparisons[target] if {found.algorithm, found.rival} == pair), None)


def _amount(contest: Contest, difference: float, low: float | None = None, high: float | None = None) -> str:
    digits = wording.digits_for(contest)
    digits = wording.difference_digits(difference, digits) if contest.sample.scores.per_case else digits
    ends = wording.span(low, high, digits)
    return f"{number(difference, digits)} {quantity(contest)}" + (f" (95%: {ends})" if ends else "")


def _on_the_lead(contest: Contest, board: Board, found: Comparison) -> Iterator[str]:
    case = wording.case(contest.scored.scores)
    rules, ahead, behind = contest.rules, found.algorithm, found.rival
    low, high = found.low, found.high
    if contest.sample.metric.sign * found.difference < 0:
        ahead, behind = behind, ahead
    if found.difference < 0 and low is not None and high is not None:
        low, high = -high, -low
    first, second = (board.algorithms.index(name) for name in (ahead, behind))
    whole = board.n is not None and found.n == board.n[first] == board.n[second]
    level = not found.difference or (whole and board.ranks[first] == board.ranks[second])
    measure = quantity(contest) if contest.scheme in RELATIVE else f"in {metric_name(contest)}"
    amount = _amount(contest, abs(found.difference), low, high)
    lead = f"{ahead} and {behind} are level {measure}" if level else f"{ahead} leads {behind} by {amount}"
    if not whole:
        lead = f"On the {case}s that both have, {lead}"
    if not level and board.ranks[first] > board.ranks[second] > 0:
        lead = f"{behind} ranks higher, but on other {case}s. {lead}"
    cases = f"this one {case}" if found.n == 1 else f"these {found.n:,} {case}s"
    corrected = len(contest.comparisons[board.target]) > 1
    p = wording.p_value(found)
    p = f"p {p.replace('<', '< ') if p[0] == '<' else f'= {p}'}" + (", Holm-corrected" if corrected else "")
    if found.better is None:
        yield f"{lead}; {cases} cannot tell them apart ({p})."
        if found.n_needed and not level:
            units = f"values of {rules.group}" if rules.group else f"{case}s"
            needed = "Over a million" if found.n_needed > 10**6 else f"About {found.n_needed:,}"
            yield f"{needed} {units} would tell them apart, if the difference stayed as it is."
        if found.p > ALPHA and low is not None and low > 0:
            yield f"The interval leaves out 0, but the test decides: few {case}s or ties can make the two differ."
        if corrected and found.p <= ALPHA:
            pairs = len(contest.comparisons[board.target])
            yield f"Alone the pair would pass (p = {found.p:.2g}), but among {pairs:,} pairs some pass by chance."
    elif found.better == ahead and not level:
        yield f"{lead}; on {cases} that is more than chance ({p})."
    else:
        test = "signed ranks" if contest.scheme == "test-then-rank" else TESTS[test_for(contest.sample, rules)]
        yield f"{lead}; yet by the {test}, which weighs the {case}s otherwise, {found.better} is better ({p})."


def _on_the_others(contest: Contest, target: str) -> Iterator[str]:
    board, baseline = contest.boards[target], contest.rules.against
    centre = baseline or board.algorithms[board.ranked[0]]
    outcomes = {
        found.rival if found.algorithm == centre else found.algorithm: found.better
        for found in contest.comparisons[target]
        if centre in (found.algorithm, found.rival)
    }
    if len(outcomes) < 2:
        return
    beaten, undecided, ahead = (
        [name for name, better in outcomes.items() if better == winner(name)]
        for winner in (lambda _: centre, lambda _: None, lambda name: name)
    )
    if len(beaten) == len(outcomes):
        yield f"{centre} is significantly better than each of the other {len(outcomes)}."
    elif len(undecided) == len(outcomes):
        yield f"{centre} cannot be told from any of the other {len(outcomes)}."
    else:
        clauses = {"is significantly better than": beaten, "cannot be told from": undecided, "is beaten by": ahead}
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
    boards = parts_of(first)
    if failed := [target for target, board in boards.items() if is_unsuccessful(board)]:
        yield f"No algorithm is successful (at the cutoff of {rules.cutoff:g}) for {some(failed, len(failed))}."
    compared = list(division.rival_boards())
    disagreements = [(board, other) for board, other in compared if not board.winners[other.ranks == 1].any()]
    for board, other in disagreements:
        winners, best = board.names(board.winners), other.names(other.ranks == 1)
        place = ", ".join(name for name in (board.target, *board.strata.values()) if name != ALL)
        yield (
            f"The metrics disagree{f' on {place}' if place else ''}: the best by {other.metric} {_is(best)} "
            f"{some(best)}, and the {'winner' if len(winners) == 1 else 'winners'} by {board.metric} "
            f"{_is(winners)} {some(winners)}."
        )
    if compared and not disagreements:
        targets = count(
            len({board.target for board, _ in compared}), "target" if rules.cutoff is None else "successful target"
        )
        scope = "" if ALL in boards else f" on the {targets} where they can be compared"
        yield f"The metrics agree{scope}: the best by each is among the winners by {first.metric}."


def _is(names: list[str]) -> str:
    return "is" if len(names) == 1 else "are"
