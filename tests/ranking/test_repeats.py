"""Several training runs of each algorithm. `benchmarks/false_alarms.py` measures the error rates at length."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairmark
from benchmarks.false_alarms import as_table, findings, normal_runs
from fairmark import InputError
from tests.support import column, command, pair, said, write


def study(runs=(4, 4), cases=20, lead=0.02):
    """Each algorithm's values[run, case], and their table."""
    values = normal_runs(np.random.default_rng(3), 1, runs=runs, cases=cases, lead=lead)
    return [team[..., 0] for team in values], as_table(values).drop("patient", "target")


VALUES, TABLE = study()


def figures(ranking):
    return ranking.comparisons().filter(target="all").select("difference", "low", "high", "p").row(0)


EXPECTED = pytest.approx(figures(fairmark.rank(TABLE)))


@pytest.mark.slow
@pytest.mark.parametrize("runs", [3, 5])
@pytest.mark.parametrize("seed", [0, 0.01, 0.04])
def test_equal_algorithms_are_seldom_called_different(runs, seed):
    assert findings(partial(normal_runs, runs=(runs, runs), cases=30, seed=seed), 1000, resamples=500) <= 0.06


def test_a_real_lead_is_found():
    assert findings(partial(normal_runs, runs=(5, 5), cases=50, lead=0.025), 250) >= 0.7


def test_the_test_is_that_of_the_analysis_of_variance_by_hand():
    differences = VALUES[0].mean(axis=0) - VALUES[1].mean(axis=0)
    of_cases = differences.var(ddof=1) / 20
    observed = np.array([team.mean(axis=1).var(ddof=1) / 4 for team in VALUES])
    residuals = [team - team.mean(axis=0) - team.mean(axis=1, keepdims=True) + team.mean() for team in VALUES]
    noise = np.array([np.square(team).sum() / (3 * 19) / (4 * 20) for team in residuals])
    welch = observed.sum() ** 2 / (observed**2 / 3).sum()
    found = pair(fairmark.rank(TABLE, resamples=50_000))
    assert (found["n"], found["n_needed"]) == (20, None)
    assert found["difference"] == pytest.approx(abs(differences.mean()))
    cases, runs = stats.t.isf(found["p"] / 2, [19, welch]) ** 2
    margin = np.sqrt(cases * of_cases + runs * observed.sum() - cases * noise.sum())
    assert found["difference"] == pytest.approx(margin, rel=0.005)


@pytest.mark.slow
def test_two_runs_against_one_keep_the_error_rate():
    assert findings(partial(normal_runs, runs=(2, 1), cases=50, seed=0.04), 2000, resamples=200) <= 0.06


def test_copies_of_one_run_add_no_certainty():
    a, b = np.r_[np.ones(4), np.zeros(36)], np.zeros(40)
    assert pair(fairmark.rank(as_table([np.tile(team[:, None], (3, 1, 1)) for team in (a, b)])))["p"] == 2 / 2**4


def test_runs_that_differ_by_a_constant_alone_get_welchs_test():
    a, b, ease = np.array([0.80, 0.83, 0.82]), np.array([0.74, 0.79, 0.77, 0.78]), np.linspace(-0.1, 0.1, 30)
    table = as_table([(team[:, None] + ease)[..., None] for team in (a, b)])
    assert pair(fairmark.rank(table))["p"] == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)


def test_the_intervals_of_values_hold_the_mean_of_all_possible_runs():
    values = normal_runs(np.random.default_rng(0), 500, runs=(3,), cases=300, seed=0.04)
    rows = fairmark.rank(as_table(values), resamples=500).table().filter(pl.col("target") != "all")
    assert 0.93 <= ((rows["low"] <= 0.7) & (rows["high"] >= 0.7)).mean() <= 0.99


def test_the_output_counts_algorithms_cases_and_runs_as_they_are():
    ranking = fairmark.rank(TABLE)
    assert column(ranking, "value") == pytest.approx({f"team_{n}": team.mean() for n, team in enumerate(VALUES)})
    assert ranking.summary().select("algorithm", "n", "ok").rows() == [("team_0", 20, 80), ("team_1", 20, 80)]
    assert "these 20 cases, with 4 training runs each," in ranking.verdict
    assert "trained model" not in ranking.verdict


def test_with_one_run_each_the_verdict_is_about_the_trained_models():
    ranking = fairmark.rank(TABLE.filter(seed=0))
    assert "Each has only one training run" in ranking.verdict
    assert figures(ranking) == figures(fairmark.rank(TABLE.filter(seed=0).drop("seed")))


