"""The annotation metrics. Those of words are pooled over the images; a formula gives each image's own value."""

from __future__ import annotations

import math
from typing import Any

from fairmark.core.arrays import Floats
from fairmark.core.catalogue import Catalogue
from fairmark.core.combine import divide, total
from fairmark.core.metric import Definition
from fairmark.tasks.annotation import counts
from fairmark.tasks.annotation.counts import OverWords, is_carried, is_found
from fairmark.tasks.annotation.precision_curves import AVERAGE_PRECISION

_PAPER = "Athanasakos, Stathopoulos and Jose, 2010"
_SHARE: dict[str, Any] = {"direction": "higher", "best": 1.0, "worst": 0.0, "by_heading": False}
_MEAN = "At `all`, the mean over the words that some image carries."

CATALOGUE = Catalogue(
    "annotation",
    [
        Definition(
            "precision",
            f"Of the images that are given a word, the share that carry it; 0 for a word that is never given. {_MEAN}",
            _PAPER,
            **_SHARE,
            combine=OverWords((counts.precision, is_carried), divide, counts.precision).rule(),
        ),
        Definition(
            "recall",
            f"Of the images that carry a word, the share that are given it. {_MEAN}",
            _PAPER,
            **_SHARE,
            combine=OverWords((counts.recall, is_carried), divide, counts.recall).rule(),
        ),
        Definition(
            "f1",
            "The harmonic mean of a word's precision and recall. At `all`, it is the harmonic mean of the mean "
            "precision and the mean recall, as this field reports it. It is not the mean of the words' values.",
            "van Rijsbergen, 1979",
            **_SHARE,
            combine=OverWords((counts.precision, counts.recall, is_carried), counts.harmonic_mean, counts.f1).rule(),
        ),
        Definition(
            "n_plus",
            "The number of words with a recall above 0. It grows with the number of images.",
            _PAPER,
            direction="higher",
            best=math.inf,
            worst=0.0,
            by_heading=False,
            combine=OverWords((is_found, is_carried), total).rule(),
        ),
        Definition(
            "precision_plus",
            "The mean precision of the words with a recall above 0. "
            "Finding one word well is enough to win it, so it is ranked only on request.",
            _PAPER,
            **_SHARE,
            merit=False,
            combine=OverWords((counts.precision, is_found), divide).rule(),
        ),
        Definition(
            "recall_plus",
            "The mean recall of the words with a recall above 0. Guessing can win it, so it is ranked only on request.",
            _PAPER,
            **_SHARE,
            merit=False,
            combine=OverWords((counts.recall, is_found), divide).rule(),
        ),
        Definition(
            "map",
            "A word's average precision: the images are ranked by its score, with no cut, and the precision down to "
            "each true one is averaged, without interpolation. Equal scores enter together, and images with no score "
            f"for the word enter last. {_MEAN}",
            "scikit-learn's average_precision_score",
            **_SHARE,
            combine=AVERAGE_PRECISION,
        ),
    ],
    case="image",
    order=4,
)
RANKED_METRICS = ("f1", "precision", "recall")
OF_FOUND_WORDS = ("n_plus", "precision_plus", "recall_plus")
OF_IMAGES = ("image_f1", "image_precision", "image_recall")

_OF_AN_IMAGE = _SHARE | {"source": "Godbole and Sarawagi, 2004"}


@CATALOGUE.declare(**_OF_AN_IMAGE)
def image_precision(by_image: Floats) -> Floats:
    """Of the words that an image is given, the share that it carries; 0 if it is given none. Each image_ metric is
    empty for an image that carries no word."""
    return counts.precision(*by_image)


@CATALOGUE.declare(**_OF_AN_IMAGE)
def image_recall(by_image: Floats) -> Floats:
    """Of the words that an image carries, the share that it is given."""
    return counts.recall(*by_image)


@CATALOGUE.declare(**_OF_AN_IMAGE)
def image_f1(by_image: Floats) -> Floats:
    """The harmonic mean of an image's precision and recall."""
    return counts.f1(*by_image)
