"""trec_eval's measures, in the order that it prints them: their names, parameters and groups."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairmark.tasks.retrieval import binary, graded
from fairmark.tasks.retrieval.ranking import JudgedRanking

# How the text after the dot is read. Cutoffs and fractions give a line each; the others join the measure's name.
Takes = Literal["nothing", "cutoffs", "fractions", "points", "worths", "beta", "length", "gains", "persistence", "bias"]


@dataclass(frozen=True)
class Measure:
    name: str
    formula: Callable[..., NDArray[Any]] | None = None  # of a ranking and a parameter; none for preferences
    takes: Takes = "nothing"
    default: str = ""
    summary: Literal["mean", "sum", "geometric", "none", "own"] = "mean"
    needs: Literal["qrels", "qrels_jg", "prefs", ""] = "qrels"
    since: int = 9


def _mean_interpolated(ranking: JudgedRanking, points: tuple[float, ...]) -> NDArray[Any]:
    return np.sum([binary.interpolated_precision(ranking, point) for point in reversed(points)], axis=0) / len(points)


def _grades(ranking: JudgedRanking, length: int) -> NDArray[Any]:
    marks = [["-"] * size for size in np.minimum(ranking.retrieved, length).tolist()]
    top = ranking.pooled.top(length)
    for topic, rank, grade in zip(top.topic.tolist(), top.rank.tolist(), top.grade.tolist(), strict=True):
        marks[topic][rank - 1] = "." if grade < 0 else ">" if grade > 9 else str(int(grade))
    return np.array([f"'{''.join(own)}'" for own in marks], object)


def _with_gains(formula: Callable[..., NDArray[Any]]) -> Callable[..., NDArray[Any]]:
    return lambda ranking, gain: formula(ranking, gain=gain)


_CUTOFFS = "5,10,15,20,30,100,200,500,1000"
_RECALLS = "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1"
_MULTIPLES = "0.2,0.4,0.6,0.8,1,1.2,1.4,1.6,1.8,2"

_OFFICIAL = (
    Measure("runid", summary="own", needs=""),
    Measure("num_q", summary="own", needs=""),
    Measure("num_ret", lambda ranking: ranking.retrieved, summary="sum"),
    Measure("num_rel", lambda ranking: ranking.relevant, summary="sum"),
    Measure("num_rel_ret", lambda ranking: ranking.hits.count, summary="sum"),
    Measure("map", binary.average_precision),
    Measure("gm_map", binary.average_precision, summary="geometric"),
    Measure("Rprec", binary.r_precision),
    Measure("bpref", binary.bpref),
    Measure("recip_rank", binary.reciprocal_rank),
    Measure("iprec_at_recall", binary.interpolated_precision, "fractions", _RECALLS),
    Measure("P", binary.precision, "cutoffs", _CUTOFFS),
)
_FURTHER = (
    Measure("relstring", _grades, "length", "10", "none"),
    Measure("recall", binary.recall, "cutoffs", _CUTOFFS),
    Measure("infAP", binary.inferred_average_precision),
    Measure("gm_bpref", binary.bpref, summary="geometric"),
    Measure("Rprec_mult", binary.r_precision, "fractions", _MULTIPLES),
    Measure("utility", binary.utility, "worths", "1,-1,0,0"),
    Measure("11pt_avg", _mean_interpolated, "points", _RECALLS),
    Measure("binG", binary.binary_gain),
    Measure("G", graded.normalised_gain, "gains"),
    Measure("dcg", _with_gains(graded.dcg), "gains", since=10),
    Measure("ideal_dcg", _with_gains(graded.ideal_dcg), "gains", since=10),
    Measure("ndcg", _with_gains(graded.ndcg), "gains"),
    Measure("ndcg_rel", graded.ndcg_at_relevant, "gains"),
    Measure("Rndcg", graded.ndcg_at_levels, "gains"),
    Measure("ndcg_cut", graded.ndcg, "cutoffs", _CUTOFFS),
    Measure("map_cut", binary.average_precision, "cutoffs", _CUTOFFS),
    Measure("relative_P", binary.relative_precision, "cutoffs", _CUTOFFS),
    Measure("success", binary.success, "cutoffs", "1,5,10"),
    Measure("set_P", binary.set_precision),
    Measure("set_relative_P", binary.set_relative_precision),
    Measure("set_recall", binary.recall),
    Measure("set_map", binary.set_average_precision),
    Measure("set_F", binary.set_f, "beta", "1"),
    Measure("num_nonrel_judged_ret", lambda r: r.judged.count - r.hits.count, summary="sum"),
)
_PREFERENCES = (
    *(Measure(f"prefs_num_prefs_{name}", needs="prefs", summary="sum") for name in ("poss", "ful", "ful_ret")),
    *(
        Measure(f"prefs_{name}{scope}", needs="prefs")
        for scope in ("", "_ret", "_imp")
        for name in ("simp", "pair", "avgjg", "avgjg_Rnonrel")
        if name + scope != "avgjg_Rnonrel_imp"
    ),
)
_BY_GROUP = (
    Measure("map_avgjg", binary.average_precision, needs="qrels_jg"),
    Measure("P_avgjg", binary.precision, "cutoffs", _CUTOFFS, needs="qrels_jg"),
    Measure("Rprec_mult_avgjg", binary.r_precision, "fractions", _MULTIPLES, needs="qrels_jg"),
)
_YAAP = Measure("yaap", binary.yaap)
_NEWEST = (
    Measure("rbp", graded.rank_biased_precision, "bias", "p=0.9", since=10),
    Measure("rbp_resid", graded.rank_biased_residual, "persistence", "p=0.9", since=10),
    Measure("unj", binary.unjudged, "cutoffs", "5,10,20", since=10),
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
