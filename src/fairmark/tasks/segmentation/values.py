"""Labels are whole numbers, and 0 is the background unless `--labels` says otherwise.

Labels can be stored as floats. A value counts as a whole number if it is within 0.001 of one, plus half a step of the
scaling in a NIfTI header. Masks and pictures are read as follows:

- **Binary masks** can use 1, 255 or 65535 for the foreground, and the two sides do not need to agree. A file that is
  named after a structure can use any single value.
- **Pictures that all use one colour, or one grey above 20**, are read as binary masks if the other side has binary
  masks.
- **Black and white masks with grey edges** from JPEG or resizing are thresholded at 128, with a warning.
- **Palette pictures** are read by index, or by colour if the other side is in colour. A GIF is always read by colour,
  because the program that writes it chooses the indices.
- **Colour pictures** have one label per colour, such as `#fa3253`. Black and transparent pixels are the background.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fairmark.core.errors import Message
from fairmark.core.limits import MAX_INSTANCES, MAX_LABELS
from fairmark.io.volumes.runs import Runs, read_runs
from fairmark.io.volumes.volume import Note, PictureVolume, Shape, SlicerVolume, Volume
from fairmark.tasks.segmentation.layout import CaseFiles
from fairmark.tasks.segmentation.masks import Mask, split_labels, union
from fairmark.tasks.segmentation.shades import HALF, without_shades
from fairmark.tasks.segmentation.structures import ON_VALUES, Key, Structures

CUT = Note(
    "binarised at the threshold, giving label 1.",
    "This is right for a probability map. For a label map, it would merge or erase labels.",
    safe=True,
)
_DENOISED = Note(
    f"a black and white mask with shades of grey from compression or resizing, so it is thresholded at {HALF}.",
    Message("To use another threshold, pass {threshold}."),
    safe=True,
)
_BORDER_SHARE = 0.9
_Label = TypeVar("_Label", bound=Key)


class Values(NamedTuple):
    """A summary of one file, for the checks across a side's files. The journal stores it as JSON."""

    file: str
    labels: Sequence[int]  # without the background
    is_label_map: bool  # and not one structure's file
    is_picture: bool = False
    colours: Sequence[tuple[int, int]] = ()  # each stored value of a picture, with the colour in which it is shown
    border: int | None = 0  # the value that fills a picture's border, if one does; None if it fills all of it
    has_background: bool = True
    was_denoised: bool = False
    header_names: Sequence[tuple[int, Key | None]] = ()  # each label, with its name in the header's table


def read_masks(
    volume: Volume, side: CaseFiles, structures: Structures, threshold: float | None, *, version_1: bool
) -> tuple[dict[int, Mask], Values, list[Note]]:
    """The masks lie on the volume's own grid."""
    shape, picture = volume.grid.shape, volume if isinstance(volume, PictureVolume) else None
    if isinstance(volume, SlicerVolume) and volume.layers:
        layers = volume.layers()
    else:
        most = MAX_INSTANCES if structures.has_instances else MAX_LABELS
        layers = [read_runs(volume, threshold=threshold, ignore=structures.ignore, most_labels=most)]
    is_cut = layers[0].cut
    holds_indices = picture and any(index != colour for index, colour in picture.palette.items())
    if not is_cut and not (version_1 or holds_indices or isinstance(volume, SlicerVolume)):
        layers[0] = without_shades(layers[0], volume, lambda label: label in side.keys or structures.explains(label))
    masks = {label: mask for runs in layers for label, mask in split_labels(runs, shape).items()}
    was_denoised = layers[0].cut and not is_cut
    values = Values(volume.name, [], None in side.files, bool(picture), was_denoised=was_denoised)
    if picture:
        stored = [0] * (sum(mask.size() for mask in masks.values()) < math.prod(shape)) + list(masks)
        palette = {} if is_cut else picture.palette
        colours = {value: palette.get(value, value) for value in stored}
        border = _border_value(layers[0], shape)
        if palette and (structures.by_colour or side.by_colour):
            masks, border = relabelled(_with_zero(masks, shape), colours), colours.get(border, 0)
            masks.pop(0, None)
        elif not is_cut:
            values = values._replace(colours=list(colours.items()))
        values = values._replace(border=0 if border in side.keys else None if border and len(stored) == 1 else border)
    background = None if 0 in side.keys and structures.background == 0 else structures.background
    if is_cut and background in ON_VALUES:
        masks, values = relabelled(masks, {1: background}), values._replace(border=0)
    if background != 0:
        masks = _with_zero(masks, shape)
        values = values._replace(has_background=background is None or bool(masks.pop(background, None)))
    if volume.names and side.keys and not isinstance(volume, SlicerVolume):
        values = values._replace(header_names=[(label, side.keys.get(label, label)) for label in masks])
    return masks, values._replace(labels=list(masks)), [CUT] * is_cut + [_DENOISED] * was_denoised


def relabelled(masks: Mapping[int, Mask], labels: Mapping[int, _Label]) -> dict[int | _Label, Mask]:
    """A label that is not mentioned stays as it is."""
    members: dict[int | _Label, list[Mask]] = {}
    for label, mask in masks.items():
        members.setdefault(labels.get(label, label), []).append(mask)
    return {label: union(group) for label, group in members.items()}


def lone_on_value(labels: Iterable[object]) -> int | None:
    """The value of a binary mask, if these are the labels of one."""
    first, *others = list(labels) or [None]
    return first if isinstance(first, int) and first in ON_VALUES and not others else None


def _with_zero(masks: dict[int, Mask], shape: Shape) -> dict[int, Mask]:
    everything = Runs(np.zeros(1, np.int64), np.array([math.prod(shape)]), np.ones(1, np.uint8))
    rest = split_labels(everything, shape)[1].less_part(union(list(masks.values())))
    return {0: rest, **masks} if rest else masks


def _border_value(runs: Runs, shape: Shape) -> int:
    """In the middle slice."""
    width, height, depth = shape
    if depth == 1 and not runs.labels_at(np.array([0, width - 1, (height - 1) * width, width * height - 1])).any():
        return 0  # all four corners are black, as they nearly always are
    row, column = np.arange(width), np.arange(height) * width
    border = np.concatenate([row, row + column[-1], column, column + row[-1]]) + depth // 2 * width * height
    found = runs.labels_at(border)
    middle = int(np.sort(found)[len(found) // 2])
    return middle if np.count_nonzero(found == middle) >= _BORDER_SHARE * len(found) else 0
