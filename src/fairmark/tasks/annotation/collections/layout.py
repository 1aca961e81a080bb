"""If several columns could hold the images, one that holds file names is used. If no heading is listed above, a similar
heading is used, or else the first column that does not just number the rows.

If no heading names the words exactly, one that ends in such a name is used, such as `Finding Labels`. The heading of
predictions or of scores only has to contain one of the listed names, as `y_pred` does.

In a table with a row for each word, one more column can say yes or no. Its heading is `present`, `value`, `label`,
`truth`, `target`, `positive`, `relevant`, `judgement`, `keep` or `y`.

A model's output file often contains the truth too. A column such as `y_true` or `true_label` is therefore ignored in a
submission. Columns that are named after the truth's words, also as `prob_sky` or `sky_score`, are preferred to a column
called `label`. A submission is refused if it has two columns of words and neither is named as a prediction. It gets a
warning if it equals the truth and has another column that was not understood.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairmark.core.errors import InputError, some
from fairmark.core.names import bare
from fairmark.io.images import is_image
from fairmark.io.numbers import holds_numbers
from fairmark.io.sheets import Sheet
from fairmark.tasks.annotation.collections.collection import NotLabelsError
from fairmark.tasks.annotation.collections.headings import (
    HEADINGS,
    Known,
    is_list,
    may_be_a_word,
    names_the_truth,
    role,
    singular,
)
from fairmark.tasks.annotation.collections.lists import split_cells
from fairmark.tasks.annotation.collections.spelling import spelling

_PLACES = re.compile(r"(word|tag|keyword|label|class|(?P<answer>pred|prediction|top))\d+")
_SCORES = "p|proba?|probability|score|logit|conf"
_SCORE_OF = re.compile(
    rf"(?:{_SCORES}|pred(?!.\d)|class|is|has)[_ .:-](?:of[_ ])?(.+)|(.+)[_ .:-](?:{_SCORES}|pred)|p\((.+)\)"
    r"|(?:p|proba?)((?-i:[A-Z]).+|\d+)",
    re.IGNORECASE,
)
_VERDICTS = re.compile(r"present|value|label|truth|target|positive|relevant|judge?ment|keep|y")
_FINER_IDS = ("dicomid", "seriesid", "studyid")
_BOXES = ("xmin", "x1", "x", "left", "bbox", "box")
_NO_RIVALS = ("folder", "dir", "directory", "set", "rank")  # their values may be words, and yet are no answer
_FLAGS = {"", "0", "1", "-1", "0.0", "1.0", "-1.0", "true", "false", "yes", "no"}
_LOOKED_AT = 100  # rows
_FRACTION = r"(?i)^-?((\d*\.|0,)\d*[1-9]\d*(e[+-]?\d+)?|\d+e-\d+|[\d.,]+ ?%)$"


@dataclass(frozen=True)
class WordLayout:
    image: str
    words: Sequence[str] = ()  # the columns that name words; none where each word has a column
    score: str | None = None
    others: Sequence[str] = ()

    @property
    def has_boxes(self) -> bool:
        return any(bare(heading) in _BOXES for heading in self.others)

    @property
    def is_answer(self) -> bool:
        """Whether the words' heading says that they are an algorithm's."""
        return any(role(heading) == "prediction" or bare(heading) == "top1" for heading in self.words)


def without_truth(sheet: Sheet, known: Known) -> Sheet:
    """A model's dump without its copy of the truth, such as y_true, unless that is all that it says."""
    copies = [heading for heading in sheet.columns if names_the_truth(heading) and spelling(heading) not in known]
    kept = {heading: column for heading, column in sheet.columns.items() if heading not in copies}
    has_answers = any(
        role(heading) not in ("image", None) or holds_fractions(sheet, heading) for heading in copies and kept
    )
    return replace(sheet, columns=kept) if has_answers else sheet


def by_word(sheet: Sheet, known: Known) -> Sheet:
    """The sheet with a column such as prob_cat or cat_score renamed to cat."""
    words: dict[str, str] = {}
    for heading in sheet.columns:
        match = None if spelling(heading) in known else _SCORE_OF.fullmatch(heading)
        if match and spelling(word := "".join(match.groups(""))) in known:
            words |= {heading: word} if holds_values(sheet, heading) or "class" not in heading else {}
    if len(set(words.values())) < max(1 if len(known) <= 2 else 2, len(words)):
        return sheet
    kept = {heading: column for heading, column in sheet.columns.items() if heading not in words.values()}
    return replace(sheet, columns={words.get(heading, heading): column for heading, column in kept.items()})


