import json
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fairmark
from tests.support import command, said, write
from tests.words import labels, photo, save_photo

SMALL = {"min_images": 6, "among": 5, "words": 4, "folds": 3}
FLAGS = ["--min-images", 6, "--from", 5, "--words", 4, "--folds", 3]


def collection(seed=0, images=150):
    """Twelve words from rare to common, in ten folders."""
    draw = random.Random(seed)
    return {
        f"cd{n % 10}/{n}.png": [f"w{w}" for w in range(12) if draw.random() < 0.02 * (w + 1)] for n in range(images)
    }


def as_table(images, path="labels.csv"):
    return write(path, "image,tags\n" + "".join(f"{image},{' '.join(words)}\n" for image, words in images.items()))


def check(drawn, images, min_images, among, words, folds):
    """What holds of every sample."""
    table, counts = drawn.table(), Counter(word for own in images.values() for word in own)
    sampled = set(table["word"])
    assert len(sampled) == words
    assert sampled <= set(sorted((w for w in counts if counts[w] >= min_images), key=lambda w: (counts[w], w))[:among])
    assert table["word"].value_counts()["count"].min() >= min_images
    for (image,), rows in table.group_by("image"):
        assert rows["fold"].n_unique() == 1
        assert sorted(rows["word"]) == sorted(sampled & set(images[image]))
    cells = Counter(table["word", "fold"].rows())
    short = {(w, f, cells[w, f]) for w in sampled for f in range(1, folds + 1) if cells[w, f] < min_images // folds}
    assert set(drawn.shortfall()["word", "fold", "images"].rows()) == short
    return table.unique("image")["fold"].value_counts()["count"]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(0, 4))
def test_folds_are_disjoint_and_even_and_no_sampled_word_is_lost(seed, folds, more):
    images, options = collection(seed), {"min_images": folds + more, "among": 6, "words": 5, "folds": folds}
    sizes = check(fairmark.sample(images, seed=seed, **options), images, **options)
    assert len(sizes) == folds and sizes.max() - sizes.min() <= 3


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_a_group_stays_in_one_fold_and_the_images_stay_the_same(seed):
    images = collection(seed)
    grouped, plain = (fairmark.sample(images, seed=seed, group=group, **SMALL) for group in ("folder", None))
    check(grouped, images, **SMALL)
    folders = grouped.table().select(pl.col("image").str.slice(0, 3), "fold").unique()
    assert folders["image"].is_unique().all() and folders["fold"].n_unique() == 3
    assert grouped.table().drop("fold").equals(plain.table().drop("fold"))


def test_the_sample_follows_from_the_seed_and_not_from_the_order_of_rows():
    images = collection()
    backwards = {image: words[::-1] for image, words in reversed(images.items())}
    one, same, other = (
        fairmark.sample(own, seed=s, **SMALL).table() for own, s in ((images, 1), (backwards, 1), (images, 2))
    )
    assert one.equals(same) and not one.equals(other)


def test_a_seed_gives_the_same_sample_in_every_release():
    images = {f"{word}{n}": [word] for word in "abc" for n in range(4)}
    # By `printf '7\0word\0a' | sha256sum`, and the like for each word, image and fold.
    assert fairmark.sample(images, min_images=2, among=3, words=2, folds=2, seed=7).table().rows() == [
        ("a0", 2, "a"),
        ("a3", 1, "a"),
        ("b0", 2, "b"),
        ("b1", 1, "b"),
    ]


def test_single_labels_are_spread_exactly_with_the_remainder_shared():
    images = {f"{word}/{n}.jpg": [word] for word in "abcde" for n in range(30)}
    drawn = fairmark.sample(images, min_images=12, words=5, folds=5)
    assert set(Counter(drawn.table()["word", "fold"].rows()).values()) == {2, 3}
    assert (drawn.table()["fold"].value_counts()["count"].to_list(), said(drawn)) == ([12] * 5, "")


def test_a_shortfall_that_cannot_be_avoided_is_reported():
    drawn = fairmark.sample({"1": ["a", "b"], "2": ["b", "c"], "3": ["a", "c"]}, min_images=2, words=3, folds=2)
    assert drawn.shortfall()["images", "due"].rows() == [(0, 1)]
    assert "1 word falls short of 1 image in a fold" in said(drawn)


def test_words_that_lie_in_one_group_are_reported_and_no_others():
    rows = [(f"{n}", f"p{n % 4}", "rare" if n % 4 == 0 else "common") for n in range(24)]
    table = pl.DataFrame(rows, ["image", "Patient ID", "word"], orient="row")
    options = {"min_images": 6, "words": 2, "folds": 2}
    assert "--group Patient ID prevents that" in said(fairmark.sample(table, **options))
    grouped = fairmark.sample(table, group="patient id", **options)
    assert "1 word cannot be both trained and tested, because each lies in one fold: rare." in said(grouped)
    assert grouped.words()["word", "folds"].rows() == [("rare", 1), ("common", 2)]


def test_one_patient_stays_whole_however_it_is_spelled_or_filed():
    table = pl.DataFrame({"image": list("abcdef"), "patient": ["P1", "p1", "7", "7.0", "x", "y"], "word": "w"})
    folds = fairmark.sample(table, min_images=6, words=1, folds=4, group="patient").table()["fold"]
    assert (folds[0], folds[2]) == (folds[1], folds[3])
    tree = {f"{word}/p{n}/{k}.png": [word] for word in "ab" for n in range(4) for k in range(n + 1)}
    options = {"min_images": 10, "words": 2, "folds": 3}
    assert "--group parent prevents that" in said(fairmark.sample(tree, group="folder", **options))
    whole = fairmark.sample(tree, group="parent", **options).table()
    assert whole.select(pl.col("image").str.slice(2, 2), "fold").n_unique() == 4


