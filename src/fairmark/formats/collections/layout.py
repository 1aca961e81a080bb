"""Which column of a table holds the images, which the words, and which the scores."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.formats.collections.collection import NotLabelsError
from fairmark.formats.collections.contents import holds_fractions, holds_values, holds_words, is_flags, names_words
from fairmark.formats.collections.headings import HEADINGS, Known, is_list, may_be_a_word, role, singular, spelling
from fairmark.formats.images import is_image
from fairmark.formats.sheets import Sheet

_PLACES = re.compile(r"(word|tag|keyword|label|class|(?P<answer>pred|prediction|top))\d+")
_SCORES = "p|proba?|probability|score|logit|conf"
_SCORE_OF = re.compile(
    rf"(?:{_SCORES}|pred(?!.\d)|class)[_ .:-](.+)|(.+)[_ .:-](?:{_SCORES}|pred)|p\((.+)\)", re.IGNORECASE
)
_VERDICTS = re.compile(r"present|value|label|truth|target|positive|relevant|judge?ment|keep|y")
_NO_RIVALS = ("folder", "dir", "directory", "set", "rank")  # their values may be words, and yet are no answer


@dataclass(frozen=True)
class Layout:
    image: str
    words: Sequence[str] = ()  # the columns that name words; none where each word has a column
    score: str | None = None
    others: Sequence[str] = ()

    @property
    def is_answer(self) -> bool:
        """Whether the words' heading says that they are an algorithm's."""
        return any(role(heading) == "prediction" or bare(heading) == "top1" for heading in self.words)


def by_word(sheet: Sheet, known: Known) -> Sheet:
    """With prob_cat or cat_score called cat."""
    words: dict[str, str] = {}
    for heading in sheet.columns:
        match = None if spelling(heading) in known else _SCORE_OF.fullmatch(heading)
        if match and spelling(word := "".join(match.groups(""))) in known:
            words |= {heading: word} if holds_values(sheet, heading) or "class" not in heading else {}
    if len(set(words.values())) < max(2, len(words)):
        return sheet
    kept = {heading: column for heading, column in sheet.columns.items() if heading not in words.values()}
    return replace(sheet, columns={words.get(heading, heading): column for heading, column in kept.items()})


def layout_of(sheet: Sheet, known: Known, *, is_truth: bool) -> Layout:
    image = _image_column(sheet)
    rest = [heading for heading in sheet.columns if heading != image]
    repeats = not sheet.columns[image].is_unique().all()
    words = [] if _is_wide(sheet, rest, known) else _word_columns(sheet, rest, known, is_truth, repeats)
    layout = Layout(image, words, others=[heading for heading in rest if heading not in words])
    if len(words) != 1:
        return layout
    score = _score_column(sheet, layout, is_truth, repeats)
    layout = replace(layout, score=score, others=[heading for heading in layout.others if heading != score])
    # A model's dump often holds the truth beside its answer, and the truth would score 1.
    for heading in () if is_truth or layout.is_answer else layout.others:
        if may_be_a_word(heading) and bare(heading) not in _NO_RIVALS and names_words(sheet, heading, known):
            mend = "Call the algorithm's column prediction, or predictions if it holds lists."
            raise InputError(f"{sheet.source} has words in both {words[0]} and {heading}.", mend)
    return layout


def _image_column(sheet: Sheet) -> str:
    """One of file names wins over any other, such as a patient's id. Scores for the word path name no image."""
    first, *later = sheet.columns
    if is_image(first) or not later:
        cause = f"{sheet.source} starts with '{first}', where the names of its columns should stand."
        raise NotLabelsError(cause, "Give it a first row such as image,words, with commas between the columns.")
    usable = [h for h in sheet.columns if role(h) in ("image", None) and not re.search("mask|url", bare(h))]
    headed = sorted(filter(role, usable), key=lambda heading: HEADINGS["image"].index(singular(heading)))
    hinted = [heading for heading in usable if re.search("image|img|file|path|name$", bare(heading))]
    if not may_be_a_word(first) and _is_numbers(sheet, first) and later[1:]:  # pandas and R number the rows first
        hinted += [heading for heading in later[:1] if heading in usable and may_be_a_word(heading)]
    ranked = [heading for heading in (*headed, *hinted, first) if heading == first or not holds_values(sheet, heading)]
    image = next((heading for heading in ranked if len(sheet) and is_image(sheet.columns[heading][0])), ranked[0])
    if is_list(image) and _is_numbers(sheet, image):
        raise NotLabelsError(f"{sheet.source} counts {image}, and does not name them.", "If it does, call that image.")
    return image


def _is_numbers(sheet: Sheet, heading: str) -> bool:
    return bool(len(sheet)) and sheet.columns[heading].str.contains(r"^\d+$").all()


def _is_wide(sheet: Sheet, rest: Sequence[str], known: Known) -> bool:
    """Whether words have columns, though some heading is like that of a column of words."""
    if known:
        own = [heading for heading in rest if spelling(heading) in known and not holds_words(sheet, heading)]
        # Where word and score are themselves words, they are still this table's headings.
        return (
            sum(not (role(heading) == "word" and names_words(sheet, heading, known - {"0", "1"})) for heading in own)
            > 1
        )
    named = [heading for heading in rest if role(heading) in ("word", "class", "prediction")]
    beside = [heading for heading in rest if may_be_a_word(heading) and heading not in named][:2]
    return len(beside) > 1 and all(is_flags(sheet, heading) for heading in (*named, *beside))


def _word_columns(sheet: Sheet, rest: Sequence[str], known: Known, is_truth: bool, repeats: bool) -> list[str]:
    places = {h: match for h in rest if (match := _PLACES.fullmatch(bare(h))) and spelling(h) not in known}
    if len(places) > 1 and not any(holds_words(sheet, heading, known) for heading in places):
        places = {}
    plain = [heading for heading in rest if heading not in places]
    words, classes, parts, answers = (
        [h for h in plain if role(h) == own] for own in ("word", "class", "part", "prediction")
    )
    labels = [
        words,
        classes,
        [h for h in places if not places[h]["answer"]],
        [h for h in parts if holds_words(sheet, h, known)],
    ]
    answered = [[h for h in answers if not holds_fractions(sheet, h)], [h for h in places if places[h]["answer"]]]
    ways = list(filter(None, labels + answered if is_truth else answered + labels))
    if repeats:  # as in image,concept,label, where the last says yes or no
        ways = [way for way in ways if not is_flags(sheet, way[0])] or ways
    if ways and ways[0][1:] and ways[0][0] not in places:
        raise InputError(f"{sheet.source} has words in {some(ways[0])}.", "Keep one such column, or rename the rest.")
    return ways[0] if ways else []


def _score_column(sheet: Sheet, layout: Layout, is_truth: bool, repeats: bool) -> str | None:
    scores = [heading for heading in layout.others if role(heading) == "score"]
    if layout.is_answer and not repeats:  # a tree's probability of 0 does not take its one answer back
        return next((heading for heading in scores if not is_flags(sheet, heading)), None)
    if scores[1:] and not is_truth and not layout.is_answer:
        cause = f"{sheet.source} has words in {layout.words[0]}, and scores in {some(scores)}."
        raise InputError(cause, "Keep one column of scores, or call each by its word.")
    answers = [h for h in layout.others if not is_truth and role(h) == "prediction" and holds_values(sheet, h)]
    verdicts = [
        h for h in layout.others if _VERDICTS.fullmatch(bare(h)) and is_flags(sheet, h) and not layout.is_answer
    ]
    return next(iter([*scores, *answers, *(verdicts if repeats else ())]), None)
