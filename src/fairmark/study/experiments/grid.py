"""From an experiment's file to its cells. Whatever can be found wrong is found here, before any work."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fairmark import __version__
from fairmark.baselines.annotation import CommonestInGroup, catalogue
from fairmark.baselines.annotation.annotator import REVISION
from fairmark.baselines.annotation.catalogue import check_call
from fairmark.baselines.annotation.controls import Control, are_the_words
from fairmark.baselines.descriptors.recipes import DESCRIPTORS, SPELLINGS
from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.names import bare
from fairmark.io.checksums import key_of
from fairmark.io.plugins import Plugin, is_import_path
from fairmark.io.toml import Table
from fairmark.study.experiments.file import DescriptorEntry, ExperimentFile, ModelEntry
from fairmark.study.experiments.partition import Fold, Partition, divide
from fairmark.study.experiments.sources import Descriptor, FeatureSource
from fairmark.tasks.annotation.collections.collection import FOLDER
from fairmark.tasks.annotation.metrics import CATALOGUE, OF_FOUND_WORDS, OF_IMAGES, RANKED_METRICS

JOIN = "+"
_SET_BY_THE_RUN = {"top": "Give top in the collection.", "parts": "Join descriptors with +.", "n_jobs": "Pass --jobs."}


@dataclass(frozen=True)
class Model:
    name: str
    use: str | Plugin
    settings: Mapping[str, Any]
    tune: Mapping[str, Sequence[Any]]
    fingerprint: str  # of the code

    def load(self) -> Any:
        return self.use.load() if isinstance(self.use, Plugin) else catalogue.MODELS[self.use]

    def check_unchanged(self) -> None:
        """If the code changed during a run, the folds of one cell would come from different models."""
        if isinstance(self.use, Plugin) and self.use.fingerprint() != self.fingerprint:
            raise InputError(f"the code of {self.use.path} was changed during the run.", "Run the experiment again.")

    @property
    def is_control(self) -> bool:
        return isinstance(self.use, str) and issubclass(self.load(), Control)


@dataclass(frozen=True, eq=False)
class GridCell:
    partition: Partition
    model: Model
    sources: Sequence[FeatureSource]
    texts: Sequence[str] | None  # by image: what a control is given instead of features
    seed: int

    @property
    def descriptor(self) -> str:
        return JOIN.join(source.name for source in self.sources)

    @property
    def name(self) -> str:
        return JOIN.join(filter(None, [self.model.name, self.descriptor]))

    def key(self, fold: Fold) -> str:
        """A hash of all that the fold's scores depend on. The names in the file are left out."""
        return key_of(self._key, fold.train, fold.test)

    @cached_property
    def _key(self) -> str:
        partition, model, labels = self.partition, self.model, self.partition.labels
        features = [(source.key, source.reduction.scaling) for source in self.sources]
        groups = partition.group and labels.columns[partition.group].tolist()
        data = labels.images, labels.words, labels.matrix(), groups, partition.top, self.texts
        return key_of(__version__, REVISION, model.fingerprint, model.settings, model.tune, self.seed, features, *data)


@dataclass(frozen=True, eq=False)
class ExperimentGrid:
    file: ExperimentFile
    partitions: Sequence[Partition]
    cells: Sequence[GridCell]
    metrics: Sequence[str]
    problems: Sequence[Problem]


def make_grid(file: ExperimentFile) -> ExperimentGrid:
    base = file.path.resolve().parent
    with file.table.errors_here():
        metrics = [*RANKED_METRICS, *OF_FOUND_WORDS, *OF_IMAGES, *map(str, CATALOGUE.read_all(file.metrics or ()))]
    models, asked, entries = {}, {}, dict(file.descriptors)
    for name, entry in file.models.items():
        with entry.table.errors_here():
            models[name] = _model(entry, base)
            asked[name] = _asked(entry, models[name], list(file.descriptors), entries)
    descriptors, partitions = {}, {}
    for name, descriptor in entries.items():
        with descriptor.table.errors_here():
            descriptors[name] = Descriptor(descriptor, base, file.seed)
    for name, given in file.collections.items():
        with given.table.errors_here():
            partitions[name] = divide(given, file.seed)

    @cache
    def source(name: str, collection: str, blocks: bool) -> FeatureSource:
        return descriptors[name].source(partitions[collection], blocks=blocks)

    cells = []
    for collection, partition in partitions.items():
        for name, model in ((name, m) for name, m in models.items() if collection in file.models[name].collections):
            with file.models[name].table.errors_here():
                texts, blocks = _texts(file.models[name], model, partition), catalogue.takes_blocks(model.load())
            cells += [
                GridCell(partition, model, [source(part, collection, blocks) for part in joined], texts, file.seed)
                for joined in asked[name]
                if all(descriptors[part].covers(collection) for part in joined)
            ]
    for cell in cells:
        if len({part.is_local for part in cell.sources} - {None}) > 1:
            cause = f"{cell.descriptor} joins features of whole images with those of regions."
            raise file.models[cell.model.name].table.error(cause, "Join only descriptors of the same kind.")
    if not cells:
        raise file.table.error(
            "no model has features of a collection that it runs on.", "Check the keys file and collections."
        )
    used = [partition for partition in partitions.values() if any(cell.partition is partition for cell in cells)]
    return ExperimentGrid(file, used, cells, list(dict.fromkeys(metrics)), list(_warnings(file, used, cells)))


