"""Grading what a program has written for hidden cases. It is never rejected, as that would be free and tell of them."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairmark.challenge.code.inputs import lay_out, owner
from fairmark.challenge.grading import scored
from fairmark.challenge.scorer import Scorer
from fairmark.challenge.spec import Scoring
from fairmark.core.errors import Problem, raise_first_error
from fairmark.core.status import skipped_targets
from fairmark.formats.sources import File, list_files
from fairmark.formats.volumes import volume_stem
from fairmark.sandbox.terms import OUTPUT

_MOST_TOLD = 100


def grade_output(
    scoring: Scoring,
    name: str,
    output: Path,
    cases: Sequence[str],
    failed: Sequence[str],
    out: Path,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Files that would have an upload rejected are left out, so their cases are missing and the others count.

    So are the `failed` cases, even where a partial entry may leave cases out. The answer has no feedback.
    `unusable` names the cases whose files were left out, or could not be read.
    """
    sieve = sifted(scoring, name, output, cases, folder := out.with_name("output"))
    withheld, unusable = _told(sieve.faults, folder), sieve.dropped
    if sieve.kept:
        job = replace(sieve.scorer.job(name, sieve.laid_out(sieve.kept)), failed=frozenset([*failed, *unusable]))
        scores = sieve.scorer.score(job, scheduler)
        withheld += _told((problem for problem in scores.problems if problem.algorithm), folder)
        unusable += [problem.case for problem in scores.problems if problem.level == "invalid" and problem.case]
        if not skipped_targets(scores.statuses)[0].all():
            answer = scored(sieve.scorer, job, scores, out)
            return answer | {"feedback": [], "withheld": withheld, "unusable": unusable}
    return {"accepted": False, "feedback": [], "withheld": withheld, "unusable": [*unusable, *cases]}


def _told(problems: Iterable[Problem], folder: Path) -> list[str]:
    """With each file named as the program knows it."""
    return list(dict.fromkeys(str(problem).replace(str(folder), OUTPUT) for problem in problems))[:_MOST_TOLD]


def sifted(scoring: Scoring, name: str, output: Path, cases: Sequence[str], folder: Path) -> Sieve:
    """`folder` is its to use."""
    sieve, groups, known = Sieve(Scorer(scoring), name, folder), dict[str, list[File]](), set(cases)
    for file in list_files(output):
        groups.setdefault(owner(file.parts, known) or "/".join(file.parts), []).append(file)
    sieve.add(list(groups.items()))
    return sieve


class Sieve:
    """Keeps as many groups of files as can be scored together, and finds the others by halving."""

    def __init__(self, scorer: Scorer, name: str, folder: Path) -> None:
        self.scorer, self._name, self._folder = scorer, name, folder
        self.kept, self.dropped, self.faults = list[File](), list[str](), list[Problem]()

    def add(self, groups: Sequence[tuple[str, list[File]]]) -> None:
        if not (files := [file for _, own in groups for file in own]):
            return
        problems = self.scorer.check(self.scorer.job(self._name, self.laid_out([*self.kept, *files])))
        raise_first_error(problem for problem in problems if problem.algorithm is None)
        mendable = {case for case, own in groups if self._without_strays(case, own)}
        errors = [own for own in problems if own.level == "error" or (own.level == "invalid" and own.case in mendable)]
        if not errors:
            self.kept += files
        elif len(groups) == 1:
            self.faults += errors
            if mendable:
                self.add([(groups[0][0], self._without_strays(*groups[0]))])
            else:
                self.dropped.append(groups[0][0])
        else:
            self.add(groups[: len(groups) // 2])
            self.add(groups[len(groups) // 2 :])

    def _without_strays(self, case: str, files: Sequence[File]) -> list[File]:
        """A label map under its case's own name is a whole answer. Empty where there is none, or nothing beside it."""
        named = [file for file in files if volume_stem(file.name) == case]
        return named if self.scorer.scoring.task == "segmentation" and len(named) < len(files) else []

    def laid_out(self, files: Sequence[File]) -> Path:
        shutil.rmtree(self._folder, ignore_errors=True)
        lay_out(files, self._folder)
        return self._folder