@pytest.mark.parametrize("group", [None, "folder"])
def test_a_folder_around_all_images_changes_nothing(group):
    images = collection()
    plain, wrapped = (
        fairmark.sample({f"{top}{i}": own for i, own in images.items()}, group=group, **SMALL).table()
        for top in ("", "zip/all/")
    )
    assert plain.equals(wrapped.with_columns(pl.col("image").str.strip_prefix("zip/all/")))


def test_different_pictures_in_one_frame_are_no_copies():
    inside = np.hypot(*np.indices((64, 64)) - 32)[..., None] < 28
    for seed in range(12):
        save_photo(f"c/eye/{seed}.png", np.uint8(inside * (photo(64, 64, seed) // 8 + [200, 100, 20])))
    assert len(fairmark.sample("c", min_images=12, words=1, folds=12).duplicates()) == 0


def test_what_was_not_judged_stays_so_in_the_sample():
    write("tv/a.ann", "shot1_1 P\nshot1_2 S\nshot1_3 N\n")
    write("tv/b.ann", "shot1_1 N\nshot1_2 P\nshot1_3 N\n")
    fairmark.sample("tv", min_images=1, words=2, folds=1, out="s")
    assert labels("s") == labels("s/sample.csv") == {"shot1_1": ["a"], "shot1_2": ["a?", "b"]}


def test_copies_across_folds_are_reported_and_change_nothing():
    names = [f"c/{word}/{n}.png" for word in "ab" for n in range(4)]
    for seed, name in enumerate(names):
        save_photo(name, photo(96, 128, seed))
    options = {"min_images": 4, "words": 2, "folds": 4}
    before = fairmark.sample("c", **options)
    write(names[1], Path(names[0]).read_bytes())
    save_photo(names[5], Image.open(names[4]).resize((90, 70)), format="JPEG")
    write(names[7], "no picture")
    after = fairmark.sample("c", **options)
    assert (len(before.duplicates()), before.table().equals(after.table())) == (0, True)
    found = [(1, "a/0.png", True), (1, "a/1.png", True), (2, "b/0.png", False), (2, "b/1.png", False)]
    assert after.duplicates().drop("fold").rows() == found
    assert "a/0.png = a/1.png" in said(after) and "cannot be read: c/b/3.png" in said(after)
    table = after.table().with_columns(image="old/" + pl.col("image"))
    assert fairmark.sample(table, **options).duplicates() is None
    assert len(fairmark.sample(table, images="c", **options).duplicates()) == 4


@pytest.mark.parametrize(
    "flags",
    [
        ["--from", 20],
        ["--words", 6],
        ["--min-images", 30],
        ["--min-images", 300],
        ["--min-images", 300, "--from", 40, "--words", 30],
        ["--min-images", 20, "--from", 11, "--words", 12, "--folds", 25],
        ["--folds", 7],
        ["--min-images", 12, "--folds", 12, "--group", "folder"],
    ],
)
def test_impossible_settings_name_values_that_work(flags):
    call = ["sample", as_table(collection()), *FLAGS, *flags]
    refused = command(*call)
    ways = [re.findall(r"--[a-z-]+|\d+", way) for way in refused.stderr.splitlines()[1].split(", or ")]
    assert refused.exit_code == 2 and ways[0]
    assert [command(*call, *way).exit_code for way in ways if way] == [0] * len(list(filter(None, ways)))


def test_the_folder_holds_the_sample_its_tables_and_its_figure():
    images = collection() | {"=1+1.png": ["w0"]}
    done = command("sample", as_table(images), *FLAGS, "--out", "s")
    assert done.exit_code == 0 and "C_sample-from      5" in done.stdout
    assert Path("s/sample.csv").read_text() == command("sample", "labels.csv", *FLAGS, "--format", "csv").stdout
    statistics = dict(pl.read_csv("s/table1.csv")["quantity", "value"].rows())
    assert (statistics["N_total"], statistics["N_sample"]) == (sum(map(bool, images.values())), len(labels("s")))
    assert "Without the rare words" in Path("s/figure1.svg").read_text()
    assert json.loads(Path("s/sample.json").read_text())["format_version"] == 1
    assert fairmark.score_annotation("s", "s/sample.csv", by="fold").value("f1") == 1
    assert [command("sample", *call, *FLAGS).exit_code for call in (["s", "--out", "s"], ["s", "--out", "."])] == [2, 2]


def test_corel_has_90_words_with_40_images_and_a_sample_with_no_shortfall(data):
    path = data / "corel5k" / "labels.csv"
    drawn = fairmark.sample(path, preset="corel5k", seed=1)
    assert drawn.statistics()["value"].to_list()[:6] == [4999, 374, 40, 90, 60, 50]
    sizes = check(drawn, {image: tags.split() for image, _, tags in pl.read_csv(path).rows()}, 40, 60, 50, 10)
    assert (np.ptp(sizes.to_numpy()) <= 1, len(drawn.shortfall())) == (True, 0)
    assert fairmark.sample(path, split="train", words=1).statistics()["value"][3] == 86
