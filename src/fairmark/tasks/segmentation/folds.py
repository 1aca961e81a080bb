"""Folds that were scored apart. Each knows only the structures that its own truth has."""

from __future__ import annotations

import re
from collections.abc import Sequence

from fairmark.core.combine import ALL
from fairmark.core.errors import InputError, Message, some
from fairmark.core.scores import Scores
from fairmark.tasks.folds import Folds
from fairmark.tasks.segmentation.problems import LEFT_UNSCORED


def check_folds(results: Sequence[Scores], folds: Folds) -> None:
    """One scoring would count a false structure that a fold has passed over. Only the fold's warning tells of it."""
    for algorithm, places in folds.items():
        targets = {target for place in places for target in results[place].targets} - {ALL}
        for scores in (results[place] for place in places):
            causes = (problem.cause for problem in scores.problems if problem.algorithm == algorithm)
            listed = " ".join(cause.partition(LEFT_UNSCORED)[2] for cause in causes)
            lacking = sorted(targets - set(scores.targets))
            is_cut_short = listed.endswith("more.")
            if lost := [t for t in lacking if is_cut_short or re.search(rf"(?<!\w){re.escape(t)}(?!\w)", listed)]:
                raise InputError(
                    f"One fold's truth never has {some(lost)}, so the predictions of {algorithm} for it were "
                    "not scored in that fold.",
                    Message("Score every fold with the same {labels}, or all the cases in one call."),
                )
