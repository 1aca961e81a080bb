"""From the parts that the inputs give to one `Scores` for each collection, with no cell left unexplained."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from fairmark.core.columns import COLLECTION
from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.metric_names import MetricNames
from fairmark.core.scores import Scores
from fairmark.core.selection import select
from fairmark.core.strata import find_stratum, gather_strata, near_duplicates
from fairmark.core.task import Listing
from fairmark.formats.scores.part import Part
from fairmark.ranking.gathering.collections import sort_into_collections
from fairmark.ranking.gathering.definitions import check_conventions, comparable_metrics
from fairmark.ranking.gathering.merging import merge
from fairmark.ranking.gathering.missing import settle_missing


@dataclass(frozen=True)
class Gatherer:
    names: MetricNames
    conventions: Callable[[Scores], Mapping[str, str]]
    worst: Mapping[str | None, float]  # by metric, and under None for those that have no worst value of their own
    partial: bool = False
    cases: Listing | None = None
    algorithms: Listing | None = None

    def gather(self, parts: Sequence[Part]) -> tuple[list[Scores], list[Problem]]:
        """The collections, and what was met on the way. That is kept among the first one's problems too."""
        sorted_parts, problems = sort_into_collections(parts)
        problems += filter(self._is_of_the_listed, (p for part in parts if not part.own for p in part.scores.problems))
        self._check_lists(parts)
        self._check_worst(parts)
        collections = []
        for name, members in sorted_parts.items():
            check_conventions(members, self.conventions)
            if scores := self._listed(merge(members)):
                scores = self._settled(scores, members, problems)
                if name is not None and not find_stratum(COLLECTION, scores.strata):
                    column = np.full(scores.values.shape[:2], name, object)
                    scores = replace(scores, strata={COLLECTION: column, **scores.strata})
                collections.append(scores)
        if not collections:
            raise InputError("None of the listed algorithms has any of the listed cases.", "Check the two lists.")
        problems = list(dict.fromkeys(problems))
        collections[0] = replace(collections[0], problems=tuple(dict.fromkeys([*collections[0].problems, *problems])))
        return collections, problems

    def ranked_metrics(self, collections: Sequence[Scores]) -> tuple[str, ...]:
        """Those that -m names, as the scores spell them."""
        held = {self.names.key(str(metric)): str(metric) for scores in collections for metric in scores.metrics}
        if lacking := [name for name in self.names.asked if self.names.key(name) not in held]:
            raise InputError(f"The scores hold no {some(lacking)}.", f"Choose among {some(held.values(), 20)}.")
        return tuple(held[self.names.key(name)] for name in self.names.asked)

    def _settled(self, scores: Scores, members: Sequence[Part], problems: list[Problem]) -> Scores:
        kept = comparable_metrics(scores, members, self.names, problems, partial=self.partial)
        # A lone result keeps the metrics that are not ranked, so that writing it again loses nothing.
        if len(members) > 1 or not members[0].own:
            scores = select(scores, metrics=kept)
        if not members[0].own:
            problems += near_duplicates({name: np.asarray(column) for name, column in scores.strata.items()})
        worst = {name and self.names.key(name): value for name, value in self.worst.items()}
        return settle_missing(scores, worst, problems, partial=self.partial)

    def _check_worst(self, parts: Sequence[Part]) -> None:
        held = {self.names.key(str(metric)): metric for part in parts for metric in part.scores.metrics}
        for name, value in self.worst.items():
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"--worst cannot be {value!r}.", "Give a number, such as the image's diagonal.")
            if name is not None and self.names.key(name) not in held:
                raise InputError(f"--worst names {name}, which is not ranked.", f"Choose among {some(held.values())}.")

    def _check_lists(self, parts: Sequence[Part]) -> None:
        for listing, kind in ((self.cases, "cases"), (self.algorithms, "algorithms")):
            known = dict.fromkeys(name for part in parts for name in getattr(part.scores, kind))
            if listing:
                listing.check_header(known.__contains__)
                if strays := [name for name in listing.rows if name not in known]:
                    raise InputError(
                        f"{listing.source}, line {listing.lines[strays[0]]}: "
                        f"the scores hold no {with_nearest(strays, known, 5)}.",
                        "Correct the name, or delete the row.",
                    )

    def _listed(self, scores: Scores) -> Scores | None:
        """The cases and algorithms that the lists name, with their further columns as strata."""
        if not (self.cases or self.algorithms):
            return scores
        algorithms, cases = (
            [place for place, name in enumerate(names) if listing is None or name in listing.rows]
            for listing, names in ((self.algorithms, scores.algorithms), (self.cases, scores.cases))
        )
        if not (algorithms and cases):
            return None
        scores = select(scores, algorithms=algorithms, cases=cases)
        found = {name: column.tolist() for name, column in scores.strata.items()}
        lists = {"case_list": self.cases, "algorithm_list": self.algorithms}
        strata = gather_strata(scores.algorithms, scores.cases, **lists, found=found)
        return replace(scores, strata=strata, problems=tuple(filter(self._is_of_the_listed, scores.problems)))

    def _is_of_the_listed(self, problem: Problem) -> bool:
        named = (problem.algorithm, self.algorithms), (problem.case, self.cases)
        return all(name is None or listing is None or name in listing.rows for name, listing in named)
