import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest

import fairmark
from tests.grids import coloured
from tests.support import command, said, write

CALL = ("baseline", "annotation", "--train", "labels.csv", "new", "--out", "out.csv", "--native-size")


@pytest.fixture(autouse=True)
def _pictures():
    coloured()
    coloured(2, "new", "truth.csv", seed=1)


def annotate(**options):
    return fairmark.annotate("new", **{"train": "labels.csv", "native_size": True, "descriptors": "ch", **options})


@pytest.mark.parametrize(
    "options",
    [
        "--model svm -d ch",
        "--model SVM -d ch --blocks --set visual_words=8 --set C=1,10",
        "--model mbrm -d ch -d eh",
        "--model crm",
        "--model sml --step 8",
        "--model jec -d ch+eh",
        "--model 2PKNN -d grid --set scaling=none",
    ],
)
def test_a_baseline_writes_an_ordinary_submission(options):
    result = command(*CALL, *options.split())
    assert (result.exit_code, result.stdout) == (0, "")
    assert "scores of 3 words for 6 images. Learned from 18 images" in result.stderr
    assert fairmark.score_annotation("truth.csv", "out.csv").value("f1") == 1


def test_only_the_training_split_is_learned_and_an_overlap_is_told():
    labels = pl.read_csv("labels.csv")
    labels.with_columns(split=pl.when(word="blue").then(pl.lit("test")).otherwise(pl.lit("Train"))).write_csv("l.csv")
    shutil.copy("images/0.png", "new/copy.png")
    found = annotate(train="l.csv")
    assert (found.trained_on, set(found.table()["word"])) == (12, {"red", "green"})
    assert "is trained on 1 image that it annotates: copy.png" in said(found)
    assert annotate(train="l.csv", split="train,test", vocabulary=["blue", "red"]).table()["word"].n_unique() == 2
    assert "copy.png" in said(annotate(train="l.csv", model="commonest"))
    for split in (pl.col("word"), pl.when(word="blue").then(pl.lit("test"))):
        labels.with_columns(split=split).write_csv("l.csv")
        with pytest.raises(fairmark.InputError, match="none is called train"):
            annotate(train="l.csv")


def test_the_labels_of_a_folder_are_not_written_over():
    Path("truth.csv").unlink()
    for out, message in (("labels.csv", "would replace an input"), ("svm.csv", "would be read as its labels")):
        with pytest.raises(fairmark.InputError, match=message):
            annotate(train=".", out=out)


def test_images_that_cannot_be_read_are_left_out():
    write("images/0.png", "")
    write("new/1.png", "not a picture")
    result = command(*CALL, "-d", "ch")
    assert result.exit_code == 3
    assert "for 5 images. Learned from 17 images" in result.stderr


def test_the_control_for_groups_goes_by_the_labels_or_else_by_the_folder():
    write("l.csv", "image,word,cd,split\nnew/a.png,sky,1,train\nb.png,sea,2,train\nc.png,sea,2,train\n0.png,x,1,test\n")

    def best(images, **options):
        table = fairmark.annotate(images, train="l.csv", model="commonest-in-group", **options).table()
        return table.group_by("image", maintain_order=True).first()["word"].to_list()

    assert best("new", group="cd") == ["sky", *["sea"] * 5]
    assert best(["new/1.png", "images/1.png"]) == ["sky", "sea"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model svn", "no model svn (nearest: svm)"),
        ("--set gama=1", "svm has no setting gama (nearest: gamma)"),
        ("--set C=-1", "C cannot be -1"),
        ("--set C", "Give NAME=VALUE"),
        ("-d ch -d sift", "cannot be joined"),
        ("--out labels.csv", "would replace an input"),
        ("--out new", "is to be one file"),
        ("--out nowhere/out.csv", "no folder that can be written to"),
        ("--train-images new", "names 12 images not found in new"),
        ("--group cd", "has no such column"),
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(options, message):
    result = command(*CALL, *options.split())
    assert (result.exit_code, message in result.stderr, Path("out.csv").exists()) == (2, True, False), result.stderr


def test_on_caltech_the_svm_on_edges_is_far_above_chance(data):
    with tarfile.open(sorted((data / "caltech101").glob("*.tar"))[0]) as packed:
        photos = sorted(member.name for member in packed if member.name.endswith(".jpg"))[:400]
        for name in photos:
            write(
                f"{'test' if name[-5] == '1' else 'train'}/{'/'.join(name.split('/')[-2:])}",
                packed.extractfile(name).read(),
            )
    fairmark.annotate(
        "test", train="train", descriptors="eh", native_size=True, settings={"C": 10, "gamma": 1}, out="o.csv"
    )
    assert fairmark.score_annotation("test", "o.csv").value("recall") > 0.5  # of 10 classes
