"""The classification metrics. Each is pooled, and reads the evidence under case weights."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import ALL, OfSums, divide, mean_of_known, share
from fairmark.core.metric import Bound, Metric, Parameter
from fairmark.tasks.classification import curves
from fairmark.tasks.classification.counts import Counts, OfAllClasses, OfEachClass, Tally, both_sides, counts_of
from fairmark.tasks.classification.curves import OfAreas, OfCurves, OfRocAreas, Steps
from fairmark.tasks.classification.evidence import Answers, answers_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from fairmark.core.scores import Scores

CATALOGUE = Catalogue("classification", order=5)
LEAST_PROBABILITY = sys.float_info.epsilon  # scikit-learn's


def case_values(scores: Scores, algorithm: str, metric: Metric) -> tuple[Sequence[str], Floats]:
    assert metric.definition.formula
    answers = answers_of(scores, algorithm)
    values = metric.definition.formula(answers, **metric.settings)
    return [ALL], np.array([[np.where(answers.attempted, values, 0)], [answers.attempted]], float)


def _of_its_cases(true: Any, given: Any) -> Any:
    return true


def _of_the_rest(true: Any, given: Any) -> Any:
    return ~true


_RELOADED = "Maier-Hein et al., 2024 (Metrics Reloaded)"
_POOLED: dict[str, Any] = {"pooled": True, "has_rows": False, "by_heading": False, "source": _RELOADED}
_SHARE = _POOLED | {"direction": "higher", "best": 1.0, "worst": 0.0}
_SIGNED = _SHARE | {"worst": -1.0}
_LOSS = _POOLED | {"direction": "lower", "best": 0.0}
_MEAN = {"combine": OfSums(case_values, divide), "has_rows": True}
_ONE_SIDED = _SHARE | {"merit": False}  # always giving one answer wins it
_BINS = Parameter("bins", 15, "The number of bins of equal width.", bounds=(1, 1000), whole=True)


def _level(name: str, example: str) -> tuple[Parameter]:
    return (
        Parameter("level", None, f"The minimum {name}, as in `{example}`.", bounds=(0, 1), required=True, place="at"),
    )


@CATALOGUE.declare(
    **_SHARE | {"source": "Hanley and McNeil, 1982"},
    combine=OfRocAreas(both_sides, curves.roc_placements),
    aliases=("auc", "roc_auc"),
)
def auroc(steps: Steps) -> Floats:
    """The area under the ROC curve: how often a case of a class scores above a case of another, where a tie counts
    half. With more than two classes, it is the mean of each class against the rest."""
    return curves.roc_area(steps)


@CATALOGUE.declare(**_SHARE, combine=OfAreas(_of_its_cases, curves.precision_slopes), aliases=("average_precision",))
def ap(steps: Steps) -> Floats:
    """Average precision: the mean over the positive cases of the PPV at each one's score, without interpolation.
    Cases with equal scores share one threshold."""
    return curves.precision_area(steps)


def _best(values: Floats, reached: Floats, level: float) -> Floats:
    return np.max(values, axis=0, where=reached >= level - 1e-12, initial=0)


@CATALOGUE.declare(
    **_SHARE, combine=OfCurves(_of_its_cases), parameters=_level("specificity", "sensitivity_at_specificity@0.9")
)
def sensitivity_at_specificity(steps: Steps, level: float) -> Floats:
    """The highest sensitivity among the thresholds that reach a specificity. It describes the test set's curve, and
    not a threshold that was fixed beforehand."""
    return _best(steps.sensitivity, steps.specificity, level)


@CATALOGUE.declare(
    **_SHARE, combine=OfCurves(_of_its_cases), parameters=_level("sensitivity", "specificity_at_sensitivity@0.9")
)
def specificity_at_sensitivity(steps: Steps, level: float) -> Floats:
    """The highest specificity among the thresholds that reach a sensitivity, on the test set's curve."""
    return _best(steps.specificity, steps.sensitivity, level) if level else np.ones(len(steps.positives))


@CATALOGUE.declare(
    **_SHARE, combine=OfCurves(_of_its_cases), parameters=_level("sensitivity", "ppv_at_sensitivity@0.9")
)
def ppv_at_sensitivity(steps: Steps, level: float) -> Floats:
    """The highest PPV among the thresholds that reach a sensitivity, on the test set's curve."""
    return _best(steps.ppv, steps.sensitivity, level)


