"""The features of several images."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.features import Arrays, read_features

_WINDOWS = "boxes"  # the key of where local features lie


class Features:
    """The image features that `describe` returns.

    Attributes:
        images: The names of the images that could be read, in the order of every array.
        descriptors: The names of the descriptors.
        problems: Warnings raised while describing.
    """

    def __init__(self, arrays: Arrays, descriptors: Sequence[str], problems: Sequence[Problem]) -> None:
        self._arrays = arrays
        self.images: tuple[str, ...] = tuple(arrays["images"].tolist())
        self.descriptors = tuple(descriptors)
        self.problems = tuple(problems)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Features:
        """Read the features from a folder or an .npz file that `describe` has saved."""
        record, arrays = read_features(Path(path))
        return cls(arrays, list(record["descriptors"]), [Problem.from_json(problem) for problem in record["problems"]])

    def values(self, descriptor: str | None = None) -> Any:
        """Return an array with a row for each image. For blocks and local descriptors, return a list with an array for
        each image.

        The descriptor's name can be left out if there is only one.
        """
        name = self._named(descriptor)
        return self._by_image(name, name) if self._is_local(name) else self._arrays[name]

    def boxes(self, descriptor: str | None = None) -> list[NDArray[Any]]:
        """Return, for each image, the x, y, width and height of each row's region, in the image as it was described."""
        name = self._named(descriptor)
        if not self._is_local(name):
            raise InputError(f"{name} describes whole images, and has no boxes.", "Describe with blocks=True.")
        return self._by_image(name, f"{name}_boxes")

    def __repr__(self) -> str:
        shapes = (f"{name} ({' x '.join(f'{n:,}' for n in self._arrays[name].shape)})" for name in self.descriptors)
        return f"{some(shapes, 9)} of {count(len(self.images), 'image')}"

    def _named(self, descriptor: str | None) -> str:
        if descriptor in self.descriptors or (descriptor is None and len(self.descriptors) == 1):
            return descriptor or self.descriptors[0]
        cause = f"These features hold no {descriptor}." if descriptor else "These features hold several descriptors."
        raise InputError(cause, f"Name one of {some(self.descriptors, 9)}.")

    def _is_local(self, name: str) -> bool:
        return f"{name}_counts" in self._arrays

    def _by_image(self, name: str, array: str) -> list[NDArray[Any]]:
        return np.split(self._arrays[array], self._arrays[f"{name}_counts"].cumsum()[:-1])


def write_json(features: Features, stream: TextIO) -> None:
    """With `--format json`, a list is printed instead. It has one object for each image and descriptor, with the keys
    `image`, `descriptor` and `values`. If `values` has several rows, `boxes` says where each row lies.
    """
    columns = {
        name: {"values": features.values(name)} | ({_WINDOWS: features.boxes(name)} if features._is_local(name) else {})
        for name in features.descriptors
    }
    opening = "["
    for place, image in enumerate(features.images):
        for name, arrays in columns.items():
            lists = {key: column[place].tolist() for key, column in arrays.items()}
            stream.write(f"{opening}\n{json.dumps({'image': image, 'descriptor': name, **lists})}")
            opening = ","
    stream.write("\n]\n")
