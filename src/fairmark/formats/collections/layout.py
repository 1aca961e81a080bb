"""Which column of a table holds the images, which the words, and which the scores."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.formats.collections.collection import NotLabelsError
from fairmark.formats.collections.headings import HEADINGS, is_list, may_be_a_word, role, singular, spelling
from fairmark.formats.images import is_image
from fairmark.formats.numbers import holds_numbers
from fairmark.formats.sheets import Sheet

_PLACES = re.compile(r"(word|tag|keyword|label|class|(?P<answer>pred|prediction|top))\d+")
_SCORE_OF = re.compile(r"(?:p|proba?|probability|score|logit|conf|pred(?!.\d)|class)[_ .:-](.+)", re.IGNORECASE)
_VERDICTS = re.compile(r"present|value|label|truth|target|positive|relevant|judge?ment|keep|y")
_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}
_LOOKED_AT = 100  # rows


@dataclass(frozen=True)
class Layout:
    image: str
    words: Sequence[str] = ()  # the columns that name words; none where each word has a column
    score: str | None = None
    others: Sequence[str] = ()


def without_prefixes(sheet: Sheet, known: Collection[str]) -> Sheet:
    """prob_cat and prob_dog are the columns of cat and dog."""
    found = {heading: _SCORE_OF.fullmatch(heading) for heading in sheet.columns if spelling(heading) not in known}
    words = {heading: match[1] for heading, match in found.items() if match and spelling(match[1]) in known}
    words = {
        heading: word for heading, word in words.items() if _holds_values(sheet, heading) or "class" not in heading
    }
    if len(words) < 2:
        return sheet
    kept = {heading: column for heading, column in sheet.columns.items() if heading not in words.values()}
    return replace(sheet, columns={words.get(heading, heading): column for heading, column in kept.items()})


def layout_of(sheet: Sheet, known: Collection[str], *, is_truth: bool) -> Layout:
    """`known` holds the words that are expected, as `spelling` gives them."""
    first = next(iter(sheet.columns))
    if is_image(first) or len(sheet.columns) < 2:
        raise NotLabelsError(
            f"{sheet.source} starts with '{first}', where the names of its columns should stand.",
            "Give it a first row such as image,words, with commas between the columns.",
        )
    image = _image_column(sheet)
    if is_list(image) and len(sheet) and sheet.columns[image].str.contains(r"^\d+$").all():
        raise NotLabelsError(
            f"{sheet.source} counts {image}, and does not name them.", "Or else call the column image."
        )
    rest = [heading for heading in sheet.columns if heading != image]
    words = [] if _is_wide(sheet, rest, known) else _word_columns(sheet, rest, known, is_truth=is_truth)
    others = [heading for heading in rest if heading not in words]
    if len(words) != 1:
        return Layout(image, words, None, others)
    is_answer = role(words[0]) == "prediction" or bare(words[0]) == "top1"
    scores = (
        h
        for h in others
        if role(h) == "score" or (role(h) == "prediction" and holds_fractions(sheet, h) and not is_truth)
    )
    verdicts = (h for h in others if _VERDICTS.fullmatch(bare(h)) and _is_flags(sheet, h) and _repeats(sheet, image))
    score = next(chain(scores, () if is_answer else verdicts), None)
    others = [heading for heading in others if heading != score]
    if not is_truth and not is_answer:
        _refuse_rivals(sheet, words[0], others, known)
    return Layout(image, words, score, others)


def _image_column(sheet: Sheet) -> str:
    """One of file names wins over any other, such as a patient's id. Scores for the word path name no image."""
    usable = [h for h in sheet.columns if role(h) in ("image", None) and not re.search("mask|url", bare(h))]
    headed = sorted((h for h in usable if role(h)), key=lambda heading: HEADINGS["image"].index(singular(heading)))
    hinted = [h for h in usable if re.search("image|img|file|path|name$", bare(h)) and may_be_a_word(h)]
    ranked = [
        h for h in dict.fromkeys([*headed, *hinted]) if h == next(iter(sheet.columns)) or not _holds_values(sheet, h)
    ]
    first, second = list(sheet.columns)[:2]
    if not may_be_a_word(first) and second in usable and may_be_a_word(second) and not _holds_values(sheet, second):
        # pandas and R put the rows' numbers first.
        ranked += [second] * (sheet.columns[first].str.contains(r"^\d+$").all() and len(sheet.columns) > 2)
    ranked.append(first)
    return next((h for h in ranked if len(sheet) and is_image(sheet.columns[h][0])), ranked[0])


