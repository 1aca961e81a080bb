"""A table can have any of four shapes, both as a truth and as a submission. Only a submission can have scores.

| Shape | Header | Example of a row |
|---|---|---|
| A list for each image | `image,words` | `a.jpg,sky sea` |
| A row for each word | `image,word` or `image,word,score` | `a.jpg,traffic light,0.9` |
| Numbered columns | `image,word1,word2` | `a.jpg,sky,sea` |
| A column for each word | `image,sky,sea` | `a.jpg,0.9,0.2` or `a.jpg,1,0` |

For a truth, give the file or its folder. Its column `unjudged` can list the words that were not judged for each image.
For a submission, a folder or zip joins several tables that name different images.
"""

# `wide.py` reads the shape with a column for each word.

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fairmark.core.arrays import Ints, ranges
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.names import bare
from fairmark.io.scores.cells import Axis
from fairmark.io.sheets import Sheet
from fairmark.tasks.annotation.collections import lists, wide
from fairmark.tasks.annotation.collections.binary import single_column
from fairmark.tasks.annotation.collections.collection import UNJUDGED, Collection, Undecided, image_name
from fairmark.tasks.annotation.collections.headings import UNJUDGED_COLUMN, Known, is_list, may_be_a_word, names_files
from fairmark.tasks.annotation.collections.layout import (
    WordLayout,
    by_word,
    holds_fractions,
    is_flags,
    layout_of,
    varies,
    without_truth,
)
from fairmark.tasks.annotation.collections.matching import with_extensions
from fairmark.tasks.annotation.collections.pairs import Pairs, add_up_to_one, collection_of, read_scores
from fairmark.tasks.annotation.collections.spelling import spelling

_WHO = ("algorithm", "model", "method", "run", "system", "seed", "epoch", "checkpoint")


def read_table(sheet: Sheet, known: Known, *, is_truth: bool) -> Collection:
    sheet = sheet if is_truth else by_word(without_truth(sheet, known), known)
    layout = layout_of(sheet, known, is_truth=is_truth)
    if is_truth or not (single := single_column(sheet, layout, known)):
        return _laid_out(sheet, layout, known, is_truth=is_truth)
    collection = _laid_out(single.sheet, single.layout, known, is_truth=False)
    return replace(collection, threshold=single.threshold, if_all_true=single.if_all_true)


def _laid_out(sheet: Sheet, layout: WordLayout, known: Known, *, is_truth: bool) -> Collection:
    sheet = sheet.available([layout.image, *layout.words])
    if len(nameless := (sheet.columns[layout.image] == "").arg_true()):
        raise InputError(f"{sheet.place(nameless[0])}: the image has no name.", "Fill it in, or delete the row.")
    images = Axis.of(sheet.columns[layout.image])
    images = images.renamed(with_extensions([image_name(name) for name in images.names])) if images.names else images
    if layout.words:
        pairs = _listed(sheet, layout, images, known, is_truth=is_truth)
    else:
        pairs = wide.read_truth(sheet, layout, known) if is_truth else wide.read_submission(sheet, layout, known)
    collection = collection_of(sheet, images, pairs, is_truth=is_truth)
    collection = replace(collection, problems=[*sheet.footer.problems(), *collection.problems])
    others = [heading for heading in layout.others if heading and heading not in pairs.used]
    if is_truth:
        collection = with_columns(collection, sheet, images, others)
        problems = [*collection.problems, *_varying(sheet, layout, collection.varying)]
        undecided = [*collection.undecided, *_beside_two_classes(sheet, layout, collection.columns)]
        return replace(collection, undecided=undecided, problems=problems)
    problems = [*collection.problems, *_unused(sheet, layout, others, collection.scored)]
    by_ids = list(map(bare, layout.words)) == ["categoryid"]
    unclear = [layout.score] if layout.score and collection.scored and bare(layout.score) != "score" else []
    beside = [*others, *unclear] if layout.words and not layout.is_answer else []
    return replace(collection, is_wide=not layout.words, by_ids=by_ids, beside=beside, problems=problems)


