"""`evidence/objects.csv` has a row for each true object, and `evidence/predictions.csv` for each prediction.

- `xmin`, `ymin`, `width`, `height`, `class`: the box and its class.
- `fate`: whether it was found or ignored, or else its kind of error.
- `score`, `rank`: a prediction's score, and its rank within its image and class.
- `outcome@0.5`, ...: one byte for each IoU threshold. Bits 0 to 3 mark a hit among all, small, medium and large
  objects. Bits 4 to 7 mark that the prediction is ignored there. With neither bit, it is a false positive.
- `image_order`: the order of predictions with equal scores.
- `ordered_by`: whether that order follows the image's `number`, its `name`, or another `id`, which is then in
  `image_id`.

`evidence/images.csv` has the `width` and `height` of each image whose size is known.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fairmark.core.arrays import Floats
from fairmark.core.metric import Metric, spell

COCO_THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))
SIZES = {"all": (0, np.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
PREDICTIONS, OBJECTS = "predictions", "objects"  # the tables of evidence
IMAGES = "images"  # a further one, with the sizes that the truth states


def in_sizes(areas: Floats) -> NDArray[np.uint8]:
    """A bit for each range that holds the area. As in COCO, an area on a border is in both."""
    bits = np.ones(len(areas), np.uint8)
    for bit, (least, most) in enumerate(list(SIZES.values())[1:], 1):
        bits |= ((areas >= least) & (areas <= most)).view(np.uint8) << np.uint8(bit)
    return bits


def size_bit(metric: Metric) -> int:
    return 1 << list(SIZES).index(str(metric.settings.get("size", "all")))


def thresholds_of(metric: Metric) -> tuple[float, ...]:
    iou = metric.settings.get("iou")
    return COCO_THRESHOLDS if iou is None else (float(iou),)


def column_of(threshold: float) -> str:
    return f"outcome@{spell(threshold)}"
