"""The retrieval metrics, in ir_measures' spelling. A formula gives a value for every topic."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue, Formula
from fairmark.core.combine import geometric_mean_over_cases
from fairmark.core.errors import InputError
from fairmark.core.metric import Metric, Parameter
from fairmark.tasks.retrieval import binary, graded
from fairmark.tasks.retrieval.ranking import JudgedRanking

CATALOGUE = Catalogue("retrieval", case="topic")
DEFAULTS = ("map", "gm_map", "bpref", "Rprec", "P@10", "P@30")

_TREC = "Buckley and Voorhees, 2005"
_SET = "van Rijsbergen, 1979"

_DEPTH = Parameter(
    "cutoff",
    None,
    "Only so many ranks count, as in `map@100`. Without `@`, all do.",
    bounds=(1, 1e9),
    whole=True,
    place="at",
    quiet=True,
)
_CUTOFF = replace(_DEPTH, sentence="Only so many ranks count, as in `P@10`.", required=True)
_REL = Parameter("rel", 1, "The lowest grade that is relevant, as in `map(rel=2)`.", whole=True, quiet=True)
_JUDGED_ONLY = Parameter(
    "judged_only",
    "false",
    "`true`: unjudged documents are taken out of the run first, which flatters it.",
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
    """[topic]. `rel` and `judged_only` change what a formula is shown, and so need no word in it."""
    settings: dict[str, Any] = dict(metric.settings)
    if settings.pop("judged_only", None) == "true":
        ranking = ranking.condensed()
    if _REL in metric.definition.parameters:
        ranking = ranking.at_level(settings.pop("rel"))
    assert metric.definition.formula
    return metric.definition.formula(ranking, **settings)


@_metric("map", _TREC, _DEPTH, *_BINARY, aliases=("AP", "map_cut", "average_precision", "mean_average_precision"))
def _map(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    """Average precision: the sum of the precisions at the ranks of the relevant documents, over the number R of all
    relevant documents."""
    return binary.average_precision(ranking, cutoff)


@_metric("gm_map", "Robertson, 2006", _DEPTH, *_BINARY, combine=geometric_mean_over_cases, aliases=("gmap",))
def _gm_map(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    """Average precision, with topics combined by their geometric mean, in which none counts as less than 0.00001.
    It stresses the topics on which a run fails."""
    return binary.average_precision(ranking, cutoff)


@_metric("bpref", "Buckley and Voorhees, 2004", _REL)
def _bpref(ranking: JudgedRanking) -> Floats:
    """How seldom a judged non-relevant document is ranked above a relevant one. Each retrieved relevant document adds
    (1 - min(n, R) / min(N, R)) / R, where n of the N judged non-relevant ones stand above it."""
    return binary.bpref(ranking)


@_metric("gm_bpref", "trec_eval", _REL, combine=geometric_mean_over_cases)
def _gm_bpref(ranking: JudgedRanking) -> Floats:
    """`bpref`, with topics combined as for `gm_map`."""
    return binary.bpref(ranking)


@_metric("Rprec", _TREC, *_BINARY, aliases=("r_prec", "rprecision", "r_precision"))
def _r_precision(ranking: JudgedRanking) -> Floats:
    """Precision at rank R, where R is the number of relevant documents."""
    return binary.r_precision(ranking)


@_metric("P", _TREC, _CUTOFF, *_BINARY, aliases=("precision",))
def _precision(ranking: JudgedRanking, cutoff: int) -> Floats:
    """The share of the first ranks that hold a relevant document. Ranks that a short run leaves empty count."""
    return binary.precision(ranking, cutoff)


@_metric("R", _TREC, _CUTOFF, *_BINARY, aliases=("recall",))
def _recall(ranking: JudgedRanking, cutoff: int) -> Floats:
    """The share of the relevant documents that stand in the first ranks."""
    return binary.recall(ranking, cutoff)


@_metric("RR", "Voorhees, 1999", _DEPTH, *_BINARY, aliases=("MRR", "recip_rank"))
def _reciprocal_rank(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    """1 over the rank of the first relevant document, and 0 without one."""
    return binary.reciprocal_rank(ranking, cutoff)


@_metric("success", "trec_eval", _CUTOFF, *_BINARY, aliases=("hit_rate",))
def _success(ranking: JudgedRanking, cutoff: int) -> Floats:
    """1 if the first ranks hold a relevant document, and 0 if not."""
    return binary.success(ranking, cutoff)


@_metric(
    "nDCG",
    "Järvelin and Kekäläinen, 2002",
    _DEPTH,
    Parameter("dcg", "log2", "`log2`: the gain is the grade. `exp-log2`: it is 2^grade - 1.", ("log2", "exp-log2")),
    _JUDGED_ONLY,
    aliases=("ndcg_cut",),
)
def _ndcg(ranking: JudgedRanking, cutoff: int | None, dcg: str) -> Floats:
    """The sum of each gain over log2(rank + 1), as a share of that sum for the best ranking of the judged documents."""
    return graded.ndcg(ranking, cutoff, graded.LINEAR if dcg == "log2" else graded.EXPONENTIAL)


@_metric("judged", "ir_measures", _DEPTH, merit=False)
def _judged(ranking: JudgedRanking, cutoff: int | None) -> Floats:
    """The share of the documents in the first ranks that are judged. It tells how far the other metrics can be trusted
    for a run, and not how good the run is; so it is ranked only when `rank -m` names it."""
    return binary.judged_share(ranking, cutoff)


@_metric(
    "IPrec",
    _TREC,
    Parameter("recall", None, "The recall to reach, as in `IPrec@0.5`.", bounds=(0, 1), required=True, place="at"),
    *_BINARY,
    aliases=("iprec_at_recall",),
)
def _interpolated_precision(ranking: JudgedRanking, recall: float) -> Floats:
    """Interpolated precision: the best precision from the rank that reaches a recall on, and 0 if none does."""
    return binary.interpolated_precision(ranking, recall)


@_metric("infAP", "Yilmaz and Aslam, 2006", _REL)
def _inferred_average_precision(ranking: JudgedRanking) -> Floats:
    """Average precision, estimated from a pool of which a random sample was judged. A negative grade marks a document
    of the pool that was not."""
    return binary.inferred_average_precision(ranking)


@_metric(
    "ERR",
    "Chapelle et al., 2009",
    _CUTOFF,
    Parameter("max_grade", 4, "The top of the scale of grades.", bounds=(1, 40), whole=True),
    _JUDGED_ONLY,
)
def _expected_reciprocal_rank(ranking: JudgedRanking, cutoff: int, max_grade: int) -> Floats:
    """The expected reciprocal rank at which a reader stops, who does so at each document with the chance
    (2^grade - 1) / 2^max_grade."""
    return graded.expected_reciprocal_rank(ranking, cutoff, max_grade)


@_metric(
    "RBP",
    "Moffat and Zobel, 2008",
    Parameter("p", None, "The chance that a reader goes on, as in `RBP(p=0.8)`.", bounds=(0, 1), required=True),
    Parameter("rel", None, "With it, a grade from there up gains 1, and any other 0.", whole=True, quiet=True),
    _JUDGED_ONLY,
)
def _rank_biased_precision(ranking: JudgedRanking, p: float, rel: int | None) -> Floats:
    """Rank-biased precision: (1 - p) times the sum of each gain times p^(rank - 1). The gain is the grade over the
    topic's highest."""
    if rel is not None:
        ranking = replace(ranking, grade=(ranking.grade >= rel).astype(float))
    return graded.rank_biased_precision(ranking, p)


