"""Which scans count, which files are theirs, and in which space."""

import math
import shutil

import pytest

import fairmark
from fairmark import InputError
from tests.points import counts, detect, fcsv, lesion, table
from tests.support import CUBE, command, pack, said, save, write

CT, MR = "10000104_1_CTce_ThAb", "10000105_2_MRT2_wb"


def statuses(scores, target="all"):
    return dict(scores.table().filter(target=target, metric="tp")["case", "status"].rows())


@pytest.fixture
def two_scans():
    table("truth.csv", "case,x,y,z,diameter", "a,10,20,30,4", "b,10,20,30,4")
    table("marks.csv", "case,x,y,z,score", "a,10,20,30,0.5", "b,10,20,30,0.5", "healthy,0,0,0,0.9")


def test_scans_without_lesions_count_once_they_are_listed(two_scans):
    with pytest.raises(InputError, match=r"marks names 1 scan that the truth does not list: healthy\."):
        detect()
    listed = detect(cases=table("cases.csv", "a.nii.gz", "b", "healthy", "quiet"))
    assert (counts(listed), said(listed)) == ((2, 1, 0), "")
    assert (listed.value("sensitivity@0.125"), listed.value("sensitivity@0.25")) == (0, 1)


def test_a_list_leaves_other_scans_out_and_says_so(two_scans):
    scores = detect(cases=table("cases.csv", "a"))
    assert counts(scores) == (1, 0, 0)
    assert "cases.csv does not list 1 of the truth's 2 scans: b." in said(scores)


def test_a_list_that_misspells_a_scan_does_not_make_it_healthy(two_scans):
    with pytest.raises(InputError, match="It has 'B' for 'b'"):
        detect(cases=table("cases.csv", "a", "B"))


def test_one_fold_against_all_scans_is_pointed_out(two_scans):
    """DeepLung, issue 151."""
    scores = detect(marks=table("fold.csv", "case,x,y,z,score", "a,10,20,30,0.5"), cases=table("cases.csv", "a", "b"))
    assert (scores.value("recall"), scores.value("cpm")) == (0.5, 0.5)
    assert "fold has no mark in 1 of the 2 scans with lesions: b." in said(scores)


def test_folds_join_and_may_not_overlap(two_scans):
    for fold, scan in enumerate("ab"):
        table(f"fold{fold}.csv", "case,x,y,z", f"{scan},10,20,30")
    scores = detect(marks="net=fold*.csv", by="fold")
    assert (counts(scores), scores.strata["fold"].tolist()) == ((2, 0, 0), [["fold0", "fold1"]])
    with pytest.raises(InputError, match=r"fold0\.csv and marks\.csv both give the scan a"):
        detect(marks={"net": ["fold0.csv", "marks.csv"]})


@pytest.mark.parametrize("side", ["truth", "marks"])
def test_an_empty_file_in_place_of_a_table_is_called_empty(two_scans, side):
    write(f"{side}.csv", "")
    with pytest.raises(InputError, match=rf"{side}\.csv is empty"):
        detect()


def test_ids_are_text():
    with pytest.raises(InputError, match="It has '7' for '007'"):
        detect({"007": [(0, 0, 0, 4)]}, {"7": [(0, 0, 0)]})


@pytest.fixture
def visceral():
    fcsv(f"truth/{CT}_lesions_1.fcsv", **lesion("LI_1", (1, 2, 3), 2), **lesion("BO_1", (50, 2, 3), 2))
    fcsv(f"truth/{MR}_lesions_2.fcsv", **lesion("BO_1", (1, 2, 3), 2))
    fcsv(f"team/{CT}.fcsv", LI_1=(1, 2, 3))
    write("team/README.txt", "Our marks.")
    write("team/config.json", "{}")


@pytest.mark.parametrize("packed", [False, True])
def test_viscerals_names_give_scans_and_modalities(visceral, packed):
    scores = detect("truth", pack("team.zip", "team", "team/") if packed else "team", by="modality")
    assert (counts(scores), statuses(scores)) == ((1, 0, 2), {CT: "ok", MR: "missing"})
    assert scores.summary().filter(metric="recall", target="all")["modality", "value"].rows() == [
        (None, 1 / 3),
        ("CTce", 1 / 2),
        ("MRT2", 0),
    ]
    assert said(scores) == f"team lacks 1 of the 2 scans: {MR}. They are missing, and count as having no mark."


