"""Which metrics the entries allow, and which decides, so that labels and scores are compared on equal terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from fairmark.core.errors import InputError, Message, some
from fairmark.core.metric import Metric
from fairmark.core.scores import RANKED, Scores
from fairmark.tasks.classification.classes import Classes, needs_positive
from fairmark.tasks.classification.columns import LABELS
from fairmark.tasks.classification.curves import OfAreas, OfCurves
from fairmark.tasks.classification.evidence import ANSWERS
from fairmark.tasks.classification.limits import MOST_PLAIN_SCORES
from fairmark.tasks.classification.metrics import CATALOGUE
from fairmark.tasks.classification.reference import Reference
from fairmark.tasks.folds import Folds, own_rows

IS_DEFAULT = "default_metrics"  # the option that says that nobody named the metrics
QUADRATIC = "kappa(weights=quadratic)"
OF_PROBABILITIES = ("brier", "log_loss", "ece", "mce")
_OF_POSITIVES = ("f1", "fbeta", "sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative", "net_benefit")


@dataclass(frozen=True)
class Holds:
    """What an entry gives, for every case that it answers."""

    scores: bool
    labels: bool
    probabilities: bool

    @classmethod
    def of(cls, table: pl.DataFrame) -> Holds:
        answered = table["form"].is_not_null()

        def has(heading: str) -> bool:
            return heading in table.columns and not table[heading].filter(answered).has_nulls()

        return cls(bool((table["form"] != LABELS).any()), has("prediction"), has("brier"))


def holdings(scores: Scores) -> dict[str, Holds]:
    table = scores.evidence[ANSWERS].select(pl.exclude(r"^score_\d+$"))
    return {name: Holds.of(table.filter(pl.col("algorithm") == name)) for name in scores.algorithms}


def is_of_curves(metric: Metric) -> bool:
    return isinstance(metric.definition.combine, OfCurves)


def uses_scores(metric: Metric) -> bool:
    return is_of_curves(metric) or metric.definition.name in OF_PROBABILITIES


def _uses_positive(metric: Metric) -> bool:
    name = metric.definition.name
    is_lopsided = name == "expected_cost" and metric.settings["fn"] != metric.settings["fp"]
    return name in _OF_POSITIVES or is_lopsided or (is_of_curves(metric) and name != "auroc")


def ranked_metrics(entries: Sequence[Holds], *, ordered: bool) -> list[str]:
    """The AUROC of labels is no match for that of scores, so where some entry has only labels, labels decide."""
    of_labels = [QUADRATIC] * ordered + ["balanced_accuracy"]
    if not all(entry.labels for entry in entries):
        return ["auroc", "ap"]
    return ["auroc", "ap", *of_labels] if all(entry.scores for entry in entries) else [*of_labels, "accuracy", "mcc"]


def default_metrics(entries: Sequence[Holds], reference: Reference, *, ordered: bool) -> list[Metric]:
    """The deciding one first."""
    names = ranked_metrics(entries, ordered=ordered) + ["auroc", "ap"] * any(entry.scores for entry in entries)
    if all(entry.labels for entry in entries):
        names += [
            "accuracy",
            "mcc",
            "f1",
            *["sensitivity", "specificity", "ppv", "npv"] * (len(reference.classes) == 2),
        ]
        names += ["grade_error"] * ordered + ["expected_cost"] * (reference.costs is not None)
    names += ["brier", "log_loss", "ece"] * all(entry.scores and entry.probabilities for entry in entries)
    lacks_positive = len(reference.classes) == 2 and reference.classes.positive is None
    return [metric for metric in CATALOGUE.read_all(names) if not (lacks_positive and _uses_positive(metric))]


def check_suits_truth(metric: Metric, reference: Reference) -> None:
    classes, name, settings = reference.classes, metric.definition.name, metric.settings
    has_costs = name == "expected_cost" and (settings["fn"], settings["fp"]) != (1, 1)
    if len(classes) == 2 and classes.positive is None and _uses_positive(metric):
        raise needs_positive(f"{metric} depends on the positive class", classes)
    if len(classes) > 2 and (name == "net_benefit" or has_costs):
        fix = Message("Give a table in {costs}.") if has_costs else "Leave it out."
        raise InputError(f"{metric} is for two classes, but there are {len(classes):,}.", fix)
    if has_costs and reference.costs is not None:
        raise InputError(Message("{} and {costs} both give the costs.", metric), "Keep one.")
    if name == "grade_error" or settings.get("weights", "none") != "none":
        check_order(str(metric), classes)
    if reference.is_packed and is_of_curves(metric) and not isinstance(metric.definition.combine, OfAreas):
        cause = f"{metric} is limited to {MOST_PLAIN_SCORES:,} cases times classes."
        raise InputError(cause, "Use auroc or ap, or score fewer cases.")


def check_order(what: str, classes: Classes) -> None:
    if not classes.have_order:
        raise InputError(
            f"{what} needs grades, but the names {some(classes.names)} are not evenly spaced numbers.",
            Message("List every grade in order, from the lowest, in {classes}."),
        )


def unsuited(source: str, entry: Holds, metrics: Sequence[Metric]) -> Iterator[InputError]:
    """What keeps an entry from being scored by these metrics."""
    if not entry.probabilities and (named := [m for m in metrics if m.definition.name in OF_PROBABILITIES]):
        cause = f"{source} has {'scores that are not' if entry.scores else 'labels and no'} probabilities, so "
        fix = "Give probabilities from 0 to 1 that sum to 1 over the classes."
        hint = Message("{} If they are logits, pass {scores} logits.", fix, for_entrants=fix)
        yield InputError(f"{cause}{some(named)} cannot be computed.", hint if entry.scores else fix, safe=True)
    if not entry.labels and (named := [metric for metric in metrics if not uses_scores(metric)]):
        yield InputError(
            f"{source} has scores that are not probabilities, so a threshold is needed for {some(named, 3)}.",
            Message(
                "Give one with {threshold} or {threshold_from}, or pass {scores} logits to use a threshold of 0.",
                for_entrants="Give probabilities, or add a column called prediction.",
            ),
            safe=True,
        )


def check_comparable(entries: dict[str, Holds]) -> None:
    uncut = [name for name, entry in entries.items() if not entry.labels]
    if uncut and (plain := [name for name, entry in entries.items() if not entry.scores]):
        raise InputError(
            f"No metric suits both the labels of {some(plain, 3)} and the scores of {some(uncut, 3)}, which are not "
            "probabilities.",
            Message(
                "Score with {threshold} or {threshold_from}. Or pass -m auroc, which treats labels as scores of 0 "
                "and 1."
            ),
        )


def check_folds(results: Sequence[Scores], folds: Folds) -> None:
    """One scoring reads all of an algorithm's scores as one kind."""
    for algorithm, places in folds.items():
        tables = [own_rows(results[place], ANSWERS, algorithm) for place in places]
        if len(forms := sorted({form for rows in tables for form in rows["form"].drop_nulls().unique()})) > 1:
            raise InputError(
                f"The answers of {algorithm} were read as {forms[0]} in one of them, and as {forms[1]} in another.",
                "Save every fold in the same way, and say what its scores are with --scores. Or score all the cases "
                "in one call.",
            )


def on_equal_terms(results: Sequence[Scores]) -> list[Scores]:
    """Results that were scored apart, with the metrics that one run of them all would have ranked by."""
    if not any(scores.options.get(IS_DEFAULT) for scores in results):
        return list(results)
    entries = {name: entry for scores in results for name, entry in holdings(scores).items()}
    shared = set.intersection(*({str(metric) for metric in scores.metrics} for scores in results))
    if not shared:
        check_comparable(entries)
    ranked = ranked_metrics(list(entries.values()), ordered=all(scores.options["ordered"] for scores in results))
    ranked = [name for name in ranked if name in shared]
    return [replace(scores, options={**scores.options, RANKED: ranked}) for scores in results]
