import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fairmark import InputError
from fairmark.io.sources import single_file
from fairmark.tasks.annotation.collections import collection, matrix, read_collection
from fairmark.tasks.annotation.collections.matching import match_images
from tests.support import said, write
from tests.words import annotate, given, labels

WORDS = {"007": ["sea", "sky"], "b/é.jpg": ["sky"], "c": []}
SHAPES = [
    "image,split,tags\n007,train,sky sea sky\nb/é.jpg,test,sky\nc,test,\n",
    "Results\n\nFile Name;Labels\r\n007;sky, sea\r\n.\\b\\é.jpg;sky\r\nc;NA\r\n",
    ",image,keywords\n0,007,\"['sky', 'sea']\"\n1,b/é.jpg,['sky']\n2,c,[]\n",
    "image\tlabel\n007\tsky|sea\nb/é.jpg\tsky\nc\t\n",
    "word,image\nsky,007\nsky,b/é.jpg\nsea,007\n,c\n",
    "image,word,score\n007,sky,1\n007,sea,1\nb/é.jpg,sky,1\nc,sky,0\n",
    "image,word1,word2\n007,sky,sea\nb/é.jpg,sky,\nc,,\n",
    "image,fold,sky,sea\n007,0,1,1\nb/é.jpg,1,1.000e+00,0\nc,1,0,0\n",
    "photo;sky;sea\n007;x;X\nb/é.jpg;x;\nc;;\n",
    ",sky,sea\n007,True,True\nb/é.jpg,True,False\nc,False,False\n",
    ",fname,Finding Labels\n0,c,\n1,007,sea|sky\n2,b/é.jpg,sky\n",
    "image,concept,label\n007,sky,1\n007,sea,1\nb/é.jpg,sky,1\nb/é.jpg,sea,0\nc,sky,0\n",
    "image,word,present\n007,sky,TRUE\n007,sea,TRUE\nb/é.jpg,sky,TRUE\nc,sky,FALSE\n",
    "image,is_valid,sky,sea\n007,True,1,1\nb/é.jpg,False,1,0\nc,True,0,0\n",
    'image\ttags\n007\tc("sky", "sea")\nb/é.jpg\tsky\nc\tcharacter(0)\n',
    "image,sky,sea\n007,1,1\nb/é.jpg,1,-1\nc,-1,-1\n",
    json.dumps(WORDS),
]


@pytest.mark.parametrize("text", SHAPES)
def test_every_shape_reads_alike_as_truth_and_as_submission(text):
    assert labels(write("t.csv", text)) == WORDS
    scores = annotate("t.csv", WORDS)
    assert (given(scores), said(scores)) == (WORDS, "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_packed_table_in_any_encoding_reads(encoding):
    assert labels(write("t.csv.gz", gzip.compress(SHAPES[0].encode(encoding)))) == WORDS


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame])
def test_a_data_frame_may_hold_lists(kind):
    truth = {"a": ["traffic light"], "b": ["sky", "sea"]}
    frame = kind({"image": list(truth), "words": list(truth.values())})
    assert annotate(truth, frame).value("f1") == annotate(frame, truth).value("f1") == 1


def test_a_space_separates_words_only_under_a_plural_heading_and_unsure_cells_get_a_warning():
    rows = "".join(f"{n},{word}\n" for n, word in enumerate(["traffic light", "dog"] * 3))
    assert read_collection(write("t.csv", f"image,label\n{rows}")).problems == []
    assert "read as several words" in read_collection(write("t.csv", f"image,labels\n{rows}")).problems[0].cause
    assert annotate("t.csv", "t.csv", vocabulary=["traffic light", "dog"]).value("recall", "traffic light") == 1
    listed = write("t.csv", "image,label\n1,sky sea\n2,sky\n3,sea sun\n")
    assert "'sky sea' is read as one word" in read_collection(listed).problems[0].cause
    assert given(annotate(listed, {"1": ["sky", "sea", "sun"]})) == {"1": ["sea", "sky"]}


