"""The printed tables follow Athanasakos, Stathopoulos and Jose (2010).

`sd` is the standard deviation over the words, computed with n - 1. That paper calls it the variance. `f1` is the
harmonic mean of the mean precision and the mean recall. The macro F1 of scikit-learn is the mean of each word's F1,
which is lower. --out saves each word's values in `summary.csv`.

If the truth has a column `fold`, the values are those of all folds together. One more table then gives the standard
deviation over the folds, and `--by fold` gives the values of each fold.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.columns import Cell, cells
from fairmark.core.combine import ALL
from fairmark.core.errors import count
from fairmark.core.groups import groups_of
from fairmark.core.metric import Metric
from fairmark.core.scores import RANKED, Figure, Scores
from fairmark.core.status import Status
from fairmark.core.strata import find_stratum
from fairmark.core.tallies import tallied
from fairmark.tasks.annotation import guess
from fairmark.tasks.annotation.deciding import MAP, MIDPOINT
from fairmark.tasks.annotation.evidence import arrays_of, main_rows
from fairmark.tasks.annotation.metrics import CATALOGUE, OF_FOUND_WORDS, OF_IMAGES

_MOST_FOLDS = 20  # with more, a fold holds too few words for its mean to say much
MIDPOINT_SENTENCE = (
    "Scores for one of two classes, or for so few words that every image would be given all of them, are instead cut "
    "at a probability of 0.5, or a logit of 0."
)
_FAULTS = (Status.MISSING, Status.INVALID, Status.SKIPPED)


@dataclass(frozen=True, eq=False)
class TableRow:
    """One algorithm on some images."""

    scores: Scores
    name: str
    chosen: Flags

    def values(self, metric: Metric) -> dict[str, float]:
        return metric.over(self.scores, self.name, self.chosen)

    def cells(self, metric: Metric) -> dict[str, Cell]:
        """The value; and beside a mean precision or recall, the standard deviation over the words."""
        if metric not in self.scores.metrics:
            return {str(metric): None}
        row = {str(metric): cells(np.array([self.values(metric)[ALL]]))[0]}
        if (rule := tallied(metric)) and rule.spread and str(metric) != MAP:
            values = rule.spread(self.scores, self.name, self.chosen)
            row[f"sd {metric}"] = float(values.std(ddof=1)) if len(values) > 1 else None
        return row

    def count(self, status: Status) -> int:
        statuses = self.scores.statuses[self.scores.algorithms.index(self.name), self.chosen]
        return int((statuses.max(axis=(1, 2)) == status).sum())


def lines_of(scores: Scores, members: Flags) -> list[TableRow]:
    """The best first, by the first metric; an algorithm that skipped anything comes after those that did not."""
    lines = [
        TableRow(scores, name, chosen) for name, chosen in zip(scores.algorithms, members, strict=True) if chosen.any()
    ]
    if len(lines) > 1:
        first = scores.metrics[0]
        lines.sort(key=lambda line: -np.nan_to_num(first.sign * line.values(first)[ALL], nan=-np.inf))
    return sorted(lines, key=lambda line: line.count(Status.SKIPPED) > 0)


def summary_tables(scores: Scores, guessed: Scores | None = None) -> Iterator[Figure]:
    cut = [metric for metric in scores.metrics if str(metric) != MAP and not metric.is_custom]  # a guess has no scores
    guessed = guessed or guess.guessed(scores, cut or CATALOGUE.read_all([MAP]))
    of_found, of_images = ([m for m in scores.metrics if str(m) in names] for names in (OF_FOUND_WORDS, OF_IMAGES))
    of_images += [metric for metric in scores.metrics if metric.is_custom]
    of_words = [metric for metric in scores.metrics if metric not in (*of_found, *of_images)]
    for group in groups_of(scores, scores.by):
        chosen = np.asarray(group.members.any(axis=0))
        lines = lines_of(scores, group.members) + [TableRow(guessed, guess.GUESS, chosen)] * bool(cut)
        words = count(int(np.count_nonzero(arrays_of(guessed, guess.GUESS).by_word(chosen)[2])), "word")
        images = count(int(chosen.sum()), "image")
        if strata := [f"{name} {value}" for name, value in group.strata.items()]:
            yield _table(", ".join([*strata, images, words]), lines, scores.metrics, spread=False, faults=True)
            continue
        parts = {
            f"Means over {words}, in {images}": of_words,
            "Over the words with a recall above 0": of_found,
            f"Means over {images}": of_images,
        }
        for place, (title, metrics) in enumerate(part for part in parts.items() if part[1]):
            yield _table(title, lines, metrics, spread=True, faults=not place)
        yield from _over_folds(scores, lines[: len(scores.algorithms)], of_words)


def _over_folds(scores: Scores, lines: Sequence[TableRow], metrics: Sequence[Metric]) -> Iterator[Figure]:
    """The values above are of all folds together. This is their spread."""
    name = find_stratum("fold", scores.strata)
    folds = sorted(set(scores.strata[name].ravel().tolist()) - {""}) if name else []
    if not (name and metrics and 1 < len(folds) <= _MOST_FOLDS):
        return
    columns: dict[str, list[Cell]] = {"algorithm": [line.name for line in lines]}
    for metric, line in product(metrics, lines):
        by_image = scores.strata[name][scores.algorithms.index(line.name)]
        values = metric.definition.combine(
            scores, line.name, metric, np.array([by_image == fold for fold in folds], float)
        )
        known = values[ALL][~np.isnan(values[ALL])]
        columns.setdefault(str(metric), []).append(float(known.std(ddof=1)) if len(known) > 1 else None)
    yield Figure(f"Standard deviation over {len(folds)} folds", "table", columns, decimals=4)


def _table(title: str, lines: Sequence[TableRow], metrics: Sequence[Metric], *, spread: bool, faults: bool) -> Figure:
    rows = [{name: cell for metric in metrics for name, cell in line.cells(metric).items()} for line in lines]
    columns: dict[str, Sequence[Cell]] = {"algorithm": [line.name for line in lines]}
    for name in rows[0]:
        if not name.startswith("sd "):
            columns[name] = [row.get(name) for row in rows]
        elif spread:  # the spaces tell one such heading from the next
            columns[" " * sum(heading.strip() == "sd" for heading in columns) + "sd"] = [row.get(name) for row in rows]
    counts = {str(status): [line.count(status) for line in lines] for status in _FAULTS if faults}
    columns |= {status: numbers for status, numbers in counts.items() if any(numbers)}
    return Figure(title, "table", columns, decimals=4, column_decimals={"n_plus": 0})


def cut_sentence(scores: Scores) -> str:
    """Which words an image is given, where there are scores."""
    top, threshold = scores.options["top"], scores.options["threshold"]
    most = "as many words as it truly has" if top == "true" else f"its {top} highest-scored words"
    if threshold is None:
        return "its highest-scored word" if top == 1 else most
    return f"the words that score {threshold!r} or more" + f", and at most {most}" * bool(top)


def notes(scores: Scores) -> Iterator[str]:
    names = set(map(str, scores.metrics))
    if list(scores.options.get(RANKED, ()))[:1] == [MAP] and scores.algorithms[1:]:
        yield "map decides the order, because it needs no threshold. The other metrics depend on where scores are cut."
    if names != {MAP} and main_rows(scores)["score"].is_not_null().any():
        yield f"Where there are scores, an image is given {cut_sentence(scores)}; --top and --threshold change that."
    if names != {MAP} and scores.options.get(MIDPOINT):
        yield MIDPOINT_SENTENCE
    if names != {MAP}:
        yield guess.sentence(scores)
    if any(name.startswith(("precision", "recall")) for name in names):
        yield "sd: the standard deviation over the words. --out keeps each word's values."
    if main_rows(scores)["truth"].has_nulls():
        yield "A word that was not judged for an image counts as neither right nor wrong."
    if np.isin(scores.statuses, (Status.MISSING, Status.INVALID)).any():
        yield "A missing or invalid image counts as given no word."
