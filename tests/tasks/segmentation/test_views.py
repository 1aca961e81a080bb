"""The places that the viewer offers, and the errors that all algorithms share."""

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import fairmark
from tests.support import CUBE, EMPTY, affine, at, boxes, place, save, save_all, score, write
from tests.viewing import viewing


@pytest.mark.parametrize("seed", range(5))
def test_the_hausdorff_point_is_as_far_from_the_other_outline_as_scipy_finds(seed):
    random, spacing = np.random.default_rng(seed), (0.7, 1.1, 2.5)
    masks = ndimage.gaussian_filter(random.normal(size=(2, 20, 18, 12)), (0, 2, 2, 2)) > 0.05
    for folder, mask in zip(("truth", "team"), masks, strict=True):
        save(f"{folder}/a.nii", mask.astype(np.uint8), affine(spacing))
    scores = score(metrics=["hd", "hd95"], out="result")
    surfaces = [mask & ~ndimage.binary_erosion(mask) for mask in masks]
    away = [ndimage.distance_transform_edt(~surface, spacing) for surface in surfaces]
    with viewing() as session:
        places = session.scene("a")["places"]
    for title, metric, slack in (("Hausdorff distance", "hd", 1e-6), ("hd95", "hd95", 0.3)):
        ((label, voxel),) = ((label, tuple(map(int, at))) for label, at in places.items() if label.startswith(title))
        side = int("submitted" in label)
        assert (surfaces[side][voxel], away[1 - side][voxel]) == (True, pytest.approx(scores.value(metric), abs=slack))


@pytest.mark.parametrize("metrics", [["hd(surface=area)", "hd95(surface=area)"], ["hd95(surface=none)", "hd"]])
def test_a_hausdorff_point_follows_its_own_metric_and_gives_the_stored_value(metrics):
    whole = at[2:22, 2:22, 2:22]
    save("truth/a.nii", boxes(whole)), save("team/a.nii", boxes(whole, at[11:13, 11:13, 11:13], labels=[1, 0]))
    score(metrics=metrics, out="result")
    with viewing() as session:
        (label,) = (label for label in session.scene("a")["places"] if label.startswith(("hd(", "Hausdorff")))
        centre = session.scene("a")["places"][label]
    # The hole's walls lie 9 voxels inside, and the voxels that line them 8 from the outermost.
    assert label.endswith(f": {9 if 'area' in metrics[0] else 8} mm, from a submitted point")
    assert np.abs(np.subtract(centre, 11.5)).max() == (1 if "area" in metrics[0] else 1.5)


@pytest.mark.parametrize(("slices", "drawn"), [("truth", [8, 9, 10, 11]), ("truth-but-last", [8, 9, 10])])
def test_slices_that_were_not_scored_are_neither_drawn_nor_errors(slices, drawn):
    save("truth/a.nii", boxes(at[5:9, 5:9, 8:12]))
    for team in "xy":
        save(f"{team}/a.nii", boxes(at[5:9, 5:9, 2:22]))
    labels = write("labels.toml", f'[structures.aorta]\nlabels = [1]\nslices = "{slices}"\n')
    score(submissions=["x", "y"], labels=labels, out="result")
    with viewing() as session:
        found = {z: session.slices("a", (6, 6, z))["targets"] for z in range(7, 13)}
        assert found == {z: [["aorta"] * (z in drawn)] * 3 for z in found}
        assert session.rows("truth") == []


def test_a_skipped_structure_is_not_missed():
    save("truth/a.nii", boxes(at[2:8, 2:8, 2:8], at[14:20, 14:20, 14:20], labels=[1, 2]))
    save("team/a.nii", boxes(at[2:8, 2:8, 2:8]))
    score(partial=True, out="result")
    with viewing() as session:
        layers = session.slices("a", (15, 15, 15), style="errors")["planes"]["axial"]["layers"]
        assert (session.scene("a")["places"], [one["kind"] for one in layers if one["path"]]) == ({}, [])


@pytest.mark.parametrize(("shift", "is_resampled"), [(-3, False), (-2.5, True)])
def test_a_scan_that_only_reaches_further_is_not_called_resampled(shift, is_resampled):
    save("truth/a.nii", CUBE), save("team/a.nii", CUBE)
    save("scans/a.nii", np.zeros((24, 24, 30), np.int16), affine(origin=(0, 0, shift)))
    score(out="result")
    with viewing(images="scans") as session:
        assert (session.scene("a")["hasImage"], "resampled" in session.text("case", case="a")) == (True, is_resampled)


