"""Files that mean the same give the same values, and those that can be read in two ways are refused."""

import numpy as np
import pandas as pd
import pytest

import fairmark
from fairmark.tasks.classification import tables
from tests.support import pack, said, write

TWO = "case,class a,benign b,benign c,malignant d,malignant"
BITS = "case,class a,0 b,0 c,1 d,1"
PETS = "case,class a,cat b,cat c,dog d,dog"
THREE = "case,class a,cat b,dog c,fox d,fox"
SCORES = "case,score a,0.1 b,0.4 c,0.35 d,0.8"
LOGITS = "case,cat,dog,fox a,9,8.9,-5 b,1,0,-2 c,-1,-1,3 d,0,0,1"


def score(truth, given, **options):
    files = (write(name, text.replace(" ", "\n")) for name, text in (("truth.csv", truth), ("team.csv", given)))
    return fairmark.score("classification", *files, **options)


@pytest.mark.parametrize(
    ("truth", "given", "options"),
    [
        (TWO, SCORES, {}),
        (TWO, "case,prediction d,0.8 c,0.35 b,0.4 a,0.1", {}),
        (TWO, "case,p_benign a,0.9 b,0.6 c,0.65 d,0.2", {}),
        (TWO, "case,Malignant,Benign a,0.1,0.9 b,0.4,0.6 c,0.35,0.65 d,0.8,0.2", {}),
        (TWO, "case,logit a,-3 b,-0.1 c,-0.2 d,2", {}),
        (TWO, "case,logit_benign,logit_malignant a,12,9 b,0.1,0 c,5.2,5 d,-7,-5", {}),
        (TWO, "case,score a,-3 b,-0.1 c,-0.2 d,2", {"scores": "logits"}),
        (TWO, "case,score a,10 b,40 c,35 d,80", {"threshold": 80}),
        (TWO, "case,prediction,confidence a,benign,0.9 b,benign,0.6 c,benign,0.65 d,malignant,0.8", {}),
        (TWO, "image,y_true,y_prob,fold x/a.png,0,0.1,1 x/b.png,0,0.4,1 x/c.png,1,0.35,2 x/d.png,1,0.8,2", {}),
        ("case,class a,0 b,0 c,1 d,1", "case,y_true,y_prob a,0,0.1 b,0,0.4 c,1,0.35 d,1,0.8", {}),
        ("case,class a,0 b,0 c,1 d,1", "case,False,True a,0.9,0.1 b,0.6,0.4 c,0.65,0.35 d,0.2,0.8", {}),
        (PETS, SCORES, {"positive": "dog"}),
        (TWO, ",x a,0.1001 b,0.4001 c,0.3501 d,0.8001", {}),
        (TWO, ",0 a,0.1 b,0.4 c,0.35 d,0.8", {}),
        (TWO, "case,.pred_benign,.pred_malignant a,0.9,0.1 b,0.6,0.4 c,0.65,0.35 d,0.2,0.8", {}),
        (BITS, "filename,index,prob a.jpg,0,0.9 b.jpg,0,0.6 c.jpg,0,0.65 d.jpg,1,0.8", {}),
        (BITS, "index,case,prob 0,a,0.1 1,b,0.4 2,c,0.35 3,d,0.8", {}),
        (BITS, "case,class,prediction_label,prediction_score a,0,0,0.9 b,0,0,0.6 c,1,0,0.65 d,1,1,0.8", {}),
        ("id,cactus,Usage a,0,Public b,0,Private c,1,Public d,1,Private", SCORES, {}),
        (",benign,malignant a,True,False b,True,False c,False,True d,False,True", SCORES, {}),
        ("image,benign,malignant a,1.0,0.0 b,1.0,0.0 c,0.00e+00,1.00e+00 d,0.0,1.0", SCORES, {}),
        ("id,age,melanoma a,50,0 b,61,0 c,7,1 d,8,1", "id,melanoma a,0.1 b,0.4 c,0.35 d,0.8", {"column": "melanoma"}),
        ("case,class a,FALSE b,FALSE c,TRUE d,TRUE", "case,p1 a,0.1 b,0.4 c,0.35 d,0.8", {}),
    ],
)
def test_two_classes_in_any_form(truth, given, options):
    scores = score(truth, given, **options)
    assert [scores.value(name) for name in ("auroc", "sensitivity", "specificity")] == [0.75, 0.5, 1]
    assert not scores.problems


