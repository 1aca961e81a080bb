"""The methods paragraph: what was computed, exactly enough to repeat it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from fairmark import __version__
from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL, geometric_mean_over_cases, mean_over_cases
from fairmark.core.errors import count, some
from fairmark.core.metric import Metric, Parameter, Setting, spell
from fairmark.core.scores import Scores
from fairmark.core.status import Status
from fairmark.core.tallies import tallied
from fairmark.core.task import TARGET_CONVENTION
from fairmark.ranking.contest import Contest
from fairmark.ranking.intervals import FEWEST_CASES, UNSEEN_FAILURES
from fairmark.ranking.randomisation import EXACT_UNITS, FEWEST, permutations
from fairmark.ranking.rules import TESTS, Rules
from fairmark.ranking.standings import Standings
from fairmark.report.wording import case, cases_in, overall, quantity, voters

_SCHEMES = {
    "mean": "Algorithms were ranked by their mean over cases",
    "median": "Algorithms were ranked by their median over cases",
    "rank-then-mean": "Algorithms with all of a target's cases were ranked in each case, ties sharing the mean of "
    "their ranks, and then by their mean rank",
    "test-then-rank": "Algorithms were ranked by how many others they beat in a one-sided Wilcoxon signed-rank test "
    "at 5% (normal approximation, not corrected for multiple testing)",
}


def methods(standings: Standings, conventions: Sequence[Mapping[str, str]]) -> list[str]:
    """Paragraphs: on each collection's scores, on each metric, and on the ranking. `conventions` go by collection."""
    contests = [contest for division in standings.divisions for contest in division.contests]
    ranked = set(standings.rules.metrics or (str(m) for scores in standings.collections for m in scores.metrics))
    paragraphs = [_on_scores(*pair, ranked) for pair in zip(standings.collections, conventions, strict=True)]
    ours = {str(m): m for scores in standings.collections for m in scores.metrics if scores.task and str(m) in ranked}
    # A curve's points differ in nothing but the number in their names.
    alike = groupby(ours.values(), lambda metric: str(metric).partition("@")[0] if metric.pooled else metric)
    paragraphs += (_definition(list(metrics)) for _, metrics in alike)
    if contests:
        paragraphs.append(_on_ranking(standings, contests))
    return [" ".join(filter(None, sentences)) for sentences in paragraphs]


def _on_scores(scores: Scores, conventions: Mapping[str, str], ranked: set[str]) -> Iterator[str]:
    metrics = [metric for metric in scores.metrics if str(metric) in ranked]
    targets = [target for target in scores.targets if target != ALL]
    names = set(map(str, scores.strata[COLLECTION].flat)) if COLLECTION in scores.strata else set()
    sizes = {case(scores): cases_in(scores) if scores.per_case else 0, "target": len(targets)}
    scope = some(count(size, noun) for noun, size in sizes.items() if size)
    scope = (f" on {scope}" if scope else "") + (f" of {some(sorted(names))}" if names else "")
    who = count(len(scores.algorithms), "algorithm")
    if scores.task:
        each = "" if case(scores) == "case" else f" Each {case(scores)} is one case."
        yield f"We scored {who}{scope} with fairmark {__version__}, by {some(metrics, len(metrics))}.{each}"
        yield from (sentence for subject, sentence in conventions.items() if not subject.startswith(TARGET_CONVENTION))
    else:
        kind = "per-case scores" if scores.per_case else "published means"
        senses = some((f"{metric} ({metric.definition.direction} is better)" for metric in metrics), len(metrics))
        yield f"We ranked {who}{scope} from {kind} of {senses}, as defined by the tool that computed them."
        for m, metric in enumerate(scores.metrics):
            worst = scores.values[..., m][scores.statuses[..., m] == Status.MISSING]
            if worst.size and metric in metrics:
                value = f"{worst[0]:g}" if (worst == worst[0]).all() else "the worst value"
                times = count(worst.size, "time")
                yield f"Where an algorithm lacked a {metric} that another had ({times}), it was given {value}."
    if (scores.statuses == Status.SKIPPED).any():
        yield f"Entries could be partial: one that left out anything was not ranked {overall(scores)}."


def _definition(metrics: Sequence[Metric]) -> Iterator[str]:
    metric, definition = metrics[0], metrics[0].definition
    yield f"{some(metrics, len(metrics))}. {definition.sentence}".replace("`", "")
    if not metrics[1:]:
        yield from (_setting(parameter, metric.settings[parameter.name]) for parameter in definition.parameters)
    if not metric.pooled and (worst := getattr(definition.worst, "sentence", metric.floor)) is not None:
        yield f"Its worst value is {spell(worst)}."
    yield f"Source: {definition.source}."


