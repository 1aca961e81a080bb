"""What a challenge's file says. A site stores `Scoring`, `Code`, `Limits` and the ranking's rules as JSON."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from fairmark.challenge.quota import Quota
from fairmark.sandbox import terms


@dataclass(frozen=True)
class OwnMetric:
    name: str
    function: str  # an import path
    home: str  # the folder in which that is sought first
    direction: str
    worst: float
    best: float | None = None
    unit: str = ""


@dataclass(frozen=True)
class Scoring:
    """All that a phase's scores depend on."""

    task: str
    files: Mapping[str, str]  # the truth, and each option that is a path
    options: Mapping[str, Any]
    metrics: Sequence[str]  # the first decides
    own: Sequence[OwnMetric]
    ranking: Mapping[str, Any]  # keywords of `fairmark.rank`
    partial: bool = False
    whole: bool = False  # a submission that lacks a case is rejected

    @classmethod
    def stored(cls, fields: Mapping[str, Any]) -> Scoring:
        return cls(**{**fields, "own": [OwnMetric(**own) for own in fields["own"]]})

    def located(self, find: Callable[[str], Path]) -> Scoring:
        """With the paths that `find` gives for its files."""
        files = {role: str(find(path)) for role, path in self.files.items()}
        return replace(self, files=files, own=[replace(own, home=str(find(own.home))) for own in self.own])

    def with_truth(self, truth: str) -> Scoring:
        return replace(self, files={**self.files, "truth": truth})

    def of_example(self, truth: str) -> Scoring:
        """For a training case, without what belongs to the hidden ones."""
        files = {role: path for role, path in self.files.items() if role in ("labels", "vocabulary", "documents")}
        options = {key: value for key, value in self.options.items() if key != "split"}
        return replace(self, files=files | {"truth": truth}, options=options, ranking={}, whole=False)

    def path(self, role: str) -> Path | None:
        return Path(self.files[role]) if role in self.files else None

    @property
    def by(self) -> Sequence[str]:
        return self.ranking.get("by", ())


@dataclass(frozen=True)
class Limits:
    upload: int = 10 * 10**9  # bytes
    unpacked: int = 50 * 10**9
    time: float = 3600  # seconds
    memory: int = 8 * 10**9


@dataclass(frozen=True)
class Agreement:
    text: str = ""  # Markdown
    form: Path | None = None  # to print and sign
    by: str = ""  # upload, accept or either; "" where there is none


@dataclass(frozen=True)
class Code:
    """How the phases that take code run an entry."""

    base: str  # for a zip: the name of one of the machine's own, or an image's path
    example: str  # the path of the training case on which each entry is tried
    example_truth: str = ""
    per_case: bool = False
    gpus: bool = False
    limits: terms.Limits = field(default_factory=terms.Limits)
    example_cases: Sequence[str] = ()  # where the trial is to run once for each, as the hidden runs will

    @classmethod
    def stored(cls, fields: Mapping[str, Any]) -> Code:
        return cls(**{**fields, "limits": terms.Limits(**fields["limits"])})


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
    limits: Limits
    phases: Sequence[Phase]
    code: Code | None = None
    judging: Judging | None = None
