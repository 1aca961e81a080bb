"""The retrieval metrics, in ir_measures' spelling. A formula gives a value for every topic."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats, Ints
from fairmark.core.catalogue import Catalogue, Formula
from fairmark.core.combine import geometric_mean_over_cases, share
from fairmark.core.errors import InputError
from fairmark.core.metric import Metric, Parameter
from fairmark.tasks.retrieval import graded
from fairmark.tasks.retrieval.ranking import JudgedRanking

CATALOGUE = Catalogue("retrieval", case="topic", order=3)
DEFAULTS = ("map", "gm_map", "bpref", "Rprec", "P@10", "P@30")

_TREC = "Buckley and Voorhees, 2005"
_SET = "van Rijsbergen, 1979"
_SMOOTHING = 0.00001  # of infAP

_DEPTH = Parameter(
    "cutoff",
    None,
    "The number of top ranks that count, as in `map@100`. Without `@`, all ranks count.",
    bounds=(1, 1e9),
    whole=True,
    place="at",
    quiet=True,
)
_CUTOFF = replace(_DEPTH, sentence="The number of top ranks that count, as in `P@10`.", required=True)
_REL = Parameter("rel", 1, "The lowest grade that is relevant, as in `map(rel=2)`.", whole=True, quiet=True)
_JUDGED_ONLY = Parameter(
    "judged_only",
    "false",
    "If `true`, unjudged documents are removed from the run first, which makes the run look better.",
    ("false", "true"),
    quiet=True,
)
_BINARY = (_REL, _JUDGED_ONLY)


def _metric(name: str, source: str, *parameters: Parameter, **fields: Any) -> Callable[[Formula], Formula]:
    return CATALOGUE.declare(
        name, source=source, parameters=parameters, direction="higher", best=1.0, worst=0.0, **fields
    )


def level_of(metric: Metric) -> int:
    """The lowest grade that counts for it."""
    level = metric.settings.get("rel")
    return 1 if level is None else int(level)


def values_of(metric: Metric, ranking: JudgedRanking) -> Floats:
    """[topic]. `rel` and `judged_only` are applied to the ranking here, so formulas need not handle them."""
    settings: dict[str, Any] = dict(metric.settings)
    if settings.pop("judged_only", None) == "true":
        ranking = ranking.condensed()
    if _REL in metric.definition.parameters:
        ranking = ranking.at_level(settings.pop("rel"))
    assert metric.definition.formula
    return metric.definition.formula(ranking, **settings)


@_metric("map", _TREC, _DEPTH, *_BINARY, aliases=("AP", "map_cut", "average_precision", "mean_average_precision"))
def average_precision(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    """Average precision: the sum of the precisions at the ranks of the relevant documents, divided by the number
    R of all relevant documents."""
    return share(summed_precisions(ranking, cutoff), ranking.relevant)


@_metric("gm_map", "Robertson, 2006", _DEPTH, *_BINARY, combine=geometric_mean_over_cases, aliases=("gmap",))
def _gm_map(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    """The geometric mean of average precision over topics, where a value below 0.00001 counts as 0.00001.
    It gives more weight to the topics on which a run fails."""
    return average_precision(ranking, cutoff)


@_metric("bpref", "Buckley and Voorhees, 2004", _REL)
def bpref(ranking: JudgedRanking) -> Floats:
    """How seldom a judged non-relevant document is ranked above a relevant one. Each retrieved relevant document adds
    (1 - min(n, R) / min(N, R)) / R, where n of the N judged non-relevant ones are ranked above it."""
    # Unjudged documents play no part, which is what makes bpref fit for shallow pools.
    hits, judged = ranking.hits, ranking.judged
    above = judged.above(judged.grade < ranking.level)[judged.grade >= ranking.level]
    relevant, nonrelevant = ranking.relevant[hits.topic], ranking.nonrelevant[hits.topic]
    return share(hits.sum(1 - share(np.minimum(above, relevant), np.minimum(nonrelevant, relevant))), ranking.relevant)


@_metric("gm_bpref", "trec_eval", _REL, combine=geometric_mean_over_cases)
def _gm_bpref(ranking: JudgedRanking) -> Floats:
    """The geometric mean of `bpref` over topics, with the same floor as `gm_map`."""
    return bpref(ranking)


@_metric("Rprec", _TREC, *_BINARY, aliases=("r_prec", "rprecision", "r_precision"))
def r_precision(ranking: JudgedRanking, multiple: float = 1) -> Floats:
    """Precision at rank R, where R is the number of relevant documents."""
    cutoff = _nearly_ceiling(multiple * ranking.relevant)
    return share(ranking.hits.top(cutoff).count, cutoff)


@_metric("P", _TREC, _CUTOFF, *_BINARY, aliases=("precision",))
def precision(ranking: JudgedRanking, cutoff: int) -> Floats:
    """Precision: the share of the top ranks that hold a relevant document. If a run is too short, its empty ranks
    count as not relevant."""
    return ranking.hits.top(cutoff).count / cutoff


@_metric("R", _TREC, _CUTOFF, *_BINARY, aliases=("recall",))
def recall(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    """Recall: the share of the relevant documents that are in the top ranks."""
    return share(ranking.hits.top(cutoff).count, ranking.relevant)


@_metric("RR", "Voorhees, 1999", _DEPTH, *_BINARY, aliases=("MRR", "recip_rank"))
def reciprocal_rank(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    """Reciprocal rank: 1 divided by the rank of the first relevant document, or 0 if there is none."""
    hits = ranking.hits.top(cutoff)
    return hits.sum((hits.ordinal == 1) / hits.rank)


@_metric("success", "trec_eval", _CUTOFF, *_BINARY, aliases=("hit_rate",))
def success(ranking: JudgedRanking, cutoff: int) -> Floats:
    """1 if the top ranks hold a relevant document, and 0 if not."""
    return (ranking.hits.top(cutoff).count > 0).astype(float)


@_metric(
    "nDCG",
    "Järvelin and Kekäläinen, 2002",
    _DEPTH,
    Parameter("dcg", "log2", "`log2`: the gain is the grade. `exp-log2`: it is 2^grade - 1.", ("log2", "exp-log2")),
    _JUDGED_ONLY,
    aliases=("ndcg_cut",),
)
def _ndcg(ranking: JudgedRanking, cutoff: int | None, dcg: str) -> Floats:
    """Normalised discounted cumulative gain: the sum of gain / log2(rank + 1), divided by the same sum for the ideal
    ranking of the judged documents."""
    return graded.ndcg(ranking, cutoff, graded.LINEAR if dcg == "log2" else graded.EXPONENTIAL)


@_metric("judged", "ir_measures", _DEPTH, merit=False)
def judged_share(ranking: JudgedRanking, cutoff: int | None = None) -> Floats:
    """The share of the documents in the top ranks that are judged. It shows how far the other metrics can be trusted,
    not how good a run is. So runs are ranked by it only when `rank -m` names it."""
    return share(ranking.judged.top(cutoff).count, ranking.retrieved.clip(0, cutoff))


@_metric(
    "IPrec",
    _TREC,
    Parameter("recall", None, "The recall to reach, as in `IPrec@0.5`.", bounds=(0, 1), required=True, place="at"),
    *_BINARY,
    aliases=("iprec_at_recall",),
)
def interpolated_precision(ranking: JudgedRanking, recall: float) -> Floats:
    """Interpolated precision: the best precision at any rank that reaches the given recall, or 0 if none does. To
    reach recall c with R relevant documents, trec_eval 9 needs cR + 0.9 of them, rounded down. trec_eval 10 needs cR,
    rounded to the nearest whole number with halves up.
    """
    exact = recall * ranking.relevant
    needed = _nearly_ceiling(exact) if ranking.version == 9 else np.floor(exact) + (exact % 1 >= 0.5)
    hits, best = ranking.hits, np.zeros(ranking.topics)
    np.maximum.at(best, hits.topic, (hits.ordinal >= needed[hits.topic]) * (hits.ordinal / hits.rank))
    return best


@_metric("infAP", "Yilmaz and Aslam, 2006", _REL)
def inferred_average_precision(ranking: JudgedRanking) -> Floats:
    """Inferred average precision, for a pool of which only a random sample was judged. A negative grade marks a
    document that is in the pool but was not judged."""
    # The pool's documents above a hit are taken to be relevant as often as the judged ones among them.
    hits, pooled = ranking.hits, ranking.pooled
    is_hit = pooled.grade >= ranking.level
    judged, relevant = pooled.above(pooled.grade >= 0)[is_hit], hits.ordinal - 1
    in_pool = share(pooled.ordinal[is_hit] - 1, hits.rank - 1)
    above = (hits.rank - 1) / hits.rank * in_pool * ((relevant + _SMOOTHING) / (judged + 2 * _SMOOTHING))
    return share(hits.sum(1 / hits.rank + above), ranking.relevant)


@_metric(
    "ERR",
    "Chapelle et al., 2009",
    _CUTOFF,
    Parameter("max_grade", 4, "The highest possible grade.", bounds=(1, 40), whole=True),
    _JUDGED_ONLY,
)
def expected_reciprocal_rank(ranking: JudgedRanking, cutoff: int, max_grade: int) -> Floats:
    """The expected reciprocal of the rank at which a reader stops. The reader stops at a document with probability
    (2^grade - 1) / 2^max_grade."""
    judged = ranking.judged.top(cutoff)
    stops = graded.EXPONENTIAL(judged.grade) / 2**max_grade
    passed = np.log1p(-stops)
    return judged.sum(np.exp(judged.running(passed) - passed) * stops / judged.rank)


@_metric(
    "RBP",
    "Moffat and Zobel, 2008",
    Parameter("p", None, "The probability that a reader continues, as in `RBP(p=0.8)`.", bounds=(0, 1), required=True),
    Parameter("rel", None, "If set, the gain is 1 from this grade up, and 0 below it.", whole=True, quiet=True),
    _JUDGED_ONLY,
)
def _rank_biased_precision(ranking: JudgedRanking, p: float, rel: int | None) -> Floats:
    """Rank-biased precision: (1 - p) times the sum of each gain times p^(rank - 1). The gain is the grade divided
    by the topic's highest grade."""
    if rel is not None:
        ranking = replace(ranking, grade=(ranking.grade >= rel).astype(float))
    return graded.rank_biased_precision(ranking, p)


