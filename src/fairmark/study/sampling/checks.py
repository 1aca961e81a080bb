"""What a user should know of a sample."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.columns import as_columns
from fairmark.core.errors import Message, Problem, count, from_to, some
from fairmark.core.names import bare
from fairmark.core.scores import Figure
from fairmark.study.sampling import tables
from fairmark.study.sampling.design import Design
from fairmark.tasks.annotation.collections.collection import FOLDER, PARENT

_SOURCES = re.compile(
    r"(?!.*((?<!im)age|sex|gender|date))"  # of a patient, and not the patient
    r"(cd(id)?$|case|parent$|.*(folder|video|movie|patient|subject|study|series|lesion|slide|group|album|user|author))"
)


def table(design: Design) -> Figure:
    statistics = tables.statistics(design)
    title = f"{design.collection.source}, sampled with the seed {design.settings.seed}"
    return Figure(title, "table", as_columns(list(statistics.columns), statistics.rows()))


def notes(design: Design) -> Iterator[str]:
    by_fold, sizes = design.by_fold, np.bincount(design.fold_of)
    yield (
        f"{count(len(sizes), 'fold')} of {_span(sizes)} images. "
        f"A word has {_span(by_fold.sum(axis=1))} images, and {_span(by_fold)} in a fold."
    )
    if (by_fold >= design.settings.quota).all():
        yield "No word falls short in any fold."
    if design.group:
        yield f"Each {design.group} lies in one fold." + " Every word lies in two or more." * (not design.confined)
    if design.copies is None:
        yield "The images were not found, so duplicates were not looked for. Give their folder with --images DIR."
    elif not design.leaking:
        yield "No duplicate images were found in different folds."


def warnings(design: Design) -> Iterator[Problem]:
    sample, quota = design.sample, design.settings.quota
    if (short := design.by_fold < quota).any():
        words = [word for word, folds in zip(sample.words, short, strict=True) if folds.any()]
        cause = f"{count(len(words), 'word')} fall{'s' * (len(words) == 1)} short of {count(quota, 'image')} in a fold"
        why = f"each {design.group} stays whole" if design.group else "an image keeps all its words"
        cause += f", as {why}: {some(words)}."
        yield Problem("warning", cause, "shortfall.csv lists each. Score the folds together, and not one by one.")
    if confined := design.confined:
        cause = f"{count(len(confined), 'word')} cannot be both trained and tested, because each lies in one fold: "
        mend = Message("No model can find them. Leave them out of {vocabulary} when you score.")
        yield Problem("warning", f"{cause}{some(confined, 20)}.", mend)
    if leaking := design.leaking:
        sets = (" = ".join(sample.images[image] for image in copies.images[:3]) for copies in leaking)
        cause = f"Duplicates of {count(len(leaking), 'picture')} lie in different folds: {some(sets, 3)}."
        mend = Message("duplicates.csv lists them. Keep one of each in the collection, or join them with {group}.")
        yield Problem("warning", cause, mend)
    yield from _sources(design)


def _sources(design: Design) -> Iterator[Problem]:
    """Warn of columns that name the images' source, where a source lies in several folds."""
    sample = design.sample
    columns = {FOLDER: sample.folders(), **sample.columns}
    if design.group:  # one patient may have a folder in each class's
        columns = {PARENT: sample.column(PARENT, "group")[1]} if design.group == FOLDER else {}
    for name, column in columns.items():
        if not _SOURCES.match(bare(name)):
            continue
        group_of = np.unique(column, return_inverse=True)[1]
        groups = int(group_of.max()) + 1
        spread = np.bincount(np.unique(group_of * design.settings.folds + design.fold_of) // design.settings.folds) > 1
        # Where each holds one word, as a folder for each class does, they are the labels and no source.
        pairs = np.unique((group_of[sample.image_of] * len(sample.words) + sample.word_of)[sample.carried])
        is_class = name == FOLDER and len(pairs) == groups
        if groups >= design.settings.folds and spread.any() and not is_class:
            cause = f"{spread.sum():,} of the {groups:,} values of {name} lie in several folds."
            mend = (
                "If their images are related, a model can score well just by recognising the {}. "
                "{group} {} prevents that."
            )
            yield Problem("warning", cause, Message(mend, name, name))


def _span(numbers: Ints) -> str:
    return from_to(numbers.min(), numbers.max())