def test_one_stray_comma_does_not_join_the_words_of_every_other_row():
    lists = ["sky sea", "sea sun", "sun sky", "sky sea sun", "sky, sun"]
    assert labels(write("t.csv", "image\ttags\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(lists))))["3"] == [
        "sea",
        "sky",
        "sun",
    ]
    mixed = read_collection(write("t.csv", "image\ttags\n1\tsky, sea\n2\tsky sea\n3\thot dog, sky\n"))
    assert ("hot dog" in mixed.words, "'sky sea' is read as one word" in mixed.problems[0].cause) == (True, True)


@pytest.mark.parametrize(
    ("truth", "submission", "words"),
    [
        ("a,test,sky\nb,Test.,sky\nc,,sky\nd,train,sky", "image,word\na,sky", "the split is blank for c."),
        ("a,test,sky\nb,test,sea", "image,label,prob\na,sky,0.6\nb,sea,0.8", "exactly the truth's words"),
        ("a,test,sky sea\nb,test,sun", "image,sky,sea,sun\na,5,2,1", "only map is scored"),
        ("a,test,sky sea", "image,sky\na,0.5", "has no column for sea"),
        ("a,test,sky sea sun", "image,sky,sea,sun\na,0.5,n/a,0.1", "no score in 1 cell, first on line 2"),
    ],
)
def test_what_looks_like_a_slip_is_reported(truth, submission, words):
    assert words in said(
        annotate(write("s.csv", submission), write("t.csv", f"image,split,tags\n{truth}"), split="test")
    )


def test_a_blank_among_noes_is_not_judged():
    assert labels(write("t.csv", "image,sky,sea\na,1,\nb,-1,1\n")) == {"a": ["sea?", "sky"], "b": ["sea"]}


@pytest.mark.parametrize(
    "text",
    [
        "image,label,sky,sea\n007,sky,0.1,0.9\n",
        *(f"image,label,{name}\n007,sky,sea\n" for name in ("prediction", "y_pred", "predLabel", "pred_tags", "top1")),
        "image,label,pred1,pred2\n007,sky,sea,\n",
        "image,label,prob_sky,prob_sea\n007,sky,0.1,0.9\n",
        "image,label,sky_score,P(sea)\n007,sky,0.1,0.9\n",
        "image,word,pred\n007,sky,0\n007,sea,1\nc,sea,0\n",
        "image,prediction,probability\n007,sea,0.0\nc,sky,1.0\n",
        "image,class,pred\n007,sky,0.1\n007,sea,0.9\n",
        "image,word,keep\n007,sky,False\n007,sea,True\n",
        "filename,class,score,xmin\n007,sky,0.5,3\n007,sea,0.2,4\n007,sea,0.6,9\n",
        "image,true_label,label\n007,sky,sea\n",
        "image,word,similarity\n007,sky,0.1\n007,sea,0.9\nc,sky,0.3\nc,sea,0.2\n",
        "image;SEA;sky\n007;0,9;-inf\n",
    ],
)
def test_a_dump_that_holds_the_truth_beside_its_answer_is_read_by_the_answer(text):
    assert given(annotate(write("s.csv", text), WORDS, top=1))["007"] == ["sea"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.jpg,sky\nb.jpg,sea\n", "starts with 'a.jpg', where the names"),
        ("image,tags\n,sky\n", "line 2: the image has no name"),
        ("image,tags\n", "gives no image a word"),
        ("image,tags,words\na,b,c\n", "has words in tags and words"),
        ("image,sky,sea\na,0.2,0.7\n", "give the truth first"),
        ("image,word,score\na,sky,0.2\n", "line 2 has the score 0.2"),
        ("image,sky,sea\na,1,0\nb,l,1\nc,0,1\n", "line 3, column sky: 'l' is not yes or no"),
        ("image,sky,sea\na,1,0\nb,-1,1\n", "line 3, column sky: '-1' may mean no, as in Pascal VOC, or uncertain"),
        ("image,word,label\na,sky,1\na,sea,0\nb,sky,-1\n", "line 4: -1 may mean no or uncertain"),
        ("image,split,word\na,test,sky\nb,te-st,sea\n", "b has the split 'te-st', which is nearly the same as test"),
        ("image,split,word\na,train,sky\na,test,sea\n", "a has more than one split"),
        ("image,split,word\na,test,all\n", "the word 'all'"),
        ("image,split,word\na,testing,sky\n", r"no image in test \(nearest: testing\)"),
        ('{"a": ["sky"', "line 1: .*Expecting"),
        ("", "is empty"),
    ],
)
def test_an_unusable_truth_names_the_place_and_cause(text, words):
    with pytest.raises(InputError, match=words):
        annotate(WORDS, write("t.csv", text), split="test")


