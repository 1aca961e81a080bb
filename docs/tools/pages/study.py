"""The page of the annotation study's figures."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from docs.tools.figures import ROOT, Record, read_toml, recorded_table
from docs.tools.markdown import code, prose, table

SOURCE = "the experiments in study/ and the figures in study/figures/"
FIGURES = "study/figures/results.toml"

# By heading: the recorded table, and the experiment and collection whose comment describes it.
OUTLINE = {
    "Corel 5K, the standard split": ("corel-standard", "corel-standard", "corel-standard"),
    "The paper's sample of Corel": ("corel-sample", "samples", "corel-sample"),
    "The paper's sample of Caltech 101": ("caltech", "samples", "caltech"),
    "All 60 classes of Caltech 101": ("caltech-all", "caltech-all", "caltech-all"),
    "The SVM against MBRM": ("differences", "", ""),
    "Leakage": ("leakage", "samples", "corel-by-cd"),
    "Popularity": ("popularity", "", ""),
    "Thinning and the race": ("thinning", "thinning", ""),
}


def parts() -> list[str]:
    figures = read_toml(FIGURES)
    found = [
        "# Figures of the annotation study",
        "[The annotation study](../explanations/annotation-study.md) explains what these figures show, and how to run "
        f"it. It takes {figures['duration']} on {figures['machine']}. The figures are copied from its reports, and "
        "`make benchmark` does not repeat them.",
        "A *cell* is a [model](models.md) with its [descriptors](descriptors.md), and a leading `g` marks a descriptor "
        "of the whole image. Precision and recall are means over all words. N+ is the number of words that are found "
        "at least once. Brackets hold 95% confidence intervals.",
    ]
    for heading, (name, experiment, collection) in OUTLINE.items():
        method = [_comment(experiment, collection)] if experiment else []
        found += [f"## {heading}", *method, recorded_table(figures[name]), *figures[name].get("notes", ())]
    found += [
        "## The experiments",
        "A model that lists no descriptors gets all those in the file, unless it is a control.",
    ]
    for path in sorted(ROOT.glob("study/*.toml")):
        rows = _models(read_toml(f"study/{path.name}"))
        found += [f"### `study/{path.name}`", _comment(path.stem, "")]
        found.append(table(("Name", "Model", "Descriptors", "Fixed settings", "Custom values to tune"), rows))
    return found


def _comment(experiment: str, collection: str) -> str:
    """The comment above a collection, or else at the top of the file."""
    text = (ROOT / f"study/{experiment}.toml").read_text(encoding="utf-8")
    pattern = rf"(?m)((?:^# .*\n)+)\[collections\.{collection}\]" if collection else r"\A((?:# .*\n)+)"
    (comment,) = re.findall(pattern, text)
    return prose(re.sub(r"(?m)^# ", "", comment))


def _models(experiment: Record) -> Iterator[tuple[str, ...]]:
    models = experiment["models"]
    for name, own in (models if isinstance(models, dict) else {name: {} for name in models}).items():
        settings = (
            code(f"{key} = {json.dumps(value)}" for key, value in own.get(kind, {}).items())
            for kind in ("settings", "tune")
        )
        yield code([name]), code([own.get("use", name)]), code(own.get("descriptors", ())), *settings
