"""The tables of a detection, for the terminal and the report: the three levels of the VISCERAL paper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairmark.core.arrays import Flags, Floats
from fairmark.core.columns import Cell, cells
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import count, some
from fairmark.core.groups import groups_of
from fairmark.core.metric import Metric
from fairmark.core.scores import Figure, Scores
from fairmark.core.status import Status
from fairmark.tasks.detection.counts import MARKS, truth_of
from fairmark.tasks.detection.metrics import AREAS, CATALOGUE, COUNTS, scored_by
from fairmark.tasks.detection.rules import RULES, VISCERAL_TOOL

_DECIMALS = dict.fromkeys(COUNTS, 0) | {"distance": 2, "case_distance": 2, "cpm": 5}
_OF_LESIONS = ("distance", "case_distance", "unmarked", "site_accuracy")
_OF_SITES = ("recall", "tp", "fn", "case_recall", *_OF_LESIONS)
_LEFT_OUT = {"outside": "outside the mask", "ignored": "on ignored findings", "capped": "over the limit for a scan"}
UNANSWERED = "A missing or invalid scan adds a top-scoring false positive to ap, and loses every comparison in auroc."
_MEANINGS = {
    "picai_score": "picai_score: the mean of ap, which is over the lesions, and auroc, which is over the scans.",
    "distance": "distance: the mean distance from each lesion to its nearest mark, in mm.",
    "unmarked": "unmarked: lesions in scans with no mark, which have no distance.",
    "case_recall": "Counts and their ratios are pooled over the scans; case_ metrics are means of each scan's value.",
}


@dataclass(frozen=True, eq=False)
class Results:
    """Of one group of algorithms and scans."""

    scores: Scores
    members: Flags  # [algorithm, scan]

    def values(self, metric: Metric) -> Mapping[str, Floats]:
        """By target: [algorithm]"""
        scores, found = self.scores, dict[str, Floats]()
        for a, name in enumerate(scores.algorithms):
            for target, value in metric.over(scores, name, self.members[a]).items():
                found.setdefault(target, np.full(len(scores.algorithms), np.nan))[a] = value
        return found

    @cached_property
    def order(self) -> list[int]:
        """The best first, by the first metric; an algorithm that skipped anything comes after those that did not."""
        first = self.scores.metrics[0]
        merits = np.nan_to_num(first.sign * self.values(first)[ALL], nan=-np.inf)
        partial = ((self.scores.statuses == Status.SKIPPED).any(axis=(2, 3)) & self.members).any(axis=1)
        return sorted(np.flatnonzero(self.members.any(axis=1)).tolist(), key=lambda a: (partial[a], -merits[a]))

    def tables(self, where: str) -> Iterator[Figure]:
        metrics = self.scores.metrics
        curve = [metric for metric in metrics if not (metric.definition.formula or str(metric) in AREAS)]
        of_lesions = [metric for metric in metrics if str(metric) in _OF_LESIONS]
        counts = self._columns(metric for metric in metrics if metric not in (*curve, *of_lesions)) | self._faults()
        tables = [self._table(where, counts), self._table(f"By lesion: {where}", self._columns(of_lesions))]
        if list(map(str, curve)) == ["cpm"] and str(metrics[0]) in AREAS:  # no table of its own for one column
            tables[0], curve = self._table(where, counts | self._columns(curve)), []
        points = {name.removeprefix("sensitivity"): column for name, column in self._columns(curve).items()}
        tables.insert(
            int(metrics[0] not in curve), self._table(f"Sensitivity at false positives per scan: {where}", points)
        )
        yield from filter(None, [*tables, self.by_site(f"By site: {where}")])

    def _columns(self, metrics: Iterable[Metric]) -> dict[str, list[Cell]]:
        return {str(metric): cells(self.values(metric)[ALL]) for metric in metrics}

    def _faults(self) -> dict[str, list[Cell]]:
        statuses = self.scores.statuses[:, :, self.scores.targets.index(ALL)].max(axis=2)
        flags = {str(s): (statuses == s) & self.members for s in (Status.MISSING, Status.INVALID, Status.SKIPPED)}
        return {status: cases.sum(axis=1).tolist() for status, cases in flags.items() if cases.any()}

    def _table(self, title: str, columns: Mapping[str, Sequence[Cell]]) -> Figure | None:
        named = {"algorithm": self.scores.algorithms, **columns}
        ordered = {name: [column[a] for a in self.order] for name, column in named.items()}
        return Figure(title, "table", ordered, decimals=4, column_decimals=_DECIMALS) if columns else None

    def by_site(self, title: str) -> Figure | None:
        """Each algorithm's values, and their mean over the algorithms."""
        sites, metrics = [target for target in self.scores.targets if target != ALL], self.scores.metrics
        found = {str(metric): self.values(metric) for metric in metrics if sites and metric.definition.formula}
        found = {
            name: values for name, values in found.items() if any(np.isfinite(values.get(s, ())).any() for s in sites)
        }
        if not found:
            return None
        names = [self.scores.algorithms[a] for a in self.order] + ["mean of algorithms"] * (len(self.order) > 1)
        columns: dict[str, Sequence[Cell]] = {
            "site": [site if row == 0 else "" for site in sites for row in range(len(names))],
            "algorithm": names * len(sites),
        }
        for name, by_target in found.items():
            values = np.array([by_target[site][self.order] for site in sites])
            means = np.full(len(sites), np.nan) if name in COUNTS else mean_of_known(values, axis=1)
            columns[name] = cells(np.column_stack([values, means])[:, : len(names)].ravel())
        return Figure(title, "table", columns, decimals=4, column_decimals=_DECIMALS)


