from itertools import permutations, product

import nibabel
import numpy as np
import pytest
import SimpleITK
from scipy.spatial.transform import Rotation

from tests.support import CUBE, TWO, affine, at, boxes, cells, load, said, save, score

TRUTH = TWO[:22, :20, :15]
ANSWER = np.roll(TRUTH, (1, 2, 1), (0, 1, 2))
GRID = affine((0.75, 1.25, 3), (-180, 95, -1200))


def turned(degrees, matrix=GRID):
    return nibabel.affines.from_matvec(Rotation.from_euler("xz", degrees, degrees=True).as_matrix()) @ matrix


def scored(array, matrix, truth_matrix=GRID, **options):
    return score(save("truth.nii", TRUTH, truth_matrix), save("team.nii", array, matrix), (), **options)


@pytest.mark.parametrize("matrix", [GRID, turned((17, 40))], ids=["upright", "oblique"])
def test_all_48_ways_to_store_a_grid_score_the_same(matrix):
    expected = scored(ANSWER, matrix, matrix).values
    for order, flips in product(permutations(range(3)), product((1, -1), repeat=3)):
        image = nibabel.Nifti1Image(ANSWER, matrix).as_reoriented(np.column_stack([order, flips]))
        scores = scored(np.asarray(image.dataobj), image.affine, matrix)
        assert np.array_equal(scores.values, expected)
        assert not scores.problems


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "nhdr", "mha", "mhd"])
@pytest.mark.parametrize("matrix", [GRID, turned((17, 40)), turned((179.97, 0))], ids=["upright", "oblique", "half"])
def test_a_prediction_that_went_through_itk_scores_the_same(ending, matrix):
    expected = scored(ANSWER, matrix, matrix).values
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(SimpleITK.ReadImage("team.nii"), "PIL"), f"itk.{ending}", True)
    assert np.array_equal(score("truth.nii", f"itk.{ending}", ()).values, expected)


@pytest.mark.parametrize(
    "matrix",
    [
        affine((0.75, 1.25, 3), (-180 + 1e-5, 95.004, -1200)),
        affine((0.7501, 1.2499, 3), GRID[:3, 3]),
        turned((1e-4, 0)),
    ],
)
def test_rounding_noise_passes(matrix):
    assert np.array_equal(scored(ANSWER, matrix).values, scored(ANSWER, GRID).values)


@pytest.mark.parametrize(
    ("array", "matrix", "cause"),
    [
        (ANSWER, affine((0.75, 1.25, 3), (-168, 95, -1200)), "its origin is 12.0 mm away"),
        (ANSWER, affine((0.75, 1.25, 3), (-180.375, 95, -1200)), "its origin is 0.38 mm away"),
        (ANSWER, affine((-0.75, 1.25, 3), GRID[:3, 3]), "its origin is 15.8 mm away"),
        (ANSWER, affine((0.75, 1.25, 3.03), GRID[:3, 3]), "spacing is 0.75 x 1.25 x 3.03 mm and the truth's 0.75 x"),
        (ANSWER, np.eye(4), "its spacing is 1 x 1 x 1 mm"),
        (ANSWER, turned((5, 0)), "turned by 5.0 degrees"),
        (ANSWER[:-1], GRID, "its size is 21 x 20 x 15 and the truth's 22 x 20 x 15."),
        (ANSWER.T, GRID, "15 x 20 x 22 and the truth's 22 x 20 x 15, as if the axes"),
    ],
)
def test_a_real_mismatch_is_invalid_and_says_how(array, matrix, cause):
    scores = scored(array, matrix)
    assert set(scores.table()["status"]) == {"invalid"}
    assert cause in said(scores)
    assert "team.nii does not lie on the truth's grid" in said(scores)


def test_a_small_error_in_spacing_fails_once_voxels_drift_into_their_neighbours():
    line = boxes(at[5:9], shape=(2000, 2, 2))
    scores = score(save("t.nii", line), save("s.nii", line, affine((1.0005, 1, 1))))
    assert "its spacing is 1.0005 x 1 x 1 mm" in said(scores)


