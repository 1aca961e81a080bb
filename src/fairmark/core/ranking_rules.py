"""The options of a ranking."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

from fairmark.core.catalogue import one_each, spelled_among
from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, bad_option, some
from fairmark.core.limits import MAX_ALGORITHMS, MAX_RESAMPLES
from fairmark.core.metric import Metric
from fairmark.core.stored import Stored

ALPHA = 0.05  # of tests, and what a 95% interval leaves out
FEWEST_UNITS = 6  # with fewer, even a lead in every one of them is no finding: 2 / 2^5 is above ALPHA

MARGIN_MEANS = "how much worse an algorithm may be, whether higher or lower values are better"

SCHEMES = {
    "mean": "mean then rank",
    "median": "median then rank",
    "rank-then-mean": "rank then mean",
    "test-then-rank": "test then rank",
}
TESTS = {
    "randomisation": "paired randomisation test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "t": "paired t test",
    "delong": "DeLong test",
}
INTERVALS = ("guarded", "percentile")
_SYNONYMS = {
    "mean-then-rank": "mean",
    "median-then-rank": "median",
    "mean-rank": "rank-then-mean",
    "rank": "rank-then-mean",
    "test": "test-then-rank",
    "randomization": "randomisation",
    "permutation": "randomisation",
    "t-test": "t",
    "ttest": "t",
    "de-long": "delong",
}


@dataclass(frozen=True)
class RankingRules(Stored):
    stored_keys = (
        "metrics",
        "by",
        "tie",
        "cutoff",
        "scheme",
        "test",
        "against",
        "group",
        "seed",
        "resamples",
        "interval",
        "mean_rank",
        "tie_break",
        "shared_rank",
        "margin",
        "subgroups",
    )

    metrics: tuple[str, ...] = ()  # as the scores spell them; none means all of them
    by: tuple[str, ...] = ()
    tie: float | None = None
    cutoff: float | None = None
    scheme: str = "mean"
    test: str = "randomisation"
    against: str | None = None
    group: str | None = None
    seed: int = 0
    resamples: int = 2000
    interval: str = "guarded"
    mean_rank: tuple[str, ...] = ()  # METRIC or METRIC:WEIGHT; with these, the consensus over them decides
    tie_break: tuple[str, ...] = ()  # METRIC or METRIC:TARGET
    shared_rank: str = "mean"  # of equal values, in the mean rank: 1.5, 1.5, 3; or with "best", 1, 1, 3
    margin: float | None = None  # of the first metric, by which an algorithm may be worse than `against`
    subgroups: tuple[str, ...] = ()  # the strata in which gaps are looked for

    def __post_init__(self) -> None:
        choices: Mapping[str, tuple[str, ...]] = {
            "scheme": (*SCHEMES,),
            "test": (*TESTS,),
            "interval": INTERVALS,
            "shared_rank": ("mean", "best"),
        }
        for name, known in choices.items():
            given = getattr(self, name)
            folded = "-".join(str(given).casefold().replace("_", " ").split())
            if _SYNONYMS.get(folded, folded) not in known:
                raise bad_option(name, given, f"Choose among {some(known)}.")
            object.__setattr__(self, name, _SYNONYMS.get(folded, folded))
        if self.tie is not None and not 0 <= self.tie < math.inf:
            raise InputError(Message("{tie} cannot be {:g}.", self.tie), "Give 0 or more, such as 0.01.")
        if self.cutoff is not None and not math.isfinite(self.cutoff):
            raise bad_option("cutoff", self.cutoff, "Give a number, such as 0.6.")
        if self.seed < 0:
            raise bad_option("seed", self.seed, "Give a whole number, 0 or more.")
        if not 100 <= self.resamples <= MAX_RESAMPLES:
            raise bad_option("resamples", self.resamples, f"Give 100 to {MAX_RESAMPLES:,}.")
        for name in ("mean_rank", "tie_break"):
            object.__setattr__(self, name, tuple(text.strip() for text in one_each(getattr(self, name))))
        if len(self.weights) < len(self.mean_rank):
            raise bad_option("mean_rank", ",".join(self.mean_rank), "Name each metric once.")
        if self.tie_break and not self.mean_rank:
            raise InputError(Message("{tie_break} settles equal mean ranks."), Message("Add {mean_rank}."))
        if self.mean_rank and self.marks_carry_over:
            raise InputError(
                Message("{tie} and {cutoff} are in a metric's unit, and here the mean rank decides."),
                "Name the one metric that is to decide, or leave them out.",
            )
        self._check_margin()

    def _check_margin(self) -> None:
        if self.margin is None:
            return
        check_positive("margin", self.margin, MARGIN_MEANS)
        if self.against is None:
            raise InputError(Message("{margin} needs a baseline to compare against."), Message("Add {against} NAME."))
        if self.mean_rank or self.scheme not in ("mean", "median"):
            raise InputError(
                Message("{margin} is in a metric's unit, and here ranks decide."),
                "Name the one metric that is to decide, and rank by its mean or median.",
            )
        if self.test == "wilcoxon":
            raise InputError(
                Message("{margin} cannot be tested by signed ranks, which do not show how large the losses are."),
                Message("Leave out {test}, or pass {test} t."),
            )

    @cached_property
    def weights(self) -> dict[str, float]:
        """By the metrics of the mean rank."""
        weights = {}
        for metric, _, weight in (text.partition(":") for text in self.mean_rank):
            if weight and not (re.fullmatch(r"\d{0,9}\.?\d{1,9}", weight.strip()) and float(weight)):
                raise bad_option("mean_rank", f"{metric}:{weight}", "Give a weight above 0, as in dice:2.")
            weights[metric.strip()] = float(weight or 1)
        return weights

    @cached_property
    def tie_breakers(self) -> list[tuple[str, str]]:
        """Each metric with its target, in the order in which they apply."""
        parts = (text.partition(":") for text in self.tie_break)
        return [(metric.strip(), target.strip() or ALL) for metric, _, target in parts]

    @property
    def deciding_metrics(self) -> list[str]:
        """Those that the mean rank and its tie-break need."""
        return list(dict.fromkeys([*self.weights, *(metric for metric, _ in self.tie_breakers)]))

    def with_full_names(self, metrics: Collection[Metric]) -> RankingRules:
        """With the mean rank's metrics spelled as these are."""

        def full(text: str) -> str:
            metric, colon, rest = text.partition(":")
            return spelled_among(metric.strip(), metrics) + colon + rest

        return replace(self, mean_rank=tuple(map(full, self.mean_rank)), tie_break=tuple(map(full, self.tie_break)))

    @property
    def marks_carry_over(self) -> bool:
        """Anatomy3's rule: the first metric's winners are marked in every metric's table."""
        return self.tie is not None or self.cutoff is not None


