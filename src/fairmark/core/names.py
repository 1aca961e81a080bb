"""Comparing and ordering the names that users write."""

from __future__ import annotations

import re
from collections.abc import Iterable


def bare(name: str) -> str:
    """Without letter case, spaces and punctuation: `Query ID` and `query_id` are one heading."""
    return re.sub(r"[\W_]", "", name.casefold())


def in_order(names: Iterable[str]) -> list[str]:
    """2 before 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))
