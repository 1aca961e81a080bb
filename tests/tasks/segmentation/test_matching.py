"""The pairing rules, panoptic quality and the table of lesions, against plain definitions and hand calculations."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import fairmark
from fairmark import InputError
from fairmark.core.assignment import cheapest, linked
from fairmark.io import journal
from tests.support import EMPTY, affine, at, boxes, save, save_all, score
from tests.tasks.segmentation.test_lesions import ANSWER, TRUTH
from tests.tasks.segmentation.test_properties import pairs


@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(0, 80))
def test_linked_nodes_are_numbered_as_scipy_numbers_them(seed, nodes, links):
    ends = np.random.default_rng(seed).integers(nodes, size=(2, links))
    expected = connected_components(coo_array((np.ones(links), ends), shape=(nodes, nodes)), directed=False)[1]
    assert linked(*ends, nodes).tolist() == expected.tolist()


@given(st.integers(0, 2**32), st.integers(1, 9), st.floats(0.1, 0.8))
def test_the_cheapest_pairs_gain_as_much_as_scipys(seed, size, share):
    random = np.random.default_rng(seed)
    gains = random.uniform(0.1, 1, (size, size + 1)).round(random.choice([1, 9])) * (
        random.random((size, size + 1)) < share
    )
    rows, columns = gains.nonzero()
    kept = cheapest(rows, columns, 1 - gains[rows, columns], 1.0, gains.shape)
    assert len(set(rows[kept])) == len(set(columns[kept])) == len(kept)
    assert gains[rows[kept], columns[kept]].sum() == pytest.approx(gains[linear_sum_assignment(gains, True)].sum())


@given(pairs(), st.integers(0, 2))
def test_dilated_lesions_take_every_component_that_touches_them(pair, dilation):
    truth, submission, _ = pair
    full, edges = (ndimage.generate_binary_structure(truth.ndim, reach) for reach in (3, 2))
    reach, lesions = ndimage.label(ndimage.binary_dilation(truth, edges, dilation) if dilation else truth, full)
    components, false = ndimage.label(submission, full)
    dice, touched = [], set()
    for lesion in range(1, lesions + 1):
        touched |= (partners := set(components[reach == lesion]) - {0})
        own, answer = truth & (reach == lesion), np.isin(components, list(partners))
        dice.append(2 * (own & answer).sum() / (own.sum() + answer.sum()))
    value = score(truth, submission, f"lesion_dice(pairing=any,dilation={dilation})").values.item()
    assert value == pytest.approx(sum(dice) / (lesions + false - len(touched)))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("lesion_hd", (4 + 2 + 2 * np.hypot(48, np.hypot(24, 24))) / 4),
        ("lesion_hd(penalty=100)", (4 + 2 + 200) / 4),
        ("lesion_hd(over=pairs)", (4 + 2) / 2),
        ("lesion_hd(over=pairs,spacing=reversed)", (2 + 1) / 2),
        ("lesion_nsd@4", 2 / 4),
        ("lesion_f1(found_dice=0.7)", 0),
        ("lesion_f1(over_volume=16)", 2 / 3),
        ("lesion_f1(min_volume=16)", 2 / 4),
        ("lesion_f1(under_volume=16)", 2 / 3),
        ("lesion_f1(min_volume=200,no_lesion=skip)", np.nan),
        ("lesion_count_difference", 0),
        ("false_positive_volume", 0.054),
        ("false_negative_volume", 0.016),
        ("sq", 0.5),
        ("rq", 2 / 3),
        ("pq", 1 / 3),
        ("pq(overlap=0.500001)", 0),
    ],
)
def test_three_lesions_by_hand(metric, expected):
    assert score(TRUTH, ANSWER, metric, spacing=(2, 1, 1)).values.item() == pytest.approx(expected, nan_ok=True)


# Two cells that touch, and a third. The submission numbers them otherwise, shortens one, and adds a fourth.
CELLS = boxes(at[0:4, 0:4], at[4:8, 0:4], at[12:14, 12:14], shape=(20, 20), labels=[1, 2, 3])
GUESS = boxes(at[0:4, 0:4], at[4:7, 0:4], at[17:, 17:], shape=(20, 20), labels=[255, 1, 40])


def test_an_instance_maps_labels_are_objects_whatever_their_numbers():
    scores = score(CELLS, GUESS, "pq,sq,rq,lesion_dice", instances="labels")
    assert scores.targets == ("objects",)
    assert scores.values.ravel() == pytest.approx([0.875 * 2 / 3, 0.875, 2 / 3, (1 + 6 / 7) / 4])
    assert score(CELLS > 0, GUESS > 0, "rq").value("rq") == 0.5


def test_several_labels_are_refused_until_it_is_said_what_they_are():
    with pytest.raises(InputError, match=r"--instances labels .*, or --instances components"):
        score(CELLS, CELLS, "pq")
    assert score(CELLS, CELLS, "pq", instances="components").targets == ("1", "2", "3")
    assert score(CELLS, CELLS, "pq", labels={"a": 1, "b": [2, 3]}).value("pq") == 1
    with pytest.raises(InputError, match="A dilation joins components"):
        score(CELLS, CELLS, "lesion_dice(dilation=1)", instances="labels")


def test_the_table_has_each_lesion_and_false_component_with_its_size_and_place():
    matrix = affine((2, 1, 1), origin=(100, 0, -5))
    for folder, labels in {"truth": TRUTH, "team": ANSWER}.items():
        save(f"{folder}/a.nii.gz", labels, matrix)
    table = score(metrics="dice,lesion_dice(min_size=2),lesion_f1").evidence["lesions"]
    assert table.drop("algorithm", "case", "target", "rules").rows() == [
        (1, "found", 64, 128, 1.5, 1.5, 1.5, 103, 1.5, -3.5, 2 / 3, 1),
        (2, "missed", 8, 16, 10.5, 0.5, 0.5, 121, 0.5, -4.5, 0, 0),
        (3, "not counted", 1, 2, 20, 20, 20, 140, 20, 15, 0, 0),
        (4, "false", 27, 54, 11, 11, 11, 122, 11, 6, None, None),
    ]
    assert table["rules"][0] == "connectivity=26,pairing=most,min_size=2" and not score().evidence


def test_results_that_were_paired_differently_are_not_shown_side_by_side():
    asked = {"a": "lesion_f1", "b": "lesion_dice,lesion_f1", "c": "lesion_dice(overlap=0.9),lesion_f1"}
    a, b, c = (score({"x": TRUTH}, {name: {"x": ANSWER}}, metrics) for name, metrics in asked.items())
    pages = [fairmark.rank([a, other], metrics="lesion_f1").save("r").read_text("utf-8") for other in (b, c)]
    assert ["by lesion size" in page for page in pages] == [True, False]


@pytest.mark.parametrize("order", "CF")
def test_places_are_in_an_arrays_own_axes(order):
    mask = np.asarray(boxes(at[1, 4:7], shape=(3, 9)), order=order)
    assert score(mask, mask, "lesion_f1").evidence["lesions"]["i", "j", "k", "r", "volume"].rows() == [
        (1, 5, None, None, None)
    ]


def test_a_lost_case_misses_every_lesion_also_when_the_run_is_resumed(monkeypatch):
    monkeypatch.setattr(journal, "WRITE_AFTER", 0)
    save_all("truth", a=TRUTH, b=TRUTH, healthy=EMPTY)
    save_all("whole", a=ANSWER, b=TRUTH, healthy=ANSWER)
    for name in ("lacking", "too"):
        save_all(name, a=ANSWER, healthy=EMPTY)
    first, again = (score("truth", ["lacking", "whole", "too"], "lesion_f1", out="result") for _ in range(2))
    table = first.evidence["lesions"]
    assert table.equals(again.evidence["lesions"]) and table.equals(
        pl.read_csv("result/evidence/lesions.csv", schema=table.schema)
    )
    assert table.filter(algorithm="too", case="b")["outcome"].to_list() == ["missed"] * 3
    assert table.filter(algorithm="whole", case="healthy")["outcome"].to_list() == ["false"] * 3


def test_the_report_shows_detection_by_size():
    save_all("truth", a=TRUTH, b=TRUTH)
    save_all("team", a=ANSWER, b=TRUTH)
    scores = score(metrics="lesion_f1", out="result")
    *_, table = fairmark.tasks.task_of("segmentation").figures(scores)
    assert list(zip(*table.columns.values(), strict=True)) == [
        ("1", "1 to 10 mm³", "team", 4, 3, 0.75, 0),
        ("1", "10 to 100 mm³", "team", 2, 2, 1, 1),
    ]
    assert "Detection by lesion size" in fairmark.write_report("result").read_text("utf-8")
    assert Path("result/evidence/lesions.csv").is_file()


def test_an_instance_map_may_hold_more_labels_than_a_label_map():
    cells = np.kron(np.arange(1, 3601).reshape(60, 60), np.ones((4, 4), int))
    assert score(cells, np.roll(cells, 1, axis=0) + 7, "sq", instances="labels").value("sq") == pytest.approx(0.6)
