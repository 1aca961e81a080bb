"""Formats, names, units, coordinate systems and placeholders."""

import csv
import json
import math

import numpy as np
import polars as pl
import pytest

import fairmark
from fairmark.tasks.landmarks.api import score_landmarks
from tests.support import said, write
from tests.tasks.landmarks.example import fcsv, heads

HEADER = "case,landmark,x,y\n"
TRUTH = HEADER + "a,S,100,200\na,N,400,150\nb,S,110,210\nb,N,420,160\n"
GIVEN = HEADER + "a,S,103,204\na,N,412,166\nb,S,110,235\nb,N,450,200\n"  # off by 5, 20, 25 and 50
BRAIN = [("1", "AC", 1.5, 3, -5), ("2", "PC", 0.5, -25, -2), ("3", "genu", 1, 33, 3)]


def scored(given=GIVEN, truth=TRUTH, **options):
    return score_landmarks(write("truth.csv", truth), write("team.csv", given), **options)


@pytest.mark.parametrize(
    "given",
    [
        GIVEN,
        "image,S_x,S_y,N_x,N_y\na.png,103,204,412,166\nb.png,110,235,450,200",
        "id,y_N,x_N,y_S,x_S\na,166,412,204,103\nb,200,450,235,110",
        ",Sx,Sy,Nx,Ny\na,103,204,412,166\nb,110,235,450,200",
        "Case;S X (px);S Y (px);N X (px);N Y (px)\na;103,0;204;412;166\nb;110;235;450;200",
        "filename,label,row,col\na,s,204,103\na,n,166,412\nb,s,235,110\nb,n,200,450",
        GIVEN.replace("x,y", "pred_x,pred_y"),
        GIVEN.replace("case", "id"),
    ],
)
def test_every_layout_of_a_table_gives_the_same_error(given):
    assert scored(given).value("mre") == 25


def test_a_file_or_folder_for_each_case_and_data_frames():
    write("files/a_landmarks.csv", "name,x,y\nS,103,204\nN,412,166")
    write("files/b/points.csv", "name,x,y\nS,110,235\nN,450,200")
    write("files/README.txt", "Made on Monday.")
    frame = pl.read_csv(write("team.csv", GIVEN))
    scores = score_landmarks(write("truth.csv", TRUTH), {"files": "files", "frame": frame})
    assert [scores.value("mre", algorithm=name) for name in scores.algorithms] == [25, 25]


def test_a_registrations_bare_rows_are_matched_in_order():
    write("truth/p1.txt", "10 20 30\n40 50 60\n")
    write("moved/p1.txt", "13,24,30\n40,50,62\n")
    assert score_landmarks("truth", "moved", spacing=(1, 1, 2.5)).value("mre") == 5
    write("moved/p1.txt", "40,50,62\n")
    with pytest.raises(fairmark.InputError, match="1 point without names for p1, and the truth has 2"):
        score_landmarks("truth", "moved")


@pytest.mark.parametrize(
    "given",
    ['"13.5","24"\n"40","52"', "13,5;24\n40;52", "13.5,24,\n40,52,", "  13.5   24\n  40   52", "# x,y\n13.5,24\n40,52"],
)
def test_bare_rows_may_be_saved_in_any_usual_way(given):
    assert scored(given, "10.5,20\n40,50").value("mre") == 3.5


def test_an_empty_file_is_a_case_without_landmarks():
    for name, text in {"a": "name,x,y,z\nS,1,2,3", "b": "name,x,y,z\nS,4,5,6", "c": "", "d": "x,y,z"}.items():
        write(f"truth/{name}.csv", text)
        write(f"team/{name}.csv", "" if name == "b" else text)
    assert score_landmarks("truth", "team").value("mre") == 50
    assert [problem.level for problem in fairmark.check("landmarks", "truth", "nowhere")] == ["warning", "error"]


def test_pixels_are_never_reported_as_millimetres():
    scores = scored()
    assert [(str(metric), metric.unit) for metric in scores.metrics] == [("mre", "px")]
    assert "--spacing" in said(scores)
    assert scored(unit="px", metrics="sdr@20").value("sdr@20") == 0.5
    assert scored(truth=TRUTH.replace("x,y", "x_mm,y_mm")).metrics[0].unit == "mm"


