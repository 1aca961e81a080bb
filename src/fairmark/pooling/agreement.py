"""How well judges agree, beyond what chance would give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """Of two judges' grades (Cohen, 1960). It has no value where both gave one and the same grade throughout."""
    if not pairs:
        return None
    first, second = (Counter(grades) for grades in zip(*pairs, strict=True))
    chance = Fraction(sum(first[grade] * second[grade] for grade in first), len(pairs) ** 2)
    return _kappa(Fraction(sum(a == b for a, b in pairs), len(pairs)), chance)


def fleiss_kappa(cases: Sequence[Sequence[int]]) -> float | None:
    """Of each case's grades, whoever gave them (Fleiss, 1971). Each case needs two or more, and all weigh the same."""
    if not cases:
        return None
    agreeing, shares = Fraction(), dict[int, Fraction]()
    for grades in cases:
        for grade, times in Counter(grades).items():
            agreeing += Fraction(times * (times - 1), len(grades) * (len(grades) - 1) * len(cases))
            shares[grade] = shares.get(grade, 0) + Fraction(times, len(grades) * len(cases))
    return _kappa(agreeing, sum((share**2 for share in shares.values()), Fraction()))


def _kappa(observed: Fraction, chance: Fraction) -> float | None:
    return None if chance == 1 else float((observed - chance) / (1 - chance))
