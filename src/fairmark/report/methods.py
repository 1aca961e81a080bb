"""The methods paragraph: what was computed, exactly enough to repeat it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from fairmark import __version__
from fairmark.core.columns import COLLECTION
from fairmark.core.combine import ALL, OfOrder, geometric_mean_over_cases, mean_over_cases
from fairmark.core.errors import count, from_to, some
from fairmark.core.jackknife import by_jackknife
from fairmark.core.metric import Metric, Parameter, Setting, spell
from fairmark.core.ranking_rules import TESTS, RankingRules
from fairmark.core.repeats import repeats_by_algorithm
from fairmark.core.scores import TARGET_CONVENTION, Scores
from fairmark.core.status import Status
from fairmark.core.tallies import tallied
from fairmark.ranking.contest import Contest
from fairmark.ranking.intervals import IN_A_DIFFERENCE, IN_A_VALUE, allows_for_unseen
from fairmark.ranking.randomisation import EXACT_UNITS, FEWEST, POOLED_HITS, permutations
from fairmark.ranking.repeats import has_repeats
from fairmark.ranking.schemes import RELATIVE
from fairmark.ranking.slopes import is_tested_by_slopes
from fairmark.ranking.standings import Standings
from fairmark.report.claims.margins import margin_methods
from fairmark.report.claims.subgroups import subgroup_methods
from fairmark.report.wording import case, cases_in, mean_rank_rule, overall, quantity, runs_of, voters
from fairmark.tasks import conventions_of

_SCHEMES = {
    "mean": "Algorithms were ranked by their mean over cases",
    "median": "Algorithms were ranked by their median over cases",
    "rank-then-mean": "Algorithms with all of a target's cases were ranked in each case, ties sharing the mean of "
    "their ranks, and then by their mean rank",
    "test-then-rank": "Algorithms were ranked by how many others they beat in a one-sided Wilcoxon signed-rank test "
    "at 5% (normal approximation, not corrected for multiple testing)",
}


def methods(standings: Standings) -> list[str]:
    """Paragraphs: on each collection's scores, on each metric, and on the ranking."""
    ranked = set(standings.rules.metrics or (str(m) for scores in standings.collections for m in scores.metrics))
    paragraphs = [_on_scores(scores, ranked) for scores in standings.collections]
    ours = {str(m): m for scores in standings.collections for m in scores.metrics if scores.task and str(m) in ranked}
    # A curve's points differ in nothing but the number in their names.
    alike = groupby(ours.values(), lambda metric: str(metric).partition("@")[0] if metric.pooled else metric)
    paragraphs += (_definition(list(metrics)) for _, metrics in alike)
    if standings.contests:
        paragraphs.append(_on_ranking(standings))
    paragraphs += map(subgroup_methods, standings.subgroups)
    return [" ".join(filter(None, sentences)) for sentences in paragraphs]


def _on_scores(scores: Scores, ranked: set[str]) -> Iterator[str]:
    metrics = [metric for metric in scores.metrics if str(metric) in ranked]
    targets = [target for target in scores.targets if target != ALL]
    names = set(map(str, scores.strata[COLLECTION].flat)) if COLLECTION in scores.strata else set()
    sizes = {case(scores): cases_in(scores) if scores.per_case else 0, "target": len(targets)}
    scope = some(count(size, noun) for noun, size in sizes.items() if size)
    scope = (f" on {scope}" if scope else "") + (f" of {some(sorted(names))}" if names else "")
    runs = list(map(len, repeats_by_algorithm(scores).values()))
    who = count(len(runs), "algorithm") + (
        f" ({from_to(min(runs), max(runs))} training runs each)" if scores.repeats else ""
    )
    if scores.task:
        each = "" if case(scores) == "case" else f" Each {case(scores)} is one case."
        yield f"We scored {who}{scope} with fairmark {__version__}, by {some(metrics, len(metrics))}.{each}"
        conventions = conventions_of(scores)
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


def _on_ranking(standings: Standings) -> Iterator[str]:
    rules, contests, first = standings.rules, standings.contests, standings.contests[0]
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
    if any(has_repeats(contest.scored) for contest in contests):
        relative = any(contest.scheme in RELATIVE for contest in contests)
        yield f"An algorithm's {'score on a case' if relative else 'value'} is the mean over its training runs."
    if rules.tie:
        yield f"Every algorithm within {rules.tie:g} of the best {quantity(first)} counted as a winner."
    if rules.cutoff is not None:
        side = "below" if first.metric.sign > 0 else "above"
        yield f"A {first.metric} {side} {rules.cutoff:g} counted as not successful."
    if rules.mean_rank:
        yield mean_rank_rule(first)
        yield "" if rules.scheme == "rank-then-mean" else f"Equal values shared the {rules.shared_rank} of their ranks."
        yield "For the verdict, the first two were tested on each of those metrics, with Bonferroni's correction."
    elif any(division.consensus for division in standings.divisions):
        yield f"The consensus is the mean rank over all {voters(first.scored.scores)}."
    if any(board.interval is not None for contest in contests for board in contest.boards.values()):
        yield from _on_intervals(rules, contests)
    if tested := [contest for contest in contests if contest.pairs]:
        yield from _on_tests(rules, tested)
        yield from margin_methods(first)
    yield f"The ranking was made with fairmark {__version__}" + (f" and the seed {rules.seed}." if per_case else ".")


def _units(contests: Sequence[Contest]) -> str:
    columns = dict.fromkeys(filter(None, (contest.scored.unit_column for contest in contests)))
    return f"values of {some(columns)}, each with all its cases" if columns else "cases"


