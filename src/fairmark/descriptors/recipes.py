"""The descriptors by name, and the settings under which each is computed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from importlib.metadata import version
from numbers import Integral

import numpy as np

from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.names import bare
from fairmark.descriptors import texture_codes
from fairmark.descriptors.blocks import block_boxes
from fairmark.descriptors.pixels import WINDOW, Pixels, Rows

REVISION = 1  # raise it with any change to a value, so that no cache gives the old one

MPEG7 = {"ch": "colour", "eh": "edges", "ht": "texture"}
STEPS = {"dense-sift": 8, "dct": 2}
DESCRIPTORS = (*MPEG7, "sift", "dense-sift", "grid", "dct")
_SPELLINGS = {bare(name): name for name in DESCRIPTORS} | dict.fromkeys(["dsift", "siftdense"], "dense-sift")


@dataclass(frozen=True)
class Recipe:
    """One descriptor, with only the settings that change its values."""

    name: str
    native_size: bool = False
    blocks: bool = False
    quantised: bool = False
    step: int | None = None

    @property
    def is_worth_keeping(self) -> bool:
        """An image's DCT windows fill 32 MB, and take less time to compute than to store."""
        return self.name != "dct"

    def record(self) -> dict[str, object]:
        """All that the values depend on, but for the image."""
        libraries = {"pillow": version("pillow")}
        if self.name in ("sift", "dense-sift", "grid"):
            libraries["opencv"] = import_module("cv2").__version__
        return {**asdict(self), "revision": REVISION, **libraries}

    def rows(self, pixels: Pixels) -> Rows:
        """Each module is loaded when it is needed, as some bring OpenCV."""
        if self.name in ("sift", "dense-sift"):
            from fairmark.descriptors import sift

            return sift.dense(pixels, self.step) if self.step else sift.at_keypoints(pixels)
        module = import_module(f"fairmark.descriptors.{MPEG7.get(self.name, self.name)}")
        if self.name not in MPEG7:
            return module.of_image(pixels, self.step) if self.step else module.of_image(pixels)
        values = module.of_blocks(pixels) if self.blocks else module.of_image(pixels)[np.newaxis]
        boxes = block_boxes(pixels.shape) if self.blocks else None
        if self.quantised:
            values = (texture_codes if self.name == "ht" else module).quantised(values)
        return Rows(values, boxes)


def recipes_for(
    texts: Iterable[str], *, native_size: bool, blocks: bool, quantised: bool, step: int | None
) -> tuple[list[Recipe], list[Problem]]:
    given = [name for text in texts for name in text.split(",")]
    if strays := [name for name in given if bare(name) not in _SPELLINGS]:
        raise InputError(
            f"There is no descriptor {with_nearest(strays, DESCRIPTORS)}.", f"Choose among {some(DESCRIPTORS, 9)}."
        )
    if step is not None and not (isinstance(step, Integral) and 1 <= step <= WINDOW):
        raise InputError(f"--step cannot be {step}.", f"Give 1 to {WINDOW} pixels.")
    names = list(dict.fromkeys(_SPELLINGS[bare(name)] for name in given) or MPEG7)
    recipes = [
        Recipe(name, bool(native_size), bool(blocks), bool(quantised))
        if name in MPEG7
        else Recipe(name, bool(native_size), step=int(step or STEPS[name]) if name in STEPS else None)
        for name in names
    ]
    return recipes, list(_idle(names, blocks=blocks, quantised=quantised, step=step))


def _idle(names: Sequence[str], **options: object) -> Iterator[Problem]:
    for option, given in options.items():
        meant = STEPS if option == "step" else MPEG7
        if given and not meant.keys() & set(names):
            yield Problem("warning", f"--{option} changes nothing for {some(names)}.", f"It is for {some(meant)}.")
