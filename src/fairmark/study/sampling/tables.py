"""The tables of a sample's folder."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairmark.core.columns import Cell, Records
from fairmark.study.sampling.design import Design, by_popularity
from fairmark.tasks.annotation.collections.writing import labels_table


def labels(design: Design) -> Records:
    """The sample, which is also the truth to score against. It has a row for each word of an image, with the columns
    `image`, `fold` (from 1) and `word`. The column of --group is included if the labels have it. If a drawn word was
    not judged for some image, the column `unjudged` lists such words for each image.
    """
    # The group comes along so that an experiment can tune by it.
    groups = {name: values.tolist() for name, values in design.sample.columns.items() if name == design.group != "fold"}
    return labels_table(design.sample, {"fold": (design.fold_of + 1).tolist(), **groups})


def statistics(design: Design) -> Records:
    """The counts of the paper's Table 1, with the columns `quantity`, `value` and `meaning`."""
    collection, settings, counts = design.collection, design.settings, design.collection.counts()
    rows = [
        ("N_total", len(np.unique(collection.image_of[collection.carried])), "images that carry a word"),
        ("C_total", int(np.count_nonzero(counts)), "words that an image carries"),
        ("N_min", settings.min_images, "images that a word needs"),
        ("C_remaining", int((counts >= settings.min_images).sum()), "words that have so many"),
        ("C_sample-from", design.among, "the rarest of those, to draw from"),
        ("C_sample", settings.words, "words drawn"),
        ("N_sample", len(design.sample.images), "images drawn"),
    ]
    return Records({"quantity": str, "value": int, "meaning": str}, rows)


def words(design: Design) -> Records:
    """Every `word`, the rarest first, with its number of `images` and its `fate`: `rare`, `popular`, `not drawn` or
    `drawn`. A drawn word also has its `sampled_images`, and the number of `folds` in which they lie.
    """
    collection, counts = design.collection, design.collection.counts().tolist()
    drawn = dict(zip(design.sample.words, design.by_fold, strict=True))
    rare = sum(0 < images < design.settings.min_images for images in counts)

    def rows() -> Iterator[tuple[Cell, ...]]:
        for place, number in enumerate(by_popularity(collection)):
            word = collection.words[number]
            if word in drawn:
                yield word, counts[number], "drawn", int(drawn[word].sum()), int(np.count_nonzero(drawn[word]))
            else:
                fate = "rare" if place < rare else "not drawn" if place < rare + design.among else "popular"
                yield word, counts[number], fate, None, None

    return Records({"word": str, "images": int, "fate": str, "sampled_images": int, "folds": int}, rows())


def shortfall(design: Design) -> Records:
    """Each `word` and `fold` with fewer `images` than the number that is `due`."""
    due = design.settings.quota
    short = np.argwhere(design.by_fold < due).tolist()
    rows = ((design.sample.words[word], fold + 1, int(design.by_fold[word, fold]), due) for word, fold in short)
    return Records({"word": str, "fold": int, "images": int, "due": int}, rows)


def duplicates(design: Design) -> Records:
    """Each `picture` that has copies in different folds, with a row for each `image` and its `fold`. `exact` says
    whether all the copies are identical files. This file is written only if the images were found.
    """
    rows = (
        (number, design.sample.images[image], int(design.fold_of[image]) + 1, copies.is_exact)
        for number, copies in enumerate(design.leaking, 1)
        for image in copies.images
    )
    return Records({"picture": int, "image": str, "fold": int, "exact": bool}, rows)


FILES = {"sample": labels, "table1": statistics, "words": words, "shortfall": shortfall, "duplicates": duplicates}
