from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import fairmark
from benchmarks.baselines import spotted
from fairmark.demo.lesions import ball
from tests.support import affine, command, save

SHAPE, SPACING = (48, 48, 32), (2, 2, 3)
ORGAN = ball(SHAPE, SPACING, (24, 24, 16), 90) > 0.5
DARK, BRIGHT = (17.3, 24, 16.5), (33, 27.6, 14)


def scanned(name="a", matrix=None):
    matrix = affine(SPACING, (-30, 10, 200)) if matrix is None else matrix
    values = 100 * ORGAN - 40 * ball(SHAPE, SPACING, DARK, 20) + 30 * ball(SHAPE, SPACING, BRIGHT, 10)
    values += 90 * ball(SHAPE, SPACING, (3, 3, 3), 12)  # outside the organ
    save(f"scans/{name}.nii.gz", values + np.random.default_rng(0).normal(0, 5, SHAPE), matrix)
    save(f"masks/{name}.nii.gz", ORGAN.astype(np.uint8) * 5, matrix)
    return nibabel.affines.apply_affine(matrix, [DARK, BRIGHT])


def marks(**options):
    return fairmark.detect("scans", masks="masks", **options).table().drop("case").to_numpy()


@pytest.mark.parametrize("angles", [(0, 0, 0), (0, 0, 180), (20, -30, 65)])
def test_balls_are_marked_in_world_coordinates_with_their_size(angles):
    matrix = affine(SPACING, (-30, 10, 200))
    matrix[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() @ matrix[:3, :3]
    centres, found = scanned(matrix=matrix), marks(min_score=8)
    assert found[:, :3] == pytest.approx(centres, abs=1)
    assert found[:, 3] == pytest.approx([20, 10], rel=0.27)


def test_contrast_and_top_choose_among_them():
    dark, bright = scanned()
    assert marks(contrast="bright", top=1)[:, :3] == pytest.approx(bright[None], abs=1)
    assert marks(contrast="dark", top=1)[:, :3] == pytest.approx(dark[None], abs=1)


def test_a_vessel_is_no_lesion_and_a_scan_without_marks_still_counts():
    vessel = ball(SHAPE, (2, 2, 1e-9), (24, 24, 0), 10) > 0.5
    save("scans/a.nii", 50.0 * vessel + np.random.default_rng(0).normal(0, 5, SHAPE), affine(SPACING))
    heights = fairmark.detect("scans", min_score=8).table()["s"]
    assert not heights.is_between(15, 78).any()  # only its cut ends look round
    assert fairmark.detect("scans", min_score=100, out="marks.csv").table()["score"].to_list() == [None]
    assert {row[5] for row in fairmark.score_detection({"a": []}, "marks.csv").rows()} <= {"ok", "absent"}


def test_a_scan_without_its_organ_is_reported_and_the_rest_goes_on():
    for name in "abcd":
        scanned(name)
    Path("masks/b.nii.gz").unlink()
    save("masks/c.nii.gz", ORGAN.astype(np.uint8), affine(SPACING, (-30, 10, 200)))
    save("masks/d.nii.gz", ORGAN.astype(np.uint8))
    result = command("baseline", "detection", "scans", "--masks", "masks", "--label", 5, "--out", "marks.csv")
    assert result.exit_code == 3
    assert "d.nii.gz, but lies up to" in result.stderr
    assert "no mask for b" in result.stderr
    assert "no voxel of the label 5; it has 1" in result.stderr
    assert {line[0] for line in Path("marks.csv").read_text().splitlines()[1:]} == {"a"}


@pytest.mark.parametrize(
    ("option", "value"), [("--diameters", "30,9"), ("--contrast", "grey"), ("--top", 0), ("--min-score", "nan")]
)
def test_a_wrong_option_is_refused(option, value):
    scanned()
    result = command("baseline", "detection", "scans", "--out", "marks.csv", option, value)
    assert (result.exit_code, f"{option} cannot be" in result.stderr) == (2, True)


def test_made_up_lesions_are_found_in_a_real_liver(data):
    spotted(Path(), 6, 0, data)
    fairmark.detect("scans", masks="masks", labels=5, out="marks.csv")
    assert fairmark.score_detection("truth.csv", "marks.csv", metrics="sensitivity@4").value("sensitivity@4") > 0.75


@pytest.mark.parametrize("diameter", [9, 20, 30, 32])
def test_a_ball_without_noise_gets_one_mark_and_a_nan_none(diameter):
    values = 100 * ORGAN - 50 * ball(SHAPE, SPACING, (24, 24, 16), diameter)
    values[10, 24, 16] = np.nan
    save("kits/case_1/imaging.nii.gz", values, affine(SPACING))
    save("kits/case_1/segmentation.nii.gz", ORGAN.astype(np.uint8), affine(SPACING))
    for scans in ("kits", "kits/case_1/imaging.nii.gz"):
        table = fairmark.detect(scans, masks="kits").table()
        assert table["case", "r", "a", "s"].rows() == [("case_1", *(pytest.approx(48, abs=0.5),) * 3)]
