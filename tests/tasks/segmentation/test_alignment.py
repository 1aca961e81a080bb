from itertools import permutations, product

import nibabel
import numpy as np
import pytest
import SimpleITK
from scipy.spatial.transform import Rotation

from fairmark import InputError
from tests.support import CUBE, TWO, affine, at, boxes, cells, load, said, save, save_all, score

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
        (ANSWER, turned((5, 0)), "rotated by 5.0 degrees"),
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
    answer = np.pad(random.integers(0, 3, (15, 22, 18), np.uint8), 2)
    scores = scored(answer, matrix, resample=True)
    # ITK keeps only what lies on its reference, so that is the truth with a margin wide enough for all.
    wide = save("wide.nii", np.pad(TRUTH, [(90, 90), (60, 60), (30, 30)]), GRID @ affine(origin=(-90, -60, -30)))
    team, truth = (SimpleITK.ReadImage(f"{name}.nii") for name in ("team", "wide"))
    SimpleITK.WriteImage(SimpleITK.Resample(team, truth, interpolator=SimpleITK.sitkNearestNeighbor), "itk.nii")
    assert load("itk.nii")[0].any()
    assert np.array_equal(scores.values, score(wide, "itk.nii", ()).values)
    assert "resampled" in said(scores)


@pytest.mark.parametrize("repeats", [1, 3])
def test_what_is_marked_outside_a_cropped_truth_is_not_free(repeats):
    truth = save("truth.nii", CUBE[4:14, 4:14, 4:14], affine(origin=(4, 4, 4)))
    larger = boxes(at[2:14, 4:14, 4:17]).repeat(repeats, axis=0)
    scores = score(
        truth,
        save("team.nii", larger, affine((1 / repeats, 1, 1), (0.5 / repeats - 0.5, 0, 0))),
        ["dice", "hd"],
        resample=True,
    )
    assert scores.values.ravel() == pytest.approx([2 * 1000 / (1000 + 12 * 10 * 13), np.hypot(2, 3)])
    assert "outside the truth's grid counts as a false" in said(scores)


def test_a_coarser_grid_may_end_a_little_past_the_truths():
    full = np.ones((10, 10, 10), np.uint8)
    coarse = save("team.nii", full[:3, :3, :3], affine((4, 4, 4), (1.5, 1.5, 1.5)))  # 12 mm wide, for the truth's 10
    assert score(save("truth.nii", full), coarse, resample=True).value("dice") == 1


def test_a_cropped_prediction_resamples_exactly():
    image = nibabel.Nifti1Image(ANSWER, GRID).slicer[2:, 4:, 2:14]
    assert np.array_equal(scored(image.dataobj, image.affine, resample=True).values, scored(ANSWER, GRID).values)


def test_grids_that_do_not_overlap_cannot_be_resampled():
    assert "The two do not overlap" in said(scored(ANSWER, affine(origin=(1, 1, 1)), resample=True))


@pytest.mark.parametrize("wrong", [TWO[::-1], TWO[::-1, ::-1], TWO.transpose(1, 0, 2)[:, :, ::-1]])
def test_a_flipped_array_under_an_unchanged_header_is_pointed_out_but_not_mended(wrong):
    scores = score(save("t.nii", TWO), save("s.nii", wrong))
    assert scores.value("dice") < 0.1
    assert "s.nii: it would fit the truth far better flipped or transposed" in said(scores)


def varied(count):
    return {f"c{case}": boxes(at[2 : 7 + case, 3:10, 4:12]) for case in range(count)}


@pytest.mark.parametrize(
    ("slip", "fault"),
    [(np.flipud, "flipped or transposed"), (lambda mask: 1 - mask, "with mask and background swapped")],
)
def test_an_entry_that_is_flipped_or_inverted_in_most_cases_is_refused(slip, fault):
    save_all("truth", **varied(4))
    save_all("team", **varied(4) | {case: slip(mask) for case, mask in varied(3).items()})
    with pytest.raises(InputError, match=f"team would fit the truth far better {fault} in 3 of 4 cases"):
        score()


def test_an_entry_that_mirrors_few_cases_or_one_repeated_truth_is_scored():
    save_all("truth", **varied(6))
    save_all("team", **varied(6) | {case: mask[::-1] for case, mask in varied(3).items()})
    assert score().value("dice") == 0.5
    save_all("same", a=TWO, b=TWO, c=TWO)
    save_all("opposite", a=TWO[::-1], b=TWO[::-1], c=TWO[::-1])
    assert score("same", "opposite").value("dice") == 0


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


@pytest.mark.parametrize("resample", [False, True])
@pytest.mark.parametrize(
    ("array", "matrix"),
    [
        (TRUTH, np.eye(4)),
        (TRUTH, affine((-1, -1, 1))),
        (TRUTH.T, np.eye(4)),
        (TRUTH, affine((0.75, 1.25, 3))),
        (TRUTH.T, affine((3, 1.25, 0.75))),
    ],
    ids=["nibabel", "ITK", "ITK's array by nibabel", "spacing alone", "reversed spacing"],
)
def test_a_lost_header_is_invalid_and_never_resampled(array, matrix, resample):
    scores = scored(array, matrix, affine((0.75, 1.25, 3), (-2, -3, -4)), resample=resample)
    assert set(scores.table()["status"]) == {"invalid"}
    assert "header looks lost" in said(scores)


def test_an_inverted_mask_is_pointed_out():
    assert "mask and background swapped" in said(score(CUBE, 1 - CUBE))
