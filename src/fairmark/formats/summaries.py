"""The names of the rows and columns that sum up the others, such as `Total` and `Mean ± SD`."""

from __future__ import annotations

import re
from collections.abc import Callable

_STATISTICS = {
    "total": "total totals subtotal sum overall gesamt summe",
    "mean": "mean means average averages avg mittelwert",
    "median": "median",
    "spread": "sd std stdev stddev sem iqr var variance deviation",
    "extreme": "min max minimum maximum",
    "count": "count",
}
_KINDS = {word: kind for kind, words in _STATISTICS.items() for word in words.split()}
# What may stand beside a statistic and leave it one. `total_hip` and `mean_shift` are names of other things.
_FILLER = re.compile(
    r"grand|standard|st|dev|macro|micro|weighted|of|over|across|all|the|and|per|n|ci|number"
    r"|(case|scan|image|patient|subject|topic|organ|structure|target|label|word|lesion|row|score|value|result)s?|classes"
)
_USUAL_METRIC = re.compile(r"dice|dsc|iou|hd(95)?|nsd|assd|ap|f1|precision|recall|accuracy|diameter|radius")


def statistic_of(name: str, is_metric: Callable[[str], object] = _USUAL_METRIC.fullmatch) -> str | None:
    """A key of `_STATISTICS`, or None for any other name."""
    # A number is part of a name, as in mean_2, unless it counts: Total: 12, Mean (n=5).
    plain = re.sub(r"(?:[:=(]|\bof|\bover)\s*\d[\d.,]*%?", " ", name.casefold())
    words = re.findall(r"[^\W_]+", plain)
    others = [word for word in words if word not in _KINDS]
    if len(others) == len(words) or not all(_FILLER.fullmatch(word) or is_metric(word) for word in others):
        return None
    return next(_KINDS[word] for word in words if word in _KINDS)


def leading_statistic(name: str) -> str | None:
    """That of `Mean liver`, and so of `Mean Shift` too: it takes more than the name to tell them apart."""
    first, space, _ = name.partition(" ")
    kind = _KINDS.get(first.casefold()) if space else None
    return kind if kind in ("mean", "median", "spread") else None
