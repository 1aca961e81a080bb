"""The page of annotation models."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator

import numpy as np

from docs.tools.markdown import code, docstring, first_sentence, prose, table
from docs.tools.pages._study import rules
from fairmark.baselines.annotation.annotator import Annotator
from fairmark.baselines.annotation.catalogue import MODELS, usual_descriptors
from fairmark.baselines.annotation.controls import Control
from fairmark.baselines.annotation.stores import Reduction
from fairmark.baselines.descriptors.recipes import DESCRIPTORS

SOURCE = "the models' classes"
_PACKAGE = "baselines.annotation"


def parts() -> list[str]:
    rows = [
        (
            f"[`{name}`](#{name})",
            f"`{model.__name__}`",
            first_sentence((inspect.getdoc(model) or "").partition("\n\n")[0]),
            "none" if issubclass(model, Control) else code(usual_descriptors(name)),
        )
        for name, model in MODELS.items()
    ]
    return [
        "# Annotation models",
        "The models of [`baseline annotation`](../guides/baselines.md#annotation) and of "
        "[experiments](experiments.md). "
        "They follow the published outlines, and not the authors' code. Kernels, scalings and default values are "
        "fairmark's choices. [Limits](limits.md) gives the largest collections.",
        table(("Name", "Class", "Method", "Default descriptors"), rows),
        *rules(f"{_PACKAGE}.families"),
        "## The models",
        *(part for name, model in MODELS.items() for part in _model(name, model)),
        "## Tuning",
        *rules(f"{_PACKAGE}.tuning"),
        "## Scaling",
        *rules(f"{_PACKAGE}.scaling:Scaler"),
        "The commands use these defaults, which an experiment can change for each descriptor.",
        table(("Descriptor", "Scaling", "Most regions of an image", "Values kept"), map(_reduction, DESCRIPTORS)),
        "## Successive halving",
        *rules(f"{_PACKAGE}.race"),
        "## Shared settings and methods",
        "In Python, import the classes from `fairmark.baselines.annotation`.",
        *docstring(Annotator),
        *(part for name in ("fit", "predict", "decision_function", "score") for part in _method(name)),
    ]


def _model(name: str, model: type[Annotator]) -> Iterator[str]:
    yield f"### `{name}`"
    text, _, arguments = (inspect.getdoc(model) or "").partition("\n\nArgs:\n")
    yield from map(prose, text.split("\n\n"))
    if arguments:
        defaults, meanings = _defaults(model), dict(re.findall(r"(?ms)^ {4}(\w+): (.*?)(?=^ {4}\w|\Z)", arguments))
        meanings["held_out"] = "See [the shared settings](#shared-settings-and-methods)."
        rows = [(f"`{setting}`", defaults[setting], prose(meaning)) for setting, meaning in meanings.items()]
        yield table(("Setting", "Default values", "Meaning"), rows)


def _defaults(model: type[Annotator]) -> dict[str, str]:
    """The values to tune over depend on the scaled features, so only a fitted model knows them."""
    words = np.arange(10) % 2
    fitted = model().fit(np.random.default_rng(0).normal(5 * words, size=(3, 10)).T, words)
    values = {name: [value] for name, value in fitted.get_params().items()} | dict(fitted._default_grid(1))
    return {
        name: ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in listed)
        for name, listed in values.items()
    }


def _reduction(descriptor: str) -> tuple[str, ...]:
    usual = Reduction.usual(descriptor, 0)
    length = f"the first {usual.length}" if usual.length else "all"
    return f"`{descriptor}`", f"`{usual.scaling}`", f"{usual.regions:,}", length


def _method(name: str) -> Iterator[str]:
    method = getattr(Annotator, name)
    _, *parameters = (own.replace(annotation=own.empty) for own in inspect.signature(method).parameters.values())
    yield f"### `{name}{inspect.Signature(parameters)}`"
    yield from docstring(method)
