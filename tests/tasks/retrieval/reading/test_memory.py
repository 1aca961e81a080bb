from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairmark
from fairmark import InputError
from tests.runs import AP, QRELS, RUN, by_topic, scored
from tests.support import write

ROWS = [(1, "a", 4.5), (1, "b", 3), (1, "x", 2), (1, "c", -0.1), (2, "b", 0.9), (2, "a", 0.8)]
LISTS = {1: list("abxc"), 2: list("ba")}
Scored = namedtuple("Scored", "query_id doc_id score")
RUNS = {
    "dict": {"1": {"a": 3, "b": 2.5, "x": np.float32(2), "c": np.int64(1)}, "2": {"a": 0, "b": 1}},
    "lists": LISTS,
    "arrays": {topic: np.array(ids) for topic, ids in LISTS.items()},
    "pairs": {topic: [row[1:] for row in ROWS if row[0] == topic] for topic in (1, 2)},
    "pairs as lists": {topic: [list(row[1:]) for row in ROWS if row[0] == topic] for topic in (1, 2)},
    "series": {topic: pd.Series({row[1]: row[2] for row in ROWS if row[0] == topic}) for topic in (1, 2)},
    "columns": dict(zip(("qid", "docno", "score"), zip(*ROWS, strict=True), strict=True)),
    "named tuples": [Scored(*row) for row in ROWS],
    "polars": pl.DataFrame(ROWS, ["q_id", "doc_id", "score"], orient="row"),
    "lazy": pl.LazyFrame(ROWS, ["topic", "document", "score"], orient="row"),
    "pandas": pd.DataFrame(ROWS, columns=["qid", "docno", "score"]).assign(query="text", rank=0, docid=7),
    "pandas with float ids": pd.DataFrame(ROWS, columns=["qid", "docno", "score"]).astype({"qid": float}),
}


@pytest.mark.parametrize("form", RUNS)
def test_a_run_in_memory_scores_as_its_file_does(form):
    assert by_topic(scored(RUNS[form])) == by_topic(scored({"named": RUNS[form]})) == AP


@pytest.mark.parametrize(
    "qrels",
    [
        {1: {"a", "c", "e"}, 2: ["a"]},
        {1: dict.fromkeys("ace", True), 2: {"a": 1.0, "b": False}},
        pd.DataFrame({"qid": [1, 1, 1, 2], "docno": list("acea"), "label": 1}),
    ],
)
def test_qrels_in_memory_score_as_their_file_does(qrels):
    assert by_topic(scored(RUN, qrels)) == AP


def test_several_runs_are_a_list_or_a_dict_of_any_forms():
    path = write("file.run", RUN)
    assert scored([RUNS["dict"], RUNS["pandas"]]).algorithms == ("run1", "run2")
    assert scored({"a": str(path), "b": LISTS, "c": RUNS["polars"]}).summary()["value"].to_list() == [0.5] * 3
    assert by_topic(scored(Scored(*row) for row in ROWS)) == AP


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ({1: {"a": float("nan")}}, "the score of a in topic 1 is 'nan'"),
        ({1: {"a": 1, "b": None}}, "the score of b in topic 1 is empty"),
        ({1: {7: 1, "7": 2}}, "topic 1 has 7 twice"),
        ({1: {1.5: 1}}, "'1.5' cannot be the id of a document"),
        (pl.DataFrame({"qid": [1, 1], "docno": ["a", "a"], "score": 1}), "row 2: topic 1 has a already, on row 1"),
        (pl.DataFrame({"qid": [1, None], "docno": ["a", "b"], "score": 1}), "cannot be the id of a topic"),
        (pl.DataFrame({"a": [1]}), "has the columns a, and needs a topic, a document and a score"),
        (pd.Series([1.0]), "of the type Series"),
        ({1: LISTS, "1": LISTS}, "Two runs have the same name"),
        ({}, "is empty"),
        (7, "of the type int"),
    ],
)
def test_unusable_data_is_refused(run, words):
    with pytest.raises(InputError, match=words):
        fairmark.score_retrieval(write("qrels", QRELS), run)
