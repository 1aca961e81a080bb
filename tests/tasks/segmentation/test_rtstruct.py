"""An RTSTRUCT scores as the same masks do in NIfTI, however it was exported."""

import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK

import fairmark
from fairmark import InputError
from fairmark.io.sources import list_files
from fairmark.io.volumes.series import read_images, slice_values, stack_series
from fairmark.tasks.driver import check, make_job
from fairmark.tasks.segmentation.layout import truth_cases
from fairmark.tasks.segmentation.rtstruct_reading import drawn_masks
from fairmark.tasks.segmentation.task import Segmentation
from tests.rtstructs import AXIAL, SHAPE, around, dicom, in_space, save_rtstruct, save_series, without_preamble
from tests.segs import seg, store, uid
from tests.support import affine, at, boxes, cells, command, pack, said, save, score, write

LIVER, CORD, GUESS = at[2:12, 3:8, 2:5], at[14:16, 9:12, 3:6], at[4:12, 3:8, 0:4]
TRUTH = {"Liver": around(LIVER), "Spinal Cord": around(CORD), "Iso": [(2.4, [(3, 3)], "POINT")]}
ANSWER = {"spinal_cord": around(CORD), "LIVER": around(GUESS)}
DICE = 2 * 80 / (150 + 160)
LABELS = {"Liver": 1, "Spinal Cord": 2}


def label_map(liver):
    return boxes(liver, CORD, shape=SHAPE, labels=[1, 2])


def export(case="truth/p1", scan=1, rois=TRUTH):
    save_series(case, scan=scan)
    return save_rtstruct(f"{case}/RS.1.2.{scan}.dcm", rois, scan=scan)


def expected(*cases):
    return {(case, name): (value, "ok") for case in cases for name, value in (("Liver", DICE), ("Spinal Cord", 1))}


@pytest.mark.parametrize("truth", ["truth/p1", "t.nii.gz", "turned.nii.gz", "t.dcm"])
@pytest.mark.parametrize("submission", ["s.dcm", "s.nii.gz", "seg.dcm"])
def test_rtstruct_on_either_side_scores_as_nifti_does(truth, submission):
    export()
    save_rtstruct("s.dcm", ANSWER)
    for name, file, labels in (("t", "t.dcm", label_map(LIVER)), ("s", "seg.dcm", label_map(GUESS))):
        save(f"{name}.nii.gz", labels, AXIAL)
        dataset = seg({name: labels == number for name, number in LABELS.items()}, AXIAL)
        dataset.FrameOfReferenceUID = "1.3.1"
        store(file, dataset)
    nibabel.load("t.nii.gz").as_reoriented([[1, -1], [2, 1], [0, -1]]).to_filename("turned.nii.gz")
    options = {"metrics": ["dice", "hd95", "assd", "nsd@2"], "labels": LABELS}
    values = score("t.nii.gz", "s.nii.gz", **options).values
    assert score(truth, submission, **options).values == pytest.approx(values, rel=1e-5)
    assert values.ravel()[0] == DICE


@pytest.mark.parametrize(("cases", "zipped"), [(["p1"], True), (["p1", "p2"], False)])
@pytest.mark.parametrize(
    ("structures", "images"),
    [
        ("{}/RS.1.2.840", "{}"),
        ("{}/rtss.dcm", "{}/CT"),
        ("manifest-17/Lung/{}/01-01-2000-study/3.000-NA/1-1.dcm", "manifest-17/Lung/{}/01-01-2000-study/2.000-CT"),
        ("structures/{}.dcm", "images/{}"),
        ("{}.dcm", "images"),
    ],
)
def test_series_is_found_by_its_uid_in_any_layout(structures, images, zipped, cases):
    for scan, case in enumerate(cases, 1):
        folder = f"truth/{images.format(case)}" + ("" if "{}" in images else f"/{scan}")
        save_series(folder, scan=scan, ending="")
        save_series(folder, affine((-4, -4, 2.5), AXIAL[:3, 3]), (9, 9, 3), scan=scan, series=2)  # a PET
        store(f"{folder}/RD.dcm", dicom(uid.RTDoseStorage, "1.5", Rows=2, FrameOfReferenceUID=f"1.3.{scan}"))
        save_rtstruct(f"truth/{structures.format(case)}", TRUTH, scan=scan, PatientID=case * ("Lung" in images))
        save_rtstruct(f"team/RS.9.{9 - scan}.dcm", ANSWER, scan=scan)  # only its UIDs tell its case
    truth = pack("truth.zip", "truth", "truth/") if zipped else "truth"
    scores = score(truth)
    assert cells(scores) == expected(*cases)
    assert not scores.problems, said(scores)
    assert score(truth, truth).values.min() == 1


