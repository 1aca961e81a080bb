"""A blob can detect a lesion if their intersection over union (IoU) is 0.1 or more.

Blobs and lesions are paired one to one, so that the sum of 1 + IoU over the pairs is as high as possible. Confidences
are not used for this. Between two equal overlaps, the smaller union wins, and then the order in which the voxels are
stored. An unpaired blob with an IoU of 0.1 or more is not a false positive, but it still counts for its scan's score.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairmark.core.arrays import Floats, Ints
from fairmark.core.assignment import favourites
from fairmark.tasks.detection.maps.blobs import Blobs

# picai_eval adds this above and below the line. So an overlap exactly at the threshold is enough, and of two equal
# overlaps the one with the smaller union wins.
_SMOOTHING = 1e-8


@dataclass(frozen=True, eq=False)
class Matches:
    finders: Ints  # [lesion]: the blob that detects it, or -1
    lesion_overlaps: Floats  # [lesion]: with that blob, or else the highest with any
    targets: Ints  # [blob]: the lesion that it detects, or else that it overlaps most and enough; or -1
    blob_overlaps: Floats  # [blob]: likewise


def match(lesions: Blobs, blobs: Blobs, least: float) -> Matches:
    """One to one, among the pairs that overlap by `least` or more. Confidences play no part."""
    found = Matches(np.full(len(lesions), -1), np.zeros(len(lesions)), np.full(len(blobs), -1), np.zeros(len(blobs)))
    if not (len(lesions) and len(blobs) and (shared := lesions.mask & blobs.mask)):
        return found
    codes, pieces = np.unique(lesions.at(shared.starts) * len(blobs) + blobs.at(shared.starts), return_inverse=True)
    rows, columns = np.divmod(codes, len(blobs))
    common = np.bincount(pieces, shared.stops - shared.starts)
    unions = lesions.sizes[rows] + blobs.sizes[columns] - common
    np.maximum.at(found.lesion_overlaps, rows, common / unions)
    np.maximum.at(found.blob_overlaps, columns, common / unions)

    smoothed = (common + _SMOOTHING) / (unions + _SMOOTHING)
    enough = smoothed >= least
    rows, columns, smoothed, overlaps = rows[enough], columns[enough], smoothed[enough], (common / unions)[enough]
    closest = favourites(columns, rows, -smoothed, np.zeros(len(rows)))
    found.targets[columns[closest]] = rows[closest]
    kept = _pairs(rows, columns, 1 + smoothed, (len(lesions), len(blobs)))
    found.finders[rows[kept]], found.targets[columns[kept]] = columns[kept], rows[kept]
    found.lesion_overlaps[rows[kept]] = found.blob_overlaps[columns[kept]] = overlaps[kept]
    return found


def _pairs(rows: Ints, columns: Ints, gains: Floats, shape: tuple[int, int]) -> Ints:
    """The places of the pairs whose gains have the highest sum. SciPy is loaded only if the choice is not plain."""
    for choosers, options in ((rows, columns), (columns, rows)):
        best = favourites(choosers, options, -gains, np.zeros(len(gains)))
        tops = gains[best][choosers[best].searchsorted(choosers)]
        if (gains > tops - 1e-14).sum() == len(best) == len(set(options[best].tolist())):
            return best
    from scipy.optimize import linear_sum_assignment

    # Lesions and blobs without a partner stay in the matrix: they have a say in how the solver breaks a tie.
    matrix, partners = np.zeros(shape), np.full(shape[0], -1)
    matrix[rows, columns] = gains
    chosen_rows, chosen_columns = linear_sum_assignment(matrix, maximize=True)
    partners[chosen_rows] = chosen_columns
    return np.flatnonzero(partners[rows] == columns)
