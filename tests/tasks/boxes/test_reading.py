"""Each format gives the same values, and what can be read in two ways is refused."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import Image

import fairmark
from fairmark.tasks.boxes.readers.flat_json import read_flat
from tests.support import pack, place, said, write
from tests.tasks.boxes.scenes import score

NAMES, IDS = ["dog", "cat", "bird"], [1, 2, 4]
# The image, the class's place, x, y, width and height, in images of 200 by 100. Image 2 has no objects.
TRUE = [(0, 0, 10, 10, 40, 40), (0, 1, 100, 20, 50, 60), (1, 2, 60, 30, 80, 50), (1, 1, 20, 70, 20, 20)]
FOUND = [(*box, 0.5 + n / 10) for n, box in enumerate(TRUE)] + [(2, 0, 10, 10, 40, 40, 0.95)]
VALUE = (0.5 + 1 + 1) / 3  # the false dog in the empty image comes first


def coco(name, rows, *, whole=True, ids=IDS, first=1):
    records = [
        {"image_id": image + first, "category_id": ids[label], "bbox": box[:4]} | ({"score": box[4]} if box[4:] else {})
        for image, label, *box in rows
    ]
    document = {
        "images": [{"id": n + first, "file_name": f"p{n}.jpg", "width": 200, "height": 100} for n in range(3)],
        "categories": [{"id": number, "name": word} for number, word in zip(ids, NAMES, strict=True)],
        "annotations": records,
    }
    return write(f"{name}.json", json.dumps(document if whole else records))


def yolo(name, rows, *, names=True):
    for image in range(3):
        lines = (
            " ".join(map(str, [label, (x + w / 2) / 200, (y + h / 2) / 100, w / 200, h / 100, *rest]))
            for own, label, x, y, w, h, *rest in rows
            if own == image
        )
        write(f"{name}/p{image}.txt", "\n".join(lines))
    if names:
        write(f"{name}/data.yaml", f"names: {dict(enumerate(NAMES))}")
    return name


def voc(name, rows):
    for image in range(3):
        objects = "".join(
            f"<object><name>{NAMES[label]}</name>{''.join(f'<score>{s}</score>' for s in rest)}<bndbox><xmin>{x}</xmin>"
            f"<ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for own, label, x, y, w, h, *rest in rows
            if own == image
        )
        size = "<size><width>200</width><height>100</height></size>"
        write(f"{name}/p{image}.xml", f"<annotation><filename>stale.jpg</filename>{size}{objects}</annotation>")
    return name


def csv(name, rows, header="left,top,w,h", empty="p2.jpg"):
    lines = (",".join(map(str, [f"p{image}.jpg", NAMES[label], *box])) for image, label, *box in rows)
    return write(f"{name}.csv", "\n".join([f"File name,Label,{header}" + ",conf" * (len(rows[0]) > 6), *lines, empty]))


def refused(truth, submission, pattern, **options):
    with pytest.raises(fairmark.InputError, match=pattern):
        score(truth, submission, **options)


@pytest.mark.parametrize("truth", [coco, yolo, voc, csv])
@pytest.mark.parametrize("submission", [coco, yolo, voc, csv])
def test_any_two_formats_give_the_same_value(truth, submission):
    for image in range(3):
        Image.new("RGB", (200, 100)).save(place(f"photos/p{image}.jpg"))
    scores = score(truth("truth", TRUE), submission("team", FOUND), "map", sizes="photos")
    assert (scores.cases, scores.value("map")) == (("p0", "p1", "p2"), pytest.approx(VALUE))


def test_names_go_before_numbers():
    renumbered = coco("team", FOUND, ids=[4, 1, 2], first=2)
    assert score(coco("truth", TRUE), renumbered).value("map") == pytest.approx(VALUE)


def test_yolo_counts_the_truths_classes_from_0_and_a_zip_will_do():
    pack("team.zip", yolo("team", FOUND, names=False))
    assert score(coco("truth", TRUE), "team.zip").value("map") == pytest.approx(VALUE)


@pytest.mark.parametrize(("ids", "numbering"), [([0, 1, 2], "from-0"), ([1, 2, 3], "from-1")])
def test_results_with_counted_classes_are_refused_until_that_is_said(ids, numbering):
    truth, team = coco("truth", TRUE), coco("team", FOUND, whole=False, ids=ids)
    refused(truth, team, r"team.json, result \d: the truth has no class \d.*--class-numbers")
    assert score(truth, team, class_numbers=numbering).value("map") == pytest.approx(VALUE)


def test_valid_numbers_in_another_order_are_noticed():
    truth, team = coco("truth", TRUE), coco("team", FOUND, whole=False, ids=[2, 4, 1])
    refused(truth, team, "class 4 is read as bird, but its boxes lie on cat")
    write("names.txt", "unused\nbird\ndog\nunused too\ncat\n")
    assert score(truth, team, submission_classes="names.txt").value("map") == pytest.approx(VALUE)


def test_numbers_against_names_need_the_list():
    truth, team = voc("truth", TRUE), yolo("team", FOUND, names=False)
    refused(truth, team, "the truth has only names.*--classes")
    assert score(truth, team, classes=write("names.txt", "\n".join(NAMES))).value("map") == pytest.approx(VALUE)


def test_corners_in_a_coco_box_are_noticed():
    corners = [(image, label, x, y, x + w, y + h, s) for image, label, x, y, w, h, s in FOUND]
    truth, team = coco("truth", TRUE), coco("team", corners, whole=False)
    refused(truth, team, "would if they were xyxy. Pass --box-format xyxy")
    assert score(truth, team, box_format="xyxy").value("map") == pytest.approx(VALUE)


def test_plain_x_and_y_are_asked_about():
    truth, team = coco("truth", TRUE), csv("team", FOUND, "x,y,width,height")
    refused(truth, team, "corner or its centre. Pass --box-format")
    assert score(truth, team, box_format="xywh").value("map") == pytest.approx(VALUE)


def test_normalised_boxes_against_pixels_are_refused():
    small = [(image, label, x / 200, y / 100, w / 200, h / 100, s) for image, label, x, y, w, h, s in FOUND]
    truth, team = coco("truth", TRUE), csv("team", small)
    refused(truth, team, "team.csv, line 2.*fractions of the image.*--units")
    assert score(truth, team, units="normalised").value("map") == pytest.approx(VALUE)
    refused(csv("bare", TRUE), yolo("yolo", FOUND), "p0.txt, line 1.*size is not known.*--sizes")


def test_yolo_without_sizes_has_no_figures_by_size():
    truth, team = yolo("truth", TRUE), yolo("team", FOUND)
    scores = score(truth, team)
    assert scores.value("map") == pytest.approx(VALUE) and "size" not in str(scores.metrics)
    refused(truth, team, "needs areas in pixels.*--sizes", metrics="map(size=small)")


def test_yolos_images_give_the_sizes_and_the_images_without_objects():
    yolo("set/labels/val", TRUE)
    place("set/labels/val/data.yaml").rename("set/data.yaml")
    turned = Image.Exif()
    turned[0x0112] = 6
    place("set/labels/val/p2.txt").unlink()
    for image in range(3):
        Image.new("RGB", (100, 200)).save(place(f"set/images/val/p{image}.jpg"), exif=turned)
    assert score("set/labels/val", csv("team", FOUND)).value("map") == pytest.approx(VALUE)
    yolo("set/labels/train", TRUE)
    refused("set", "team.csv", "the splits train and val")


def test_a_box_in_an_image_that_the_truth_lacks_is_never_free():
    truth, team = csv("truth", TRUE, empty=""), csv("team", FOUND)
    refused(truth, team, "team.csv, line 6: there is no image p2.jpg.*--cases")
    assert score(truth, team, cases=write("all.csv", "case\np0\np1\np2\n")).value("map") == pytest.approx(VALUE)
    assert "outside the list: p2.jpg" in said(score(truth, team, cases=write("two.csv", "case\np0\np1\n")))


def test_numbers_that_may_be_ids_or_names_are_asked_about():
    truth = json.loads(coco("truth", TRUE).read_text())
    for entry, name in zip(truth["images"], "231", strict=True):
        entry["file_name"] = f"{name}.jpg"
    team = pl.read_csv(csv("team", FOUND, empty="")).with_columns(pl.Series("File name", [1, 1, 2, 2, 3]))
    refused(truth, team, "--image-ids ids or names")
    assert score(truth, team, image_ids="ids").value("map") == pytest.approx(VALUE)
    results = [
        one | {"image_id": one["image_id"] % 3 + 1} for one in json.loads(coco("r", FOUND, whole=False).read_text())
    ]
    refused(truth, results, "numbers in the names of the files")


@pytest.mark.parametrize(
    ("row", "pattern"),
    [
        ("p0,cow,1,1,5,5,0.5", "line 2: the truth has no class cow"),
        ("p0,cat,1,nan,5,5,0.5", "line 2: a coordinate is missing"),
        ("p0,cat,nan,nan,nan,nan,0.5", "line 2: a coordinate is missing"),
        ("p0,cat,1,1,5,5,", "line 2: the score is missing"),
        ("p0,cat,9,1,5,5,0.5", "line 2: the box has a negative size"),
        ("p0,cat,1,1,five,5,0.5", "line 2, column x2: 'five' is not a number"),
    ],
)
def test_a_bad_row_is_named(row, pattern):
    refused(coco("truth", TRUE), write("team.csv", f"image,class,x1,y1,x2,y2,score\n{row}\n"), f"team.csv, {pattern}")


def test_a_box_without_area_is_false_in_a_submission_and_refused_in_the_truth():
    flat = (0, 0, 5, 5, 0, 9)
    assert "result 6: the box has no area" in said(
        score(coco("t", TRUE), coco("s", [*FOUND, (*flat, 0.1)], whole=False))
    )
    refused(coco("t", [*TRUE, flat]), "s.json", "annotation 5: the box has no area.*--empty-boxes")
    assert score("t.json", "s.json", "fn", like="coco").value("fn") == 1


def test_an_unknown_column_is_not_overlooked_and_nor_are_swapped_arguments():
    team = write("team.csv", "image,class,x1,y1,x2,y2,certainty\np0,cat,1,1,5,5,0.5\n")
    refused(coco("truth", TRUE), team, "certainty, which may hold the scores")
    refused(coco("team", FOUND), "truth.json", "looks like a submission")


@pytest.mark.parametrize("text", ["[]", "image,class,x1,y1,x2,y2,score\n"])
def test_finding_nothing_scores_0(text):
    scores = score(coco("truth", TRUE), write("team.txt", text))
    assert [scores.value(name) for name in ("map", "f1", "precision")] == [0, 0, 0]


def test_numbers_serve_where_the_truth_has_no_names():
    assert score(yolo("truth", TRUE, names=False), yolo("team", FOUND)).value("map") == pytest.approx(VALUE)
    assert score(coco("t", [*TRUE], whole=False), coco("s", FOUND[:4])).value("map") == 1


def test_boxes_for_resized_images_are_noticed():
    team = json.loads(coco("team", FOUND).read_text())
    team["images"][1]["width"] = 640
    refused(coco("truth", TRUE), team, "p1.jpg as 640 x 100 pixels, and the truth as 200 x 100")
    truth = coco("many", TRUE * 5)
    assert "only 0 fit an object" in said(score(truth, csv("far", [(0, 0, 900, 900, 9, 9, n) for n in range(30)])))


@pytest.mark.parametrize(
    "outline",
    [
        None,
        [[0, 0, 1e300, 0, 5, 5]],
        [[0, 0, 1]],
        "text",
        {"size": [9, 9], "counts": [81]},
        {"size": [100, 200], "counts": [5, 5]},
        {"size": [100, 200], "counts": "PPPPPPPPPPPPPPPPPPPPPP9"},
        {"size": [100, 200], "counts": 7},
    ],
)
def test_a_broken_mask_is_named(outline):
    truth = json.loads(coco("truth", TRUE[:1]).read_text())
    truth["annotations"][0]["segmentation"] = [[0, 0, 9, 0, 9, 9]]
    results = [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": outline}]
    refused(truth, results, "result 1: its segmentation cannot be used", masks=True)


def test_a_class_in_two_spellings_is_refused():
    truth = write("truth.csv", "image,class,x1,y1,x2,y2\na,dog,1,1,5,5\na,Dog,6,6,9,9\n")
    refused(truth, truth, "line 3: the class is 'Dog', and elsewhere 'dog'")
    assert score(truth, truth, classes=write("names.txt", "dog")).value("recall") == 1


def test_xml_with_entities_is_refused():
    write("truth/a.xml", '<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>')
    refused("truth", coco("team", FOUND), "defines entities")


@pytest.mark.parametrize("style", [{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t", "sort_keys": True}])
def test_the_fast_reader_of_results_reads_what_json_does(style):
    records = [
        {"score": 1e-07 * n, "image_id": n, "bbox": [-1.5, n, 0.1 + 0.2, 2e22], "category_id": 3} for n in range(3)
    ]
    rows = read_flat(json.dumps(records, **style).encode() + b"\n")["score", "image_id", "0", "1", "2", "3"].rows()
    assert rows == [(one["score"], one["image_id"], *one["bbox"]) for one in records]
    for fault in ({"score": None}, {"image_id": "2"}, {"bbox": [1, 2, 3]}, {"area": 1}, {"image_id": 1.5}):
        assert read_flat(json.dumps([*records, records[0] | fault], **style).encode()) is None
    assert read_flat(json.dumps(records, **style)[:-1].encode()) is None


def test_a_compressed_mask_that_is_cut_short_is_refused():
    from pycocotools import mask

    pixels = np.zeros((100, 200), np.uint8, order="F")
    pixels[10:50, 10:50] = pixels[5:95, 30:33] = 1
    whole = mask.encode(pixels)["counts"].decode()
    truth = json.loads(coco("truth", TRUE[:1]).read_text())
    truth["annotations"][0]["segmentation"] = {"size": [100, 200], "counts": whole}

    def results(counts):
        return [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": {"size": [100, 200], "counts": counts}}]

    assert score(truth, results(whole), masks=True).value("map") == 1
    for counts in (*(whole[:end] for end in range(len(whole))), whole + "1", whole + "P"):
        refused(truth, results(counts), "result 1: its segmentation cannot be used", masks=True)


def test_labels_are_not_taken_for_a_licence_or_a_list_of_images():
    for name in ("license_plate_1", "test", "car"):
        write(f"truth/{name}.txt", "0 0.5 0.5 0.2 0.2\n")
    for name, text in {"license_plate_2": "", "LICENSE": "CC BY 4.0", "val": "a.jpg", "train": ""}.items():
        write(f"truth/{name}.txt", text)
    write("team/car.txt", "0 0.5 0.5 0.2 0.2 0.9\n")
    scores = score("truth", "team")
    assert (len(scores.cases), scores.value("recall")) == (4, pytest.approx(1 / 3))


def test_cvats_label_map_is_no_file_of_boxes():
    write("export/labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\n")
    voc("export/Annotations", TRUE)
    assert score("export", csv("team", FOUND)).value("map") == pytest.approx(VALUE)


@pytest.mark.parametrize("sizes", ["w,h,width,height", "width,height,w,h", "bbox_width,bbox_height,width,height"])
def test_the_images_size_is_not_taken_for_the_boxs(sizes):
    truth = csv("truth", [(*row, 200, 100, 1) for row in TRUE], f"xmin,ymin,{sizes}")
    assert score(truth, csv("team", FOUND)).value("map") == pytest.approx(VALUE)


def test_a_tables_names_go_before_its_numbers():
    team = pl.read_csv(csv("team", FOUND, empty="")).rename({"Label": "name"})
    team = team.with_columns(pl.col("name").replace_strict(NAMES, [2, 1, 0]).alias("class"))
    assert score(coco("truth", TRUE), team).value("map") == pytest.approx(VALUE)


def test_names_in_a_list_of_results_go_before_its_numbers():
    results = json.loads(coco("team", FOUND, whole=False, ids=[4, 1, 2], first=0).read_text())
    names = [{"file_name": f"p{image}.jpg", "category_name": NAMES[label]} for image, label, *_ in FOUND]
    team = [one | own for one, own in zip(results, names, strict=True)]
    assert score(coco("truth", TRUE), team).value("map") == pytest.approx(VALUE)


def test_only_a_column_that_tells_boxes_apart_may_hold_the_classes():
    truth = write("rsna.csv", "patientId,xmin,ymin,width,height,Target\na,,,,,0\nb,1,1,5,5,1\nc,1,1,5,5,1\n")
    team = write("team.csv", "patientId,xmin,ymin,width,height,score,kind\nb,1,1,5,5,0.5,x\na,1,1,5,5,0.9,y\n")
    scores = score(truth, team)
    assert scores.value("f1") == 0.5 and "kind, which may hold the classes" in said(scores)


def test_corners_in_a_coco_truth_are_noticed():
    rows = [(0, 0, 110 + 20 * n, 10, 10, 40) for n in range(4)]
    truth = coco("truth", [(image, label, x, y, x + w, y + h) for image, label, x, y, w, h in rows])
    refused(truth, csv("team", rows), "annotation 1: the box sticks out.*--truth-format xyxy")
    assert score(truth, "team.csv", truth_format="xyxy").value("f1") == 1


@pytest.mark.parametrize(
    ("part", "more", "warning"),
    [
        ("images", {"neg_category_ids": []}, "as LVIS does"),
        ("annotations", {"ignore": 1}, "annotation 1: it is marked ignore"),
        ("annotations", {"area": 0}, "annotation 1: its area is given as 0"),
    ],
)
def test_what_a_coco_truth_states_in_vain_gets_a_warning(part, more, warning):
    truth = json.loads(coco("truth", TRUE).read_text())
    truth[part][0] |= more
    scores = score(truth, coco("team", FOUND))
    assert scores.value("map") == pytest.approx(VALUE) and warning in said(scores)


def test_two_swapped_numbers_beside_a_common_class_get_a_warning():
    rows = [(0, max(0, n // 5 - 3), 6 * n, 10, 5, 5) for n in range(30)]  # 20 dogs, 5 cats and 5 birds
    team = coco("team", [(*row, row[2] / 200) for row in rows], whole=False, ids=[1, 4, 2])
    scores = score(coco("truth", rows), team)
    assert scores.value("map") == pytest.approx(1 / 3) and "class 2 is read as cat" in said(scores)


def test_a_detector_that_often_errs_among_many_classes_is_not_refused():
    truth = [{"image_id": n, "category_id": n, "bbox": [0, 0, 9, 9]} for n in range(10)]
    team = [one | {"category_id": n if n < 4 else 13 - n, "score": n / 10} for n, one in enumerate(truth)]
    assert score(truth, team).value("map") == pytest.approx(0.4)
