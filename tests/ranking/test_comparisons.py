"""The tests between algorithms, against SciPy's."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fairmark
from benchmarks.false_alarms import findings
from benchmarks.scores import as_scores
from fairmark import Scores
from fairmark.core.metric import Definition, Metric
from fairmark.core.status import NO_ROW
from fairmark.ranking.classical import shift
from fairmark.ranking.comparisons import holm
from tests.support import CUBE, EMPTY, column, long_table, pair, ranked, said, score, write


def two(cases, targets=1, step=0.03, seed=0):
    random = np.random.default_rng(seed)
    first = random.beta(8, 3, (cases, targets))
    return first, (first - step + random.normal(0, 0.08, first.shape)).clip(0, 1)


def permutation_p(statistic, *samples, draws=np.inf):
    return stats.permutation_test(samples, statistic, permutation_type="samples", n_resamples=draws, rng=1).pvalue


@pytest.mark.parametrize(("scheme", "centre"), [("mean", np.mean), ("median", np.median)])
@pytest.mark.parametrize(("cases", "draws", "slack"), [(11, np.inf, 1e-12), (12, np.inf, 1e-12), (45, 40_000, 0.02)])
@pytest.mark.parametrize("decimals", [1, 9])
def test_the_randomisation_test_is_scipys(scheme, centre, cases, draws, slack, decimals):
    a, b = (side[:, 0].round(decimals) for side in two(cases, step=0.015))
    expected = permutation_p(lambda x, y, axis: (centre(x, axis) - centre(y, axis)).round(12), a, b, draws=draws)
    assert pair(ranked({"a": a, "b": b}, scheme=scheme))["p"] == pytest.approx(expected, abs=slack)


@pytest.mark.parametrize(("scheme", "centre"), [("mean", np.nanmean), ("median", np.nanmedian)])
def test_all_is_tested_as_it_is_ranked_where_targets_have_different_cases(scheme, centre):
    a, b = two(9, 3)
    a[:5, 0] = b[:5, 0] = np.nan
    both = np.concatenate([a, b])

    def difference(x, y):
        return centre(both[x], 0).mean() - centre(both[y], 0).mean()

    found = pair(ranked({"a": a, "b": b}, scheme=scheme))
    assert found["p"] == pytest.approx(permutation_p(difference, np.arange(9), np.arange(9, 18)))
    assert found["difference"] == pytest.approx(abs(difference(np.arange(9), np.arange(9, 18))))


def test_a_penalised_spurious_structure_counts_in_the_test_as_in_the_ranking():
    truth = {str(case): CUBE if case < 2 else EMPTY for case in range(9)}
    scores = score(truth, {"clean": truth, "eager": dict.fromkeys(truth, CUBE)}, absent="penalise")
    values = scores.values[:, :, 0, 0]
    found = pair(fairmark.rank(scores))
    assert found["difference"] == pytest.approx(7 / 9)
    assert found["p"] == pytest.approx(permutation_p(lambda x, y: np.nanmean(x) - np.nanmean(y), *values))
    assert column(fairmark.rank(scores, scheme="rank-then-mean"), "value")["eager"] == pytest.approx(17 / 9)


def test_rank_then_mean_tests_the_mean_ranks():
    values = np.random.default_rng(3).random((3, 10))
    ranks = stats.rankdata(-values, axis=0)
    found = pair(ranked(dict(zip("abc", values, strict=True)), scheme="rank-then-mean", against="c"), algorithm="a")
    assert found["difference"] == pytest.approx(ranks[0].mean() - ranks[2].mean())
    assert found["p"] == pytest.approx(permutation_p(lambda x, y: x.mean() - y.mean(), ranks[0], ranks[2]))


def test_test_then_rank_rests_on_the_signed_ranks():
    a, b = (side[:, 0] for side in two(12))
    assert pair(ranked({"a": a, "b": b}, scheme="test-then-rank"))["p"] == pytest.approx(stats.wilcoxon(a, b).pvalue)


@pytest.mark.parametrize(("test", "peer"), [("wilcoxon", stats.wilcoxon), ("t", stats.ttest_rel)])
@pytest.mark.parametrize("cases", [9, 80])
def test_wilcoxon_and_t_are_scipys(test, peer, cases):
    a, b = two(cases, 2)
    ranking = ranked({"a": a, "b": b}, test=test)
    assert pair(ranking, "t1")["p"] == pytest.approx(peer(a[:, 1], b[:, 1]).pvalue)
    assert pair(ranking)["p"] == pytest.approx(peer(a.mean(axis=1), b.mean(axis=1)).pvalue)


def test_wilcoxon_on_few_tied_cases_is_scipys():
    a, b = (side[:, 0].round(1) for side in two(9, step=0.06))
    assert pair(ranked({"a": a, "b": b}, test="wilcoxon"))["p"] == pytest.approx(stats.wilcoxon(a, b).pvalue)


def test_a_wilcoxon_test_that_points_against_the_means_says_so():
    a, b = np.full(40, 0.8), np.r_[np.linspace(0.81, 0.82, 38), 0, 0]
    ranking = ranked({"a": a, "b": b}, test="wilcoxon")
    assert (pair(ranking)["algorithm"], pair(ranking)["better"]) == ("b", "b")
    assert ranking.verdict.startswith(
        "a ranks higher on the leaderboard, but b leads a by 0.015 Dice in a typical case"
    )
    assert pair(ranked({"a": a, "b": b}))["better"] is None


def test_wilcoxons_estimate_and_interval_are_hollander_and_wolfes():
    # Their example of a depression scale, for which R's wilcox.test gives 0.46, from 0.010 to 0.786.
    before = [1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30]
    after = [0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29]
    found = pair(ranked({"a": before, "b": after}, "scale:higher", test="wilcoxon"))
    assert (found["difference"], found["low"], found["high"]) == pytest.approx((0.46, 0.010, 0.786))


@given(st.integers(0, 10**6), st.integers(2, 60), st.sampled_from([1, 9]))
def test_the_shift_is_the_median_of_the_means_of_all_pairs(seed, cases, decimals):
    differences = np.random.default_rng(seed).normal(0.2, 0.3, cases).round(decimals)
    kept = differences[differences != 0]
    if len(kept) and (expected := np.median(np.add.outer(kept, kept)[np.triu_indices(len(kept))] / 2)):
        assert shift(differences)[0] == pytest.approx(expected)


def test_the_t_tests_interval_is_scipys():
    a, b = (side[:, 0] for side in two(15, step=0.08))
    found = pair(ranked({"a": a, "b": b}, test="t"))
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_rel(a, b).confidence_interval())


def test_five_equal_algorithms_are_seldom_called_different():
    assert findings(lambda random, trials: random.beta(8, 2, (5, 1, 20, trials)), 1000, resamples=100) <= 0.06


def test_holms_correction_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_against_corrects_over_the_pairs_with_the_baseline_alone():
    base = np.linspace(0.4, 0.6, 8)
    values = {"a": base + 0.2, "b": base + 0.1, "base": base, "c": base - 0.1}
    assert set(ranked(values).comparisons()["p_holm"]) == {6 * 2 / 2**8}
    ranking = ranked(values, against="base")
    assert ranking.comparisons().filter(target="all")["algorithm", "rival", "p_holm", "better"].rows() == [
        (name, "base", 3 * 2 / 2**8, better) for name, better in (("a", "a"), ("b", "b"), ("c", "base"))
    ]
    assert pair(ranking, algorithm="c")["difference"] == pytest.approx(-0.1)
    assert "The baseline base is significantly better than c; it is beaten by a and b." in ranking.verdict


@pytest.mark.parametrize("step", [0.01, 0.1])
def test_a_clear_winner_is_found_among_thirty(step):
    values = 0.7 + np.random.default_rng(0).normal(0, 0.005, (30, 25, 1))
    values[7] += step
    found = fairmark.rank(as_scores(values)).comparisons().filter(target="all")
    assert found["better"].drop_nulls().to_list() == ["team_0007"] * 29


def test_too_few_cases_for_so_many_pairs_is_said():
    assert "With 8 cases, no difference among 10 pairs" in said(fairmark.rank(as_scores(np.full((5, 8, 1), 0.5))))


def test_a_group_is_resampled_and_exchanged_as_one():
    a, b = (side[:, 0] for side in two(7))
    alone = ranked({"a": a, "b": b}, interval="percentile")
    long_table(a=a.repeat(10), b=b.repeat(10))
    write("cases.csv", "case,patient\n" + "".join(f"c{case:03},p{case // 10}\n" for case in range(70)))
    copies = fairmark.rank("scores.csv", metrics="dice", cases="cases.csv", interval="percentile", group="case")
    grouped = fairmark.rank("scores.csv", metrics="dice", cases="cases.csv", interval="percentile", group="patient")
    for name in ("p", "low", "high"):
        assert pair(grouped)[name] == pytest.approx(pair(alone)[name])
    assert pair(copies)["high"] - pair(copies)["low"] < (pair(alone)["high"] - pair(alone)["low"]) / 2


def test_a_partial_entry_is_compared_on_the_cases_that_both_have():
    ranking = ranked({"a": [0.9, 0.8, 0.7, 0.1], "b": [0.85, 0.7, 0.65, np.nan]}, partial=True)
    assert column(ranking, "rank", "t0") == {"b": 1, "a": 2}
    assert column(ranking, "rank") == {"a": 1, "b": None}
    found = pair(ranking, "t0")
    assert (found["algorithm"], found["n"], found["p"]) == ("a", 3, 0.25)
    assert found["difference"] == pytest.approx(0.2 / 3)


def test_the_cases_needed_give_four_chances_in_five():
    noise = stats.norm.ppf(np.linspace(0.025, 0.975, 20))
    differences = 0.01 + 0.05 * noise / noise.std(ddof=1)
    ranking = ranked({"a": 0.5 + differences, "b": np.full(20, 0.5)})
    # (1.96 + 0.84)^2 (0.05 / 0.01)^2 is 196, and an estimated spread asks for an eighth more.
    assert 196 <= pair(ranking)["n_needed"] <= 250
    assert ranking.verdict.startswith("a leads b by 0.010 Dice (95% CI: -0.0")
    assert "these 20 cases cannot tell them apart" in ranking.verdict


def test_the_cases_needed_are_those_of_the_test_in_use():
    differences = np.r_[np.linspace(-0.05, 0.055, 37), 0.3, 0.3, 0.4]
    needed = pair(ranked({"a": 0.5 + differences, "b": np.full(40, 0.5)}, test="wilcoxon"))["n_needed"]
    studies = np.random.default_rng(0).choice(differences, (400, needed))
    assert np.mean(stats.wilcoxon(studies, axis=1).pvalue < 0.05) == pytest.approx(0.8, abs=0.1)


def test_no_number_of_cases_is_promised_for_medians_of_tied_scores():
    grades = np.resize([2, 3, 3, 3, 4], 200)
    ranking = ranked({"a": grades + 1, "b": grades}, "grade:higher", scheme="median")
    assert (pair(ranking)["better"], pair(ranking)["n_needed"]) == (None, None)
    assert pair(ranking)["low"] <= 0


def test_a_t_test_without_spread_falls_back_on_the_signs():
    assert pair(ranked({"a": [0.5, 0.7], "b": [0.4, 0.6]}, test="t"))["p"] == 0.5


@pytest.mark.parametrize("scheme", ["mean", "median", "rank-then-mean", "test-then-rank"])
def test_rounding_in_every_case_is_no_difference(scheme):
    ranking = ranked({"a": [0.1 + 0.2] * 12, "b": [0.3] * 12}, scheme=scheme)
    assert (column(ranking, "rank"), pair(ranking)["p"]) == ({"a": 1, "b": 1}, 1)


def pooled(found, lesions, **definition):
    """Recall over all lesions, where a case has several."""

    def recall(scores, algorithm, metric, weights):
        rows = scores.evidence["lesions"].filter(algorithm=algorithm)
        counts = weights[:, [scores.cases.index(case) for case in rows["case"]]]
        return {"all": counts @ rows["found"].to_numpy() / (counts @ rows["lesions"].to_numpy())}

    cases = tuple(f"c{case}" for case in range(len(lesions)))
    rows = [(name, *row) for name, hits in found.items() for row in zip(cases, hits, lesions, strict=True)]
    evidence = {"lesions": pl.DataFrame(rows, ["algorithm", "case", "found", "lesions"], orient="row")}
    metric = Metric(Definition("found", "", "", "higher", 1, 0, combine=recall, **definition))
    shape = (len(found), len(cases), 1, 1)
    empty = np.full(shape, np.nan), np.full(shape, NO_ROW, np.uint8)
    return Scores("toy", tuple(found), cases, ("all",), (metric,), *empty, evidence=evidence)


FOUND, LESIONS = {"a": [9, 0, 1, 2, 3, 1], "b": [2, 1, 1, 1, 1, 0]}, [10, 1, 1, 2, 3, 1]


def test_a_pooled_metric_is_ranked_by_its_value_and_tested_by_its_evidence():
    ranking = fairmark.rank(pooled(FOUND, LESIONS), scheme="median", test="t")
    assert column(ranking, "value") == pytest.approx({"a": 16 / 18, "b": 6 / 18})
    assert pair(ranking)["p"] == pytest.approx(permutation_p(lambda x, y: x.sum() - y.sum(), *FOUND.values()))
    assert column(ranking, "low")["a"] < 16 / 18 < column(ranking, "high")["a"]
    assert "It is ranked by its value alone" in said(ranking)


def test_a_count_that_resampling_biases_gets_no_interval():
    ranking = fairmark.rank(pooled(FOUND, LESIONS, resamples=False))
    assert {*ranking.table()["low"], *ranking.table()["rank_low"], *ranking.summary()["low"]} == {None}
    assert pair(ranking)["low"] is None
    assert pair(ranking)["p"] < 1


@pytest.mark.parametrize("lead", [0, 2, 4, 30])
def test_a_pooled_test_that_ends_early_finds_the_p_of_a_long_one(lead):
    random = np.random.default_rng(lead)
    a, b = random.integers(5, size=(2, 80))
    a[: 5 * lead] += 1
    expected = permutation_p(lambda x, y, axis: x.sum(axis) - y.sum(axis), a, b, draws=20_000)
    found = pair(fairmark.rank(pooled({"a": a.tolist(), "b": b.tolist()}, [6] * 80)))
    assert found["p"] == pytest.approx(expected, rel=0.2, abs=0.002)
