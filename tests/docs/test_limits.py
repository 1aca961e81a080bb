"""Every limit and every stored format is on the generated page."""

import re
from importlib import import_module

from docs.tools.comments import described
from docs.tools.generate import generated
from fairmark.io.layout import CACHES, FORMATS
from fairmark.tasks.classification import reference
from tests.docs.pages import ROOT

PACKAGE = ROOT / "src/fairmark"
UNITS = {"": 1, "GB": 10**9, "MiB": 2**20, "GiB": 2**30}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def test_every_limit_is_stated_as_the_code_has_it():
    rows = re.findall(r"(?m)^\| ([^|]+) \| ([\d,]+) ?(\w*) \|$", generated("limits"))
    stated = [(what, int(number.replace(",", "")) * UNITS[unit]) for what, number, unit in rows]
    declared = []
    for path in PACKAGE.rglob("*.py"):
        if names := re.findall(r"(?m)^(MAX_\w+) =", path.read_text(encoding="utf-8")):
            module = import_module(f"fairmark.{module_name(path)}")
            descriptions = {limit.name: limit.description for limit in described(module)}
            declared += [(descriptions.get(name, name), getattr(module, name)) for name in names]
    assert len(stated) > 60
    assert sorted(stated) == sorted(declared)


def test_the_limit_on_classes_with_costs_is_stated():
    assert f"With `--costs`, the limit is {reference._MOST_COSTED:,}." in generated("limits")


def test_every_stored_format_is_listed():
    versioned = {
        module_name(path)
        for path in PACKAGE.rglob("*.py")
        if re.search(r"(?m)^(\w+, )?FORMAT_VERSION = ", path.read_text(encoding="utf-8"))
    }
    assert {own.module for own in (*FORMATS, *CACHES)} == versioned | {"baselines.descriptors.cache"}
