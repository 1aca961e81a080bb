import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fairmark
from fairmark import InputError
from tests.support import CUBE, EMPTY, TWO, affine, at, boxes, cells, pack, said, save, save_all, score, write

HALF = boxes(at[4:9, 4:14, 4:14])
THIRDS = pytest.approx(2 / 3)


@pytest.mark.parametrize("prefix", [None, "", "wrapper/", "two/wrappers/"])
def test_folders_and_zips_with_side_files(prefix):
    save_all("truth", **{"007": CUBE, "1.2.840": CUBE})
    save("team/007.NII", HALF)
    save("team/1.2.840.nii.gz", CUBE)
    for side in ("summary.json", "007.npz", "._007.nii.gz", "__MACOSX/007.nii.gz", "007.png", "progress.png"):
        write(f"team/{side}", "not a volume")
    write("truth/overview.png", "not a picture")
    truth = "truth" if prefix is None else pack("truth.zip", "truth", prefix)
    scores = score(truth, "team" if prefix is None else pack("team.zip", "team", prefix))
    assert cells(scores) == {("007", "1"): (THIRDS, "ok"), ("1.2.840", "1"): (1, "ok")}
    assert (scores.algorithms, scores.problems) == (("team",), ())


def test_two_single_files_need_not_share_a_name():
    scores = score(save("gt.nii.gz", CUBE), save("unet.v2.nii.gz", HALF))
    assert (scores.algorithms, cells(scores)) == (("unet.v2",), {("gt", "1"): (THIRDS, "ok")})


def test_one_file_against_a_folder_is_matched_by_name():
    save_all("truth", a=CUBE, b=CUBE)
    assert cells(score("truth", save("b.nii", CUBE))) == {("a", "1"): (0, "missing"), ("b", "1"): (1, "ok")}
    assert cells(score("b.nii", "truth")) == {("b", "1"): (1, "ok")}


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_a_case(zipped):
    save_all("truth/s1/segmentations", liver=CUBE, Left_Lung=HALF, skull=EMPTY)
    save("truth/s1/ct.nii.gz", np.arange(-500, 500, dtype="i2").reshape(10, 10, 10))
    save_all("truth/s2/segmentations", liver=CUBE)
    save_all("team/s1", liver=HALF * 255, left_lung=CUBE, heart=CUBE)
    save_all("team/s2", skull=CUBE)
    write("team/s1/preview_total.png", "not a picture")
    scores = score(*((pack("t.zip", "truth", "x/"), pack("s.zip", "team")) if zipped else ()))
    assert cells(scores) == {
        ("s1", "Left_Lung"): (THIRDS, "ok"),
        ("s1", "liver"): (THIRDS, "ok"),
        ("s1", "skull"): (None, "absent"),
        ("s2", "Left_Lung"): (None, "absent"),
        ("s2", "liver"): (0, "missed"),
        ("s2", "skull"): (None, "spurious"),
    }
    assert "left unscored: heart" in said(scores)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_lone_folder_is_a_case_or_a_wrapper_by_where_the_numbers_are(zipped):
    save_all("one/s0001", liver=CUBE, vertebra_L1=CUBE)
    save_all("many/labelsTr", case_1=CUBE, case_2=CUBE)
    one, many = (pack(f"{name}.zip", name) if zipped else name for name in ("one", "many"))
    assert list(cells(score(one, one))) == [("s0001", "liver"), ("s0001", "vertebra_L1")]
    assert list(cells(score(many, many))) == [("case_1", "1"), ("case_2", "1")]


def test_a_label_map_in_its_cases_folder():
    save_all("truth/case_1", segmentation=TWO, imaging=CUBE)
    save_all("team", case_1=TWO)
    assert cells(score()) == {("case_1", "1"): (1, "ok"), ("case_1", "2"): (1, "ok")}


def test_label_maps_meet_binary_files_through_labels():
    save_all("maps", a=TWO)
    save_all("files/a", kidney=(TWO == 1).astype("u1"), tumour=(TWO == 2).astype("u1"))
    for sides in (("maps", "files"), ("files", "maps"), ("maps", "files/a")):
        scores = score(*sides, labels={"kidney": 1, "tumour": 2, "both": [1, 2]})
        assert (scores.targets, scores.values.ravel().tolist()) == (("kidney", "tumour", "both"), [1, 1, 1])
        with pytest.raises(InputError, match="pass --labels"):
            score(*sides)


def test_viscerals_names_give_case_structure_and_modality():
    for name in ("10000005_1_CT_wb_58_4", "10000005_1_CT_wb_29662_4", "10000100_4_MRT1cefs_Ab_58"):
        save(f"truth/{name}.nii.gz", CUBE)
    save("team/10000005_1_CT_wb_58_1.nii.gz", HALF)
    assert score().targets == ("58", "29662")
    scores = score(labels="visceral", partial=True, by="modality")
    assert len(scores.targets) == 20
    assert scores.table().filter(target="liver").select("case", "modality", "value", "status").rows() == [
        ("10000005_1_CT_wb", "CT", THIRDS, "ok"),
        ("10000100_4_MRT1cefs_Ab", "MRT1cefs", None, "skipped"),
    ]
    assert cells(scores)["10000005_1_CT_wb", "right_kidney"] == (None, "skipped")


