import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fairmark
from tests.runs import QRELS, RUN, ordered, random_case, scored
from tests.support import command, said, write

RUNS = {"a": {1: list("pqrs")}, "b": {1: list("qptu")}, "c": {1: list("vpwx")}}


def test_the_pool_is_the_union_of_the_top_ranks_less_what_is_judged():
    pool = fairmark.pool(RUNS, depth=3, qrels={1: {"p": 0, "r": 1, "t": -1}})
    assert sorted(pool.documents["document"]) == list("qtvw")
    assert pool.already_judged == 2
    assert pool.runs.drop("team").rows() == [("a", 3, 1, 0, 1), ("b", 3, 1, 1, 0), ("c", 3, 2, 2, 0)]


def test_the_default_depth_is_300_and_ties_are_cut_as_they_are_scored():
    pool = fairmark.pool({1: {f"d{n:03}": 1 for n in range(400)}})
    assert sorted(pool.documents["document"]) == [f"d{n:03}" for n in range(100, 400)]


def test_the_order_tells_nothing_of_runs_or_ranks():
    ids = [f"d{n:03}" for n in range(300)]
    order = fairmark.pool([{1: ids[:150]}, {1: ids[150:]}]).documents["document"].to_list()
    assert fairmark.pool({1: ids[::-1]}).documents["document"].to_list() == order
    assert fairmark.pool({1: ids}, seed=1).documents["document"].to_list() != order
    assert abs(stats.spearmanr(order, ids).statistic) < 0.15


@pytest.mark.parametrize("metric", ["map", "bpref", "gm_map"])
def test_leaving_a_teams_finds_out_matches_scoring_without_them(metric):
    qrels, first = random_case(0)
    chance, teams = np.random.default_rng(0), dict(zip("abcde", "XXYZZ", strict=True))
    runs = {name: {t: {d: chance.random() for d in own} for t, own in first.items()} for name in teams}
    listing = write("teams.csv", "run,team\n" + "".join(f"{run},{team}\n" for run, team in teams.items()))
    reuse = fairmark.pool(runs, depth=2, qrels=qrels, algorithms=listing, metrics=metric).reuse
    before = scored(runs, qrels, metric).summary()["value"].to_numpy()
    for team in "XYZ":
        tops = [{(t, d) for t, own in run.items() for d in ordered(own)[:2]} for run in runs.values()]
        mine, others = (
            set().union(*(s for s, n in zip(tops, runs, strict=True) if (teams[n] == team) == side))
            for side in (True, False)
        )
        left = {t: {d: g for d, g in own.items() if (t, d) not in mine - others} for t, own in qrels.items()}
        after = scored(runs, left, metric).summary()["value"].to_numpy()
        assert not np.array_equal(before, after)
        for row in reuse.filter(team=team).rows(named=True):
            a = list(runs).index(row["run"])
            assert (row["value"], row["value_without"]) == pytest.approx((before[a], after[a]))
            assert (row["rank"], row["rank_without"]) == (1 + sum(before > before[a]), 1 + sum(after > after[a]))
            assert row["tau"] == pytest.approx(stats.kendalltau(before, after).statistic)


def test_the_command_keeps_the_report_apart_from_the_pool():
    call = "pool", write("run", RUN.replace(" x ", " =x ")), "--qrels", write("qrels", QRELS)
    result = command(*call)
    assert result.stdout == "1 =x\n"
    assert "1 document to judge in 1 topic; 5 more are judged already" in result.stderr
    assert "1 document to judge" in command(*call, "--out", "pool.csv").stdout
    assert Path("pool.csv").read_text() == "topic,document\n1,'=x\n"
    assert json.loads(command(*call, "--format", "json").stdout)["runs"][0]["unique_relevant"] == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--depth", 0], "--depth cannot be 0"), (["-m", "map"], "Add --qrels"), (["--out", "run"], "replace an input")],
)
def test_a_wrong_call_is_refused(options, words):
    result = command("pool", write("run", RUN), *options)
    assert (result.exit_code, result.stdout, Path("run").read_text()) == (2, "", RUN)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("column", "words"), [("team", "differ only in letter case"), ("lab", "no column called team")]
)
def test_teams_that_are_lost_get_a_warning(column, words):
    assert words in said(fairmark.pool(RUNS, algorithms=write("teams.csv", f"run,{column}\na,X\nb,x\nc,Y\n")))
