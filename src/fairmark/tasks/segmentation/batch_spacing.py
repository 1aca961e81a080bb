"""Each case's spacing, from the ways in which a data loader hands it over."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairmark.core.errors import InputError, count
from fairmark.io.tensors import as_tensor, is_torch, on_host
from fairmark.io.volumes.volume import placed_grid
from fairmark.tasks.batches import Batch
from fairmark.tasks.segmentation.option_values import read_steps
from fairmark.tasks.segmentation.plan import Spacing

AFFINE = "affine"


def spacings_of(batch: Batch, given: Any, axes: int) -> Sequence[Spacing | None]:
    """`axes` is how many the images have."""
    cases = len(batch.cases)
    if given is None:
        return [None] * cases
    if isinstance(given, str) and given == AFFINE:
        return _of_affines(batch, axes)
    if isinstance(given, Mapping):
        by_name = {str(case): steps for case, steps in given.items()}
        if lacking := [case for case in batch.cases if case not in by_name]:
            raise InputError(
                f"spacing= lacks the case {lacking[0]}.", "Add it, or use the same case names in both places."
            )
        given = np.array([_steps(by_name[case], axes) for case in batch.cases])
    rows = _numbers(given)
    if rows.ndim < 2:
        return [_steps(rows, axes)] * cases
    # A DataLoader turns each case's tuple of steps into a list with one tensor for each axis.
    if isinstance(given, list | tuple) and is_torch(given[0]) and rows.shape == (axes, cases):
        if axes == cases and not np.array_equal(rows, rows.T):
            raise InputError(
                f"spacing= is {count(axes, 'tensor')} of {axes} steps, which could be ordered by case or by axis.",
                "Stack them with a row for each case. For spacing from a DataLoader, use torch.stack(spacing, dim=1). "
                f"With MONAI, pass spacing={AFFINE!r}.",
            )
        rows = rows.T
    if len(rows) != cases:
        cause = f"spacing= has {count(len(rows), 'row')}, and the batch has {count(cases, 'case')}."
        raise InputError(cause, "Give one row for each case, or one step for each axis.")
    return [_steps(row, axes) for row in rows]


def _numbers(given: Any) -> Any:
    if isinstance(given, list | tuple):
        given = [_numbers(part).tolist() for part in given]
    return on_host(as_tensor("spacing=", given))


def _steps(given: Any, axes: int) -> Spacing:
    steps = read_steps(_numbers(given).tolist())
    if len(steps) != axes:
        cause = f"The spacing is {steps}, and the images have {axes} axes."
        raise InputError(
            cause, "Give one spacing for each axis. The first axis of a batch counts the cases and takes no spacing."
        )
    return steps


def _of_affines(batch: Batch, axes: int) -> list[Spacing]:
    """Those that MONAI's transforms keep with the truth."""
    parts = batch.truth if isinstance(batch.truth, list | tuple) else [batch.truth]
    found = [_numbers(part.affine) for part in parts if hasattr(part, "affine")]
    matrices = [matrix for part in found for matrix in part.reshape(-1, *part.shape[-2:])]
    if len(matrices) != len(batch.cases):
        raise InputError(
            f"spacing={AFFINE!r} needs an affine for each case of the truth, which has {len(matrices)}.",
            "Give the truth as the MetaTensor that MONAI's DataLoader makes, or give the millimetres.",
        )
    spacings = []
    for case, matrix in zip(batch.cases, matrices, strict=True):
        name, steps = f"truth[{case!r}]", np.eye(4)
        steps[: len(matrix), : len(matrix)] = matrix
        if np.array_equal(steps, np.eye(4)):
            cause = f"{name} has the identity for its affine, which MONAI uses when the spacing is unknown."
            raise InputError(cause, f"Give the millimetres, such as spacing={(1.0,) * axes}.")
        steps[:, axes:3] = 0
        grid = placed_grid(name, (2, 2, axes - 1), steps[:3, :3], np.zeros(3))
        if grid.sheared:
            cause = f"{name} lies on a sheared grid, so distances cannot be computed from the spacing alone."
            raise InputError(cause, "Resample it, or score the files.")
        spacings.append(_steps(grid.spacing[:axes], axes))
    return spacings
