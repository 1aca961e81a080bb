"""An experiment's file is TOML. It names collections, descriptors and models. Each combination of a collection, a model
and a descriptor is a **cell**, with a name such as `svm+ch`.

A name can have up to 50 letters, digits, `-` and `_`. Built-in descriptors and models that need no keys can be given as
a list, such as `models = ["svm", "commonest"]`. Paths start from the file's folder, or from --data.

A wrong key, name, value or path is refused before any work starts, with exit status 2.
"""

# The names of models and descriptors are resolved in `grid.py`.

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairmark.core.errors import with_nearest
from fairmark.io.folders import check_version
from fairmark.io.toml import Table, read_toml
from fairmark.study.experiments.folder import FORMAT_VERSION

FILE_KEYS = {
    "format_version": "The version of the file's format. Default: 1.",
    "seed": "The random seed. Default: 0.",
    "metrics": 'Metrics to score in addition to the default ones, such as `["map"]`.',
    "collections": "The labelled images, with a table `[collections.NAME]` for each collection.",
    "descriptors": "The image features, with a table `[descriptors.NAME]` for each descriptor.",
    "models": "The models, with a table `[models.NAME]` for each model.",
}
COLLECTION_KEYS = {
    "labels": "A collection, or the folder of a sample. Required.",
    "images": "The folder or zip of the images. Default: next to the labels.",
    "vocabulary": "A file with the words to learn and score. Default: all words.",
    "train": "The value of the column `split` that marks the training images. It needs `test`.",
    "test": "The value of the column `split` that marks the test images. It needs `train`.",
    "sample": "Draw a sample, as `fairmark sample` does. Give a preset's name, or a table with the keys below.",
    "folds": "The number of folds. Default: 10.",
    "only_folds": "Test on these folds only, such as `[1]` for a quick trial. Default: all folds.",
    "group": "A column, `folder` or `parent`. Images with the same value stay in one fold, are held out together in "
    "tuning, and are resampled together for confidence intervals. Words that lie in only one fold are not scored. "
    "Default: the group of the sample that `labels` names, if it has one.",
    "top": "The number of words that an image is given. Default: 5, or 1 if no image carries several words.",
}
SAMPLE_KEYS = {
    "preset": "The name of a preset, which sets the other three keys.",
    "min_images": "Words with fewer images are dropped, and each drawn word gets at least this many.",
    "from": "Draw from this many of the rarest words that remain.",
    "words": "The number of words to draw.",
}
DESCRIBING = {  # as `fairmark describe` takes them
    "blocks": "Whether `ch`, `eh` and `ht` describe each block. Default: true for `mbrm`, `crm` and `sml`.",
    "native_size": "If true, do not resize the image to 512 pixels first.",
    "quantised": "If true, `ch`, `eh` and `ht` give MPEG-7's integer codes.",
    "step": "The number of pixels between the windows of `dense-sift` and `dct`.",
    "encoder": "The pretrained network: its name on the Hugging Face hub, or its folder.",
}
DESCRIPTOR_KEYS = {
    "use": "A built-in descriptor, or the import path of a custom function. Default: NAME.",
    **DESCRIBING,
    "regions": 'The most regions to keep of an image, or `"all"`. Default: 1,024.',
    "length": "Keep only this many of the first values. Default: 63 for `dct`, and all for other descriptors.",
    "scaling": "How the built-in models scale the values: `standard`, `root`, `decorrelated` or `none`.",
    "file": "A file of precomputed features, or a table with such a file for each collection.",
    "settings": "Keyword arguments for a custom function.",
}
MODEL_KEYS = {
    "use": "A built-in model, or the import path of a custom one. Default: NAME.",
    "descriptors": 'Names from `[descriptors]`, or built-in descriptors. `"ch+eh"` joins two into one. Default: all '
    "in `[descriptors]`, or the model's default descriptors if there are none.",
    "collections": "The collections to run on. Default: all.",
    "settings": "Fixed settings, such as `{ regions = 32 }`.",
    "tune": "Values to choose from, such as `{ C = [1, 10, 100] }`. Default: the model's default values.",
    "group": "The column in which `commonest-in-group` counts words. It is refused if it equals the word, as the "
    "folder of a class does. Default: the collection's `group`, or else `folder`.",
}
_NAME = re.compile(r"[^\W_][\w-]{0,49}")  # it must be a valid file name on any system


@dataclass(frozen=True)
class CollectionEntry:
    table: Table
    labels: Path
    images: Path | None
    vocabulary: Path | None
    train: str | None
    test: str | None
    sample: Table | None
    folds: int | None
    only_folds: tuple[int, ...] | None
    group: str | None
    top: int | None


@dataclass(frozen=True)
class DescriptorEntry:
    table: Table  # which holds the options of `fairmark describe` too
    use: str
    files: Mapping[str, Path]  # of imported features, by collection
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class ModelEntry:
    table: Table
    use: str
    descriptors: tuple[str, ...] | None
    collections: tuple[str, ...]
    settings: Mapping[str, Any]
    tune: Mapping[str, list[Any]]
    group: str | None


@dataclass(frozen=True)
class ExperimentFile:
    path: Path
    table: Table
    seed: int
    metrics: tuple[str, ...] | None
    collections: Mapping[str, CollectionEntry]
    descriptors: Mapping[str, DescriptorEntry]
    models: Mapping[str, ModelEntry]


