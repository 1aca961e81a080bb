"""Where a cell's features come from: one of our descriptors, a user's function, or a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from fairmark.baselines.annotation.catalogue import check_call
from fairmark.baselines.annotation.scaling import SCALINGS
from fairmark.baselines.annotation.stores import Keep, Reduction, described
from fairmark.baselines.descriptors.cache import Cache
from fairmark.baselines.descriptors.recipes import MPEG7, CustomRecipe, Recipe, recipes_for
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.io.checksums import key_of
from fairmark.io.plugins import Plugin, is_import_path
from fairmark.parallel.executor import Executor
from fairmark.study.experiments.file import DESCRIBING, DescriptorEntry
from fairmark.study.experiments.imported_features import ImportedFeatures, read_imported_features
from fairmark.study.experiments.partition import Partition
from fairmark.tasks.annotation.collections.matching import match_images


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """One descriptor of one collection's images."""

    name: str
    partition: Partition
    reduction: Reduction
    key: str  # of all that the values depend on
    recipe: Recipe | None = None
    plugin: Plugin | None = None
    imported: ImportedFeatures | None = None  # in the order of the collection's images

    @property
    def is_local(self) -> bool | None:
        """None where only running it would tell."""
        if self.recipe is None:
            return bool(self.imported and self.imported.is_local)
        return None if isinstance(self.recipe, CustomRecipe) else self.recipe.is_local

    def fill(self, cache: Path | None, custom_cache: Path, executor: Executor) -> Callable[[Keep], Sequence[Problem]]:
        """A custom descriptor may depend on files that we cannot see, so it is cached only with the experiment."""
        if self.recipe is None:
            return self._copy
        if self.plugin:
            self.plugin.load()  # so that what it imports later comes from its own folder
        folder = custom_cache if isinstance(self.recipe, CustomRecipe) else cache
        return described(self.partition.photos, self.recipe, Cache(folder, [self.recipe]) if folder else None, executor)

    def _copy(self, keep: Keep) -> Sequence[Problem]:
        assert self.imported
        for image, rows in zip(self.imported.images, self.imported.rows, strict=True):
            keep(image, rows, self.imported.is_local)
        return []


class Descriptor:
    """An entry of [descriptors], checked."""

    def __init__(self, entry: DescriptorEntry, base: Path, seed: int) -> None:
        table, self._entry = entry.table, entry
        self._recipe: Recipe | None = None
        self._plugin: Plugin | None = None
        self._read = cache(partial(read_imported_features, wanted=entry.use))
        allowed: Sequence[str] = tuple(DESCRIBING)
        if "file" in table:
            allowed = ()
        elif is_import_path(entry.use):
            plugin, allowed = Plugin(entry.use, base), ("native_size", "settings")
            check_call(entry.use, function := plugin.load(), entry.settings, pixels=1)
            self._plugin, fingerprint = plugin, key_of(plugin.fingerprint(), entry.settings)
            describe = partial(function, **entry.settings)
            self._recipe = CustomRecipe(
                entry.use, table.flag("native_size") is not False, function=describe, fingerprint=fingerprint
            )
        else:
            self._recipe = _built_in(entry, base)
        if idle := [key for key in (*DESCRIBING, "settings") if key in table and key not in allowed]:
            raise InputError(f"{idle[0]} changes nothing for this descriptor.", "Leave it out.")
        usual = Reduction.usual(self._recipe.name if self._recipe else "", seed)
        regions = None if table.values.get("regions") == "all" else table.whole("regions") or usual.regions
        if (scaling := table.text("scaling") or usual.scaling) not in SCALINGS:
            raise InputError(f"scaling cannot be '{scaling}'.", f"Choose among {some(SCALINGS)}.")
        self._reduction = Reduction(regions, table.whole("length") or usual.length, scaling, seed)

    def covers(self, collection: str) -> bool:
        return bool(self._recipe) or collection in self._entry.files

    def source(self, partition: Partition, *, blocks: bool) -> FeatureSource:
        """`blocks` is the model's default, which the entry can override."""
        name, images, recipe = self._entry.table.path[-1], partition.labels.images, self._recipe
        kept = {**self._reduction.to_json(), "scaling": None}
        if recipe is None:
            imported = _matched(self._entry.files[partition.name], self._read, partition)
            return FeatureSource(
                name,
                partition,
                self._reduction,
                key_of(kept, images, imported.is_local, *imported.rows),
                imported=imported,
            )
        if recipe.name in MPEG7 and "blocks" not in self._entry.table:
            recipe = replace(recipe, blocks=blocks)
        return FeatureSource(
            name,
            partition,
            self._reduction,
            key_of(kept, images, partition.contents, recipe.record()),
            recipe,
            self._plugin,
        )


def _built_in(entry: DescriptorEntry, base: Path) -> Recipe:
    table, encoder = entry.table, entry.table.text("encoder")
    flags: Mapping[str, bool] = {key: bool(table.flag(key)) for key in ("native_size", "blocks", "quantised")}
    recipes, idle = recipes_for(
        [entry.use if "use" in table or not encoder else "encoder"],
        **flags,
        step=table.whole("step"),
        encoder=str(base / encoder) if encoder and (base / encoder).is_dir() else encoder,
    )
    if recipes[1:]:
        raise InputError(f"use names {count(len(recipes), 'descriptor')}.", 'Join them in a model: ["ch+eh"].')
    if idle:
        raise InputError(idle[0].cause, idle[0].mend)
    return recipes[0]


def _matched(path: Path, read: Callable[[Path], ImportedFeatures], partition: Partition) -> ImportedFeatures:
    imported, images = read(path), partition.labels.images
    places = match_images(images, imported.images)
    if lacking := [image for image in images if image not in places]:
        raise InputError(
            f"{path} has no features for {count(len(lacking), 'image')} of {partition.name}: {some(lacking, 3)}. "
            f"Its first image is {imported.images[0]}.",
            "Name each image by its path in the collection. A table's first row holds the headings.",
        )
    return ImportedFeatures(images, [imported.rows[places[image]] for image in images], imported.is_local)
