"""What an install gets, which the editable one of a clone cannot show."""

import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

import fairmark
from fairmark.core.extras import EXTRAS

ROOT = Path(__file__).parents[1]


def test_wheel_holds_every_file_of_the_package_and_never_asks_an_index_for_fairmark(tmp_path):
    pytest.importorskip("hatchling", reason="needs hatchling")
    build = "import sys, hatchling.build; hatchling.build.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))).decode()
    files = [path for path in (ROOT / "src/fairmark").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert packed == {path.relative_to(ROOT / "src").as_posix() for path in files if not path.name.startswith(".")}
    assert not re.search(r"^Requires-Dist: fairmark", metadata, re.MULTILINE)


def test_every_extra_can_be_asked_for():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert set(declared) - {"dev"} == set(EXTRAS)


def test_the_citation_and_the_changelog_name_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert (citation["version"], citation["license"]) == (fairmark.__version__, project["license"])
    assert fairmark.__version__ in (ROOT / "CHANGELOG.md").read_text("utf-8")
