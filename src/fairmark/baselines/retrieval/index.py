"""Building an index, and asking it."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fairmark.baselines.retrieval import terms
from fairmark.baselines.retrieval.methods import PARTS, RANDOM, TERMS, Method
from fairmark.baselines.retrieval.reading.index import damaged, read_index
from fairmark.baselines.retrieval.reading.ontology import Ontology
from fairmark.baselines.retrieval.reports import Reports
from fairmark.baselines.retrieval.terms import Aspects
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.io.features import Append

if TYPE_CHECKING:
    from fairmark.baselines.retrieval.gallery import Gallery
    from fairmark.baselines.retrieval.images import ImageSearch, Region

_HALVES = {"present": 1.0, "negated": 0.1}  # two reports that deny the same thing have a little in common
_ASPECT_ARRAYS = ("aspect_words", "aspect_cases")
_DIGITS = 6  # scores then tie, or do not, in single precision too


@dataclass(frozen=True, eq=False)
class Query:
    name: str
    findings: Ints  # [finding, anatomy pathology negated]
    region: Region | None = None
    skips_own: bool = True  # the case of its own name


def store_findings(findings: Ints, cases: int, ontology: Ontology, append: Append, seed: int) -> None:
    from threadpoolctl import threadpool_limits

    append({"findings": findings})
    for negated, half in enumerate(_HALVES):
        with threadpool_limits(1):
            aspects = Aspects.fitted(Reports(findings[findings[:, 3] == negated, :3], cases, ontology), seed)
        for name, array in zip(_ASPECT_ARRAYS, aspects, strict=True):
            append({f"{half}_{name}": array.astype(np.float32, "C")})


class Index:
    """Its cases are in the order of their names, by which TREC's tools break ties."""

    def __init__(self, folder: Path) -> None:
        self.record, self.ontology, self._arrays = read_index(folder)
        try:
            self.cases = pl.Series("document", self.record["cases"], pl.String)
            self._numbers = {case: number for number, case in enumerate(self.record["cases"])}
            findings = self._arrays["findings"]
            self.has_terms, self.has_scans = bool(len(findings)), bool(self.record["scans"])
            self._halves = [
                (
                    Reports(findings[findings[:, 3] == negated, :3], len(self.cases), self.ontology),
                    Aspects(*(self._arrays[f"{half}_{name}"].astype(float) for name in _ASPECT_ARRAYS)),
                )
                for negated, half in enumerate(_HALVES)
            ]
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise damaged(folder, error) from None

    @cached_property
    def gallery(self) -> Gallery:
        from fairmark.baselines.retrieval.gallery import Gallery

        return Gallery(self.record["scans"], self._arrays)

    def answer(self, query: Query, methods: Mapping[str, Method], depth: int, seed: int) -> dict[str, pl.DataFrame]:
        """For each method, `document`, `rank` and `score`."""
        allowed = np.arange(len(self.cases)) != (self._numbers.get(query.name, -1) if query.skips_own else -1)
        search = self._image_search(query, allowed)

        @cache
        def scores(part: str) -> Floats:
            if part == RANDOM:
                random = np.random.default_rng([seed, zlib.crc32(ascii(query.name).encode())])
                return (1 - random.random(len(allowed))) * allowed
            return (self._by_terms(part, query) if PARTS[part] == TERMS else self._by_image(part, search)) * allowed

        return {name: self._ranked(method, scores, depth) for name, method in methods.items()}

    def _image_search(self, query: Query, allowed: Flags) -> ImageSearch | None:
        if not (query.region and allowed[self.gallery.cases].any()):
            return None
        # Loaded only now, as SimpleITK and OpenCV take longer than a search by terms.
        from fairmark.baselines.retrieval.images import ImageSearch

        return ImageSearch(self.gallery, query.region, allowed[self.gallery.cases])

    def _by_image(self, part: str, search: ImageSearch | None) -> Floats:
        scores = np.zeros(len(self.cases))
        if search:
            scores[self.gallery.cases] = search.scores(part)
        return scores

    def _by_terms(self, part: str, query: Query) -> Floats:
        scores = np.zeros(len(self.cases))
        for negated, ((reports, aspects), weight) in enumerate(zip(self._halves, _HALVES.values(), strict=True)):
            if len(pairs := query.findings[query.findings[:, 2] == negated, :2]) and reports.written:
                scores += weight * (BY_TERMS.get(part) or aspects.scores)(reports, pairs)
        return scores

    def _ranked(self, method: Method, scores: Callable[[str], Floats], depth: int) -> pl.DataFrame:
        parts = {part: scores(part) for part in method.weights if scores(part).any()}
        total = sum(parts.values(), np.zeros(len(self.cases)))
        found = np.flatnonzero(total)
        if len(parts) > 1:
            values = method.fused({part: _rounded(array[found]) for part, array in parts.items()})
        else:
            values = total[found]
        values = _rounded(values)
        kept = np.flatnonzero(values >= np.partition(values, -depth)[-depth]) if len(values) > depth else slice(None)
        found, values = found[kept], values[kept]
        order = np.lexsort((found, values))[::-1][:depth]
        return pl.DataFrame(
            {"document": self.cases[found[order]], "rank": 1 + np.arange(len(order)), "score": values[order]}
        )


BY_TERMS: Mapping[str, Callable[[Reports, Ints], Floats]] = {
    "choi-terms": terms.choi,
    "jimenez-terms": terms.jimenez,
    "spanier": terms.spanier,
    "zhang-tfidf": terms.tf_idf,
    "bm25": terms.bm25,
    "jaccard": terms.jaccard,
    "expected-jaccard": terms.expected_jaccard,
}


def _rounded(values: Floats) -> Floats:
    return pl.Series(values, dtype=pl.Float64).round_sig_figs(_DIGITS).to_numpy()
