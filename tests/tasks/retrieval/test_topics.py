import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fairmark
from fairmark import InputError
from tests.runs import AP, QRELS, RUN, by_topic, random_case, scored
from tests.support import column, command, pair, said, write

FIRST = RUN[: RUN.index("2 Q0")]


def statuses(scores):
    return scores.table()["case", "target", "value", "status"].rows()


def test_a_topic_that_the_run_lacks_is_missing_and_scores_0():
    scores = scored(FIRST)
    assert statuses(scores) == [("1", "all", 0.5, "ok"), ("2", "all", 0, "missing")]
    assert scores.value("map") == 0.25
    assert "run lacks 1 of the 2 topics: 2." in said(scores)


def test_partial_averages_over_the_answered_topics_and_says_so():
    scores = scored(FIRST, partial=True)
    assert statuses(scores) == [("1", "all", 0.5, "ok"), ("2", "all", None, "skipped")]
    assert scores.value("map") == 0.5
    assert "With --partial its means leave them out" in said(scores)


def test_a_topic_without_judgements_is_ignored():
    scores = scored(RUN + "9 Q0 a 1 1 t\n")
    assert by_topic(scores) == AP
    assert "1 topic without judgements: 9" in said(scores)


@pytest.mark.parametrize("grade", [0, -2])
def test_a_topic_without_a_relevant_document_counts_as_0(grade):
    scores = scored(RUN + "3 Q0 a 1 1 t\n", QRELS + f"3 0 a {grade}\n")
    assert by_topic(scores) == AP | {"3": 0}
    assert "no relevant document (grade 1 or more) in 1 topic: 3" in said(scores)


@pytest.mark.parametrize("twin", ["02", "2.0", "q2", "topic_02", "\u200b2", "\uff12", '"2"'])
def test_topics_that_look_alike_are_refused_unless_trec_eval_is_named(twin):
    with pytest.raises(InputError, match="spells 1 topic differently"):
        scored(RUN.replace("2 Q0", f"{twin} Q0"))
    scores = scored(RUN.replace("2 Q0", f"{twin} Q0"), like="trec_eval-9")
    assert by_topic(scores)["2"] == 0
    assert f"spells 1 topic differently from the qrels: {twin!a} for '2'" in said(scores)


def test_the_same_turn_of_another_conversation_is_another_topic():
    scores = scored({"31_1": ["a"], "31_3": ["a"]}, {"31_1": ["a"], "32_3": ["a"]})
    assert by_topic(scores) == {"31_1": 1, "32_3": 0}


@pytest.mark.parametrize(("topic", "words"), [("001", "'001' for '1'"), ("x", "it has x; they have 1 and 2")])
def test_no_topic_in_common_is_refused(topic, words):
    with pytest.raises(InputError, match=f"run has no topic of the qrels: .*{words}"):
        scored(f"{topic} Q0 a 1 1 t\n")


def test_a_run_without_a_judged_document_is_pointed_out():
    assert "its ids are like z, the qrels' like a" in said(scored("1 Q0 z 1 1 t\n2 Q0 z 1 1 t\n"))


@pytest.mark.parametrize(
    ("judged", "given"),
    [
        (["007", "12"], ["7", "12"]),
        (["7", "12"], ["007", "12"]),
        (["7", "12"], ["7.0", "12.0"]),
        (["a", "b"], ["a.nii.gz", "b"]),
        (["a.png", "b.png"], ["a", "b"]),
        (["a.png", "b.png"], ["a.JPG", "b.JPG"]),
        (["a", "b"], ["scans/a", "scans\\b"]),
        (["a", "b"], ["a.", "\uff42"]),
        (["FT-1", "FT-2"], ["ft-1", "ft-2"]),
    ],
)
def test_documents_that_are_spelled_otherwise_are_refused(judged, given):
    with pytest.raises(InputError, match=f"differently from the qrels: '{given[0]}' for '{judged[0]}'"):
        scored({"1": given}, {"1": judged})


@pytest.mark.parametrize(
    ("judged", "given"),
    [
        (["Pear", "Apple"], ["Pear", "APPLE"]),
        (["cats/2.jpg", "cats/1.jpg"], ["cats/2.jpg", "dogs/1.jpg"]),
        (["3.20", "3.10"], ["3.20", "3.1"]),
        (["a.2", "a.1"], ["a.2", "a.3"]),
    ],
)
def test_different_documents_with_similar_ids_are_scored(judged, given):
    scores = scored({"1": given}, {"1": judged})
    assert (scores.value("map"), said(scores)) == (0.5, "")


