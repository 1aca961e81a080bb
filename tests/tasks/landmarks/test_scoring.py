"""The metrics, what a missing landmark costs, and results."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import euclidean

import fairmark
from fairmark.tasks.landmarks.api import check_landmarks, score_landmarks
from fairmark.tasks.landmarks.task import Landmarks
from tests.support import command, said, write
from tests.tasks.landmarks.example import NAMES, heads, named

TRUTH = {"a": {"S": (100, 200), "N": (400, 150)}, "b": {"S": (110, 210), "N": (420, 160)}}
# Off by 5, 20, 25 and 50 pixels.
GIVEN = {"a": {"S": (103, 204), "N": (412, 166)}, "b": {"S": (110, 235), "N": (450, 200)}}
LAZY = {**GIVEN, "b": {"S": (110, 235)}}
WILD = {**GIVEN, "b": {"S": (110, 235), "N": (420, 2160)}}


def test_errors_and_success_rates_match_a_hand_calculation():
    scores = score_landmarks(TRUTH, GIVEN, spacing=0.1)
    assert [scores.value("mre", target) for target in ("S", "N", "all")] == pytest.approx([1.5, 3.5, 2.5])
    assert [scores.value(f"sdr@{distance}") for distance in (2, 2.5, 3, 4)] == [0.5, 0.75, 0.75, 0.75]


@pytest.mark.parametrize("seed", range(5))
def test_random_voxels_with_gaps_match_scipy(seed):
    random, true = np.random.default_rng(seed), heads(seed)
    given, steps = true + random.normal(0, 1.5, true.shape), random.uniform(0.4, 2, (len(true), 3))
    true[1:, 1:][random.random(true[1:, 1:].shape[:2]) < 0.2] = np.nan
    given[random.random(true.shape[:2]) < 0.1] = np.nan
    errors = [
        [100 if np.isnan(g[0]) else euclidean(t, g, step**2) for t, g in zip(*case, strict=True) if not np.isnan(t[0])]
        for *case, step in zip(true, given, steps, strict=True)
    ]
    scores = score_landmarks(true, given, spacing=dict(enumerate(steps)))
    assert scores.value("mre") == pytest.approx(np.mean([np.mean(case) for case in errors]))
    assert scores.value("sdr@3") == pytest.approx(np.mean([np.mean(np.array(case) <= 3) for case in errors]))


def test_a_missing_landmark_counts_as_100_mm_and_as_a_failure():
    scores = score_landmarks(TRUTH, LAZY, spacing=0.1)
    assert (scores.value("mre"), scores.value("sdr@4")) == (pytest.approx(105 / 4), 0.75)
    assert "lacks 1 landmark: N in b" in said(scores)


def test_a_large_error_counts_in_full_where_nothing_is_missing():
    assert score_landmarks(TRUTH, WILD, spacing=0.1).value("mre") == pytest.approx(205 / 4)


def test_leaving_out_never_beats_a_wild_answer():
    with pytest.raises(fairmark.InputError, match=r"better than placing it.*--max-error"):
        score_landmarks(TRUTH, {"lazy": LAZY, "wild": WILD}, spacing=0.1)
    scores = score_landmarks(TRUTH, {"lazy": LAZY, "wild": WILD}, spacing=0.1, max_error=30)
    assert scores.value("mre", algorithm="lazy") == scores.value("mre", algorithm="wild") == pytest.approx(35 / 4)


def test_results_that_were_scored_apart_keep_that_rule():
    for name, given in {"lazy": LAZY, "wild": WILD, "fair": GIVEN}.items():
        score_landmarks(TRUTH, {name: given}, spacing=0.1, out=name)
    assert fairmark.rank(["lazy", "fair"]).verdict
    with pytest.raises(fairmark.InputError, match="different definitions"):
        fairmark.rank(["lazy", "wild"])


def test_a_landmark_that_the_truth_lacks_is_not_scored():
    scores = score_landmarks({**TRUTH, "b": {"S": (110, 210), "N": None}}, GIVEN, spacing=0.1)
    assert (scores.value("mre", "N"), scores.value("mre")) == pytest.approx((2, (1.25 + 2.5) / 2))


def test_a_partial_entry_is_ranked_only_for_its_landmarks():
    only_s = {case: {"S": points["S"]} for case, points in TRUTH.items()}
    scores = score_landmarks(TRUTH, {"whole": GIVEN, "part": only_s}, spacing=0.1, partial=True)
    ranked = fairmark.rank(scores).table().filter(metric="mre").drop_nulls("rank")
    assert set(ranked["target", "algorithm"].rows()) == {
        ("S", "part"),
        *((target, "whole") for target in ("S", "N", "all")),
    }


def test_a_custom_metric_gets_millimetres_by_name_and_is_worst_where_one_is_missing():
    def length_error(truth, submission):
        return abs(abs(truth["N"][0] - truth["S"][0]) - abs(submission["N"][0] - submission["S"][0]))

    metric = fairmark.custom_metric(length_error, direction="lower", worst=9, best=0)
    scores = score_landmarks(TRUTH, {"whole": GIVEN, "lazy": LAZY}, spacing=0.1, metrics=[metric])
    values = [scores.value("length_error", algorithm=name) for name in ("whole", "lazy")]
    assert values == pytest.approx([(0.9 + 3) / 2, (0.9 + 9) / 2])


def test_folds_are_joined_and_the_truths_columns_are_strata():
    write("truth.csv", "image,patient,site,S_x,S_y\na.png,p,u,10,20\nb.png,p,u,11,21\nc.png,q,v,12,22\n")
    folds = [write("f0.csv", "case,S_x,S_y\na,10,21\nb,11,24"), write("f1.csv", "case,S_x,S_y\nc,12,30")]
    scores = score_landmarks("truth.csv", {"net": folds}, unit="mm", by="site", group="patient")
    rows = scores.summary().filter(target="all", metric="mre")
    assert dict(rows["site", "value"].rows()) == {None: 4, "u": 2, "v": 8}
    assert list(scores.strata["fold"][0]) == ["f0", "f0", "f1"]


def test_the_demo_is_ranked_and_reported():
    Landmarks().write_demo(Path())
    done = command("score", "landmarks", "truth.csv", *Path("submissions").iterdir(), "--out", "result")
    page = Path("result/report.html").read_text(encoding="utf-8")
    assert "heatmaps leads" in done.output
    assert all(title in page for title in ("Success rate by distance", "Mean error by landmark"))


def test_the_reports_table_gives_mean_and_sd_over_the_points():
    table = Landmarks().figures(score_landmarks(TRUTH, GIVEN, spacing=0.1))[0].columns
    assert [table[name][0] for name in ("mean (mm)", "sd", "% in 2 mm")] == pytest.approx([2.5, 3.5**0.5, 50])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p * (-1, -1, 1), "x and y negated"),
        (lambda p: p[..., [1, 0, 2]], "x and y swapped"),
        (lambda p: p[..., ::-1], "x and z swapped"),
        (lambda p: p * (1, -1, 1) + (0, 512, 0), "y mirrored"),
        (lambda p: p * (1, 1, 0.4), "z multiplied by 2.[45]"),
        (lambda p: p[:, [0, 1, 3, 2, 4, 5]], "L eye for R eye"),
        (lambda p: np.roll(p, 1, axis=1), "landmarks renamed"),
        (lambda p: np.concatenate([p[:1] * (-1, -1, 1), p[1:]]), "in c0,"),
    ],
)
def test_a_submission_that_fits_far_better_another_way_is_refused(change, cause):
    true = heads()
    given = named(change(true + np.random.default_rng(1).normal(0, 0.5, true.shape)))
    with pytest.raises(fairmark.InputError, match=f"{cause}.*--as-given"):
        score_landmarks(named(true), given)
    assert re.search(cause, said(score_landmarks(named(true), given, as_given=True)))


@pytest.mark.parametrize("noise", [0.5, 5, 20, 60])
@pytest.mark.parametrize("cases", [1, 8])
def test_a_merely_poor_submission_is_not_refused(noise, cases):
    for seed in range(10):
        true = heads(seed, cases)
        given = true + np.random.default_rng(seed + 99).normal(0, noise, true.shape)
        assert check_landmarks(named(true), named(given, NAMES)) == []


def test_other_tools_columns_are_not_taken_for_these_metrics():
    rows = "".join(f"{name},c{c},0.{c + 5},{c},{10 * c}\n" for name in "ab" for c in range(3))
    table = write("scores.csv", "algorithm,case,dice,mre,sdr\n" + rows)
    assert set(fairmark.rank(table, metrics="dice").table()["metric"]) == {"dice"}
    assert set(fairmark.rank(table, metrics="sdr:higher").table()["value"]) == {10}
