import gzip
import json

import pandas as pd
import polars as pl
import pytest

from fairmark import InputError
from fairmark.io.sources import single_file
from fairmark.tasks.detection import points
from tests.points import counts, detect, fcsv, table
from tests.support import said, write

TABLE = "case,x,y,z,score\n007,1.5,-2,3,0.25\n"
NEW = (
    "# Markups fiducial file version = 5.6\n# CoordinateSystem = RAS\n"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    '1,1.5,-2,3,0,0,0,1,1,1,0,LI_1_C,"big, round",,2,0\n'
)


def read(name, content):
    return points.read_points(single_file(write(name, content)), "score")


def markups(*control_points, **fields):
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": list(control_points), **fields}]})


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        gzip.compress(TABLE.encode()),
        "sep=;\nCase ID;X (mm);Y (mm);Z (mm);Probability\n007;1,5;\u22122;3;0,25\n;;;;\n",
        f"```csv\n{TABLE}Total,1.5,-2,3,0.25\n```",
        '"","case","x","y","z","score"\n"1","007",1.5,-2,3,2.5e-1\n',
        "# case,x,y,z,score\n007,1.5,-2,3,0.25\n",
        "Our marks\n\nscore, z, y, x, note, seriesuid\n0.25, 3, -2, 1.5, ok, 007.mhd",
    ],
    ids=["plain", "bom", "utf-16", "gzip", "excel", "footers", "r", "numpy", "title"],
)
def test_a_table_reads_however_it_was_saved(content):
    assert read("marks.csv", content).rows["case", "x", "y", "z", "score"].rows() == [("007", 1.5, -2, 3, 0.25)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.fcsv", "LI_1_C,1.5,-2,3"),
        ("a.fcsv", "# Fiducial List file\r\n\r\n# columns = label,x,y,z,sel,vis\r\n LI_1_C , 1.5 , -2 , 3 ,1,1\r\n"),
        ("a.fcsv", "label,x,y,z\nLI_1_C,1.5,-2,3"),
        ("a.fcsv", "# name = a;;;\nLI_1_C;1,5;-2;3"),
        ("a.fcsv", NEW),
        ("a.csv", NEW),
        ("a.fcsv", NEW.split("\n")[3]),
        ("a.mrk.json", markups({"label": "LI_1_C", "position": [1.5, -2, 3]})),
        ("a.json", markups({"label": "LI_1_C", "position": [1500, -2000, 3000]}, coordinateUnits="um")),
    ],
)
def test_slicers_files_read(name, content):
    assert read(name, content).rows["label", "x", "y", "z"].rows() == [("LI_1_C", 1.5, -2, 3)]


def test_points_that_were_never_placed_are_passed_over():
    found = read("a.mrk.json", markups({"position": [0, 0, 0], "positionStatus": "undefined"}, {"position": [1, 2, 3]}))
    assert found.rows["line"].to_list() == [2]
    assert "1 point without a position: point 1" in found.warnings[0].cause


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "case,x,y,z\na,1,2,3\na,1,,3", "t.csv, line 3: y is empty"),
        ("t.csv", "case,x,y,z\na,nan,2,3", "t.csv, line 2: x is 'nan', which is not a finite number"),
        ("t.csv", "case,x,y,z\na,1,2,-inf", "line 2: z is '-inf'"),
        ("t.csv", "case,x,y,z\na,1,2,1e300", "line 2: z is 1e300, past the limit"),
        ("t.csv", "case,x,y,z,diameter\na,1,2,3,big", "line 2: diameter is 'big'"),
        ("t.csv", "case,x,y,z\n,1,2,3", "line 2: the scan has no name"),
        ("t.csv", "case,x,y,z,site\na,1,2,3,All", "line 2: the site is 'all'"),
        ("t.csv", "case,x,y,z,lesion\na,1,2,3,1\nb,1,2,3,1\na,4,5,6,1", "line 4: the label 1 repeats line 2"),
        ("t.csv", "case,x,y\na,1,2", "t.csv has no columns called x, y and z"),
        ("t.csv", "a,1,2,3", "it starts with a, 1, 2 and 3"),
        ("t.fcsv", "# c\nLI_1_C,1,2,1_0", "t.fcsv, line 2: z is '1_0'"),
        ("t.fcsv", "LI_1_C,1,2,3\nli_1_c,1,2,4", "line 2: the label li_1_c repeats line 1"),
        ("t.fcsv", "LI_1_D1,1,2,3\nLI_1_D2,1,2,4", "line 1: LI_1_D1 has no centre"),
        ("t.fcsv", "LI_1_C,1,2,3\nLI_1_D3,1,2,4", "line 2: LI_1_D3 is not the label of a lesion's point"),
        ("t.fcsv", "# columns = label,x,y,z,sel,vis\nA,1,5,2,5,3,5,1,1", "line 2 has 9 cells for 6 columns"),
        ("t.fcsv", "# CoordinateSystem = 2\nA,1,2,3", "the coordinate system is '2'"),
        ("t.json", markups({"position": [1, "two", 3]}), "t.json, point 1: y is 'two'"),
        ("t.json", markups({"position": [1, 2]}), "point 1 has no position of three numbers"),
        ("t.json", markups(type="Line"), "a markup of the type Line"),
        ("t.json", markups()[:-2], "t.json is not valid JSON"),
    ],
)
def test_a_fault_in_the_truth_is_named_by_file_and_row(name, content, message):
    with pytest.raises(InputError) as caught:
        detect(write(name, content), {"a": []})
    assert message in str(caught.value)


