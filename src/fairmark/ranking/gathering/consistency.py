"""Scores are ranked together only if they share their definitions.

Within a collection, these are refused: two conventions of one metric, such as `hd95` and `hd95(directions=pooled)`; two
`--absent` rules; two ignore labels; and one name for different labels. A metric that only some inputs hold is left out,
with a warning. The deciding metric is the one that scoring the inputs together would have chosen. So a result of plain
answers and a result with confidence scores are compared by `map` or `cpm`, in whichever order they are given.

All training runs of an algorithm must have the same cases. An empty value counts as `missing`, but a table that has no
row for some of one run's cases is refused. Choose the shared cases with `--cases`.

`fairmark rank net=fold1 net=fold2` joins results that each hold some of an algorithm's cases. Pooled metrics such as
mAP, AUROC and CPM get the values that one scoring of all the cases would give. Where the results cannot give those
values, they are refused:

- **Any task:** only some folds have a pooled metric. Score each fold with the same `-m`.
- **Boxes and detection:** only some folds have confidence scores. Give a score to every prediction, or to none.
- **Boxes:** mAP depends on the order of equal scores in different folds, and the truths repeat an image id or have
  different kinds of ids. Give each image its own id, or score each fold against one truth with `--cases`. If a result
  lacks the column `ordered_by` in its evidence, score that fold again.
- **Detection:** the truths spell a site differently, or `--partial` left out different sites. Use one spelling, or
  score all folds in one call.
- **Classification:** the classes differ, or the scores were read as different kinds, such as probabilities and logits.
  Pass the same `--classes` and `--scores`.
- **Annotation:** the vocabularies or the default thresholds differ, or only some folds have exactly one class for every
  image. Pass the same `--vocabulary`, and `--top` or `--threshold`; or score all folds in one call.
- **Segmentation:** an algorithm draws a structure in a fold whose truth never has it, and another fold's truth has it.
  Pass the same `--labels`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from fairmark.core.errors import InputError, Problem, some
from fairmark.core.metric import Metric
from fairmark.core.metric_names import MetricNames
from fairmark.core.repeats import is_none, repeats_by_algorithm, uneven_repeats
from fairmark.core.scores import RANKED, Scores
from fairmark.core.selection import as_repeats, owners_of
from fairmark.core.status import NO_ROW, Status
from fairmark.io.scores.part import Part
from fairmark.tasks import conventions_of, task_of
from fairmark.tasks.folds import AT_ONCE, Folds, folds_of


def check_conventions(parts: Sequence[Part]) -> None:
    seen: dict[str, tuple[str, str]] = {}
    for part in parts if len(parts) > 1 else ():
        for subject, sentence in conventions_of(part.scores).items():
            source, first = seen.setdefault(subject, (part.source, sentence))
            if sentence != first:
                one, other = (f'"{said}"' if said else f"the default for {subject}" for said in (first, sentence))
                raise InputError(
                    f"{source} and {part.source} were scored under different definitions: {one} against {other}.",
                    "Score them with the same options.",
                )


def check_custom_metrics(parts: Sequence[Part]) -> None:
    """Their names do not hold their settings, as those of other metrics do."""
    seen: dict[str, tuple[str, str]] = {}
    for part in parts:
        for metric in (metric for metric in part.scores.metrics if metric.is_custom):
            definition = metric.definition
            terms = f"{definition.direction} is better, from {definition.worst:g} to {definition.best:g} {metric.unit}"
            source, first = seen.setdefault(str(metric), (part.source, terms.strip()))
            if terms.strip() != first:
                raise InputError(
                    f"{source} and {part.source} define {metric} differently: {first}; against {terms.strip()}.",
                    "Score them with the same custom metric.",
                )


def on_equal_terms(parts: Sequence[Part]) -> list[Part]:
    """Results that were scored apart, with the deciding metric that their task would have chosen for all together."""
    results = [part.scores for part in parts]
    named = {(tuple(scores.options.get(RANKED, ())), tuple(map(str, scores.metrics))) for scores in results}
    # A challenge's results hold just the metrics that its rules rank by, whatever kind each entry is of.
    is_settled = len(named) == 1 and all(ranked == held for ranked, held in named)
    if len(parts) < 2 or is_settled or not all(scores.task for scores in results):
        return list(parts)
    settled = task.on_equal_terms(results) if (task := task_of(results[0].task)) else results
    return [replace(part, scores=scores) for part, scores in zip(parts, settled, strict=True)]


def as_one_scoring(parts: Sequence[Part]) -> list[Part]:
    """Where several results share out an algorithm's cases, its pooled values must be those of one scoring."""
    ours = [place for place, part in enumerate(parts) if part.scores.task]
    results = [parts[place].scores for place in ours]
    pooled = [metric for scores in results for metric in scores.metrics if metric.pooled]
    if not (folds := folds_of(results)) or not (task := task_of(results[0].task)):
        return list(parts)
    try:
        if pooled and not task.pools_joined_cases:
            raise InputError(f"They have different cases, and {pooled[0]} needs all of them at once.", AT_ONCE)
        results = task.as_one_scoring(results, folds)
        _check_pooled_metrics(results, folds)
    except InputError as error:
        sources = dict.fromkeys(parts[ours[place]].source for places in folds.values() for place in places)
        raise InputError(f"{some(sources, 3)} cannot be joined. {error.cause}", error.mend) from None
    settled = dict(zip(ours, results, strict=True))
    return [replace(part, scores=settled.get(place, part.scores)) for place, part in enumerate(parts)]


