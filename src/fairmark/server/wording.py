"""Times and allowances, as the site says them."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from fairmark.challenge.spec import Allowance
from fairmark.core.errors import count


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def is_midnight(time: datetime) -> bool:
    """Whether it is the end of a day. No day ends at the earliest time that there is."""
    return time.time() == datetime.min.time() and time.date() > datetime.min.date()


def last_minute(closes: datetime) -> datetime:
    """A deadline at midnight is shown as 23:59, because "1 Apr, 00:00" seems to include 1 April."""
    return closes - timedelta(minutes=1) if is_midnight(closes) else closes


def deadline(closes: datetime) -> str:
    return moment(last_minute(closes.astimezone(UTC)))


def lasting(seconds: float) -> str:
    unit, length = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{seconds / length:.3g} {unit}"


def allowance_text(allowance: Allowance) -> str:
    if allowance.left is None:
        return "Your team may submit as often as it likes."
    if allowance.left:
        granted = f", with {allowance.grants} that the organisers have granted" if allowance.grants else ""
        return f"Your team may make {count(allowance.left, 'submission')} now{granted}."
    if allowance.due:  # rounded up, so that it is allowed at the minute that is shown
        due = moment(allowance.due + timedelta(seconds=59))
        return f"Your team has used its quota. The next submission is allowed on {due}."
    return "Your team has used all its submissions in this phase."
