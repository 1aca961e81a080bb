"""Ranks, ties, the cutoff and the consensus, against hand calculations."""

import numpy as np
import pytest

import fairmark
from fairmark import InputError
from tests.support import column, pair, ranked, said, write

MEANS = """algorithm,target,dice,hd95
a,liver,0.973,3
b,liver,0.963,1
c,liver,0.9629,2
a,gland,0.6,9
b,gland,0.5,4
c,gland,0.1,5
a,duct,0.59,9
b,duct,0.2,4
c,duct,0.1,5
"""


def means(**options):
    return fairmark.rank(write("means.csv", MEANS), **options)


def test_equal_values_share_the_better_rank_whatever_the_rounding():
    ranking = ranked({"a": [0.1, 0.2], "b": [0.3, 0.0], "c": [0.1, 0.1], "d": [0.9, 0.9]})
    assert column(ranking, "rank") == {"d": 1, "a": 2, "b": 2, "c": 4}


def test_lower_is_better_for_a_distance():
    assert column(ranked({"a": [5, 7], "b": [1, 2]}, "hd95"), "rank") == {"b": 1, "a": 2}


def test_the_tie_includes_its_boundary_and_changes_no_rank():
    assert column(means(tie=0.01), "winner", "liver") == {"a": True, "b": True, "c": False}
    assert column(means(tie=0.01), "rank", "liver") == {"a": 1, "b": 2, "c": 3}


def test_a_value_at_the_cutoff_is_successful():
    assert column(means(cutoff=0.6), "successful", "gland") == {"a": True, "b": False, "c": False}
    assert column(means(metrics="hd95", cutoff=2), "successful", "liver") == {"b": True, "c": True, "a": False}
    assert set(means().table()["successful"]) == {None}


def test_the_first_metrics_marks_carry_over_only_under_a_tie_or_cutoff():
    marked = means(tie=0.01, cutoff=0.6)
    assert column(marked, "winner", "gland", "hd95") == {"b": False, "c": False, "a": True}
    assert column(marked, "successful", "gland", "hd95") == {"b": False, "c": False, "a": True}
    assert column(marked, "rank", "gland", "hd95") == {"b": 1, "c": 2, "a": 3}
    assert column(means(), "winner", "gland", "hd95") == {"b": True, "c": False, "a": False}


def test_only_successful_targets_are_listed_where_the_metrics_disagree():
    text = means(tie=0.01, cutoff=0.6).text()
    assert [line.split(":")[0] for line in text.splitlines() if "disagree" in line] == ["The metrics disagree on gland"]
    assert "No algorithm is successful (at the cutoff of 0.6) for duct." in text


def test_the_consensus_is_the_mean_rank_over_targets_and_metrics():
    assert column(means(), "value", metric="consensus") == pytest.approx({"b": 9 / 6, "a": 12 / 6, "c": 15 / 6})


def test_published_means_have_no_intervals_and_a_row_not_given_is_skipped():
    ranking = fairmark.rank(write("m.csv", MEANS + "d,liver,0.99,1\n"))
    assert column(ranking, "rank", "liver")["d"] == 1
    assert column(ranking, "rank") == {"a": 1, "b": 2, "c": 3, "d": None}
    assert "d" not in column(ranking, "rank", "gland")
    assert ranking.table()["low", "rank_low", "win_share", "n"].null_count().row(0) == (len(ranking.table()),) * 4
    assert ranking.comparisons().is_empty()


def test_the_schemes_rank_by_what_they_say():
    values = {"a": [0.9, 0.9, 0.1, 0.1, 0.1], "b": [0.2, 0.2, 0.2, 0.2, 0.2], "c": [0.0, 0.0, 0.3, 0.3, 0.2]}
    assert column(ranked(values), "value") == pytest.approx({"a": 0.42, "b": 0.2, "c": 0.16})
    assert column(ranked(values, scheme="median"), "value") == {"b": 0.2, "c": 0.2, "a": 0.1}
    by_rank = ranked(values, scheme="Rank then mean")
    assert column(by_rank, "value") == pytest.approx({"b": 9.5 / 5, "c": 9.5 / 5, "a": 11 / 5})
    assert column(by_rank, "rank") == {"b": 1, "c": 1, "a": 3}


def test_test_then_rank_counts_significant_wins():
    base = np.linspace(0.5, 0.7, 12)
    wobble = np.resize([0.01, -0.01], 12)
    ranking = ranked({"a": base + 0.1, "b": base, "c": base + wobble}, scheme="test-then-rank")
    assert column(ranking, "value") == {"a": 2, "b": 0, "c": 0}


def test_the_verdict_says_when_the_winner_depends_on_the_scheme():
    verdict = ranked({"a": [0.9] * 2 + [0.5] * 9, "b": [0.1] * 2 + [0.6] * 9}).verdict
    assert "The winner depends on the scheme: a by mean; b by median and rank then mean;" in verdict
    assert "scheme" not in ranked({"a": [0.9] * 9, "b": [0.1] * 9}).verdict


