"""What the tasks other than segmentation show in the viewer."""

import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import fairmark
from tests.support import CUBE, affine, at, boxes, place, save, write
from tests.viewing import inside, viewing

FLIPPED = affine((-2, 2, 3), (40, -10, 0))  # its voxel (15, 10, 4) lies at (10, 10, 12)


def table(path, header, rows):
    return write(path, "\n".join([header, *rows.split()]))


def shapes(scene):
    return [(one["side"], one["label"], pytest.approx(one["centre"]), one["errors"]) for one in scene["shapes"]]


def findings(session):
    return [(row[0], row[-1]) for row in session.rows("truth")]


def test_marks_and_lesions_lie_on_the_scan_in_either_frame():
    table("truth.csv", "case,l,p,s,diameter", "a,-10,-10,12,8 a,-30,-20,30,6 b,0,0,0,6")
    table("x.csv", "case,r,a,s,score", "a,10,12,12,0.9 a,20,30,60,0.5 b,0,0,0,0.8 b,0,30,0,0.7")
    table("y.csv", "case,r,a,s,score", "a,22,30,60,0.4 b,0,0,0,0.6 b,0,-30,0,0.7")
    fairmark.score_detection("truth.csv", ["x.csv", "y.csv"], out="result")
    save("scans/a.nii", CUBE, FLIPPED), save("scans/b.nii", CUBE, affine(origin=(500, 0, 0)))
    with viewing(images="scans") as session:
        scene = session.scene("a", show=["x", "y"])
        assert session.rows(a="y") == [["a", "2", "1", "1"], ["b", "0", "0", "0"]]
        assert findings(session) == [
            ("a", "All mark a place where the truth has no lesion."),
            ("a", "All miss this lesion (6 mm)."),
        ]
        assert not session.scene("b")["hasImage"] and "most of the truth lies outside it" in session.text(
            "case", case="b"
        )
    assert shapes(scene) == [
        (0, "lesion (6 mm)", [5, 15, 10], {"1": "missed", "2": "missed"}),
        (0, "lesion (8 mm)", [15, 10, 4], {"2": "missed"}),
        (1, "mark with score 0.900, hit", [15, 11, 4], {}),
        (2, "mark with score 0.400", [9, 20, 20], {"2": "false"}),
        (1, "mark with score 0.500", [10, 20, 20], {"1": "false"}),
    ]
    assert scene["shapes"][1]["radii"] == pytest.approx([2, 2, 4 / 3])
    assert scene["places"]["Missed: true lesion (8 mm)"] == pytest.approx([15, 10, 4])


@pytest.mark.parametrize(
    ("point", "system", "voxel"),
    [("-10,-10,12", None, [15, 10, 4]), ("-2,-4,12", "lps", [19, 7, 4]), ("-2,-4,12", None, None)],
)
def test_lesions_lie_on_the_scan_only_where_their_frame_is_sure(point, system, voxel):
    table("truth.csv", "case,x,y,z,diameter", f"a,{point},6"), table("x.csv", "case,x,y,z", f"a,{point}")
    fairmark.score_detection("truth.csv", "x.csv", truth_coordinates=system, out="result")
    save("scans/a.nii", CUBE, FLIPPED)
    with viewing(images="scans") as session:
        scene, text = session.scene("a"), session.text("case", case="a")
    assert (scene["hasImage"], "--truth-coordinates" in text) == (bool(voxel), not voxel)
    assert not voxel or [one["centre"] for one in scene["shapes"]] == [pytest.approx(voxel)] * 2


def test_detection_maps_are_drawn_from_their_files_while_those_are_the_same():
    blob = boxes(at[18:21, 18:21, 5:8])
    save("truth/a.nii", CUBE, FLIPPED), save("team/a.nii", np.float32(0.7) * blob, FLIPPED)
    fairmark.score_detection("truth", "team", rules="picai", out="result")
    with viewing() as session:
        assert session.scene("a")["places"]["False: predicted mark with score 0.700"] == pytest.approx([19, 19, 6])
        layers = session.slices("a", (0, 0, 6))["planes"]["axial"]["layers"]
        assert [inside(one["path"], (24, 24)).T.tolist() for one in layers] == [
            (m[..., 6] > 0).tolist() for m in (CUBE, blob)
        ]
        save("team/a.nii", np.float32(0.7) * CUBE, FLIPPED)
        assert session.scene("a")["sides"] == ["truth", None]


