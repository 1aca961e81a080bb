"""Any column of a truth that has one value for each image is metadata. It can be a stratum for --by, or a group for
--group. Every collection also has the column `folder`, which is the folder that holds the image. For --group there is
also `parent`, which is the last name in that folder's path. Use `parent` if the folders are arranged by class and then
by patient.

--split can name several splits, separated by commas. `trainval` means `train,val`.
"""

# `Collection` holds images and their words, whichever files gave them.

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.errors import InputError, Message, Problem, about_option, some, with_nearest
from fairmark.core.limits import MAX_WORD_CELLS, MAX_WORDS
from fairmark.core.names import bare, in_order
from fairmark.core.strata import find_stratum
from fairmark.io.typos import tidy
from fairmark.tasks.annotation.matrices import places_of

FOLDER, PARENT = "folder", "parent"  # columns that every collection has: where an image lies, and the last name of that
UNJUDGED = np.nan
SPLITS = ("split", "set", "subset", "partition", "fold")  # the columns that --split reads, best first


class NotLabelsError(InputError):
    """The file is about something else. In a folder, it is a side file."""


@dataclass(frozen=True)
class Undecided:
    """Something in a truth's table that may be a word or not. The submissions often show which.

    These were not taken for a word: a `column` of 0 and 1 called fold, a `marker` such as NA among classes, an
    `empty list` written so, and a cell that was split at its spaces, which may be a `name` or is more likely a
    `spaced list`.
    These were: an `attribute` column called sex, a class called `none`, and a `list` under a singular heading.
    """

    kind: Literal["column", "marker", "empty list", "name", "spaced list", "attribute", "none", "list"]
    word: str
    is_likely: bool = False  # that the reading which was not taken is the right one
    along_with: tuple[str, ...] = ()  # what else is a word, if this is one


