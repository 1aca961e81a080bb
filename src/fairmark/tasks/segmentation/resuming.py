"""Scoring only what a journal lacks. It has an entry for each case and algorithm."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.errors import count
from fairmark.core.parallel import Workers
from fairmark.formats.journal import Journal
from fairmark.formats.sources import File
from fairmark.formats.volumes.volume import Note
from fairmark.tasks.segmentation.case import Case, CaseScorer, Outcome
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.reading import Reading


def resumed(scorer: CaseScorer, cases: Sequence[Case], workers: Workers, journal: Journal) -> list[Outcome]:
    """An invalid file is always read again, as its fault may have lain in the disk or in a file that was lacking."""
    known = {case.name: _recalled(case, journal) for case in cases}
    todo = [
        replace(case, answers=[None if a in known[case.name] else files for a, files in enumerate(case.answers)])
        for case in cases
        if len(known[case.name]) < len(_submitted(case))
    ]
    if done := len(cases) - len(todo):
        logging.getLogger("fairmark").warning(
            f"{done:,} of {count(len(cases), 'case')} kept from an earlier run, on unchanged files."
        )

    def keep(case: Case, outcome: Outcome) -> None:
        for a in _submitted(case):
            readings = [outcome.truth, *filter(None, [outcome.answers[a]])]
            if not any(reading.errors for reading in readings):
                paths = [path for reading in readings for path in reading.paths]
                journal.add(_name(case, a), paths, _stored(outcome, a))

    shown = replace(workers, progress=lambda own, _: workers.report(done + own, len(cases)))
    fresh = shown.map(scorer, todo, cost=Case.cost, portable=True, on_done=keep)
    outcomes = {case.name: outcome for case, outcome in zip(todo, fresh, strict=True)}
    for case in cases:
        for a, stored in known[case.name].items():
            if case.name not in outcomes:
                truth, answers = _reading(stored["truth"]), [None] * len(case.answers)
                outcomes[case.name] = Outcome(truth, [*answers], stored["worst"], {}, stored["fingerprint"])
            if stored["answer"]:
                outcomes[case.name].answers[a] = _reading(stored["answer"])
                outcomes[case.name].values[a] = np.reshape(stored["values"], (-1, len(scorer.metrics)))
    return [outcomes[case.name] for case in cases]


def _submitted(case: Case) -> list[int]:
    """The algorithms. Where there is none, the first stands for the truth alone."""
    return [a for a, files in enumerate(case.answers) if files] or [0]


def _recalled(case: Case, journal: Journal) -> dict[int, Any]:
    def paths(algorithm: int) -> list[Path]:
        sides = filter(None, [case.truth, case.answers[algorithm]])
        return [file.path for side in sides for file in side.all() if isinstance(file, File)]

    return {a: stored for a in _submitted(case) if (stored := journal.recall(_name(case, a), paths(a)))}


def _name(case: Case, algorithm: int) -> object:
    def listed(side: CaseFiles | None) -> object:
        return side and ([(key, list(map(str, files))) for key, files in side.files.items()], side.spellings)

    return case.name, case.spacing, listed(case.truth), listed(case.answers[algorithm])


def _stored(outcome: Outcome, algorithm: int) -> dict[str, object]:
    def plain(reading: Reading) -> dict[str, object]:
        return {**vars(reading), "held": list(reading.held), "paths": list(map(str, reading.paths))}

    answer = outcome.answers[algorithm]
    return {
        "truth": plain(outcome.truth),
        "worst": list(map(float, outcome.worst)),
        "fingerprint": outcome.fingerprint,
        "answer": answer and plain(answer),
        "values": answer and outcome.values[algorithm].tolist(),
    }


def _reading(stored: dict[str, Any]) -> Reading:
    notes = [(Note(*note), file) for note, file in stored["notes"]]
    return replace(Reading(**stored), held=set(stored["held"]), notes=notes, paths=list(map(Path, stored["paths"])))