def test_cases_choose_the_topics_and_give_strata():
    scores = scored(FIRST, cases=write("topics.csv", "organ,topic\nlung,1\n"), by="organ")
    assert scores.summary()["organ", "value"].rows() == [(None, 0.5), ("lung", 0.5)]
    assert not scores.problems
    with pytest.raises(InputError, match=r"line 2: qrels has no topic 01; it has 1\."):
        scored(cases=write("topics.csv", "topic\n01\n"))


def test_parts_of_a_run_join_with_their_folds():
    write("qrels", QRELS)
    write("a.run", FIRST)
    write("b.run", RUN.removeprefix(FIRST))
    scores = fairmark.score_retrieval("qrels", ["cv=a.run", "cv=b.run"], metrics="map", by="fold")
    assert scores.table()["algorithm", "case", "fold"].rows() == [("cv", "1", "a"), ("cv", "2", "b")]


@pytest.fixture
def visceral():
    """As in the paper: the run with the best mean answers 8 of the 10 topics."""
    write("qrels", "".join(f"{topic} 0 hit 1\n" for topic in range(10)))
    for name, ranks in {"eight": [2] * 8, "whole": [2] * 7 + [3] * 3, "text": [4] * 10, "worse": [5] * 10}.items():
        rows = [(topic, "hit" if r == rank else r, r) for topic, rank in enumerate(ranks) for r in range(1, rank + 1)]
        write(f"runs/{name}", "".join(f"{topic} Q0 {d} {r} {-r} {name}\n" for topic, d, r in rows))
    write(
        "runs.csv",
        "RunID,Group,Type,Input\neight,A,Mixed,Auto\nwhole,B,Mixed,Auto\ntext,B,Text,Auto\nworse,B,Text,Auto\n",
    )
    return ["score", "retrieval", "qrels", *sorted(Path("runs").iterdir()), "-m", "map"]


def table(output, title):
    lines = output.split(f"{title}\n", 1)[1].split("\n\n")[0].splitlines()
    return [" ".join(line.split()) for line in (lines[0], *lines[2:])]


def test_a_run_that_leaves_topics_out_is_second_on_equal_terms(visceral):
    assert table(command(*visceral).stdout, "4 runs on 10 topics")[:3] == [
        "run map judged@10 n missing",
        "whole 0.4500 0.4500 10 0",
        "eight 0.4000 0.5000 10 2",
    ]
    output = command(*visceral, "--partial", "--out", "out").stdout
    assert table(output, "4 runs on 10 topics")[-1] == "eight 0.5000 0.5000 8 2"
    assert table(output, "On the 8 topics that every run answered")[1:3] == [
        "eight 0.5000 0.5000 8",
        "whole 0.4792 0.4792 8",
    ]
    assert column(fairmark.rank("out"), "rank") == {"whole": 1, "text": 2, "worse": 3, "eight": None}


def test_runs_are_grouped_by_type_and_each_teams_best_is_shown(visceral):
    output = command(*visceral, "--algorithms", "runs.csv", "--out", "out").stdout
    assert table(output, "Type: Text") == [
        "run Group map judged@10 n",
        "text B 0.2500 0.2500 10",
        "worse B 0.2000 0.2000 10",
    ]
    assert table(output, "Each team's best run by map")[1:] == [
        "B Mixed whole 0.4500 10",
        "A Mixed eight 0.4000 10",
        "B Text text 0.2500 10",
    ]
    page = Path("out/report.html").read_text()
    for words in (
        "Precision and recall",
        "Each topic by map: whole less eight",
        "Type: Text",
        "eight: missing in 2 topics",
    ):
        assert words in page
    assert "whole is ahead on 2, behind on 1 and tied on 7" in page


