"""Each word's average precision over its ranking of the images, as scikit-learn defines it.

A *level* is a score that a true image has. Images of equal score enter together, and those without a score enter last.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.core.combine import ALL, divide
from fairmark.core.tallies import Influence, OfTallies, Tallies
from fairmark.tasks.annotation.evidence import EvidenceArrays, arrays_of

if TYPE_CHECKING:
    from fairmark.core.metric import Metric
    from fairmark.core.scores import Scores


class _Ranking:
    """One word's scored or true images that were judged, each with a depth: the lower, the higher its score."""

    def __init__(self, arrays: EvidenceArrays, word: int, *, as_ranks: bool = False) -> None:
        images, judged, true, scores = arrays.column(word)
        self.unjudged, kept = images[~judged], slice(None) if judged.all() else judged
        self.images, self.true, self.depths = images[kept], true[kept], -scores[kept]
        if as_ranks:
            ranks = np.sort(self.depths).searchsorted(self.depths, "right")
            self.depths = np.where(self.depths == np.inf, np.inf, ranks)


def _levels(rankings: Sequence[_Ranking]) -> Floats:
    """The last is that of the images without a score."""
    return np.unique(np.concatenate([[np.inf], *(ranking.depths[ranking.true] for ranking in rankings)]))


def _tallies(scores: Scores, algorithms: Sequence[str], metric: Metric) -> Tallies:
    """Counters by [true or any, level] of the images that enter there, and then one of all images.

    Nearly all images enter at a word's last level, so its second counter holds the unjudged ones instead.
    Two algorithms' scores need not share a scale, so it is their ranks that are exchanged.
    """
    by_algorithm = [arrays_of(scores, algorithm) for algorithm in algorithms]
    words, starts = by_algorithm[0].words, [0]
    if not words:  # in a stratum of blank images
        return Tallies((ALL,), 1, [(np.zeros(0, int),) * 2] * len(by_algorithm), lambda counters: counters + np.nan)
    pieces: list[list[tuple[Ints, Ints]]] = [[] for _ in by_algorithm]
    for word in range(len(words)):
        rankings = [_Ranking(arrays, word, as_ranks=len(by_algorithm) > 1) for arrays in by_algorithm]
        levels, start = _levels(rankings), starts[-1]
        last = start + len(levels) - 1
        for parts, ranking in zip(pieces, rankings, strict=True):
            entries = start + levels.searchsorted(ranking.depths)
            parts.append((2 * entries[ranking.true], ranking.images[ranking.true]))
            parts.append((2 * entries[entries < last] + 1, ranking.images[entries < last]))
            parts.append((np.full(len(ranking.unjudged), 2 * last + 1), ranking.unjudged))
        starts.append(last + 1)
    for parts, arrays in zip(pieces, by_algorithm, strict=True):
        parts.append((np.full(arrays.attempted.sum(), 2 * starts[-1]), np.flatnonzero(arrays.attempted)))
    additions = [(np.concatenate([c for c, _ in parts]), np.concatenate([i for _, i in parts])) for parts in pieces]
    return Tallies((*words, ALL), 2 * starts[-1] + 1, additions, _from_counters(starts))


def _from_counters(starts: Sequence[int]) -> Callable[[Floats], Floats]:
    """`starts` has the number of each word's first level, and then that of all levels."""
    firsts, lasts, sizes = np.array(starts[:-1], int), np.array(starts[1:], int) - 1, np.diff(starts)

    def running(entering: Floats) -> Floats:
        sums = entering.cumsum(axis=0)
        return sums - np.repeat(sums[firsts] - entering[firsts], sizes, axis=0)

    def finish(counters: Floats) -> Floats:
        true, entering = counters[:-1:2], counters[1::2]
        found, seen = running(true), running(entering)
        seen[lasts] = counters[-1] - entering[lasts]
        values = divide(np.add.reduceat(true * found / np.maximum(seen, 1), firsts), found[lasts])
        return np.vstack([values, divide(np.nansum(values, axis=0), (found[lasts] > 0).sum(axis=0))])

    return finish


