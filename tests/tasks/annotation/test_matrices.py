"""A table of scores that stays a matrix must give all that its pairs would."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark.core.selection import select
from fairmark.tasks.annotation import evidence
from fairmark.tasks.annotation.collections import matrix
from tests.support import command

WORDS = [f"word{number}" for number in range(9)]


@pytest.fixture
def files():
    """The truth has unjudged words. The models have ties, a stray image, a missing one, and one lacks a word."""
    random, images = np.random.default_rng(0), [f"image{number}" for number in range(40)]
    truth = random.choice(["1", "0", "?"], (40, 9), p=[0.25, 0.7, 0.05])
    pl.DataFrame(truth, WORDS).with_columns(image=pl.Series(images)).write_csv("truth.csv")
    for name, words in (("a", WORDS[::-1]), ("b", WORDS[1:]), ("c", WORDS)):
        scores = pl.DataFrame((random.random((40, 9)) + 0.5 * (truth == "1")).round(1), WORDS)
        table = scores.select(pl.Series("image", ["stray", *images[1:]]), *words)
        table.sample(fraction=1, shuffle=True, seed=0).write_csv(f"{name}.csv")
    return ["a.csv", "b.csv", "c.csv"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"top": 2},
        {"top": 9},
        {"top": "true"},
        {"threshold": 0.9},
        {"threshold": 7},
        {"top": 3, "threshold": 0.8},
        {"vocabulary": WORDS[2:]},
        {"metrics": "f1"},
    ],
)
def test_values_problems_evidence_and_ranking_are_the_same(files, monkeypatch, options):
    plain = fairmark.score_annotation("truth.csv", files, **options)
    monkeypatch.setattr(matrix, "LARGE", 0)
    monkeypatch.setattr(matrix, "_PIECE_BYTES", 500)
    fast = fairmark.score_annotation("truth.csv", files, **options)
    assert bool(fast.evidence.matrices("a")) == ("metrics" not in options)
    assert fast.problems == plain.problems
    assert fast.summary().equals(plain.summary())
    for part in ({}, {"algorithms": [2, 0], "cases": range(5, 30)}):
        assert select(fast, **part).evidence["words"].equals(select(plain, **part).evidence["words"])
    ours, theirs = (fairmark.rank(scores, resamples=100, metrics=str(fast.metrics[0])) for scores in (fast, plain))
    assert ours.table().equals(theirs.table())
    assert ours.comparisons().equals(theirs.comparisons())


def test_printing_the_scores_and_the_verdict_never_makes_a_row_for_each_pair(files, monkeypatch):
    plain = command("score", "annotation", "truth.csv", *files).stdout
    Path("c.csv").write_bytes(gzip.compress(Path("c.csv").read_bytes().replace(b"\n", b"\r\n").rstrip()))
    monkeypatch.setattr(matrix, "LARGE", 0)
    monkeypatch.setattr(evidence.WordEvidence, "__getitem__", None)
    assert command("score", "annotation", "truth.csv", *files).stdout == plain