@_metric("SetP", _SET, *_BINARY, aliases=("set_P",))
def _set_precision(ranking: JudgedRanking) -> Floats:
    """The share of all retrieved documents that are relevant."""
    return binary.set_precision(ranking)


@_metric("SetR", _SET, _REL, aliases=("set_recall",))
def _set_recall(ranking: JudgedRanking) -> Floats:
    """The share of the relevant documents that are retrieved at any rank."""
    return binary.recall(ranking)


@_metric("SetF", _SET, Parameter("beta", 1, "The weight of recall."), *_BINARY, aliases=("set_F",))
def _set_f(ranking: JudgedRanking, beta: float) -> Floats:
    """(beta + 1) P R / (beta P + R), of `SetP` and `SetR`. As in trec_eval, beta is not squared."""
    return binary.set_f(ranking, beta)


@_metric("SetAP", "trec_eval", *_BINARY, aliases=("set_map",))
def _set_average_precision(ranking: JudgedRanking) -> Floats:
    """`SetP` times `SetR`."""
    return binary.set_average_precision(ranking)


def check_grades(metrics: Iterable[Metric], top: float, source: str) -> None:
    """Refuse judgements whose highest grade is past a metric's scale."""
    for metric in metrics:
        scale = metric.settings.get("max_grade") or (100 if metric.settings.get("dcg") == "exp-log2" else None)
        if scale and top > float(scale):
            mend = "Use plain nDCG." if "dcg" in metric.settings else "State the scale, as in ERR(max_grade=5)@20."
            raise InputError(f"{source} has the grade {top:.0f}, and {metric} takes none above {scale}.", mend)
