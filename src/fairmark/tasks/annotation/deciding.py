"""One metric decides the ranking. It is printed first, and it is chosen so that submissions with scores and submissions
with plain answers are compared fairly. A plain answer is a list of words, or a table of yes and no.

If all submissions are plain answers, `f1` decides, and `precision` and `recall` are ranked too. If any submission has
scores, `map` decides. It needs no threshold, so the submission is not judged at a cut that nobody chose. If all
submissions have scores, `f1`, `precision` and `recall` are ranked as well.

With --top or --threshold, `f1` decides if that cut treats all submissions equally. This is so if every submission has
scores, or if the cut is only a threshold. Plain answers are never cut, so `--top K` treats them equally only if they
give no image more than K words, and give most images exactly K. `--top true` never does, because it tells a submission
with scores how many words each image has.

To compute `map` for a plain answer, the given words share the first place and all other words share the last. Sending
the same answers as two levels of scores gives the same value. Tied images enter `map` together, as in scikit-learn.

A metric that you name with `-m` replaces these rules. `fairmark rank` applies them to results that were scored
separately.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fairmark.core.metric import Metric
from fairmark.core.scores import RANKED, Scores
from fairmark.core.status import Status
from fairmark.tasks.annotation.evidence import arrays_of, main_rows, scored_by
from fairmark.tasks.annotation.metrics import CATALOGUE, RANKED_METRICS

MAP = "map"
CUT_IS_STATED = "cut_is_stated"  # the option that says whether --top or --threshold was given
MIDPOINT = "cut_at_midpoint"  # the option that says whether some scores were cut at a probability of 0.5
OTHER_WORDS = "cut_with_other_words"  # the option that says whether words that the truth lacks took places in the cut


def ranked_metrics(results: Sequence[Scores], held: Iterable[Metric]) -> list[str]:
    """The deciding one first, for all the algorithms of these results together. All have the metrics `held`."""
    with_scores = [scores for scores in results if _scorers(scores)]
    if not with_scores:
        return list(RANKED_METRICS)
    plain = [(scores, name) for scores in results for name in set(scores.algorithms) - _scorers(scores)]
    is_stated = all(scores.options.get(CUT_IS_STATED, True) for scores in with_scores)
    if is_stated and all(_keeps_to_the_cut(scores, name) for scores, name in plain):
        return list(RANKED_METRICS)
    # If the cut limits only some of the entries, a metric that depends on it cannot rank them fairly.
    are_cut = set(RANKED_METRICS) <= set(map(str, held))
    return [MAP, *RANKED_METRICS] if are_cut and not plain else [MAP]


def on_equal_terms(results: Sequence[Scores]) -> list[Scores]:
    """Results that were scored apart, with the metrics that one run of them all would have ranked by."""
    with_scores = [scores for scores in results if _scorers(scores)]
    if len(results) < 2 or not with_scores or not all(map(_has_map, with_scores)):
        return list(results)
    shared: dict[str, object] = {MIDPOINT: any(scores.options.get(MIDPOINT) for scores in results)}
    usual = [MAP], [MAP, *RANKED_METRICS], [*RANKED_METRICS]  # any others were named by a user or a challenge
    if any(list(scores.options.get(RANKED, ())) in usual for scores in with_scores):
        held = [metric for metric in results[0].metrics if all(metric in scores.metrics for scores in results)]
        shared[RANKED] = ranked_metrics(results, held)
    return [replace(_with_map(scores), options={**scores.options, **shared}) for scores in results]


def has_uncut_scores(scores: Scores) -> bool:
    """Whether only `map` has a meaning, as some algorithm's scores were never turned into words."""
    table = main_rows(scores)
    is_map_alone = list(map(str, scores.metrics)) == [MAP]
    return is_map_alone and not _scorers(scores) <= set(table["algorithm"].filter(table["given"]).unique())


def _scorers(scores: Scores) -> set[str]:
    table = main_rows(scores)
    return set(table["algorithm"].filter(table["score"].is_not_null()).unique())


def _keeps_to_the_cut(scores: Scores, algorithm: str) -> bool:
    """Whether plain answers are as many as the cut makes an entry with scores give."""
    top, threshold = scores.options["top"], scores.options["threshold"]
    if top is None:
        return True
    if top == "true":  # which tells an entry with scores how many words each image has
        return False
    answered = scores.statuses[scores.algorithms.index(algorithm)].max(axis=(1, 2)) == Status.OK
    given = arrays_of(scores, algorithm).by_image[1][answered]
    return bool((given <= top).all() and (threshold is not None or 2 * np.count_nonzero(given == top) >= len(given)))


def _has_map(scores: Scores) -> bool:
    return MAP in map(str, scores.metrics)


def _with_map(scores: Scores) -> Scores:
    """The evidence of plain answers is complete, so their value can be added at any time."""
    if _has_map(scores):
        return scores
    added = scored_by(scores, [CATALOGUE.read(MAP)])
    return replace(
        scores,
        metrics=(*scores.metrics, *added.metrics),
        values=np.concatenate([scores.values, added.values], axis=3),
        statuses=np.concatenate([scores.statuses, added.statuses], axis=3),
    )
