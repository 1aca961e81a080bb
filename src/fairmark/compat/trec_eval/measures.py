"""trec_eval's measures, in the order that it prints them: their names, parameters and groups."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.combine import share
from fairmark.tasks.retrieval import graded, metrics
from fairmark.tasks.retrieval.ranking import JudgedRanking

# How the text after the dot is read. Cutoffs and fractions give a line each; the others join the measure's name.
Takes = Literal["nothing", "cutoffs", "fractions", "points", "worths", "beta", "length", "gains", "persistence", "bias"]


@dataclass(frozen=True)
class Measure:
    name: str
    help: str
    formula: Callable[..., NDArray[Any]] | None = None  # of a ranking and a parameter; none for preferences
    takes: Takes = "nothing"
    default: str = ""
    summary: Literal["mean", "sum", "geometric", "none", "special"] = "mean"
    needs: Literal["qrels", "qrels_jg", "prefs", ""] = "qrels"
    since: int = 9

    @property
    def usage(self) -> str:
        """As -m takes it, with its default parameters."""
        return self.name + (".GRADE=GAIN,..." if self.takes == "gains" else f".{self.default}" * bool(self.default))


def _relative_precision(ranking: JudgedRanking, cutoff: int) -> Floats:
    return share(ranking.hits.top(cutoff).count, np.minimum(cutoff, ranking.relevant))


def _yaap(ranking: JudgedRanking) -> Floats:
    """The log odds of a smoothed average precision (Robertson, 2012)."""
    total = metrics.summed_precisions(ranking, None)
    return np.log((1 + total) / (1 + ranking.relevant - total))


def _binary_gain(ranking: JudgedRanking) -> Floats:
    """trec_eval's binG: a hit is discounted by the misses above it, and not by its rank."""
    hits = ranking.hits
    return share(hits.sum(1 / np.log2(2 + hits.rank - hits.ordinal)), ranking.relevant)


def _unjudged(ranking: JudgedRanking, cutoff: int) -> Floats:
    return (np.minimum(cutoff, ranking.retrieved) - ranking.judged.top(cutoff).count) / cutoff


def _set_relative_precision(ranking: JudgedRanking) -> Floats:
    return share(ranking.hits.count, np.minimum(ranking.retrieved, ranking.relevant))


def _utility(ranking: JudgedRanking, worths: tuple[float, ...], collection: int) -> Floats:
    """`worths` are those of a relevant and another document that is retrieved, then of those that are not."""
    hits, retrieved, relevant = ranking.hits.count, ranking.retrieved, ranking.relevant
    cells = hits, retrieved - hits, relevant - hits, collection + hits - retrieved - relevant
    a, b, c, d = (worth * cell for worth, cell in zip(worths, cells, strict=True))
    return a + b + c + d


def _mean_interpolated(ranking: JudgedRanking, points: tuple[float, ...]) -> NDArray[Any]:
    return np.sum([metrics.interpolated_precision(ranking, point) for point in reversed(points)], axis=0) / len(points)


def _grades(ranking: JudgedRanking, length: int) -> NDArray[Any]:
    marks = [["-"] * size for size in np.minimum(ranking.retrieved, length).tolist()]
    top = ranking.pooled.top(length)
    for topic, rank, grade in zip(top.topic.tolist(), top.rank.tolist(), top.grade.tolist(), strict=True):
        marks[topic][rank - 1] = "." if grade < 0 else ">" if grade > 9 else str(int(grade))
    return np.array([f"'{''.join(row)}'" for row in marks], object)


def _with_gains(formula: Callable[..., NDArray[Any]]) -> Callable[..., NDArray[Any]]:
    return lambda ranking, gain: formula(ranking, gain=gain)


_CUTOFFS = "5,10,15,20,30,100,200,500,1000"
_RECALLS = "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1"
_MULTIPLES = "0.2,0.4,0.6,0.8,1,1.2,1.4,1.6,1.8,2"