@CATALOGUE.declare(**_SHARE, combine=OfCurves(_of_its_cases), parameters=_level("PPV", "sensitivity_at_ppv@0.5"))
def sensitivity_at_ppv(steps: Steps, level: float) -> Floats:
    """The highest sensitivity among the thresholds that reach a PPV on the test set's curve, or 0 if none does."""
    return _best(steps.sensitivity, steps.ppv, level)


@CATALOGUE.declare(**_SHARE | _MEAN)
def accuracy(answers: Answers) -> Floats:
    """The share of the cases that are given their true class."""
    return (answers.predictions == answers.truths) * 1.0


@CATALOGUE.declare(**_SHARE, combine=OfAllClasses())
def balanced_accuracy(answers: Answers, weights: Floats) -> Floats:
    """The mean of the sensitivities of the classes that occur in the truth."""
    counts = counts_of(answers, weights)
    return mean_of_known(divide(counts.tp, counts.true), axis=0)


@CATALOGUE.declare(**_SHARE | {"source": "van Rijsbergen, 1979"}, combine=OfEachClass(np.logical_or))
def f1(counts: Counts) -> Floats:
    """The harmonic mean of PPV and sensitivity: 2 TP / (2 TP + FP + FN)."""
    return fbeta(counts, 1)


@CATALOGUE.declare(
    **_SHARE | {"source": "van Rijsbergen, 1979"},
    combine=OfEachClass(np.logical_or),
    parameters=(
        Parameter("beta", None, "The weight, as in `fbeta@2`.", bounds=(0.01, 100), required=True, place="at"),
    ),
)
def fbeta(counts: Counts, beta: float) -> Floats:
    """Like `f1`, but sensitivity counts beta times as much as PPV."""
    return divide((1 + beta**2) * counts.tp, (1 + beta**2) * counts.tp + beta**2 * counts.fn + counts.fp)


@CATALOGUE.declare(**_SIGNED | {"source": "Matthews, 1975; Gorodkin, 2004"}, combine=OfAllClasses())
def mcc(answers: Answers, weights: Floats) -> Floats:
    """Matthews' correlation of the predictions with the truth, over all classes. It is 0 if one class is always
    predicted. Cases without a prediction lower it at least as much as any prediction could."""
    counts = counts_of(answers, weights)
    n, true, given, lost = counts.cases, counts.true, counts.predicted, counts.unanswered.sum(axis=0)
    covariance = counts.tp.sum(axis=0) * n - (true * given).sum(axis=0) - lost * true.max(axis=0)
    added = np.where(covariance > 0, 2 * lost * given.min(axis=0), 2 * lost * given.max(axis=0) + lost**2)
    of_true, of_given = n**2 - (true**2).sum(axis=0), n**2 - (given**2).sum(axis=0) - added
    spread = np.sqrt(of_true * of_given.clip(min=0))
    return np.where(of_true > 0, np.where(spread > 0, share(covariance, spread), -1.0 * (lost > 0)), np.nan).clip(-1, 1)


@CATALOGUE.declare(
    **_SIGNED | {"source": "Cohen, 1960 and 1968"},
    combine=OfAllClasses(),
    parameters=(
        Parameter(
            "weights",
            "none",
            "`none`: all errors count the same. `linear`: an error counts by its distance in grades. "
            "`quadratic`: an error counts by the square of its distance in grades.",
            choices=("none", "linear", "quadratic"),
        ),
    ),
)
def kappa(answers: Answers, case_weights: Floats, weights: str) -> Floats:
    """Cohen's kappa: 1 minus the ratio of the observed disagreement to that expected by chance. Cases without a
    prediction lower it at least as much as any prediction could."""
    counts, power = counts_of(answers, case_weights), ("none", "linear", "quadratic").index(weights)
    errors = grade_error(answers)
    observed = case_weights @ (np.where(errors > 0, errors**power, 0) * answers.attempted)
    by_chance = _distances_to_truth(counts.true, power)
    expected = (by_chance * counts.predicted).sum(axis=0) + counts.unanswered.sum(axis=0) * by_chance.min(axis=0)
    ratios = np.where(expected > 0, share(observed * counts.cases, expected), np.where(observed > 0, 2, np.nan))
    return (1 - ratios).clip(min=-1)


