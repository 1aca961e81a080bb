import gzip
from math import sqrt
from pathlib import Path

import numpy as np
import pytest

import fairmark
from fairmark import InputError, InputWarning
from fairmark.pooling import fusion
from fairmark.tasks.retrieval.reading import batch, blocks
from tests.runs import random_case, run_lines, scored
from tests.support import command, write

RUNS = {"text": {1: {"a": 4, "b": 2, "c": 1}}, "image": {1: {"b": 30, "d": 10}}}


def scores_of(runs=RUNS, **options):
    return dict(fairmark.fuse(runs, **options)["document", "score"].rows())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (1 / 61, 1 / 62 + 1 / 61, 1 / 63, 1 / 62)),
        ({"k": 0, "weights": [2, 1]}, (2, 1 + 1, 2 / 3, 1 / 2)),
        ({"method": "borda"}, (4 + 1.5, 3 + 4, 2 + 1.5, 1 + 3)),
        ({"method": "borda", "weights": {"image": 1, "text": 3}}, (12 + 1.5, 9 + 4, 6 + 1.5, 3 + 3)),
        ({"method": "CombSUM"}, (1, 1 / 3 + 1, 0, 0)),
        ({"method": "combmnz"}, (1, 2 * (1 / 3 + 1), 0, 0)),
        ({"method": "combmnz", "norm": "none", "weights": [1, 0.1]}, (4, 2 * (2 + 3), 1, 1)),
        ({"method": "combsum", "norm": "max"}, (1, 1 / 2 + 1, 1 / 4, 1 / 3)),
        ({"method": "combsum", "norm": "sum"}, (3 / 4, 1 / 4 + 1, 0, 0)),
        ({"method": "combsum", "norm": "z-score"}, (5 / sqrt(14), 1 - 1 / sqrt(14), -4 / sqrt(14), -1)),
        ({"method": "combsum", "norm": "rank"}, (1, 2 / 3 + 1, 1 / 3, 1 / 2)),
    ],
)
def test_two_runs_fused_by_hand(options, expected):
    assert scores_of(**options) == pytest.approx(dict(zip("abcd", expected, strict=True)), abs=1e-11)


@pytest.mark.parametrize(("norm", "value"), [("min-max", 1), ("max", 1), ("sum", 0.5), ("zscore", 0)])
def test_equal_scores_are_normalised_without_dividing_by_0(norm, value):
    assert scores_of({1: {"a": 3, "b": 3}}, method="combsum", norm=norm) == {"a": value, "b": value}


@pytest.mark.parametrize("method", ["rrf", "borda", "combsum", "combmnz"])
def test_the_order_of_the_runs_changes_nothing_and_the_ranks_are_those_that_are_scored(method):
    qrels, runs = random_case(0)[0], [random_case(seed)[1] for seed in range(4)]
    fused = fairmark.fuse(runs, method=method)
    assert fused.drop("score").equals(fairmark.fuse(runs[::-1], method=method).drop("score"))
    assert np.array_equal(scored(fused, qrels, None).values, scored(fused.drop("score"), qrels, None).values)


def test_the_command_writes_a_run_that_scores_as_the_data_frame_does():
    paths = [write(name, "".join(run_lines(run))) for name, run in RUNS.items()]
    call = "fuse", *paths, "--method", "borda", "--weights", "3,1", "--depth", 2, "--name", "mixed"
    assert command(*call).stdout == "1 Q0 a 1 13.5 mixed\n1 Q0 b 2 13.0 mixed\n"
    command(*call, "--out", "mixed.gz")
    assert gzip.decompress(Path("mixed.gz").read_bytes()).decode() == command(*call).stdout


def test_topics_that_are_spelled_in_two_ways_are_refused_unless_trec_eval_is_named():
    with pytest.raises(InputError, match="'1' for '01'"):
        fairmark.fuse([{"1": ["a"]}, {"01": ["a"]}])
    with pytest.warns(InputWarning) as told:
        fairmark.fuse([{"1": ["a"]}, {"01": ["a"]}], like="trec_eval-9")
    assert "'1' for '01'" in str(told[0].message)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "vote"}, "--method cannot be 'vote'"),
        ({"weights": [1]}, "1 weight for 2 runs"),
        ({"weights": [1, -1]}, "weight of run2 cannot be -1"),
        ({"norm": "max"}, "--norm is for scores"),
        ({"method": "borda", "k": 1}, "--k is for rrf"),
        ({"method": "combsum", "norm": "max"}, "In topic 1 of the run run1, no score is above 0"),
        ({"method": "combsum"}, "In topic 1 of the run run2, a score is too large"),
        ({"out": "fused"}, "The document 'b c' is not one word"),
    ],
)
def test_what_cannot_be_fused_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        fairmark.fuse([{1: {"a": -1}}, {1: {"b c": np.inf}}], **options)
    assert not list(Path().iterdir())


def test_scores_that_cancel_tie_at_0():
    runs = [{1: {"a": 3, "b": 2, "c": 1, "d": 0}}, {1: {"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.4}}]
    assert list(scores_of(runs, method="combsum", norm="zscore").items()) == [(document, 0) for document in "dcba"]


def test_a_run_of_weight_0_does_not_count_in_combmnz():
    assert scores_of(method="combmnz", weights=[1, 0])["b"] == pytest.approx(1 / 3)


def test_raw_negative_scores_get_a_warning():
    with pytest.warns(InputWarning, match="less than not being retrieved"):
        fairmark.fuse([{1: {"a": -1}}, {1: {"b": 1}}], method="combsum", norm="none")


def test_a_topic_is_normalised_whole_where_its_lines_stand_apart(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 100)
    lines = [f"{topic} Q0 {document} 0 {score} t\n" for document, score in (("a", -1), ("b", 2)) for topic in range(30)]
    assert scores_of(write("run", "".join(lines)), method="combsum", norm="max") == {"a": -0.5, "b": 1}


@pytest.mark.parametrize("method", ["rrf", "borda", "combmnz"])
def test_fusing_a_topic_at_a_time_with_clashing_hashes_changes_nothing(method, monkeypatch):
    random = np.random.default_rng(0)
    runs = {
        name: {topic: {f"é{n}": float(random.integers(4)) for n in random.permutation(12)[:8]} for topic in topics}
        for name, topics in (("a", [10, 2, 7]), ("b", [7, 10, 3]), ("c", [2]))
    }
    whole = fairmark.fuse(runs, method=method, depth=9)
    assert whole["topic"].unique(maintain_order=True).to_list() == ["2", "3", "7", "10"]
    monkeypatch.setattr(fusion, "_GROUP_VOTES", 1)
    monkeypatch.setattr(batch.Batch, "hashes", property(lambda self: np.zeros(len(self.topic), np.uint64)))
    assert fairmark.fuse(runs, method=method, depth=9).equals(whole)


def test_an_id_with_a_zero_byte_is_refused():
    with pytest.raises(InputError, match="zero byte"):
        fairmark.fuse([{1: ["a\0b", "c"]}, {1: ["c"]}])