def test_by_adds_boards_after_the_overall_ones():
    rows = "".join(f"{a},{c},{m},{v}\n" for a, c, m, v in [
        ("a", 1, "CT", 0.9), ("a", 2, "MR", 0.2), ("b", 1, "CT", 0.5), ("b", 2, "MR", 0.4),
    ])  # fmt: skip
    table = fairmark.rank(write("t.csv", "algorithm,case,Modality,dice\n" + rows), by="modality").table()
    assert table.filter(winner=True)["Modality", "algorithm"].rows() == [(None, "a"), ("CT", "a"), ("MR", "b")]


@pytest.mark.parametrize("scheme", ["mean", "median", "rank-then-mean", "test-then-rank"])
@pytest.mark.parametrize("test", ["randomisation", "wilcoxon", "t"])
@pytest.mark.parametrize(
    ("values", "ranks", "words"),
    [
        ({"a": [0.5, 0.7]}, {"a": 1}, "a is the only algorithm"),
        ({"a": [0.5] * 9, "b": [0.5] * 9}, {"a": 1, "b": 1}, "a and b are tied"),
        ({"a": [0.5], "b": [0.5]}, {"a": 1, "b": 1}, "this one case cannot tell them apart"),
    ],
)
def test_degenerate_scores_get_the_degenerate_answer(values, ranks, words, scheme, test):
    ranking = ranked(values, scheme=scheme, test=test)
    assert column(ranking, "rank") == ranks
    assert words in ranking.verdict
    assert set(ranking.comparisons()["p_holm"]) <= {1}
    for form in ("table", "csv", "json", "latex"):
        assert "nan" not in ranking.text(form).lower() + ranking.text(form, pairs=True).lower()


def test_one_case_ranks_with_no_interval_and_says_why_nothing_is_significant():
    ranking = ranked({"a": [0.9], "b": [0.5]})
    assert ranking.table().filter(target="all")["rank", "low", "win_share"].rows() == [(1, None, None), (2, None, None)]
    assert (pair(ranking)["p"], pair(ranking)["n_needed"]) == (1, None)
    assert "With 1 case, no difference can be significant" in said(ranking)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tie": -1}, "--tie cannot be -1"),
        ({"cutoff": 60}, "runs from 0 to 1"),
        ({"scheme": "best"}, "Choose among mean, median"),
        ({"against": "bb"}, r"nearest: b\)"),
        ({"by": "site"}, "--by site: there is no such stratum"),
        ({"group": "site"}, "--group site: there is no such stratum"),
        ({"seed": -1}, "--seed"),
        ({"resamples": 10**9}, "Give 100 to 100,000"),
    ],
)
def test_a_wrong_option_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        ranked({"a": [0.5, 0.6], "b": [0.1, 0.2]}, **options)


def test_too_many_algorithms_are_refused_and_too_many_pairs_are_not_tested():
    with pytest.raises(InputError, match="past the limit of 1,000"):
        ranked({f"a{n}": [0.5] for n in range(1001)})
    ranking = ranked({f"a{n}": [n / 300, n / 400] for n in range(201)}, resamples=100)
    assert "no pair is tested" in said(ranking)
    assert "a200 leads a199" in ranking.verdict


def test_a_partial_entry_takes_no_case_from_the_others_under_rank_then_mean():
    values = {"a": [0.1] * 3 + [0.9] * 37, "b": [0.5] * 40, "c": [0.3] * 3 + [np.nan] * 37}
    ranking = ranked(values, partial=True, scheme="rank-then-mean")
    assert column(ranking, "value") == pytest.approx({"a": 43 / 40, "b": 77 / 40})
    assert "leaves out values of c" in said(ranking)
    assert "scheme" not in ranked(values, partial=True).verdict


def test_tiny_values_are_not_all_tied_and_rounding_is_not_a_lead():
    tiny = ranked({"a": [1e-14, 2e-14], "b": [4e-14, 5e-14]}, "mse:lower", cutoff=2e-14)
    assert column(tiny, "winner") == column(tiny, "successful") == {"a": True, "b": False}
    assert "a leads b by 0.00000000000003" in tiny.verdict
    assert column(ranked({"a": [0.1, 0.2, -0.3], "b": [0.3, -0.1, -0.2]}, "gain:higher"), "rank") == {"a": 1, "b": 1}


def test_the_metrics_are_said_to_agree_only_where_they_were_compared():
    assert "agree" not in means(cutoff=0.99).text()
    assert "agree on the 1 successful target where" in means(cutoff=0.9, tie=0.01).text()


def test_level_leaders_are_all_named():
    verdict = ranked(dict.fromkeys("abc", (0.5, 0.6) * 3)).verdict
    assert "a, b and c share the first rank" in verdict
    assert "a wins in 100% of the resamples, b in 100% and c in 100%" in verdict
