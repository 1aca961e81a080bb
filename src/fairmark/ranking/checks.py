"""Warnings about the limits of a ranking."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from fairmark.core.errors import InputError, Message, Problem, count, some
from fairmark.core.limits import MAX_PAIRS
from fairmark.core.patient_column import CASE_ID
from fairmark.core.ranking_rules import ALPHA, SCHEMES, TESTS
from fairmark.core.repeats import differing_in_seed, repeats_by_algorithm
from fairmark.core.scores import Scores
from fairmark.ranking.contest import Contest, too_many_pairs
from fairmark.ranking.randomisation import smallest_p
from fairmark.ranking.repeats import has_repeats
from fairmark.ranking.schemes import RELATIVE
from fairmark.ranking.slopes import takes_delong
from fairmark.ranking.standings import Standings
from fairmark.ranking.units import asked_group, unit_names, unit_noun
from fairmark.tasks import case_noun

_FEW = 5  # units


def ranking_warnings(standings: Standings) -> list[Problem]:
    found = chain(_of_the_whole(standings), *map(_of_contest, standings.contests))
    return [Problem("warning", cause, mend) for cause, mend in dict.fromkeys(found)]


def check_test(standings: Standings) -> None:
    """The verdict must not seem to come from a test that was not used for it."""
    deciding = (division.contests[0].metric for division in standings.divisions)
    if standings.rules.test == "delong" and (other := next((m for m in deciding if not takes_delong(m)), None)):
        raise InputError(
            Message("{test} delong compares the AUROC of classified cases, and here {} decides.", other),
            Message(
                "Leave out {test}: the default test takes any metric. Or name auroc first with -m, if it is scored."
            ),
        )


def _of_the_whole(standings: Standings) -> Iterator[tuple[str, str]]:
    names = dict.fromkeys(name for scores in standings.collections for name in repeats_by_algorithm(scores))
    if len(names) == 1 and not standings.collections[0].task:
        yield (
            f"There is one algorithm, {some(names)}, so nothing is compared.",
            "Give a table for each, or one table with a column called algorithm.",
        )
    if alike := differing_in_seed(names, or_maybe=True):
        yield (
            f"{some(alike, 3)} look like training runs of one algorithm, and are compared as different ones.",
            "To compare the methods, give all the runs of each one name, as in 'unet=runs/unet_*'. In a table, use one "
            "name and a column called seed.",
        )
    for scores in standings.collections:
        yield from _of_patients(scores, standings.unit_columns[scores], standings.rules.group)
        for name in standings.rules.by:
            if name not in scores.by and name in scores.strata and (blank := scores.strata[name] == "").any():
                cases, algorithms = (int(blank.any(axis=axis).sum()) for axis in (0, 1))
                yield (
                    Message(
                        "{by} {}: it is blank for {} of {}.", name, count(cases, "case"), count(algorithms, "algorithm")
                    ),
                    "Those cases count only in the overall rows.",
                )
            if name in scores.strata and scores.per_case and (mixed := _mixed(scores, name)):
                yield (
                    Message("{by} {}: the algorithms disagree on the {} of {}.", name, name, some(mixed, 3)),
                    f"So within a {name} they are ranked on different cases. Give each case one value.",
                )


def _of_patients(scores: Scores, column: str | None, group: str | None) -> Iterator[tuple[str, str]]:
    if column is None or asked_group(scores, group):
        return
    names, unit, case = unit_names(scores, column), unit_noun(column, scores.task), case_noun(scores.task)
    if column == CASE_ID:
        cause = Message("The same {} ids recur within {by}, and all the rows of one id count as one {}.", case, case)
        yield cause, Message("If they are different {}s, pass {group} none.", case)
        return
    yield (
        f"The column {column} joins the {count(len(names), case)} into {count(len(set(names)), unit)}. "
        f"Intervals and tests take the {unit} as their unit.",
        Message("If the {}s are independent, pass {group} case.", case),
    )
    if (blank := names.count("")) > 1:
        yield f"{column} is blank for {count(blank, case)}, which count as one {unit}.", f"Give each its {unit}."


def _mixed(scores: Scores, stratum: str) -> list[str]:
    """The cases that have several values of a stratum, unless it describes the algorithms."""
    column = scores.strata[stratum]
    if all(len(set(row) - {""}) < 2 for row in column.tolist()):
        return []
    return [case for case, levels in zip(scores.cases, column.T.tolist(), strict=True) if len(set(levels) - {""}) > 1]


def _of_contest(contest: Contest) -> Iterator[tuple[str, str]]:
    rules, metric, sample = contest.rules, contest.metric, contest.sample
    if metric.unit == "voxel":
        yield (
            f"{metric} is in voxels, whose size differs from one modality to the next.",
            "Compare its values only within one modality.",
        )
    if contest.scheme != rules.scheme:
        yield (
            f"{metric} is pooled over the cases, and {SCHEMES[rules.scheme]} needs a value for each.",
            "It is ranked by its value alone.",
        )
    if rules.test == "delong":
        if not takes_delong(metric):
            yield f"The {TESTS[rules.test]} does not apply to {metric}.", "That metric gets the randomisation test."
        elif has_repeats(contest.scored):
            yield (
                f"The {TESTS[rules.test]} cannot allow for training runs.",
                "The test for several runs is used instead.",
            )
    elif metric.pooled and rules.test != "randomisation":
        yield (
            f"{metric} is pooled over the cases, which the {TESTS[rules.test]} cannot take.",
            "It gets the randomisation test.",
        )
    elif has_repeats(contest.scored) and rules.test == "wilcoxon":
        yield f"The {TESTS[rules.test]} cannot allow for training runs.", "The test for several runs is used instead."
    if has_repeats(contest.scored) and contest.scheme in RELATIVE:
        yield (
            f"{SCHEMES[contest.scheme].capitalize()} cannot allow for training runs, so its values have no intervals.",
            "It ranks each case's mean over the runs. The pairs are compared by their means.",
        )
    if not contest.pairs and sample.scores.per_case and too_many_pairs(len(sample.values)) and rules.against is None:
        yield (
            f"{len(sample.values)} algorithms make more than {MAX_PAIRS:,} pairs, so no pair is tested.",
            Message("Name a baseline with {against}, or choose fewer with {algorithms}."),
        )
    yield from _of_targets(contest)
    pairs, units, unit = len(contest.pairs), sample.unit_count, contest.unit_noun
    if units == 1 and len(sample.units) > 1:
        yield (
            f"With a single {unit}, there is no confidence interval and no difference can be significant.",
            Message("Score more {}s. For a claim about only this one, pass {group} case.", unit),
        )
    elif pairs and contest.method.test != "t" and pairs * smallest_p(units, pairs) > ALPHA:
        among = f" among {pairs:,} pairs" if pairs > 1 else ""
        yield (
            f"With {count(units, unit)}, no difference{among} can be significant.",
            f"Score more {unit}s"
            + (", or test fewer pairs with --against." if pairs > 1 and not rules.against else "."),
        )


def _of_targets(contest: Contest) -> Iterator[tuple[str, str]]:
    scored, sample = contest.scored, contest.sample
    where = f" ({', '.join(contest.strata.values())})" if contest.strata else ""
    if contest.scheme == "rank-then-mean" and (left_out := scored.counted & ~sample.counted).any():
        names = list(compress(scored.scores.algorithms, np.max(left_out, axis=(0, 2))))
        yield (
            f"Rank then mean needs the same rivals in every case, and leaves out values of {some(names)}{where}.",
            "An entry is ranked on a target only if it has all its cases; if none has, on the cases that all have.",
        )
    if sample.averages_targets and sample.scores.per_case:
        units = sample.units_counted.max(axis=1)
        rare = [name for name, n in zip(sample.targets, units, strict=True) if 0 < n < min(_FEW, units[-1] / 2)]
        if rare:
            yield (
                f"{some(rare)}{where}: fewer than {_FEW} {contest.unit_noun}s each, yet a full share of `all`.",
                "That is too few to be reliable, so treat the intervals and wins at `all` as rough.",
            )
