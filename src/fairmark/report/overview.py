"""A page of verdicts and tables that stands above several results, as an experiment's does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairmark.core.errors import Problem
from fairmark.report.blocks import Block
from fairmark.report.templating import environment


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    report: str | None = None  # the relative path of a result's own


@dataclass(frozen=True)
class Overview:
    title: str
    subject: str
    verdicts: Mapping[str, Sequence[str]]  # by what they are about; "" for the whole
    problems: Sequence[Problem]
    sections: Sequence[Section]

    def html(self) -> str:
        return environment().get_template("overview.html").render(page=self)
