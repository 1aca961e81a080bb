from pathlib import Path

import pytest

from fairmark import InputError
from fairmark.baselines.retrieval.reading.layout import read_cases
from fairmark.core.limits import MAX_FINDINGS
from tests.support import CUBE, pack, save, write

PLAIN = "anatomy_id,pathology_id,negated\nRID58,RID3890,0\nRID205,,1\n"


def read(path="cases"):
    cases, problems = read_cases(Path(path))
    listed = {
        name: [(f.anatomy[:1], f.pathology[:1], f.negated) for f in case.findings] for name, case in cases.items()
    }
    return listed, problems


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.partition("\n")[2],
        PLAIN.replace(",", ";").replace("\n", "\r\n").encode("utf-16"),
        "Findings\n\nNegated,Pathology ID,Anatomy ID\nFALSE, RID3890 ,RID58\n,,\nyes,NA,RID205\n",
        "AnatRID,Anatomy,PathoRID,Pathology,Neg\nRID58,Leber,RID3890,Zyste,0\nRID205,Niere,,,1\n",
    ],
)
def test_findings_read_however_they_were_saved(text):
    write("cases/007.csv", text)
    assert read() == ({"007": [(("RID58",), ("RID3890",), False), (("RID205",), (), True)]}, [])


@pytest.mark.parametrize(
    "names",
    [
        ("a.nii.gz", "a_mask.nii.gz", "a_roi.nii.gz", "a.csv"),
        ("a/ct.nii.gz", "a/organ_mask.nii.gz", "a/box.nii.gz", "a/terms.csv"),
        ("volumes/a_0000.nii.gz", "masks/a.nii.gz", "rois/a.nii.gz", "terms/a.csv"),
    ],
)
def test_a_cases_files_are_found_in_each_layout_and_in_a_zip(names):
    for name in names[:3]:
        save(f"cases/{name}", CUBE)
    write(f"cases/{names[3]}", PLAIN)
    write("cases/README.txt", "Ten topics, with their boxes.")
    for path in (Path("cases"), Path(pack("cases.zip", "cases"))):
        cases, problems = read_cases(path)
        files = (cases["a"].scan, cases["a"].mask, cases["a"].box)
        assert (list(cases), problems, len(cases["a"].findings)) == (["a"], [], 2)
        assert (
            tuple("/".join(file.parts[-name.count("/") - 1 :]) for file, name in zip(files, names, strict=False))
            == names[:3]
        )


def test_a_box_in_lps_becomes_ras_and_a_faulty_one_names_its_line():
    write("cases/a.csv", PLAIN)
    write("cases/boxes.csv", "Topic;L min;P min;S min;L max;P max;S max\na;1,5;2;3;4;5;6\nb;1;2;3;4;five;6\n")
    cases = read_cases(Path("cases"))[0]
    assert cases["a"].box.corners.tolist() == [[-4, -5, 3], [-1.5, -2, 6]]
    assert "line 3: 'five' is not a coordinate" in str(cases["b"].box)


def test_a_faulty_row_or_file_is_left_out_and_named():
    write("cases/a.csv", PLAIN + "RID1,RID2,perhaps\n")
    write("cases/b.csv", "age,sex\n3,f\n")
    write("cases/c.csv", PLAIN + "RID1,RID2,0\n" * MAX_FINDINGS)
    listed, problems = read()
    assert {name: len(own) for name, own in listed.items()} == {"a": 2}
    causes = ["line 4: negated cannot be 'perhaps'", "b.csv is not a table of findings", "more than 1,000 findings"]
    assert [cause in problem.cause for cause, problem in zip(causes, problems, strict=True)] == [True] * 3


def test_a_fault_of_one_case_or_file_costs_only_that():
    for name in ("a.csv", "a_terms.csv", "b.csv", "m\udcfcller.csv"):
        write(f"cases/{name}", PLAIN)
    write("cases/all.csv", "case,anatomy,pathology,negated\nc,x,y,0\n" + "d,x,y,0\n" * (MAX_FINDINGS + 1))
    write("cases/metadata.csv", "case,modality,body_part\nb,CT,chest\n")
    write("cases/boxes.csv", "i0,j0,k0,i1,j1,k1\n" + "1,1,1,2,2,2\n" * 2)
    listed, problems = read()
    assert {name: len(own) for name, own in listed.items()} == {"a": 0, "b": 2, "c": 1}
    causes = [
        "both give the findings of a",
        "gives d more",
        "does not name their topics",
        "is not a table",
        "must be UTF-8",
    ]
    assert [cause in problem.cause for cause, problem in zip(causes, problems, strict=True)] == [True] * 5


def test_a_column_that_is_passed_over_is_named_if_one_is_lacking():
    problems = read(write("all.csv", "subject,anatomy,disorder,negated\n1,x,y,0\n"))[1]
    assert [problem.cause.split("'")[1::2] for problem in problems] == [
        ["pathology", "subject", "disorder"],
        ["case", "subject", "disorder"],
    ]
    with pytest.raises(InputError, match="is not a table of findings"):
        read(write("all.csv", "where,what,negated\nx,y,0\n"))


@pytest.mark.parametrize(("heading", "flags"), [("present", "yn"), ("Negation flag", "01")])
def test_flags_under_an_unknown_heading_are_not_taken_to_be_all_present(heading, flags):
    text = f"case,anatomy,pathology,{heading}\n" + "".join(f"a,x,y{flag},{flag}\n" for flag in flags)
    with pytest.raises(InputError, match=f"its column '{heading}' may say which findings are"):
        read(write("all.csv", text))


def test_a_flag_may_be_written_as_any_number():
    write("cases/a.csv", "anatomy;pathology;negated\nx;y;0E+00\nx;z;1,00\n")
    assert read() == ({"a": [(("x",), ("y",), False), (("x",), ("z",), True)]}, [])


def test_topics_go_by_their_own_column():
    path = write("all.csv", "case,topic,anatomy,pathology,negated\nc9,t1,x,y,0\n")
    assert [list(read_cases(path, of_topics=own)[0]) for own in (False, True)] == [["c9"], ["t1"]]


def test_label_maps_are_no_cases():
    for name in ("imagesTr/a_0000", "labelsTr/a", "a_seg"):
        save(f"cases/{name}.nii.gz", CUBE)
    assert {name: case.scan.name for name, case in read_cases(Path("cases"))[0].items()} == {"a": "a_0000.nii.gz"}
