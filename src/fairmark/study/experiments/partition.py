"""A collection is divided into training and test images by its keys `train` and `test`, or by `sample`.

Without these keys, the labels' own column `fold` is used. If there is no such column and no key `folds`, the labels'
splits `train` and `test` are used. Otherwise all the images are divided into folds.

On each fold, a cell's settings, scalers and codebooks are fitted on the training images alone. The process that fits a
model is never given the words of a test image. A warning names the test images that have an identical file among the
training images. `fairmark sample` also finds resized copies.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.columns import COLLECTION, FIXED_COLUMNS
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.names import in_order
from fairmark.core.strata import find_stratum
from fairmark.io.images.photos import Photo
from fairmark.io.samples import sample_group
from fairmark.study.experiments.file import CollectionEntry
from fairmark.study.sampling.design import Design
from fairmark.study.sampling.folds import assign_folds
from fairmark.study.sampling.settings import SampleSettings
from fairmark.tasks.annotation.collections import refuse_all
from fairmark.tasks.annotation.collections.collection import Collection
from fairmark.tasks.annotation.collections.images import photos_of
from fairmark.tasks.annotation.cut import usual_top
from fairmark.tasks.annotation.truth import groups_in, read_in_vocabulary

FOLD, SPLIT = "fold", "split"
_USUAL_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: Flags
    test: Flags


@dataclass(frozen=True, eq=False)
class Partition:
    entry: CollectionEntry
    labels: Collection  # the images that take part, and the words that are learned
    folds: Sequence[Fold]
    scored_words: Sequence[str]
    top: int
    group: str | None  # a column of the labels
    problems: Sequence[Problem]

    @property
    def name(self) -> str:
        return self.entry.table.path[-1]

    @property
    def parts_groups(self) -> bool:
        """Whether there are several folds, and no group lies in two of them."""
        return bool(self.group and self.folds[1:]) and not _shared(self.labels.columns[str(self.group)], self.folds)

    @cached_property
    def tested(self) -> Flags:
        return np.any([fold.test for fold in self.folds], axis=0)

    @cached_property
    def photos(self) -> list[Photo]:
        return photos_of(self.labels, self.entry.images, f'images = "DIR" in {self.entry.table}')

    @cached_property
    def contents(self) -> list[str | None]:
        return list(map(Photo.fingerprint, self.photos))

    def copies(self) -> Iterator[Problem]:
        """Warn of test images whose file is also trained on. `fairmark sample` finds resized copies too."""
        contents, found = np.array(self.contents, object), list[str]()
        for fold in self.folds:
            learned = set(contents[fold.train]) - {None}
            found += [self.labels.images[i] for i in np.flatnonzero(fold.test).tolist() if contents[i] in learned]
        if found:
            cause = f"{self.name}: a copy of {count(len(found), 'test image')} is trained on: {some(found, 3)}."
            yield Problem(
                "warning", cause, "This inflates the scores. Keep one copy of each, or put the copies in one group."
            )


def divide(entry: CollectionEntry, seed: int) -> Partition:
    whole, labels = read_in_vocabulary(entry.labels, entry.vocabulary)
    problems = list(whole.problems)
    group = entry.group or sample_group(entry.labels)
    has_folds = find_stratum(FOLD, [*labels.columns, *labels.varying]) and entry.sample is None
    is_split = {"train", "test"} <= {*labels.splits()} and not (has_folds or entry.sample or entry.folds)
    if entry.train or is_split:
        labels, folds = _split(labels, entry.train or "train", entry.test or "test", problems)
    else:
        labels = _with_folds(labels, entry, group, seed, is_given=bool(has_folds))
        column = labels.columns[FOLD]
        folds = [Fold(name, column != name, column == name) for name in in_order(set(column))]
    refuse_all(labels)
    words = list(labels.words)
    if group is not None:
        group, sources = groups_in(labels, group, 1)
        if group.casefold() in (*FIXED_COLUMNS, COLLECTION, SPLIT):
            raise InputError(f"group {group}: the results have a column of that name.", "Rename it in the labels.")
        labels = replace(labels, columns={**labels.columns, group: np.array(sources, object)})
        problems += _divided(entry, group, labels.columns[group], folds)
        if len({source for fold in folds for source in labels.columns[group][fold.test]}) < 2:
            raise InputError(
                f"group {group}: all test images are in one group, so no confidence interval can be computed.",
                "Leave it out.",
            )
        words = _in_several(entry, labels, folds, problems) if folds[1:] else words
    if strays := [str(number) for number in entry.only_folds or () if str(number) not in [f.name for f in folds]]:
        raise InputError(
            f"only_folds: there is no fold {some(strays)}.", f"Choose among {some(f.name for f in folds)}."
        )
    folds = [fold for fold in folds if not entry.only_folds or fold.name in map(str, entry.only_folds)]
    carried = labels.matrix()
    for fold in folds:
        if not (carried[fold.train].any() and (folds[1:] or carried[fold.test].any())):
            raise InputError("the training or the test images carry no word.", "Check the split and the vocabulary.")
    if (top := entry.top or usual_top(whole.most_words())) >= len(words):
        cause = (
            f"{entry.table}: each image is given {count(top, 'word')} of {len(words)}, so all models get the "
            "same score."
        )
        problems.append(Problem("warning", cause, "Give a smaller top."))
    return Partition(entry, labels, folds, words, top, group, problems)


def _split(labels: Collection, train: str, test: str, problems: list[Problem]) -> tuple[Collection, list[Fold]]:
    (learned, warnings), (tested, more) = labels.in_split(train), labels.in_split(test)
    if (learned & tested).any():
        raise InputError(f"train ({train}) and test ({test}) share images.", "Name different splits.")
    problems += [*warnings, *more]
    used = np.flatnonzero(learned | tested)
    return labels.with_only(used), [Fold("test", learned[used], tested[used])]


def _with_folds(
    labels: Collection, entry: CollectionEntry, group: str | None, seed: int, *, is_given: bool
) -> Collection:
    folds, sample = entry.folds or _USUAL_FOLDS, entry.sample
    if is_given:
        column = np.array([name.removesuffix(".0") for name in labels.column(FOLD, "folds")[1]], object)
        if not all(column):
            blank = labels.images[column.tolist().index("")]
            raise InputError(f"{labels.source} gives {blank} no fold.", "Give each image one.")
        if (given := len(set(column))) < 2 or given != (entry.folds or given):
            cause = f"{labels.source} has {count(given, 'fold')} of its own."
            raise InputError(
                cause,
                "To use them, it needs 2 or more and you must leave out the key folds. "
                "Otherwise delete its column fold.",
            )
    else:
        if sample is not None:
            sizes = sample.whole("min_images"), sample.whole("from"), sample.whole("words")
            design = Design.drawn(
                labels, SampleSettings.from_options(sample.text("preset"), *sizes, folds, seed), group
            )
            labels, fold_of = design.sample, design.fold_of
        else:
            units = labels.images if group is None else groups_in(labels, group, folds)[1]
            if len(units) < folds:
                raise InputError(f"{labels.source} has too few images for {folds:,} folds.", "Give fewer folds.")
            fold_of = assign_folds(labels, units, SampleSettings.from_options(None, folds, None, None, folds, seed))
        column = (fold_of + 1).astype(str).astype(object)
    others = {name: values for name, values in labels.columns.items() if name.casefold() != FOLD}
    return replace(labels, columns={**others, FOLD: column})


def _shared(sources: np.ndarray, folds: Sequence[Fold]) -> set[str]:
    return {source for fold in folds for source in {*sources[fold.train]} & {*sources[fold.test]}}


def _divided(entry: CollectionEntry, group: str, sources: np.ndarray, folds: Sequence[Fold]) -> Iterator[Problem]:
    if shared := _shared(sources, folds):
        cause = f"{entry.table}: the same {group} is both trained and tested on, such as {min(shared)}."
        yield Problem(
            "warning",
            cause,
            "The given folds or split are kept, and the group is used only for tuning and confidence intervals.",
        )


def _in_several(
    entry: CollectionEntry, labels: Collection, folds: Sequence[Fold], problems: list[Problem]
) -> list[str]:
    """The words that can be both trained and tested."""
    carried = labels.matrix()
    spread = np.sum([carried[fold.test].any(axis=0) for fold in folds], axis=0)
    confined = [word for word, holding in zip(labels.words, spread, strict=True) if holding == 1]
    if not (spread > 1).any():
        raise InputError(
            "every word lies in one fold, and so cannot be learned.", "Choose a column with smaller groups."
        )
    if confined:
        cause = f"{entry.table}: one fold holds all the images of {count(len(confined), 'word')}: {some(confined)}."
        problems.append(Problem("warning", cause, "Those words cannot be both trained and tested, and are not scored."))
    return [word for word, holding in zip(labels.words, spread, strict=True) if holding != 1]