def test_an_algorithm_without_a_seed_has_one_run():
    table = study(runs=(4, 1, 1))[1].with_columns(seed=pl.when(algorithm="team_0").then("seed"))
    ranking = fairmark.rank(table)
    assert "has only one training run" in ranking.verdict
    alone = fairmark.rank(table.filter(pl.col("algorithm") != "team_0").drop("seed"))
    assert (
        ranking.comparisons().filter(pl.col("algorithm", "rival").ne("team_0").pipe(pl.all_horizontal))["p"][0]
        == (pair(alone)["p"])
    )


@pytest.mark.parametrize("heading", ["repeat", "Seed", "random_seed", "Seed ID", "replicate", "run"])
def test_the_usual_headings_mark_runs(heading):
    assert figures(fairmark.rank(TABLE.rename({"seed": heading}))) == EXPECTED


@pytest.mark.parametrize("heading", ["trial", "fold"])
def test_another_heading_is_asked_about(heading):
    TABLE.rename({"seed": heading}).write_csv("scores.csv")
    assert f"add --repeats '{heading}'" in command("rank", "scores.csv").stderr
    assert figures(fairmark.rank("scores.csv", repeats=heading)) == EXPECTED


def test_runs_may_be_files_or_columns_and_their_labels_change_nothing():
    for number, values in enumerate(VALUES):
        columns = {f"seed{9 - run}": dice for run, dice in enumerate(values)}
        pl.DataFrame({"case": range(20), **columns}).write_csv(f"wide{number}.csv")
        for name, dice in columns.items():
            write(f"{number}/{name}.csv", pl.DataFrame({"case": range(20), "dice": dice}).write_csv())
            marked = pl.DataFrame({("seed", "repeat")[number]: name, "case": range(20), "dice": dice})
            write(f"marked{number}/{name}.csv", marked.write_csv())
    for form in ("{}/*.csv", "marked{}/*.csv", "wide{}.csv"):
        inputs = [f"team_{number}={form.format(number)}" for number in range(2)]
        assert figures(fairmark.rank(inputs, metrics="dice")) == EXPECTED


def test_headings_such_as_run1_are_runs_beside_another_algorithms_table():
    tables = {
        f"team_{n}": pl.DataFrame({"case": range(20), **{f"run{r}": dice for r, dice in enumerate(values)}})
        for n, values in enumerate(VALUES)
    }
    assert figures(fairmark.rank(tables, metrics="dice")) == EXPECTED
    assert fairmark.rank(tables["team_0"], metrics="dice").table()["algorithm"].n_unique() == 4


def test_seeds_that_alone_name_the_rows_are_the_cases():
    write("scores.csv", "seed,unet,swin\n" + "".join(f"{seed},0.9{seed},0.8{seed}\n" for seed in range(6)))
    assert pair(fairmark.rank("scores.csv", metrics="dice"))["p"] == 2 / 2**6


def test_folds_that_each_count_their_rows_are_not_taken_for_runs():
    for fold in range(2):
        write(f"fold{fold}.csv", "case,dice\n0,0.5\n1,0.6\n2,0.7\n")
    with pytest.raises(InputError, match="may be folds with different cases"):
        fairmark.rank("net=fold*.csv")


def test_files_of_different_metrics_under_one_name_are_no_runs():
    for name, metric in (("overlap", "dice"), ("distance", "hd95")):
        write(f"{name}.csv", f"case,{metric}\na,0.5\nb,0.6\n")
    assert fairmark.rank(["net=overlap.csv", "net=distance.csv"]).summary()["ok"].to_list() == [2, 2]


def test_rows_that_sum_up_the_seeds_are_no_run():
    means = TABLE.group_by("algorithm", "case").agg(pl.col("dice").mean(), seed=pl.lit("mean"))
    table = pl.concat([TABLE.with_columns(pl.col("seed").cast(str)), means], how="diagonal")
    assert figures(fairmark.rank(table)) == EXPECTED


@pytest.mark.parametrize("group", [None, "case"])
def test_by_seed_ranks_each_seed_and_counts_no_case_twice(group):
    ranking = fairmark.rank(TABLE, by="seed", group=group)
    assert figures(ranking) == EXPECTED
    assert ranking.comparisons()["n"].to_list() == [20] * 5
    assert ranking.comparisons().filter(seed="2")["p"][0] == pair(fairmark.rank(TABLE.filter(seed=2)))["p"]


