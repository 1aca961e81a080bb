"""A DICOM SEG scores as the same masks do in NIfTI."""

import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import fairmark
from fairmark import InputError
from tests.segs import item, measures, save_seg, seg, segment, store, uid
from tests.support import affine, at, boxes, cells, command, pack, said, save, score, write

SHAPE = (23, 19, 30)  # a frame fills no whole number of bytes
LABELS = {"liver": 1, "spleen": 2}
METRICS = ["dice", "hd", "hd95", "assd", "nsd@2", "assd(surface=area)", "lesion_f1"]
TRUTH = boxes(at[2:9, 3:8, 10:15], at[12:20, 9:17, 17:20], shape=SHAPE, labels=[1, 2])
# Its liver has a part far below the truth's first slice, and its spleen goes on above the last.
GUESS = boxes(at[3:9, 2:8, 9:14], at[0:2, 0:3, 1:3], at[13:23, 9:16, 18:26], shape=SHAPE, labels=[1, 1, 2])
LIVER = TRUTH == 1
OBLIQUE = affine((0.7, -0.9, 2.5), (-31.5, 120.25, -407))
OBLIQUE[:3, :3] = Rotation.from_euler("xyz", [20, -35, 10], degrees=True).as_matrix() @ OBLIQUE[:3, :3]
TILTED = affine((0.5, 0.5, 2))
TILTED[1, 2] = 0.6


def by_name(labels):
    return {name: labels == number for name, number in LABELS.items()}


def values(truth, submission, metrics=METRICS, **options):
    scores = score(truth, submission, metrics, labels=LABELS, **options)
    assert not [problem for problem in scores.problems if problem.level != "warning"], said(scores)
    return scores.values.ravel()


def liver(truth="t.dcm", submission="s.dcm", metric="dice", **options):
    return cells(score(truth, submission, metric, labels={"liver": 1}, **options))["t", "liver"]


@pytest.mark.parametrize(
    ("kind", "matrix"),
    [("BINARY", OBLIQUE), ("FRACTIONAL", affine((-0.8, -0.6, -3))), ("LABELMAP", OBLIQUE), ("BINARY", TILTED)],
)
def test_seg_on_either_side_scores_as_nifti_does(kind, matrix):
    for name, labels in (("t", TRUTH), ("s", GUESS)):
        save(f"{name}.nii.gz", labels, matrix)
        save_seg(f"{name}.dcm", by_name(labels), matrix, kind=kind)
    expected = values("t.nii.gz", "s.nii.gz")
    for sides in (("t.dcm", "s.dcm"), ("t.dcm", "s.nii.gz"), ("t.nii.gz", "s.dcm")):
        assert values(*sides) == pytest.approx(expected, rel=1e-5)


def test_columns_run_to_the_left_and_rows_to_the_back():
    mask = boxes(at[3, 1, 0], shape=(5, 4, 1))
    dataset = seg({"liver": mask})
    measures(dataset).PixelSpacing = [2, 0.5]  # between rows, then between columns
    dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    dataset.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0].ImagePositionPatient = [10, 20, 30]
    store("s.dcm", dataset)
    # In LPS the pixel lies at (11.5, 22, 30), which is voxel (17, 4, 5) of this grid in RAS.
    save("t.nii.gz", boxes(at[17, 4, 5]), affine((0.5, 2, 1), (-20, -30, 25)))
    assert liver("t.nii.gz") == (1, "ok")


