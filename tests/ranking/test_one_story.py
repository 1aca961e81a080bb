"""A verdict never contradicts the interval beside it."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairmark
from benchmarks.false_alarms import as_table
from fairmark.ranking.comparisons import in_agreement
from tests.points import detect
from tests.support import pair, ranked


def check_agreement(ranking, sign=1):
    for row in ranking.comparisons().drop_nulls("low").rows(named=True):
        low, high = sorted((sign * row["low"], sign * row["high"]))
        assert row["better"] == (row["algorithm"] if low > 0 else row["rival"] if high < 0 else None)
        assert (row["better"] is not None) == (row["p_holm"] <= 0.05)
        assert row["low"] <= row["difference"] <= row["high"]
    if shown := re.search(r"\(95% CI: (\S+) to (\S+)\);.*", ranking.verdict):
        assert ("that is significant" in shown[0]) == (float(shown[1]) > 0)
        assert ("cannot tell them apart" in shown[0]) == (float(shown[1]) <= 0 <= float(shown[2]))


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["mean", "median", "rank-then-mean", "test-then-rank"])
@pytest.mark.parametrize("test", ["randomisation", "wilcoxon", "t"])
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_under_every_scheme_and_test(scheme, test, seed):
    random = np.random.default_rng(seed)
    algorithms, cases, runs = random.integers(2, 5), random.choice([4, 8, 12, 30]), random.choice([1, 1, 1, 3])
    leads = random.normal(0, 0.03, (algorithms, 1, 1, 6))
    values = random.beta(8, 3, (cases, 6)) + leads + random.normal(0, 0.04, (algorithms, runs, cases, 6))
    values = (values * (random.random(values.shape) > random.choice([0, 0.08]))).clip(0, 1)
    table = as_table(values.round(random.choice([1, 9])), slices=random.choice([1, 1, 2]))
    metric = random.choice(["dice", "hd95"])
    options = {"against": random.choice([None, "team_0"]), "interval": random.choice(["guarded", "percentile"])}
    ranking = fairmark.rank(table.rename({"dice": metric}), scheme=scheme, test=test, resamples=300, **options)
    check_agreement(ranking, -1 if metric == "hd95" or (scheme == "rank-then-mean" and runs == 1) else 1)


@pytest.mark.parametrize("seed", range(6))
def test_for_pooled_metrics(seed):
    random = np.random.default_rng(seed)
    truth = {f"s{n}": [(30 * k, 0, 0, 9) for k in range(n % 4)] for n in range(20)}
    teams = {
        f"team{n}": {
            scan: [(x, 0, 0, random.random()) for x, *_ in lesions if random.random() < skill] + [(0, 70, 0, 0.5)]
            for scan, lesions in truth.items()
        }
        for n, skill in enumerate((0.9, 0.7, 0.5))
    }
    check_agreement(fairmark.rank(detect(truth, teams, metrics="cpm,f1,recall")))


def test_test_then_rank_gives_the_difference_that_its_signed_ranks_are_about():
    a = np.random.default_rng(1).beta(8, 3, 20)
    ranking = ranked({"a": a, "b": a - np.linspace(-0.02, 0.05, 20)}, scheme="test-then-rank")
    assert pair(ranking)["difference"] == pytest.approx(0.015)
    assert pair(ranking)["low"] > 0
    assert ranking.verdict.startswith("a leads b by 0.015 Dice in a typical case (95% CI: 0.00")


def test_ties_that_put_the_typical_difference_at_0_do_not_hide_a_finding():
    found = pair(ranked({"a": [1] * 130 + [0] * 70, "b": [0] * 130 + [1] * 70}, test="wilcoxon"))
    assert (found["better"], found["difference"]) == ("a", pytest.approx(0.3))
    assert found["low"] > 0


def test_a_pair_that_fails_only_the_correction_has_an_interval_that_reaches_0():
    assert in_agreement(0.02, 0.004, 0.04, 0.02, significant=False) == (0, 0.04)
    assert in_agreement(-0.02, -0.04, -0.004, 0.02, significant=False) == (-0.04, 0)


def test_a_finding_gets_half_the_end_that_its_p_implies():
    # p = 0.01 is 2.576 standard errors, of which the interval takes 1.96.
    assert in_agreement(0.02, -0.01, 0.06, 0.01, significant=True) == pytest.approx((0.01 * 0.2391, 0.06), rel=1e-3)


def test_an_end_just_above_0_is_not_printed_as_0():
    base = np.linspace(0.2, 0.8, 30)
    ranking = ranked({"a": base + 0.1 + np.resize([0.2631, -0.2631], 30), "b": base}, "points:higher", test="t")
    assert 0 < pair(ranking)["low"] < 0.0005
    check_agreement(ranking)


def test_too_few_cases_show_no_share_of_wins():
    ranking = ranked({"a": [0.9, 0.8, 0.7], "b": [0.8, 0.7, 0.6]})
    assert "100%" not in ranking.text()
    assert pair(ranking)["low"] < 0
