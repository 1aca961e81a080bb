"""A table of images and words: a list for each image, or a row for each word. `wide.py` has a column for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fairmark.core.arrays import Ints
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.indices import ranges
from fairmark.core.names import bare
from fairmark.formats.collections import lists, wide
from fairmark.formats.collections.collection import UNJUDGED, Collection, image_name
from fairmark.formats.collections.contents import holds_fractions, is_flags, varies
from fairmark.formats.collections.headings import UNJUDGED_COLUMN, Known, is_list, may_be_a_word, names_files
from fairmark.formats.collections.layout import Layout, by_word, layout_of
from fairmark.formats.collections.pairs import Pairs, read_scores, settled
from fairmark.formats.scores.cells import Axis
from fairmark.formats.sheets import Sheet

_WHO = ("algorithm", "model", "method", "run", "system", "seed", "epoch", "checkpoint")
_BOXES = ("xmin", "x1", "x", "left", "bbox", "box")


def read_table(sheet: Sheet, known: Known, *, is_truth: bool) -> Collection:
    sheet = sheet if is_truth else by_word(sheet, known)
    layout = layout_of(sheet, known, is_truth=is_truth)
    sheet = sheet.available([layout.image, *layout.words])
    if len(nameless := (sheet.columns[layout.image] == "").arg_true()):
        raise InputError(f"{sheet.place(nameless[0])}: the image has no name.", "Fill it in, or delete the row.")
    images = Axis.of(sheet.columns[layout.image])
    images = images.renamed([image_name(name) for name in images.names]) if images.names else images
    if layout.words:
        pairs = _listed(sheet, layout, images, known, is_truth=is_truth)
    else:
        pairs = wide.read_truth(sheet, layout) if is_truth else wide.read_submission(sheet, layout, known)
    collection = settled(sheet, images, pairs, is_truth=is_truth)
    collection = replace(collection, problems=[*sheet.footer.problems(), *collection.problems])
    others = [heading for heading in layout.others if heading and heading not in pairs.used]
    if not is_truth:
        problems = [*collection.problems, *_unused(sheet, layout, others, collection.scored)]
        by_ids = list(map(bare, layout.words)) == ["categoryid"]
        unclear = [layout.score] if layout.score and collection.scored and bare(layout.score) != "score" else []
        beside = [*others, *unclear] if layout.words and not layout.is_answer else []
        return replace(collection, is_wide=not layout.words, by_ids=by_ids, beside=beside, problems=problems)
    return _with_columns(collection, sheet, layout, images, others)


def _with_columns(
    collection: Collection, sheet: Sheet, layout: Layout, images: Axis, others: Sequence[str]
) -> Collection:
    """A truth's further columns describe its images, unless they vary within one."""
    columns, varying, first = {}, {}, np.unique(images.codes, return_index=True)[1]
    for heading in others:
        levels = Axis.of(sheet.available([heading]).columns[heading])
        given = np.array([level != "" for level in levels.names], bool)[levels.codes]
        own = levels.codes[first]
        own[images.codes[given]] = levels.codes[given]
        if (differs := given & (own[images.codes] != levels.codes)).any():
            varying[heading] = images.names[images.codes[differs.argmax()]]
        else:
            columns[heading] = np.array(levels.names, object)[own]
    problems = [*collection.problems, *_varying(sheet, layout, varying)]
    return replace(collection, columns=columns, varying=varying, problems=problems)


def _varying(sheet: Sheet, layout: Layout, varying: Mapping[str, str]) -> Iterator[Problem]:
    for heading, image in varying.items():
        if names_files(heading):
            cause = f"{sheet.source}: {image} has more than one {heading}, and its rows are taken for one image."
            yield Problem("warning", cause, "If they are several, give each one's whole path in a column called image.")
        elif layout.score is None and is_flags(sheet, heading) and not _has_boxes(layout):
            cause = f"{sheet.source}: every row is taken as true, whatever {heading} says."
            yield Problem("warning", cause, "If that is wrong, call the column present.")


def _has_boxes(layout: Layout) -> bool:
    return any(bare(heading) in _BOXES for heading in layout.others)


def _listed(sheet: Sheet, layout: Layout, images: Axis, known: Known, *, is_truth: bool) -> Pairs:
    unjudged = [heading for heading in layout.others if is_truth and bare(heading) == UNJUDGED_COLUMN]
    words: dict[str, int] = {}
    pieces, problems = [], list[Problem]()
    for heading in (*layout.words, *unjudged):
        cells = Axis.of(sheet.columns[heading])
        split = lists.split_cells(heading, cells.names, known)
        lists.refuse_vectors(sheet.source, split)
        if is_truth and heading not in unjudged:
            problems += lists.doubts(sheet.source, heading, cells.names, split, len(sheet))
        sizes = np.array([len(own) for own in split], int)
        numbers = np.array([words.setdefault(word, len(words)) for word in chain.from_iterable(split)], int)
        rows = np.repeat(np.arange(len(sheet)), sizes[cells.codes])
        values = np.full(len(rows), UNJUDGED if heading in unjudged else 1.0)
        pieces.append((rows, numbers[ranges((sizes.cumsum() - sizes)[cells.codes], sizes[cells.codes])], values))
        if is_list(heading) and heading not in unjudged:
            problems += _repeated(sheet, images, cells, sizes)
    rows, word_of, values = map(np.concatenate, zip(*pieces, strict=True))
    pairs = Pairs(list(words), rows, word_of, values, used=unjudged, problems=problems)
    if layout.score is None or not (sheet.columns[layout.score] != "").any():
        return pairs
    scores, faults = read_scores(sheet, [layout.score])
    for row in np.unique(rows[np.isnan(scores[0, rows]) & ~np.isnan(values)]).tolist():
        faults.setdefault(row, InputError(f"{sheet.place(row)} has no score, and others have.", "Give it one."))
    return replace(pairs, values=values * scores[0, rows], faults=faults, are_boxes=_has_boxes(layout))


def _repeated(sheet: Sheet, images: Axis, cells: Axis, sizes: Ints) -> Iterator[Problem]:
    first = np.unique(images.codes, return_index=True)[1][images.codes]
    again = (cells.codes != cells.codes[first]) & (np.maximum(sizes[cells.codes], sizes[cells.codes[first]]) > 1)
    if again.any():
        row = int(again.argmax())
        cause = f"{sheet.place(row)}: {images.names[images.codes[row]]} has another list on {sheet.unit} "
        yield Problem(
            "warning", f"{cause}{sheet.lines[int(first[row])]}.", "The two are joined. Keep one, if that is wrong."
        )


def _unused(sheet: Sheet, layout: Layout, others: Sequence[str], scored: bool) -> Iterator[Problem]:
    for heading in others:
        if bare(heading) in _WHO and varies(sheet, heading, layout.image):
            who = sheet.columns[heading].unique(maintain_order=True)
            raise InputError(
                f"{sheet.source} holds more than one {heading}: {some(who, 3)}.", "Save each in a file of its own."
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