def test_files_without_preamble_or_extension_are_read():
    for path in (*save_series("truth/p1", ending=""), save_rtstruct("truth/p1/a", TRUTH)):
        without_preamble(path)
    without_preamble(save_rtstruct("team/p1/b", ANSWER))
    assert cells(score()) == expected("p1")
    assert cells(score("truth/p1/a", "team/p1/b")) == expected("a")


@pytest.mark.parametrize("reference", ["series", "volumes", "volumes/p1.nii.gz", "truth"])
def test_reference_gives_the_grid_and_a_truth_without_one_names_the_option(reference):
    save_rtstruct("truth/p1/RS.dcm", TRUTH)
    save_series("truth/p1", series=2)  # not the series that it refers to
    save_rtstruct("team/p1_pred.dcm", ANSWER)
    result = command("score", "segmentation", "truth", "team")
    assert result.exit_code == 2
    assert "--reference" in result.stderr
    assert [problem.level for problem in fairmark.check("segmentation", "truth", "team")] == ["error"]
    save_series("series")
    save("truth/p1/ct.nii.gz" if reference == "truth" else "volumes/p1.nii.gz", label_map(GUESS), AXIAL)
    assert cells(fairmark.score("segmentation", "truth", "team", metrics="dice", reference=reference)) == expected("p1")
    assert fairmark.score("segmentation", "truth", "truth", metrics="dice", reference=reference).values.min() == 1


def test_structure_that_a_truth_lacks_is_unannotated_and_an_empty_roi_is_absent():
    for scan, cord in enumerate([{"Spinal Cord": around(CORD)}, {}, {"Spinal Cord": []}], 1):
        export(f"truth/p{scan}", scan, {"Liver": around(LIVER)} | cord)
        save_rtstruct(f"team/p{scan}.dcm", ANSWER, scan=scan)
    scores = score()
    assert np.array_equal(scores.values[0, :, 1, 0], [1, np.nan, 0], equal_nan=True)
    assert "an ROI without contours" in said(scores)
    assert score(absent="penalise").values[0, :, 1, 0].tolist() == [1, 0, 0]


def test_overlapping_and_repeated_structures_form_groups():
    export(rois=[("Liver", around(LIVER)), ("GTV", around(at[2:4, 3:5, 2:3])), ("GTV", around(at[11:13, 3:5, 2:3]))])
    save_rtstruct("team/p1.dcm", {"Liver": around(LIVER), "GTV": around(at[2:4, 3:5, 2:3])})
    save_rtstruct("truth/p1/setup.dcm", {"Iso": TRUTH["Iso"]})
    scores = score(labels={"both": ["Liver", "GTV"], "GTV": ["GTV"]})
    assert cells(scores) == {("p1", "both"): (300 / 302, "ok"), ("p1", "GTV"): (8 / 12, "ok")}
    assert "its own ROIName" in said(scores)


def test_rtstruct_of_another_scan_costs_its_case_and_tells_nothing_of_the_truth():
    for scan in (1, 2):
        export(f"truth/p{scan}", scan)
        save_rtstruct(f"team/p{scan}.dcm", ANSWER)
    scores = score()
    assert [cells(scores)[case, "Liver"] for case in ("p1", "p2")] == [(DICE, "ok"), (0, "invalid")]
    (problem,) = scores.problems
    assert problem.safe
    assert "truth/" not in str(problem)


