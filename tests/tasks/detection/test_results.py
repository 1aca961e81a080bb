"""Detections ranked, stored, joined and reported."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark import InputError
from tests.points import detect, fcsv, lesion, table
from tests.report.test_page import words
from tests.support import at, boxes, column, command, pair, said, save

SCANS = [f"s{n}" for n in range(7)]
TRUTH = {scan: [(20 * k, 0, 0, 6 + 5 * k) for k in range(n % 4)] for n, scan in enumerate(SCANS)}


def answers(seed, skill):
    random = np.random.default_rng(seed)
    return {
        scan: [(x, 1, 0, random.random()) for x, *_ in lesions if random.random() < skill]
        + [(0, 50, 0, random.random() / 2)] * random.integers(3)
        for scan, lesions in TRUTH.items()
    }


TEAMS = {"good": answers(1, 0.9), "poor": answers(2, 0.4)}


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["f1", "fp", "cpm"])
def test_the_test_is_that_of_scoring_every_exchange_afresh(metric):
    teams = list(TEAMS.values())
    ways = {
        str(way): {s: teams[side][s] for s, side in zip(SCANS, way, strict=True)} for way in product((0, 1), repeat=7)
    }
    values = detect(TRUTH, ways, metrics=metric).summary()["value"].to_numpy()
    gaps = np.abs(values - values[::-1])
    assert pair(fairmark.rank(detect(TRUTH, TEAMS), metrics=metric))["p"] == np.mean(gaps >= gaps[0] - 1e-12)


@pytest.mark.slow
def test_the_interval_is_that_of_scoring_each_resample_afresh():
    draws = np.random.default_rng([0, *b"bootstrap"]).integers(7, size=(100, 7))
    copies = ([{str(i): side[SCANS[s]] for i, s in enumerate(own)} for side in (TRUTH, TEAMS["poor"])] for own in draws)
    values = [detect(*sides, metrics="cpm").value("cpm") for sides in copies]
    ranking = fairmark.rank(detect(TRUTH, TEAMS), metrics="cpm", resamples=100, interval="percentile")
    ends = [column(ranking, end)["poor"] for end in ("low", "high")]
    assert ends == pytest.approx(np.nanquantile(values, [0.025, 0.975]))


def test_distance_ranks_only_on_request():
    def ranked(scores, **options):
        return fairmark.rank(scores, **options).table()["metric"].unique(maintain_order=True).to_list()

    unscored = {name: {scan: [mark[:3] for mark in own] for scan, own in team.items()} for name, team in TEAMS.items()}
    assert ranked(detect(TRUTH, unscored)) == ["f1", "precision", "recall", "consensus"]
    assert ranked(detect(TRUTH, TEAMS)) == ["cpm"]
    assert ranked(detect(TRUTH, TEAMS, rules="luna16")) == ["cpm"]
    assert ranked(detect(TRUTH, TEAMS, metrics="distance,recall")) == ["recall"]
    assert ranked(detect(TRUTH, TEAMS), metrics="distance") == ["distance"]


def test_a_folder_alone_ranks_and_reports_as_the_scores_did():
    scores = detect(TRUTH, TEAMS, out="out")
    assert fairmark.rank("out").summary().equals(fairmark.rank(scores).summary())
    before = Path("out/report.html").read_bytes()
    assert fairmark.write_report("out").read_bytes() == before


def test_results_on_different_scans_are_joined_only_on_those_in_common():
    """Leaving out a healthy scan would otherwise take its false marks away."""
    few = table("cases.csv", *SCANS[:4])
    detect(TRUTH, {"good": TEAMS["good"]}, out="whole")
    detect(TRUTH, {"poor": TEAMS["poor"]}, cases=few, out="part")
    with pytest.raises(InputError, match="poor was not scored on 3 cases that another was: s4, s5 and s6"):
        fairmark.rank(["whole", "part"])
    for metric in ("f1", "cpm", "case_recall"):
        expected = pair(fairmark.rank(detect(TRUTH, TEAMS, cases=few), metrics=metric))
        for option in ({"partial": True}, {"cases": few}):
            found = pair(fairmark.rank(["whole", "part"], metrics=metric, **option))
            assert [found[key] for key in ("difference", "n")] == pytest.approx([expected["difference"], expected["n"]])


@pytest.mark.parametrize("metric", ["f1", "cpm", "case_precision", "recall"])
def test_a_partial_entry_is_compared_on_its_own_scans_whatever_rows_the_sites_have(metric):
    table("truth.csv", "case,x,y,z,diameter,site", *(f"{scan},0,0,0,4,liver" for scan in "abcd"))
    rows = ["a,0,0,0,1", "b,0,0,0,1"]
    teams = [table("ct.csv", "case,x,y,z,score", *rows), table("full.csv", "case,x,y,z,score", *rows, "c,9,9,9,2")]
    cases = table("cases.csv", "case,modality", "a,CT", "b,CT", "c,MR", "d,MR")
    for scored in (None, metric):
        found = pair(fairmark.rank(detect(marks=teams, cases=cases, partial=True, metrics=scored), metrics=metric))
        assert (found["difference"], found["n"]) == (0, 2)


def test_other_masks_radii_or_lesions_are_not_ranked_together():
    def joined(*options):
        scores = [detect(**{"truth": TRUTH, "marks": {str(n): TEAMS["good"]}} | own) for n, own in enumerate(options)]
        return said(fairmark.rank(scores))

    halves = [{"masks": save(f"{n}/s1.nii", boxes(half)).parent} for n, half in enumerate((at[:12], at[12:]))]
    assert "their truth differs for the scan s1" in joined(*halves)
    ends = [fcsv(f"{n}/s1.fcsv", **lesion("LI_1", (0, 0, 0), (n, 0, 0), (n - 10, 0, 0))) for n in (5, 9)]
    assert "their truth differs for the scan s1" in joined(*({"truth": p, "marks": {str(p): {"s1": []}}} for p in ends))
    with pytest.raises(InputError, match="a radius of 1 mm"):
        joined(*({"ignore": {"s1": [(0, 45, 0)]}, "radius": radius} for radius in (1, 9)))


def test_scores_without_their_whole_evidence_are_not_passed_off_as_pooled():
    detect(TRUTH, TEAMS, out="out")
    with pytest.raises(InputError, match="Rank out itself"):
        fairmark.rank("out/scores.csv", metrics="recall")
    assert "are not pooled" in said(fairmark.rank(detect(TRUTH, TEAMS).table(), metrics="recall"))
    marks = Path("out/evidence/marks.csv")
    marks.write_text("".join(marks.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match=r"marks\.csv has \d+ rows, and had"):
        fairmark.rank("out")


def test_other_rules_are_not_ranked_together():
    with pytest.raises(InputError, match="different definitions"):
        fairmark.rank([detect(TRUTH, {rules: TEAMS["good"]}, rules=rules) for rules in ("visceral", "luna16")])


@pytest.fixture
def sites():
    table("truth.csv", "case,x,y,z,diameter,site", "=a,0,0,0,4,LI", "=a,30,0,0,12,LI", "b,0,0,0,25,<i>")
    table("one.csv", "case,x,y,z,score", "=a,1,0,0,0.9", "b,0,0,3,0.8")
    table("two.csv", "case,x,y,z,score", "=a,1,0,0,0.9", "=a,30,0,0,0.8", "b,0,0,40,0.1")
    table("cases.csv", "case,modality", "=a,CT", "b,MR", "c,MR")
    return command("score", "detection", "truth.csv", "one.csv", "two.csv", "--cases", "cases.csv", "--out", "out")


def test_the_terminal_shows_the_three_levels(sites):
    shown = " ".join(sites.stdout.split())
    assert "3 lesions in 3 scans" in shown
    assert "one 0.8000 1.0000 0.6667 2 0 1" in shown
    assert (
        "liver one 0.5000 1 1 0.5000 15.00 15.00 0 two 1.0000 2 0 1.0000 0.50 0.50 0 mean of algorithms 0.7500" in shown
    )
    assert "There are no true negatives" in shown


def test_the_report_shows_curves_sizes_the_collection_and_what_was_missed(sites):
    page, text = Path("out/report.html").read_text(encoding="utf-8"), words()
    for title in ("FROC curves.", "Recall by site.", "Recall by diameter.", "2 missed lesions", "Also scored"):
        assert title in text
    for label in ("under 5 mm (1)", "10 to 20 mm (1)", "20 mm or more (1)", "&lt;i&gt; (1)"):
        assert label in page
    assert "CT11202 MR21011 all32213" in text  # scans, with lesions, liver, the other site, all
    assert "<i>" not in page


def test_the_evidence_has_every_fate_and_no_formula(sites):
    lesions, marks = (pl.read_csv(f"out/evidence/{name}.csv").filter(algorithm="two") for name in ("lesions", "marks"))
    assert lesions["case", "lesion", "fate", "distance", "mark"].rows() == [
        ("'=a", 2, "detected", 1, 2),
        ("'=a", 3, "detected", 0, 3),
        ("b", 4, "missed", 40, None),
    ]
    assert marks["mark", "fate", "lesion", "fp"].rows() == [(2, "hit", 2, 0), (3, "hit", 3, 0), (4, "false", None, 1)]
    assert column(fairmark.rank("out", metrics="f1"), "value") == {"one": 0.8, "two": 2 / 3}
