"""From all submissions to scores: masks, statuses, the choice of metrics, and the evidence.

F1 counts every mark, however low its score, so it would punish an entry for listing its weak candidates. Once any
entry has scores, only the FROC curve ranks, and an entry without scores is one operating point on it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.combine import ALL
from fairmark.core.errors import Problem, about, raise_first_error, some
from fairmark.core.scores import RANKED, Scores
from fairmark.core.status import answer_statuses
from fairmark.io.scores.cells import check_size
from fairmark.tasks.base import Prepared
from fairmark.tasks.custom_metrics import with_custom_metrics
from fairmark.tasks.detection.counts import LESIONS, MARKS
from fairmark.tasks.detection.geometry import Cloud
from fairmark.tasks.detection.marks import Marks, unanswered
from fairmark.tasks.detection.masks import apply_masks
from fairmark.tasks.detection.matching import judge
from fairmark.tasks.detection.metrics import CATALOGUE, FROC, scored_by
from fairmark.tasks.detection.points.columns import UnusedScores
from fairmark.tasks.detection.rules import LUNA16, RULES, MatchingRules
from fairmark.tasks.detection.truth import TrueLesions
from fairmark.tasks.detection.unlisted import UnlistedEmptyScans

_ALSO = ("tp", "fp", "fn", "case_recall", "case_precision", "distance", "case_distance", "unmarked")


PointLists = Prepared[TrueLesions, Marks]
BY_CURVE = ("cpm",)
_BY_COUNTS = ("f1", "precision", "recall")


class Evaluation:
    """Making it settles the masks, statuses and metrics, and finds all problems. `scores` then matches the marks."""

    def __init__(self, prepared: PointLists, rules: MatchingRules, masks: Path | None) -> None:
        job, truth, entries = prepared.job, prepared.truth.data, [answer.data for answer in prepared.answers.values()]
        self._prepared, self._rules, self._entries = prepared, rules, entries
        clouds = [Cloud.of(marks.rows) for marks in entries]
        self._masked = apply_masks(masks, truth, clouds, job.executor, strict=prepared.task.rules_version > 1)
        problems, self._statuses = [*prepared.problems, *self._masked.problems], []
        for marks, skipped in zip(entries, prepared.skipped, strict=True):
            left_out = skipped[:, None] | (_unnamed_sites(marks, truth.sites) & job.partial)
            self._statuses.append(answer_statuses(left_out, marks.invalid[:, None], marks.submitted[:, None]))
            problems += about(marks.side.name, unanswered(truth, marks, skipped))
        self._ranked, others = ((), job.metrics) if job.metrics else _defaults(rules, truth, entries)
        self._metrics = CATALOGUE.read_all([*self._ranked, *others])
        has_curve = any(not metric.definition.formula for metric in self._metrics)
        # These are only warnings where they change no value, and cannot change which metric decides.
        stops = {UnusedScores: has_curve or not job.metrics, UnlistedEmptyScans: has_curve}
        problems = [replace(problem, level="error") if stops.get(type(problem)) else problem for problem in problems]
        self.problems = problems + _without_cap(rules, entries)

    def scores(self, options: Mapping[str, object]) -> Scores:
        raise_first_error(self.problems)
        prepared, truth, statuses = self._prepared, self._prepared.truth.data, np.array(self._statuses)[..., None]
        check_size(truth.side.name, (*statuses.shape[:3], len(self._metrics)))
        scores = prepared.scores(
            (*truth.sites, ALL),
            self._metrics[:1],
            np.full(statuses.shape, np.nan),
            statuses,
            evidence=self._evidence(),
            problems=tuple(self.problems),
            inputs=(*truth.paths, *self._masked.paths, *(path for marks in self._entries for path in marks.side.paths)),
            options={**options, RANKED: list(self._ranked)},
            fingerprints=truth.fingerprints(self._masked.checksums),
        )
        scores = scored_by(scores, self._metrics)
        return with_custom_metrics(scores, prepared.job.custom_metrics, lambda rows: (rows[LESIONS], rows[MARKS]))

    def _evidence(self) -> dict[str, pl.DataFrame]:
        rules, truth = self._rules, self._prepared.truth.data

        def judged(entry: tuple[str, pl.DataFrame, Flags, Flags]) -> list[pl.DataFrame]:
            fates = judge(rules, truth.lesions, truth.findings, *entry[1:])
            return [table.select(pl.lit(entry[0]).alias("algorithm"), pl.all()) for table in fates]

        entries = [
            (marks.side.name, marks.rows, inside, marks.in_invalid_scan)
            for marks, inside in zip(self._entries, self._masked.inside, strict=True)
        ]
        lesions, marks = zip(*self._prepared.job.executor.map(judged, entries, portable=True), strict=True)
        return {LESIONS: pl.concat(lesions), MARKS: pl.concat(marks)}


def _unnamed_sites(marks: Marks, sites: Sequence[str]) -> Flags:
    """[target]: a partial entry whose marks all name their sites leaves out the others."""
    named = set(marks.rows["site"].unique())
    names_sites = "" not in named and not named.isdisjoint(sites)
    return np.array([*(names_sites and site not in named for site in sites), False])


def _defaults(
    rules: MatchingRules, truth: TrueLesions, entries: Sequence[Marks]
) -> tuple[Sequence[str], Sequence[str]]:
    """The metrics that rank, of which the first decides, and the others."""
    sited = truth.sites and any((marks.rows["site"] != "").any() for marks in entries)
    counts = [*_BY_COUNTS, *_ALSO, *(["site_accuracy"] if sited else [])]
    if len(truth.lesions) and any(needs_curve(rules, marks.rows["score"]) for marks in entries):
        return BY_CURVE, [*FROC, *counts]
    has_scores = any(marks.rows["score"].is_not_null().any() for marks in entries)
    return _BY_COUNTS, [*(FROC if has_scores else ()), *counts]


def _without_cap(rules: MatchingRules, entries: Sequence[Marks]) -> list[Problem]:
    if not (rules.most_marks and (bare := [marks.side.name for marks in entries if marks.rows["score"].has_nulls()])):
        return []
    mend = f"So all of them count, without the limit of {rules.most_marks} per scan. Add a column called score."
    return [Problem("warning", f"The marks of {some(bare)} have no scores.", mend)]


def needs_curve(rules: MatchingRules, scores: pl.Series) -> bool:
    """For one entry's scores. One score for all marks says no more than none, so it must not change the metric."""
    return scores.n_unique() > 1 or (rules is LUNA16 and not scores.has_nulls())


