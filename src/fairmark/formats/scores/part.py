"""What one input gives to a ranking."""

from __future__ import annotations

from dataclasses import dataclass

from fairmark.core.scores import Scores


@dataclass(frozen=True)
class Part:
    """One input's scores on one collection. A cell that it does not give has no status yet."""

    source: str
    scores: Scores
    collection: str | None = None  # where the input or the user names it
    own: bool = False  # whether fairmark wrote it, so that every cell is explained
    label: str = ""  # what to call the collection if it needs a name
    named: bool = False  # whether the user named its algorithm, so that a repeated name joins parts
