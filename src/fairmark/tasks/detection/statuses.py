"""What each algorithm answered, left out or spoiled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Flags
from fairmark.core.status import answer_statuses, unattempted
from fairmark.tasks.detection.marks import Marks


def skipped(marks: Marks, failed: Flags, sites: Sequence[str], strata: Sequence[NDArray[np.object_]]) -> Flags:
    """[scan, target] under --partial: a stratum in which it names no scan, and a site that no mark names."""
    flags = unattempted(strata, marks.named | failed)[:, None].repeat(len(sites) + 1, axis=1)
    named = set(marks.rows["site"].unique())
    if "" not in named and not named.isdisjoint(sites):
        flags[:, :-1] |= [site not in named for site in sites]
    return flags


def statuses(marks: Marks, left_out: Flags) -> NDArray[np.uint8]:
    """[scan, target]"""
    return answer_statuses(left_out, marks.invalid[:, None], marks.submitted[:, None])
