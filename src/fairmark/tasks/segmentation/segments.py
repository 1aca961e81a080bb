"""A DICOM SEG's segments as structures. Each goes by its label, as its number means nothing outside its own file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from fairmark.core.errors import some
from fairmark.formats.volumes.volume import Note
from fairmark.tasks.segmentation.structures import Key, key_of

if TYPE_CHECKING:
    from fairmark.formats.volumes.dicom_seg import Seg

_UNNAMED = re.compile(r"(segment|label|roi)_?\d+")
_UNTYPED = ("", "tissue")  # what 3D Slicer and dcmqi give a segment by default

_NUMBERED = Note(
    "segments with names such as Segment_1 are paired by those names, which tell only the order of drawing.",
    "Check that each is the same structure in every file.",
)
_OTHER_SPACE = Note(
    "its FrameOfReferenceUID is not the truth's, so it may belong to another scan. It is scored as it is.",
    "Check that it was drawn on this case's scan.",
)


def segment_keys(seg: Seg) -> dict[int, Key]:
    return {number: key_of(segment.label) for number, segment in seg.segments.items()}


def doubts(seg: Seg, truth: Sequence[Seg]) -> Iterator[Note]:
    """What might make its segments pair with the wrong ones."""
    keys = segment_keys(seg)
    if repeated := [key for key, times in Counter(keys.values()).items() if times > 1]:
        cause = f"several segments have the label {some(repeated)}, and are scored as one structure."
        yield Note(cause, "To keep them apart, give each its own SegmentLabel.")
    if len(keys) > 1 and any(_UNNAMED.fullmatch(str(key)) for key in keys.values()):
        yield _NUMBERED
    if seg.space and truth and all(other.space and other.space != seg.space for other in truth):
        yield _OTHER_SPACE
    ours, theirs = _types([seg]), _types(truth)
    if clashes := [key for key in ours if key in theirs and ours[key].isdisjoint(theirs[key])]:
        cause = f"the coded type of {some(clashes)} is not that of the truth's segment of the same label."
        yield Note(cause, "They are paired by label. Check that they are the same structure.", revealing=True)


def _types(segs: Sequence[Seg]) -> Mapping[Key, set[str]]:
    types: dict[Key, set[str]] = {}
    for label, meaning in (segment for seg in segs for segment in seg.segments.values()):
        if meaning.casefold() not in _UNTYPED:
            types.setdefault(key_of(label), set()).add(meaning.casefold())
    return types
