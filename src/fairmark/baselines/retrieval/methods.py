"""`choi`, `jimenez` (Jiménez del Toro), `spanier` and `zhang` follow the four teams of VISCERAL's retrieval benchmark.
Its report has only one paragraph on each team. **Every formula and weight here is fairmark's choice**, so these methods
do not reproduce the teams' scores.

Three of them fuse several parts, and each part is also a method of its own. If a topic lacks the input of one part, the
other parts decide. The method `random` is a control.

In a weighted Borda count, tied cases share their points. In a weighted sum, each part's scores are first scaled from 0
to 1. The best case gets 1, and 0 stands for no match by terms, or for the least similar scan.

A run lists only the cases that match at all. A method that finds no case for any topic writes no file.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, some, with_nearest
from fairmark.core.names import bare

TERMS, IMAGE, BOTH = INPUTS = ("terms", "image", "both")
RANDOM = "random"
PARTS = {
    **dict.fromkeys(("choi-terms", "jimenez-terms", "spanier", "zhang-tfidf", "zhang-plsa"), TERMS),
    **dict.fromkeys(("bm25", "jaccard", "expected-jaccard"), TERMS),
    **dict.fromkeys(("choi-image", "jimenez-image", "zhang-bovw", "zhang-feedback"), IMAGE),
}


@dataclass(frozen=True)
class Method:
    weights: Mapping[str, float]  # by part
    by_rank: bool = False

    def on(self, inputs: Iterable[str]) -> Method:
        return Method(
            {part: weight for part, weight in self.weights.items() if PARTS.get(part) in {*inputs, None}}, self.by_rank
        )

    def fused(self, parts: Mapping[str, Floats]) -> Floats:
        """From each part's scores of the same cases, where 0 is no match."""
        votes = [
            self.weights[part] * (_points(scores) if self.by_rank else _scaled(scores, PARTS[part]))
            for part, scores in parts.items()
        ]
        return np.sum(votes, axis=0)


def _points(scores: Floats) -> Floats:
    """Borda's. Tied cases share theirs, where `fairmark fuse` follows a run's order: by terms, most cases tie."""
    _, level, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[level]


def _scaled(scores: Floats, way: str) -> Floats:
    """From 0 to 1. Every scan is somewhat like every other, so there the least like is taken as no match."""
    low, high = scores[scores > 0].min() if way == IMAGE else 0, scores.max()
    return ((scores - low) / (high - low)).clip(0) if high > low else scores / high


METHODS = {
    "choi": Method({"choi-terms": 0.7, "choi-image": 0.3}, by_rank=True),
    "jimenez": Method({"jimenez-terms": 0.7, "jimenez-image": 0.3}),
    "zhang": Method(dict.fromkeys(("zhang-tfidf", "zhang-plsa", "zhang-bovw", "zhang-feedback"), 0.25)),
    **{part: Method({part: 1}) for part in (*PARTS, RANDOM)},
}


def chosen(names: Iterable[str], inputs: set[str], why: str) -> dict[str, Method]:
    """With the parts that these inputs allow. `all` is every one that then does something of its own."""
    known, found = {bare(name): name for name in METHODS}, dict[str, Method]()
    for given in (piece.strip() for text in names for piece in text.split(",")):
        if (plain := bare(given).replace("é", "e")) == "all":
            every = {name: method.on(inputs) for name, method in METHODS.items()}
            found |= {name: left for name, left in every.items() if name in left.weights or len(left.weights) > 1}
        elif plain not in known:
            raise InputError(
                f"There is no method {with_nearest([given], METHODS)}.", f"Choose among {some(METHODS, 20)}."
            )
        elif not (method := METHODS[known[plain]].on(inputs)).weights:
            raise InputError(
                f"{known[plain]} searches by {PARTS[known[plain]]}, and {why}.", "Choose another --method."
            )
        else:
            found[known[plain]] = method
    return found


def inputs_of(given: str) -> set[str]:
    if given not in INPUTS:
        raise InputError(f"--input cannot be '{given}'.", f"Choose among {some(INPUTS)}.")
    return {TERMS, IMAGE} if given == BOTH else {given}