def _setting(parameter: Parameter, setting: Setting) -> str:
    """A parameter's value, with what its declaration says of that value and not of the others."""
    name = parameter.name.capitalize()
    if parameter.quiet and setting == parameter.default:
        return ""
    if setting is None:
        return f"{name}: each target's own."
    if parameter.choices:
        meaning = re.search(rf"`{setting}`: (.*?)(?= `\w+`:|$)", parameter.sentence)
        return f"{name}: {meaning[1] if meaning else f'{setting}.'}"
    sentences = re.split(r"(?<=\.) ", re.sub(r", as in `[^`]*`", "", parameter.sentence))
    return " ".join([f"{name}: {spell(setting)}.", *(sentence for sentence in sentences if "`" not in sentence)])


def _on_ranking(standings: Standings, contests: Sequence[Contest]) -> Iterator[str]:
    rules, first = standings.rules, contests[0]
    per_case = first.sample.scores.per_case
    parts = ["for each target"] * any(contest.scored.scores.targets != (ALL,) for contest in contests)
    within = some(parts + [f"within each {some(rules.by)}"] * bool(rules.by))
    how = _SCHEMES[rules.scheme] if per_case else "Algorithms were ranked by their values"
    if all_pooled := all(contest.metric.pooled for contest in contests):
        ranked = dict.fromkeys(str(contest.metric) for contest in contests)
        how = f"Algorithms were ranked by {some(ranked, len(ranked))}, pooled over the cases"
    yield f"{how}, {within}." if within else f"{how}."
    others = {str(c.metric) for c in contests if c.metric.definition.combine is not mean_over_cases}
    if others and not all_pooled:
        yield f"For {some(sorted(others))}, the cases combine as that metric defines."
    if any(c.metric.definition.combine is geometric_mean_over_cases for c in contests) and rules.scheme == "mean":
        yield "Geometric means were tested on the logarithms of the values."
    if any(ALL not in contest.scored.scores.targets for contest in contests):
        yield "The value over all targets is the mean of the targets' values."
    if rules.tie:
        yield f"Every algorithm within {rules.tie:g} of the best {quantity(first)} counted as a winner."
    if rules.cutoff is not None:
        side = "below" if first.metric.sign > 0 else "above"
        yield f"A {first.metric} {side} {rules.cutoff:g} counted as not successful."
    if any(division.consensus for division in standings.divisions):
        yield f"The consensus is the mean rank over all {voters(first.scored.scores)}."
    if any(board.interval is not None for contest in contests for board in contest.boards.values()):
        yield from _on_intervals(rules, contests)
    if tested := [contest for contest in contests if contest.pairs]:
        yield _on_tests(rules, tested)
        if rules.group and (rules.test != "randomisation" or rules.scheme == "test-then-rank"):
            yield f"Signed ranks and t tests took the mean difference of each {rules.group} as one observation."
    yield f"The ranking was made with fairmark {__version__}" + (f" and the seed {rules.seed}." if per_case else ".")


def _on_intervals(rules: Rules, contests: Sequence[Contest]) -> Iterator[str]:
    units = f"values of {rules.group}, each with all its cases" if rules.group else "cases"
    yield (
        f"The 95% intervals of values, differences and ranks, the shares of wins and Kendall's tau-b come from "
        f"{rules.resamples:,} bootstrap resamples of the {units}, the same for every algorithm."
    )
    if over_words := dict.fromkeys(str(contest.metric) for contest in contests if tallied(contest.metric)):
        yield (
            f"A resample moved {some(over_words, 9)} by each unit's jackknife influence, for every time more or less "
            "than once that it was drawn."
        )
    if rules.interval == "percentile":
        yield "They are percentile intervals."
        return
    yield "Percentile intervals of values and differences were widened by sqrt(n / (n - 1)) t(n - 1) / z."
    guarded = {str(c.metric) for c in contests if c.guarded}
    if guarded:
        yield (
            f"To allow for failures too rare to be in the sample, the bad end of a mean's interval "
            f"({some(sorted(guarded))}) is the 2.5% point of resamples to which a Gamma({UNSEEN_FAILURES})-distributed "
            f"fraction of a worst-valued case was added, among at least {FEWEST_CASES} cases; the good end was set so "
            "that the interval holds 95% of the resamples without it."
        )


def _on_tests(rules: Rules, contests: Sequence[Contest]) -> str:
    who = f"Each algorithm was compared with {rules.against}" if rules.against else "All pairs were compared"
    detail = ""
    if rules.test == "randomisation":
        sizes = [(contest.sample.unit_count, len(contest.pairs)) for contest in contests]
        most = max((permutations(*size) for size in sizes if size[0] > EXACT_UNITS), default=0)
        ways = []
        if most:
            ways.append((f"{FEWEST:,} to " if most > FEWEST else "") + f"{most:,} random exchanges")
        if min(sizes)[0] <= EXACT_UNITS:
            ways.append(f"exact for up to {EXACT_UNITS} {'groups' if rules.group else 'cases'}")
        statistic = "signed ranks" if rules.scheme == "test-then-rank" else "difference in the ranked value"
        detail = f" of the {statistic} ({'; '.join(ways)})"
    return (
        f"{who}, on the cases that both had, by a two-sided {TESTS[rules.test]}{detail}, at 5% after Holm's correction "
        "over the pairs of each target and metric. The intervals of differences are not corrected."
    )