def test_seg_written_by_highdicom_scores_as_its_array():
    import highdicom as hd

    code = hd.sr.CodedConcept("85756007", "SCT", "Tissue")
    source = seg({"liver": LIVER}, omit=False)
    source.update(dict.fromkeys(["PatientID", "PatientName", "PatientBirthDate", "PatientSex", "StudyID"], ""))
    source.update(dict.fromkeys(["AccessionNumber", "StudyDate", "StudyTime", "ReferringPhysicianName"], ""))
    source.update({"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.3"})
    volume = hd.Volume(GUESS, np.diag([-1, -1, 1, 1]) @ OBLIQUE, "PATIENT", frame_of_reference_uid="1.2.3")
    segments = [hd.seg.SegmentDescription(n, name, code, code, "MANUAL") for name, n in LABELS.items()]
    save("t.nii.gz", TRUTH, OBLIQUE)
    expected = values("t.nii.gz", save("s.nii.gz", GUESS, OBLIQUE))
    for kind, syntax in (("BINARY", uid.ExplicitVRLittleEndian), ("LABELMAP", uid.RLELossless)):
        made = hd.seg.Segmentation(
            [source], volume, kind, segments, "1.4", 1, "1.5", 1, "a", "b", "c", "d", transfer_syntax_uid=syntax
        )
        assert values("t.nii.gz", store("s.dcm", made)) == pytest.approx(expected, rel=1e-5)


def test_nifti_stored_in_another_axis_order_meets_a_seg():
    save_seg("t.dcm", by_name(TRUTH), OBLIQUE)
    image = nibabel.Nifti1Image(GUESS, OBLIQUE)
    image.to_filename("s.nii.gz")
    image.as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename("turned.nii.gz")
    assert values("t.dcm", "turned.nii.gz") == pytest.approx(values("t.dcm", "s.nii.gz"))


def test_prediction_outside_the_truths_slices_counts_and_empty_slices_do_not():
    save_seg("t.dcm", {"liver": boxes(at[0:2, 0:2, 10:12], shape=SHAPE)})
    guess = boxes(at[0:2, 0:2, 10:12], at[0:2, 0:2, 0], shape=SHAPE)
    save_seg("s.dcm", {"liver": guess})
    save_seg("padded.dcm", {"liver": guess}, omit=False)
    negatives = 23 * 19 * 2 - 8
    for submission in ("s.dcm", "padded.dcm", save("s.nii.gz", guess)):
        found = score("t.dcm", submission, ["dice", "hd", "specificity"], labels={"liver": 1}).values.ravel()
        assert found.tolist() == [16 / 20, 10, negatives / (negatives + 4)]


def test_prediction_on_none_of_the_truths_slices_scores_its_true_distance():
    save_seg("t.dcm", {"liver": boxes(at[1, 1, 20], shape=SHAPE)})
    save_seg("s.dcm", {"liver": boxes(at[1, 1, 3], shape=SHAPE)})
    assert liver(metric="hd") == (17, "ok")


def test_prediction_outside_a_cropped_nifti_truth_counts():
    save("t.nii.gz", np.ones((2, 2, 2), "u1"), affine(origin=(4, 4, 4)))
    save_seg("s.dcm", {"liver": boxes(at[2:6, 3:6, 4:7])})
    assert liver("t.nii.gz") == (2 * 8 / (8 + 36), "ok")


def test_missed_organ_scores_the_diagonal_of_the_truths_frames_for_all_algorithms():
    save_seg("t.dcm", by_name(TRUTH))
    save_seg("short.dcm", {"liver": LIVER})
    save_seg("long.dcm", {"liver": LIVER}, omit=False)
    scores = score("t.dcm", ["short.dcm", "long.dcm"], "hd")
    assert scores.values[:, 0, 1, 0].tolist() == pytest.approx([np.linalg.norm([23, 19, 10])] * 2)
    assert "not state how far the scan reaches" in said(scores)


def test_single_frame_is_a_slice_of_a_volume():
    truth, guess = boxes(at[2:12, 2:12, 5]), boxes(at[4:12, 2:12, 5:7])
    save_seg("t.dcm", {"liver": truth})
    save_seg("s.dcm", {"liver": guess})
    expected = liver(save("t.nii.gz", truth), save("s.nii.gz", guess), "assd")
    assert liver(metric="assd") == liver("t.nii.gz", metric="assd") == expected
    assert "one slice" in said(score("t.dcm", "s.dcm", "assd"))


