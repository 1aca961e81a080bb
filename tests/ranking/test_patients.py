"""Several cases from one patient."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairmark
from benchmarks.false_alarms import as_table, findings, normal_patients, normal_runs
from tests.support import CUBE, EMPTY, command, pair, said, save_all, write

SLICES = partial(normal_patients, patients=10, slices=12)
VALUES = SLICES(np.random.default_rng(5), 1)
TABLE = as_table(VALUES, slices=12).drop("seed", "target")
BY_PATIENT = (VALUES[0] - VALUES[1]).reshape(10, 12).mean(axis=1)
EXACT = pytest.approx(stats.permutation_test((BY_PATIENT,), np.mean, permutation_type="samples").pvalue)
AS_CASES = pair(fairmark.rank(TABLE.drop("patient")))["p"]


def test_equal_algorithms_are_seldom_called_different():
    assert findings(SLICES, 1000, slices=12, resamples=100) <= 0.06
    assert findings(SLICES, 250, slices=12, resamples=100, group="case") > 0.3


def test_runs_and_patients_are_allowed_for_together():
    def study(random, trials):
        by_patient = normal_runs(random, trials, runs=(3, 3), cases=10)
        return [means.repeat(4, axis=1) + random.normal(0, 0.005, (3, 40, trials)) for means in by_patient]

    assert findings(study, 1000, slices=4, resamples=500) <= 0.06


@pytest.mark.parametrize(
    "heading",
    ["patient", "Subject ID", "patient_id", "PatientID", "subject", "Patient No.", "pat_id", "participant_id"],
)
@pytest.mark.parametrize("in_a_list", [False, True])
def test_the_patient_is_the_unit_and_the_output_says_so(heading, in_a_list):
    table = TABLE.rename({"patient": heading})
    table.select("case", heading).unique().write_csv("cases.csv")
    ranking = fairmark.rank(table.drop(heading), cases="cases.csv") if in_a_list else fairmark.rank(table)
    assert pair(ranking)["p"] == EXACT
    assert "these 120 cases of 10 " in ranking.verdict
    assert f"The column {heading} joins the 120 cases into 10 " in said(ranking)


@pytest.mark.parametrize("heading", ["case", "slice", "slice_id", "Frame", "visit"])
def test_numbers_may_start_again_for_each_patient(heading):
    table = TABLE.with_columns(pl.col("case") % 12).rename({"case": heading})
    assert (pair(fairmark.rank(table))["p"], pair(fairmark.rank(table))["n"]) == (EXACT, 120)
    assert pair(fairmark.rank(table, group="case"))["p"] == pytest.approx(AS_CASES, abs=0.01)


def test_a_patient_with_a_row_in_each_stratum_stays_one_unit():
    table = TABLE.with_columns(phase=pl.format("t{}", pl.col("case") % 12)).drop("case")
    assert fairmark.rank(table, by="phase").comparisons()["p"][0] == EXACT


@pytest.mark.parametrize("group", [None, "case"])
def test_an_id_that_recurs_in_each_stratum_stays_one_unit(group):
    table = TABLE.with_columns(case="patient", phase=pl.format("t{}", pl.col("case") % 12)).drop("patient")
    assert fairmark.rank(table, by="phase", group=group).comparisons()["p"][0] == EXACT
    assert fairmark.rank(table, by="phase", group="none").comparisons()["p"][0] == pytest.approx(AS_CASES, abs=0.01)


def test_a_patients_number_may_be_written_as_a_fraction_in_one_table():
    first, second = (TABLE.filter(algorithm=f"team_{n}") for n in range(2))
    assert (
        pair(fairmark.rank([first, second.with_columns(pl.format("{}.0", "patient").alias("patient"))]))["p"] == EXACT
    )


@pytest.mark.parametrize("group", ["case", "none", "Case"])
def test_it_can_be_turned_off_and_the_report_keeps_that(group):
    ranking = fairmark.rank(TABLE, group=group, out="result")
    assert (pair(ranking)["p"], said(ranking)) == (AS_CASES, "")
    assert "10 patients" not in fairmark.write_report("result").read_text()


@pytest.mark.parametrize(
    "column",
    [
        pl.format("y{}", "patient").alias("patient_age"),
        pl.when(pl.col("case") < 50).then(pl.lit("yes")).otherwise(pl.lit("no")).alias("patient"),
        pl.col("algorithm").alias("participant"),
        pl.format("p{}", "case").alias("patient"),
    ],
)
def test_a_column_that_does_not_join_a_patients_cases_changes_nothing(column):
    ranking = fairmark.rank(TABLE.select("algorithm", "case", "dice", column))
    assert (pair(ranking)["p"], said(ranking)) == (AS_CASES, "")


def test_a_single_patient_gives_no_interval_and_no_finding():
    ranking = fairmark.rank(TABLE.filter(patient=0))
    assert (pair(ranking)["low"], pair(ranking)["p"]) == (None, 1)
    assert ranking.table()["low"].null_count() == 2
    assert "With a single patient, there is no confidence interval" in said(ranking)


def test_too_few_patients_are_said_to_be():
    assert "With 4 patients, no difference can be significant" in said(
        fairmark.rank(TABLE.filter(pl.col("patient") < 4))
    )


def test_cases_without_a_patient_are_not_taken_to_be_independent():
    ranking = fairmark.rank(TABLE.with_columns(patient=pl.when(pl.col("patient") > 0).then("patient")))
    assert pair(ranking)["p"] == EXACT
    assert "patient is blank for 12 cases, which count as one patient" in said(ranking)


def test_a_case_of_two_patients_is_refused():
    TABLE.with_columns(pl.col("patient") + (pl.col("algorithm") == "team_1")).write_csv("scores.csv")
    assert "For case 0, patient is 0 and 1 for different algorithms" in command("rank", "scores.csv").stderr


def test_score_takes_the_patients_from_its_list_and_hands_its_choice_on():
    for folder, mask in (("truth", CUBE), ("good", CUBE), ("bad", EMPTY)):
        save_all(folder, **{f"c{n}": mask for n in range(8)})
    write("cases.csv", "case,Patient ID\n" + "".join(f"c{n},p{n // 4}\n" for n in range(8)))
    call = ["score", "segmentation", "truth", "good", "bad", "--cases", "cases.csv"]
    assert "these 8 cases of 2 patients cannot tell them apart" in command(*call).stdout
    assert "on these 8 cases that is significant" in command(*call, "--group", "case", "--out", "result").stdout
    assert pair(fairmark.rank("result", metrics="dice"))["p"] == 2 / 2**8
    assert "--group site: there is no such stratum" in command(*call, "--group", "site").stderr
