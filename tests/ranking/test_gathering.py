"""Missing results, collections and definitions."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark import InputError
from tests.support import CUBE, TWO, column, long_table, pack, ranked, said, save_all, score, write

nan = np.nan
HOLES = {"a": [[0.8, nan], [0.6, 0.5]], "b": [[0.9, nan], [nan, 0.7]]}


def test_empty_for_all_is_absent_and_empty_for_some_is_missing():
    ranking = ranked(HOLES, out="out")
    assert column(ranking, "value", "t0") == pytest.approx({"a": 0.7, "b": 0.45})
    assert column(ranking, "value", "t1") == {"b": 0.7, "a": 0.5}
    assert pl.read_csv("out/scores.csv").filter(algorithm="b")["status"].to_list() == ["ok", "absent", "missing", "ok"]
    assert "b lacks 1 value that others have, in 1 case." in said(ranking)
    assert "1 of the 4 pairs of case and target" in said(ranking)


def test_partial_leaves_missing_values_out():
    ranking = ranked(HOLES, partial=True)
    assert column(ranking, "value", "t0") == pytest.approx({"b": 0.9, "a": 0.7})
    assert column(ranking, "winner") == {"a": True, "b": False}


@pytest.mark.parametrize("hole", [nan, np.inf])
def test_a_distance_needs_its_worst_value(hole):
    values = {"a": [2, 4], "b": [1, hole]}
    with pytest.raises(InputError, match=r"first for b in case c001.*--worst X"):
        ranked(values, "hd95")
    assert column(ranked(values, "hd95", worst=99), "value") == {"a": 3, "b": 50}
    assert "could then gain by leaving a case out" in said(ranked(values, "hd95", worst=3))


def test_worst_is_for_the_metrics_that_have_none():
    write("t.csv", "algorithm,case,dice,hd,assd\na,1,1,0,0\na,2,1,0,0\nb,1,1,0,0\n")
    summary = fairmark.rank("t.csv", worst={None: 100, "ASSD": 10}).summary().filter(algorithm="b")
    assert dict(summary["metric", "value"].rows()) == {"dice": 0.5, "hd": 50, "assd": 5}
    with pytest.raises(InputError, match="--worst names hd95"):
        fairmark.rank("t.csv", worst={"hd95": 1})


def test_a_missing_row_keeps_its_cases_stratum():
    write("t.csv", "algorithm,case,site,dice\na,1,x,0.5\na,2,y,0.5\na,3,y,0.5\nb,1,x,0.9\nb,2,y,0.8\n")
    assert column(fairmark.rank("t.csv", by="site"), "value", site="y") == {"a": 0.5, "b": 0.4}


def test_algorithms_that_share_no_case_are_not_scored_as_missing():
    write("t.csv", "algorithm,case,dice\na,1,0.5\na,2,0.5\nb,x,0.9\nb,y,0.8\n")
    with pytest.raises(InputError, match="a shares no case with any other algorithm: it has 1 and 2, and they have x"):
        fairmark.rank("t.csv")


def test_collections_stand_side_by_side():
    write("t.csv", "collection,algorithm,case,dice\nx,a,1,0.9\nx,b,1,0.1\ny,a,1,0.2\ny,c,1,0.3\n")
    table = fairmark.rank("t.csv", out="out").table()
    assert table["collection", "algorithm", "rank"].rows() == [
        ("x", "a", 1),
        ("x", "b", 2),
        ("y", "c", 1),
        ("y", "a", 2),
    ]
    assert fairmark.rank("out").table().equals(table)


def test_tables_that_share_no_case_are_different_collections():
    write("one.csv", "algorithm,case,dice\na,1,0.9\n")
    write("two.csv", "algorithm,case,dice\nb,2,0.1\n")
    ranking = fairmark.rank(["one.csv", "two.csv"])
    assert ranking.table()["collection", "algorithm", "rank"].rows() == [("one", "a", 1), ("two", "b", 1)]
    assert "not ranked against each other" in said(ranking)


def test_a_repeated_name_joins_folds():
    for name, text in {"f0": "1,0.2", "f1": "2,0.4", "b": "1,0.1\n2,0.1"}.items():
        write(f"{name}.csv", f"case,liver\n{text}\n")
    assert column(fairmark.rank(["a=f0.csv", "a=f1.csv", "b.csv"], metrics="dice"), "value") == pytest.approx(
        {"a": 0.3, "b": 0.1}
    )


def test_joined_folds_are_a_stratum():
    for name, value in (("a", 0.2), ("b", 0.4)):
        for fold in (0, 1):
            write(f"{name}/fold_{fold}/dice.csv", f"case,liver\n{fold},{value + fold / 2}\n")
    ranking = fairmark.rank(["a=a/fold_*", "b=b/fold_*"], by="fold")
    assert column(ranking, "value", fold="fold_1") == {"b": 0.9, "a": 0.7}


def test_means_and_cases_are_not_mixed():
    with pytest.raises(InputError, match="holds means without cases"):
        fairmark.rank([long_table(a=[0.5]), write("m.csv", "algorithm,target,value\nb,t0,0.5\n")], metrics="dice")


@pytest.fixture
def folders():
    save_all("truth", a=TWO, b=TWO)
    save_all("good", a=TWO, b=TWO)
    save_all("poor", a=CUBE, b=TWO)


def test_results_on_one_truth_are_ranked_together_however_it_was_packed(folders):
    shutil.copytree("truth", "copy")
    parts = [score(submissions="good"), score(pack("t.zip", "copy"), "poor")]
    assert fairmark.rank(parts).table().equals(fairmark.rank(score(submissions=["good", "poor"])).table())


def test_results_on_another_truth_with_the_same_names_are_not(folders):
    score(submissions="good", out="first")
    score("poor", "poor", out="second")
    ranking = fairmark.rank(["first", "second"], out="both")
    assert set(ranking.table()["collection", "algorithm", "rank"].rows()) == {
        ("first", "good", 1),
        ("second", "poor", 1),
    }
    assert "their truth differs for the case a" in said(ranking)
    assert fairmark.rank("both").table().equals(ranking.table())


def test_a_result_on_fewer_cases_has_the_others_missing(folders):
    parts = [score(submissions="poor"), score(submissions="good", cases=write("c.txt", "a"))]
    assert column(fairmark.rank(parts), "value")["good"] == 0.5


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (
            {"metrics": "hd95"},
            {"metrics": "hd95", "like": "medpy"},
            r"poor has hd95\(directions=pooled\), which are different",
        ),
        (
            {"labels": {"x": 1, "y": 9}},
            {"labels": {"x": 1, "y": 9}, "absent": "skip"},
            "different definitions.*scored the worst value if submitted",
        ),
        ({"labels": {"x": 1}}, {"labels": {"x": [1, 2]}}, '"x is label 1." against "x is label 1 and label 2."'),
        ({}, {"labels": {"ignore": 2}}, "the default for ignore"),
        ({}, {"metrics": "iou"}, "There is no dice for poor"),
        ({"labels": {"x": 1, "y": 2}}, {}, "shares no target"),
    ],
)
def test_different_definitions_are_refused(folders, first, second, words):
    with pytest.raises(InputError, match=words):
        fairmark.rank([score(submissions="good", **first), score(submissions="poor", **second)])


def test_a_metric_that_only_some_were_scored_by_is_left_out(folders):
    ranking = fairmark.rank([score(submissions="good", metrics=["hd", "dice"]), score(submissions="poor")])
    assert set(ranking.table()["metric"]) == {"dice", "consensus"}
    assert "There is no hd for poor" in said(ranking)


def test_a_label_that_only_one_result_invents_costs_no_other(folders):
    save_all("inventive", a=TWO + 7 * (TWO == 0).astype(TWO.dtype), b=TWO)
    names = ["good", "inventive"]
    apart = fairmark.rank([score(submissions=name) for name in names])
    assert column(apart, "value") == column(fairmark.rank(score(submissions=names)), "value")
    assert column(apart, "value")["good"] == 1


def test_two_results_of_one_name_must_be_named(folders):
    parts = [score(submissions={"net": name}) for name in ("good", "poor")]
    with pytest.raises(InputError, match="both give algorithm net, case a"):
        fairmark.rank(parts)
    assert column(fairmark.rank(dict(zip(("new", "old"), parts, strict=True))), "rank") == {"new": 1, "old": 2}


def test_lists_choose_cases_and_algorithms():
    long_table(a=[0.1, 0.9], b=[0.5, 0.5], c=[1, 1])
    lists = {"cases": write("c.txt", "c001"), "algorithms": write("a.csv", "algorithm,team\na,x\nb,y\n")}
    assert fairmark.rank("scores.csv", metrics="dice", by="team", **lists).table().filter(target="all")[
        "team", "algorithm", "value"
    ].rows() == [(None, "a", 0.9), (None, "b", 0.5), ("x", "a", 0.9), ("y", "b", 0.5)]
    with pytest.raises(InputError, match=r"c\.txt, line 1: the scores hold no c011 \(nearest: c001\)"):
        fairmark.rank("scores.csv", metrics="dice", cases=write("c.txt", "c011"))


@pytest.mark.parametrize("task", ["segmentation", "detection", "retrieval", "annotation"])
def test_a_report_on_some_algorithms_has_no_warning_about_the_others(task):
    """`careless` and `sloppy` each leave a case out, and give one that the truth lacks."""
    for name, cases in {"truth": "ab", "good": "ab", "careless": "az", "sloppy": "az"}.items():
        for case in cases:
            if task == "segmentation":
                save_all(name, **{case: CUBE})
            elif task == "detection":
                write(f"{name}/{case}.csv", "x,y,z,diameter\n0,0,0,9\n")
        if task == "retrieval":
            write(name, "".join(f"{c} 0 d 1\n" if name == "truth" else f"{c} Q0 d 1 1 {name}\n" for c in cases))
        elif task == "annotation":
            write(f"{name}/labels.csv", "image,word\n" + "".join(f"{case},sky\n" for case in cases))
    listed = write("scans.txt", "a\nb\n") if task == "detection" else None  # which says that z is no healthy scan
    scores = getattr(fairmark, f"score_{task}")("truth", ["good", "careless", "sloppy"], cases=listed)
    assert "careless" in said(scores)
    fairmark.rank(scores, algorithms=write("some.csv", "algorithm\ngood\nsloppy\n"), out="out")
    page = Path("out/report.html").read_text("utf-8")
    assert "careless" not in page
    assert all(problem.cause in html.unescape(page) for problem in scores.problems if problem.algorithm == "sloppy")


def test_a_result_on_some_cases_keeps_no_problem_of_the_others():
    save_all("truth", a=CUBE, b=CUBE, c=CUBE)
    save_all("team", a=CUBE)
    for case in "bc":
        write(f"team/{case}.nii.gz", "damaged")
    fairmark.rank(score(), cases=write("some.csv", "case\na\nb\n"), out="out")
    assert [problem["case"] for problem in json.loads(Path("out/run.json").read_bytes())["problems"]] == ["b"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_result_of_answers_and_one_of_scores_are_decided_without_a_threshold(order):
    write("truth.csv", "image,word\ni1,sky\ni2,sea\ni3,sky\n")
    write("answers.csv", "image,word\ni1,sky\ni2,sky\ni3,sea\n")
    write("scores.csv", "image,sky,sea\ni1,0.3,0.1\ni2,0.1,0.2\ni3,0.2,0.1\n")
    for name in ("answers", "scores"):
        fairmark.score_annotation("truth.csv", f"{name}.csv", out=name)
    ranking = fairmark.rank(["answers", "scores"][::order])
    assert ranking.table()["metric"][0] == "map"
    assert (column(ranking, "rank"), column(ranking, "value")["scores"]) == ({"scores": 1, "answers": 2}, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_result_of_marks_and_one_of_candidates_are_decided_by_the_curve(order):
    write("truth.csv", "case,x,y,z,diameter\ns1,0,0,0,9\ns2,0,0,0,9\n")
    write("half.csv", "case,x,y,z\ns1,0,0,0\n")
    weak = "".join(f"s1,{50 * n},0,0,0.1\n" for n in range(1, 9))
    write("candidates.csv", "case,x,y,z,score\ns1,0,0,0,0.9\ns2,0,0,0,0.8\n" + weak)
    results = [fairmark.score_detection("truth.csv", f"{name}.csv") for name in ("half", "candidates")]
    assert column(fairmark.rank(results[::order]), "value", metric="cpm") == {"candidates": 1, "half": 0.5}
    assert fairmark.rank(results[::order]).table()["metric"][0] == "cpm"
