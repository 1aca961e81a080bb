"""Segments are matched by their `SegmentLabel`, and they can overlap.

Segment numbers and file names are not used, because two programs number the same organs differently.

- Against another SEG, or files named after structures, the names must match. Letter case is ignored, and a space, `-`
  and `_` are the same.
- Against a label map, `--labels` must give the number for each name: `Liver = 1`.
- If the submission calls the truth's `Liver` something else, join them in `--labels`: `Segment_1 = ["Liver"]`.
- A segment that is named after a group is merged with the other parts of the group. So `Liver = [1, 2]` includes a
  separate `Tumor` segment.
- With `--labels`, a segment or file that has the name of label 0 (by default `background`) is not scored.

Segments with the same name in one file are merged, with a warning. There is also a warning for names such as
`Segment_1`, and for a coded type or a `FrameOfReferenceUID` that differs from the truth's.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from fairmark.core.errors import some
from fairmark.io.volumes.dicom_seg import Seg
from fairmark.io.volumes.volume import Note
from fairmark.tasks.segmentation.structures import PLACEHOLDER, Key, key_of

_UNTYPED = ("", "tissue")  # what 3D Slicer and dcmqi give a segment by default

_NUMBERED = Note(
    "segments with names such as Segment_1 are paired by those names, "
    "which only show the order in which they were drawn.",
    "Check that each is the same structure in every file.",
    safe=True,
)
_OTHER_SPACE = Note(
    "its FrameOfReferenceUID is not the truth's, so it may belong to another scan. It is scored as it is.",
    "Check that it was drawn on this case's scan.",
    safe=True,
)


def pairing_notes(seg: Seg, keys: Mapping[int, Key], truth: Sequence[Seg]) -> Iterator[Note]:
    """Warnings about what might pair a SEG's segments with the wrong ones."""
    if repeated := [key for key, times in Counter(keys.values()).items() if times > 1]:
        cause = f"several segments have the label {some(repeated)}, and are scored as one structure."
        yield Note(cause, f"To keep them apart, give each its own {seg.name_attribute}.", safe=True)
    if len(keys) > 1 and any(PLACEHOLDER.fullmatch(str(key)) for key in keys.values()):
        yield _NUMBERED
    if seg.space and truth and all(other.space and other.space != seg.space for other in truth):
        yield _OTHER_SPACE
    ours, theirs = _coded_types([seg]), _coded_types(truth)
    if clashes := [key for key in ours if key in theirs and ours[key].isdisjoint(theirs[key])]:
        cause = f"the coded type of {some(clashes)} is not that of the truth's segment of the same label."
        yield Note(cause, "They are paired by label. Check that they are the same structure.")


def _coded_types(segs: Sequence[Seg]) -> Mapping[Key, set[str]]:
    types: dict[Key, set[str]] = {}
    for label, meaning in (segment for seg in segs for segment in seg.segments.values()):
        if meaning.casefold() not in _UNTYPED:
            types.setdefault(key_of(label), set()).add(meaning.casefold())
    return types