def test_runs_on_different_cases_are_refused_with_ways_out():
    uneven = TABLE.filter((pl.col("algorithm") != "team_1") | (pl.col("seed") != 2) | (pl.col("case") < 18))
    with pytest.raises(InputError, match=r"team_1 \(run 2\) lacks 2 of 20 cases \(18 and 19\)"):
        fairmark.rank(uneven)
    write("cases.csv", "case\n" + "\n".join(map(str, range(18))))
    shared = pytest.approx(figures(fairmark.rank(TABLE.filter(pl.col("case") < 18))))
    assert figures(fairmark.rank(uneven, cases="cases.csv")) == shared
    assert pair(fairmark.rank(uneven, partial=True))["n"] == 18


def test_a_seed_for_each_fold_is_no_run_once_that_is_said():
    folds = TABLE.filter(pl.col("case") % 4 == pl.col("seed"))
    with pytest.raises(InputError, match="--repeats none"):
        fairmark.rank(folds)
    assert figures(fairmark.rank(folds, repeats="none")) == figures(fairmark.rank(folds.drop("seed")))


def test_an_empty_value_in_one_run_counts_as_that_runs_failure():
    failed = TABLE.with_columns(dice=pl.when(algorithm="team_0", seed=1, case=0).then(None).otherwise("dice"))
    assert column(fairmark.rank(failed), "value")["team_0"] == pytest.approx(VALUES[0].mean() - VALUES[0][1, 0] / 80)


def test_a_column_that_no_table_has_is_refused():
    with pytest.raises(InputError, match="--repeats trial: no table has such a column"):
        fairmark.rank(TABLE.filter(seed=0), repeats="trial")


def test_many_runs_of_few_cases_are_no_finding():
    ranking = fairmark.rank(study(runs=(10, 10), cases=3, lead=0.15)[1])
    assert (pair(ranking)["p"], pair(ranking)["better"]) == (0.25, None)
    assert "With 3 cases, no difference can be significant" in said(ranking)


def test_means_by_seed_are_averaged_and_not_tested():
    ranking = fairmark.rank(TABLE.group_by("algorithm", "seed").agg(pl.col("dice").mean()), out="result")
    assert column(ranking, "value")["team_0"] == pytest.approx(VALUES[0].mean())
    assert "means alone cannot show" in ranking.verdict
    assert column(fairmark.rank("result"), "value") == pytest.approx(column(ranking, "value"))


@pytest.mark.parametrize("options", [{"scheme": "rank-then-mean"}, {"scheme": "test-then-rank"}, {"test": "wilcoxon"}])
def test_no_scheme_or_test_ignores_the_runs(options):
    ranking = fairmark.rank(TABLE, **options)
    assert figures(ranking) == EXPECTED
    assert "cannot allow for training runs" in said(ranking)
    assert ranking.table()["win_share"].has_nulls() == ("scheme" in options)


def test_the_median_is_the_mean_of_the_runs_medians():
    assert column(fairmark.rank(TABLE, scheme="median"), "value")["team_1"] == pytest.approx(
        np.median(VALUES[1], axis=1).mean()
    )


def test_lists_and_baselines_name_algorithms_and_not_runs():
    write("algorithms.csv", "algorithm,kind\nteam_0,cnn\nteam_2,cnn\n")
    ranking = fairmark.rank(study(runs=(3, 3, 3))[1], algorithms="algorithms.csv", against="team_2")
    assert (pair(ranking)["algorithm"], pair(ranking)["rival"]) == ("team_0", "team_2")


def test_a_result_keeps_its_runs():
    fairmark.rank(TABLE, out="result")
    write("copy.csv", Path("result/scores.csv").read_text())
    assert figures(fairmark.rank("result")) == figures(fairmark.rank("copy.csv")) == EXPECTED
    page = fairmark.write_report("result").read_text()
    assert "2 algorithms (4 training runs each)" in page
    assert "training runs and cases as crossed random effects" in page


@pytest.mark.parametrize("name", ["{}_seed{}", "{}-s{}"])
def test_seeds_in_the_names_of_algorithms_are_pointed_out(name):
    table = TABLE.with_columns(algorithm=pl.format(name, "algorithm", "seed")).drop("seed")
    assert "look like training runs of one algorithm" in said(fairmark.rank(table))