def _model(entry: ModelEntry, base: Path) -> Model:
    label, first = entry.table.path[-1], {name: values[0] for name, values in entry.tune.items()}
    if is_import_path(entry.use):
        plugin = Plugin(entry.use, base)
        check_call(entry.use, found := plugin.load(), {**entry.settings, **first})
        if isinstance(found, type) and not hasattr(found, "fit"):
            raise InputError(f"{entry.use} has no method fit.", "A model needs fit, and decision_function or predict.")
        return Model(label, plugin, entry.settings, entry.tune, plugin.fingerprint())
    try:
        name = catalogue.model_name(entry.use)
    except InputError as error:
        raise InputError(error.cause, f'{error.mend} For a custom model, add use = "MODULE:NAME".') from None
    for key in _SET_BY_THE_RUN.keys() & {*entry.settings, *entry.tune}:
        raise InputError(f"{key} cannot be set for a model.", _SET_BY_THE_RUN[key])
    for settings in (entry.settings, *({key: value} for key, values in entry.tune.items() for value in values)):
        catalogue.check_model(name, settings)
    # What the model can tune itself, it tunes without starting afresh for each value.
    tunable = (*catalogue.MODELS[name].TO_LEARN, *catalogue.MODELS[name].TO_SCORE)
    tune = {key: values for key, values in entry.tune.items() if key not in tunable}
    return Model(label, name, {**entry.settings, **{k: v for k, v in entry.tune.items() if k in tunable}}, tune, name)


def _asked(
    entry: ModelEntry, model: Model, declared: list[str], entries: dict[str, DescriptorEntry]
) -> list[list[str]]:
    """For each of the model's cells, the descriptors to join. Built-in ones are added to `entries` when named."""
    if model.is_control:
        if entry.descriptors:
            raise InputError("a control never looks at an image, so it takes no descriptors.", "Leave them out.")
        return [[]]
    usual = [JOIN.join(catalogue.usual_descriptors(model.use))] if isinstance(model.use, str) else []
    if not (texts := entry.descriptors or declared or usual):
        raise InputError("it has no descriptor.", 'Add some, such as descriptors = ["eh"].')
    asked = [tuple(dict.fromkeys(part.strip() for part in text.split(JOIN))) for text in texts]
    for name in (part for joined in asked for part in joined if part not in entries):
        if bare(name) not in SPELLINGS or not re.fullmatch(r"[\w-]+", name):
            known = list(dict.fromkeys([*declared, *DESCRIPTORS]))
            raise InputError(
                f"there is no descriptor {with_nearest([name], known)}.", f"Choose among {some(known, 20)}."
            )
        entries[name] = DescriptorEntry(Table(entry.table.source, ("descriptors", name), {}), name, {}, {})
    return list(map(list, dict.fromkeys(asked)))


def _texts(entry: ModelEntry, model: Model, partition: Partition) -> list[str] | None:
    if model.load() is CommonestInGroup and model.is_control:
        group, column = partition.labels.column(entry.group or partition.group or FOLDER, "group")
        if are_the_words(column.tolist(), partition.labels.matrix()):
            cause = f"in {partition.name} each image's {group} is its word, so the control would be given the answer."
            raise InputError(cause, "Name another group, or leave that collection out of collections.")
        return column.tolist()
    if entry.group:
        raise InputError(
            "in a model, group applies only to commonest-in-group.",
            "To keep groups in one fold, give it in the collection.",
        )
    return list(partition.labels.images) if model.is_control else None


def _warnings(file: ExperimentFile, partitions: Sequence[Partition], cells: Sequence[GridCell]) -> Iterator[Problem]:
    used = {
        "collection": (file.collections, {partition.name for partition in partitions}),
        "descriptor": (file.descriptors, {source.name for cell in cells for source in cell.sources}),
        "model": (file.models, {cell.model.name for cell in cells}),
    }
    for kind, (given, found) in used.items():
        if idle := [name for name in given if name not in found]:
            yield Problem(
                "warning", f"{file.table}: no cell has the {kind} {some(idle)}.", "Check what each model lists."
            )
    for partition in partitions:
        yield from partition.problems
        if any(source.recipe for cell in cells if cell.partition is partition for source in cell.sources):
            yield from partition.copies()