def layout_of(sheet: Sheet, known: Known, *, is_truth: bool) -> WordLayout:
    image = image_column(sheet)
    rest = [heading for heading in sheet.columns if heading != image]
    repeats = not sheet.columns[image].is_unique().all()
    is_wide = has_known_words(sheet, rest, known) or (is_truth and has_only_flags(sheet, rest, known))
    words = [] if is_wide else word_columns(sheet, rest, known, is_truth, repeats)
    layout = WordLayout(image, words, others=[heading for heading in rest if heading not in words])
    if len(words) != 1:
        return layout
    score = score_column(sheet, layout, is_truth, repeats) or (_values_of_a_grid(sheet, layout) if repeats else None)
    layout = replace(layout, score=score, others=[heading for heading in layout.others if heading != score])
    # A model's dump often holds the truth beside its answer, and the truth would score 1.
    for heading in () if is_truth or layout.is_answer else layout.others:
        if may_be_a_word(heading) and bare(heading) not in _NO_RIVALS and names_words(sheet, heading, known):
            mend = "Call the algorithm's column prediction, or predictions if it holds lists."
            raise InputError(f"{sheet.source} has words in both {words[0]} and {heading}.", mend)
    return layout


def image_column(sheet: Sheet, finer_ids: Sequence[str] = _FINER_IDS) -> str:
    """A column of file names wins over any other, such as a patient's id. Scores for the word path name no image."""
    first, *later = sheet.columns
    if is_image(first) or not later:
        cause = f"{sheet.source} starts with '{first}', where the names of its columns are expected."
        raise NotLabelsError(cause, "Give it a first row such as image,words, with commas between the columns.")
    usable = [h for h in sheet.columns if role(h) in ("image", None) and not re.search("mask|url", bare(h))]
    headed = sorted(filter(role, usable), key=lambda heading: HEADINGS["image"].index(singular(heading)))
    hinted = [heading for heading in usable if re.search("image|img|file|path|name$", bare(heading))]
    if not may_be_a_word(first) and _is_numbers(sheet, first) and later[1:]:  # pandas and R number the rows first
        hinted += [heading for heading in later[:1] if heading in usable and may_be_a_word(heading)]
    if re.fullmatch("(subject|patient)id", bare(first)):  # MIMIC-CXR labels each study of a patient, or each image
        hinted += [heading for name in finer_ids for heading in usable if bare(heading) == name]
    ranked = [heading for heading in (*headed, *hinted, first) if heading == first or not holds_values(sheet, heading)]
    image = next((heading for heading in ranked if len(sheet) and is_image(sheet.columns[heading][0])), ranked[0])
    if is_list(image) and _is_numbers(sheet, image):
        raise NotLabelsError(
            f"{sheet.source} has only numbers in the column {image}, which look like counts.",
            "If they name the images, call the column image.",
        )
    return image


def _is_numbers(sheet: Sheet, heading: str) -> bool:
    return bool(len(sheet)) and sheet.columns[heading].str.contains(r"^\d+$").all()


def has_known_words(sheet: Sheet, rest: Sequence[str], known: Known) -> bool:
    """Whether words have columns, though some heading is like that of a column of words."""
    candidates = [heading for heading in rest if spelling(heading) in known and not holds_words(sheet, heading)]
    # Where word and score are themselves words, they are still this table's headings.
    return sum(not (role(h) == "word" and names_words(sheet, h, known - {"0", "1"})) for h in candidates) > 1


def has_only_flags(sheet: Sheet, rest: Sequence[str], known: Known) -> bool:
    """The same for a truth whose words are not known: even a column called label holds yes and no."""
    named = [heading for heading in rest if role(heading) in ("word", "class", "prediction")]
    beside = [heading for heading in rest if may_be_a_word(heading) and heading not in named][:2]
    is_about_classes = bool(known & {"0", "1"})
    return len(beside) > 1 and not is_about_classes and all(is_flags(sheet, h) for h in (*named, *beside))


