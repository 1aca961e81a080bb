"""A *unit* is what is resampled or exchanged as a whole: one case, or all the cases of one patient.

The statistics assume that the units are an independent sample of those that the algorithms will meet in use.

- If the scores or `--cases` have a column that names the patient, such as `patient`, `Subject ID`, `pat_no` or
  `participant_id`, the patient is the unit. A warning and the verdict say so.
- `--group COLUMN` makes each value of any other column a unit, such as a hospital or a video.
- Otherwise, or with `--group case`, the case is the unit. If a case id appears under several values of `--by`, all its
  rows are one unit. `--group none` counts those rows separately.

Grouping does not change the value that is ranked. It stays the mean over cases, so a patient with more slices has more
weight. Where units have unequal weights, n in the formulas on this page is Kish's effective sample size. For example, a
recall over 1,000 scans that contain 12 lesions rests on 12 units.

Cases with a blank patient might all come from one patient, so they count as one unit. `--group COLUMN` refuses a blank.

A single unit gives no confidence interval. With fewer than 6 units no difference can be significant: a warning says so,
and the printed tables leave out the shares of wins.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, Message, some
from fairmark.core.patient_column import CASE_ID, NO_GROUP, is_each_case, is_patient_heading
from fairmark.core.scores import GROUP, Scores
from fairmark.core.strata import choose_strata
from fairmark.tasks import case_noun

_WHOLE = re.compile(r"(?<=\d)\.0$")  # as pandas writes 7 in a column with a gap
_FLAGS = {"yes", "no", "y", "n", "true", "false", "patient", "control"}  # such a column says whether it is a patient


def asked_group(scores: Scores, group: str | None) -> str | None:
    """What the user has said, when ranking or else when scoring."""
    return group or scores.options.get(GROUP)


def unit_column(scores: Scores, group: str | None) -> str | None:
    """The stratum whose values are the units, or None if the cases are."""
    id_column = CASE_ID if CASE_ID in scores.strata else None
    if (group := asked_group(scores, group)) is None:
        return next((name for name in scores.strata if _holds_patients(scores, name)), id_column)
    if is_each_case(group):
        return None if group.casefold() == NO_GROUP else id_column
    (name,) = choose_strata([group], scores.strata, "group")
    for case, unit in zip(scores.cases, unit_names(scores, name), strict=True):
        if not unit:
            raise InputError(Message("{group} {}: for case {} it is blank.", name, case), f"Give each case one {name}.")
    return name


def unit_names(scores: Scores, column: str | None) -> Sequence[str]:
    """Each case's unit. Cases with a blank patient form one unit, since they could all be from the same patient."""
    if column is None:
        return scores.cases
    names = []
    for case, given in zip(scores.cases, scores.strata[column].T.tolist(), strict=True):
        if len(distinct := sorted({_WHOLE.sub("", name) for name in set(given)} - {""})) > 1:
            raise InputError(
                f"For case {case}, {column} is {some(distinct)} for different algorithms.",
                Message("Give each case one {}, or pass {group} case if that column does not join cases.", column),
            )
        names.append(distinct[0] if distinct else "")
    return names


def unit_numbers(scores: Scores, column: str | None) -> Ints:
    """Each case's unit, numbered in order of name."""
    return np.unique(np.array(unit_names(scores, column), object), return_inverse=True)[1]


def unit_noun(column: str | None, task: str) -> str:
    """What to call one: a case, a topic, a patient, or a group."""
    if column is None or column == CASE_ID:
        return case_noun(task)
    if not is_patient_heading(column):
        return "group"
    return (
        "subject" if re.search("sub|participant|person|individual|donor|animal|mouse", column.casefold()) else "patient"
    )


def _holds_patients(scores: Scores, name: str) -> bool:
    """Whether it joins some cases. Where it is the same for all of an algorithm's, `participant` is a team."""
    if not (is_patient_heading(name) and scores.per_case):
        return False
    by_algorithm = [set(row) - {""} for row in scores.strata[name].tolist()]
    values = set[str]().union(*by_algorithm)
    is_of_algorithms = len(values) > 1 and all(len(levels) < 2 for levels in by_algorithm)
    if is_of_algorithms or {value.casefold() for value in values} <= _FLAGS:
        return False
    return len(set(unit_names(scores, name))) < len(scores.cases)
