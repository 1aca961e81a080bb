"""The figures and sentences that detection adds to a report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairmark.core.arrays import Flags
from fairmark.core.columns import Cell, as_columns
from fairmark.core.combine import ALL
from fairmark.core.errors import count, some
from fairmark.core.scores import Figure, Scores
from fairmark.core.status import Status
from fairmark.core.strata import modalities_of
from fairmark.tasks.detection.counts import LESIONS, MARKS, counts_of, truth_of
from fairmark.tasks.detection.metrics import AREAS, CATALOGUE
from fairmark.tasks.detection.rules import RULES
from fairmark.tasks.detection.tables import UNANSWERED, overall, site_table

_CURVES = 14  # in one figure
_BARS = 7
_MISSED = 50  # lesions that a report lists
_RATES = 2.0 ** np.linspace(-3, 3, 97)
_SIZES = {"under 5 mm": 0, "5 to 10 mm": 5, "10 to 20 mm": 10, "20 mm or more": 20}  # by the least diameter
_UNSTATED = "not stated"


def conventions(scores: Scores) -> dict[str, str]:
    options = scores.options
    sentences = {
        "rules": RULES[options["rules"]].sentence,
        "missing": "A scan that was not submitted or could not be used counted as having no mark.",
        "masks": "Marks outside a scan's mask were left out of the counts." if options["masks"] else "",
        "ignore": "Marks on an excluded finding and in no lesion were ignored." if options["ignore"] else "",
    }
    if RULES[options["rules"]].reads_maps:
        sentences["missing"] += f" {UNANSWERED}"
    if _has_marks_in_invalid_scans(scores):
        sentences["invalid"] = "Where only some rows of a scan could not be read, its false marks still counted."
    if options["radius"] is not None:
        sentences["radius"] = f"A lesion or finding with only a centre had a radius of {options['radius']:g} mm."
    return sentences


def _has_marks_in_invalid_scans(scores: Scores) -> bool:
    invalid = _pairs(scores, (scores.statuses == Status.INVALID).any(axis=(2, 3)))
    return len(invalid) > 0 and len(scores.evidence[MARKS].join(invalid, ["algorithm", "case"], "semi")) > 0


def _pairs(scores: Scores, chosen: Flags) -> pl.DataFrame:
    algorithms, scans = chosen.nonzero()
    return pl.DataFrame({"algorithm": pl.Series(scores.algorithms)[algorithms], "case": pl.Series(scores.cases)[scans]})


def figures(scores: Scores) -> Iterator[Figure]:
    order = overall(scores).order
    has_areas = RULES[scores.options["rules"]].reads_maps or any(str(metric) in AREAS for metric in scores.metrics)
    areas = (_precision_recall(scores, order), _roc(scores, order)) if has_areas else ()
    shown = (*areas, _curves(scores, order), _by_site(scores, order), _by_size(scores, order))
    yield from filter(None, [*shown, _collection(scores), site_table(scores), _missed(scores)])


def _names(scores: Scores, order: Sequence[int]) -> dict[int, str]:
    """Names for a figure. An algorithm that was scored on fewer scans is shown with their number."""
    scans = (scores.statuses.max(axis=(2, 3)) > Status.SKIPPED).sum(axis=1)
    return {a: scores.algorithms[a] + (f" ({scans[a]} scans)" if scans[a] < scans.max() else "") for a in order}


def _best(order: Sequence[int], most: int) -> str:
    return f" The best {most} of {len(order)} algorithms are shown." if order[most:] else ""


def _curves(scores: Scores, order: Sequence[int]) -> Figure | None:
    if scores.evidence[MARKS]["score"].is_null().all() and all(metric.definition.formula for metric in scores.metrics):
        return None
    rows: list[tuple[str, float, float]] = []
    for a, name in _names(scores, order[:_CURVES]).items():
        froc = counts_of(scores, scores.algorithms[a]).froc
        found = froc.sensitivities(np.ones((1, len(scores.cases))), _RATES.tolist())[:, 0]
        rows += [(name, *point) for point in zip(_RATES.tolist(), found.tolist(), strict=True)]
    if not any(sensitivity > 0 for *_, sensitivity in rows):
        return None
    x, caption = "false positives per scan", "A curve is flat after its algorithm's last mark." + _best(order, _CURVES)
    columns = as_columns(("algorithm", x, "sensitivity"), rows)
    return Figure(
        "FROC curves", "lines", columns, x, "sensitivity", "algorithm", log_x=True, y_range=(0, 1.01), caption=caption
    )


def _precision_recall(scores: Scores, order: Sequence[int]) -> Figure | None:
    rows: list[tuple[str, float, float]] = []
    for a, name in _names(scores, order[:_CURVES]).items():
        recall, precision = counts_of(scores, scores.algorithms[a]).precision_recall.points()
        steps = np.append(0, recall).repeat(2)[1:-1], precision.repeat(2)
        rows += [(name, x, y) for x, y in np.column_stack(steps).tolist()]
    caption = "The curves are over the lesions. The area under a curve is its ap." + _best(order, _CURVES)
    return _lines("Precision-recall curves", "recall", "precision", rows, caption)


def _roc(scores: Scores, order: Sequence[int]) -> Figure | None:
    rows: list[tuple[str, float, float]] = []
    for a, name in _names(scores, order[:_CURVES]).items():
        points = np.column_stack(counts_of(scores, scores.algorithms[a]).roc.points())
        rows += [(name, x, y) for x, y in points.tolist()] if np.isfinite(points).all() else []
    caption = "Each scan has the score of its best mark. The area under a curve is its auroc."
    return _lines("ROC curves", "false positive rate", "true positive rate", rows, caption + _best(order, _CURVES))


def _lines(title: str, x: str, y: str, rows: Sequence[Sequence[Cell]], caption: str) -> Figure | None:
    columns = as_columns(("algorithm", x, y), rows) if rows else None
    return Figure(title, "lines", columns, x, y, "algorithm", y_range=(0, 1.01), caption=caption) if columns else None


def _by_site(scores: Scores, order: Sequence[int]) -> Figure | None:
    recalls, lesions = overall(scores).values(CATALOGUE.read("recall")), truth_of(scores)
    rows = [
        (f"{site} ({(lesions['site'] == site).sum():,})", name, float(recalls[site][a]))
        for site in recalls
        for a, name in _names(scores, order[:_BARS]).items()
        if site != ALL and not np.isnan(recalls[site][a])
    ]
    return _bars("site", rows, order)


def _by_size(scores: Scores, order: Sequence[int]) -> Figure | None:
    def counts(lesions: pl.DataFrame) -> list[int]:
        diameters = lesions.filter("counted")["diameter"].to_numpy()
        classes = np.where(np.isnan(diameters), len(_SIZES), np.digitize(diameters + 1e-9, list(_SIZES.values())) - 1)
        return np.bincount(classes, minlength=len(_SIZES) + 1).tolist()

    truth, rows = truth_of(scores), []
    totals = counts(truth)
    for a, name in _names(scores, order[:_BARS]).items():
        scans = np.array(scores.cases, object)[counts_of(scores, scores.algorithms[a]).attempted[-1]].tolist()
        found = scores.evidence[LESIONS].filter(algorithm=scores.algorithms[a], fate="detected")
        detected, due = (counts(table.filter(pl.col("case").is_in(scans))) for table in (found, truth))
        rows += [(size, name, detected[size] / due[size]) for size in range(len(due)) if due[size]]
    labels = [f"{size} ({total:,})" for size, total in zip([*_SIZES, _UNSTATED], totals, strict=True)]
    ordered = [(labels[size], name, recall) for size, name, recall in sorted(rows, key=lambda row: row[0])]
    return _bars("diameter", ordered, order) if any(totals[:-1]) else None


def _bars(kind: str, rows: Sequence[Sequence[Cell]], order: Sequence[int]) -> Figure | None:
    if not rows:
        return None
    caption = "All marks count, whatever their score. The number of lesions is in brackets." + _best(order, _BARS)
    columns = as_columns((kind, "algorithm", "recall"), rows)
    return Figure(f"Recall by {kind}", "bars", columns, kind, "recall", "algorithm", caption=caption, decimals=2)


def _collection(scores: Scores) -> Figure:
    """Table 3 of the VISCERAL paper."""
    modalities, truth = modalities_of(scores.strata), truth_of(scores)
    groups: dict[str, list[str]] = {}
    for modality, scan in sorted(zip(modalities, scores.cases, strict=True)) if modalities else ():
        groups.setdefault(modality or _UNSTATED, []).append(scan)
    if len(groups) != 1:
        groups[ALL] = list(scores.cases)
    sites, rows = [target for target in scores.targets if target != ALL], list[list[Cell]]()
    for modality, scans in groups.items():
        lesions = truth.filter(pl.col("case").is_in(scans))
        by_site = [int((lesions["site"] == site).sum()) for site in sites]
        rows.append([modality, len(scans), lesions["case"].n_unique(), *by_site, len(lesions)])
    names = ("modality", "scans", "with lesions", *(f"{site} lesions" for site in sites), "all lesions")
    return Figure("The collection", "table", as_columns(names, rows))


def _missed(scores: Scores) -> Figure | None:
    keys = ["case", "lesion", "site", "diameter", "x", "y", "z", "frame"]
    due = _pairs(scores, scores.statuses.max(axis=(2, 3)) > Status.SKIPPED)
    missed = (
        scores.evidence[LESIONS]
        .filter(fate="missed")
        .join(due, ["algorithm", "case"], "semi")
        .group_by(keys)
        .agg(pl.col("algorithm").unique().sort(), nearest=pl.col("distance").min())
        .sort(-pl.col("algorithm").list.len().cast(pl.Int64), -pl.col("diameter"), "case", "lesion", nulls_last=True)
    )
    if not len(missed):
        return None
    several, shown = len(scores.algorithms) > 1, missed.head(_MISSED)
    columns: dict[str, Sequence[Cell]] = {
        "lesion": shown["lesion"].to_list(),
        **({"site": shown["site"].to_list()} if shown["site"].is_not_null().any() else {}),
        "diameter, mm": shown["diameter"].to_list(),
        "centre": [f"{x:z.1f}, {y:z.1f}, {z:z.1f} ({frame})" for x, y, z, frame in shown.select(keys[4:]).rows()],
        "nearest mark, mm": shown["nearest"].to_list(),
    }
    if several:
        everyone = len(scores.algorithms)
        columns["missed by"] = [ALL if len(names) == everyone else some(names, 2) for names in shown["algorithm"]]
    columns["scan"] = shown["case"].to_list()
    title = f"{count(len(missed), 'missed lesion')}, the {'most often missed and ' * several}largest first"
    title += f". These are the first {_MISSED}; evidence/lesions.csv has all" if len(missed) > _MISSED else ""
    return Figure(title, "table", columns, decimals=1)
