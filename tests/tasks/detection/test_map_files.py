"""Detection maps in files: their names and grids, cases that are left out, results and challenges."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import SimpleITK

import fairmark
from fairmark import InputError
from fairmark.challenge.file import read_challenge
from fairmark.challenge.grading import grade
from tests.challenges import challenge_file
from tests.points import detect
from tests.support import CUBE, affine, command, pack, said, save, write
from tests.tasks.detection.test_maps import picai

CONFIDENCES = {"a": 0.9, "b": 0.4, "c": 0.6, "d": 0}  # a and b have a lesion: AP 5/6 and AUROC 3/4


def lay_out(truth="truth/{}.nii.gz", maps="maps/{}.nii.gz"):
    for scan, confidence in CONFIDENCES.items():
        save(truth.format(scan), CUBE * (scan in "ab"))
        save(maps.format(scan), CUBE * np.float32(confidence))


def areas(truth="truth", maps="maps", **options):
    scores = picai(truth, maps, **options)
    return pytest.approx((scores.value("ap"), scores.value("auroc")))


@pytest.mark.parametrize(
    ("truth", "maps"),
    [
        ("truth/{}.nii.gz", "maps/{}_detection_map.nii"),
        ("truth/{}_label.nii.gz", "maps/{}.nii.gz"),
        ("both/{}_label.nii.gz", "both/{}_detection_map.nii.gz"),
        ("both/{}.nii.gz", "both/{}_detection_map.nii.gz"),
        ("truth/{}/label.nii.gz", "maps/{}/cspca_detection_map.nii.gz"),
    ],
)
def test_files_are_matched_by_the_challenges_names(truth, maps):
    lay_out(truth, maps)
    folders = [name.partition("/")[0] for name in (truth, maps)]
    assert areas(*folders) == (5 / 6, 3 / 4)
    Path(maps.format("a")).unlink()  # and the mask does not stand in for it
    assert picai(*folders).value("tp") == 1


def test_a_zip_of_metaimages_scores_the_same():
    lay_out()
    for file in Path("maps").iterdir():
        SimpleITK.WriteImage(SimpleITK.ReadImage(file), f"maps/{file.name[0]}_detection_map.mha", useCompression=True)
        file.unlink()
    assert areas(maps=pack("maps.zip", "maps")) == (5 / 6, 3 / 4)


def test_a_flipped_map_is_turned_back_with_a_warning():
    lay_out()
    save("maps/a.nii.gz", CUBE[::-1] * np.float32(0.9), affine((-1, 1, 1), (23, 0, 0)))
    scores = picai("truth", "maps")
    assert (scores.evidence["lesions"]["overlap"].to_list(), "another order" in said(scores)) == ([1, 1], True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: None, "lacks 1 of the 4 scans"),
        (lambda: save("maps/d.nii.gz", CUBE * 0, affine(origin=(9, 0, 0))), "does not lie on the truth's grid"),
        (lambda: save("maps/d.nii.gz", np.random.default_rng(0).random(CUBE.shape)), "a probability volume"),
        (lambda: write("maps/d.nii.gz", "broken"), "is not a NIfTI"),
        (lambda: np.save("maps/d.npy", CUBE * 0), "NumPy's files state no grid"),
        (lambda: [save(f"maps/d.{ending}", CUBE * 0) for ending in ("nii", "nii.gz")], "maps of one scan"),
    ],
)
def test_a_healthy_scan_without_a_usable_map_is_no_correct_negative(spoil, message):
    lay_out()
    Path("maps/d.nii.gz").unlink()
    spoil()
    assert areas() == ((1 / 2 + 2 / 4) / 2, 1 / 4)
    assert message in said(picai("truth", "maps"))


def test_a_missing_scan_with_a_lesion_is_below_an_empty_map():
    lay_out()
    Path("maps/b.nii.gz").unlink()
    assert areas() == (1 / 4, 2 / 4)


def test_a_folder_of_probability_volumes_gets_no_score():
    lay_out()
    for scan in "ab":
        save(f"maps/{scan}.nii.gz", np.random.default_rng(0).random(CUBE.shape))
    with pytest.raises(InputError, match=r"probability volume.*2 of the 4 maps"):
        picai("truth", "maps")


def test_a_list_of_cases_chooses_among_the_masks():
    lay_out()
    assert areas(cases=write("cases.csv", "case\na\nb\nd\n")) == (1, 1)
    with pytest.raises(InputError, match="for which the truth has no mask"):
        picai("truth", "maps", cases=write("cases.csv", "case\na\nz\n"))


@pytest.mark.parametrize("sides", [("truth", "maps"), ("truth/a.nii.gz", "maps/a.nii.gz"), ({"a": CUBE}, {"a": CUBE})])
def test_volumes_under_other_rules_are_refused_with_the_option(sides):
    lay_out()
    with pytest.raises(InputError, match=r"holds volumes.*--rules picai"):
        detect(*sides)


def test_points_and_their_options_are_refused():
    lay_out()
    with pytest.raises(InputError, match=r"holds no volume.*other --rules"):
        picai("truth", write("marks.csv", "case,x,y,z\na,1,2,3\n"))
    with pytest.raises(InputError, match="--radius is for lists of points"):
        picai("truth", "maps", radius=3)


def test_check_lists_the_faults_of_both_sides():
    lay_out()
    write("truth/a.nii.gz", "broken")
    save("maps/b.nii.gz", CUBE * -1.0)
    problems = fairmark.check_detection("truth", "maps", rules="picai")
    assert [problem.level for problem in problems] == ["error", "invalid"]


def test_results_scored_apart_are_ranked_by_the_challenges_score():
    lay_out()
    picai("truth", "maps", out="first")
    picai("truth", {"perfect": "truth"}, metrics="f1", out="second")
    assert command("rank", "first", "second", "--out", "both").exit_code == 0
    ranking = pl.read_csv("both/ranking.csv")
    assert ranking["algorithm", "metric"].rows() == [("perfect", "picai_score"), ("maps", "picai_score")]
    assert ranking["value"].to_list() == pytest.approx([1, 19 / 24])
    page = Path("both/report.html").read_text()
    assert all(text in page for text in ("Precision-recall curves", "ROC curves", "FROC curves", "picai_eval 81d6067"))


def test_a_challenge_scores_an_upload_and_rejects_a_misnamed_one():
    lay_out("c/masks/{}.nii.gz")
    file = challenge_file("detection", scoring='rules = "picai"\nmetrics = ["picai_score", "ap", "auroc"]')
    file.write_text(file.read_text().replace("truth.csv", "masks"))
    write("c/cases.csv", "case,modality\na,MR\nb,MR\nc,MR\nd,MR\n")
    assert "picai_score 1" in command("challenge", "check", file).stdout
    scoring = read_challenge(file).phases[0].scoring
    verdict = grade(scoring, "team", Path(pack("good.zip", "maps")), Path("out"), unpacked=10**9)
    assert verdict["figures"][0]["values"]["picai_score"]["value"] == pytest.approx(19 / 24)
    shutil.move("maps/d.nii.gz", "maps/D_pred.nii.gz")
    assert not grade(scoring, "team", Path(pack("bad.zip", "maps")), Path("out"), unpacked=10**9)["accepted"]