def test_seg_without_positions_meets_a_picture():
    from PIL import Image

    mask = boxes(at[1:4, 2:4, 0], shape=(7, 5, 1))
    dataset = seg({"liver": mask})
    del dataset.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence, dataset.FrameOfReferenceUID
    dataset.SharedFunctionalGroupsSequence = [item()]
    Image.fromarray(mask[..., 0].T).save("t.png")
    assert liver("t.png", store("s.dcm", dataset)) == (1, "ok")


def test_thickness_is_not_taken_for_the_spacing():
    dataset = seg({"liver": LIVER}, affine((1, 1, 5)))
    del measures(dataset).SpacingBetweenSlices
    measures(dataset).SliceThickness = 2.5
    store("t.dcm", dataset)
    save("s.nii.gz", boxes(at[2:9, 3:8, 10:17], shape=SHAPE), affine((1, 1, 5)))
    assert liver(submission="s.nii.gz", metric="hd") == (10, "ok")
    assert "the smallest gap" in said(score("t.dcm", "t.dcm"))


def test_seg_that_states_no_spacing_takes_the_truths():
    sparse = boxes(at[2:9, 3:8, 10], at[2:9, 3:8, 14], shape=SHAPE)
    dataset = seg({"liver": sparse}, affine((1, 1, 2)))
    del measures(dataset).SpacingBetweenSlices
    assert liver(save("t.nii.gz", sparse, affine((1, 1, 2))), store("s.dcm", dataset)) == (1, "ok")


def test_rounded_positions_pass_along_a_whole_scan():
    tall, matrix = boxes(at[1:3, 1:3, 290:297], shape=(4, 4, 300)), affine((1, 1, 0.625), (0, 0, -100.3125))
    save_seg("t.dcm", {"liver": tall}, matrix, digits=2)
    assert liver(submission=save("s.nii.gz", tall, matrix)) == (1, "ok")


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (affine(origin=(0, 0, 0.5)), "lie 0.5 mm off"),
        (affine((1, 1, 2)), "its spacing is 1 x 1 x 2 mm"),
        (affine(origin=(500, 0, 0)), "do not overlap"),
        (affine(origin=(3, 4, 0)), "lie 5 mm to the side"),
        (OBLIQUE, "does not lie on the truth's grid"),
    ],
)
def test_seg_on_another_lattice_is_invalid(matrix, cause):
    save_seg("t.dcm", {"liver": LIVER})
    scores = score("t.dcm", save_seg("s.dcm", {"liver": LIVER}, matrix))
    assert cells(scores)["t", "liver"] == (0, "invalid")
    assert cause in said(scores)


def test_resampling_keeps_what_lies_beyond_the_truths_slices():
    save_seg("t.dcm", {"liver": boxes(at[0:2, 0:2, 10:12])})
    save("s.nii.gz", boxes(at[0:2, 0:2, 5], at[0:2, 0:2, 1]), affine((1, 1, 2), (0, 0, 0.5)))
    assert liver(submission="s.nii.gz", resample=True) == (2 * 8 / (8 + 16), "ok")


def test_nifti_without_a_position_is_not_guessed_at():
    save_seg("t.dcm", {"liver": LIVER}, omit=False)
    nibabel.Nifti1Image(LIVER.astype("u1"), None).to_filename("s.nii.gz")
    assert liver(submission="s.nii.gz") == (0, "invalid")


def test_segments_pair_by_label_and_may_overlap():
    organ, tumour = boxes(at[2:12, 2:12, 2:12]), boxes(at[4:8, 4:8, 4:8])
    save_seg("t.dcm", {"Liver": organ, "Liver tumour": tumour})
    save_seg("s.dcm", {"liver_tumour": tumour, "LIVER": organ, "cyst": tumour})
    scores = score("t.dcm", "s.dcm")
    assert cells(scores) == {("t", "Liver"): (1, "ok"), ("t", "Liver tumour"): (1, "ok")}
    assert "left unscored: cyst" in said(scores)