def test_two_files_for_one_thing_are_never_chosen_between():
    save_all("truth", a=CUBE, b=CUBE)
    save_all("team", a=CUBE, b=CUBE)
    save("team/a.nii", HALF)
    assert cells(score()) == {("a", "1"): (0, "invalid"), ("b", "1"): (1, "ok")}
    with pytest.raises(InputError, match=r"team/a.nii and team/a.nii.gz hold the same case or structure"):
        score("team", "truth")


def test_a_structures_file_must_be_binary_and_on_the_cases_grid():
    save_all("truth/a", liver=CUBE, spleen=CUBE)
    save_all("team/a", liver=TWO)
    assert "liver.nii.gz is named as one structure, but holds the values 1 and 2" in said(score())
    save("truth/a/spleen.nii.gz", CUBE, affine(origin=(9, 0, 0)))
    with pytest.raises(InputError, match="all of a case's truth on one grid"):
        score(resample=True)


def test_five_validation_folders_are_one_algorithm():
    for fold in range(5):
        save(f"truth/case_{fold}.nii.gz", CUBE)
        save(f"runs/fold_{fold}/validation/case_{fold}.nii.gz", HALF if fold else CUBE)
        write(f"runs/fold_{fold}/validation/summary.json", "{}")
    folders = [f"runs/fold_{fold}/validation" for fold in range(5)]
    for given in ("big=runs/fold_*/validation", [f"big={folder}" for folder in folders], {"big": folders}):
        scores = score(submissions=given)
        assert scores.table().select("algorithm", "fold").rows() == [("big", f"fold_{fold}") for fold in range(5)]
        assert scores.value("dice") == pytest.approx((1 + 4 * 2 / 3) / 5)
    with pytest.raises(InputError, match="quote a pattern"):
        score(submissions=folders)
    shutil.copy(f"{folders[0]}/case_0.nii.gz", folders[1])
    with pytest.raises(InputError, match="big has case_0 twice"):
        score(submissions="big=runs/fold_*/validation")


def test_deeper_copies_are_passed_over_but_rival_folders_are_refused():
    save_all("truth", a=CUBE, b=CUBE)
    save_all("team", a=HALF)
    save_all("team/old", a=CUBE, b=CUBE)
    assert cells(score()) == {("a", "1"): (THIRDS, "ok"), ("b", "1"): (0, "missing")}
    save_all("teams/x", a=CUBE)
    save_all("teams/y", a=CUBE)
    with pytest.raises(InputError, match="holds a in more than one folder"):
        score(submissions="teams")


def test_names_that_do_not_match_are_listed_with_the_nearest():
    save_all("truth", case_01=CUBE, case_02=CUBE, case_17=CUBE)
    save_all("team", case_01=CUBE, Case17=CUBE)
    with pytest.raises(InputError, match="has 'Case17' for 'case_17'"):
        score()
    Path("team/Case17.nii.gz").rename("team/Case71.nii.gz")
    assert "the truth lacks Case71 (nearest: " in said(score())
    Path("team/case_01.nii.gz").rename("team/case_010.nii.gz")
    with pytest.raises(InputError, match=r"No case in team .* case_010 \(nearest: case_01\)"):
        score()


def test_accents_match_however_the_file_system_stores_them():
    save(unicodedata.normalize("NFD", "truth/Müller 1.nii"), CUBE)
    save("team/Müller 1.nii", CUBE)
    assert cells(score()) == {("Müller 1", "1"): (1, "ok")}


@pytest.mark.parametrize(
    ("truth", "team", "message"),
    [
        ("nowhere", "good", "nowhere does not exist"),
        ("good", "nowhere", "nowhere does not exist"),
        ("good", "fold_*", "Nothing matches the pattern"),
        ("other", "good", "other holds no NIfTI"),
        ("good", "other", "other holds no NIfTI"),
        ("good", "other/broken.zip", "cannot be read as a zip"),
        ("blank", "good", "holds only background"),
    ],
)
def test_unusable_places_are_refused(truth, team, message):
    save_all("good", a=CUBE)
    save_all("blank", a=EMPTY)
    write("other/broken.zip", "PK")
    with pytest.raises(InputError, match=message):
        score(truth, team)


def test_cases_file_chooses_orders_and_describes():
    save_all("truth", **{"01": CUBE, "02": CUBE, "03": CUBE})
    save_all("team", **{"01": HALF, "02": CUBE, "03": CUBE})
    scores = score(cases=write("cases.csv", "site,case\nB,03\nA,01.nii.gz\n"))
    assert (scores.table().select("case", "site").rows(), scores.problems) == ([("03", "B"), ("01", "A")], ())
    with pytest.raises(InputError, match=r"line 3: the truth lacks 2 \(nearest: 02\)"):
        score(cases=write("cases.csv", "case\n01\n2\n"))
    with pytest.raises(InputError, match="has a column 'Status'"):
        score(cases=write("cases.csv", "case,Status\n01,x\n"))
    assert "only in letter case: CT and ct" in said(score(cases=write("cases.csv", "case,modality\n01,CT\n02,ct\n")))
    with pytest.raises(InputError, match="--by site: there is no such stratum"):
        score(by="site")