def overall(scores: Scores) -> Results:
    return Results(scores, np.ones(scores.values.shape[:2], bool))


def site_table(scores: Scores) -> Figure | None:
    first = [metric for metric in scores.metrics[:1] if not metric.is_custom]  # it orders the algorithms
    return overall(scored_by(scores, [*first, *CATALOGUE.read_all(_OF_SITES)])).by_site("By site, with distances in mm")


def summary_tables(scores: Scores) -> Iterator[Figure]:
    for group in groups_of(scores, scores.by):
        scans = [scores.cases[c] for c in np.flatnonzero(group.members.any(axis=0))]
        lesions = int(truth_of(scores)["case"].is_in(scans).sum())
        strata = "".join(f"{name} {value}, " for name, value in group.strata.items())
        where = f"{strata}{count(lesions, 'lesion')} in {count(len(scans), 'scan')}"
        yield from Results(scores, group.members).tables(where)


def notes(scores: Scores) -> Iterator[str]:
    rules, names = scores.options["rules"], list(map(str, scores.metrics))
    has_areas = not set(names).isdisjoint(AREAS)
    if follows := RULES[rules].follows:
        yield f"Rules: {rules}, as in {follows}."
    else:
        yield (f"Rules: {rules}. There are no true negatives, because the empty places in a scan cannot be counted.")
    yield from (meaning for name, meaning in _MEANINGS.items() if name in names)
    if rules == VISCERAL_TOOL.name and not truth_of(scores)["counted"].all():
        yield "Lymph nodes are kept out of the overall counts. Their recall is the organisers' detection rate."
    fates = dict(scores.evidence[MARKS]["fate"].value_counts().rows())
    if left_out := [f"{fates[fate]:,} {where}" for fate, where in _LEFT_OUT.items() if fate in fates]:
        yield f"Marks left out: {some(left_out)}."
    if names[0] == "cpm" and scores.evidence[MARKS]["score"].has_nulls():
        yield (
            "Marks without scores are one operating point: their curve is a straight line to that point, and then flat."
        )
    if (scores.statuses == Status.MISSING).any():
        yield "A missing scan counts as having no mark" + (", except in ap and auroc." if has_areas else ".")
    if has_areas and np.isin(scores.statuses, [Status.MISSING, Status.INVALID]).any():
        yield UNANSWERED
    if (scores.statuses == Status.INVALID).any():
        false = "" if RULES[rules].reads_maps else ", and the false marks that can be read still count"
        yield f"In an invalid scan every lesion is missed{false}."
    if (scores.statuses == Status.SKIPPED).any():
        yield (
            "With --partial, an algorithm that skips a stratum or a site comes last. A skipped site still counts "
            "overall."
        )