def test_a_partial_entry_skips_modalities_and_sites_and_is_unranked(visceral):
    scores = detect("truth", {"team": "team", "whole": "truth"}, partial=True, out="out")
    own = scores.table().filter(algorithm="team", metric="tp")
    assert own["status"].to_list() == ["skipped", "ok", "ok", "skipped", "skipped", "skipped"]
    assert counts(scores, "team") == (1, 0, 1)
    assert math.isnan(scores.value("tp", "bone", "team"))
    assert fairmark.rank("out").table().filter(metric="f1")["algorithm", "rank"].rows() == [
        ("whole", 1),
        ("team", None),
    ]


def test_a_folder_may_name_the_scan():
    for scan in "ab":
        fcsv(f"truth/{scan}/lesions.fcsv", **lesion("LI_1", (1, 2, 3), 2))
    fcsv("team/a/F.fcsv", F=(1, 2, 3))
    fcsv("team/b_marks.fcsv", F=(1, 2, 9))
    assert counts(detect("truth", "team")) == (1, 1, 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [("notes.txt", ""), ("log.txt", b"\0\0\1"), ("a.json", '{"time": 3}'), ("a.txt", "Done."), ("a/err.txt", "")],
)
def test_side_files_change_nothing(name, content):
    for side in ("truth", "team"):
        fcsv(f"{side}/a.fcsv", LI_1_C=(1, 2, 3))
        write(f"{side}/{name}", content)
    scores = detect("truth", "team")
    assert (counts(scores), scores.cases, len(scores.problems)) == ((1, 0, 0), ("a",), 1)  # that of the radius


def test_a_file_that_may_be_a_scans_is_never_dropped_in_silence():
    for side in ("truth", "team"):
        table(f"{side}/a.csv", "x,y,z", "1,2,3")
        write(f"{side}/b.xls", b"PK\3\4")
    assert "truth/b.xls: ignored" in said(detect("truth", "team"))
    with pytest.raises(InputError, match=r"truth/b\.xls is a workbook"):
        detect("truth", "team", cases=table("cases.csv", "a", "b"))
    table("all/marks.csv", "case,x,y,z", "a,1,2,3")
    table("all/spacing.csv", "x,y,z", "1,1,3")
    scores = detect("all", "all")
    assert (scores.cases, "all/spacing.csv: ignored" in said(scores)) == (("a",), True)


def test_a_lone_file_of_another_patient_is_pointed_out(visceral):
    assert f"is named after {CT}, but is scored as {MR}" in said(
        detect(f"truth/{MR}_lesions_2.fcsv", f"team/{CT}.fcsv")
    )


def test_a_lone_file_of_a_scan_that_is_not_listed_is_not_taken_for_the_listed_one(two_scans):
    with pytest.raises(InputError, match=r"names 1 scan that cases\.csv does not list: b"):
        detect(marks=fcsv("b.fcsv", P=(10, 20, 30)), cases=table("cases.csv", "a"))


def test_two_annotators_of_one_scan_are_refused(visceral):
    shutil.copy(f"truth/{CT}_lesions_1.fcsv", f"truth/{CT}_lesions_2.fcsv")
    with pytest.raises(InputError, match=f"both give the scan {CT}"):
        detect("truth", "team")


def test_a_bad_row_costs_its_scan_alone(two_scans):
    table("marks.csv", "case,x,y,z", "a,10,20,30", "b,10,20,30", "b,10,twenty,30")
    result = command("score", "detection", "truth.csv", "marks.csv", "--out", "out")
    assert result.exit_code == 3
    assert "invalid: marks.csv, line 4: y is 'twenty', which is not a finite number." in result.stderr
    assert (counts(detect()), statuses(detect())) == ((1, 0, 1), {"a": "ok", "b": "invalid"})


def test_check_lists_every_problem(visceral):
    write(f"truth/{MR}_lesions_2.fcsv", "BO_1_C,1,2,3\nBO_1_C,4,5,6\nBO_2_C,1,2,x\n")
    write(f"team/{CT}.fcsv", "P,1,2\n")
    write(f"masks/{CT}.nii.gz", save("whole.nii.gz", CUBE).read_bytes()[:-12])
    result = command("check", "detection", "truth", "team", "--masks", "masks")
    assert result.exit_code == 2
    for words in ("line 2: the label BO_1_C repeats line 1", "line 3: z is 'x'", "line 1 does not have three"):
        assert words in result.stdout
    assert f"masks/{CT}.nii.gz is truncated" in result.stdout
    assert "Found 3 errors, 1 invalid file" in result.stdout