def check_positive(option: str, value: float, meaning: str) -> None:
    if not (isinstance(value, Real) and 0 < value < math.inf):
        raise bad_option(option, value, f"Give a number above 0: {meaning}.")


def over_protocol(official: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's options, and a protocol's for the rest. A user who says what decides replaces its mean rank whole."""
    says_what_decides = given.keys() & {"mean_rank", "tie", "cutoff"}
    replaced = (
        ("mean_rank", "tie_break", "shared_rank", *["tie", "cutoff"] * ("mean_rank" in given))
        if says_what_decides
        else ()
    )
    return {key: value for key, value in official.items() if key not in replaced} | dict(given)


def is_ranked_by(protocol: Mapping[str, Any], rules: RankingRules) -> bool:
    """Whether these are the rules of the protocol that a result records."""
    official = RankingRules(**protocol["ranking"])
    is_same = all(
        getattr(official, key) == getattr(rules, key) for key in ("scheme", "mean_rank", "tie_break", "shared_rank")
    )
    return bool(protocol["ranking"]) and is_same and not protocol["changed"]


def check_algorithm_count(algorithms: int) -> None:
    if algorithms > MAX_ALGORITHMS:
        raise InputError(
            f"There are {algorithms:,} algorithms to rank, past the limit of {MAX_ALGORITHMS:,}.",
            Message("Choose some with {algorithms}. If these are cases, check the names of the table's columns."),
        )