@pytest.mark.parametrize("size", [(1, 1), (200, 100)])
def test_boxes_count_from_the_images_corner_in_pixels_or_normalised(size):
    def write_boxes(path, rows, score=""):
        lines = (f"{case},{name},{','.join(map(str, np.divide(box, size * 2)))}{score}" for case, name, box in rows)
        table(path, "image,class,xmin,ymin,xmax,ymax" + ",score" * bool(score), " ".join(lines))

    cat, dog, extra = ("a", "cat", (10, 20, 50, 40)), ("a", "dog", (100, 10, 140, 90)), ("b", "cat", (60, 60, 80, 80))
    write_boxes("truth.csv", [cat, dog, ("b", "dog", (0, 0, 20, 20))])
    write_boxes("x.csv", [cat, ("a", "cat", dog[2]), extra], ",0.9")
    write_boxes("y.csv", [cat, dog, ("b", "cat", (62, 60, 82, 80)), ("a", "cat", (160, 0, 170, 10))], ",0.8")
    fairmark.score_boxes("truth.csv", ["x.csv", "y.csv"], out="result")
    Image.new("RGB", (200, 100)).save(place("photos/a.jpg"))
    with viewing(images="photos") as session:
        scene = session.scene("a", show=["x"])
        assert findings(session) == [
            ("b", "All find an object of the class cat that the truth lacks."),
            ("b", "All miss this dog."),
        ]
        assert [row[:3] for row in session.rows(a="x")] == [["b", "2", "2"], ["a", "1", "1"]]
    assert shapes(scene) == [
        (0, "cat", [29.5, 29.5, 0], {}),
        (0, "dog", [119.5, 49.5, 0], {"1": "wrong class"}),
        (1, "cat 0.9", [29.5, 29.5, 0], {}),
        (1, "cat 0.9", [119.5, 49.5, 0], {"1": "wrong class"}),
    ]
    assert scene["shapes"][0]["radii"] == pytest.approx([20, 10, 0])


@pytest.mark.parametrize(
    ("size", "centre"), [((400, 200), [119.5, 69.5, 0]), ((100, 50), [29.5, 17, 0]), ((100, 200), None)]
)
def test_boxes_are_scaled_to_a_resized_image_unless_its_proportions_differ(size, centre):
    box = {"image_id": 1, "category_id": 1, "bbox": [40, 20, 40, 30]}
    images, classes = [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}], [{"id": 1, "name": "cat"}]
    write("truth.json", json.dumps({"images": images, "categories": classes, "annotations": [box | {"id": 1}]}))
    fairmark.score_boxes("truth.json", write("x.json", json.dumps([box | {"score": 0.9}])), out="result")
    Image.new("RGB", size).save(place("photos/a.jpg"))
    with viewing(images="photos") as session:
        (case,) = session.cases()
        scene, text = session.scene(case), session.text("case", case=case)
    assert (scene["hasImage"], "and the truth 200 x 100" in text) == (bool(centre), not centre)
    assert not centre or [one["centre"] for one in scene["shapes"]] == [pytest.approx(centre)] * 2


def test_landmarks_in_pixels_lie_on_the_picture_whatever_the_spacing_and_a_shared_miss_is_listed():
    usual = " ".join(f"{case},nose,{{0}},20 {case},chin,{{1}},40" for case in "abcd")
    table("truth.csv", "case,landmark,x,y", usual.format(30, 50) + " e,nose,30,20 e,chin,50,40")
    table("x.csv", "case,landmark,x,y", usual.format(31, 51) + " e,nose,30,40 e,chin,70,40")
    table("y.csv", "case,landmark,x,y", usual.format(29, 49) + " e,nose,32,40 e,chin,30,40")
    fairmark.score_landmarks("truth.csv", ["x.csv", "y.csv"], spacing=0.5, out="result")
    Image.new("L", (80, 60)).save(place("photos/e.bmp"))
    with viewing(images="photos") as session:
        assert session.rows("truth") == [["e", "nose", "All place it about 10 mm from the truth, in one direction."]]
        scene = session.scene("e", show="x", on="nose")
    assert [(side, centre) for side, _, centre, _ in shapes(scene)] == [
        (0, [30, 20, 0]),
        (0, [50, 40, 0]),
        (1, [30, 40, 0]),
        (1, [70, 40, 0]),
    ]
    assert scene["places"] == {"nose: 10 mm off": [30, 20, 0], "chin: 10 mm off": [50, 40, 0]}