def _distances_to_truth(true: Floats, power: int) -> Floats:
    """[class, weighting]: the disagreement of giving every case this class, in time linear in the classes."""
    n, grades = true.sum(axis=0), np.arange(len(true))[:, None]
    if power == 0:
        return n - true
    total = (grades * true).sum(axis=0)
    if power == 1:
        return grades * (2 * true.cumsum(axis=0) - n) + total - 2 * (grades * true).cumsum(axis=0)
    return n * grades**2 - 2 * grades * total + (grades**2 * true).sum(axis=0)


@CATALOGUE.declare(**_LOSS | _MEAN, worst=Bound("the distance to the furthest grade", lambda *_: math.inf))
def grade_error(answers: Answers) -> Floats:
    """The mean distance, in grades, between the prediction and the truth."""
    furthest = np.maximum(answers.truths, len(answers.classes) - 1 - answers.truths)
    return np.where(answers.predictions < 0, furthest, np.abs(answers.predictions - answers.truths)) * 1.0


@CATALOGUE.declare(**_ONE_SIDED, combine=OfEachClass(_of_its_cases), aliases=("recall",))
def sensitivity(counts: Counts) -> Floats:
    """The share of the positive cases that are found: TP / (TP + FN)."""
    return divide(counts.tp, counts.true)


@CATALOGUE.declare(**_ONE_SIDED, combine=OfEachClass(_of_the_rest))
def specificity(counts: Counts) -> Floats:
    """The share of the negative cases that are called negative: TN / (TN + FP)."""
    return divide(counts.tn, counts.tn + counts.fp)


@CATALOGUE.declare(**_ONE_SIDED, combine=OfEachClass(lambda true, given: given), aliases=("precision",))
def ppv(counts: Counts) -> Floats:
    """The positive predictive value: TP / (TP + FP), or 0 if no case is called positive."""
    return share(counts.tp, counts.tp + counts.fp)


@CATALOGUE.declare(**_ONE_SIDED, combine=OfEachClass(lambda true, given: ~given))
def npv(counts: Counts) -> Floats:
    """The negative predictive value: TN / (TN + FN), or 0 if no case is called negative."""
    return share(counts.tn, counts.tn + counts.fn)


@CATALOGUE.declare(**_SIGNED | {"source": "Youden, 1950"}, combine=OfEachClass(both_sides))
def youden(counts: Counts) -> Floats:
    """Youden's index: sensitivity + specificity - 1."""
    return sensitivity(counts) + specificity(counts) - 1


@CATALOGUE.declare(**_ONE_SIDED | {"best": math.inf}, combine=OfEachClass(both_sides))
def lr_positive(counts: Counts) -> Floats:
    """The positive likelihood ratio: sensitivity / (1 - specificity). Where there is no false positive it would be
    infinite, so half a false positive is counted."""
    return sensitivity(counts) * divide(counts.tn + counts.fp, np.maximum(counts.fp, 0.5) * (counts.tn + counts.fp > 0))


@CATALOGUE.declare(**_LOSS, worst=math.inf, merit=False, combine=OfEachClass(both_sides))
def lr_negative(counts: Counts) -> Floats:
    """The negative likelihood ratio: (1 - sensitivity) / specificity. Where there is no true negative it would be
    infinite, so half a true negative is counted."""
    negatives = counts.tn + counts.fp
    return divide(counts.fn, counts.true) * divide(negatives, np.maximum(counts.tn, 0.5) * (negatives > 0))


@CATALOGUE.declare(
    **_LOSS | _MEAN,
    worst=Bound("the cost of the most expensive error", lambda *_: math.inf),
    parameters=(
        Parameter("fn", 1, "With two classes, the cost of a false negative.", quiet=True),
        Parameter("fp", 1, "With two classes, the cost of a false positive.", quiet=True),
    ),
)
def expected_cost(answers: Answers, fn: float, fp: float) -> Floats:
    """The mean cost of a case, at the test set's prevalence. An error costs 1, unless a table of costs is given."""
    is_wrong = answers.predictions != answers.truths
    return answers.column("cost", is_wrong * np.where(answers.truths == answers.upper, fn, fp))


