"""How often a team may submit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from fairmark.core.errors import count
from fairmark.formats.amounts import spell_duration


@dataclass(frozen=True)
class Quota:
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
    ordinary: int | None  # that may be made now; None for any number
    grants: int
    due: datetime | None  # of the next ordinary one, where there is none now

    @property
    def left(self) -> int | None:
        return None if self.ordinary is None else self.ordinary + self.grants

    @property
    def takes_grant(self) -> bool:
        """A grant is kept for when the quota has run out."""
        return self.ordinary == 0
