"""Scoring only what a journal lacks. It has an entry for each case and algorithm."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.core.errors import count
from fairmark.io.journal import Journal
from fairmark.io.sources import File
from fairmark.io.volumes.volume import Note
from fairmark.parallel.executor import Executor
from fairmark.tasks.segmentation.case import CaseInputs, CaseOutcome, CaseScorer
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.lesions import is_lesion_wise
from fairmark.tasks.segmentation.reading import CaseReading
from fairmark.tasks.segmentation.values import Values


def resumed(scorer: CaseScorer, cases: Sequence[CaseInputs], executor: Executor, journal: Journal) -> list[CaseOutcome]:
    """An invalid file is always read again, as its fault may have lain in the disk or in a file that was lacking."""
    known = {case.name: _recalled(case, scorer, journal) for case in cases}
    todo = [
        replace(case, answers=[None if a in known[case.name] else files for a, files in enumerate(case.answers)])
        for case in cases
        if len(known[case.name]) < len(_entries(case, scorer))
    ]
    if done := len(cases) - len(todo):
        logging.getLogger("fairmark").warning(
            f"{done:,} of {count(len(cases), 'case')} kept from an earlier run, on unchanged files."
        )

    def keep(case: CaseInputs, outcome: CaseOutcome) -> None:
        for a in _entries(case, scorer):
            readings = [outcome.truth, *filter(None, [outcome.answers[a]])]
            if not any(reading.errors for reading in readings):
                paths = [path for reading in readings for path in reading.paths]
                journal.add(_name(case, a), paths, _stored(outcome, a))

    shown = replace(executor, progress=lambda more, _: executor.report(done + more, len(cases)))
    fresh = shown.map(scorer, todo, cost=CaseInputs.cost, portable=True, with_helpers=True, on_done=keep)
    outcomes = {case.name: outcome for case, outcome in zip(todo, fresh, strict=True)}
    for case in cases:
        for a, stored in known[case.name].items():
            if case.name not in outcomes:
                truth, answers = _reading(stored["truth"]), [None] * len(case.answers)
                outcomes[case.name] = CaseOutcome(truth, [*answers], stored["worst"], {}, stored["fingerprint"])
            outcomes[case.name].lesions[a] = {target: np.array(rows) for target, rows in stored["lesions"].items()}
            if stored["answer"]:
                outcomes[case.name].answers[a] = _reading(stored["answer"])
                outcomes[case.name].values[a] = np.reshape(stored["values"], (-1, len(scorer.metrics)))
        # Every algorithm that lacks the case misses the same lesions.
        lesions, lacking = outcomes[case.name].lesions, [a for a, files in enumerate(case.answers) if not files]
        lesions |= {a: lesions.get(lacking[0], {}) for a in lacking}
    return [outcomes[case.name] for case in cases]


def _entries(case: CaseInputs, scorer: CaseScorer) -> list[int]:
    """The algorithms that submitted it. The first that did not stores the truth alone, where that is needed."""
    submitted = [a for a, files in enumerate(case.answers) if files]
    lacking = [a for a, files in enumerate(case.answers) if not files]
    return submitted + lacking[:1] * (not submitted or any(map(is_lesion_wise, scorer.metrics)))


def _recalled(case: CaseInputs, scorer: CaseScorer, journal: Journal) -> dict[int, Any]:
    def paths(algorithm: int) -> list[Path]:
        sides = filter(None, [case.truth, case.answers[algorithm]])
        return [file.path for side in sides for file in (*side.all(), *side.scan_files) if isinstance(file, File)]

    return {a: stored for a in _entries(case, scorer) if (stored := journal.recall(_name(case, a), paths(a)))}


def _name(case: CaseInputs, algorithm: int) -> object:
    def listed(side: CaseFiles | None) -> object:
        if side is None:
            return None
        files = [(key, list(map(str, files))) for key, files in side.files.items()]
        return files, side.spellings, side.keys, side.by_colour, side.has_shades, list(map(str, side.scan_files))

    return case.name, case.spacing, listed(case.truth), listed(case.answers[algorithm])


def _stored(outcome: CaseOutcome, algorithm: int) -> dict[str, object]:
    def plain(reading: CaseReading) -> dict[str, object]:
        return {**vars(reading), "held": list(reading.held), "paths": list(map(str, reading.paths))}

    answer = outcome.answers[algorithm]
    return {
        "truth": plain(outcome.truth),
        "worst": list(map(float, outcome.worst)),
        "fingerprint": outcome.fingerprint,
        "lesions": {target: rows.tolist() for target, rows in outcome.lesions.get(algorithm, {}).items()},
        "answer": answer and plain(answer),
        "values": answer and outcome.values[algorithm].tolist(),
    }


def _reading(stored: dict[str, Any]) -> CaseReading:
    notes = [(Note(*note), file) for note, file in stored["notes"]]
    values, paths = [Values(*row) for row in stored["values"]], list(map(Path, stored["paths"]))
    return replace(CaseReading(**stored), held=set(stored["held"]), values=values, notes=notes, paths=paths)
