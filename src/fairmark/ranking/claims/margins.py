"""Non-inferiority and equivalence are read from the 95% confidence interval of the difference from the baseline.

Each end of that interval is a one-sided test at 2.5%. In the table of pairs, `non_inferior` is true if the interval
rules out a loss as large as the margin. `equivalent` is true if it also rules out a gain of that size.

- False means "not shown". The verdict says that an algorithm is worse by more than the margin only if the whole
  interval lies beyond it.
- An algorithm that is not ranked, because it left something out, gets neither result.
- A small study must also rule out failures that it has not seen. So with a margin, the unseen case has the weight
  Gamma(0.25). Two algorithms that agree on every case then need about 1.7 / margin cases to show non-inferiority in
  Dice or accuracy. If a loss comes only from rare, total failures, even that does not keep the error rate at 2.5%.
- `--test t` allows for no unseen case, and gives the usual two one-sided t tests.
- The signed-rank test, the rank-based schemes and a mean rank are refused, since they do not measure the size of a
  loss.
"""

from __future__ import annotations

from dataclasses import dataclass

from fairmark.core.errors import InputError, Message
from fairmark.core.metric import Metric
from fairmark.core.ranking_rules import FEWEST_UNITS


@dataclass(frozen=True)
class WithinMargin:
    """False means that it is not shown, and not that the opposite is."""

    non_inferior: bool
    equivalent: bool
    inferior: bool  # shown to be worse by more than the margin
    loss: float | None  # the most by which the algorithm may be worse; below 0 if it is better

    @classmethod
    def of(cls, low: float | None, high: float | None, units: int, metric: Metric, margin: float) -> WithinMargin:
        """From the interval of the algorithm's value less the baseline's."""
        if low is None or high is None or units < FEWEST_UNITS:
            return cls(False, False, False, None)
        worst, best = sorted((metric.sign * low, metric.sign * high))
        return cls(worst > -margin, worst > -margin and best < margin, best < -margin, -worst)


def check_in_range(option: str, size: float, metric: Metric) -> None:
    low, high = metric.bounds
    if size >= high - low:
        raise InputError(
            Message(
                f"{{{option}}} {{:g}} is for {{}}, which runs only from {{:g}} to {{:g}}.", size, metric, low, high
            ),
            "Give it in that metric's own unit, as 0.03 for 3 points of Dice; or name another metric first with -m.",
        )
