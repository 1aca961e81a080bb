"""Why a score is what it is."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fairmark.core.arrays import Flags, Ints


class Status(IntEnum):
    """A score has the first status that applies."""

    #: With `--partial`: the algorithm never attempts this target or stratum.
    SKIPPED = 1
    #: Neither the truth nor the submission has the target.
    ABSENT = 2
    #: Only the submission has the target.
    SPURIOUS = 3
    #: The case could not be read, or does not fit the truth.
    INVALID = 4
    #: The case was not submitted.
    MISSING = 5
    #: Only the truth has the target.
    MISSED = 6
    #: The case was scored in the usual way.
    OK = 7

    def __str__(self) -> str:
        return self.name.lower()


NO_ROW = 0  # in place of a status: the table has no such row, as a lesion site has no `fp`


def skipped_targets(statuses: Ints) -> Flags:
    """[..., case, target], from statuses[..., case, target, metric]. Where there is no row, the case decides."""
    highest = statuses.max(axis=-1)
    return (highest == Status.SKIPPED) | (highest.max(axis=-1, keepdims=True) == Status.SKIPPED)


def unattempted(strata: Iterable[NDArray[np.object_]], named: Flags) -> Flags:
    """[case], for --partial: those in a stratum of which the submission names no case."""
    flags = np.zeros(len(named), bool)
    for values in strata if named.any() else ():
        flags |= ~np.isin(values, ["", *set(values[named])])
    return flags


def answer_statuses(skipped: Flags, invalid: Flags, submitted: Flags) -> NDArray[np.uint8]:
    """For a task in which a case is answered as a whole."""
    rules = {Status.SKIPPED: skipped, Status.INVALID: invalid, Status.MISSING: ~submitted}
    return np.select(list(rules.values()), list(rules), Status.OK).astype(np.uint8)
