"""A test between two detectors reads only the order of each one's scores, as their metrics do."""

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark.tasks.score_ranks import ranks_from_the_top
from tests.support import pair

CASES = [f"s{number:02}" for number in range(12)]
SCALES = [lambda score: 1 / (1 + (-score).exp()), lambda score: score + 100, lambda score: score / 50]
# Two cases in three have an object at x = 0. The false predictions are at x = 50 and 100.
PLACES = [(case, x) for number, case in enumerate(CASES) for x in (0, 50, 100) if x or number % 3]
POINTS = pl.DataFrame(PLACES, ["case", "x"], orient="row")


def predictions(seed, skill):
    noise = pl.Series(np.random.default_rng(seed).normal(size=len(POINTS)))
    return POINTS.with_columns(score=noise + skill * (pl.col("x") == 0))


def score(task, submissions, metric):
    def rows(points):
        if task == "detection":
            return points.with_columns(y=0, z=0, diameter=8)
        return points.rename({"x": "xmin"}).with_columns(ymin=0, xmax=pl.col("xmin") + 9, ymax=9)

    truth = pl.DataFrame({"case": CASES}).join(rows(POINTS.filter(x=0)), "case", "left")
    return fairmark.score(task, truth, {name: rows(points) for name, points in submissions.items()}, metrics=metric)


CURVES = [
    *(("detection", metric) for metric in ("cpm", "sensitivity@0.25", "ap", "auroc", "picai_score")),
    *(("boxes", metric) for metric in ("cpm", "sensitivity(fp=0.25)")),
]


@pytest.mark.parametrize(("task", "metric"), [*CURVES, ("boxes", "map")])
def test_rescaling_one_detectors_scores_changes_no_p_value(task, metric):
    good, poor = predictions(1, 2.5), predictions(2, 0.5)
    rescaled = {str(n): poor.with_columns(score=scale(pl.col("score"))) for n, scale in enumerate(SCALES)}
    scores = score(task, {"good": good, "poor": poor, **rescaled}, metric)
    p = fairmark.rank(scores, against="good", resamples=100).comparisons().filter(target="all")["p"].to_list()
    assert p == pytest.approx([p[0]] * 4)
    assert p[0] < 0.5


@pytest.mark.parametrize(("task", "metric"), CURVES)
def test_ranks_give_the_values_of_the_scores(task, metric):
    tied = predictions(2, 1).with_columns(pl.col("score").round())
    scores = score(task, {"plain": predictions(1, 1), "tied": tied, "unscored": POINTS[::2]}, metric)
    ranked = scores.metrics[0].definition.combine.on_one_scale(scores)
    for name in scores.algorithms:
        assert scores.metrics[0].over(ranked, name) == pytest.approx(scores.metrics[0].over(scores, name))


def test_weak_candidates_below_the_curve_change_no_p_value():
    good, poor = predictions(1, 2.5), predictions(2, 0.5)
    weak = pl.DataFrame({"case": CASES * 20, "x": 200, "score": np.linspace(-20, -10, 240)}, poor.schema)
    plain, longer = (
        pair(fairmark.rank(score("detection", {"good": good, "poor": own}, "sensitivity@0.25"), resamples=100))["p"]
        for own in (poor, pl.concat([poor, weak]))
    )
    assert plain == longer


def test_a_rank_is_the_number_of_higher_scores_per_case():
    scores = np.array([0.9, 0.5, 0.5, 0.1])
    assert ranks_from_the_top(scores, scores, 2).tolist() == [-0.25, -1, -1, -1.75]