def word_columns(sheet: Sheet, rest: Sequence[str], known: Known, is_truth: bool, repeats: bool) -> list[str]:
    places = {h: match for h in rest if (match := _PLACES.fullmatch(bare(h))) and spelling(h) not in known}
    if len(places) > 1 and not any(holds_words(sheet, heading, known) for heading in places):
        places = {}
    plain = [heading for heading in rest if heading not in places]
    words, classes, parts, answers = (
        [h for h in plain if role(h) == kind] for kind in ("word", "class", "part", "prediction")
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
        without_flags = ([h for h in way if h in places or not is_flags(sheet, h)] for way in ways)
        ways = list(filter(None, without_flags)) or ways
    if ways and ways[0][1:] and ways[0][0] not in places:
        raise InputError(f"{sheet.source} has words in {some(ways[0])}.", "Keep one such column, or rename the rest.")
    return ways[0] if ways else []


def score_column(sheet: Sheet, layout: WordLayout, is_truth: bool, repeats: bool) -> str | None:
    scores = [heading for heading in layout.others if role(heading) == "score"]
    if layout.is_answer and not repeats:  # a tree's probability of 0 does not take its one answer back
        return next((heading for heading in scores if not is_flags(sheet, heading)), None)
    if scores[1:] and not is_truth and not layout.is_answer:
        cause = f"{sheet.source} has words in {layout.words[0]}, and scores in {some(scores)}."
        raise InputError(cause, "Keep one column of scores, or name each after its word.")
    answers = [h for h in layout.others if not is_truth and role(h) == "prediction" and holds_values(sheet, h)]
    verdicts = [
        h for h in layout.others if _VERDICTS.fullmatch(bare(h)) and is_flags(sheet, h) and not layout.is_answer
    ]
    return next(iter([*scores, *answers, *(verdicts if repeats else ())]), None)


def _values_of_a_grid(sheet: Sheet, layout: WordLayout) -> str | None:
    """Where every image has a row for every word, the rows alone say nothing, and another column must."""
    images, words = sheet.columns[layout.image], sheet.columns[layout.words[0]]
    if images.n_unique() < 2 or len(sheet) != images.n_unique() * words.n_unique():
        return None
    varying = [h for h in filter(may_be_a_word, layout.others) if varies(sheet, h, layout.image)]
    if not varying or layout.has_boxes:
        return None
    if len(varying) == 1 and re.fullmatch(f"{_SCORES}|similarity|sim|value|answer|ytrue|gt", bare(varying[0])):
        return varying[0]
    raise InputError(
        f"{sheet.source} has a row for every image and word, and it is not clear what {some(varying, 3)} "
        "says about them.",
        "Call the column score if a higher value means likelier, or present if it holds yes and no.",
    )


def is_flags(sheet: Sheet, heading: str) -> bool:
    return set(sheet.columns[heading].unique().str.to_lowercase()) <= _FLAGS


def holds_fractions(sheet: Sheet, heading: str) -> bool:
    """Classes may be numbered, but in whole numbers."""
    return bool(sheet.columns[heading].head(10 * _LOOKED_AT).str.contains(_FRACTION).any())


def holds_values(sheet: Sheet, heading: str) -> bool:
    return holds_fractions(sheet, heading) or (len(sheet) > 2 and is_flags(sheet, heading))


def holds_words(sheet: Sheet, heading: str, known: Known = frozenset()) -> bool:
    """Text, or the numbers of known classes."""
    cells = sheet.columns[heading].head(_LOOKED_AT)
    if known and all(spelling(cell) in known for cell in cells if cell) and cells.n_unique() > 1:
        return True
    return not (holds_numbers(cells) or set(cells.str.to_lowercase()) <= {*_FLAGS, "x", "y", "n"})


def names_words(sheet: Sheet, heading: str, known: Known) -> bool:
    """Whether most of it is known words."""
    lists = split_cells("words", sheet.columns[heading].head(_LOOKED_AT).to_list(), known)
    found = [spelling(word) in known for words in lists for word in words]
    return 2 * sum(found) > len(found)


def varies(sheet: Sheet, heading: str, within: str) -> bool:
    images = sheet.columns[within]
    return images.to_frame("image").with_columns(value=sheet.columns[heading]).n_unique() > images.n_unique()
