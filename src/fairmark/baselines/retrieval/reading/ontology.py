"""Terms match regardless of letter case, full-width letters and a full stop at the end. `58` and `58.0` both mean
`RID58`. If a finding has both an id and a name, the id is used, with a warning if they disagree. A term that is not in
the ontology, or a name that is ambiguous, matches only itself.

A parent that is also a more distant ancestor is dropped. A parent that has no row of its own becomes a root. In a
cycle, only the links to earlier rows are kept. Without an ontology, terms are related only by occurring in the same
reports.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.limits import MAX_DEPTH, MAX_TERMS

_ADDRESS = re.compile(r"^(?:[a-z]+://\S*[/#]|#|radlex:)(?=\S)", re.IGNORECASE)


@dataclass
class OntologyEntry:
    """A term as its file has it. A parent is an id or a name."""

    id: str
    names: list[str] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)


def short(text: str) -> str:
    """`RID58` for `http://radlex.org/RID/RID58`."""
    return _ADDRESS.sub("", text)


def spelled(text: str) -> str:
    """One text for all spellings of a term: `Left_Lobe.`, and the same in full-width letters, are `left lobe`."""
    words = unicodedata.normalize("NFKC", short(text)).casefold().replace("_", " ").split()
    return " ".join(words).rstrip(". ")


def number_in(text: str) -> str | None:
    match = re.fullmatch(r"(?:rid)?(\d+)(?:\.0)?", spelled(text))
    return match[1] if match else None


@dataclass
class Ontology:
    """A term is its place in `ids`."""

    ids: list[str] = field(default_factory=list)
    parents: list[list[int]] = field(default_factory=list)
    meanings: dict[str, list[int]] = field(default_factory=dict)  # of each id, name and synonym, as `spelled`

    def find(self, text: str) -> Sequence[int]:
        """Several for a name that is ambiguous. `58` is `RID58`, and so is `58.0`, as a spreadsheet may write it."""
        if (text := spelled(text)) in self.meanings or not (number := number_in(text)):
            return self.meanings.get(text, ())
        return self.meanings.get(number) or self.meanings.get(f"rid{number}", ())

    def add(self, id: str) -> int:
        self.meanings[spelled(id)] = [len(self.ids)]
        self.ids.append(short(id))
        self.parents.append([])
        return len(self.ids) - 1

    def above(self, term: int) -> dict[int, int]:
        """Itself and its ancestors, each with the fewest links that lead there."""
        links, queue = {term: 0}, [term]
        for child in queue:
            for parent in self.parents[child]:
                if parent not in links:
                    links[parent] = links[child] + 1
                    queue.append(parent)
        return links


def assembled(source: object, entries: Sequence[OntologyEntry]) -> tuple[Ontology, list[Problem]]:
    """Entries with one id are one term. An id wins over another term's name, and a name over a synonym."""
    if not 0 < len(entries) <= MAX_TERMS:
        cause = f"{source} has {count(len(entries), 'term')}, but must have from 1 to {MAX_TERMS:,}."
        raise InputError(cause, "Check that it is the ontology.")
    ontology, missing = Ontology(), dict[str, None]()
    terms = [(ontology.meanings.get(spelled(entry.id)) or [ontology.add(entry.id)])[0] for entry in entries]
    for kind in ("names", "synonyms"):
        meanings: dict[str, dict[int, None]] = {}
        for term, entry in zip(terms, entries, strict=True):
            for name in filter(None, map(spelled, getattr(entry, kind))):
                meanings.setdefault(name, {})[term] = None
        ontology.meanings = {name: list(meant) for name, meant in meanings.items()} | ontology.meanings
    for term, entry in zip(terms, entries, strict=True):
        for parent in (text for text in entry.parents if spelled(text) not in ("", "thing", "owl:thing")):
            if not ontology.find(parent):
                missing[ontology.ids[ontology.add(parent)]] = None
            ontology.parents[term].append(ontology.find(parent)[0])
    problems = []
    if missing:
        cause = f"{source} names {count(len(missing), 'parent')} that it does not list: {some(missing, 3)}."
        problems.append(Problem("warning", cause, "Each is taken as a term without a name or a parent."))
    if cycles := _cut_cycles(ontology):
        shown = some((f"({some((ontology.ids[term] for term in cycle), 3)})" for cycle in cycles), 2)
        cause = f"{source} has {count(len(cycles), 'cycle')} of terms that are their own ancestors: {shown}."
        problems.append(Problem("warning", cause, "Links inside a cycle are kept only if they lead to an earlier row."))
    _keep_nearest_parents(source, ontology)
    return ontology, problems


def _cut_cycles(ontology: Ontology) -> list[list[int]]:
    pairs = [(term, parent) for term, parents in enumerate(ontology.parents) for parent in parents]
    links = np.array(pairs, int).reshape(-1, 2)
    graph = sparse.coo_array((np.ones(len(links)), tuple(links.T)), (len(ontology.ids),) * 2)
    knot, cycles = connected_components(graph, connection="strong")[1].tolist(), dict[int, list[int]]()
    for term, parents in enumerate(ontology.parents):
        if any(knot[parent] == knot[term] for parent in parents):
            cycles.setdefault(knot[term], []).append(term)
        ontology.parents[term] = sorted({other for other in parents if knot[other] != knot[term] or other < term})
    return list(cycles.values())


def _keep_nearest_parents(source: object, ontology: Ontology) -> None:
    """Some files list remoter ancestors as parents too, which would make them one link away."""
    for depth, terms in enumerate(_levels(ontology.parents)):
        if depth > MAX_DEPTH:
            cause = f"{source} has {ontology.ids[terms[0]]} more than {MAX_DEPTH} links deep, which is the limit."
            raise InputError(cause, "Check which column holds the parents.")
        for term in terms:
            if len(parents := ontology.parents[term]) > 1:
                remote = {ancestor for parent in parents for ancestor in ontology.above(parent) if ancestor != parent}
                ontology.parents[term] = [parent for parent in parents if parent not in remote]


def _levels(parents: Sequence[Sequence[int]]) -> Iterable[Sequence[int]]:
    """Each term after all its parents."""
    order = TopologicalSorter(dict(enumerate(parents)))
    order.prepare()
    while level := order.get_ready():
        yield level
        order.done(*level)
