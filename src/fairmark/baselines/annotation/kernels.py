"""Sums of exponentials over regions, as matrix products: the work of MBRM, CRM and SML.

The logarithm of a Gaussian is linear in x, x squared and 1. So for one image's regions and many Gaussians, all the
exponents are one product, which is taken a tile at a time that stays in the processor's cache. Each image has products
of its own, whose shapes do not depend on the other images: not even the rounding can.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairmark.baselines.annotation.features import RegionBags
from fairmark.baselines.annotation.scaling import Array
from fairmark.core.arrays import Floats, Ints
from fairmark.parallel.executor import Executor

_TILE_COLUMNS = {4: 6_000, 8: 3_072}  # by the bytes of a value: best for the slowest shape, of few short regions
_TILE_VALUES = 200_000
_BATCH_VALUES = 45_000_000  # of the test images' features, and of their likelihoods
_NOTHING = -1e30  # the exponent of a term that only fills its tile
LOWEST = -80  # an exponent below which float32 would leave its normal range, where processors are slow


@dataclass(frozen=True)
class Densities:
    """Sums of Gaussians, each a row of coefficients. The last coefficient multiplies 1."""

    sizes: Ints
    coefficients: Callable[[int], Array]


def batches(images: RegionBags, results: int) -> Iterator[slice]:
    """Batches that bound the memory, when each image gives `results` values."""
    costs = (images.sizes() * (2 * len(images.scaler.centre) + 1) + results).cumsum() // _BATCH_VALUES
    starts = np.flatnonzero(np.diff(costs, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(images)])


def log_sums(images: Sequence[Array], mixtures: Densities, scales: Sequence[float], executor: Executor) -> Floats:
    """[scale, image, mixture]: the sum over the image's rows x of log sum over the terms c of exp(scale x . c).

    It is -inf for a mixture without terms.
    """
    sums = np.full((len(scales), len(images), len(mixtures.sizes)), -np.inf)

    def fill(members: Ints) -> None:
        tile = _Tile([mixtures.coefficients(member) for member in members.tolist()])
        for place, rows in enumerate(images):
            sums[:, place, members] = tile.log_sums(rows, scales)

    columns = _TILE_COLUMNS[4 if all(rows.itemsize == 4 for rows in images) else 8]
    executor.stream(fill, _tiles(mixtures.sizes, columns), lambda _: None)
    return sums


def _tiles(sizes: Ints, columns: int) -> Iterator[Ints]:
    """Mixtures of like size go together, so that little is padded."""
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    while len(order):
        members, order = np.split(order, [max(1, columns // sizes[order[0]])])
        yield members


class _Tile:
    def __init__(self, mixtures: Sequence[Array]) -> None:
        padded = np.zeros((len(mixtures), *mixtures[0].shape), mixtures[0].dtype)
        padded[..., -1] = _NOTHING
        for slot, coefficients in zip(padded, mixtures, strict=True):
            slot[: len(coefficients)] = coefficients
        # NumPy is quick only along a long last axis, so the longer one goes there.
        self._axis = 1 if padded.shape[0] >= padded.shape[1] else 2
        padded = padded.swapaxes(0, 1) if self._axis == 1 else padded
        self._shape, self._count = padded.shape[:2], len(mixtures)
        self._columns = np.ascontiguousarray(padded.reshape(-1, padded.shape[2]).T)
        self._ones = np.ones(len(mixtures[0]), padded.dtype)
        step = max(16, _TILE_VALUES // self._columns.shape[1])
        self._products, self._terms = np.empty((2, step, self._columns.shape[1]), padded.dtype)

    def log_sums(self, rows: Array, scales: Sequence[float]) -> Floats:
        sums = np.zeros((len(scales), self._count))
        for start in range(0, len(rows), len(self._products)):
            part = rows[start : start + len(self._products)]
            products = np.matmul(part, self._columns, out=self._products[: len(part)]).reshape(-1, *self._shape)
            peaks = self._peaks(products)
            products -= peaks
            total = peaks.sum(axis=0, dtype=float).ravel()
            for row, scale in zip(sums, scales, strict=True):
                terms = products if len(scales) == 1 else self._terms[: len(part)].reshape(products.shape)
                products.clip(LOWEST / scale, 0, out=terms)
                if scale != 1:
                    terms *= scale
                np.exp(terms, out=terms)
                added = self._ones @ terms if self._axis == 1 else terms @ self._ones  # thrice as quick as a sum
                row += scale * total + np.log(added).sum(axis=0, dtype=float)
        return sums

    def _peaks(self, products: Array) -> Array:
        if self._axis == 1:
            return products.max(axis=1, keepdims=True)
        return np.take_along_axis(products, products.argmax(axis=2, keepdims=True), 2)  # quicker than max on short rows


def kernel_likelihoods(images: RegionBags, training: RegionBags, betas: Sequence[float], executor: Executor) -> Floats:
    """[beta, image, training image]: the sum over its regions g of log mean over f of exp(-|g - f|^2 / beta)."""

    def coefficients(image: int) -> Array:
        regions = training[image]
        return np.column_stack([2 * regions, -np.einsum("ij,ij->i", regions, regions)])

    rows = [with_one(images[image]) for image in range(len(images))]
    lengths = np.array([np.square(regions[:, :-1], dtype=float).sum() for regions in rows])
    scales, sizes = 1 / np.array(betas, float), training.sizes()
    sums = log_sums(rows, Densities(sizes, coefficients), scales.tolist(), executor)
    sums -= np.outer(scales, lengths)[..., None]
    sums -= np.outer(images.sizes(), np.log(np.maximum(sizes, 1)))
    return sums


def with_one(*columns: Array) -> Array:
    return np.column_stack([*columns, np.ones(len(columns[0]), columns[0].dtype)])
