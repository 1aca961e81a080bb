"""MPEG-7's homogeneous texture: 62 values for the image, or for each block.

The values are the mean and the standard deviation of the grey level, then the energies of 30 channels, and then the
deviations of those energies. A channel's index is `6 * band + direction`, starting from the coarsest band. --quantised
gives codes of 8 bits.

It differs from MPEG-7's reference software by covering the whole image or block. That software reads only the top left
128 x 128 pixels, and refuses a smaller image. Here the filters are scaled to the square, so that a band has the same
number of cycles across a square of any size. At 128 pixels the two agree.

Frequencies that are finer than the pixels add nothing, so the top bands of a small block are nearly empty. An image
that is not square is covered by evenly spaced squares with the length of its short side, and their samples are pooled.
If that would need more than 16 squares, they are stretched.
"""

# The reference software pads 128 x 128 pixels to three times their side, takes the Fourier transform about their
# centre, and samples it bilinearly at 64 radii and 180 angles. Here a square of any side is treated alike, so that a
# radius counts cycles across the square. A radius of half the side or more is finer than the pixels.

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fairmark.baselines.descriptors.blocks import Lattice, each_block
from fairmark.baselines.descriptors.pixels import Pixels, grey_of
from fairmark.core.arrays import Floats

LENGTH = 62
MOST_SQUARES = 16
_SIDE, _RADII, _ANGLES = 128, 64, 180  # the reference software's
_AT_ONCE = 12  # horizontal frequencies, so that their samples stay in the processor's cache
# MPEG-7's range of each value: the mean and deviation, and then a row for each band.
_LOWEST = """
    0.000000 1.309462
    6.549734 8.886816 8.885367 6.155831 8.810013 8.888925
    6.999376 7.859269 7.592031 6.754764 7.807377 7.635503
    8.299334 8.067422 7.955684 7.939576 8.518458 8.672599
    9.933642 9.732479 9.725933 9.802238 10.076958 10.428015
    11.704927 11.690975 11.896972 11.996963 11.977944 11.944282
    9.052970 11.754891 11.781252 8.649997 11.674788 11.738701
    9.275178 10.386329 10.066189 8.914539 10.292868 10.152977
    10.368594 10.196313 10.211122 10.112823 10.648101 10.801070
    11.737487 11.560674 11.551509 11.608201 11.897524 12.246614
    13.303207 13.314553 13.450340 13.605001 13.547492 13.435994
"""
_HIGHEST = """
    255.000000 109.476530
    18.392888 18.014313 18.002143 18.083845 18.046575 17.962099
    19.368960 18.628248 18.682786 19.785603 18.714615 18.879544
    20.816939 19.093605 20.837982 20.488190 20.763511 19.262577
    22.298871 20.316787 20.659550 21.463502 20.159304 20.280403
    21.516125 19.954733 20.381041 22.129800 20.184864 19.999331
    21.099482 20.749788 20.786944 20.847705 20.772294 20.747129
    22.658359 21.334119 21.283285 22.621111 21.773690 21.702166
    24.317046 21.618960 24.396872 23.797967 24.329333 21.688523
    25.638742 24.102725 22.687910 25.216958 22.334769 22.234942
    24.692990 22.978804 23.891302 25.244315 24.281915 22.699811
"""


@dataclass(frozen=True, eq=False)
class _Samples:
    """Those from 0 to 90 degrees, in order of horizontal frequency. Each has a mirror image, below that axis."""

    vertical: Floats
    horizontal: Floats
    weights: Floats  # [first or second power, itself or its mirror, channel, sample]
    frequencies: int  # the whole ones that they lie between


def of_image(pixels: Pixels) -> Floats:
    """Squares on the short side, evenly spaced along the long one, give their samples to one pool."""
    grey = grey_of(pixels)
    moments = np.mean([_moments(square) for square in _squares(grey)], axis=0)
    counts, levels = np.bincount(grey.ravel(), minlength=256), np.arange(256)
    return _values(counts @ levels / grey.size, counts @ levels**2 / grey.size, moments)


def of_blocks(pixels: Pixels) -> Floats:
    return each_block(grey_of(pixels), LENGTH, _of_lattice)


def _values(mean: Any, mean_square: Any, moments: Floats) -> Floats:
    energy, second = moments
    deviation, spread = np.sqrt(np.maximum(mean_square - mean**2, 0)), np.sqrt(np.maximum(second - energy**2, 0))
    return np.concatenate([[mean, deviation], np.log1p(energy), np.log1p(spread)])


