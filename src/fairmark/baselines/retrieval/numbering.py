"""From the texts of findings to the ontology's terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from fairmark.baselines.retrieval.reading.findings import Finding
from fairmark.baselines.retrieval.reading.ontology import Ontology, number_in, spelled
from fairmark.core.arrays import Ints
from fairmark.core.errors import Problem, count, some

NO_TERM = -1


def numbered(
    findings: Mapping[str, Sequence[Finding]], ontology: Ontology, source: str | None
) -> tuple[Ints, list[Problem]]:
    """[finding, case anatomy pathology negated], each once.

    A term that the ontology lacks joins it, without a parent. `source` names the ontology, if there is one.
    """
    terms = _Terms(ontology, source)
    rows = [
        (case, terms.of(row.anatomy, row.place), terms.of(row.pathology, row.place), row.negated)
        for case, listed in enumerate(findings.values())
        for row in listed
    ]
    table, problems = np.unique(np.array(rows, np.int64).reshape(-1, 4), axis=0), terms.problems()
    on_both = [ontology.ids[term] for term in np.intersect1d(table[:, 1], table[:, 2]) if term != NO_TERM]
    if not source and (numbers := list(filter(None, map(number_in, on_both)))):
        cause = f"The same number is both an anatomy and a pathology: {some(numbers, 3)}."
        problems.append(
            Problem(
                "warning", cause, "It is read as one term. If they are two terms, give their ids different prefixes."
            )
        )
    return table, problems


class _Terms:
    def __init__(self, ontology: Ontology, source: str | None) -> None:
        self._ontology, self._source = ontology, source
        self._known: dict[tuple[str, ...], int] = {(): NO_TERM}
        self._learned = set[str]()  # names that only the findings give
        self._unknown, self._ambiguous, self._conflicts = list[str](), list[str](), list[str]()

    def of(self, texts: tuple[str, ...], place: str) -> int:
        """By an id or a name, or an id and then its name."""
        if texts not in self._known:
            self._known[texts] = term = self._found(texts, place)
            for name in map(spelled, texts[1:]):
                if name in self._learned or not self._ontology.find(name):
                    self._learned.add(name)
                    meanings = self._ontology.meanings.setdefault(name, [])
                    meanings += [term] * (term not in meanings)
        return self._known[texts]

    def _found(self, texts: tuple[str, ...], place: str) -> int:
        ids, first, named = self._ontology.ids, self._ontology.find(texts[0]), self._ontology.find(texts[-1])
        named = () if texts[1:] and spelled(texts[1]) in self._learned else named
        described = f"'{' '.join(texts)}' ({place})"
        if len(first) == 1:
            if named and first[0] not in named:
                self._conflicts.append(f"{described} has the name of {ids[named[0]]}, and counts as {ids[first[0]]}")
            return first[0]
        if len(named) == 1:
            self._conflicts.append(f"{described} has an unknown id, and counts as {ids[named[0]]}")
            return named[0]
        if several := first or named:
            self._ambiguous.append(f"{described} may be {' or '.join(ids[term] for term in several[:3])}")
        else:
            self._unknown.append(described)
        return self._ontology.add(f"RID{number}" if (number := number_in(texts[0])) else texts[0])

    def problems(self) -> list[Problem]:
        lacks = f"{self._source} lacks {count(len(self._unknown), 'term')}: {some(self._unknown, 3)}."
        found = [
            (self._source and self._unknown, lacks, "Each matches only itself. Check its spelling, or give its id."),
            (self._ambiguous, f"{some(self._ambiguous, 2)}.", "Such a name matches only itself. Give the id."),
            (self._conflicts, f"{some(self._conflicts, 2)}.", "Correct the id or the name."),
        ]
        return [Problem("warning", cause, mend) for is_there, cause, mend in found if is_there]
