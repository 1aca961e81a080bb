"""Training an annotation model, and giving words to new images."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairmark.api.baselines.output import BaselineOutput
from fairmark.api.describing import photos_in
from fairmark.baselines.annotation import CommonestInGroup, catalogue
from fairmark.baselines.annotation.adapter import chosen_settings
from fairmark.baselines.annotation.controls import Control, are_the_words
from fairmark.baselines.annotation.stores import FeatureStore, Reduction, described, write_store
from fairmark.baselines.descriptors.cache import Cache, cache_folder
from fairmark.baselines.descriptors.recipes import MPEG7, Recipe, recipes_for
from fairmark.core.errors import InputError, InputWarning, Problem, count, some
from fairmark.io.arguments import PathLike, as_path, is_path, texts, warn
from fairmark.io.images.photos import Photo
from fairmark.io.locking import locked
from fairmark.io.single_file import check_file
from fairmark.parallel.executor import Executor, Progress, make_executor
from fairmark.tasks.annotation.collections.collection import FOLDER, PARENT, Collection
from fairmark.tasks.annotation.collections.images import image_files, photos_of
from fairmark.tasks.annotation.collections.matching import match_images
from fairmark.tasks.annotation.collections.vocabulary import vocabulary_argument
from fairmark.tasks.annotation.collections.writing import scored_words, submission_frame, write_submission
from fairmark.tasks.annotation.cut import usual_top
from fairmark.tasks.annotation.truth import groups_in, read_in_vocabulary


class Annotations(BaselineOutput):
    """The result of `annotate`: a `BaselineOutput` whose table is the submission, with `image`, `word` and `score`.

    Attributes:
        settings: The model's settings after tuning.
        trained_on: The number of training images.
    """

    def __init__(
        self, table: pl.DataFrame, settings: Mapping[str, Any], trained_on: int, problems: Iterable[Problem]
    ) -> None:
        super().__init__(table, problems)
        self.settings, self.trained_on = settings, trained_on


def annotate(
    images: Any,
    *,
    train: Any,
    model: str = "svm",
    descriptors: str | Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    blocks: bool | None = None,
    native_size: bool = False,
    step: int | None = None,
    encoder: PathLike | None = None,
    train_images: PathLike | None = None,
    split: str | None = None,
    vocabulary: PathLike | Iterable[str] | None = None,
    group: str | None = None,
    top: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    cache: PathLike | bool = True,
    jobs: int | None = None,
    scheduler: PathLike | None = None,
    progress: Progress | None = None,
) -> Annotations:
    """Train a baseline model on a collection, and score every word for each of the new images.

    Args:
        images: The images to annotate, in any form that `describe` takes.
        train: The collection to learn from.
        model: "mbrm", "crm", "sml", "svm", "jec" or "2pknn"; or one of the controls "random", "commonest" and
            "commonest-in-group".
        descriptors: One descriptor, or several to join. Default: grid for mbrm and crm, dct for sml, and ch, eh and ht
            for the others.
        settings: The model's settings. A setting that is not given, or has a list of values, is tuned on the training
            images.
        blocks: Whether ch, eh and ht describe each block. By default they do for mbrm, crm and sml.
        native_size, step, encoder, cache: As for `describe`.
        train_images: The folder or zip of the collection's images. Default: next to its labels.
        split: Learn from the images that have this value in the column `split`. Default: "train", if the collection has
            splits.
        vocabulary: The words to learn, or a file with one word on each line. Default: the collection's words.
        group: A column, "folder" or "parent". Tuning holds out whole groups, and commonest-in-group counts words within
            them.
        top: The number of words that an image will be given. The settings are tuned for this number.
        seed: The random seed. The same seed and files give the same scores.
        out: A CSV file to write the submission to.
        jobs: The number of threads.
        scheduler: The address or scheduler file of a Dask cluster to work on.
        progress: A function that is called with the number of images described so far, and the total.

    Raises:
        InputError: The input cannot be used. An image that cannot be read is left out, issued as InputWarning, and kept
            in the result's `problems`.
    """
    name, executor, given = catalogue.model_name(model), make_executor(jobs, progress, scheduler), dict(settings or {})
    kind = catalogue.MODELS[name]
    catalogue.check_model(name, {"top": top, "random_state": seed} | given)
    asked = [part for text in texts(descriptors) for part in text.split("+")] or ["encoder"] * bool(encoder)
    asked = asked or list(catalogue.usual_descriptors(name))
    recipes, problems = recipes_for(asked, native_size=native_size, blocks=bool(blocks), step=step, encoder=encoder)
    if blocks is None and (catalogue.takes_blocks(kind) or any(recipe.is_local for recipe in recipes)):
        recipes = [replace(recipe, blocks=recipe.name in MPEG7) for recipe in recipes]
    regions = {recipe.name if recipe.is_local and not recipe.blocks else recipe.blocks for recipe in recipes}
    if len(regions) > 1:
        cause = f"{some(recipe.name for recipe in recipes)} describe different regions, so they cannot be joined."
        raise InputError(cause, "Join only descriptors of whole images, or only those of blocks.")
    whole, within = read_in_vocabulary(as_path(train), vocabulary_argument(vocabulary))
    if out is not None:
        check_file(Path(out), (".csv", ".csv.gz"), [*whole.paths, vocabulary])
        if is_path(train) and Path(out).resolve().parent == Path(train).resolve():
            raise InputError(
                f"--out {out} lies in the collection, and would be read as its labels.", "Name another folder."
            )
    training, split_problems = _training(within, split)
    problems += [*whole.problems, *split_problems]
    new, top = photos_in(images), top or usual_top(whole.most_words())
    groups = None if group is None else np.array(groups_in(training, group, 1)[1])

    def fitted(x: Any, rows: Any, store: FeatureStore | None = None) -> Any:
        scalings = [Reduction.usual(recipe.name, seed).scaling for recipe in recipes]
        known = catalogue.run_settings(
            kind, top=top, seed=seed, jobs=executor.jobs, scalings=scalings, parts=store.lengths if store else ()
        )
        with warnings.catch_warnings(record=True, action="always", category=InputWarning) as met:
            learned = kind(**known | given).fit(x, training.matrix()[rows], None if groups is None else groups[rows])
        problems.extend(filter(None, (getattr(warning.message, "problem", None) for warning in met)))
        return learned

    with locked(out):
        if issubclass(kind, Control):
            names, known = [photo.name for photo in new], list(training.images)
            x, new_x = (
                _groups(whole, training, names, group or PARENT, problems)
                if kind is CommonestInGroup
                else (known, names)
            )
            files = image_files(training, None if train_images is None else Path(train_images))
            problems += _trained_on([Photo(known[place], file) for place, file in files.items()], new)
            scores = (learned := fitted(x, slice(None))).decision_function(new_x)
        else:
            old = photos_of(training, None if train_images is None else Path(train_images), "--train-images")
            problems += _trained_on(old, new)
            with tempfile.TemporaryDirectory(prefix="fairmark-", ignore_cleanup_errors=True) as folder:
                stores = _stores(Path(folder), {"new": new, "old": old}, recipes, seed, cache, executor)
                problems += [*stores["old"].problems, *stores["new"].problems]
                names, known = (
                    [p.name for p in side if stores[key].has(p.name)] for key, side in (("new", new), ("old", old))
                )
                learned = fitted(stores["old"].of(known), [stores["old"].has(p.name) for p in old], stores["old"])
                scores = learned.decision_function(stores["new"].of(names))
        table = submission_frame(scored_words(name, names, training.words, scores))
        if out is not None:
            write_submission(Path(out), table)
    annotations = Annotations(table, chosen_settings(learned), len(known), problems)
    warn(annotations.problems)
    return annotations


def _training(collection: Collection, split: str | None) -> tuple[Collection, list[Problem]]:
    """A table that holds the test images too must not be learned whole."""
    splits = collection.splits()
    if split is None and not (split := ",".join(name for name in splits if name.startswith("train"))) and splits:
        cause = f"{collection.source} has splits ({some(splits)}), and none is called train."
        raise InputError(cause, "Choose the training split with --split.")
    chosen, problems = collection.in_split(split or None)
    return collection.with_only(np.flatnonzero(chosen)), problems


def _groups(
    whole: Collection, training: Collection, names: list[str], group: str, problems: list[Problem]
) -> tuple[list[str], list[str]]:
    """Of the training images, and of the new ones: from the labels where those name them, and else by their folder."""
    group, column = whole.column(group, "group")
    known, places = dict(zip(whole.images, column.tolist(), strict=True)), match_images(names, whole.images)
    unlabelled = Collection.of("", {name: {} for name in names})
    guessed = unlabelled.column(group, "")[1] if group in (FOLDER, PARENT) else [""] * len(names)
    old = [known[image] for image in training.images]
    new = [column[places[name]] if name in places else guess for name, guess in zip(names, guessed, strict=True)]
    if {*old} & {*new} and are_the_words(old, training.matrix()):
        cause = f"Each training image's {group} is its word, so the control is given the answer."
        problems.append(Problem("warning", cause, "Name another --group."))
    if not {*old} & {*new}:
        cause = f"None of the images to annotate shares its {group} with a training image."
        problems.append(Problem("warning", cause, "They get the commonest words of all. Check --group."))
    return old, new


def _trained_on(old: Sequence[Photo], new: Sequence[Photo]) -> list[Problem]:
    contents = set(map(Photo.fingerprint, old)) - {None}
    if not (seen := [photo.name for photo in new if photo.fingerprint() in contents]):
        return []
    cause = f"The model is trained on {count(len(seen), 'image')} that it annotates: {some(seen, 3)}."
    return [Problem("warning", cause, "Their scores would be too good, so score only the other images.")]


def _stores(
    folder: Path,
    photos: Mapping[str, Sequence[Photo]],
    recipes: list[Recipe],
    seed: int,
    cache: PathLike | bool,
    executor: Executor,
) -> dict[str, FeatureStore]:
    kept = Cache(home, recipes) if (home := cache_folder(cache)) else None
    total, before = len(recipes) * sum(map(len, photos.values())), 0
    for key, side in photos.items():
        for recipe in recipes:
            part = replace(executor, progress=lambda done, _, before=before: executor.report(before + done, total))  # type: ignore[misc]
            fill = described(side, recipe, kept, part)
            write_store(folder / key / recipe.name, Reduction.usual(recipe.name, seed), fill)
            before += len(side)
    return {key: FeatureStore.read([folder / key / recipe.name for recipe in recipes]) for key in photos}
