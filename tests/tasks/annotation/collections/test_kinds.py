import json
from pathlib import Path

import polars as pl
import pytest

from fairmark import InputError
from fairmark.tasks.annotation.collections import read_collection
from tests.support import pack, write
from tests.words import annotate, given, labels

COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}, {"id": 9, "file_name": "c.jpg"}],
    "categories": [{"id": 1, "name": "traffic light"}, {"id": 2, "name": "dog"}, {"id": 3, "name": "cat"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "bbox": [0, 0, 1, 1]},
        {"image_id": 7, "category_id": 1, "iscrowd": 1},
        {"image_id": 8, "segments_info": [{"category_id": 2}, {"category_id": 1}]},
    ],
}


def touch(*paths):
    for path in paths:
        write(path, "")


def voc(name, *objects, filename=None):
    things = "".join(
        f"<object><name>{word.rstrip('?')}</name><difficult>{int('?' in word)}</difficult>"
        "<part><name>hand</name></part></object>"
        for word in objects
    )
    write(
        f"voc/Annotations/{name}.xml", f"<annotation><filename>{filename or name}.jpg</filename>{things}</annotation>"
    )


def test_a_folder_for_each_class_needs_only_names():
    touch(
        "c/101/sea horse/1.JPG", "c/101/cup/1.jpg", "c/101/cup/more/2.png", "c/101/cup/Thumbs.db", "c/101/cup/._1.jpg"
    )
    write("c/class_counts.csv", "class,images\ncup,2\nsea horse,1\n")
    expected = {"101/cup/1.jpg": ["cup"], "101/cup/more/2.png": ["cup"], "101/sea horse/1.JPG": ["sea horse"]}
    assert labels("c") == labels(pack("c.zip", "c")) == expected


def test_train_and_test_folders_are_splits_and_not_classes():
    touch("c/train/cup/1.jpg", "c/test/cup/1.jpg", "c/test/loose.jpg")
    collection = read_collection(Path("c"))
    assert (collection.words, collection.in_split("TEST")[0].tolist()) == (["cup"], [True, False])
    assert "loose.jpg: ignored" in collection.problems[0].cause


def test_splits_may_have_longer_names_and_others_are_suspected():
    touch(*(f"c/{split}/{word}/1.jpg" for split in ("seg_train/seg_train", "test_set", "extra") for word in "ab"))
    assert read_collection(Path("c")).words == ["a", "b"]
    touch(*(f"d/{site}/{word}/1.jpg" for site in "xy" for word in "ab"))
    assert "taken to be x and y, but these have the same subfolders" in read_collection(Path("d")).problems[0].cause


def test_a_table_in_a_subfolder_is_not_the_collection():
    touch("c/a/1.jpg", "c/b/2.jpg")
    write("c/sample/sample.csv", "image,fold,word\na/1.jpg,1,a\n")
    assert labels("c") == {"a/1.jpg": ["a"], "b/2.jpg": ["b"]}


def test_a_table_at_the_top_wins_over_the_folders():
    touch("c/images/1000/1.jpg", "c/images/2000/2.jpg")
    write("c/labels.csv", "image,tags\nimages/1000/1.jpg,sky sea\n")
    write("c/words.txt", "sky\nsea\n")
    write("c/settings.json", '{"name": "corel"}')
    assert labels("c") == {"images/1000/1.jpg": ["sea", "sky"]}
    write("c/more.csv", "image,tags\nx.jpg,sky\n")
    with pytest.raises(InputError, match=r"labels\.csv and c/more\.csv"):
        labels("c")


