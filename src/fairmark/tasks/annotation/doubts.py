"""What is odd about a submission as a whole, and is scored all the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fairmark.core.arrays import Flags
from fairmark.core.errors import Lack, Problem, count, some
from fairmark.tasks.annotation.cut import Cut
from fairmark.tasks.annotation.entry import Entry
from fairmark.tasks.annotation.truth import Truth


class IdleWords(Problem):
    """The warning that a submission gives words that no scored image carries."""


def doubts(entry: Entry, truth: Truth, cut: Cut, due: Flags) -> Iterator[Problem]:
    """`cut` is what the user asked for."""
    scored = truth.scored
    if missing := [scored.images[image] for image in np.flatnonzero(due & ~entry.named).tolist()]:
        cause = (
            f"{entry.name} has no row for {len(missing):,} of the {count(int(due.sum()), 'image')}: {some(missing, 3)}."
        )
        yield Lack("warning", cause, "They are missing, and count as given no word." + _hint(truth, entry.named))
    given = np.concatenate([own.keys[own.given] for own in entry.answers])
    idle = (np.bincount(given % len(scored.words), minlength=len(scored.words)) > 0) & (scored.counts() == 0)
    if words := [scored.words[word] for word in np.flatnonzero(idle).tolist()]:
        cause = f"{entry.name} gives {count(len(words), 'word')} that no scored image carries: {some(words)}."
        mend = "They are wrong for the image, and left out of the means over words."
        yield IdleWords("warning", cause, mend, revealing=True)
    if entry.scored:
        return
    places = truth.true_counts if cut.top == "true" else cut.top or (1 if truth.most_words == 1 else np.inf)
    if over := int((np.bincount(given // len(scored.words), minlength=len(due)) > places).sum()):
        limit = "--top allows" if cut.top else "any image carries"
        cause = f"{entry.name} has no scores to cut, and gives {count(over, 'image')} more words than {limit}."
        mend = "All of them count. Add a column called score, or list fewer."
        yield Problem("warning", cause, mend, revealing=not isinstance(cut.top, int))
    if cut.threshold is not None and len(given):
        yield Problem(
            "warning", f"{entry.name} has no scores for --threshold to cut.", "Every word that it gives counts."
        )


def _hint(truth: Truth, named: Flags) -> str:
    columns: Sequence[str] = [name for name in truth.scored.columns if name.casefold() == "split"]
    splits = {value for name in columns for value in truth.scored.columns[name][named]}
    is_one = len(splits) == 1 and len(set(truth.scored.columns[columns[0]])) > 1
    return f" If it is for one split, add --split {splits.pop()}." if is_one else ""