def test_a_file_past_the_limit_is_refused_as_it_unpacks(monkeypatch):
    monkeypatch.setattr(points, "MAX_POINT_BYTES", 2**20)
    with pytest.raises(InputError, match="past the limit of 1 MB"):
        read("a.csv.gz", gzip.compress(TABLE.encode() * 10**5))


def test_a_radius_is_half_a_diameter_and_a_class_is_no_name():
    truth = table("t.csv", "case,x,y,z,radius_mm,label", "a,0,0,0,3,liver", "a,20,0,0,3,liver")
    scores = detect(truth, {"a": [(2.9, 0, 0), (23, 0, 0)]})
    assert (counts(scores), scores.targets) == ((1, 1, 1), ("liver", "all"))


def test_columns_that_are_not_needed_do_no_harm():
    truth = table(
        "t.csv", "patient_id,x,y,z,diameter,volume,score", "a,0,0,0,4,33.5,", "a,9,0,0,4,33.5,1", "b,NA,NA,NA,NA"
    )
    scores = detect(truth, table("m.csv", "case,x,y,z,diameter,score", "a,0,0,0,3x4,NA", "b,0,0,0,inf,NA"))
    assert (counts(scores), said(scores)) == ((1, 1, 1), "")


@pytest.mark.parametrize("header", ["case,id,name,x,y,z", "case,lesion,label,x,y,z"])
def test_a_table_may_hold_viscerals_three_points(header):
    truth = table("t.csv", header, "a,1,LI_1_C,0,0,0", "a,2,LI_1_D1,9,0,0", "a,3,LI_1_D2,-9,0,0")
    assert counts(detect(truth, {"a": [(0, 8, 0)]})) == (1, 0, 0)


@pytest.mark.parametrize(
    ("content", "doubt"), [("p,10,5,20,5,30,5", "decimal commas"), ("10,20,30,0.9", "read as a label"), ("1,2,3,4", "")]
)
def test_a_bare_fcsv_that_may_mean_otherwise_is_pointed_out(content, doubt):
    assert [doubt in problem.cause for problem in read("a.fcsv", content).warnings] == [True] * bool(doubt)


def test_columns_that_seem_meant_are_pointed_out():
    told = said(detect(fcsv("t.fcsv"), table("m.csv", "study,x,y,z,pred", "a,0,0,0,1")))
    assert "m.csv has no column called case" in told
    assert "the column pred is not used" in told


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_data_frames_read_and_a_wrong_one_raises(frame):
    truth = frame({"case": [7], "x": [0.1], "y": [0], "z": [0], "diameter": [4]})
    assert detect(truth, {"mine": truth}).value("distance") == 0
    with pytest.raises(InputError, match="submission, row 0: x is"):
        detect(truth, frame({"case": [7], "x": [float("nan")], "y": [0], "z": [0]}))