def test_coco_gives_each_image_its_categories_once():
    write("coco/annotations/instances.json", json.dumps(COCO))
    assert labels("coco") == {"a.jpg": ["traffic light"], "b.jpg": ["dog", "traffic light"], "c.jpg": []}


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps,
        lambda results: json.dumps(COCO | {"annotations": results}),
        lambda results: pl.DataFrame(results).write_csv(),
    ],
)
def test_cocos_results_score_a_word_by_its_best_detection(saved):
    found = ((1, 0.9), (1, 0.1), (3, 0.2))
    results = [{"image_id": 7, "category_id": word, "score": score, "x": 1} for word, score in found]
    scores = annotate(write("r", saved(results)), write("t.json", json.dumps(COCO)), threshold=0.5)
    assert given(scores) == {"a.jpg": ["traffic light"], "b.jpg": [], "c.jpg": []}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"annotations": [{"image_id": 1, "category_id": 1}]}, "annotation 1: its image_id"),
        ({"images": [{"id": 7}]}, "entry 1 of images has no id or no file_name"),
        ({"categories": [{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]}, "two categories have the id 1"),
        ({"categories": None}, "no list of categories"),
    ],
)
def test_broken_coco_names_the_place(change, words):
    with pytest.raises(InputError, match=words):
        labels(write("t.json", json.dumps(COCO | change)))


def test_voc_leaves_difficult_objects_unjudged_and_knows_its_splits():
    voc("1", "dog", "dog?", "cat?")
    voc("2", "cat?", "cat")
    voc("3")
    for name, text in {"train": "1\n", "val": "2\n", "trainval": "1\n2\n", "test": "3\n"}.items():
        write(f"voc/ImageSets/Main/{name}.txt", text)
    assert labels("voc") == labels("voc/Annotations") == {"1.jpg": ["cat?", "dog"], "2.jpg": ["cat"], "3.jpg": []}
    assert read_collection(Path("voc")).in_split("trainval")[0].tolist() == [True, True, False]


def test_vocs_lists_stand_in_for_its_xml():
    write("voc/ImageSets/Main/potted_plant_test.txt", "001  1\n002 -1\n003  0\n")
    assert labels("voc") == {"001.jpg": ["potted_plant"], "002.jpg": [], "003.jpg": ["potted_plant?"]}


def test_stale_file_names_in_voc_do_not_join_images():
    voc("1", "dog", filename="frame")
    voc("2", "cat", filename="frame")
    assert labels("voc") == {"1.jpg": ["dog"], "2.jpg": ["cat"]}


@pytest.mark.parametrize(
    ("text", "words"), [("<annotation><object>", "line 1"), ('<!DOCTYPE a [<!ENTITY b "c">]><annotation/>', "entities")]
)
def test_broken_voc_names_the_file(text, words):
    write("voc/Annotations/1.xml", text)
    with pytest.raises(InputError, match=rf"1\.xml.*{words}"):
        labels("voc")


def test_in_trecvid_only_a_judged_negative_is_one():
    full = ["shot1_1_RKF P", "shot1_2_RKF N", "shot2_1_RKF S", "shot2_2_RKF P", "shot2_2_RKF N"]
    write("tv/1.ann", "".join(f"tool site Sky BG_1.mpg {line}\r\n" for line in full))
    write("tv/Road.txt", "shot1_1_RKF N\nshot1_2_RKF S\nshot1_2_RKF P\n")
    assert labels("tv") == {
        "shot1_1_RKF": ["Sky"],
        "shot1_2_RKF": ["Road"],
        "shot2_1_RKF": ["Road?", "Sky?"],
        "shot2_2_RKF": ["Road?", "Sky?"],
    }
    assert read_collection(Path("tv")).columns["video"].tolist() == ["1", "1", "2", "2"]
    write("tv/2.ann", "shot1_1_RKF P\nshot1_2_RKF yes\n")
    with pytest.raises(InputError, match=r"2\.ann, line 2: 'yes'"):
        labels("tv")


@pytest.mark.parametrize(("file", "words"), [("c/1.jpg", "holds images, but no labels"), ("c/a.doc", "no labelled")])
def test_a_folder_without_labels_says_what_it_needs(file, words):
    touch(file)
    with pytest.raises(InputError, match=words):
        labels("c")