def test_a_result_needs_nothing_but_its_folder(visceral):
    command(*visceral, "--out", "out")
    page = Path("out/report.html").read_text()
    for path in (Path("qrels"), *Path("runs").iterdir()):
        path.unlink()
    assert fairmark.write_report("out").read_text() == page
    topics = pl.read_csv("out/evidence/topics.csv").filter(algorithm="text", case=0)
    assert topics["retrieved", "relevant_retrieved", "judged@10", "IPrec@1"].rows() == [(4, 1, 0.25, 0.25)]
    assert json.loads(Path("out/run.json").read_text())["options"]["like"] == "trec_eval-9"


def test_results_are_ranked_together_only_on_the_same_judgements_and_rules():
    scored({"a": {1: ["a"]}}, out="a")
    scored({"b": {1: ["b"]}}, "".join(reversed(QRELS.splitlines(keepends=True))), out="b")
    assert column(fairmark.rank(["a", "b"]), "rank") == {"a": 1, "b": 2}
    assert "collection" not in fairmark.rank(["a", "b"]).table().columns
    scored({"b": {1: ["b"]}}, like="trec_eval-10", out="b")
    with pytest.raises(InputError, match="different definitions"):
        fairmark.rank(["a", "b"])
    scored({"b": {1: ["b"]}}, QRELS.replace("a 1", "a 0"), out="b")
    assert set(fairmark.rank(["a", "b"]).table()["collection"]) == {"a", "b"}


def test_gm_map_is_tested_as_a_geometric_mean():
    qrels, run = random_case(1, topics=12)
    scores = scored({"a": run, "b": {topic: list(own) for topic, own in qrels.items()}}, qrels, "gm_map")
    logs = np.log(np.maximum(scores.values[..., 0, 0], 0.00001))

    def difference(a, b, axis):
        return np.exp(a.mean(axis)) - np.exp(b.mean(axis))

    exact = stats.permutation_test(logs, difference, permutation_type="samples", n_resamples=np.inf)
    found = pair(fairmark.rank(scores))
    assert (found["difference"], found["p"]) == pytest.approx((abs(exact.statistic), exact.pvalue))
    assert pair(fairmark.rank(scores, test="t"))["p"] == pytest.approx(stats.ttest_rel(*logs).pvalue)


def test_the_reports_figures_follow_the_ranking_and_mark_a_partial_run(visceral):
    command(*visceral, "-m", "P@2", "--partial", "--out", "out")
    page = fairmark.rank("out", metrics="P@2", against="text").save("again").read_text()
    assert "Each topic by P@2: whole less text" in page
    assert "eight (8 topics)" in page


def test_how_much_is_judged_ranks_only_when_asked_for():
    scores = scored({"a": {1: ["a", "x"]}, "b": {1: ["b"]}}, metrics=["judged@10", "map"])
    assert set(fairmark.rank(scores).table()["metric"]) == {"map"}
    assert column(fairmark.rank(scores, metrics="judged@10"), "rank") == {"b": 1, "a": 2}


def test_a_column_of_the_topics_is_not_taken_for_the_team():
    write("topics.csv", "topic,group\n1,easy\n2,easy\n")
    assert (
        "team" not in command("score", "retrieval", write("q", QRELS), write("r", RUN), "--cases", "topics.csv").stdout
    )


@pytest.mark.parametrize(
    ("header", "metric", "expected"),
    [
        ("case,recall_1,recall_2", None, {("1", "recall"), ("2", "recall"), ("all", "recall")}),
        ("topic,recall_1,recall_2", None, {("all", "R@1"), ("all", "R@2")}),
        ("id,recall_5,P_5", None, {("all", "R@5"), ("all", "P@5")}),
        ("case,AP,ML", "dice", {("AP", "dice"), ("ML", "dice"), ("all", "dice")}),
    ],
)
def test_a_heading_of_another_tools_table_is_read_for_its_task(header, metric, expected):
    table = fairmark.rank(write("t.csv", f"{header}\na,0.1,0.2\nb,0.3,0.4\n"), metrics=metric).table()
    assert set(table["target", "metric"].rows()) == {*expected, ("all", "consensus")}


def test_trec_evals_summary_row_is_no_topic():
    ranking = fairmark.rank(write("t.csv", "name,qid,measure,value\nr,1,AP,0.25\nr,2,AP,0.75\nr,all,AP,0.1\n"))
    assert ranking.table()["algorithm", "metric", "value", "n"].rows() == [("r", "map", 0.5, 2)]
    assert "the rows called all are not ranked" in said(ranking)
