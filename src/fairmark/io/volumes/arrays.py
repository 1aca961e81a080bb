"""Arrays in memory, as volumes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.core.inputs import Submission
from fairmark.io.volumes.volume import Volume, array_chunks, checked_shape, unplaced_grid


@dataclass(frozen=True, eq=False)
class Array:
    """A label map in memory. It stands where a `File` would."""

    name: str
    values: NDArray[Any]

    @classmethod
    def view(cls, name: str, data: object) -> Array:
        try:
            values = np.asarray(data)
        except (TypeError, ValueError, RuntimeError) as error:
            mend = "For a tensor, pass tensor.detach().cpu(). Give arrays of different sizes as a dict of cases."
            raise InputError(f"NumPy cannot view {name} ({error}).", mend) from None
        if values.dtype.kind not in "biuf" or values.ndim == 0:
            raise InputError(f"{name} is not an array of numbers.", "Give arrays on both sides, or paths on both.")
        return cls(name, values)

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return self.values.nbytes


def name_arrays(truth: Any, submissions: Any, spacing: object) -> tuple[dict[str, Array], list[Submission]]:
    """Arrays by case for the truth and for each algorithm. A lone case or algorithm gets a name of ours.

    The items of a batch are cases, named by their numbers.
    """

    def cases(side: str, given: Any) -> dict[str, Array]:
        if isinstance(given, Mapping) != isinstance(truth, Mapping) or (isinstance(given, Mapping) and not given):
            raise InputError(
                f"{side} does not give cases in the same form as the truth.", "Give one array each, or a dict by case."
            )
        if isinstance(given, Mapping):
            return {str(case): Array.view(f"{side}[{case!r}]", data) for case, data in given.items()}
        return {"case": Array.view(side, given)}

    by_algorithm = isinstance(submissions, Mapping) and len(submissions) > 0
    if by_algorithm and isinstance(truth, Mapping):
        by_algorithm = all(isinstance(given, Mapping) for given in submissions.values())
    named = submissions if by_algorithm else {"submission": submissions}
    sides = [cases("truth", truth), *(cases(str(name), given) for name, given in named.items())]
    if not isinstance(truth, Mapping) and _is_batch(truth, [side["case"] for side in sides], spacing):
        sides = [_items(side["case"], sides[0]["case"]) for side in sides]
    return sides[0], [Submission(str(name), {"": side}) for name, side in zip(named, sides[1:], strict=True)]


def _is_batch(truth: object, arrays: Sequence[Array], spacing: object) -> bool:
    """(B, 1, ...) is a batch, as in PyTorch. If it could also be a volume, the spacing decides."""
    shape = arrays[0].values.squeeze().shape
    if len(shape) < 3 or len(arrays[0].values) == 1:
        return False
    steps = None if spacing is None or isinstance(spacing, Mapping) else np.size(cast("Any", spacing))
    if any(array.values.ndim > 3 and array.values.shape[1] == 1 for array in arrays):
        return steps is None or steps < len(shape)
    is_list = isinstance(truth, list | tuple) and hasattr(truth[0], "shape")
    if is_list or any(array.values.ndim > 3 and array.values.shape[-1] == 1 for array in arrays):
        if steps is None and len(shape) == 3:
            raise InputError(
                f"{arrays[0]} has the shape {arrays[0].values.shape}, which may be a batch of pictures or one volume.",
                "Give a batch as a dict of cases. For a volume, pass one array of three axes, or spacing= with three.",
            )
        return steps is None or steps < len(shape)
    return False


def _items(batch: Array, truth: Array) -> dict[str, Array]:
    if len(batch.values) != len(truth.values):
        cause = f"{batch} has the shape {batch.values.shape}, and {truth} has {truth.values.shape}."
        raise InputError(cause, "Give both the same number of items.")
    return {str(number): Array(f"{batch}[{number}]", item) for number, item in enumerate(batch.values)}


def open_array(array: Array, truth: Array, spacing: Sequence[float] | None) -> Volume:
    """An array on the truth's grid. `spacing` is in the array's axis order; leading axes of length 1 need none."""
    values, shape = array.values.squeeze(), truth.values.shape
    if values.shape != truth.values.squeeze().shape:
        raise InputError(
            f"{array} has the shape {array.values.shape}, and {truth} has {shape}.",
            "Give both the same axes in the same order, and take the argmax of any channels.",
        )
    has_batch_axis = values.ndim == 3 and any(
        len(sizes) > 3 and sizes[0] > sizes[1] == 1 for sizes in (shape, array.values.shape)
    )
    is_one_hot = array is truth and values.ndim == 3 and any(map(_is_one_hot, (values, values.T)))
    if is_one_hot and spacing is None:
        raise InputError(
            f"{array} has the shape {shape} and looks one-hot, with a channel for each label.",
            "Take the argmax over the channels. If it is one 3D mask, pass spacing= with three steps.",
        )
    if values.ndim > 3 or has_batch_axis:
        raise InputError(
            f"{array} has the shape {shape}: a batch or channels, not one label map.",
            "Take the argmax of any channels. Give a batch as a dict of cases, or as one array with a spacing for each "
            "image axis. Give one volume as three axes.",
        )
    sizes, steps = list(values.shape) or [1], None
    if spacing is not None:
        if len(spacing) != values.ndim:
            sizes = list(shape[-len(spacing) :])
            if len(sizes) != len(spacing) or len(sizes) > 3 or np.prod(sizes) != values.size:
                raise InputError(
                    f"{truth} has the shape {shape}, and the spacing is {tuple(spacing)}.", "Give one spacing per axis."
                )
        steps = list(spacing)
    axes = tuple(range(len(sizes)))
    # Read in the order in which the truth lies in memory, and make its fastest axis the grid's first.
    if truth.values.flags.f_contiguous:
        values = values.T
    else:
        sizes, steps, axes = sizes[::-1], steps and steps[::-1], axes[::-1]
    grid = replace(unplaced_grid(array, checked_shape(array, sizes), steps), array_axes=axes)
    return Volume(array.name, grid, partial(array_chunks, np.atleast_1d(values)))


def _is_one_hot(channels: NDArray[Any]) -> bool:
    return np.count_nonzero(channels[:, :1, :1]) == 1 and bool((np.count_nonzero(channels, axis=0) == 1).all())
