"""What a task is asked, and what it must answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.catalogue import Catalogue
from fairmark.core.columns import Cell
from fairmark.core.errors import InputError, Problem
from fairmark.core.metric import Metric
from fairmark.core.parallel import Workers
from fairmark.core.scores import Picture, Scores

RANKED = "ranked"  # the option in which a task names the metrics that rank unless others are asked for
TARGET_CONVENTION = "target "  # starts the subject of a convention that says what one target is


@dataclass(frozen=True)
class Submission:
    """One algorithm's answer. Each part is a path, or data in memory of a kind that the task knows.

    `parts` is keyed by fold; a submission in one piece has the one key "".
    """

    name: str
    parts: Mapping[str, Any]


@dataclass(frozen=True)
class Listing:
    """The cases or algorithms to score, in order, each with its strata and its line in `source`."""

    source: str
    strata: tuple[str, ...]
    rows: Mapping[str, tuple[str, ...]]
    lines: Mapping[str, int] = field(default_factory=dict)
    heading: str = ""  # what stands above the names

    def check_header(self, is_known: Callable[[str], bool]) -> None:
        """Refuse a first row that was taken for the header, and is one of the rows."""
        if is_known(self.heading):
            raise InputError(
                f"{self.source} starts with {self.heading}, where the names of its columns should stand.",
                "Add a first row, such as name,site.",
            )


@dataclass(frozen=True)
class Job:
    """What all tasks are given. A task's own options are fields of the task."""

    truth: Any
    submissions: Sequence[Submission]
    metrics: Sequence[str] = ()  # text forms; none means the task's defaults
    cases: Listing | None = None
    algorithms: Listing | None = None
    by: Sequence[str] = ()
    partial: bool = False
    workers: Workers = field(default_factory=Workers)
    own_metrics: Sequence[Metric] = ()  # beyond the catalogue, for a task that keeps no evidence to compute them from
    failed: frozenset[str] = frozenset()  # cases that were attempted in vain, and so are not skipped under `partial`
    out: Path | None = None  # the result's folder, where a long task may keep what it has finished

    def failed_among(self, cases: Iterable[str]) -> Flags:
        return np.array([case in self.failed for case in cases], bool)


@dataclass(frozen=True)
class Figure:
    """The data of a figure: columns `x` and `y`, and a line or colour for each value of the column `series`.

    `steps` are upright bars side by side, one for each of perhaps thousands of cases. A `table` shows every column.
    """

    title: str
    kind: Literal["bars", "lines", "points", "steps", "table"]
    columns: Mapping[str, Sequence[Cell]]
    x: str = ""
    y: str = ""
    series: str | None = None
    log_x: bool = False
    y_range: tuple[float, float] | None = None
    caption: str = ""
    decimals: int | None = None  # of the numbers; by default four figures
    own_decimals: Mapping[str, int] = field(default_factory=dict)  # of a table's columns that differ


class Task(Protocol):
    """Turns truth and submissions into scores.

    What a report asks of it must follow from the scores alone, as a stored result is all that a report has.
    """

    @property
    def catalogue(self) -> Catalogue: ...

    def score(self, job: Job) -> Scores:
        """Raises InputError on unusable input; lesser problems come with the scores."""

    def check(self, job: Job) -> list[Problem]:
        """Every problem in the input, without scoring it."""

    def ideal(self, job: Job) -> Any:
        """The truth, in the form of a submission."""

    def figures(self, scores: Scores, against: str | None = None) -> list[Figure]:
        """What a report should show of this task, beyond what it shows of all.

        The scores hold the ranked metrics, the deciding one first, and `against` is the baseline.
        """

    def conventions(self, scores: Scores) -> dict[str, str]:
        """A sentence, by subject, for each setting that changes what a score means.

        The report's methods quote them, and results that differ in one are not ranked together. A sentence
        is empty where the setting needs no mention.
        """

    def pictures(self, job: Job, scores: Scores) -> list[Picture]:
        """Each algorithm's worst cases. They need the files, so they are made once and stored with the result."""
        return []

    def over_images(self, pictures: Sequence[Picture], images: Path) -> tuple[list[Picture], list[Problem]]:
        """The same pictures over the cases' own images."""
        return list(pictures), []