def test_numbers_are_never_taken_for_labels():
    save_seg("seg.dcm", {"spleen": TRUTH == 2, "liver": LIVER})
    save("map.nii.gz", TRUTH)
    for sides in (("seg.dcm", "map.nii.gz"), ("map.nii.gz", "seg.dcm")):
        with pytest.raises(InputError, match="--labels"):
            score(*sides)
        assert values(*sides, "dice").tolist() == [1, 1]


def test_labels_file_pairs_segments_of_other_names():
    save_seg("t.dcm", {"Liver": LIVER})
    save_seg("s.dcm", {"Segment_1": LIVER})
    with pytest.raises(InputError, match=r"has the segments Segment_1 \(nearest: Liver\)"):
        score("t.dcm", "s.dcm")
    assert cells(score("t.dcm", "s.dcm", labels={"Segment_1": ["Liver"]})) == {("t", "Segment_1"): (1, "ok")}


def test_doubtful_pairings_are_told():
    truth, guess = (seg({"Segment_1": LIVER, "Segment_2": TRUTH == 2}) for _ in range(2))
    truth.SegmentSequence[0], guess.SegmentSequence[0] = (segment(1, "Segment_1", own) for own in ("Liver", "Spleen"))
    guess.FrameOfReferenceUID = "1.9"
    told = said(score(store("t.dcm", truth), store("s.dcm", guess)))
    assert all(
        part in told for part in ("order in which they were drawn", "coded type of segment_1", "FrameOfReferenceUID")
    )


def test_segments_with_one_label_are_one_structure():
    save_seg("t.dcm", [("nodule", LIVER), ("Nodule", TRUTH == 2)])
    scores = score("t.dcm", save_seg("s.dcm", {"nodule": TRUTH > 0}))
    assert scores.values.ravel().tolist() == [1]
    assert "several segments have the label nodule" in said(scores)


def test_label_map_may_use_0_for_a_segment():
    dataset = seg({"liver": LIVER}, kind="LABELMAP")
    dataset.PixelData = np.where(np.frombuffer(dataset.PixelData, "u1"), 0, 9).astype("u1").tobytes()
    dataset.SegmentSequence = [segment(0, "liver"), segment(9, "air")]
    dataset.add_new("PixelPaddingValue", "US", 9)
    assert cells(score(store("t.dcm", dataset), save_seg("s.dcm", {"liver": LIVER}))) == {("t", "liver"): (1, "ok")}


def test_fractions_need_a_threshold():
    save_seg("t.dcm", {"liver": LIVER})
    save_seg("s.dcm", {"liver": 0.6 * LIVER + 0.4 * (TRUTH == 2)}, kind="FRACTIONAL")
    assert "--threshold 0.5" in said(score("t.dcm", "s.dcm"))
    assert liver() == (0, "invalid")
    assert liver(threshold=0.5) == liver(threshold=128) == (1, "ok")
    assert liver(threshold=0.3) == (2 * 175 / (2 * 175 + 192), "ok")


def test_case_folder_may_hold_a_seg_for_each_structure_beside_its_scan():
    scan = seg({"ct": LIVER})
    scan.SOPClassUID = uid.CTImageStorage
    for case in ("p1", "p2"):
        save_seg(f"truth/{case}/study/1-1.dcm", {"liver": LIVER})
        save_seg(f"truth/{case}/other/1.2.840.77", {"spleen": TRUTH == 2})
        store(f"truth/{case}/ct/IM0001", scan)
    save_seg("team/p1", by_name(GUESS))
    save_seg("team/p2.seg.dcm", by_name(GUESS))
    expected = np.tile(values(save("t.nii.gz", TRUTH), save("s.nii.gz", GUESS)), 2)
    assert values("truth", "team") == pytest.approx(expected)
    assert values(pack("truth.zip", "truth"), pack("team.zip", "team", "wrapped/")) == pytest.approx(expected)


