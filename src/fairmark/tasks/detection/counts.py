"""One algorithm's evidence, as the arrays that metrics are made of."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.cache import EvidenceCache, cached_property
from fairmark.core.combine import ALL
from fairmark.core.status import Status, skipped_targets
from fairmark.tasks.detection.curves import PrecisionRecall, Roc
from fairmark.tasks.detection.froc import Froc
from fairmark.tasks.score_ranks import ranks_from_the_top

if TYPE_CHECKING:
    import polars as pl

    from fairmark.core.scores import Scores

LESIONS, MARKS = "lesions", "marks"
_SCAN_SCORE = "scan_score"  # only in ranked evidence: the rank of the mark's scan, which the ROC curve reads


def truth_of(scores: Scores) -> pl.DataFrame:
    """Each lesion once."""
    import polars as pl

    return scores.evidence[LESIONS].filter(pl.col("algorithm") == pl.col("algorithm").first().over("case"))


class Counts:
    """Counts are by target and scan. The targets are the sites, and then `all`."""

    def __init__(self, scores: Scores, algorithm: str) -> None:
        self._evidence, self._algorithm, self._scans = dict(scores.evidence), algorithm, scores.cases
        self.targets = (*(target for target in scores.targets if target != ALL), ALL)
        skipped = skipped_targets(scores.statuses[scores.algorithms.index(algorithm)]).T
        self.attempted: Flags = ~skipped[[scores.targets.index(target) for target in self.targets]]
        statuses = scores.statuses[scores.algorithms.index(algorithm), :, scores.targets.index(ALL)]
        self._answered: Flags = np.asarray(~np.isin(statuses, [Status.MISSING, Status.INVALID]).any(axis=1))

    @cached_property
    def lesions(self) -> Floats:
        return self._by_target(self._rows(LESIONS))

    @cached_property
    def tp(self) -> Floats:
        return self._by_target(self._detected)

    @property
    def fn(self) -> Floats:
        return self.lesions - self.tp

    @cached_property
    def fp(self) -> Floats:
        """For `all` alone: a false mark has no lesion, and so no site."""
        marks = self._rows(MARKS, "case", "fp")
        return np.bincount(self._numbers(marks), marks["fp"].to_numpy(), len(self._scans))[None].astype(float)

    @cached_property
    def distances(self) -> tuple[Floats, Floats]:
        """Their sum, and the lesions that have one."""
        measured = self._rows(LESIONS).drop_nulls("distance")
        return self._by_target(measured, measured["distance"]), self._by_target(measured)

    @cached_property
    def sites(self) -> tuple[Floats, Floats]:
        """The detected lesions whose mark names their site, and those whose mark names one."""
        named = self._detected.drop_nulls(["site", "mark_site"])
        right = named["site"].str.to_lowercase() == named["mark_site"].str.to_lowercase()
        return self._by_target(named, right), self._by_target(named)

    @cached_property
    def froc(self) -> Froc:
        return Froc(*self._events, self.lesions[-1], self.attempted[-1])

    @cached_property
    def precision_recall(self) -> PrecisionRecall:
        """A scan without a usable answer has a false mark above all others, so it always costs more than no mark."""
        (found, (scans, scores)), lost = self._events, np.flatnonzero(~self._answered)
        false = np.append(scans, lost), np.append(scores, np.full(len(lost), np.inf))
        return PrecisionRecall(found, false, self.lesions[-1], self.attempted[-1])

    @cached_property
    def roc(self) -> Roc:
        return Roc(self._scan_scores, self.lesions[-1] > 0, self._answered, self.attempted[-1])

    @cached_property
    def ranked(self) -> dict[str, pl.DataFrame]:
        """What the curves need of the evidence, with ranks in place of the scores. The curves stay the same."""
        import polars as pl

        lesions, marks = self._rows(LESIONS), self._rows(MARKS, "algorithm", "case", "score", "fate", "fp")
        counted, best = self.attempted[-1], self._scan_scores
        events = np.concatenate([scores[counted[scans]] for scans, scores in self._events])

        def ranks(rows: pl.DataFrame) -> pl.Series:
            return pl.Series(ranks_from_the_top(rows["score"].fill_null(0).to_numpy(), events, counted.sum()))

        of_scans = ranks_from_the_top(best, best[counted], counted.sum())[self._numbers(marks)]
        return {
            LESIONS: lesions.with_columns(score=ranks(lesions)),
            MARKS: marks.with_columns(pl.Series(_SCAN_SCORE, of_scans), score=ranks(marks)),
        }

    @cached_property
    def _scan_scores(self) -> Floats:
        """A scan's score is that of its best mark, of those that are not left out."""
        column = _SCAN_SCORE if _SCAN_SCORE in self._evidence[MARKS].columns else "score"
        marks, best = self._rows(MARKS, "case", column, "fate"), np.full(len(self._scans), -np.inf)
        marks = marks.filter(~marks["fate"].is_in(["outside", "ignored", "capped"]))
        np.maximum.at(best, self._numbers(marks), marks[column].fill_null(0).to_numpy())
        return best

    @cached_property
    def _events(self) -> tuple[tuple[Ints, Floats], tuple[Ints, Floats]]:
        """The scans and scores of the detections, and of the false positives. Marks without scores all tie."""
        marks, found = self._rows(MARKS, "case", "score", "fp"), self._detected.filter("counted")
        false = marks.filter(marks["fp"] > 0)
        hits, misses = ((self._numbers(rows), rows["score"].fill_null(0).to_numpy()) for rows in (found, false))
        return hits, misses

    @cached_property
    def _detected(self) -> pl.DataFrame:
        return self._rows(LESIONS).filter(fate="detected")

    def _rows(self, table: str, *columns: str) -> pl.DataFrame:
        rows = self._evidence[table]
        return (rows.select(columns) if columns else rows).filter(rows["algorithm"] == self._algorithm)

    def _numbers(self, rows: pl.DataFrame) -> Ints:
        import polars as pl

        return rows["case"].cast(pl.Enum(self._scans)).to_physical().to_numpy().astype(np.intp)

    def _by_target(self, lesions: pl.DataFrame, amounts: pl.Series | None = None) -> Floats:
        scans, weights = self._numbers(lesions), np.ones(len(lesions)) if amounts is None else amounts.to_numpy()
        members = [*(lesions["site"].eq_missing(site) for site in self.targets[:-1]), lesions["counted"]]
        return np.array(
            [np.bincount(scans, weights * member.to_numpy(), len(self._scans)) for member in members], float
        )


counts_of = EvidenceCache(Counts, LESIONS, MARKS)


def with_ranks(scores: Scores) -> Scores:
    """Each algorithm's scores as their ranks, so that two algorithms share a scale."""
    import polars as pl

    ranked = [counts_of(scores, algorithm).ranked for algorithm in scores.algorithms]
    return replace(scores, evidence={name: pl.concat(tables[name] for tables in ranked) for name in (LESIONS, MARKS)})
