"""A label map as its runs of equal labels. Label maps are mostly background, so the runs are few."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Indices
from fairmark.core.errors import InputError, Message
from fairmark.core.limits import MAX_LABEL, MAX_LABELS
from fairmark.io.volumes.volume import Volume

_NO_SCAN = "Check that it is the label map and not the scan."
_FEW_VALUES = 2**17
_ROUNDING = 1e-3  # how far from a whole number a label saved as a float may lie


@dataclass(frozen=True)
class Runs:
    """The stretches of one label other than 0, as positions in stored order. A stop is one past the last voxel."""

    starts: Indices
    stops: Indices
    labels: NDArray[np.integer[Any]]
    cut: bool = False  # by a threshold

    def joined(self) -> Runs:
        """With runs that touch and share a label made one."""
        if not len(self.starts):
            return self
        apart = (self.starts[1:] > self.stops[:-1]) | (self.labels[1:] != self.labels[:-1])
        firsts, lasts = np.append(True, apart), np.append(apart, True)
        return Runs(self.starts[firsts], self.stops[lasts], self.labels[firsts], self.cut)

    def labels_at(self, positions: Indices) -> NDArray[np.integer[Any]]:
        if not len(self.starts):
            return np.zeros_like(positions)
        run = self.starts.searchsorted(positions, "right") - 1
        return np.where((run >= 0) & (positions < self.stops[run]), self.labels[run], 0)


@dataclass(frozen=True, kw_only=True)
class EncodedVolume(Volume):
    runs: Runs  # in place of the chunks; their labels are the stored values, which have not been checked


class _NotLabelsError(InputError):
    pass


def read_runs(
    volume: Volume, *, threshold: float | None = None, ignore: int | None = None, most_labels: int = MAX_LABELS
) -> Runs:
    """A volume's labels. With a threshold, a map of other values than labels is cut there, into label 1."""
    if threshold is None or threshold <= 1:
        try:
            return _read_labels(volume, ignore, most_labels)
        except _NotLabelsError:
            if threshold is None:
                raise
    return replace(encode(scaled(volume, chunk) >= threshold for chunk in volume.chunks()), cut=True)


def encode(chunks: Iterable[NDArray[Any]], to_labels: Callable[[NDArray[Any]], NDArray[Any]] | None = None) -> Runs:
    """The runs of consecutive chunks. `to_labels` turns stored values into labels, and sees each run once."""
    positions, labels = [], []
    done, last, was_blank = 0, np.zeros(1, np.uint8), False
    for chunk in chunks:
        if chunk.dtype == bool:
            chunk = chunk.view(np.uint8)
        if not len(chunk):
            continue
        if was_blank and not chunk.view(np.uint8).max():  # as most chunks are
            done += len(chunk)
            continue
        starts = _run_starts(chunk)
        was_blank = len(starts) == 1 and not chunk[:1].view(np.uint8).any()
        values = to_labels(chunk[starts]) if to_labels else chunk[starts]
        changed = values != np.concatenate([last, values[:-1]])
        positions.append(starts[changed] + done)
        labels.append(values[changed])
        done, last = done + len(chunk), values[-1:]
    edges, values = np.concatenate([*positions, [done]]), np.concatenate(labels)
    (kept,) = (values != 0).nonzero()
    return Runs(edges.take(kept), edges[1:].take(kept), values.take(kept))


def _run_starts(chunk: NDArray[Any]) -> Indices:
    """Few values differ from the one before, so they are looked for eight at a time."""
    differs = np.empty(-(-len(chunk) // 8) * 8, bool)
    differs[0], differs[len(chunk) :] = True, False
    np.not_equal(chunk[1:], chunk[:-1], out=differs[1 : len(chunk)])
    if len(chunk) < _FEW_VALUES:
        return differs.nonzero()[0]
    words = differs.view(np.uint64)
    (marked,) = (words != 0).nonzero()
    (within,) = words.take(marked).view(bool).nonzero()
    return marked.take(within >> 3) << 3 | within & 7


def _read_labels(volume: Volume, ignore: int | None, most_labels: int) -> Runs:
    seen: set[int] = set()

    def to_labels(stored: NDArray[Any]) -> NDArray[Any]:
        values = _whole(volume, stored)
        low, high = int(values.min()), int(values.max())
        if high > MAX_LABEL or (low < 0 and (values[values < 0] != ignore).any()):
            odd = high if high > MAX_LABEL else int(values[(values < 0) & (values != ignore)].min())
            raise _NotLabelsError(
                f"{volume.name} holds the value {odd:.6g}, and labels run from 0 to {MAX_LABEL:,}.",
                Message("{} {labels} can name a negative ignore label.", _NO_SCAN, for_entrants=_NO_SCAN),
            )
        seen.update(
            np.flatnonzero(np.bincount(values.astype(np.int64) - low)) + low if high - low < 2**16 else values.tolist()
        )
        if len(seen) > most_labels + 1:
            raise InputError(
                f"{volume.name} holds more than {most_labels:,} different labels, which is the limit.",
                _NO_SCAN,
            )
        return values.astype(np.uint8 if low >= 0 and high < 256 else np.int64)

    if isinstance(volume, EncodedVolume):
        runs = volume.runs
        if runs.labels.dtype == np.uint8 or not len(runs.labels):
            return Runs(runs.starts, runs.stops, runs.labels.astype(np.uint8, copy=False))
        (kept,) = (labels := to_labels(runs.labels)).nonzero()
        return Runs(runs.starts[kept], runs.stops[kept], labels[kept]).joined()
    plain = volume.scale == (1, 0)
    return encode(volume.chunks(), lambda stored: stored if plain and stored.dtype == np.uint8 else to_labels(stored))


def scaled(volume: Volume, stored: NDArray[Any]) -> NDArray[Any]:
    slope, intercept = volume.scale
    with np.errstate(all="ignore"):
        values = stored if volume.scale == (1, 0) else stored.astype(float) * slope + intercept
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"{volume.name} holds NaN or infinite values.", "Replace them with 0, the background.")
    return values


def _whole(volume: Volume, stored: NDArray[Any]) -> NDArray[Any]:
    values = scaled(volume, stored)
    if values.dtype.kind != "f":
        return values
    # Floats saved under an integer header come back off by up to half a step of its scale.
    step = abs(volume.scale[0]) if stored.dtype.kind != "f" else 0
    values = values.astype(float)
    labels = np.rint(values)
    error = np.abs(values - labels)
    if error.max() > _ROUNDING + (step / 2 if step < 0.49 else 0):
        raise _NotLabelsError(
            f"{volume.name} holds values such as {values[error.argmax()]:.4g}: a probability map or interpolated "
            "labels, not a label map.",
            Message(
                "Save the argmax of probabilities, or binarise them with {threshold} 0.5. "
                "Resample labels by nearest neighbour.",
                for_entrants="Save the argmax of probabilities. Resample labels by nearest neighbour.",
            ),
        )
    return labels
