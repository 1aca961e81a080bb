"""What a heading says of its column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fairmark.core.columns import COLLECTION
from fairmark.core.metric_names import MetricNames
from fairmark.core.names import bare
from fairmark.formats.summaries import statistic_of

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
_SPREAD = re.compile(r"median|st(an)?d?(ard)?dev(iation)?|std|sd|sem|var(iance)?|min(imum)?|max(imum)?|iqr|count|n")
_AFFIXES = {  # fewer than those above, as total_lung and max_sinus are targets
    **dict.fromkeys(["mean", "avg", "average"], "centre"),
    **dict.fromkeys(["median", "std", "sd", "stdev", "stddev", "sem", "iqr"], "spread"),
}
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


def is_summary(name: str, names: MetricNames) -> bool:
    """The name of a row that sums up the others, as at the foot of a spreadsheet."""
    words = bare(name)
    is_plain = _CENTRE.fullmatch(words) or (len(words) > 1 and _SPREAD.fullmatch(words))
    return bool(is_plain or re.fullmatch(r"\d\d%", name) or statistic_of(name, names.names_a_metric))


@dataclass(frozen=True)
class Column:
    """A column of scores, with as much as its heading names: `dice`, `liver`, `Dice_ET`, `liver_hd95_mean`."""

    heading: str
    metric: str | None = None
    target: str | None = None
    algorithm: str | None = None
    statistic: str | None = None  # "centre" or "spread"

    @classmethod
    def named(cls, heading: str, names: MetricNames) -> Column:
        if names.names_a_metric(heading):
            return cls(heading, metric=heading)
        rest, statistic = _without_statistic(heading)
        for word, others in [(rest, ""), *_ends(rest, most=3)]:
            if word and names.names_a_metric(word):
                return cls(heading, word, others or None, statistic=statistic)
        return cls(heading, target=rest or None, statistic=statistic)


def names_for(headings: Sequence[str], names: MetricNames) -> MetricNames:
    """The metrics of the task that a table is about: recall_1 is the recall of label 1, unless it stands by P_10.

    -m decides, or else the headings that one task alone knows, or else what the cases are called.
    """
    each = {catalogue: names.among([catalogue]) for catalogue in names.catalogues}
    found = (names.find(name) for name in names.asked)
    asked = {metric.definition for metric in found if metric}
    if chosen := [catalogue for catalogue in each if not asked.isdisjoint(catalogue)]:
        return names.among(chosen)
    knowers = [[c for c, own in each.items() if Column.named(heading, own).metric] for heading in headings]
    chosen = [catalogue for catalogue in each if [catalogue] in knowers]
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


def _without_statistic(heading: str) -> tuple[str, str | None]:
    for kind, whole in (("centre", _CENTRE), ("spread", _SPREAD)):
        if whole.fullmatch(bare(heading)):
            return "", kind
    if statistic := statistic_of(heading, lambda _: False):
        return "", "centre" if statistic in ("mean", "total") else "spread"
    for word, rest in _ends(heading, most=1):
        if word.casefold() in _AFFIXES:
            return rest, _AFFIXES[word.casefold()]
    return heading, None


def _ends(heading: str, most: int) -> list[tuple[str, str]]:
    """Its first and its last words, each with what remains; the longest first."""
    cuts = [(heading[: gap.start()], heading[gap.end() :]) for gap in _SEPARATOR.finditer(heading)]
    cuts = [cut for cut in cuts if all(cut)]
    return [*reversed(cuts[:most]), *((last, first) for first, last in cuts[-most:])]
