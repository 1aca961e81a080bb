"""The descriptors by name, and the settings under which each is computed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from numbers import Integral
from typing import Any

import numpy as np

from fairmark.baselines.descriptors.blocks import block_boxes
from fairmark.baselines.descriptors.encoder import encoder_called
from fairmark.baselines.descriptors.pixels import WINDOW, Pixels, Rows
from fairmark.core.errors import InputError, Message, Problem, bad_option, some, with_nearest
from fairmark.core.names import bare
from fairmark.io.arguments import PathLike

REVISION = 1  # raise it with any change to a value, so that no cache gives the old one

MPEG7 = {"ch": "colour", "eh": "edges", "ht": "texture"}
STEPS = {"dense-sift": 8, "dct": 2}
ENCODER, USUAL_ENCODER = "encoder", "facebook/dinov2-small"
DESCRIPTORS = (*MPEG7, "sift", "dense-sift", "grid", "dct", ENCODER)
SPELLINGS = (
    {bare(name): name for name in DESCRIPTORS}
    | dict.fromkeys(["dsift", "siftdense"], "dense-sift")
    | dict.fromkeys(["dinov2", "dinov2small"], ENCODER)
)


@dataclass(frozen=True)
class Recipe:
    """One descriptor, with only the settings that change its values."""

    name: str
    native_size: bool = False
    blocks: bool = False
    quantised: bool = False
    step: int | None = None
    encoder: str | None = None

    @property
    def is_local(self) -> bool:
        """Whether an image has a row for each of its regions, and not one for the whole."""
        return self.blocks or self.name not in (*MPEG7, ENCODER)

    @property
    def is_worth_keeping(self) -> bool:
        """An image's DCT windows fill 32 MB, and take less time to compute than to store."""
        return self.name != "dct"

    def record(self) -> dict[str, object]:
        """All that the values depend on, except the image. Cache keys hash this, so its keys and order must stay."""
        libraries = {"pillow": version("pillow")}
        if self.name in ("sift", "dense-sift", "grid"):
            libraries["opencv"] = import_module("cv2").__version__
        settings = {"name": self.name, "native_size": self.native_size, "blocks": self.blocks}
        settings |= {"quantised": self.quantised, "step": self.step}
        if self.encoder is not None:
            settings["encoder"], libraries["weights"] = self.encoder, encoder_called(self.encoder).fingerprint
        return {**settings, "revision": REVISION, **libraries}

    def rows(self, pixels: Pixels) -> Rows:
        """Each module is loaded when it is needed, as some bring OpenCV."""
        if self.encoder is not None:
            return encoder_called(self.encoder).of_image(pixels)
        if self.name in ("sift", "dense-sift"):
            from fairmark.baselines.descriptors import sift

            return sift.dense(pixels, self.step) if self.step else sift.at_keypoints(pixels)
        module = import_module(f"fairmark.baselines.descriptors.{MPEG7.get(self.name, self.name)}")
        if self.name not in MPEG7:
            return module.of_image(pixels, self.step) if self.step else module.of_image(pixels)
        values = module.of_blocks(pixels) if self.blocks else module.of_image(pixels)[np.newaxis]
        boxes = block_boxes(pixels.shape) if self.blocks else None
        if self.quantised:
            values = module.quantised(values)
        return Rows(values, boxes)


def recipes_for(
    texts: Iterable[str],
    *,
    native_size: bool,
    blocks: bool,
    quantised: bool = False,
    step: int | None,
    encoder: PathLike | None,
) -> tuple[list[Recipe], list[Problem]]:
    encoder = None if encoder is None else os.fspath(encoder)
    given = [name for text in texts for name in text.split(",")]
    if strays := [name for name in given if bare(name) not in SPELLINGS]:
        raise InputError(
            f"There is no descriptor {with_nearest(strays, DESCRIPTORS)}.", f"Choose among {some(DESCRIPTORS, 9)}."
        )
    if step is not None and not (isinstance(step, Integral) and 1 <= step <= WINDOW):
        raise bad_option("step", step, f"Give 1 to {WINDOW} pixels.")
    names = list(dict.fromkeys(SPELLINGS[bare(name)] for name in given) or ([ENCODER] if encoder else MPEG7))

    def recipe(name: str) -> Recipe:
        if name == ENCODER:  # which scales the image itself
            return Recipe(name, encoder=encoder or USUAL_ENCODER)
        if name in MPEG7:
            return Recipe(name, bool(native_size), bool(blocks), bool(quantised))
        return Recipe(name, bool(native_size), step=int(step or STEPS[name]) if name in STEPS else None)

    return list(map(recipe, names)), list(_idle(names, blocks=blocks, quantised=quantised, step=step, encoder=encoder))


def _idle(names: Sequence[str], **options: object) -> Iterator[Problem]:
    for option, given in options.items():
        meant = {"step": list(STEPS), "encoder": [ENCODER]}.get(option, list(MPEG7))
        if given and not {*meant} & {*names}:
            yield Problem(
                "warning", Message(f"{{{option}}} changes nothing for {{}}.", some(names)), f"It is for {some(meant)}."
            )


@dataclass(frozen=True)
class CustomRecipe(Recipe):
    """A custom descriptor is a function. It takes an image as an array by row, column and RGB. It returns a vector, or
    a matrix with a row for each region.

    It gets the image at its original size, unless `native_size = false`. It is called from several threads, and must
    not learn from the images.
    """

    function: Callable[[Pixels], Any] = field(default=np.ravel, compare=False)
    fingerprint: str = ""  # of its code and settings

    def record(self) -> dict[str, object]:
        return {"name": self.name, "native_size": self.native_size, "code": self.fingerprint}

    def rows(self, pixels: Pixels) -> Rows:
        """A vector is the whole image's, and a matrix has a row for each region."""
        values = np.asarray(self.function(np.array(pixels)))
        if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or not values.shape[-1]:
            raise ValueError(
                f"it gave {values.dtype} of the shape {values.shape}, and not a vector or matrix of numbers"
            )
        if not np.isfinite(values).all():
            raise ValueError("it gave NaN or infinity")
        return Rows(values[np.newaxis]) if values.ndim == 1 else Rows(values, np.zeros((len(values), 4)))
