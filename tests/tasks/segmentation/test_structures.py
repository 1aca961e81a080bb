import numpy as np
import pytest

from fairmark import InputError
from fairmark.tasks.segmentation.structures import load_labels
from tests.support import CUBE, at, boxes, cells, measure, save_all, score, write

# A kidney of 600 voxels beside a tumour of 400, where the submission draws the border two slices early.
TRUTH = boxes(at[4:10, 4:14, 4:14], at[10:14, 4:14, 4:14], labels=[1, 2])
ANSWER = boxes(at[4:8, 4:14, 4:14], at[8:14, 4:14, 4:14], labels=[1, 2])


def test_a_merged_group_has_no_surface_inside_it():
    scores = score(TRUTH, ANSWER, ["dice", "hd"], spacing=(1, 1, 1), labels={"kidney": "1 + 2", "tumour": 2})
    assert scores.targets == ("kidney", "tumour")
    assert scores.values.ravel().tolist() == [1, 0, 0.8, 2]


def test_a_label_that_no_name_mentions_keeps_its_number():
    assert score(TRUTH, ANSWER, labels={2: "tumour"}).targets == ("tumour", "1")


def test_a_group_may_name_structures_and_files():
    assert score(TRUTH, ANSWER, labels={"a": 1, "b": 2, "both": "a + b"}).value("dice", "both") == 1
    for side, array in (("truth", TRUTH), ("team", ANSWER)):
        save_all(f"{side}/c", left=(array == 1).astype("u1"), right=(array == 2).astype("u1"))
    assert cells(score(labels={"lungs": ["left", "right"]})) == {("c", "lungs"): (1, "ok")}
    with pytest.raises(InputError, match=r"rigth \(nearest: right\)"):
        score(labels={"lungs": ["left", "rigth"]})


def test_a_bare_nsd_takes_each_structures_tolerance_and_a_number_overrides_it():
    labels = {"kidney": {"labels": 1, "tolerance": 2}, "tumour": {"labels": 2, "tolerance": 0.5}}
    scores = score(TRUTH, ANSWER, ["nsd", "nsd@2", "nsd@0.5"], spacing=(1, 1, 1), labels=labels)
    assert scores.value("nsd", "kidney") == scores.value("nsd@2", "tumour") == 1
    assert scores.value("nsd", "tumour") == scores.value("nsd@0.5", "tumour") < 1
    with pytest.raises(InputError, match="gives none for 2"):
        measure(TRUTH, ANSWER, "nsd", labels={"kidney": labels["kidney"]})


@pytest.mark.parametrize("ignore", [2, -100])
def test_ignored_voxels_count_for_nothing(ignore):
    truth = np.where(TRUTH == 2, ignore, TRUTH.astype(int))
    answer = CUBE | boxes(at[20:22, :5, :5])
    scores = score(truth, answer, ["dice", "specificity"], labels={"ignore": ignore})
    assert scores.targets == ("1",)
    assert scores.values.ravel() == pytest.approx([1200 / 1250, 1 - 50 / (24**3 - 1000)])
    assert measure(truth, CUBE, "hd", labels={"ignore": ignore}) == 0


def test_nnunets_regions_score_as_merged_groups():
    text = '{"labels": {"background": 0, "whole": [1, 2], "core": [2], "ignore": 3}, "regions_class_order": [1, 2]}'
    assert cells(score(TRUTH, ANSWER, labels=write("dataset.json", text))) == {
        ("case", "whole"): (1, "ok"),
        ("case", "core"): (0.8, "ok"),
    }


def test_the_visceral_preset_has_its_radlex_ids():
    ids = {structure.name: structure.members[0] for structure in load_labels("visceral")[0].structures}
    assert len(set(ids.values())) == 20
    assert (ids["liver"], ids["right_lung"], ids["left_lung"], ids["left_rectus_abdominis"]) == (58, 1302, 1326, 40358)