@pytest.mark.parametrize(
    ("submission", "words"),
    [
        ("seed,image,word\nx,c,sky\ny,c,sea\n", "more than one seed: x and y"),
        ("image,label,mine\nc,sky,sea\n", "words in both label and mine"),
        ("image,tags,knn\nc,sky,sea;sky\n007,sea,other\n", "words in both tags and knn"),
        ("image,label,prob_0,prob_1\nc,sky,0.2,0.8\n", "scores in prob_0 and prob_1"),
        ("image,label,0,1,2\nc,sky,0.2,0.7,0.1\n", "words in label, and probabilities in 0, 1 and 2"),
        ("image,word,distance\nc,sky,3\nc,sea,2\n007,sky,1\n007,sea,4\n", "not clear what distance says"),
        ("image,word\nimg_007,sky\nc,sea\n", "a row for img_007, which the truth lacks, and none for 007"),
        ("image,words\nc,[1 0]\n007,[0 1]\n", "a row of 0 and 1"),
        ({"c": np.array([0, 1, 0])}, "a row of 0 and 1"),
    ],
)
def test_a_submission_that_could_be_misread_is_refused(submission, words):
    with pytest.raises(InputError, match=words):
        annotate(write("s.csv", submission) if isinstance(submission, str) else submission, WORDS)


def test_words_that_are_called_like_columns_are_still_words():
    assert labels(write("t.csv", "filename,path,class,sky\na,1,0,0\nb,0,1,0\nc,0,0,1\n")) == {
        "a": ["path"],
        "b": ["class"],
        "c": ["sky"],
    }
    scores = annotate(write("s.csv", ",path,class,sky\na,.9,.1,.2\nb,.1,.9,.2\nc,.1,.2,.9\n"), "t.csv")
    assert (scores.value("f1"), said(scores)) == (1, "")


def test_a_row_for_each_word_reads_though_its_headings_are_words():
    rows = write("s.csv", "image,word,score\na,2010,0.9\na,word,0.1\nb,score,0.8\nb,word,0.7\n")
    assert annotate(rows, {"a": ["2010"], "b": ["word", "score"]}, threshold=0.5).value("f1") == 1


def test_the_column_of_file_names_names_the_images():
    assert list(labels(write("t.csv", "case,image_file,label\np1,1.png,a\np1,2.png,b\n"))) == ["1.png", "2.png"]
    with pytest.raises(InputError, match=r"1\.png has more than one path"):
        read_collection(write("t.csv", "path,filename,label\nx,1.png,a\ny,1.png,b\n"))


