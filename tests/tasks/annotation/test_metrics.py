from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import fairmark
from fairmark.core.tallies import tallied
from tests.support import pair
from tests.words import annotate

ANSWERS = {"a": ["sky", "sun"], "b": ["sky"], "c": ["sky"], "d": ["sun"]}
SEEDS = st.integers(0, 10**6)


def scene(seed, images=14, words=5):
    """Truth with NaN where it is not judged, and scores rich in ties with NaN where there are none."""
    random = np.random.default_rng(seed)
    truth = random.choice([1, 0, np.nan], (images, words), p=[0.3, 0.6, 0.1])
    truth[0, :2], scores = (1, 0), random.integers(2, 9, truth.shape) / 10
    scores[1:][random.random(truth.shape)[1:] < 0.15] = np.nan
    return truth, scores


def table(values):
    names = pl.Series("image", [f"i{n}" for n in range(len(values))])
    return pl.DataFrame(
        values, [f"w{n}" for n in range(values.shape[1])], orient="row", nan_to_null=True
    ).insert_column(0, names)


def test_the_papers_table_by_hand():
    # sky: 2 right of 3 given and 3 true. sun: 1 of 2 and 2. sea: never given.
    scores, mean = annotate(ANSWERS), (2 / 3 + 1 / 2 + 0) / 3
    found = {(row["target"], row["metric"]): row for row in scores.summary().rows(named=True)}
    expected = {
        "precision": mean,
        "recall": mean,
        "f1": mean,
        "n_plus": 2,
        "precision_plus": 7 / 12,
        "recall_plus": 7 / 12,
    }
    expected |= {"image_precision": 2.5 / 4, "image_recall": 2 / 4, "image_f1": (0.5 + 1 + 0 + 2 / 3) / 4}
    assert {metric: row["value"] for (target, metric), row in found.items() if target == "all"} == pytest.approx(
        expected
    )
    assert found["sea", "precision"]["value"] == 0
    assert found["all", "recall"]["sd"] == pytest.approx(np.std([2 / 3, 1 / 2, 0], ddof=1))
    assert found["all", "recall_plus"]["sd"] == pytest.approx(np.std([2 / 3, 1 / 2], ddof=1))


def test_f1_is_the_harmonic_mean_of_the_means():
    scores = annotate({"a": ["x", "y"], "b": ["y"]}, {"a": ["x"], "b": ["x", "y"]})
    assert (scores.value("f1", "x"), scores.value("f1", "y"), scores.value("f1")) == pytest.approx((2 / 3, 2 / 3, 0.75))


def test_an_answer_with_nothing_right_scores_0():
    scores = annotate({"a": []})
    assert [scores.value(name) for name in ("f1", "precision", "n_plus", "image_precision")] == [0] * 4
    assert np.isnan(scores.value("recall_plus"))


@settings(max_examples=15)
@given(SEEDS)
def test_every_value_is_scikit_learns(seed):
    truth, raw = scene(seed)
    scores, said = annotate(table(raw), table(truth), threshold=0.5), raw >= 0.5
    by_word = {}
    for word in np.flatnonzero((truth == 1).any(axis=0)):
        judged = ~np.isnan(truth[:, word])
        true, own = truth[judged, word], np.nan_to_num(raw[judged, word], nan=-1)
        by_word[f"w{word}"] = [
            *metrics.precision_recall_fscore_support(true, own >= 0.5, average="binary", zero_division=0)[:3],
            metrics.average_precision_score(true, own),
        ]
        assert [scores.value(m, f"w{word}") for m in ("precision", "recall", "f1", "map")] == pytest.approx(
            by_word[f"w{word}"]
        )
    means = np.mean(list(by_word.values()), axis=0)[[0, 1, 3]]
    assert [scores.value(name) for name in ("precision", "recall", "map")] == pytest.approx(means)
    kept = (truth == 1).any(axis=1)
    by_image = metrics.precision_recall_fscore_support(
        truth[kept] == 1, (said & ~np.isnan(truth))[kept], average="samples", zero_division=0
    )
    assert [scores.value(f"image_{name}") for name in ("precision", "recall", "f1")] == pytest.approx(by_image[:3])


