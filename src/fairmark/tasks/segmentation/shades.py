"""Probability maps are refused, and so are greyscale masks that are not clearly black and white.

`--threshold X` binarises them instead. A value of X or more becomes label 1, and a warning lists the files.

- A threshold of up to 1 applies to files with fractional values. Label maps are left as they are.
- A threshold above 1 is for values from 0 to 255. It applies to all files of a submission that has any value of X or
  more, or above 20. It applies to all files of a truth that has a value of X or more that `--labels` does not name. So
  `--threshold 128` never erases masks of 0 and 1, or label maps with a few classes.
"""

# A label fills regions. A shade is thin: nearly all of its pixels have a neighbour of another value.

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from fairmark.core.arrays import Flags, Ints
from fairmark.core.errors import InputError, Message, some
from fairmark.io.sources import File
from fairmark.io.volumes import open_volume
from fairmark.io.volumes.colours import FIRST_COLOUR
from fairmark.io.volumes.runs import Runs, scaled
from fairmark.io.volumes.volume import Grid, PictureVolume, Volume
from fairmark.tasks.segmentation.layout import Cases
from fairmark.tasks.segmentation.masks import split_labels
from fairmark.tasks.segmentation.structures import HIGHEST_CLASS, Structures

WHITE, HALF = 255, 128
_NEAR = 16  # within this of black or white, JPEG can shift a whole block
_LEAST_INNER = 0.2  # of a label's pixels; a square of four by four has a quarter
_FEWEST_SHADES = 3
_WIDEST_EDGE = 4  # pixels between dark grey and light grey, as after enlarging a mask eight times
_WIDEST_NOISE = 12  # pixels around an edge that are neither black nor white; JPEG disturbs blocks of eight
_LEAST_WHITE = 0.25  # of the pixels that the cut keeps; evenly spread values have half of this


def without_shades(runs: Runs, volume: Volume, is_named: Callable[[int], bool]) -> Runs:
    """A black and white mask with noise is cut at half, into label 255. One with noise and more levels is refused."""
    top, is_picture = int(runs.labels.max(initial=0)), isinstance(volume, PictureVolume)
    is_lossy = isinstance(volume, PictureVolume) and volume.is_lossy
    if not top or not (is_lossy or HALF <= top <= WHITE or (is_picture and top >= FIRST_COLOUR)):
        return runs
    if runs.labels.min() == top and (top == WHITE or not is_lossy):
        return runs
    values, places = np.unique(runs.labels, return_inverse=True)
    sizes = np.bincount(places, runs.stops - runs.starts)
    is_thin = np.bincount(places, _inner_lengths(runs, volume.grid)) < _LEAST_INNER * sizes
    is_stray = np.array([value != WHITE and (is_lossy or not is_named(value)) for value in values.tolist()])
    thin, solid = values[is_stray & is_thin], values[(values != WHITE) & ~(is_stray & is_thin)]
    rings = top == WHITE and (thin >= WHITE - _NEAR).any()
    if not (is_lossy or len(thin) >= max(_FEWEST_SHADES, len(solid) + 1) or (rings and not len(solid))):
        return runs
    if not is_lossy and sizes[is_thin & _are_blobs(runs, places, sizes, volume.grid)].sum() > sizes[is_thin].sum() / 2:
        return runs  # small instances
    if top >= FIRST_COLOUR:
        raise InputError(
            f"{volume.name} has {len(values):,} colours, most of them only along edges, as after resizing or JPEG.",
            Message(
                "Save the mask with one exact colour per structure, or name every colour in {labels}.",
                for_entrants="Save the mask with one exact colour per structure.",
            ),
        )
    levels = solid[(solid >= _NEAR) & (solid <= WHITE - _NEAR)] if is_lossy or rings else solid
    bright = runs.labels >= HALF
    cut = Runs(runs.starts[bright], runs.stops[bright], np.full(bright.sum(), WHITE, np.uint8), cut=True).joined()
    if not len(levels) and _is_sharp(cut, values, sizes, volume.grid):
        return cut
    if not is_picture and values[values >= HALF][sizes[values >= HALF].argmax()] != WHITE:
        return runs  # an atlas of many thin structures
    if top < HALF:
        cause = f"{volume.name} is a JPEG of labels up to {top}, and the compression has mixed them up."
        raise InputError(cause, "Save the mask as PNG, from the original labels.")
    between = f", with regions of {some(levels.tolist(), 3)}" if len(levels) else ""
    raise InputError(
        f"{volume.name} holds {len(values)} values up to {top}{between}: an 8-bit probability map, or a blurred or "
        "compressed mask that is not plainly black and white.",
        Message(
            "For one structure, binarise it with {threshold} 128. For several, save one exact value each, "
            "without JPEG or smoothing, and name them in {labels}."
        ),
    )


