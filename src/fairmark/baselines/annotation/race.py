"""`mbrm` and `crm` use successive halving to avoid comparing an image in full with every training image.

A likelihood is a product over hundreds of regions, so a few training images take nearly all of the posterior. All
training images are therefore compared on 8 of the new image's regions, the better half on 16, and so on. At least 16
finalists are compared on every region. A training image also stays in if its likelihood is projected to be within a
factor of e^40 of the best. The finalists' likelihoods are exact, and the others count as 0.

An image with 64 regions or fewer is compared in full with all training images. The setting `exhaustive` does this for
every image, which is much slower.
"""

# Every training image always takes part with all of its own regions, which is what thinning could not afford. As in
# `kernels.py`, the shape of each product depends on one image alone, so the other images change no rounding.

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fairmark.baselines.annotation.features import RegionBags
from fairmark.baselines.annotation.kernels import LOWEST, with_one
from fairmark.baselines.annotation.scaling import Array
from fairmark.core.arrays import Flags, Floats, Ints
from fairmark.parallel.executor import Executor

FEW_REGIONS = 64  # an image of no more is compared in full with every training image
_FIRST_REGIONS = 8
_FINALISTS = 16
_NO_WEIGHT = 40  # in the logarithm: one that is on course to trail the best by less stays in, whatever its place
_CHUNK_ROWS = 64
_TILE_VALUES = 100_000  # two such arrays stay in the processor's cache


def raced_likelihoods(images: RegionBags, training: RegionBags, betas: Sequence[float], executor: Executor) -> Floats:
    """As `kernel_likelihoods`, with -inf for the training images that have dropped out."""
    regions, sizes = [_spread(images[image]) for image in range(len(images))], images.sizes()
    sums = np.zeros((len(betas), len(images), len(training)))
    sums[..., training.sizes() == 0] = -np.inf
    first, stop, places = 0, _FIRST_REGIONS, len(training)
    while len(racing := np.flatnonzero(sizes > first)):
        chunks = _Chunks.of(regions, racing, first, stop)
        is_in = np.isfinite(sums) & (sizes > first)[:, None]
        add = partial(_add_round, sums, is_in, chunks, training, betas)
        executor.stream(add, np.flatnonzero(is_in.any(axis=(0, 1))).tolist(), lambda _: None)
        places = max(_FINALISTS, -(-places // 2))
        unfinished = sizes > stop
        sums[:, unfinished] = _without_the_hopeless(sums[:, unfinished], places, stop / sizes[unfinished])
        first, stop = stop, 2 * stop
    return sums


def _spread(regions: Array) -> Array:
    """In an order in which the first few, however many, lie evenly over the image."""
    return with_one(regions[(np.arange(len(regions)) * (math.sqrt(5) - 1) / 2 % 1).argsort()])


def _without_the_hopeless(sums: Floats, places: int, shares_done: Floats) -> Floats:
    ordered = np.sort(sums, axis=2)
    last_place = ordered[..., -min(places, ordered.shape[2])]
    least = np.minimum(last_place, ordered[..., -1] - _NO_WEIGHT * shares_done)
    return np.where(sums < least[..., None], -np.inf, sums)


@dataclass(frozen=True)
class _Chunks:
    """One round's regions of all images, in chunks of equal height. An image's last chunk may end in rows of zeros."""

    rows: Array  # [chunk, row, value], and then a 1
    images: Ints  # [chunk]
    totals: Floats  # [chunk, value]: the sum of its rows, of which the last is thus their number
    squares: Floats  # [chunk]: the sum of their squared lengths

    @classmethod
    def of(cls, regions: Sequence[Array], images: Ints, first: int, stop: int) -> _Chunks:
        height = min(stop - first, _CHUNK_ROWS)
        parts = [regions[image][first:stop] for image in images.tolist()]
        counts = [-(-len(part) // height) for part in parts]
        rows = np.zeros((sum(counts), height, parts[0].shape[1]), parts[0].dtype)
        for start, part in zip(np.cumsum([0, *counts[:-1]]).tolist(), parts, strict=True):
            rows[start:].reshape(-1, part.shape[1])[: len(part)] = part
        squares = np.array([np.square(chunk[:, :-1], dtype=float).sum() for chunk in rows])
        return cls(rows, images.repeat(counts), rows.sum(axis=1, dtype=float), squares)


def _add_round(
    sums: Floats, is_in: Flags, chunks: _Chunks, training: RegionBags, betas: Sequence[float], member: int
) -> None:
    """For one training image, and each beta and image for which it is still in.

    Measured from its first region o, -|g - f|^2 is 2 g . (f - o) + |o|^2 - |f|^2 - |g - o|^2. The values that all its
    regions share, such as the colours that it lacks, then drop out of the product.
    """
    own, wanted = training[member], is_in[:, chunks.images, member]
    lengths, steps = np.einsum("ij,ij->i", own, own), own - own[0]
    varying = np.flatnonzero(steps.any(axis=0))
    columns = np.vstack([2 * steps.T[varying], lengths[0] - lengths])
    varying = np.append(varying, own.shape[1])
    chosen = np.flatnonzero(wanted.any(axis=0))
    wanted, logs = wanted[:, chosen], _log_sums(chunks.rows, chosen, varying, columns, betas, wanted[:, chosen])
    totals, origin = chunks.totals[chosen], own[0].astype(float)
    to_origin = chunks.squares[chosen] + (totals * np.append(-2 * origin, origin @ origin)).sum(axis=1)
    logs -= to_origin / np.array(betas)[:, None] + totals[:, -1] * math.log(len(own))
    for row, found, is_wanted in zip(sums[..., member], logs, wanted, strict=True):
        np.add.at(row, chunks.images[chosen[is_wanted]], found[is_wanted])


def _log_sums(rows: Array, chosen: Ints, used: Ints, columns: Array, betas: Sequence[float], wanted: Flags) -> Floats:
    """[beta, chosen chunk], where wanted: the sum over its rows of log sum over the columns of exp(product / beta)."""
    height, width = rows.shape[1], columns.shape[1]
    step = max(1, _TILE_VALUES // (height * width))
    product_space, term_space = np.empty((2, step, height, width), columns.dtype)
    peaks, added = np.empty((len(chosen), height), columns.dtype), np.ones((len(betas), len(chosen), height))
    ones, row_starts = np.ones(width, columns.dtype), np.arange(step * height).reshape(step, height) * width
    for start in range(0, len(chosen), step):
        tile = rows[chosen[part := slice(start, start + step)]]
        tile = tile if len(used) == rows.shape[2] else tile.take(used, axis=2)
        products = np.matmul(tile, columns, out=product_space[: len(tile)])
        peaks[part] = products.take(products.argmax(axis=2) + row_starts[: len(tile)])  # quicker than max on short rows
        products -= peaks[part, :, None]
        least = products.min()
        for place, beta in enumerate(betas):
            if len(chunks := wanted[place, part].nonzero()[0]):
                some = products if len(chunks) == len(tile) else products.take(chunks, axis=0)
                terms = np.multiply(some, 1 / (beta * math.log(2)), out=term_space[: len(chunks)])
                if least < LOWEST * beta:
                    terms.clip(LOWEST / math.log(2), 0, out=terms)
                added[place, start + chunks] = np.exp2(terms, out=terms) @ ones
    return ((np.log(added) + peaks / np.array(betas)[:, None, None]) * rows[chosen, :, -1]).sum(axis=2)
