"""What the judgements come to: each case's grade, the progress, and how well the judges agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from operator import itemgetter

from fairmark.core.errors import count, some
from fairmark.core.names import in_order
from fairmark.pooling.agreement import cohens_kappa, fleiss_kappa
from fairmark.server import store
from fairmark.server.models import Challenge, Item, Phase


@dataclass
class Verdict:
    """On one case of the pool."""

    number: int
    topic: str
    case: str
    is_twice: bool
    settled: int | None
    grades: dict[str, int] = field(default_factory=dict)  # by judge
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def is_split(self) -> bool:
        return len(set(self.grades.values())) > 1

    @property
    def is_open(self) -> bool:
        return self.is_split and self.settled is None

    @property
    def grade(self) -> int | None:
        if self.settled is not None or self.is_split:
            return self.settled
        return next(iter(self.grades.values()), None)


@dataclass(frozen=True)
class Agreement:
    judges: str
    cases: int
    alike: int
    kappa: float | None


def verdicts(challenge: Challenge) -> list[Verdict]:
    """By one query, and so as of one moment."""
    items = Item.objects.filter(topic__challenge=challenge).order_by("judgements__judge")
    theirs = ("judgements__judge__person__username", "judgements__grade", "judgements__note")
    rows = items.values_list("topic__position", "pk", "topic__name", "case", "is_twice", "settled", *theirs)
    found: dict[int, Verdict] = {}
    for _, *own, judge, grade, note in sorted(rows, key=itemgetter(0, 3)):  # databases differ in the order of text
        verdict = found.setdefault(own[0], Verdict(*own))
        if grade is not None:
            verdict.grades[judge] = grade
            verdict.notes |= {judge: note} if note else {}
    return list(found.values())


def of_phase(phase: Phase, found: Iterable[Verdict] | None = None) -> list[Verdict]:
    topics = set(store.read_json(phase.case_list))
    return [own for own in (verdicts(phase.challenge) if found is None else found) if own.topic in topics]


def grades_of(found: Iterable[Verdict]) -> dict[tuple[str, str], int]:
    return {(own.topic, own.case): own.grade for own in found if own.grade is not None}


def listed_topics(phase: Phase) -> list[str]:
    return store.read_json(phase.case_list) if "cases" in phase.scoring.files else []


def against_scoring(found: Sequence[Verdict]) -> str:
    """A mean over the topics that happen to be begun would pass for one over all."""
    waiting = in_order({own.topic for own in found} - {topic for topic, _ in grades_of(found)})
    return against_using(found) or f"No case is judged yet for {some(waiting)}." * bool(waiting)


def against_using(found: Sequence[Verdict]) -> str:
    """A disagreement that was left out would count as not relevant, which no judge may have meant."""
    if split := sum(own.is_open for own in found):
        return f"Settle {count(split, 'disagreement')} first."
    return "" if grades_of(found) else "Nothing has been judged yet."


def agreements(found: Iterable[Verdict]) -> list[Agreement]:
    """Of the judges' own grades, whatever was settled: Cohen's kappa for each pair, and Fleiss's over several."""
    shared, pairs = [own.grades for own in found if len(own.grades) > 1], dict[str, list[tuple[int, int]]]()
    for grades in shared:
        for one, other in combinations(sorted(grades), 2):
            pairs.setdefault(f"{one} and {other}", []).append((grades[one], grades[other]))
    rows = [
        Agreement(names, len(own), sum(a == b for a, b in own), cohens_kappa(own))
        for names, own in sorted(pairs.items())
    ]
    if len(rows) > 1:
        cases = [list(grades.values()) for grades in shared]
        rows.append(
            Agreement("All, by Fleiss", len(cases), sum(len(set(own)) == 1 for own in cases), fleiss_kappa(cases))
        )
    return rows


def progress(found: Iterable[Verdict]) -> dict[str, Counter[str]]:
    """By topic."""
    topics: dict[str, Counter[str]] = {}
    for own in found:
        flags = {"pooled": True, "judged": bool(own.grades) or own.settled is not None, "relevant": bool(own.grade)}
        flags |= {"twice": own.is_twice, "judged_twice": own.is_twice and len(own.grades) > 1}
        topics.setdefault(own.topic, Counter()).update({name: int(flag) for name, flag in flags.items()})
    return topics
