"""From an experiment's file to its cells. Whatever can be found wrong is found here, before any work."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fairmark import __version__
from fairmark.baselines.annotation import CommonestInGroup, catalogue
from fairmark.baselines.annotation.annotator import REVISION
from fairmark.baselines.annotation.controls import Control, are_the_words
from fairmark.core.errors import InputError, Problem, some, with_nearest
from fairmark.core.names import bare
from fairmark.descriptors.recipes import DESCRIPTORS, SPELLINGS
from fairmark.experiments.calls import check_call
from fairmark.experiments.division import Division, Fold, divide
from fairmark.experiments.sources import Descriptor, Source
from fairmark.formats.collections.collection import FOLDER
from fairmark.formats.experiment_file import DescriptorEntry, ExperimentFile, ModelEntry
from fairmark.formats.experiments import key_of
from fairmark.formats.plugins import Plugin, is_import_path
from fairmark.formats.toml import Table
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
        """Or the folds of one cell would be of different models."""
        if isinstance(self.use, Plugin) and self.use.fingerprint() != self.fingerprint:
            raise InputError(f"the code of {self.use.path} was changed during the run.", "Run the experiment again.")

    @property
    def is_control(self) -> bool:
        return isinstance(self.use, str) and issubclass(self.load(), Control)


@dataclass(frozen=True, eq=False)
class Cell:
    division: Division
    model: Model
    sources: Sequence[Source]
    texts: Sequence[str] | None  # by image: what a control is given instead of features
    seed: int

    @property
    def descriptor(self) -> str:
        return JOIN.join(source.name for source in self.sources)

    @property
    def name(self) -> str:
        return JOIN.join(filter(None, [self.model.name, self.descriptor]))

    def key(self, fold: Fold) -> str:
        """Of all that the fold's scores depend on, and so not of the names that the file gives to things."""
        return key_of(self._key, fold.train, fold.test)

    @cached_property
    def _key(self) -> str:
        division, model, labels = self.division, self.model, self.division.labels
        features = [(source.key, source.trim.scaling) for source in self.sources]
        groups = division.group and labels.columns[division.group].tolist()
        data = labels.images, labels.words, labels.matrix(), groups, division.top, self.texts
        return key_of(__version__, REVISION, model.fingerprint, model.settings, model.tune, self.seed, features, *data)


@dataclass(frozen=True, eq=False)
class Grid:
    file: ExperimentFile
    divisions: Sequence[Division]
    cells: Sequence[Cell]
    metrics: Sequence[str]
    problems: Sequence[Problem]


def make_grid(file: ExperimentFile) -> Grid:
    home = file.path.resolve().parent
    with _at(file.place):
        metrics = [*RANKED_METRICS, *OF_FOUND_WORDS, *OF_IMAGES, *map(str, CATALOGUE.read_all(file.metrics or ()))]
    models, asked, entries = {}, {}, dict(file.descriptors)
    for name, entry in file.models.items():
        with _at(entry.place):
            models[name] = _model(entry, home)
            asked[name] = _asked(entry, models[name], list(file.descriptors), entries)
    descriptors, divisions = {}, {}
    for name, descriptor in entries.items():
        with _at(descriptor.place):
            descriptors[name] = Descriptor(descriptor, home, file.seed)
    for name, given in file.collections.items():
        with _at(given.place):
            divisions[name] = divide(given, file.seed)

    @cache
    def source(name: str, collection: str, blocks: bool) -> Source:
        return descriptors[name].source(divisions[collection], blocks=blocks)

    cells = []
    for collection, division in divisions.items():
        for name, model in ((name, m) for name, m in models.items() if collection in file.models[name].collections):
            with _at(file.models[name].place):
                texts, blocks = _texts(file.models[name], model, division), catalogue.takes_blocks(model.load())
            cells += [
                Cell(division, model, [source(own, collection, blocks) for own in joined], texts, file.seed)
                for joined in asked[name]
                if all(descriptors[own].covers(collection) for own in joined)
            ]
    for cell in cells:
        if len({own.is_local for own in cell.sources} - {None}) > 1:
            cause = f"{cell.descriptor} joins features of whole images with those of regions."
            raise file.models[cell.model.name].place.error(cause, "Join only one kind.")
    if not cells:
        raise file.place.error("no model has features of a collection that it runs on.", "Check file and collections.")
    used = [division for division in divisions.values() if any(cell.division is division for cell in cells)]
    return Grid(file, used, cells, list(dict.fromkeys(metrics)), list(_doubts(file, used, cells)))