_OFFICIAL = (
    Measure("runid", "The tag of the run's last line.", summary="special", needs=""),
    Measure("num_q", "The number of topics in the means.", summary="special", needs=""),
    Measure("num_ret", "Documents retrieved.", lambda ranking: ranking.retrieved, summary="sum"),
    Measure("num_rel", "Documents judged relevant, called R.", lambda ranking: ranking.relevant, summary="sum"),
    Measure("num_rel_ret", "Relevant documents retrieved (hits).", lambda ranking: ranking.hits.count, summary="sum"),
    Measure("map", "Average precision.", metrics.average_precision),
    Measure("gm_map", "The geometric mean of average precision.", metrics.average_precision, summary="geometric"),
    Measure("Rprec", "Precision at rank R.", metrics.r_precision),
    Measure("bpref", "How seldom a judged non-relevant document outranks a relevant one.", metrics.bpref),
    Measure("recip_rank", "1 divided by the rank of the first hit.", metrics.reciprocal_rank),
    Measure(
        "iprec_at_recall", "Interpolated precision at a recall.", metrics.interpolated_precision, "fractions", _RECALLS
    ),
    Measure("P", "Precision at a rank.", metrics.precision, "cutoffs", _CUTOFFS),
)
_FURTHER = (
    Measure(
        "relstring",
        "The grades of the top ranks. A dash means no grade, a dot a negative grade, and > a grade above 9.",
        _grades,
        "length",
        "10",
        "none",
    ),
    Measure("recall", "Recall at a rank.", metrics.recall, "cutoffs", _CUTOFFS),
    Measure("infAP", "Average precision, inferred from a sampled pool.", metrics.inferred_average_precision),
    Measure("gm_bpref", "The geometric mean of bpref.", metrics.bpref, summary="geometric"),
    Measure("Rprec_mult", "Precision at a multiple of R.", metrics.r_precision, "fractions", _MULTIPLES),
    Measure(
        "utility",
        "A weighted sum of four counts: hits, other retrieved, other relevant and all remaining documents.",
        _utility,
        "worths",
        "1,-1,0,0",
    ),
    Measure("11pt_avg", "The mean of iprec_at_recall.", _mean_interpolated, "points", _RECALLS),
    Measure("binG", "Hits, discounted by the misses above them, divided by R.", _binary_gain),
    Measure("G", "Gains, discounted by the lag behind the ideal ranking.", graded.normalised_gain, "gains"),
    Measure("dcg", "Discounted cumulative gain.", _with_gains(graded.dcg), "gains", since=10),
    Measure("ideal_dcg", "The dcg of the ideal ranking.", _with_gains(graded.ideal_dcg), "gains", since=10),
    Measure("ndcg", "Normalised discounted cumulative gain.", _with_gains(graded.ndcg), "gains"),
    Measure("ndcg_rel", "The mean ndcg at the documents that have a gain.", graded.ndcg_at_relevant, "gains"),
    Measure("Rndcg", "The mean ndcg at the ranks where the ideal gain drops.", graded.ndcg_at_levels, "gains"),
    Measure("ndcg_cut", "ndcg at a rank.", graded.ndcg, "cutoffs", _CUTOFFS),
    Measure("map_cut", "Average precision of the hits down to a rank.", metrics.average_precision, "cutoffs", _CUTOFFS),
    Measure(
        "relative_P", "Hits down to a rank, divided by the most possible.", _relative_precision, "cutoffs", _CUTOFFS
    ),
    Measure("success", "1 if there is a hit down to a rank.", metrics.success, "cutoffs", "1,5,10"),
    Measure("set_P", "Precision of all that is retrieved.", metrics.set_precision),
    Measure("set_relative_P", "Hits, divided by the most possible.", _set_relative_precision),
    Measure("set_recall", "Recall of all that is retrieved.", metrics.recall),
    Measure("set_map", "set_P times set_recall.", metrics.set_average_precision),
    Measure(
        "set_F", "The harmonic mean of set_P and set_recall, with a weight for recall.", metrics.set_f, "beta", "1"
    ),
    Measure(
        "num_nonrel_judged_ret",
        "Retrieved documents judged non-relevant.",
        lambda r: r.judged.count - r.hits.count,
        summary="sum",
    ),
)
_SHARES = {
    "simp": "The share of all preferences that is fulfilled",
    "pair": "The share of a pair's preferences that is fulfilled, averaged over pairs",
    "avgjg": "The share of a group's preferences that is fulfilled, averaged over groups",
    "avgjg_Rnonrel": "As prefs_avgjg, with as many non-relevant documents as relevant ones",
}
_SCOPES = {"": "", "_ret": ", where both documents are retrieved", "_imp": ", where either document is retrieved"}
_COUNTS = {
    "poss": "The number of preferences.",
    "ful": "Preferences that are fulfilled.",
    "ful_ret": "Preferences that are fulfilled, with both documents retrieved.",
}
_PREFERENCES = (
    *(Measure(f"prefs_num_prefs_{name}", what, needs="prefs", summary="sum") for name, what in _COUNTS.items()),
    *(
        Measure(f"prefs_{name}{scope}", f"{what}{where}.", needs="prefs")
        for scope, where in _SCOPES.items()
        for name, what in _SHARES.items()
        if name + scope != "avgjg_Rnonrel_imp"
    ),
)
_BY_GROUP = (
    Measure("map_avgjg", "map, averaged over groups.", metrics.average_precision, needs="qrels_jg"),
    Measure("P_avgjg", "P, averaged over groups.", metrics.precision, "cutoffs", _CUTOFFS, needs="qrels_jg"),
    Measure(
        "Rprec_mult_avgjg",
        "Rprec_mult, averaged over groups.",
        metrics.r_precision,
        "fractions",
        _MULTIPLES,
        needs="qrels_jg",
    ),
)
_YAAP = Measure("yaap", "The log odds of a smoothed average precision.", _yaap)
_NEWEST = (
    Measure("rbp", "Rank-biased precision.", graded.rank_biased_precision, "bias", "p=0.9", since=10),
    Measure(
        "rbp_resid",
        "What unjudged documents could add to rbp.",
        graded.rank_biased_residual,
        "persistence",
        "p=0.9",
        since=10,
    ),
    Measure("unj", "The share of the top ranks that is not judged.", _unjudged, "cutoffs", "5,10,20", since=10),
)

MEASURES = {m.name: m for m in (*_OFFICIAL, *_FURTHER, *_PREFERENCES, *_BY_GROUP, _YAAP, *_NEWEST)}
GROUPS = {
    "official": _OFFICIAL,
    "all_trec": tuple(m for m in (*_OFFICIAL, *_FURTHER, *_NEWEST) if m.name not in ("dcg", "ideal_dcg")),
    "set": (*_OFFICIAL[:5], *(m for m in _FURTHER if m.name.startswith(("utility", "set_")))),
    "prefs": (*_OFFICIAL[:2], *_PREFERENCES[:6]),
    "all_prefs": (*_OFFICIAL[:2], *_PREFERENCES),
    "qrels_jg": (*_OFFICIAL[:2], *_BY_GROUP),
}