def test_label_maps_come_before_a_stray_rtstruct_and_other_cases_may_use_one():
    for case in ("p1", "p2"):
        save(f"truth/{case}.nii.gz", label_map(LIVER), AXIAL)
        save_rtstruct(f"team/{case}.dcm", ANSWER if case == "p2" else TRUTH)
    save_rtstruct("truth/p3.dcm", TRUTH)
    save("team/p1.nii.gz", label_map(GUESS), AXIAL)
    scores = score(labels=LABELS)
    assert cells(scores) == expected("p1", "p2")
    assert "p3.dcm: ignored" in said(scores)


def test_case_whose_rtstruct_is_lacking_or_damaged_does_not_drop_out_in_silence():
    for scan in (1, 2):
        export(f"truth/p{scan}", scan)
    damaged = export("truth/p3", 3)
    write(damaged, b"")
    assert "p3: ignored" in said(score("truth", "truth"))
    write(damaged, export("truth/p3", 3).read_bytes()[:-30])
    with pytest.raises(InputError, match=r"p3/RS.*truncated"):
        score("truth", "truth")


def test_series_is_among_the_inputs_and_lies_behind_the_pictures():
    export()
    save_series("truth/p1", affine((-4, -4, 2.5), AXIAL[:3, 3]), (9, 9, 3), series=0)
    save_rtstruct("team/p1.dcm", ANSWER)
    assert len(score().inputs) == SHAPE[2] + 2
    scan = stack_series([image for image in read_images(list_files(Path("truth"))) if image.series == "1.2.1.1"])
    save("scans/p1.nii.gz", np.concatenate(list(slice_values(scan))).reshape(SHAPE, order="F"), AXIAL)
    bare, on_series, on_volume = (
        [picture.png for picture in score(out=f"out{number}", **images).pictures]
        for number, images in enumerate([{}, {"images": "truth"}, {"images": "scans"}])
    )
    assert bare != on_series == on_volume


def test_contours_beyond_a_cropped_slicer_truth_count():
    image = SimpleITK.GetImageFromArray(np.ones((3, 5, 10), np.uint8))
    image.SetSpacing([0.8, 1.25, 2.5])
    image.SetOrigin(in_space(AXIAL, [2, 3, 2]))
    for key, value in {"ID": "a", "Name": "Liver", "LabelValue": "1", "Layer": "0"}.items():
        image.SetMetaData(f"Segment0_{key}", value)
    SimpleITK.WriteImage(image, "t.seg.nrrd")
    save_rtstruct("s.dcm", {"Liver": around(at[4:14, 3:8, 0:4])})
    assert cells(score("t.seg.nrrd", "s.dcm")) == {("t", "Liver"): (2 * 80 / (150 + 200), "ok")}


def test_challenge_scores_its_truth_as_a_submission():
    for scan in (1, 2):
        save_rtstruct(f"c/truth/p{scan}.dcm", TRUTH, scan=scan)
        save_series(f"c/scans/p{scan}", scan=scan)
    text = 'name = "c"\ntitle = "C"\ntask = "segmentation"\n[scoring]\nmetrics = ["dice"]\n'
    text += '[phases.test]\ntruth = "truth"\nreference = "scans"\n'
    result = command("challenge", "check", write("c/challenge.toml", text))
    assert result.exit_code == 0, result.output


def test_version_1_of_the_rules_reads_no_rtstruct():
    save("truth/p1.nii.gz", label_map(LIVER), AXIAL)
    save_rtstruct("team/p1.dcm", ANSWER)
    task = Segmentation(rules_version=1, labels=LABELS)
    (problem,) = check(task, make_job(*task.name_inputs("truth", "team"), metrics="dice"))
    assert (problem.level, "holds contours and no voxels" in problem.cause) == ("invalid", True)


def test_raters_masks_lie_on_the_first_ones_series():
    export()
    save_rtstruct("team/p1.dcm", ANSWER)
    first, on = drawn_masks(truth_cases(Path("truth"))[0]["p1"], None)
    second, _ = drawn_masks(truth_cases(Path("team"))[0]["p1"], on)
    assert (first["liver"] & second["liver"]).size() == 80


def test_run_without_dicom_loads_no_reader_of_contours():
    code = "import sys, fairmark.tasks.segmentation.task; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not [name for name in ("rtstruct", "volumes.series", "pydicom", "skimage") if name in loaded]