@contextmanager
def _at(place: Table) -> Iterator[None]:
    """Errors name the place in the file, and its keys in place of the commands' options."""
    try:
        yield
    except InputError as error:
        if error.cause.startswith(place.source):
            raise
        cause, mend = (
            re.sub(r"(?<!\S)--([a-z-]+)", lambda option: option[1].replace("-", "_"), text)
            for text in (error.cause, error.mend)
        )
        raise place.error(cause, mend) from None


def _model(entry: ModelEntry, home: Path) -> Model:
    label, first = entry.place.path[-1], {name: values[0] for name, values in entry.tune.items()}
    if is_import_path(entry.use):
        plugin = Plugin(entry.use, home)
        check_call(entry.use, found := plugin.load(), {**entry.settings, **first})
        if isinstance(found, type) and not hasattr(found, "fit"):
            raise InputError(f"{entry.use} has no method fit.", "A model needs fit, and decision_function or predict.")
        return Model(label, plugin, entry.settings, entry.tune, plugin.fingerprint())
    try:
        name = catalogue.model_name(entry.use)
    except InputError as error:
        raise InputError(error.cause, f'{error.mend} For your own, add use = "MODULE:NAME".') from None
    for key in _SET_BY_THE_RUN.keys() & {*entry.settings, *entry.tune}:
        raise InputError(f"{key} is not for a model to set.", _SET_BY_THE_RUN[key])
    for settings in (entry.settings, *({key: value} for key, values in entry.tune.items() for value in values)):
        catalogue.check_model(name, settings)
    # What the model can tune itself, it tunes without starting afresh for each value.
    own = (*catalogue.MODELS[name].TO_LEARN, *catalogue.MODELS[name].TO_SCORE)
    tune = {key: values for key, values in entry.tune.items() if key not in own}
    return Model(label, name, {**entry.settings, **{k: v for k, v in entry.tune.items() if k in own}}, tune, name)


def _asked(
    entry: ModelEntry, model: Model, declared: list[str], entries: dict[str, DescriptorEntry]
) -> list[list[str]]:
    """For each of its cells, the descriptors that stand side by side. Ours join `entries` as they are named."""
    if model.is_control:
        if entry.descriptors:
            raise InputError("a control sees no pixel, and takes no descriptors.", "Leave them out.")
        return [[]]
    usual = [JOIN.join(catalogue.usual_descriptors(model.use))] if isinstance(model.use, str) else []
    if not (texts := entry.descriptors or declared or usual):
        raise InputError("it has no descriptor.", 'Add some, such as descriptors = ["eh"].')
    asked = [tuple(dict.fromkeys(own.strip() for own in text.split(JOIN))) for text in texts]
    for name in (own for joined in asked for own in joined if own not in entries):
        if bare(name) not in SPELLINGS or not re.fullmatch(r"[\w-]+", name):
            known = list(dict.fromkeys([*declared, *DESCRIPTORS]))
            raise InputError(
                f"there is no descriptor {with_nearest([name], known)}.", f"Choose among {some(known, 20)}."
            )
        entries[name] = DescriptorEntry(Table(entry.place.source, ("descriptors", name), {}), name, {}, {})
    return list(map(list, dict.fromkeys(asked)))


def _texts(entry: ModelEntry, model: Model, division: Division) -> list[str] | None:
    if model.load() is CommonestInGroup and model.is_control:
        group, column = division.labels.column(entry.group or division.group or FOLDER, "group")
        if are_the_words(column.tolist(), division.labels.matrix()):
            cause = f"in {division.name} each image's {group} is its word, so the control would be given the answer."
            raise InputError(cause, "Name another group, or leave that collection out of collections.")
        return column.tolist()
    if entry.group:
        raise InputError("group is for commonest-in-group.", "To keep groups in one fold, give it in the collection.")
    return list(division.labels.images) if model.is_control else None


def _doubts(file: ExperimentFile, divisions: Sequence[Division], cells: Sequence[Cell]) -> Iterator[Problem]:
    used = {
        "collection": (file.collections, {division.name for division in divisions}),
        "descriptor": (file.descriptors, {source.name for cell in cells for source in cell.sources}),
        "model": (file.models, {cell.model.name for cell in cells}),
    }
    for kind, (given, found) in used.items():
        if idle := [name for name in given if name not in found]:
            yield Problem(
                "warning", f"{file.place}: no cell has the {kind} {some(idle)}.", "Check what each model lists."
            )
    for division in divisions:
        yield from division.problems
        if any(source.recipe for cell in cells if cell.division is division for source in cell.sources):
            yield from division.copies()