def _squares(grey: Pixels) -> list[Pixels]:
    """Past MOST_SQUARES they grow longer instead, so that a thin strip costs no more than its pixels."""
    is_wide, long = grey.shape[1] > grey.shape[0], max(grey.shape)
    length = max(min(grey.shape), -(-long // MOST_SQUARES))
    gaps = (long - 1) // length
    starts = [(long - length) * gap // max(1, gaps) for gap in range(gaps + 1)]
    return [grey[:, start : start + length] if is_wide else grey[start : start + length] for start in starts]


def _moments(grey: Pixels) -> Floats:
    """[first or second, channel]: the mean of the weighted power over all samples, and that of its square."""
    samples = _samples(min(_RADII, (min(grey.shape) + 1) // 2))
    down, across = (_waves(samples.frequencies, length) for length in grey.shape)
    (cc, cs), (sc, ss) = (down @ (grey @ across.T)).reshape(2, samples.frequencies, 2, -1).transpose(0, 2, 1, 3)
    (row, y), (column, x) = (np.divmod(place, 1) for place in (samples.vertical, samples.horizontal))
    row, column = row.astype(int), column.astype(int)
    cc, cs, sc, ss = (
        (1 - y) * ((1 - x) * part[row, column] + x * part[row, column + 1])
        + y * ((1 - x) * part[row + 1, column] + x * part[row + 1, column + 1])
        for part in (cc, cs, sc, ss)
    )
    return _weighted(samples.weights, cc[:, None], cs[:, None], sc[:, None], ss[:, None])[..., 0]


def _weighted(weights: Floats, cc: Floats, cs: Floats, sc: Floats, ss: Floats) -> Floats:
    """The moments, from [sample, block] under a cosine or sine down, and one across. A mirror turns the first."""
    moments = np.zeros((2, 30, cc.shape[1]))
    for mirror, (real, imaginary) in enumerate([(cc - ss, cs + sc), (cc + ss, cs - sc)]):
        power = np.add(np.square(real, out=real), np.square(imaginary, out=imaginary), out=real)
        moments[0] += weights[0, mirror] @ power
        moments[1] += weights[1, mirror] @ np.square(power, out=power)
    return moments


def _of_lattice(grey: Pixels, lattice: Lattice) -> Floats:
    """The same for many blocks, without their spectra. A sample is linear in the pixels, so for each horizontal
    frequency one matrix product gives, from the rows' transforms, just the samples that lie beside it."""
    side, step, samples = lattice.side, lattice.step, _samples(min(_RADII, lattice.side // 2))
    strips = sliding_window_view(grey, side, axis=1)[:, ::step].transpose(2, 0, 1).astype(float, order="C")
    across, downs = _folded_waves(side)
    neighbours, moments = _neighbours(_row_transforms(strips, across), lattice), np.zeros((2, 30, len(lattice)))
    start = 0
    for first in range(0, len(downs), _AT_ONCE):
        bounds = np.cumsum([0, *(down.shape[1] for down in downs[first : first + _AT_ONCE])]).tolist()
        parts = np.empty((2, 2, bounds[-1], len(lattice)))
        for frequency, (low, high) in enumerate(pairwise(bounds), first):
            np.matmul(downs[frequency], next(neighbours), out=parts[:, :, low:high])
        (cc, sc), (cs, ss) = parts
        moments += _weighted(samples.weights[..., start : start + bounds[-1]], cc, cs, sc, ss)
        start += bounds[-1]
    by_row = strips.sum(axis=0), np.einsum("xyj,xyj->yj", strips, strips)
    mean, mean_square = (sliding_window_view(sums, side, axis=0)[::step].mean(axis=2).ravel() / side for sums in by_row)
    return _values(mean, mean_square, moments).T.reshape(lattice.rows, lattice.columns, LENGTH)


def _row_transforms(strips: Floats, across: Floats) -> Iterator[Floats]:
    """For each frequency, [cosine or sine, y, strip] from strips[x, y, strip]: blocks above one another share them.

    A cosine needs only the sums of the pixels on both sides of the centre, and a sine only their differences.
    Folding them so halves the work.
    """
    half = len(strips) // 2
    folded = np.zeros((2, half + 1, *strips.shape[1:]))
    folded[:, :half] = strips[half:]
    folded[0, 1:] += strips[half - 1 :: -1]
    folded[1, 1:] -= strips[half - 1 :: -1]
    for first in range(0, across.shape[1], 2 * _AT_ONCE):
        waves = across[:, first : first + 2 * _AT_ONCE]
        transforms = np.empty((waves.shape[1], 2, strips[0].size))
        np.matmul(waves, folded.reshape(2, half + 1, -1), out=transforms.swapaxes(0, 1))
        yield from transforms.reshape(-1, 2, *strips.shape[1:])


def _neighbours(transforms: Iterator[Floats], lattice: Lattice) -> Iterator[Floats]:
    """[wave across, wave down, y at the even and then the odd frequency, block]: each two in turn, folded downwards."""
    half = lattice.side // 2
    below, above = (lattice.tops + half + sign * np.arange(half + 1)[:, None] for sign in (1, -1))
    both = np.empty((2, 2, 2, half + 1, lattice.rows, lattice.columns))
    for frequency, transform in enumerate(transforms):
        lower, upper = transform.take(below, axis=1, mode="clip"), transform.take(above, axis=1, mode="clip")
        lower[:, half] = upper[:, 0] = 0  # the block's first row and its centre have no partner
        np.add(lower, upper, out=both[:, 0, frequency % 2])
        np.subtract(lower, upper, out=both[:, 1, frequency % 2])
        if frequency:
            yield both.reshape(2, 2, -1, len(lattice))


@lru_cache(maxsize=8)
def _waves(frequencies: int, length: int) -> Floats:
    """[cosines and then sines, pixel], scaled as if there were 128 pixels."""
    phases = 2 * np.pi * np.outer(np.arange(frequencies), np.arange(length) - length / 2) / (3 * length)
    return np.concatenate([np.cos(phases), np.sin(phases)]) * _SIDE / length


@cache
def _folded_waves(side: int) -> tuple[Floats, list[Floats]]:
    """The waves across; and for each whole horizontal frequency, those that give the samples up to the next one."""
    samples = _samples(min(_RADII, side // 2))
    waves = _waves(samples.frequencies, side).reshape(2, -1, side)[..., side // 2 :: -1] * [[[1]], [[-1]]]
    (row, y), (column, x) = (np.divmod(place[:, None], 1) for place in (samples.vertical, samples.horizontal))
    rows = row[:, 0].astype(int)
    between = (1 - y) * waves[:, rows] + y * waves[:, rows + 1]
    odd = np.where(column % 2, 1 - x, x)  # the odd frequency's share
    down = np.concatenate([(1 - odd) * between, odd * between], axis=2)
    return waves, [
        down[:, low:high].copy() for low, high in pairwise(column[:, 0].searchsorted(range(samples.frequencies)))
    ]


@lru_cache(maxsize=8)
def _samples(radii: int) -> _Samples:
    radius, angle = (axis.ravel() for axis in np.meshgrid(np.arange(radii), np.arange(91)))
    order = (np.sin(np.radians(angle)) * (3 * radius)).argsort(kind="stable")
    radius, angle = radius[order], angle[order]
    octaves, half_height = 2.0 ** np.arange(5)[:, None], np.sqrt(2 * np.log(2))
    bands = np.exp(-(((radius - (3 * octaves - 1.5)) * half_height / octaves) ** 2))
    turns = np.array([[angle], [180 - angle]]) - (30 * np.arange(6)[:, None] - 0.5)
    directions = np.exp(-((((turns + 90) % 180 - 90) * half_height / 15) ** 2))
    directions[1, :, angle % 90 == 0] = 0  # these are their own mirror images
    weights = ((bands * radius**2 / 16)[:, None] * directions[:, None]).reshape(2, 30, -1)
    weights[weights < 1e-60] = 0  # their squares would be subnormal, which is slow
    vertical, horizontal = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))]) * (3 * radius)
    return _Samples(vertical, horizontal, np.array([weights, weights**2]) / (_RADII * _ANGLES), 3 * radii - 1)


def quantised(values: Floats) -> Pixels:
    """To 8 bits a value, over the ranges that MPEG-7 fixes."""
    low, high = (np.array(table.split(), float) for table in (_LOWEST, _HIGHEST))
    return (255 * (values - low) / (high - low)).clip(0, 255).astype(np.uint8)
