"""The tables and notes that `fairmark score` prints, and the sentences on how the scores were made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.columns import Cell, cells
from fairmark.core.combine import ALL, mean_of_known
from fairmark.core.errors import count, some
from fairmark.core.groups import groups_of
from fairmark.core.metric import Metric
from fairmark.core.repeats import REPEATS_NOTE, repeats_by_algorithm
from fairmark.core.scores import Figure, Scores
from fairmark.core.status import Status
from fairmark.tasks.classification.deciding import IS_DEFAULT, holdings, is_of_curves, uses_scores
from fairmark.tasks.classification.evidence import ANSWERS, CLASSES, PACKED, POSITIVE
from fairmark.tasks.classification.thresholds import rule_sentence

_WIDEST = 7  # metrics in one table
_FAULTS = (Status.MISSING, Status.INVALID, Status.SKIPPED)


def best_first(scores: Scores) -> list[str]:
    """Training runs count singly."""
    first = scores.metrics[0]
    merits = {name: first.sign * first.over(scores, name)[ALL] for name in scores.algorithms}
    return sorted(merits, key=lambda name: -np.nan_to_num(merits[name], nan=-np.inf))


def summary_tables(scores: Scores) -> Iterator[Figure]:
    kinds = [[metric for metric in scores.metrics if uses_scores(metric) == side] for side in (True, False)]
    kinds.sort(key=lambda metrics: scores.metrics[0] not in metrics)
    parts = [scores.metrics] if len(scores.metrics) <= _WIDEST else list(filter(None, kinds))
    for group in groups_of(scores, scores.by):
        rows = {name: _row(scores, places, group.members) for name, places in repeats_by_algorithm(scores).items()}
        rows = {name: row for name, row in rows.items() if row}
        first, sign = str(scores.metrics[0]), scores.metrics[0].sign
        names = sorted(rows, key=lambda n: (rows[n]["skipped"] > 0, -np.nan_to_num(sign * rows[n][first], nan=-np.inf)))
        title = ", ".join([*(f"{k} {v}" for k, v in group.strata.items()), _cases(scores, group.members.max(axis=0))])
        for number, metrics in enumerate(parts):
            columns: dict[str, Sequence[Cell]] = {"algorithm": names}
            columns |= {str(m): cells(np.array([rows[name][str(m)] for name in names])) for m in metrics}
            faults = {str(status): [int(rows[name][str(status)]) for name in names] for status in _FAULTS}
            columns |= {status: numbers for status, numbers in faults.items() if any(numbers) and not number}
            further = "From the scores" if uses_scores(metrics[0]) else "From the predicted classes"
            yield Figure(further if number else title, "table", columns, decimals=4)


def _row(scores: Scores, places: Sequence[int], members: Flags) -> dict[str, float]:
    """Values are means over the training runs, and statuses are counted in all of them."""
    if not (places := [a for a in places if members[a].any()]):
        return {}

    def value(metric: Metric) -> float:
        runs = [metric.over(scores, scores.algorithms[a], members[a])[ALL] for a in places]
        return float(mean_of_known(np.array(runs), axis=0))

    statuses = scores.statuses[places].max(axis=(2, 3))[members[places]]
    return {str(m): value(m) for m in scores.metrics} | {str(s): float((statuses == s).sum()) for s in _FAULTS}


def _cases(scores: Scores, chosen: Flags) -> str:
    truths = dict(scores.evidence[ANSWERS]["case", "truth"].iter_rows())
    names = [truths[scores.cases[case]] for case in np.flatnonzero(chosen).tolist()]
    if (positive := scores.options[POSITIVE]) is None:
        return f"{count(len(names), 'case')} of {count(len(set(names)), 'class')}"
    return f"{count(len(names), 'case')}, of which {names.count(positive):,} are positive ({positive})"


def notes(scores: Scores) -> Iterator[str]:
    entries, classes, is_default = holdings(scores), scores.options[CLASSES], scores.options[IS_DEFAULT]
    plain = [name for name, entry in entries.items() if not entry.scores]
    if plain and any(map(is_of_curves, scores.metrics)):
        so = f", so {scores.metrics[0]} decides" * is_default
        yield f"There are only labels for {some(plain, 3)}{so}. In a curve they count as scores of 0 and 1."
    if len(classes) > 2:
        yield "A metric of one class against the rest is shown as the mean over the classes."
    elif scores.options[POSITIVE] is None and is_default:
        yield f"For sensitivity, specificity and related metrics, say which class is positive: --positive {classes[1]}."
    if is_default and (uncut := [name for name, entry in entries.items() if not entry.labels]):
        yield f"The scores of {some(uncut, 3)} are not probabilities. For more metrics, pass --threshold or --scores."
    elif len(classes) == 2 and len(plain) < len(entries) and not all(map(uses_scores, scores.metrics)):
        yield _thresholds(scores)
    if scores.repeats:
        yield REPEATS_NOTE
    if np.isin(scores.statuses, (Status.MISSING, Status.INVALID)).any():
        yield "A missing or invalid case counts as wrong for every class."


def _thresholds(scores: Scores) -> str:
    if scores.options["threshold_from"]:
        chosen = scores.evidence[ANSWERS].drop_nulls("threshold").unique("algorithm", maintain_order=True)
        each = some((f"{value:.4g} for {name}" for name, value in chosen["algorithm", "threshold"].rows()), 8)
        return f"The thresholds from the validation cases are {each}."
    if (threshold := scores.options["threshold"]) is not None:
        return f"A case is positive if its score is at least {threshold:g}."
    return "Scores become labels at a probability of 0.5. To change that, pass --threshold or --threshold-from."


def conventions(scores: Scores) -> dict[str, str]:
    options = scores.options
    classes, positive = options[CLASSES], options[POSITIVE]
    cut = "the class with the highest score (the first, in a tie)" if classes[2:] else "the more likely class"
    if options["threshold_from"]:
        cut = (
            "the positive class at or above a threshold that was chosen for "
            f"{rule_sentence(options['threshold_rule'])} on "
            f"{count(options['validation_cases'], 'separate validation case')}, and then held fixed"
        )
    elif options["threshold"] is not None:
        cut = f"the positive class at a score of {options['threshold']:g} or more"
    listed = f"The classes were {some(classes, 12)}" + f" (checksum {options['classes_checksum']})" * bool(classes[13:])
    return {
        "classes": listed + (f", with {positive} as the positive one." if positive is not None else "."),
        "mean": "A metric of one class against the rest was averaged over the classes that occur." * bool(classes[2:]),
        "threshold": f"Where a submission had scores, a case was assigned {cut}.",
        "costs": f"The costs of errors came from a table with the checksum {options['costs_checksum']}."
        * bool(options["costs"]),
        "missing": "A case that was not submitted or could not be used counted as wrong for every class.",
        "size": f"Only the order of the scores was kept (checksum {options[PACKED]})." * bool(options[PACKED]),
    }
