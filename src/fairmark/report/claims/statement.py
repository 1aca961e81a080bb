"""A claim that stands alone, outside a ranking."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairmark.core.columns import Columns
from fairmark.report.blocks import TextTable

if TYPE_CHECKING:
    from fairmark.report.drawing import Drawing


@dataclass(frozen=True)
class Statement:
    title: str
    sentences: Sequence[str]  # the first can stand alone
    tables: Sequence[TextTable]
    methods: Sequence[str]
    columns: Columns
    records: Sequence[dict[str, Any]]
    figure: Callable[[], Drawing]
