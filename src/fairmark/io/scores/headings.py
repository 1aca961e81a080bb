"""A column is ranked only if fairmark knows whether higher or lower is better.

A metric that `fairmark metrics` does not list needs its direction, as in `-m seconds:lower`. So do detection's pooled
metrics, unless they come from a result folder.

In a heading such as `dice_liver`, the rest of the heading is a target. But some words turn the column into another
measure:

| Kind | Examples |
|---|---|
| A loss, error or difference | `dice_loss`, `iou_error`, `1-dice`, `neg_dice`, `dice_drop` |
| A spread or a rank | `dice_std`, `dice_max`, `dice_ci`, `dice_rank` |
| A word or arrow that points the other way | `hd95_score`, `jaccard_distance`, `Dice ↓` |
| An unknown metric in place of a target | `loss`, `MSE`, `accuracy`, `inference_time` |

If another column can be ranked, these are left out with a warning. Otherwise the table is refused until you give the
direction, as in `-m dice_loss:lower`. A column of means or medians is ranked if the table has no other column for its
metric.

An unknown word after a metric's name, as in `dice_xyz`, is treated in the same way. It counts as a target if you pass
`-m dice`, if it also appears with a second metric (`hd95_xyz`), or if Dice has other targets. If all of those targets
are unknown words, and a plain column `dice` is not their mean, only `dice` is ranked.

A heading such as `ICC`, `kappa` or `lesion_dice` could also name a target, so it is read as one of the rarer metrics
only if `-m` names it. A metric that is given with its direction, as in `-m voi:lower`, is not checked against a range.

`recall_1` is the recall of label 1. It is `R@1` only if `-m`, another heading or a column of topics shows that the
table is about retrieval.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairmark.core.columns import COLLECTION
from fairmark.core.metric import Metric
from fairmark.core.metric_names import MetricNames
from fairmark.core.names import bare
from fairmark.io.scores.vocabulary import MeasureHint, is_arithmetic, measure_hint
from fairmark.io.summary_names import short_quantiles, statistic_of

# What each column may be called, best first. "id" or "name" may follow any of these.
ROLES = {
    "algorithm": ("algorithm", "alg", "algo", "method", "model", "submission", "system", "participant", "team", "run"),
    "case": ("case", "testcase", "image", "scan", "topic", "query", "qid", "file", "sample", "subject", "patient"),
    "target": ("target", "structure", "organ", "label", "class", "roi", "task"),
    "metric": ("metric", "measure"),
    "value": ("value", "score", "metricvalue"),
    "status": ("status",),
    COLLECTION: (COLLECTION, "dataset"),
}
_ID = re.compile(r"(?i:^(name|[pqs]id)$|(^|[\W_])u?id$)|[a-z](ID|Id|UID)$")
_INDEX = re.compile(r"|unnamed\d+|index|idx|x|no|nr|row")
_BOOKKEEPING = re.compile(
    r"fold|split|site|cent(re|er)|modality|patient|subject|age|sex|seed|year|rank|position|epoch|(run)?time|seconds"
)
_CENTRE = re.compile(r"mean|average|avg|overall|total")
_SPREAD = re.compile(r"st(an)?d?(ard)?dev(iation)?|std|sd|sem|var(iance)?|min(imum)?|max(imum)?|iqr|count|n")
_AFFIXES = {  # fewer than those above, as total_lung and max_sinus are targets
    **dict.fromkeys(["mean", "avg", "average"], "centre"),
    **dict.fromkeys(["std", "sd", "stdev", "stddev", "stderr", "sem", "iqr", "var", "variance", "ci95"], "spread"),
    "median": "median",
}
_SPREAD_OF_A_METRIC = re.compile(r"se|ci|cv|mad|range|\d+(\.\d+)?%", re.IGNORECASE)
_MEAN_OVER_CLASSES = re.compile(r"m(dice|dsc|iou)", re.IGNORECASE)
_ALSO_TARGETS = {"vs", "vd", "asd", "ap", "rr"}  # VS_Dice is the Dice of a vestibular schwannoma
_CUTOFFS = {"5", "10", "15", "20", "30", "100", "200", "500", "1000"}  # trec_eval's
_SEPARATOR = re.compile(r"[\s_./:-]+")


def stem(heading: str) -> str:
    plain = bare(heading)
    return plain if plain in ("status", "class", "qid") else re.sub(r"(?<=.)(id|name|s)$", "", plain)


def is_header(cells: list[str]) -> bool:
    known = {name for names in ROLES.values() for name in names}
    return any(cells[1:]) and (not cells[0] or any(stem(cell) in known or is_id(cell) for cell in cells))


def is_id(heading: str) -> bool:
    return bool(_ID.search(heading))


def is_index(heading: str) -> bool:
    """As pandas, R and spreadsheets number their rows."""
    return bool(_INDEX.fullmatch(bare(heading)))


def is_bookkeeping(heading: str) -> bool:
    """A column of numbers that is neither a score nor a target."""
    counts = re.match(r"(?i)(n|num)[_ ]", heading)
    return bool(counts or _BOOKKEEPING.fullmatch(bare(heading)) or is_id(heading))


@dataclass(frozen=True)
class ScoreColumn:
    """A column of numbers, with as much as its heading names: `dice`, `liver`, `Dice_ET`, `liver_hd95_mean`."""

    heading: str
    metric: str | None = None
    target: str | None = None
    algorithm: str | None = None
    repeat: str | None = None
    statistic: str | None = None  # "centre", "median" or "spread"
    measure_hint: MeasureHint | None = None  # the target may name another measure, as in dice_loss

    @classmethod
    def named(cls, heading: str, names: MetricNames) -> ScoreColumn:
        if names.names_a_metric(heading):
            return cls(heading, metric=heading)
        rest, statistic = _without_statistic(heading)
        splits = [split for split in [(rest, ""), *_ends(rest, most=3), *_middles(rest)] if split[0]]
        readings = [
            cls._of_metric(heading, word, others, statistic, names.find(word))
            for word, others in splits
            if names.names_a_metric(word)
        ]
        if readings:
            return min(readings, key=lambda c: (bool(c.measure_hint), str(c.metric).casefold() in _ALSO_TARGETS))
        asked = names.find(names.asked[0]) if len(names.asked) == 1 else None
        # Beside no metric's name, "score" says nothing of a direction.
        hint = measure_hint(rest, asked if asked and asked.sign > 0 else None)
        return cls(heading, target=rest or None, statistic=statistic, measure_hint=hint)

    @classmethod
    def _of_metric(
        cls, heading: str, word: str, others: str, statistic: str | None, metric: Metric | None
    ) -> ScoreColumn:
        # As with a median, this column is ranked only if no other gives the metric.
        if str(metric) == "hd" and others.casefold() in ("max", "maximum"):
            return cls(heading, word, statistic=statistic or "median")
        if others and (kind := "spread" if _SPREAD_OF_A_METRIC.fullmatch(others) else _statistic(others)):
            return cls(heading, word, statistic=statistic if statistic == "spread" else kind)
        return cls(heading, word, others or None, statistic=statistic, measure_hint=measure_hint(others, metric))


def read_headings(headings: Sequence[str], names: MetricNames) -> list[ScoreColumn]:
    """Read them in context. Beside `2-dice`, `1-dice` is label 1's Dice. Beside `median`, `Q1` is a quartile."""
    columns = [ScoreColumn.named(heading, names) for heading in headings]
    is_numbered = any(re.match(r"(?!1\D|100\D)\d+\s*[-/]", heading) for heading in headings)
    quantiles = short_quantiles(column.target for column in columns if column.target)
    has_statistics = any(column.statistic or not column.target for column in columns)
    for place, column in enumerate(columns):
        if column.target and is_arithmetic(column.heading) and not is_numbered and _holds_a_metric(column, names):
            columns[place] = replace(column, measure_hint="measure")
        elif has_statistics and (column.target in quantiles or _SPREAD_OF_A_METRIC.fullmatch(column.target or "")):
            is_short_name = column.target and column.target.isalpha()  # SE and CV may be targets beside other targets
            if not is_short_name or sum(bool(other.target) for other in columns) == 1:
                columns[place] = replace(column, target=None, statistic="spread")
    return columns


