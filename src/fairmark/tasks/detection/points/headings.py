"""What the heading of a column says about the points."""

from __future__ import annotations

import re
from collections.abc import Iterable

from fairmark.core.errors import InputError, some
from fairmark.io.typos import tidy
from fairmark.tasks.detection.points.rows import BoxesError

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_VOXELS = {"voxel", "voxels", "vox", "pixel", "pixels", "px", "ijk", "idx", "index"}
_UNITS = {"mm", "cm", "m", "um", "in", *_VOXELS}
_OBJECTS = {"lesion", "nodule", "tumor", "tumour", "object", "obj", "pred", "predicted", "det", "detection", "gt"}
_BOXES = {"box", "boxes", "bbox", "bboxes", "bb", "bounding", "boundingbox", "roi"}
_SCORE = re.compile(
    r"(scores?|prob(s|a|ability|abilities)?|conf(idence)?|likelihood|logits?|objectness|certainty){1,2}"
)
_SIZE = r"(size|extent|dim|len|length|width|span|side|diameter|diam|radius|delta)"
_CORNER = r"(min|max|start|end|stop|lo|hi|low|high|lower|upper|[012])"
_SIDE_OF_BOX = re.compile(
    rf"(b?box)?(half)?(width|height|depth|length|breadth|thickness|[whdl]|left|right|top|bottom|[deswlr][xyz]|{_SIZE}[xyzraslp0-3]"
    rf"|[xyz]{_SIZE}|(coord|corner)?[xyz]{_CORNER}|{_CORNER}(coord)?[xyz])"
)


def words_of(heading: str) -> list[str]:
    """`bboxWidth (mm)` is bbox, width and mm."""
    return [word.lower() for word in _WORD.findall(tidy(heading))]


def core_of(heading: str, fillers: Iterable[str] = ()) -> str:
    """The heading as one word, without its unit, `fillers`, or a word such as lesion that only says whose it is."""
    left_out = {*_UNITS, *_OBJECTS, *fillers}
    return "".join(word for word in words_of(heading) if word not in left_out)


def names_a_score(heading: str) -> bool:
    """Whether it scores the mark as a lesion. nodule_probability does, and malignancy_score may not."""
    return bool(_SCORE.fullmatch(core_of(heading, ["y", "prediction", "candidate", "mark", "cad", "model", "final"])))


def box_columns(headings: Iterable[str]) -> list[str]:
    """Two or more sides or corners of a box, or a column that holds a whole box. A lone width may be a diameter."""
    whole, parts = [], []
    for heading in headings:
        core = core_of(heading, [*_BOXES, "coords", "coordinates"])
        if _SIDE_OF_BOX.fullmatch(core) and not {"voxel", "pixel"} & set(words_of(heading)[:1]):
            parts.append(heading)
        elif re.fullmatch(rf"\d|[23]d|{_SIZE}|xyzwhd|(xyz){{0,2}}", core) and {*words_of(heading)} & (_BOXES - {"roi"}):
            whole.append(heading)
    return whole + parts if whole or len(parts) > 1 else []


def boxes_error(source: str, headings: Iterable[str]) -> BoxesError:
    return BoxesError(
        f"{source} holds boxes ({some(headings, 6)}), but only points are scored, so the size of a box would "
        "be ignored.",
        "Boxes have their own task: `fairmark score boxes`. "
        "To score the centres, give them as x, y and z, delete the boxes' columns, and give each true lesion a "
        "diameter. If the columns describe something else, rename them, as in image_width.",
    )


def other_units_error(source: str, headings: Iterable[str], kind: type[InputError]) -> InputError | None:
    """For a header whose coordinates are not in millimetres."""
    headings = [heading.strip(' "') for heading in headings]
    axes = [
        heading
        for heading in headings
        if core_of(heading, ["coord"]) in ("x", "y", "z") and {*words_of(heading)} & (_UNITS - {"mm", "in"})
    ]
    axes = axes or ["i", "j", "k"] * ({"i", "j", "k"} <= {heading.lower() for heading in headings})
    if not axes:
        return None
    return kind(
        f"{source} gives its coordinates as {some(axes)}, which are not millimetres.",
        "Convert them to millimetres in the scan's space, and call the columns x, y and z.",
    )
