"""Boundary IoU and the added path length, against hand calculations and their definitions written the slow way."""

from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from fairmark.tasks.segmentation import bands
from tests.support import CUBE, EMPTY, affine, at, boxes, measure, save, score


def blobs(seed, rank):
    """A truth, a similar submission and an uneven spacing."""
    random = np.random.default_rng(seed)
    shape, share = random.integers(4, 40 if rank == 2 else 16, rank), random.uniform(0.05, 0.8)
    field, error = (ndimage.gaussian_filter(random.normal(size=shape), seed % 4) for _ in range(2))
    masks = [(each > np.quantile(each, share)).astype(np.uint8) for each in (field, field + error / 2)]
    return *masks, random.uniform(0.4, 2, rank)


def outline(mask):
    return (mask > 0) & ~ndimage.binary_erosion(mask)


def nearest(points, sites, steps):
    return cdist(np.argwhere(points) @ steps.T, np.argwhere(sites) @ steps.T).min(axis=1, initial=np.inf)


def plain_boundary_iou(truth, submission, steps, width):
    ours, theirs = truth > 0, submission > 0
    for band, mask in ((ours, truth), (theirs, submission)):
        band[mask > 0] = nearest(mask, outline(mask), steps) < width
    return (ours & theirs).sum() / (ours | theirs).sum()


def plain_added_path_length(truth, submission, steps, tolerance):
    """For slices across the third axis."""
    length, sides = 0, np.linalg.norm(steps, axis=0)
    for ours, theirs in zip(*(np.moveaxis(np.atleast_3d(mask), 2, 0) for mask in (truth, submission)), strict=True):
        padded, far = np.pad(ours, 1), nearest(outline(ours), outline(theirs), steps[:, :2]) > tolerance
        for x, y in np.argwhere(outline(ours))[far] + 1:
            along = [not padded[x, y - 1 : y + 2].all(), not padded[x - 1 : x + 2, y].all()]
            length += sides[:2][along].mean()
    return length


def test_boundary_iou_of_a_shifted_square():
    # Rings of 36 pixels share two sides of 9. Rings of 64 share two sides of 2 x 9, and two columns of 6.
    truth, submission = CUBE[:, :, 5], np.roll(CUBE[:, :, 5], 1, axis=0)
    assert measure(truth, submission, "boundary_iou") == pytest.approx(18 / 54)
    assert measure(truth, submission, "boundary_iou@2") == pytest.approx(48 / 80)
    assert measure(truth, submission, "boundary_iou@1000") == pytest.approx(measure(truth, submission, "iou"))


def test_a_width_is_in_millimetres_whatever_the_headers_rounding():
    shifted, matrix = np.roll(CUBE, 1, axis=0), affine((0.7, 0.7, 0.7))
    metrics = ["boundary_iou@2.1", "boundary_iou(width_unit=voxel)@3"]
    in_mm, in_voxels = score(save("t.nii", CUBE, matrix), save("s.nii", shifted, matrix), metrics).values.ravel()
    assert in_mm == in_voxels


@pytest.mark.parametrize("by_erosion", [True, False])
@pytest.mark.parametrize("rank", [2, 3])
def test_boundary_iou_equals_its_definition(rank, by_erosion, monkeypatch):
    monkeypatch.setattr(bands, "_RUNS_PER_VOXEL", 10**9 * by_erosion)
    monkeypatch.setattr(bands, "_BATCH", 1)
    for seed in range(12):
        truth, submission, spacing = blobs(seed, rank)
        expected = [plain_boundary_iou(truth, submission, np.diag(spacing), width) for width in (1, 2, 3.3)]
        found = score(truth, submission, "biou@1,biou@2,biou@3.3", spacing=spacing).values.ravel()
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("rank", [2, 3])
def test_added_path_length_equals_its_definition(rank):
    for seed in range(8):
        truth, submission, spacing = blobs(seed, rank)
        spacing[2:] += 2
        expected = [plain_added_path_length(truth, submission, np.diag(spacing), within) for within in (0, 1, 7)]
        assert score(truth, submission, "apl,apl@1,apl@7", spacing=spacing).values.ravel() == pytest.approx(expected)


def test_a_sheared_grid_is_measured_in_true_millimetres():
    truth, submission, _ = blobs(3, 3)
    matrix = affine((0.75, 1.25, 1))
    matrix[1, 2] = matrix[0, 1] = 0.5
    found = score(save("t.nii", truth, matrix), save("s.nii", submission, matrix), "biou@2.1,apl@1.6").values.ravel()
    masks = truth, submission, matrix[:3, :3]
    assert found == pytest.approx([plain_boundary_iou(*masks, 2.1), plain_added_path_length(*masks, 1.6)])


def test_an_empty_submission_needs_the_whole_outline_drawn():
    rectangle = boxes(at[2:13, 2:7, 3:6])  # 10 by 4 steps, on 3 slices
    assert measure(rectangle, EMPTY, "apl@1", (0.5, 2, 3)) == 3 * 2 * (10 * 0.5 + 4 * 2)
    assert measure(rectangle, EMPTY, "boundary_iou") == 0


def test_only_the_side_that_moved_past_the_tolerance_is_drawn():
    truth, submission = CUBE[:, :, 5], boxes(at[4:16, 4:14, :])[:, :, 5]
    assert measure(truth, submission, "apl") == 8  # that side, less its two corners
    assert measure(truth, submission, "apl@1") == 6
    assert measure(truth, submission, "apl@2") == 0


def test_an_outline_on_the_next_slice_is_no_help_and_a_false_one_no_cost():
    truth, submission = boxes(at[4:14, 4:14, 5]), boxes(at[4:14, 4:14, 6])
    assert measure(truth, submission, "apl@50", (1, 1, 0.5)) == 36
    assert measure(truth, truth | submission, "apl", (1, 1, 0.5)) == 0


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_slices_are_axial_whatever_the_files_axis_order(order):
    truth, submission, _ = blobs(2, 3)
    matrix = affine((3, 1, 1))  # the thick axis is not the axial one
    masks = {"t.nii": truth, "s.nii": submission}
    files = [save(name, mask.transpose(order), matrix[:, [*order, 3]]) for name, mask in masks.items()]
    axial, stored = score(*files, "apl@1.5,apl(slices=stored)@1.5").values.ravel()
    assert axial == pytest.approx(plain_added_path_length(truth, submission, matrix[:3, :3], 1.5))
    turned = truth.transpose(order), submission.transpose(order), matrix[:3, order]
    assert stored == pytest.approx(plain_added_path_length(*turned, 1.5))


def test_a_missing_case_is_no_better_than_an_empty_one():
    chequers = (np.indices(CUBE.shape).sum(axis=0) % 2).astype(np.uint8)
    empty, missing = score({"a": chequers, "b": chequers}, {"a": EMPTY}, "apl", spacing=(1, 1, 2)).values.ravel()
    assert (empty, missing) == (24**3 / 2, 24**3)


def test_stored_values_of_metrics_reloaded_and_platipy():
    truth, submission, _ = blobs(2, 3)
    found = score(save("t.nii", truth), save("s.nii", submission), "boundary_iou@2,apl,apl@1.5").values.ravel()
    assert found == pytest.approx([0.5159817352, 60, 29], abs=1e-9)
