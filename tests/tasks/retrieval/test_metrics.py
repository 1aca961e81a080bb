from math import log2, sqrt

import pytest

from fairmark import InputError
from fairmark.tasks.retrieval.metrics import CATALOGUE
from tests.runs import by_topic, scored


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("map", (1 + 2 / 4) / 3),
        ("map@3", 1 / 3),
        ("map(rel=2)", 1 / 4),
        ("map(judged_only=true)", (1 + 2 / 3) / 3),
        ("bpref", (1 + 1 - 1 / 2) / 3),
        ("Rprec", 1 / 3),
        ("P@10", 2 / 10),
        ("P(rel=2)@4", 1 / 4),
        ("R@4", 2 / 3),
        ("RR(rel=2)", 1 / 4),
        ("RR(rel=2)@3", 0),
        ("success@1", 1),
        ("nDCG@10", (1 + 2 / log2(5)) / (2 + 1 / log2(3) + 1 / 2)),
        ("nDCG(dcg=exp-log2)", (1 + 3 / log2(5)) / (3 + 1 / log2(3) + 1 / 2)),
        ("judged@3", 2 / 3),
        ("judged@10", 3 / 4),
        ("IPrec@0.5", 2 / 4),
        ("ERR@10", 1 / 16 + 15 / 16 * 3 / 16 / 4),
        ("RBP(p=0.5)", 0.5 * (1 / 2 + 0.5**3)),
        ("RBP(p=0.5,rel=1)", 0.5 * (1 + 0.5**3)),
        ("SetF(beta=2)", 3 * (1 / 2) * (2 / 3) / (2 / 2 + 2 / 3)),
    ],
)
def test_a_topic_worked_by_hand(metric, expected):
    assert by_topic(scored(metrics=metric))["1"] == pytest.approx(expected, abs=1e-15)


def test_the_defaults_are_the_papers():
    assert list(map(str, scored(metrics=None).metrics)) == ["map", "gm_map", "bpref", "Rprec", "P@10", "P@30"]


def test_gm_map_holds_average_precision_and_floors_its_mean():
    scores = scored("1 Q0 a 1 1 t\n", metrics="gm_map")
    assert by_topic(scores) == {"1": 1 / 3, "2": 0}
    assert scores.value("gm_map") == pytest.approx(sqrt(1 / 3 * 0.00001))


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("AP", "map"),
        ("MAP(rel=1)", "map"),
        ("P_10", "P@10"),
        ("P.10", "P@10"),
        ("ndcg_cut_10", "nDCG@10"),
        ("map_cut_100", "map@100"),
        ("recall_1000", "R@1000"),
        ("MRR@10", "RR@10"),
        ("recip_rank", "RR"),
        ("Judged@10", "judged@10"),
        ("iprec_at_recall_0.10", "IPrec@0.1"),
        ("R@1000(rel=2)", "R(rel=2)@1000"),
        ("nDCG(dcg='exp-log2', judged_only=True)@5", "nDCG(dcg=exp-log2,judged_only=true)@5"),
    ],
)
def test_other_tools_spellings_are_read(given, text):
    assert str(CATALOGUE.read(given)) == str(CATALOGUE.read(text)) == text


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("P", "as in P@10"),
        ("P@0", "no usable cutoff"),
        ("nDCG(rel=2)", "takes no rel"),
        ("ERR(max_grade=1)@5", "grade 2"),
    ],
)
def test_a_metric_that_cannot_be_computed_is_refused(metric, words):
    with pytest.raises(InputError, match=words):
        scored(metrics=metric)


def test_equal_scores_put_the_last_id_first_whatever_the_ranks_say():
    assert scored("1 Q0 a 1 1 t\n1 Q0 b 2 1 t\n1 Q0 B 3 1 t\n", "1 0 a 1\n", "RR").value("RR") == 1 / 2


@pytest.mark.parametrize(("like", "rank"), [(None, 2), ("trec_eval-9", 2), ("trec_eval-10", 1)])
def test_only_version_9_compares_in_single_precision(like, rank):
    run = "1 Q0 a 1 1.00000002 t\n1 Q0 b 2 1.00000001 t\n"
    assert scored(run, "1 0 a 1\n", "RR", like=like).value("RR") == 1 / rank


@pytest.mark.parametrize(
    ("found", "recall", "nine", "ten"), [("a", 0.4, 0, 1), ("ab", 0.7, 1, 1), ("ab", 0.8, 0, 1), ("ab", 0.9, 0, 0)]
)
def test_the_versions_round_a_recall_differently(found, recall, nine, ten):
    metric = f"IPrec@{recall}"
    values = [scored({1: list(found)}, {1: list("abc")}, metric, like=like).value(metric) for like in ("9", "10")]
    assert values == [nine, ten]


def test_a_negative_grade_is_not_judged():
    scores = scored({1: list("abc")}, {1: {"a": -1, "b": -2, "c": 1, "d": 0}}, ["map", "bpref", "judged@3", "nDCG"])
    assert scores.values.ravel().tolist() == [1 / 3, 1, 1 / 3, 1 / 2]
