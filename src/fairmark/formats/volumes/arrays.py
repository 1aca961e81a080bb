"""Arrays in memory, as volumes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError
from fairmark.core.task import Submission
from fairmark.formats.volumes.volume import Note, Volume, array_chunks, checked_shape, unplaced_grid

_ONE_HOT = Note("it looks one-hot, but is scored as one 3D mask.", "Take the argmax over the channels.")


@dataclass(frozen=True, eq=False)
class Array:
    """What a file is to a folder, for a label map in memory."""

    name: str
    values: NDArray[Any]

    @classmethod
    def view(cls, name: str, data: object) -> Array:
        try:
            values = np.asarray(data)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"NumPy cannot view {name} ({error}).", "For a tensor, pass tensor.detach().cpu()."
            ) from None
        if values.dtype.kind not in "biuf" or values.ndim == 0:
            raise InputError(f"{name} is not an array of numbers.", "Give arrays on both sides, or paths on both.")
        return cls(name, values)

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return self.values.nbytes


def name_arrays(truth: Any, submissions: Any) -> tuple[dict[str, Array], list[Submission]]:
    """Arrays by case for the truth and for each algorithm. A lone case or algorithm gets a name of ours."""

    def cases(side: str, given: Any) -> dict[str, Array]:
        if isinstance(given, Mapping) != isinstance(truth, Mapping) or (isinstance(given, Mapping) and not given):
            raise InputError(
                f"{side} does not give cases as the truth does.", "Give one array each, or a dict by case."
            )
        if isinstance(given, Mapping):
            return {str(case): Array.view(f"{side}[{case!r}]", data) for case, data in given.items()}
        return {"case": Array.view(side, given)}

    by_algorithm = isinstance(submissions, Mapping) and len(submissions) > 0
    if by_algorithm and isinstance(truth, Mapping):
        by_algorithm = all(isinstance(given, Mapping) for given in submissions.values())
    named = submissions if by_algorithm else {"submission": submissions}
    return cases("truth", truth), [
        Submission(str(name), {"": cases(str(name), given)}) for name, given in named.items()
    ]


def open_array(array: Array, truth: Array, spacing: Sequence[float] | None) -> Volume:
    """An array on the truth's grid. `spacing` is in the array's axis order; leading axes of length 1 need none."""
    values, shape = array.values.squeeze(), truth.values.shape
    if values.shape != truth.values.squeeze().shape:
        raise InputError(
            f"{array} has the shape {array.values.shape}, and {truth} has {shape}.",
            "Give both the same axes in the same order, and take the argmax of any channels.",
        )
    if values.ndim > 3:
        raise InputError(
            f"{array} has the shape {shape}: a batch or channels, not one label map.",
            "Take the argmax of the channels, and give a batch as a dict of cases.",
        )
    sizes, steps = list(values.shape) or [1], None
    if spacing is not None:
        if len(spacing) != values.ndim:
            sizes = list(shape[-len(spacing) :])
            if len(sizes) != len(spacing) or len(sizes) > 3 or np.prod(sizes) != values.size:
                raise InputError(
                    f"{truth} has the shape {shape}, and the spacing is {tuple(spacing)}.", "Give one step an axis."
                )
        steps = list(spacing)
    # Read in the order in which the truth lies in memory, and make its fastest axis the grid's first.
    if truth.values.flags.f_contiguous:
        values = values.T
    else:
        sizes, steps = sizes[::-1], steps and steps[::-1]
    grid = unplaced_grid(array, checked_shape(array, sizes), steps)
    notes = (_ONE_HOT,) if array is truth and values.ndim == 3 and any(map(_is_one_hot, (values, values.T))) else ()
    return Volume(array.name, grid, partial(array_chunks, np.atleast_1d(values)), notes=notes)


def _is_one_hot(channels: NDArray[Any]) -> bool:
    return np.count_nonzero(channels[:, 0, 0]) == 1 and bool((np.count_nonzero(channels, axis=0) == 1).all())