def with_columns(collection: Collection, sheet: Sheet, images: Axis, others: Sequence[str]) -> Collection:
    """A truth's further columns describe its images, unless they vary within one."""
    columns, varying, first = {}, {}, np.unique(images.codes, return_index=True)[1]
    for heading in others:
        levels = Axis.of(sheet.available([heading]).columns[heading])
        given = np.array([level != "" for level in levels.names], bool)[levels.codes]
        by_image = levels.codes[first]
        by_image[images.codes[given]] = levels.codes[given]
        if (differs := given & (by_image[images.codes] != levels.codes)).any():
            varying[heading] = images.names[images.codes[differs.argmax()]]
        else:
            columns[heading] = np.array(levels.names, object)[by_image]
    return replace(collection, columns=columns, varying=varying)


def _beside_two_classes(sheet: Sheet, layout: WordLayout, columns: Iterable[str]) -> list[Undecided]:
    """In image,label,sky with 0 and 1 in both, label may hold the classes, or be a word like sky."""
    if len(layout.words) != 1 or not is_flags(sheet, layout.words[0]):
        return []
    flags = [heading for heading in filter(may_be_a_word, columns) if is_flags(sheet, heading)]
    return [Undecided("column", heading, along_with=(layout.words[0],)) for heading in flags]


def _varying(sheet: Sheet, layout: WordLayout, varying: Mapping[str, str]) -> Iterator[Problem]:
    for heading, image in varying.items():
        if names_files(heading):
            raise InputError(
                f"{sheet.source}: {image} has more than one {heading}, so it may be several images.",
                f"If it is, give each one's whole path in a column called image. If not, rename {heading}.",
            )
        if layout.score is None and is_flags(sheet, heading) and not layout.has_boxes:
            cause = f"{sheet.source}: every row is taken as true, whatever {heading} says."
            yield Problem("warning", cause, "If that is wrong, call the column present.")


def _listed(sheet: Sheet, layout: WordLayout, images: Axis, known: Known, *, is_truth: bool) -> Pairs:
    unjudged = unjudged_columns(layout) if is_truth else []
    split: dict[str, tuple[Axis, list[list[str]]]] = {}
    problems, undecided = list[Problem](), list[Undecided]()
    for heading in (*layout.words, *unjudged):
        cells = Axis.of(sheet.columns[heading])
        if is_truth:
            words, unsure = _true_words(layout, heading, cells, known, one_row_each=len(images.names) == len(sheet))
        else:
            words, unsure = lists.split_cells(heading, cells.names, known | _scored_markers(sheet, layout, cells)), []
        lists.refuse_vectors(sheet.source, words)
        split[heading] = cells, words
        if heading in unjudged:
            continue
        problems += lists.split_warnings(
            sheet.source, heading, [item for item in unsure if item.kind in ("name", "list")]
        )
        # Where a mark separates the words, a space is part of one.
        has_marks = any(found[1:] for found in words)
        undecided += [item for item in unsure if item.kind != "list" or not has_marks]
        if is_list(heading):
            problems += _repeated(sheet, images, cells, np.array([len(found) for found in words], int))
    return replace(listed_pairs(sheet, layout, split), problems=problems, undecided=list(dict.fromkeys(undecided)))


def unjudged_columns(layout: WordLayout) -> list[str]:
    return [heading for heading in layout.others if bare(heading) == UNJUDGED_COLUMN]