def _on_intervals(rules: RankingRules, contests: Sequence[Contest]) -> Iterator[str]:
    yield (
        f"The 95% intervals of values, differences and ranks, the shares of wins and Kendall's tau-b come from "
        f"{rules.resamples:,} bootstrap resamples of the {_units(contests)}, the same for every algorithm."
    )
    if any(has_repeats(contest.scored) for contest in contests):
        yield "The variation between training runs was added to each resample, following Student's t."
    if over_words := dict.fromkeys(str(contest.metric) for contest in contests if tallied(contest.metric)):
        yield (
            f"A resample moved {some(over_words, 9)} by each unit's jackknife influence, for every time more or less "
            "than once that it was drawn."
        )
    if linear := dict.fromkeys(str(contest.metric) for contest in contests if is_tested_by_slopes(contest.sample)):
        yield f"As the sample is large, {some(linear, 9)} was resampled and randomised through each case's influence."
    if corrected := dict.fromkeys(str(contest.metric) for contest in contests if by_jackknife(contest.metric)):
        yield (
            f"A resample moved {some(corrected, 9)} by each unit's jackknife influence, and every other one was also "
            "corrected for the estimated bias of a test set of this size."
        )
    if rules.interval == "percentile":
        yield "They are percentile intervals."
        return
    if unseen := dict.fromkeys(str(contest.metric) for contest in contests if allows_for_unseen(contest.sample, rules)):
        yield (
            f"To allow for cases too rare to be in the sample, each end of an interval of {some(unseen, 9)} is the "
            f"percentile of resamples to which a Gamma({IN_A_VALUE.weight})-distributed fraction of a case with the "
            f"most extreme score on that side was added; for a difference, Gamma({IN_A_DIFFERENCE.weight})."
        )
        if not all(np.isfinite(c.sample.metric.bounds).all() for c in contests if str(c.metric) in unseen):
            yield (
                f"Where a metric has no bound, that score extends the observed range {IN_A_VALUE.reach:g}-fold; for a "
                f"difference, {IN_A_DIFFERENCE.reach:g}-fold."
            )
    yield "Resamples of differences, and of any other value, were widened by sqrt(n / (n - 1)) t(n - 1) / z."


def _on_tests(rules: RankingRules, contests: Sequence[Contest]) -> Iterator[str]:
    who = f"Each algorithm was compared with {rules.against}" if rules.against else "All pairs were compared"
    runs = list(runs_of(contests[0]).values())
    by_runs = "two-sided t test with training runs and cases as crossed random effects"
    method, is_repeated = contests[0].method, [runs[a] + runs[b] > 2 for a, b in contests[0].pairs]
    test = by_runs if all(is_repeated) else f"two-sided {TESTS[method.test]}{_exchanges(contests)}"
    by_errors = "two-sided t test with the jackknife's standard error"
    costly = [] if all(is_repeated) else [str(contest.metric) for contest in contests if by_jackknife(contest.metric)]
    test = by_errors if len(costly) == len(contests) else test
    yield (
        f"{who}, on the cases that both had, by a {test}, at 5% after Holm's correction over the pairs of each target "
        "and metric."
    )
    if costly and test != by_errors:
        yield f"For {some(dict.fromkeys(costly), 9)}, a {by_errors} was used instead."
    if not any(is_repeated):
        yield "With one run of each algorithm, the results hold for these trained models."
    else:
        yield "" if all(is_repeated) else f"A pair with several training runs was compared by a {by_runs} instead."
        yield (
            "The variances from the cases and from the runs each took their own Student's quantile, the latter with "
            "Welch-Satterthwaite degrees of freedom."
        )
    if method.test == "delong":
        yield "The interval of a difference in its metric is DeLong's."
        if contests[0].sample.unit_count < len(contests[0].sample.units):
            yield f"It allowed for the {contests[0].unit_noun}s by Obuchowski's variance, with Student's t."
        if others := dict.fromkeys(str(contest.metric) for contest in contests if contest.method.test != "delong"):
            yield f"For {some(others, 9)}, a {TESTS['randomisation']} was used."
    randomised = (c for c in contests if c.method.test == "randomisation" and not is_tested_by_slopes(c.sample))
    by_ranks = dict.fromkeys(str(c.metric) for c in randomised if isinstance(c.metric.definition.combine, OfOrder))
    if by_ranks and not all(is_repeated):
        yield f"For {some(by_ranks, 9)}, the ranks of the scores were exchanged."
    if method.estimate != "value":
        estimate = "mean" if method.estimate == "mean" else "Hodges-Lehmann estimate"
        yield f"A difference is the {estimate} of the {contests[0].unit_noun}s' differences, with its usual interval."
    yield "Where a difference's interval and the corrected test disagreed, the test set the end nearer to 0."


def _exchanges(contests: Sequence[Contest]) -> str:
    method = contests[0].method
    if method.test != "randomisation":
        return ""
    sizes = [(contest.sample.unit_count, len(contest.pairs)) for contest in contests]
    most = max((permutations(*size) for size in sizes if size[0] > EXACT_UNITS), default=0)
    ways = []
    if most:
        ways.append((f"{FEWEST:,} to " if most > FEWEST else "") + f"{most:,} random exchanges")
    if min(sizes)[0] <= EXACT_UNITS:
        ways.append(f"exact for up to {EXACT_UNITS} {contests[0].unit_noun}s")
    if most and any(contest.metric.pooled for contest in contests):
        ways.append(f"for a pooled metric, until {POOLED_HITS} are as extreme")
    statistic = "signed ranks" if method.estimate == "shift" else "difference in the ranked value"
    return f" of the {statistic} ({'; '.join(ways)})"