def _check_pooled_metrics(results: Sequence[Scores], folds: Folds) -> None:
    """A result keeps only the evidence that its own metrics need."""
    for algorithm, places in folds.items():
        held = [{str(metric) for metric in results[place].metrics if metric.pooled} for place in places]
        if uneven := sorted(set.union(*held) - set.intersection(*held)):
            cause = f"Only some of them give {some(uneven, 3)} for {algorithm}."
            raise InputError(cause, "Score each with the same -m, or score all the cases in one call.")


def comparable_metrics(
    scores: Scores, parts: Sequence[Part], names: MetricNames, problems: list[Problem], *, partial: bool
) -> list[int]:
    """The places of the metrics to rank: those that -m names, or else those that every algorithm was scored by."""
    metrics, source = scores.metrics, some(dict.fromkeys(part.source for part in parts), 3)
    asked = [m for m, metric in enumerate(metrics) if not names.asked or names.is_asked(str(metric))]
    if not asked:
        mend = f"Choose among {some(metrics, 20)}. For any other metric, score again with -m."
        raise InputError(f"{source}: there is no {some(names.asked)}.", mend)
    given = scores.statuses.max(axis=(1, 2)) > Status.SKIPPED  # [algorithm, metric]
    for m, other in permutations(range(len(metrics)), 2):
        one_side, other_side = given[:, m] & ~given[:, other], given[:, other] & ~given[:, m]
        if m in asked and metrics[m].definition == metrics[other].definition and one_side.any() and other_side.any():
            first, second = (scores.algorithms[side.argmax()] for side in (one_side, other_side))
            shared = [str(metric) for metric, everyone in zip(metrics, given.all(axis=0), strict=True) if everyone]
            raise InputError(
                f"{first} has {metrics[m]} and {second} has {metrics[other]}, which are different definitions.",
                "Score them alike" + (f", or rank what they share: -m '{','.join(shared)}'." if shared else "."),
            )
    if not scores.per_case:
        return asked
    scored = np.zeros_like(given)
    for part in parts:
        texts = list(map(str, part.scores.metrics))
        has_metric = np.array([str(metric) in texts for metric in metrics])
        scored |= np.outer([name in part.scores.algorithms for name in scores.algorithms], has_metric)
    kept = [m for m in asked if scored[:, m].all() or partial]
    lacks: dict[str, list[Metric]] = {}
    for m in sorted(set(asked) - set(kept)):
        lacks.setdefault(some(np.array(scores.algorithms)[~scored[:, m]]), []).append(metrics[m])
    for who, lacked in lacks.items():
        cause = f"There is no {some(lacked, 3).replace(' and ', ' or ')} for {who}."
        if names.asked or not kept:
            raise InputError(cause, "Score every algorithm by the same metrics, or pass --partial.")
        problems.append(Problem("warning", cause, f"{'Those are' if lacked[1:] else 'That metric is'} not ranked."))
    return kept


def under_one_column(parts: Sequence[Part], asked: str | None) -> list[Part]:
    """One table may say seed where another says repeat."""
    column = next((part.scores.repeat_column for part in parts if part.scores.repeats), "")
    if column and is_none(asked):
        raise InputError(
            "--repeats none: a result holds training runs.", f"Remove that option. To rank each run, add --by {column}."
        )
    if asked and not is_none(asked) and not any(p.scores.repeat_column.casefold() == asked.casefold() for p in parts):
        raise InputError(f"--repeats {asked}: no table has such a column.", "Name the one that tells the runs apart.")
    return [
        replace(part, scores=as_repeats(part.scores, column, owners_of(part.scores)))
        if part.scores.repeats and part.scores.repeat_column != column
        else part
        for part in parts
    ]


def check_even(scores: Scores, parts: Sequence[Part]) -> None:
    """A run without a row for a case may have failed on it, or may have been tested on another split."""
    given: dict[str, set[str]] = {name: set() for name in scores.algorithms}
    for part in parts if scores.repeats and scores.per_case else ():
        held = part.scores
        has_cell = (held.statuses != NO_ROW) | (False if part.blanks is None else part.blanks > 0)
        for name, cases in zip(held.algorithms, has_cell.any(axis=(2, 3)), strict=True):
            given.get(name, set()).update(held.cases[c] for c in np.flatnonzero(cases))
    ranked = set(scores.cases)
    for algorithm, places in repeats_by_algorithm(scores).items():
        cases = {name: given[name] & ranked for name in (scores.algorithms[a] for a in places)}
        if cause := uneven_repeats(algorithm, cases):
            are_folds = sum(map(len, cases.values())) == len(set[str]().union(*cases.values()))
            raise InputError(
                cause,
                "If each run is a fold with cases of its own, pass --repeats none. Otherwise test all on all cases."
                if are_folds
                else "If it failed on them, give those rows an empty value. Otherwise list the cases that all runs "
                "have in --cases, or test all runs on all cases.",
            )
