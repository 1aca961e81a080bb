"""Describing images."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairmark.baselines.descriptors.cache import Cache, cache_folder
from fairmark.baselines.descriptors.describer import describe_all, describe_one
from fairmark.baselines.descriptors.features import Features
from fairmark.baselines.descriptors.pixels import Rows
from fairmark.baselines.descriptors.recipes import Recipe, recipes_for
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.arguments import PathLike, is_path, texts, warn
from fairmark.io.features import Append, check_destination, write_features
from fairmark.io.images.photos import Photo, find_photos
from fairmark.io.sources import single_file
from fairmark.parallel.executor import Executor, Progress, make_executor


def describe(
    images: Any,
    descriptors: str | Iterable[str] | None = None,
    *,
    blocks: bool = False,
    native_size: bool = False,
    quantised: bool = False,
    step: int | None = None,
    encoder: PathLike | None = None,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Features:
    """Compute image features.

    >>> describe(np.zeros((341, 512, 3), np.uint8), "eh", blocks=True, cache=False).values()[0].shape
    (569, 80)

    Args:
        images: A file, folder or zip; an array by row, column and RGB; a Pillow image; or a list of those, or a dict of
            them by name.
        descriptors: Any of ch, eh, ht, sift, dense-sift, grid, dct and encoder. Default: ch, eh and ht.
        blocks: With ch, eh and ht, describe each block instead of the whole image.
        native_size: Do not resize the image to 512 pixels on its long side first.
        quantised: With ch, eh and ht, return MPEG-7's integer codes.
        step: The number of pixels between windows. Default: 8 for dense-sift, and 2 for dct.
        encoder: The pretrained model for the descriptor `encoder`: its name on the Hugging Face hub, or its folder.
            Default: facebook/dinov2-small.
        out: A folder or an .npz file to save to. With a folder, the arrays are not held in memory.
        cache: A folder in which features are cached, or False for no cache.
        jobs: The number of images to work on at once.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of images described so far, and the total.

    Raises:
        InputError: An argument is wrong, or no image can be read. If only some images cannot be read, each is left out,
            issued as InputWarning, and kept in the result's `problems`.
    """
    recipes, problems = recipes_for(
        texts(descriptors), native_size=native_size, blocks=blocks, quantised=quantised, step=step, encoder=encoder
    )
    photos, executor = photos_in(images), make_executor(jobs, progress, scheduler)
    kept = Cache(home, recipes) if (home := cache_folder(cache)) else None

    def fill(append: Append) -> Mapping[str, object]:
        problems.extend(_describe(photos, recipes, kept, executor, append))
        return {"descriptors": {r.name: r.record() for r in recipes}, "problems": list(map(Problem.to_json, problems))}

    if out is None:
        pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)

        def hold(arrays: Mapping[str, NDArray[Any]]) -> None:
            for name, array in arrays.items():
                pieces[name].append(array)

        fill(hold)
        arrays = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
        features = Features(arrays, [recipe.name for recipe in recipes], problems)
    else:
        check_destination(Path(out))
        write_features(Path(out), fill)
        features = Features.load(out)
    warn(problems)
    return features


def photos_in(given: Any) -> list[Photo]:
    is_one = is_path(given) or isinstance(given, bytes) or len(getattr(given, "shape", ())) > 1
    listed = list(given) if isinstance(given, Iterable) and not is_one else [given]
    if listed and isinstance(listed[0], list):  # the rows of one image
        listed = [given]
    if not listed:
        raise InputError("There is no image to describe.", "Give one or more.")
    if isinstance(given, Mapping):
        return [Photo(str(name), single_file(Path(one)) if is_path(one) else one) for name, one in given.items()]
    if all(map(is_path, listed)):
        return find_photos(list(map(Path, listed)))
    return photos_in(dict(enumerate(listed)))


def _describe(
    photos: Sequence[Photo], recipes: Sequence[Recipe], cache: Cache | None, executor: Executor, append: Append
) -> list[Problem]:
    names, bare = dict[str, None](), defaultdict[str, list[str]](list)

    def keep(image: str, name: str, rows: Rows) -> None:
        names[image] = None
        append({name: rows.values})
        if rows.boxes is not None:
            append({f"{name}_boxes": rows.boxes.astype(np.float32), f"{name}_counts": np.array([len(rows.boxes)])})
        if not len(rows.values):
            bare[name].append(image)

    problems = describe_all(photos, lambda photo: describe_one(photo, recipes, cache), cache, executor, keep)
    if not names:
        others = f" The other {count(len(photos) - 1, 'image')} cannot be read either." if photos[1:] else ""
        raise InputError(problems[0].cause + others, problems[0].mend)
    append({"images": np.array(list(names))})
    for name, images in bare.items():
        why = "SIFT finds no keypoint there" if name == "sift" else "no block or window fits into the image"
        problems.append(Problem("warning", f"{name} has no rows for {some(images, 3)}: {why}.", "Its array is empty."))
    return problems
