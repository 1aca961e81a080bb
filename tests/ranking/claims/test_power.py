import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairmark
from fairmark import InputError
from tests.support import command, long_table, pair, ranked


def needed(*pilot, **options):
    return fairmark.power(*pilot, **options).table().filter("recommended").row(0, named=True)


@pytest.mark.parametrize(("size", "share", "cases"), [(0.2, 0.8, 199), (0.5, 0.8, 34), (0.8, 0.8, 15), (0.5, 0.9, 44)])
def test_the_cases_are_those_of_the_tables_for_a_paired_t_test(size, share, cases):
    found = needed(sd=0.1, difference=size / 10, power=share)
    expected = stats.nct.sf(stats.t.ppf(0.975, cases - 1), cases - 1, size * np.sqrt(cases))
    assert (found["n"], found["power"]) == (cases, pytest.approx(expected))


def test_a_margin_takes_as_many_under_the_t_test_and_more_where_failures_are_allowed_for():
    assert needed(sd=0.04, margin=0.02, test="t")["n"] == 34
    cases = needed(sd=0.04, margin=0.02)["n"]
    random = np.random.default_rng(0)
    studies = ({"a": random.normal(0.7, 0.04, cases), "b": np.full(cases, 0.7)} for _ in range(100))
    passed = sum(pair(ranked(study, against="b", margin=0.02))["non_inferior"] for study in studies)
    assert cases > 90
    assert 70 <= passed <= 90


def test_the_width_is_that_of_students_interval_or_of_the_guarded_one():
    cases = needed(sd=0.1, mean=0.8, width=0.04, test="t")["n"]
    assert [2 * stats.t.ppf(0.975, n - 1) * 0.1 / np.sqrt(n) <= 0.04 for n in (cases - 1, cases)] == [False, True]
    cases = needed(sd=0.03, mean=0.9, width=0.03)["n"]
    board = ranked({"a": stats.norm.ppf((np.arange(cases) + 0.5) / cases, 0.9, 0.03)}).table()
    assert board["high"][0] - board["low"][0] == pytest.approx(0.03, rel=0.06)


def test_a_share_of_right_answers_needs_no_deviation_and_the_correlation_counts():
    assert needed(metric="accuracy", mean=0.9, difference=0.06) == needed(sd=0.3, difference=0.06)
    assert needed(sd=0.1, correlation=0.875, difference=0.025)["n"] == 34  # the differences have 0.05
    assert needed(sd=0.1, difference=0.05, comparisons=5)["n"] == 51  # at 1%


def test_a_pilot_gives_the_deviation_of_its_differences_and_counts_patients():
    differences = stats.norm.ppf((np.arange(60) + 0.5) / 60, 0.01, 0.04)
    rows = [(name, n, n % 60, 0.7 + differences[n % 60] * (name == "a")) for name in "ab" for n in range(180)]
    claim = fairmark.power(pl.DataFrame(rows, ["algorithm", "case", "patient", "dice"], orient="row"), difference=0.02)
    assert f"a standard deviation of {differences.std(ddof=1):.3g} over the patients" in claim.verdict
    assert 32 <= claim.table().filter("recommended")["n"][0] <= 35


def test_more_cases_cannot_make_up_for_too_few_runs():
    claim = fairmark.power(sd=0.04, run_sd=0.01, difference=0.02)
    # With endless cases it is a t test of runs, for which an effect of 2 deviations takes 6 on each side.
    assert (claim.text().count("no number is enough"), needed(sd=0.04, run_sd=0.01, difference=0.02)["runs"]) == (3, 10)


