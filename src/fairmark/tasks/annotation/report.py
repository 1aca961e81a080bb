"""What a report says of an annotation's scores, beyond what it says of all scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.columns import Cell, as_columns, cells
from fairmark.core.errors import from_to, some
from fairmark.core.scores import Figure, Scores
from fairmark.tasks.annotation import guess
from fairmark.tasks.annotation.deciding import has_uncut_scores
from fairmark.tasks.annotation.evidence import arrays_of, main_rows, scored_by
from fairmark.tasks.annotation.metrics import CATALOGUE, OF_FOUND_WORDS, OF_IMAGES, RANKED_METRICS
from fairmark.tasks.annotation.tables import TableRow, lines_of, summary_tables

_DRAWN = 6  # algorithms in one figure
_LISTED = 20  # algorithms in the table of words
_MOST_WORDS = 1_000  # there
_BANDS = 5  # of popularity


def figures(scores: Scores) -> Iterator[Figure]:
    if not main_rows(scores)["truth"].any() or has_uncut_scores(scores):
        return
    usual = CATALOGUE.read_all([*RANKED_METRICS, *OF_FOUND_WORDS, *OF_IMAGES])
    order = [line.name for line in lines_of(scores, np.ones(scores.values.shape[:2], bool))]
    scores, everything = replace(scored_by(scores, usual), by=()), np.ones(len(scores.cases), bool)
    lines = [TableRow(scores, name, everything) for name in order]
    guessed = TableRow(guess.guessed(scores, usual), guess.GUESS, everything)
    words = arrays_of(guessed.scores, guess.GUESS).words
    counts, counted_in = guess.popularity_of(scores)
    popularity = np.array([counts.get(word, 0) for word in words])
    shown = [*lines[:_DRAWN], guessed]
    recalls = {line.name: _by_word(line, "recall", words) for line in shown}
    where = f"A word's popularity is how many of {counted_in} carry it."
    if len(set(popularity)) > 1:
        best = f" The best {_DRAWN} of {len(lines)} algorithms are shown." * bool(lines[_DRAWN:])
        yield _bands(popularity, recalls, f"{guess.sentence(scores)}{best}")
    only = f" Only the best of the {len(lines)} algorithms is shown." * bool(lines[1:])
    yield _points(popularity, lines[0].name, recalls[lines[0].name], where + only)
    yield from summary_tables(scores, guessed.scores)
    yield _words(words, popularity, arrays_of(guessed.scores, guess.GUESS).by_word(everything)[2], lines)


def _by_word(line: TableRow, metric: str, words: Sequence[str]) -> Floats:
    values = line.values(CATALOGUE.read(metric))
    return np.array([values[word] for word in words])


def _bands(popularity: Ints, recalls: dict[str, Floats], caption: str) -> Figure:
    """About as many words in each, and equally popular words in the same."""
    bands = _BANDS * np.sort(popularity).searchsorted(popularity) // len(popularity)
    rows: list[tuple[str, str, float]] = []
    for members in (bands == band for band in np.unique(bands)):
        span = from_to(popularity[members].min(), popularity[members].max())
        known = {name: values[members & ~np.isnan(values)] for name, values in recalls.items()}
        rows += [
            (f"{span} ({members.sum():,})", name, float(values.mean())) for name, values in known.items() if len(values)
        ]
    columns = as_columns(("popularity", "algorithm", "mean recall"), rows)
    caption = f"In brackets: the number of words. {caption}"
    return Figure(
        "Recall by popularity", "bars", columns, "popularity", "mean recall", "algorithm", caption=caption, decimals=2
    )


def _points(popularity: Ints, name: str, recalls: Floats, where: str) -> Figure:
    x = "popularity, in images"
    columns: dict[str, Sequence[Cell]] = {x: np.maximum(popularity, 1).tolist(), "recall": cells(recalls)}
    caption = where + " A word that none of them carries is drawn at 1." * bool((popularity == 0).any())
    title = f"Each word's recall against its popularity, for {name}"
    is_wide = bool(popularity.max() > 8 * popularity.min())
    return Figure(title, "points", columns, x, "recall", log_x=is_wide, y_range=(-0.03, 1.03), caption=caption)


def _words(words: Sequence[str], popularity: Ints, carriers: Floats, lines: Sequence[TableRow]) -> Figure:
    order = np.argsort(-popularity, kind="stable")[:_MOST_WORDS]
    columns: dict[str, Sequence[Cell]] = {
        "word": [words[word] for word in order],
        "popularity": popularity[order].tolist(),
        "scored images": carriers[order].astype(int).tolist(),
    }
    for line in lines[:_LISTED]:
        for metric in ("precision", "recall"):
            columns[f"{line.name}: {metric}" if lines[1:] else metric] = cells(_by_word(line, metric, words)[order])
    cuts = [f"the first {_MOST_WORDS:,} of {len(words):,} words"] * (len(words) > _MOST_WORDS)
    cuts += [f"the best {_LISTED} of {len(lines)} algorithms"] * (len(lines) > _LISTED)
    cut = f". These are {some(cuts)}; summary.csv has all" if cuts else ""
    return Figure(f"Each word, the most popular first{cut}", "table", columns, decimals=2)
