"""Classified images in `fairmark view`. All comes from the evidence, so the scored files are not needed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from fairmark.io.case_images import CaseImage
from fairmark.tasks.classification.evidence import Answers, answers_of
from fairmark.tasks.views import CaseView, CaseViews, Finding, Measure, Table

_OF_TRUTH = "probability of the true class"


class ClassViews(CaseViews):
    has_gallery = True
    shared_error = "each case to which every algorithm gives the same wrong class."

    def measures(self) -> list[Measure]:
        answers = [answers_of(self.scores, name) for name in self.scores.algorithms]
        if all(own.has("truth_probability") for own in answers):
            return [
                Measure(
                    _OF_TRUTH, 1, np.array([_attempted(own, own.column("truth_probability", 0)) for own in answers])
                )
            ]
        if all(own.has("prediction") for own in answers):
            return [
                Measure("correct", 1, np.array([_attempted(own, own.predictions == own.truths) for own in answers]))
            ]
        return [
            Measure("rank towards the true class", 1, np.array([_attempted(own, _outranked(own)) for own in answers]))
        ]

    def view(self, case: str, target: str, algorithms: Sequence[str], image: CaseImage | None) -> CaseView:
        rows = self._rows.filter(case=case)
        columns = {"algorithm": "algorithm", "prediction": "prediction", "of_truth": _OF_TRUTH, "score": "score"}
        held = [name for name in columns if rows[name].count()]
        wrong = set((rows["prediction"] != rows["truth"]).arg_true())
        title = f"The truth is {rows['truth'].drop_nulls().first()!s}"
        table = Table(title, [columns[name] for name in held], rows.select(held).rows(), wrong)
        return replace(super().view(case, target, algorithms, image), tables=[table])

    def confident_errors(self, algorithm: str, most: int) -> list[Finding]:
        rows = self._rows.filter(algorithm=algorithm).filter("is_wrong").sort("towards_truth", maintain_order=True)
        return [
            Finding(
                case,
                f"is {truth}, "
                + (f"called {given}" if given else "but scores like another class")
                + _detail(share, score),
            )
            for case, truth, given, share, score in rows["case", "truth", "prediction", "of_truth", "score"]
            .head(most)
            .rows()
        ]

    def shared_errors(self, cases: Sequence[str]) -> list[Finding]:
        wrong = self._rows.filter("is_wrong", pl.col("case").is_in(cases))
        found = self.by_all(wrong, ["truth", "prediction"], towards=pl.col("towards_truth").mean())
        return [
            Finding(
                case, f"The truth is {truth}; all " + (f"predict {given}." if given else "score it like another class.")
            )
            for case, truth, given in found.sort("towards", maintain_order=True)["case", "truth", "prediction"].rows()
        ]

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return pl.concat([_described(answers_of(self.scores, name), name) for name in self.scores.algorithms])


def _attempted(answers: Answers, values: np.ndarray) -> np.ndarray:
    return np.where(answers.attempted, values, np.nan)


def _outranked(answers: Answers) -> np.ndarray:
    """[case]: the share of other classes' cases that score less for its true class."""
    shares, counted = np.zeros(len(answers.truths)), answers.attempted & answers.answered
    for number in np.unique(answers.truths[counted]).tolist():
        is_lower = len(answers.classes) == 2 and number != answers.upper
        scores = -answers.scores(answers.upper) if is_lower else answers.scores(number)
        own = answers.truths == number
        others = np.sort(scores[counted & ~own])
        below = others.searchsorted(scores[own]) + others.searchsorted(scores[own], "right")
        shares[own] = below / (2 * len(others) or 1)
    return np.where(answers.answered, shares, 0)


def _described(answers: Answers, algorithm: str) -> pl.DataFrame:
    """Scores without a threshold give no class. There a case is wrong if most cases of other classes outscore it."""
    has_shares = answers.has("truth_probability")
    towards = answers.column("truth_probability", 0) if has_shares else _outranked(answers)
    is_wrong = answers.predictions != answers.truths if answers.has("prediction") else towards < 0.5
    is_raw = len(answers.classes) == 2 and not has_shares
    numbers = {
        "of_truth": answers.column("truth_probability"),
        "score": answers.column("score_0" if is_raw else ""),
        "towards_truth": towards,
    }
    return answers.table.select("case", pl.col("truth", "prediction").cast(pl.String)).with_columns(
        pl.DataFrame(numbers, nan_to_null=True),
        algorithm=pl.lit(algorithm),
        is_wrong=pl.Series(is_wrong & answers.answered & answers.attempted),
    )


def _detail(share: float | None, score: float | None) -> str:
    if share is not None:
        return f"; the true class has {share:.2g}"
    return "" if score is None else f"; score {score:.3g}"