@pytest.mark.parametrize("seed", range(5))
def test_a_published_lead_has_scipys_paired_test_at_the_real_correlation(seed):
    first, second = np.random.default_rng(seed).multivariate_normal([0.81, 0.8], [[0.004, 0.002], [0.002, 0.003]], 40).T
    figures = {"mean": [first.mean(), second.mean()], "sd": [first.std(ddof=1), second.std(ddof=1)], "n": 40}
    row = fairmark.power(**figures, correlation=np.corrcoef(first, second)[0, 1]).table().filter("assumed")
    test = stats.ttest_rel(*sorted([first, second], key=lambda scores: -scores.mean()))
    assert row["p", "low", "high"].row(0) == pytest.approx((test.pvalue, *test.confidence_interval()))


def test_four_more_right_answers_are_never_significant():
    row = fairmark.power(mean=[0.98, 0.9], metric="sensitivity", n=50).table()[-1]
    assert row["correlation", "p"].row(0) == (0.42, pytest.approx(stats.binomtest(0, 4).pvalue, abs=0.01))


def test_the_cautious_number_keeps_the_runs():
    random = np.random.default_rng(0)
    long_table(a=random.uniform(0.7, 0.9, 30), b=random.uniform(0.7, 0.9, 30))
    verdict = fairmark.power("scores.csv", metric="dice", difference=0.02, run_sd=0.005).verdict
    assert int(re.search(r"it takes (\d+)", verdict)[1]) > 1.3 * int(verdict.split()[0])


def test_the_assumed_and_the_needed_correlation_are_stated():
    verdict = fairmark.power(mean=[0.91, 0.9], sd=0.05, n=40).verdict
    assert verdict.startswith("If the two algorithms' scores have a correlation of 0.5,")
    assert "only if the correlation is above 0.80" in verdict  # 1 - 40 (0.01 / 2.0227)^2 / (2 x 0.05^2)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"sd": 0.1}, "none is given"),
        ({"sd": 0.1, "margin": 0.1, "width": 0.1}, "several are given"),
        ({"difference": 0.1}, "how much the scores vary"),
        ({"sd": 0.1, "margin": -0.1}, "above 0"),
        ({"sd": 0, "margin": 0.1}, "--sd cannot be 0"),
        ({"sd": 0.1, "difference": 2, "metric": "dice"}, "runs only from 0 to 1"),
        ({"sd": 5, "difference": 0.1, "metric": "dice"}, "not in per cent"),
        ({"sd": 0.1, "width": 0.1}, "Add --mean"),
        ({"sd": 0.1, "mean": 0.9, "n": 20}, "two means"),
        ({"sd": 0.1, "mean": [0.9, 0.8], "n": 20, "difference": 0.1}, "cannot be used with --n"),
        ({"sd": 0.1, "difference": 0.1, "power": 80}, "share from 0.5"),
        ({"sd": 0.1, "difference": 0.1, "out": "folder"}, "an .html page"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, told):
    with pytest.raises(InputError, match=told):
        fairmark.power(**options)


def test_the_command_writes_a_page_and_a_figure():
    random = np.random.default_rng(0)
    long_table(a=random.uniform(0.7, 0.9, 30), b=random.uniform(0.7, 0.9, 30))
    done = command("power", "scores.csv", "-m", "dice", "--difference", "0.02", "--out", "a.html", "--out", "a.pdf")
    assert (done.exit_code, "80% power to find a difference of 0.02 Dice" in done.stdout) == (0, True)
    assert ("<svg" in Path("a.html").read_text(), Path("a.pdf").read_bytes()[:4]) == (True, b"%PDF")


def test_the_cases_are_also_given_for_as_many_runs_as_the_pilot_has():
    random = np.random.default_rng(0)
    rows = [
        (name, seed, case, 0.8 + shift + random.normal(0, 0.03))
        for name in "ab"
        for seed, shift in enumerate((-0.01, 0, 0.01))
        for case in range(20)
    ]
    claim = fairmark.power(pl.DataFrame(rows, ["algorithm", "seed", "case", "dice"], orient="row"), difference=0.04)
    cases = int(re.search(r"With 3 training runs, as in the pilot, that needs (\d+) cases", claim.verdict)[1])
    assert claim.table().filter(pl.col("power") >= 0.8, runs=3)["n"].min() == cases