def test_a_spacing_for_each_case():
    by_column = "case,spacing,S_x,S_y,N_x,N_y\na,0.1,100,200,400,150\nb,0.2,110,210,420,160"
    table = write("spacing.csv", "case,spacing\na,0.1\nb,0.2")
    for scores in (scored(truth=by_column), scored(spacing=table), scored(cases=table)):
        assert (scores.value("mre"), scores.metrics[0].unit) == (pytest.approx((2.5 + 15) / 4), "mm")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"metrics": "sdr@2"}, "size of a pixel is not known.*--spacing"),
        ({"spacing": {"a": 0.1}}, "no spacing for 1 case: b"),
        ({"spacing": 0}, "--spacing cannot be 0"),
        ({"given": GIVEN.replace("x,y", "x_mm,y_mm")}, "team.csv is in millimetres, but the truth is read as pixels"),
        ({"given": GIVEN.replace("x,y", "x_cm,y_cm")}, "unit of the coordinates is 'cm'"),
        ({"truth": TRUTH.replace("x,y", "x_mm,y_mm"), "spacing": 0.1}, "in millimetres already"),
        ({"truth": HEADER + "a,S,0.1,0.2\na,N,0.4,0.1\nb,S,0.1,0.3"}, "between 0 and 1"),
        ({"given": "case,landmark,x,y,z\na,S,1,2,3"}, "team is in 3D, and the truth in 2D"),
        ({"given": GIVEN + "a,s,1,2"}, "line 6: the case a has s already, at line 2"),
        ({"truth": TRUTH + "a,S,1,2"}, "line 6: the case a has S already"),
        ({"given": GIVEN.replace("103", "abc")}, "line 2, column x: 'abc' is not a number"),
        ({"given": GIVEN.replace("103", "inf")}, "line 2, column x: 'inf' is past the limit"),
        ({"given": GIVEN.replace("103", "")}, "line 2, column x has no number"),
        ({"given": GIVEN.replace(",N,", ",Na,")}, "no landmark Na.*lacks N"),
        ({"given": GIVEN.replace("\nb,", "\nB,")}, "'B' for 'b'"),
        ({"given": GIVEN.replace("landmark", "structure")}, "structure may name the landmarks"),
        ({"given": HEADER}, "team holds no landmarks"),
        ({"given": "case,S_x,S_y,N_x\na,1,2,3"}, "not both x and y for N"),
        ({"given": "case,landmark,true_x,true_y,pred_x,pred_y\na,S,1,2,3,4"}, "several positions in a row"),
        ({"truth": TRUTH.replace("420,160", "0,0")}, "line 5: N is at 0, 0.*--placeholder=0"),
        ({"given": GIVEN.replace("450,200", "0,0")}, "line 5: N is at 0, 0.*--placeholder=0"),
        ({"truth": "case,landmark,x,y,visible\na,S,5,6,0"}, "line 2: visible is 0"),
        ({"truth": HEADER + "".join(f"a,L{n},5,6\n" for n in range(10_001))}, "past the limit of 10,000"),
    ],
)
def test_input_that_could_give_a_wrong_number_is_refused(inputs, cause):
    with pytest.raises(fairmark.InputError, match=cause):
        scored(**inputs)


def test_whole_numbers_in_3d_may_be_voxels():
    voxels = heads().round() + 200
    with pytest.raises(fairmark.InputError, match=r"voxel indices.*--spacing.*--unit mm"):
        score_landmarks(voxels, voxels)
    with pytest.raises(fairmark.InputError, match="one number for each of x, y and z"):
        score_landmarks(voxels, voxels, spacing=0.8)
    assert score_landmarks(voxels, voxels + np.array([0, 3, 4]), unit="mm").value("mre") == 5


@pytest.mark.parametrize(("cells", "placeholder"), [("-1,-1", None), ("NaN,NaN", None), (",", None), ("0,0", 0)])
def test_a_placeholder_is_not_scored_in_the_truth_and_costs_in_a_submission(cells, placeholder):
    assert scored(truth=TRUTH.replace("420,160", cells), placeholder=placeholder).value("mre", "N") == 20
    assert scored(GIVEN.replace("450,200", cells), placeholder=placeholder).value("mre", "N") == 1020 / 2


def test_a_landmark_may_truly_lie_at_the_origin():
    truth = {case: {"AC": (0, 0, 0), "PC": (0, -25, 0)} for case in "ab"}
    assert score_landmarks(truth, truth).value("mre") == 0


def test_names_match_across_case_and_zeros_but_a_prime_counts():
    truth = {"Pog": (10, 20), "Pog'": (50, 20), "L_01": (90, 70), "1.1": (5, 90), "11": (70, 5)}
    given = {"pog": (10, 21), "POG'": (50, 22), "l1": (90, 73), "1_1": (5, 94), "011": (70, 10)}
    scores = score_landmarks(truth, given)
    assert [scores.value("mre", name) for name in truth] == [1, 2, 3, 4, 5]


