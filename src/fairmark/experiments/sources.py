"""Where a cell's features come from: one of our descriptors, a user's function, or a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

from fairmark.baselines.annotation.scaling import SCALINGS
from fairmark.baselines.annotation.stores import Keep, Trim, described
from fairmark.core.errors import InputError, Problem, count, some
from fairmark.core.parallel import Workers
from fairmark.descriptors.cache import Cache
from fairmark.descriptors.own import OwnRecipe
from fairmark.descriptors.recipes import MPEG7, Recipe, recipes_for
from fairmark.experiments.calls import check_call
from fairmark.experiments.division import Division
from fairmark.formats.collections.matching import match_images
from fairmark.formats.experiment_file import DESCRIBING, DescriptorEntry
from fairmark.formats.experiments import key_of
from fairmark.formats.plugins import Plugin, is_import_path
from fairmark.formats.ready_features import Ready, read_ready


@dataclass(frozen=True, eq=False)
class Source:
    """One descriptor of one collection's images."""

    name: str
    division: Division
    trim: Trim
    key: str  # of all that the values depend on
    recipe: Recipe | None = None
    plugin: Plugin | None = None
    ready: Ready | None = None  # in the order of the collection's images

    @property
    def is_local(self) -> bool | None:
        """None where only running it would tell."""
        if self.recipe is None:
            return bool(self.ready and self.ready.is_local)
        return None if isinstance(self.recipe, OwnRecipe) else self.recipe.is_local

    def fill(self, cache: Path | None, own_cache: Path, workers: Workers) -> Callable[[Keep], Sequence[Problem]]:
        """A user's function may rest on files that we cannot see, so its values are kept with the experiment alone."""
        if self.recipe is None:
            return self._copy
        if self.plugin:
            self.plugin.load()  # so that what it imports later comes from its own folder
        home = own_cache if isinstance(self.recipe, OwnRecipe) else cache
        return described(self.division.photos, self.recipe, Cache(home, [self.recipe]) if home else None, workers)

    def _copy(self, keep: Keep) -> Sequence[Problem]:
        assert self.ready
        for image, rows in zip(self.ready.images, self.ready.rows, strict=True):
            keep(image, rows, self.ready.is_local)
        return []


class Descriptor:
    """An entry of [descriptors], checked."""

    def __init__(self, entry: DescriptorEntry, home: Path, seed: int) -> None:
        table, self._entry = entry.place, entry
        self._recipe: Recipe | None = None
        self._plugin: Plugin | None = None
        self._read = cache(partial(read_ready, wanted=entry.use))
        allowed: Sequence[str] = DESCRIBING
        if "file" in table:
            allowed = ()
        elif is_import_path(entry.use):
            plugin, allowed = Plugin(entry.use, home), ("native_size", "settings")
            check_call(entry.use, function := plugin.load(), entry.settings, pixels=1)
            self._plugin, fingerprint = plugin, key_of(plugin.fingerprint(), entry.settings)
            own = partial(function, **entry.settings)
            self._recipe = OwnRecipe(
                entry.use, table.flag("native_size") is not False, function=own, fingerprint=fingerprint
            )
        else:
            self._recipe = _built_in(entry, home)
        if idle := [key for key in (*DESCRIBING, "settings") if key in table and key not in allowed]:
            raise InputError(f"{idle[0]} changes nothing for this descriptor.", "Leave it out.")
        usual = Trim.usual(self._recipe.name if self._recipe else "", seed)
        regions = None if table.values.get("regions") == "all" else table.whole("regions") or usual.regions
        if (scaling := table.text("scaling") or usual.scaling) not in SCALINGS:
            raise InputError(f"scaling cannot be '{scaling}'.", f"Choose among {some(SCALINGS)}.")
        self._trim = Trim(regions, table.whole("length") or usual.length, scaling, seed)

    def covers(self, collection: str) -> bool:
        return bool(self._recipe) or collection in self._entry.files

    def source(self, division: Division, *, blocks: bool) -> Source:
        """`blocks` is what the model would have, unless the entry says otherwise."""
        name, images, recipe = self._entry.place.path[-1], division.labels.images, self._recipe
        kept = {**asdict(self._trim), "scaling": None}
        if recipe is None:
            ready = _matched(self._entry.files[division.name], self._read, division)
            return Source(name, division, self._trim, key_of(kept, images, ready.is_local, *ready.rows), ready=ready)
        if recipe.name in MPEG7 and "blocks" not in self._entry.place:
            recipe = replace(recipe, blocks=blocks)
        return Source(
            name, division, self._trim, key_of(kept, images, division.contents, recipe.record()), recipe, self._plugin
        )


def _built_in(entry: DescriptorEntry, home: Path) -> Recipe:
    table, encoder = entry.place, entry.place.text("encoder")
    flags: Mapping[str, bool] = {key: bool(table.flag(key)) for key in ("native_size", "blocks", "quantised")}
    recipes, idle = recipes_for(
        [entry.use if "use" in table or not encoder else "encoder"],
        **flags,
        step=table.whole("step"),
        encoder=str(home / encoder) if encoder and (home / encoder).is_dir() else encoder,
    )
    if recipes[1:]:
        raise InputError(f"use names {count(len(recipes), 'descriptor')}.", 'Join them in a model: ["ch+eh"].')
    if idle:
        raise InputError(idle[0].cause.removeprefix("--"), idle[0].mend)
    return recipes[0]


def _matched(path: Path, read: Callable[[Path], Ready], division: Division) -> Ready:
    ready, images = read(path), division.labels.images
    places = match_images(images, ready.images)
    if lacking := [image for image in images if image not in places]:
        raise InputError(
            f"{path} has no features for {count(len(lacking), 'image')} of {division.name}: {some(lacking, 3)}. "
            f"Its own start with {ready.images[0]}.",
            "Name each image by its path in the collection. A table's first row holds the headings.",
        )
    return Ready(images, [ready.rows[places[image]] for image in images], ready.is_local)