class _AveragePrecision(OfTallies):
    def __call__(self, scores: Scores, algorithm: str, metric: Metric, weights: Floats) -> dict[str, Floats]:
        """Within chosen images the counters follow from a sort, with no list of what each image adds."""
        arrays = arrays_of(scores, algorithm)
        if not arrays.words or len(weights) > 1 or not np.isin(weights, (0, 1)).all():
            return super().__call__(scores, algorithm, metric, weights)
        chosen, counters, starts = weights[0] == 1, [], [0]
        takes_all = chosen.all()
        for ranking in (_Ranking(arrays, word) for word in range(len(arrays.words))):
            levels, kept = _levels([ranking]), slice(None) if takes_all else chosen[ranking.images]
            depths, true = ranking.depths[kept], ranking.true[kept]
            reached = np.array([np.sort(some).searchsorted(levels, "right") for some in (depths[true], depths)])
            entering = np.diff(reached, prepend=0)
            entering[1, -1] = np.count_nonzero(chosen[ranking.unjudged])
            counters.append(entering.T.ravel())
            starts.append(starts[-1] + len(levels))
        sums = np.concatenate([*counters, [np.count_nonzero(chosen & arrays.attempted)]], dtype=float)
        return dict(zip((*arrays.words, ALL), _from_counters(starts)(sums[:, None]), strict=True))


def _left_out(ranking: _Ranking, chosen: Flags) -> tuple[float, Floats]:
    """The word's value, and [image] its value without that one."""
    levels = _levels([ranking])
    entries, is_true, is_judged = np.full(len(chosen), len(levels) - 1), np.zeros(len(chosen), bool), chosen.copy()
    entries[ranking.images], is_true[ranking.images] = levels.searchsorted(ranking.depths), ranking.true
    is_judged[ranking.unjudged] = False
    true, entering = (np.bincount(entries, flags, len(levels)) for flags in (is_true & chosen, is_judged))
    found, seen = true.cumsum(), entering.cumsum()
    terms, fewer = true * found / np.maximum(seen, 1), np.maximum(seen - 1, 1)
    above = terms.cumsum() - terms

    def from_there(values: Floats) -> Floats:
        return values[::-1].cumsum()[::-1]

    less_a_false = divide(above + from_there(true * found / fewer), found[-1:].repeat(len(levels)))
    less_a_true = divide(above + from_there(true * (found - 1) / fewer) - (found - 1) / fewer, found[-1:] - 1)
    value = terms.sum() / found[-1] if found[-1] else np.nan
    return value, np.where(is_judged, np.where(is_true, less_a_true[entries], less_a_false[entries]), value)


def _influence(scores: Scores, algorithm: str, metric: Metric, chosen: Flags) -> Influence:
    arrays = arrays_of(scores, algorithm)
    changes, values = np.zeros((len(arrays.words) + 1, len(chosen))), np.empty(len(arrays.words))
    sums, counted = np.zeros((2, len(chosen)))
    for word in range(len(arrays.words)):
        values[word], without = _left_out(_Ranking(arrays, word), chosen & arrays.attempted)
        changes[word] = np.nan_to_num(values[word] - without)
        sums += np.nan_to_num(without)
        counted += ~np.isnan(without)
    changes[-1] = np.nan_to_num(np.nansum(values) / max(1, (~np.isnan(values)).sum()) - divide(sums, counted))
    carriers = np.append(arrays.by_word(chosen)[2], 0).astype(int)
    return Influence(changes, carriers, carriers)


def _spread(scores: Scores, algorithm: str, chosen: Flags) -> Floats:
    values = AVERAGE_PRECISION(scores, algorithm, scores.metrics[0], chosen[None].astype(float))
    return np.concatenate(list(values.values()))[:-1]


AVERAGE_PRECISION = _AveragePrecision(_tallies, _influence, _spread)