def read_experiment(path: Path, data: Path | None) -> ExperimentFile:
    """Its paths start from `data`, or else from its own folder."""
    file, base = read_toml(path).only(FILE_KEYS), data or path.parent
    check_version(path, file.whole("format_version") or 1, FORMAT_VERSION)
    collections = {name: _collection(table, base) for name, table in _named(file, "collections", "labels")}
    descriptors = {name: _descriptor(table, base, collections) for name, table in _named(file, "descriptors", "use")}
    models = {name: _model(table, collections) for name, table in _named(file, "models", "use")}
    if not collections:
        raise file.error("there is no collection.", 'Add [collections.NAME], with labels = "PATH" below it.')
    if not models:
        raise file.error("there is no model.", "Add one, such as [models.svm].")
    return ExperimentFile(
        path, file, file.whole("seed", 0) or 0, file.texts("metrics"), collections, descriptors, models
    )


def _named(file: Table, kind: str, main: str) -> Iterator[tuple[str, Table]]:
    """A bare text stands for the main key, and a list of names for as many empty tables."""
    given = file.values.get(kind)
    if isinstance(given, list) and any(isinstance(one, dict) for one in given):
        raise file.error(f"[[{kind}]] gives the entries no names.", f"Write [{kind}.NAME] above each.")
    if isinstance(given, list | str) and main == "use":
        file = Table(file.source, (), {kind: {name: {} for name in file.texts(kind) or ()}})
    section, seen = file.table(kind), dict[str, str]()
    for name, value in section.values.items():
        if name in (*FILE_KEYS, main) and not isinstance(value, dict):
            mend = f"Move it above the first [table], or write [{kind}.NAME]."
            raise section.error(f"{name} is a key, but a name is expected here.", mend)
        if not _NAME.fullmatch(name):
            mend = f"Use up to 50 letters, digits, - and _. Put a path in the key {main}."
            raise section.error(f"'{name}' cannot be a name.", mend)
        if seen.setdefault(name.casefold(), name) != name:
            raise section.error(f"{seen[name.casefold()]} and {name} differ only in letter case.", "Rename one.")
        yield name, Table(file.source, (kind, name), {main: value}) if isinstance(value, str) else section.table(name)


def _collection(table: Table, base: Path) -> CollectionEntry:
    table = table.only(COLLECTION_KEYS, {"split": 'Name the two splits instead: train = "train" and test = "test".'})
    labels, images, vocabulary = (table.place(key, base) for key in ("labels", "images", "vocabulary"))
    if labels is None:
        raise table.error("labels is not given.", 'Add labels = "PATH": a table, a folder of classes, or a sample.')
    if ("train" in table) != ("test" in table):
        raise table.error("only one of train and test is given.", "Give both. Each is a value of the column split.")
    if "train" in table and (clash := next((key for key in ("sample", "folds", "only_folds") if key in table), None)):
        raise table.error(f"{clash} cannot be combined with train and test.", "Keep either the split or the folds.")
    sample = None
    if isinstance(preset := table.values.get("sample"), str):
        sample = Table(table.source, (*table.path, "sample"), {"preset": preset})
    elif "sample" in table:
        sample = table.table("sample").only(SAMPLE_KEYS)
    split, folds = (table.text("train"), table.text("test")), (table.whole("folds", 2), table.wholes("only_folds"))
    return CollectionEntry(
        table, labels, images, vocabulary, *split, sample, *folds, table.text("group"), table.whole("top")
    )


def _descriptor(table: Table, base: Path, collections: Mapping[str, object]) -> DescriptorEntry:
    table, files = table.only(DESCRIPTOR_KEYS), {}
    if isinstance(table.values.get("file"), dict):
        each = table.table("file")
        _check_names(each, list(each.values), collections)
        files = {name: path for name in each.values if (path := each.place(name, base))}
    elif path := table.place("file", base):
        files = dict.fromkeys(collections, path)
    return DescriptorEntry(table, table.text("use") or table.path[-1], files, table.table("settings").values)


def _model(table: Table, collections: Mapping[str, object]) -> ModelEntry:
    hint = "A model's own settings go into a table: settings = {{ {0} = ... }}, or tune = {{ {0} = [...] }}."
    table = table.only(
        MODEL_KEYS, {key: hint.format(key) + f" The keys here are {', '.join(MODEL_KEYS)}." for key in table.values}
    )
    chosen, settings, tune = table.texts("collections") or tuple(collections), *map(table.table, ("settings", "tune"))
    _check_names(table, list(chosen), collections)
    for name, values in tune.values.items():
        if not (isinstance(values, list) and values):
            raise tune.error(f"{name} is not a list of values to try.", "Give one, or move it to settings.")
        if name in settings:
            raise table.error(f"{name} is both in settings and in tune.", "Keep one.")
    use = table.text("use") or table.path[-1]
    return ModelEntry(table, use, table.texts("descriptors"), chosen, settings.values, tune.values, table.text("group"))


def _check_names(table: Table, names: list[str], collections: Mapping[str, object]) -> None:
    if strays := [name for name in names if name not in collections]:
        raise table.error(f"there is no collection {with_nearest(strays, collections)}.", "Correct the name.")
