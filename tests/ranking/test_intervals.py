"""Confidence intervals. `benchmarks/coverage.py` measures them at length."""

import numpy as np
import pytest
from scipy import stats

import fairmark
from benchmarks import coverage, populations
from tests.points import detect
from tests.support import column, pair, ranked

HALF_A_CASE = stats.gamma.ppf(0.975, 0.5)  # 2.51


def ends(ranking, algorithm="a", target="all"):
    return column(ranking, "low", target)[algorithm], column(ranking, "high", target)[algorithm]


@pytest.mark.parametrize("metric", ["dice", "accuracy:higher"])
def test_equal_scores_by_hand(metric):
    share = HALF_A_CASE / (20 + HALF_A_CASE)
    assert ends(ranked({"a": [0.9] * 20}, metric)) == pytest.approx((0.9 - 0.9 * share, 0.9 + 0.1 * share), abs=0.002)


def test_a_distance_allows_for_one_three_times_the_largest():
    share = HALF_A_CASE / (20 + HALF_A_CASE)
    assert ends(ranked({"a": [2.0] * 20}, "hd95")) == pytest.approx((2 - 2 * share, 2 + 4 * share), abs=0.01)


def test_the_interval_of_a_score_without_bounds_moves_with_the_scores():
    values = np.random.default_rng(0).normal(30, 1, 20)
    first, moved = (np.array(ends(ranked({"a": scores}, "psnr:higher"))) for scores in (values, 2 * values + 100))
    assert moved == pytest.approx(2 * first + 100)


@pytest.mark.parametrize("right", [0, 10, 36, 40])
def test_right_and_wrong_answers_get_about_jeffreys_interval(right):
    low, high = stats.beta.interval(0.95, right + 0.5, 40 - right + 0.5)
    assert ends(ranked({"a": np.arange(40) < right})) == pytest.approx((low, high), abs=0.025)


@pytest.mark.parametrize("metric", ["recall", "cpm", "precision", "f1"])
@pytest.mark.parametrize("healthy", [0, 200])
def test_a_perfect_detector_is_as_sure_as_its_lesions_make_it(metric, healthy):
    truth = {f"s{n}": [(0, 0, 0, 9)] * (n < 12) for n in range(12 + healthy)}
    marks = {scan: [(0, 0, 0, 0.9)] * len(lesions) for scan, lesions in truth.items()}
    ranking = fairmark.rank(detect(truth, marks, metrics=metric))
    assert ends(ranking, "submission") == pytest.approx((12 / (12 + HALF_A_CASE), 1), abs=0.003)


def test_a_word_that_is_always_found_is_as_sure_as_its_images_make_it():
    truth = {f"i{n}": ["rare" if n < 15 else "common"] for n in range(100)}
    ranking = fairmark.rank(fairmark.score_annotation(truth, truth, metrics="recall"))
    assert ends(ranking, "submission", "rare") == pytest.approx((15 / (15 + HALF_A_CASE), 1), abs=0.003)
    words = 4 / (1 / 15 + 1 / 85)  # images of equal weight that would tell as much of the mean over both
    assert ends(ranking, "submission") == pytest.approx((words / (words + HALF_A_CASE), 1), abs=0.003)


def test_a_median_gets_students_spread_and_no_unseen_case():
    assert ends(ranked({"a": [0.9] * 20}, scheme="median")) == pytest.approx((0.9, 0.9))


def test_the_interval_of_a_difference_turns_with_the_pair():
    a, b = np.random.default_rng(0).beta(8, 2, (2, 20))
    one, other = (pair(ranked({"a": a, "b": b}, against=name)) for name in "ab")
    assert (one["low"], one["high"]) == pytest.approx((-other["high"], -other["low"]))


@pytest.mark.parametrize(("cases", "failures"), [(10, 0.05), (20, 0.05), (100, 0.02)])
def test_intervals_allow_for_failures_that_the_sample_lacks(cases, failures):
    random = np.random.default_rng(0)
    scores = random.beta(40, 4, (1, 20_000)) * (random.random(20_000) >= failures)
    found = coverage.of_means([scores], "dice", cases=cases, draws=1000)
    assert found.students < 0.89
    assert found.share >= 0.94


@pytest.mark.slow
@pytest.mark.parametrize("cases", [10, 50])
@pytest.mark.parametrize(("algorithms", "least", "widest"), [(1, 0.94, 1.25), (2, 0.93, 1.45)])
def test_intervals_cover_on_touchstone(data, cases, algorithms, least, widest):
    columns = populations.columns(populations.touchstone(data / "touchstone"), algorithms)
    found = coverage.of_means(columns, "dice", cases=cases, draws=1000)
    assert found.share >= least
    assert found.width <= widest


def test_intervals_cover_the_mean_hd95_on_kits(data):
    columns = populations.columns(populations.kits(data / "kits", "hd95", 2), 1)
    assert coverage.of_means(columns, "hd95", cases=20, draws=1000).share >= 0.93


@pytest.mark.slow
def test_intervals_cover_the_cpm_and_the_recall_on_luna16(data):
    found = coverage.of_pooled(populations.luna16(data / "luna16"), cases=30, draws=300)
    assert min(found["cpm"].share, found["recall"].share) >= 0.93
