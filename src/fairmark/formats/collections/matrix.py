"""A large, clean table of scores with a column for each word, read straight into numbers."""

from __future__ import annotations

import numpy as np
import polars as pl

from fairmark.core.errors import InputError
from fairmark.formats.collections.collection import Collection, check_size, image_name
from fairmark.formats.collections.headings import Known, is_header, spelling
from fairmark.formats.collections.layout import layout_of
from fairmark.formats.collections.pairs import are_flags
from fairmark.formats.sheets import parse_sheet
from fairmark.formats.tables import COMMENT

LARGE = 2**18  # characters


def read_matrix(source: str, text: str, known: Known) -> Collection | None:
    """None for any table in which `table.py` would find something to mend or to report."""
    if len(text) < LARGE:
        return None
    try:
        head = parse_sheet(source, text[: text.find("\n", text.find("\n") + 1)], is_header)
        layout = layout_of(head, known, is_truth=False)
    except InputError:
        return None
    if layout.words or not all(spelling(word) in known for word in layout.others):
        return None
    check_size(source, len(layout.others), len(layout.others) * (text.count("\n") - 1))
    types = dict.fromkeys(layout.others, pl.Float64)
    try:
        table = pl.read_csv(text.encode(), separator=head.delimiter, infer_schema=False, schema_overrides=types)
    except (pl.exceptions.PolarsError, ValueError):
        return None
    if table.columns != list(head.columns):
        return None
    scores = table.select(pl.nth([table.columns.index(word) for word in layout.others])).to_numpy(order="c")
    images = [image_name(name.strip()) for name in table[layout.image].fill_null("")]
    is_plain = all(name and not name.startswith(("'", '"', COMMENT)) for name in images) and len(set(images)) == len(
        images
    )
    if not is_plain or np.isnan(scores).any() or are_flags(scores):
        return None
    image_of, word_of = (axis.ravel() for axis in np.indices(scores.shape, np.int32))
    return Collection(source, images, layout.others, image_of, word_of, scores.ravel(), scored=True, is_wide=True)