@pytest.mark.parametrize(
    ("header", "point", "system", "is_over_scan"),
    [
        ("x,y,z", "10,10,12", "RAS", True),
        ("x,y,z", "-10,-10,12", "LPS", True),
        ("x,y,z", "-10,-10,12", None, True),
        ("x,y,z", "2,2,12", None, False),
    ],
)
def test_landmarks_in_millimetres_lie_on_the_scan_only_where_their_frame_is_sure(header, point, system, is_over_scan):
    table("truth.csv", f"case,landmark,{header}", f"a,tip,{point}")
    fairmark.score_landmarks("truth.csv", {"x": "truth.csv"}, truth_coordinates=system, out="result")
    save("scans/a.nii", CUBE, FLIPPED)
    with viewing(images="scans") as session:
        scene = session.scene("a")
    assert (scene["hasImage"], scene["shapes"][0]["centre"] == pytest.approx([15, 10, 4])) == (is_over_scan,) * 2


@pytest.fixture
def _classes():
    table("truth.csv", "case,class", "a,1 b,1 c,0 d,0 e,0 f,1")


@pytest.mark.usefixtures("_classes")
def test_the_gallery_starts_with_the_most_confident_error():
    table("x.csv", "case,probability", "a,0.4 b,0.9 c,0.99 d,0.7 e,0.1 f,0.8")
    table("y.csv", "case,probability", "a,0.6 b,0.2 c,0.8 d,0.3 e,0.1 f,0.8")
    fairmark.score_classification("truth.csv", ["x.csv", "y.csv"], out="result")
    Image.new("RGB", (40, 20), "red").save(place("photos/c.png"))
    save("photos/d.nii", boxes(at[12:, 12:, :]) * np.int16(500), affine((1, 2, 1)))
    with viewing(images="photos") as session:
        text = session.text("gallery", a="x")
        assert text.endswith(
            "c is 0, called 1; the true class has 0.01 d is 0, called 1; the true class has 0.3 "
            "a is 1, called 0; the true class has 0.4"
        )
        assert findings(session) == [("c", "The truth is 0; all predict 1.")]
        photo, scan = (Image.open(io.BytesIO(session.get("thumbnail", params={"case": c}).content)) for c in "cd")
    assert (photo.size, photo.getpixel((9, 9))) == ((256, 128), (255, 0, 0))
    assert (scan.size, scan.getpixel((9, 9)), scan.getpixel((120, 9))) == ((128, 256), 255, 0)  # right and front


@pytest.mark.usefixtures("_classes")
@pytest.mark.parametrize(
    ("header", "rows", "errors"),
    [("case,score", "a,5 b,-40 c,30 d,-2 e,-9 f,50", "b c"), ("case,class", "a,1 b,0 c,0 d,0 e,1 f,1", "b e")],
)
def test_labels_and_raw_scores_have_a_gallery_too(header, rows, errors):
    fairmark.score_classification(
        "truth.csv", table("x.csv", header, rows), scores="raw" if "score" in header else None, out="result"
    )
    with viewing() as session:
        assert re.findall(r"<strong>(.)</strong>", session.page("gallery")) == errors.split()
        assert session.cases()[0] == "b"


@pytest.mark.usefixtures("_classes")
def test_probabilities_and_raw_scores_in_the_same_order_get_the_same_values():
    table("x.csv", "case,probability", "a,0.6 b,0.1 c,0.7 d,0.4 e,0.3 f,0.9")
    table("y.csv", "case,score", "a,5 b,-40 c,30 d,-2 e,-9 f,50")
    fairmark.score_classification("truth.csv", ["x.csv", "y.csv"], metrics="auroc", out="result")
    with viewing() as session:
        rows = {case: cells for case, *cells in session.rows()}
    assert [rows[case] for case in "abf"] == [["0.6667", "0.6667", "0"], ["0", "0", "0"], ["1", "1", "0"]]