def _inner_lengths(runs: Runs, grid: Grid) -> Ints:
    """[run]: its pixels but for the two ends, if the rows above and below have its label at its middle; else 0."""
    middles, inner = (runs.starts + runs.stops) // 2, (runs.stops - runs.starts - 2).clip(0)
    for step in (-grid.shape[0], grid.shape[0]) if grid.shape[1] > 2 else ():
        inner = inner * (runs.labels_at(middles + step) == runs.labels)
    return inner


def _are_blobs(runs: Runs, places: Ints, sizes: Ints, grid: Grid) -> Flags:
    """[value]: whether its pixels lie in one round or square patch. Those of a shade are scattered, or form a line."""
    first, last = (np.unravel_index(ends, grid.shape[::-1]) for ends in (runs.starts, runs.stops - 1))
    sides = []
    for one, other in zip(first, last, strict=True):
        low, high = np.full(len(sizes), max(grid.shape)), np.zeros(len(sizes), np.int64)
        np.minimum.at(low, places, np.minimum(one, other))
        np.maximum.at(high, places, np.maximum(one, other))
        sides.append(high - low + 1)
    depth, height, width = sides
    return (sizes >= 4) & (3 * sizes >= depth * np.maximum(height, width) ** 2)


def _is_sharp(cut: Runs, values: Ints, sizes: Ints, grid: Grid) -> bool:
    def pixels(chosen: Flags) -> int:
        return int(sizes[chosen].sum())

    if not len(cut.starts):
        return False
    edge = split_labels(cut, grid.shape)[WHITE].surface(grid.extended).size()
    is_white = pixels(values >= WHITE - _NEAR) >= _LEAST_WHITE * pixels(values >= HALF)
    grey, tinted = (pixels((values >= low) & (values <= WHITE - low)) for low in (64, _NEAR))
    return is_white and grey <= _WIDEST_EDGE * edge and tinted <= _WIDEST_NOISE * edge


def mark_shades(cases: Cases, structures: Structures, threshold: float | None, *, is_truth: bool) -> None:
    """All of a side's files are cut, or none: a probability map of a healthy case may hold nothing but 0 and 1.

    A submission is cut if it holds a value that reaches the threshold, or is too high for a class's number. The truth
    is cut if it holds one that reaches the threshold and that --labels does not name, unless that is a void value
    beside counted labels.
    """
    if threshold is None or threshold <= 1:
        return

    def has_shades(values: list[float]) -> bool:
        if not is_truth:
            return any(value >= threshold or value > HIGHEST_CLASS for value in values)
        high = [
            value for value in values if value >= threshold and not (value % 1 == 0 and structures.explains(int(value)))
        ]
        return bool(high) and not (high == [255] and 1 in values and not any(threshold / 2 < v < 255 for v in values))

    is_cut = (any(case.segs for case in cases.values()) and not is_truth) or any(map(has_shades, _values(cases)))
    for case in cases.values():
        case.has_shades = is_cut


def _values(cases: Cases) -> Iterator[list[float]]:
    """The distinct values of each file. It is lazy, so the caller can stop at the first file that decides."""
    for case in cases.values():
        for file in case.all() if not case.segs and not case.keys else ():
            try:
                if isinstance(file, File):
                    volume = open_volume(file, in_any_colours=True)
                    chunks = (scaled(volume, chunk) for chunk in volume.chunks())
                else:
                    chunks = (values for values in [file.values])
                found = np.zeros(0)
                for chunk in chunks:
                    found = np.union1d(found, np.ceil(chunk[chunk > 0].astype(float)).clip(max=FIRST_COLOUR))
            except InputError:
                continue  # it is reported when it is scored
            yield found[found < FIRST_COLOUR].tolist()
