"""What is wrong with the submissions, once they lie beside the truth."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairmark.core.errors import Message, MissingCases, Problem, about, count, some
from fairmark.tasks.landmarks.evaluation import Measured, Points
from fairmark.tasks.landmarks.misfits import find_misfit


def missing_points(prepared: Points, measured: Measured) -> Iterator[Problem]:
    truth, cases = prepared.truth.data, np.array(prepared.truth.cases, object)
    cost = f"counts as an error of {measured.penalty:g} {truth.unit}, and as a failure at every distance."
    for a, (name, answer) in enumerate(prepared.answers.items()):
        # An entrant must not learn which landmarks the truth has in a case, and so is told of all that are not given.
        wanted = ~measured.skipped[a] & (truth.present | prepared.task.hides_truth)
        if len(missing := cases[~answer.named & wanted.any(axis=1)]):
            cause = f"{name} lacks {count(len(missing), 'case')}: {some(missing)}."
            yield MissingCases("warning", cause, f"Each of their landmarks {cost}", name, safe=True)
        if len(places := np.argwhere(wanted & answer.named[:, None] & np.isnan(answer.data.positions[..., 0]))):
            examples = some(f"{truth.landmarks[n]} in {cases[c]}" for c, n in places[:3].tolist())
            cause = f"{name} lacks {count(len(places), 'landmark')}" + (", such as " if len(places) > 3 else ": ")
            yield Problem(
                "warning", f"{cause}{examples}.", f"If the truth has such a landmark, it {cost}", name, safe=True
            )


def misfits(prepared: Points, *, as_given: bool) -> Iterator[Problem]:
    """They rest on the truth, so a challenge neither shows them nor rejects an upload for them."""
    truth = prepared.truth.data
    for name, answer in prepared.answers.items():
        found = find_misfit(
            truth.positions,
            answer.data.positions,
            truth.steps,
            prepared.truth.cases,
            truth.landmarks,
            is_system_assumed=answer.data.is_system_assumed,
        )
        if found is None:
            continue
        cause = (
            f"{name}{f', in {found.case},' if found.case else ''} is off by about {found.error:.3g} {truth.unit}, "
            f"and would be off by {found.error_after:.3g} {truth.unit} with {found.change}."
        )
        mend = "Correct the files"
        if found.is_of_the_system:
            mend += ", or give their coordinate systems with {truth_coordinates} and {submission_coordinates}"
        if as_given or prepared.task.hides_truth:
            yield from about(name, [Problem("warning", cause, "It is scored as it is.")])
        else:
            yield Problem("error", cause, Message(mend + ". To score it as it is, pass {as_given}."), name)


def cheap_omissions(prepared: Points, measured: Measured) -> Iterator[Problem]:
    """Where some error is above the penalty, leaving a landmark out would beat answering it."""
    if not (measured.exceeds_penalty and measured.missing.any()):
        return
    truth, algorithms = prepared.truth.data, list(prepared.answers)
    a, c, n = map(int, np.unravel_index(np.nanargmax(measured.distances), measured.distances.shape))
    lazy = algorithms[measured.missing.any(axis=(1, 2)).argmax()]
    yield Problem(
        "error",
        f"{lazy} lacks landmarks, which count as {measured.penalty:g} {truth.unit} each. But {algorithms[a]} is "
        f"{measured.distances[a, c, n]:.1f} {truth.unit} off for {truth.landmarks[n]} in {prepared.truth.cases[c]}, "
        "so leaving a landmark out would score better than placing it.",
        Message(
            "Set {max_error}, for example to the images' diagonal. Missing landmarks and larger errors then count as "
            "that value."
        ),
        lazy,
    )
