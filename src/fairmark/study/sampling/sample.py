"""Drawing a fair sample of a collection."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.core.errors import InputError, Problem
from fairmark.io.arguments import PathLike, as_path, texts, warn
from fairmark.io.locking import locked
from fairmark.io.records import write_csv, write_json
from fairmark.io.results import hashes
from fairmark.io.samples import check_destination, write_sample
from fairmark.parallel.executor import Progress, make_executor
from fairmark.report.blocks import grid_of
from fairmark.report.terminal import as_text
from fairmark.study.sampling import checks, tables
from fairmark.study.sampling.design import Design
from fairmark.study.sampling.duplicates import find_copies
from fairmark.study.sampling.settings import SampleSettings
from fairmark.tasks.annotation.collections import read_collection


class Sample:
    """A sample's words, images and folds. Each table is a Polars data frame with the rows of the file that it names.

    Attributes:
        problems: Warnings raised during sampling.
    """

    def __init__(self, design: Design, split: str | None, problems: Sequence[Problem]) -> None:
        self._design, self._split = design, split
        self.problems = tuple(problems)

    def table(self) -> pl.DataFrame:
        """`sample.csv`, which is a truth to score against."""
        return tables.labels(self._design).frame()

    def statistics(self) -> pl.DataFrame:
        """`table1.csv`."""
        return tables.statistics(self._design).frame()

    def words(self) -> pl.DataFrame:
        """`words.csv`."""
        return tables.words(self._design).frame()

    def shortfall(self) -> pl.DataFrame:
        """`shortfall.csv`."""
        return tables.shortfall(self._design).frame()

    def duplicates(self) -> pl.DataFrame | None:
        """`duplicates.csv`; None where the images were not at hand."""
        return None if self._design.copies is None else tables.duplicates(self._design).frame()

    def text(self, format: str = "table") -> str:
        """The statistics as a table, or the sample itself as csv or json."""
        if format == "table":
            table = as_text([grid_of(checks.table(self._design))], width=10**6, bold=str)
            return "\n".join([table, *checks.notes(self._design), ""])
        if format not in ("csv", "json"):
            raise InputError(f"--format cannot be '{format}'.", "Choose table, csv or json.")
        labels, stream = tables.labels(self._design), io.StringIO()
        (write_csv if format == "csv" else write_json)(stream, labels.columns, labels.rows())
        return stream.getvalue()

    def save(self, out: PathLike) -> None:
        """Write the sample's folder."""
        from fairmark.report.sample_figure import distributions  # Matplotlib takes half a second to load

        design, folder = self._design, Path(out)
        if any(path.resolve().parent == folder.resolve() for path in design.collection.paths):
            raise InputError(f"--out {folder} holds the collection that is sampled.", "Name another folder.")
        written = {
            name: table(design)
            for name, table in tables.FILES.items()
            if table is not tables.duplicates or design.copies is not None
        }
        figure = distributions(list(tables.words(design).rows()))
        record = {
            "collection": design.collection.source,
            "inputs": hashes(design.collection.paths),
            "settings": design.settings.to_json()
            | {"among": design.among, "split": self._split, "group": design.group},
            "confined_words": design.confined,
            "problems": list(map(Problem.to_json, self.problems)),
        }
        write_sample(folder, written, {f"figure1.{kind}": figure.render(kind) for kind in ("svg", "pdf")}, record)

    def __repr__(self) -> str:
        return self.text()


def sample(
    collection: Any,
    *,
    preset: str | None = None,
    min_images: int | None = None,
    among: int | None = None,
    words: int | None = None,
    folds: int = 10,
    seed: int = 0,
    split: str | None = None,
    group: str | None = None,
    images: PathLike | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Sample:
    """Draw words that are neither rare nor very common, draw images for each word, and divide them into folds.

    Args:
        collection: A path, a Polars or pandas data frame, or a dict with the words of each image.
        preset: "corel5k", "trecvid2007" or "caltech101", to use the paper's values for the next three arguments.
        min_images: Words with fewer images are dropped, and each drawn word gets at least this many. Default: 40.
        among: Draw from this many of the rarest words that remain, like the command's --from. Default: a fifth more
            than `words`, or all that remain.
        words: The number of words to draw. Default: 50.
        folds: The number of folds.
        seed: The random seed. The same seed gives the same sample on any machine.
        split: Use only the images that have this value in the column `split`.
        group: A column, "folder" or "parent". Images with the same value stay in one fold.
        images: The folder or zip of the images, which is searched for duplicates. Default: next to the labels.
        out: A folder to write the sample to.
        jobs: The number of images to read at once.
        progress: A function that is called with the number of images read so far, and the total.

    Raises:
        InputError: The input cannot be used, or the settings cannot be met. Smaller problems, such as a shortfall, are
            issued as InputWarning and kept in the result's `problems`.
    """
    settings = SampleSettings.from_options(preset, min_images, among, words, folds, seed)
    executor = make_executor(jobs, progress)
    if out is not None:
        check_destination(Path(out))
    with locked(out):
        labels = read_collection(as_path(collection), name="The collection")
        chosen, warnings = labels.in_split(",".join(texts(split)) or None)
        if not chosen[labels.image_of[labels.carried]].any():
            raise InputError(f"--split {split}: none of its images in {labels.source} has a word.", "Name another.")
        design = Design.drawn(labels.with_only(np.flatnonzero(chosen)), settings, None if group is None else str(group))
        copies, problems = find_copies(design.sample, None if images is None else Path(images), executor)
        design = replace(design, copies=copies)
        drawn = Sample(design, split, [*labels.problems, *warnings, *checks.warnings(design), *problems])
        if out is not None:
            drawn.save(out)
    warn(drawn.problems)
    return drawn
