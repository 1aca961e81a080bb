"""From one side of one case of a batch, in the form that the user states, to runs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from fairmark.core.errors import InputError, count
from fairmark.io.tensors import Tensor, argmax, check_numbers, widened
from fairmark.io.volumes.encoded import channel_runs
from fairmark.io.volumes.runs import Runs
from fairmark.tasks.batches import LABELS, LOGITS, ONE_HOT, PROBABILITIES

_OVERLAP = "If each channel is a separate mask, as after a sigmoid, name the channels in regions=."


def with_channels(name: str, item: Tensor, form: str) -> Tensor:
    """[channel, *image]. Labels may come with their one channel, or without."""
    if isinstance(item, np.ndarray) and item.dtype.kind not in "biuf":
        raise InputError(f"{name} is not an array of numbers.", "Give a tensor or an array, or a list of them.")
    channels = item[None] if form == LABELS and (item.ndim == 2 or (item.ndim == 3 and len(item) > 1)) else item
    if channels.ndim not in (3, 4) or 0 in item.shape or (form == LABELS and len(channels) > 1):
        axis = "1" if form == LABELS else "C"
        raise InputError(
            f"{name} has the shape {tuple(item.shape)}, which is not one image of {form}.",
            f"A batch of {form} has the shape (B, {axis}, H, W) or (B, {axis}, H, W, D). Check the form that the "
            "Accumulator was given, and put a single case in a list.",
        )
    return channels


def label_runs(name: str, channels: Tensor, form: str, threshold: float | None) -> Runs:
    """Channel k stands for label k. A single channel is a mask of label 1."""
    if form == LABELS:
        return _labels(name, channels)
    if len(channels) == 1:
        return mask_runs(name, channels, form, threshold)[0]
    if form == ONE_HOT:
        return _one_hot(name, channels)
    if threshold is not None:
        raise InputError(
            f"{name} has {count(len(channels), 'channel')}, and the argmax is taken, so threshold= has no effect.",
            f"Leave it out. {_OVERLAP}",
        )
    return channel_runs(argmax(name, channels)[None])[0]


def mask_runs(name: str, channels: Tensor, form: str, threshold: float | None) -> list[Runs]:
    """Each channel as a separate mask."""
    if form != ONE_HOT:
        cut = 0.5 if threshold is None else threshold
        channels = widened(channels)
        _check_scores(name, channels, form)
        channels = channels >= (math.log(cut / (1 - cut)) if form == LOGITS else cut)
    runs, owners = channel_runs(channels)
    _check_binary(name, runs, runs.labels == 1)
    ones, ends = np.ones(len(owners), np.uint8), owners.searchsorted(range(len(channels) + 1))
    return [Runs(runs.starts[part], runs.stops[part], ones[part]) for part in map(slice, ends, ends[1:])]


def check_is_volume(name: str, runs: Runs, shape: Sequence[int]) -> None:
    """Labels of three axes, with no spacing to say so, may be a picture's one-hot channels."""
    lines = math.prod(shape[1:])
    is_thin = len(shape) == 3 and lines > 1 and len(runs.starts) == (runs.stops - runs.starts).sum() == lines
    if is_thin and np.array_equal(runs.starts // shape[0], np.arange(lines)):
        raise InputError(
            f"{name} has the shape {tuple(shape)} and looks one-hot, with a channel for each label.",
            f"State the form {ONE_HOT!r}. If it is one 3D mask, pass spacing= with three steps.",
        )


def _labels(name: str, channels: Tensor) -> Runs:
    runs, _ = channel_runs(channels)
    if runs.labels.dtype.kind == "f" and len(runs.labels):
        check_numbers(name, runs.labels.max())
        whole = runs.labels.round()
        if not np.isfinite(whole).all() or (is_off := np.abs(runs.labels - whole) > 1e-3).any():
            value = runs.labels[is_off.argmax()] if np.isfinite(whole).all() else math.inf
            raise InputError(
                f"{name} was stated to hold labels, and holds values such as {value:.4g}.",
                "Check that the truth and the prediction are not swapped. "
                f"State a prediction's form as {LOGITS!r} or {PROBABILITIES!r}, "
                "and resample labels by nearest neighbour.",
            )
    return runs


def _one_hot(name: str, channels: Tensor) -> Runs:
    """The first channel's runs are those of the foreground, which the others must cover exactly once."""
    runs, owners = channel_runs(channels, first_fill=1)
    _check_binary(name, runs, runs.labels == (owners > 0))
    first = int(owners.searchsorted(1))
    starts, stops = runs.starts[first:], runs.stops[first:]
    opened, closed = np.append(starts, runs.stops[:first]), np.append(stops, runs.starts[:first])
    if not np.array_equal(np.sort(opened, kind="stable"), np.sort(closed, kind="stable")):
        raise InputError(
            f"{name} is not one-hot: some voxels are in several channels, or in none.",
            f"The first channel must be the background. {_OVERLAP}",
        )
    order = starts.argsort(kind="stable")
    return Runs(starts[order], stops[order], owners[first:][order].astype(np.uint8 if len(channels) <= 256 else int))


def _check_binary(name: str, runs: Runs, is_right: Tensor) -> None:
    if not is_right.all():
        raise InputError(
            f"{name} was stated to be one-hot, and holds values such as {runs.labels[is_right.argmin()]:.4g}.",
            "Give only 0 and 1, or state its real form. Check that the truth and the prediction are not swapped.",
        )


def _check_scores(name: str, channels: Tensor, form: str) -> None:
    """A cut in the wrong place would make the whole image a mask. An argmax is the same for either form."""
    check_numbers(name, highest := channels.max())
    low, high = float(channels.min()), float(highest)
    if form == PROBABILITIES and (low < -1e-6 or high > 1 + 1e-6):
        cause = f"{name} was stated to hold probabilities, and runs from {low:.4g} to {high:.4g}."
        raise InputError(cause, f"State the form {LOGITS!r}, or apply the sigmoid.")
    if form == LOGITS and low >= 0 and high > 0 and (0.9 < high - low <= high <= 1 or not (channels % 1).any()):
        cause = (
            f"{name} was stated to hold logits, and runs from {low:.4g} to {high:.4g}, "
            "so every voxel would be foreground."
        )
        raise InputError(
            cause, f"If the sigmoid or the threshold is already applied, state {PROBABILITIES!r} or {LABELS!r}."
        )