@dataclass(frozen=True, eq=False)
class Collection:
    """A truth, or a submission. Each pair of an image and a word has a value, and a pair that is left out is a no.

    Unless `scored`, the value is 1, or NaN where nobody has judged whether the image shows the word.
    """

    source: str
    images: Sequence[str]
    words: Sequence[str]  # also any that the files name and no image has
    image_of: Ints
    word_of: Ints
    values: Floats
    scored: bool = False
    columns: Mapping[str, NDArray[np.object_]] = field(default_factory=dict)  # text by image
    varying: Mapping[str, str] = field(default_factory=dict)  # further columns, each with an image that has two values
    faults: Mapping[str, InputError] = field(default_factory=dict)  # by image, of a submission
    ids: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # COCO's: by image or word, each id's name
    by_ids: bool = False  # the images and words are such ids
    is_wide: bool = False  # each word has a column
    table: Floats | None = None  # [word, image]: a submission's scores in place of its pairs, until `as_pairs`
    beside: Sequence[str] = ()  # the columns that might hold a submission's real answer
    threshold: float | None = None  # at which a submission itself cuts its one column of scores
    if_all_true: InputError | None = None  # why a submission is refused if it gives exactly the true words
    undecided: Sequence[Undecided] = ()  # of a truth
    root: Path | None = None  # the folder or zip in which the images would lie
    paths: Sequence[Path] = ()
    problems: Sequence[Problem] = ()

    def __post_init__(self) -> None:
        check_size(self.source, len(self.words), len(self.values))

    @classmethod
    def of(cls, source: str, images: Mapping[str, Mapping[str, float]], words: Iterable[str] = ()) -> Collection:
        """From each image's words with their values."""
        names = dict.fromkeys([*words, *(word for values in images.values() for word in values)])
        numbers = {word: number for number, word in enumerate(names)}
        return cls(
            source,
            list(images),
            list(names),
            np.repeat(np.arange(len(images)), [len(values) for values in images.values()]),
            np.array([numbers[word] for values in images.values() for word in values], int),
            np.array([value for values in images.values() for value in values.values()], float),
        )

    def as_pairs(self) -> Collection:
        if self.table is None:
            return self
        image_of, word_of = (axis.ravel() for axis in np.indices(self.table.T.shape, np.int32))
        return replace(self, image_of=image_of, word_of=word_of, values=self.table.T.ravel(), table=None)

    @property
    def carried(self) -> Flags:
        """[pair]: the true ones."""
        return self.values == 1

    @property
    def keys(self) -> Ints:
        """[pair]: image x words + word."""
        return self.image_of * len(self.words) + self.word_of

    def counts(self) -> Ints:
        """[word]: the images that carry it."""
        return np.bincount(self.word_of[self.carried], minlength=len(self.words))

    def most_words(self) -> int:
        """The most that any one image carries."""
        return int(np.bincount(self.image_of[self.carried]).max(initial=0))

    def matrix(self) -> Flags:
        """[image, word]: what is carried."""
        check_size(self.source, len(self.words), len(self.images) * len(self.words))
        carried = np.zeros((len(self.images), len(self.words)), bool)
        carried[self.image_of[self.carried], self.word_of[self.carried]] = True
        return carried

    def with_only(self, images: Sequence[int] | Ints | None, words: Sequence[int] | Ints | None = None) -> Collection:
        """These images and words, in this order; None stands for all. Pairs go by image and then by word."""
        rows, columns = (
            np.arange(len(names)) if chosen is None else np.asarray(chosen, int)
            for chosen, names in ((images, self.images), (words, self.words))
        )
        image_of, word_of = (
            places_of(rows, len(self.images))[self.image_of],
            places_of(columns, len(self.words))[self.word_of],
        )
        kept = np.flatnonzero((image_of >= 0) & (word_of >= 0))
        kept = kept[(image_of[kept] * len(columns) + word_of[kept]).argsort(kind="stable")]
        return replace(
            self,
            images=[self.images[row] for row in rows.tolist()],
            words=[self.words[column] for column in columns.tolist()],
            image_of=image_of[kept],
            word_of=word_of[kept],
            values=self.values[kept],
            columns={name: column[rows] for name, column in self.columns.items()},
        )

    def ordered(self) -> Collection:
        """By name, so that nothing depends on the order of the files' rows."""
        images, words = ({name: place for place, name in enumerate(names)} for names in (self.images, self.words))
        return self.with_only([images[name] for name in in_order(images)], [words[name] for name in in_order(words)])

    def folders(self) -> NDArray[np.object_]:
        return np.array([image.rpartition("/")[0] for image in self.images], object)

    def column(self, name: str, option: str) -> tuple[str, NDArray[np.object_]]:
        """The column's name as the collection spells it, and each image's value."""
        if known := find_stratum(name, self.columns):
            return known, self.columns[known]
        if known := find_stratum(name, self.varying):
            cause = about_option(option, name, f"in {self.source}, {self.varying[known]} has more than one {known}.")
            raise InputError(cause, "Give each image one.")
        if name.casefold() == FOLDER:
            return FOLDER, self.folders()
        if name.casefold() == PARENT:
            return PARENT, np.array([folder.rpartition("/")[2] for folder in self.folders()], object)
        raise InputError(
            about_option(option, name, f"{self.source} has no such column."),
            f"Choose among {some([*self.columns, FOLDER, PARENT], 20)}.",
        )

    @property
    def split_heading(self) -> str | None:
        return next((name for split in SPLITS for name in (*self.columns, *self.varying) if bare(name) == split), None)

    def split_column(self) -> NDArray[np.object_] | None:
        """In lower case, and without typos such as a full stop at the end."""
        if (name := self.split_heading) is None:
            return None
        values = self.column(name, "split")[1].tolist()
        plain = {value: tidy(value).casefold() for value in set(values)}
        return np.array([plain[value] for value in values], object)

    def splits(self) -> list[str]:
        """The values of a column such as split. Folds do not count."""
        is_named = any(bare(name) in SPLITS[:-1] for name in (*self.columns, *self.varying))
        return in_order(set(self.split_column()) - {""}) if is_named else []  # type: ignore[arg-type]

    def in_split(self, split: str | None) -> tuple[Flags, list[Problem]]:
        """[image], and a warning of any whose split is blank. `split` may list several, separated by commas."""
        if split is None:
            return np.ones(len(self.images), bool), []
        if (values := self.split_column()) is None or not any(values):
            raise InputError(
                Message("{split} {}: {} gives no image a split.", split, self.source),
                "Add a column called split. For VOC, give the folder that holds ImageSets.",
            )
        known, asked = set(values) - {""}, tidy(str(split)).casefold()
        names = [asked] if asked in known else split_names(asked)
        if strays := [name for name in names if name not in known]:
            raise InputError(
                Message("{split}: {} has no image in {}.", self.source, with_nearest(strays, known)),
                f"Choose among {some(in_order(known), 20)}.",
            )
        for alike in in_order(v for v in known - {*names} if bare(v) in names and not v[0].isdigit()):
            cause = (
                f"{self.source}: {self.images[(values == alike).argmax()]} has the split '{alike}', which is nearly "
                f"the same as {split}."
            )
            raise InputError(cause, "Correct it, or name both splits, separated by a comma.")
        blank = [self.images[image] for image in np.flatnonzero(values == "").tolist()]
        cause = f"{self.source}: the split is blank for {some(blank, 3)}."
        return np.isin(values, names), [Problem("warning", cause, "Those images are left out.")] * bool(blank)


def split_names(asked: str) -> list[str]:
    return asked.replace("trainval", "train,val").replace(" ", "").split(",")


def image_name(text: str) -> str:
    """With forward slashes, and without a leading `./`."""
    return re.sub(r"^(\./)+", "", text.replace("\\", "/")) if "\\" in text or text.startswith("./") else text


def check_size(source: object, words: int, cells: int) -> None:
    if words > MAX_WORDS:
        raise InputError(
            f"{source} has {words:,} different words, past the limit of {MAX_WORDS:,}.",
            "Check which column holds the words, and which delimiter separates them.",
        )
    if cells > MAX_WORD_CELLS:
        raise InputError(
            f"{source} has {cells:,} pairs of an image and a word, past the limit of {MAX_WORD_CELLS:,}.",
            "Keep fewer words, or only each image's highest scores.",
        )