def test_an_annotations_gallery_has_the_best_scored_false_words():
    table("truth.csv", "image,word", "a,sky a,sea b,sky c,tree")
    table("x.csv", "image,word,score", "a,sky,0.9 a,tree,0.6 b,sea,0.8 b,tree,0.7 c,tree,0.9")
    table("y.csv", "image,word,score", "a,sky,0.9 b,sea,0.6 c,sky,0.9")
    fairmark.score_annotation("truth.csv", ["x.csv", "y.csv"], threshold=0.5, out="result")
    with viewing() as session:
        assert session.text("gallery", a="x").endswith(
            "b given sea (0.8); the truth has sky a given tree (0.6); the truth has sea and sky"
        )
        assert [row[::2] for row in session.rows("case", case="a", show="x")] == [
            ["sky", "right"],
            ["tree", "false"],
            ["sea", "missed"],
        ]
        assert findings(session) == [("b", "All give the word sea, which the truth lacks.")]


def test_a_topics_list_is_in_the_order_that_was_scored_and_only_from_the_run_that_was():
    write("qrels.txt", "q 0 a 2\nq 0 b 0\nq 0 lost 1\nr 0 a 1\n")
    write("x.txt", "q Q0 a 1 5 x\nq Q0 b 2 5 x\nq Q0 new 3 9 x\nr Q0 a 1 1 x\n")
    write("y.txt", "q Q0 new 1 2 y\nq Q0 a 2 1 y\n")
    scores = fairmark.score_retrieval("qrels.txt", ["x.txt", "y.txt"], metrics="RR", like="trec_eval-9", out="result")
    with viewing() as session:
        assert session.rows("case", case="q", show="x") == [
            ["1", "new", "9", "not judged"],
            ["2", "b", "5", "0"],
            ["3", "a", "5", "2"],
        ]
        assert scores.table().filter(algorithm="x", case="q")["value"][0] == pytest.approx(1 / 3)
        assert "none of these lists document grade lost 1" in session.text("case", case="q")
        assert "0 of 1 relevant document" in session.text("case", case="r", show="y")
        assert findings(session) == [("q", "All have new at rank 1, and it is not judged.")]
        shutil.copy("y.txt", "x.txt")
        text = session.text("case", case="q", show="x")
        assert ("x.txt has changed" in text, "not judged" in text) == (True, False)


def test_joined_topics_have_the_grades_of_their_own_judgements():
    for topic, grade in (("q", 1), ("r", 2)):
        write(f"{topic}/qrels.txt", f"{topic} 0 a {grade}\n"), write(f"{topic}/x.txt", f"{topic} Q0 a 1 5 x\n")
        fairmark.score_retrieval(f"{topic}/qrels.txt", f"{topic}/x.txt", out=f"{topic}/result")
    fairmark.rank({"x": ["q/result", "r/result"]}, out="result")
    with viewing() as session:
        assert [session.rows("case", case=topic) for topic in "qr"] == [[["1", "a", "5", grade]] for grade in "12"]


def test_collections_with_the_same_topics_each_have_their_own_grades():
    for grade in "12":
        write(f"{grade}/qrels.txt", f"q 0 a {grade}\n"), write(f"{grade}/x.txt", f"q Q0 a 1 {grade} x\n")
        fairmark.score_retrieval(f"{grade}/qrels.txt", f"{grade}/x.txt", out=f"set{grade}")
    fairmark.rank(["set1", "set2"], out="joined"), fairmark.rank("joined", out="result")
    with viewing() as session:
        for grade in "12":
            assert session.rows("case", case="q", collection=f"set{grade}") == [["1", "a", grade, grade]]


def test_joined_detection_maps_are_drawn_from_their_own_truth():
    for case in "ab":
        save(f"{case}/truth/{case}.nii", CUBE), save(f"{case}/team/{case}.nii", np.float32(0.7) * CUBE)
        fairmark.score_detection(f"{case}/truth", f"{case}/team", rules="picai", out=f"{case}/result")
    fairmark.rank({"team": ["a/result", "b/result"]}, out="result")
    with viewing() as session:
        assert [session.slices(case, (5, 5, 5))["targets"] for case in "ab"] == [[["lesions"]] * 2] * 2
