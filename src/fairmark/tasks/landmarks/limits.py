"""The sizes past which landmarks are refused."""

from __future__ import annotations

from fairmark.core.errors import InputError, count

# Landmarks
#: A file
MAX_LANDMARK_BYTES = 256 * 2**20
#: Different landmarks
MAX_LANDMARKS = 10_000  # each gets leaderboards
#: Cases times landmarks, whether or not they are placed
MAX_LANDMARK_CELLS = 5_000_000


def check_size(source: str, cases: int, landmarks: int) -> None:
    if landmarks > MAX_LANDMARKS:
        raise InputError(
            f"{source} names {count(landmarks, 'landmark')}, past the limit of {MAX_LANDMARKS:,}.",
            "Check that a landmark has the same name in every case.",
        )
    if cases * landmarks > MAX_LANDMARK_CELLS:
        raise InputError(
            f"{source} has {count(cases, 'case')} and {count(landmarks, 'landmark')}, which make "
            f"{cases * landmarks:,} points, past the limit of {MAX_LANDMARK_CELLS:,}.",
            "Check that a landmark has the same name in every case, or score fewer cases at a time.",
        )