def test_numbering_from_0_against_1_is_refused():
    with pytest.raises(fairmark.InputError, match=r"no landmark 0.*lacks 2"):
        score_landmarks({1: (10, 20), 2: (50, 20)}, {0: (10, 20), 1: (50, 20)})


def test_an_extra_landmark_is_passed_over():
    scores = scored(GIVEN + "a,extra,5,6\n")
    assert (scores.value("mre"), "no landmark extra" in said(scores)) == (25, True)


def test_ras_and_lps_are_converted_and_an_unstated_system_is_checked():
    truth, in_lps = fcsv("truth.fcsv", BRAIN), [(a, b, -x, -y, z + 2) for a, b, x, y, z in BRAIN]
    assert score_landmarks(truth, fcsv("lps.fcsv", in_lps, "LPS")).value("mre") == 2
    table = write("t.csv", "name,x,y,z\n" + "".join(f"{b},{x},{y},{z}\n" for _, b, x, y, z in in_lps))
    with pytest.raises(fairmark.InputError, match=r"RAS and LPS.*--submission-coordinates"):
        score_landmarks(truth, table)
    assert score_landmarks(truth, table, submission_coordinates="lps").value("mre") == 2


def test_labels_that_contradict_the_descriptions_are_refused():
    truth = fcsv("truth.fcsv", BRAIN)
    renumbered = fcsv("team.fcsv", [(label, *row[1:]) for label, row in zip("213", BRAIN, strict=True)])
    with pytest.raises(fairmark.InputError, match=r"2 is described as AC.*--names description"):
        score_landmarks(truth, renumbered)
    assert score_landmarks(truth, renumbered, names="description").value("mre", "AC") == 0


def test_a_point_that_slicer_marks_as_unplaced_is_missing():
    points = [{"label": a, "position": [-x, -y, z], "positionStatus": "defined"} for a, _, x, y, z in BRAIN]
    points[2]["positionStatus"] = "missing"
    given = write("team.mrk.json", json.dumps({"markups": [{"coordinateSystem": "LPS", "controlPoints": points}]}))
    assert score_landmarks(fcsv("truth.fcsv", BRAIN), given).value("mre") == pytest.approx(100 / 3)


def test_the_afids_files_score_against_each_other(data):
    ras, lps = data / "slicer/tpl-MNI152NLin2009cAsym_afids.fcsv", data / "slicer/landmarks.mrk.json"
    ours = [(-float(r[1]), -float(r[2]), float(r[3])) for r in csv.reader(ras.read_text().splitlines()[3:])]
    theirs = [point["position"] for point in json.loads(lps.read_text())["markups"][0]["controlPoints"]]
    expected = np.mean(list(map(math.dist, ours, theirs)))
    for scores in (score_landmarks(ras, lps), score_landmarks(lps, ras)):
        assert (scores.value("mre"), scores.value("sdr@2"), scores.problems) == (pytest.approx(expected), 31 / 32, ())
    assert score_landmarks(lps, ras, names="description").value("mre", "AC") == pytest.approx(0.2123, abs=1e-4)


@pytest.mark.parametrize(
    ("truth", "given", "message"),
    [
        (TRUTH, "case,landmark,x,y,pred_x,pred_y\na,S,100,200,103,204", "several positions in a row: x and pred_x"),
        ("0,1\n100,200\n400,150", "0,1\n103,204\n412,166", "line 1 may be a point, or the numbers that pandas"),
        ("id,S_x,S_y\n0,5,5\n1,6,6\n2,7,7", "id,S_x,S_y\n1,5,5\n2,6,6\n3,7,7", "from 1, and the truth from 0"),
    ],
)
def test_tables_that_would_be_scored_against_the_wrong_points_are_refused(truth, given, message):
    with pytest.raises(fairmark.InputError, match=message):
        scored(given, truth)


def test_an_index_of_padded_numbers_names_the_cases():
    assert scored(",S_x,S_y\n002,9,14\n001,8,9", ",S_x,S_y\n001,5,5\n002,6,10").value("mre") == 5


def test_an_array_needs_the_truths_cases_in_their_order_and_no_visibility():
    truth = np.arange(5.0, 53).reshape(6, 4, 2) ** 1.5
    with pytest.raises(fairmark.InputError, match="5 cases without names, but the truth has 6"):
        score_landmarks(truth, truth[1:])
    with pytest.raises(fairmark.InputError, match="the truth names its own"):
        score_landmarks({5 - n: points for n, points in enumerate(truth)}, truth)
    visible = np.dstack([truth, np.full((6, 4), 2)])
    with pytest.raises(fairmark.InputError, match="whether a point is visible"):
        score_landmarks(visible, visible)
