"""What every model promises."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from fairmark import InputError, InputWarning
from fairmark.baselines.annotation import (
    CRM,
    JEC,
    MBRM,
    SML,
    SVM,
    CommonestInGroup,
    CommonestWords,
    RandomWords,
    TwoPassKNN,
    families,
    kernels,
    svm,
)
from fairmark.baselines.annotation.features import thinned
from fairmark.baselines.annotation.tuning import held_out_parts
from tests.words import annotate

QUICK = {"held_out": 20}
SEEING = [
    MBRM(**QUICK),
    CRM(**QUICK),
    SML(components=4, image_components=2, **QUICK),
    SVM(visual_words=16, gamma=0.5, **QUICK),
    SVM(visual_words=16, kernel="linear", **QUICK),
    JEC(visual_words=16, **QUICK),
    TwoPassKNN(visual_words=16, **QUICK),
]
every_model = pytest.mark.parametrize("model", SEEING, ids=lambda model: type(model).__name__)
both_kinds = pytest.mark.parametrize("regions", [True, False])


def collection(images, regions, seed=0, kinds=5):
    """Each kind has a place of its own, about which its images lie."""
    random, kind = np.random.default_rng(seed), np.arange(images) % kinds
    centres = 3 * np.eye(kinds)[kind] + random.normal(0, 0.3, (images, kinds))
    local = [(centre + random.normal(0, 0.5, (random.integers(4, 9), kinds))).astype(np.float32) for centre in centres]
    return local if regions else centres, kind


@every_model
@both_kinds
def test_a_model_learns_and_with_shuffled_labels_falls_to_chance(model, regions):
    (x, y), (new, truth) = collection(100, regions), collection(200, regions, seed=1)
    assert (clone(model).fit(x, y).predict(new) == truth).mean() > 0.95
    # A kind's test images all go the way of its shuffled labels, so the mean is over several shuffles.
    shuffles = (np.random.default_rng(seed).permutation(y) for seed in range(6))
    assert np.mean([clone(model).fit(x, own).predict(new) == truth for own in shuffles]) == pytest.approx(0.2, abs=0.15)


@pytest.mark.parametrize("model", [*SEEING, RandomWords(), CommonestWords()], ids=lambda model: type(model).__name__)
@both_kinds
def test_scores_depend_on_the_seed_and_not_on_other_images_batches_or_threads(model, regions, monkeypatch):
    (x, y), (new, _) = collection(40, regions), collection(11, regions, seed=1)
    fitted = clone(model).fit(x, y)
    together = fitted.decision_function(new)
    assert np.array_equal(together, [fitted.decision_function(new[i : i + 1])[0] for i in range(11)])
    assert np.array_equal(together, pickle.loads(pickle.dumps(fitted)).decision_function(new[::-1])[::-1])
    monkeypatch.setattr(kernels, "_BATCH_VALUES", 500)
    monkeypatch.setattr(families, "_BATCH_VALUES", 200)
    threads = {"n_jobs": 3} if "n_jobs" in model.get_params() else {}
    assert np.array_equal(together, clone(model).set_params(**threads).fit(x, y).decision_function(new))


@pytest.mark.parametrize("model", [SVM(C=1, gamma=1), MBRM(beta=0.1, mu=1e6)], ids=["whole", "regions"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks_pass(model):
    reason = {"check_classifier_multioutput": "An image is given its best words, and not all that score above 0."}
    results = check_estimator(model, expected_failed_checks=reason)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_models_work_in_cross_validation():
    assert cross_val_score(MBRM(**QUICK), *collection(45, True), cv=3).min() > 0.9


def test_words_come_back_in_the_form_that_they_were_given_in():
    x, new = [[0.0], [1], [9], [10]], [[0.4], [9.6]]
    lists = [["sea", "sky"], ["sea", "sky"], ["cat", "sky"], {"cat", "sky"}]
    assert JEC(top=2).fit(x, lists).predict(new) == [["sky", "sea"], ["sky", "cat"]]
    matrix = np.array([[0, 1, 1, 0], [np.nan, 1, 1, 0], [1, 0, 1, 0], [1, 0, 1, 0]])
    assert JEC(top=2).fit(x, matrix).predict(new).tolist() == [[0, 1, 1, 0], [1, 0, 1, 0]]
    assert JEC().fit(x, ["sea", "sea", "cat", "cat"]).predict(new).tolist() == ["sea", "cat"]


@pytest.mark.parametrize("model", [*SEEING, RandomWords(), CommonestWords()], ids=lambda model: type(model).__name__)
def test_a_word_without_a_training_image_is_never_given(model):
    x, y = collection(30, True, kinds=3)
    carried = np.column_stack([np.zeros(30), np.eye(3)[y], np.ones(30)])
    assert clone(model).set_params(top=5).fit(x, carried).predict(x).tolist() == [[0, 1, 1, 1, 1]] * 30


@every_model
def test_an_image_without_regions_is_no_fault(model):
    x, y = collection(30, True)
    x[0] = empty = np.zeros((0, 5), np.float32)
    assert np.isfinite(clone(model).fit(x, y).decision_function([empty, x[1]])).all()


@every_model
@pytest.mark.parametrize("images", [1, 2])
def test_a_model_learns_even_from_one_or_two_images(model, images):
    x, y = collection(images, True)
    assert clone(model).fit(x, y).predict(x[:1]).tolist() in ([0], [1])


def test_tuning_finds_the_smoothing_that_a_small_mu_lacks():
    x, kind = collection(120, True, kinds=6)
    y = [[f"rare{own}", *["sky", "sea"] * (place % 10 > 0)] for place, own in enumerate(kind)]
    popular = MBRM(beta=0.3, mu=10, top=2).fit(x, y)
    assert {word for words in popular.predict(x) for word in words} == {"sky", "sea"}
    tuned = MBRM(beta=0.3, mu=[10, 1e4], top=2).fit(x, y)
    assert tuned.settings_ == {"beta": 0.3, "mu": 1e4}
    assert [trial["mu"] for trial in sorted(tuned.trials_, key=lambda trial: trial["f1"])] == [10, 1e4]


def test_score_is_the_metric_f1():
    x, kind = collection(60, False)
    y = [[f"k{own}", f"p{place % 3}"] for place, own in enumerate(kind)]
    truth = [*y[40:-1], ["new"]]
    model = TwoPassKNN(top=2).fit(x[:40], y[:40])
    scores = annotate(dict(enumerate(model.predict(x[40:]))), dict(enumerate(truth)))
    assert model.score(x[40:], truth) == pytest.approx(scores.value("f1"))


@pytest.mark.parametrize("seed", range(20))
def test_held_out_parts_are_disjoint_and_keep_groups_whole(seed):
    random = np.random.default_rng(seed)
    images, wanted = random.integers(2, 200, 2).tolist()
    groups = random.integers(0, random.integers(2, 30), images)
    groups[:2] = 0, 1
    for own in (None, groups):
        parts = list(held_out_parts(images, wanted, own, seed))
        tried = np.concatenate([tried for _, tried in parts])
        assert len(set(tried)) == len(tried) >= (min(images, wanted) if own is None else 1)
        for rest, tried in parts:
            assert sorted([*rest, *tried]) == list(range(images))
            assert len(tried) <= -(-images // 5) if own is None else not {*own[rest]} & {*own[tried]}


def test_the_controls():
    groups, y = ["a", "a", "a", "b"], [["sky"], ["sky", "sea"], ["sky", "sea"], ["cat"]]
    assert CommonestWords(top=2).fit(groups, y).predict(["b"]) == [["sky", "sea"]]
    assert CommonestInGroup(top=2).fit(groups, y).predict(["b", "new"]) == [["cat", "sky"], ["sky", "sea"]]
    names = [f"{number}.jpg" for number in range(900)]
    drawn, other = (RandomWords(top=1, random_state=seed).fit(groups, y).predict(names) for seed in (0, 1))
    assert np.unique(drawn, return_counts=True)[1] == pytest.approx([300] * 3, abs=50)
    assert drawn != other


def test_thinning_keeps_one_region_of_each_stretch():
    kept = thinned(np.arange(569), 32, 0)
    assert (kept * 32 // 569).tolist() == pytest.approx(list(range(32)), abs=1)
    assert len(set(kept)) == 32
    assert len(thinned(np.arange(20), 32, 0)) == 20


def test_mbrm_holds_no_copy_of_the_training_regions():
    x = list(np.random.default_rng(0).random((2000, 40, 100), np.float32))
    tracemalloc.start()
    MBRM(beta=0.1, mu=1e6).fit(x, np.arange(2000) % 4).predict(x[:2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 40 * 100 * 4 / 3


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MBRM(beta=0), "beta cannot be 0. Give a number above 0, or a list"),
        (MBRM(mu=[]), r"mu cannot be \[\]"),
        (MBRM(regions=[8, 16]), "regions cannot be"),
        (SML(floor=float("nan")), "floor cannot be nan"),
        (SVM(kernel="poly"), "Give rbf or linear"),
        (JEC(neighbours=2.5), "whole number"),
        (JEC(parts=[2, 2]), "do not fit features of 5 values"),
        (SVM(scaling="log"), "standard or root or decorrelated or none"),
    ],
)
def test_a_wrong_setting_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*collection(10, False))


def test_wrong_features_and_labels_are_named(monkeypatch):
    x, y = collection(10, True)
    with pytest.raises(NotFittedError):
        MBRM().predict(x)
    for features, labels, message in (
        (x, y[:9], "X has 10 images, and y has 9"),
        ([*x[:9], x[9][:, :4]], y, "Image 9 has float32 of the shape"),
        ([*x[:9], x[9] * np.nan], y, "image 9 hold NaN"),
        (x, np.zeros((10, 3)), "No training image has a word"),
        (x, np.full((10, 3), 0.5), "fractions"),
        (x, np.tile([-1, 1, -1], (10, 1)), "values other than 0 and 1"),
        (x, [["yes", "no", "no"]] * 10, "values other than 0 and 1"),
    ):
        with pytest.raises(InputError, match=message):
            MBRM().fit(features, labels)
    with pytest.raises(InputError, match="fitted on regions, and is given whole images"):
        MBRM().fit(x, y).predict(np.zeros((2, 5)))
    monkeypatch.setattr(svm, "MAX_KERNEL_IMAGES", 9)
    with pytest.raises(InputError, match="Set kernel to linear"):
        SVM().fit(x, y)


def test_a_matrix_of_labels_is_one_whatever_its_type():
    x, kind = collection(12, False, kinds=3)
    frame = pd.DataFrame(np.eye(3, dtype=int)[kind])
    for y in (frame.convert_dtypes().mask(frame == 0), frame.astype({0: bool}), frame.astype(str).to_numpy().tolist()):
        assert np.array_equal(JEC(top=1).fit(x, y).predict(x), frame)
    with pytest.raises(InputError, match="y does not match"):
        JEC().fit(x, frame).score(x, frame[[0, 1]])


@pytest.mark.parametrize("seed", range(4))
def test_a_group_of_most_images_is_never_held_out(seed):
    ((rest, tried),) = held_out_parts(100, 500, np.array([None] * 10 + ["b"] * 90), seed)
    assert (len(rest), tried.tolist()) == (90, list(range(10)))


def test_tuning_that_finds_nothing_says_so():
    x, y = collection(20, True)
    with pytest.warns(InputWarning, match="used untuned"):
        MBRM().fit(pd.Series(x), y, groups=y)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_scores_that_overflow_are_refused_and_a_failed_fit_leaves_no_model():
    x, y = collection(10, True)
    model = MBRM(beta=1e-40, mu=1).fit(x, y)
    with pytest.raises(InputError, match="overflow"):
        model.predict(x)
    with pytest.raises(InputError):
        model.fit(x, y[1:])
    with pytest.raises(NotFittedError):
        model.predict(x)