def _word_columns(sheet: Sheet, rest: Sequence[str], known: Collection[str], *, is_truth: bool) -> list[str]:
    places = {h: match for h in rest if (match := _PLACES.fullmatch(bare(h))) and spelling(h) not in known}
    if len(places) > 1 and not any(_holds_words(sheet, heading, known) for heading in places):
        places = {}
    plain = [heading for heading in rest if heading not in places]
    by_role = {name: [h for h in plain if role(h) == name] for name in ("word", "class", "part", "prediction")}
    if by_role["class"] and by_role["word"] and _is_flags(sheet, by_role["word"][0]):  # as in image,concept,label
        by_role["word"] = [] if _repeats(sheet, _image_column(sheet)) else by_role["word"]
    by_role["part"] = [heading for heading in by_role["part"] if _holds_words(sheet, heading, known)]
    by_role["prediction"] = [heading for heading in by_role["prediction"] if not holds_fractions(sheet, heading)]
    answers, labels = ([h for h, match in places.items() if bool(match["answer"]) is kind] for kind in (True, False))
    ways = [by_role["word"], by_role["class"], labels, by_role["part"]]
    ways = [*ways, by_role["prediction"], answers] if is_truth else [by_role["prediction"], answers, *ways]
    words = next(filter(None, ways), [])
    if words[1:] and words[0] not in places:
        raise InputError(
            f"{sheet.source} has words in {some(words)}.", "Keep one of those columns, or rename the rest."
        )
    return words


def _is_wide(sheet: Sheet, rest: Sequence[str], known: Collection[str]) -> bool:
    """Whether words have columns, though some heading is like that of a column of words."""
    if known:
        return sum(spelling(heading) in known and not _holds_words(sheet, heading, ()) for heading in rest) > 1
    named = [heading for heading in rest if role(heading) in ("word", "class", "prediction")]
    beside = [heading for heading in rest if may_be_a_word(heading) and heading not in named][:2]
    return len(beside) > 1 and all(_is_flags(sheet, heading) for heading in (*named, *beside))


def _refuse_rivals(sheet: Sheet, chosen: str, others: Sequence[str], known: Collection[str]) -> None:
    """A model's dump often holds the truth beside its answer, and the truth would score 1."""
    for heading in filter(may_be_a_word, others):
        cells = [cell for cell in sheet.columns[heading].head(_LOOKED_AT) if cell]
        if cells and all(
            spelling(cell) in known or all(spelling(part) in known for part in cell.split()) for cell in cells
        ):
            raise InputError(
                f"{sheet.source} has words in both {chosen} and {heading}.",
                "Call the algorithm's column prediction, or predictions if it holds lists.",
            )


def _is_flags(sheet: Sheet, heading: str) -> bool:
    return set(sheet.columns[heading].unique().str.to_lowercase()) - {""} <= _FLAGS


def holds_fractions(sheet: Sheet, heading: str) -> bool:
    """Classes may be numbered, but in whole numbers."""
    return bool(sheet.columns[heading].head(_LOOKED_AT).str.contains(r"^-?(\d*\.|0,)\d*[1-9]\d*(e[+-]?\d+)?$").any())


def _holds_values(sheet: Sheet, heading: str) -> bool:
    return holds_fractions(sheet, heading) or (len(sheet) > 2 and _is_flags(sheet, heading))


def _holds_words(sheet: Sheet, heading: str, known: Collection[str]) -> bool:
    cells = sheet.columns[heading].head(_LOOKED_AT)
    if known and all(spelling(cell) in known for cell in cells if cell) and cells.n_unique() > 1:
        return True
    return not (holds_numbers(cells) or set(cells.str.to_lowercase()) <= {*_FLAGS, "", "x", "y", "n"})


def _repeats(sheet: Sheet, image: str) -> bool:
    return not sheet.columns[image].is_unique().all()
