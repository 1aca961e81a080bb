"""What a challenge's file says. A site keeps the parts that are `Stored`, and hashes some of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from fairmark.core.errors import count
from fairmark.core.stored import Stored
from fairmark.io.amounts import spell_duration
from fairmark.sandbox.base import RunLimits
from fairmark.tasks import task_class
from fairmark.tasks.base import RULES_VERSION
from fairmark.tasks.options import options_of

STORED = "stored:"  # starts the reference to a file that a site keeps, which may stand for a path


@dataclass(frozen=True)
class Quota(Stored):
    """A phase's quota applies to each team. Without one, there is no limit.

    A submission counts while it waits. It stops counting if it is rejected, fails or is cancelled.
    """

    stored_keys = ("count", "window", "total")

    count: int | None = None  # in any window
    window: float = 0  # seconds
    total: int | None = None

    def __str__(self) -> str:
        parts = [f"{count(self.count, 'submission')} in any {spell_duration(self.window)}"] if self.count else []
        if self.total:
            parts.append(f"{f'{self.total:,}' if parts else count(self.total, 'submission')} in all")
        return ", and ".join(parts) or "no limit"

    def allowance(self, spent: Sequence[datetime], grants: int, now: datetime) -> Allowance:
        """`spent` holds the times of the submissions that count, and `grants` the extra ones that are still unused."""
        window = timedelta(seconds=self.window)
        recent = sorted(time for time in spent if time > now - window)
        in_window = None if self.count is None else max(0, self.count - len(recent))
        in_all = None if self.total is None else max(0, self.total - len(spent))
        due = recent[-self.count] + window if self.count and in_window == 0 and in_all != 0 else None
        return Allowance(min((left for left in (in_window, in_all) if left is not None), default=None), grants, due)


@dataclass(frozen=True)
class Allowance:
    ordinary: int | None  # submissions allowed now; None for no limit
    grants: int
    due: datetime | None  # when the next ordinary one is allowed, if none is now

    @property
    def left(self) -> int | None:
        return None if self.ordinary is None else self.ordinary + self.grants

    @property
    def takes_grant(self) -> bool:
        """A grant is kept for when the quota has run out."""
        return self.ordinary == 0


@dataclass(frozen=True)
class CustomMetric(Stored):
    """A custom metric is a Python function, written in the same way as for `fairmark score`.

    Name it in `metrics` to choose its position. Otherwise it comes last. Entrants see its docstring. If it raises an
    exception, or returns a value that is not between `best` and `worst`, the submission fails at no cost in quota.

    The site copies the module, and the modules that it imports from the same folder, but no data files. If the function
    is in an installed package, the workers need that package, and a change to it is not noticed.
    """

    stored_keys = ("name", "function", "home", "direction", "worst", "best", "unit")

    name: str
    function: str  # an import path
    home: str  # the folder in which that is sought first
    direction: str
    worst: float
    best: float | None = None
    unit: str = ""


@dataclass(frozen=True)
class Scoring(Stored):
    """All that a phase's scores depend on."""

    stored_keys = ("task", "files", "options", "metrics", "own", "ranking", "partial", "whole", "rules_version")

    task: str
    files: Mapping[str, str]  # the truth, and each option that is a path
    options: Mapping[str, Any]
    metrics: Sequence[str]  # the first decides
    custom: Sequence[CustomMetric]
    ranking: Mapping[str, Any]  # keywords of `fairmark.rank`
    partial: bool = False
    rejects_missing: bool = False  # a submission that lacks a case
    rules_version: int = RULES_VERSION

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return super().from_json(
            {"rules_version": 1, **stored, "own": list(map(CustomMetric.from_json, stored["own"]))}
        )

    def located(self, find: Callable[[str], Path]) -> Scoring:
        """With the paths that `find` gives for its files."""
        files = {role: str(find(path)) for role, path in self.files.items()}
        custom = [replace(metric, home=str(find(metric.home))) for metric in self.custom]
        return replace(self, files=files, custom=custom)

    def with_truth(self, truth: str) -> Scoring:
        return replace(self, files={**self.files, "truth": truth})

    def of_example(self, truth: str) -> Scoring:
        """The scoring of a training case, without the files and options that belong to the hidden cases."""
        shared = {name for name, option in options_of(task_class(self.task)).items() if option.challenge == "scoring"}
        files, options = ({key: given[key] for key in given if key in shared} for given in (self.files, self.options))
        return replace(self, files=files | {"truth": truth}, options=options, ranking={}, rejects_missing=False)

    def path(self, role: str) -> Path | None:
        return Path(self.files[role]) if role in self.files else None

    @property
    def by(self) -> Sequence[str]:
        return self.ranking.get("by", ())


@dataclass(frozen=True)
class UploadLimits(Stored):
    stored_keys = ("upload", "unpacked", "time", "memory")

    upload: int = 10 * 10**9  # bytes
    unpacked: int = 50 * 10**9
    time: float = 3600  # seconds
    memory: int = 8 * 10**9


@dataclass(frozen=True)
class Agreement:
    """Each person agrees to the terms before an organiser approves them.

    A signed agreement is a PDF, a picture (JPEG, PNG, TIFF, HEIC or WebP), or a `.docx` or `.odt` without macros. Both
    its extension and its content are checked, but that is not a virus scan. One person can replace or withdraw 10
    signed files in 7 days.
    """

    text: str = ""  # Markdown
    form: Path | None = None  # to print and sign
    by: str = ""  # upload, accept or either; "" where there is none


@dataclass(frozen=True)
class Code(Stored):
    """How the phases that take code run an entry."""

    stored_keys = ("base", "example", "example_truth", "per_case", "gpus", "limits", "example_cases")

    base: str  # what a zip runs on: the name of a built-in base, or an image's path
    example: str  # the path of the training case on which each entry is tried
    example_truth: str = ""
    per_case: bool = False
    gpus: bool = False
    limits: RunLimits = field(default_factory=RunLimits)
    example_cases: Sequence[str] = ()  # where the trial is to run once for each, as the hidden runs will

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return super().from_json({**stored, "limits": RunLimits.from_json(stored["limits"])})


@dataclass(frozen=True)
class Judging:
    topics: Path
    collection: Path
    ontology: Path | None = None
    grades: Sequence[str] = ("Not relevant", "Relevant")  # each one's place is its number
    depth: int = 300  # cases of a run, for each topic
    runs: int = 10  # of a team, in each phase


@dataclass(frozen=True)
class Phase:
    name: str
    title: str
    scoring: Scoring
    kind: str = "results"
    opens: datetime | None = None
    closes: datetime | None = None
    reveal: datetime | None = None  # only a final phase has one
    inputs: Path | None = None
    quota: Quota = field(default_factory=Quota)
    public_truth: bool = False
    image_only: bool = False
    public_inputs: bool = False


@dataclass(frozen=True)
class Challenge:
    source: Path
    name: str
    title: str
    task: str
    description: str  # Markdown
    training: Path | None
    agreement: Agreement
    publish_all: bool
    case_scores: bool
    inputs_used: Sequence[str]
    limits: UploadLimits
    phases: Sequence[Phase]
    code: Code | None = None
    judging: Judging | None = None
    picture: Path | None = None
    time_zone: str = "UTC"
    as_of: datetime | None = None  # where the file was downloaded from a site: when the settings had last changed