@pytest.mark.parametrize(
    ("truth", "given", "options", "message"),
    [
        (BITS, ",0 a,0.1 b,0.4 c,0.35 d,0.8", {}, "the column 0 may be the score of the class 0"),
        (BITS, "case,prob_negative a,0.9 b,0.6", {}, "which class the column prob_negative scores"),
        (TWO, "case,probBenign a,0.9 b,0.6", {}, "which class the column probBenign scores"),
        (TWO, "case,prob_0 a,0.9 b,0.6", {}, "numbers its column.*--classes"),
        (TWO, "file,index,prob a,0,0.9 b,0,0.6 c,1,0.7", {}, "'0' is a number.*--classes"),
        (BITS, "case,top1,confidence a,0,0.9 b,0,0.6 c,1,0.7", {}, "may be for the class in top1"),
        (PETS, "case,label,resnet a,cat,cat b,cat,dog c,dog,dog", {}, "copy of the truth next to resnet"),
        (BITS, "case,target,oof a,0,0.1 b,0,0.4 c,1,0.35", {}, "copy of the truth next to oof"),
        (",class 0,0 1,1 2,1", ",score 1,0.1 2,0.8 3,0.9", {}, "from 1, and the truth from 0"),
        (",class 2,0 7,1 1,1", ",score 0,0.1 1,0.8 2,0.9", {}, "only numbers its rows"),
        (BITS, "0,0.912,0.088 1,0.6,0.4", {}, "has no header"),
        (PETS, SCORES, {}, "do not say which class is positive.*--positive dog"),
        ("case,class a,1 b,1 c,2 d,2", SCORES, {}, "--positive 2"),
        (PETS, "case,prediction a,cat b,cat c,cat d,dog", {"metrics": "f1"}, "f1 depends on the positive class"),
        (TWO, "case,prediction a,0 b,0 c,1 d,1", {}, "line 2: '0' is a number.*--classes"),
        (THREE, "case,p0,p1,p2 a,1,0,0", {}, "numbers its columns.*--classes"),
        (THREE, "case,prediction a,cat b,dgo", {}, "team.csv, line 3: 'dgo' is not a class"),
        (THREE, "case,cat,dog,fax a,1,0,0", {}, r"no column for the class fox, and has fax \(nearest: fox\)"),
        (THREE, "case,cat,dog,fox,owl a,0.2,0.1,0.1,0.6", {}, "numbers under owl"),
        (THREE, LOGITS, {}, "--scores logits.*--scores raw"),
        (TWO, "case,score a,1 b,4 c,3 d,8", {"metrics": "brier"}, "not probabilities, so brier"),
        (TWO, "case,score a,1 b,4 c,3 d,8", {"metrics": "f1"}, "a threshold is needed.*--threshold"),
        (TWO, "case,probability a,0.1 b,40", {}, "line 3: 40 is given as a probability"),
        (TWO, "case,benign,malignant a,0.9,0.4 b,0.2,0.3", {}, "line 2: the scores sum to 1.3"),
        (TWO, "case,label,score a,benign,0.1 c,malignant,0.35", {}, "line 3.*or a copy of the truth"),
        (TWO, "case,score a,0.1 a.png,0.2", {}, "line 3: team has already answered a.png"),
        (TWO, "case,malignant,prob a,0,0.1 c,1,0.35", {}, "any of malignant and prob may hold the scores"),
        (TWO, "case,malignant,prediction a,0,benign c,1,benign", {}, "line 3.*copy of the truth"),
        (TWO, SCORES, {"threshold": 50}, "--threshold 50 is not a probability"),
        (TWO, SCORES, {"threshold_rule": "youden"}, "a threshold is never fitted on the test set"),
        (TWO, SCORES, {"threshold_from": "truth.csv"}, "line 2: a is also a test case"),
        (TWO, "a,0.1 b,0.4", {}, "team.csv starts with the case a"),
        ("case,class 007,0 100,1", "case,score 7,0.1 100,0.9", {}, "'7' for '007'"),
        ("case,class a,1 b,1", SCORES, {}, "truth.csv, line 2: all 2 scored cases have the class 1"),
        ("case,class a,1 b,NaN c,0", SCORES, {}, "truth.csv, line 3: b has no class"),
        ("case,class a,cat b,Cat c,dog", SCORES, {}, "Spell each one way"),
        ("case,x,y2,z a,1,0,0 b,1,1,0", SCORES, {}, "line 3: 2 classes are marked"),
        ("case,target,diagnosis a,0,nevus b,1,melanoma", SCORES, {}, "--column target"),
        ("case,class,split a,0,test b,1,test z,1,train", "case,score a,0.1 b,0.2", {}, "Add --split test"),
        (THREE, "case,prediction a,cat", {"ordered": True}, "needs grades.*--classes"),
        ("case,grade a,0 b,1 c,3", "case,grade a,0", {"metrics": "kappa(weights=linear)"}, "needs grades"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(truth, given, options, message):
    with pytest.raises(fairmark.InputError, match=message):
        score(truth, given, **options)


def test_logits_are_ranked_after_softmax_and_raw_scores_as_they_are():
    # dog's own case has the raw score 0, which is below 8.9, above -1 and equal to 0.
    assert score(THREE, LOGITS, scores="raw").value("auroc", "dog") == 0.5
    # Its probability is 0.26, between 0.48 and the two others, 0.02 and 0.21.
    assert score(THREE, LOGITS, scores="logits").value("auroc", "dog") == pytest.approx(2 / 3)


def test_stated_classes_give_numbers_their_names_and_grades_their_order():
    truth, given = "case,class a,none b,mild c,severe d,severe", "case,prediction a,0 b,2 c,0 d,2.0"
    scores = score(truth, given, classes="none,mild,severe", ordered=True)
    assert (str(scores.metrics[0]), scores.value("grade_error")) == ("kappa(weights=quadratic)", 3 / 4)


def test_a_faulty_row_is_an_invalid_case():
    scores = score(TWO, SCORES.replace("0.8", "NaN"))
    assert (scores.value("auroc"), scores.problems[0].level) == (0.25, "invalid")
    assert "team.csv, line 5: a score is NaN" in said(scores)
    shares = np.eye(3)[np.arange(30) % 3]
    shares[4] = 1
    assert "row 4: its probabilities sum to 3" in said(fairmark.score("classification", np.arange(30) % 3, shares))


def test_inverted_and_renumbered_entries_are_named_and_not_corrected():
    truth = np.arange(60) % 2
    inverted = fairmark.score("classification", truth, 0.9 - 0.8 * truth)
    assert inverted.value("auroc") == 0 and "looks inverted" in said(inverted)
    renumbered = fairmark.score("classification", np.arange(60) % 3, np.arange(1, 61) % 3)
    assert renumbered.value("accuracy") == 0 and "in another order" in said(renumbered)
    assert not any(problem.safe for scores in (inverted, renumbered) for problem in scores.problems)


@pytest.mark.parametrize(("rule", "threshold"), [("youden", 0.6), ("sensitivity@1", 0.2), ("specificity@0.5", 0.6)])
def test_a_threshold_comes_from_the_validation_cases(rule, threshold):
    validation = write("v.csv", "case,class\nv,benign\nw,malignant\nx,benign\ny,malignant\nz,benign")
    given = f"{SCORES} v,0.1 w,0.2 x,0.3 y,0.6 z,0.5"
    scores = score(TWO, given, threshold_from=validation, threshold_rule=rule)
    assert (scores.cases, scores.evidence["answers"]["threshold"][0]) == (tuple("abcd"), threshold)
    assert (scores.value("sensitivity"), scores.problems) == (1 if threshold < 0.35 else 0.5, ())


def test_class_folders_and_their_zip():
    for name in ("cat/1", "cat/2", "dog/1", "dog/3"):
        write(f"pets/test/{name}.jpg", "")
    given = write("team.csv", "path,prediction\ncat/1.jpg,cat\n2,dog\ndata/dog/1.jpg,dog\n3.jpg,dog\n")
    for truth in ("pets", pack("pets.zip", "pets")):
        assert fairmark.score("classification", truth, given).value("accuracy") == 0.75


def test_data_in_memory():
    truth = pd.Series(["dog", "cat", "fox", "fox"], [3, 0, 2, 1])
    shares = np.array([[0.1, 0.8, 0.1], [0.5, 0.2, 0.3], [0.2, 0.2, 0.6], [0.7, 0.1, 0.2]])
    frame, labels = pd.DataFrame(shares, truth.index, ["cat", "dog", "fox"]), ["dog", "cat", "fox", "cat"]
    scores = fairmark.score("classification", truth, {"array": shares, "frame": frame, "list": labels})
    assert [scores.value("accuracy", algorithm=name) for name in scores.algorithms] == [0.75] * 3
    by_case = fairmark.score(
        "classification", dict(zip("abcd", truth, strict=True)), dict(zip("abcd", labels, strict=True))
    )
    assert by_case.value("accuracy") == 0.75


def test_arrays_follow_scikit_learns_order_of_classes_and_may_hold_ratings():
    assert fairmark.score("classification", ["2", "10", "3"], np.eye(3)[[1, 0, 2]]).value("accuracy") == 1
    assert fairmark.score("classification", [0, 0, 1, 1], [1, 4, 3, 5]).value("auroc") == 0.75


def test_a_table_of_many_blocks_keeps_its_values_and_its_lines(monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK", 256)
    truth = "case,class " + " ".join(f"c{n},{n % 2}" for n in range(200))
    given = "case,score " + " ".join(f"c{n},{'' if n == 150 else 0.2 + n % 2 / 2}" for n in range(200))
    scores = score(truth, given)
    assert scores.value("accuracy") == 199 / 200 and "team.csv, line 152:" in said(scores)


def test_a_series_is_matched_by_its_index_and_by_position_only_where_one_side_counts_rows():
    truth, given = pd.Series([0, 0, 1, 1], list("abcd")), pd.Series([0.1, 0.4, 0.35, 0.8], list("abcd"))
    split = truth.set_axis([7, 2, 9, 0])
    for true, submitted in (
        (truth, given[::-1]),
        (write("truth.csv", BITS.replace(" ", "\n")), given[::-1]),
        (split, given.reset_index(drop=True)),
        (split.to_frame("label"), pd.DataFrame({"prob": given.to_numpy()})),
        (truth.to_numpy(), given.set_axis(split.index)),
        (truth.to_numpy(), given.to_numpy(object)),
    ):
        assert fairmark.score("classification", true, submitted).value("auroc") == 0.75
    truth, shuffled = truth.reset_index(drop=True), given.reset_index(drop=True)[::-1]
    with pytest.raises(fairmark.InputError, match="by index or by position"):
        fairmark.score("classification", truth, shuffled)
    assert fairmark.score("classification", truth, shuffled.rename_axis("case")).value("auroc") == 0.75


def test_an_array_is_refused_where_scikit_learn_would_take_it_for_the_negative_class():
    truth, given = ["normal", "normal", "covid", "covid"], [0.1, 0.4, 0.35, 0.8]
    with pytest.raises(fairmark.InputError, match=r"may score covid.*or normal"):
        fairmark.score("classification", truth, given)
    assert fairmark.score("classification", truth, given, positive="covid").value("auroc") == 0.75


def test_a_confidence_is_that_of_the_prediction_even_if_no_case_is_called_positive():
    assert score(BITS, "case,prediction,prob a,0,0.9 b,0,0.6 c,0,0.65 d,0,0.55").value("auroc") == 0.75