def on_equal_terms(results: Sequence[Scores]) -> list[Scores]:
    """Results that were scored apart, with the metrics that one run of them all would have ranked by.

    Results that agree on what ranks, as those of a challenge's phase do, stay as they are.
    """
    agree = len({tuple(scores.options.get(RANKED, ())) for scores in results}) < 2
    if agree:
        return list(results)
    if ranked := RULES[results[0].options["rules"]].ranked_by:
        return [with_metrics(scores, ranked, ranked) for scores in results]
    return (
        [with_metrics(scores, BY_CURVE, FROC) for scores in results] if any(map(_has_scores, results)) else [*results]
    )


def _has_scores(scores: Scores) -> bool:
    entries = scores.evidence[MARKS]["algorithm", "score"].partition_by("algorithm")
    rules = RULES[scores.options["rules"]]
    return len(scores.evidence[LESIONS]) > 0 and any(needs_curve(rules, marks["score"]) for marks in entries)


def with_metrics(scores: Scores, ranked: Sequence[str], added: Sequence[str]) -> Scores:
    """A curve follows from the evidence, so its metrics can be added at any time."""
    held = set(map(str, scores.metrics))
    curve = scored_by(scores, CATALOGUE.read_all(name for name in added if name not in held))
    values = np.concatenate([scores.values, curve.values], axis=3)
    statuses = np.concatenate([scores.statuses, curve.statuses], axis=3)
    options = {**scores.options, RANKED: list(ranked)}
    return replace(scores, metrics=scores.metrics + curve.metrics, values=values, statuses=statuses, options=options)