@pytest.mark.parametrize("seed", range(8))
def test_resampling_equals_itks_nearest_neighbour(seed):
    random = np.random.default_rng(seed)
    matrix = affine(random.uniform(0.4, 3, 3), GRID[:3, 3] + random.normal(0, 3, 3))
    matrix[:3, :3] = turned(random.normal(0, 15, 2) * (seed % 2), matrix)[:3, :3]
    answer = random.integers(0, 3, (18, 25, 21), np.uint8)
    scores = scored(answer, matrix, resample=True)
    team, truth = (SimpleITK.ReadImage(f"{name}.nii") for name in ("team", "truth"))
    SimpleITK.WriteImage(SimpleITK.Resample(team, truth, interpolator=SimpleITK.sitkNearestNeighbor), "itk.nii")
    assert load("itk.nii")[0].any()
    assert np.array_equal(scores.values, score("truth.nii", "itk.nii", ()).values)
    assert "resampled onto the truth's grid" in said(scores)


def test_a_cropped_prediction_resamples_exactly():
    image = nibabel.Nifti1Image(ANSWER, GRID).slicer[2:, 4:, 2:14]
    assert np.array_equal(scored(image.dataobj, image.affine, resample=True).values, scored(ANSWER, GRID).values)


def test_grids_that_do_not_overlap_cannot_be_resampled():
    assert "The two do not overlap" in said(scored(ANSWER, np.eye(4), resample=True))


@pytest.mark.parametrize("wrong", [TWO[::-1], TWO[::-1, ::-1], TWO.transpose(1, 0, 2)[:, :, ::-1]])
def test_a_flipped_array_under_an_unchanged_header_is_pointed_out_but_not_mended(wrong):
    scores = score(save("t.nii", TWO), save("s.nii", wrong))
    assert scores.value("dice") < 0.1
    assert "s.nii: it would fit the truth far better flipped or transposed" in said(scores)


def test_a_prediction_that_is_merely_poor_is_not_called_flipped():
    assert not score(save("t.nii", TWO), save("s.nii", np.roll(TWO, 3, 1))).problems


def test_a_header_without_orientation_is_compared_as_stored_with_a_warning():
    image = nibabel.Nifti1Image(ANSWER, None)
    image.header.set_zooms((0.75, 1.25, 3))
    image.to_filename("bare.nii")
    expected = scored(ANSWER, GRID).values
    scores = score("truth.nii", "bare.nii", ())
    assert np.array_equal(scores.values, expected)
    assert "states no orientation" in said(scores)
    nibabel.Nifti1Image(ANSWER, None).to_filename("unit.nii")
    assert "its spacing is 1 x 1 x 1 mm" in said(score("truth.nii", "unit.nii"))


def test_a_submission_may_follow_the_truths_qform():
    truth = nibabel.Nifti1Image(CUBE, affine(origin=(50, 0, 0)))
    truth.set_qform(affine(), code=1, update_affine=False)
    truth.to_filename("t.nii")
    assert cells(score("t.nii", save("s.nii", CUBE))) == {("t", "1"): (1, "ok")}


def test_a_qform_that_mirrors_the_sform_does_not_mirror_the_submission():
    truth = nibabel.Nifti1Image(TWO, affine((-1, 1, 1), (23, 0, 0)))
    truth.set_qform(affine(), code=1, update_affine=False)
    truth.to_filename("t.nii")
    SimpleITK.WriteImage(SimpleITK.ReadImage("t.nii"), "s.nii")
    assert score("t.nii", "s.nii").value("dice") == 1


def test_a_lost_header_is_not_sent_to_resample():
    shifted = affine(origin=(1, 1, 1))
    assert "header looks lost" in said(scored(TRUTH, np.eye(4), shifted))
    assert "probably wrong" in said(scored(TRUTH, np.eye(4), shifted, resample=True))


def test_an_inverted_mask_is_pointed_out():
    assert "mask and background swapped" in said(score(CUBE, 1 - CUBE))