@pytest.mark.parametrize(("orientation", "is_shown"), [(1, True), (3, True), (6, False)])
def test_a_picture_that_exif_turns_is_named_and_never_stretched(orientation, is_shown):
    mask, exif = Image.fromarray(boxes(at[3:10, 5:20], shape=(30, 40))), Image.Exif()
    exif[0x0112] = orientation
    mask.save(place("truth/a.png")), mask.save(place("team/a.png"))
    mask.resize((81, 60)).save(place("photos/a.jpg"), exif=exif)
    score(out="result")
    with viewing(images="photos") as session:
        assert (session.scene("a")["hasImage"], "EXIF" in session.text("case", case="a")) == (is_shown, orientation > 1)


def test_each_missed_and_false_lesion_is_a_place_inside_it_as_the_metric_pairs_them():
    ring = boxes(at[2:9, 2:9, 20], at[3:8, 3:8, 20], labels=[1, 0])
    truth = boxes(at[2:6, 2:6, 2:6], at[12:16, 2:6, 2:6], at[20, 20, 20]) + ring
    given = boxes(at[2:6, 2:6, 2:6], at[15:18, 5:8, 5:8], at[2:4, 18:20, 2:4])
    save("truth/a.nii", truth), save("team/a.nii", given)
    score(metrics="lesion_f1(overlap=0.1,min_size=2)", out="result")
    with viewing() as session:
        places = {
            label: tuple(map(int, voxel)) for label, voxel in session.scene("a")["places"].items() if "lesion" in label
        }
    assert {label: (truth[voxel], given[voxel]) for label, voxel in places.items()} == {
        "Missed lesion 1 of 2: 64 mm³": (1, 0),
        "Missed lesion 2 of 2: 24 mm³": (1, 0),
        "False lesion 1 of 2: 27 mm³": (0, 1),
        "False lesion 2 of 2: 8 mm³": (0, 1),
    }


def test_a_mask_of_255_in_a_healthy_case_is_drawn():
    save_all("truth", a=CUBE, b=EMPTY), save_all("team", a=255 * CUBE, b=255 * CUBE)
    score(out="result")
    with viewing() as session:
        assert [session.slices(case, (5, 5, 5))["targets"] for case in "ab"] == [[["1"], ["1"]], [[], ["1"]]]


def test_only_the_errors_that_all_share_are_listed():
    speck, half = boxes(at[20:23, 20:22, 20:22]), boxes(at[4:9, 4:14, 4:14])
    cases = {  # the truth, and the two answers
        "fine": (CUBE, CUBE, np.roll(CUBE, 1, 0)),
        "apart": (CUBE, np.roll(CUBE, 4, 0), np.roll(CUBE, -4, 0)),
        "one": (CUBE, CUBE, EMPTY),
        "healthy": (EMPTY, half, CUBE - half),
        "cut": (half, CUBE, CUBE),
        "forgotten": (EMPTY, CUBE, half),
        "stray": (CUBE + speck, CUBE, CUBE),
        "unlabelled": (CUBE, CUBE + speck, CUBE + speck),
        "unfound": (half, EMPTY, EMPTY),
    }
    for side, folder in enumerate(("truth", "x", "y")):
        save_all(folder, **{case: masks[side] for case, masks in cases.items()})
    save_all("partly", fine=CUBE)  # what it has not answered says nothing
    score(submissions=["x", "y", "partly"], out="result")
    with viewing() as session:
        assert {case: text for case, _, text in session.rows("truth")} == {
            "cut": "All add the same 500 mm³; the truth has 500 mm³.",
            "forgotten": "The truth lacks it; all algorithms predict 500 mm³.",
            "stray": "All miss a component of 12 mm³.",
            "unlabelled": "All add a component of 12 mm³.",
            "unfound": "No algorithm finds it; the truth has 500 mm³.",
        }


def test_training_runs_of_one_algorithm_are_not_a_second_opinion():
    save_all("truth", a=CUBE), save_all("seed1", a=EMPTY), save_all("seed2", a=EMPTY)
    score(submissions={"net": "seed*"}, out="result")
    with viewing() as session:
        assert "needs two or more algorithms" in session.text("truth")


@pytest.mark.parametrize("like", ["brats2023-met", "brats-mets", "isles22"])
def test_a_protocols_regions_are_drawn(like, data):
    options = {"truth_suffix": "-seg", "labels": {"all labels": [1, 2, 3]}} if like == "isles22" else {}
    scores = fairmark.score_segmentation(
        data / "brats/truth", data / "brats/predictions", like=like, out="result", **options
    )
    case = scores.cases[0]
    truth = np.asarray(nibabel.load(data / f"brats/truth/{case}-seg.nii.gz").dataobj)
    with viewing() as session:
        assert 'class="warning"' not in session.page("case", case=case)
        assert session.slices(case, np.argwhere(truth == 3)[0].tolist())["targets"][0]