def test_report_draws_a_prediction_that_lies_outside_the_truth():
    save_seg("truth/a.dcm", by_name(TRUTH))
    save_seg("team/a.dcm", by_name(GUESS))
    save("scans/a.nii.gz", TRUTH)
    result = command("score", "segmentation", "truth", "team", "--out", "out", "--images", "scans")
    assert result.exit_code == 0, result.stderr
    assert "without the scan" not in result.stderr
    assert fairmark.rank("out").table().height


def test_scan_with_a_wrong_origin_does_not_pass_for_a_cropped_one():
    save_seg("t.dcm", {"liver": LIVER})
    for origin in ((0, 0, 100), (2, 0, 0)):
        assert liver(submission=save("s.nii.gz", LIVER.astype("u1"), affine(origin=origin))) == (0, "invalid")
    save("s.nii.gz", LIVER.astype("u1"), affine(origin=(0, 0, 12)))
    assert "covers only part" in said(score("t.dcm", "s.nii.gz", labels={"liver": 1}))


def test_segment_with_the_name_of_label_0_is_not_scored():
    save_seg("t.dcm", {"Background": ~LIVER, "liver": LIVER})
    assert score("t.dcm", "t.dcm", labels={"background": 0, "liver": 1}).targets == ("liver",)


def test_segment_named_for_a_group_is_joined_with_its_other_parts():
    save_seg("seg.dcm", {"Liver": LIVER, "Tumor": TRUTH == 2})
    for sides in (("seg.dcm", save("map.nii.gz", TRUTH)), ("map.nii.gz", "seg.dcm")):
        assert score(*sides, labels={"Liver": [1, 2], "Tumor": 2}).values.ravel().tolist() == [1, 1]


def test_truth_of_one_frame_must_state_its_spacing():
    dataset = seg({"liver": boxes(at[2:9, 3:8, 10])})
    del measures(dataset).SpacingBetweenSlices
    with pytest.raises(InputError, match="one slice and no SpacingBetweenSlices"):
        score(store("t.dcm", dataset), "t.dcm")


def test_one_frame_takes_the_other_sides_tilt():
    thin, thick = boxes(at[2:9, 3:8, 10]), boxes(at[2:9, 3:8, 8:14])
    for truth, guess in ((thin, thick), (thick, thin)):
        save_seg("t.dcm", {"liver": truth}, TILTED)
        save_seg("s.dcm", {"liver": guess}, TILTED)
        expected, _ = liver(save("t.nii.gz", truth, TILTED), save("s.nii.gz", guess, TILTED), "assd")
        assert [liver(submission=own, metric="assd")[0] for own in ("s.dcm", "s.nii.gz")] == pytest.approx(
            [expected] * 2
        )


def test_stated_spacing_of_twice_the_gaps_gives_way_to_the_positions():
    dataset = seg({"liver": LIVER})
    measures(dataset).SpacingBetweenSlices = 2
    assert liver(save("t.nii.gz", LIVER.astype("u1")), store("s.dcm", dataset)) == (1, "ok")


@pytest.mark.parametrize("names", [("seg", "tumor"), ("c1", "c1_tumor")])
def test_no_seg_in_a_cases_folder_hides_another_nor_does_an_empty_one_drop_out(names):
    for name, (structure, mask) in zip(names, by_name(TRUTH).items(), strict=True):
        save_seg(f"truth/c1/{name}.dcm", {structure: mask})
    assert cells(score("truth", "truth")) == {("c1", "liver"): (1, "ok"), ("c1", "spleen"): (1, "ok")}
    write(f"truth/c1/{names[1]}.dcm", b"")
    with pytest.raises(InputError, match="is empty"):
        score("truth", "truth")
