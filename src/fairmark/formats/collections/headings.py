"""Which column of a table holds the images, which the words, and which the scores."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.formats.collections.collection import NotLabelsError
from fairmark.formats.images import is_image
from fairmark.formats.numbers import holds_numbers
from fairmark.formats.sheets import Sheet

# Best first. A heading of words counts in the plural too, and then a cell is a list.
HEADINGS = {
    "image": [
        "image",
        "imagepath",
        "path",
        "filepath",
        "filename",
        "file",
        "imagename",
        "imageid",
        "img",
        "keyframe",
        "photo",
        "case",
        "id",
        "name",
    ],
    "prediction": [
        "prediction",
        "predicted",
        "pred",
        "predictedword",
        "predictedtag",
        "predictedlabel",
        "predictedclass",
    ],
    "word": ["word", "tag", "keyword", "label", "labelname", "annotation"],
    "class": ["concept", "class", "classname", "category"],
    "score": ["score", "confidence", "probability", "prob"],
}
UNJUDGED_COLUMN = "unjudged"
_NUMBERED = re.compile(r"(word|tag|keyword|label|class|pred|prediction|top)\d+")
_NEVER_WORDS = re.compile(r"split|subset|partition|fold|index|unnamed\d*")


@dataclass(frozen=True)
class Layout:
    image: str
    words: Sequence[str] = ()  # the columns that name words; none where each word has a column
    score: str | None = None
    others: Sequence[str] = ()


def is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and any(_role(cell) for cell in cells)


def is_list(heading: str) -> bool:
    return _singular(heading) != bare(heading)


def may_be_a_word(heading: str) -> bool:
    return bool(heading) and not _NEVER_WORDS.fullmatch(bare(heading))


def _singular(heading: str) -> str:
    name = bare(heading)
    forms = [name, name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name)]
    return next((form for form in forms for names in HEADINGS.values() if form in names), name)


def _role(heading: str) -> str | None:
    name = _singular(heading)
    return next((role for role, names in HEADINGS.items() if name in names), None)


def layout_of(sheet: Sheet, known: Collection[str], *, is_truth: bool) -> Layout:
    """`known` holds the words that are expected, as `spelling` gives them."""
    by_role = {role: [heading for heading in sheet.columns if _role(heading) == role] for role in HEADINGS}
    first = next(iter(sheet.columns))
    if is_image(first) or len(sheet.columns) < 2:
        raise NotLabelsError(
            f"{sheet.source} starts with '{first}', where the names of its columns should stand.",
            "Give it a first row such as image,words, with commas between the columns.",
        )
    image = min(by_role["image"], key=lambda heading: HEADINGS["image"].index(_singular(heading)), default=first)
    if is_list(image) and sheet.columns[image].str.contains(r"^\d+$").all() and not sheet.columns[image].is_empty():
        raise NotLabelsError(
            f"{sheet.source} counts {image}, and does not name them.", "If it does, call the column image."
        )
    rest = [heading for heading in sheet.columns if heading != image]
    roles = ("word", "class", "prediction") if is_truth else ("prediction", "word", "class")
    words = next((own for role in roles if (own := [h for h in by_role[role] if h != image])), [])
    numbered = [h for h in rest if _NUMBERED.fullmatch(bare(h)) and spelling(h) not in known]
    if not words and (len(numbered) == 1 or any(_holds_words(sheet, heading, known) for heading in numbered)):
        words = numbered
    elif words[1:]:
        raise InputError(
            f"{sheet.source} has words in {some(words)}.", "Keep one of those columns, or rename the rest."
        )
    beside = [h for h in rest if h not in words and may_be_a_word(h) and _role(h) != "score"]
    if not words or _is_wide(sheet, words[0], beside, known):
        return Layout(image, others=rest)
    score = by_role["score"][0] if by_role["score"] and len(words) == 1 else None
    return Layout(image, words, score, [heading for heading in rest if heading not in (*words, score)])


def spelling(word: str) -> str:
    """Without letter case, and with a space for an underscore."""
    return " ".join(word.casefold().replace("_", " ").split())


def _holds_words(sheet: Sheet, heading: str, known: Collection[str]) -> bool:
    cells = sheet.columns[heading].head(100)
    is_flags = set(cells.str.to_lowercase()) <= {"", "0", "1", "true", "false"}
    return not is_flags and (not holds_numbers(cells) or any(cell in known for cell in cells))


def _is_wide(sheet: Sheet, word: str, beside: Sequence[str], known: Collection[str]) -> bool:
    """Whether the words are the other columns. Beside a model's scores, a column called label holds the truth."""
    if known:
        return sum(spelling(heading) in known for heading in beside) > 1
    return len(beside) > 1 and all(set(sheet.columns[heading]) <= {"0", "1"} for heading in (word, *beside[:2]))
