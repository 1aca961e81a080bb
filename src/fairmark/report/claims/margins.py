"""No worse than a baseline, in words."""

from __future__ import annotations

from collections.abc import Iterator

from fairmark.core.errors import some
from fairmark.core.ranking_rules import FEWEST_UNITS
from fairmark.ranking.claims.margins import WithinMargin
from fairmark.ranking.comparisons import Comparison
from fairmark.ranking.contest import Contest
from fairmark.ranking.intervals import AT_A_MARGIN, allows_for_unseen
from fairmark.report import wording

MARGIN_HEAD = "non-inferior", "equivalent"


def margin_cells(within: WithinMargin | None) -> list[str]:
    if within is None:
        return ["", ""]
    return [
        "yes" if shown else "no" if within.inferior else "not shown"
        for shown in (within.non_inferior, within.equivalent)
    ]


def margin_sentence(
    name: str, baseline: str, within: WithinMargin, margin: float, quantity: str, evidence: str, digits: int
) -> str:
    start, level, size = f"On {evidence} {name} is", "one-sided 2.5%", f"{margin:g} {quantity}"
    if within.loss is None:
        why = f"that needs a confidence interval, from at least {FEWEST_UNITS} independent cases"
        return f"{start} not shown to be non-inferior to {baseline} at a margin of {size}: {why}."
    if within.inferior:
        return f"{start} worse than {baseline} by more than the margin of {size} ({level})."
    # With as many digits as keep it on its side of the margin.
    digits = next((d for d in range(digits, 12) if (round(within.loss, d) < margin) == within.non_inferior), digits)
    loss = wording.number(within.loss, digits)
    if not within.non_inferior:
        return (
            f"{start} not shown to be non-inferior to {baseline} at a margin of {size}: it may be up to {loss} worse."
        )
    bound = f"at most {loss} worse" if within.loss > 0 else "not worse at all"
    claim = "non-inferior and equivalent" if within.equivalent else "non-inferior"
    return f"{start} {claim} to {baseline} at a margin of {size}: it is {bound} ({level})."


def on_the_margin(contest: Contest, found: Comparison, evidence: str, target: str) -> Iterator[str]:
    """On the best of the algorithms, and then on the others."""
    if not (contest.rules.margin and (within := contest.within_margin(found, target))):
        return
    digits = wording.difference_digits(contest.rules.margin, wording.digits_for(contest.method))
    evidence = evidence.removesuffix(",") + ","
    quantity = wording.quantity(contest)
    yield margin_sentence(found.algorithm, found.rival, within, contest.rules.margin, quantity, evidence, digits)
    others = {
        pair.algorithm: contest.within_margin(pair, target) for pair in contest.comparisons[target] if pair is not found
    }
    if shown := [name for name, own in others.items() if own and own.non_inferior]:
        yield f"Non-inferiority is shown for {some(shown, 9)}, each at 2.5% with no correction for their number."
    if worse := [name for name, own in others.items() if own and own.inferior]:
        yield f"{some(worse, 9)} {'are' if worse[1:] else 'is'} worse than {found.rival} by more than the margin."
    if lacking := [name for name in others if name not in (*shown, *worse)]:
        yield f"Non-inferiority is not shown for {some(lacking, 9)}."


def margin_methods(contest: Contest) -> Iterator[str]:
    if margin := contest.rules.margin:
        yield (
            f"An algorithm was non-inferior to {contest.rules.against} if the 95% interval of their difference ruled "
            f"out a loss of {margin:g} {wording.quantity(contest)} (one-sided 2.5%), and equivalent if it also ruled "
            "out such a gain. That was not corrected for the number of algorithms."
        )
        if contest.method.test == "randomisation" and allows_for_unseen(contest.sample, contest.rules):
            yield f"For these intervals, the fraction of an extreme case was Gamma({AT_A_MARGIN.weight})-distributed."