def test_masks_that_do_not_fit_are_pointed_out(visceral):
    save(f"masks/{CT}_mask.nii.gz", CUBE)
    told = said(detect("truth", "team", masks="masks"))
    assert f"masks has no mask for 1 of 2 scans: {MR}" in told
    assert "2 of 3 lesions with the centre outside the mask" in told
    with pytest.raises(InputError, match="--masks truth holds no scan's mask"):
        detect("truth", "team", masks="truth")


NEW = "# Markups fiducial file version = {}\n{}F_1,-10,-20,30,0,0,0,1,1,1,0,F-1,,\n"


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.fcsv", NEW.format("4.6", "# CoordinateSystem = 1\n"), {}),
        ("a.fcsv", NEW.format("5.2", "# CoordinateSystem = LPS\n"), {"mark_coordinates": "ras"}),
        ("a.fcsv", NEW.format("4.13", ""), {}),
        ("a.fcsv", "P,-10,-20,30", {"mark_coordinates": "LPS"}),
        ("a.mrk.json", '{"markups": [{"controlPoints": [{"position": [-10, -20, 30]}]}]}', {}),
        ("a.csv", "label,l,p,s\nF,-10,-20,30", {}),
        ("a.csv", "label,r,a,s\nF,10,20,30", {}),
        ("a.csv", "case,x,y,z\nt,10,20,30", {}),
        ("a.csv", "seriesuid,coordX,coordY,coordZ\nt,-10,-20,30", {}),
        ("a.csv", "x,y,z\n-10,-20,30", {"truth_coordinates": "lps"}),
    ],
)
def test_lps_meets_ras(name, content, options):
    """xreg, issue 12; Morpho, pull request 17."""
    scores = detect(fcsv("t.fcsv", **lesion("LI_1", (10, 20, 30), 2)), write(name, content), **options)
    assert (counts(scores), scores.value("distance")) == ((1, 0, 0), 0)


@pytest.mark.parametrize("headers", [("case,x,y,z", "seriesuid,coordX,coordY,coordZ")[::way] for way in (1, -1)])
def test_tables_that_state_no_system_share_one(headers):
    assert counts(detect(*(table(f"{n}.csv", header, "a,10,20,30") for n, header in enumerate(headers)))) == (1, 0, 0)


@pytest.mark.parametrize(
    ("mark", "how"),
    [((-10, -20, 30), "x and y negated"), ((10, 21, -30), "z negated"), ((30, 20, 10), "x and z exchanged")],
)
def test_mirrored_marks_are_pointed_out_and_not_mended(mark, how):
    scores = detect({"a": [(10, 20, 30, 4)]}, {"a": [mark]})
    assert counts(scores) == (0, 1, 1)
    assert f"fit far better mirrored, with {how}" in said(scores)


def test_a_plain_miss_is_not_called_mirrored():
    assert said(detect({"a": [(10, 20, 30, 4)]}, {"a": [(-10, 60, 30)]})) == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": "luna"}, "--rules cannot be 'luna'"),
        ({"radius": 0}, "--radius cannot be 0"),
        ({"radius": math.nan}, "--radius cannot be nan"),
        ({"mark_coordinates": "ijk"}, "--mark-coordinates cannot be 'ijk'"),
        ({"metrics": "dice"}, "'dice' is not a detection metric"),
        ({"metrics": "sensitivity"}, "as in sensitivity@0.125"),
        ({"ignore": "nowhere.csv"}, "nowhere.csv does not exist"),
    ],
)
def test_wrong_options_are_refused(two_scans, options, message):
    with pytest.raises(InputError, match=message):
        detect(**options)


def test_a_damaged_workbook_is_refused_as_it_may_hold_any_scan():
    for side in ("truth", "team"):
        table(f"{side}/a.csv", "x,y,z", "1,2,3")
    write("team/marks.xlsx", b"PK\3\4")
    with pytest.raises(InputError, match=r"team/marks\.xlsx"):
        detect("truth", "team")