@pytest.mark.parametrize(
    "submission",
    [
        pd.DataFrame({"image": ["a", "b", "c"], "pred": [0, 1, None]}),
        pd.Series({"a": 0.0, "b": 1.0, "c": np.nan}),
        {"a": [(0, 0.9), (1, 0.2)], "b": [(1, 0.6)]},
        pd.DataFrame({"image": ["a", "b"], "class_0": [0.7, 0.4], "class_1": [0.3, 0.6]}),
    ],
)
def test_numbered_classes_match_however_they_are_held(submission):
    assert given(annotate(submission, {"a": 0, "b": 1, "c": 1})) == {"a": ["0"], "b": ["1"], "c": []}


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(collection, "MAX_WORD_CELLS", 5)
    with pytest.raises(InputError, match="6 pairs of an image and a word, past the limit of 5"):
        annotate(write("s.csv", SHAPES[7]), WORDS)


@pytest.mark.parametrize(
    ("old", "new", "is_fast"),
    [
        ("", "", True),
        ("\nc,", '\n" c ",', True),
        (",", ";", True),
        ("0.25", "", False),
        ("0.25", "nan", False),
        ("0.25", "high", False),
        ("\nc,", "\n007,", False),
        ("\nc,", "\n\n# a comment\nc,", False),
        ("image", "title\nimage", False),
    ],
)
def test_the_fast_way_to_read_scores_gives_what_the_plain_way_does(old, new, is_fast, monkeypatch):
    path = write("s.csv", "image,sky,Sea\n007,0.1,0.7\nb\\é.jpg,0.5,-inf\nc,0.25,1e-3\n".replace(old, new))
    plain = annotate(path, WORDS)
    monkeypatch.setattr(matrix, "LARGE", 0)
    assert (matrix.read_matrix(single_file(Path(path)), {"sky", "sea"}) is not None) == is_fast
    fast = annotate(path, WORDS)
    assert fast.evidence["words"].equals(plain.evidence["words"]) and fast.problems == plain.problems
    assert np.array_equal(fast.statuses, plain.statuses)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["/data/a/1.png", "2", "x/3.jpg"], {"/data/a/1.png": 0, "2": 2, "x/3.jpg": 3}),
        (["1.jpg", "c/2.jpg"], {}),
        (["a/2.jpg", "2.jpg"], {"a/2.jpg": 2}),
        (["train/3.jpg", "test/3.jpg"], {}),
        (["A/1.JPG", "002.0", "3.nii.gz"], {"A/1.JPG": 0, "002.0": 2, "3.nii.gz": 3}),
        (["3.jpg", "03.jpg"], {"3.jpg": 3}),
    ],
)
def test_a_path_finds_the_one_image_that_ends_alike(names, expected):
    assert match_images(names, ["a/1.jpg", "b/1.jpg", "a/2.jpg", "3.jpg"]) == expected


@pytest.mark.parametrize(
    "text",
    [
        "sky\nsea\n",
        "Beach study\n\nsky\nsea\n",
        "The 2 words of our study\nsky.\nsea\n",
        "Chosen:\nsky\nsea\n",
        "Word\r\n SKY \r\n\r\nsea\r\nsky",
        "id;name;word\n1;a;sky\n2;b;sea\n",
        '# two\n"sky",\nsea,\n',
    ],
)
def test_a_vocabulary_reads_however_it_was_saved(text):
    scores = annotate(WORDS, WORDS | {"c": ["sun"]}, vocabulary=write("v.txt", text))
    assert (list(scores.options["popularity"]), said(scores)) == (["sea", "sky"], "")


def test_a_first_word_that_no_image_carries_is_not_taken_for_a_title():
    scores = annotate(WORDS, WORDS, vocabulary=write("v.txt", "traffic light\nsky\nsea\n"))
    assert list(scores.options["popularity"]) == ["sea", "sky", "traffic light"]


def test_within_a_table_an_id_with_and_without_its_extension_is_one_image():
    table = write("t.csv", "image,word\na,sky\na.jpg,sea\nb.jpg,sky\nb.png,sea\n")
    assert labels(table) == {"a.jpg": ["sea", "sky"], "b.jpg": ["sky"], "b.png": ["sea"]}