def _holds_a_metric(column: ScoreColumn, names: MetricNames) -> bool:
    return bool(column.metric) or any(map(names.names_a_metric, re.findall(r"[^\W\d]\w*", column.heading)))


def names_for(headings: Sequence[str], names: MetricNames) -> MetricNames:
    """The metrics of the task that a table is about: recall_1 is the recall of label 1, unless it stands by P_10.

    -m decides, or else the headings that one task alone knows, or else what the cases are called.
    """
    each = {catalogue: names.among([catalogue]) for catalogue in names.catalogues}
    found = (names.find(name) for name in names.asked)
    asked = {metric.definition for metric in found if metric}
    if chosen := [catalogue for catalogue in each if not asked.isdisjoint(catalogue)]:
        return names.among(chosen)
    known_by = [[c for c, known in each.items() if ScoreColumn.named(heading, known).metric] for heading in headings]
    chosen = [catalogue for catalogue in each if [catalogue] in known_by]
    by_topic = not {"topic", "query", "qid"}.isdisjoint(map(stem, headings))
    return names.among(chosen or [c for c in each if (c.case == "topic") == by_topic])


def precisions(headings: Sequence[str], names: MetricNames) -> dict[str, str]:
    """P@10 for P10, in a table about retrieval. Elsewhere, or beside a P1, it is as likely a participant."""
    found = {heading: match[1] for heading in headings if (match := re.fullmatch(r"[Pp](\d+)", heading))}
    if not found or not _CUTOFFS.issuperset(found.values()) or any(map(names.find, found)):
        return {}
    is_retrieval = [catalogue.case for catalogue in names_for(headings, names).catalogues] == ["topic"]
    return {
        heading: f"P@{cutoff}" for heading, cutoff in found.items() if is_retrieval and f"P@{cutoff}" not in headings
    }