@CATALOGUE.declare(
    **_SHARE | _MEAN | {"worst": -math.inf, "source": "Vickers and Elkin, 2006"},
    parameters=(
        Parameter(
            "risk",
            None,
            "The probability at or above which a case is treated, as in `net_benefit@0.1`.",
            bounds=(0, 0.999),
            required=True,
            place="at",
        ),
    ),
)
def net_benefit(answers: Answers, risk: float) -> Floats:
    """(TP - FP risk / (1 - risk)) / n, where the cases with at least that probability are treated. Without
    probabilities, the cases that are predicted positive are treated."""
    is_treated = answers.column("probability", np.where(answers.predictions == answers.upper, 1, -1)) >= risk
    return np.where(is_treated, np.where(answers.truths == answers.upper, 1, -risk / (1 - risk)), 0.0)


@CATALOGUE.declare(
    **_LOSS | _MEAN | {"source": "Brier, 1950"}, worst=Bound("1 with two classes, and 2 with more", lambda *_: 2.0)
)
def brier(answers: Answers) -> Floats:
    """The mean squared error of the positive class's probability, from 0 to 1. With more than two classes, the
    squared errors of all classes are summed, from 0 to 2."""
    return answers.column("brier", 1 if len(answers.classes) == 2 else 2)


@CATALOGUE.declare(**_LOSS | _MEAN, worst=-math.log(LEAST_PROBABILITY), aliases=("nll",))
def log_loss(answers: Answers) -> Floats:
    """The mean negative natural logarithm of the true class's probability. A probability of 0 counts as 2.2e-16,
    as in scikit-learn."""
    return 0 - np.log(np.maximum(answers.column("truth_probability", 0), LEAST_PROBABILITY))


def calibration(answers: Answers, weights: Floats, bins: int) -> Floats:
    """[cases, their probabilities or their outcomes; bin; weighting]. Cases without an answer fill one more bin."""
    given = answers.column("probability", 1)
    outcomes = answers.column("likeliest_is_true", (answers.truths == answers.upper) & answers.answered)
    places = np.where(answers.answered, np.linspace(0, 1, bins + 1)[1:-1].searchsorted(given), bins)
    tally = Tally(places[answers.attempted], np.flatnonzero(answers.attempted), (bins + 1, len(given)))
    return np.array([tally(weights.T * factor[:, None]) for factor in (np.ones(len(given)), given, outcomes)])


_CALIBRATION = _LOSS | {
    "worst": 1.0,
    "merit": False,  # always giving the prevalence wins it
    "resamples": False,
    "combine": OfAllClasses(is_balanced=False),
    "parameters": (_BINS,),
    "source": "Naeini et al., 2015; Guo et al., 2017",
}


@CATALOGUE.declare(**_CALIBRATION)
def ece(answers: Answers, weights: Floats, bins: int) -> Floats:
    """The expected calibration error: the gap between probability and frequency in a case's bin, averaged over the
    cases. It uses the probability of the positive class or, with more than two classes, of the most likely class.
    Resampling biases it upwards, so it has no confidence interval."""
    cases, given, outcomes = calibration(answers, weights, bins)
    return divide(np.abs(given - outcomes).sum(axis=0), cases.sum(axis=0))


@CATALOGUE.declare(**_CALIBRATION)
def mce(answers: Answers, weights: Floats, bins: int) -> Floats:
    """The maximum calibration error: the largest gap among the bins of `ece`."""
    cases, given, outcomes = calibration(answers, weights, bins)
    return np.where(cases.any(axis=0), share(np.abs(given - outcomes), cases).max(axis=0), np.nan)


def scored_by(scores: Scores, metrics: Sequence[Metric]) -> Scores:
    """The same cases by these metrics. Only a mean has a value for each."""
    statuses = scores.statuses.max(axis=3, keepdims=True).repeat(len(metrics), axis=3)
    values = np.full(statuses.shape, np.nan)
    for m, metric in enumerate(metrics):
        for a, algorithm in enumerate(scores.algorithms if metric.definition.has_rows else ()):
            values[a, :, 0, m] = divide(*case_values(scores, algorithm, metric)[1])[0]
    return replace(scores, metrics=tuple(metrics), values=values, statuses=statuses)
