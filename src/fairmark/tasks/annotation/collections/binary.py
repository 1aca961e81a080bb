"""If every image belongs to one of two classes, a submission needs only one column. The image is given that column's
class if its probability is 0.5 or more, its logit is 0 or more, or its answer is 1. Otherwise it is given the other
class. --threshold moves this cut. A truth with only one word is scored in the same way.

A heading such as `malignant`, `prob_malignant` or `malignant_score` names the column's class.

A general heading, such as `prob`, `score`, `logit`, `prediction`, `y_pred` or `target`, stands for the positive class.
That is the second of `0` and `1`, `no` and `yes`, `false` and `true`, `negative` and `positive`, or `not x` and `x`. If
the classes have other names, the file is refused.

A column `prob` can also stand next to a column of predicted classes. If some of its values are below 0.5, it belongs to
the class whose predictions have the higher values. The predictions themselves are not changed.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from fairmark.core.arrays import Floats
from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.io.sheets import Sheet
from fairmark.tasks.annotation.collections.collection import NotLabelsError
from fairmark.tasks.annotation.collections.headings import Known, role, singular
from fairmark.tasks.annotation.collections.layout import WordLayout, holds_fractions, is_flags
from fairmark.tasks.annotation.collections.pairs import read_scores
from fairmark.tasks.annotation.collections.spelling import spelling

_YES_AND_NO = [("1", "0"), ("1", "-1"), ("true", "false"), ("yes", "no"), ("y", "n")]
_YES_AND_NO += [("positive", "negative"), ("pos", "neg"), ("present", "absent")]
# Headings that name no class, and so are about the positive one: not prob0, p_healthy or loss.
_UNNAMED = re.compile(
    r"(p|prob(a|ability|abilitie)?|score|conf(idence)?|logit|sigmoid|pred(icted|iction|ict)?|output|y|hat|target|label"
    r"|class|value|model|pos(itive)?){1,4}s?1?"
)


@dataclass(frozen=True)
class ProbabilityColumn:
    """A table whose column of scores is now called by the word that it is about."""

    sheet: Sheet
    layout: WordLayout
    threshold: float | None = None  # at which the algorithm's own answers cut the scores
    if_all_true: InputError | None = None


def yes_and_no(words: Known) -> tuple[str, ...] | None:
    """The positive word, and then the negative one if there is one. The words are as `spelling` gives them."""
    if len(words) != 2:
        return tuple(words) if len(words) == 1 else None
    negated = [(yes, no) for yes in words for no in words if re.fullmatch(f"(not?|non) ?{re.escape(yes)}", no)]
    return next((pair for pair in (*_YES_AND_NO, *negated) if set(pair) == words), None)


def is_yes(word: str) -> bool | None:
    """None for a word that is neither a yes nor a no."""
    return next((spelling(word) == yes for yes, no in _YES_AND_NO if spelling(word) in (yes, no)), None)


def midpoint(scores: Floats) -> float | None:
    """Where yes and no are equally likely: 0.5 for probabilities, and 0 for logits. Other scores do not say."""
    finite = scores[np.isfinite(scores)]
    low, high = finite.min(initial=1), finite.max(initial=0)
    return 0.5 if low >= 0 and high <= 1 else 0.0 if low < 0 < high else None


def single_column(sheet: Sheet, layout: WordLayout, known: Known) -> ProbabilityColumn | None:
    """None for any other table, and for one whose heading already names the word."""
    if not 0 < len(known) <= 2 or layout.words[1:] or not sheet.columns[layout.image].is_unique().all():
        return None
    rest = [heading for heading in sheet.columns if heading != layout.image]
    named = [heading for heading in rest if spelling(heading) in known]
    unnamed = [heading for heading in rest if heading not in named and _UNNAMED.fullmatch(bare(heading))]
    scores = [
        heading for heading in unnamed if holds_fractions(sheet, heading) and not _holds_classes(sheet, heading, known)
    ]
    if named:
        rivals = [heading for heading in unnamed if heading in scores or role(heading) == "prediction"]
        if rivals and not named[1:] and is_flags(sheet, named[0]):  # the first may be a copy of the truth
            cause = f"{sheet.source} has answers in both {named[0]} and {rivals[0]}."
            raise InputError(cause, f"Keep only the algorithm's column, and call it {named[0]}.")
        is_beside_words = layout.words and not named[1:] and holds_fractions(sheet, named[0])
        return _only(sheet, layout, named[0], named[0]) if is_beside_words or layout.words == named else None
    if not scores and not layout.words:
        scores = [heading for heading in unnamed if is_flags(sheet, heading) or role(heading) == "score"]
    if not (scores or layout.words) and len(other := [h for h in rest if holds_fractions(sheet, h)]) == 1:
        raise NotLabelsError(
            f"{sheet.source}: the column {other[0]} does not say which word its scores are for.",
            f"Name it after the word that a high value stands for: {' or '.join(sorted(known))}.",
        )
    if len(scores) != 1:
        return None
    if layout.words and layout.words[0] != scores[0] and len(known) == 2:
        return _beside_answers(sheet, layout, scores[0], known)
    if len(known) == 1 and layout.words and known & set(map(spelling, sheet.columns[layout.words[0]].unique())):
        return None  # a row for each word, with its score
    if not (classes := yes_and_no(known)):
        raise InputError(
            f"{sheet.source}: the column {scores[0]} may belong to either class, {' or '.join(sorted(known))}.",
            "Name it after the class that a high value stands for.",
        )
    return _only(sheet, layout, scores[0], classes[0])


def _holds_classes(sheet: Sheet, heading: str, known: Known) -> bool:
    """Classes may be called 0.5 and 1.5."""
    return all(not cell or spelling(cell) in known for cell in sheet.columns[heading].unique())


def _beside_answers(sheet: Sheet, layout: WordLayout, heading: str, known: Known) -> ProbabilityColumn | None:
    """Of two classes, the chosen one has a probability of 0.5 or more. So a lower one is always the same class's."""
    scores, said = read_scores(sheet, [heading])[0][0], sheet.columns[layout.words[0]]
    middle = midpoint(scores)
    if singular(layout.words[0]) in ("word", "tag", "keyword") or middle is None or not (scores < middle).any():
        return None
    spelled = {cell: spelling(cell) for cell in said.unique()}
    answers = said.replace(spelled).to_numpy()
    if (lower := answers[np.nanargmin(scores)]) not in known:
        return None
    (higher,) = known - {lower}
    highest_no, lowest_yes = np.nanmax(scores[answers == lower]), np.nanmin(scores[answers == higher], initial=np.inf)
    is_cut_there = highest_no < middle <= lowest_yes
    refusal = InputError(
        f"{sheet.source}: {layout.words[0]} may be a copy of the truth, since it does not follow from {heading}.",
        f"If it is, name {heading} after its class, one of {some(sorted(known))}. If not, call it prediction.",
    )
    column = _only(sheet, layout, heading, higher) if highest_no < lowest_yes else ProbabilityColumn(sheet, layout)
    return replace(
        column,
        threshold=None if highest_no >= lowest_yes else middle if is_cut_there else float(lowest_yes),
        if_all_true=None if is_cut_there or layout.is_answer else refusal,
    )


def _only(sheet: Sheet, layout: WordLayout, heading: str, word: str) -> ProbabilityColumn:
    columns = {layout.image: sheet.columns[layout.image], word: sheet.columns[heading]}
    return ProbabilityColumn(replace(sheet, columns=columns), WordLayout(layout.image, others=[word]))
