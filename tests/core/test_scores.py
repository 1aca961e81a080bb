import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark import InputError, Scores
from fairmark.core.combine import mean_over_cases
from fairmark.core.metric import Definition, Metric
from fairmark.core.status import NO_ROW, Status
from fairmark.tasks.segmentation.metrics import CATALOGUE

DICE = CATALOGUE.read("dice")


def organs(**fields):
    values = np.array([[0.2, 1.0], [0.4, np.nan], [0.9, np.nan]]).reshape(1, 3, 2, 1)
    statuses = np.where(np.isnan(values), Status.ABSENT, Status.OK).astype(np.uint8)
    return Scores("segmentation", ("a",), ("007", "2", "3"), ("liver", "tumour"), (DICE,), values, statuses, **fields)


def test_all_is_the_mean_of_the_targets_means():
    assert organs().value("dice", "liver") == pytest.approx(0.5)
    assert organs().value("Dice") == pytest.approx(0.75)


def test_case_weights_give_a_resample():
    means = mean_over_cases(organs(), "a", DICE, np.array([[2.0, 0, 1], [0, 1, 2]]))
    assert means["liver"] == pytest.approx([1.3 / 3, 2.2 / 3])
    assert means["all"] == pytest.approx([(1.3 / 3 + 1) / 2, 2.2 / 3])


def test_summary_gives_spread_and_counts():
    liver, tumour, overall = organs().summary().rows(named=True)
    spread = [liver[name] for name in ("n", "sd", "min", "q1", "median", "q3", "max")]
    assert spread == pytest.approx([3, 0.13**0.5, 0.2, 0.3, 0.4, 0.65, 0.9])
    assert (tumour["n"], tumour["sd"], tumour["ok"], tumour["absent"]) == (1, None, 1, 2)
    assert (overall["target"], overall["n"], overall["ok"]) == ("all", 3, 4)


def test_by_adds_rows_after_the_overall_ones():
    summary = organs(strata={"site": np.array([["x", "y", "y"]], object)}, by=("site",)).summary()
    rows = summary.filter(target="liver").select("site", pl.col("value").round(9), "n").rows()
    assert rows == [(None, 0.5, 3), ("x", 0.2, 1), ("y", 0.65, 2)]


def test_table_keeps_ids_as_text_and_empty_values_as_null():
    assert organs().table().rows()[:4:3] == [
        ("a", "007", "liver", "dice", 0.2, "ok"),
        ("a", "2", "tumour", "dice", None, "absent"),
    ]


def test_asking_for_what_was_not_scored_names_what_was():
    with pytest.raises(InputError, match="liver, tumour and all"):
        organs().value("dice", "spleen")


def test_a_pooled_metric_is_summarised_and_stored_from_its_evidence():
    def pooled_recall(scores, algorithm, metric, weights):
        lesions = scores.evidence["lesions"]
        counts = weights[:, [scores.cases.index(case) for case in lesions["case"]]]
        return {"all": counts @ lesions["found"].to_numpy() / counts.sum(axis=1)}

    recall = Metric(Definition("recall", "", "", "higher", 1, 0, combine=pooled_recall))
    lesions = pl.DataFrame({"case": ["a", "a", "a", "b"], "found": [1, 1, 1, 0]})
    values, statuses = np.full((1, 2, 1, 1), np.nan), np.full((1, 2, 1, 1), NO_ROW, np.uint8)
    scores = Scores("toy", ("x",), ("a", "b"), ("all",), (recall,), values, statuses, evidence={"lesions": lesions})
    assert scores.table().is_empty()
    assert scores.summary().select("target", "value", "n").rows() == [("all", 0.75, 2)]
    fairmark.rank(scores, out="out")
    assert pl.read_csv("out/evidence/lesions.csv").equals(lesions)
