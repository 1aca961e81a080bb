"""How many cases a study needs, and how firm a published lead is."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from fairmark.api.claim import Claim, files_to_write
from fairmark.api.ranking import rank, refuse_points
from fairmark.core.errors import InputError, InputWarning, Message, Problem, bad_option, flag, some
from fairmark.core.metric import Metric
from fairmark.core.metric_names import MetricNames
from fairmark.core.ranking_rules import MARGIN_MEANS, check_positive
from fairmark.io.arguments import PathLike, warn
from fairmark.ranking.claims.margins import check_in_range
from fairmark.ranking.claims.pilot import Pilot, stated
from fairmark.ranking.claims.power import Goal, Plan, PublishedLead
from fairmark.report import wording
from fairmark.report.claims.power import PlanReport, published_statement
from fairmark.report.claims.statement import Statement
from fairmark.tasks import built_in_catalogues

_MEANINGS = {
    "difference": "the smallest difference that matters",
    "margin": MARGIN_MEANS,
    "width": "the width of the confidence interval",
}
_RIGHT_OR_WRONG = ("accuracy", "sensitivity", "specificity", "ppv", "npv")  # whose mean gives their deviation


def power(
    pilot: Any = None,
    *,
    difference: float | None = None,
    margin: float | None = None,
    width: float | None = None,
    metric: str | None = None,
    mean: float | Iterable[float] | None = None,
    sd: float | Iterable[float] | None = None,
    n: int | None = None,
    correlation: float = 0.5,
    run_sd: float | None = None,
    power: float = 0.8,
    comparisons: int = 1,
    test: str = "randomisation",
    against: str | None = None,
    cases: PathLike | None = None,
    group: str | None = None,
    out: PathLike | Iterable[PathLike] | None = None,
) -> Claim:
    """Calculate how many cases and training runs a study needs, or check a published difference.

    To plan a study, give `pilot` or `sd`, and one of `difference`, `margin` and `width`. To check a paper, give two
    means, `sd` and `n`.

    >>> power(difference=0.02, sd=0.04).verdict.splitlines()[0]
    '34 cases give 80% power to find a difference of 0.02 (two-sided 5%).'

    Args:
        pilot: The scores of a pilot study, as for `rank`. The best two algorithms show how much the differences vary.
        difference: The smallest difference that the study should detect.
        margin: The margin with which the study should show that an equally good algorithm is non-inferior.
        width: The largest acceptable width of the 95% confidence interval of one algorithm's value.
        metric: The metric of the scores.
        mean: The expected mean score, or the two means of a paper.
        sd: The standard deviation of the scores over the cases, if there is no pilot. Give one, or one for each
            algorithm.
        n: The number of test cases in the paper.
        correlation: The correlation between two algorithms' scores, if no pilot shows it. At 0.5, the differences also
            have the standard deviation `sd`.
        run_sd: The standard deviation of an algorithm's value between training runs, if no pilot shows it.
        power: The probability that the study succeeds.
        comparisons: The number of pairs that the study will test. It applies only to `difference`.
        test: The test that `rank` will use: "randomisation", or "t", which does not account for rare failures that the
            sample missed.
        against: The algorithm in the pilot to compare the best one with.
        cases: As for `rank`.
        group: As for `rank`.
        out: Files to write: an .html page, or a .pdf or .svg figure.

    Raises:
        InputError: The input cannot be used.
    """
    means, deviations, paths = _numbers("mean", mean), _numbers("sd", sd), files_to_write(out, ())
    goals: dict[Goal, float | None] = {"difference": difference, "margin": margin, "width": width}
    given = {"mean": mean, "sd": sd, "n": n, "run_sd": run_sd, "against": against, "cases": cases, "group": group}
    _check_settings(correlation, power, comparisons, test, run_sd)
    _refuse(given, ("against", "cases", "group") if pilot is None else ("mean", "sd", "n"), "a pilot", pilot is None)
    problems: Iterable[Problem] = ()
    known = None if pilot is not None else _metric(metric, means, deviations)
    quantity = "" if not (known and metric) else " ".join(filter(None, [known.unit, metric.partition(":")[0]]))
    shares = means if str(metric).casefold() in _RIGHT_OR_WRONG else []
    if n is not None:
        others = goals | {"run_sd": run_sd, "comparisons": comparisons if comparisons > 1 else None}
        _refuse(others, others, "--n", False)
        statement = _published(means, _deviations(deviations, shares), n, correlation, quantity, bool(shares))
    else:
        goal, size = _goal(goals, comparisons)
        study = None
        if pilot is None:
            assert known
            variation = stated(goal, _deviations(deviations, shares), correlation, means[0] if means else None, known)
        else:
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                ranking = rank(pilot, metrics=metric, scheme="mean", against=against, cases=cases, group=group)
            study, problems = Pilot.of(ranking._standings, goal, correlation), ranking.problems
            refuse_points(goal, size, problems)
            known, variation, quantity = study.contest.metric, study.variation, wording.quantity(study.contest)
        if known:
            check_in_range(goal, size, known)
        if run_sd is not None:
            trained = 1 if goal == "width" else 2
            variation = replace(variation, of_runs=trained * run_sd**2, trained=trained)
        plan = Plan(goal, size, replace(variation, distances=(0, 0)) if test == "t" else variation, power, comparisons)
        is_assumed = goal != "width" and not (study and study.algorithms[1:])
        statement = PlanReport(plan, quantity, study, correlation if is_assumed else None).statement()
    claim = Claim(statement, list(problems))
    for path in paths:
        claim.save(path)
    warn(claim.problems)
    return claim


def _numbers(option: str, given: float | Iterable[float] | None) -> list[float]:
    numbers = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
    if len(numbers) > 2 or not all(isinstance(number, Real) and math.isfinite(number) for number in numbers):
        raise bad_option(option, some(map(str, numbers)), "Give one number, or one for each of two algorithms.")
    return numbers


def _check_settings(correlation: float, power: float, comparisons: int, test: str, run_sd: float | None) -> None:
    if not -1 <= correlation <= 0.99:
        raise bad_option("correlation", correlation, "Give a number from -1 to 0.99, such as 0.5.")
    if not 0.5 <= power <= 0.99:
        raise bad_option("power", power, "Give a share from 0.5 to 0.99, such as 0.8.")
    if not 1 <= comparisons <= 10**6:
        raise bad_option("comparisons", comparisons, "Give the number of pairs, from 1 to a million.")
    if test not in ("randomisation", "t"):
        raise bad_option("test", test, "Choose randomisation or t.")
    if run_sd is not None:
        check_positive("run_sd", run_sd, "how much a value differs between training runs")


def _refuse(given: Any, names: Iterable[str], other: str, needs: bool) -> None:
    for name in (name for name in names if given[name] is not None):
        raise InputError(f"{flag(name)} {'needs' if needs else 'cannot be used with'} {other}.", "Leave it out.")


def _goal(goals: dict[Goal, float | None], comparisons: int) -> tuple[Goal, float]:
    chosen = [(goal, size) for goal, size in goals.items() if size is not None]
    if len(chosen) != 1:
        raise InputError(
            f"A study is planned for one aim, and {'none is' if not chosen else 'several are'} given.",
            Message("Give {difference}, {margin} or {width}. To check a paper, give {mean} twice, {sd} and {n}."),
        )
    ((goal, size),) = chosen
    check_positive(goal, size, _MEANINGS[goal])
    if comparisons > 1 and goal != "difference":
        raise InputError(Message("{comparisons} is for {difference}; a {} is not corrected.", goal), "Leave it out.")
    return goal, size


def _metric(name: str | None, means: list[float], deviations: list[float]) -> Metric:
    """Unnamed scores that could be shares are taken for shares, as in a ranking."""
    names = MetricNames(built_in_catalogues(), [name] if name else [])
    found = names.find(names.asked[0]) if name else None
    if name and not found:
        pooled = (d for catalogue in built_in_catalogues() for d in catalogue if d.name == name.casefold())
        if not (definition := next(pooled, None)):
            raise InputError(f"fairmark does not know the metric {name}.", f"Add its direction: -m {name}:higher.")
        found = Metric(definition, {parameter.name: parameter.default for parameter in definition.parameters})
    if not (found and math.isfinite(found.bounds[0])):
        are_shares = all(0 <= mean <= 1 for mean in means) and all(sd <= 0.5 for sd in deviations)
        bounds: dict[str, Any] = {"best": 1.0, "worst": 0.0} if are_shares else {"best": math.inf, "worst": -math.inf}
        unknown = MetricNames((), ["scores:higher"]).find("scores")
        assert unknown
        if not found or found.sign > 0:
            found = Metric(replace(unknown.definition, name=str(found or "the score"), **bounds))
    low, high = found.bounds
    if any(not low <= mean <= high for mean in means) or any(sd > 0.6 * (high - low) for sd in deviations):
        cause = Message("{mean} and {sd} do not fit {}, which runs from {:g} to {:g}.", found, low, high)
        raise InputError(cause, "Give them in that metric's own unit, and not in per cent.")
    return found


def _deviations(given: list[float], shares: list[float]) -> list[float]:
    given = given or [math.sqrt(share * (1 - share)) for share in shares]
    if not given:
        raise InputError(
            "Nothing says how much the scores vary.",
            Message(
                "Give a pilot's scores, or {sd}. For a proportion of correct answers, give {mean} and -m accuracy."
            ),
        )
    for deviation in given:
        check_positive("sd", deviation, "the standard deviation of the scores over the cases")
    return given


def _published(
    means: list[float], deviations: list[float], n: int, correlation: float, quantity: str, are_shares: bool
) -> Statement:
    if len(means) != 2:
        raise InputError(
            Message("{n} is for checking a paper's result, which takes two means."), Message("Give {mean} twice.")
        )
    if not (isinstance(n, Integral) and 2 <= n <= 10**9):
        raise bad_option("n", n, "Give the number of test cases, from 2 up.")
    lead = PublishedLead((means[0], means[1]), (deviations[0], deviations[-1]), int(n), are_shares)
    return published_statement(lead, min(correlation, lead.most_correlation), quantity)