def test_algorithms_file_chooses_and_describes():
    for folder in ("truth", "x", "y", "z"):
        save_all(folder, a=CUBE)
    scores = score(submissions=["x", "y", "z"], algorithms=write("a.csv", "algorithm,team\ny,B\nx,A\nw,A\n"), by="team")
    assert scores.summary().filter(target="all")["algorithm", "team"].rows() == [
        ("y", None),
        ("x", None),
        ("x", "A"),
        ("y", "B"),
    ]
    assert "does not list z" in said(scores)
    assert "lists w, with no submission" in said(scores)


def test_pictures_take_their_spacing_from_the_user():
    truth = boxes(at[2:5, 2:5], shape=(8, 12))
    Image.fromarray(truth).save("t.png")
    Image.fromarray(np.roll(truth, 1, axis=0)).save("s.tif")
    assert "are in pixels" in said(score("t.png", "s.tif", "hd"))
    scores = score("t.png", "s.tif", "hd", spacing=(3, 0.5))
    assert (scores.value("hd"), scores.problems) == (3, ())
    with pytest.raises(InputError, match="states its own spacing"):
        score(save("t.nii", CUBE), "t.nii", spacing=(1, 1, 1))


def test_a_smaller_picture_is_stretched_on_request():
    small = boxes(at[1:3, 2:5], shape=(4, 6))
    Image.fromarray(small).save("s.png")
    Image.fromarray(small.repeat(2, 0).repeat(2, 1)).save("t.png")
    assert "its size is 6 x 4 and the truth's 12 x 8" in said(score("t.png", "s.png"))
    assert score("t.png", "s.png", resample=True).value("dice") == 1


def test_check_lists_every_problem_at_once():
    save_all("truth", a=CUBE, b=CUBE, c=CUBE, d=CUBE)
    write("truth/e.nii.gz", "no volume")
    save_all("team", a=CUBE[1:], b=CUBE * 0.5, c=TWO, x=CUBE)
    write("team/e.nii.gz", b"")
    save_all("stranger", z=CUBE)
    problems = fairmark.check_segmentation("truth", ["team", "stranger", "nowhere"])
    assert sorted((p.level, p.algorithm or "", p.case or "") for p in problems) == [
        ("error", "", "e"),
        ("error", "nowhere", ""),
        ("error", "stranger", ""),
        *(("invalid", "team", case) for case in "abe"),
        *[("warning", "team", "")] * 3,
    ]


def test_cases_sorted_into_folders_are_still_cases():
    save_all("truth/benign", c1=CUBE, c2=CUBE)
    save_all("truth/malignant", c3=CUBE)
    save_all("team/benign", c1=CUBE)
    save_all("team/malignant", c3=CUBE)
    assert cells(score()) == {("c1", "1"): (1, "ok"), ("c2", "1"): (0, "missing"), ("c3", "1"): (1, "ok")}
    save_all("folds/f0", c1=CUBE)
    save_all("folds/f1", c2=CUBE)
    assert "no two folders share a structure" in said(score("folds", "folds"))


def test_a_cases_name_in_front_of_its_files_is_dropped():
    for case in ("s1", "s2"):
        save_all(f"brats/{case}", **{f"{case}-seg": TWO, f"{case}-t1": CUBE, case: CUBE})
        save_all(f"organs/{case}", **{f"{case}_liver": CUBE})
        save_all(f"team/{case}", pred=TWO)
    assert (score("brats").targets, score("brats").value("dice")) == (("1", "2"), 1)
    assert score("organs", "organs").targets == ("liver",)


def test_no_volume_that_could_answer_a_case_is_dropped_in_silence():
    save_all("truth/s1", liver=CUBE, spleen=CUBE)
    save("team/s1/liver.nii", CUBE)
    save("team/s1/more/spleen.nii", CUBE)
    assert score().value("dice") == 1
    save_all("maps", a=CUBE, b=CUBE, c=CUBE)
    save_all("mixed", a=CUBE)
    write("mixed/a/slice.png", "a preview")
    save_all("mixed/final", a=CUBE, b=CUBE)
    save_all("mixed/c", label=CUBE, liver=CUBE)
    scores = score("maps", "mixed")
    assert [status for _, status in cells(scores).values()] == ["ok", "missing", "ok"]
    assert "mixed/c/liver.nii.gz and mixed/final/b.nii.gz: ignored" in said(scores)


def test_a_list_without_its_header_does_not_lose_its_first_row():
    save_all("truth", anna=CUBE, bob=CUBE)
    for option, text in (("cases", "anna,x\nbob,y"), ("algorithms", "truth,x\nother,y")):
        with pytest.raises(InputError, match="where the names of its columns should stand"):
            score("truth", "truth", **{option: write("list.csv", text)})