@settings(max_examples=20)
@given(SEEDS, st.sampled_from([1, 2, 4, "true"]))
def test_the_cut_takes_the_highest_and_ties_by_name_in_any_order_of_rows(seed, top):
    truth, raw = scene(seed)
    shuffled = table(raw).unpivot(index="image", variable_name="word", value_name="score").drop_nulls()
    evidence = annotate(shuffled.sample(fraction=1, shuffle=True, seed=seed), table(truth), top=top).evidence["words"]
    raw[np.isnan(truth) & (top == "true")] = np.nan
    for image, (true, own) in enumerate(zip(truth, raw, strict=True)):
        best = sorted(np.flatnonzero(~np.isnan(own)), key=lambda word: -own[word])
        expected = {f"w{word}" for word in best[: (true == 1).sum() if top == "true" else top]}
        assert set(evidence.filter("given", case=f"i{image}")["word"]) == expected


@settings(max_examples=12)
@given(SEEDS)
def test_an_images_influence_is_what_leaving_it_out_changes(seed):
    truth, raw = scene(seed)
    scores, chosen = annotate(table(raw), table(truth), top=2), np.arange(len(truth)) != 3
    for metric in filter(tallied, scores.metrics):
        weights = np.vstack([chosen, chosen * (1 - np.eye(len(chosen)))])
        values = np.array(list(metric.definition.combine(scores, "submission", metric, weights).values()))
        changes = tallied(metric).influence(scores, "submission", metric, chosen).changes @ np.eye(len(chosen))
        np.testing.assert_allclose(
            changes, np.nan_to_num(values[:, :1] - values[:, 1:]), atol=1e-12, err_msg=str(metric)
        )


@pytest.mark.parametrize("metric", ["f1", "n_plus", "map"])
def test_p_is_the_share_of_all_exchanges_that_differ_as_much(metric):
    random = np.random.default_rng(4)
    truth = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 1]])
    sides = [
        (random.normal(size=truth.shape) + skill * truth).argsort(axis=0).argsort(axis=0) + 2.0 for skill in (3, -1)
    ]
    # For map the second has a scale of its own, which must not matter.
    scale = 100 if metric == "map" else 1
    scores = annotate({"x": table(sides[0]), "y": table(scale * sides[1])}, table(truth), threshold=5.5, metrics=metric)

    def value(raw):
        precision, recall, *_ = metrics.precision_recall_fscore_support(truth, raw >= 5.5, zero_division=0)
        f1 = 2 * precision.mean() * recall.mean() / (precision.mean() + recall.mean() or 1)
        return (
            metrics.average_precision_score(truth, raw)
            if metric == "map"
            else f1
            if metric == "f1"
            else sum(recall > 0)
        )

    ways = [np.array([False, *way])[:, None] for way in product([False, True], repeat=5)]
    gaps = np.abs([value(np.where(way, *sides)) - value(np.where(~way, *sides)) for way in ways])
    assert pair(fairmark.rank(scores))["p"] == np.mean(gaps >= gaps[0] - 1e-12) < 1


def test_the_interval_of_a_mean_over_single_images_is_that_of_a_share():
    # 100 words of one image each, half of them found: 0.5 +- 1.96 x 0.05. A plain bootstrap gives 0.076 for 0.098.
    truth = {f"i{n}": [f"w{n}"] for n in range(100)}
    summary = fairmark.rank(annotate(dict(list(truth.items())[:50]), truth, metrics="recall")).summary()
    assert summary.filter(target="all")["low", "high"].row(0) == pytest.approx((0.4, 0.6), abs=0.01)
    assert summary.filter(pl.col("target") != "all")["low"].is_null().all()


def test_a_group_that_holds_a_whole_word_counts_as_one_unit():
    truth = {f"cd{n}/{k}": [f"w{n}"] for n in range(100) for k in range(3)}
    scores = annotate(dict(list(truth.items())[:150]), truth, metrics="recall")
    interval = fairmark.rank(scores, group="folder").table().filter(target="all")["low", "high"].row(0)
    assert interval == pytest.approx((0.4, 0.6), abs=0.01)


def test_the_five_commonest_words_on_corel_score_as_published(data):
    truth, words = data / "corel5k" / "labels.csv", data / "corel5k" / "words_260.txt"
    guess = pl.read_csv(truth).with_columns(tags=pl.lit("water sky tree people grass"))
    scores = annotate(guess, truth, split="test", vocabulary=words)
    expected = {"precision": 0.003, "recall": 0.019, "n_plus": 5, "image_precision": 0.176, "image_recall": 0.255}
    assert {name: round(scores.value(name), 3) for name in expected} == expected
    assert (len(scores.cases), scores.summary()["target"].n_unique(), scores.problems) == (499, 261, ())
