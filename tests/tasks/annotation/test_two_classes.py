"""A single column of probabilities. In every table here a is negative, b is a false alarm, and c and d are found."""

import pytest

from fairmark import InputError
from tests.support import said, write
from tests.words import annotate, given

PROBABILITIES, LOGITS, ANSWERS = (0.1, 0.6, 0.55, 0.9), (-2, 0.4, 0.2, 3), (0, 1, 1, 1)


def table(name, **columns):
    rows = zip("abcd", *columns.values(), strict=True)
    return write(name, "".join(",".join(map(str, row)) + "\n" for row in [("image", *columns), *rows]))


def truth(no, yes):
    return table("t.csv", label=(no, no, yes, yes))


@pytest.mark.parametrize(
    ("no", "yes", "columns"),
    [
        ("benign", "malignant", {"malignant": PROBABILITIES}),
        ("benign", "malignant", {"Benign": [1 - p for p in PROBABILITIES]}),
        ("benign", "malignant", {"prob_malignant": PROBABILITIES}),
        ("benign", "malignant", {"malignant_logit": LOGITS}),
        ("benign", "malignant", {"malignant": ("10%", "60%", "55%", "90%")}),
        ("benign", "malignant", {"word": ["malignant"] * 4, "score": PROBABILITIES}),
        ("benign", "malignant", {"label": ("benign", "benign", "malignant", "malignant"), "malignant": PROBABILITIES}),
        ("benign", "malignant", {"pred": ("benign", *["malignant"] * 3), "prob": PROBABILITIES}),
        *(
            (0, 1, {name: PROBABILITIES})
            for name in ("prob", "score", "Probability", "y_pred", "label", "target", "1", "p1")
        ),
        (0, 1, {"prob_0": [1 - p for p in PROBABILITIES]}),
        (0, 1, {"y_true": (0, 0, 1, 1), "y_score": PROBABILITIES}),
        (0, 1, {"pred": ANSWERS, "logit": LOGITS}),
        (-1, 1, {"score": LOGITS}),
        (0, 1, {"score": (-3, 2, 1, 5)}),
        (0, 1, {"label": ANSWERS, "prob": PROBABILITIES}),
        ("benign", "malignant", {"is_malignant": PROBABILITIES}),
        ("No", "Yes", {"prob": PROBABILITIES}),
        ("False", "True", {"logit": LOGITS}),
        ("no_tumour", "tumour", {"confidence": PROBABILITIES}),
    ],
)
def test_one_column_is_one_classs_probability(no, yes, columns):
    scores = annotate(table("s.csv", **columns), truth(no, yes))
    assert given(scores) == {"a": [str(no)], "b": [str(yes)], "c": [str(yes)], "d": [str(yes)]}
    # Each class's images come first and third in its ranking.
    assert (scores.value("map"), said(scores)) == (pytest.approx((1 + 2 / 3) / 2), "")


@pytest.mark.parametrize(
    ("no", "yes", "columns"),
    [
        ("benign", "malignant", {"malignant": ANSWERS}),
        ("benign", "malignant", {"malignant": ("", "x", "x", "x")}),
        ("benign", "malignant", {"benign": ("TRUE", "FALSE", "FALSE", "FALSE")}),
        ("no", "yes", {"prediction": ANSWERS}),
        (0, 1, {"label": ("False", "True", "True", "True")}),
        (0, 1, {"target": ANSWERS}),
    ],
)
def test_a_no_to_one_class_is_a_yes_to_the_other(no, yes, columns):
    scores = annotate(table("s.csv", **columns), truth(no, yes))
    assert (scores.value("precision"), scores.value("recall")) == pytest.approx(((1 + 2 / 3) / 2, 0.75))


@pytest.mark.parametrize(
    "columns", [{"tumour": PROBABILITIES}, {"prob": PROBABILITIES}, {"tumour": LOGITS}, {"pred": ANSWERS}]
)
def test_a_truths_only_word_is_not_given_to_everyone(columns):
    scores = annotate(table("s.csv", **columns), table("t.csv", tumour=(0, 0, 1, 1)))
    assert (scores.value("precision"), scores.value("recall")) == pytest.approx((2 / 3, 1))


def test_probabilities_in_memory_are_read_alike():
    answer = {image: {"sick": p} for image, p in zip("abcd", PROBABILITIES, strict=True)}
    assert annotate(answer, truth("well", "sick")).value("recall") == 0.75


def test_a_threshold_parts_the_two_classes_whoever_states_it():
    expected = {"a": ["0"], "b": ["0"], "c": ["0"], "d": ["1"]}
    assert given(annotate(table("s.csv", prob=PROBABILITIES), truth(0, 1), threshold=0.8)) == expected
    assert given(annotate(table("s.csv", pred=(0, 0, 0, 1), prob=PROBABILITIES), truth(0, 1))) == expected


def test_the_confidence_in_an_answer_is_not_one_classs_probability():
    answer = table("s.csv", label=(0, 1, 1, 1), confidence=(0.9, 0.6, 0.55, 0.9))
    assert given(annotate(answer, truth(0, 1))) == {"a": ["0"], "b": ["1"], "c": ["1"], "d": ["1"]}


def test_low_confidences_beside_a_label_that_is_not_the_truth_are_scores():
    answer = table("s.csv", label=(0, 1, 1, 1), confidence=(0.4, 0.9, 0.3, 0.9))
    assert given(annotate(answer, truth(0, 1))) == {"a": ["0"], "b": ["1"], "c": ["1"], "d": ["1"]}


def test_an_empty_cell_is_no_answer_of_the_other_class():
    assert given(annotate(table("s.csv", sick=(0, "", 1, 1)), truth("well", "sick")))["b"] == []


@pytest.mark.parametrize(
    ("classes", "columns", "words"),
    [
        (("cat", "dog"), {"prob": PROBABILITIES}, "may belong to either class, cat or dog"),
        ((1, 2), {"score": PROBABILITIES}, "may belong to either class"),
        ((0, 1), {"p_healthy": PROBABILITIES}, "does not say which word"),
        ((0, 1), {"label": (0, 0, 1, 1), "prob": PROBABILITIES}, "label may be a copy of the truth"),
    ],
)
def test_a_column_with_two_readings_is_refused(classes, columns, words):
    with pytest.raises(InputError, match=words):
        annotate(table("s.csv", **columns), truth(*classes))


def test_scores_on_any_scale_have_a_map():
    assert annotate(table("s.csv", sick=(1, 4, 3, 5)), truth("well", "sick"), metrics="map").value(
        "map"
    ) == pytest.approx(5 / 6)


def test_a_copy_of_a_truths_only_word_beside_a_probability_is_refused():
    with pytest.raises(InputError, match="answers in both target and prob"):
        annotate(table("s.csv", target=(0, 0, 1, 1), prob=PROBABILITIES), table("t.csv", target=(0, 0, 1, 1)))


def test_an_image_without_a_label_leaves_two_classes_two():
    answers = given(annotate(table("s.csv", prob=PROBABILITIES), table("t.csv", label=(0, "", 1, 1))))
    assert answers == {"a": ["0"], "b": ["1"], "c": ["1"], "d": ["1"]}
