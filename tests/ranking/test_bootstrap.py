"""The resamples, and the stability of ranks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import fairmark
from benchmarks.scores import as_scores, challenge
from fairmark.ranking.classical import Weightings, outcome
from fairmark.ranking.intervals import DifferenceIntervals
from fairmark.ranking.medians import PairedMedians, weighted_median
from fairmark.ranking.ranks import kendall_tau, mid_ranks, ranks
from fairmark.ranking.shared_terms import Screen, SharedTerms
from tests.support import column, long_table, pair, ranked, said, write


def test_the_percentile_interval_is_scipys():
    a, b = np.random.default_rng(0).beta(5, 2, (2, 60))
    ranking = ranked({"a": a, "b": b}, interval="percentile", resamples=20_000, against="b")
    for ours, sample in (
        (ranking.table().filter(target="all", algorithm="a").row(0, named=True), a),
        (pair(ranking), a - b),
    ):
        theirs = stats.bootstrap((sample,), np.mean, n_resamples=20_000, method="percentile", rng=0)
        assert (ours["low"], ours["high"]) == pytest.approx(theirs.confidence_interval, abs=0.002)


def test_wins_ranks_and_tau_by_hand():
    # a wins unless neither draw is the first case, which happens a quarter of the time; c is always last.
    ranking = ranked({"a": [0.9, 0.4], "b": [0.5, 0.5], "c": [0.1, 0.1]}, resamples=20_000)
    assert column(ranking, "win_share") == pytest.approx({"a": 0.75, "b": 0.25, "c": 0}, abs=0.01)
    assert (column(ranking, "rank_low"), column(ranking, "rank_high")) == (
        {"a": 1, "b": 1, "c": 3},
        {"a": 2, "b": 2, "c": 3},
    )
    assert column(ranking, "tau")["a"] == pytest.approx(0.75 + 0.25 / 3, abs=0.01)


def test_the_resamples_are_paired():
    base = np.random.default_rng(0).random(30) * 0.9
    ranking = ranked({"a": base + 0.001, "b": base}, interval="percentile")
    assert column(ranking, "win_share") == {"a": 1, "b": 0}
    assert (pair(ranking)["low"], pair(ranking)["high"]) == pytest.approx((0.001, 0.001))


def test_the_seed_decides_and_the_order_of_rows_does_not():
    values = dict(zip("abc", np.random.default_rng(0).random((3, 25, 1)), strict=True))
    head, *rows = long_table(**values).read_text().splitlines(keepends=True)
    write("shuffled.csv", head + "".join(reversed(rows)))
    first, again, other = (
        fairmark.rank(path, metrics="dice", seed=seed)
        for path, seed in (("scores.csv", 1), ("shuffled.csv", 1), ("scores.csv", 2))
    )
    assert first.text("csv") == again.text("csv") != other.text("csv")
    assert first.comparisons()["p"].equals(again.comparisons()["p"])


def test_the_summary_and_the_ranking_give_the_same_values_and_intervals():
    ranking = fairmark.rank(challenge(3, 40, 4))
    kept = ["target", "algorithm", "value", "low", "high"]
    assert sorted(ranking.summary()[kept].rows()) == sorted(ranking.table().filter(metric="dice")[kept].rows())


@pytest.mark.parametrize("scheme", ["mean", "median", "rank-then-mean", "test-then-rank"])
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 4), st.integers(1, 6), st.integers(1, 3)),
        elements=st.sampled_from([0, 0.1, 0.3, 1]),
    )
)
def test_every_board_is_sound(scheme, values):
    ranking = fairmark.rank(as_scores(values), scheme=scheme, resamples=100)
    for _, board in ranking.table().group_by("target", "metric"):
        assert board["winner"].to_list() == (board["rank"] == 1).to_list()
        assert board["rank"][0] == 1
        for row in board.drop_nulls("low").rows(named=True):
            assert row["low"] <= row["value"] <= row["high"]
            assert row["rank_low"] <= row["rank"] <= row["rank_high"]
    assert all(0 < p <= adjusted <= 1 for p, adjusted in ranking.comparisons()["p", "p_holm"].rows())


@given(st.integers(0, 10**6), st.integers(1, 90), st.sampled_from([3, 1000]))
def test_the_fast_paths_are_the_plain_definitions(seed, cases, levels):
    random = np.random.default_rng(seed)
    a, b = random.integers(levels, size=(2, cases)) + np.array([[0.0], [random.choice([0, levels // 2])]])
    counts = random.multinomial(cases, np.ones(cases) / cases, 20).T.astype(np.int16)
    assert weighted_median(a, counts).tolist() == [np.median(a.repeat(times)) for times in counts.T]
    swaps = random.integers(2, size=(cases, 20), dtype=np.uint8)
    sides = np.where(swaps, b[:, None], a[:, None]), np.where(swaps, a[:, None], b[:, None])
    assert (PairedMedians(a, b, np.arange(cases)).exchanged(swaps) == np.median(sides, axis=1)).all()
    assert Weightings(counts).outcome(a - b).tolist() == [outcome((a - b).repeat(times)) for times in counts.T]
    if (a != b).any():
        one_sided = stats.wilcoxon(a, b, alternative="less", method="approx", correction=True).pvalue
        assert (outcome(a - b) == -1) == (one_sided < 0.05)
    assert ranks(a).tolist() == stats.rankdata(-a, "min").tolist()
    assert mid_ranks(a).tolist() == stats.rankdata(-a).tolist()
    if cases > 1:
        tau = kendall_tau(ranks(a), ranks(b)[:, None])[0]
        assert tau == pytest.approx(stats.kendalltau(a, b).statistic, nan_ok=True)


def test_all_stays_the_mean_of_the_same_targets_when_a_resample_lacks_a_rare_one():
    values = np.c_[np.random.default_rng(0).normal(0.9, 0.01, 100), [0.1] * 2 + [np.nan] * 98]
    ranking = ranked({"a": values}, interval="percentile")
    assert (column(ranking, "low")["a"], column(ranking, "high")["a"]) == pytest.approx((0.5, 0.5), abs=0.002)
    assert "t1: fewer than 5 cases" in said(ranking)


def test_a_lead_that_rests_on_a_targets_only_case_is_not_firm():
    common, lone = np.full(100, 0.8), np.r_[1, [np.nan] * 99]
    ranking = ranked({"a": np.c_[common, 0.9 * lone], "b": np.c_[common + 0.01, 0.1 * lone]})
    assert pair(ranking)["low"] < 0 < pair(ranking)["difference"]
    assert column(ranking, "win_share")["a"] == pytest.approx(1 - 0.99**100, abs=0.03)


@pytest.mark.parametrize("cases", [700, 701])
def test_the_fast_paths_hold_past_what_a_byte_can_count(cases):
    random = np.random.default_rng(cases)
    a, b = random.normal(size=(2, cases)) + np.array([[0.0], [3.0]])
    swaps = (random.random((cases, 12)) < np.linspace(0, 1, 12)).astype(np.uint8)
    sides = np.where(swaps, b[:, None], a[:, None]), np.where(swaps, a[:, None], b[:, None])
    assert (PairedMedians(a, b, np.arange(cases)).exchanged(swaps) == np.median(sides, axis=1)).all()
    counts, differences = random.poisson(np.linspace(0.1, 9, 12), (cases, 12)), (a + 0.04).round(1)
    assert Weightings(counts).outcome(differences).tolist() == [outcome(differences.repeat(n)) for n in counts.T]


@pytest.mark.parametrize("decimals", [1, 12])
def test_sharing_sums_among_pairs_changes_no_p(monkeypatch, decimals):
    random = np.random.default_rng(0)
    values = (random.random((12, 40, 2)) * np.linspace(0.5, 1, 12)[:, None, None]).round(decimals)
    values[3] = values[4]
    calls, hits = [], Screen.hits
    monkeypatch.setattr(Screen, "hits", lambda *given: calls.append(1) or hits(*given))
    shared = fairmark.rank(as_scores(values), resamples=100).comparisons()
    assert calls
    monkeypatch.setattr(SharedTerms, "pays_for", lambda *_: False)
    assert shared.equals(fairmark.rank(as_scores(values), resamples=100).comparisons())


def test_the_verdict_works_out_only_the_intervals_that_it_shows(monkeypatch):
    pairs, of = [], DifferenceIntervals.of
    monkeypatch.setattr(DifferenceIntervals, "of", lambda self, *pair: pairs.append(pair) or of(self, *pair))
    ranking = fairmark.rank(as_scores(np.random.default_rng(0).random((12, 20, 1))), resamples=100)
    assert "any of the other 11" in ranking.verdict
    assert len(pairs) == 11
    assert ranking.comparisons().height == 2 * len(pairs) == 2 * 66