@_metric("SetP", _SET, *_BINARY, aliases=("set_P",))
def set_precision(ranking: JudgedRanking) -> Floats:
    """The share of all retrieved documents that are relevant."""
    return share(ranking.hits.count, ranking.retrieved)


@_metric("SetR", _SET, _REL, aliases=("set_recall",))
def _set_recall(ranking: JudgedRanking) -> Floats:
    """The share of the relevant documents that are retrieved at any rank."""
    return recall(ranking)


@_metric("SetF", _SET, Parameter("beta", 1, "The weight of recall."), *_BINARY, aliases=("set_F",))
def set_f(ranking: JudgedRanking, beta: float = 1) -> Floats:
    """(beta + 1) P R / (beta P + R), where P is `SetP` and R is `SetR`. As in trec_eval, beta is not squared."""
    p, r = set_precision(ranking), recall(ranking)
    return share((beta + 1) * p * r, beta * p + r)


@_metric("SetAP", "trec_eval", *_BINARY, aliases=("set_map",))
def set_average_precision(ranking: JudgedRanking) -> Floats:
    """`SetP` times `SetR`."""
    return share(ranking.hits.count**2, ranking.retrieved * ranking.relevant)


def summed_precisions(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    hits = ranking.hits.top(cutoff)
    return hits.sum(hits.ordinal / hits.rank)


def _nearly_ceiling(exact: NDArray[Any]) -> Ints:
    """trec_eval's way from a share of R to a count. 0.7 x 3 is slightly under 2.1, and so gives 2."""
    return (exact + 0.9).clip(0, 2**62).astype(np.int64)


def check_grades(metrics: Iterable[Metric], top: float, source: str) -> None:
    """Refuse judgements whose highest grade is past a metric's scale."""
    for metric in metrics:
        scale = metric.settings.get("max_grade") or (100 if metric.settings.get("dcg") == "exp-log2" else None)
        if scale and top > float(scale):
            mend = "Use plain nDCG." if "dcg" in metric.settings else "State the scale, as in ERR(max_grade=5)@20."
            raise InputError(f"{source} has the grade {top:.0f}, and {metric} allows none above {scale}.", mend)
