"""Features as models take them. They wait on disk, so that memory does not grow with the collection."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairmark.baselines.annotation.features import thinned
from fairmark.baselines.descriptors.cache import Cache
from fairmark.baselines.descriptors.describer import Described, describe_all, describe_one
from fairmark.baselines.descriptors.pixels import Rows
from fairmark.baselines.descriptors.recipes import Recipe
from fairmark.core.errors import InputError, Problem, some
from fairmark.core.stored import Stored
from fairmark.io.features import Append, read_features, rows_by_image, write_features
from fairmark.io.images.photos import Photo
from fairmark.parallel.executor import Executor

MOST_REGIONS = 1_024  # of an image, unless more are asked for; no image has so many blocks
_SCALINGS = dict.fromkeys(("ch", "eh", "sift", "dense-sift"), "root") | {"grid": "decorrelated"}
_DCT_VALUES = 63  # the 21 coarsest frequencies of each channel: the rest are mostly noise

Keep = Callable[[str, Any, bool], None]  # an image's name, its rows, and whether those are regions


class DescriptorError(Exception):
    """A descriptor failed on an image, through no fault of the image."""


@dataclass(frozen=True)
class Reduction(Stored):
    """How many of a descriptor's regions and values are kept, and how a model should scale them."""

    stored_keys = ("regions", "length", "scaling", "seed")

    regions: int | None = MOST_REGIONS
    length: int | None = None
    scaling: str = "standard"
    seed: int = 0

    @classmethod
    def usual(cls, descriptor: str, seed: int) -> Reduction:
        scaling = _SCALINGS.get(descriptor, "standard")
        return cls(MOST_REGIONS, _DCT_VALUES if descriptor == "dct" else None, scaling, seed)


def write_store(path: Path, reduction: Reduction, fill: Callable[[Keep], Sequence[Problem]]) -> None:
    def arrays(append: Append) -> Mapping[str, object]:
        names, first = list[str](), list[Any]()

        def keep(name: str, rows: Any, is_local: bool) -> None:
            first[:] = first or (name, rows.shape[1], is_local)
            if first[1:] != [rows.shape[1], is_local]:
                raise DescriptorError(f"gave {first[0]} {first[1]} values, and {name} the shape {rows.shape}")
            append({"found": np.array([len(rows)])})
            rows = thinned(rows, reduction.regions, reduction.seed)[:, : reduction.length]
            append({"values": rows.astype(np.float32 if is_local else float)})
            append({"values_counts": np.array([len(rows)])} if is_local else {})
            names.append(name)

        problems = fill(keep)
        if not names:
            raise InputError(f"No image can be read. {problems[0].cause}", problems[0].mend)
        append({"images": np.array(names)})
        return {"descriptors": ["values"], "problems": list(map(Problem.to_json, problems))}

    write_features(path, arrays)


def described(
    photos: Sequence[Photo], recipe: Recipe, cache: Cache | None, executor: Executor
) -> Callable[[Keep], Sequence[Problem]]:
    def one(photo: Photo) -> Described:
        try:
            return describe_one(photo, [recipe], cache)
        except (Exception, SystemExit) as error:
            raise DescriptorError(f"failed on {photo.name}") from error

    def fill(keep: Keep) -> Sequence[Problem]:
        bare = list[str]()

        def take(image: str, _: str, rows: Rows) -> None:
            keep(image, rows.values, rows.boxes is not None)
            bare.extend([image] * (not len(rows.values)))

        problems = describe_all(photos, one, cache, executor, take)
        if bare:
            cause = f"{recipe.name} finds no region in {some(bare, 3)}."
            problems.append(Problem("warning", cause, "A model can only guess the words of those images."))
        return problems

    return fill


@dataclass(frozen=True, eq=False)
class FeatureStore:
    """One descriptor of some images, or several side by side."""

    folder: Path
    by_image: Sequence[Mapping[str, Any]]
    is_local: bool
    found: Mapping[str, int]  # the regions of each image, before any were dropped
    problems: Sequence[Problem]

    @classmethod
    def read(cls, paths: Sequence[Path]) -> FeatureStore:
        parts, kinds, problems = [], set(), []
        for record, arrays in map(read_features, paths):
            rows, is_local = rows_by_image(arrays, "values")
            parts.append(dict(zip(arrays["images"].tolist(), rows, strict=True)))
            kinds.add(is_local)
            problems += [Problem.from_json(problem) for problem in record["problems"]]
        if len(kinds) > 1:
            raise _unjoinable()
        found = dict(zip(parts[-1], arrays["found"].tolist(), strict=True))
        return cls(paths[0].parent, parts, kinds.pop(), found, list(dict.fromkeys(problems)))

    @property
    def lengths(self) -> list[int]:
        return [next(iter(part.values())).shape[1] for part in self.by_image]

    def has(self, image: str) -> bool:
        return all(image in part for part in self.by_image)

    def of(self, images: Sequence[str]) -> Any:
        """A matrix; or for regions, a list with one for each image."""
        each = [[part[image] for part in self.by_image] for image in images]
        if any(len(rows) != len(parts[0]) for parts in each for rows in parts):
            raise _unjoinable()
        if not self.is_local:
            return np.reshape(list(map(np.hstack, each)), (len(images), sum(self.lengths)))
        if not (self.by_image[1:] and (counts := np.array([len(parts[0]) for parts in each])).any()):
            return [np.hstack(parts) if parts[1:] else parts[0] for parts in each]
        with tempfile.TemporaryFile(dir=self.folder) as file:  # the map outlives it
            for parts in each:
                file.write(np.hstack(parts).tobytes())
            file.flush()
            joined = np.asarray(np.memmap(file, np.float32, "c", shape=(counts.sum(), sum(self.lengths))))
        return np.split(joined, counts.cumsum()[:-1])


def _unjoinable() -> InputError:
    return InputError(
        "The descriptors cannot be joined, because they describe different regions.",
        "Join only descriptors of whole images, or only those of blocks.",
    )