def listed_pairs(sheet: Sheet, layout: WordLayout, split: Mapping[str, tuple[Axis, list[list[str]]]]) -> Pairs:
    """`split` has a column's distinct cells and the words of each, by heading. Any beyond the layout's is unjudged."""
    unjudged = [heading for heading in split if heading not in layout.words]
    words: dict[str, int] = {}
    pieces = []
    for heading, (cells, listed) in split.items():
        sizes = np.array([len(found) for found in listed], int)
        numbers = np.array([words.setdefault(word, len(words)) for word in chain.from_iterable(listed)], int)
        rows = np.repeat(np.arange(len(sheet)), sizes[cells.codes])
        values = np.full(len(rows), UNJUDGED if heading in unjudged else 1.0)
        pieces.append((rows, numbers[ranges((sizes.cumsum() - sizes)[cells.codes], sizes[cells.codes])], values))
    rows, word_of, values = map(np.concatenate, zip(*pieces, strict=True))
    pairs = Pairs(list(words), rows, word_of, values, used=unjudged)
    if layout.score is None or not (sheet.columns[layout.score] != "").any():
        return pairs
    scores, faults = read_scores(sheet, [layout.score])
    for row in np.unique(rows[np.isnan(scores[0, rows]) & ~np.isnan(values)]).tolist():
        faults.setdefault(row, InputError(f"{sheet.place(row)} has no score, but other rows do.", "Give it one."))
    return replace(pairs, values=values * scores[0, rows], faults=faults, are_boxes=layout.has_boxes)


def _true_words(
    layout: WordLayout, heading: str, cells: Axis, known: Known, *, one_row_each: bool
) -> tuple[list[list[str]], list[Undecided]]:
    """Each distinct cell's words, and what about them is not sure."""
    split, undecided = lists.split_cells(heading, cells.names, known), list[Undecided]()
    if found := lists.markers_in(cells.names, known):
        words, undecided = lists.markers_as_words(found, cells.names, split, has_places=len(layout.words) > 1)
        split = [[cell] if cell in words else found for cell, found in zip(cells.names, split, strict=True)]
    undecided += lists.possible_names(heading, cells.names, split, np.bincount(cells.codes).tolist())
    if one_row_each and len(layout.words) == 1:
        undecided += [item for item in lists.possible_lists(split) if spelling(item.word) not in known]
    return split, undecided


def _scored_markers(sheet: Sheet, layout: WordLayout, cells: Axis) -> set[str]:
    """NA with a score is a word."""
    if layout.score is None or not (found := lists.markers_in(cells.names, frozenset())):
        return set()
    scored = set(cells.codes[np.nan_to_num(read_scores(sheet, [layout.score])[0][0]) != 0].tolist())
    return {spelling(marker) for marker in found if cells.names.index(marker) in scored}


def _repeated(sheet: Sheet, images: Axis, cells: Axis, sizes: Ints) -> Iterator[Problem]:
    first = np.unique(images.codes, return_index=True)[1][images.codes]
    again = (cells.codes != cells.codes[first]) & (np.maximum(sizes[cells.codes], sizes[cells.codes[first]]) > 1)
    if again.any():
        row = int(again.argmax())
        cause = f"{sheet.place(row)}: {images.names[images.codes[row]]} has another list on {sheet.unit} "
        yield Problem(
            "warning",
            f"{cause}{sheet.lines[int(first[row])]}.",
            "The two lists are joined. If that is wrong, keep only one.",
        )


def _unused(sheet: Sheet, layout: WordLayout, others: Sequence[str], scored: bool) -> Iterator[Problem]:
    for heading in others:
        if bare(heading) in _WHO and varies(sheet, heading, layout.image):
            who = sheet.columns[heading].unique(maintain_order=True)
            raise InputError(
                f"{sheet.source} holds more than one {heading}: {some(who, 3)}.", "Save each in a file of its own."
            )
    if layout.words and not layout.is_answer:
        fractions = [heading for heading in others if holds_fractions(sheet, heading)]
        if fractions[1:] and add_up_to_one(read_scores(sheet, fractions)[0]):
            raise InputError(
                f"{sheet.source} has words in {layout.words[0]}, and probabilities in {some(fractions, 3)}.",
                f"Name each of those columns after its word. "
                f"Or, if {layout.words[0]} is the answer, call it prediction.",
            )
    if layout.words and layout.score is None and not scored:
        for heading in filter(may_be_a_word, others):
            if holds_fractions(sheet, heading) or varies(sheet, heading, layout.image):
                yield Problem(
                    "warning",
                    f"{sheet.source}: {heading} is not used.",
                    "If it holds scores, or yes and no, call it score.",
                )
                return