def _statistic(text: str) -> str | None:
    if _CENTRE.fullmatch(bare(text)):
        return "centre"
    kind = "spread" if _SPREAD.fullmatch(bare(text)) else statistic_of(text, lambda _: False)
    if kind in ("mean", "total", "median") and measure_hint(text, None):  # mean_error is no mean of the other columns
        return None
    return kind and {"mean": "centre", "total": "centre", "median": "median"}.get(kind, "spread")


def _without_statistic(heading: str) -> tuple[str, str | None]:
    if kind := _statistic(heading):
        return "", kind
    if match := _MEAN_OVER_CLASSES.fullmatch(heading):
        return match[1], "centre"
    for word, rest in _ends(heading, most=1):
        if bare(word) in _AFFIXES:
            return rest, _AFFIXES[bare(word)]
    return heading, None


def _middles(heading: str) -> list[tuple[str, str]]:
    """Its inner words, each with what remains, as in BraTS's LesionWise_Dice_ET."""
    words = _SEPARATOR.split(heading, maxsplit=8)
    inner = [place for place in range(1, len(words) - 1) if words[place].casefold() not in _ALSO_TARGETS]
    return [(words[place], "_".join(words[:place] + words[place + 1 :])) for place in inner]


def _ends(heading: str, most: int) -> list[tuple[str, str]]:
    """Its first and its last words, each with what remains; the longest first."""
    cuts = [(heading[: gap.start()], heading[gap.end() :]) for gap in _SEPARATOR.finditer(heading)]
    cuts = [cut for cut in cuts if all(cut)]
    return [*reversed(cuts[:most]), *((last, first) for first, last in cuts[-most:])]
